//! Reads `broker-stats/topics`, which can be tens of megabytes, straight into a few figures per topic.
//! Nothing is kept of single producers or consumers.

use super::wire::Figure;
use pulsarscope_core::BundleRange;
use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::stats::is_internal_cursor;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use std::marker::PhantomData;

/// The topics that one broker has loaded, by namespace and bundle.
pub type Report = Vec<(String, Vec<BundleReport>)>;
pub type BundleReport = (BundleRange, Vec<(String, TopicFigures)>);

/// A bundle's persistent and non-persistent topics.
type Domains = Entries<IgnoredAny, Entries<String, TopicFigures>>;

pub fn parse(body: &[u8]) -> Result<Report, serde_json::Error> {
    let namespaces: Entries<String, Entries<BundleRange, Domains>> = serde_json::from_slice(body)?;
    let topics =
        |domains: Domains| domains.0.into_iter().flat_map(|(_, topics)| topics.0).collect();
    let bundles = namespaces.0.into_iter().map(|(namespace, bundles)| {
        (
            namespace,
            bundles.0.into_iter().map(|(range, domains)| (range, topics(domains))).collect(),
        )
    });
    Ok(bundles.collect())
}

/// What is kept of one loaded topic or partition.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Topic")]
pub struct TopicFigures {
    pub load: Load,
    pub backlog_bytes: u64,
    pub subscriptions: Box<[SubscriptionFigures]>,
}

#[derive(Clone, Debug)]
pub struct SubscriptionFigures {
    pub name: Box<str>,
    pub backlog: u64,
    pub rate_out: f32,
    /// Entries a second by which the backlog grows; `None` until it has been seen twice.
    pub growth: Option<f32>,
    pub consumers: u32,
    pub unacked: u32,
    pub kind: Kind,
    /// Whether it, or one of its consumers, is at its limit of unacknowledged messages.
    pub blocked: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Kind {
    Exclusive,
    Failover,
    Shared,
    #[serde(rename = "Key_Shared")]
    KeyShared,
    /// No consumer has connected since the topic was loaded.
    #[default]
    #[serde(other)]
    Unknown,
}

impl Kind {
    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Exclusive => "Exclusive",
            Self::Failover => "Failover",
            Self::Shared => "Shared",
            Self::KeyShared => "Key_Shared",
            Self::Unknown => return None,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Topic {
    msg_rate_in: Figure,
    msg_rate_out: Figure,
    msg_throughput_in: Figure,
    msg_throughput_out: Figure,
    storage_size: Figure,
    backlog_size: Figure,
    producer_count: Figure,
    subscriptions: Entries<Box<str>, Subscription>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Subscription {
    msg_backlog: Figure,
    msg_rate_out: Figure,
    unacked_messages: Figure,
    blocked_subscription_on_unacked_msgs: bool,
    #[serde(rename = "type")]
    kind: Option<Kind>,
    consumers: Vec<Consumer>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Consumer {
    blocked_consumer_on_unacked_msgs: bool,
}

impl From<Topic> for TopicFigures {
    fn from(topic: Topic) -> Self {
        // Compaction keeps a cursor that is listed as a subscription, but is nobody's backlog.
        let own = topic.subscriptions.0.into_iter().filter(|(name, _)| !is_internal_cursor(name));
        let subscriptions: Box<[SubscriptionFigures]> = own
            .map(|(name, subscription)| SubscriptionFigures {
                name,
                backlog: subscription.msg_backlog.or_zero() as u64,
                rate_out: subscription.msg_rate_out.or_zero() as f32,
                growth: None,
                consumers: subscription.consumers.len() as u32,
                unacked: subscription.unacked_messages.or_zero() as u32,
                kind: subscription.kind.unwrap_or_default(),
                blocked: subscription.blocked_subscription_on_unacked_msgs
                    || subscription
                        .consumers
                        .iter()
                        .any(|consumer| consumer.blocked_consumer_on_unacked_msgs),
            })
            .collect();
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
        for SubscriptionFigures { backlog, consumers, .. } in &subscriptions {
            load += Load {
                backlog: *backlog,
                consumers: *consumers,
                subscriptions: 1,
                ..Load::default()
            };
        }
        Self { load, backlog_bytes: topic.backlog_size.or_zero() as u64, subscriptions }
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
