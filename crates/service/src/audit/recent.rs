//! The latest entries, for the Activity page. Each kind has room of its own, so that no number of
//! refusals or readings pushes a write out.

use super::{Entry, Event, Outcome};
use std::collections::{BTreeMap, VecDeque};

fn room(event: Event) -> usize {
    match event {
        Event::Write => 10_000,
        Event::Refusal | Event::Messages | Event::SignIn => 2000,
    }
}

#[derive(Default)]
pub struct Recent {
    /// The oldest first, each with its place among all kinds.
    kinds: BTreeMap<Event, VecDeque<(u64, Entry)>>,
    arrived: u64,
}

impl Recent {
    /// A second line with an id takes the place of the first.
    pub fn keep(&mut self, entry: Entry) {
        let (most, kept) = (room(entry.event), self.kinds.entry(entry.event).or_default());
        let ends_a_write = entry.event == Event::Write && entry.outcome != Outcome::Sending;
        let searched = if ends_a_write || entry.times.is_some() { most } else { 0 };
        match kept.iter_mut().rev().take(searched).find(|(_, own)| own.id == entry.id) {
            Some((_, begun)) => *begun = entry,
            None => kept.push_back((self.arrived, entry)),
        }
        self.arrived += 1;
        if kept.len() > most {
            kept.pop_front();
        }
    }

    pub fn newest_first(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let mut all: Vec<&(u64, Entry)> =
            self.kinds.values().flatten().filter(|(_, entry)| wanted(entry)).collect();
        all.sort_by_key(|(place, _)| std::cmp::Reverse(*place));
        all.into_iter().map(|(_, entry)| entry.clone()).collect()
    }
}
