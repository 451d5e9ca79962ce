//! What the gateway and the app tell each other. It is data, with no I/O.
//!
//! This crate is internal to pulsarscope, and may change in any release.

mod balance;
pub mod jobs;
mod location;
pub mod page;
pub mod plan;
pub mod screen;
pub mod views;
