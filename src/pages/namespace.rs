//! A namespace's page: its health, the policies that its topics inherit, its grants and its tasks.

use super::policies::Policies;
use crate::components::controls::{dynamic, link, menu, open_tab, tabs, title};
use crate::links;
use crate::live::{Role, live};
use leptos::prelude::*;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::Subject;
use pulsarscope_protocol::page::{Page, Param};

const TABS: [&str; 5] = ["Summary", "Policies", "Traffic", "Access", "Manage"];

pub fn page(namespace: NamespaceName) -> AnyView {
    live::<()>(Role::Page, || "status".to_owned());
    let (policies, tab) = (Policies::of(Subject::Namespace(namespace.clone())), open_tab(&TABS));
    let content = dynamic(move || {
        let tab = tab.get();
        Some(untrack(|| match tab.as_str() {
            "" => policies.read().beside("namespace-summary"),
            "policies" => policies.read().view(),
            other => super::described(&format!("namespace-{other}")),
        }))
    });
    let of = [(Param::Namespace, namespace.as_str())];
    let others = vec![
        link(links::strip(&namespace), "Show on the map", "button"),
        link(links::to(Page::Failover, &of), "Failover readiness", "button"),
        link(links::plan("preload", &of), "Preload…", "button"),
    ];
    let tools = vec![
        dynamic(move || (tab.get() == "policies").then(|| untrack(|| policies.copy_button()))),
        link(links::topics_of(&namespace), "Topics", "button"),
        menu(others.into_any()),
    ];
    view! {
        <nav class="trail steps-up" aria-label="Breadcrumb">
            {link(links::page(Page::Namespaces), "namespaces", "")}{link(links::tenant(namespace.tenant()), namespace.tenant(), "")}
        </nav>
        <header class="page-head">{title(namespace.as_str())}<span class="grow"></span>{tools}</header>
        {tabs("Namespace", &links::namespace(&namespace), &TABS)}
        {content}
    }
    .into_any()
}
