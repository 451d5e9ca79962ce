//! The choices that shape a plan. Each is a parameter of the view.

use super::Desk;
use crate::components::controls::{checkbox, dynamic, entry, picker};
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_admin::internal::planning::Intent;
use pulsarscope_core::internal::split::Algorithm;

fn choices(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(value, label)| ((*value).to_owned(), (*label).to_owned())).collect()
}

pub(super) fn view(desk: Desk) -> AnyView {
    let app = app();
    let (action, range, algorithm) =
        (app.parameter("action"), app.parameter("range"), app.parameter("algorithm"));
    // The brokers stay on offer while a choice among them is refused.
    let brokers = Memo::new(move |before: Option<&Vec<(String, String)>>| {
        let names = |plan: &pulsarscope_admin::internal::plan::Proposal| {
            plan.brokers
                .iter()
                .map(|share| (share.name.id.clone(), share.name.label.clone()))
                .collect()
        };
        desk.plan().map(|plan| names(&plan)).or(before.cloned()).unwrap_or_default()
    });
    let fields = dynamic(move || {
        let pace = || {
            picker(
                "Pause between bundles",
                "pace",
                choices(&[("0", "none"), ("", "1 s"), ("5000", "5 s"), ("30000", "30 s")]),
            )
        };
        let whole = range.get().is_empty();
        let fields = match action.get().as_str() {
            "preload" => vec![
                whole.then(|| entry("Namespaces", "namespace", "tenant/one, tenant/two")),
                Some(picker(
                    "Placement",
                    "strategy",
                    choices(&[("", "Spread first"), ("load-manager", "Pulsar's load manager")]),
                )),
                Some(checkbox("Load the topics too", "topics")),
            ],
            "move" => vec![Some(picker(
                "To",
                "broker",
                [choices(&[("", "the least loaded broker")]), brokers.get()].concat(),
            ))],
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
                    Some(picker("Split", "algorithm", choices(&ways))),
                    (algorithm.get() == positions)
                        .then(|| entry("Positions", "points", "0x18000000")),
                ]
            }
            "unload" => vec![whole.then(pace)],
            "drain" => vec![Some(picker("Broker", "broker", brokers.get())), Some(pace())],
            "rebalance" => vec![
                Some(picker(
                    "Even out",
                    "by",
                    choices(&[("", "throughput"), ("count", "the number of bundles")]),
                )),
                Some(picker(
                    "At most",
                    "moves",
                    choices(&[
                        ("3", "3 moves"),
                        ("10", "10 moves"),
                        ("", &format!("{} moves", Intent::MAX_MOVES)),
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
            && app.location.with_untracked(|query| query.get("points").is_some())
        {
            app.adjust(&[("points", "")]);
        }
    });
    view! { <fieldset class="options" aria-label="Options" disabled=move || desk.is_job.get() && desk.job.is_running()>{fields}</fieldset> }.into_any()
}
