//! The binary, as people and scripts use it.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

mod binary;
mod check;
mod commands;
mod library;
mod manifests;
mod manual;
mod messages;
mod on_call;
mod released;
mod settings;
mod tasks;
mod variables;
