//! The stage of `cargo xtask test` that runs on real Pulsar.

use crate::pulsar::{Cluster, LoadManager, Options};
use crate::test::{cargo_test, playwright};
use crate::{interrupt, shell, tools};
use anyhow::{Result, bail};
use clap::ValueEnum;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

pub const CLUSTER_VARIABLE: &str = "PULSARSCOPE_TEST_CLUSTER";
/// The tests mostly wait for Pulsar's timers, so two clusters fit on two cores.
const CLUSTERS_AT_ONCE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Configuration {
    /// 4.2.4 with authentication, TLS and the extension; the one that always runs
    Modular,
    /// With a second cluster and two bookies, on which outages are made and brokers restarted
    Outages,
    /// With Prometheus, VictoriaMetrics and Alertmanager, through a night with no viewer
    History,
    /// With a functions worker in each broker
    Functions,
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
        let release = |version: &str| Options {
            version: version.to_owned(),
            extension: true,
            ..base.clone()
        };
        match self {
            Self::Modular => Options { auth: true, extension: true, ..base },
            Self::Outages => Options { remote: true, outages: true, extension: true, ..base },
            Self::History => Options { monitoring: true, ..base },
            Self::Functions => Options { functions: true, ..base },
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

/// Commands that have a cluster to themselves.
struct Run {
    options: Options,
    commands: Vec<Command>,
}

pub fn run(full: bool, chosen: &[Configuration]) -> Result<()> {
    let configurations = match chosen {
        [] if full => Configuration::value_variants(),
        [] => &[Configuration::Modular],
        chosen => chosen,
    };
    let mut runs = Vec::new();
    for configuration in configurations {
        let many_combinations = full && *configuration == Configuration::Modular;
        runs.extend(runs_on(configuration.options(), many_combinations)?);
    }
    // CI has time for one set of settings.
    runs.retain(|run| !run.options.tuned || full || !chosen.is_empty());
    // Each run takes minutes, so one that fails does not hide the others.
    let (waiting, failures) = (Mutex::new(runs.into_iter()), Mutex::new(Vec::new()));
    let next = || locked(&waiting).next();
    let work = || {
        while let Some(run) = next() {
            let name = run.options.to_string();
            let failure = run.carry_out().err().map(|error| format!("on {name}: {error:#}"));
            locked(&failures).extend(failure);
        }
    };
    std::thread::scope(|scope| (0..CLUSTERS_AT_ONCE).for_each(|_| drop(scope.spawn(work))));
    let failures = locked(&failures);
    if !failures.is_empty() {
        bail!("{}", failures.join("\n"));
    }
    Ok(())
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn runs_on(options: Options, many_combinations: bool) -> Result<Vec<Run>> {
    if options.monitoring {
        return Ok(vec![Run { options, commands: vec![playwright("history")?] }]);
    }
    let (mut browser, looking) = (playwright("real")?, playwright("looking")?);
    browser.env("PULSARSCOPE_PYTHON", tools::python()?);
    let [mut suite, mut tuned_suite] = [cargo_test(), cargo_test()];
    suite.args(["--test", "suite"]);
    if options.functions {
        return Ok(vec![Run { options, commands: vec![suite, playwright("functions")?, looking] }]);
    }
    if options.major_version() != 4 {
        browser.args(["--grep", "@every-version"]);
        return Ok(vec![Run { options, commands: vec![browser, looking, suite] }]);
    }
    if options.outages {
        return Ok(vec![Run { options, commands: vec![suite] }]);
    }
    tuned_suite.args(["--test", "suite"]);
    if many_combinations {
        tuned_suite.env("PULSARSCOPE_COMBINATIONS", "1000");
    }
    let tuned = Options { tuned: true, remote: false, proxy: false, ..options.clone() };
    Ok(vec![
        Run { options: options.clone(), commands: vec![suite] },
        Run { options, commands: vec![browser, looking] },
        Run { options: tuned, commands: vec![tuned_suite] },
    ])
}

impl Run {
    fn carry_out(self) -> Result<()> {
        // Starting fetches jars and builds the extension, which two must not do at once.
        static STARTING: Mutex<()> = Mutex::new(());
        let starting = locked(&STARTING);
        interrupt::check()?;
        let cluster = Cluster::start(&self.options)?;
        drop(starting);
        let mut outcome = Ok(());
        for mut command in self.commands {
            interrupt::check()?;
            command.env(CLUSTER_VARIABLE, cluster.description());
            outcome =
                outcome.and(shell::run_beside_others(&mut command, &self.options.to_string()));
        }
        outcome
    }
}
