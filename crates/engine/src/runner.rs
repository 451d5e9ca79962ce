//! The one way that a step is taken: look, send, and look until its effect shows. A write is never
//! sent twice, and what was not seen is never called done.

use crate::calls::{self, CallStep};
use crate::readings::Readings;
use crate::{
    Context, Plan, Report, Work, broker, change, messages, replication, restart, running, unload,
};
use crate::{bulk, stages};
use pulsarscope_client::transport::{BoxFuture, Portable, bounded, boxed, lock};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_protocol::jobs::{StepReport, StepResult, StepState};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

pub const AT_ONCE: usize = 6;
/// The pauses between looks grow from the first to the second.
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Follows a run, and can stop it. Steps that have begun are finished first.
pub trait Progress: Portable {
    /// An index that was not seen before is a new step.
    fn changed(&self, index: usize, step: &StepReport);
    fn stopped(&self) -> bool;
}

pub struct Unwatched;

impl Progress for Unwatched {
    fn changed(&self, _: usize, _: &StepReport) {}

    fn stopped(&self) -> bool {
        false
    }
}

/// What a look shows of a step's effect, with a remark as a clause.
pub enum Seen {
    Done(String),
    /// Done, though a later look may have more to tell.
    Settling(String),
    /// There was nothing for it to change.
    Same(String),
    NotYet(String),
    /// Pulsar is at it, however long that takes.
    Working(String),
    Failed(String),
}

/// When a step is sent.
#[derive(Default)]
pub struct Turn {
    /// Every step of an earlier stage is sent first.
    pub stage: u8,
    /// Steps with the same lane go one after the other.
    pub lane: Option<String>,
    /// After the step before it in its lane.
    pub pause: Duration,
}

pub trait Step: Portable {
    fn subject(&self) -> String;

    fn turn(&self) -> Turn {
        Turn::default()
    }

    /// Notes how things stand. With a remark, there is nothing to send.
    fn prepare<'a>(
        &'a mut self,
        _: &'a Readings<'a>,
    ) -> BoxFuture<'a, Result<Option<String>, Error>> {
        boxed(async { Ok(None) })
    }

    fn send<'a>(&'a mut self, runner: &'a Runner<'a>) -> BoxFuture<'a, Result<(), Error>>;

    /// It must not load what the step has unloaded.
    fn look<'a>(&'a mut self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Seen, Error>>;

    /// What must follow whenever the step may have arrived.
    fn finally(&self) -> Option<CallStep> {
        None
    }
}

pub struct Runner<'a> {
    pub cx: &'a Context<'a>,
    progress: &'a dyn Progress,
    steps: Mutex<Vec<StepReport>>,
    first_error: Mutex<Option<Error>>,
}

/// A step on its way through a round.
struct Taken<'s, S> {
    step: &'s mut S,
    /// Its place among all the run's steps. One that only follows another has none.
    index: Option<usize>,
    /// The failure of a write that may have arrived all the same.
    lost: Option<Error>,
    /// Why what had to follow it is not done.
    unfinished: Option<String>,
    result: Option<StepResult>,
}

pub async fn run(cx: &Context<'_>, plan: &Plan, progress: &dyn Progress) -> Report {
    let runner = Runner { cx, progress, steps: Mutex::default(), first_error: Mutex::default() };
    let report = runner.work(plan).await;
    let error = report.error.clone().or(lock(&runner.first_error).take());
    Report { steps: std::mem::take(&mut lock(&runner.steps)), error, ..report }
}

/// Pulsar can fail after it has acted, and a connection can break after the request went out.
fn may_have_arrived(error: &Error) -> bool {
    error.is_lost() || matches!(error.kind(), ErrorKind::Server | ErrorKind::Unreachable)
}

fn joined(first: &str, second: &str) -> String {
    if second.is_empty() { first.to_owned() } else { format!("{first}; {second}") }
}

