//! One module for each page.

mod lazy;
mod namespace;
mod ownership;
mod plan;
mod policies;
mod topic;

use crate::components::controls::{dynamic, link, title};
use crate::components::notices::{Tone, notice, sentence};
use crate::links;
use crate::live::{Role, live};
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::NameError;
use std::str::FromStr;

pub fn page(name: &str) -> AnyView {
    match name {
        "" | "ownership" => ownership::page(),
        "plan" => lazy::page(lazy::plan),
        "topic" => named("topic", topic::page),
        "namespace" => named("namespace", namespace::page),
        _ => crate::screen::view(name),
    }
}

/// The page of the thing that a parameter names, drawn anew when the name changes.
fn named<T: FromStr<Err = NameError> + 'static>(
    parameter: &'static str,
    draw: fn(T) -> AnyView,
) -> AnyView {
    let name = app().parameter(parameter);
    dynamic(move || {
        let parsed = name.get().parse();
        Some(untrack(|| {
            parsed.map_or_else(
                |error| dead_end("Not a valid name", &error.to_string(), &format!("{parameter}s")),
                draw,
            )
        }))
    })
}

fn dead_end(heading: &str, problem: &str, way_out: &str) -> AnyView {
    live::<()>(Role::Page, || "status".to_owned());
    let way_out = link(links::page(way_out), format!("Go to {way_out}"), "button");
    view! { <header class="page-head">{title(heading)}</header>{notice(Tone::Danger, "", sentence(problem), Some(way_out))} }.into_any()
}
