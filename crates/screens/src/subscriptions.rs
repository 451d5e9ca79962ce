//! Lists of subscriptions: the cluster's, a topic's, and the Overview's worst.

use crate::columns::{ListColumn, Place, on_screen};
use crate::context::ScreenContext;
use crate::coverage::Marks;
use crate::history::with_trend;
use crate::list_view::ListView;
use crate::parts::{self, group, head, link, notice, sentence, table, text, topic_cell};
use crate::{failover, findings};
use pulsarscope_client::Error;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{Backlog, Finding, worked_off_in};
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::units::{age, count, rate, rounded, size};
use pulsarscope_history::Subject;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Cell, Column, Layout, LinkStyle, Refresh, Row, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_service::ranking::ListQuery;
use pulsarscope_service::selection::List;
use pulsarscope_service::subscriptions::{FIGURES, ranked};
use pulsarscope_survey::{SubscriptionSummary, Survey, SurveyFilter};
use std::collections::BTreeMap;

/// The backlog of a subscription that keeps up wobbles, which is no trend.
pub fn trend(backlog: u64, growth: Option<f32>, rate_out: f32) -> Option<String> {
    let growth = f64::from(growth?);
    if growth.abs() <= 0.01 * f64::from(rate_out) || growth.abs() < 0.05 {
        return Some("steady".to_owned());
    }
    let end = worked_off_in(backlog, growth).map(|left| format!(", gone in {}", age(left)));
    let arrow = if growth > 0.0 { "▲" } else { "▼" };
    Some(format!("{arrow} {}/s{}", rounded(growth.abs()), end.unwrap_or_default()))
}

pub fn age_cell(seconds: Option<u64>) -> Cell {
    Cell::measure(seconds.map(|seconds| seconds as f64), |seconds| age(seconds as u64 * 1000))
}

fn estimate(figure: Option<f64>, show: fn(f64) -> String) -> Cell {
    let prefix = if figure > Some(0.0) { "≈" } else { "" };
    Cell { prefix: prefix.to_owned(), ..Cell::measure(figure.map(f64::round), show) }
}

/// Findings by topic and subscription. One stuck topic can have thousands, and a row needs its own.
struct Known<'a>(BTreeMap<(&'a TopicName, &'a str), Vec<&'a Finding>>);

impl<'a> Known<'a> {
    fn of(findings: &'a [Finding]) -> Self {
        let mut known = Self(BTreeMap::new());
        for finding in findings {
            if let Some(key) = finding.topic.as_ref().zip(finding.subscription.as_deref()) {
                known.0.entry(key).or_default().push(finding);
            }
        }
        known
    }
}

fn row(
    cx: &ScreenContext<'_>,
    survey: &Survey,
    own: &SubscriptionSummary<'_>,
    known: &Known<'_>,
    last: Option<Cell>,
    marks: Marks,
) -> Row {
    let topic = own.topic();
    let found = || known.0.get(&(&topic, own.name)).into_iter().flatten().copied();
    let cause = found()
        .find(|finding| finding.code != Finding::CANNOT_TELL && !finding.code.starts_with("quota"))
        .map(|finding| findings::tag(finding, &finding.headline));
    let suspected = || own.suspicion.map(|suspicion| Tag::new(suspicion.label(), "from-unknown"));
    let name = Cell::link(own.name, links::subscription(&topic, own.name));
    let coverage = own.coverage();
    let current = |cell: Cell| match own.is_current {
        true => marks.marked(cell, Metric::Messages, &coverage),
        false => Cell::figure(None),
    };
    let delayed = found().map(|finding| finding.delayed).max().filter(|delayed| *delayed > 0);
    let delayed = delayed.map(|delayed| Tag::new(format!("{} not due", count(delayed)), ""));
    let backlog = Cell { tags: Vec::from_iter(delayed), ..Cell::count(own.backlog) };
    let subject = Subject::Subscription(topic.clone(), own.name.to_owned());
    let backlog = with_trend(backlog, &cx.screens.console.recorder.history, &subject);
    let [bytes, messages] = survey.size_of(own);
    let cells = [
        Some(name),
        Some(last.clone().map_or_else(
            || topic_cell(&topic),
            |_| Cell::plain(own.kind.name().unwrap_or("—"), "quiet"),
        )),
        Some(marks.marked(backlog, Metric::Backlog, &coverage)),
        Some(estimate(messages, Backlog::about)),
        Some(estimate(bytes, size)),
        Some(age_cell(found().find_map(|finding| finding.oldest_seconds))),
        Some(Cell {
            exact: own.growth.map(f64::from),
            ..Cell::figure(trend(own.backlog, own.growth, own.rate_out))
        }),
        Some(current(Cell::measure(Some(own.rate_out.into()), rate))),
        Some(current(Cell::count(own.unacked))),
        Some(current(Cell::count(own.consumers))),
        Some(Cell::plain(found().find_map(findings::quota_time).unwrap_or_default(), "figure")),
        Some(Cell::tags(cause.or_else(suspected).into_iter().collect())),
        last,
        marks.remark(own.is_current, &coverage),
    ];
    Row { key: format!("{topic} {}", own.name), cells: cells.into_iter().flatten().collect() }
}

