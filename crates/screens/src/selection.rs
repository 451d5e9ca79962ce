//! The rows that are selected for a change. The selection is in the link, like the rest of a view.

use crate::context::ScreenContext;
use crate::parts::{group, link, text};
use pulsarscope_core::internal::units::count;
use pulsarscope_engine::bulk::Item;
use pulsarscope_engine::request::Subscription;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Block, Cell, Layout, LinkStyle, Row, TextStyle, links};
use pulsarscope_service::selection::List;
use std::collections::BTreeSet;

/// More would not fit into a link.
const MOST_BYTES: usize = 3000;
const ALL: &str = "all";
const NONE: &str = "none";

/// A name, or a topic's and a subscription's.
pub type RowKey = Vec<String>;

#[derive(Clone, Default)]
pub struct Selection {
    /// Whether it begins with every row that the page would choose.
    pub all: bool,
    /// The rows that were clicked since.
    pub toggled: BTreeSet<RowKey>,
}

pub fn key_of(item: &Item) -> RowKey {
    match item {
        Item::Namespace(name) => vec![name.to_string()],
        Item::Topic(topic) => vec![links::whole_name(topic)],
        Item::Subscription(own) => vec![links::whole_name(&own.topic), own.name.clone()],
    }
}

pub fn item_of(list: List, key: &[String]) -> Option<Item> {
    Some(match (list, key) {
        (List::Namespaces, [name]) => Item::Namespace(name.parse().ok()?),
        (List::Topics, [name]) => Item::Topic(name.parse().ok()?),
        (List::Subscriptions, [topic, name]) => {
            Item::Subscription(Subscription { topic: topic.parse().ok()?, name: name.clone() })
        }
        _ => return None,
    })
}

/// Pulsar's own have none.
fn item_in(list: List, row: &Row) -> Option<Item> {
    let name = &row.cells.first()?.text;
    let key = match list {
        List::Subscriptions => {
            vec![row.key.strip_suffix(name)?.strip_suffix(' ')?.to_owned(), name.clone()]
        }
        _ => vec![row.key.clone()],
    };
    let is_system = |item: &Item| {
        item.namespace().is_system() || matches!(item, Item::Topic(own) if own.is_system())
    };
    item_of(list, &key).filter(|item| !is_system(item))
}

impl Selection {
    /// `None` while nothing is being selected.
    pub fn of(cx: &ScreenContext<'_>) -> Option<Self> {
        let text = cx.view.get(Param::Chosen)?;
        let (all, toggled) = text.strip_prefix(ALL).map_or((false, text), |rest| (true, rest));
        // A link that is damaged selects nothing, rather than all.
        let toggled =
            if toggled.is_empty() { Ok(BTreeSet::new()) } else { serde_json::from_str(toggled) };
        Some(toggled.map(|toggled| Self { all, toggled }).unwrap_or_default())
    }

    pub fn everything() -> Self {
        Self { all: true, ..Self::default() }
    }

    pub fn text(&self) -> String {
        match (self.all, self.toggled.is_empty()) {
            (true, true) => ALL.to_owned(),
            (false, true) => NONE.to_owned(),
            (all, false) => {
                format!("{}{}", if all { ALL } else { "" }, serde_json::json!(self.toggled))
            }
        }
    }

    pub fn fits_link(&self) -> bool {
        self.text().len() <= MOST_BYTES
    }

    /// `is_usual` says whether "all" includes the row.
    pub fn has(&self, key: &RowKey, is_usual: bool) -> bool {
        (self.all && is_usual) != self.toggled.contains(key)
    }

    pub fn link(&self, cx: &ScreenContext<'_>) -> String {
        cx.with(&[(Param::Chosen, &self.text())])
    }

    /// A row's checkbox.
    pub fn cell(&self, cx: &ScreenContext<'_>, key: &RowKey, is_usual: bool, name: &str) -> Cell {
        let mut next = self.clone();
        if !next.toggled.remove(key) {
            next.toggled.insert(key.clone());
        }
        let (verb, class) =
            if self.has(key, is_usual) { ("Deselect", "pick picked") } else { ("Select", "pick") };
        match next.fits_link() {
            true => {
                Cell { href: Some(next.link(cx)), ..Cell::plain(format!("{verb} {name}"), class) }
            }
            false => Cell::plain(if self.has(key, is_usual) { "✓" } else { "" }, "quiet"),
        }
    }

    /// The row of a list, with its checkbox in front.
    pub fn before(&self, cx: &ScreenContext<'_>, list: List, mut row: Row) -> Row {
        let cell =
            item_in(list, &row).map(|item| self.cell(cx, &key_of(&item), true, &item.to_string()));
        row.cells.insert(0, cell.unwrap_or_default());
        row
    }

    /// What is selected of the `total` rows that match, and what can be done with that.
    pub fn toolbar(&self, cx: &ScreenContext<'_>, list: List, total: usize) -> Block {
        let (total, toggled) = (count(total as u64), count(self.toggled.len() as u64));
        let words = match (self.all, self.toggled.is_empty()) {
            (true, true) => format!("All {total} that match are selected."),
            (true, false) => format!("All that match are selected, but for {toggled}."),
            (false, true) => "Nothing is selected. A filter takes conditions, such as “backlog over 1,000, no consumers”.".to_owned(),
            (false, false) => format!("{toggled} selected."),
        };
        let other = match self.all {
            true => link("Select none", Self::default().link(cx), LinkStyle::Button),
            false => link(
                format!("Select all {total} that match"),
                Self::everything().link(cx),
                LinkStyle::Button,
            ),
        };
        let is_of_list = |param: Param<'_>| {
            matches!(param, Param::Tenant | Param::Namespace | Param::Topic | Param::Chosen)
                || (self.all && param == Param::Filter)
        };
        let view = cx
            .view
            .only(is_of_list)
            .with(Param::Page, Page::Bulk.key())
            .with(Param::Field("list"), list.key());
        let change = (self.all || !self.toggled.is_empty())
            .then(|| link("Change these…", links::href(view), LinkStyle::Primary));
        let done = link("Done", cx.with(&[(Param::Chosen, "")]), LinkStyle::Button);
        let blocks = [text(words, TextStyle::Lead), other].into_iter().chain(change).chain([done]);
        group(Layout::Toolbar, blocks.collect())
    }
}
