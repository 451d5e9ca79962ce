//! Short ways to write blocks.

use pulsarscope_core::TopicName;
pub use pulsarscope_core::internal::units::sentence;
pub use pulsarscope_engine::names::strings;
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::screen::{
    Block, ButtonStyle, Cell, Column, Layout, LinkStyle, Refresh, Row, Screen, Table, TextStyle,
    Tone, links,
};

pub fn text(text: impl Into<String>, style: TextStyle) -> Block {
    Block::Text { text: text.into(), style }
}

pub fn link(text: impl Into<String>, href: String, style: LinkStyle) -> Block {
    Block::Link { text: text.into(), href, style, current: false }
}

pub fn heading(text: impl Into<String>) -> Block {
    Block::Heading { text: text.into(), minor: true }
}

pub fn notice(tone: Tone, headline: impl Into<String>, detail: impl Into<String>) -> Block {
    notice_with(tone, headline, detail, Vec::new())
}

pub fn notice_with(
    tone: Tone,
    headline: impl Into<String>,
    detail: impl Into<String>,
    beside: Vec<Block>,
) -> Block {
    Block::Notice { tone, headline: headline.into(), detail: detail.into(), beside }
}

pub fn group(layout: Layout, blocks: Vec<Block>) -> Block {
    landmark(layout, "", "", blocks)
}

fn landmark(layout: Layout, role: &str, label: &str, blocks: Vec<Block>) -> Block {
    Block::Group { layout, role: role.to_owned(), label: label.to_owned(), blocks }
}

/// Its label keeps its element, and so the focus, when groups change places.
pub fn labelled(layout: Layout, label: String, blocks: Vec<Block>) -> Block {
    landmark(layout, "group", &label, blocks)
}

pub fn region(layout: Layout, label: &str, blocks: Vec<Block>) -> Block {
    landmark(layout, "region", label, blocks)
}

pub fn navigation(layout: Layout, label: &str, links: Vec<Block>) -> Block {
    landmark(layout, "navigation", label, links)
}

pub fn card(title: &str, blocks: Vec<Block>) -> Block {
    region(Layout::Card, title, [vec![heading(title)], blocks].concat())
}

/// A card that a table fills, under its title and `tools`.
pub fn table_card(
    title: &str,
    tools: Vec<Block>,
    table: Block,
    below: impl IntoIterator<Item = Block>,
) -> Block {
    let toolbar = group(Layout::Toolbar, [vec![heading(title)], tools].concat());
    region(Layout::TableCard, title, [toolbar, table].into_iter().chain(below).collect())
}

pub fn table(label: &str, columns: Vec<Column>, rows: Vec<Row>, empty: impl Into<String>) -> Block {
    Block::Table(Table {
        label: label.to_owned(),
        columns,
        rows,
        empty: empty.into(),
        window: None,
    })
}

pub fn head(title: impl Into<String>, beside: Vec<Block>) -> Block {
    group(
        Layout::PageHead,
        [vec![Block::Heading { text: title.into(), minor: false }], beside].concat(),
    )
}

/// For a page's head: its main action, and the others in a menu.
pub fn actions(main: Option<Block>, others: Vec<Block>) -> Vec<Block> {
    [Some(text("", TextStyle::Spacer)), main, menu(others)].into_iter().flatten().collect()
}

/// A page can have only one.
pub fn menu(links: Vec<Block>) -> Option<Block> {
    (!links.is_empty()).then(|| landmark(Layout::Menu, "group", "More", links))
}

/// The pages above this one, as names and links.
pub fn trail(steps: Vec<(String, String)>) -> Block {
    navigation(
        Layout::Trail,
        "Breadcrumb",
        steps
            .into_iter()
            .map(|(name, href)| {
                link(name.strip_prefix("persistent://").unwrap_or(&name), href, LinkStyle::Plain)
            })
            .collect(),
    )
}

pub fn action(name: &str, query: View) -> String {
    query.with(Param::Do, name).suffix().split_off(1)
}

pub fn button(text: impl Into<String>, style: ButtonStyle, action: String) -> Block {
    Block::Button { text: text.into(), style, action }
}

pub fn topic_cell(topic: &TopicName) -> Cell {
    Cell {
        prefix: format!("{}/", topic.namespace()),
        full_name: Some(topic.to_string()),
        ..Cell::link(topic.local_name(), links::topic(topic))
    }
}

pub fn screen(refresh: Refresh, blocks: Vec<Block>) -> Screen {
    Screen { blocks, refresh, memory: String::new() }
}

/// A table's rows, known by their first cell.
pub fn rows(cells: impl IntoIterator<Item = Vec<Cell>>) -> Vec<Row> {
    let mut seen = std::collections::BTreeMap::<String, usize>::new();
    let row = |cells: Vec<Cell>| {
        let name =
            cells.first().map(|cell| format!("{}{}", cell.prefix, cell.text)).unwrap_or_default();
        let twins = seen.entry(name.clone()).or_default();
        *twins += 1;
        Row { key: format!("{name} {twins}"), cells }
    };
    cells.into_iter().map(row).collect()
}

/// Columns of text, then columns of figures, then more of text.
pub fn columns(before: &[&str], figures: &[&str], after: &[&str]) -> Vec<Column> {
    let plain =
        |titles: &[&str]| titles.iter().map(|title| Column::plain(title)).collect::<Vec<_>>();
    [plain(before), figures.iter().map(|title| Column::figure(title)).collect(), plain(after)]
        .concat()
}

/// A link at the end of a row.
pub fn row_action(label: &str, href: String) -> Cell {
    Cell { class: links::class("row-action", label, &href), ..Cell::link(label, href) }
}

/// Names and their values, one pair to a line.
pub fn facts(pairs: Vec<(&str, String)>) -> Block {
    group(
        Layout::Facts,
        pairs
            .into_iter()
            .flat_map(|(name, value)| [text(name, TextStyle::Quiet), text(value, TextStyle::Plain)])
            .collect(),
    )
}

/// The fields of a JSON object.
pub fn entries(object: &serde_json::Value) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    object.as_object().into_iter().flatten()
}

/// Why an action is not offered, and what to do instead.
pub fn barred(why: &str) -> Block {
    notice(
        Tone::Info,
        "You cannot do this:",
        format!("{why}. Pass the command, or this page's link, to an administrator."),
    )
}
