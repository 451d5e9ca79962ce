//! The gateway over HTTP, in front of simulated clusters.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic)]

mod audit;
mod bulk;
mod changing;
mod connecting;
mod costs;
mod demo;
mod exports;
mod figures;
mod finding;
mod functions;
mod guards;
mod history;
mod history_file;
mod hung_owner;
mod jobs;
mod lab;
mod limits;
mod messages;
mod on_call;
mod policies;
mod refusals;
mod releases;
mod rig;
mod roles;
mod saving;
mod scalable;
mod searching;
mod sending;
mod settings;
mod sign_in;
mod snapshots;
mod tasks;
mod tour;
mod unwell;
mod uploads;
