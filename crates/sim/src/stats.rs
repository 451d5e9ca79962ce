//! The statistics that brokers report.

use crate::cluster::Cluster;
use crate::flow::{self, Flow, REDELIVERIES};
use crate::namespace::Part;
use crate::topic::{Subscription, Trouble, mix, variety};
use crate::{ledgers, replicators};
use serde_json::{Map, Value, json};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// In a series of more topics, those of one variety report the same figures.
const MANY: u32 = 1500;

pub fn throughput(cluster: &Cluster, part: &Part<'_>) -> f64 {
    let flow = Flow::new(cluster, part);
    let out: f64 =
        part.topic.subscriptions.iter().map(|subscription| flow.rate_out(subscription)).sum();
    (flow.rate_in() + out) * part.topic.message_size
}

fn joined(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}

/// `reconnected` is in milliseconds since the simulator started.
fn client(part: &Part<'_>, index: u32, reconnected: Option<u64>, fields: Value) -> Value {
    let chance = mix(part.hash ^ index ^ reconnected.unwrap_or(0) as u32);
    let clock = 8 * 3_600_000 + reconnected.map_or(0, |at| 3_600_000 + at % (12 * 3_600_000));
    let client = json!({
        "address": format!("/192.0.2.{}:{}", 1 + mix(part.hash ^ index) % 250, 32_768 + (chance >> 8) % 28_000),
        "connectedSince": format!("2026-01-05T{:02}:{:02}:{:02}.{:03}Z", clock / 3_600_000, clock / 60_000 % 60, clock / 1000 % 60, clock % 1000),
        "clientVersion": match mix(part.hash ^ index) % 250 {
            0..8 => "Pulsar-Java-v2.10.4",
            8..60 => "Pulsar-Python-v3.6.1",
            _ => "Pulsar-Java-v4.0.8",
        },
        "metadata": {},
    });
    joined(client, fields)
}

fn subscription(
    cluster: &Cluster,
    part: &Part<'_>,
    flow: &Flow<'_>,
    own: &Subscription,
    detailed: bool,
) -> Value {
    let (out, size, trouble) = (flow.rate_out(own), part.topic.message_size, flow.trouble(own));
    let held = |index: u32| match trouble {
        Some(Trouble::UnackedLimit(held)) => held,
        Some(Trouble::WaitingForKeys) if index == 0 => 75,
        Some(Trouble::Slow) => 1000,
        Some(Trouble::HotKey | Trouble::Redelivering) if index == 0 => 40,
        _ => 0,
    };
    let draining =
        |index: u32| if trouble == Some(Trouble::WaitingForKeys) && index == 0 { 5 } else { 0 };
    let again = if trouble == Some(Trouble::Redelivering) { REDELIVERIES } else { 0.0 };
    let delivered = flow.acknowledged(own) + (again * flow.seconds) as u64;
    let consumer = |index: u32| {
        let is_hot = trouble == Some(Trouble::HotKey) && index == 0;
        let share = match trouble {
            Some(Trouble::HotKey) if is_hot => out * 0.85,
            Some(Trouble::HotKey) => out * 0.15 / f64::from(own.consumers - 1),
            _ => out / f64::from(own.consumers),
        };
        let fields = json!({
            "consumerName": format!("{}-{index}", own.name),
            "availablePermits": if is_hot || matches!(trouble, Some(Trouble::NoPermits | Trouble::Slow)) { 0 } else { 1000 },
            "unackedMessages": held(index),
            "blockedConsumerOnUnackedMsgs": matches!(trouble, Some(Trouble::UnackedLimit(_))),
            "msgRateOut": share, "msgThroughputOut": share * size,
            "messageAckRate": share,
            "avgMessagesPerEntry": 1, "msgRateRedeliver": 0.0,
        });
        let width = 65_536 / own.consumers;
        let ranges =
            (own.kind == "Key_Shared").then_some([[index * width, (index + 1) * width - 1]]);
        let more = detailed
            .then(|| json!({"appId": own.name, "drainingHashesCount": draining(index), "keyHashRangeArrays": ranges}));
        let more = more.unwrap_or_default();
        let reconnected = own.reconnected.get(&flow.index()).map(|at| at - cluster.started);
        client(part, index + 100, reconnected, joined(fields, more))
    };
    let entry = json!({
        "consumers": (0..own.consumers).map(consumer).collect::<Vec<_>>(),
        "msgBacklog": flow.backlog(own),
        "msgRateExpired": 0.0,
        "messageAckRate": out - again,
        "numberOfEntriesSinceFirstNotAckedMessage": flow.backlog(own) + 1,
        "totalNonContiguousDeletedMessagesRange": 0, "msgRateOut": out, "msgThroughputOut": out * size, "msgRateRedeliver": again,
        "type": if own.consumers == 0 { "None" } else { own.kind },
        "blockedSubscriptionOnUnackedMsgs": false,
        "unackedMessages": (0..own.consumers).map(held).sum::<u32>(),
    });
    if !detailed {
        return entry;
    }
    joined(
        entry,
        json!({
            "isDurable": own.durable && part.name.is_persistent(),
            "subscriptionProperties": own.properties,
            "isReplicated": own.marked.contains(&flow.index()),
            "backlogSize": flow.lag(own) * size as u64,
            "msgDelayed": if trouble == Some(Trouble::Delayed) { flow.lag(own) } else { 0 },
            "msgOutCounter": delivered,
            "earliestMsgPublishTimeInBacklog": flow.published(flow.acknowledged(own)),
            "drainingHashesCount": draining(0),
            "activeConsumerName": (own.consumers > 0 && !own.kind.ends_with("Shared")).then(|| format!("{}-0", own.name)),
        }),
    )
}

