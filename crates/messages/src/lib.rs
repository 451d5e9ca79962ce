//! A topic's messages: Pulsar's binary protocol, schemas, searching and following.
//!
//! This crate is internal to pulsarscope, and may change in any release.

mod admin_entry;
pub mod avro;
mod batch;
mod calendar;
pub mod codec;
pub mod connection;
pub mod consumer;
pub mod cursors;
pub mod expression;
pub mod filter;
pub mod json;
mod ledgers;
pub mod producer;
mod reader;
pub mod reading;
pub mod record;
pub mod schemas;
pub mod search;
pub mod stored;
pub mod tail;
pub mod tally;
pub mod wire;

pub use admin_entry::{Caveat, Entry, Message};
