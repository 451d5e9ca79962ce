//! `check`: whether this setup works, and what will be missing. It changes nothing.

mod cluster;
mod gateway;
mod ports;
mod report;
mod services;

use crate::args::{Format, Global};
use crate::output;
use anyhow::bail;
use clap::Args;
use futures_util::future::{join, join_all};
use pulsarscope_core::internal::units::plural;
use report::{Check, Outcome};
use std::path::PathBuf;

/// Those of `serve` that decide whether it starts.
#[derive(Args)]
pub struct Options {
    /// As for `serve`
    #[arg(long, value_name = "ADDR", env = "PULSARSCOPE_LISTEN")]
    listen: Option<String>,
    /// As for `serve`
    #[arg(long, env = "PULSARSCOPE_ALLOW_ANONYMOUS")]
    allow_anonymous: bool,
    /// As for `serve`
    #[arg(long, value_name = "FILE", env = "PULSARSCOPE_AUDIT_LOG")]
    audit_log: Option<PathBuf>,
    /// As for `serve`
    #[arg(long, env = "PULSARSCOPE_NO_HISTORY")]
    no_history: bool,
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    let settings = &global.settings;
    if settings.clusters.iter().all(|own| own.admin_url.is_none()) {
        global.client()?;
    }
    let chosen = if global.cluster.is_some() { 1 } else { usize::MAX };
    let clusters = settings.clusters.iter().take(chosen).map(async |own| {
        let checks = cluster::check(own).await.into_iter();
        Vec::from_iter(checks.map(|check| Check { cluster: own.name.clone(), ..check }))
    });
    let (own, clusters) = join(gateway::check(global, options), join_all(clusters)).await;
    let checks = Vec::from_iter(own.into_iter().chain(clusters.into_iter().flatten()));
    match global.output {
        Format::Json => output::json(&report::as_json(&checks))?,
        Format::Table => output::print(&report::as_text(&checks))?,
    }
    let count = |outcome| checks.iter().filter(|check| check.outcome == outcome).count();
    match (count(Outcome::Failed), checks.len() - count(Outcome::Ok)) {
        (0, 0) => eprintln!("Everything works."),
        (0, _) => eprintln!("Ready to use, without what is listed as missing."),
        (failed, _) => bail!("{} failed", plural(failed, "check")),
    }
    Ok(())
}
