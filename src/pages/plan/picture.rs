//! Before and after: the strips, the brokers' shares, and the pieces of a split.

use super::PlanPage;
use crate::components::controls::{dynamic, link, paragraph, percent};
use crate::components::tags::{Tag, colour_class, tag};
use crate::links;
use leptos::prelude::*;
use pulsarscope_core::internal::load::{Load, Metric};
use pulsarscope_core::internal::ownership::{BundleOwnership, BundleState};
use pulsarscope_core::internal::units::{plural, throughput};
use pulsarscope_protocol::plan::{OwnershipPlan, Piece, Share};
use std::sync::Arc;

const NAMESPACES_SHOWN: usize = 16;

/// One namespace's bundles. Those that are the same in `other` recede.
fn strip(
    plan: &OwnershipPlan,
    label: &'static str,
    bundles: &[BundleOwnership],
    other: &[BundleOwnership],
) -> AnyView {
    let tile = |bundle: &BundleOwnership| {
        let broker = plan
            .brokers
            .iter()
            .map(|share| &share.name)
            .find(|name| Some(&name.id) == bundle.owner.as_ref());
        let mark = match (broker, bundle.state) {
            (Some(broker), _) => broker.mark.to_string(),
            (None, BundleState::Unowned) => String::new(),
            (None, _) => "?".to_owned(),
        };
        let same = other
            .binary_search_by_key(&bundle.range, |other| other.range)
            .ok()
            .and_then(|index| other.get(index))
            == Some(bundle);
        let class = format!(
            "tile {} {}{}",
            bundle.state.key(),
            broker.map(colour_class).unwrap_or_default(),
            if same { " same" } else { "" }
        );
        let words = format!(
            "{} {} {}",
            bundle.range,
            bundle.state.key(),
            bundle.owner.as_deref().unwrap_or_default()
        );
        let [left, right] = [bundle.range.lower(), bundle.range.upper()]
            .map(|hash| f64::from(hash) / f64::from(u32::MAX) * 100.0);
        view! { <span class=class title=words style:left=percent(left) style:width=percent(right - left)>{mark}</span> }.into_any()
    };
    let tiles: Vec<AnyView> = bundles.iter().map(tile).collect();
    view! { <span class="quiet">{label}</span><div class="tiles" data-stage=label>{tiles}</div> }
        .into_any()
}

pub(super) fn strips(page: PlanPage, plan: Arc<OwnershipPlan>) -> AnyView {
    let reported = Memo::new(move |_| page.outcome().filter(|outcome| !outcome.bundles.is_empty()));
    dynamic(move || {
        let reported = reported.get();
        let (label, after) = reported.map_or_else(
            || ("Planned", plan.expected()),
            |outcome| ("Reported", outcome.bundles.clone()),
        );
        let namespaces: Vec<&[BundleOwnership]> =
            plan.before.chunk_by(|a, b| a.namespace == b.namespace).collect();
        let pair = |before: &&[BundleOwnership]| {
            let name = &before.first()?.namespace;
            let after: Vec<BundleOwnership> =
                after.iter().filter(|bundle| bundle.namespace == *name).cloned().collect();
            let heading = link(links::strip(name), name.as_str(), "name");
            Some(view! { <div class="pair">{heading}{strip(&plan, "Before", before, &after)}{strip(&plan, label, &after, before)}</div> }.into_any())
        };
        let mut views: Vec<AnyView> =
            namespaces.iter().take(NAMESPACES_SHOWN).filter_map(pair).collect();
        let more = namespaces.len().saturating_sub(NAMESPACES_SHOWN);
        views.extend((more > 0).then(|| {
            paragraph(
                format!("The steps below also cover {}.", plural(more, "more namespace")),
                "quiet",
            )
        }));
        (!views.is_empty()).then(|| view! { <section class="card pairs" aria-label="Before and after">{views}</section> }.into_any())
    })
}

pub(super) fn brokers(plan: &OwnershipPlan) -> Option<AnyView> {
    let largest =
        plan.brokers.iter().filter_map(|share| share.throughput).flatten().fold(0.0, f64::max);
    let most = plan.brokers.iter().flat_map(|share| share.bundles).max().unwrap_or(0).max(1) as f64;
    let change = |[before, after]: [String; 2]| {
        if before == after { before } else { format!("{before} → {after}") }
    };
    // Cold bundles carry nothing yet, so a preload shows in the counts alone.
    let by_load = largest > 0.0
        && plan
            .brokers
            .iter()
            .any(|share| share.throughput.is_some_and(|[before, after]| before != after));
    let row = |share: &Share| {
        let sizes = match by_load {
            true => share.throughput.unwrap_or_default().map(|carried| carried / largest),
            false => share.bundles.map(|count| count as f64 / most),
        };
        let bars = sizes.map(
            |size| view! { <span class="bar" style=("--share", percent(size * 100.0))></span> },
        );
        let carried = share
            .throughput
            .filter(|_| by_load)
            .map(|pair| format!("{} · ", change(pair.map(throughput))))
            .unwrap_or_default();
        let figures = match share.answered {
            true => {
                format!("{carried}{} bundles", change(share.bundles.map(|count| count.to_string())))
            }
            false => "no answer".to_owned(),
        };
        view! { <li class=colour_class(&share.name)>{tag(Tag::broker(&share.name))}<span class="figure quiet">{figures}</span>{bars}</li> }.into_any()
    };
    let rows: Vec<AnyView> = plan.brokers.iter().map(row).collect();
    // Where Pulsar places cold bundles, the plan cannot say what each broker gets.
    let is_open = !plan.steps.is_empty()
        && plan.steps.iter().all(|step| step.from.is_none() && step.to.is_none());
    (!rows.is_empty() && !is_open).then(|| {
        view! { <section class="card" aria-label="Brokers"><header><h2>"Brokers"</h2><span class="quiet">"before, and as planned"</span></header><ul class="shares">{rows}</ul></section> }.into_any()
    })
}

pub(super) fn pieces(plan: &OwnershipPlan) -> Option<AnyView> {
    let carried = |load: Option<Load>| {
        load.map_or_else(|| "not loaded".to_owned(), |load| Metric::Throughput.show(&load))
    };
    let piece = |piece: &Piece| {
        let topics = piece.busiest.iter().map(|(topic, load)| {
            view! { <li>{link(links::topic(topic), topic.local_name(), "name")}<span class="figure quiet">{carried(*load)}</span></li> }.into_any()
        });
        let load = piece.load.map(|load| format!(" · {}", carried(Some(load)))).unwrap_or_default();
        let summary = paragraph(plural(piece.topics, "topic") + &load, "sentence");
        view! { <section class="card piece"><h2 class="name">{piece.range.to_string()}</h2>{summary}<ul>{topics.collect::<Vec<_>>()}</ul></section> }.into_any()
    };
    let pieces: Vec<AnyView> = plan.pieces.iter().map(piece).collect();
    (!pieces.is_empty()).then(|| view! { <div class="pieces">{pieces}</div> }.into_any())
}
