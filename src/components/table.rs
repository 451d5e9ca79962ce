//! The one table. Pages describe their rows as plain data.

use super::controls::{dynamic, link, paragraph, text};
use super::tags::{Tag, tags};
use crate::state::app;
use leptos::prelude::*;
use pulsarscope_admin::internal::console::views::Loaded;
use pulsarscope_core::internal::load::{Load, Metric};

#[derive(Clone, Copy)]
pub struct Column {
    pub title: &'static str,
    pub class: &'static str,
    /// The value of the parameter `sort` that orders by it.
    pub sort: Option<&'static str>,
}

impl Column {
    pub const fn plain(title: &'static str) -> Self {
        Self { title, class: "", sort: None }
    }

    /// The order that a list has by default.
    pub const fn name(title: &'static str) -> Self {
        Self { sort: Some(""), ..Self::plain(title) }
    }

    pub const fn figure(title: &'static str) -> Self {
        Self { class: "figure", ..Self::plain(title) }
    }

    pub fn metric(title: &'static str, metric: Metric) -> Self {
        Self { sort: Some(metric.key()), ..Self::figure(title) }
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Cell {
    /// Quiet text before the main text.
    pub prefix: String,
    pub text: String,
    pub href: Option<String>,
    pub class: &'static str,
    pub tags: Vec<Tag>,
}

impl Cell {
    pub fn plain(text: impl Into<String>, class: &'static str) -> Self {
        Self { text: text.into(), class, ..Self::default() }
    }

    pub fn link(text: impl Into<String>, href: String) -> Self {
        Self { href: Some(href), ..Self::plain(text, "name") }
    }

    pub fn tags(tags: Vec<Tag>) -> Self {
        Self { tags, ..Self::default() }
    }

    /// A dash for what is not known, which is not zero.
    pub fn figure(text: Option<String>) -> Self {
        text.map_or_else(|| Self::plain("—", "figure quiet"), |text| Self::plain(text, "figure"))
    }

    pub fn metric(metric: Metric, load: Option<Load>) -> Self {
        Self::figure(load.map(|load| metric.show(&load)))
    }

    pub fn loaded(loaded: Loaded) -> Self {
        match loaded {
            Loaded::Yes => Self::plain("loaded", ""),
            Loaded::Partly => Self::plain("partly loaded", ""),
            Loaded::No => Self::plain("not loaded", "quiet"),
            Loaded::Unknown => Self::plain("unknown", "quiet"),
        }
    }

    fn view(self) -> AnyView {
        let content = match self.href {
            Some(href) => link(href, self.text, ""),
            None => self.text.into_any(),
        };
        view! { <td class=self.class><span class="quiet">{self.prefix}</span>{content}{tags(self.tags)}</td> }.into_any()
    }
}

#[derive(Clone, PartialEq)]
pub struct Row {
    pub key: String,
    pub cells: Vec<Cell>,
}

fn heading(column: Column) -> AnyView {
    let app = app();
    let Some(key) = column.sort else {
        return view! { <th scope="col" class=column.class>{column.title}</th> }.into_any();
    };
    let (sort, reverse) = (app.parameter("sort"), app.parameter("reverse"));
    // Names ascend and figures descend, until reversed.
    let order = move || {
        (sort.get() == key).then(|| {
            if key.is_empty() == reverse.get().is_empty() { "ascending" } else { "descending" }
        })
    };
    let href = text(move || {
        let again = sort.get() == key && reverse.get().is_empty();
        app.link_with(&[
            ("sort", key),
            ("reverse", if again { "true" } else { "" }),
            ("offset", ""),
        ])
    });
    view! { <th scope="col" class=column.class aria-sort=order><a href=href>{column.title}</a></th> }.into_any()
}

/// `rows` are `None` while they load. `view` changes when the user asks for other rows, as opposed
/// to the same rows being renewed. `empty` says why there are none.
pub fn table(
    label: &'static str,
    columns: Vec<Column>,
    rows: Signal<Option<Vec<Row>>>,
    view: Signal<String>,
    empty: Signal<String>,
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
        let cell = |index: usize| {
            let cell = Memo::new(move |_| row.with(|cells| cells.as_ref()?.get(index).cloned()));
            dynamic(move || cell.get().map(Cell::view))
        };
        view! { <tr>{(0..width).map(cell).collect::<Vec<_>>()}</tr> }.into_any()
    };
    let count = Memo::new(move |_| shown.with(|(_, rows)| rows.as_ref().map(Vec::len)));
    let placeholder = dynamic(move || match count.get() {
        None => Some(paragraph("Loading…", "skeleton")),
        Some(0) => Some(paragraph(empty.get(), "empty")),
        Some(_) => None,
    });
    view! {
        <div class="table" on:pointerenter=move |_| pointed_at.set(true) on:pointerleave=move |_| pointed_at.set(false)>
            <table aria-label=label>
                <thead><tr>{columns.into_iter().map(heading).collect::<Vec<_>>()}</tr></thead>
                <tbody>{keyed(Box::new(keys), Box::new(row))}</tbody>
            </table>
            {placeholder}
        </div>
    }
    .into_any()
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
