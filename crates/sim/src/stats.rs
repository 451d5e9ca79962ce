//! Traffic, as a function of the topic and the time.

use crate::cluster::{Cluster, VERSION};
use crate::namespace::Part;
use crate::topic::{Subscription, mix};
use serde_json::{Map, Value, json};

/// How long a lagging subscription has lagged when the simulator starts.
const LAG_HEAD_START_S: f64 = 1500.0;

/// Messages a second, swinging gently about the mean.
pub fn rate(cluster: &Cluster, part: &Part<'_>) -> f64 {
    let chance = mix(part.hash);
    let phase = (cluster.now - cluster.started) as f64 / f64::from(3000 + chance % 5000)
        + f64::from(chance >> 20);
    (part.topic.mean_rate(part.name.partition_index()) * (1.0 + 0.15 * phase.sin()) * 100.0).round()
        / 100.0
}

fn backlog(cluster: &Cluster, part: &Part<'_>, subscription: &Subscription) -> u64 {
    let seconds = LAG_HEAD_START_S + (cluster.now - cluster.started) as f64 / 1000.0;
    let lag =
        part.topic.mean_rate(part.name.partition_index()) * (1.0 - subscription.pace) * seconds;
    if part.name.is_persistent() { (lag + rate(cluster, part) / 50.0) as u64 } else { 0 }
}

pub fn throughput(cluster: &Cluster, part: &Part<'_>) -> f64 {
    let copies: f64 = part.topic.subscriptions.iter().map(|subscription| subscription.pace).sum();
    rate(cluster, part) * part.topic.message_size * (1.0 + copies)
}

fn client(part: &Part<'_>, index: u32, fields: Value) -> Value {
    let chance = mix(part.hash ^ index);
    let mut client = json!({
        "address": format!("/192.0.2.{}:{}", 1 + chance % 250, 32_768 + (chance >> 8) % 28_000),
        "connectedSince": "2026-01-05T08:00:00.000Z",
        "clientVersion": "Pulsar-Java-v4.0.8",
        "metadata": {},
    });
    if let (Value::Object(client), Value::Object(fields)) = (&mut client, fields) {
        client.extend(fields);
    }
    client
}

/// A loaded topic's entry in `broker-stats/topics`, which also serves as its `stats`.
pub fn topic(cluster: &Cluster, part: &Part<'_>) -> Value {
    let (topic, rate) = (&part.topic, rate(cluster, part));
    let size = topic.message_size;
    let producer = |index: u32| {
        let share = rate / f64::from(topic.producers);
        let name = format!("{}-{}-{index}", cluster.name, part.hash % 97);
        client(
            part,
            index,
            json!({"producerId": index, "producerName": name, "msgRateIn": share, "msgThroughputIn": share * size, "averageMsgSize": size}),
        )
    };
    let mut subscriptions = Map::new();
    for subscription in &topic.subscriptions {
        let out = rate * subscription.pace;
        let consumer = |index: u32| {
            let share = out / f64::from(subscription.consumers);
            let name = format!("{}-{index}", subscription.name);
            client(
                part,
                index + 100,
                json!({"consumerName": name, "availablePermits": 1000, "msgRateOut": share, "msgThroughputOut": share * size, "msgRateRedeliver": 0.0}),
            )
        };
        let entry = json!({
            "consumers": (0..subscription.consumers).map(consumer).collect::<Vec<_>>(),
            "msgBacklog": backlog(cluster, part, subscription),
            "msgRateExpired": 0.0,
            "msgRateOut": out,
            "msgThroughputOut": out * size,
            "msgRateRedeliver": 0.0,
            "type": if subscription.consumers == 0 { "None" } else { subscription.kind },
        });
        subscriptions.insert(subscription.name.clone(), entry);
    }
    let out: f64 = topic.subscriptions.iter().map(|subscription| rate * subscription.pace).sum();
    let backlog_size = topic
        .subscriptions
        .iter()
        .map(|subscription| backlog(cluster, part, subscription))
        .max()
        .unwrap_or(0)
        * size as u64;
    let kept = if part.name.is_persistent() {
        topic.mean_rate(part.name.partition_index()) * size * 1200.0
    } else {
        0.0
    };
    json!({
        "publishers": (0..topic.producers).map(producer).collect::<Vec<_>>(),
        "replication": {},
        "subscriptions": subscriptions,
        "producerCount": topic.producers,
        "averageMsgSize": size,
        "msgRateIn": rate,
        "msgRateOut": out,
        "msgThroughputIn": rate * size,
        "msgThroughputOut": out * size,
        "storageSize": kept as u64 + backlog_size,
        "backlogSize": backlog_size,
        "pendingAddEntriesCount": 0,
    })
}

fn object(entries: impl Iterator<Item = (String, String)>) -> Option<String> {
    let entries: Vec<String> =
        entries.map(|(key, value)| format!("{}:{value}", json!(key))).collect();
    (!entries.is_empty()).then(|| format!("{{{}}}", entries.join(",")))
}

/// `broker-stats/topics`, written a topic at a time, since it can be large.
pub fn broker_topics(cluster: &Cluster, broker: usize) -> String {
    let owned: Vec<_> = cluster.owned_by(broker).collect();
    let namespaces = owned.chunk_by(|a, b| a.0.name == b.0.name).filter_map(|bundles| {
        let entries = bundles.iter().filter_map(|(namespace, range, _)| {
            let parts: Vec<Part<'_>> = namespace.loaded(*range).collect();
            let domains = ["persistent", "non-persistent"].into_iter().filter_map(|domain| {
                let own = parts.iter().filter(|part| part.name.domain() == domain);
                Some((
                    domain.to_owned(),
                    object(
                        own.map(|part| (part.name.to_string(), topic(cluster, part).to_string())),
                    )?,
                ))
            });
            Some((range.to_string(), object(domains)?))
        });
        Some((bundles.first()?.0.name.to_string(), object(entries)?))
    });
    object(namespaces).unwrap_or_else(|| "{}".to_owned())
}

pub fn load_report(cluster: &Cluster, broker: usize) -> Value {
    let parts = cluster.owned_by(broker).flat_map(|(namespace, range, _)| namespace.loaded(range));
    let (topics, carried) =
        parts.fold((0, 0.0), |(count, sum), part| (count + 1, sum + throughput(cluster, &part)));
    let strain = 1.0 - (-carried / 8e7).exp();
    json!({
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