impl Runner<'_> {
    fn work<'a>(&'a self, plan: &'a Plan) -> BoxFuture<'a, Report> {
        match &plan.work {
            Work::Calls(steps) if steps.is_empty() => boxed(async {
                self.record(plan.title.clone(), StepResult::Unchanged(String::new()));
                Report::of(plan, &[])
            }),
            Work::Calls(steps) => {
                boxed(async { Report::of(plan, &calls::take(self, steps).await) })
            }
            Work::Ownership(plan) => boxed(running::run(self, plan, &[])),
            Work::Policy(work) => boxed(change::run(self, work)),
            Work::Unload(plan) => boxed(unload::run(self, plan)),
            Work::Sweep(sweeping) => boxed(replication::run(self, sweeping)),
            Work::Health(brokers) => {
                boxed(async { Report::of(plan, &broker::take_health(self, brokers).await) })
            }
            Work::Restart(plan) => boxed(restart::run(self, plan)),
            Work::Send(sending) => boxed(messages::run_send(self, plan, sending)),
            Work::Replay(work) => boxed(messages::run_replay(self, work)),
            Work::Stages(all) => boxed(async { Report::of(plan, &stages::take(self, all).await) }),
            Work::Bulk(work) => boxed(bulk::run(self, plan, work)),
            Work::Many(plans) => boxed(async move {
                let mut reports = Vec::new();
                for own in plans {
                    reports.push(self.work(own).await);
                }
                Report::of_many(plan, reports)
            }),
        }
    }

    pub fn stopped(&self) -> bool {
        self.progress.stopped()
    }

    /// How many steps are verified so far.
    pub fn verified(&self) -> usize {
        let is_verified =
            |step: &&StepReport| matches!(step.state, StepState::Ended(StepResult::Verified(_)));
        lock(&self.steps).iter().filter(is_verified).count()
    }

    /// It ends early if the run is stopped.
    pub async fn pause(&self, duration: Duration) {
        let end = self.cx.now() + duration.as_millis() as u64;
        while self.cx.now() < end && !self.stopped() {
            self.cx.client.transport().sleep(TICK).await;
        }
    }

    /// Lists a step, and gives its index.
    pub fn announce(&self, subject: String, state: StepState) -> usize {
        let (step, mut steps) = (StepReport { subject, state }, lock(&self.steps));
        self.progress.changed(steps.len(), &step);
        steps.push(step);
        steps.len() - 1
    }

    /// Reports a step that ended before anything was sent for it.
    pub fn record(&self, subject: String, result: StepResult) {
        self.announce(subject, StepState::Ended(result));
    }

    pub fn set(&self, index: Option<usize>, state: StepState) {
        let mut steps = lock(&self.steps);
        if let Some((index, step)) = index.and_then(|index| Some((index, steps.get_mut(index)?))) {
            step.state = state;
            self.progress.changed(index, step);
        }
    }

    /// For a step that must not be left out, even if the run is stopped.
    pub async fn regardless<S: Step>(&self, step: &mut S, patience: Duration) -> StepResult {
        let index = Some(self.announce(step.subject(), StepState::Waiting));
        self.take_one(step, index, patience).await
    }

    /// For one of the many steps that a listed one is made of.
    pub async fn unlisted<S: Step>(&self, step: &mut S, patience: Duration) -> StepResult {
        self.take_one(step, None, patience).await
    }

    /// `index` is from `announce`.
    pub async fn take_one<S: Step>(
        &self,
        step: &mut S,
        index: Option<usize>,
        patience: Duration,
    ) -> StepResult {
        let mut taken = [Taken { step, index, lost: None, unfinished: None, result: None }];
        self.send(&mut taken[0], &Readings::new(self.cx.reader())).await;
        self.settle(&mut taken, patience).await;
        taken[0].result.take().unwrap_or(StepResult::Skipped)
    }

    /// Sends the steps, then looks for their effects until the pauses add up to `patience`.
    pub async fn round<S: Step>(&self, steps: &mut [S], patience: Duration) -> Vec<StepResult> {
        let announced = |step: &S| self.announce(step.subject(), StepState::Waiting);
        let indexes: Vec<usize> = steps.iter().map(announced).collect();
        self.announced_round(steps, &indexes, patience).await
    }

    /// The same for steps that are listed already.
    pub async fn announced_round<S: Step>(
        &self,
        steps: &mut [S],
        indexes: &[usize],
        patience: Duration,
    ) -> Vec<StepResult> {
        let mut all: Vec<Taken<'_, S>> = Vec::new();
        for (step, index) in steps.iter_mut().zip(indexes) {
            all.push(Taken {
                step,
                index: Some(*index),
                lost: None,
                unfinished: None,
                result: None,
            });
        }
        let mut stages: BTreeMap<u8, BTreeMap<_, Vec<&mut Taken<'_, S>>>> = BTreeMap::new();
        for taken in &mut all {
            let Turn { stage, lane, .. } = taken.step.turn();
            let lane = (taken.index.filter(|_| lane.is_none()), lane);
            stages.entry(stage).or_default().entry(lane).or_default().push(taken);
        }
        let before = Readings::new(self.cx.reader());
        for lanes in stages.into_values() {
            let lanes = lanes.into_values().map(|lane| boxed(self.in_turn(lane, &before)));
            bounded(AT_ONCE, lanes.collect()).await;
        }
        self.settle(&mut all, patience).await;
        all.into_iter().map(|taken| taken.result.unwrap_or(StepResult::Skipped)).collect()
    }

    async fn in_turn<S: Step>(&self, lane: Vec<&mut Taken<'_, S>>, before: &Readings<'_>) {
        for (position, taken) in lane.into_iter().enumerate() {
            if position > 0 {
                self.pause(taken.step.turn().pause).await;
            }
            match self.stopped() {
                true => self.end(taken, StepResult::Skipped),
                false => self.send(taken, before).await,
            }
        }
    }

    async fn send<S: Step>(&self, taken: &mut Taken<'_, S>, before: &Readings<'_>) {
        self.set(taken.index, StepState::Sending);
        let sent = match taken.step.prepare(before).await {
            Ok(Some(remark)) => return self.end(taken, StepResult::Unchanged(remark)),
            Ok(None) => taken.step.send(self).await,
            Err(error) => return self.fail(taken, error),
        };
        match sent {
            Ok(()) => taken.unfinished = self.follow(taken.step.finally()).await,
            Err(error) if may_have_arrived(&error) => taken.lost = Some(error),
            Err(error) => return self.fail(taken, error),
        }
        self.set(taken.index, StepState::Checking(String::new()));
    }

    /// Takes what must follow a step. If that is not done, it says why.
    fn follow(&self, step: Option<CallStep>) -> BoxFuture<'_, Option<String>> {
        boxed(async move {
            let step = step?;
            let result = self.unlisted(&mut step.begun(), calls::PATIENCE).await;
            (!result.is_done()).then(|| format!("{}: {}", step.subject, result.remark()))
        })
    }

    async fn settle<S: Step>(&self, all: &mut [Taken<'_, S>], patience: Duration) {
        let (mut waited, mut pause) = (Duration::ZERO, FIRST_PAUSE);
        loop {
            let readings = Readings::new(self.cx.reader());
            let open = all.iter_mut().filter(|taken| taken.result.is_none());
            let looks = open.map(|taken| boxed(self.look(taken, &readings, waited >= patience)));
            bounded(AT_ONCE, looks.collect()).await;
            if all.iter().all(|taken| taken.result.is_some()) {
                return;
            }
            self.cx.client.transport().sleep(pause).await;
            (waited, pause) = (waited + pause, LONGEST_PAUSE.min(pause * 3 / 2));
        }
    }

    async fn look<S: Step>(
        &self,
        taken: &mut Taken<'_, S>,
        readings: &Readings<'_>,
        is_last: bool,
    ) {
        let seen = taken.step.look(readings).await;
        let seen =
            seen.unwrap_or_else(|error| Seen::NotYet(format!("it could not be checked: {error}")));
        // A failure that Pulsar itself reported gets one look.
        let is_last = is_last || taken.lost.as_ref().is_some_and(|error| !error.is_lost());
        let result = match (seen, &taken.lost) {
            (Seen::Working(remark), _) if !self.stopped() => {
                return self.set(taken.index, StepState::Checking(remark));
            }
            (Seen::Settling(remark), _) if !is_last && !self.stopped() => {
                return self.set(taken.index, StepState::Checking(remark));
            }
            (Seen::NotYet(remark), _) if !is_last => {
                return self.set(taken.index, StepState::Checking(remark));
            }
            (Seen::Done(remark) | Seen::Settling(remark), _) => StepResult::Verified(remark),
            (Seen::Same(remark), None) => StepResult::Unchanged(remark),
            (Seen::NotYet(remark) | Seen::Working(remark), None) => StepResult::Unverified(remark),
            (Seen::Failed(remark), None) => StepResult::Failed(remark),
            (
                Seen::Same(remark)
                | Seen::NotYet(remark)
                | Seen::Working(remark)
                | Seen::Failed(remark),
                Some(error),
            ) => {
                lock(&self.first_error).get_or_insert_with(|| error.clone());
                match error.is_lost() {
                    true => StepResult::Unknown(joined(&error.to_string(), &remark)),
                    false => StepResult::Failed(error.to_string()),
                }
            }
        };
        // A write whose answer was lost may have been slow, so what follows it has waited until now.
        if taken.lost.is_some() {
            taken.unfinished = self.follow(taken.step.finally()).await;
        }
        let result = match taken.unfinished.take() {
            Some(why) if result.is_done() => StepResult::Failed(format!("it was done, but {why}")),
            Some(why) => StepResult::Unknown(joined(result.remark(), &why)),
            None => result,
        };
        self.end(taken, result);
    }

    fn fail<S>(&self, taken: &mut Taken<'_, S>, error: Error) {
        self.end(taken, StepResult::Failed(error.to_string()));
        lock(&self.first_error).get_or_insert(error);
    }

    fn end<S>(&self, taken: &mut Taken<'_, S>, result: StepResult) {
        self.set(taken.index, StepState::Ended(result.clone()));
        taken.result = Some(result);
    }
}
