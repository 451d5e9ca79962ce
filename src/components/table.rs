//! The one table. Pages describe their rows as plain data.

use super::controls::{dynamic, link, paragraph, text};
use super::scroller::scroller;
use super::tags::tags;
use crate::state::app;
use leptos::prelude::*;
pub use pulsarscope_admin::internal::screen::{Cell, Column, Row};

fn cell(cell: Cell) -> AnyView {
    // A long text is cut off in a list that scrolls.
    let whole = (cell.text.len() > 24).then(|| cell.text.clone());
    let content = match cell.href {
        Some(href) => link(href, cell.text, ""),
        None => cell.text.into_any(),
    };
    view! { <td class=cell.class title=whole><span class="quiet">{cell.prefix}</span>{content}{tags(cell.tags)}</td> }.into_any()
}

fn heading(column: Column) -> AnyView {
    let app = app();
    let Some(key) = column.sort else {
        return view! { <th scope="col" class=column.class>{column.title}</th> }.into_any();
    };
    let (sort, reverse) = (app.parameter("sort"), app.parameter("reverse"));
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
            ("sort", &key),
            ("reverse", if again { "true" } else { "" }),
            ("offset", ""),
        ])
    });
    view! { <th scope="col" class=column.class aria-sort=order><a href=href>{column.title}</a></th> }.into_any()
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
    // Rows do not change places under the pointer.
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
    let keys = move || {
        shown.with(|(_, rows)| rows.iter().flatten().map(|row| row.key.clone()).collect::<Vec<_>>())
    };
    let width = columns.len();
    let row = move |key: String| {
        let row = Memo::new(move |_| {
            shown.with(|(_, rows)| {
                rows.iter().flatten().find(|row| row.key == key).map(|row| row.cells.clone())
            })
        });
        let column = |index: usize| {
            let own = Memo::new(move |_| row.with(|cells| cells.as_ref()?.get(index).cloned()));
            dynamic(move || own.get().map(cell))
        };
        view! { <tr>{(0..width).map(column).collect::<Vec<_>>()}</tr> }.into_any()
    };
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
        <table aria-label=label.to_owned() aria-rowcount=total on:pointerenter=move |_| pointed_at.set(true) on:pointerleave=move |_| pointed_at.set(false)>
            <thead><tr>{columns.into_iter().map(heading).collect::<Vec<_>>()}</tr></thead>
            <tbody>{keyed(Box::new(keys), Box::new(row))}</tbody>
        </table>
        {placeholder}
    };
    scroller(label, window, grid.into_any())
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
