//! A field of a form. What is typed goes into the link unless it is private, and stays whatever the answer is.

use super::{ScreenState, blocks};
use crate::components::controls::{dynamic, filter, text};
use crate::components::notices::Tone;
use crate::links;
use crate::state::now;
use crate::zone;
use leptos::prelude::*;
use pulsarscope_core::internal::text::{decode, hex};
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::screen::{Block, Field, Input};
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, HtmlInputElement};

/// Encoded for its journey, a text can be three times as large.
const MAX_FILE_BYTES: f64 = 262_144.0;

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Adds a word to a list, or takes it out.
fn toggled(list: &str, word: &str) -> String {
    let added = items(list).all(|item| item != word).then_some(word);
    items(list).filter(|item| *item != word).chain(added).collect::<Vec<_>>().join(", ")
}

/// Its text or, if it is no text, its bytes in hexadecimal.
async fn contents(file: &File) -> Result<String, &'static str> {
    if file.size() > MAX_FILE_BYTES {
        return Err("A form takes up to 256 KiB. The command line takes more.");
    }
    let buffer =
        JsFuture::from(file.array_buffer()).await.map_err(|_| "The browser cannot read it.")?;
    let bytes = js_sys::Uint8Array::new(&buffer).to_vec();
    let is_text = |own: &String| !own.contains(|c: char| c.is_control() && !c.is_whitespace());
    Ok(decode(&bytes).ok().filter(is_text).unwrap_or_else(|| format!("0x{}", hex(&bytes))))
}

pub fn view(screen: ScreenState, first: Field, block: Memo<Option<Block>>) -> AnyView {
    if first.input == Input::Search {
        return filter(&first.label);
    }
    let (id, location) =
        (format!("field-{}", first.parameter.trim_start_matches("f.")), screen.app.location);
    let field =
        move || if let Some(Block::Field(field)) = block.get() { field } else { Field::default() };
    let is_time = first.input == Input::Time;
    let value = text(move || {
        let Field { parameter, start, .. } = field();
        let of = |query: &View| query.get(Param::parse(&parameter)).map(str::to_owned);
        let linked = screen.private.with(of).or_else(|| location.with(of)).unwrap_or(start);
        if is_time { zone::for_field(linked) } else { linked }
    });
    let enter = move |entered: String| {
        let Field { parameter, start, .. } = untrack(field);
        let entered = if is_time { untrack(|| zone::for_link(entered)) } else { entered };
        let param = Param::parse(&parameter);
        let mut query = location.get_untracked().with_all(&[
            (param, ""),
            (Param::Offset, ""),
            (Param::Limit, ""),
            (Param::Job, ""),
        ]);
        screen.poll.update_value(|poll| poll.typed_at = now());
        if first.private {
            screen.private.set(screen.private.get_untracked().keeping(param, &entered));
        } else if entered != start {
            query = query.keeping(param, &entered);
        }
        screen.app.replace(&links::href(query));
    };
    let choice = |word: String| {
        let (own, picked) = (word.clone(), word.clone());
        let chosen = text(move || items(&value.get()).any(|item| item == own).to_string());
        let choose = move |_| {
            enter(if first.input == Input::Many {
                toggled(&value.get_untracked(), &picked)
            } else {
                picked.clone()
            })
        };
        view! { <button type="button" class="choice" aria-pressed=chosen on:click=choose>{word}</button> }.into_any()
    };
    let (example, invalid) =
        (text(move || field().example), text(move || (!field().problem.is_empty()).to_string()));
    let completions = dynamic(move || {
        let option = |own: String| view! { <option value=own></option> }.into_any();
        Some(Vec::from_iter(field().completions.into_iter().map(option)).into_any())
    });
    let own = format!("{id}-list");
    let list = move || (!field().completions.is_empty()).then(|| own.clone());
    let read = move |file: File| {
        leptos::task::spawn_local(async move {
            match contents(&file).await {
                _ if block.try_get_untracked().is_none() => {}
                Ok(contents) => enter(contents),
                Err(why) => screen.saved.set(Some((
                    Tone::Danger,
                    format!("Cannot open {}.", file.name()),
                    why.to_owned(),
                ))),
            }
        });
    };
    let open = move |event| {
        let picker = event_target::<HtmlInputElement>(&event);
        let Some(file) = picker.files().and_then(|files| files.get(0)) else { return };
        // So that the same file can be chosen again.
        picker.set_value("");
        read(file);
    };
    let dropped = move |event: web_sys::DragEvent| {
        let Some(file) = event.data_transfer().and_then(|data| data.files()?.get(0)) else {
            return;
        };
        // The browser would leave the page for the file, and the demo take it for a snapshot.
        event.prevent_default();
        event.stop_propagation();
        read(file);
    };
    let input = match first.input {
        Input::Flag => {
            let toggle = move |event| enter(if event_target_checked(&event) { "true" } else { "" }.to_owned());
            return view! { <label class="check"><input type="checkbox" prop:checked=move || value.get() == "true" on:change=toggle />{first.label}<span class="quiet">{example}</span></label> }.into_any();
        }
        Input::Text | Input::Time => Some(view! {
            <datalist id=format!("{id}-list")>{completions}</datalist>
            <input id=id.clone() list=list placeholder=example autocomplete="off" spellcheck="false" prop:value=value
                aria-invalid=invalid aria-describedby=format!("{id}-problem") on:input=move |event| enter(event_target_value(&event)) />
        }.into_any()),
        Input::Slider => {
            let end = move |index| text(move || field().example.split(' ').nth(index).unwrap_or_default().to_owned());
            // The link may say "2h ago", which only the gateway reads.
            let place = text(move || {
                let linked = location.with(|view| view.text(Param::parse(&field().parameter)).to_owned());
                if linked.len() == 13 && linked.parse::<u64>().is_ok() { linked } else { field().start }
            });
            let slide = move |event| {
                let Field { parameter, .. } = untrack(field);
                screen.app.adjust(&[(Param::parse(&parameter), &event_target_value(&event))]);
            };
            let id = format!("{id}-slider");
            return view! { <input id=id type="range" aria-label=first.label min=end(0) max=end(1) step="60000" prop:value=place on:input=slide /> }.into_any();
        }
        // public/upload.js sends the file, and puts the gateway's name for it into the second.
        Input::Upload => Some(view! {
            <input id=id.clone() type="file" class="upload" />
            <input type="hidden" on:input=move |event| enter(event_target_value(&event)) />
        }.into_any()),
        Input::Lines => Some(view! {
            <textarea id=id.clone() placeholder=example spellcheck="false" prop:value=value
                aria-invalid=invalid aria-describedby=format!("{id}-problem") on:input=move |event| enter(event_target_value(&event)) on:drop=dropped></textarea>
            <label class="opener">"From a file…"<input type="file" on:change=open /></label>
        }.into_any()),
        _ => None,
    };
    let choices: Vec<AnyView> = first.words.into_iter().map(choice).collect();
    let group = (!choices.is_empty()).then(|| format!("{}: choices", first.label));
    view! {
        <div class=if first.private { "form-row private" } else { "form-row" }>
            <label for=id.clone()>{first.label.clone()}</label>
            <div class="actions" role=group.is_some().then_some("group") aria-label=group.clone()>{input}{choices}</div>
            <div class="problem" id=format!("{id}-problem") aria-live="polite">{blocks::list(screen, Box::new(move || field().problem))}</div>
        </div>
    }
    .into_any()
}
