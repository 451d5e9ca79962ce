//! Pulsar 2.10 checks a topic's replication clusters on the thread that reads its metadata. What it
//! has not cached then never arrives, and the whole broker waits for 30 s.

use super::state::PolicyState;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, routes};
use pulsarscope_core::internal::policy::edit;
use serde_json::Value;

/// Has the broker read what the write will need. A refusal only leaves the risk that the plan warns of.
pub async fn warm_caches(client: &Client, state: &PolicyState<'_>, value: &Value) {
    let Some(clusters) = value.as_array() else { return };
    if !edit::can_stall_broker(&state.draft.slot, &state.settings) {
        return;
    }
    let tenant = state.settings.subject.namespace().tenant();
    let mut calls = vec![Call::new(routes::CLUSTERS), Call::new(routes::TENANT).argument(tenant)];
    for name in clusters.iter().filter_map(Value::as_str) {
        calls.push(Call::new(routes::CLUSTER).argument(name));
    }
    for call in calls {
        drop(client.send(&state.target, &call).await);
    }
}
