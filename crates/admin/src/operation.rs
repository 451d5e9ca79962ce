//! Changes of ownership: what to do, its plan, and its report.

use crate::ownership::documented;
use crate::{BundleOwnership, Client, Error};
use crate::{Cut, Strategy};
use pulsarscope_client::transport::{Portable, lock};
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_engine::planning::{self, Measure, OwnershipChange};
use pulsarscope_engine::{Context, Progress};
use pulsarscope_protocol::jobs::{StepReport, StepResult, StepState};
use pulsarscope_protocol::plan::{Kind, OwnershipPlan};
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::Duration;

/// A change of ownership, to give to [`Client::plan`].
///
/// ```no_run
/// use pulsarscope_admin::{Client, Operation, Strategy};
/// use std::ops::ControlFlow;
///
/// # async fn example(client: Client) -> Result<(), Box<dyn std::error::Error>> {
/// let preload = Operation::preload(["shop/launch".parse()?], Strategy::Spread).loading_topics();
/// let plan = client.plan(&preload).await?;
/// println!("{}", plan.summary());
/// let report = client.run(&plan, |_done, _total| ControlFlow::Continue(())).await;
/// assert!(report.is_complete(), "{:?}", report.departures());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Operation(OwnershipChange);

impl Operation {
    /// Gives every bundle of these namespaces an owner. Owned bundles stay where they are.
    pub fn preload(
        namespaces: impl IntoIterator<Item = NamespaceName>,
        strategy: Strategy,
    ) -> Self {
        Self(OwnershipChange {
            namespaces: namespaces.into_iter().collect(),
            strategy,
            ..OwnershipChange::new(Kind::Preload)
        })
    }

    /// Gives one bundle an owner.
    pub fn preload_bundle(
        namespace: NamespaceName,
        range: BundleRange,
        strategy: Strategy,
    ) -> Self {
        Self(OwnershipChange {
            strategy,
            ..OwnershipChange::on(Kind::Preload, namespace, Some(range))
        })
    }

    /// Moves a bundle to the broker with this id.
    pub fn move_bundle(namespace: NamespaceName, range: BundleRange, broker: &str) -> Self {
        Self(OwnershipChange {
            broker: broker.to_owned(),
            ..OwnershipChange::on(Kind::Move, namespace, Some(range))
        })
    }

    /// Unloads one bundle, or all of the namespace's.
    pub fn unload(namespace: NamespaceName, range: Option<BundleRange>) -> Self {
        Self(OwnershipChange::on(Kind::Unload, namespace, range))
    }

    /// Splits a bundle. Its owner keeps the pieces.
    pub fn split(namespace: NamespaceName, range: BundleRange, cut: Cut) -> Self {
        Self(OwnershipChange { cut, ..OwnershipChange::on(Kind::Split, namespace, Some(range)) })
    }

    /// Moves every bundle off a broker, and any that come back meanwhile.
    pub fn drain(broker: &str) -> Self {
        Self(OwnershipChange { broker: broker.to_owned(), ..OwnershipChange::new(Kind::Drain) })
    }

    /// Evens out the brokers' throughput with at most `moves` moves.
    pub fn rebalance_load(moves: usize) -> Self {
        Self(OwnershipChange { max_moves: moves, ..OwnershipChange::new(Kind::Rebalance) })
    }

    /// Evens out the brokers' numbers of bundles with at most `moves` moves.
    pub fn rebalance_count(moves: usize) -> Self {
        Self(OwnershipChange { measure: Measure::Count, ..Self::rebalance_load(moves).0 })
    }

    /// Makes a preload load the persistent topics too.
    #[must_use]
    pub fn loading_topics(self) -> Self {
        Self(OwnershipChange { load_topics: true, ..self.0 })
    }

    /// Sets the pause after each bundle whose clients must reconnect. It is one second otherwise.
    #[must_use]
    pub fn paced(self, pace: Duration) -> Self {
        Self(OwnershipChange { pace, ..self.0 })
    }
}

/// What an [`Operation`] would do to the cluster as it was when planned.
#[derive(Clone, Debug)]
pub struct Plan(OwnershipPlan);

impl Plan {
    /// What will happen, with any warnings, in words that may change between releases.
    pub fn summary(&self) -> String {
        let plan = &self.0;
        [&plan.summary].into_iter().chain(&plan.warnings).cloned().collect::<Vec<_>>().join(" ")
    }

    /// The bundles of the namespaces concerned, as they should be afterwards. An owned bundle has
    /// no owner here if the choice is Pulsar's.
    pub fn bundles(&self) -> Vec<BundleOwnership> {
        documented(self.0.expected())
    }
}

/// How a [`Plan`] turned out.
#[derive(Clone, Debug)]
pub struct Report {
    complete: bool,
    bundles: Vec<BundleOwnership>,
    departures: Vec<String>,
}

impl Report {
    /// Whether the brokers confirm that the aim was reached. If not, plan and run it again.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// The bundles of the namespaces concerned, as the brokers reported them afterwards.
    pub fn bundles(&self) -> &[BundleOwnership] {
        &self.bundles
    }

    /// One sentence for each way in which the result differs from the plan.
    pub fn departures(&self) -> &[String] {
        &self.departures
    }
}

struct Counter<F> {
    progress: F,
    /// The steps that are sent, how many there are in all, and whether to stop.
    state: Mutex<(BTreeSet<usize>, usize, bool)>,
}

impl<F: Fn(usize, usize) -> ControlFlow<()> + Portable> Progress for Counter<F> {
    fn changed(&self, index: usize, step: &StepReport) {
        let (sent, total, stop) = &mut *lock(&self.state);
        *total = (*total).max(index + 1);
        if step.state.is_sent()
            && step.state != StepState::Ended(StepResult::Skipped)
            && sent.insert(index)
        {
            *stop |= (self.progress)(sent.len(), *total).is_break();
        }
    }

    fn stopped(&self) -> bool {
        lock(&self.state).2
    }
}

impl Client {
    /// Works out what an operation would do, and changes nothing. It fails for an unknown
    /// namespace, range or broker.
    pub async fn plan(&self, operation: &Operation) -> Result<Plan, Error> {
        planning::within(&Context::new(self), &operation.0).await.map(Plan)
    }

    /// Carries a plan out, then reads the result from the brokers. After each bundle, `progress`
    /// gets the numbers done and in all, and can stop the run.
    pub async fn run(
        &self,
        plan: &Plan,
        progress: impl Fn(usize, usize) -> ControlFlow<()> + Portable,
    ) -> Report {
        let counter = Counter { progress, state: Mutex::default() };
        let report =
            pulsarscope_engine::run(&Context::new(self), &plan.0.clone().into(), &counter).await;
        let (bundles, departures) =
            report.details.outcome.map(|own| (own.bundles, own.departures)).unwrap_or_default();
        Report { complete: report.verdict.is_success(), bundles: documented(bundles), departures }
    }
}
