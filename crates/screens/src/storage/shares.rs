//! Storage by tenant, namespace and topic: a treemap, and a table with growth.

use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{card, rows, text};
use pulsarscope_core::internal::treemap::{Rect, layout};
use pulsarscope_core::internal::units::{age, percent, size};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_history::{Figure, Grid, MINUTE, Subject};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Block, Cell, Row, Span, TextStyle, links};
use pulsarscope_service::storage::TopicStorage;
use pulsarscope_survey::{Survey, SurveyFilter};
use std::collections::BTreeMap;

const MOST_TILES: usize = 120;
const MOST_ROWS: usize = 1000;
const HUES: usize = 8;
/// The picture is about this many times as wide as it is high.
const WIDTH: f64 = 3.2;
const HALF_HOUR: u64 = 1_800_000;

struct Share {
    name: String,
    subject: Subject,
    bytes: u64,
    parts: Vec<Share>,
}

impl Share {
    fn of(name: String, subject: Subject, mut parts: Vec<Self>) -> Self {
        let bytes = parts.iter().map(|part| part.bytes).sum();
        parts.retain(|part| part.bytes > 0);
        parts.sort_by_key(|part| std::cmp::Reverse(part.bytes));
        Self { name, subject, bytes, parts }
    }

    fn href(&self) -> String {
        match &self.subject {
            Subject::Tenant(name) => links::to(Page::Storage, &[(Param::Tenant, name)]),
            Subject::Namespace(name) => {
                links::to(Page::Storage, &[(Param::Namespace, name.as_str())])
            }
            Subject::Topic(name) => links::to(Page::Storage, &[(Param::Topic, &name.to_string())]),
            _ => links::page(Page::Storage),
        }
    }
}

/// What the brokers report, and what a scan has found in topics that they do not.
fn of_namespace(
    survey: &Survey,
    name: &NamespaceName,
    measured: &[TopicStorage],
    by_topic: bool,
) -> Share {
    let measured = measured.iter().filter(|own| own.topic.namespace() == name);
    let subject = Subject::Namespace(name.clone());
    if !by_topic {
        let loaded = survey.total(|own| own == name).map_or(0, |load| load.storage_bytes);
        let bytes = loaded + measured.map(TopicStorage::cold_bytes).sum::<u64>();
        return Share { name: name.to_string(), subject, bytes, parts: Vec::new() };
    }
    let mut topics = BTreeMap::<TopicName, u64>::new();
    for part in survey.namespaces.get(name).iter().flat_map(|record| record.topics.records()) {
        if let Some(load) = survey.load_of(part, None).filter(|load| load.storage_bytes > 0) {
            *topics.entry(part.topic(name)).or_default() += load.storage_bytes;
        }
    }
    topics.extend(measured.map(|own| (own.topic.clone(), own.bytes)));
    let share = |(topic, bytes): (TopicName, u64)| Share {
        name: topic.local_name().to_owned(),
        subject: Subject::Topic(topic),
        bytes,
        parts: Vec::new(),
    };
    Share::of(name.to_string(), subject, topics.into_iter().map(share).collect())
}

/// Two levels below the view's subject, or one for a namespace.
fn of_area(cx: &ScreenContext<'_>, area: &SurveyFilter, measured: &[TopicStorage]) -> Share {
    let survey = cx.surveyor().survey();
    let names = survey.namespaces.keys().filter(|name| area.contains(name) && !name.is_heartbeat());
    match (area.namespace(), cx.view.get(Param::Tenant)) {
        (Some(name), _) => of_namespace(&survey, name, measured, true),
        (None, Some(tenant)) => {
            let parts = names.map(|name| of_namespace(&survey, name, measured, true));
            Share::of(tenant.to_owned(), Subject::Tenant(tenant.to_owned()), parts.collect())
        }
        (None, None) => {
            let mut tenants = BTreeMap::<&str, Vec<Share>>::new();
            names.for_each(|name| {
                tenants
                    .entry(name.tenant())
                    .or_default()
                    .push(of_namespace(&survey, name, measured, false))
            });
            let tenant = |(name, parts): (&str, Vec<Share>)| {
                Share::of(name.to_owned(), Subject::Tenant(name.to_owned()), parts)
            };
            Share::of(String::new(), Subject::Cluster, tenants.into_iter().map(tenant).collect())
        }
    }
}

/// The largest parts of a share with their places, and the place of all the others.
fn divided(whole: &Share, area: Rect, most: usize) -> Vec<(Option<&Share>, u64, Rect)> {
    let mut parts =
        Vec::from_iter(whole.parts.iter().take(most).map(|part| (Some(part), part.bytes)));
    let rest = whole.bytes - parts.iter().map(|(_, bytes)| bytes).sum::<u64>();
    parts.extend((rest > 0).then_some((None, rest)));
    let places = layout(&Vec::from_iter(parts.iter().map(|(_, bytes)| *bytes as f64)), area);
    parts.into_iter().zip(places).map(|((part, bytes), place)| (part, bytes, place)).collect()
}

