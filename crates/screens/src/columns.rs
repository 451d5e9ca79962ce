//! The columns of a list. Each has a key, by which it is exported whatever its heading says.

use pulsarscope_core::internal::load::Metric;
use pulsarscope_protocol::screen::Column;

#[derive(Clone)]
pub struct ListColumn {
    /// `None` for a column of links, which no export has.
    pub key: Option<&'static str>,
    pub shown: Column,
}

/// A key and a heading.
type Keyed = (&'static str, &'static str);

impl ListColumn {
    pub fn text(key: &'static str, title: &str) -> Self {
        Self { key: Some(key), shown: Column::plain(title) }
    }

    /// The order that a list has by default.
    pub fn name(key: &'static str, title: &str) -> Self {
        Self::text(key, title).sorted_by("")
    }

    pub fn figure(key: &'static str, title: &str) -> Self {
        Self { key: Some(key), shown: Column::figure(title) }
    }

    pub fn metric(title: &str, metric: Metric) -> Self {
        Self::figure(metric.key(), title).sorted_by(metric.key())
    }

    pub fn action(title: &str) -> Self {
        Self { key: None, shown: Column::plain(title) }
    }

    pub fn sorted_by(mut self, sort: &str) -> Self {
        self.shown.sort = Some(sort.to_owned());
        self
    }
}

/// Columns of text, then of figures, then of links.
pub fn keyed(texts: &[Keyed], figures: &[Keyed], actions: &[&str]) -> Vec<ListColumn> {
    let texts = texts.iter().map(|(key, title)| ListColumn::text(key, title));
    let figures = figures.iter().map(|(key, title)| ListColumn::figure(key, title));
    texts.chain(figures).chain(actions.iter().map(|title| ListColumn::action(title))).collect()
}
