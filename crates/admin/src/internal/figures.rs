//! Reads `broker-stats/topics`, which can be tens of megabytes, straight into one load per topic.
//! Nothing is kept of single producers or consumers.

use super::wire::Figure;
use pulsarscope_core::BundleRange;
use pulsarscope_core::internal::load::Load;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use std::marker::PhantomData;

/// The topics that one broker has loaded, by namespace and bundle.
pub type Report = Vec<(String, Vec<BundleReport>)>;
pub type BundleReport = (BundleRange, Vec<(String, Load)>);

/// A bundle's persistent and non-persistent topics.
type Domains = Entries<IgnoredAny, Entries<String, TopicLoad>>;

pub fn parse(body: &[u8]) -> Result<Report, serde_json::Error> {
    let namespaces: Entries<String, Entries<BundleRange, Domains>> = serde_json::from_slice(body)?;
    let topics = |domains: Domains| {
        domains
            .0
            .into_iter()
            .flat_map(|(_, topics)| topics.0)
            .map(|(name, load)| (name, load.0))
            .collect()
    };
    let bundles = namespaces.0.into_iter().map(|(namespace, bundles)| {
        (
            namespace,
            bundles.0.into_iter().map(|(range, domains)| (range, topics(domains))).collect(),
        )
    });
    Ok(bundles.collect())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Topic {
    msg_rate_in: Figure,
    msg_rate_out: Figure,
    msg_throughput_in: Figure,
    msg_throughput_out: Figure,
    storage_size: Figure,
    producer_count: Figure,
    subscriptions: Entries<IsCompaction, Subscription>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Subscription {
    msg_backlog: Figure,
    /// Its items have no size, so this only counts.
    consumers: Vec<IgnoredAny>,
}

/// Compaction keeps a cursor that is listed as a subscription, but is nobody's backlog.
#[derive(Deserialize)]
#[serde(field_identifier)]
enum IsCompaction {
    #[serde(rename = "__compaction")]
    Yes,
    #[serde(other)]
    No,
}

#[derive(Deserialize)]
#[serde(from = "Topic")]
struct TopicLoad(Load);

impl From<Topic> for TopicLoad {
    fn from(topic: Topic) -> Self {
        let mut load = Load {
            messages_in: topic.msg_rate_in.or_zero() as f32,
            messages_out: topic.msg_rate_out.or_zero() as f32,
            bytes_in: topic.msg_throughput_in.or_zero() as f32,
            bytes_out: topic.msg_throughput_out.or_zero() as f32,
            storage_bytes: topic.storage_size.or_zero() as u64,
            producers: topic.producer_count.or_zero() as u32,
            topics: 1,
            ..Load::default()
        };
        for (_, subscription) in
            topic.subscriptions.0.iter().filter(|(name, _)| matches!(name, IsCompaction::No))
        {
            let consumers = subscription.consumers.len() as u32;
            load += Load {
                backlog: subscription.msg_backlog.or_zero() as u64,
                consumers,
                subscriptions: 1,
                ..Load::default()
            };
        }
        Self(load)
    }
}

/// A JSON object as a list, which is cheaper to build than a map.
struct Entries<K, V>(Vec<(K, V)>);

impl<K, V> Default for Entries<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Entries<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Collect<K, V>(PhantomData<(K, V)>);
        impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Collect<K, V> {
            type Value = Entries<K, V>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose())
                    .collect::<Result<_, _>>()
                    .map(Entries)
            }
        }
        deserializer.deserialize_map(Collect(PhantomData))
    }
}
