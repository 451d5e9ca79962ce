//! A namespace's page: the policies that its topics inherit.

use super::policies::Policies;
use crate::components::controls::{link, title};
use crate::links;
use crate::live::{Role, live};
use leptos::prelude::*;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::Subject;

pub fn page(namespace: NamespaceName) -> AnyView {
    live::<()>(Role::Page, || "status".to_owned());
    let policies = Policies::read(Subject::Namespace(namespace.clone()));
    view! {
        <nav class="trail" aria-label="Breadcrumb">{link(links::page("namespaces"), "namespaces", "")}" /"</nav>
        <header class="page-head">
            {title(namespace.as_str())}
            <span class="grow"></span>
            {link(links::topics_of(&namespace), "Topics", "button")}
            {link(links::strip(&namespace), "Show on the map", "button")}
            {link(links::query(&[("page", "failover"), ("namespace", namespace.as_str())]), "Failover readiness", "button")}
            {link(links::plan("preload", &[("namespace", namespace.as_str())]), "Preload…", "button")}
            {link(links::plan("unload", &[("namespace", namespace.as_str())]), "Unload…", "button")}
            {policies.copy_button()}
        </header>
        {policies.view()}
    }
    .into_any()
}
