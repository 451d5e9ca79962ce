//! The blocks that the first page does without: fields, buttons, commands and downloads. Their code
//! is fetched with the first screen that has one.

use super::{ScreenState, bars, blocks, classes, download, field};
use crate::components::controls::{dynamic, text};
use crate::components::copy::{command, ticket_button};
use crate::components::top_bar::cluster_label;
use crate::pages::lazy;
use leptos::prelude::*;
use pulsarscope_core::internal::policy::put;
use pulsarscope_core::internal::text::printable;
use pulsarscope_protocol::screen::{Block, ButtonStyle};
use std::cell::Cell;

pub type Draw = fn(ScreenState, Memo<Option<Block>>) -> AnyView;

thread_local! {
    static LOADED: Cell<Option<Draw>> = const { Cell::new(None) };
}

pub fn is_among(block: &Block) -> bool {
    use Block::*;
    matches!(
        block,
        Field(_)
            | Button { .. }
            | Start { .. }
            | Download { .. }
            | Command { .. }
            | Copy(_)
            | Spans { .. }
    )
}

fn has_any(blocks: &[Block]) -> bool {
    blocks.iter().any(|block| match block {
        Block::Group { blocks, .. } | Block::Notice { beside: blocks, .. } => has_any(blocks),
        other => is_among(other),
    })
}

/// To be awaited before these blocks are shown.
pub async fn load_for(blocks: &[Block]) -> Result<(), String> {
    if LOADED.get().is_none() && has_any(blocks) {
        let why =
            "a part of the app could not be loaded. If the gateway was upgraded, reload the page";
        LOADED.set(Some(lazy::forms().await.map_err(|_| why)?));
    }
    Ok(())
}

pub fn view(screen: ScreenState, block: Memo<Option<Block>>) -> AnyView {
    LOADED.get().map(|draw| draw(screen, block)).into_any()
}

pub fn draw(screen: ScreenState, block: Memo<Option<Block>>) -> AnyView {
    match block.get() {
        Some(Block::Download { is_main, .. }) => {
            let [label, href] = blocks::link_parts(block);
            download::link(screen, is_main, label, href)
        }
        Some(Block::Copy(_)) => ticket_button(
            "Copy",
            Box::new(move || match block.get_untracked()? {
                Block::Copy(words) => Some(words),
                _ => None,
            }),
        ),
        Some(Block::Field(first)) => field::view(screen, first, block),
        Some(Block::Button { text, style, .. }) => action(screen, text, style, None, block),
        Some(Block::Start { text, style, confirm, .. }) => {
            vec![action(screen, text, style, confirm, block), cluster_label()].into_any()
        }
        _ => dynamic(move || match block.get()? {
            Block::Command { line, note } => Some(command(line, note)),
            Block::Spans { label, rows, spans } => Some(bars::spans(label, rows, spans)),
            _ => None,
        }),
    }
}

/// It waits until the screen answers what was last typed, since the action is part of that answer.
fn action(
    screen: ScreenState,
    label: String,
    style: ButtonStyle,
    confirm: Option<String>,
    block: Memo<Option<Block>>,
) -> AnyView {
    let typed = RwSignal::new(String::new());
    let confirmation = confirm.as_ref().map(|name| {
        view! { <label class="field"><span>"Type "<strong>{name.clone()}</strong>" to confirm"</span><input autocomplete="off" spellcheck="false" prop:value=text(move || typed.get()) on:input=move |event| typed.set(event_target_value(&event)) /></label> }.into_any()
    });
    let barred = move || {
        // A name with a control character is typed as it is shown.
        let differs = |name: &String| printable(typed.get().trim()) != printable(name.trim());
        !screen.is_settled() || confirm.as_ref().is_some_and(differs)
    };
    let send = move |_| match block.get_untracked() {
        Some(Block::Button { action, .. }) => screen.act(action),
        Some(Block::Start { mut start, .. }) => {
            // A name confirms one click.
            put(&mut start, "typed", typed.get_untracked().into());
            typed.set(String::new());
            screen.start(start.to_string());
        }
        _ => {}
    };
    view! { {confirmation}<button type="button" class=classes::of_button(style) disabled=barred on:click=send>{label}</button> }.into_any()
}
