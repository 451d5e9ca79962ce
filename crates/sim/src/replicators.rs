//! A partition's replicators.

use crate::cluster::Cluster;
use crate::flow::Flow;
use crate::namespace::Part;
use pulsarscope_core::internal::policy::{field, number};
use serde_json::{Value, json};

pub struct Replicator {
    pub cluster: String,
    connected: bool,
    rate_out: f64,
    pub backlog: u64,
}

impl Replicator {
    pub fn stats(&self) -> Value {
        json!({"connected": self.connected, "replicationBacklog": self.backlog, "msgRateOut": self.rate_out, "msgRateIn": 0.0, "replicationDelayInSeconds": 0})
    }
}

/// Only a rate on the topic itself holds one back, and it has caught up as soon as that is lifted.
pub fn of(cluster: &Cluster, part: &Part<'_>, flow: &Flow<'_>) -> Vec<Replicator> {
    let own = |key| part.topic.local.as_ref().and_then(|record| record.get(&(key, None)));
    let shared = cluster.namespace(part.name.namespace()).ok();
    let shared = shared.map(|namespace| field(&namespace.policies, "replication_clusters"));
    let names = own("replication-clusters").or(shared).and_then(Value::as_array);
    let mean = part.topic.mean_rate(part.name.part_number());
    let limit = own("replicator-dispatch-rate")
        .map(|rate| number(rate, "dispatchThrottlingRateInMsg") as f64);
    let limit = if part.topic.cut_off {
        Some(0.0)
    } else {
        limit.filter(|limit| *limit > 0.0 && *limit < mean)
    };
    let replicator = |name: &str| Replicator {
        cluster: name.to_owned(),
        connected: !part.topic.cut_off,
        rate_out: limit.unwrap_or(flow.rate_in()),
        backlog: limit.map_or(0.0, |limit| (mean - limit) * flow.seconds) as u64,
    };
    let names = names.into_iter().flatten().filter_map(Value::as_str);
    names.filter(|name| *name != cluster.name).map(replicator).collect()
}
