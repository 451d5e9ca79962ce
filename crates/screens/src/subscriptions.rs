//! Lists of subscriptions: the cluster's, a topic's, and the Overview's worst.

use crate::parts::{self, head, link, table, text, topic_cell};
use crate::sheet::Sheet;
use crate::visit::Visit;
use crate::{failover, findings};
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::console::ranking::{ListQuery, Ranking, Rows};
use pulsarscope_admin::internal::console::search::Search;
use pulsarscope_admin::internal::screen::{Block, Cell, Column, Refresh, Row, Screen, Tag, links};
use pulsarscope_admin::internal::survey::{Area, SubscriptionSummary, Survey};
use pulsarscope_core::internal::diagnosis::Finding;
use pulsarscope_core::internal::units::{rate, rounded};

type Figure = fn(&SubscriptionSummary<'_>) -> Option<f64>;

/// Each sortable column's key, title and figure.
const FIGURES: [(&str, &str, Figure); 5] = [
    ("backlog", "Backlog", |own| Some(own.backlog as f64)),
    ("growth", "Trend", |own| own.growth.map(f64::from)),
    ("rate", "Delivered", |own| Some(own.rate_out.into())),
    ("unacked", "Unacked", |own| Some(own.unacked as f64)),
    ("consumers", "Consumers", |own| Some(own.consumers.into())),
];

/// The backlog of a subscription that keeps up wobbles, which is no trend.
pub fn trend(own: &SubscriptionSummary<'_>) -> Option<String> {
    let growth = f64::from(own.growth?);
    Some(match growth.abs() <= 0.01 * f64::from(own.rate_out) || growth.abs() < 0.05 {
        true => "steady".to_owned(),
        false => format!("{} {}/s", if growth > 0.0 { "▲" } else { "▼" }, rounded(growth.abs())),
    })
}

fn row(own: &SubscriptionSummary<'_>, known: &[Finding], last: Option<Cell>) -> Row {
    let topic = own.topic();
    let found = || {
        known.iter().filter(|finding| {
            finding.topic.as_ref() == Some(&topic)
                && finding.subscription.as_deref() == Some(own.name)
        })
    };
    let cause = found()
        .find(|finding| finding.code != Finding::CANNOT_TELL && !finding.code.starts_with("quota"))
        .map(|finding| findings::tag(finding, &finding.headline));
    let suspected = || own.suspicion.map(|suspicion| Tag::new(suspicion.label(), "from-unknown"));
    let name = Cell::link(own.name, links::subscription(&topic, own.name));
    let cells = [
        Some(name),
        Some(last.clone().map_or_else(
            || topic_cell(&topic),
            |_| Cell::plain(own.kind.name().unwrap_or("—"), "quiet"),
        )),
        Some(Cell::count(own.backlog)),
        Some(Cell { exact: own.growth.map(f64::from), ..Cell::figure(trend(own)) }),
        Some(Cell::measure(Some(own.rate_out.into()), rate)),
        Some(Cell::count(own.unacked)),
        Some(Cell::count(own.consumers)),
        Some(Cell::plain(found().find_map(findings::quota_time).unwrap_or_default(), "figure")),
        Some(Cell::tags(cause.or_else(suspected).into_iter().collect())),
        last,
    ];
    Row { key: format!("{topic} {}", own.name), cells: cells.into_iter().flatten().collect() }
}

fn columns(second: &str, sortable: bool) -> Vec<Column> {
    let sorted =
        |column: Column, key: &str| Column { sort: sortable.then(|| key.to_owned()), ..column };
    let figures = FIGURES.map(|(key, title, _)| sorted(Column::figure(title), key));
    let names = [
        Column::plain("Subscription"),
        if second == "Topic" { sorted(Column::plain(second), "") } else { Column::plain(second) },
    ];
    names
        .into_iter()
        .chain(figures)
        .chain([Column::figure("Quota"), Column::plain("Cause")])
        .collect()
}

fn ranked<'a>(
    survey: &'a Survey,
    area: &Area,
    query: &ListQuery,
) -> Rows<'a, SubscriptionSummary<'a>> {
    let figure = FIGURES.iter().find(|(key, ..)| *key == query.sort).map(|(.., figure)| *figure);
    let mut ranking = Ranking::new(query, figure.is_some());
    for (name, record) in survey.namespaces.iter().filter(|(name, _)| area.covers(name)) {
        let search = Search::new(&query.words, name.as_str());
        survey.each_subscription_of(
            (name, record),
            area,
            |names| search.may_find(names),
            |own| {
                if search.finds(own.record, own.name) {
                    ranking.offer(|own| figure?(own), own);
                }
            },
        );
    }
    ranking.finish()
}

