//! The statistics that brokers report.

use crate::cluster::{Cluster, VERSION};
use crate::flow::Flow;
use crate::namespace::Part;
use crate::topic::{Subscription, Trouble, mix, variety};
use pulsarscope_core::internal::policy::field;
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
        "clientVersion": "Pulsar-Java-v4.0.8",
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
        _ => 0,
    };
    let draining =
        |index: u32| if trouble == Some(Trouble::WaitingForKeys) && index == 0 { 5 } else { 0 };
    let delivered = flow.acknowledged(own);
    let consumer = |index: u32| {
        let share = out / f64::from(own.consumers);
        let fields = json!({
            "consumerName": format!("{}-{index}", own.name),
            "availablePermits": if matches!(trouble, Some(Trouble::NoPermits | Trouble::Slow)) { 0 } else { 1000 },
            "unackedMessages": held(index),
            "blockedConsumerOnUnackedMsgs": matches!(trouble, Some(Trouble::UnackedLimit(_))),
            "msgRateOut": share, "msgThroughputOut": share * size,
            "messageAckRate": share,
            "avgMessagesPerEntry": 1, "msgRateRedeliver": 0.0,
        });
        let more =
            if detailed { json!({"drainingHashesCount": draining(index)}) } else { Value::Null };
        let reconnected = own.reconnected.get(&flow.index()).map(|at| at - cluster.started);
        client(part, index + 100, reconnected, joined(fields, more))
    };
    let entry = json!({
        "consumers": (0..own.consumers).map(consumer).collect::<Vec<_>>(),
        "msgBacklog": flow.backlog(own),
        "msgRateExpired": 0.0,
        "messageAckRate": out,
        "numberOfEntriesSinceFirstNotAckedMessage": flow.backlog(own) + 1,
        "totalNonContiguousDeletedMessagesRange": 0, "msgRateOut": out, "msgThroughputOut": out * size, "msgRateRedeliver": 0.0,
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
            "isReplicated": own.marked.contains(&flow.index()),
            "backlogSize": flow.lag(own) * size as u64,
            "msgDelayed": if trouble == Some(Trouble::Delayed) { flow.lag(own) } else { 0 },
            "msgOutCounter": delivered,
            "drainingHashesCount": draining(0),
            "activeConsumerName": (own.consumers > 0 && !own.kind.ends_with("Shared")).then(|| format!("{}-0", own.name)),
        }),
    )
}

fn replicators(cluster: &Cluster, part: &Part<'_>) -> Map<String, Value> {
    let own =
        part.topic.local.as_ref().and_then(|record| record.get(&("replication-clusters", None)));
    let shared = cluster
        .namespace(part.name.namespace())
        .ok()
        .map(|namespace| field(&namespace.policies, "replication_clusters"));
    let names =
        own.or(shared).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    let replicator = |name: &str| {
        (name.to_owned(), json!({"connected": !part.topic.cut_off, "replicationBacklog": 0}))
    };
    names.filter(|name| *name != cluster.name).map(replicator).collect()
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
    let backlog_size = all().map(|own| flow.backlog(own)).max().unwrap_or(0) * size as u64;
    let kept = if part.name.is_persistent() {
        topic.mean_rate(part.name.partition_index()) * size * 1200.0
    } else {
        0.0
    };
    let mut stats = json!({
        "publishers": (0..producers).map(producer).collect::<Vec<_>>(),
        "replication": replicators(cluster, part),
        "subscriptions": subscriptions,
        "producerCount": producers,
        "averageMsgSize": size,
        "msgRateIn": rate, "msgRateOut": out, "msgThroughputIn": rate * size, "msgThroughputOut": out * size,
        if detailed { "msgInCounter" } else { "msgInCount" }: flow.written(),
        "storageSize": kept as u64 + backlog_size,
        "backlogSize": backlog_size,
        "pendingAddEntriesCount": 0,
        "bytesInCount": flow.written() * size as u64,
        "msgOutCount": flow.written(),
        "bytesOutCount": flow.written() * size as u64,
        "filteredEntriesCount": 0,
    });
    if let Some(fields) = stats.as_object_mut().filter(|_| detailed) {
        let compaction = json!({"lastCompactionSucceedTimestamp": topic.compacted.unwrap_or(0)});
        fields.insert("compaction".to_owned(), compaction);
    }
    stats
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
                    .filter(|domain| parts.iter().any(|part| part.name.domain() == *domain));
                write_object(
                    json,
                    domains.map(|domain| (domain.to_owned(), domain)),
                    |json, domain| {
                        let own = parts.iter().filter(|part| part.name.domain() == domain);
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
        "brokerVersionString": VERSION,
        "loadReportType": "LocalBrokerData",
    })
}
