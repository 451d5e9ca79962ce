//! The columns of a list. Each has a key, by which it is exported whatever its heading says.

use pulsarscope_core::internal::load::Metric;
use pulsarscope_protocol::screen::{Column, Row};

#[derive(Clone)]
pub struct ListColumn {
    /// `None` for a column of links, which no export has.
    pub key: Option<&'static str>,
    pub shown: Column,
    pub place: Place,
}

/// Programs read an export's columns by their position too, so those that are released keep theirs.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Everywhere,
    /// On the screen where it stands, and in an export after the others.
    ExportedLast,
    ExportOnly,
    /// Only in an export, after the others.
    OnlyExportedLast,
}

impl Place {
    pub fn is_last(self) -> bool {
        matches!(self, Self::ExportedLast | Self::OnlyExportedLast)
    }
}

/// A key and a heading.
type Keyed = (&'static str, &'static str);

impl ListColumn {
    pub fn text(key: &'static str, title: &str) -> Self {
        Self { key: Some(key), shown: Column::plain(title), place: Place::Everywhere }
    }

    /// The order that a list has by default.
    pub fn name(key: &'static str, title: &str) -> Self {
        Self::text(key, title).sorted_by("")
    }

    pub fn figure(key: &'static str, title: &str) -> Self {
        Self { key: Some(key), shown: Column::figure(title), place: Place::Everywhere }
    }

    pub fn metric(title: &str, metric: Metric) -> Self {
        let place = match metric {
            Metric::Messages => Place::ExportOnly,
            Metric::Published | Metric::Delivered => Place::ExportedLast,
            _ => Place::Everywhere,
        };
        Self { place, ..Self::figure(metric.key(), title).sorted_by(metric.key()) }
    }

    pub fn exported_last(self) -> Self {
        Self { place: Place::ExportedLast, ..self }
    }

    pub fn action(title: &str) -> Self {
        Self { key: None, shown: Column::plain(title), place: Place::Everywhere }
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

/// The rates in and out, after their sum.
pub const RATES: [(&str, Metric); 3] = [
    ("Messages", Metric::Messages),
    ("Published", Metric::Published),
    ("Delivered", Metric::Delivered),
];

/// Without the columns that only an export has.
pub fn on_screen(
    columns: &[ListColumn],
    rows: impl Iterator<Item = Row>,
) -> (Vec<Column>, Vec<Row>) {
    let is_shown =
        |column: &&ListColumn| matches!(column.place, Place::Everywhere | Place::ExportedLast);
    let shown = |row: Row| {
        let cells = row.cells.into_iter().zip(columns).filter(|(_, own)| is_shown(own));
        Row { cells: cells.map(|(cell, _)| cell).collect(), ..row }
    };
    (
        columns.iter().filter(is_shown).map(|own| own.shown.clone()).collect(),
        rows.map(shown).collect(),
    )
}
