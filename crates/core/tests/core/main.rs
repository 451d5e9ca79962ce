//! Core's rules, as tables and as seeded properties.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing)]

mod bookies;
mod diagnosis;
mod editing;
mod files;
mod functions;
mod names;
mod outages;
mod ownership;
mod planning;
mod policies;
mod policy_properties;
mod scalable;
mod storage;
mod text;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(256) }
}
