//! Cuts the map down to what one view draws, so that the browser's work does not grow with the cluster.

use crate::ranking::ListQuery;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::load::{self, Metric};
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::screen::links;
use pulsarscope_protocol::views::{Bundle, Map, Picture, Rest, Strip};

/// More would make too long a link. The filter narrows them down.
const PRELOADS_OFFERED: usize = 20;
/// More tiles than this are too small to hit.
const TREEMAP_TILES: usize = 160;

/// `query` is the ownership page's own.
pub fn picture(mut map: Map, query: &View) -> Picture {
    let (list, text) = (ListQuery::of(query), |name| query.get(name).unwrap_or_default());
    let metric = Metric::parse(text(Param::Fill)).unwrap_or_default();
    let figure = |bundle: &Bundle| bundle.load.map_or(0.0, |load| metric.of(&load));
    let all = std::mem::take(&mut map.namespaces);
    let matching: Vec<&Strip> =
        all.iter().filter(|strip| list.matches(strip.name.as_str())).collect();
    let cold =
        matching.iter().filter(|strip| strip.bundles.iter().any(|bundle| bundle.broker.is_none()));
    let mut picture = Picture {
        all_bundles: all.iter().map(|strip| strip.bundles.len()).sum(),
        all_namespaces: all.len(),
        matching: matching.len(),
        offset: list
            .offset
            .min(matching.len().saturating_sub(1) / Picture::STRIPS * Picture::STRIPS),
        largest: all.iter().flat_map(|strip| &strip.bundles).map(figure).fold(0.0, f64::max),
        cold: cold.take(PRELOADS_OFFERED).map(|strip| strip.name.clone()).collect(),
        ..Picture::default()
    };
    let selected = links::parse_bundle_key(text(Param::Bundle));
    let is_selected =
        |strip: &Strip| selected.as_ref().is_some_and(|(name, _)| *name == strip.name);
    map.namespaces = match text(Param::View) {
        "brokers" => {
            let zoomed =
                map.brokers.iter().position(|broker| broker.name.id == text(Param::Broker));
            let is_shown = |bundle: &Bundle| zoomed.is_none() || bundle.broker == zoomed;
            let mut ranked: Vec<(&Strip, &Bundle)> = matching
                .iter()
                .flat_map(|strip| strip.bundles.iter().map(move |bundle| (*strip, bundle)))
                .filter(|(_, bundle)| is_shown(bundle))
                .collect();
            let is_chosen = |strip, bundle: &Bundle| {
                is_selected(strip)
                    && selected.as_ref().is_some_and(|(_, range)| *range == bundle.range)
            };
            ranked.sort_by_key(|(strip, bundle)| {
                (!is_chosen(strip, bundle), std::cmp::Reverse(figure(bundle) as u64))
            });
            picture.rest = vec![Rest::default(); map.brokers.len() + 2];
            for (_, bundle) in ranked.split_off(TREEMAP_TILES.min(ranked.len())) {
                if let Some(rest) = picture.rest.get_mut(bundle.group(map.brokers.len())) {
                    *rest = Rest {
                        bundles: rest.bundles + 1,
                        load: load::total([rest.load, bundle.load]),
                    };
                }
            }
            ranked.sort_by_key(|(strip, bundle)| (&strip.name, bundle.range));
            let by_namespace = ranked.chunk_by(|a, b| a.0.name == b.0.name).filter_map(|own| {
                let bundles = own.iter().map(|(_, bundle)| **bundle).collect();
                Some(Strip { name: own.first()?.0.name.clone(), problem: None, bundles })
            });
            by_namespace.collect()
        }
        "table" => all.iter().filter(|strip| is_selected(strip)).cloned().collect(),
        _ => {
            let page: Vec<&Strip> =
                matching.into_iter().skip(picture.offset).take(Picture::STRIPS).collect();
            // What is pinned or selected is shown, whatever the page or the filter.
            let pinned = text(Param::Pin).parse::<TopicName>().ok();
            let wanted = all.iter().filter(|strip| {
                is_selected(strip)
                    || pinned.as_ref().is_some_and(|topic| *topic.namespace() == strip.name)
            });
            let extra = wanted.filter(|strip| page.iter().all(|shown| shown.name != strip.name));
            extra.chain(page.iter().copied()).cloned().collect()
        }
    };
    Picture { map, ..picture }
}
