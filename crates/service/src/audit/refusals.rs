//! A refusal costs its sender nothing, so each is logged short, and repeats are only counted.

use super::{Entry, Event};
use pulsarscope_core::internal::input::clipped;
use std::collections::BTreeMap;

const MINUTE_MS: u64 = 60_000;
/// Of one caller in one minute. One more entry counts the rest.
const MAX_DIFFERENT: usize = 30;
const MAX_CHARACTERS: usize = 300;
const MAX_VALUE_BYTES: usize = 1024;

/// Other kinds of entry stay whole.
pub fn clip(mut entry: Entry) -> Entry {
    if entry.event == Event::Refusal {
        let texts = [&mut entry.tenant, &mut entry.request, &mut entry.reason];
        for text in texts.into_iter().flatten().chain([&mut entry.what]) {
            *text = clipped(text, MAX_CHARACTERS);
        }
        let bytes = entry.value.as_ref().map_or(0, |value| value.to_string().len());
        if bytes > MAX_VALUE_BYTES {
            entry.value = Some(format!("({bytes} bytes)").into());
        }
    }
    entry
}

/// It begins with a caller's first refusal.
struct Minute {
    ends_at: u64,
    entries: Vec<Entry>,
}

/// By caller.
#[derive(Default)]
pub struct Refusals(BTreeMap<String, Minute>);

fn is_repeat(a: &Entry, b: &Entry) -> bool {
    (&a.cluster, &a.what, &a.request, &a.value) == (&b.cluster, &b.what, &b.request, &b.value)
}

impl Refusals {
    /// The entry that stands for a refusal. It has `times` unless it is new.
    pub fn fold(&mut self, mut entry: Entry, now: u64) -> Entry {
        let new = || Minute { ends_at: now + MINUTE_MS, entries: Vec::new() };
        let entries = &mut self.0.entry(entry.who.clone()).or_insert_with(new).entries;
        if entries.len() >= MAX_DIFFERENT && !entries.iter().any(|own| is_repeat(own, &entry)) {
            (entry.cluster, entry.tenant, entry.request, entry.value) = Default::default();
            "make further requests".clone_into(&mut entry.what);
            entry.reason = Some(format!(
                "after {MAX_DIFFERENT} different refusals in a minute, a caller's further ones are only counted"
            ));
        }
        match entries.iter_mut().find(|own| is_repeat(own, &entry)) {
            Some(first) => {
                first.times = Some(first.times.unwrap_or(1) + 1);
                first.clone()
            }
            None => {
                entries.push(entry.clone());
                entry
            }
        }
    }

    /// Forgets the minutes that are over, and gives their refusals that came more than once.
    pub fn end_minutes(&mut self, now: u64) -> Vec<Entry> {
        let mut repeated = Vec::new();
        self.0.retain(|_, minute| {
            if now >= minute.ends_at {
                repeated.extend(minute.entries.drain(..).filter(|entry| entry.times.is_some()));
            }
            now < minute.ends_at
        });
        repeated
    }
}
