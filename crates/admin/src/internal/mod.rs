//! What only pulsarscope's other crates need. It may change in any release.

pub mod api;
pub mod applied_check;
pub mod call;
pub mod connection;
pub mod console;
mod directory;
pub mod explain;
pub mod figures;
pub mod guard;
#[cfg(not(target_arch = "wasm32"))]
pub mod native;
pub mod plan;
pub mod planning;
pub mod policy_calls;
pub mod routes;
pub mod running;
pub mod survey;
pub mod through_gateway;
pub mod transport;
pub mod wire;

pub use crate::client::{Courier, Target};
