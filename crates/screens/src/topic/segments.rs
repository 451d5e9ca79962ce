//! A scalable topic's segments: along the keys and through time, and each with its bundle and broker.

use crate::columns::{ListColumn, RATES, keyed};
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{self, card, row_action, rows, text};
use pulsarscope_client::api::Api;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::scalable::{Layout, Segment};
use pulsarscope_core::internal::units::{age, count, percent};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Cell, Refresh, Screen, Span, Tag, TextStyle, colour_class, links,
};
use pulsarscope_protocol::views::{Location, Place};
use pulsarscope_service::locate;
use std::collections::BTreeMap;

const EPOCHS_DRAWN: usize = 12;
const FIGURES: [(&str, Metric); 4] =
    [RATES[0], RATES[1], ("Backlog", Metric::Backlog), ("Storage", Metric::Storage)];

fn place<'a>(location: &'a Location, segment: &Segment) -> Option<&'a Place> {
    let name = segment.name(&location.topic);
    location.places.iter().find(|place| place.name == name)
}

/// One row for each of the latest epochs. A segment reaches down to the epoch that sealed it.
fn picture(layout: &Layout, location: &Location, now: u64) -> Block {
    let begun: BTreeMap<u64, u64> =
        layout.segments.values().map(|own| (own.created_at_epoch, own.created_at_ms)).collect();
    let epochs = Vec::from_iter(begun.iter().skip(begun.len().saturating_sub(EPOCHS_DRAWN)));
    let row_of = |epoch: u64| epochs.partition_point(|(own, _)| **own < epoch);
    let span = |segment: &Segment| {
        let place = place(location, segment);
        let (broker, load) =
            (place.and_then(|own| own.broker.as_ref()), place.and_then(|own| own.load));
        let rows = row_of(segment.created_at_epoch)
            ..segment.sealed_at_epoch().map_or(epochs.len(), row_of);
        let figures = load.map(|load| match segment.is_active() {
            true => {
                format!("{} in · backlog {}", Metric::Published.show(&load), count(load.backlog))
            }
            false => format!("backlog {}", count(load.backlog)),
        });
        let detail = [broker.map(|own| own.label.clone()), figures].into_iter().flatten();
        (!rows.is_empty()).then(|| Span {
            name: segment.id.to_string(),
            detail: Vec::from_iter(detail).join(" · "),
            title: format!("Segment {}, {}, keys {}", segment.id, segment.state(), segment.keys),
            href: place
                .map(|own| links::bundle(own.name.namespace(), own.range))
                .unwrap_or_default(),
            class: format!(
                "{} {}",
                broker.map(colour_class).unwrap_or_default(),
                if segment.is_active() { "" } else { "ended" }
            ),
            left: segment.keys.offset() as f32,
            width: segment.keys.share() as f32,
            rows,
        })
    };
    let label = |(epoch, at): &(&u64, &u64)| {
        format!("{}, {} ago", layout.event(**epoch), age(now.saturating_sub(**at)))
    };
    Block::Spans {
        label: "Segments along the keys, and through time".to_owned(),
        rows: epochs.iter().map(label).collect(),
        spans: layout.segments.values().filter_map(span).collect(),
    }
}

fn row(layout: &Layout, location: &Location, segment: &Segment) -> Vec<Cell> {
    let (topic, id, place) =
        (location.topic.to_string(), segment.id.to_string(), place(location, segment));
    let state = Tag::new(segment.state(), if segment.is_active() { "good" } else { "" });
    let name = match segment.is_legacy() {
        true => Cell::link(&id, links::topic(&segment.name(&location.topic))),
        false => Cell::count(segment.id),
    };
    let keys = Cell::plain(format!("{} · {}", segment.keys, percent(segment.keys.share())), "name");
    let placed = place.map(|own| own.cells(links::bundle(own.name.namespace(), own.range)));
    let loaded = place.map(|own| Cell::loaded(own.loaded)).unwrap_or_default();
    let figures = FIGURES.map(|(_, metric)| Cell::metric(metric, place.and_then(|own| own.load)));
    let of = (Param::Topic, topic.as_str());
    let split = segment
        .keys
        .halves()
        .map(|_| links::task("split-segment", &[of, (Param::Field("segment"), &id)]));
    let merge = layout.next_to(segment).map(|next| {
        links::task(
            "merge-segments",
            &[of, (Param::Field("first"), &id), (Param::Field("second"), &next.id.to_string())],
        )
    });
    let actions = [("Split…", split), ("Merge…", merge)].map(|(label, href)| {
        href.filter(|_| segment.is_active()).map(|href| row_action(label, href)).unwrap_or_default()
    });
    let first = [Cell { class: "name".to_owned(), ..name }, keys, Cell::tags(vec![state])];
    first
        .into_iter()
        .chain(placed.unwrap_or_default())
        .chain([loaded])
        .chain(figures)
        .chain(actions)
        .collect()
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let topic: TopicName = cx.topic()?;
    if !topic.is_scalable() {
        return Err(Error::new(ErrorKind::InvalidInput, format!("{topic} is no scalable topic")));
    }
    cx.parts(&topic).await?;
    let location = locate(cx.surveyor(), &topic).await?;
    let known = cx.surveyor().survey().layout(&topic).cloned();
    let layout = match known {
        Some(layout) => layout,
        None => Api(cx.client()).layout(&topic).await?,
    };
    let mut segments: Vec<&Segment> = layout.segments.values().collect();
    segments.sort_by_key(|own| (!own.is_active(), own.keys));
    let columns = [
        ("segment", "Segment"),
        ("keys", "Keys"),
        ("state", "State"),
        ("bundle", "Bundle"),
        ("broker", "Broker"),
        ("loaded", "Loaded"),
    ];
    let figures = FIGURES.map(|(title, metric)| ListColumn::metric(title, metric));
    let columns =
        [keyed(&columns, &[], &[]), figures.into(), keyed(&[], &[], &["Split", "Merge"])].concat();
    let list = ListView::new("Segments", columns, "")
        .of_all(cx, rows(segments.iter().map(|own| row(&layout, &location, own))));
    let legend = "Key hashes run from left to right, and time from the top down. The colour is the broker's. Pulsar drops a sealed segment once it is consumed and past retention.";
    let drawn = card(
        "Splits and merges",
        vec![picture(&layout, &location, cx.now()), text(legend, TextStyle::Quiet)],
    );
    Ok(parts::screen(Refresh::Live, vec![text(location.spread(), TextStyle::Plain), drawn, list]))
}
