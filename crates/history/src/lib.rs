//! A cluster's past: its figures, its ownership maps and its events. It is kept as rows in a
//! [`Store`], and makes no call to Pulsar.
//!
//! This crate is internal to pulsarscope, and may change in any release.

pub mod alerts;
pub mod changes;
pub mod demo;
mod event;
mod figures;
mod grid;
mod history;
mod maps;
pub mod prometheus;
mod series;
mod store;
mod story;
mod subject;
mod wording;

pub use event::{BrokerName, Cause, Event, Events, Focus, Group, What};
pub use figures::{Figure, Figures};
pub use grid::Grid;
pub use history::{History, VERSION};
pub use maps::{Difference, differences};
pub use series::Series;
pub use store::{Kind, Row, SHARDS, Store};
pub use story::{Story, stories};
pub use subject::Subject;
pub use wording::Clock;

pub const MINUTE: u64 = 60_000;
pub const HOUR: u64 = 60 * MINUTE;
pub const DAY: u64 = 24 * HOUR;
