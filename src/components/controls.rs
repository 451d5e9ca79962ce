//! Small building blocks, and controls that edit one parameter of the view.

use super::notices::{Tone, notice};
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_core::internal::names_in_text;
use pulsarscope_core::internal::units::count;
use pulsarscope_protocol::page::{Param, View};
pub use pulsarscope_protocol::screen::Window;

/// The page's title, in the page and on the tab.
pub fn title(text: &str) -> AnyView {
    document().set_title(&format!("{text} · pulsarscope"));
    view! { <h1>{text.to_owned()}</h1> }.into_any()
}

pub fn link(href: String, text: impl Into<String>, class: &'static str) -> AnyView {
    fn inner(href: String, text: String, class: &str) -> AnyView {
        let class = crate::links::class(class, &text, &href);
        view! { <a href=href class=class>{text}</a> }.into_any()
    }
    inner(href, text.into(), class)
}

/// The page's menu. The browser closes it on Escape, and on a click elsewhere.
pub fn menu(links: AnyView) -> AnyView {
    view! {
        <button type="button" popovertarget="menu">"More"</button>
        <div id="menu" class="menu" popover="auto" role="group" aria-label="More">{links}</div>
    }
    .into_any()
}

pub fn paragraph(text: impl Into<String>, class: &'static str) -> AnyView {
    view! { <p class=class>{text.into()}</p> }.into_any()
}

/// A sentence in which names stand out.
pub fn prose(text: &str) -> Vec<AnyView> {
    let piece = |(piece, is_name): (&str, bool)| match is_name {
        true => view! { <span class="named">{piece.to_owned()}</span> }.into_any(),
        false => piece.to_owned().into_any(),
    };
    names_in_text::pieces(text).into_iter().map(piece).collect()
}

pub fn button(
    text: impl Into<String>,
    class: &'static str,
    action: impl Fn() + 'static,
) -> AnyView {
    fn inner(text: String, class: &'static str, action: Box<dyn Fn()>) -> AnyView {
        view! { <button type="button" class=class on:click=move |_| action()>{text}</button> }
            .into_any()
    }
    inner(text.into(), class, Box::new(action))
}

/// A part of the page that is drawn again when what it reads changes.
pub fn dynamic(draw: impl Fn() -> Option<AnyView> + Send + Sync + 'static) -> AnyView {
    let draw: Box<dyn Fn() -> Option<AnyView> + Send + Sync> = Box::new(draw);
    draw.into_any()
}

/// Text that follows signals, with one code path for all such text.
pub fn text(read: impl Fn() -> String + Send + Sync + 'static) -> Signal<String> {
    let read: Box<dyn Fn() -> String + Send + Sync> = Box::new(read);
    Signal::derive(read)
}

/// Links to the choices of a parameter, as values and labels. The first is the default.
pub fn switcher(
    label: &'static str,
    parameter: Param<'static>,
    choices: Vec<(&str, String)>,
) -> AnyView {
    let (app, choices) =
        (app(), choices.into_iter().map(|(value, title)| (value.to_owned(), title)).collect());
    choice_links("segments", label, app.parameter(parameter), choices, &|value| {
        text(move || app.link_with(&[(parameter, &value), (Param::Offset, "")]))
    })
}

/// The open one of a page's tabs, in lower case. It is empty for the first, which also stands in for
/// one that the page lacks.
pub fn open_tab(titles: &'static [&str]) -> Memo<String> {
    let asked = app().parameter(Param::Tab);
    Memo::new(move |_| {
        let asked = asked.get().to_ascii_lowercase();
        let is_further = titles.iter().skip(1).any(|title| title.eq_ignore_ascii_case(&asked));
        if is_further { asked } else { String::new() }
    })
}

/// Links to a page's tabs, each of which begins afresh from the link `base`.
pub fn tabs(label: &'static str, base: &str, titles: &'static [&str]) -> AnyView {
    let value = |(index, title): (usize, &&str)| {
        (if index == 0 { String::new() } else { title.to_ascii_lowercase() }, (*title).to_owned())
    };
    let href = |value: String| {
        let href = crate::links::href(View::of_link(base).with(Param::Tab, &value));
        text(move || href.clone())
    };
    let asked = app().parameter(Param::Tab);
    let unknown = dynamic(move || {
        let asked = asked.get();
        let is_known =
            asked.is_empty() || titles.iter().any(|title| title.eq_ignore_ascii_case(&asked));
        let detail = format!("This page has no tab called “{asked}”, so it shows the first.");
        (!is_known).then(|| notice(Tone::Info, "", detail, None))
    });
    let choices = titles.iter().enumerate().map(value).collect();
    vec![choice_links("tabs", label, open_tab(titles), choices, &href), unknown].into_any()
}

