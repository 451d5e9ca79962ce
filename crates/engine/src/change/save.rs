//! Sends a change, unless someone else came first, and reads it back.

use super::state::PolicyState;
use super::together::{self, Checked};
use super::views::{Ending, Receipt};
use super::{PolicyChange, Wanted};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::policy::edit::{self, Step};
use pulsarscope_core::internal::policy::{Shape, applied, field, replication};
use pulsarscope_core::internal::secrets;
use pulsarscope_core::internal::units::list;
use pulsarscope_core::policy::Level;
use serde_json::Value;
use std::time::Duration;

/// Topic policies travel through a topic, and older brokers answer before they have arrived.
const READINGS: usize = 12;
const BETWEEN_READINGS: Duration = Duration::from_millis(300);

/// `shown` is what the level held when the user decided. Pulsar has no conditional write, so a
/// change in the instant between this check and the write is not noticed.
pub async fn save(
    client: &Client,
    draft: &PolicyChange,
    shown: Option<&str>,
) -> Result<Receipt, Error> {
    let state = PolicyState::read(client, draft, true).await?;
    let (slot, place) = (&draft.slot, draft.place());
    if let Some(why) = slot.why_unavailable(&state.settings) {
        let message = format!("cannot change {} on {place}: {why}", slot.policy.key);
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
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
    if shown.is_some_and(|shown| shown != state.shown()) {
        let message = format!(
            "Someone else has changed it since it was shown: on {place} it is now “{}”. Nothing was sent.",
            words(&state.stored)
        );
        return Ok(receipt(Ending::Conflict, message));
    }
    let checked = together::check(&state).map_err(|refusal| {
        let reasons: Vec<String> =
            refusal.problems.into_iter().map(|problem| problem.reason).collect();
        Error::new(ErrorKind::InvalidInput, reasons.join("; "))
    })?;
    if !checked.steps.is_empty() {
        return save_in_steps(client, &state, checked).await;
    }
    let value = checked.value;
    let after = slot.changed(&state.settings, &state.stored, &value);
    let marks = state.is_property() && replication::forces(&slot.explain(&after));
    let caveat = edit::aftermath(slot, &state.settings, &after, &value);
    let title = slot.explain(&state.settings).title();
    if state.holds(&value) {
        let message =
            format!("{title} on {place} is “{}” already. Nothing was sent.", words(&value));
        return Ok(Receipt { marks, caveat, ..receipt(Ending::Unchanged, message) });
    }
    let read = store(client, &state, &value).await?;
    let (ending, message) = match &read {
        Some(read) => (
            Ending::Saved,
            format!(
                "{title} on {place} went from “{}” to “{}”.",
                words(&state.stored),
                words(read)
            ),
        ),
        None => (
            Ending::NotVisible,
            format!(
                "Pulsar accepted the change of {place}, but it is not visible yet. Look again in a moment."
            ),
        ),
    };
    let shown = secrets::masked(read.as_ref().unwrap_or(&value)).to_string();
    Ok(Receipt {
        ending,
        message,
        shown,
        undo: can_undo(&state, &value).then(|| secrets::masked(&state.stored).to_string()),
        undo_also: Vec::new(),
        caveat,
        marks,
    })
}

/// Writes a value, and gives it as it reads back. `None` if it does not appear.
async fn store(
    client: &Client,
    state: &PolicyState<'_>,
    value: &Value,
) -> Result<Option<Value>, Error> {
    for call in state.writes(value) {
        write(client, state, call).await?;
    }
    for attempt in 0..READINGS {
        if attempt > 0 {
            client.transport().sleep(BETWEEN_READINGS).await;
        }
        match state.read_stored().await {
            Ok(read) if has_arrived(state, value, &read) => return Ok(Some(read)),
            _ => {}
        }
    }
    Ok(None)
}

/// Pulsar checks a step against the one before it, so each must be visible before the next is sent.
async fn take_step(client: &Client, state: &PolicyState<'_>, step: &Step) -> Result<Value, Error> {
    let draft = state.draft.of_other(step.policy, Wanted::Json(step.value.clone()));
    store(client, &state.beside(&draft), &step.value).await?.ok_or_else(|| {
        Error::new(ErrorKind::Server, "Pulsar accepted it, but it is not visible yet")
    })
}

async fn save_in_steps(
    client: &Client,
    state: &PolicyState<'_>,
    checked: Checked,
) -> Result<Receipt, Error> {
    let (draft, slot) = (state.draft, &state.draft.slot);
    let mut done: Vec<Step> = Vec::new();
    for step in &checked.steps {
        match take_step(client, state, step).await {
            Ok(value) => done.push(Step { value, ..step.clone() }),
            Err(error) => return Err(stopped(client, state, &done, step, &error).await),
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
    client: &Client,
    state: &PolicyState<'_>,
    done: &[Step],
    failed: &Step,
    error: &Error,
) -> Error {
    let words = |step: &Step| together::describe(state.draft, step);
    let mut message = format!("the step to {} failed: {error}.", words(failed));
    let kept: Vec<String> = done.iter().filter(|step| !step.temporary).map(words).collect();
    if !kept.is_empty() {
        message += &format!(" What came before it stays done: {}.", list(&kept));
    }
    if let Some(lift) = done.iter().find(|step| step.temporary) {
        let former = state.stored_of(lift.policy);
        let back = Step { policy: lift.policy, value: former, temporary: false };
        // A write that has just failed is not sent again.
        message += match back != *failed && take_step(client, state, &back).await.is_ok() {
            true => " Retention is as it was.",
            false => " Retention was lifted to “forever” for this, and may still be: look at it.",
        };
    }
    Error::new(error.kind(), message)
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
