//! Sends a change, unless someone else came first, and reads it back.

use super::state::PolicyState;
use super::together::{self, Checked};
use super::views::{Ending, Receipt};
use super::warming::{warm_caches, warming};
use super::{PolicyWork, Wanted};
use crate::readings::Readings;
use crate::replication::{self as marking, Sweeping};
use crate::runner::{self, Runner, Seen};
use crate::{Details, Report};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::policy::edit::{self, Step};
use pulsarscope_core::internal::policy::{Shape, applied, field, replication};
use pulsarscope_core::internal::secrets;
use pulsarscope_core::internal::units::{list, sentence};
use pulsarscope_core::policy::Level;
use pulsarscope_protocol::jobs::{StepResult, Verdict};
use serde_json::Value;
use std::time::Duration;

/// Topic policies travel through a topic, and older brokers answer before they have arrived.
const PATIENCE: Duration = Duration::from_secs(4);

/// The write of one value.
struct Write<'a> {
    state: &'a PolicyState<'a>,
    value: &'a Value,
    /// The value as it reads back.
    read: Value,
}

impl runner::Step for Write<'_> {
    fn subject(&self) -> String {
        self.state.draft.subject()
    }

    fn send<'a>(&'a mut self, runner: &'a Runner<'a>) -> BoxFuture<'a, Result<(), Error>> {
        boxed(async move {
            let reads = warming(&self.state.draft.slot, &self.state.settings, self.value);
            warm_caches(runner.cx.reader(), &self.state.target, &reads).await;
            for call in self.state.writes(self.value) {
                write(runner.cx.client, self.state, call).await?;
            }
            Ok(())
        })
    }

    fn look<'a>(&'a mut self, _: &'a Readings<'a>) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            self.read = self.state.read_stored().await?;
            let words = self.state.draft.slot.describe(&secrets::masked(&self.read));
            Ok(match has_arrived(self.state, self.value, &self.read) {
                true => Seen::Done(format!("it is now “{words}”")),
                false => Seen::NotYet(format!("it is still “{words}”")),
            })
        })
    }
}

pub(super) fn conflict(place: &str, now: &str) -> String {
    format!(
        "someone else has changed it since it was shown: on {place} it is now “{now}”. Nothing was sent"
    )
}

pub async fn run(runner: &Runner<'_>, work: &PolicyWork) -> Report {
    if runner.stopped() {
        runner.record(work.subject(), StepResult::Skipped);
        return Report::of_steps("", &[StepResult::Skipped]);
    }
    let receipt = match save(runner, work).await {
        Ok(Ok(receipt)) => receipt,
        Ok(Err(report)) => return report,
        Err(error) => {
            runner.record(work.subject(), StepResult::Failed(error.to_string()));
            return Report::failed(error);
        }
    };
    let (verdict, headline) = match receipt.ending {
        Ending::Saved => (Verdict::Done, "Saved, and read back."),
        Ending::Unchanged => (Verdict::Unchanged, ""),
        Ending::NotVisible => (Verdict::Unconfirmed, "Accepted, not visible yet."),
        Ending::Unknown => (Verdict::Unconfirmed, "It is not known whether it was saved."),
    };
    let mut report = Report::new(verdict, headline, receipt.message.clone());
    if receipt.marks && verdict.is_success() {
        let sweeping =
            Sweeping::Mark { area: work.change.area.clone(), wake: work.marks_idle_topics };
        let marked = marking::run(runner, &sweeping).await;
        report.detail += &format!(" {}", marked.words());
        match marked.verdict {
            Verdict::Unchanged => {}
            Verdict::Done => report.verdict = Verdict::Done,
            _ => {
                (report.verdict, report.headline) =
                    (Verdict::PartlyDone, "Saved, but not all are marked.".to_owned())
            }
        }
        (report.error, report.details) = (marked.error, marked.details);
    }
    Report { details: Details { receipt: Some(receipt), ..report.details }, ..report }
}