fn columns(second: ListColumn) -> Vec<ListColumn> {
    let titles = [
        ("backlog", "Backlog"),
        ("trend", "Trend"),
        ("delivered", "Delivered"),
        ("unacked", "Unacked"),
        ("consumers", "Consumers"),
    ];
    let figures = titles.into_iter().zip(FIGURES);
    let mut figures: Vec<ListColumn> = figures
        .map(|((key, title), (sort, _))| ListColumn::figure(key, title).sorted_by(sort))
        .collect();
    let sizes = [("backlog-messages", "Messages"), ("backlog-bytes", "Size"), ("oldest", "Oldest")];
    figures.splice(1..1, sizes.map(|(key, title)| ListColumn::figure(key, title).exported_last()));
    let last = [ListColumn::figure("quota", "Quota full"), ListColumn::text("cause", "Cause")];
    let first = [ListColumn::text("subscription", "Subscription"), second];
    first.into_iter().chain(figures).chain(last).collect()
}

/// With the topics' names there is no room for every figure.
fn beside_topics(topic: ListColumn) -> Vec<ListColumn> {
    let place = |own: ListColumn| match own.key {
        Some("unacked") => ListColumn { place: Place::ExportOnly, ..own },
        Some("backlog-bytes") => ListColumn { place: Place::OnlyExportedLast, ..own },
        _ => own,
    };
    columns(topic).into_iter().map(place).collect()
}

