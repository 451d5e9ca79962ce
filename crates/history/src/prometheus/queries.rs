//! The PromQL for a subject's figures. A name goes into it only as a quoted string.

use crate::{Figure, Subject};
use pulsarscope_core::internal::brokers::host;
use std::collections::BTreeMap;

/// What tells one cluster's series from the others'.
#[derive(Clone, Debug)]
pub struct Labels {
    /// Such as `job` and `broker`. One called `cluster` stands in for Pulsar's name.
    pub fixed: BTreeMap<String, String>,
    /// The label that names a series' broker, by its id, its host or its pod.
    pub broker: String,
}

/// PromQL takes Go's escapes, of which JSON's are a part.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A pattern that matches just this text.
fn literal(text: &str) -> String {
    let escaped = |c: char| [r"\.+*?()|[]{}^$".contains(c).then_some('\\'), Some(c)];
    text.chars().flat_map(escaped).flatten().collect()
}

const OF_TOPICS: [(Figure, &str); 8] = [
    (Figure::Published, "rate_in"),
    (Figure::Delivered, "rate_out"),
    (Figure::BytesIn, "throughput_in"),
    (Figure::BytesOut, "throughput_out"),
    (Figure::Backlog, "msg_backlog"),
    // `storage_size` counts every copy, which the admin API does not.
    (Figure::Storage, "storage_logical_size"),
    (Figure::Producers, "producers_count"),
    (Figure::Consumers, "consumers_count"),
];
const OF_BROKERS: [(Figure, &str); 2] =
    [(Figure::Cpu, "lb_cpu_usage"), (Figure::Heap, "lb_memory_usage")];
const OF_SUBSCRIPTIONS: [(Figure, &str); 3] = [
    (Figure::Backlog, "subscription_back_log"),
    (Figure::Delivered, "subscription_msg_rate_out"),
    (Figure::Consumers, "subscription_consumers_count"),
];
const OF_REMOTES: [(Figure, &str); 3] = [
    (Figure::Backlog, "replication_backlog"),
    (Figure::Delivered, "replication_rate_out"),
    (Figure::Published, "replication_rate_in"),
];

fn matchers(subject: &Subject, labels: &Labels) -> Option<String> {
    let like = |label: &str, pattern: String| format!("{label}=~{}", quoted(&pattern));
    // The namespace is matched too, so that nothing in a name can lead out of it.
    let of_topic = || {
        let topic = subject.topic().filter(|topic| !topic.is_scalable())?;
        let parts = like("topic", format!("{}(-partition-[0-9]+)?", literal(&topic.to_string())));
        Some(format!("namespace={},{parts}", quoted(topic.namespace().as_str())))
    };
    Some(match subject {
        // Some versions also give each broker's sums under the same names, without a namespace.
        Subject::Cluster => r#"namespace!="""#.to_owned(),
        Subject::Broker(id) => {
            let pod = host(id).split('.').next().unwrap_or(id);
            like(&labels.broker, [id.as_str(), host(id), pod].map(literal).join("|"))
        }
        Subject::Remote(name) => format!("remote_cluster={}", quoted(name)),
        Subject::Tenant(name) => like("namespace", format!("{}/.+", literal(name))),
        Subject::Namespace(name) => format!("namespace={}", quoted(name.as_str())),
        Subject::Topic(_) => of_topic()?,
        Subject::Subscription(_, name) => format!("{},subscription={}", of_topic()?, quoted(name)),
        Subject::Bookie(_) | Subject::Bundle(..) | Subject::Function(_) => return None,
    })
}

/// None where Pulsar has no such series. `cluster` is Pulsar's own name for it.
pub fn queries(subject: &Subject, cluster: &str, labels: &Labels) -> Vec<(Figure, String)> {
    let Some(own) = matchers(subject, labels) else { return Vec::new() };
    let mut fixed = labels.fixed.clone();
    fixed.entry("cluster".to_owned()).or_insert_with(|| cluster.to_owned());
    let fixed = fixed.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
    let all = Vec::from_iter(fixed.chain([own])).join(",");
    let query = |figure: Figure, name: &str| match (subject, figure) {
        (_, Figure::Cpu | Figure::Heap) => format!("max(pulsar_{name}{{{all}}})"),
        // A consumer connects to every partition.
        (Subject::Subscription(..), Figure::Consumers) => format!("max(pulsar_{name}{{{all}}})"),
        (Subject::Broker(_), _) => format!(r#"sum(pulsar_{name}{{{all},namespace!=""}})"#),
        _ => format!("sum(pulsar_{name}{{{all}}})"),
    };
    let names = match subject {
        Subject::Subscription(..) => OF_SUBSCRIPTIONS.to_vec(),
        Subject::Remote(_) => OF_REMOTES.to_vec(),
        Subject::Broker(_) => [OF_TOPICS.as_slice(), &OF_BROKERS].concat(),
        _ => OF_TOPICS.to_vec(),
    };
    names.into_iter().map(|(figure, name)| (figure, query(figure, name))).collect()
}