/// A loaded topic's entry in `broker-stats/topics` or, with more detail, its `stats`.
pub fn topic(cluster: &Cluster, part: &Part<'_>, detailed: bool) -> Value {
    let (topic, flow) = (&part.topic, Flow::new(cluster, part));
    let (rate, size) = (flow.rate_in(), topic.message_size);
    let producers = if flow.held { 0 } else { topic.producers };
    let producer = |index: u32| {
        let share = rate / f64::from(producers);
        let name = format!("{}-{}-{index}", cluster.name, part.hash % 97);
        let fields = json!({"producerId": index, "producerName": name, "msgRateIn": share, "msgThroughputIn": share * size, "averageMsgSize": size});
        client(
            part,
            index,
            topic.reloaded.get(&flow.index()).map(|at| at - cluster.started),
            fields,
        )
    };
    let all = || topic.subscriptions.iter();
    let subscriptions: Map<_, _> = all()
        .map(|own| (own.name.clone(), subscription(cluster, part, &flow, own, detailed)))
        .collect();
    let out: f64 = all().map(|own| flow.rate_out(own)).sum();
    let replicators = replicators::of(cluster, part, &flow);
    let backlogs =
        all().map(|own| flow.backlog(own)).chain(replicators.iter().map(|own| own.backlog));
    let backlog = backlogs.max().unwrap_or(0);
    let backlog_size = backlog * size as u64;
    let kept = if part.name.is_persistent() {
        flow.written() - ledgers::trimmed(cluster, part, &flow, backlog)
    } else {
        0
    };
    let stats = json!({
        "publishers": (0..producers).map(producer).collect::<Vec<_>>(),
        "replication": replicators.iter().map(|own| (own.cluster.clone(), own.stats())).collect::<Map<_, _>>(),
        "subscriptions": subscriptions,
        "producerCount": producers,
        "averageMsgSize": size,
        "msgRateIn": rate, "msgRateOut": out, "msgThroughputIn": rate * size, "msgThroughputOut": out * size,
        if detailed { "msgInCounter" } else { "msgInCount" }: flow.written(),
        "storageSize": kept * size as u64,
        "backlogSize": backlog_size,
        "pendingAddEntriesCount": 0,
        "bytesInCount": flow.written() * size as u64,
        "msgOutCount": flow.written(),
        "bytesOutCount": flow.written() * size as u64,
        "filteredEntriesCount": 0,
    });
    if !detailed {
        return stats;
    }
    let pauses = if flow::is_throttled(cluster, part) { 212 } else { 0 };
    let more = json!({
        "compaction": {"lastCompactionSucceedTimestamp": topic.compacted.unwrap_or(0)},
        "publishRateLimitedTimes": pauses,
        "ongoingTxnCount": u8::from(topic.transaction.is_some()),
        "earliestMsgPublishTimeInBacklogs": flow.published(flow.written().saturating_sub(backlog)),
    });
    joined(stats, more)
}

fn write_object<T>(
    json: &mut String,
    entries: impl Iterator<Item = (String, T)>,
    mut value: impl FnMut(&mut String, T),
) {
    json.push('{');
    for (index, (key, entry)) in entries.enumerate() {
        *json += &format!("{}{}:", if index > 0 { "," } else { "" }, Value::from(key));
        value(json, entry);
    }
    json.push('}');
}

