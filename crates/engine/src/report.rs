//! How a run turned out.

use crate::Plan;
use crate::change::views::Receipt;
use crate::replication::Tally;
use crate::unload::Unloading;
use pulsarscope_client::Error;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{count, list, plural, sentence};
use pulsarscope_protocol::jobs::{StepReport, StepResult, Verdict};
use pulsarscope_protocol::plan::Outcome;

#[derive(Clone, Debug)]
pub struct Report {
    pub verdict: Verdict,
    /// Sentences. The second may be empty.
    pub headline: String,
    pub detail: String,
    pub steps: Vec<StepReport>,
    /// The first call that failed.
    pub error: Option<Error>,
    pub details: Details,
}

/// What a family has to tell besides.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub outcome: Option<Outcome>,
    pub receipt: Option<Receipt>,
    pub unloading: Option<Unloading>,
    pub tally: Option<Tally>,
    /// Of a rolling restart that has not reached its end: what takes it up again.
    pub resume: Option<crate::Request>,
    /// Of a bulk change: the same for the items that are not done, and what takes a policy back.
    pub retry: Option<crate::bulk::Bulk>,
    pub undo: Option<crate::bulk::Bulk>,
    /// Where the first message that was sent is stored.
    pub sent: Option<(TopicName, Position)>,
}

/// Nothing counts as done unless every step does.
pub(crate) fn verdict(results: &[StepResult]) -> Verdict {
    let any = |test: fn(&StepResult) -> bool| results.iter().any(test);
    let is_any_verified = any(|result| matches!(result, StepResult::Verified(_)));
    if results.iter().all(StepResult::is_done) {
        if is_any_verified { Verdict::Done } else { Verdict::Unchanged }
    } else if any(|result| matches!(result, StepResult::Skipped)) {
        Verdict::Stopped
    } else if is_any_verified {
        Verdict::PartlyDone
    } else if any(|result| matches!(result, StepResult::Unverified(_) | StepResult::Unknown(_))) {
        Verdict::Unconfirmed
    } else {
        Verdict::Failed
    }
}

/// Such as "Of 4 steps: 2 verified and 2 failed."
fn counted(results: &[StepResult]) -> String {
    let mut counts: Vec<(&str, u64)> = Vec::new();
    for key in results.iter().map(StepResult::key) {
        match counts.iter_mut().find(|(known, _)| *known == key) {
            Some((_, number)) => *number += 1,
            None => counts.push((key, 1)),
        }
    }
    let counts: Vec<String> =
        counts.into_iter().map(|(key, number)| format!("{} {key}", count(number))).collect();
    format!("Of {}: {}.", plural(results.len(), "step"), list(&counts))
}

impl Report {
    pub(crate) fn new(verdict: Verdict, headline: impl Into<String>, detail: String) -> Self {
        let (steps, error, details) = Default::default();
        Self { verdict, headline: headline.into(), detail, steps, error, details }
    }

    pub(crate) fn failed(error: Error) -> Self {
        let report = Self::new(Verdict::Failed, "Not done.", sentence(&error.to_string()));
        Self { error: Some(error), ..report }
    }

    pub(crate) fn of(plan: &Plan, results: &[StepResult]) -> Self {
        match results {
            [] => Self::new(Verdict::Unchanged, "Nothing had to change.", plan.summary.clone()),
            _ => Self::of_steps(&plan.done, results),
        }
    }

    pub(crate) fn of_steps(done: &str, results: &[StepResult]) -> Self {
        let verdict = verdict(results);
        let is_lost = results.iter().any(|result| matches!(result, StepResult::Unknown(_)));
        let headline = match verdict {
            Verdict::Done => done,
            Verdict::Unchanged => "Nothing had to change.",
            Verdict::Unconfirmed if is_lost => "It is not known whether it was done.",
            Verdict::Unconfirmed => "Pulsar accepted it, but does not show it.",
            Verdict::PartlyDone => "Partly done.",
            Verdict::Stopped => "Stopped.",
            Verdict::Failed => "Not done.",
        };
        let detail = match results {
            [only] if !only.remark().is_empty() => sentence(only.remark()),
            _ if verdict.is_success() => String::new(),
            _ => counted(results),
        };
        Self::new(verdict, headline, detail)
    }

    pub(crate) fn of_many(plan: &Plan, reports: Vec<Self>) -> Self {
        let as_step = |report: &Self| match report.verdict {
            Verdict::Done => StepResult::Verified(String::new()),
            Verdict::Unchanged => StepResult::Unchanged(String::new()),
            Verdict::Unconfirmed | Verdict::PartlyDone => StepResult::Unverified(String::new()),
            Verdict::Stopped => StepResult::Skipped,
            Verdict::Failed => StepResult::Failed(String::new()),
        };
        let mut whole = Self::of(plan, &reports.iter().map(as_step).collect::<Vec<_>>());
        if reports.iter().any(|report| report.verdict == Verdict::PartlyDone) {
            (whole.verdict, whole.headline) = (Verdict::PartlyDone, "Partly done.".to_owned());
        }
        whole.detail.clear();
        for report in reports {
            whole.error = whole.error.or(report.error);
            if let Some(tally) = report.details.tally {
                whole.details.tally.get_or_insert_default().join(tally);
            }
        }
        whole
    }

    /// Both sentences.
    pub fn words(&self) -> String {
        format!("{} {}", self.headline, self.detail).trim().to_owned()
    }
}
