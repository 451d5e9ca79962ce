//! Says which figures are old, and which sums and rankings leave something out.

use crate::columns::ListColumn;
use crate::context::ScreenContext;
use crate::parts::notice;
use pulsarscope_client::transport::lock;
use pulsarscope_core::internal::coverage::Coverage;
use pulsarscope_core::internal::load::{Load, Metric};
use pulsarscope_core::internal::units::{age, count};
use pulsarscope_protocol::screen::{Block, Cell, Tag, Tone};

/// Marks the figures of one list.
#[derive(Clone, Copy)]
pub struct Marks {
    now: u64,
    /// An export has bare numbers, so there the marks get a column of their own.
    is_export: bool,
}

impl Marks {
    pub fn of(cx: &ScreenContext<'_>) -> Self {
        Self { now: cx.now(), is_export: lock(&cx.export).is_some() }
    }

    fn age(self, coverage: &Coverage) -> Option<String> {
        Some(age(self.now.saturating_sub(coverage.made_after?)))
    }

    /// The current figure or the last known, as a lower bound if it leaves something out.
    pub fn cell(self, metric: Metric, current: Option<Load>, coverage: &Coverage) -> Cell {
        self.marked(Cell::metric(metric, coverage.complete(current, metric)), metric, coverage)
    }

    pub fn marked(self, mut cell: Cell, metric: Metric, coverage: &Coverage) -> Cell {
        if cell.exact.is_some() && coverage.left_out(metric) > 0 {
            cell.prefix = "≥ ".to_owned();
        }
        let old = self.age(coverage).filter(|_| Coverage::is_kept(metric));
        cell.tags.extend(old.map(|old| Tag::new(format!("{old} old"), "from-unknown")));
        cell
    }

    pub fn column(self) -> Option<ListColumn> {
        self.is_export.then(|| ListColumn::text("figures", "Figures"))
    }

    /// The cell of that column.
    pub fn remark(self, has_current: bool, coverage: &Coverage) -> Option<Cell> {
        let words = match (self.age(coverage), coverage.unknown) {
            (None, _) if !has_current => "none".to_owned(),
            (None, 0) => "current".to_owned(),
            (None, _) => "partial".to_owned(),
            (Some(old), 0) => format!("last known, up to {old} old"),
            (Some(old), _) => format!("partial, and last known, up to {old} old"),
        };
        self.is_export.then(|| Cell::plain(words, ""))
    }

    /// What a ranking by this metric lacks, and what in it is old.
    pub fn shortfall(self, metric: Metric, coverage: &Coverage) -> Option<Block> {
        let topics = |number: usize| match number {
            1 => "1 topic or partition".to_owned(),
            _ => format!("{} topics or partitions", count(number as u64)),
        };
        let lacking = Some(coverage.left_out(metric)).filter(|number| *number > 0).map(|number| {
            format!(
                "It lacks {} that no broker reports, since brokers report only what is loaded.",
                topics(number)
            )
        });
        let old = self.age(coverage).filter(|_| Coverage::is_kept(metric)).map(|old| {
            format!(
                "It has the last known figures of {}, up to {old} old.",
                topics(coverage.earlier)
            )
        });
        let headline = match (&lacking, &old) {
            (Some(_), _) => "This ranking is incomplete.",
            (None, Some(_)) => "Part of this ranking is old.",
            (None, None) => return None,
        };
        Some(notice(Tone::Info, headline, Vec::from_iter(lacking.into_iter().chain(old)).join(" ")))
    }
}
