//! The frame around every page.

use crate::components::controls::{dynamic, link, paragraph};
use crate::components::notices::ClusterNotices;
use crate::components::top_bar::TopBar;
use crate::state::App;
use crate::{links, pages};
use leptos::prelude::*;

/// Each section's page and title, and the page of one of its items.
const SECTIONS: [(&str, &str, &str); 10] = [
    ("overview", "Overview", "overview"),
    ("ownership", "Ownership", "plan"),
    ("topics", "Topics", "topic"),
    ("subscriptions", "Subscriptions", "subscription"),
    ("namespaces", "Namespaces", "namespace"),
    ("tenants", "Tenants", "tenant"),
    ("brokers", "Brokers", "broker"),
    ("failover", "Failover", "failover"),
    ("activity", "Activity", "activity"),
    ("snapshot", "Snapshot", "snapshot"),
];

#[component]
pub fn Shell() -> impl IntoView {
    let app = App::provide();
    let (page, viewer) = (app.parameter("page"), app.viewer());
    let section = move |(name, title, item): (&'static str, &'static str, &'static str)| {
        let current = move || {
            page.with(|page| {
                page == name || page == item || (page.is_empty() && name == "ownership")
            })
            .then_some("page")
        };
        view! { <a href=links::page(name) aria-current=current>{title}</a> }.into_any()
    };
    let tour = dynamic(move || {
        viewer.get()?.1.demo.then(|| link(links::page("tour"), "Take the tour", "tour"))
    });
    let account = dynamic(move || {
        let (viewer, _) = viewer.get()?;
        let who = vec![paragraph(viewer.name?, "who"), paragraph(viewer.role, "quiet")];
        Some(view! { <form class="account" method="post" action="auth/sign-out">{who}<button>"Sign out"</button></form> }.into_any())
    });
    let sections: Vec<AnyView> =
        SECTIONS.into_iter().map(section).chain([tour, crate::zone::switch(), account]).collect();
    #[cfg(feature = "sim")]
    let sections: Vec<AnyView> = sections.into_iter().chain([crate::in_page::opener()]).collect();
    let content = dynamic(move || {
        app.replaced.track();
        app.trouble.set(None);
        let page = page.get();
        Some(untrack(|| pages::page(&page)))
    });
    let skip = |click: leptos::ev::MouseEvent| {
        click.prevent_default();
        crate::components::finder::focus("content");
    };
    view! {
        <a class="skip button" href="#content" on:click=skip>"Skip to the content"</a>
        <TopBar />
        <nav class="sections" aria-label="Sections"><div>{sections}</div></nav>
        <main id="content" tabindex="-1"><ClusterNotices />{content}</main>
    }
}
