//! A button that copies text, or shows it where the browser keeps the clipboard closed.

use super::controls::{button, dynamic, text};
use leptos::prelude::*;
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

/// A shell command that does the same as the page, to copy.
pub fn command(line: String, note: Option<String>) -> AnyView {
    let content = line.clone();
    let copy = copy_button("Copy", Box::new(move || Some(content.clone())));
    // A line must not break at a hyphen.
    let words: Vec<AnyView> = line
        .split_inclusive(' ')
        .map(|word| view! { <span>{word.to_owned()}</span> }.into_any())
        .collect();
    view! { <div class="by-command" role="group" aria-label="Command"><pre class="command">{words}</pre>{copy}<p class="quiet">{note}</p></div> }.into_any()
}
