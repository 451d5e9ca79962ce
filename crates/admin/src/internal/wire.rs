//! The parts of Pulsar's replies that pulsarscope reads. Every field may be missing, and unknown
//! ones are skipped, so that one set of types serves all versions.

use serde::de::{Deserializer, Error, Visitor};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A measurement. Pulsar writes one that it lacks as `"NaN"` or as a negative number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figure(pub Option<f64>);

impl Figure {
    pub fn or_zero(self) -> f64 {
        self.0.unwrap_or(0.0)
    }
}

impl<'de> Deserialize<'de> for Figure {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lenient;
        impl Visitor<'_> for Lenient {
            type Value = Figure;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a number")
            }

            fn visit_f64<E: Error>(self, value: f64) -> Result<Figure, E> {
                Ok(Figure(Some(value).filter(|value| (0.0..1e30).contains(value))))
            }

            fn visit_u64<E: Error>(self, value: u64) -> Result<Figure, E> {
                self.visit_f64(value as f64)
            }

            fn visit_i64<E: Error>(self, value: i64) -> Result<Figure, E> {
                self.visit_f64(value as f64)
            }

            fn visit_str<E: Error>(self, _: &str) -> Result<Figure, E> {
                Ok(Figure(None))
            }

            fn visit_unit<E: Error>(self) -> Result<Figure, E> {
                Ok(Figure(None))
            }
        }
        deserializer.deserialize_any(Lenient)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lookup {
    pub http_url: Option<String>,
    pub http_url_tls: Option<String>,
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
    pub broker_version_string: Option<String>,
}

/// `stats` of a topic, or `partitioned-stats` with its `partitions`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TopicStats {
    pub msg_rate_in: Figure,
    pub msg_rate_out: Figure,
    pub storage_size: Option<i64>,
    pub backlog_size: Option<i64>,
    pub publishers: Vec<serde::de::IgnoredAny>,
    pub subscriptions: BTreeMap<String, SubscriptionStats>,
    pub partitions: BTreeMap<String, TopicStats>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SubscriptionStats {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub msg_backlog: i64,
    pub is_replicated: Option<bool>,
    pub consumers: Vec<ConsumerStats>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConsumerStats {
    pub consumer_name: String,
    pub available_permits: i64,
}

/// `internalStats`. Cursor names are URL-encoded.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InternalStats {
    pub last_confirmed_entry: Option<String>,
    pub cursors: BTreeMap<String, CursorStats>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CursorStats {
    pub mark_delete_position: Option<String>,
    pub read_position: Option<String>,
}
