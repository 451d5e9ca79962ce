//! The bundles as a table.

use super::Scene;
use crate::components::controls::{Window, pager, text};
use crate::components::table::{Cell, Column, Row, table};
use crate::components::tags::Tag;
use crate::links;
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_admin::BundleState;
use pulsarscope_core::internal::load::Metric;

const PAGE_SIZE: usize = 100;
const METRICS: [(&str, Metric); 4] = [
    ("Topics", Metric::Topics),
    ("Clients", Metric::Clients),
    ("Throughput", Metric::Throughput),
    ("Backlog", Metric::Backlog),
];

pub fn view(scene: Scene) -> AnyView {
    let app = app();
    let (sort, reverse, offset) =
        (app.parameter("sort"), app.parameter("reverse"), app.parameter("offset"));
    let page = Memo::new(move |_| {
        let (map, only) = (scene.map.data.get().unwrap_or_default(), scene.broker.get());
        let broker_of = |index: Option<usize>| {
            index.and_then(|index| map.brokers.get(index)).map(|broker| &broker.name)
        };
        let all = scene
            .strips(&map)
            .into_iter()
            .flat_map(|strip| strip.bundles.iter().map(move |bundle| (&strip.name, bundle)));
        let mut bundles: Vec<_> = all
            .filter(|(_, bundle)| {
                only.is_empty() || broker_of(bundle.broker).is_some_and(|broker| broker.id == only)
            })
            .collect();
        let (metric, reversed) = (Metric::parse(&sort.get()), !reverse.get().is_empty());
        match metric {
            // What is not known comes last, in either direction.
            Some(metric) => bundles.sort_by_key(|(_, bundle)| {
                bundle.load.map_or(i64::MAX, |load| {
                    (metric.of(&load) * if reversed { 100.0 } else { -100.0 }) as i64
                })
            }),
            None if reversed => bundles.reverse(),
            None => {}
        }
        let window = Window::at(&offset.get(), PAGE_SIZE, bundles.len());
        let rows =
            bundles.into_iter().skip(window.offset).take(PAGE_SIZE).map(|(namespace, bundle)| {
                let key = links::bundle_key(namespace, bundle.range);
                let owner =
                    broker_of(bundle.broker).filter(|_| bundle.state != BundleState::Unknown);
                let selected = if key == scene.bundle.get() { "name selected" } else { "name" };
                let cells = [
                    Cell::link(namespace.as_str(), links::namespace(namespace)),
                    Cell {
                        class: selected.to_owned(),
                        ..Cell::link(bundle.range.to_string(), app.link_with(&[("bundle", &key)]))
                    },
                    Cell::tags(vec![Tag::state(bundle.state)]),
                    Cell::tags(owner.map(Tag::broker).into_iter().collect()),
                ];
                Row {
                    key,
                    cells: cells
                        .into_iter()
                        .chain(METRICS.map(|(_, metric)| Cell::metric(metric, bundle.load)))
                        .collect(),
                }
            });
        (window, rows.collect::<Vec<_>>())
    });
    let names = [
        Column::name("Namespace"),
        Column::plain("Bundle"),
        Column::plain("State"),
        Column::plain("Owner"),
    ];
    let columns = names
        .into_iter()
        .chain(METRICS.map(|(title, metric)| Column::metric(title, metric)))
        .collect();
    let empty = text(move || {
        if scene.broker.get().is_empty() {
            scene.why_empty()
        } else {
            "The selected broker owns none of these bundles.".to_owned()
        }
    });
    let view = text(move || app.link_with(&[("bundle", "")]));
    vec![
        table("Bundles", columns, Signal::derive(move || Some(page.get().1)), view, empty),
        pager(Memo::new(move |_| page.with(|page| page.0))),
    ]
    .into_any()
}
