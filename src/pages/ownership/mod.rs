//! The ownership map: by namespace, by broker, or as a table.

mod brokers;
mod details;
mod strips;
mod tiles;
mod treemap;

use crate::components::controls::{
    dynamic, filter, link, paragraph, switcher, system_toggle, text, title,
};
use crate::components::finder::finder;
use crate::components::notices::{Tone, notice};
use crate::links;
use crate::live::{Live, Role, live};
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::units::plural;
use pulsarscope_protocol::page::{Param, ScreenName, View};
use pulsarscope_protocol::views::{Location, Picture};
use std::sync::Arc;

/// What the page's parts share.
#[derive(Clone, Copy)]
struct Scene {
    picture: Live<Picture>,
    pinned: Live<Location>,
    metric: Memo<Metric>,
    /// The selected bundle, as `namespace/range`.
    bundle: Memo<String>,
    /// The id of the selected broker.
    broker: Memo<String>,
    /// The id of the broker under the pointer.
    pointed_broker: RwSignal<String>,
    filter: Memo<String>,
    /// Whether it is the map of an earlier time, on which nothing can be done.
    is_past: Memo<bool>,
    /// The links to this view, up to where a bundle's key and a broker's id go.
    links: Memo<[String; 2]>,
}

impl Scene {
    /// Empty until the first answer.
    fn now(self) -> Arc<Picture> {
        self.picture.data.get().unwrap_or_default()
    }

    fn why_empty(self) -> String {
        match self.filter.get() {
            filter if filter.is_empty() => "There is no namespace to show.".to_owned(),
            filter => format!("No namespace matches “{filter}”."),
        }
    }
}

pub fn page() -> AnyView {
    let app = app();
    let (pin, fill, view) =
        (app.parameter(Param::Pin), app.parameter(Param::Fill), app.parameter(Param::View));
    let pin_question = move || {
        Some(pin.get())
            .filter(|pin| !pin.is_empty())
            .map(|pin| format!("location{}", links::query(&[(Param::Topic, &pin)])))
            .unwrap_or_default()
    };
    let scene = Scene {
        picture: live(Role::Page, move || links::picture_question(app.location.get())),
        pinned: live(Role::Detail, pin_question),
        metric: Memo::new(move |_| Metric::parse(&fill.get()).unwrap_or_default()),
        bundle: app.parameter(Param::Bundle),
        broker: app.parameter(Param::Broker),
        pointed_broker: RwSignal::default(),
        filter: app.parameter(Param::Filter),
        is_past: Memo::new(move |_| app.location.with(|view| view.get(Param::At).is_some())),
        links: Memo::new(move |_| {
            [Param::Bundle, Param::Broker].map(|parameter| {
                app.link_with(&[(parameter, "-")]).trim_end_matches('-').to_owned()
            })
        }),
    };
    // Another topic's places must not stand under the new name while the answer is awaited.
    Effect::new(move |_| {
        pin.track();
        scene.pinned.data.set(None);
        scene.pinned.error.set(None);
    });
    let escape = window_event_listener(leptos::ev::keydown, move |key| {
        if key.key() == "Escape"
            && !key.default_prevented()
            && document().query_selector("dialog[open]").ok().flatten().is_none()
        {
            app.adjust(&[(Param::Bundle, ""), (Param::Broker, "")]);
        }
    });
    on_cleanup(move || escape.remove());

    // Each view has its own cut of the map.
    let loaded = Memo::new(move |_| {
        scene.picture.data.with(Option::is_some)
            && View::of_link(&scene.picture.answered.get()).get(Param::View).unwrap_or_default()
                == view.get()
    });
    let drawing = dynamic(move || {
        let (loaded, view) = (loaded.get(), view.get());
        Some(untrack(|| match view.as_str() {
            _ if !loaded => paragraph("Reading the cluster…", "skeleton tall"),
            "brokers" => treemap::view(scene),
            "table" => crate::screen::view(ScreenName::OwnershipTable),
            _ => strips::view(scene),
        }))
    });
    let totals = text(move || {
        let picture = scene.picture.data.get();
        picture
            .map(|picture| {
                format!(
                    "{} in {}",
                    plural(picture.all_bundles, "bundle"),
                    plural(picture.all_namespaces, "namespace")
                )
            })
            .unwrap_or_default()
    });
    let hidden = Signal::derive(move || scene.now().map.hidden_namespaces);
    let preload = text(move || {
        let picture = scene.now();
        links::plan(
            "preload",
            &[(
                Param::Namespace,
                &picture.cold.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", "),
            )],
        )
    });
    let earlier = text(move || app.link_with(&[(Param::At, "1h ago"), (Param::Pin, "")]));
    let past = dynamic(move || {
        scene.is_past.get().then(|| untrack(|| crate::screen::view(ScreenName::OwnershipPast)))
    });
    let views = vec![
        ("", "By namespace".to_owned()),
        ("brokers", "By broker".to_owned()),
        ("table", "Table".to_owned()),
    ];
    view! {
        <header class="page-head">
            {title("Bundle ownership")}<span class="quiet grow">{totals}</span>
            {switcher("View", Param::View, views)}
            {metric_picker(scene)}
            <div class="together" hidden=move || scene.is_past.get()>
                <a class="button changes" href=preload>"Preload…"</a>
                {link(links::plan("rebalance", &[]), "Rebalance…", "button")}
            </div>
        </header>
        {past}{imbalance(scene)}
        <div class="ownership">
            <section class="card flush" aria-label="Map">
                <div class="toolbar">
                    {dynamic(move || (!scene.is_past.get()).then(|| untrack(|| finder("pin", "Pin a topic on the map", Some(pin_link)))))}
                    {filter("Filter namespaces")}
                    {system_toggle("System namespaces", hidden)}
                    <span class="grow"></span>
                    <div class="together" hidden=move || scene.is_past.get()><a class="button" href=earlier>"Earlier"</a></div>
                </div>
                {drawing}
            </section>
            <aside>{brokers::panel(scene)}{details::bundle(scene)}{details::pinned(scene, pin)}</aside>
        </div>
    }
    .into_any()
}

fn pin_link(topic: &TopicName) -> String {
    let here =
        crate::state::address_bar().with(Param::Pin, &topic.to_string()).with(Param::Bundle, "");
    links::href(if topic.namespace().is_system() { here.with(Param::System, "true") } else { here })
}

fn metric_picker(scene: Scene) -> AnyView {
    let app = app();
    let value = |metric: Metric| if metric == Metric::default() { "" } else { metric.key() };
    let option = |metric: Metric| view! { <option value=value(metric) prop:selected=move || scene.metric.get() == metric>{format!("Fill: {}", metric.label())}</option> };
    view! { <select aria-label="Fill" on:change=move |event| app.adjust(&[(Param::Fill, &event_target_value(&event))])>{Metric::ALL.map(option)}</select> }.into_any()
}

/// A warning for each way in which the brokers are out of balance.
fn imbalance(scene: Scene) -> AnyView {
    let uneven = Memo::new(move |_| {
        let balance = scene.now().map.balance.clone().filter(|_| !scene.is_past.get());
        balance
            .into_iter()
            .flat_map(|balance| [balance.by_load, balance.by_count])
            .filter(|statement| statement.uneven == Some(true))
            .collect::<Vec<_>>()
    });
    dynamic(move || {
        Some(
            uneven
                .get()
                .into_iter()
                .map(|statement| notice(Tone::Warning, statement.headline, statement.detail, None))
                .collect::<Vec<_>>()
                .into_any(),
        )
    })
}
