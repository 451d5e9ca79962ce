//! `cargo xtask soak`: two gateways for a long time, on real Pulsar whose brokers restart.

use crate::pulsar::{self, Cluster};
use crate::test_pulsar::CLUSTER_VARIABLE;
use crate::{shell, tools};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Options {
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(6..=1440))]
    minutes: u32,
    /// The one to try, such as that of `dist` [default: a release build]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    tools::java()?;
    tools::node_packages()?;
    let binary = match &options.binary {
        Some(given) => given.canonicalize()?,
        None => {
            tools::wasm_target()?;
            shell::run(&mut shell::command(
                "cargo build --locked --release --package pulsarscope",
            ))?;
            shell::target_dir().join("release/pulsarscope")
        }
    };
    let cluster = Cluster::start(&pulsar::Options { auth: true, ..Default::default() })?;
    shell::run(
        tools::in_e2e("npx playwright test --project=soak")
            .env("PULSARSCOPE_BINARY", binary)
            .env("PULSARSCOPE_MINUTES", options.minutes.to_string())
            .env(CLUSTER_VARIABLE, cluster.description()),
    )
}
