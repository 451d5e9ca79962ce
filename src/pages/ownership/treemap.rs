//! Each broker as an area, divided among its bundles.

use super::Scene;
use super::tiles::{self, Tile, Tiles};
use crate::components::controls::{dynamic, paragraph, text};
use crate::components::tags::colour_class;
use leptos::prelude::*;
use pulsarscope_admin::BundleState;
use pulsarscope_admin::internal::console::views::{Bundle, Map, Strip};
use pulsarscope_core::internal::load::Metric;
use pulsarscope_core::internal::treemap::{Rect, layout};
use pulsarscope_core::internal::units::plural;

/// The size that the layout assumes, in pixels; the drawing scales from it.
const CANVAS: Rect = Rect { x: 0.0, y: 0.0, width: 860.0, height: 540.0 };
const HEADER: f64 = 22.0;
const CHARACTER_WIDTH: f64 = 7.0;
const MARGIN: f64 = 2.0;
/// Smaller tiles cannot be hit, so they merge into one.
const SMALLEST_TILE: f64 = 150.0;

pub fn view(scene: Scene) -> AnyView {
    let pointed_at = RwSignal::new(false);
    let tiles = Memo::new(move |before: Option<&Tiles>| {
        let map = scene.map.data.get().unwrap_or_default();
        let mut tiles = arrange(&map, &scene.strips(&map), scene.metric.get());
        for place in scene.pinned.data.get().iter().flat_map(|location| &location.places) {
            tiles
                .entry(crate::links::bundle_key(place.name.namespace(), place.range))
                .and_modify(|tile| tile.class += " pinned");
        }
        // Under the pointer tiles keep their place, unless ownership itself changes.
        let same = |before: &&Tiles| {
            before.len() == tiles.len()
                && before
                    .iter()
                    .zip(&tiles)
                    .all(|(old, new)| old.0 == new.0 && old.1.broker == new.1.broker)
        };
        if let Some(before) = before.filter(|_| pointed_at.get_untracked()).filter(same) {
            tiles.values_mut().zip(before.values()).for_each(|(tile, old)| tile.area = old.area);
        }
        tiles
    });
    let is_empty =
        Memo::new(move |_| scene.map.data.get().is_none_or(|map| scene.strips(&map).is_empty()));
    view! {
        {dynamic(move || is_empty.get().then(|| paragraph(scene.why_empty(), "empty")))}
        <div class="treemap" on:pointerenter=move |_| pointed_at.set(true) on:pointerleave=move |_| pointed_at.set(false)>
            {tiles::view(scene, "tiles", tiles)}
        </div>
        {tiles::legend(text(move || format!("Area is {}; what is idle keeps a small area.", scene.metric.get().label())))}
    }
    .into_any()
}

struct Group<'a> {
    frame: Tile,
    members: Vec<(f64, &'a Strip, &'a Bundle)>,
}

fn groups<'a>(map: &Map, strips: &[&'a Strip], metric: Metric) -> Vec<Group<'a>> {
    let bundles =
        || strips.iter().flat_map(|strip| strip.bundles.iter().map(move |bundle| (*strip, bundle)));
    let figure = |bundle: &Bundle| bundle.load.map_or(0.0, |load| metric.of(&load));
    let mean =
        bundles().map(|(_, bundle)| figure(bundle)).sum::<f64>() / bundles().count().max(1) as f64;
    let least = if mean > 0.0 { mean / 8.0 } else { 1.0 };

    let frame = |label: &str, class: String| Tile {
        label: label.to_owned(),
        class: format!("frame {class}"),
        ..Tile::default()
    };
    let of_brokers = map.brokers.iter().map(|broker| Tile {
        broker: broker.name.id.clone(),
        selects: Some(("broker", broker.name.id.clone())),
        ..frame(&broker.name.label, colour_class(&broker.name))
    });
    let frames = of_brokers.chain(["Unowned", "Unknown"].map(|label| frame(label, String::new())));
    let mut groups: Vec<Group<'_>> =
        frames.map(|frame| Group { frame, members: Vec::new() }).collect();
    for (strip, bundle) in bundles() {
        let index = bundle
            .broker
            .unwrap_or(map.brokers.len() + usize::from(bundle.state != BundleState::Unowned));
        groups
            .get_mut(index)
            .into_iter()
            .for_each(|group| group.members.push((figure(bundle).max(least), strip, bundle)));
    }
    groups.retain(|group| !group.members.is_empty() || !group.frame.broker.is_empty());
    for group in &mut groups {
        // By rough size only, so that tiles do not trade places with every swing in traffic.
        group.members.sort_by_key(|(weight, ..)| {
            std::cmp::Reverse(((weight / least) as u64).max(1).ilog2())
        });
        let load = pulsarscope_core::internal::load::total(
            group.members.iter().map(|(.., bundle)| bundle.load),
        );
        let figure = load.map(|load| format!(" · {}", metric.show(&load))).unwrap_or_default();
        group.frame.label += &format!("{figure} · {}", plural(group.members.len(), "bundle"));
        group.frame.description.clone_from(&group.frame.label);
    }
    groups
}