fn treemap(whole: &Share) -> Block {
    let span = |name: &str, within: &Share, href: String, bytes: u64, hue: usize, place: Rect| {
        let thousandths = |share: f64| (share * 1000.0).round() as usize;
        let is_tiny = place.width < 0.14 || place.height < 0.12;
        Span {
            name: name.to_owned(),
            detail: size(bytes as f64),
            title: if name.starts_with(&within.name) {
                name.to_owned()
            } else {
                format!("{name} in {}", within.name)
            },
            href,
            class: format!("share hue-{}{}", hue % HUES, if is_tiny { " tiny" } else { "" }),
            left: (place.x / WIDTH) as f32,
            width: (place.width / WIDTH) as f32,
            rows: thousandths(place.y)..thousandths(place.y + place.height),
        }
    };
    let mut spans = Vec::new();
    let area = Rect { width: WIDTH, height: 1.0, ..Rect::default() };
    for (hue, (group, bytes, place)) in divided(whole, area, MOST_TILES / 3).into_iter().enumerate()
    {
        let most =
            (MOST_TILES as f64 * bytes as f64 / whole.bytes as f64 / 3.0).ceil() as usize + 2;
        match group {
            None => spans.push(span("the rest", whole, whole.href(), bytes, hue, place)),
            // Colours tell groups apart, and topics of one namespace are none.
            Some(own) if own.parts.is_empty() => {
                spans.push(span(&own.name, whole, own.href(), bytes, 0, place))
            }
            Some(group) => {
                for (own, bytes, place) in divided(group, place, most) {
                    let (name, href) =
                        own.map_or(("the rest", group.href()), |own| (&own.name, own.href()));
                    spans.push(span(name, group, href, bytes, hue, place));
                }
            }
        }
    }
    // A tile of less than this cannot be seen, or hit.
    spans.retain(|own| own.width > 0.004 && own.rows.len() > 12);
    Block::Spans { label: "Storage by share".to_owned(), rows: Vec::new(), spans }
}

/// Since the first figure of the last day, by the history of what was loaded.
pub fn growth(cx: &ScreenContext<'_>, subject: &Subject) -> Cell {
    let known = |start: u64, step: u64, count: usize| {
        let series =
            cx.screens.console.recorder.history.series(subject, Grid { start, step, count });
        let times = (start..).step_by(step as usize);
        Vec::from_iter(
            times
                .zip(series.points)
                .filter_map(|(at, point)| Some((at, point?.get(Figure::Storage)?))),
        )
    };
    let half_hours = known((cx.now() / HALF_HOUR).saturating_sub(48) * HALF_HOUR, HALF_HOUR, 49);
    // The mean of a half hour that is partly filled stands for no time in particular.
    let minutes = |half_hour: Option<&(u64, f64)>| {
        half_hour.map_or(Vec::new(), |(at, _)| known(*at, MINUTE, 30))
    };
    let (earliest, latest) = (minutes(half_hours.first()), minutes(half_hours.last()));
    let ends = earliest.first().zip(latest.last()).filter(|(first, last)| first.0 < last.0);
    let Some((&(first, then), &(last, now))) = ends else { return Cell::figure(None) };
    let sign = if now < then { "−" } else { "+" };
    let words = format!("{sign}{} in {}", size((now - then).abs()), age(last - first));
    Cell { exact: Some(now - then), ..Cell::figure(Some(words)) }
}

/// The total, and the blocks that show how it is shared.
pub fn blocks(
    cx: &ScreenContext<'_>,
    area: &SurveyFilter,
    measured: &[TopicStorage],
) -> (u64, Vec<Block>) {
    let whole = of_area(cx, area, measured);
    let Some(largest) = whole.parts.first() else { return (0, Vec::new()) };
    let share = |own: &Share| own.bytes as f64 / whole.bytes as f64;
    let lead = format!(
        "{} holds the most: {}, or {}.",
        largest.name,
        size(largest.bytes as f64),
        percent(share(largest))
    );
    let mut blocks = vec![card("Where it is", vec![text(lead, TextStyle::Quiet), treemap(&whole)])];
    if area.namespace().is_none() {
        let row = |own: &Share| {
            vec![
                Cell::link(&own.name, own.href()),
                Cell::measure(Some(own.bytes as f64), size),
                Cell::measure(Some(share(own)), percent),
                Cell::figure(None),
            ]
        };
        let with_growth = |mut row: Row| {
            let own = whole
                .parts
                .iter()
                .find(|own| row.cells.first().is_some_and(|cell| cell.text == own.name));
            row.cells.splice(3.., own.map(|own| growth(cx, &own.subject)));
            row
        };
        let label = if cx.view.get(Param::Tenant).is_some() { "Namespaces" } else { "Tenants" };
        let mut columns =
            keyed(&[("name", "Name")], &[("storage", "Stored"), ("share", "Share")], &[]);
        // It is read only for the rows in sight, so it cannot sort.
        columns.push(crate::columns::ListColumn::text("growth", "Growth"));
        let all = rows(whole.parts.iter().take(MOST_ROWS).map(row));
        let finish = |row| {
            let mut row = with_growth(row);
            row.cells.iter_mut().skip(3).for_each(|cell| cell.class = String::new());
            row
        };
        blocks.push(ListView::new(label, columns, "").of_all_with(cx, all, finish));
    }
    (whole.bytes, blocks)
}
