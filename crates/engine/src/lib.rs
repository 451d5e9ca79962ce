//! Plans, runs and verifies every change to a cluster. A [`Request`] becomes a [`Plan`], and one
//! runner takes its steps and checks each with the brokers.
//!
//! This crate is internal to pulsarscope, and may change in any release.

pub mod broker;
pub mod bulk;
mod calls;
pub mod change;
pub mod cleanup;
mod command;
mod context;
pub mod functions;
mod loading;
pub mod messages;
pub mod moments;
pub mod names;
mod plan;
pub mod planning;
mod readings;
mod releases;
pub mod replication;
mod report;
pub mod request;
pub mod resource_group;
pub mod restart;
mod runner;
pub mod running;
pub mod scalable;
pub mod schema;
pub mod settings;
mod stages;
pub mod subscription;
pub mod tenancy;
pub mod topic;
mod transaction;
pub mod unload;

pub use broker::broker_names;
pub use command::{Line, line_of};
pub use context::Context;
pub use plan::{Loss, Plan, PlanError, Work, plan};
pub use report::{Details, Report};
pub use request::Request;
pub use runner::{Progress, Unwatched, run};
