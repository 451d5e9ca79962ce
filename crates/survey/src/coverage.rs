//! What the brokers' current reports leave out, and what earlier ones said of it.

use crate::{NamespaceRecord, Placement, Survey, SurveyFilter, TopicRecord, is_latest};
use pulsarscope_core::internal::coverage::Coverage;
use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::ownership::BundleState;

/// Counts one that is in no current report.
fn add_missing(coverage: &mut Coverage, topic: &TopicRecord) {
    match &topic.figures {
        None => coverage.unknown += usize::from(!topic.is_emptied()),
        Some(figures) => {
            let Load { backlog, storage_bytes, .. } = figures.topic.load();
            let made_after = Some(figures.made_after);
            coverage.add(Coverage { unknown: 0, earlier: 1, made_after, backlog, storage_bytes });
        }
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
            add_missing(&mut coverage, part);
        }
        coverage
    }

    /// Of the topics that are not Pulsar's own.
    pub fn coverage_of(&self, record: &NamespaceRecord, placements: &[Placement]) -> Coverage {
        let table = &record.topics;
        let own = table.records().iter().filter(|part| !part.internal);
        let is_released = |placement: &Placement| {
            placement.state == BundleState::Unowned
                && self.sums(record).any(|sum| sum.range.overlaps(placement.range))
        };
        if placements.iter().any(is_released) {
            let placed = |part| (part, record.index_of(part).and_then(|at| placements.get(at)));
            return self.coverage_of_parts(own.map(placed));
        }
        if table.index.reported.keys().all(|source| is_latest(&self.brokers, *source)) {
            return Coverage { unknown: table.index.unreported, ..Coverage::default() };
        }
        let mut coverage = Coverage::default();
        let missing = own.filter(|part| self.figures_of(part).is_none());
        missing.for_each(|part| add_missing(&mut coverage, part));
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
