//! What is wrong or missing, and why.

use super::controls::{dynamic, prose, text};
use crate::backend;
use crate::state::app;
use leptos::prelude::*;
pub use pulsarscope_core::internal::units::sentence;
use pulsarscope_protocol::page::{Page, Param};
pub use pulsarscope_protocol::screen::Tone;

pub fn notice(
    tone: Tone,
    headline: impl Into<String>,
    detail: impl Into<String>,
    action: Option<AnyView>,
) -> AnyView {
    fn inner(tone: Tone, headline: String, detail: String, action: Option<AnyView>) -> AnyView {
        let (class, role) = match tone {
            Tone::Danger => ("notice danger", "alert"),
            Tone::Warning => ("notice warning", "note"),
            Tone::Info => ("notice info", "note"),
            Tone::Good => ("notice good", "status"),
        };
        view! { <div class=class role=role><p><strong>{prose(&headline)}</strong>" "{prose(&detail)}</p>{action}</div> }.into_any()
    }
    inner(tone, headline.into(), detail.into(), action)
}

/// What holds for every page: the cluster or the gateway cannot be read, or only in part.
#[component]
pub fn ClusterNotices() -> impl IntoView {
    let app = app();
    let failure = Memo::new(move |_| {
        let of_cluster = || app.status.with(|status| status.as_ref()?.0.failure.clone());
        app.trouble.get().or_else(of_cluster).filter(|own| *own != app.screen_failure.get())
    });
    let gaps = Memo::new(move |_| {
        app.status.with(|status| {
            status.iter().flat_map(|(status, _)| status.gaps.clone()).collect::<Vec<_>>()
        })
    });
    let needs_tenant = Memo::new(move |_| {
        app.status.with(|status| status.as_ref().is_some_and(|(status, _)| status.needs_tenant))
    });
    let page = app.page();
    // A topic's page says for itself what it could not read.
    let surveyed = Memo::new(move |_| {
        !matches!(page.get(), Some(Page::Topic | Page::Namespace | Page::Change))
    });
    vec![
        dynamic(move || {
            Some(notice(Tone::Danger, "Cannot get current data.", sentence(&failure.get()?), None))
        }),
        dynamic(move || {
            let notices =
                gaps.get().into_iter().map(|gap| notice(Tone::Info, gap.what, gap.why, None));
            surveyed.get().then(|| notices.collect::<Vec<_>>().into_any())
        }),
        dynamic(move || (needs_tenant.get() && surveyed.get()).then(tenant_form)),
    ]
}

fn tenant_form() -> AnyView {
    let app = app();
    let (name, problem) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let question =
            format!("tenant{}", crate::links::query(&[(Param::Name, &name.get_untracked())]));
        leptos::task::spawn_local(async move {
            let error = backend::ask(&app.client(), &question).await.err();
            if error.is_none() {
                name.try_set(String::new());
            }
            problem.try_set(error.map(|error| sentence(&error.to_string())).unwrap_or_default());
            app.refresh.notify();
        });
    };
    view! {
        <form class="card toolbar" on:submit=submit>
            <label for="tenant">"Show a tenant that this token administers"</label>
            <input id="tenant" required prop:value=name on:input=move |event| name.set(event_target_value(&event)) />
            <button class="primary">"Show tenant"</button>
            <span class="problem" role="status">{text(move || problem.get())}</span>
        </form>
    }
    .into_any()
}
