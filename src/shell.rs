//! The frame around every page.

use crate::components::notices::ClusterNotices;
use crate::components::top_bar::TopBar;
use crate::state::App;
use crate::{links, pages};
use leptos::prelude::*;

/// Each section's page and title, and the page of one of its items.
const SECTIONS: [(&str, &str, &str); 6] = [
    ("overview", "Overview", "overview"),
    ("ownership", "Ownership", "plan"),
    ("topics", "Topics", "topic"),
    ("subscriptions", "Subscriptions", "subscription"),
    ("namespaces", "Namespaces", "namespace"),
    ("failover", "Failover", "failover"),
];

#[component]
pub fn Shell() -> impl IntoView {
    let app = App::provide();
    crate::job::Job::provide();
    let page = app.parameter("page");
    let section = move |(name, title, item): (&'static str, &'static str, &'static str)| {
        let current = move || {
            page.with(|page| {
                page == name || page == item || (page.is_empty() && name == "ownership")
            })
            .then_some("page")
        };
        view! { <a href=links::page(name) aria-current=current>{title}</a> }
    };
    let content = move || {
        app.trouble.set(None);
        let page = page.get();
        untrack(|| pages::page(&page))
    };
    view! {
        <TopBar />
        <nav class="sections" aria-label="Sections"><div>{SECTIONS.map(section)}</div></nav>
        <main><ClusterNotices />{content}</main>
    }
}
