//! What the brokers' current reports leave out of a sum.

use super::load::{self, Load, Metric};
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
        load::total([current, kept])
    }

    /// How many are not in a sum of this metric.
    pub fn left_out(&self, metric: Metric) -> usize {
        self.unknown + if Self::is_kept(metric) { 0 } else { self.earlier }
    }

    pub fn add(&mut self, other: Self) {
        self.unknown += other.unknown;
        self.earlier += other.earlier;
        self.made_after = [self.made_after, other.made_after].into_iter().flatten().min();
        self.backlog = self.backlog.saturating_add(other.backlog);
        self.storage_bytes = self.storage_bytes.saturating_add(other.storage_bytes);
    }
}
