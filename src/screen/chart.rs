//! A series as a line, with its span and its peak in words.

use leptos::prelude::*;
use pulsarscope_core::internal::units::age;
use pulsarscope_protocol::screen::{Span, Unit};

/// The scale begins at 0, so that a small wobble looks small.
pub fn view(label: &str, unit: Unit, series: &[(u64, f64)]) -> AnyView {
    let [start, end] = [series.first(), series.last()].map(|point| point.map_or(0, |(at, _)| *at));
    let span = end.saturating_sub(start).max(1);
    let highest = series.iter().map(|(_, value)| *value).fold(0.0, f64::max);
    let point = |(at, value): &(u64, f64)| {
        let height = (value / highest.max(1.0) * 950.0) as u32;
        format!("{},{}", at.saturating_sub(start) * 1000 / span, 1000 - height)
    };
    let points = series.iter().map(point).collect::<Vec<_>>().join(" ");
    let caption = format!("The line covers {}, and peaks at {}", age(span), unit.show(highest));
    let label = format!("{label}. {caption}");
    view! {
        <svg class="chart" role="img" aria-label=label viewBox="0 0 1000 1000" preserveAspectRatio="none"><polyline points=points /></svg>
        <p class="quiet small">{caption}</p>
    }
    .into_any()
}

/// `parts` are shares of its width.
pub fn bar(label: String, hue: &str, parts: &[f32]) -> AnyView {
    let (mut path, mut left) = (String::new(), 0);
    for width in parts.iter().map(|part| (part * 10_000.0) as u32) {
        path += &format!("M{left} 0h{width}v1h-{width}z");
        left += width;
    }
    view! { <svg class=format!("bundles {hue}") role="img" aria-label=label viewBox="0 0 10000 1" preserveAspectRatio="none"><path d=path /></svg> }.into_any()
}

pub fn spans(label: String, rows: Vec<String>, spans: Vec<Span>) -> AnyView {
    let span = |own: Span| {
        let hashes = |share: f32| ((share * 65_536.0) as u32).to_string();
        let (row, rows) = (own.rows.start.to_string(), own.rows.len().to_string());
        let title = format!("{}. {}", own.title, own.detail);
        view! { <a class=own.class href=own.href style=("--left", hashes(own.left)) style=("--width", hashes(own.width)) style=("--row", row) style=("--rows", rows) title=title.clone() aria-label=title><strong>{own.name}</strong>" "{own.detail}</a> }.into_any()
    };
    let rows: Vec<AnyView> =
        rows.into_iter().map(|row| view! { <p>{row}</p> }.into_any()).collect();
    let spans: Vec<AnyView> = spans.into_iter().map(span).collect();
    view! { <div class="spans" role="group" aria-label=label><div>{rows}</div><div>{spans}</div></div> }.into_any()
}
