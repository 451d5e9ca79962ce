#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

mod client_conf;
mod config;
mod settings;
mod snapshot;
