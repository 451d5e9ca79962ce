//! Draws a screen's blocks. Each keeps its element while it stays, and with it focus and typing.

use super::{ScreenState, bars, chart, classes, forms};
use crate::components::controls::{dynamic, menu, prose, text, title};
use crate::components::notices::notice;
use crate::components::table::{keyed, table};
use crate::components::tags::tag;
use leptos::prelude::*;
use pulsarscope_protocol::screen::{Block, Column, Field, Layout, LinkStyle, Table, TextStyle};

/// What a block is known by: all that its element cannot change.
fn identity(block: &Block) -> String {
    match block {
        Block::Group { layout, label, .. } => format!("group {} {label}", *layout as u8),
        Block::Table(table) => {
            let heading = |column: &Column| {
                format!(" {} {}", column.title, column.sort.as_deref().unwrap_or("-"))
            };
            let headings: String = table.columns.iter().map(heading).collect();
            format!("table {} {}{headings}", table.label, table.window.is_some())
        }
        Block::Field(field) => {
            let Field { parameter, label, input, words, .. } = field;
            format!("field {parameter} {label} {} {}", *input as u8, words.concat())
        }
        Block::Button { text, style, .. } => format!("button {text} {}", *style as u8),
        Block::Start { text, style, confirm, .. } => {
            format!("start {text} {} {}", *style as u8, confirm.as_deref().unwrap_or_default())
        }
        Block::Link { style, .. } => format!("link {}", *style as u8),
        Block::Download { is_main, .. } => format!("download {is_main}"),
        Block::Result => "result".to_owned(),
        Block::Copy(_) => "copy".to_owned(),
        Block::Command { .. } | Block::Spans { .. } => "fetched".to_owned(),
        _ => String::new(),
    }
}

pub fn list(screen: ScreenState, blocks: Box<dyn Fn() -> Vec<Block> + Send + Sync>) -> AnyView {
    let named = Memo::new(move |_| {
        let mut named: Vec<(String, Block)> = Vec::new();
        for block in blocks() {
            let identity = identity(&block) + "#";
            let twins = named.iter().filter(|(key, _)| key.starts_with(&identity)).count();
            named.push((format!("{identity}{twins}"), block));
        }
        named
    });
    let keys = move || named.with(|named| named.iter().map(|(key, _)| key.clone()).collect());
    let draw = move |key: String| {
        let block = Memo::new(move |_| {
            named.with(|named| Some(named.iter().find(|(own, _)| *own == key)?.1.clone()))
        });
        untrack(|| lasting(screen, block))
    };
    keyed(Box::new(keys), Box::new(draw))
}

/// The text and the address of a link or a download.
pub fn link_parts(block: Memo<Option<Block>>) -> [Signal<String>; 2] {
    [false, true].map(|is_href| {
        text(move || match block.get() {
            Some(Block::Link { text, href, .. } | Block::Download { text, href, .. }) => {
                if is_href { href } else { text }
            }
            _ => String::new(),
        })
    })
}

fn lasting(screen: ScreenState, block: Memo<Option<Block>>) -> AnyView {
    match block.get() {
        Some(Block::Group { layout, role, label, .. }) => {
            let inner = move || {
                if let Some(Block::Group { blocks, .. }) = block.get() {
                    blocks
                } else {
                    Vec::new()
                }
            };
            if layout == Layout::Menu {
                return menu(list(screen, Box::new(inner)));
            }
            let given = |text: String| Some(text).filter(|text| !text.is_empty());
            view! { <div class=classes::of_group(layout) role=given(role) aria-label=given(label)>{list(screen, Box::new(inner))}</div> }.into_any()
        }
        Some(Block::Table(first)) => {
            let now = move || {
                if let Some(Block::Table(table)) = block.get() { table } else { Table::default() }
            };
            table(
                &first.label,
                first.columns,
                Signal::derive(move || Some(now().rows)),
                text(move || screen.answered.get()),
                text(move || {
                    block.with(|block| {
                        if let Some(Block::Table(table)) = block {
                            table.empty.clone()
                        } else {
                            String::new()
                        }
                    })
                }),
                first.window.map(|_| {
                    Memo::new(move |_| {
                        block
                            .with(|block| {
                                if let Some(Block::Table(table)) = block {
                                    table.window
                                } else {
                                    None
                                }
                            })
                            .unwrap_or_default()
                    })
                }),
            )
        }
        Some(Block::Link { style, .. }) => {
            let current = move || {
                matches!(block.get(), Some(Block::Link { current: true, .. })).then_some("true")
            };
            let outside = |value: &'static str| (style == LinkStyle::Outside).then_some(value);
            let [label, href] = link_parts(block);
            let class = text(move || {
                crate::links::class(classes::of_link(style), &label.get(), &href.get())
            });
            view! { <a href=href class=class aria-current=current target=outside("_blank") rel=outside("noreferrer")>{label}</a> }.into_any()
        }
        Some(own) if forms::is_among(&own) => forms::view(screen, block),
        Some(Block::Result) => {
            let shown = move || {
                if screen.result_at.get() == screen.here() {
                    screen.result.get()
                } else {
                    Vec::new()
                }
            };
            list(screen, Box::new(shown))
        }
        _ => dynamic(move || Some(plain(screen, block.get()?))),
    }
}

pub fn plain(screen: ScreenState, block: Block) -> AnyView {
    match block {
        Block::Heading { text, minor: false } => title(&text),
        Block::Heading { text, .. } => view! { <h2>{text}</h2> }.into_any(),
        Block::Text {
            text,
            style: style @ (TextStyle::Plain | TextStyle::Quiet | TextStyle::Sentence),
        } => view! { <p class=classes::of_text(style)>{prose(&text)}</p> }.into_any(),
        Block::Text { text, style } => {
            view! { <p class=classes::of_text(style)>{text}</p> }.into_any()
        }
        // It can scroll, so the keyboard must reach it.
        Block::Code(text) => view! { <p tabindex="0" class="code">{text}</p> }.into_any(),
        Block::Tag(own) => tag(own),
        Block::Notice { tone, headline, detail, beside } => notice(
            tone,
            headline,
            detail,
            Some(untrack(|| list(screen, Box::new(move || beside.clone())))),
        ),
        Block::Chart(own) => chart::view(screen, own),
        Block::Bar { label, hue, parts } => bars::bar(label, &hue, &parts),
        _ => ().into_any(),
    }
}
