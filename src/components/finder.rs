//! A search box that suggests topics, and optionally namespaces, from the whole cluster.

use super::controls::{dynamic, paragraph, text};
use super::notices::sentence;
use crate::links;
use crate::live::{Role, live};
use crate::state::app;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use pulsarscope_admin::internal::console::views::{NamespaceRow, Page, TopicRow};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::units::plural;
use wasm_bindgen::JsCast;

#[derive(Clone, PartialEq)]
enum Found {
    Topic(TopicName),
    Namespace(pulsarscope_core::NamespaceName),
}

pub fn focus(id: &str) -> Option<()> {
    document().get_element_by_id(id)?.dyn_into::<web_sys::HtmlElement>().ok()?.focus().ok()
}

/// `link` gives the view for a chosen topic. A name that is typed in full needs no suggestion.
pub fn finder(
    id: &'static str,
    label: &'static str,
    with_namespaces: bool,
    link: fn(&TopicName) -> String,
) -> AnyView {
    let app = app();
    let (typed, active, problem) =
        (RwSignal::new(String::new()), RwSignal::new(0_usize), RwSignal::new(None::<String>));
    let (open, entered) = (RwSignal::new(false), RwSignal::new(false));
    let question = move |list: &str, limit: &str| {
        let words = typed.get();
        let system = if words.contains("__") || words.contains("pulsar/") { "true" } else { "" };
        let wanted = open.get() && !words.trim().is_empty();
        if wanted {
            format!(
                "{list}{}",
                links::query(&[("q", &words), ("limit", limit), ("system", system)])
            )
        } else {
            String::new()
        }
    };
    let topics = live::<Page<TopicRow>>(Role::Detail, move || question("topics", "8"));
    let namespaces = live::<Page<NamespaceRow>>(Role::Detail, move || {
        if with_namespaces { question("namespaces", "3") } else { String::new() }
    });
    let settled = Memo::new(move |_| {
        topics.answered.get() == question("topics", "8")
            && (!with_namespaces || namespaces.answered.get() == question("namespaces", "3"))
    });
    let found = Memo::new(move |_| {
        let (topics, namespaces) = (topics.data.get(), namespaces.data.get());
        let namespaces = namespaces.iter().flat_map(|page| &page.rows).map(|row| {
            (Found::Namespace(row.name.clone()), row.name.to_string(), "namespace".to_owned())
        });
        let topics = topics.iter().flat_map(|page| &page.rows).map(|row| {
            let kind = if row.partitions > 0 {
                plural(row.partitions, "partition")
            } else {
                "topic".to_owned()
            };
            (
                Found::Topic(row.name.clone()),
                format!("{}/{}", row.name.namespace(), row.name.local_name()),
                kind,
            )
        });
        namespaces.chain(topics).collect::<Vec<_>>()
    });
    let choose = move |choice: &Found| {
        let href = untrack(|| match choice {
            Found::Topic(topic) => link(topic),
            Found::Namespace(namespace) => links::namespace(namespace),
        });
        typed.set(String::new());
        app.go(&href);
    };
    // Enter waits for the suggestions for what was typed, however fast that was.
    Effect::new(move |_| {
        if !(entered.get() && settled.get()) {
            return;
        }
        entered.set(false);
        let (words, index) = (typed.get_untracked(), active.get_untracked());
        let in_full = words.contains("://") || words.matches('/').count() == 2;
        match (found.get_untracked().get(index), words.trim().parse::<TopicName>()) {
            (_, Ok(topic)) if words.contains("://") && index == 0 => choose(&Found::Topic(topic)),
            (Some((choice, ..)), _) => choose(choice),
            (None, Ok(topic)) if in_full => choose(&Found::Topic(topic)),
            (None, parsed) => problem.set(parsed.err().map(|error| sentence(&error.to_string()))),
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
        let option = |(index, (choice, name, kind)): (usize, (Found, String, String))| {
            let pick = move |press: leptos::ev::MouseEvent| {
                press.prevent_default();
                choose(&choice);
            };
            let selected = (index == active.get()).to_string();
            view! { <li role="option" id=format!("{id}-{index}") aria-selected=selected on:mousedown=pick><span class="name">{name}</span><span class="quiet">{kind}</span></li> }.into_any()
        };
        let options: Vec<AnyView> = found.get().into_iter().enumerate().map(option).collect();
        let nothing = || if settled.get() { "Nothing matches." } else { "Searching…" }.to_owned();
        let failure = || topics.error.get().map(|error| sentence(&error));
        expanded.get().then(|| match options.is_empty() {
            true => paragraph(problem.get().or_else(failure).unwrap_or_else(nothing), "suggestions empty"),
            false => view! { <ul class="suggestions" role="listbox" id=format!("{id}-options")>{options}</ul> }.into_any(),
        })
    });
    view! {
        <div class="finder">
            <input id=id role="combobox" placeholder=label aria-label=label autocomplete="off" spellcheck="false"
                aria-controls=format!("{id}-options") aria-expanded=text(move || expanded.get().to_string())
                aria-activedescendant=text(move || format!("{id}-{}", active.get()))
                prop:value=typed on:input=changed on:keydown=pressed on:focus=move |_| open.set(true) on:blur=move |_| { open.try_set(false); } />
            {options}
        </div>
    }
    .into_any()
}
