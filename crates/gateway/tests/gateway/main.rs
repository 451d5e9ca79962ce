//! The gateway over HTTP, in front of simulated clusters.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic)]

mod audit;
mod connecting;
mod demo;
mod exports;
mod figures;
mod finding;
mod guards;
mod limits;
mod messages;
mod rig;
mod roles;
mod sign_in;
mod snapshots;
mod tour;
