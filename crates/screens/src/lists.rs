//! The cluster-wide lists of topics, namespaces and bundles.

use crate::columns::{ListColumn, RATES};
use crate::context::ScreenContext;
use crate::coverage::Marks;
use crate::history::with_trend;
use crate::list_view::ListView;
use crate::parts::{head, link, screen, text, topic_cell};
use pulsarscope_client::Error;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::coverage::Coverage;
use pulsarscope_core::internal::load::{Load, Metric};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::units::plural;
use pulsarscope_history::{History, Subject};
use pulsarscope_protocol::page::{Page, Param, ScreenName};
use pulsarscope_protocol::screen::{
    Block, Cell, LinkStyle, Refresh, Row, Screen, Tag, TextStyle, links,
};
use pulsarscope_protocol::views::{Bundle, Map, NamespaceRow, TopicRow};
use pulsarscope_service::lists;
use pulsarscope_service::ranking::Ranking;
use pulsarscope_service::selection::List;
use pulsarscope_survey::SurveyFilter;
use std::cell::RefCell;
use std::collections::BTreeSet;

const MAX_BROKERS_SHOWN: usize = 6;

type Figures = [(&'static str, Metric)];
const THROUGHPUT: (&str, Metric) = ("Throughput", Metric::Throughput);
const BACKLOG: (&str, Metric) = ("Backlog", Metric::Backlog);
const STORAGE: (&str, Metric) = ("Storage", Metric::Storage);
const CLIENTS: (&str, Metric) = ("Clients", Metric::Clients);
const OF_TOPICS: &Figures = &[THROUGHPUT, RATES[0], RATES[1], RATES[2], BACKLOG, STORAGE, CLIENTS];
const OF_NAMESPACES: &Figures = &[THROUGHPUT, BACKLOG, STORAGE];
const OF_BUNDLES: &Figures = &[("Topics", Metric::Topics), CLIENTS, THROUGHPUT, BACKLOG];

fn columns(first: Vec<ListColumn>, figures: &Figures) -> Vec<ListColumn> {
    first
        .into_iter()
        .chain(figures.iter().map(|(title, metric)| ListColumn::metric(title, *metric)))
        .collect()
}

fn cells(first: Vec<Cell>, figures: &Figures, load: Option<Load>) -> Vec<Cell> {
    first.into_iter().chain(figures.iter().map(|(_, metric)| Cell::metric(*metric, load))).collect()
}

/// The same, where a row can lack figures or have old ones.
fn marked_cells(
    figures: &Figures,
    load: Option<Load>,
    coverage: &Coverage,
    marks: Marks,
    trend: impl Fn(Cell) -> Cell,
) -> Vec<Cell> {
    let cell = |(_, metric): &(&str, Metric)| match marks.cell(*metric, load, coverage) {
        cell if *metric == Metric::Throughput => trend(cell),
        cell => cell,
    };
    figures.iter().map(cell).collect()
}

/// For a list that is sorted by a figure.
fn shortfall(cx: &ScreenContext<'_>, area: &SurveyFilter) -> Option<Block> {
    let metric = Metric::parse(cx.text(Param::Sort)).filter(|metric| *metric != Metric::Topics)?;
    let coverage = cx.surveyor().survey().coverage(area);
    Marks::of(cx).shortfall(metric, &coverage)
}

pub async fn topics(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let filter = cx.guard.topic_filter(&cx.view).await?;
    let within = filter.area.namespace().map(|name| {
        let everywhere =
            cx.with(&[(Param::Namespace, ""), (Param::Bundle, ""), (Param::Offset, "")]);
        link(
            format!("in {name} {}", cx.text(Param::Bundle)).trim_end(),
            everywhere,
            LinkStyle::Dismiss,
        )
    });
    let first = vec![
        ListColumn::name("topic", "Topic"),
        ListColumn::figure("partitions", "Partitions").sorted_by(lists::BY_PARTITIONS),
        ListColumn::text("brokers", "Brokers"),
        ListColumn::text("state", "State"),
    ];
    let marks = Marks::of(cx);
    let columns = columns(first, OF_TOPICS).into_iter().chain(marks.column()).collect();
    let list_view = ListView::new("Topics", columns, "There is no topic to show.")
        .tools(within.into_iter().collect(), Vec::new())
        .selecting(filter.bundle.is_none().then_some(List::Topics))
        .hiding("System topics");
    let page = lists::topics(cx.surveyor(), &cx.conditional_query(), &filter);
    let list = list_view.of_page(
        cx,
        page.map(move |row| topic_row(row, marks, &cx.screens.console.recorder.history)),
    );
    let create = link(
        "New topic…",
        links::task("create-topic", &[(Param::Namespace, cx.text(Param::Namespace))]),
        LinkStyle::Button,
    );
    let place = (Param::Namespace, cx.text(Param::Namespace));
    let others = [
        link("Clients", links::to(Page::Clients, &[place]), LinkStyle::Button),
        link(
            "Find by policy",
            links::to(Page::Settings, &[(Param::Tab, "ask"), place]),
            LinkStyle::Button,
        ),
    ];
    let head = head("Topics", crate::parts::actions(Some(create), others.into()));
    let blocks = [Some(head), shortfall(cx, &filter.area), Some(list)];
    Ok(screen(Refresh::Live, blocks.into_iter().flatten().collect()))
}

fn partitions_cell(row: &TopicRow) -> Cell {
    if let Some(segments) = row.segments {
        let words = plural(segments, "segment");
        return Cell {
            text: words,
            href: Some(links::parts_tab(&row.name)),
            ..Cell::count(segments as u64)
        };
    }
    if row.partitions == 0 {
        return Cell::plain("", "figure");
    }
    let mut cell = Cell::count(row.partitions as u64);
    if row.may_have_more {
        "at least ".clone_into(&mut cell.prefix);
    }
    if row.missing_partitions > 0 {
        cell.href = Some(links::topic_tab(&row.name, "partitions", &[]));
        cell.tags.push(Tag::new(format!("{} missing", row.missing_partitions), "warning"));
    }
    cell
}

fn topic_row(row: TopicRow, marks: Marks, history: &History) -> Row {
    let kinds = [
        (!row.name.is_persistent(), "non-persistent"),
        (row.name.is_scalable(), "scalable"),
        (row.name.is_system(), "system"),
    ];
    let tags =
        kinds.into_iter().filter(|(is, _)| *is).map(|(_, kind)| Tag::new(kind, "")).collect();
    let brokers = match row.brokers.as_slice() {
        [only] => Cell::tags(vec![Tag::broker(only)]),
        many if many.len() > MAX_BROKERS_SHOWN => Cell::plain(plural(many.len(), "broker"), ""),
        some => Cell::tags(some.iter().map(Tag::mark).collect()),
    };
    let names: Vec<&str> = row.brokers.iter().map(|broker| broker.label.as_str()).collect();
    let brokers = Cell { full_name: Some(names.join(", ")), ..brokers };
    let partitions = partitions_cell(&row);
    let first =
        vec![Cell { tags, ..topic_cell(&row.name) }, partitions, brokers, Cell::loaded(row.loaded)];
    let trend = |cell| with_trend(cell, history, &Subject::Topic(row.name.clone()));
    let figures = marked_cells(OF_TOPICS, row.load, &row.coverage, marks, trend);
    let remark = Vec::from_iter(marks.remark(row.load.is_some(), &row.coverage));
    Row { key: row.name.to_string(), cells: [first, figures, remark].concat() }
}

pub async fn namespaces(cx: &ScreenContext<'_>) -> Screen {
    cx.screens.console.await_topic_names().await;
    let create = link("New namespace…", links::task("create-namespace", &[]), LinkStyle::Button);
    let (head, area) = (
        head(
            "Namespaces",
            vec![
                text("", TextStyle::Spacer),
                link("Settings as code", links::page(Page::Settings), LinkStyle::Button),
                create,
            ],
        ),
        cx.guard.area(),
    );
    let blocks = [Some(head), shortfall(cx, &area), Some(namespaces_of(cx, &area))];
    screen(Refresh::Live, blocks.into_iter().flatten().collect())
}

pub fn namespaces_of(cx: &ScreenContext<'_>, area: &SurveyFilter) -> Block {
    let first = vec![
        ListColumn::name("namespace", "Namespace"),
        ListColumn::metric("Topics", Metric::Topics),
        ListColumn::figure("bundles-owned", "Bundles owned").sorted_by(lists::BY_BUNDLES),
    ];
    let marks = Marks::of(cx);
    let last = [Some(ListColumn::text("policies-it-sets", "Policies it sets")), marks.column()]
        .into_iter()
        .flatten();
    let columns = columns(first, OF_NAMESPACES).into_iter().chain(last).collect();
    let page = lists::namespaces(&cx.surveyor().survey(), area, &cx.conditional_query());
    ListView::new("Namespaces", columns, "There is no namespace to show.")
        .selecting(Some(List::Namespaces))
        .hiding("System namespaces")
        .of_page(
            cx,
            page.map(move |row| namespace_row(row, marks, &cx.screens.console.recorder.history)),
        )
}

fn namespace_row(row: NamespaceRow, marks: Marks, history: &History) -> Row {
    let owned = row.owned.map_or_else(|| "?".to_owned(), |owned| owned.to_string());
    let topics = row.topics.map_or_else(|| Cell::figure(None), |topics| Cell::count(topics as u64));
    let first = vec![
        Cell::link(row.name.as_str(), links::namespace(&row.name)),
        Cell { href: Some(links::topics_of(&row.name)), ..topics },
        Cell {
            href: Some(links::strip(&row.name)),
            ..Cell::figure(Some(format!("{owned} of {}", row.bundles)))
        },
    ];
    // Not parted by commas, since some titles have one.
    let last = row.problem.map_or_else(
        || Cell::plain(row.overrides.join(" · "), "quiet"),
        |problem| Cell::plain(problem, "problem"),
    );
    let trend = |cell| with_trend(cell, history, &Subject::Namespace(row.name.clone()));
    let figures = marked_cells(OF_NAMESPACES, row.load, &row.coverage, marks, trend);
    let remark = Vec::from_iter(marks.remark(row.load.is_some(), &row.coverage));
    Row { key: row.name.to_string(), cells: [first, figures, vec![last], remark].concat() }
}

/// The ownership page's table.
pub fn bundles(cx: &ScreenContext<'_>) -> Screen {
    let map = cx.guard.map_of(&cx.view);
    let empty = match cx.text(Param::Broker) {
        "" => "There is no namespace to show.",
        _ => "The selected broker owns none of these bundles.",
    };
    screen(
        Refresh::Live,
        vec![bundles_of(cx, &map, |columns| ListView::new("Bundles", columns, empty).unframed())],
    )
}

/// Only those of the view's broker, if it names one.
pub fn bundles_of(
    cx: &ScreenContext<'_>,
    map: &Map,
    list_view: impl FnOnce(Vec<ListColumn>) -> ListView,
) -> Block {
    let (query, only) = (cx.list_query(), cx.text(Param::Broker));
    let (metric, owner) = (Metric::parse(&query.sort), |bundle: &Bundle| {
        Some(&map.brokers.get(bundle.broker?)?.name)
    });
    let mut ranking = Ranking::new(&query, metric.is_some());
    for strip in map.namespaces.iter().filter(|strip| query.matches(strip.name.as_str())) {
        for bundle in strip
            .bundles
            .iter()
            .filter(|bundle| only.is_empty() || owner(bundle).is_some_and(|name| name.id == only))
        {
            ranking.offer(|_| Some(metric?.of(&bundle.load?)), (&strip.name, bundle));
        }
    }
    let row = |(namespace, bundle): (&NamespaceName, &Bundle)| {
        let key = links::bundle_key(namespace, bundle.range);
        let select = if cx.name == Some(ScreenName::Broker) {
            links::bundle(namespace, bundle.range)
        } else {
            cx.with(&[(Param::Bundle, &key)])
        };
        let class = if key == cx.text(Param::Bundle) { "name selected" } else { "name" };
        let first = vec![
            Cell::link(namespace.as_str(), links::namespace(namespace)),
            Cell { class: class.to_owned(), ..Cell::link(bundle.range.to_string(), select) },
            Cell::tags(vec![Tag::state(bundle.state)]),
            Cell::tags(
                owner(bundle)
                    .filter(|_| bundle.state != BundleState::Unknown)
                    .map(Tag::broker)
                    .into_iter()
                    .collect(),
            ),
        ];
        Row { key, cells: cells(first, OF_BUNDLES, bundle.load) }
    };
    let first = vec![
        ListColumn::name("namespace", "Namespace"),
        ListColumn::text("bundle", "Bundle"),
        ListColumn::text("state", "State"),
        ListColumn::text("owner", "Owner"),
    ];
    let shown = RefCell::new(BTreeSet::new());
    let page = ranking.finish().map(|entry| {
        shown.borrow_mut().insert(entry.0);
        row(entry)
    });
    let list = list_view(columns(first, OF_BUNDLES)).of_page(cx, page);
    cx.screens.console.notice_shown(|name| shown.borrow().contains(name));
    list
}
