//! A namespace's page: the policies that its topics inherit, its grants and its tasks.

use super::policies::Policies;
use crate::components::controls::{dynamic, link, open_tab, tabs, title};
use crate::links;
use crate::live::{Role, live};
use leptos::prelude::*;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::Subject;
use pulsarscope_protocol::page::{Page, Param};

const TABS: [&str; 4] = ["Policies", "Traffic", "Access", "Manage"];

pub fn page(namespace: NamespaceName) -> AnyView {
    live::<()>(Role::Page, || "status".to_owned());
    let (policies, tab) = (Policies::of(Subject::Namespace(namespace.clone())), open_tab(&TABS));
    let content = dynamic(move || {
        let tab = tab.get();
        Some(untrack(|| {
            if tab.is_empty() {
                policies.read().view()
            } else {
                super::described(&format!("namespace-{tab}"))
            }
        }))
    });
    let of = [(Param::Namespace, namespace.as_str())];
    let tools = vec![
        link(links::topics_of(&namespace), "Topics", "button"),
        link(links::strip(&namespace), "Show on the map", "button"),
        link(links::to(Page::Failover, &[of[0]]), "Failover readiness", "button"),
        link(links::plan("preload", &of), "Preload…", "button"),
        dynamic(move || tab.get().is_empty().then(|| untrack(|| policies.copy_button()))),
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