pub fn worst(visit: &Visit<'_>, known: &[Finding], most: usize) -> Block {
    let survey = visit.surveyor().survey();
    let query = ListQuery { sort: "backlog".to_owned(), limit: most, ..ListQuery::default() };
    let worst = ranked(&survey, &visit.guard.area(), &query).rows.filter(|own| own.backlog > 0);
    table(
        "Largest backlogs",
        columns("Topic", false),
        worst.map(|own| row(&own, known, None)).collect(),
        "No loaded topic has a backlog.",
    )
}

pub async fn screen(visit: &Visit<'_>) -> Result<Screen, Error> {
    let area = visit.area(&visit.query)?;
    visit.desk.console.await_topics().await;
    let known =
        visit.desk.checkup(visit.guard.area()).map(|checkup| checkup.findings).unwrap_or_default();
    let within = area.namespace().map(|name| {
        link(
            format!("in {name}"),
            visit.with(&[("namespace", ""), ("topic", ""), ("offset", "")]),
            "button dismiss",
        )
    });
    let sheet =
        Sheet::new("Subscriptions", columns("Topic", true), "No loaded topic has a subscription.");
    let survey = visit.surveyor().survey();
    let page = ranked(&survey, &area, &visit.list_query()).map(|own| row(&own, &known, None));
    let list = sheet.tools(within.into_iter().collect(), Vec::new()).of_page(visit, page);
    Ok(parts::screen(
        Refresh::Live,
        vec![head("Subscriptions", vec![text("on loaded topics", "quiet grow")]), list],
    ))
}

/// The tab of a topic's page.
pub async fn of_topic(visit: &Visit<'_>) -> Result<Screen, Error> {
    let topic = visit.topic()?;
    let inspection = visit.inspect(&topic).await?;
    let positions = failover::positions(visit, &topic).await.unwrap_or_default();
    let replication = |own: &SubscriptionSummary<'_>| {
        let position =
            positions.iter().find(|position| position.subscription.as_deref() == Some(own.name));
        position.map_or_else(
            || Cell::plain("—", "quiet"),
            |position| Cell::tags(failover::verdict(position)),
        )
    };
    let is_loaded = inspection.parts.iter().any(|part| part.figures.is_some());
    let empty = if is_loaded {
        "It has no subscription."
    } else {
        "The topic is not known to be loaded, and asking for its subscriptions would load it."
    };
    let of = [("topic", &*topic.to_string())];
    let tools = vec![
        link("New…", links::task("create-subscription", &of), "button"),
        link("Failover readiness", links::query(&[("page", "failover"), of[0]]), "button"),
        link("Unload subscriptions…", links::unload(&topic, ""), "button"),
    ];
    let load =
        (!is_loaded).then(|| link("Load the topic…", links::task("load-topic", &of), "button"));
    let sheet = Sheet::new(
        "Subscriptions",
        [columns("Type", true), vec![Column::plain("Replication")]].concat(),
        empty,
    );
    let survey = visit.surveyor().survey();
    let page = ranked(&survey, &Area::Topic(topic.clone()), &visit.list_query());
    let page = page.map(|own| row(&own, &inspection.findings, Some(replication(&own))));
    Ok(parts::screen(
        Refresh::Live,
        vec![sheet.tools(Vec::new(), load.into_iter().chain(tools).collect()).of_page(visit, page)],
    ))
}
