//! What a pass over a namespace's topics can know without reading their records, which is several
//! times quicker.

use crate::{Suspicion, TopicRecord};
use compact_str::CompactString;
use std::collections::{BTreeMap, BTreeSet};

/// A namespace with more names of subscriptions than this is searched record by record.
const MOST_NAMES: usize = 256;

/// A sieve for searches: which pairs of neighbouring bytes a name has in lower case, folded into 64 bits.
#[derive(Clone, Copy, Debug, Default)]
pub struct BigramFilter(u64);

impl BigramFilter {
    pub fn of(name: &str) -> Self {
        if name.is_ascii() { Self::of_bytes(name) } else { Self::of_bytes(&name.to_lowercase()) }
    }

    fn of_bytes(name: &str) -> Self {
        let lower = || name.bytes().map(|byte| u32::from(byte.to_ascii_lowercase()));
        let bit = |(first, second): (u32, u32)| {
            1 << ((first << 8 | second).wrapping_mul(0x9e37_79b1) >> 26)
        };
        Self(lower().zip(lower().skip(1)).map(bit).fold(0, |all, bit| all | bit))
    }

    /// A name that lacks one of a word's pairs cannot contain the word.
    pub fn may_contain(self, word: Self) -> bool {
        self.0 & word.0 == word.0
    }
}

/// Of one record.
#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    pairs: BigramFilter,
    /// How many records its topic has; 0 unless it is the first of them.
    parts: u32,
    shared: u8,
    internal: bool,
    /// `u8::MAX` for that many or more.
    subscriptions: u8,
    has_suspect: bool,
}

/// A topic with all its partitions.
#[derive(Clone, Copy)]
pub struct IndexedTopic<'a> {
    /// The index of its first record.
    pub start: u32,
    pub parts: &'a [TopicRecord],
    pub pairs: BigramFilter,
    /// How many ASCII characters at the start of its name are the same in the topic before.
    pub shared: u8,
    pub internal: bool,
    /// How many it has, if it is of one record and they are not too many.
    pub subscriptions: Option<u8>,
    entries: &'a [Entry],
}

impl IndexedTopic<'_> {
    #[inline]
    pub(super) fn has_suspect(&self) -> bool {
        self.entries.iter().any(|entry| entry.has_suspect)
    }
}

#[derive(Debug, Default)]
pub(super) struct TopicIndex {
    /// One for each record.
    entries: Vec<Entry>,
    /// Of the records that are not Pulsar's own: how many no report has had, and how many have
    /// their figures from each report, by its broker's slot and its number.
    pub unreported: usize,
    pub reported: BTreeMap<(usize, u32), usize>,
    /// It can have names that have gone since.
    names: BTreeSet<CompactString>,
}

impl TopicIndex {
    pub fn of(records: &[TopicRecord]) -> Self {
        let (mut entries, mut before) = (Vec::with_capacity(records.len()), "");
        for parts in records.chunk_by(|a, b| b.continues(a)) {
            let Some(first) = parts.first() else { continue };
            let same =
                first.base.bytes().zip(before.bytes()).take_while(|(a, b)| a == b && a.is_ascii());
            entries.push(Entry {
                pairs: BigramFilter::of(&first.base),
                parts: parts.len() as u32,
                shared: u8::try_from(same.count()).unwrap_or(u8::MAX),
                internal: first.internal,
                ..Entry::default()
            });
            entries.extend(parts.iter().skip(1).map(|_| Entry::default()));
            before = &first.base;
        }
        let mut index = Self { entries, ..Self::default() };
        records.iter().enumerate().for_each(|(at, record)| index.add(at, record));
        index
    }

    /// Before a record changes. `add` must follow.
    pub fn remove(&mut self, record: &TopicRecord) {
        match &record.figures {
            _ if record.internal || record.is_emptied() => {}
            None => self.unreported = self.unreported.saturating_sub(1),
            Some(figures) => match self.reported.get_mut(&figures.source()) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(self.reported.remove(&figures.source())),
            },
        }
    }

    pub fn add(&mut self, at: usize, record: &TopicRecord) {
        match &record.figures {
            _ if record.internal || record.is_emptied() => {}
            None => self.unreported += 1,
            Some(figures) => *self.reported.entry(figures.source()).or_default() += 1,
        }
        let subscriptions = record.subscriptions();
        if let Some(entry) = self.entries.get_mut(at) {
            entry.subscriptions = u8::try_from(subscriptions.len()).unwrap_or(u8::MAX);
            entry.has_suspect = subscriptions.iter().any(|own| Suspicion::of(own).is_some());
        }
        for own in subscriptions {
            if self.names.len() <= MOST_NAMES && !self.names.contains(own.name.as_str()) {
                self.names.insert(own.name.as_str().into());
            }
        }
    }

    pub fn subscription_names(&self) -> Option<&BTreeSet<CompactString>> {
        Some(&self.names).filter(|names| names.len() <= MOST_NAMES)
    }

    #[inline]
    pub fn topics<'a>(
        &'a self,
        records: &'a [TopicRecord],
    ) -> impl Iterator<Item = IndexedTopic<'a>> {
        let firsts = self.entries.iter().enumerate().filter(|(_, entry)| entry.parts > 0);
        firsts.map(|(start, entry)| {
            let all = start..start + entry.parts as usize;
            IndexedTopic {
                start: start as u32,
                parts: records.get(all.clone()).unwrap_or_default(),
                pairs: entry.pairs,
                shared: entry.shared,
                internal: entry.internal,
                subscriptions: Some(entry.subscriptions)
                    .filter(|count| entry.parts == 1 && *count < u8::MAX),
                entries: self.entries.get(all).unwrap_or_default(),
            }
        })
    }
}
