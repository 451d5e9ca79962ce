//! One namespace's topics: the listed names joined with the brokers' figures.

use crate::BrokerRecord;
use crate::index::{IndexedTopic, TopicIndex};
use crate::numbering::Order;
use crate::partitions::{Declared, PartitionCount};
use crate::segments::KnownLayout;
use compact_str::CompactString;
use pulsarscope_client::figures::{BundleReport, Growth, SubscriptionFigures, TopicFigures};
use pulsarscope_core::internal::load::{self, Load};
use pulsarscope_core::internal::scalable::{KeyRange, split_segment};
use pulsarscope_core::internal::{Domain, is_internal_topic, split_partition, topic_hash};
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::ops::Range;

const RECORDS_FETCHED: u32 = 512;

#[derive(Debug)]
pub struct Figures {
    pub(super) slot: u16,
    /// Figures lapse when their broker's next report lacks them, with no need to find them.
    pub(super) report: NonZeroU32,
    /// The earliest time at which that report can have been made.
    pub made_after: u64,
    pub topic: TopicFigures,
}

impl Figures {
    /// Their broker's.
    pub fn slot(&self) -> usize {
        self.slot.into()
    }

    /// Their broker's slot, and the number of its report.
    pub(super) fn source(&self) -> (usize, u32) {
        (self.slot(), self.report.get())
    }

    /// Whether they are from their broker's latest report.
    #[inline]
    pub(super) fn is_current(&self, brokers: &[BrokerRecord]) -> bool {
        crate::is_latest(brokers, self.source())
    }
}

/// Why a table has a record.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    /// The namespace's list of topics names it.
    List,
    /// Only a broker's report does.
    Report,
    /// A partition that the list has lost, while its broker's last report still has it.
    Deleted,
    /// It holds the place of a partitioned topic that has no partition left, or of a scalable one
    /// whose segments are not known yet.
    Emptied,
}

/// A topic that is not partitioned, one partition, or one segment.
#[derive(Debug)]
pub struct TopicRecord {
    /// The local name without its partition suffix.
    pub base: CompactString,
    /// Its topic's.
    pub kind: Domain,
    /// A partition's index, or a segment's id.
    pub partition: Option<u32>,
    /// A segment's.
    keys: KeyRange,
    /// A point within its bundle: its hash, or under another assigner what a broker reported.
    pub position: Option<u32>,
    source: Source,
    /// Whether it is Pulsar's own.
    pub internal: bool,
    /// Whether `base` is in lower case already.
    pub folded: bool,
    pub figures: Option<Figures>,
}

type Key<'a> = (&'a str, Domain, Option<u32>);

/// Finds a topic or a partition in its namespace again. It is far cheaper to make than a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TopicKey(CompactString, Domain, Option<u32>);

impl TopicKey {
    /// That of its topic, with all partitions.
    pub fn whole(self) -> Self {
        Self(self.0, self.1, None)
    }
}

impl TopicRecord {
    pub fn partition_key(&self) -> TopicKey {
        TopicKey(self.base.clone(), self.kind, self.partition)
    }

