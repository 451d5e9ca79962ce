//! What only pulsarscope's other crates need. It may change in any release.

pub mod api;
pub mod applied_check;
pub mod audit;
pub mod call;
pub mod change;
pub mod connection;
pub mod console;
mod directory;
pub mod doctor;
pub mod explain;
pub mod figures;
pub mod guard;
#[cfg(not(target_arch = "wasm32"))]
pub mod native;
mod one_policy;
pub mod owner;
pub mod plan;
pub mod planning;
pub mod policy_calls;
pub mod precautions;
pub mod replication;
pub mod routes;
pub mod running;
pub mod screen;
mod service_url;
pub mod snapshot;
pub mod survey;
pub mod through_gateway;
pub mod transport;
pub mod unload;
pub mod wire;

pub use crate::client::{CallSender, ClusterOptions, Target};
