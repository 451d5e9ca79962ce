//! A namespace: its policies, its bundles with their owners, and its topics.

use crate::topic::{self, Topic};
use pulsarscope_core::internal::topic_hash;
use pulsarscope_core::{BundleRange, Bundles, NamespaceName, TopicName};
use serde_json::{Value, json};
use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug)]
pub struct Tenure {
    pub broker: usize,
    /// False while it is being unloaded.
    pub active: bool,
}

/// Topics `stem-0`, `stem-1` and so on, which cost no memory until one is changed.
#[derive(Debug, Default)]
pub struct Series {
    pub stem: &'static str,
    pub count: u32,
    /// Their traffic, relative to the usual.
    pub scale: f64,
    /// Whether a policy has marked their subscriptions as replicated.
    pub marked: bool,
    pub deleted: BTreeSet<TopicName>,
    by_hash: OnceCell<Vec<(u32, u32)>>,
}

impl Series {
    pub fn new(stem: &'static str, count: u32, scale: f64) -> Self {
        Self { stem, count, scale, ..Self::default() }
    }
}

/// A topic that is not partitioned, or one partition.
pub struct Part<'a> {
    pub name: TopicName,
    pub hash: u32,
    pub topic: Cow<'a, Topic>,
}

#[derive(Debug)]
pub struct Namespace {
    pub name: NamespaceName,
    pub policies: Value,
    pub bundles: Bundles,
    pub owners: BTreeMap<BundleRange, Tenure>,
    pub topics: BTreeMap<TopicName, Topic>,
    pub series: Series,
    /// Topics and partitions that are loaded though they have no clients.
    pub woken: BTreeSet<TopicName>,
}

pub fn hash_of(topic: &TopicName) -> u32 {
    topic_hash(&topic.to_string())
}

impl Namespace {
    pub fn new(name: NamespaceName, bundles: u32, cluster: &str) -> Self {
        let policies = json!({
            "replication_clusters": [cluster],
            "allowed_clusters": [],
            "backlog_quota_map": {},
            "clusterDispatchRate": {},
            "topicDispatchRate": {},
            "offload_threshold": -1,
            "offload_threshold_in_seconds": -1,
            "schema_compatibility_strategy": "UNDEFINED",
            "schema_validation_enforced": false,
            "subscription_types_enabled": [],
            "properties": {},
            "encryption_required": false,
            "subscription_auth_mode": "None",
        });
        let (owners, topics, series, woken) = Default::default();
        Self { name, policies, bundles: Bundles::even(bundles), owners, topics, series, woken }
    }

    pub fn boundaries(&self) -> Value {
        let bounds = self.bundles.ranges().map(BundleRange::lower).chain([u32::MAX]);
        json!({"boundaries": bounds.map(|bound| format!("{bound:#010x}")).collect::<Vec<_>>(), "numBundles": self.bundles.ranges().len()})
    }

    pub fn persistent(&self, local: &str) -> TopicName {
        TopicName::from_parts(true, &self.name, local)
    }

    fn series_name(&self, index: u32) -> TopicName {
        self.persistent(&format!("{}-{index:04}", self.series.stem))
    }

    /// The topic with this name, or the one that this is a partition of.
    pub fn topic(&self, name: &TopicName) -> Option<Cow<'_, Topic>> {
        if let Some(topic) = self.topics.get(&name.base()) {
            let has = |index: u32| match name.is_scalable() {
                true => topic.segments.get(index).is_some(),
                false => index < topic.partitions && !topic.missing.contains(&index),
            };
            return name.part_number().is_none_or(has).then_some(Cow::Borrowed(topic));
        }
        let index = name.local_name().rsplit_once('-')?.1.parse().ok()?;
        (index < self.series.count
            && self.series_name(index) == *name
            && !self.series.deleted.contains(name))
        .then(|| Cow::Owned(topic::derived(hash_of(name), self.series.scale, self.series.marked)))
    }

    pub fn topic_mut(&mut self, name: &TopicName) -> Option<&mut Topic> {
        let current = self.topic(name)?.into_owned();
        Some(self.topics.entry(name.base()).or_insert(current))
    }

    /// The names under which a topic is loaded: its own, or those of its partitions.
    pub fn names_of(name: &TopicName, topic: &Topic) -> Vec<TopicName> {
        match topic.partitions {
            _ if name.is_scalable() && name.part_number().is_none() => {
                (0..).zip(&topic.segments.0).map(|(id, own)| name.segment(own.keys, id)).collect()
            }
            count if count > 0 && name.part_number().is_none() => {
                let existing = (0..count).filter(|index| !topic.missing.contains(index));
                existing.map(|index| name.partition(index)).collect()
            }
            _ => vec![name.clone()],
        }
    }

    pub fn parts(&self, range: BundleRange) -> impl Iterator<Item = Part<'_>> {
        let stored = self.topics.iter().flat_map(|(name, topic)| {
            Self::names_of(name, topic).into_iter().map(move |name| Part {
                hash: hash_of(&name),
                name,
                topic: Cow::Borrowed(topic),
            })
        });
        let by_hash = self.series.by_hash.get_or_init(|| {
            let mut hashes: Vec<(u32, u32)> = (0..self.series.count)
                .map(|index| (hash_of(&self.series_name(index)), index))
                .collect();
            hashes.sort_unstable();
            hashes
        });
        let within = by_hash
            .iter()
            .skip(by_hash.partition_point(|(hash, _)| *hash < range.lower()))
            .take_while(move |(hash, _)| range.contains(*hash));
        let derived = within.map(|&(hash, index)| Part {
            name: self.series_name(index),
            hash,
            topic: Cow::Owned(topic::derived(hash, self.series.scale, self.series.marked)),
        });
        stored.filter(move |part| range.contains(part.hash)).chain(derived.filter(|part| {
            !self.topics.contains_key(&part.name) && !self.series.deleted.contains(&part.name)
        }))
    }

    /// The loaded topics of an owned bundle.
    pub fn loaded(&self, range: BundleRange) -> impl Iterator<Item = Part<'_>> {
        self.parts(range).filter(|part| part.topic.has_clients() || self.woken.contains(&part.name))
    }

    pub fn load_all(&mut self, range: BundleRange) {
        let idle =
            self.parts(range).filter(|part| part.name.is_persistent() && !part.topic.has_clients());
        let names: Vec<TopicName> = idle.map(|part| part.name).collect();
        self.woken.extend(names);
    }

    pub fn has_clients(&self, range: BundleRange) -> bool {
        self.parts(range).any(|part| part.topic.has_clients())
    }

    pub fn owner(&self, range: BundleRange) -> Option<usize> {
        self.owners.get(&range).map(|tenure| tenure.broker)
    }
}
