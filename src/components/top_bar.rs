//! The cluster's name, search, the age of the data, pause and the theme.

use super::controls::{dynamic, select, text};
use super::finder::{finder, focus};
use super::tags::{Tag, tags};
use crate::links;
use crate::state::app;
use leptos::ev::{self, KeyboardEvent};
use leptos::prelude::*;
use pulsarscope_core::internal::units::{age, plural};
use pulsarscope_protocol::page::Page;
use pulsarscope_protocol::views::Viewer;
use wasm_bindgen::JsCast;

const THEME_KEY: &str = "pulsarscope.theme";
/// Data older than this is marked as stale.
const STALE_MS: u64 = 15_000;

#[component]
pub fn TopBar() -> impl IntoView {
    let app = app();
    window_event_listener(ev::keydown, shortcuts);
    let cluster = text(move || {
        app.status.with(|status| status.as_ref()?.0.cluster.clone()).unwrap_or_default()
    });
    let version = text(move || {
        app.status
            .with(|status| Some(format!("Pulsar {}", status.as_ref()?.0.version.as_ref()?)))
            .unwrap_or_default()
    });
    let viewer = app.viewer();
    let labels = dynamic(move || {
        let (viewer, session) = viewer.get()?;
        let state = viewer.snapshot.map(|taken| {
            Tag::new(format!("Snapshot of {}", crate::zone::local(&taken)), "warning")
        });
        let labels = [
            session.demo.then(|| Tag::new("Demo data", "")),
            state.or(session.read_only.then(|| Tag::new("Read-only", ""))),
        ];
        Some(tags(labels.into_iter().flatten().collect()).into_any())
    });
    let cluster = dynamic(move || {
        let viewer = viewer.get().map(|(viewer, _)| viewer).unwrap_or_default();
        Some(match viewer.clusters.iter().any(|name| *name != viewer.cluster) {
            true => {
                let choices =
                    viewer.clusters.into_iter().map(|name| (name.clone(), name)).collect();
                select(
                    "Cluster",
                    choices,
                    text(move || viewer.cluster.clone()),
                    Box::new(open_cluster),
                )
            }
            false => view! { <strong>{cluster}</strong> }.into_any(),
        })
    });
    let freshness = Memo::new(move |_| {
        let (status, received) =
            app.status.get().filter(|(status, _)| status.viewer.snapshot.is_none())?;
        // A page's heading goes on being renewed while its tab fails.
        let kept = app.screen_kept_since.get();
        let waited = app.clock.get().saturating_sub(kept.unwrap_or(received));
        let old = status.age_ms? + waited;
        let answered = match status.brokers {
            0 => "Read".to_owned(),
            all => format!("{} of {} answered ·", status.brokers_answered, plural(all, "broker")),
        };
        // Brokers renew these once a minute, however often they are asked.
        let figures =
            status.figures_age_ms.map(|old| format!(" · figures up to {} old", age(old + waited)));
        // Without the brokers, only the slow reading of namespaces renews anything.
        let stale = (old > STALE_MS && status.brokers > 0)
            || status.brokers_answered < status.brokers
            || kept.is_some()
            || status.figures_are_late
            || status.failure.is_some();
        Some((format!("{answered} {} ago{}", age(old), figures.unwrap_or_default()), stale))
    });
    let jobs = Memo::new(move |_| {
        let jobs =
            app.status.with(|status| Some(status.as_ref()?.0.jobs.clone())).unwrap_or_default();
        match jobs.as_slice() {
            [] => ("Jobs".to_owned(), "jobs"),
            [only] => {
                let verb = only.title.split(' ').next().unwrap_or_default();
                (
                    format!("Jobs · {verb}: {}", only.state()),
                    if only.ended.is_some() { "jobs ended" } else { "jobs busy" },
                )
            }
            many => (format!("Jobs · {} running", many.len()), "jobs busy"),
        }
    });
    let running = view! { <a href=links::page(Page::Jobs) class=text(move || jobs.get().1.to_owned())>{text(move || jobs.get().0)}</a> };
    let toggle = move |_| {
        app.paused.update(|paused| *paused = !*paused);
        if !app.paused.get_untracked() {
            app.refresh.notify();
        }
    };
    view! {
        <header class=text(move || format!("top {}", viewer.get().map(|(own, _)| colour_class(&own)).unwrap_or_default()))>
            <a class="brand" href=links::page(Page::Overview)><img src="public/icon.svg" alt="" /><span>"pulsarscope"</span></a>
            <span class="cluster">{cluster}<span class="quiet">{version}</span></span>
            {finder("search", "Find anything, or an action", None)}
            <span id="freshness" class=text(move || if freshness.get().is_some_and(|(_, stale)| stale) { "freshness stale" } else { "freshness" }.to_owned())>
                {text(move || freshness.get().map(|(words, _)| words).unwrap_or_default())}
            </span>
            <button type="button" class=text(move || if app.paused.get() { "pause primary" } else { "pause" }.to_owned()) on:click=toggle>
                {text(move || if app.paused.get() { "Resume" } else { "Pause" }.to_owned())}
            </button>
            {running}{labels}
        </header>
    }
}

fn open_cluster(name: String) {
    let _ = location().set_href(&links::in_cluster(&name, crate::state::address_bar().elsewhere()));
}

fn colour_class(viewer: &Viewer) -> String {
    viewer.colour.map(|colour| format!("colour-{}", colour.key())).unwrap_or_default()
}

/// Beside a button that changes something, where it could be taken for another cluster's.
pub fn cluster_label() -> AnyView {
    let viewer = app().viewer();
    dynamic(move || {
        let (viewer, _) =
            viewer.get().filter(|(own, _)| own.clusters.len() > 1 || own.colour.is_some())?;
        let class = format!("tag on-cluster {}", colour_class(&viewer));
        Some(super::tags::tag(Tag { text: format!("on the cluster {}", viewer.cluster), class }))
    })
}

fn shortcuts(key: KeyboardEvent) {
    let typing = key
        .target()
        .and_then(|target| target.dyn_into::<web_sys::Element>().ok())
        .is_some_and(|element| element.matches("input, textarea, select").unwrap_or(false));
    let focused = match key.key().as_str() {
        "k" if key.ctrl_key() || key.meta_key() => focus("search"),
        "/" if !typing => focus("filter").or_else(|| focus("search")),
        _ => None,
    };
    if focused.is_some() {
        key.prevent_default();
    }
}

pub fn theme_picker() -> AnyView {
    let current = document()
        .document_element()
        .and_then(|root| root.get_attribute("data-theme"))
        .unwrap_or_default();
    let chosen = |event| {
        let theme = event_target_value(&event);
        let _ = document().document_element().map(|root| root.set_attribute("data-theme", &theme));
        let _ = window()
            .local_storage()
            .map(|storage| storage.map(|storage| storage.set_item(THEME_KEY, &theme)));
    };
    let option = |(value, label): (&'static str, &'static str)| view! { <option value=value selected=current == value>{label}</option> };
    view! { <select class="theme" aria-label="Theme" on:change=chosen>{[("system", "System theme"), ("light", "Light theme"), ("dark", "Dark theme")].map(option)}</select> }.into_any()
}
