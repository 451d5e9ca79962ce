//! One strip for each namespace, along the hash range.

use super::Scene;
use super::tiles::{self, Tile, Tiles};
use crate::components::controls::{Window, dynamic, link, pager, paragraph, percent, text};
use crate::components::table::keyed;
use crate::links;
use leptos::prelude::*;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::treemap::Rect;
use pulsarscope_protocol::views::{Picture, Strip};

fn position(hash: u32) -> f64 {
    f64::from(hash) / f64::from(u32::MAX) * 100.0
}

fn find<'a>(picture: &'a Picture, name: &NamespaceName) -> Option<&'a Strip> {
    picture.map.namespaces.iter().find(|strip| strip.name == *name)
}

pub fn view(scene: Scene) -> AnyView {
    let window = Memo::new(move |_| {
        let picture = scene.now();
        Window { offset: picture.offset, size: Picture::STRIPS, total: picture.matching }
    });
    let names =
        move || scene.now().map.namespaces.iter().map(|strip| strip.name.to_string()).collect();
    let draw = move |name: String| name.parse().ok().map(|name| strip(scene, name)).into_any();
    let axis = ["0x00000000", "0x40…", "0x80…", "0xc0…", "0xffffffff"]
        .map(|label| view! { <span>{label}</span> });
    view! {
        <div class="strips">
            <div class="axis" aria-hidden="true">{axis}</div>
            {keyed(Box::new(names), Box::new(draw))}
        </div>
        {dynamic(move || (window.get().total == 0).then(|| paragraph(scene.why_empty(), "empty")))}
        {pager(window)}
        {tiles::legend(text(move || format!("Width is the hash range; fill is {}, on a square-root scale.", scene.metric.get().label())))}
    }
    .into_any()
}

fn strip(scene: Scene, name: NamespaceName) -> AnyView {
    let label = link(links::namespace(&name), name.as_str(), "name");
    let (key, title) = (name.to_string(), name.to_string());
    let name = StoredValue::new(name);
    let tiles = Memo::new(move |_| {
        let (picture, metric) = (scene.now(), scene.metric.get());
        let Some(strip) = name.with_value(|name| find(&picture, name)) else { return Tiles::new() };
        let tiles = strip.bundles.iter().map(|bundle| {
            let (key, tile) = Tile::of(&picture.map, &strip.name, bundle, metric);
            let (x, end) = (position(bundle.range.lower()), position(bundle.range.upper()));
            let fill = bundle
                .load
                .map_or(0.0, |load| (metric.of(&load) / picture.largest.max(f64::EPSILON)).sqrt());
            (key, Tile { area: Rect { x, y: 0.0, width: end - x, height: 100.0 }, fill, ..tile })
        });
        tiles.collect()
    });
    let problem = Memo::new(move |_| {
        name.with_value(|name| {
            find(&scene.now(), name).filter(|strip| strip.bundles.is_empty())?.problem.clone()
        })
    });
    let pins = Memo::new(move |_| {
        let location = scene
            .pinned
            .data
            .get()
            .filter(|location| name.with_value(|name| location.topic.namespace() == name));
        let places = location.iter().flat_map(|location| &location.places);
        places
            .map(|place| (place.name.clone(), place.hash.unwrap_or(place.range.middle())))
            .collect::<Vec<_>>()
    });
    let markers = dynamic(move || {
        let marker = |(name, hash): (pulsarscope_core::TopicName, u32)| {
            let number = name.part_number().map(|index| index.to_string());
            view! { <span class="pin" title=name.local_name().to_owned() style:left=percent(position(hash))>{number}</span> }.into_any()
        };
        let markers: Vec<AnyView> = pins.get().into_iter().map(marker).collect();
        (!markers.is_empty()).then(|| view! { <div class="pins">{markers}</div> }.into_any())
    });
    view! {
        <div class="strip" data-namespace=key>
            <span class="label" title=title>{label}</span>
            <div>{markers}{dynamic(move || problem.get().map(|problem| paragraph(problem, "problem")))}{tiles::view(scene, tiles)}</div>
        </div>
    }
    .into_any()
}
