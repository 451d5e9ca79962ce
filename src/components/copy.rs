//! A button that copies text, or shows it where the browser keeps the clipboard closed.

use super::controls::{button, dynamic, text};
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::internal::text::shell_word;
use std::time::Duration;
use wasm_bindgen_futures::JsFuture;

pub fn copy_button(label: &'static str, content: Box<dyn Fn() -> Option<String>>) -> AnyView {
    let (copied, by_hand) = (RwSignal::new(false), RwSignal::new(None::<String>));
    let copy = move |_| {
        let Some(content) = content() else { return };
        leptos::task::spawn_local(async move {
            // Over plain HTTP from another machine there is no clipboard at all.
            if window().is_secure_context()
                && JsFuture::from(window().navigator().clipboard().write_text(&content))
                    .await
                    .is_ok()
            {
                copied.try_set(true);
                gloo_timers::future::sleep(Duration::from_secs(2)).await;
                copied.try_set(false);
            } else {
                by_hand.try_set(Some(content));
            }
        });
    };
    let fallback = dynamic(move || {
        let content = by_hand.get()?;
        let close = button("Close", "", move || by_hand.set(None));
        Some(view! { <div class="card by-hand"><label>"The browser did not allow copying. Select this and copy it:"<textarea readonly>{content}</textarea></label>{close}</div> }.into_any())
    });
    view! { <button type="button" aria-live="polite" on:click=copy>{text(move || if copied.get() { "Copied" } else { label }.to_owned())}</button>{fallback} }.into_any()
}

/// The same, with a link to this view below the text.
pub fn ticket_button(label: &'static str, content: Box<dyn Fn() -> Option<String>>) -> AnyView {
    let linked =
        move || Some(format!("{}\n<{}>\n", content()?, location().href().unwrap_or_default()));
    copy_button(label, Box::new(linked))
}

/// Shell commands that do the same as the page, to copy. Where the gateway has several clusters,
/// they name this one, or they would act on the default.
pub fn command(mut lines: String, mut note: Option<String>) -> AnyView {
    let viewer = app().viewer().get_untracked().map(|(viewer, _)| viewer).unwrap_or_default();
    if viewer.clusters.len() > 1 || is_at_named_cluster() {
        match lines.starts_with("pulsarscope ") {
            true => {
                let named = format!("pulsarscope --cluster {} ", shell_word(&viewer.cluster));
                let line = |line: &str| line.replacen("pulsarscope ", &named, 1);
                lines = lines.split_inclusive('\n').map(line).collect();
            }
            false => {
                let more = note.unwrap_or_default();
                note = Some(format!("Run it against the cluster {}. {more}", viewer.cluster));
            }
        }
    }
    // A line must not break at a hyphen.
    let word = |word: &str| view! { <span>{word.to_owned()}</span> }.into_any();
    let mut words = Vec::new();
    for (index, line) in lines.lines().enumerate() {
        words.extend((index > 0).then(|| "\n".into_any()));
        words.extend(line.split_inclusive(' ').map(word));
    }
    let label = format!("Command for {}", lines.split(' ').next().unwrap_or_default());
    let copy = copy_button("Copy", Box::new(move || Some(lines.clone())));
    view! { <div class="by-command" role="group" aria-label=label><pre class="command">{words}</pre>{copy}<p class="quiet">{note}</p></div> }.into_any()
}

fn is_at_named_cluster() -> bool {
    location().pathname().unwrap_or_default().rsplit('/').nth(2) == Some("clusters")
}