/// A failure before anything was sent is the outer error. Pulsar has no conditional write, so a
/// change in the instant between the check of what was shown and the write is not noticed.
async fn save(runner: &Runner<'_>, work: &PolicyWork) -> Result<Result<Receipt, Report>, Error> {
    let (client, draft) = (runner.cx.client, &work.change);
    let state = PolicyState::read(client, draft, true).await?;
    let (slot, place) = (&draft.slot, draft.place());
    let words = |value: &Value| slot.describe(&secrets::masked(value));
    let receipt = |ending, message| Receipt {
        ending,
        message,
        shown: state.shown(),
        undo: None,
        undo_also: Vec::new(),
        caveat: None,
        marks: false,
    };
    if work.shown != state.shown() {
        return Err(Error::new(ErrorKind::Refused, conflict(&place, &words(&state.stored))));
    }
    let checked = together::check(&state).map_err(|refusal| {
        let reasons: Vec<String> =
            refusal.problems.into_iter().map(|problem| problem.reason).collect();
        Error::new(ErrorKind::InvalidInput, reasons.join("; "))
    })?;
    if !checked.steps.is_empty() {
        return Ok(save_in_steps(runner, &state, checked).await);
    }
    let value = checked.value;
    let after = slot.changed(&state.settings, &state.stored, &value);
    let marks = state.is_property() && replication::forces(&slot.explain(&after));
    let caveat = edit::aftermath(slot, &state.settings, &after, &value);
    let title = slot.explain(&state.settings).title();
    if state.holds(&value) {
        let message =
            format!("{title} on {place} is “{}” already. Nothing was sent.", words(&value));
        runner
            .record(work.subject(), StepResult::Unchanged("it has that value already".to_owned()));
        return Ok(Ok(Receipt { marks, caveat, ..receipt(Ending::Unchanged, message) }));
    }
    let (result, read) = store(runner, &state, &value).await;
    let (ending, message) = match &result {
        StepResult::Verified(_) => (
            Ending::Saved,
            format!(
                "{title} on {place} went from “{}” to “{}”.",
                words(&state.stored),
                words(&read)
            ),
        ),
        StepResult::Unverified(_) => (
            Ending::NotVisible,
            format!(
                "Pulsar accepted the change of {place}, but it is not visible yet. Look again in a moment."
            ),
        ),
        StepResult::Unknown(why) => (Ending::Unknown, sentence(why)),
        _ => return Ok(Err(Report::of_steps("", &[result]))),
    };
    Ok(Ok(Receipt {
        ending,
        message,
        shown: secrets::masked(if result.is_done() { &read } else { &value }).to_string(),
        undo: can_undo(&state, &value).then(|| secrets::masked(&state.stored).to_string()),
        undo_also: Vec::new(),
        caveat,
        marks,
    }))
}

/// Writes a value, and gives it as it reads back. A stop must not leave retention lifted.
async fn store(runner: &Runner<'_>, state: &PolicyState<'_>, value: &Value) -> (StepResult, Value) {
    let mut write = Write { state, value, read: Value::Null };
    (runner.regardless(&mut write, PATIENCE).await, write.read)
}

/// Pulsar checks a step against the one before it, so each must be visible before the next is sent.
async fn take_step(
    runner: &Runner<'_>,
    state: &PolicyState<'_>,
    step: &Step,
) -> (StepResult, Value) {
    let draft = state.draft.of_other(step.policy, Wanted::Json(step.value.clone()));
    let beside = state.beside(&draft);
    store(runner, &beside, &step.value).await
}

