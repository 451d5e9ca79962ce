//! Reads `broker-stats/topics`, which can be tens of megabytes, straight into a few figures per topic.
//! Nothing is kept of single producers or consumers.

mod scanner;
mod subscription;

pub use subscription::{Consumers, Growth, Kind, SubscriptionFigures};

use arcstr::ArcStr;
use compact_str::CompactString;
use memchr::memmem::Finder;
use pulsarscope_core::BundleRange;
use pulsarscope_core::internal::load::{Load, Metric};
use pulsarscope_core::internal::stats::is_internal_cursor;
use scanner::Scanner;
use serde::de::{Error as _, IgnoredAny};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

/// The topics that one broker has loaded, by namespace and bundle.
pub type Report<'a> = Vec<(Cow<'a, str>, Vec<BundleReport<'a>>)>;
/// Each topic has its full name.
pub type BundleReport<'a> = (BundleRange, Vec<(Cow<'a, str>, TopicFigures)>);

/// What is kept of one loaded topic or partition.
#[derive(Clone, Debug, Default)]
pub struct TopicFigures {
    messages_in: f32,
    messages_out: f32,
    bytes_in: f32,
    bytes_out: f32,
    storage_bytes: u64,
    producers: u32,
    pub backlog_bytes: u64,
    /// The size of an entry in the backlog, and of a message since the topic was loaded. 0 if not known.
    pub entry_bytes: f32,
    pub message_bytes: f32,
    /// Few topics have any, and a box costs the others least.
    pub replicators: Option<Box<Replicators>>,
    /// A pass over all subscriptions is several times quicker if it follows no pointers.
    pub subscriptions: SmallVec<[SubscriptionFigures; 2]>,
}

#[derive(Clone, Debug, Default)]
pub struct Replicators(pub Vec<ReplicatorFigures>);

#[derive(Clone, Debug, Default)]
pub struct ReplicatorFigures {
    pub cluster: CompactString,
    pub connected: bool,
    pub backlog: u64,
    /// As a subscription's `Growth`.
    pub growth: Option<f32>,
    pub rate_out: f32,
    pub rate_in: f32,
}

impl TopicFigures {
    /// What its subscriptions add is not kept twice, since a survey has a million of these.
    #[inline]
    pub fn load(&self) -> Load {
        let mut load = self.load_without_subscriptions();
        for &SubscriptionFigures { backlog, consumers, .. } in &self.subscriptions {
            load.backlog = load.backlog.saturating_add(backlog);
            load.consumers = load.consumers.saturating_add(consumers.count());
            load.subscriptions += 1;
        }
        load
    }

    #[inline]
    fn load_without_subscriptions(&self) -> Load {
        Load {
            messages_in: self.messages_in,
            messages_out: self.messages_out,
            bytes_in: self.bytes_in,
            bytes_out: self.bytes_out,
            storage_bytes: self.storage_bytes,
            producers: self.producers,
            topics: 1,
            ..Load::default()
        }
    }

    /// One figure of its load. Most need no look at the subscriptions.
    #[inline]
    pub fn figure(&self, metric: Metric) -> f64 {
        match metric {
            Metric::Backlog | Metric::Clients => metric.of(&self.load()),
            _ => metric.of(&self.load_without_subscriptions()),
        }
    }

    pub fn replicators(&self) -> &[ReplicatorFigures] {
        self.replicators.as_ref().map_or(&[], |all| &all.0)
    }

    /// An estimate of so many entries of its backlog, in bytes and in messages.
    pub fn size_of(&self, entries: u64) -> [Option<f64>; 2] {
        let known = |size: f32| (size > 0.0 || entries == 0).then_some(f64::from(size));
        let bytes = known(self.entry_bytes).map(|each| each * entries as f64);
        let messages = bytes.zip(known(self.message_bytes)).map(|(bytes, each)| bytes / each);
        [bytes, messages.map(|messages| messages.max(entries as f64))]
    }
}

pub fn parse(body: &[u8]) -> Result<Report<'_>, serde_json::Error> {
    std::str::from_utf8(body).ok().and_then(report).ok_or_else(|| {
        let broken = serde_json::from_slice::<IgnoredAny>(body).err();
        broken.unwrap_or_else(|| serde_json::Error::custom("not a report of topics"))
    })
}

fn report(text: &str) -> Option<Report<'_>> {
    let (mut json, mut report) = (Scanner::new(text), Report::new());
    let mut names = HashSet::new();
    json.object(|json, namespace| {
        let mut bundles = Vec::new();
        json.object(|json, range| {
            let mut topics = Vec::new();
            json.object(|json, _domain| {
                json.object(|json, name| {
                    topic(json, &mut names).map(|figures| topics.push((name, figures)))
                })
            })?;
            range.parse().ok().map(|range| bundles.push((range, topics)))
        })?;
        report.push((namespace, bundles));
        Some(())
    })?;
    json.is_at_end().then_some(report)
}

