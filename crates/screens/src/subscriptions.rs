//! Lists of subscriptions: the cluster's, a topic's, and the Overview's worst.

use crate::parts::{group, head, link, region, table, text, topic_cell};
use crate::visit::{PAGE_SIZE, Visit};
use crate::{failover, findings};
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::replication::Position;
use pulsarscope_admin::internal::screen::{
    Block, Cell, Column, Field, Input, Refresh, Row, Screen, Tag, links,
};
use pulsarscope_admin::internal::survey::{Area, SubscriptionSummary, Survey};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::Finding;
use pulsarscope_core::internal::split_partition;
use pulsarscope_core::internal::units::{count, plural, rate, rounded};

type Figure = fn(&SubscriptionSummary<'_>) -> Option<f64>;

/// Each sortable column's key, title and figure.
const FIGURES: [(&str, &str, Figure); 5] = [
    ("backlog", "Backlog", |own| Some(own.backlog as f64)),
    ("growth", "Trend", |own| own.growth.map(f64::from)),
    ("rate", "Delivered", |own| Some(own.rate_out.into())),
    ("unacked", "Unacknowledged", |own| Some(own.unacked as f64)),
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
        Some(Cell::figure(Some(count(own.backlog)))),
        Some(Cell::figure(trend(own))),
        Some(Cell::figure(Some(rate(own.rate_out.into())))),
        Some(Cell::figure(Some(count(own.unacked)))),
        Some(Cell::figure(Some(count(own.consumers)))),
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

/// The first `wanted` that match, in order, and how many do. Only they are held, not all.
fn top<'a>(
    survey: &'a Survey,
    area: &Area,
    words: &[String],
    order: (Option<Figure>, bool),
    wanted: usize,
) -> (Vec<SubscriptionSummary<'a>>, usize) {
    let (mut kept, mut total, mut name) = (Vec::new(), 0, String::new());
    let trim = |kept: &mut Vec<(f64, usize, SubscriptionSummary<'a>)>| {
        kept.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        kept.truncate(wanted);
        kept.last().filter(|_| kept.len() == wanted).map_or(f64::INFINITY, |last| last.0)
    };
    let mut bar = f64::INFINITY;
    survey.each_subscription(area, |own| {
        if !words.is_empty() {
            name.clear();
            name.extend(
                [own.namespace.as_str(), "/", &own.record.base, " ", own.name]
                    .into_iter()
                    .flat_map(str::chars)
                    .flat_map(char::to_lowercase),
            );
            if !words.iter().all(|word| name.contains(word)) {
                return;
            }
        }
        total += 1;
        // Figures descend and names ascend, until reversed. What is not known comes last.
        let rank = order.0.map_or(Some(total as f64), |figure| figure(&own).map(|value| -value));
        let rank = rank.map_or(f64::MAX, |rank| if order.1 { -rank } else { rank });
        if rank < bar {
            kept.push((rank, total, own));
        }
        if kept.len() >= 2 * wanted + 1000 {
            bar = trim(&mut kept);
        }
    });
    trim(&mut kept);
    (kept.into_iter().map(|(.., own)| own).collect(), total)
}

fn figure(key: &str) -> Option<Figure> {
    FIGURES.iter().find(|(own, ..)| *own == key).map(|(.., figure)| *figure)
}

pub fn worst(visit: &Visit<'_>, known: &[Finding], most: usize) -> Block {
    let survey = visit.surveyor().survey();
    let (worst, _) = top(&survey, &Area::Cluster, &[], (figure("backlog"), false), most);
    let rows =
        worst.iter().filter(|own| own.backlog > 0).map(|own| row(own, known, None)).collect();
    table("Largest backlogs", columns("Topic", false), rows, "No loaded topic has a backlog.")
}

pub async fn screen(visit: &Visit<'_>) -> Result<Screen, Error> {
    let area = Area::of(&visit.query)?;
    visit.desk.console.await_topics().await;
    let known = visit.desk.checkup().map(|checkup| checkup.findings).unwrap_or_default();
    let bare = |word: &str| split_partition(word.rsplit("://").next().unwrap_or(word)).0.to_owned();
    let words: Vec<String> = visit.text("q").to_lowercase().split_whitespace().map(bare).collect();
    let survey = visit.surveyor().survey();
    let order = (figure(visit.text("sort")), visit.query.flag("reverse"));
    let (found, total) =
        top(&survey, &area, &words, order, visit.number("offset").min(1 << 24) + PAGE_SIZE);
    let (offset, pager) = visit.pager(total);
    let rows =
        found.iter().skip(offset).take(PAGE_SIZE).map(|own| row(own, &known, None)).collect();
    let empty = if words.is_empty() {
        "No loaded topic has a subscription.".to_owned()
    } else {
        format!("No subscription matches “{}”.", visit.text("q"))
    };
    let filter = Block::Field(Field {
        label: "Filter subscriptions".to_owned(),
        input: Input::Search,
        ..Field::default()
    });
    let within = area.namespace().map(|name| {
        link(
            format!("in {name}"),
            visit.with(&[("namespace", ""), ("topic", ""), ("offset", "")]),
            "button dismiss",
        )
    });
    let list = [
        group("toolbar", [filter].into_iter().chain(within).collect()),
        table("Subscriptions", columns("Topic", true), rows, empty),
    ];
    let blocks = vec![
        head(
            "Subscriptions",
            vec![text(format!("{} on loaded topics", plural(total, "subscription")), "quiet grow")],
        ),
        region("card flush", "List", list.into_iter().chain(pager).collect()),
    ];
    Ok(Screen { blocks, refresh: Refresh::Live, memory: String::new() })
}

/// The tab of a topic's page.
pub async fn of_topic(visit: &Visit<'_>) -> Result<Screen, Error> {
    let topic = visit.text("topic").parse::<TopicName>()?.base();
    let console = &visit.desk.console;
    console.await_topics().await;
    let inspection =
        console.inspector.inspect(visit.client(), visit.surveyor(), &topic, true).await;
    let positions = failover::positions(visit, &topic).await.unwrap_or_default();
    let survey = visit.surveyor().survey();
    let order = (figure(visit.text("sort")), visit.query.flag("reverse"));
    let (found, total) = top(
        &survey,
        &Area::Topic(topic.clone()),
        &[],
        order,
        visit.number("offset").min(1 << 24) + PAGE_SIZE,
    );
    let (offset, pager) = visit.pager(total);
    let replication = |own: &SubscriptionSummary<'_>| {
        let position = positions
            .iter()
            .find(|position: &&Position| position.subscription.as_deref() == Some(own.name));
        position.map_or_else(
            || Cell::plain("—", "quiet"),
            |position| Cell::tags(failover::verdict(position)),
        )
    };
    let rows = found
        .iter()
        .skip(offset)
        .take(PAGE_SIZE)
        .map(|own| row(own, &inspection.findings, Some(replication(own))))
        .collect();
    let empty = if inspection.looks.is_empty() {
        "The topic is not known to be loaded, and asking for its subscriptions would load it."
    } else {
        "It has no subscription."
    };
    let tools = vec![
        text(plural(total, "subscription"), "quiet grow"),
        link(
            "Failover readiness",
            links::query(&[("page", "failover"), ("topic", &topic.to_string())]),
            "button",
        ),
        link("Unload subscriptions…", links::unload(&topic, ""), "button"),
    ];
    let list = [
        group("toolbar", tools),
        table(
            "Subscriptions",
            [columns("Type", true), vec![Column::plain("Replication")]].concat(),
            rows,
            empty,
        ),
    ];
    Ok(Screen {
        blocks: vec![region("card flush", "List", list.into_iter().chain(pager).collect())],
        refresh: Refresh::Live,
        memory: String::new(),
    })
}
