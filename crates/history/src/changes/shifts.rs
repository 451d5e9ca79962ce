//! Sharp changes in a namespace's traffic or consumers.

use crate::{Event, Figure, Figures, Subject, What};
use std::collections::BTreeMap;

/// What has not been steady for so many minutes is bursty by nature, and its changes are no news.
const STEADY_MINUTES: u32 = 10;
/// A change must last so many, since a report after a move can lack a topic.
const LASTING_MINUTES: u32 = 3;
/// The largest are told.
const MOST_IN_A_MINUTE: usize = 20;

struct Rule {
    figure: Figure,
    /// A change is sharp from this factor on, if it also amounts to `least`.
    factor: f64,
    least: f64,
    event: fn(f64, f64) -> What,
}

const RULES: [Rule; 2] = [
    Rule {
        figure: Figure::Published,
        factor: 3.0,
        least: 20.0,
        event: |from, to| What::TrafficShifted { from, to },
    },
    Rule {
        figure: Figure::Consumers,
        factor: 2.0,
        least: 2.0,
        event: |from, to| What::ConsumersShifted { from, to },
    },
];

#[derive(Clone, Copy, Default)]
struct Level {
    value: f64,
    steady_for: u32,
    seen_at: u64,
    /// When it was first seen at another level, and for how many minutes it has been.
    away: Option<(u64, u32)>,
}

#[derive(Default)]
pub struct Shifts(BTreeMap<Subject, [Level; RULES.len()]>);

impl Level {
    fn follow(
        &mut self,
        rule: &Rule,
        value: f64,
        subject: &Subject,
        now: u64,
    ) -> Option<(f64, Event)> {
        let (low, high) = (value.min(self.value), value.max(self.value));
        if high < low * rule.factor || high - low < rule.least {
            let value = self.value + (value - self.value) / f64::from(self.steady_for.min(4) + 1);
            *self = Self { value, steady_for: self.steady_for + 1, seen_at: now, away: None };
            return None;
        }
        let (first, minutes) = self.away.map_or((now, 1), |(first, minutes)| (first, minutes + 1));
        self.away = Some((first, minutes));
        let is_news = self.steady_for >= STEADY_MINUTES;
        if is_news && minutes < LASTING_MINUTES {
            return None;
        }
        let old =
            std::mem::replace(self, Self { value, steady_for: minutes, seen_at: now, away: None });
        let event = Event::new(first, subject.clone(), (rule.event)(old.value, value));
        is_news.then(|| (high - low, event.after(old.seen_at)))
    }
}

impl Shifts {
    /// Once in each minute.
    pub fn compare(&mut self, all: &[(Subject, Figures)], now: u64) -> Vec<Event> {
        let mut found = Vec::new();
        let whole = all.iter().filter(|(_, figures)| !figures.is_partial);
        for (subject, figures) in whole.filter(|(own, _)| matches!(own, Subject::Namespace(_))) {
            for (level, rule) in self.0.entry(subject.clone()).or_default().iter_mut().zip(&RULES) {
                let value = figures.get(rule.figure);
                found.extend(value.and_then(|value| level.follow(rule, value, subject, now)));
            }
        }
        self.0.retain(|_, levels| levels.iter().any(|own| now < own.seen_at + crate::HOUR));
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.into_iter().take(MOST_IN_A_MINUTE).map(|(_, event)| event).collect()
    }
}
