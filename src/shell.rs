//! The frame around every page.

use crate::components::controls::{dynamic, link, paragraph};
use crate::components::notices::ClusterNotices;
use crate::components::top_bar::TopBar;
use crate::state::App;
use crate::{links, pages};
use leptos::prelude::*;
use pulsarscope_protocol::page::Page;

/// Each section's page and title, and the page of one of its items.
const SECTIONS: [(Page, &str, Page); 14] = [
    (Page::Overview, "Overview", Page::Clusters),
    (Page::Timeline, "Timeline", Page::Timeline),
    (Page::Ownership, "Ownership", Page::Plan),
    (Page::Topics, "Topics", Page::Topic),
    (Page::Subscriptions, "Subscriptions", Page::Subscription),
    (Page::Functions, "Functions", Page::Function),
    (Page::Namespaces, "Namespaces", Page::Namespace),
    (Page::Tenants, "Tenants", Page::Tenant),
    (Page::Storage, "Storage", Page::Storage),
    (Page::Brokers, "Brokers", Page::Broker),
    (Page::Replication, "Replication", Page::Replication),
    (Page::Failover, "Failover", Page::Failover),
    (Page::Activity, "Activity", Page::Activity),
    (Page::Snapshot, "Snapshot", Page::Snapshot),
];

#[component]
pub fn Shell() -> impl IntoView {
    let app = App::provide();
    let (page, viewer) = (app.page(), app.viewer());
    let has_worker =
        Memo::new(move |_| app.status.with(|own| own.as_ref().is_some_and(|own| own.0.has_worker)));
    let section = move |(name, title, item): (Page, &'static str, Page)| {
        let current = move || [Some(name), Some(item)].contains(&page.get()).then_some("page");
        let is_left_out = move || name == Page::Functions && !has_worker.get();
        view! { <a href=links::page(name) aria-current=current hidden=is_left_out>{title}</a> }
            .into_any()
    };
    let tour = dynamic(move || {
        viewer.get()?.1.demo.then(|| link(links::page(Page::Tour), "Take the tour", "tour"))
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
        Some(untrack(|| pages::page(page)))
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
