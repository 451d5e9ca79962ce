//! Compaction and offloading, which go on after Pulsar has answered.

use super::{awake, on_each, stored_only};
use crate::calls::{Before, CallStep, Check};
use crate::command::on_topic;
use crate::plan::Planned;
use crate::readings::Readings;
use crate::runner::Seen;
use crate::{Context, Plan};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Error, Target};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::{field, text};
use pulsarscope_core::internal::stats::{InternalStats, LedgerStats};
use pulsarscope_core::internal::units::size;
use serde_json::{Value, json};

/// Pulsar keeps the last status for good, so only a running or a failed one tells of this run.
async fn status(readings: &Readings<'_>, route: Route, part: &TopicName) -> Result<Seen, Error> {
    let reply = readings.value(&Call::on_topic(route, part)).await?;
    Ok(match text(&reply, "status") {
        "ERROR" => Seen::Failed(format!("it began, and failed: {}", text(&reply, "lastError"))),
        "RUNNING" => Seen::Working("it is running".to_owned()),
        _ => Seen::NotYet("it has not begun".to_owned()),
    })
}

struct Compacted(TopicName);

impl Compacted {
    async fn succeeded_at(&self, readings: &Readings<'_>) -> Result<Value, Error> {
        let stats = readings.value(&Call::on_topic(routes::STATS, &self.0)).await?;
        Ok(field(field(&stats, "compaction"), "lastCompactionSucceedTimestamp").clone())
    }
}

impl Check for Compacted {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        boxed(async { Ok(Before::Send(self.succeeded_at(readings).await?)) })
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        before: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let status = status(readings, routes::COMPACTION, &self.0).await?;
            let at = self.succeeded_at(readings).await?;
            Ok(if at != *before && at.as_i64() > Some(0) {
                Seen::Done(String::new())
            } else {
                status
            })
        })
    }
}

pub async fn compact(cx: &Context<'_>, topic: &TopicName) -> Planned {
    stored_only(topic)?;
    let steps = on_each(cx.parts(topic).await?, routes::COMPACT, Compacted);
    let plan = Plan::new(
        "Compact",
        format!("Compact {topic}"),
        format!(
            "Pulsar builds a view of {topic} with each key's latest message, for consumers that read compacted."
        ),
        format!("{} is compacted.", topic.local_name()),
    );
    let kept =
        "From now on, Pulsar keeps this topic's messages until they have been compacted again.";
    Ok(plan.warning(Some(kept)).steps(steps))
}

/// The ledgers before this one that are still to be offloaded.
fn due(internal: &InternalStats, open: i64) -> impl Iterator<Item = &LedgerStats> {
    let closed = internal.ledgers.iter().filter(move |ledger| ledger.ledger_id < open);
    closed.filter(|ledger| !ledger.offloaded && ledger.entries > 0)
}

struct Offloaded {
    part: TopicName,
    open: i64,
}

impl Check for Offloaded {
    fn before<'a>(&'a self, _: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        boxed(async { Ok(Before::Send(Value::Null)) })
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        _: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let status = status(readings, routes::OFFLOADING, &self.part).await?;
            let internal = readings.get(Call::on_topic(routes::INTERNAL_STATS, &self.part)).await?;
            let is_done = due(&internal, self.open).next().is_none();
            Ok(if is_done { Seen::Done(String::new()) } else { status })
        })
    }
}

pub async fn offload(cx: &Context<'_>, topic: &TopicName) -> Planned {
    stored_only(topic)?;
    let parts = cx.parts(topic).await?;
    awake(cx, &parts)?;
    let (mut steps, mut lines, mut bytes) = (Vec::new(), Vec::new(), 0_i64);
    for part in parts {
        let internal = Api(cx.client).internal_stats(&Target::Service, &part.name).await?;
        let Some(open) = internal.ledgers.last().map(|ledger| ledger.ledger_id) else { continue };
        if due(&internal, open).next().is_none() {
            continue;
        }
        bytes = due(&internal, open).fold(bytes, |sum, ledger| sum.saturating_add(ledger.size));
        let call = Call::on_topic(routes::OFFLOAD, &part.name)
            .json(&json!({"ledgerId": open, "entryId": 0, "partitionIndex": -1}));
        lines.push(on_topic("offload", &part.name).option("size-threshold", 1));
        steps.push(CallStep::new(part.name.clone(), call, Offloaded { part: part.name, open }));
    }
    let title = format!("Offload {topic}");
    if steps.is_empty() {
        let why = "every closed ledger is offloaded already, and the open one cannot be";
        return Ok(Plan::nothing(title, why.to_owned()));
    }
    let summary = format!(
        "The closed ledgers of {topic}, {}, move to the tiered storage that its offload policy names.",
        size(bytes as f64)
    );
    let done = format!("The closed ledgers of {} are offloaded.", topic.local_name());
    Ok(Plan::new("Offload", title, summary, done).steps(steps).by_hand(lines))
}
