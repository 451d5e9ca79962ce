//! One module for each page.

pub mod lazy;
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
use pulsarscope_protocol::page::{Page, Param, ScreenName, View};
use std::str::FromStr;

pub fn page(page: Option<Page>) -> AnyView {
    match page {
        Some(Page::Ownership) => ownership::page(),
        Some(Page::Plan) => lazy::page(lazy::plan),
        Some(Page::Topic | Page::Namespace) => lazy::page(lazy::policies),
        _ => described(page.map_or("", Page::key)),
    }
}

/// Both resolve policies, which is most of their code.
fn topic_or_namespace() -> AnyView {
    match app().location.with_untracked(View::page) {
        Some(Page::Namespace) => named(Param::Namespace, Page::Namespaces, namespace::page),
        _ => named(Param::Topic, Page::Topics, topic::page),
    }
}

/// The screen with this key, if there is one.
fn described(key: &str) -> AnyView {
    ScreenName::parse(key).map_or_else(
        || {
            let asked = app().parameter(Param::Page);
            dynamic(move || {
                let problem = format!("this console has no page called “{}”", asked.get());
                Some(untrack(|| dead_end("No such page", &problem, Page::Overview)))
            })
        },
        crate::screen::view,
    )
}

/// The page of the thing that a parameter names, drawn anew when the name changes.
fn named<T: FromStr<Err = NameError> + 'static>(
    parameter: Param<'static>,
    list: Page,
    draw: fn(T) -> AnyView,
) -> AnyView {
    let name = app().parameter(parameter);
    dynamic(move || {
        let parsed = name.get().parse();
        Some(untrack(|| {
            parsed.map_or_else(|error| dead_end("Not a valid name", &error.to_string(), list), draw)
        }))
    })
}

fn dead_end(heading: &str, problem: &str, way_out: Page) -> AnyView {
    live::<()>(Role::Page, || "status".to_owned());
    let way_out = link(links::page(way_out), format!("Go to {}", way_out.key()), "button");
    view! { <header class="page-head">{title(heading)}</header>{notice(Tone::Danger, "", sentence(problem), Some(way_out))} }.into_any()
}
