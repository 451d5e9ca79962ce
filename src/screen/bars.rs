//! Amounts and stretches, drawn side by side.

use leptos::prelude::*;
use pulsarscope_protocol::screen::Span;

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
