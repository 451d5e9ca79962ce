//! The zone in which times are typed and shown: the browser's, or UTC if the user prefers that.

use crate::components::controls::{dynamic, paragraph, text};
use crate::pacing::FRAME;
use crate::state::app;
use js_sys::{Array, Date, Intl, Object, Reflect};
use leptos::prelude::*;
use pulsarscope_core::internal::http::Query;

const UTC_KEY: &str = "pulsarscope.utc";

thread_local! {
    static IN_UTC: ArcRwSignal<bool> =
        ArcRwSignal::new(storage().and_then(|own| own.get_item(UTC_KEY).ok()?).is_some());
}

fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok()?
}

/// Whoever asks is run again when it changes.
pub fn in_utc() -> bool {
    IN_UTC.with(Get::get)
}

fn browser_zone() -> String {
    let options = Intl::DateTimeFormat::new(&Array::new(), &Object::new()).resolved_options();
    Reflect::get(&options, &"timeZone".into())
        .ok()
        .and_then(|name| name.as_string())
        .unwrap_or_default()
}

/// In minutes, at that time.
fn ahead(date: &Date) -> i32 {
    if in_utc() { 0 } else { -date.get_timezone_offset() as i32 }
}

/// Adds the zone to what goes to the gateway beside a view.
pub fn with_zone(memory: &str) -> String {
    let name = if in_utc() { "UTC".to_owned() } else { browser_zone() };
    let minutes = ahead(&Date::new_0()).to_string();
    Query::parse(memory).with("zone", &name).with("ahead", &minutes).suffix().split_off(1)
}

fn offset(minutes: i32) -> String {
    let sign = if minutes < 0 { '-' } else { '+' };
    format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
}

/// The user's offset on a date, with or without a time. `None` for other text, or if it has an offset.
fn missing_offset(typed: &str) -> Option<i32> {
    let (date, time) = typed.trim().split_at_checked(10)?;
    let is_bare = date.split('-').map(str::len).eq([4, 2, 2])
        && time.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || "T:.".contains(c));
    let mut numbers =
        typed.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
    let [year, month, day, hour, minute] = [(); 5].map(|()| numbers.next().unwrap_or(0_i32));
    is_bare.then(|| {
        ahead(&Date::new_with_year_month_day_hr_min(year as u32, month - 1, day, hour, minute))
    })
}

/// What was typed, as a link holds it: with its offset, so that it means the same to everyone.
pub fn for_link(typed: String) -> String {
    match missing_offset(&typed) {
        Some(minutes) => format!("{typed} {}", offset(minutes)),
        None => typed,
    }
}

/// The reverse. In a link, a time without an offset is UTC.
pub fn for_field(linked: String) -> String {
    match linked.rsplit_once(' ') {
        // A slider and a drag across a chart give milliseconds.
        None if let (13, Ok(time)) = (linked.len(), linked.parse()) => written(time),
        Some((typed, _)) if for_link(typed.to_owned()) == linked => typed.to_owned(),
        _ if missing_offset(&linked).is_some_and(|minutes| minutes != 0) => linked + " UTC",
        _ => linked,
    }
}

/// A time that the gateway gives as `2026-01-05 08:00 UTC`.
pub fn local(time: &str) -> String {
    let instant = Date::new(&time.replace(" UTC", "Z").replace(' ', "T").into());
    let minutes = ahead(&instant);
    if minutes == 0 {
        return time.to_owned();
    }
    format!("{} UTC{}", written(instant.get_time() as u64), offset(minutes))
}

/// `2026-01-05 09:00`, in the user's zone.
pub fn written(time: u64) -> String {
    let at = |time: f64| Date::new(&time.into());
    let shifted = at(time as f64 + f64::from(ahead(&at(time as f64))) * 60_000.0);
    String::from(shifted.to_iso_string()).chars().take(16).collect::<String>().replace('T', " ")
}

/// It names the zone, and switches to UTC and back. A browser takes a frame or two to name its
/// zone for the first time, so the page's data is drawn first.
pub fn switch() -> AnyView {
    let (viewer, is_due) = (app().viewer(), RwSignal::new(false));
    Effect::new(move |_| {
        if viewer.with(Option::is_some) && !is_due.get_untracked() {
            request_animation_frame(move || set_timeout(move || is_due.set(true), FRAME));
        }
    });
    dynamic(move || is_due.get().then(browser_zone).filter(|own| own != "UTC").map(switch_from))
}

fn switch_from(own: String) -> AnyView {
    let name = dynamic(move || {
        Some(paragraph(format!("Times in {}", if in_utc() { "UTC" } else { &own }), "quiet"))
    });
    let toggle = || {
        let utc = !untrack(in_utc);
        let _ = storage()
            .map(|own| if utc { own.set_item(UTC_KEY, "true") } else { own.remove_item(UTC_KEY) });
        IN_UTC.with(|signal| signal.set(utc));
    };
    let label = text(|| if in_utc() { "Use my zone" } else { "Use UTC" }.to_owned());
    view! { <div class="account zone">{name}<button type="button" on:click=move |_| toggle()>{label}</button></div> }.into_any()
}
