//! The frame around every page.

use crate::components::controls::{dynamic, link, paragraph, text};
use crate::components::notices::ClusterNotices;
use crate::components::top_bar::{TopBar, theme_picker};
use crate::state::App;
use crate::{links, pages};
use leptos::prelude::*;
use pulsarscope_core::internal::units::plural;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::views::Problems;

/// Its page and title, and the page of one of its items.
type Section = (Page, &'static str, Page);

const GROUPS: [(&str, &[Section]); 5] = [
    (
        "",
        &[
            (Page::Overview, "Overview", Page::Clusters),
            (Page::Timeline, "Timeline", Page::Timeline),
        ],
    ),
    (
        "Messaging",
        &[
            (Page::Topics, "Topics", Page::Topic),
            (Page::Subscriptions, "Subscriptions", Page::Subscription),
            (Page::Functions, "Functions", Page::Function),
            (Page::Namespaces, "Namespaces", Page::Namespace),
            (Page::Tenants, "Tenants", Page::Tenant),
        ],
    ),
    (
        "Cluster",
        &[
            (Page::Brokers, "Brokers", Page::Broker),
            (Page::Ownership, "Ownership", Page::Plan),
            (Page::Storage, "Storage", Page::Storage),
        ],
    ),
    (
        "Between clusters",
        &[
            (Page::Replication, "Replication", Page::Replication),
            (Page::Failover, "Failover", Page::Failover),
        ],
    ),
    (
        "Records",
        &[
            (Page::Activity, "Activity", Page::Activity),
            (Page::Snapshot, "Snapshot", Page::Snapshot),
        ],
    ),
];

/// Lists open with the largest backlog first.
fn address(page: Page) -> String {
    let has_backlog = matches!(page, Page::Topics | Page::Subscriptions | Page::Namespaces);
    links::to(page, &[(Param::Sort, if has_backlog { "backlog" } else { "" })])
}

#[component]
pub fn Shell() -> impl IntoView {
    let app = App::provide();
    let (page, viewer) = (app.page(), app.viewer());
    let has_worker =
        Memo::new(move |_| app.status.with(|own| own.as_ref().is_some_and(|own| own.0.has_worker)));
    let section = move |&(name, title, item): &Section| {
        let current = move || [Some(name), Some(item)].contains(&page.get()).then_some("page");
        let is_left_out = move || name == Page::Functions && !has_worker.get();
        // Each is empty where there is no problem.
        let problems = |show: fn(&Problems) -> String| {
            text(move || {
                app.status
                    .with(|own| {
                        Some(show(
                            own.as_ref()?.0.problems.iter().find(|own| own.page == name.key())?,
                        ))
                    })
                    .unwrap_or_default()
            })
        };
        let (count, words) =
            (problems(|own| own.count.to_string()), problems(|own| plural(own.count, "problem")));
        let tone = problems(|own| if own.has_danger { "danger" } else { "warning" }.to_owned());
        view! { <a href=address(name) aria-current=current hidden=is_left_out data-count=count data-tone=tone aria-description=words>{title}</a> }
            .into_any()
    };
    let groups = GROUPS.into_iter().flat_map(|(title, sections)| {
        [paragraph(title, "group")].into_iter().chain(sections.iter().map(section))
    });
    let tour = dynamic(move || {
        viewer.get()?.1.demo.then(|| link(links::page(Page::Tour), "Take the tour", "tour"))
    });
    let account = dynamic(move || {
        let (viewer, _) = viewer.get()?;
        let who = vec![paragraph(viewer.name?, "who"), paragraph(viewer.role, "quiet")];
        Some(view! { <form class="account" method="post" action="auth/sign-out">{who}<button>"Sign out"</button></form> }.into_any())
    });
    let sections: Vec<AnyView> =
        groups.chain([tour, theme_picker(), crate::zone::switch(), account]).collect();
    #[cfg(feature = "sim")]
    let sections: Vec<AnyView> = sections.into_iter().chain([crate::in_page::opener()]).collect();
    let content = dynamic(move || {
        app.replaced.track();
        app.trouble.set(None);
        let page = page.get();
        Some(untrack(|| pages::page(page)))
    });
    let rights = text(move || {
        if viewer.get().is_some_and(|(_, session)| session.read_only) { "read-only" } else { "" }
            .to_owned()
    });
    let skip = |click: leptos::ev::MouseEvent| {
        click.prevent_default();
        crate::components::finder::focus("content");
    };
    view! {
        <a class="skip button" href="#content" on:click=skip>"Skip to the content"</a>
        <TopBar />
        <nav class="sections" aria-label="Sections"><div>{sections}</div></nav>
        <main id="content" tabindex="-1" class=rights><ClusterNotices />{content}</main>
    }
}
