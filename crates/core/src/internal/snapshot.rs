//! What a snapshot holds: Pulsar's replies to passive calls, without secrets.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// Milliseconds since the Unix epoch.
    pub taken_at: u64,
    pub cluster: String,
    /// `None` for the whole cluster.
    pub tenants: Option<Vec<String>>,
    /// The broker level of that policy, from pulsarscope's own configuration.
    pub replicate_subscription_state: Option<bool>,
    /// By path and query, after the broker's id where each broker has its own answer.
    pub replies: BTreeMap<String, Reply>,
    /// An inspection looks twice. These are the first looks.
    pub earlier: BTreeMap<String, Reply>,
    /// What could not be read when it was taken, as sentences.
    #[serde(default)]
    pub missing: Vec<String>,
    /// What a gateway had recorded of the time before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<PastRows>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PastRows {
    /// That of the history's format.
    pub version: u32,
    /// Each one's kind, time, and data in base64.
    pub rows: Vec<(u16, u64, String)>,
}

/// Takes replies while a snapshot is taken, so that they need not stay in memory.
pub trait Store: Send + Sync {
    /// Each key comes once.
    fn add(&self, key: &str, reply: &Reply);
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub at: u64,
    pub status: u16,
    pub body: String,
}
