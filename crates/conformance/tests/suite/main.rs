//! Runs every case against the simulator, or, if `PULSARSCOPE_TEST_CLUSTER` names the description
//! that `cargo xtask pulsar` writes, against those real brokers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

mod applied;
mod as_code;
mod bundles;
mod changes;
mod cluster;
mod diagnosis;
mod driver;
mod enforcement;
mod engine;
mod everyday;
mod functions;
mod messages;
mod operations;
mod operator;
mod outages;
mod policies;
mod proofs;
mod releases;
mod remedies;
mod replication;
mod requests;
mod scalable;
mod storage;
mod unloading;

use cluster::{Cluster, Description};
use futures_util::future::LocalBoxFuture;
use libtest_mimic::{Arguments, Completion, Trial};
use pulsarscope_core::internal::version::Version;
use pulsarscope_sim::LoadManager;

/// The error says why the case does not apply to this cluster. A failure is a panic.
pub type Outcome = Result<(), &'static str>;

#[derive(Clone, Copy)]
pub struct Case {
    name: &'static str,
    /// Why it needs the settings of `tuned.conf`. Without a reason, it gets Pulsar's defaults.
    tuned_for: &'static [&'static str],
    run: for<'a> fn(&'a Cluster) -> LocalBoxFuture<'a, Outcome>,
}

/// Lists a module's cases, each as `name` or as `name: tuned("why")`.
#[macro_export]
macro_rules! cases {
    ($($name:ident $(: tuned($why:literal))?),* $(,)?) => {
        pub const CASES: &[$crate::Case] = &[$($crate::Case {
            name: stringify!($name),
            tuned_for: &[$($why)?],
            run: |cluster| Box::pin($name(cluster)),
        }),*];
    };
}

fn main() {
    let real = std::env::var("PULSARSCOPE_TEST_CLUSTER").ok();
    let targets = match real {
        Some(_) => vec![("real", None)],
        None => vec![
            ("simulated-modular", Some(LoadManager::Modular)),
            ("simulated-extensible", Some(LoadManager::Extensible)),
        ],
    };
    let cases = [
        bundles::CASES,
        requests::CASES,
        policies::CASES,
        applied::CASES,
        enforcement::CASES,
        changes::CASES,
        remedies::CASES,
        replication::CASES,
        diagnosis::CASES,
        unloading::CASES,
        everyday::CASES,
        as_code::CASES,
        storage::CASES,
        messages::CASES,
        functions::CASES,
        operations::CASES,
        releases::CASES,
        scalable::CASES,
    ]
    .concat();
    // Real brokers have one set of settings or the other, and get the cases that are meant for it.
    let described = real.as_deref().map(Description::read);
    let real_is_tuned = described.as_ref().map(|real| real.tuned);
    let cases = match described {
        Some(real) if real.outages => outages::all(),
        Some(real) if real.functions_jar.is_some() => functions::CASES.to_vec(),
        Some(real) if real.proofs => proofs::all(),
        // The other cases pin down how Pulsar 4 behaves.
        Some(real) if !real.version.starts_with("4.") => {
            [releases::CASES, scalable::CASES, unloading::CASES, functions::CASES].concat()
        }
        _ => cases,
    };
    let cases: Vec<Case> = cases
        .into_iter()
        .filter(|case| real_is_tuned.is_none_or(|tuned| tuned != case.tuned_for.is_empty()))
        .collect();
    let trials = targets.iter().flat_map(|&(label, simulated)| {
        let real = real.clone();
        cases.iter().map(move |&Case { name, tuned_for, run }| {
            let real = real.clone();
            Trial::ignorable_test(format!("{label}::{name}"), move || {
                let runtime = tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .start_paused(simulated.is_some())
                    .build()?;
                Ok(runtime.block_on(async {
                    let cluster = match simulated {
                        Some(manager) => {
                            let is_new = scalable::CASES.iter().any(|case| case.name == name);
                            let version = if is_new { Version(5, 0, 1) } else { Version(4, 2, 4) };
                            Cluster::simulated(manager, version, !tuned_for.is_empty())
                        }
                        None => Cluster::real(&real.unwrap()),
                    };
                    let outcome = run(&cluster).await;
                    cluster.clean_up().await;
                    outcome.map_or_else(Completion::ignored_with, |()| Completion::Completed)
                }))
            })
        })
    });
    // Cases share the real cluster, and some change its settings.
    libtest_mimic::run(
        &Arguments { test_threads: Some(1), ..Arguments::from_args() },
        trials.collect(),
    )
    .exit();
}
