//! A change of ownership as steps, one for each bundle.

mod steps;
mod unloaded;
mod verify;

use crate::planning::{self, OwnershipChange};
use crate::readings::Readings;
use crate::runner::{Runner, Seen, Step, Turn};
use crate::{Details, Report, loading, report};
use pulsarscope_client::api::Api;
use pulsarscope_client::transport::{BoxFuture, boxed, lock};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::ownership::BundleOwnership;
use pulsarscope_core::internal::units::plural;
use pulsarscope_protocol::jobs::{StepResult, Verdict};
use pulsarscope_protocol::plan::{self, Action, Kind, OwnershipPlan};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use steps::BundleExecutor;
pub use steps::lookup_call;
use unloaded::Witnesses;
use verify::Item;

/// How often a drain starts over for bundles that came back.
const DRAIN_ROUNDS: usize = 3;
/// Brokers learn of a change a moment apart.
const PATIENCE: Duration = Duration::from_millis(1500);
/// Clients look their bundles up again at once, and brokers are best left alone meanwhile.
const RECONNECTING: Duration = Duration::from_secs(1);

type Reported = Result<Arc<Vec<BundleOwnership>>, Error>;

/// The owner that Pulsar named for a bundle, and whether the bundle had it already.
#[derive(Clone, Debug, Default)]
struct Placed {
    owner: Option<String>,
    untouched: bool,
}

struct Run<'a> {
    executor: BundleExecutor<'a>,
    /// The owners, as the last look found them.
    reported: Mutex<Option<Reported>>,
}

struct BundleStep<'a> {
    run: &'a Run<'a>,
    step: plan::Step,
    /// `None` unless all its calls were answered.
    placed: Option<Placed>,
    witnesses: Witnesses,
}

/// `towards` are the brokers that a drain prefers.
pub(crate) async fn run(runner: &Runner<'_>, plan: &OwnershipPlan, towards: &[String]) -> Report {
    let run = Run { executor: BundleExecutor::new(runner, plan), reported: Mutex::default() };
    let (mut items, mut steps) = (Vec::new(), plan.steps.clone());
    for round in 1..=DRAIN_ROUNDS {
        let begin =
            |step| BundleStep { run: &run, step, placed: None, witnesses: Witnesses::default() };
        let mut taken: Vec<BundleStep<'_>> = steps.into_iter().map(begin).collect();
        let results = runner.round(&mut taken, PATIENCE).await;
        let all_went = taken
            .iter()
            .zip(&results)
            .all(|(own, result)| own.placed.is_some() || result.is_done());
        let goes_on = all_went && !results.is_empty() && round < DRAIN_ROUNDS;
        items.extend(taken.into_iter().zip(results).map(|(own, result)| Item {
            step: own.step,
            placed: own.placed.unwrap_or_default(),
            result,
        }));
        let Some(broker) = plan.drained.clone().filter(|_| goes_on && !runner.stopped()) else {
            break;
        };
        runner.pause(RECONNECTING).await;
        lock(&run.reported).take();
        let drain = OwnershipChange {
            broker,
            towards: towards.to_vec(),
            ..OwnershipChange::new(Kind::Drain)
        };
        steps =
            planning::within(runner.cx, &drain).await.map(|again| again.steps).unwrap_or_default();
    }
    let last = lock(&run.reported).take();
    let reported = match last {
        Some(reported) => reported.map(Arc::unwrap_or_clone),
        None => verify::read(plan, runner.cx).await,
    };
    let outcome = verify::outcome(plan, &items, reported);
    let results: Vec<StepResult> = items.into_iter().map(|item| item.result).collect();
    let verdict = match report::verdict(&results) {
        Verdict::Unchanged if outcome.complete => Verdict::Unchanged,
        _ if outcome.complete => Verdict::Done,
        Verdict::Done => Verdict::PartlyDone,
        Verdict::Unchanged => Verdict::Failed,
        other => other,
    };
    let report = Report::new(verdict, &outcome.summary, String::new());
    Report { details: Details { outcome: Some(outcome), ..Details::default() }, ..report }
}

