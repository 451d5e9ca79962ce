//! Plans, runs and verifies changes to a cluster.
//!
//! This crate is internal to pulsarscope, and may change in any release.

mod brokers;
pub mod change;
pub mod planning;
pub mod replication;
pub mod running;
pub mod unload;

pub use brokers::broker_names;
