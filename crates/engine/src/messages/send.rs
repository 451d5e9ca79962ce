//! Sending messages. Each is encoded by the topic's latest schema before any is sent.

use super::delivery::Delivery;
use super::destination::Destination;
use super::drafts::{self, Draft};
use crate::calls::PATIENCE;
use crate::plan::Planned;
use crate::runner::Runner;
use crate::{Context, Plan, PlanError, Report, Work};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::units::{count, plural, size};
use pulsarscope_messages::producer::Outgoing;
use std::collections::BTreeMap;

/// What goes to each topic or partition, in order.
pub struct Sending(pub BTreeMap<TopicName, Vec<Outgoing>>);

pub async fn plan(cx: &Context<'_>, topic: &TopicName, drafts: &[Draft]) -> Planned {
    if !(1..=drafts::MOST).contains(&drafts.len()) {
        let why = format!("give from 1 to {} messages", count(drafts::MOST as u64));
        return Err(PlanError::Field("value", why));
    }
    let destination = Destination::find(cx, topic).await?;
    let (schema, mut all, mut bytes) =
        (&destination.schemas.latest, BTreeMap::<_, Vec<_>>::new(), 0);
    for (number, draft) in (1..).zip(drafts) {
        let wrong = |field, why| match drafts.len() {
            1 => PlanError::Field(field, why),
            _ => PlanError::Field(field, format!("message {number}: {why}")),
        };
        let message = draft.encoded(&schema.codec).map_err(|why| wrong("value", why))?;
        let chosen = draft.partition.or(topic.partition_index());
        let part = destination.part_for(&message, chosen).map_err(|why| wrong("partition", why))?;
        bytes += message.payload.as_ref().map_or(0, |own| own.len());
        let outgoing =
            Outgoing { message, schema_version: schema.number, delay_ms: draft.delay_ms };
        all.entry(part).or_default().push(outgoing);
    }
    let place = match Vec::from_iter(all.keys()).as_slice() {
        [only] => only.to_string(),
        several => format!("{} of {}", plural(several.len(), "partition"), destination.topic),
    };
    let (amount, is_one) = (plural(drafts.len(), "message"), drafts.len() == 1);
    let encoding =
        schema.number.map(|number| format!(", encoded by version {number} of its schema"));
    let summary = format!(
        "{amount} of {} {} to {place}{}. {}",
        size(bytes as f64),
        if is_one { "goes" } else { "go" },
        encoding.unwrap_or_default(),
        destination.audience(if is_one { "it" } else { "them" }, ""),
    );
    let delay = "Only Shared and Key_Shared subscriptions wait for a delay. The others get a message at once.";
    let done = format!("{amount} {} sent.", if is_one { "is" } else { "are" });
    let plan = Plan::new("Send", format!("Send {amount} to {}", destination.topic), summary, done)
        .warning(drafts.iter().any(|own| own.delay_ms.is_some()).then_some(delay));
    Ok(Plan { work: Work::Send(Sending(all)), ..plan })
}

pub async fn run(runner: &Runner<'_>, plan: &Plan, sending: &Sending) -> Report {
    let each = sending.0.iter().map(|(part, own)| Delivery::new(part.clone(), own.clone()));
    let mut deliveries = Vec::from_iter(each);
    let mut report = Report::of(plan, &runner.round(&mut deliveries, PATIENCE).await);
    let first = |own: &Delivery| Some((own.part.clone(), *own.stored.iter().flatten().next()?));
    report.details.sent = deliveries.iter().find_map(first);
    report
}
