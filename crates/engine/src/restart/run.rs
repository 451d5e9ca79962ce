//! Takes the brokers in turn, and halts at the first thing that is not as planned.

use super::Restart;
use super::comeback::Comeback;
use crate::planning::{self, Measure, OwnershipChange};
use crate::runner::Runner;
use crate::{Details, Report, Request, broker, running};
use pulsarscope_core::internal::units::{count, list, plural, sentence};
use pulsarscope_protocol::jobs::{StepResult, Verdict};
use pulsarscope_protocol::plan::Kind;
use std::collections::BTreeMap;
use std::time::Duration;

/// A problem counts only if it outlasts these checks. A Java client that could not connect waits up
/// to a minute before it tries again.
const CHECKS: usize = 8;
const BETWEEN_CHECKS: Duration = Duration::from_secs(10);
/// The other brokers learn of one that is back a moment after it is ready.
const JOINING: Duration = Duration::from_secs(2);
const COMEBACK_PATIENCE: Duration = Duration::from_secs(1);

struct Run<'a> {
    runner: &'a Runner<'a>,
    plan: &'a Restart,
    done: Vec<String>,
    moves: usize,
    /// Those that there were before it began.
    problems: BTreeMap<String, String>,
}

pub async fn run(runner: &Runner<'_>, plan: &Restart) -> Report {
    let mut run =
        Run { runner, plan, done: plan.done.clone(), moves: 0, problems: problems(runner).await };
    let Err(halt) = run.all().await else {
        let (brokers, moves) = (plural(plan.brokers.len(), "broker"), plural(run.moves, "move"));
        let detail = format!("Each passed its health check. It took {moves} of bundles.");
        return Report::new(Verdict::Done, format!("Restarted {brokers}."), detail);
    };
    let restarted = run.done.len() - plan.done.len();
    let (verdict, word) = match halt.verdict {
        _ if runner.stopped() => (Verdict::Stopped, "Stopped"),
        Verdict::Failed if restarted + run.moves > 0 => (Verdict::PartlyDone, "Halted"),
        verdict => (verdict, "Halted"),
    };
    let headline = format!(
        "{word} after {} of {}.",
        count(restarted as u64),
        plural(plan.brokers.len(), "broker")
    );
    let resume = (restarted < plan.brokers.len())
        .then_some(Request::RestartBrokers { done: run.done, pace_ms: plan.pace_ms });
    let detail = match (&resume, verdict) {
        (Some(_), Verdict::Stopped) => String::new(),
        (Some(_), _) => halt.words(),
        (None, _) => {
            format!("{} The bundles are not evened out; rebalance by count.", halt.words())
        }
    };
    Report {
        details: Details { resume, ..Details::default() },
        error: halt.error,
        ..Report::new(verdict, headline, detail)
    }
}

async fn problems(runner: &Runner<'_>) -> BTreeMap<String, String> {
    match runner.cx.attendant {
        Some(attendant) => attendant.problems().await,
        None => BTreeMap::new(),
    }
}

type Halted = Box<Report>;

fn require(report: Report) -> Result<(), Halted> {
    if report.verdict.is_success() { Ok(()) } else { Err(Box::new(report)) }
}

impl Run<'_> {
    async fn all(&mut self) -> Result<(), Halted> {
        for id in &self.plan.brokers {
            let drain = OwnershipChange {
                broker: id.clone(),
                towards: self.done.clone(),
                ..OwnershipChange::new(Kind::Drain)
            };
            self.move_bundles(drain).await?;
            let mut comeback = [Comeback::of(id)];
            require(Report::of_steps(
                "",
                &self.runner.round(&mut comeback, COMEBACK_PATIENCE).await,
            ))?;
            let [Comeback { back_as, .. }] = comeback;
            let id = back_as.unwrap_or_else(|| id.clone());
            self.done.push(id.clone());
            self.runner.pause(JOINING).await;
            require(Report::of_steps("", &broker::take_health(self.runner, &[id]).await))?;
            self.require_no_new_problem().await?;
        }
        // A broker that has just started has no figures of its load yet.
        let even = OwnershipChange {
            measure: Measure::Count,
            max_moves: usize::MAX,
            ..OwnershipChange::new(Kind::Rebalance)
        };
        self.move_bundles(even).await
    }

    async fn move_bundles(&mut self, change: OwnershipChange) -> Result<(), Halted> {
        let change = OwnershipChange { pace: Duration::from_millis(self.plan.pace_ms), ..change };
        match self.try_moves(&change).await {
            // A client can take a bundle elsewhere first. A new plan has only what is left.
            Err(halt) if halt.verdict == Verdict::PartlyDone && !self.runner.stopped() => {
                self.try_moves(&change).await
            }
            outcome => outcome,
        }
    }

    async fn try_moves(&mut self, change: &OwnershipChange) -> Result<(), Halted> {
        let plan = planning::within(self.runner.cx, change).await;
        let plan = plan.map_err(|error| Box::new(Report::failed(error)))?;
        let before = self.runner.verified();
        let report = running::run(self.runner, &plan, &change.towards).await;
        self.moves += self.runner.verified() - before;
        require(report)
    }

    async fn require_no_new_problem(&self) -> Result<(), Halted> {
        let mut new = Vec::new();
        for check in 0..CHECKS {
            if check > 0 {
                self.runner.pause(BETWEEN_CHECKS).await;
            }
            let now = problems(self.runner).await.into_iter();
            new = now
                .filter(|(key, _)| !self.problems.contains_key(key))
                .map(|(_, words)| words)
                .collect();
            if new.is_empty() || self.runner.stopped() {
                return Ok(());
            }
        }
        let more = new.split_off(new.len().min(3)).len();
        new.extend((more > 0).then(|| format!("{more} more")));
        let why = format!("this is new since it began: {}", list(&new));
        self.runner.record("the cluster".to_owned(), StepResult::Failed(why.clone()));
        require(Report::new(Verdict::Failed, sentence(&why), String::new()))
    }
}