/// Segments are reported among the persistent topics.
fn heading(part: &Part<'_>) -> &'static str {
    if part.name.is_persistent() { "persistent" } else { "non-persistent" }
}

/// `broker-stats/topics`, written a topic at a time, since it can be large.
pub fn broker_topics(cluster: &Cluster, broker: usize) -> String {
    let loaded = cluster.owned_by(broker).map(|(namespace, range, _)| {
        (namespace, range, namespace.loaded(range).collect::<Vec<_>>())
    });
    let bundles: Vec<_> = loaded.filter(|(.., parts)| !parts.is_empty()).collect();
    let namespaces = bundles
        .chunk_by(|a, b| a.0.name == b.0.name)
        .filter_map(|own| Some((own.first()?.0.name.to_string(), own)));
    let (mut json, mut varieties) = (String::new(), BTreeMap::new());
    write_object(&mut json, namespaces, |json, bundles| {
        write_object(
            json,
            bundles.iter().map(|bundle| (bundle.1.to_string(), bundle)),
            |json, (namespace, _, parts)| {
                let domains = ["persistent", "non-persistent"]
                    .into_iter()
                    .filter(|domain| parts.iter().any(|part| heading(part) == *domain));
                write_object(
                    json,
                    domains.map(|domain| (domain.to_owned(), domain)),
                    |json, domain| {
                        let own = parts.iter().filter(|part| heading(part) == domain);
                        write_object(
                            json,
                            own.map(|part| (part.name.to_string(), part)),
                            |json, part| {
                                let entry = || topic(cluster, part, false).to_string();
                                match matches!(part.topic, Cow::Owned(_))
                                    && namespace.series.count > MANY
                                {
                                    true => {
                                        *json += varieties
                                            .entry(variety(part.hash))
                                            .or_insert_with(entry)
                                    }
                                    false => *json += &entry(),
                                }
                            },
                        );
                    },
                );
            },
        );
    });
    json
}

/// `broker-stats/bookieops`, which unlike the reports is made on request.
pub fn bookie_operations(cluster: &Cluster, broker: usize) -> Value {
    let mut namespaces: BTreeMap<&str, Map<String, Value>> = BTreeMap::new();
    for (namespace, range, _) in cluster.owned_by(broker) {
        for part in namespace.loaded(range).filter(|part| part.name.is_persistent()) {
            let topics = namespaces.entry(namespace.name.as_str()).or_default();
            topics.insert(part.name.to_string(), json!({"dataLedgerOpenOp": 0}));
        }
    }
    json!(namespaces)
}

pub fn load_report(cluster: &Cluster, broker: usize) -> Value {
    let parts = cluster.owned_by(broker).flat_map(|(namespace, range, _)| namespace.loaded(range));
    let (topics, carried) =
        parts.fold((0, 0.0), |(count, sum), part| (count + 1, sum + throughput(cluster, &part)));
    let strain = 1.0 - (-carried / 8e7).exp();
    let served =
        cluster.owned_by(broker).filter(|(own, range, _)| own.loaded(*range).next().is_some());
    let bundles: Vec<String> =
        served.map(|(own, range, _)| format!("{}/{range}", own.name)).collect();
    json!({
        "bundles": bundles,
        "msgThroughputIn": carried,
        "webServiceUrl": cluster.url(broker),
        "cpu": {"usage": 24.0 + 760.0 * strain, "limit": 800.0},
        "memory": {"usage": 900.0 + 5600.0 * strain, "limit": 8192.0},
        "numTopics": topics,
        "numBundles": cluster.owned_by(broker).count() + 1,
        "lastUpdate": cluster.now,
        "brokerVersionString": cluster.version(broker).to_string(),
        "loadReportType": "LocalBrokerData",
    })
}

/// `broker-stats/metrics`, with only those of the process.
pub fn metrics(cluster: &Cluster, broker: usize) -> Value {
    let started = cluster.brokers.get(broker).map(|own| own.started);
    let used = (300 + 45 * cluster.owned_by(broker).count().min(60) as u64) << 20;
    let process = json!({"jvm_start_time": started, "jvm_direct_memory_used": used, "jvm_max_direct_memory": 8_u64 << 30});
    json!([{"metrics": process, "dimensions": {"metric": "jvm_metrics"}}])
}
