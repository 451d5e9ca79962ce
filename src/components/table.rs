//! The one table. Pages describe their rows as plain data.

use super::controls::{dynamic, paragraph, text};
use super::rows::Body;
use super::scroller::{in_sight, scroller};
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_protocol::page::Param;
pub use pulsarscope_protocol::screen::{Cell, Column, Row};

fn heading(column: Column) -> AnyView {
    let app = app();
    let meaning = Some(column.meaning).filter(|words| !words.is_empty());
    let Some(key) = column.sort else {
        let stop = meaning.is_some().then_some("0");
        return view! { <th scope="col" class=column.is_figure.then_some("figure") title=meaning tabindex=stop>{column.title}</th> }.into_any();
    };
    let (sort, reverse) = (app.parameter(Param::Sort), app.parameter(Param::Reverse));
    // Names ascend and figures descend, until reversed.
    let own = key.clone();
    let order = move || {
        (sort.get() == own).then(|| {
            if own.is_empty() == reverse.get().is_empty() { "ascending" } else { "descending" }
        })
    };
    let href = text(move || {
        let again = sort.get() == key && reverse.get().is_empty();
        app.link_with(&[
            (Param::Sort, &key),
            (Param::Reverse, if again { "true" } else { "" }),
            (Param::Offset, ""),
        ])
    });
    view! { <th scope="col" class=column.is_figure.then_some("figure") title=meaning aria-sort=order><a href=href>{column.title}</a></th> }.into_any()
}

/// `rows` are `None` while they load. `view` changes when the user asks for other rows, as opposed
/// to the same rows being renewed. `empty` says why there are none. `window` is where the
/// rows begin in a longer list, and its length.
pub fn table(
    label: &str,
    columns: Vec<Column>,
    rows: Signal<Option<Vec<Row>>>,
    view: Signal<String>,
    empty: Signal<String>,
    window: Option<Memo<(usize, usize)>>,
) -> AnyView {
    let pointed_at = RwSignal::new(false);
    // Rows do not change places under the pointer. Headings do not count: it rests there after a sort.
    let shown = Memo::new(move |before: Option<&(String, Option<Vec<Row>>)>| {
        let (view, mut rows) = (view.get(), rows.get());
        if let (Some((same_view, Some(before))), Some(rows)) =
            (before.filter(|_| pointed_at.get_untracked()), &mut rows)
            && *same_view == view
        {
            let (mut kept, mut fresh) = (Vec::new(), std::mem::take(rows));
            for old in before {
                kept.extend(
                    fresh
                        .iter()
                        .position(|row| row.key == old.key)
                        .map(|index| fresh.remove(index)),
                );
            }
            *rows = kept.into_iter().chain(fresh).collect();
        }
        (view, rows)
    });
    let (frame, mut body) = (NodeRef::<leptos::html::Tbody>::new(), Body::default());
    let (scrolled, again) = (NodeRef::<leptos::html::Div>::new(), Trigger::new());
    // Laying out a whole window of new rows takes twice as long as those in sight, so they go first.
    let mut unfinished = false;
    Effect::new(move |_| {
        again.track();
        let frame = frame.get()?;
        let sight = window.zip(scrolled.get_untracked()).filter(|_| !unfinished);
        let urgent = sight.map_or(0..usize::MAX, |(window, scrolled)| {
            in_sight(&scrolled, window.get_untracked())
        });
        unfinished = shown
            .with(|(_, rows)| body.draw(&frame, rows.as_deref().unwrap_or_default(), urgent))?;
        unfinished.then(|| request_animation_frame(move || crate::pacing::resume(again)))
    });
    let count = Memo::new(move |_| shown.with(|(_, rows)| rows.as_ref().map(Vec::len)));
    let placeholder = dynamic(move || match count.get() {
        None => Some(paragraph("Loading…", "skeleton")),
        Some(0) => Some(paragraph(empty.get(), "empty")),
        Some(_) => None,
    });
    let total = text(move || {
        window
            .map_or(count.get().unwrap_or(0), |window| window.get().1)
            .saturating_add(1)
            .to_string()
    });
    let grid = view! {
        <table aria-label=label.to_owned() aria-rowcount=total>
            <thead><tr>{columns.into_iter().map(heading).collect::<Vec<_>>()}</tr></thead>
            <tbody node_ref=frame on:pointerenter=move |_| pointed_at.set(true) on:pointerleave=move |_| pointed_at.set(false)></tbody>
        </table>
        {placeholder}
    };
    scroller(label, scrolled, window, grid.into_any())
}

type Keys = Box<dyn Fn() -> Vec<String> + Send + Sync>;
type Draw = Box<dyn Fn(String) -> AnyView + Send + Sync>;

/// Draws each key once and keeps it, so that focus and hover survive a refresh.
pub fn keyed(keys: Keys, draw: Draw) -> AnyView {
    let keys = Memo::new(move |_| keys());
    let draw = std::sync::Arc::new(draw);
    view! { <For each=move || keys.get() key=String::clone children=move |key| draw(key) /> }
        .into_any()
}
