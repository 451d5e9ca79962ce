//! Each broker as an area, divided among its bundles.

use super::Scene;
use super::tiles::{self, Tile, Tiles};
use crate::components::controls::{dynamic, link, paragraph, text};
use crate::components::tags::colour_class;
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::internal::load::{self, Load, Metric};
use pulsarscope_core::internal::treemap::{Rect, layout};
use pulsarscope_core::internal::units::plural;
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::views::{Bundle, Picture, Rest, Strip};

/// The size that the layout assumes, in pixels; the drawing scales from it.
const CANVAS: Rect = Rect { x: 0.0, y: 0.0, width: 860.0, height: 540.0 };
const HEADER: f64 = 22.0;
const CHARACTER_WIDTH: f64 = 7.0;
const LINE_HEIGHT: f64 = 17.0;
const MARGIN: f64 = 2.0;
/// Smaller tiles cannot be hit, so they merge into one.
const SMALLEST_TILE: f64 = 150.0;

pub fn view(scene: Scene) -> AnyView {
    let pointed_at = RwSignal::new(false);
    let tiles = Memo::new(move |before: Option<&Tiles>| {
        // The gateway has left out the other brokers' bundles only once it has answered.
        let zoomed = View::of_link(&scene.picture.answered.get())
            .get(Param::Broker)
            .unwrap_or_default()
            .to_owned();
        let mut tiles = arrange(&scene.now(), &zoomed, scene.metric.get());
        crate::pacing::afford(2 * tiles.len());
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
    let is_empty = Memo::new(move |_| scene.now().matching == 0);
    view! {
        {dynamic(move || is_empty.get().then(|| paragraph(scene.why_empty(), "empty")))}
        {dynamic(move || (!scene.broker.get().is_empty()).then(|| link(app().link_with(&[(Param::Broker, "")]), "Show all brokers", "button zoom-out")))}
        <div class="treemap" on:pointerenter=move |_| pointed_at.set(true) on:pointerleave=move |_| pointed_at.set(false)>
            {tiles::view(scene, tiles)}
        </div>
        {tiles::legend(text(move || format!("Area is {}; what is idle keeps a small area. Select a broker to zoom in.", scene.metric.get().label())))}
    }
    .into_any()
}

struct Group<'a> {
    frame: Tile,
    members: Vec<(f64, &'a Strip, &'a Bundle)>,
    /// The bundles that are too small to be sent singly, and their weight.
    rest: (Rest, f64),
}

fn groups<'a>(picture: &'a Picture, zoomed: &str, metric: Metric) -> Vec<Group<'a>> {
    let map = &picture.map;
    let bundles = || {
        map.namespaces
            .iter()
            .flat_map(|strip| strip.bundles.iter().map(move |bundle| (strip, bundle)))
    };
    let figure = |load: Option<Load>| load.map_or(0.0, |load| metric.of(&load));
    let sum = bundles()
        .map(|(_, bundle)| bundle.load)
        .chain(picture.rest.iter().map(|rest| rest.load))
        .map(figure)
        .sum::<f64>();
    let mean = sum
        / (bundles().count() + picture.rest.iter().map(|rest| rest.bundles).sum::<usize>()).max(1)
            as f64;
    let least = if mean > 0.0 { mean / 8.0 } else { 1.0 };
    let frame = |label: &str, class: String| Tile {
        label: label.to_owned(),
        class: format!("frame {class}"),
        ..Tile::default()
    };
    let of_brokers = map.brokers.iter().map(|broker| Tile {
        broker: broker.name.id.clone(),
        selects: Some((Param::Broker, broker.name.id.clone())),
        ..frame(&broker.name.label, colour_class(&broker.name))
    });
    let frames = of_brokers.chain(["Unowned", "Unknown"].map(|label| frame(label, String::new())));
    let group = |(frame, rest): (Tile, &Rest)| Group {
        frame,
        members: Vec::new(),
        rest: (*rest, figure(rest.load).max(least * rest.bundles as f64)),
    };
    let mut groups: Vec<Group<'_>> = frames.zip(&picture.rest).map(group).collect();
    for (strip, bundle) in bundles() {
        groups
            .get_mut(bundle.group(map.brokers.len()))
            .into_iter()
            .for_each(|group| group.members.push((figure(bundle.load).max(least), strip, bundle)));
    }
    let is_zoomed = map.brokers.iter().any(|broker| broker.name.id == zoomed);
    groups.retain(|group| {
        if is_zoomed {
            group.frame.broker == zoomed
        } else {
            group.members.len() + group.rest.0.bundles > 0 || !group.frame.broker.is_empty()
        }
    });
    for group in &mut groups {
        // By rough size only, so that tiles do not trade places with every swing in traffic.
        group.members.sort_by_key(|(weight, ..)| {
            std::cmp::Reverse(((weight / least) as u64).max(1).ilog2())
        });
        let load = load::total(
            group.members.iter().map(|(.., bundle)| bundle.load).chain([group.rest.0.load]),
        );
        let figure = load.map(|load| format!(" · {}", metric.show(&load))).unwrap_or_default();
        group.frame.description = format!(
            "{}{figure} · {}",
            group.frame.label,
            plural(group.members.len() + group.rest.0.bundles, "bundle")
        );
    }
    groups
}

/// As many lines as fit of what the merged bundles carry, and of how many they are beside those shown.
fn rest_label(place: Rect, figure: Option<String>, more: Option<usize>) -> String {
    let (columns, rows) =
        ((place.width / CHARACTER_WIDTH) as usize, (place.height / LINE_HEIGHT) as usize);
    let figure = figure
        .iter()
        .flat_map(|figure| figure.splitn(if figure.len() < columns { 1 } else { 2 }, ' '));
    let more = more.map(|more| format!("+{more}"));
    let lines = figure.chain(more.as_deref()).take_while(|line| line.len() < columns);
    lines.take(rows).collect::<Vec<_>>().join("\n")
}

fn arrange(picture: &Picture, zoomed: &str, metric: Metric) -> Tiles {
    let (map, groups) = (&picture.map, groups(picture, zoomed, metric));
    let sums: Vec<f64> = groups
        .iter()
        .map(|group| group.members.iter().map(|(weight, ..)| weight).sum::<f64>() + group.rest.1)
        .collect();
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
        let more = merged.len() + group.rest.0.bundles;
        let rest = (more > 0)
            .then(|| merged.iter().map(|(weight, ..)| weight).sum::<f64>() + group.rest.1);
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
            let figure = load::total(
                merged.iter().map(|(.., bundle)| bundle.load).chain([group.rest.0.load]),
            )
            .map(|load| metric.show(&load));
            let label = rest_label(place, figure, (!shown.is_empty()).then_some(more));
            let class = group.frame.class.replace("frame", "tile rest");
            tiles.insert(
                format!(" {index:03} rest"),
                Tile { area: scaled(place), class, label, ..group.frame.clone() },
            );
        }
        let mark = || {
            map.brokers
                .iter()
                .find(|broker| broker.name.id == group.frame.broker)
                .map(|broker| broker.name.mark.to_string())
        };
        let label = match area.width / CHARACTER_WIDTH {
            room if room > 20.0 => group.frame.description.clone(),
            room if room > (group.frame.label.len() + 2) as f64 => group.frame.label.clone(),
            _ => mark().unwrap_or_else(|| group.frame.label.clone()),
        };
        tiles.insert(format!(" {index:03}"), Tile { area: scaled(area), label, ..group.frame });
    }
    tiles
}
