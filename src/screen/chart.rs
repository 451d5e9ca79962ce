//! Lines over time. All charts of a screen share one crosshair, and a drag across any zooms them all.

use super::ScreenState;
use crate::components::controls::text;
use crate::zone;
use leptos::ev::PointerEvent;
use leptos::prelude::*;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::Chart;
use std::sync::Arc;
use web_sys::Element;

/// Places are in thousandths of a chart's width or height.
const WHOLE: u64 = 1000;
/// A shorter drag is a click.
const LEAST_DRAG: u64 = 15;

/// Where the pointer is, and where its button went down.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Crosshair {
    at: Option<u64>,
    from: Option<u64>,
}

/// What to say of a chart, given the crosshair's place.
type Words = dyn Fn(&Chart, Option<u64>) -> String + Send + Sync;

fn points(chart: &Chart) -> u64 {
    chart.lines.first().map_or(1, |(.., values)| values.len().max(1) as u64)
}

fn place_of(chart: &Chart, time: u64) -> u64 {
    time.saturating_sub(chart.start) * WHOLE / (chart.step * points(chart)).max(1)
}

/// That of the point at a place.
fn time_at(chart: &Chart, place: u64) -> u64 {
    chart.start + place * points(chart) / WHOLE * chart.step
}

/// A point between two gaps is a dot.
fn path(chart: &Chart, values: &[Option<f64>]) -> String {
    let (mut path, mut is_drawing) = (String::new(), false);
    for (index, value) in (0..).zip(values) {
        if let Some(value) = value {
            let x = (2 * index + 1) * WHOLE / (2 * points(chart));
            let y = WHOLE.saturating_sub((value / chart.top * WHOLE as f64) as u64);
            path += &format!("{}{x} {y}h0", if is_drawing { 'L' } else { 'M' });
        }
        is_drawing = value.is_some();
    }
    path
}

fn placed(class: &'static str, place: u64, words: String) -> AnyView {
    view! { <span class=class style=("--x", place.to_string())>{words}</span> }.into_any()
}

pub fn view(screen: ScreenState, chart: Chart) -> AnyView {
    let (chart, crosshair) = (Arc::new(chart), screen.crosshair);
    let pointed = |words: Box<Words>| {
        let chart = chart.clone();
        text(move || words(&chart, crosshair.get().at))
    };
    let (mut legend, mut lines) = (Vec::new(), Vec::new());
    for (index, (name, _, values)) in chart.lines.iter().enumerate() {
        let value = pointed(Box::new(move |chart, at| {
            let Some((_, now, values)) = chart.lines.get(index) else { return String::new() };
            match at.map(|at| values.get((at * points(chart) / WHOLE) as usize)) {
                None => now.clone(),
                Some(Some(Some(value))) => chart.unit.show(*value),
                Some(_) => "—".to_owned(),
            }
        }));
        let hue = format!("hue-{index}");
        legend.push(
            view! { <p class=hue.clone()>{name.clone()}<span class="big">{value}</span></p> }
                .into_any(),
        );
        lines.push(view! { <path class=hue d=path(&chart, values) /> }.into_any());
    }
    let when = pointed(Box::new(|chart, at| {
        let Some(at) = at else { return "now".to_owned() };
        let near = chart.marks.iter().filter(|(time, _)| place_of(chart, *time).abs_diff(at) < 12);
        near.take(1)
            .fold(zone::written(time_at(chart, at)), |time, (_, mark)| format!("{time} · {mark}"))
    }));
    let scale = [1.0, 0.5, 0.0].map(|share| placed("", 0, chart.unit.show(chart.top * share)));
    let ticks =
        chart.ticks.iter().map(|(at, label)| placed("tick", place_of(&chart, *at), label.clone()));
    let marks =
        chart.marks.iter().map(|(at, _)| placed("event", place_of(&chart, *at), String::new()));
    let placed: Vec<AnyView> = ticks.chain(marks).collect();
    let follow = move |event: &PointerEvent| {
        let area = event_target::<Element>(event).get_bounding_client_rect();
        let share = (f64::from(event.client_x()) - area.left()) / area.width();
        let at = Some(((share * WHOLE as f64) as u64).min(WHOLE - 1));
        crosshair.update(|own| own.at = at);
    };
    let press = move |event: PointerEvent| {
        follow(&event);
        // So that a drag may end outside.
        let _ = event_target::<Element>(&event).set_pointer_capture(event.pointer_id());
        crosshair.update(|own| own.from = own.at.filter(|_| event.button() == 0));
    };
    let zoomed = chart.clone();
    let release = move |_| {
        let Crosshair { at, from } = crosshair.get_untracked();
        crosshair.set(Crosshair { at, from: None });
        if let Some((a, b)) = at.zip(from).filter(|(a, b)| a.abs_diff(*b) >= LEAST_DRAG) {
            let (from, until) =
                (time_at(&zoomed, a.min(b)), time_at(&zoomed, a.max(b)) + zoomed.step);
            let range = [(Param::From, &*from.to_string()), (Param::Until, &until.to_string())];
            screen.app.go(&untrack(|| screen.app.link_with(&range)));
        }
    };
    let edge = move |choose: fn(u64, u64) -> u64| {
        text(move || {
            let Crosshair { at, from } = crosshair.get();
            at.map_or("-1".to_owned(), |at| choose(at, from.unwrap_or(at)).to_string())
        })
    };
    view! {
        <div class="chart" role="group" aria-label=chart.label.clone()>
            <div class="readings">{legend}</div>
            <p class="when">{when}</p>
            <div class="scale">{Vec::from(scale)}</div>
            <div class="plot" style=("--from", edge(u64::min)) style=("--to", edge(u64::max))
                on:pointermove=move |event| follow(&event) on:pointerdown=press on:pointerup=release
                on:pointerleave=move |_| crosshair.set(Crosshair::default())>
                <svg aria-hidden="true" viewBox="0 0 1000 1000" preserveAspectRatio="none">{lines}</svg>
                {placed}
            </div>
        </div>
    }
    .into_any()
}
