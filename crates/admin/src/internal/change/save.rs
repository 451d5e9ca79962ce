//! Sends a change, unless someone else came first, and reads it back.

use super::Draft;
use super::ground::Ground;
use super::views::{Ending, Receipt};
use crate::internal::call::Call;
use crate::{Client, Error, ErrorKind};
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::policy::{Shape, applied, field, replication};
use pulsarscope_core::internal::secrets;
use pulsarscope_core::policy::Level;
use serde_json::Value;
use std::time::Duration;

/// Topic policies travel through a topic, and older brokers answer before they have arrived.
const READINGS: usize = 12;
const BETWEEN_READINGS: Duration = Duration::from_millis(300);

/// `shown` is what the level held when the user decided. Pulsar has no conditional write, so a
/// change in the instant between this check and the write is not noticed.
pub async fn save(client: &Client, draft: &Draft, shown: Option<&str>) -> Result<Receipt, Error> {
    let ground = Ground::read(client, draft, true).await?;
    let (slot, place) = (&draft.slot, draft.place());
    if let Some(why) = slot.why_unavailable(&ground.settings) {
        let message = format!("cannot change {} on {place}: {why}", slot.policy.key);
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let words = |value: &Value| slot.describe(&secrets::masked(value));
    let receipt = |ending, message| Receipt {
        ending,
        message,
        shown: ground.shown(),
        undo: None,
        marks: false,
    };
    if shown.is_some_and(|shown| shown != ground.shown()) {
        let message = format!(
            "Someone else has changed it since it was shown: on {place} it is now “{}”. Nothing was sent.",
            words(&ground.stored)
        );
        return Ok(receipt(Ending::Conflict, message));
    }
    let (value, _) = ground.value().map_err(|problems| {
        let reasons: Vec<String> = problems.into_iter().map(|problem| problem.reason).collect();
        Error::new(ErrorKind::InvalidInput, reasons.join("; "))
    })?;
    let marks = ground.is_property()
        && replication::forces(&slot.explain(&slot.changed(
            &ground.settings,
            &ground.stored,
            &value,
        )));
    let title = slot.explain(&ground.settings).title();
    if ground.holds(&value) {
        let message =
            format!("{title} on {place} is “{}” already. Nothing was sent.", words(&value));
        return Ok(Receipt { marks, ..receipt(Ending::Unchanged, message) });
    }
    for call in ground.writes(&value) {
        write(client, &ground, call).await?;
    }
    let mut read = None;
    for attempt in 0..READINGS {
        if attempt > 0 {
            client.transport().sleep(BETWEEN_READINGS).await;
        }
        read = ground.read_stored().await.ok().filter(|read| has_arrived(&ground, &value, read));
        if read.is_some() {
            break;
        }
    }
    let (ending, message) = match &read {
        Some(read) => (
            Ending::Saved,
            format!(
                "{title} on {place} went from “{}” to “{}”.",
                words(&ground.stored),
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
        undo: can_undo(&ground, &value).then(|| ground.shown()),
        marks,
    })
}

async fn write(client: &Client, ground: &Ground<'_>, mut call: Call) -> Result<(), Error> {
    match client.send(&ground.target, &call).await {
        // One fork has the proposed routes without DELETE.
        Err(error)
            if error.status() == Some(405)
                && call.route.method == Method::Delete
                && call.route.suffix == "replicateSubscriptionState" =>
        {
            call.route.method = Method::Post;
            client.send(&ground.target, &call.json(&Value::Null)).await.map(drop)
        }
        result => result.map(drop),
    }
}

fn has_arrived(ground: &Ground<'_>, value: &Value, read: &Value) -> bool {
    let (slot, expected) = (&ground.draft.slot, ground.as_read_back(value));
    match slot.policy.shape {
        _ if slot.level == Level::Broker || expected.is_null() => expected == *read,
        // Pulsar fills an offload policy's gaps as it stores it.
        Shape::Offload => {
            let kept = |(name, _): &(&str, _)| {
                field(&expected, name).is_null() || field(&expected, name) == field(read, name)
            };
            *read != ground.stored && slot.policy.shape.fields().iter().all(kept)
        }
        _ => applied::same(&ground.settings, slot.policy, &expected, read),
    }
}

fn can_undo(ground: &Ground<'_>, value: &Value) -> bool {
    let (slot, before) = (&ground.draft.slot, &ground.stored);
    let may_have_inherited = before.is_null() || (*before == false && slot.level.is_topic());
    let fits =
        slot.level == Level::Broker || before.is_null() || slot.policy.shape.check(before).is_ok();
    fits && (slot.is_removable() || !may_have_inherited)
        && secrets::unmask(&mut secrets::masked(before), value)
}
