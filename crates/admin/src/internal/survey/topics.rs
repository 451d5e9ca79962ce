//! One namespace's topics: the listed names joined with the brokers' figures.

use crate::internal::figures::{BundleReport, TopicFigures};
use pulsarscope_core::internal::load::{self, Load};
use pulsarscope_core::internal::{is_internal_topic, split_partition, topic_hash};
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};

#[derive(Debug)]
pub struct Figures {
    pub slot: usize,
    /// Figures lapse when their broker's next report lacks them, with no need to find them.
    pub report: u32,
    pub topic: TopicFigures,
}

/// A topic that is not partitioned, or one partition.
#[derive(Debug)]
pub struct TopicRecord {
    /// The local name without its partition suffix.
    pub base: Box<str>,
    pub persistent: bool,
    pub partition: Option<u32>,
    /// A point within its bundle: its hash, or under another assigner what a broker reported.
    pub position: Option<u32>,
    listed: bool,
    /// Whether it is Pulsar's own. This and the next spare a scan a look at every name.
    pub internal: bool,
    /// Whether `base` is in lower case already.
    pub folded: bool,
    pub figures: Option<Figures>,
}

type Key<'a> = (&'a str, bool, Option<u32>);

impl TopicRecord {
    fn new((base, persistent, partition): Key<'_>, position: Option<u32>) -> Self {
        Self {
            base: base.into(),
            persistent,
            partition,
            position,
            listed: false,
            internal: is_internal_topic(base),
            folded: base.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()),
            figures: None,
        }
    }

    fn key(&self) -> Key<'_> {
        (&self.base, self.persistent, self.partition)
    }

    pub fn name(&self, namespace: &NamespaceName) -> TopicName {
        let base = TopicName::from_parts(self.persistent, namespace, &*self.base);
        self.partition.map_or_else(|| base.clone(), |index| base.partition(index))
    }
}

fn key_of<'a>(namespace: &NamespaceName, full_name: &'a str) -> Option<Key<'a>> {
    let (domain, path) = full_name.split_once("://")?;
    let (base, partition) =
        split_partition(path.strip_prefix(namespace.as_str())?.strip_prefix('/')?);
    Some((base, domain == "persistent", partition))
}

/// Sorted, so that a topic's partitions stand together.
#[derive(Debug, Default)]
pub struct TopicTable {
    records: Vec<TopicRecord>,
    /// Whether the namespace's list of topics has been read.
    pub is_listed: bool,
    /// The topics that are not Pulsar's own, as last listed.
    pub own: usize,
    /// What each bundle carried in its broker's report, so that the map need not add up topics.
    pub(super) sums: Vec<Sum>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Sum {
    pub range: BundleRange,
    pub slot: usize,
    pub report: u32,
    pub load: Load,
}

impl TopicTable {
    pub fn records(&self) -> &[TopicRecord] {
        &self.records
    }

    /// Each topic with its partitions.
    pub fn topics(&self) -> impl Iterator<Item = &[TopicRecord]> {
        self.records.chunk_by(|a, b| {
            b.partition.is_some() && a.base == b.base && a.persistent == b.persistent
        })
    }

    /// The records of a topic's partitions, or the one record of a partition or plain topic.
    pub fn find(&self, topic: &TopicName) -> &[TopicRecord] {
        let (base, partition) = split_partition(topic.local_name());
        let order = |record: &TopicRecord| {
            let by_topic = (&*record.base, record.persistent).cmp(&(base, topic.is_persistent()));
            by_topic.then(if partition.is_some() {
                record.partition.cmp(&partition)
            } else {
                by_topic
            })
        };
        let found = self.records.partition_point(|r| order(r).is_lt())
            ..self.records.partition_point(|r| order(r).is_le());
        self.records.get(found).unwrap_or_default()
    }

    /// Changes the records with these keys, adding those that are missing.
    fn update<'a, T>(
        &mut self,
        items: impl Iterator<Item = (Key<'a>, T)>,
        mut change: impl FnMut(&mut TopicRecord, T),
    ) {
        let known = self.records.len();
        for (key, item) in items {
            let found = self
                .records
                .get(..known)
                .unwrap_or_default()
                .binary_search_by(|record| record.key().cmp(&key));
            let index = found.unwrap_or_else(|_| {
                self.records.push(TopicRecord::new(key, None));
                self.records.len() - 1
            });
            if let Some(record) = self.records.get_mut(index) {
                change(record, item);
            }
        }
        if self.records.len() > known {
            self.records.sort_by(|a, b| a.key().cmp(&b.key()));
            self.records.dedup_by(|a, b| a.key() == b.key());
        }
    }

    /// Takes the list of persistent topics. Others stay for as long as `is_current` figures name them.
    pub(super) fn set_listed(
        &mut self,
        namespace: &NamespaceName,
        names: &[String],
        hashed: bool,
        is_current: impl Fn(&Figures) -> bool,
    ) {
        self.records.iter_mut().for_each(|record| record.listed = false);
        self.update(
            names.iter().filter_map(|name| Some((key_of(namespace, name)?, name))),
            |record, name| {
                record.listed = true;
                if hashed {
                    record.position = Some(topic_hash(name));
                }
            },
        );
        self.records
            .retain(|record| record.listed || record.figures.as_ref().is_some_and(&is_current));
        self.records.shrink_to_fit();
        self.is_listed = true;
        self.own = self.topics().filter_map(<[_]>::first).filter(|first| !first.internal).count();
    }

    /// `earlier` is the number of the broker's last report, and the seconds since.
    pub(super) fn take_figures(
        &mut self,
        namespace: &NamespaceName,
        bundles: Vec<BundleReport>,
        slot: usize,
        report: u32,
        earlier: Option<(u32, f32)>,
    ) {
        for (range, topics) in &bundles {
            let load =
                load::total(topics.iter().map(|(_, topic)| Some(topic.load))).unwrap_or_default();
            self.sums.retain(|sum| !sum.range.overlaps(*range));
            self.sums.push(Sum { range: *range, slot, report, load });
        }
        let all = bundles.into_iter().flat_map(|(range, topics)| {
            topics.into_iter().map(move |(name, topic)| (name, (range, topic)))
        });
        let (names, topics): (Vec<String>, Vec<_>) = all.unzip();
        self.update(
            names.iter().zip(topics).filter_map(|item| Some((key_of(namespace, item.0)?, item))),
            |record, (name, (range, mut topic))| {
                let before = record
                    .figures
                    .as_ref()
                    .zip(earlier)
                    .filter(|(before, (last, _))| before.report == *last);
                if let Some((before, (_, seconds))) = before {
                    measure_growth(&mut topic, &before.topic, seconds);
                }
                record.figures = Some(Figures { slot, report, topic });
                if !record.position.is_some_and(|position| range.contains(position)) {
                    let hash = topic_hash(name);
                    record.position = Some(if range.contains(hash) { hash } else { range.lower() });
                }
            },
        );
    }
}

/// Our readings drift against the broker's, so one can repeat or skip a report. Averaging hides that.
fn measure_growth(topic: &mut TopicFigures, before: &TopicFigures, seconds: f32) {
    for (index, now) in topic.subscriptions.iter_mut().enumerate() {
        let in_place = before.subscriptions.get(index).filter(|then| then.name == now.name);
        let Some(then) =
            in_place.or_else(|| before.subscriptions.iter().find(|then| then.name == now.name))
        else {
            continue;
        };
        let latest = (now.backlog as f64 - then.backlog as f64) as f32 / seconds;
        now.growth = Some(then.growth.map_or(latest, |earlier| (earlier + latest) / 2.0));
    }
}