    fn new((base, kind, partition): Key<'_>) -> Self {
        Self {
            base: base.into(),
            kind,
            partition,
            keys: KeyRange::default(),
            position: None,
            source: Source::Report,
            internal: is_internal_topic(base),
            folded: base.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()),
            figures: None,
        }
    }

    /// Whether it is a further partition of that record's topic.
    pub fn continues(&self, before: &Self) -> bool {
        self.partition.is_some() && self.base == before.base && self.kind == before.kind
    }

    /// Whether it only holds the place of a topic that has no partition or segment.
    pub fn is_emptied(&self) -> bool {
        self.source == Source::Emptied
    }

    /// Whether there is such a topic, partition or segment, by the latest list.
    pub fn exists(&self) -> bool {
        matches!(self.source, Source::List | Source::Report)
    }

    /// Those of the last report that had it.
    #[inline]
    pub fn subscriptions(&self) -> &[SubscriptionFigures] {
        self.figures.as_ref().map_or(&[], |figures| &figures.topic.subscriptions)
    }

    /// Whether its topic has partitions or segments.
    pub fn is_partitioned(&self) -> bool {
        self.partition.is_some() || self.is_emptied()
    }

    /// Whether only a report names it, although the namespace's list would if it existed.
    pub(super) fn is_unlisted(&self) -> bool {
        self.source != Source::List
            && self.kind == Domain::Persistent
            && !self.is_partitioned()
            && !self.internal
    }

    pub fn is_persistent(&self) -> bool {
        self.kind != Domain::NonPersistent
    }

    pub fn is_scalable(&self) -> bool {
        self.kind == Domain::Scalable
    }

    fn key(&self) -> Key<'_> {
        (&self.base, self.kind, self.partition)
    }

    pub fn topic(&self, namespace: &NamespaceName) -> TopicName {
        TopicName::in_domain(self.kind, namespace, &*self.base)
    }

    pub fn name(&self, namespace: &NamespaceName) -> TopicName {
        match (self.topic(namespace), self.partition) {
            (topic, Some(id)) if self.is_scalable() => topic.segment(self.keys, id),
            (topic, Some(index)) => topic.partition(index),
            (topic, None) => topic,
        }
    }
}

/// With a segment's keys. `None` for a kind of topic that we do not know.
fn key_of<'a>(namespace: &NamespaceName, full_name: &'a str) -> Option<(Key<'a>, KeyRange)> {
    let (domain, path) = full_name.split_once(':')?;
    let local = path.strip_prefix("//")?.strip_prefix(namespace.as_str())?.strip_prefix('/')?;
    Some(match Domain::parse(domain)? {
        Domain::Scalable => ((local, Domain::Scalable, None), KeyRange::default()),
        Domain::Segment => {
            let (base, keys, id) = split_segment(local)?;
            ((base, Domain::Scalable, Some(id)), keys)
        }
        kind => {
            let (base, partition) = split_partition(local);
            ((base, kind, partition), KeyRange::default())
        }
    })
}

/// Sorted, so that a topic's partitions stand together.
#[derive(Debug, Default)]
pub struct TopicTable {
    records: Vec<TopicRecord>,
    pub(super) index: TopicIndex,
    pub(super) order: Order,
    /// Positions, each with its record's index, in order. A bundle's topics stand together here,
    /// which makes a report far quicker to file than a search by name.
    by_position: Vec<(u32, u32)>,
    /// Whether the namespace's list of topics has been read.
    pub is_listed: bool,
    /// Whether a report has ever shown a replicator here. If not, no pass need look for one.
    pub(super) has_replicators: bool,
    /// The topics that are not Pulsar's own.
    pub own: usize,
    /// What each bundle carried in its broker's report, so that the map need not add up topics.
    pub(super) sums: Vec<Sum>,
    /// The persistent topics that are partitioned, by local name.
    pub(super) declared: BTreeMap<CompactString, Declared>,
    /// The scalable topics, by local name.
    pub(super) layouts: BTreeMap<CompactString, KnownLayout>,
    /// Whether `layouts` is from a list of them.
    pub(super) has_layouts: bool,
    /// The full names of topics of a kind that we do not know, each with the report that has it.
    pub(super) unknown: BTreeMap<String, Option<(usize, u32)>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Sum {
    pub range: BundleRange,
    pub slot: usize,
    pub report: u32,
    pub made_after: u64,
    pub load: Load,
}

impl TopicTable {
    pub fn records(&self) -> &[TopicRecord] {
        &self.records
    }

    /// Each topic with its partitions.
    pub fn topics(&self) -> impl Iterator<Item = &[TopicRecord]> {
        self.indexed().map(|topic| topic.parts)
    }

    #[inline]
    pub fn indexed(&self) -> impl Iterator<Item = IndexedTopic<'_>> {
        self.index.topics(&self.records)
    }

