//! Sending messages, and replaying dead letters. Both go over the binary protocol.

mod delivery;
mod destination;
pub mod drafts;
mod replay;
mod send;

pub use replay::Replaying;
pub(crate) use replay::{plan as plan_replay, run as run_replay};
pub use send::Sending;
pub(crate) use send::{plan as plan_send, run as run_send};
