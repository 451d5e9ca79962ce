//! A bundle as a tile, for both the strips and the treemap.

use super::Scene;
use crate::components::controls::percent;
use crate::components::tags::colour_class;
use crate::{links, pacing};
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::http::encode;
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::treemap::Rect;
use pulsarscope_core::internal::units::plural;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::views::{Bundle, Map};
use std::collections::BTreeMap;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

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
    pub selects: Option<(Param<'static>, String)>,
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
    fn style(&self) -> String {
        let Rect { x, y, width, height } = self.area;
        let parts = [
            ("left:", x),
            (";top:", y),
            (";width:", width),
            (";height:", height),
            (";--share:", self.fill * 100.0),
        ];
        parts.into_iter().fold(String::new(), |style, (name, share)| style + name + &percent(share))
    }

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
            selects: Some((Param::Bundle, key.clone())),
        };
        (key, tile)
    }
}

/// What a whole tile costs of a frame's work.
const TILE_WORK: usize = 3;

type Read = fn(&Tile) -> &str;

/// A tile in the page.
struct Drawn {
    key: String,
    element: HtmlElement,
    tile: Tile,
    /// The class that selection adds.
    emphasis: &'static str,
    /// The number of the links that its own was made from.
    linked: u32,
}

impl Drawn {
    /// `links` end where a bundle's key and a broker's id go.
    fn show(
        &mut self,
        tile: &Tile,
        emphasis: &'static str,
        (links, number): &([String; 2], u32),
    ) -> Option<()> {
        let relink = std::mem::replace(&mut self.linked, *number) != *number;
        let (element, old) = (&self.element, &self.tile);
        if (&old.class, self.emphasis) != (&tile.class, emphasis) {
            element.set_class_name(&[&tile.class, emphasis].concat());
            self.emphasis = emphasis;
        }
        if let Some((parameter, value)) =
            tile.selects.as_ref().filter(|_| relink || old.selects != tile.selects)
        {
            element
                .set_attribute(
                    "href",
                    &(links.get(usize::from(*parameter == Param::Broker))?.clone()
                        + &encode(value)),
                )
                .ok()?;
        }
        if old == tile {
            return Some(());
        }
        let attributes: [(&str, Read); 4] = [
            ("title", |tile| &tile.description),
            ("aria-label", |tile| &tile.description),
            ("data-state", |tile| tile.state),
            ("data-broker", |tile| &tile.broker),
        ];
        for (name, read) in attributes
            .into_iter()
            .filter(|(_, read)| read(old) != read(tile) || old.class.is_empty())
        {
            element.set_attribute(name, read(tile)).ok()?;
        }
        if (old.area, old.fill) != (tile.area, tile.fill) {
            // The content security policy allows this way, and not the attribute.
            HtmlElement::style(element).set_css_text(&tile.style());
        }
        if old.label != tile.label {
            element.set_text_content(Some(&tile.label));
        }
        self.tile.clone_from(tile);
        Some(())
    }
}

/// A signal for each attribute of each tile would cost several frames, so one effect writes the changes.
pub fn view(scene: Scene, tiles: Memo<Tiles>) -> AnyView {
    let (frame, again) = (NodeRef::<leptos::html::Div>::new(), Trigger::new());
    let (mut all, mut links) = (Vec::<Drawn>::new(), <([String; 2], u32)>::default());
    Effect::new(move |before: Option<Option<()>>| {
        again.track();
        let (frame, selected) = (frame.get()?, scene.bundle.get());
        // The element may come from the drawing that was here before, with that one's tiles.
        if all.is_empty() {
            frame.set_text_content(None);
        }
        let singled_out = Some(scene.pointed_broker.get())
            .filter(|id| !id.is_empty())
            .unwrap_or_else(|| scene.broker.get());
        if let Some(new) = Some(scene.links.get()).filter(|new| *new != links.0) {
            links = (new, links.1 + 1);
        }
        // A new page appears whole.
        let must_wait = |work| before.flatten().is_some() && work > 0 && !pacing::afford(work);
        tiles.with(|tiles| {
            if must_wait(1) {
                pacing::resume(again);
                return Some(());
            }
            let is_gone = |drawn: &Drawn| !tiles.contains_key(&drawn.key);
            all.extract_if(.., |drawn| is_gone(drawn) && !must_wait(1))
                .for_each(|gone| gone.element.remove());
            if all.iter().any(is_gone) {
                pacing::resume(again);
                return Some(());
            }
            for (index, (key, tile)) in tiles.iter().enumerate() {
                let emphasis =
                    match tile.selects.as_ref().is_some_and(|(_, value)| *value == selected) {
                        true => " selected",
                        false if singled_out.is_empty() || singled_out == tile.broker => "",
                        false => " faded",
                    };
                let own = all.get(index).filter(|drawn| drawn.key == *key);
                let work = own.filter(|drawn| drawn.tile == *tile).map_or(TILE_WORK, |drawn| {
                    usize::from(drawn.linked != links.1 || drawn.emphasis != emphasis)
                });
                if must_wait(work) {
                    pacing::resume(again);
                    break;
                }
                if own.is_none() {
                    let element: HtmlElement =
                        document().create_element("a").ok()?.unchecked_into();
                    element.set_tab_index(-1);
                    element.set_attribute("data-key", key).ok()?;
                    frame
                        .insert_before(&element, all.get(index).map(|next| next.element.as_ref()))
                        .ok()?;
                    all.insert(
                        index,
                        Drawn {
                            key: key.clone(),
                            element,
                            tile: Tile::default(),
                            emphasis: "",
                            linked: 0,
                        },
                    );
                }
                all.get_mut(index)?.show(tile, emphasis, &links)?;
            }
            Some(())
        })
    });
    view! { <div class="tiles" node_ref=frame role="group" aria-label="Bundles; the arrow keys move among them" tabindex="0" on:keydown=|key| move_focus(&key).unwrap_or_default()></div> }.into_any()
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