impl Run<'_> {
    async fn reported(&self, readings: &Readings<'_>) -> Reported {
        let (plan, cx) = (self.executor.plan, self.executor.runner.cx);
        let read = async {
            if plan.kind == Kind::Unload && lock(&self.reported).is_none() {
                cx.client.transport().sleep(RECONNECTING).await;
            }
            verify::read(plan, cx).await
        };
        let reported = readings.once("owners", read).await;
        lock(&self.reported).insert(reported).clone()
    }
}

impl BundleStep<'_> {
    /// The proposed route loads a bundle's topics without a word about each.
    async fn unloaded_topics(&self, readings: &Readings<'_>, owner: &str) -> Result<usize, Error> {
        let Some(loaded) = loading::loaded_on(readings, owner).await else { return Ok(0) };
        let api = Api(readings.client);
        let names = api.persistent_topics(&self.step.namespace, Some(self.step.range)).await?;
        Ok(names.iter().filter(|name| !loaded.contains(*name)).count())
    }
}

impl Step for BundleStep<'_> {
    fn subject(&self) -> String {
        self.step.bundle()
    }

    fn turn(&self) -> Turn {
        let (step, way) = (&self.step, self.run.executor.way);
        if step.disrupts() {
            let has_clients = step.load.is_none_or(|load| load.clients() > 0);
            let pause = Duration::from_millis(if has_clients { way.pace_ms } else { 0 });
            return Turn { stage: 2, lane: Some(String::new()), pause };
        }
        // A broker that takes two bundles at once can hang (see `survey::owners`).
        let lane = (!way.extensible).then(|| step.to.clone().unwrap_or_default());
        Turn { stage: u8::from(!step.first), lane, pause: Duration::ZERO }
    }

    fn prepare<'a>(
        &'a mut self,
        readings: &'a Readings<'a>,
    ) -> BoxFuture<'a, Result<Option<String>, Error>> {
        boxed(async move {
            // Pulsar answers 204 to the unload of a range that no longer exists.
            if !Api(readings.client).bundles(&self.step.namespace).await?.has(self.step.range) {
                return Err(Error::new(ErrorKind::NotFound, "it was split meanwhile"));
            }
            if self.step.action == Action::Unload {
                self.witnesses = Witnesses::choose(readings, &self.step).await;
            }
            Ok(None)
        })
    }

    fn send<'a>(&'a mut self, runner: &'a Runner<'a>) -> BoxFuture<'a, Result<(), Error>> {
        boxed(async move {
            let placed = self.run.executor.take(&self.step).await;
            if self.step.action == Action::Unload {
                self.witnesses.glance(runner.cx.reader(), &self.step).await;
            }
            self.placed = Some(placed?);
            Ok(())
        })
    }

    fn look<'a>(&'a mut self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let (plan, step, placed) =
                (self.run.executor.plan, &self.step, self.placed.clone().unwrap_or_default());
            let reported = self.run.reported(readings).await?;
            let mut there =
                reported.get(verify::overlapping(&reported, step)).unwrap_or_default().to_vec();
            verify::trust_lookup(plan, &placed, &mut there);
            let remark = match verify::check(step, placed.untouched, &there) {
                Ok(remark) => remark,
                Err(how) => return Ok(Seen::NotYet(how)),
            };
            let owner = there.first().and_then(|bundle| bundle.owner.as_deref());
            Ok(match owner {
                Some(owner) if step.action == Action::Unload => {
                    self.witnesses.look(readings, step, owner).await
                }
                Some(owner) if plan.way.load_topics && plan.way.proposed => {
                    match self.unloaded_topics(readings, owner).await? {
                        0 => Seen::Done(remark),
                        left => Seen::NotYet(format!("{} did not load", plural(left, "topic"))),
                    }
                }
                _ => Seen::Done(remark),
            })
        })
    }
}
