//! Pulsar 2.10 checks a topic's replication clusters on the thread that reads its metadata. What it
//! has not cached then never arrives, and the whole broker waits for 30 s.

use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, Target, routes};
use pulsarscope_core::internal::policy::edit::{self, Slot};
use pulsarscope_core::policy::Settings;
use serde_json::Value;

/// The reads that bring what the write of a value will need into the caches of the topic's broker.
pub(crate) fn warming(slot: &Slot, settings: &Settings, value: &Value) -> Vec<Call> {
    let Some(clusters) = value.as_array().filter(|_| edit::can_stall_broker(slot, settings)) else {
        return Vec::new();
    };
    let tenant = settings.subject.namespace().tenant();
    let mut calls = vec![Call::new(routes::CLUSTERS), Call::new(routes::TENANT).argument(tenant)];
    for name in clusters.iter().filter_map(Value::as_str) {
        calls.push(Call::new(routes::CLUSTER).argument(name));
    }
    calls
}

/// A refusal only leaves the risk that the plan warns of.
pub(crate) async fn warm_caches(client: &Client, broker: &Target, calls: &[Call]) {
    for call in calls {
        drop(client.send(broker, call).await);
    }
}