fn choice_links(
    class: &'static str,
    label: &'static str,
    chosen: Memo<String>,
    choices: Vec<(String, String)>,
    href: &dyn Fn(String) -> Signal<String>,
) -> AnyView {
    let values: Vec<String> = choices.iter().map(|(value, _)| value.clone()).collect();
    let current =
        Memo::new(move |_| values.iter().position(|value| *value == chosen.get()).unwrap_or(0));
    let choice = |(index, (value, title)): (usize, (String, String))| {
        view! { <a href=href(value) aria-current=move || (current.get() == index).then_some("true")>{title}</a> }.into_any()
    };
    let links: Vec<AnyView> = choices.into_iter().enumerate().map(choice).collect();
    view! { <nav class=class aria-label=label>{links}</nav> }.into_any()
}

/// Filters by the parameter `q`. The `/` key focuses it.
pub fn filter(label: &str) -> AnyView {
    let app = app();
    let typed = move |event| {
        app.adjust(&[(Param::Filter, &event_target_value(&event)), (Param::Offset, "")])
    };
    view! { <input type="search" id="filter" class="filter" placeholder=label.to_owned() aria-label=label.to_owned() spellcheck="false" prop:value=app.parameter(Param::Filter) on:input=typed /> }.into_any()
}

/// Shows Pulsar's own namespaces or topics, and says how many are hidden.
pub fn system_toggle(label: &'static str, hidden: Signal<usize>) -> AnyView {
    let remark = text(move || {
        Some(hidden.get())
            .filter(|hidden| *hidden > 0)
            .map(|hidden| format!("({} hidden)", count(hidden as u64)))
            .unwrap_or_default()
    });
    remarked_checkbox(label, Param::System, remark)
}

pub fn pager(window: Memo<Window>) -> AnyView {
    let app = app();
    dynamic(move || {
        let window = Some(window.get()).filter(Window::is_partial)?;
        let step = |label: &'static str, to: Option<usize>| {
            let href = to.map(|to| {
                app.link_with(&[(
                    Param::Offset,
                    &if to == 0 { String::new() } else { to.to_string() },
                )])
            });
            view! { <a class="button" aria-disabled=href.is_none().then_some("true") href=href>{label}</a> }
        };
        Some(view! { <nav class="pager" aria-label="Pages"><span>{window.range()}</span>{step("Previous", window.previous())}{step("Next", window.next())}</nav> }.into_any())
    })
}

pub fn percent(share: f64) -> String {
    let thousandths = (share.max(0.0) * 1000.0).round() as u32;
    format!("{}.{:03}%", thousandths / 1000, thousandths % 1000)
}

/// Chooses a parameter's value from a list of values and labels.
pub fn picker(
    label: &'static str,
    parameter: Param<'static>,
    choices: Vec<(String, String)>,
) -> AnyView {
    let app = app();
    let chosen = app.parameter(parameter);
    select(label, choices, chosen.into(), Box::new(move |value| app.adjust(&[(parameter, &value)])))
}

pub fn select(
    label: &'static str,
    choices: Vec<(String, String)>,
    chosen: Signal<String>,
    choose: Box<dyn Fn(String)>,
) -> AnyView {
    let values: Vec<String> = choices.iter().map(|(value, _)| value.clone()).collect();
    let option = move |(value, title): (String, String)| {
        let own = value.clone();
        view! { <option value=value prop:selected=move || chosen.get() == own>{title}</option> }
            .into_any()
    };
    // A link can ask for what is not on offer, and the browser would then show the first choice.
    let other = dynamic(move || {
        let value = Some(chosen.get()).filter(|value| !values.contains(value))?;
        Some(option((value.clone(), value)))
    });
    let options: Vec<AnyView> = choices.into_iter().map(option).chain([other]).collect();
    view! { <label class="field">{label}<select on:change=move |event| choose(event_target_value(&event))>{options}</select></label> }.into_any()
}

/// Sets a parameter when the user has finished typing it.
pub fn entry(label: &'static str, parameter: Param<'static>, example: &'static str) -> AnyView {
    let app = app();
    let entered = move |event| app.adjust(&[(parameter, &event_target_value(&event))]);
    view! { <label class="field">{label}<input placeholder=example spellcheck="false" prop:value=app.parameter(parameter) on:change=entered /></label> }.into_any()
}

pub fn checkbox(label: &'static str, parameter: Param<'static>) -> AnyView {
    remarked_checkbox(label, parameter, text(String::new))
}

fn remarked_checkbox(
    label: &'static str,
    parameter: Param<'static>,
    remark: Signal<String>,
) -> AnyView {
    let app = app();
    let on = app.parameter(parameter);
    let toggled = move |event| {
        app.adjust(&[
            (parameter, if event_target_checked(&event) { "true" } else { "" }),
            (Param::Offset, ""),
        ])
    };
    view! {
        <label class="check">
            <input type="checkbox" prop:checked=move || on.get() == "true" on:change=toggled />
            {label}<span class="quiet">{remark}</span>
        </label>
    }
    .into_any()
}

pub fn actions(views: Vec<AnyView>) -> AnyView {
    view! { <div class="actions">{views}</div> }.into_any()
}
