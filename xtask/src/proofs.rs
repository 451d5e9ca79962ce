//! Proves every policy on each line of Pulsar, and prints the manual's table.

use crate::pulsar::{Cluster, Options as ClusterOptions};
use crate::test::cargo_test;
use crate::test_pulsar::CLUSTER_VARIABLE;
use crate::{interrupt, shell, tools};
use anyhow::{Result, bail};
use clap::Args;
use std::fs;
use std::path::PathBuf;

const VERSIONS: [&str; 4] = ["2.10.4", "3.0.7", "4.2.4", "5.0.1"];

#[derive(Args)]
pub struct Options {
    /// Only these releases. The others' columns are from their last run, if there was one
    #[arg(long, value_parser = VERSIONS, num_args = 1..)]
    on: Vec<String>,
}

/// It holds a policy's key and its cell on each line, with a tab between.
fn column_file(version: &str) -> PathBuf {
    shell::target_dir().join(format!("proofs-{version}.tsv"))
}

fn prove(version: &str) -> Result<()> {
    fs::write(column_file(version), "")?;
    let options = ClusterOptions {
        version: version.to_owned(),
        remote: true,
        proofs: true,
        ..ClusterOptions::default()
    };
    let cluster = Cluster::start(&options)?;
    shell::run(
        cargo_test()
            .args(["--test", "suite"])
            .env(CLUSTER_VARIABLE, cluster.description())
            .env("PULSARSCOPE_PROOFS_FILE", column_file(version)),
    )
}

fn table() -> String {
    let columns =
        VERSIONS.map(|version| fs::read_to_string(column_file(version)).unwrap_or_default());
    let keys = columns.iter().max_by_key(|column| column.lines().count()).into_iter();
    let mut table = format!("| Policy | {} |\n|---|---|---|---|---|\n", VERSIONS.join(" | "));
    for (key, _) in keys.flat_map(|column| column.lines()).filter_map(|line| line.split_once('\t'))
    {
        let cells = columns.each_ref().map(|column| {
            column.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('\t')).unwrap_or("")
        });
        table += &format!("| `{key}` | {} |\n", cells.join(" | "));
    }
    table
}

pub fn run(options: &Options) -> Result<()> {
    tools::java()?;
    let is_chosen =
        |version: &&str| options.on.is_empty() || options.on.iter().any(|own| own == version);
    let mut failures = Vec::new();
    for version in VERSIONS.into_iter().filter(is_chosen) {
        interrupt::check()?;
        failures.extend(prove(version).err().map(|error| format!("on {version}: {error:#}")));
    }
    print!("{}", table());
    if !failures.is_empty() {
        bail!("{}", failures.join("\n"));
    }
    Ok(())
}