    /// The same, for a pass that reads every record. One with branches waits for memory at each
    /// record, so a loop with none brings them into the cache first, some hundreds at a time.
    #[inline]
    pub fn indexed_to_read(&self, reads_all: bool) -> impl Iterator<Item = IndexedTopic<'_>> {
        let mut fetched = if reads_all { 0 } else { u32::MAX };
        self.indexed().inspect(move |topic| {
            if topic.start >= fetched {
                fetched = topic.start + RECORDS_FETCHED;
                let ahead = self.records.iter().skip(topic.start as usize);
                let ahead = ahead.take(RECORDS_FETCHED as usize);
                std::hint::black_box(ahead.filter(|record| record.figures.is_some()).count());
            }
        })
    }

    /// With some that have gone since. `None` if they are too many to keep.
    pub fn subscription_names(&self) -> Option<&BTreeSet<CompactString>> {
        self.index.subscription_names()
    }

    /// The index of the first record that `find` gives.
    pub fn start_of(&self, topic: &TopicName) -> u32 {
        let (base, partition) = topic.split();
        self.range_of((base, topic.kind(), partition)).start as u32
    }

    /// The records of a topic's partitions, or the one record of a partition or plain topic.
    pub fn find(&self, topic: &TopicName) -> &[TopicRecord] {
        let (base, partition) = topic.split();
        self.find_by((base, topic.kind(), partition))
    }

    pub fn at(&self, TopicKey(base, kind, partition): &TopicKey) -> &[TopicRecord] {
        self.find_by((base, *kind, *partition))
    }

    fn find_by(&self, key: Key<'_>) -> &[TopicRecord] {
        self.records.get(self.range_of(key)).unwrap_or_default()
    }

    fn range_of(&self, (base, kind, partition): Key<'_>) -> Range<usize> {
        let order = |record: &TopicRecord| {
            let by_topic = (&*record.base, record.kind).cmp(&(base, kind));
            by_topic.then(if partition.is_some() {
                record.partition.cmp(&partition)
            } else {
                by_topic
            })
        };
        self.records.partition_point(|r| order(r).is_lt())
            ..self.records.partition_point(|r| order(r).is_le())
    }

    /// `parts` are all of one topic's records. `None` if it is not partitioned.
    pub fn partition_count(&self, parts: &[TopicRecord]) -> Option<PartitionCount> {
        let last = parts.last().filter(|last| last.is_partitioned() && !last.is_scalable())?;
        let proven = last.partition.map_or(1, |index| index as usize + 1);
        let known = self.declared.get(&last.base).filter(|_| last.is_persistent());
        let declared =
            known.and_then(|known| known.count).map_or(proven, |count| proven.max(count as usize));
        Some(PartitionCount {
            declared,
            exact: known.is_some_and(|known| known.count.is_some()),
            // A non-persistent partition exists only while it is loaded, and a lone one has no siblings.
            missing: known.map_or(0, |_| declared.saturating_sub(existing(parts))),
        })
    }

    /// The partitioned topics whose count is to be asked for, and whether each visibly lacks some.
    pub(super) fn uncounted(&self) -> impl Iterator<Item = (&str, Declared, bool)> {
        self.declared.iter().filter_map(|(local, known)| {
            let parts = self.find_by((local, Domain::Persistent, None));
            let has_gaps = self.partition_count(parts)?.missing > 0;
            (known.count.is_none() || known.existing != existing(parts)).then_some((
                local.as_str(),
                *known,
                has_gaps,
            ))
        })
    }

    /// Without a count, the last one stays.
    pub(super) fn set_count(&mut self, topic: &TopicName, count: Option<u32>, now: u64) {
        let existing = existing(self.find(topic));
        if let Some(known) = self.declared.get_mut(topic.local_name()) {
            known.asked_at = Some(now);
            if count.is_some() {
                (known.count, known.existing) = (count, existing);
            }
        }
    }

    /// Takes the list of partitioned topics, ahead of `set_listed`.
    pub(super) fn set_partitioned(&mut self, namespace: &NamespaceName, names: &[String]) {
        let locals = names.iter().filter_map(|name| Some(key_of(namespace, name)?.0.0));
        let known = |local: &str| self.declared.get(local).copied().unwrap_or_default();
        self.declared = locals.map(|local| (local.into(), known(local))).collect();
    }

    /// Gives a record to each topic that has none for a part, so that it is listed all the same.
    fn hold_places(&mut self) {
        let partitioned = self.declared.keys().map(|local| (&**local, Domain::Persistent, None));
        let scalable = self.layouts.keys().map(|local| (&**local, Domain::Scalable, None));
        let emptied: Vec<TopicRecord> = partitioned
            .chain(scalable)
            .filter(|key| self.find_by(*key).is_empty())
            .map(|key| TopicRecord { source: Source::Emptied, ..TopicRecord::new(key) })
            .collect();
        if !emptied.is_empty() {
            self.records.extend(emptied);
            self.reorder();
        }
    }

    /// The index of a record among the first `sorted`, or else of a new one at the end.
    fn place(&mut self, (key, keys): (Key<'_>, KeyRange), hash: u32, sorted: usize) -> usize {
        let near = self
            .by_position
            .get(self.by_position.partition_point(|(position, _)| *position < hash));
        let hashed = near
            .map(|(_, index)| *index as usize)
            .filter(|index| self.records.get(*index).is_some_and(|record| record.key() == key));
        let by_name =
            || self.records.get(..sorted)?.binary_search_by(|record| record.key().cmp(&key)).ok();
        let index = hashed.or_else(by_name).unwrap_or_else(|| {
            self.records.push(TopicRecord::new(key));
            self.records.len() - 1
        });
        // A topic that is deleted and made again can give an id to other keys.
        self.records.get_mut(index).into_iter().for_each(|record| record.keys = keys);
        index
    }

    /// To be called when records have come or gone.
    fn reorder(&mut self) {
        self.order.end(&self.records);
        self.records.sort_by(|a, b| a.key().cmp(&b.key()));
        self.records.dedup_by(|later, earlier| {
            if earlier.is_emptied() && later.continues(earlier) {
                std::mem::swap(later, earlier);
                return true;
            }
            later.key() == earlier.key()
        });
        self.by_position = (0..)
            .zip(&self.records)
            .filter_map(|(index, record)| Some((record.position?, index)))
            .collect();
        self.by_position.sort_unstable();
        self.index = TopicIndex::of(&self.records);
        self.own = self.indexed().filter(|topic| !topic.internal).count();
    }

    /// Takes the list of persistent topics, and the segments of `layouts`. Others stay for as long
    /// as `is_current` figures name them.
    pub(super) fn set_listed(
        &mut self,
        namespace: &NamespaceName,
        names: &[String],
        hashed: bool,
        is_current: impl Fn(&Figures) -> bool,
    ) {
        let listed = self.records.iter_mut().filter(|record| !record.is_emptied());
        listed.for_each(|record| record.source = Source::Report);
        let (known, mut is_refilled) = (self.records.len(), false);
        self.records.reserve_exact(names.len().saturating_sub(known));
        self.unknown.retain(|_, report| report.is_some());
        let segments = self.segment_names(namespace);
        for name in names.iter().chain(&segments) {
            let Some(key) = key_of(namespace, name) else {
                self.unknown.insert(name.clone(), None);
                continue;
            };
            let hash = topic_hash(name);
            let index = self.place(key, hash, known);
            if let Some(record) = self.records.get_mut(index) {
                is_refilled |= record.is_emptied();
                record.source = Source::List;
                record.position = Some(hash).filter(|_| hashed).or(record.position);
            }
        }
        let is_kept = |record: &TopicRecord| {
            if record.source == Source::List {
                return true;
            }
            let has_figures = record.figures.as_ref().is_some_and(&is_current);
            match (record.is_scalable(), self.layouts.get(&record.base)) {
                (false, _) => {
                    has_figures || (record.is_emptied() && self.declared.contains_key(&record.base))
                }
                (true, Some(known)) => known.may_have(record.partition),
                // The token may not list scalable topics, or the topic is gone.
                (true, None) => has_figures && !self.has_layouts,
            }
        };
        if is_refilled || self.records.len() > known || !self.records.iter().all(is_kept) {
            self.order.end(&self.records);
            self.records.retain(is_kept);
            self.reorder();
        }
        for record in self.records.iter_mut().filter(|record| record.source == Source::Report) {
            let is_partition = record.kind == Domain::Persistent && record.partition.is_some();
            if is_partition && self.declared.contains_key(&record.base) {
                record.source = Source::Deleted;
            }
        }
        self.hold_places();
        self.records.shrink_to_fit();
        self.is_listed = true;
    }

    /// `earlier` is the number of the broker's last report, and the seconds since.
    pub(super) fn take_figures(
        &mut self,
        namespace: &NamespaceName,
        bundles: Vec<BundleReport<'_>>,
        slot: usize,
        report: u32,
        made_after: u64,
        earlier: Option<(u32, f32)>,
    ) {
        let known = self.records.len();
        self.unknown.retain(|_, source| source.is_none_or(|(own, _)| own != slot));
        for (range, topics) in bundles {
            let load =
                load::total(topics.iter().map(|(_, topic)| Some(topic.load()))).unwrap_or_default();
            self.sums.retain(|sum| !sum.range.overlaps(range));
            self.sums.push(Sum { range, slot, report, made_after, load });
            for (name, mut topic) in topics {
                let (Some(key), hash) = (key_of(namespace, &name), topic_hash(&name)) else {
                    self.unknown.insert(name.to_string(), Some((slot, report)));
                    continue;
                };
                let index = self.place(key, hash, known);
                let Some(record) = self.records.get_mut(index) else { continue };
                self.index.remove(record);
                if record.is_emptied() {
                    record.source = Source::Report;
                }
                self.has_replicators |= topic.replicators.is_some();
                let before = record
                    .figures
                    .as_ref()
                    .zip(earlier)
                    .filter(|(before, (last, _))| before.report.get() == *last);
                if let Some((before, (_, seconds))) = before {
                    measure_growth(&mut topic, &before.topic, seconds);
                }
                record.figures = NonZeroU32::new(report).map(|report| Figures {
                    slot: slot as u16,
                    report,
                    made_after,
                    topic,
                });
                // A new record is not counted yet, and `reorder` counts all again.
                self.index.add(index, record);
                if !record.position.is_some_and(|position| range.contains(position)) {
                    record.position = Some(if range.contains(hash) { hash } else { range.lower() });
                }
            }
        }
        if self.records.len() > known {
            self.reorder();
        }
    }
}

fn existing(parts: &[TopicRecord]) -> usize {
    parts.iter().filter(|part| part.partition.is_some() && part.exists()).count()
}

/// Our readings drift against the broker's, so one can repeat or skip a report. Averaging hides that.
fn measure_growth(topic: &mut TopicFigures, before: &TopicFigures, seconds: f32) {
    let growth = |now: u64, then: u64, earlier: Option<f32>| {
        let latest = (now as f64 - then as f64) as f32 / seconds;
        Some(earlier.map_or(latest, |earlier| (earlier + latest) / 2.0))
    };
    for (index, now) in topic.subscriptions.iter_mut().enumerate() {
        let in_place = before.subscriptions.get(index).filter(|then| then.name == now.name);
        let Some(then) =
            in_place.or_else(|| before.subscriptions.iter().find(|then| then.name == now.name))
        else {
            continue;
        };
        now.growth = Growth::of(growth(now.backlog, then.backlog, then.growth.rate()));
    }
    for now in topic.replicators.iter_mut().flat_map(|all| &mut all.0) {
        let then = before.replicators().iter().find(|then| then.cluster == now.cluster);
        now.growth = then.and_then(|then| growth(now.backlog, then.backlog, then.growth));
    }
}
