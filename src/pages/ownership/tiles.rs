//! A bundle as a tile, for both the strips and the treemap.

use super::Scene;
use crate::components::controls::{percent, text};
use crate::components::table::keyed;
use crate::components::tags::colour_class;
use crate::links;
use crate::state::app;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use pulsarscope_admin::BundleState;
use pulsarscope_admin::internal::console::views::{Bundle, Map};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::treemap::Rect;
use pulsarscope_core::internal::units::plural;
use std::collections::BTreeMap;
use wasm_bindgen::JsCast;

#[derive(Clone, Default, PartialEq)]
pub struct Tile {
    /// In percent of the container.
    pub area: Rect,
    pub class: String,
    pub label: String,
    /// What a screen reader and the tooltip say.
    pub description: String,
    pub state: &'static str,
    pub broker: String,
    /// From 0 to 1.
    pub fill: f64,
    /// The parameter that a click sets, and its value. A tile without one is only a backdrop.
    pub selects: Option<(&'static str, String)>,
}

/// Tiles by key. A bundle's key is `namespace/range`, so that they are in hash order.
pub type Tiles = BTreeMap<String, Tile>;

/// A bundle's state in words, with its broker.
pub fn state_words(map: &Map, bundle: &Bundle) -> String {
    match (
        bundle.state,
        bundle.broker.and_then(|index| map.brokers.get(index)).map(|broker| &broker.name.label),
    ) {
        (BundleState::Owned, Some(broker)) => format!("owned by {broker}"),
        (BundleState::Unloading, Some(broker)) => format!("unloading from {broker}"),
        (_, Some(broker)) => format!("unknown, last seen on {broker}"),
        (state, None) => state.key().to_owned(),
    }
}

impl Tile {
    pub fn of(
        map: &Map,
        namespace: &NamespaceName,
        bundle: &Bundle,
        metric: Metric,
    ) -> (String, Self) {
        let broker =
            bundle.broker.and_then(|index| map.brokers.get(index)).map(|broker| &broker.name);
        let mark = broker.map(|broker| broker.mark.to_string()).unwrap_or_default();
        let figures = bundle.load.map(|load| {
            format!(
                ", {} {}, {}",
                metric.label(),
                metric.show(&load),
                plural(load.topics as usize, "loaded topic")
            )
        });
        let key = links::bundle_key(namespace, bundle.range);
        let tile = Self {
            area: Rect::default(),
            class: format!(
                "tile {} {}",
                bundle.state.key(),
                broker.map(colour_class).unwrap_or_default()
            ),
            label: match bundle.state {
                BundleState::Unloading => mark + "↑",
                BundleState::Unknown => mark + "?",
                _ => mark,
            },
            description: format!(
                "{namespace} {}, {}{}",
                bundle.range,
                state_words(map, bundle),
                figures.unwrap_or_default()
            ),
            state: bundle.state.key(),
            broker: broker.map(|broker| broker.id.clone()).unwrap_or_default(),
            fill: 0.0,
            selects: Some(("bundle", key.clone())),
        };
        (key, tile)
    }
}

pub fn view(scene: Scene, class: &'static str, tiles: Memo<Tiles>) -> AnyView {
    let app = app();
    let draw = move |key: String| {
        let name = key.clone();
        let tile =
            Memo::new(move |_| tiles.with(|tiles| tiles.get(&key).cloned().unwrap_or_default()));
        let part = move |read: fn(&Tile) -> String| text(move || tile.with(read));
        let class = text(move || {
            let singled_out = Some(scene.pointed_broker.get())
                .filter(|id| !id.is_empty())
                .unwrap_or_else(|| scene.broker.get());
            let selected = scene.bundle.get();
            tile.with(|tile| {
                let faded = if singled_out.is_empty() || singled_out == tile.broker {
                    ""
                } else {
                    " faded"
                };
                let is_selected =
                    tile.selects.as_ref().is_some_and(|(_, value)| *value == selected);
                format!("{}{faded}{}", tile.class, if is_selected { " selected" } else { "" })
            })
        });
        let href = move || {
            tile.with(|tile| tile.selects.clone())
                .map(|(parameter, value)| app.link_with(&[(parameter, &value)]))
        };
        view! {
            <a class=class href=href tabindex="-1" data-key=name
                title=part(|tile| tile.description.clone()) aria-label=part(|tile| tile.description.clone())
                data-state=part(|tile| tile.state.to_owned()) data-broker=part(|tile| tile.broker.clone())
                style:left=part(|tile| percent(tile.area.x)) style:top=part(|tile| percent(tile.area.y))
                style:width=part(|tile| percent(tile.area.width)) style:height=part(|tile| percent(tile.area.height))
                style=("--share", part(|tile| percent(tile.fill * 100.0)))>
                {part(|tile| tile.label.clone())}
            </a>
        }
        .into_any()
    };
    let keys = move || tiles.with(|tiles| tiles.keys().cloned().collect());
    view! {
        <div class=class role="group" aria-label="Bundles; the arrow keys move among them" tabindex="0" on:keydown=|key| move_focus(&key).unwrap_or_default()>
            {keyed(Box::new(keys), Box::new(draw))}
        </div>
    }
    .into_any()
}

/// One tab stop for each group of tiles, rather than thousands.
fn move_focus(key: &KeyboardEvent) -> Option<()> {
    let focused: web_sys::Element = key.target()?.dyn_into().ok()?;
    let next = match (key.key().as_str(), focused.has_attribute("role")) {
        ("ArrowRight", true) => focused.first_element_child(),
        ("ArrowLeft", true) => focused.last_element_child(),
        ("ArrowRight", false) => focused.next_element_sibling(),
        ("ArrowLeft", false) => focused.previous_element_sibling(),
        _ => None,
    };
    next?.dyn_into::<web_sys::HtmlElement>().ok()?.focus().ok()?;
    key.prevent_default();
    Some(())
}

/// What the four states look like, and what else the drawing shows.
pub fn legend(meaning: Signal<String>) -> AnyView {
    let states = [
        ("owned hue-0", "1", "Owned by broker 1"),
        ("unowned", "", "Unowned until first looked up"),
        ("unloading hue-0", "1↑", "Unloading"),
        ("unknown", "?", "Unknown"),
    ];
    let entry = |(class, label, words): (&'static str, &'static str, &'static str)| view! { <li><span class=format!("tile {class}") aria-hidden="true">{label}</span>{words}</li> };
    view! { <ul class="legend" aria-label="Legend">{states.map(entry)}<li>{meaning}</li></ul> }
        .into_any()
}
