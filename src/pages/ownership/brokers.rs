//! The broker panel: what each carries, and whether that is even.

use super::Scene;
use crate::components::controls::{actions, dynamic, link, paragraph, percent, text};
use crate::components::table::keyed;
use crate::components::tags::{Tag, colour_class, tags};
use crate::live::Live;
use crate::pacing;
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::internal::units::{age, plural};
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::views::Broker;

/// The rest must be scrolled to, so the map need not wait for them.
const ROWS_IN_SIGHT: usize = 13;

pub fn panel(scene: Scene) -> AnyView {
    let app = app();
    // A hundred rows and the map together would not fit into one frame.
    let picture = Live { data: pacing::behind(scene.picture.data), ..scene.picture };
    let scene = Scene { picture, ..scene };
    let drawn = pacing::count_up(ROWS_IN_SIGHT, move || scene.now().map.brokers.len());
    let ids = move || {
        let picture = scene.now();
        picture.map.brokers.iter().take(drawn.get()).map(|broker| broker.name.id.clone()).collect()
    };
    let largest = Memo::new(move |_| {
        let metric = scene.metric.get();
        scene
            .now()
            .map
            .brokers
            .iter()
            .filter_map(|broker| broker.load)
            .map(|load| metric.of(&load))
            .fold(f64::EPSILON, f64::max)
    });
    let unselected = Memo::new(move |_| app.link_with(&[(Param::Broker, ""), (Param::Offset, "")]));
    // A map has no balance where it shows only some tenants' bundles.
    let is_whole = Memo::new(move |_| scene.now().map.balance.is_some());
    let common = Common { largest, unselected, is_whole };
    // Imbalance is in the warnings above the map; this says when there is none.
    let calm = text(move || {
        let Some(picture) = scene.picture.data.get().filter(|_| !scene.is_past.get()) else {
            return String::new();
        };
        let map = &picture.map;
        let statements = map
            .balance
            .iter()
            .flat_map(|balance| [&balance.by_count, &balance.by_load])
            .filter(|statement| statement.uneven != Some(true));
        let figures = app
            .status
            .with(|status| status.as_ref()?.0.figures_age_ms)
            .filter(|old| *old >= 10_000);
        let mut sentences: Vec<String> = statements
            .map(|statement| format!("{} {}", statement.headline, statement.detail))
            .collect();
        sentences.extend(figures.map(|old| format!("Traffic figures are up to {} old.", age(old))));
        sentences
            .extend(map.brokers.is_empty().then(|| "The brokers could not be listed.".to_owned()));
        sentences.join(" ")
    });
    view! {
        <section class="card" aria-label="Brokers">
            <header><h2>"Brokers"</h2><span class="quiet">{text(move || format!("{} · bundles", scene.metric.get().label()))}</span></header>
            <ul class="brokers">{keyed(Box::new(ids), Box::new(move |id| row(scene, id, common)))}</ul>
            <p class="quiet remark">{calm}</p>
        </section>
    }
    .into_any()
}

/// What is worked out once for all rows.
#[derive(Clone, Copy)]
struct Common {
    largest: Memo<f64>,
    /// The link to this view with no broker selected.
    unselected: Memo<String>,
    is_whole: Memo<bool>,
}

fn row(scene: Scene, id: String, Common { largest, unselected, is_whole }: Common) -> AnyView {
    let id = StoredValue::new(id);
    let broker = Memo::new(move |_| {
        let picture = scene.now();
        id.with_value(|id| picture.map.brokers.iter().find(|own| own.name.id == *id).cloned())
    });
    let part = move |read: Box<dyn Fn(&Broker) -> String + Send + Sync>| {
        text(move || broker.with(|broker| broker.as_ref().map(&read).unwrap_or_default()))
    };
    let selected = Memo::new(move |_| scene.broker.with(|chosen| id.with_value(|id| id == chosen)));
    let href = text(move || {
        let own = if selected.get() { String::new() } else { id.get_value() };
        crate::links::href(View::of_link(&unselected.get()).with(Param::Broker, &own))
    });
    let share = move |broker: &Broker| {
        percent(
            broker.load.map_or(0.0, |load| scene.metric.get().of(&load) / largest.get() * 100.0),
        )
    };
    let figure = move |broker: &Broker| {
        broker.load.map_or_else(|| "—".to_owned(), |load| scene.metric.get().show(&load))
    };
    let flag = Memo::new(move |_| {
        let broker = broker.get()?;
        let idle = (broker.bundles == 0 && is_whole.get()).then(|| Tag::new("empty", "warning"));
        broker.silence.map(|_| Tag::new("no answer", "danger")).or(idle)
    });
    let facts = dynamic(move || {
        let broker = selected.get().then(|| broker.get())??;
        let usage = |name: &str, share: Option<f32>| {
            share.map(|share| format!("{name} {}%", (share * 100.0).round() as u32))
        };
        let clients = broker.load.map(|load| {
            format!(
                "{} · {}",
                plural(load.topics as usize, "loaded topic"),
                plural(load.clients() as usize, "client")
            )
        });
        let facts = [
            Some(broker.name.id),
            broker.leader.then(|| "leader".to_owned()),
            usage("CPU", broker.cpu),
            usage("heap", broker.memory),
            clients,
            broker.silence,
        ];
        Some(paragraph(facts.into_iter().flatten().collect::<Vec<_>>().join(" · "), "quiet remark"))
    });
    let drain = dynamic(move || {
        (selected.get() && !scene.is_past.get()).then(|| {
            let href = crate::links::plan("drain", &[(Param::Broker, &id.get_value())]);
            actions(vec![
                link(href, "Drain…", "button"),
                link(crate::links::broker(&id.get_value()), "Details", "button"),
            ])
        })
    });
    view! {
        <li class=part(Box::new(|broker| colour_class(&broker.name)))>
            <a href=href title=id.get_value() aria-current=move || selected.get().then_some("true")
                on:pointerenter=move |_| scene.pointed_broker.set(id.get_value()) on:pointerleave=move |_| scene.pointed_broker.set(String::new())>
                <span class="mark">{part(Box::new(|broker| broker.name.mark.to_string()))}</span>
                <span class="name">{part(Box::new(|broker| broker.name.label.clone()))}</span>
                <span class="bar" style=("--share", part(Box::new(share)))>{dynamic(move || Some(tags(vec![flag.get()?]).into_any()))}</span>
                <span class="figure">{part(Box::new(figure))}</span>
                <span class="figure quiet">{part(Box::new(|broker| broker.bundles.to_string()))}</span>
            </a>
            {facts}{drain}
        </li>
    }
    .into_any()
}
