//! What the brokers' current reports leave out, and what earlier ones said of it.

use super::{BrokerRecord, NamespaceRecord, Placement, Survey, SurveyFilter, TopicRecord};
use crate::BundleState;
use pulsarscope_core::internal::load::{Load, Metric};
use serde::{Deserialize, Serialize};

/// Of some topics or partitions. Backlog and storage stay as they are while a topic is not loaded,
/// so those of an earlier report are kept. Rates and clients are not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    /// How many no report has had.
    pub unknown: usize,
    /// How many only an earlier report had, and the earliest time at which that was made.
    pub earlier: usize,
    pub made_after: Option<u64>,
    pub backlog: u64,
    pub storage_bytes: u64,
}

impl Coverage {
    pub fn is_kept(metric: Metric) -> bool {
        matches!(metric, Metric::Backlog | Metric::Storage)
    }

    /// The current load, with the last known figures added if the metric is one that is kept.
    pub fn complete(&self, current: Option<Load>, metric: Metric) -> Option<Load> {
        let Self { backlog, storage_bytes, .. } = *self;
        let kept = Load { backlog, storage_bytes, ..Load::default() };
        let kept = (self.earlier > 0 && Self::is_kept(metric)).then_some(kept);
        pulsarscope_core::internal::load::total([current, kept])
    }

    /// How many are not in a sum of this metric.
    pub fn left_out(&self, metric: Metric) -> usize {
        self.unknown + if Self::is_kept(metric) { 0 } else { self.earlier }
    }

    /// Counts one that is in no current report.
    fn add_missing(&mut self, topic: &TopicRecord) {
        match &topic.figures {
            None => self.unknown += usize::from(!topic.emptied),
            Some(figures) => self.add(Self {
                unknown: 0,
                earlier: 1,
                made_after: Some(figures.made_after),
                backlog: figures.topic.load.backlog,
                storage_bytes: figures.topic.load.storage_bytes,
            }),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.unknown += other.unknown;
        self.earlier += other.earlier;
        self.made_after = [self.made_after, other.made_after].into_iter().flatten().min();
        self.backlog = self.backlog.saturating_add(other.backlog);
        self.storage_bytes = self.storage_bytes.saturating_add(other.storage_bytes);
    }
}

impl Survey {
    pub fn coverage_of_parts<'a>(
        &self,
        parts: impl Iterator<Item = (&'a TopicRecord, Option<&'a Placement>)>,
    ) -> Coverage {
        let mut coverage = Coverage::default();
        for (part, _) in parts.filter(|(part, placement)| self.load_of(part, *placement).is_none())
        {
            coverage.add_missing(part);
        }
        coverage
    }

    /// Of the topics that are not Pulsar's own.
    pub fn coverage_of(&self, record: &NamespaceRecord, placements: &[Placement]) -> Coverage {
        let own = record.topics.headed().filter(|(head, _)| !head.internal);
        let is_released = |placement: &Placement| {
            placement.state == BundleState::Unowned
                && self.sums(record).any(|sum| sum.range.overlaps(placement.range))
        };
        if placements.iter().any(is_released) {
            let placed = |part| (part, record.index_of(part).and_then(|at| placements.get(at)));
            return self.coverage_of_parts(own.flat_map(|(_, parts)| parts).map(placed));
        }
        // Otherwise the briefs tell, and most records need not be read.
        let reports: Vec<u32> = self.brokers.iter().map(BrokerRecord::report).collect();
        let mut coverage = Coverage::default();
        for (head, parts) in own {
            let briefs = record.topics.briefs().get(head.start as usize..).unwrap_or_default();
            for (part, brief) in parts.iter().zip(briefs) {
                match brief.is_current(&reports) {
                    true => {}
                    false if brief.has_figures() || head.partitioned => coverage.add_missing(part),
                    false => coverage.unknown += 1,
                }
            }
        }
        coverage
    }

    pub fn coverage(&self, area: &SurveyFilter) -> Coverage {
        let mut coverage = Coverage::default();
        for (_, record) in self.namespaces.iter().filter(|(name, _)| area.covers(name)) {
            let placements = self.placements(record);
            let placed = |part| (part, record.index_of(part).and_then(|at| placements.get(at)));
            coverage.add(match area {
                SurveyFilter::Topic(topic) => {
                    self.coverage_of_parts(record.topics.find(topic).iter().map(placed))
                }
                _ => self.coverage_of(record, &placements),
            });
        }
        coverage
    }
}
