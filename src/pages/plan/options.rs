//! The choices that shape a plan. Each is a parameter of the view.

use super::PlanPage;
use crate::components::controls::{
    actions, checkbox, dynamic, entry, link, paragraph, picker, select, text,
};
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::internal::split::Algorithm;
use pulsarscope_core::internal::units::plural;
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::plan::OwnershipPlan;
use pulsarscope_protocol::views::Picture;
use std::sync::Arc;

fn choices(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(value, label)| ((*value).to_owned(), (*label).to_owned())).collect()
}

/// What the user has yet to say, in place of a plan that could only be refused.
pub(super) fn missing(query: &View) -> Option<&'static str> {
    let given = |name| query.text(name).trim();
    Some(match given(Param::Action) {
        "drain" if given(Param::Broker).is_empty() => "Choose the broker to drain.",
        "preload" if given(Param::Namespace).is_empty() && given(Param::Range).is_empty() => {
            "Name the namespaces to preload."
        }
        "split"
            if given(Param::Algorithm) == Algorithm::Positions.pulsar_name()
                && given(Param::Points).is_empty() =>
        {
            "Give the positions to split at."
        }
        _ => return None,
    })
}

/// Asks for it, with the likely answers as links.
pub(super) fn prompt(page: PlanPage, question: &'static str) -> AnyView {
    let app = app();
    let action = app.parameter(Param::Action);
    let answers = Memo::new(move |_| {
        let picture = page.picture.data.get().unwrap_or_default();
        let brokers = picture.map.brokers.iter().map(|broker| {
            let words = format!("{} · {}", broker.name.label, plural(broker.bundles, "bundle"));
            (app.link_with(&[(Param::Broker, &broker.name.id)]), words)
        });
        let cold = picture.cold.iter().map(|name| {
            (
                app.link_with(&[(Param::Namespace, name.as_str())]),
                format!("{name} has unowned bundles"),
            )
        });
        match action.get().as_str() {
            "drain" => brokers.collect(),
            "preload" => cold.collect(),
            _ => Vec::new(),
        }
    });
    let answers = dynamic(move || {
        let links = answers.get().into_iter().map(|(href, words)| link(href, words, "button"));
        Some(links.collect::<Vec<_>>()).filter(|links| !links.is_empty()).map(actions)
    });
    let words = vec![
        paragraph(question, "sentence"),
        paragraph("You see the plan before anything changes.", "quiet"),
    ];
    view! { <section class="card stack" aria-label="Plan"><div>{words}</div>{answers}</section> }
        .into_any()
}

pub(super) fn view(page: PlanPage) -> AnyView {
    let app = app();
    let (action, range, algorithm) = (
        app.parameter(Param::Action),
        app.parameter(Param::Range),
        app.parameter(Param::Algorithm),
    );
    let brokers = Memo::new(move |before: Option<&Vec<(String, String)>>| {
        let names = |picture: Arc<Picture>| {
            let names = picture.map.brokers.iter().map(|broker| &broker.name);
            names.map(|name| (name.id.clone(), name.label.clone())).collect()
        };
        page.picture.data.get().map(names).or(before.cloned()).unwrap_or_default()
    });
    let given = app.parameter(Param::Broker);
    // A link may give a broker's short name.
    let chosen = text(move || {
        let known = brokers.get().into_iter().find(|(_, label)| *label == given.get());
        known.map_or_else(|| given.get(), |(id, _)| id)
    });
    let broker_picker = move |label, none| {
        let choose = move |id: String| app.adjust(&[(Param::Broker, &id), (Param::Offset, "")]);
        select(label, [choices(&[("", none)]), brokers.get()].concat(), chosen, Box::new(choose))
    };
    let fields = dynamic(move || {
        let pace = || {
            picker(
                "Pause between bundles",
                Param::Pace,
                choices(&[("0", "none"), ("", "1 s"), ("5000", "5 s"), ("30000", "30 s")]),
            )
        };
        let whole = range.get().is_empty();
        let fields = match action.get().as_str() {
            "preload" => vec![
                whole.then(|| entry("Namespaces", Param::Namespace, "tenant/one, tenant/two")),
                Some(picker(
                    "Placement",
                    Param::Strategy,
                    choices(&[("", "Spread first"), ("load-manager", "Pulsar's load manager")]),
                )),
                Some(checkbox("Load the topics too", Param::Topics)),
            ],
            "move" => vec![Some(broker_picker("To", "the least loaded broker"))],
            "split" => {
                let [range, topics, positions, flow] = Algorithm::ALL.map(Algorithm::pulsar_name);
                let ways = [
                    ("", "where the load divides best"),
                    (range, "in the middle of the range"),
                    (topics, "into equal numbers of topics"),
                    (flow, "by the broker's flow limits"),
                    (positions, "at given positions"),
                ];
                vec![
                    Some(picker("Split", Param::Algorithm, choices(&ways))),
                    (algorithm.get() == positions)
                        .then(|| entry("Positions", Param::Points, "0x18000000")),
                ]
            }
            "unload" => vec![whole.then(pace)],
            "drain" => vec![Some(broker_picker("Broker", "choose…")), Some(pace())],
            "rebalance" => vec![
                Some(picker(
                    "Even out",
                    Param::By,
                    choices(&[("", "throughput"), ("count", "the number of bundles")]),
                )),
                Some(picker(
                    "At most",
                    Param::Moves,
                    choices(&[
                        ("3", "3 moves"),
                        ("10", "10 moves"),
                        ("", &format!("{} moves", OwnershipPlan::USUAL_MOVES)),
                        ("500", "500 moves"),
                    ]),
                )),
                Some(pace()),
            ],
            _ => Vec::new(),
        };
        Some(fields.into_iter().flatten().collect::<Vec<_>>().into_any())
    });
    // Positions belong to one algorithm alone.
    Effect::new(move |_| {
        if algorithm.get() != Algorithm::Positions.pulsar_name()
            && app.location.with_untracked(|query| query.get(Param::Points).is_some())
        {
            app.adjust(&[(Param::Points, "")]);
        }
    });
    view! { <fieldset class="options" aria-label="Options" disabled=move || page.job.starting.get() || page.job.is_running()>{fields}</fieldset> }.into_any()
}