fn shared(name: &str, names: &mut HashSet<ArcStr>) -> ArcStr {
    names.get(name).cloned().unwrap_or_else(|| {
        let new = ArcStr::from(name);
        names.insert(new.clone());
        new
    })
}

fn topic(json: &mut Scanner<'_>, names: &mut HashSet<ArcStr>) -> Option<TopicFigures> {
    let mut topic = TopicFigures::default();
    let (mut replicators, mut published, mut published_bytes) = (Vec::new(), 0.0, 0.0);
    // The entries from the slowest cursor on, which is what Pulsar gives the size of.
    let mut span: u64 = 0;
    json.object(|json, key| {
        match &*key {
            "msgRateIn" => topic.messages_in = json.figure()? as f32,
            "msgRateOut" => topic.messages_out = json.figure()? as f32,
            "msgThroughputIn" => topic.bytes_in = json.figure()? as f32,
            "msgThroughputOut" => topic.bytes_out = json.figure()? as f32,
            "storageSize" => topic.storage_bytes = json.figure()? as u64,
            "producerCount" => topic.producers = json.figure()? as u32,
            "backlogSize" => topic.backlog_bytes = json.figure()? as u64,
            "msgInCount" => published = json.figure()?,
            "bytesInCount" => published_bytes = json.figure()?,
            "replication" => {
                json.object(|json, name| replicator(json, &name).map(|own| replicators.push(own)))?
            }
            "subscriptions" => json.object(|json, name| {
                // Compaction keeps a cursor that is listed as a subscription, but is nobody's backlog.
                match is_internal_cursor(&name) {
                    true => json.value().map(drop),
                    false => subscription(json, shared(&name, names), &mut span)
                        .map(|own| topic.subscriptions.push(own)),
                }
            })?,
            _ => drop(json.value()?),
        }
        Some(())
    })?;
    topic.subscriptions.shrink_to_fit();
    let span = replicators.iter().map(|own| own.backlog).fold(span, u64::max);
    if span > 0 {
        topic.entry_bytes = topic.backlog_bytes as f32 / span as f32;
    }
    if published > 0.0 {
        topic.message_bytes = (published_bytes / published) as f32;
    }
    topic.replicators = (!replicators.is_empty()).then(|| Box::new(Replicators(replicators)));
    Some(topic)
}

fn replicator(json: &mut Scanner<'_>, cluster: &str) -> Option<ReplicatorFigures> {
    let mut own = ReplicatorFigures { cluster: cluster.into(), ..ReplicatorFigures::default() };
    json.object(|json, key| {
        match &*key {
            "connected" => own.connected = json.value()? == "true",
            "replicationBacklog" => own.backlog = json.figure()? as u64,
            "msgRateOut" => own.rate_out = json.figure()? as f32,
            "msgRateIn" => own.rate_in = json.figure()? as f32,
            _ => drop(json.value()?),
        }
        Some(())
    })?;
    Some(own)
}

fn subscription(
    json: &mut Scanner<'_>,
    name: ArcStr,
    span: &mut u64,
) -> Option<SubscriptionFigures> {
    let mut own = SubscriptionFigures { name, ..SubscriptionFigures::default() };
    let (mut acknowledges, mut delivered, mut count) = (true, 0, 0);
    let (mut kind, mut blocked, mut redelivers) = (Kind::Unknown, false, false);
    json.object(|json, key| {
        match &*key {
            "msgBacklog" => own.backlog = json.figure()? as u64,
            "msgRateOut" => own.rate_out = json.figure()? as f32,
            "msgRateRedeliver" => redelivers = json.figure()? > 0.0,
            "messageAckRate" => acknowledges = json.figure()? > 0.0,
            "numberOfEntriesSinceFirstNotAckedMessage" => delivered = json.figure()? as u64,
            "unackedMessages" => own.unacked = json.figure()? as u32,
            "type" => kind = Kind::named(json.value()?.trim_matches('"')),
            "blockedSubscriptionOnUnackedMsgs" => blocked |= json.value()? == "true",
            "consumers" => json.list(|json| {
                count = Consumers::MOST.min(count + 1);
                blocked |= is_blocked(json.value()?)?;
                Some(())
            })?,
            _ => drop(json.value()?),
        }
        Some(())
    })?;
    redelivers |= !acknowledges && own.rate_out > 0.0;
    own.consumers = Consumers::new()
        .with_count(count)
        .with_kind(kind)
        .with_blocked(blocked)
        .with_redelivers(redelivers);
    // That count includes the place of the next entry.
    *span = own.backlog.max(delivered.saturating_sub(1)).max(*span);
    Some(own)
}

/// Consumers are half of a report, and nearly all are not blocked, so one is read only if it may be.
fn is_blocked(consumer: &str) -> Option<bool> {
    static TRUE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("true"));
    let mut blocked = false;
    if TRUE.find(consumer.as_bytes()).is_some() {
        Scanner::new(consumer).object(|json, key| {
            blocked |= json.value()? == "true" && key == "blockedConsumerOnUnackedMsgs";
            Some(())
        })?;
    }
    Some(blocked)
}
