//! The cluster-wide lists. The console service searches, sorts and pages them.

use crate::components::controls::{
    Window, dynamic, filter, link, pager, system_toggle, text, title,
};
use crate::components::table::{Cell, Column, Row, table};
use crate::components::tags::Tag;
use crate::links;
use crate::live::{Role, live};
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_admin::internal::console::views::{NamespaceRow, Page, TopicRow};
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::units::{count, plural};
use serde::de::DeserializeOwned;

const PAGE_SIZE: usize = 50;
const MAX_BROKERS_SHOWN: usize = 8;

struct Words {
    title: &'static str,
    noun: &'static str,
    filter: &'static str,
    system: &'static str,
}

pub fn topics() -> AnyView {
    let columns = vec![
        Column::name("Topic"),
        Column::figure("Partitions"),
        Column::plain("Brokers"),
        Column::plain("State"),
        Column::metric("Throughput", Metric::Throughput),
        Column::metric("Messages", Metric::Messages),
        Column::metric("Backlog", Metric::Backlog),
        Column::metric("Storage", Metric::Storage),
        Column::metric("Clients", Metric::Clients),
    ];
    list(
        Words { title: "Topics", noun: "topic", filter: "Filter topics", system: "System topics" },
        columns,
        topic_row,
    )
}

fn topic_row(row: &TopicRow) -> Row {
    let kinds = [(!row.name.is_persistent(), "non-persistent"), (row.name.is_system(), "system")];
    let name = Cell {
        prefix: format!("{}/", row.name.namespace()),
        tags: kinds.into_iter().filter(|(is, _)| *is).map(|(_, kind)| Tag::new(kind, "")).collect(),
        ..Cell::link(row.name.local_name(), links::topic(&row.name))
    };
    let brokers = match row.brokers.as_slice() {
        [only] => Cell::tags(vec![Tag::broker(only)]),
        many if many.len() > MAX_BROKERS_SHOWN => Cell::plain(plural(many.len(), "broker"), ""),
        some => Cell::tags(some.iter().map(Tag::mark).collect()),
    };
    let partitions = Cell::plain(
        if row.partitions > 0 { count(row.partitions as u64) } else { String::new() },
        "figure",
    );
    let figures =
        [Metric::Throughput, Metric::Messages, Metric::Backlog, Metric::Storage, Metric::Clients]
            .map(|metric| Cell::metric(metric, row.load));
    Row {
        key: row.name.to_string(),
        cells: [name, partitions, brokers, Cell::loaded(row.loaded)]
            .into_iter()
            .chain(figures)
            .collect(),
    }
}

pub fn namespaces() -> AnyView {
    let columns = vec![
        Column::name("Namespace"),
        Column::metric("Topics", Metric::Topics),
        Column::figure("Bundles owned"),
        Column::metric("Throughput", Metric::Throughput),
        Column::metric("Backlog", Metric::Backlog),
        Column::metric("Storage", Metric::Storage),
        Column::plain("Policies it sets"),
    ];
    list(
        Words {
            title: "Namespaces",
            noun: "namespace",
            filter: "Filter namespaces",
            system: "System namespaces",
        },
        columns,
        namespace_row,
    )
}

fn namespace_row(row: &NamespaceRow) -> Row {
    let owned = row.owned.map_or_else(|| "?".to_owned(), |owned| owned.to_string());
    let cells = vec![
        Cell::link(row.name.as_str(), links::namespace(&row.name)),
        Cell {
            href: Some(links::topics_of(&row.name)),
            ..Cell::figure(row.topics.map(|topics| count(topics as u64)))
        },
        Cell {
            href: Some(links::strip(&row.name)),
            ..Cell::figure(Some(format!("{owned} of {}", row.bundles)))
        },
        Cell::metric(Metric::Throughput, row.load),
        Cell::metric(Metric::Backlog, row.load),
        Cell::metric(Metric::Storage, row.load),
        row.problem.as_ref().map_or_else(
            || Cell::plain(some_titles(&row.overrides), "quiet"),
            |problem| Cell::plain(problem, "problem"),
        ),
    ];
    Row { key: row.name.to_string(), cells }
}

/// Not parted by commas, since some titles have one.
fn some_titles(titles: &[String]) -> String {
    match titles.split_at_checked(3) {
        Some((first, rest @ [_, _, ..])) => format!("{} · {} more", first.join(" · "), rest.len()),
        _ => titles.join(" · "),
    }
}

fn list<T: DeserializeOwned + Send + Sync + 'static>(
    words: Words,
    columns: Vec<Column>,
    row: fn(&T) -> Row,
) -> AnyView {
    let app = app();
    let question = move || {
        let query = app.location.get().with("page", "").with("limit", &PAGE_SIZE.to_string());
        format!("{}s{}", words.noun, query.suffix())
    };
    let live = live::<Page<T>>(Role::Page, question);
    let page = Memo::new(move |_| {
        let page = live.data.get()?;
        Some(Page {
            rows: page.rows.iter().map(row).collect(),
            offset: page.offset,
            total: page.total,
            hidden: page.hidden,
        })
    });
    frame(words, columns, page, live.answered.into())
}

fn frame(
    words: Words,
    columns: Vec<Column>,
    page: Memo<Option<Page<Row>>>,
    view: Signal<String>,
) -> AnyView {
    let app = app();
    let (typed, within, bundle) =
        (app.parameter("q"), app.parameter("namespace"), app.parameter("bundle"));
    let window = Memo::new(move |_| {
        page.with(|page| {
            page.as_ref().map(|page| Window {
                offset: page.offset,
                size: PAGE_SIZE,
                total: page.total,
            })
        })
        .unwrap_or_default()
    });
    let hidden =
        Signal::derive(move || page.with(|page| page.as_ref().map_or(0, |page| page.hidden)));
    let total = text(move || {
        page.with(|page| page.as_ref().map(|page| plural(page.total, words.noun)))
            .unwrap_or_default()
    });
    let empty = text(move || match typed.get() {
        typed if typed.is_empty() => format!("There is no {} to show.", words.noun),
        typed => format!("No {} matches “{typed}”.", words.noun),
    });
    let scope = dynamic(move || {
        let namespace = Some(within.get()).filter(|namespace| !namespace.is_empty())?;
        let words = format!("in {namespace} {}", bundle.get());
        Some(link(
            app.link_with(&[("namespace", ""), ("bundle", ""), ("offset", "")]),
            words,
            "button dismiss",
        ))
    });
    let rows = Signal::derive(move || page.get().map(|page| page.rows));
    view! {
        <header class="page-head">{title(words.title)}<span class="quiet grow">{total}</span></header>
        <section class="card flush">
            <div class="toolbar">{filter(words.filter)}{scope}{system_toggle(words.system, hidden)}</div>
            {table(words.title, columns, rows, view, empty)}
            {pager(window)}
        </section>
    }
    .into_any()
}
