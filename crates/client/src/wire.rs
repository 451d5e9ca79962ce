//! The parts of Pulsar's replies that pulsarscope reads. Every field may be missing, and unknown
//! ones are skipped, so that one set of types serves all versions.

pub use pulsarscope_core::internal::stats::{Figure, InternalStats, TopicStats, Transaction};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lookup {
    pub http_url: Option<String>,
    pub http_url_tls: Option<String>,
    pub broker_url: Option<String>,
    pub broker_url_tls: Option<String>,
}

impl Lookup {
    pub fn admin_urls(&self) -> impl Iterator<Item = &str> {
        self.http_url
            .iter()
            .chain(&self.http_url_tls)
            .map(String::as_str)
            .filter(|url| !url.is_empty())
    }

    /// The id of the broker: its host with its plain port, or with its TLS port if it has no other.
    pub fn broker_id(&self) -> Option<&str> {
        Some(self.admin_urls().next()?.split_once("://")?.1.trim_end_matches('/'))
    }
}

#[derive(Debug, Deserialize)]
pub struct OwnedStatus {
    pub is_active: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub usage: Figure,
    pub limit: Figure,
}

impl Usage {
    /// The share in use, from 0 to 1.
    pub fn share(self) -> Option<f64> {
        Some(self.usage.0? / self.limit.0.filter(|limit| *limit > 0.0)?)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadReport {
    pub cpu: Usage,
    pub memory: Usage,
    pub bandwidth_in: Usage,
    pub bandwidth_out: Usage,
    pub broker_version_string: Option<String>,
    /// Those with loaded topics, each as `namespace/range`.
    pub bundles: Vec<String>,
    msg_rate_in: Figure,
    msg_rate_out: Figure,
    msg_throughput_in: Figure,
    msg_throughput_out: Figure,
    num_topics: Figure,
    num_producers: Figure,
    num_consumers: Figure,
}

impl LoadReport {
    /// What it adds up from the broker's last report of topics.
    pub fn totals(&self) -> [Figure; 7] {
        [
            self.msg_rate_in,
            self.msg_rate_out,
            self.msg_throughput_in,
            self.msg_throughput_out,
            self.num_topics,
            self.num_producers,
            self.num_consumers,
        ]
    }
}

/// What a broker's metrics say of its process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Process {
    /// By the broker's clock.
    #[serde(rename = "jvm_start_time")]
    pub started_at: Option<u64>,
    jvm_direct_memory_used: Figure,
    jvm_max_direct_memory: Figure,
}

impl Process {
    pub fn direct_memory(self) -> Usage {
        Usage { usage: self.jvm_direct_memory_used, limit: self.jvm_max_direct_memory }
    }
}