fn arrange(map: &Map, strips: &[&Strip], metric: Metric) -> Tiles {
    let groups = groups(map, strips, metric);
    let sums: Vec<f64> =
        groups.iter().map(|group| group.members.iter().map(|(weight, ..)| weight).sum()).collect();
    let least = (sums.iter().sum::<f64>() / sums.len().max(1) as f64 / 3.0).max(f64::EPSILON);
    let areas = layout(&sums.iter().map(|sum| sum.max(least)).collect::<Vec<_>>(), CANVAS);
    let scaled = |area: Rect| Rect {
        x: area.x / CANVAS.width * 100.0,
        y: area.y / CANVAS.height * 100.0,
        width: area.width / CANVAS.width * 100.0,
        height: area.height / CANVAS.height * 100.0,
    };
    let mut tiles = Tiles::new();
    for (index, ((group, area), sum)) in groups.into_iter().zip(areas).zip(sums).enumerate() {
        let (width, height) =
            ((area.width - 2.0 * MARGIN).max(1.0), (area.height - HEADER - MARGIN).max(1.0));
        let inner = Rect { x: area.x + MARGIN, y: area.y + HEADER, width, height };
        let visible = group
            .members
            .iter()
            .take_while(|(weight, ..)| weight / sum * width * height >= SMALLEST_TILE)
            .count();
        let (shown, merged) = group.members.split_at(visible);
        let rest = (!merged.is_empty()).then(|| merged.iter().map(|(weight, ..)| weight).sum());
        let mut places = layout(
            &shown.iter().map(|(weight, ..)| *weight).chain(rest).collect::<Vec<_>>(),
            inner,
        )
        .into_iter();
        for ((_, strip, bundle), place) in shown.iter().zip(places.by_ref()) {
            let (key, tile) = Tile::of(map, &strip.name, bundle, metric);
            let cue = tile.label.trim_start_matches(|c: char| c.is_ascii_digit());
            let figure = bundle.load.map(|load| metric.show(&load)).unwrap_or_default();
            let name = strip.name.as_str();
            let label = match place.width / CHARACTER_WIDTH {
                room if room < 6.0 || place.height < 20.0 => cue.to_owned(),
                room if room < (name.len() + 1) as f64 => {
                    format!("{cue}{}", name.rsplit('/').next().unwrap_or(name))
                }
                _ => format!("{cue}{name}"),
            };
            let label = if place.width > 9.0 * CHARACTER_WIDTH && place.height > 36.0 {
                format!("{label}\n{figure}")
            } else {
                label
            };
            tiles.insert(key, Tile { area: scaled(place), label, ..tile });
        }
        // A space sorts before every name, which puts the frames behind the bundles.
        if let Some(place) = places.next() {
            let words = format!("{} more", merged.len());
            let class = group.frame.class.replace("frame", "tile rest");
            tiles.insert(
                format!(" {index:03} rest"),
                Tile {
                    area: scaled(place),
                    class,
                    label: words.clone(),
                    description: words,
                    ..group.frame.clone()
                },
            );
        }
        tiles.insert(format!(" {index:03}"), Tile { area: scaled(area), ..group.frame });
    }
    tiles
}
