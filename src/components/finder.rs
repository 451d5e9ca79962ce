//! A search box that suggests from the whole cluster.

use super::controls::{dynamic, paragraph, text};
use super::notices::sentence;
use crate::links;
use crate::live::{Role, live};
use crate::state::app;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use pulsarscope_core::TopicName;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::views::Found;
use wasm_bindgen::JsCast;

pub fn focus(id: &str) -> Option<()> {
    document().get_element_by_id(id)?.dyn_into::<web_sys::HtmlElement>().ok()?.focus().ok()
}

/// With `link`, it finds only topics, and that gives the view for one. A topic's name that is typed
/// in full needs no suggestion.
pub fn finder(
    id: &'static str,
    label: &'static str,
    link: Option<fn(&TopicName) -> String>,
) -> AnyView {
    let app = app();
    let (typed, active, problem) =
        (RwSignal::new(String::new()), RwSignal::new(0_usize), RwSignal::new(None::<String>));
    let (open, entered) = (RwSignal::new(false), RwSignal::new(false));
    let question = move || {
        let words = Some(typed.get()).filter(|words| open.get() && !words.trim().is_empty());
        words
            .map(|words| {
                format!(
                    "find{}",
                    links::query(&[
                        (Param::Filter, &words),
                        (Param::Only, link.map_or("", |_| "topics"))
                    ])
                )
            })
            .unwrap_or_default()
    };
    let answer = live::<Vec<Found>>(Role::Detail, question);
    let settled = Memo::new(move |_| answer.answered.get() == question());
    let found =
        Memo::new(move |_| answer.data.get().map(|found| found.to_vec()).unwrap_or_default());
    let go = move |topic: Option<&TopicName>, href: &str| {
        let href = untrack(|| {
            link.zip(topic).map_or_else(|| href.to_owned(), |(link, topic)| link(topic))
        });
        typed.set(String::new());
        app.go(&href);
    };
    let choose = move |choice: &Found| go(choice.topic.as_ref(), &choice.href);
    // Enter waits for the suggestions for what was typed, however fast that was.
    Effect::new(move |_| {
        if !(entered.get() && settled.get()) {
            return;
        }
        entered.set(false);
        let (words, index) = (typed.get_untracked(), active.get_untracked());
        let in_full = words.contains("://") || words.matches('/').count() == 2;
        let parsed = words.trim().parse::<TopicName>();
        // A full name may be completed, but never becomes a topic of another namespace.
        let is_meant = |choice: &Found| match (&parsed, &choice.topic) {
            _ if words.contains("://") => false,
            (Ok(typed), Some(topic)) if in_full => {
                typed.namespace().as_str().eq_ignore_ascii_case(topic.namespace().as_str())
            }
            _ => true,
        };
        let choice = found.get_untracked().get(index).cloned();
        match (choice.filter(|choice| index > 0 || is_meant(choice)), parsed) {
            (Some(choice), _) => choose(&choice),
            (_, Ok(topic)) if in_full => go(Some(&topic), &links::topic(&topic)),
            (_, parsed) => problem.set(parsed.err().map(|error| sentence(&error.to_string()))),
        }
    });
    let pressed = move |key: KeyboardEvent| {
        let last = found.with_untracked(Vec::len).saturating_sub(1);
        match key.key().as_str() {
            "ArrowDown" => active.update(|index| *index = (*index + 1).min(last)),
            "ArrowUp" => active.update(|index| *index = index.saturating_sub(1)),
            "Enter" => entered.set(!typed.get_untracked().trim().is_empty()),
            "Escape" if !typed.get_untracked().is_empty() => typed.set(String::new()),
            _ => return,
        }
        key.prevent_default();
    };
    let changed = move |event| {
        typed.set(event_target_value(&event));
        open.set(true);
        active.set(0);
        problem.set(None);
    };
    let expanded = Memo::new(move |_| open.get() && !typed.get().trim().is_empty());
    let options = dynamic(move || {
        let option = |(index, choice): (usize, Found)| {
            let (name, kind) = (choice.name.clone(), choice.kind.clone());
            let pick = move |press: leptos::ev::MouseEvent| {
                press.prevent_default();
                choose(&choice);
            };
            let selected = (index == active.get()).to_string();
            view! { <li role="option" id=format!("{id}-{index}") aria-selected=selected on:mousedown=pick><span class="name">{name}</span><span class="quiet">{kind}</span></li> }.into_any()
        };
        let options: Vec<AnyView> = found.get().into_iter().enumerate().map(option).collect();
        let nothing = || if settled.get() { "Nothing matches." } else { "Searching…" }.to_owned();
        let failure = || answer.error.get().map(|error| sentence(&error));
        expanded.get().then(|| match options.is_empty() {
            true => paragraph(problem.get().or_else(failure).unwrap_or_else(nothing), "suggestions empty"),
            false => view! { <ul class="suggestions" role="listbox" aria-label="Suggestions" id=format!("{id}-options")>{options}</ul> }.into_any(),
        })
    });
    view! {
        <div class="finder">
            <input id=id role="combobox" placeholder=label aria-label=label autocomplete="off" spellcheck="false"
                aria-controls=format!("{id}-options") aria-expanded=text(move || (expanded.get() && !found.get().is_empty()).to_string())
                aria-activedescendant=move || (!found.get().is_empty()).then(|| format!("{id}-{}", active.get()))
                prop:value=typed on:input=changed on:keydown=pressed on:focus=move |_| open.set(true) on:blur=move |_| { open.try_set(false); } />
            {options}
        </div>
    }
    .into_any()
}