async fn save_in_steps(
    runner: &Runner<'_>,
    state: &PolicyState<'_>,
    checked: Checked,
) -> Result<Receipt, Report> {
    let (draft, slot) = (state.draft, &state.draft.slot);
    let mut done: Vec<Step> = Vec::new();
    for step in &checked.steps {
        match take_step(runner, state, step).await {
            (StepResult::Verified(_), value) => done.push(Step { value, ..step.clone() }),
            (result, _) => return Err(stopped(runner, state, &done, step, result).await),
        }
    }
    let now = |slot: &edit::Slot, before: &Value| {
        let last = done.iter().rfind(|step| step.policy == slot.policy);
        last.map_or(before, |step| &step.value).clone()
    };
    let went = |slot: &edit::Slot, before: &Value| {
        format!("went from “{}” to “{}”.", slot.describe(before), slot.describe(&now(slot, before)))
    };
    let mut receipt = Receipt {
        ending: Ending::Saved,
        message: format!(
            "{} on {} {}",
            slot.policy.title,
            draft.place(),
            went(slot, &state.stored)
        ),
        shown: now(slot, &state.stored).to_string(),
        undo: Some(state.stored.to_string()),
        undo_also: Vec::new(),
        caveat: None,
        marks: false,
    };
    for other in &checked.others {
        let policy = other.slot.policy;
        receipt.message += &format!(" {} {}", policy.title, went(&other.slot, &other.stored));
        receipt.shown += &format!(" {}", now(&other.slot, &other.stored));
        receipt.undo_also.push((policy.key.to_owned(), other.stored.to_string()));
    }
    Ok(receipt)
}

/// Puts lifted retention back, and says how far the steps came.
async fn stopped(
    runner: &Runner<'_>,
    state: &PolicyState<'_>,
    done: &[Step],
    failed: &Step,
    result: StepResult,
) -> Report {
    let words = |step: &Step| together::describe(state.draft, step);
    let how = if matches!(result, StepResult::Failed(_)) { "failed" } else { "is not confirmed" };
    let mut message = format!("The step to {} {how}: {}.", words(failed), result.remark());
    let mut report = Report::of_steps("", &[result]);
    let kept: Vec<String> = done.iter().filter(|step| !step.temporary).map(words).collect();
    if !kept.is_empty() {
        message += &format!(" What came before it stays done: {}.", list(&kept));
        (report.verdict, report.headline) = (Verdict::PartlyDone, "Partly done.".to_owned());
    }
    if let Some(lift) = done.iter().find(|step| step.temporary) {
        let former = state.stored_of(lift.policy);
        let back = Step { policy: lift.policy, value: former, temporary: false };
        // A write that has just failed is not sent again.
        message += match back != *failed && take_step(runner, state, &back).await.0.is_done() {
            true => " Retention is as it was.",
            false => " Retention was lifted to “forever” for this, and may still be: look at it.",
        };
    }
    Report { detail: message, ..report }
}

async fn write(client: &Client, state: &PolicyState<'_>, mut call: Call) -> Result<(), Error> {
    match client.send(&state.target, &call).await {
        // One fork has the proposed routes without DELETE.
        Err(error)
            if error.status() == Some(405)
                && call.route.method == Method::Delete
                && call.route.suffix == "replicateSubscriptionState" =>
        {
            call.route.method = Method::Post;
            client.send(&state.target, &call.json(&Value::Null)).await.map(drop)
        }
        result => result.map(drop),
    }
}

fn has_arrived(state: &PolicyState<'_>, value: &Value, read: &Value) -> bool {
    let (slot, expected) = (&state.draft.slot, state.as_read_back(value));
    match slot.policy.shape {
        _ if slot.level == Level::Broker || expected.is_null() => expected == *read,
        // Pulsar fills an offload policy's gaps as it stores it.
        Shape::Offload => {
            let kept = |(name, _): &(&str, _)| {
                field(&expected, name).is_null() || field(&expected, name) == field(read, name)
            };
            *read != state.stored && slot.policy.shape.fields().iter().all(kept)
        }
        _ => applied::same(&state.settings, slot.policy, &expected, read),
    }
}

fn can_undo(state: &PolicyState<'_>, value: &Value) -> bool {
    let (slot, before) = (&state.draft.slot, &state.stored);
    let may_have_inherited = before.is_null() || (*before == false && slot.level.is_topic());
    let fits =
        slot.level == Level::Broker || before.is_null() || slot.policy.shape.check(before).is_ok();
    fits && (slot.is_removable() || !may_have_inherited)
        && secrets::unmask(&mut secrets::masked(before), value)
}
