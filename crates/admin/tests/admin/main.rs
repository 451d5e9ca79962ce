//! The client and the console service, against the simulator and against servers that misbehave.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

mod changes;
mod console;
mod explain;
mod failures;
mod lab;
mod lists;
mod operations;
mod quotas;
mod releases;
mod replication;
mod routes;
mod settling;
