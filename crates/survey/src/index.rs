//! Small digests of the topic records. A pass over a million records waits for memory; one over these does not.

use crate::{Suspicion, TopicRecord};
use pulsarscope_core::internal::coverage::Coverage;
use pulsarscope_core::internal::load::Metric;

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

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A topic with all its partitions.
#[derive(Clone, Copy, Debug)]
pub struct TopicIndexEntry {
    pub pairs: BigramFilter,
    /// The index of its first record.
    pub start: u32,
    /// How many ASCII characters at the start of its name are the same in the topic before.
    pub shared: u8,
    pub internal: bool,
    pub partitioned: bool,
}

impl TopicIndexEntry {
    pub(super) fn all_of(records: &[TopicRecord]) -> Vec<Self> {
        let (mut heads, mut start, mut before) = (Vec::new(), 0, "");
        for parts in records.chunk_by(|a, b| b.continues(a)) {
            let Some(first) = parts.first() else { continue };
            let same =
                first.base.bytes().zip(before.bytes()).take_while(|(a, b)| a == b && a.is_ascii());
            heads.push(Self {
                pairs: BigramFilter::of(&first.base),
                start,
                shared: u8::try_from(same.count()).unwrap_or(u8::MAX),
                internal: first.internal,
                partitioned: first.is_partitioned(),
            });
            (start, before) = (start + parts.len() as u32, &first.base);
        }
        heads.shrink_to_fit();
        heads
    }
}

/// What one record is sorted by.
#[derive(Clone, Copy, Debug, Default)]
pub struct SortFigures {
    /// The broker's slot and the number of its report; 0 for a record with no figures.
    slot: u16,
    report: u32,
    /// `u8::MAX` for that many or more.
    subscriptions: u8,
    pub(super) has_suspect: bool,
    /// Of its subscriptions' names.
    pub pairs: BigramFilter,
    backlog: u64,
    storage_bytes: u64,
    throughput: f32,
    published: f32,
    delivered: f32,
    clients: u32,
}

impl SortFigures {
    pub(super) fn of(record: &TopicRecord) -> Self {
        let Some(figures) = &record.figures else { return Self::default() };
        let (load, subscriptions) = (&figures.topic.load, &figures.topic.subscriptions);
        Self {
            slot: figures.slot,
            report: figures.report.get(),
            pairs: subscriptions
                .iter()
                .map(|own| BigramFilter::of(&own.name))
                .fold(BigramFilter::default(), BigramFilter::and),
            subscriptions: u8::try_from(subscriptions.len()).unwrap_or(u8::MAX),
            has_suspect: subscriptions.iter().any(|own| Suspicion::of(own).is_some()),
            backlog: load.backlog,
            storage_bytes: load.storage_bytes,
            throughput: load.throughput() as f32,
            published: load.messages_in,
            delivered: load.messages_out,
            clients: load.clients(),
        }
    }

    #[inline]
    pub fn has_figures(&self) -> bool {
        self.report != 0
    }

    /// How many it has. `None` if they are too many.
    #[inline]
    pub fn subscriptions(&self) -> Option<usize> {
        (self.subscriptions < u8::MAX).then_some(self.subscriptions.into())
    }

    /// Of all its subscriptions together.
    #[inline]
    pub fn backlog(&self) -> u64 {
        self.backlog
    }

    /// Its producers and consumers.
    #[inline]
    pub fn clients(&self) -> u32 {
        self.clients
    }

    /// Whether it is from its broker's latest report. `reports` has their numbers, by slot.
    #[inline]
    pub fn is_current(&self, reports: &[u32]) -> bool {
        self.has_figures() && reports.get(usize::from(self.slot)) == Some(&self.report)
    }

    /// `None` unless it is current, or the last known of a metric that is kept.
    #[inline]
    pub fn figure(&self, reports: &[u32], metric: Metric) -> Option<f64> {
        let counts =
            if Coverage::is_kept(metric) { self.has_figures() } else { self.is_current(reports) };
        counts.then(|| match metric {
            Metric::Throughput => self.throughput.into(),
            Metric::Messages => f64::from(self.published) + f64::from(self.delivered),
            Metric::Published => self.published.into(),
            Metric::Delivered => self.delivered.into(),
            Metric::Backlog => self.backlog as f64,
            Metric::Storage => self.storage_bytes as f64,
            Metric::Clients => self.clients.into(),
            Metric::Topics => 1.0,
        })
    }
}