pub fn worst(cx: &ScreenContext<'_>, known: &[Finding], most: usize) -> Block {
    let (known, marks, area) = (Known::of(known), Marks::of(cx), cx.guard.area());
    let query = ListQuery { sort: "backlog".to_owned(), limit: most, ..ListQuery::default() };
    let worst = ranked(cx.surveyor(), &area, &query, |survey, own| {
        (own.backlog > 0).then(|| row(cx, survey, own, &known, None, marks))
    });
    let columns = beside_topics(ListColumn::text("topic", "Topic"));
    let (columns, rows) = on_screen(&columns, worst.rows.flatten());
    let shortfall = marks.shortfall(Metric::Backlog, &cx.surveyor().survey().coverage(&area));
    let columns = columns.into_iter().map(|column| Column { sort: None, ..column }).collect();
    let table = table("Largest backlogs", columns, rows, "No report shows a backlog.");
    group(Layout::BareList, [table].into_iter().chain(shortfall).collect())
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let area = cx.area()?;
    cx.screens.console.await_topics().await;
    let checkup = cx.checkup();
    let known = Known::of(checkup.as_ref().map_or(&[], |checkup| &checkup.findings));
    let within = area.namespace().map(|name| {
        link(
            format!("in {name}"),
            cx.with(&[(Param::Namespace, ""), (Param::Topic, ""), (Param::Offset, "")]),
            LinkStyle::Dismiss,
        )
    });
    let marks = Marks::of(cx);
    let columns = beside_topics(ListColumn::name("topic", "Topic"))
        .into_iter()
        .chain(marks.column())
        .collect();
    let list_view = ListView::new("Subscriptions", columns, "No report shows a subscription.");
    let page = ranked(cx.surveyor(), &area, &cx.conditional_query(), |survey, own| {
        row(cx, survey, own, &known, None, marks)
    });
    let list = list_view
        .selecting(Some(List::Subscriptions))
        .tools(within.into_iter().collect(), Vec::new())
        .of_page(cx, page);
    let metric = Metric::parse(cx.text(Param::Sort)).unwrap_or(Metric::Messages);
    let shortfall = Some(metric)
        .filter(|_| !cx.text(Param::Sort).is_empty())
        .and_then(|metric| marks.shortfall(metric, &cx.surveyor().survey().coverage(&area)));
    let head =
        head("Subscriptions", vec![text("on topics that brokers have reported", TextStyle::Lead)]);
    Ok(parts::screen(
        Refresh::Live,
        [Some(head), shortfall, Some(list)].into_iter().flatten().collect(),
    ))
}

/// The tab of a topic's page.
pub async fn of_topic(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let topic = cx.topic()?;
    let inspection = cx.inspect(&topic).await?;
    let positions = failover::positions(cx, &topic).await.unwrap_or_default();
    let positions: BTreeMap<_, _> = positions
        .iter()
        .rev()
        .map(|position| (position.subscription.as_deref(), position))
        .collect();
    let known = Known::of(&inspection.findings);
    let replication = |own: &SubscriptionSummary<'_>| {
        positions.get(&Some(own.name)).map_or_else(
            || Cell::plain("—", "quiet"),
            |position| Cell::tags(failover::remarks(position)),
        )
    };
    let is_loaded = inspection.parts.iter().any(|part| part.loaded);
    let empty = if inspection.parts.iter().any(|part| part.figures.is_some()) {
        "It had no subscription at its broker's last report."
    } else if is_loaded {
        "The topic is loaded. Its subscriptions are listed once its broker has made its next report."
    } else {
        "The topic is not known to be loaded, and asking for its subscriptions would load it."
    };
    let marks = Marks::of(cx);
    let of = [(Param::Topic, &*topic.to_string())];
    let create = link("New…", links::task("create-subscription", &of), LinkStyle::Button);
    let others = vec![
        link("Failover readiness", links::to(Page::Failover, &[of[0]]), LinkStyle::Button),
        link("Unload subscriptions…", links::unload(&topic, ""), LinkStyle::Button),
    ];
    let tools = [create].into_iter().chain(parts::menu(others).filter(|_| !topic.is_scalable()));
    let load = (!is_loaded && inspection.failure.is_none())
        .then(|| link("Load the topic…", links::task("load-topic", &of), LinkStyle::Button));
    let list_view = ListView::new(
        "Subscriptions",
        [
            columns(ListColumn::text("type", "Type")),
            vec![ListColumn::text("replication", "Replication")],
            Vec::from_iter(marks.column()),
        ]
        .concat(),
        empty,
    );
    let page = ranked(
        cx.surveyor(),
        &SurveyFilter::Topic(topic.clone()),
        &cx.conditional_query(),
        |survey, own| row(cx, survey, own, &known, Some(replication(own)), marks),
    );
    let list = list_view
        .selecting(Some(List::Subscriptions))
        .tools(Vec::new(), load.into_iter().chain(tools).collect())
        .of_page(cx, page);
    let unanswered = inspection
        .failure
        .iter()
        .map(|error| notice(Tone::Warning, "Causes may be missing.", sentence(&error.to_string())));
    Ok(parts::screen(Refresh::Live, unanswered.chain([list]).collect()))
}
