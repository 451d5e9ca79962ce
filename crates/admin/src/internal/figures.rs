//! Reads `broker-stats/topics`, which can be tens of megabytes, straight into a few figures per topic.
//! Nothing is kept of single producers or consumers.

use super::wire::Figure;
use compact_str::CompactString;
use pulsarscope_core::BundleRange;
use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::stats::is_internal_cursor;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::marker::PhantomData;

/// The topics that one broker has loaded, by namespace and bundle.
pub type Report<'a> = Vec<(String, Vec<BundleReport<'a>>)>;
pub type BundleReport<'a> = (BundleRange, Vec<(Name<'a>, TopicFigures)>);

/// A topic's full name. It stays in the reply unless it has escapes.
#[derive(Debug, Deserialize)]
pub struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// A bundle's persistent and non-persistent topics.
type Domains<'a> = Entries<IgnoredAny, Entries<Name<'a>, TopicFigures>>;

pub fn parse(body: &[u8]) -> Result<Report<'_>, serde_json::Error> {
    // One check of the whole text is much quicker than one for each key.
    let namespaces: Entries<String, Entries<BundleRange, Domains<'_>>> =
        match std::str::from_utf8(body) {
            Ok(text) => serde_json::from_str(text)?,
            Err(error) => return Err(serde::de::Error::custom(error)),
        };
    let bundles = namespaces.0.into_iter().map(|(namespace, bundles)| {
        let joined = bundles.0.into_iter().map(|(range, domains)| {
            let mut domains = domains.0.into_iter().map(|(_, topics)| topics.0);
            let mut topics = domains.next().unwrap_or_default();
            topics.extend(domains.flatten());
            (range, topics)
        });
        (namespace, joined.collect())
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
    pub name: CompactString,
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
    subscriptions: Entries<CompactString, Subscription>,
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
    consumers: Consumers,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Consumer {
    blocked_consumer_on_unacked_msgs: bool,
}

#[derive(Default)]
struct Consumers {
    count: u32,
    any_blocked: bool,
}

/// Consumers are half of a reply, and nearly all are not blocked, so they are skipped unless they may be.
impl<'de> Deserialize<'de> for Consumers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Consumers {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(json) = list.next_element::<&RawValue>()?.map(RawValue::get) {
            self.count += 1;
            self.any_blocked |= json.contains("true")
                && serde_json::from_str(json)
                    .is_ok_and(|own: Consumer| own.blocked_consumer_on_unacked_msgs);
        }
        Ok(self)
    }
}

impl From<Topic> for TopicFigures {
    fn from(topic: Topic) -> Self {
        let count = topic.subscriptions.0.len();
        // Compaction keeps a cursor that is listed as a subscription, but is nobody's backlog.
        let own = topic.subscriptions.0.into_iter().filter(|(name, _)| !is_internal_cursor(name));
        let mut subscriptions = Vec::with_capacity(count);
        subscriptions.extend(own.map(|(name, subscription)| SubscriptionFigures {
            name,
            backlog: subscription.msg_backlog.or_zero() as u64,
            rate_out: subscription.msg_rate_out.or_zero() as f32,
            growth: None,
            consumers: subscription.consumers.count,
            unacked: subscription.unacked_messages.or_zero() as u32,
            kind: subscription.kind.unwrap_or_default(),
            blocked: subscription.blocked_subscription_on_unacked_msgs
                || subscription.consumers.any_blocked,
        }));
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
        Self {
            load,
            backlog_bytes: topic.backlog_size.or_zero() as u64,
            subscriptions: subscriptions.into(),
        }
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
