//! The stage of `cargo xtask test` that runs on real Pulsar.

use crate::pulsar::{Cluster, LoadManager, Options};
use crate::test::{cargo_test, playwright};
use crate::{interrupt, shell};
use anyhow::{Result, bail};
use clap::ValueEnum;

const CLUSTER_VARIABLE: &str = "PULSARSCOPE_TEST_CLUSTER";

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Configuration {
    /// 4.2.4 with authentication, TLS and the extension; the one that always runs
    Modular,
    Extensible,
    /// With a second cluster, for failover
    Standalone,
    /// 4.0.8, which still has v1 namespaces, behind a proxy
    Proxy,
    #[value(name = "2.10")]
    Pulsar2,
    #[value(name = "3.0")]
    Pulsar3,
    #[value(name = "5.0")]
    Pulsar5,
}

impl Configuration {
    fn options(self) -> Options {
        let base = Options::default();
        let release = |version: &str| Options { version: version.to_owned(), ..base.clone() };
        match self {
            Self::Modular => Options { auth: true, extension: true, ..base },
            Self::Extensible => {
                Options { load_manager: LoadManager::Extensible, extension: true, ..base }
            }
            Self::Standalone => {
                Options { load_manager: LoadManager::Standalone, remote: true, ..base }
            }
            Self::Proxy => Options { proxy: true, ..release("4.0.8") },
            Self::Pulsar2 => release("2.10.4"),
            Self::Pulsar3 => release("3.0.7"),
            Self::Pulsar5 => release("5.0.1"),
        }
    }
}

pub fn run(full: bool, chosen: &[Configuration]) -> Result<()> {
    let configurations = match chosen {
        [] if full => Configuration::value_variants(),
        [] => &[Configuration::Modular],
        chosen => chosen,
    };
    // Each run takes minutes, so one that fails does not hide the others.
    let mut failures = Vec::new();
    for configuration in configurations {
        let options = configuration.options();
        let mut results = vec![(options.to_string(), on_defaults(&options))];
        if has_conformance_suite(&options) {
            let many_combinations = full && *configuration == Configuration::Modular;
            let tuned = Options { tuned: true, remote: false, proxy: false, ..options };
            results.push((tuned.to_string(), on_tuned(&tuned, many_combinations)));
        }
        interrupt::check()?;
        for (name, result) in results {
            failures.extend(result.err().map(|error| format!("on {name}: {error:#}")));
        }
    }
    if !failures.is_empty() {
        bail!("{}", failures.join("\n"));
    }
    Ok(())
}

/// The suite pins down how Pulsar 4 behaves. Other releases get the browser tests that are
/// tagged for every version.
fn has_conformance_suite(options: &Options) -> bool {
    options.major_version() == 4
}

fn on_defaults(options: &Options) -> Result<()> {
    interrupt::check()?;
    let mut looking = playwright("looking")?;
    let mut browser = playwright("real")?;
    if !has_conformance_suite(options) {
        browser.args(["--grep", "@every-version"]);
    }
    let mut runs = vec![&mut browser, &mut looking];
    let mut suite = cargo_test();
    if has_conformance_suite(options) {
        // It comes last, since it ends by killing a broker.
        runs.push(suite.args(["--test", "suite"]));
    }
    let cluster = Cluster::start(options)?;
    let mut outcome = Ok(());
    for command in runs {
        interrupt::check()?;
        outcome = outcome.and(shell::run(command.env(CLUSTER_VARIABLE, cluster.description())));
    }
    outcome
}

fn on_tuned(options: &Options, many_combinations: bool) -> Result<()> {
    interrupt::check()?;
    let cluster = Cluster::start(options)?;
    let mut suite = cargo_test();
    suite.args(["--test", "suite"]).env(CLUSTER_VARIABLE, cluster.description());
    if many_combinations {
        suite.env("PULSARSCOPE_COMBINATIONS", "1000");
    }
    shell::run(&mut suite)
}
