//! A topic's page: its policies, and where its partitions are.

use super::policies::{Policies, comparison};
use crate::components::controls::{Window, dynamic, link, pager, switcher, text, title};
use crate::components::finder::finder;
use crate::components::notices::{Tone, notice, sentence};
use crate::components::table::{Cell, Column, Row, table};
use crate::components::tags::{Tag, tag, tags};
use crate::links;
use crate::live::{Live, Role, live};
use crate::state::{address_bar, app};
use leptos::prelude::*;
use pulsarscope_admin::BundleState;
use pulsarscope_admin::internal::console::views::{Location, Place};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::policy::Subject;
use pulsarscope_core::internal::units::plural;
use std::collections::BTreeSet;

const PAGE_SIZE: usize = 100;

pub fn page(topic: TopicName) -> AnyView {
    let app = app();
    let topic = topic.base();
    let question = format!("location{}", links::query(&[("topic", &topic.to_string())]));
    live::<()>(Role::Page, || "status".to_owned());
    let location = live::<Location>(Role::Detail, move || question.clone());
    let policies = Policies::read(Subject::Topic(topic.clone()));
    let (tab, other) = (app.parameter("tab"), app.parameter("with"));

    let partitions =
        Memo::new(move |_| location.data.get().map_or(0, |location| location.partitions));
    let kinds = [Some(topic.domain()), topic.is_system().then_some("system")]
        .into_iter()
        .flatten()
        .map(|kind| Tag::new(kind, ""));
    let count = dynamic(move || {
        Some(partitions.get())
            .filter(|count| *count > 0)
            .map(|count| tag(Tag::new(plural(count, "partition"), "")))
    });
    let content = dynamic(move || {
        let (tab, other) = (tab.get(), other.get());
        Some(untrack(|| match other.parse::<TopicName>() {
            _ if tab == "subscriptions" => crate::screen::view("topic-subscriptions"),
            _ if tab == "partitions" => places(location),
            _ if other.is_empty() => policies.view(),
            Ok(other) => comparison(policies, other),
            Err(error) => {
                notice(Tone::Danger, "Cannot compare.", sentence(&error.to_string()), None)
            }
        }))
    });
    let compared = |other: &TopicName| {
        links::href(
            address_bar().with("tab", "").with("show", "").with("with", &other.base().to_string()),
        )
    };
    view! {
        <nav class="trail" aria-label="Breadcrumb">
            {link(links::page("topics"), "topics", "")}" / "{link(links::namespace(topic.namespace()), topic.namespace().as_str(), "")}" /"
        </nav>
        <header class="page-head">
            {title(topic.local_name())}{tags(kinds.collect())}{count}
            <span class="grow"></span>
            {finder("compare", "Compare with another topic", false, compared)}
            {link(links::pinned(&topic), "Show on the map", "button")}
            {policies.copy_button()}
        </header>
        {switcher("tabs", "Topic", "tab", vec![("", "Policies".to_owned()), ("subscriptions", "Subscriptions".to_owned()), ("partitions", "Partitions".to_owned())])}
        {content}
    }
    .into_any()
}

/// A place's bundle, as a link to it on the map, and its owner.
pub fn place_cells(place: &Place, bundle_link: String) -> [Cell; 2] {
    let state = (place.state != BundleState::Owned).then(|| Tag::state(place.state));
    [
        Cell::link(place.range.to_string(), bundle_link),
        Cell::tags(place.broker.iter().map(Tag::broker).chain(state).collect()),
    ]
}

/// How a topic's partitions are spread.
pub fn spread(location: &Location) -> String {
    let bundles: BTreeSet<_> = location.places.iter().map(|place| place.range).collect();
    let brokers: BTreeSet<_> =
        location.places.iter().filter_map(|place| Some(place.broker.as_ref()?.slot)).collect();
    let on = if brokers.is_empty() {
        String::new()
    } else {
        format!(" on {}", plural(brokers.len(), "broker"))
    };
    let shared = if bundles.len() < location.places.len() {
        " Partitions in one bundle move together, and part only by a split."
    } else {
        ""
    };
    match location.partitions {
        _ if !location.exists => "No such topic is known. This is where it would be.".to_owned(),
        0 => "It is not partitioned.".to_owned(),
        all if all > location.places.len() => format!(
            "The first {} of {} are in {}{on}.{shared}",
            location.places.len(),
            plural(all, "partition"),
            plural(bundles.len(), "bundle")
        ),
        all => format!(
            "{} in {}{on}.{shared}",
            plural(all, "partition"),
            plural(bundles.len(), "bundle")
        ),
    }
}

fn places(location: Live<Location>) -> AnyView {
    let offset = app().parameter("offset");
    let window = Memo::new(move |_| {
        Window::at(
            &offset.get(),
            PAGE_SIZE,
            location.data.get().map_or(0, |location| location.places.len()),
        )
    });
    let row = |place: &Place| {
        let hash = Cell::plain(
            place.hash.map(|hash| format!("{hash:#010x}")).unwrap_or_default(),
            "name quiet",
        );
        let figures = [Metric::Throughput, Metric::Messages, Metric::Backlog, Metric::Clients]
            .map(|metric| Cell::metric(metric, place.load));
        let placed = place_cells(place, links::bundle(place.name.namespace(), place.range));
        let cells = [Cell::plain(place.name.local_name(), "name"), hash]
            .into_iter()
            .chain(placed)
            .chain([Cell::loaded(place.loaded)])
            .chain(figures);
        Row { key: place.name.to_string(), cells: cells.collect() }
    };
    let rows = Signal::derive(move || match location.data.get() {
        Some(location) => Some(
            location.places.iter().skip(window.get().offset).take(PAGE_SIZE).map(row).collect(),
        ),
        None => location.error.get().map(|_| Vec::new()),
    });
    let names = ["Partition", "Hash", "Bundle", "Broker", "State"].map(Column::plain);
    let columns = names
        .into_iter()
        .chain(["Throughput", "Messages", "Backlog", "Clients"].map(Column::figure))
        .collect();
    view! {
        <section class="card flush">
            <p class="toolbar">{text(move || location.data.get().map(|location| spread(&location)).unwrap_or_default())}</p>
            {table("Partitions", columns, rows, offset.into(), text(move || sentence(&location.error.get().unwrap_or_default())))}
            {pager(window)}
        </section>
    }
    .into_any()
}
