//! Where a partition's entries lie. They are numbered from 0, and all can always be read.

use crate::cluster::Cluster;
use crate::flow::Flow;
use crate::namespace::Part;
use crate::replicators::{self, Replicator};
use crate::topic::Subscription;
use pulsarscope_core::internal::http::encode;
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::stats::Position;
use serde_json::{Map, Value, json};
use std::time::{Duration, UNIX_EPOCH};

const ENTRIES_PER_LEDGER: i64 = 50_000;
const LEFT_MS: u64 = 40 * 86_400_000;

fn first_ledger(part: &Part<'_>) -> i64 {
    i64::from(1 + part.hash % 9973) * 1000
}

/// Entry -1 is the place before the first.
pub fn position(part: &Part<'_>, entry: i64) -> Position {
    Position {
        ledger: first_ledger(part) + entry / ENTRIES_PER_LEDGER,
        entry: entry % ENTRIES_PER_LEDGER,
    }
}

/// How many entries come before a position.
pub fn number(part: &Part<'_>, at: Position) -> u64 {
    let ledgers = at.ledger.saturating_sub(first_ledger(part));
    if ledgers < 0 {
        0
    } else {
        ledgers
            .saturating_mul(ENTRIES_PER_LEDGER)
            .saturating_add(at.entry.clamp(0, ENTRIES_PER_LEDGER)) as u64
    }
}

pub fn id(at: Position) -> Value {
    json!({"ledgerId": at.ledger, "entryId": at.entry, "partitionIndex": -1})
}

pub fn internal_stats(cluster: &Cluster, part: &Part<'_>, with_metadata: bool) -> Value {
    let (flow, size) = (Flow::new(cluster, part), part.topic.message_size as i64);
    let last = position(part, flow.written() as i64 - 1);
    let cursor = |own: &Subscription| {
        let acknowledged = position(part, flow.acknowledged(own) as i64 - 1);
        let range = |number: &u64| {
            format!("({}..{}]", position(part, *number as i64 - 1), position(part, *number as i64))
        };
        let singly = Vec::from_iter(
            own.acknowledged_singly.get(&flow.index()).into_iter().flatten().map(range),
        );
        (
            encode(&own.name),
            json!({
                "markDeletePosition": acknowledged.to_string(),
                "readPosition": acknowledged.next().to_string(),
                "individuallyDeletedMessages": format!("[{}]", singly.join(",")),
            }),
        )
    };
    let replicator = |own: Replicator| {
        let sent = position(part, flow.written().saturating_sub(own.backlog) as i64 - 1);
        let cursor = json!({"markDeletePosition": sent.to_string(), "readPosition": sent.next().to_string()});
        (format!("pulsar.repl.{}", own.cluster), cursor)
    };
    let replicators = replicators::of(cluster, part, &flow).into_iter().map(replicator);
    let ledger = |id: i64| {
        let bookies =
            cluster.bookies.iter().cycle().skip(id as usize % cluster.bookies.len().max(1));
        let bookies: Vec<String> = bookies.take(2).map(|bookie| bookie.id()).collect();
        let metadata = with_metadata.then(|| {
            format!(
                "LedgerMetadata{{ensembles={{0=[{}]}}, customMetadata={{}}}}",
                bookies.join(", ")
            )
        });
        let entries = if id == last.ledger { 0 } else { ENTRIES_PER_LEDGER };
        json!({"ledgerId": id, "metadata": metadata, "entries": entries, "size": entries * size, "offloaded": entries > 0 && part.topic.offloaded == Some(true)})
    };
    json!({
        "state": "LedgerOpened",
        "entriesAddedCounter": flow.written(),
        "lastConfirmedEntry": last.to_string(),
        "currentLedgerSize": (last.entry + 1) * size,
        "ledgers": (first_ledger(part)..=last.ledger).map(ledger).collect::<Vec<_>>(),
        "schemaLedgers": vec![json!({"entries": 1}); part.topic.schemas.len()],
        "cursors": part.topic.subscriptions.iter().map(cursor).chain(replicators).collect::<Map<_, _>>(),
    })
}

/// The entries of the ledgers that the metadata no longer lists. They can still be read.
pub fn trimmed(cluster: &Cluster, part: &Part<'_>, flow: &Flow<'_>, backlog: u64) -> u64 {
    let policies = cluster.namespace(part.name.namespace()).map(|own| &own.policies);
    let is_retained = policies.is_ok_and(|own| !field(own, "retention_policies").is_null());
    // The demo's idle topics have not been loaded since, so nothing has trimmed them.
    if is_retained || !part.topic.has_clients() {
        return 0;
    }
    let per_ledger = ENTRIES_PER_LEDGER as u64;
    flow.written().saturating_sub(backlog).saturating_sub(1) / per_ledger * per_ledger
}

/// `internal-info`. Its last ledger has no figures, and the time of the request.
pub fn stored(cluster: &Cluster, part: &Part<'_>) -> Value {
    let (flow, topic) = (Flow::new(cluster, part), &part.topic);
    let replicators = replicators::of(cluster, part, &flow);
    let backlogs = topic
        .subscriptions
        .iter()
        .map(|own| flow.backlog(own))
        .chain(replicators.iter().map(|own| own.backlog));
    let first =
        position(part, trimmed(cluster, part, &flow, backlogs.max().unwrap_or(0)) as i64).ledger;
    let last = position(part, flow.written() as i64 - 1).ledger;
    let ledger = |id: i64| {
        let end = (id + 1 - first_ledger(part)) * ENTRIES_PER_LEDGER;
        let size = ENTRIES_PER_LEDGER * topic.message_size as i64;
        match id < last {
            true => {
                json!({"ledgerId": id, "entries": ENTRIES_PER_LEDGER, "size": size, "timestamp": flow.published(end as u64), "isOffloaded": topic.offloaded == Some(true)})
            }
            false => json!({"ledgerId": id, "timestamp": cluster.now}),
        }
    };
    // What began with entries and has no client was left long ago.
    let date = |is_used: bool| {
        let at = if is_used || topic.history == 0 {
            cluster.now
        } else {
            cluster.started.saturating_sub(LEFT_MS)
        };
        humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(at)).to_string()
    };
    let subscriptions = topic.subscriptions.iter().filter(|own| own.durable);
    let subscriptions =
        subscriptions.map(|own| (encode(&own.name), own.consumers > 0 || !own.moved.is_empty()));
    let cursors = subscriptions
        .chain(replicators.iter().map(|own| (format!("pulsar.repl.{}", own.cluster), true)));
    let reloaded = topic.reloaded.get(&flow.index());
    json!({
        // Each loading writes the list of ledgers anew.
        "version": reloaded.map_or(0, |at| at + 1),
        "modificationDate": date(topic.has_clients() || reloaded.is_some() || !topic.sent.is_empty()),
        "ledgers": (first..=last).map(ledger).collect::<Vec<_>>(),
        "cursors": cursors.map(|(name, is_used)| (name, json!({"modificationDate": date(is_used)}))).collect::<Map<_, _>>(),
        "properties": (topic.partitions == 0).then_some(&topic.properties),
    })
}
