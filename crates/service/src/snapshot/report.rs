//! A broker's report of its topics, written again with only what the survey reads of it.

use pulsarscope_client::figures::{self, ReplicatorFigures, SubscriptionFigures, TopicFigures};
use serde_json::{Map, Value, json};

/// Only the namespaces that are `wanted`. As a JSON tree, a whole report would take ten times its size.
pub fn trimmed(body: &[u8], wanted: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
    let mut json = Vec::new();
    let namespaces = figures::parse(body).ok()?.into_iter().filter(|(name, _)| wanted(name));
    object(&mut json, namespaces, |json, bundles| {
        let bundles = bundles.into_iter().map(|(range, topics)| (range.to_string(), topics));
        object(json, bundles, |json, topics| {
            let (stored, others): (Vec<_>, Vec<_>) =
                topics.into_iter().partition(|(name, _)| !name.starts_with("non-persistent:"));
            object(json, [("persistent", stored), ("non-persistent", others)], |json, topics| {
                object(json, topics, |json, own| json.extend(topic(&own).to_string().bytes()))
            })
        })
    });
    Some(json)
}

fn object<T>(
    json: &mut Vec<u8>,
    members: impl IntoIterator<Item = (impl AsRef<str>, T)>,
    write: impl Fn(&mut Vec<u8>, T),
) {
    json.push(b'{');
    for (index, (name, member)) in members.into_iter().enumerate() {
        let comma = if index > 0 { "," } else { "" };
        json.extend(format!("{comma}{}:", Value::from(name.as_ref())).bytes());
        write(json, member);
    }
    json.push(b'}');
}

fn topic(figures: &TopicFigures) -> Value {
    let load = figures.load();
    let span = (figures.entry_bytes > 0.0)
        .then(|| (figures.backlog_bytes as f64 / f64::from(figures.entry_bytes)).round() as u64);
    let subscriptions = figures.subscriptions.iter();
    let subscriptions: Map<String, Value> =
        subscriptions.map(|own| (own.name.to_string(), subscription(own, span))).collect();
    let replicators: Map<String, Value> = figures
        .replicators()
        .iter()
        .map(|own| (own.cluster.to_string(), replicator(own)))
        .collect();
    json!({
        "msgRateIn": load.messages_in,
        "msgRateOut": load.messages_out,
        "msgThroughputIn": load.bytes_in,
        "msgThroughputOut": load.bytes_out,
        "storageSize": load.storage_bytes,
        "backlogSize": figures.backlog_bytes,
        "producerCount": load.producers,
        // Only the size of a message is kept of these two.
        "msgInCount": 1,
        "bytesInCount": figures.message_bytes,
        "replication": replicators,
        "subscriptions": subscriptions,
    })
}

fn replicator(own: &ReplicatorFigures) -> Value {
    json!({
        "connected": own.connected,
        "replicationBacklog": own.backlog,
        "msgRateOut": own.rate_out,
        "msgRateIn": own.rate_in,
    })
}

/// `span` is the number of entries that the topic's backlog size is of.
fn subscription(own: &SubscriptionFigures, span: Option<u64>) -> Value {
    json!({
        "numberOfEntriesSinceFirstNotAckedMessage": span.map_or(0, |span| span + 1),
        "msgRateRedeliver": u8::from(own.consumers.redelivers()),
        "msgBacklog": own.backlog,
        "msgRateOut": own.rate_out,
        "unackedMessages": own.unacked,
        "type": own.consumers.kind().name(),
        "blockedSubscriptionOnUnackedMsgs": own.consumers.blocked(),
        "consumers": vec![json!({}); own.consumers.count() as usize],
    })
}
