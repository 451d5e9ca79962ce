//! Scrolls through a list of any length while the page holds only a window of its rows.

use super::controls::text;
use crate::state::app;
use leptos::html::Div;
use leptos::prelude::*;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::Table;
use std::ops::Range;
use web_sys::Element;

/// In pixels, as the style sheet fixes it.
const ROW: f64 = 32.0;
/// Browsers cannot make an element much taller. In a longer list, absent rows take less room.
const TALLEST: f64 = 8e6;
/// The window moves when the rows in sight come this close to its edge.
const MARGIN: f64 = 6.0;
const WINDOW: f64 = Table::WINDOW as f64;

fn room_per_row(total: usize) -> f64 {
    ROW.min(TALLEST / total.max(1) as f64)
}

/// The row at the top edge. Near the window that goes by its rows, and far from it by the whole.
fn first_in_sight(scrolled: f64, (offset, total): (usize, usize)) -> f64 {
    let within = (scrolled - offset as f64 * room_per_row(total)) / ROW;
    if (-WINDOW..WINDOW).contains(&within) {
        offset as f64 + within
    } else {
        scrolled / room_per_row(total)
    }
}

/// Which of the window's rows are in sight once it is in place.
pub fn in_sight(frame: &Element, (offset, total): (usize, usize)) -> Range<usize> {
    let within = first_in_sight(frame.scroll_top().into(), (offset, total)) - offset as f64;
    let first = if offset == 0 { 0 } else { within as usize };
    first..first + (f64::from(frame.client_height()) / ROW) as usize + 1
}

pub fn scroller(
    label: &str,
    frame: NodeRef<Div>,
    window: Option<Memo<(usize, usize)>>,
    table: AnyView,
) -> AnyView {
    let (app, asked) = (app(), StoredValue::new(false));
    let room = move |rows: fn(usize, usize) -> usize| {
        text(move || {
            window
                .map(|window| window.get())
                .map(|(offset, total)| {
                    format!("{}px", (rows(offset, total) as f64 * room_per_row(total)) as u32)
                })
                .unwrap_or_default()
        })
    };
    let follow = move || {
        let (frame, (offset, total)) = (frame.get_untracked()?, window?.get_untracked());
        let (first, seen) = (
            first_in_sight(frame.scroll_top().into(), (offset, total)),
            f64::from(frame.client_height()) / ROW,
        );
        let wanted =
            ((first - (WINDOW - seen) / 2.0) as usize).min(total.saturating_sub(Table::WINDOW));
        let is_near_edge =
            first < offset as f64 + MARGIN || first + seen > offset as f64 + WINDOW - MARGIN;
        (is_near_edge && wanted != offset && !asked.get_value()).then(|| {
            asked.set_value(true);
            app.adjust(&[(
                Param::Offset,
                &if wanted == 0 { String::new() } else { wanted.to_string() },
            )]);
        })
    };
    Effect::new(move |before: Option<Option<(usize, usize)>>| {
        let (now, frame) = (window?.get(), frame.get()?);
        let first = match before.flatten() {
            Some(before) if before.0 == now.0 && !asked.get_value() => return Some(now),
            Some(before) if asked.get_value() => first_in_sight(frame.scroll_top().into(), before),
            // A link, or a new filter, has placed the window.
            _ => now.0 as f64 + if now.0 > 0 { MARGIN } else { 0.0 },
        };
        asked.set_value(false);
        let within = first - now.0 as f64;
        if (-WINDOW..WINDOW).contains(&within) {
            let top = (now.0 as f64 * room_per_row(now.1) + within * ROW).round() as i32;
            // Setting it would end a smooth scroll.
            if (top - frame.scroll_top()).abs() > 1 {
                frame.set_scroll_top(top);
            }
        }
        follow();
        Some(now)
    });
    view! {
        <div class=if window.is_some() { "table windowed" } else { "table" } node_ref=frame tabindex="0" role="group" aria-label=format!("{label}: rows") on:scroll=move |_| follow().unwrap_or_default()>
            <div style:padding-top=room(|offset, _| offset) style:padding-bottom=room(|offset, total| total.saturating_sub(offset + Table::WINDOW))>{table}</div>
        </div>
    }
    .into_any()
}
