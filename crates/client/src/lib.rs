//! Calls to Pulsar's admin API: the route table, transports, credentials, and reading policies.
//!
//! This crate is internal to pulsarscope, and may change in any release.

pub mod api;
pub mod applied_check;
pub mod binary;
pub mod bookies;
pub mod call;
pub mod capabilities;
mod client;
pub mod connection;
mod demand;
mod directory;
mod error;
pub mod explain;
pub mod figures;
pub mod functions;
pub mod multipart;
#[cfg(not(target_arch = "wasm32"))]
pub mod native;
pub mod policy_calls;
pub mod precautions;
pub mod routes;
mod service_url;
pub mod through_gateway;
pub mod transport;
pub mod wire;
mod worker_turns;

pub use client::{
    CallSender, Client, ClusterOptions, Neighbour, Neighbours, Target, checked, parse, unparsed,
};
pub use error::{Error, ErrorKind};
pub use explain::Wake;
