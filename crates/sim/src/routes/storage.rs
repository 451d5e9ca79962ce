//! What a topic stores: its entries, its properties, compaction and offloading.

use super::{Exchange, topics};
use crate::flow::Flow;
use crate::reply::{Reply, done, ok, refusal, require};
use crate::{ledgers, messages};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::Method::{Delete, Get, Put};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::{field, text};
use pulsarscope_core::internal::stats::Position;
use serde_json::json;

fn integer(text: &str) -> Result<i64, Response> {
    text.parse().map_err(|_| crate::reply::error_page(404))
}

pub fn read_entries(exchange: &mut Exchange<'_>, name: &TopicName, segments: &[&str]) -> Reply {
    let is_parent =
        topics::existing(exchange, name)?.partitions > 0 && name.part_number().is_none();
    require(
        !is_parent && name.is_persistent(),
        405,
        "This is not allowed on a partitioned or non-persistent topic",
    )?;
    exchange.at_owner(name)?;
    let part = topics::wake(exchange, name)?;
    let flow = Flow::new(exchange.cluster, &part);
    let number = match segments {
        ["lastMessageId"] => {
            return ok(ledgers::id(ledgers::position(&part, flow.written() as i64 - 1)));
        }
        ["messageid", time] => {
            return ok(ledgers::id(ledgers::position(
                &part,
                flow.written_before(integer(time)? as u64) as i64,
            )));
        }
        ["ledger", ledger, "entry", entry] => {
            let at = Position { ledger: integer(ledger)?, entry: integer(entry)? };
            Some(ledgers::number(&part, at))
                .filter(|number| ledgers::position(&part, *number as i64) == at)
        }
        ["examinemessage"] => {
            let nth = exchange.query.get("messagePosition").map_or(Ok(1), integer)?.max(1) as u64;
            require(
                flow.written() > 0,
                412,
                "Could not examine messages due to the total message is zero",
            )?;
            if exchange.query.get("initialPosition") == Some("earliest") {
                // Past the end, Pulsar gives the last entry again.
                Some(nth.min(flow.written()) - 1)
            } else {
                flow.written().checked_sub(nth)
            }
        }
        _ => return exchange.no_route(),
    };
    number
        .filter(|number| *number < flow.written())
        .map(|number| messages::entry(&part, &flow, number))
        .ok_or_else(|| refusal(404, "Message id not found"))
}

pub fn route(exchange: &mut Exchange<'_>, name: &TopicName, what: &str) -> Reply {
    require(name.is_persistent(), 405, "This is not allowed on a non-persistent topic")?;
    // The owner of a partitioned topic's own name answers for its properties, and loads nothing.
    if what == "properties" {
        exchange.at_owner(name)?;
    }
    if what != "properties" || topics::existing(exchange, name)?.partitions == 0 {
        topics::wake_all(exchange, name)?;
    }
    let (sent, key) =
        (exchange.body.clone(), exchange.query.get("key").unwrap_or_default().to_owned());
    let now = exchange.cluster.now;
    let namespace = exchange.cluster.namespace_mut(name.namespace())?;
    let has_offloader =
        !text(field(&namespace.policies, "offload_policies"), "managedLedgerOffloadDriver")
            .is_empty();
    let topic = namespace.topic_mut(name).ok_or_else(|| refusal(404, "Topic not found"))?;
    match (exchange.method, what) {
        (Get, "properties") => return ok(topic.properties.clone()),
        (Put, "properties") => {
            topic.properties.extend(sent.as_object().cloned().unwrap_or_default())
        }
        (Delete, "properties") => drop(topic.properties.remove(&key)),
        (Get, "compaction") => {
            return ok(
                json!({"status": if topic.compacted.is_some() { "SUCCESS" } else { "NOT_RUN" }, "lastError": ""}),
            );
        }
        (Put, "compaction") => {
            topic.compacted = Some(topic.compacted.map_or(now, |last| now.max(last)) + 1)
        }
        (Get, "offload") if topic.offloaded == Some(false) => {
            return ok(json!({"status": "ERROR", "lastError": "NullLedgerOffloader"}));
        }
        (Get, "offload") => {
            return ok(
                json!({"status": topic.offloaded.map_or("NOT_RUN", |_| "SUCCESS"), "lastError": ""}),
            );
        }
        (Put, "offload") => topic.offloaded = Some(has_offloader),
        _ => return exchange.no_route(),
    }
    done()
}
