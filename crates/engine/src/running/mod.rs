//! Carries a plan out with ordinary admin calls, then checks the result with the brokers.

mod steps;
mod verify;

use crate::planning::{self, OwnershipChange};
use pulsarscope_client::transport::{BoxFuture, Portable, bounded, boxed, lock};
use pulsarscope_client::{Client, Error};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::ownership::BundleOwnership;
use pulsarscope_protocol::plan::{Kind, Outcome, OwnershipPlan, Step};
use pulsarscope_survey::{Scope, Surveyor};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;
use steps::BundleExecutor;
pub use steps::lookup_call;

/// For steps that disconnect nobody.
const AT_ONCE: usize = 6;
/// How often a drain starts over for bundles that came back.
const DRAIN_ROUNDS: usize = 3;
/// How often the result is read before a difference counts. Brokers learn of a change a moment apart.
const READINGS: usize = 4;
/// Clients look their bundles up again at once, and brokers are best left alone meanwhile.
const RECONNECTING: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", tag = "state")]
pub enum State {
    Waiting,
    Running,
    /// With the owner that Pulsar named, and whether the bundle had it already.
    Done {
        owner: Option<String>,
        untouched: bool,
    },
    Failed {
        reason: String,
    },
}

impl State {
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Done { .. } | Self::Failed { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub step: Step,
    #[serde(flatten)]
    pub state: State,
}

/// Follows a run, and can stop it. Steps that have begun are finished first.
pub trait Watcher: Portable {
    /// An index that was not seen before is a new step.
    fn changed(&self, index: usize, item: &Item);
    fn stopped(&self) -> bool;
}

/// Reads the cluster afresh. In the app the gateway does this.
pub trait Lookout: Portable {
    /// The bundles of one namespace, or of all.
    fn ownership<'a>(
        &'a self,
        only: Option<&'a NamespaceName>,
    ) -> BoxFuture<'a, Result<Vec<BundleOwnership>, Error>>;
    fn drain_plan<'a>(&'a self, broker: &'a str) -> BoxFuture<'a, Result<OwnershipPlan, Error>>;
}

pub struct Direct<'a>(pub &'a Client);

impl Lookout for Direct<'_> {
    fn ownership<'a>(
        &'a self,
        only: Option<&'a NamespaceName>,
    ) -> BoxFuture<'a, Result<Vec<BundleOwnership>, Error>> {
        let scope = only
            .map_or_else(|| Scope::Cluster(Vec::new()), |one| Scope::Namespaces(vec![one.clone()]));
        Box::pin(async move { Surveyor::once(self.0, scope).await?.confirmed_ownership() })
    }

    fn drain_plan<'a>(&'a self, broker: &'a str) -> BoxFuture<'a, Result<OwnershipPlan, Error>> {
        Box::pin(async move {
            planning::from_scratch(
                self.0,
                &OwnershipChange { broker: broker.to_owned(), ..OwnershipChange::new(Kind::Drain) },
            )
            .await
        })
    }
}

struct Run<'a> {
    executor: BundleExecutor<'a>,
    watcher: &'a dyn Watcher,
    items: Mutex<Vec<Item>>,
}

pub async fn run(
    client: &Client,
    plan: &OwnershipPlan,
    lookout: &dyn Lookout,
    watcher: &dyn Watcher,
) -> Outcome {
    let run = Run {
        executor: BundleExecutor::new(client, plan, lookout, watcher),
        watcher,
        items: Mutex::default(),
    };
    run.carry_out(&plan.steps).await;
    for _ in 1..DRAIN_ROUNDS {
        let all_done = lock(&run.items).iter().all(|item| matches!(item.state, State::Done { .. }));
        let Some(broker) = plan
            .drained
            .as_ref()
            .filter(|_| all_done && !plan.steps.is_empty() && !watcher.stopped())
        else {
            break;
        };
        run.pause(1000).await;
        match lookout.drain_plan(broker).await {
            Ok(again) if !again.steps.is_empty() => run.carry_out(&again.steps).await,
            _ => break,
        }
    }
    if plan.kind == Kind::Unload && !plan.steps.is_empty() {
        client.transport().sleep(RECONNECTING).await;
    }
    let items = std::mem::take(&mut *lock(&run.items));
    let all_done = items.iter().all(|item| matches!(item.state, State::Done { .. }));
    let mut readings = if all_done && !plan.falls_short { READINGS } else { 1 };
    loop {
        let outcome = verify::outcome(plan, &items, verify::read(plan, lookout).await);
        readings -= 1;
        if outcome.complete || readings == 0 {
            return outcome;
        }
        client.transport().sleep(5 * TICK).await;
    }
}

impl Run<'_> {
    fn set(&self, index: usize, step: &Step, state: State) {
        let item = Item { step: step.clone(), state };
        self.watcher.changed(index, &item);
        let mut items = lock(&self.items);
        match items.get_mut(index) {
            Some(known) => *known = item,
            None => items.push(item),
        }
    }

    async fn carry_out(&self, steps: &[Step]) {
        let known = lock(&self.items).len();
        let numbered = || (known..).zip(steps);
        numbered().for_each(|(index, step)| self.set(index, step, State::Waiting));
        for first in [true, false] {
            let gentle = numbered().filter(|(_, step)| !step.disrupts() && step.first == first);
            let mut lanes: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for (index, step) in gentle {
                // A broker that takes two bundles at once can hang (see `survey::owners`).
                let lane = (self.executor.way.extensible.then_some(index), &step.to);
                lanes.entry(lane).or_default().push((index, step));
            }
            let in_turn = async |lane: Vec<(usize, &Step)>| {
                for (index, step) in lane {
                    self.take(index, step).await;
                }
            };
            bounded(AT_ONCE, lanes.into_values().map(|lane| boxed(in_turn(lane))).collect()).await;
        }
        for (position, (index, step)) in numbered().filter(|(_, step)| step.disrupts()).enumerate()
        {
            if position > 0 && step.load.is_none_or(|load| load.clients() > 0) {
                self.pause(self.executor.way.pace_ms).await;
            }
            self.take(index, step).await;
        }
    }

    async fn take(&self, index: usize, step: &Step) {
        if self.watcher.stopped() {
            return;
        }
        self.set(index, step, State::Running);
        let state = self
            .executor
            .take(step)
            .await
            .unwrap_or_else(|error| State::Failed { reason: error.to_string() });
        self.set(index, step, state);
    }

    async fn pause(&self, milliseconds: u64) {
        let transport = self.executor.client.transport();
        let end = transport.now() + milliseconds;
        while transport.now() < end && !self.watcher.stopped() {
            transport.sleep(TICK).await;
        }
    }
}
