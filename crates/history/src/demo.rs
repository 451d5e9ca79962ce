//! A made-up day for the demo, which ends in the simulator's present. Its events come from the same
//! comparisons as a real cluster's.

use crate::changes::{LastSeen, Loads, OwnMove, Policies, Sighting};
use crate::series::{HALF_HOUR, id_of, rows};
use crate::store::Kind;
use crate::{Cause, DAY, Event, Figure, Figures, HOUR, History, MINUTE, Subject, What};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::diagnosis::Severity;
use pulsarscope_core::internal::functions::{self, FunctionName};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_protocol::views::Map;
use serde_json::Value;
use std::collections::BTreeMap;

/// So many subjects get a past.
const SUBJECTS: usize = 120;
const TOPIC: &str = "persistent://shop/orders/paid";
const SUBSCRIPTION: &str = "fulfilment";
/// The simulator's troubles began so long before its start.
const TROUBLED_MS: u64 = 25 * MINUTE;
/// Minutes after the broker has left.
const BACK: u64 = 9;
const FLOWING: u64 = 17;
const EVENED: u64 = 26;

/// The simulated cluster as it is first read.
pub struct Present<'a> {
    pub now: u64,
    pub map: &'a Map,
    /// The most telling first.
    pub figures: &'a [(Subject, Figures)],
    pub settings: &'a BTreeMap<String, String>,
    /// What a namespace sets, as `Policies::compare` takes it.
    pub policies: &'a dyn Fn(&NamespaceName) -> BTreeMap<String, Value>,
    /// By how many minutes the viewer's clock is ahead of UTC.
    pub ahead: i64,
}

struct Day<'a> {
    present: &'a Present<'a>,
    left_at: u64,
    /// The index of the broker that leaves.
    leaver: usize,
    stalled: Option<Subject>,
}

/// The last 03:02 whose incident lies within the last day, or else a time near it.
fn night(now: u64, ahead: i64) -> u64 {
    let since =
        (now.saturating_add_signed(ahead * MINUTE as i64) + DAY - 3 * HOUR - 2 * MINUTE) % DAY;
    let ago =
        if (40 * MINUTE..DAY - HOUR).contains(&since) { since } else { (since + 2 * HOUR) % DAY };
    now - ago
}

impl Day<'_> {
    fn minutes_in(&self, at: u64) -> Option<u64> {
        Some(at.checked_sub(self.left_at)? / MINUTE)
    }

    /// Traffic as a share of the present's: low at night, and never quite even.
    fn tide(&self, at: u64, seed: u8) -> f64 {
        let level = |at: u64| {
            let turn = (at as f64 - self.left_at as f64) / DAY as f64 * std::f64::consts::TAU;
            1.0 - 0.3 * turn.cos()
        };
        let wave = |minutes: f64| ((at / MINUTE) as f64 / minutes + f64::from(seed)).sin();
        level(at) / level(self.present.now) * (1.0 + 0.02 * wave(1.7) + 0.03 * wave(11.0))
    }

    fn map(&self, at: u64) -> Map {
        let mut map = self.present.map.clone();
        let (minutes, others) = (self.minutes_in(at), map.brokers.len().saturating_sub(2).max(1));
        let is_displaced = minutes.is_some_and(|minutes| minutes < EVENED) && map.brokers.len() > 1;
        let is_away = is_displaced && minutes < Some(BACK);
        map.namespaces.retain(|strip| !strip.name.is_heartbeat());
        let bundles = map.namespaces.iter_mut().flat_map(|strip| &mut strip.bundles);
        for (turn, bundle) in bundles.filter(|own| own.state == BundleState::Owned).enumerate() {
            if is_displaced && bundle.broker == Some(self.leaver) {
                bundle.broker = Some(turn % others + usize::from(turn % others >= self.leaver));
            }
            bundle.broker =
                bundle.broker.map(|own| own - usize::from(is_away && own > self.leaver));
            let scaled = |load| scaled(Figures::of(&load), self.tide(at, turn as u8)).load();
            bundle.load = bundle.load.map(scaled);
        }
        if is_away {
            map.brokers.remove(self.leaver);
        }
        map.add_up();
        map
    }

    /// The stalled subscription's extra backlog, and what it delivers more or less, each second.
    fn stall(&self, at: u64, rate: f64) -> (f64, f64) {
        match self.minutes_in(at) {
            Some(minutes @ 0..FLOWING) => (rate * 60.0 * (minutes + 1) as f64, -rate),
            Some(minutes @ FLOWING..EVENED) => {
                let speed = rate * FLOWING as f64 / (EVENED - FLOWING) as f64;
                (speed * 60.0 * (EVENED - minutes - 1) as f64, speed)
            }
            _ => (0.0, 0.0),
        }
    }

    fn figures(
        &self,
        at: u64,
        subject: &Subject,
        seed: u8,
        present: Figures,
        rate: f64,
    ) -> Option<Figures> {
        let mut figures = scaled(present, self.tide(at, seed));
        if let Some(backlog) = present.get(Figure::Backlog).filter(|_| is_stuck(&present)) {
            let grown = 1.0 - self.present.now.saturating_sub(at) as f64 / TROUBLED_MS as f64;
            figures = figures.with(Figure::Backlog, backlog * grown.max(0.01));
        }
        let minutes = self.minutes_in(at).filter(|minutes| *minutes < EVENED);
        if let Some((Subject::Broker(id), minutes)) = Some(subject).zip(minutes) {
            let map = self.map(at);
            let load = map.brokers.iter().find(|own| own.name.id == *id)?.load?;
            let cpu = figures.get(Figure::Cpu).map(|cpu| match load.topics {
                0 => 4.0,
                _ => cpu * 1.2 + minutes as f64 % 2.0,
            });
            let heap = figures.get(Figure::Heap);
            let shares = [(Figure::Cpu, cpu), (Figure::Heap, heap)].into_iter();
            return Some(shares.fold(Figures::of(&load), |all, (own, value)| {
                all.with(own, value.unwrap_or(f64::NAN))
            }));
        }
        let stalled = self.stalled.as_ref();
        let holds_it = match subject {
            Subject::Cluster => true,
            Subject::Tenant(_) => subject.tenant() == stalled.and_then(Subject::tenant),
            Subject::Namespace(_) => subject.namespace() == stalled.and_then(Subject::namespace),
            Subject::Topic(_) => subject.topic() == stalled.and_then(Subject::topic),
            _ => Some(subject) == stalled,
        };
        if holds_it {
            let (backlog, delivered) = self.stall(at, rate * self.tide(at, seed));
            for (figure, more) in [(Figure::Backlog, backlog), (Figure::Delivered, delivered)] {
                figures =
                    figures.with(figure, (figures.get(figure).unwrap_or(0.0) + more).max(0.0));
            }
        }
        Some(figures)
    }

    fn add_series(&self, history: &History) {
        let Present { now, figures, .. } = *self.present;
        let stalled = figures.iter().find(|(subject, _)| Some(subject) == self.stalled.as_ref());
        let rate = stalled.and_then(|(_, own)| own.get(Figure::Delivered)).unwrap_or(0.0);
        let pipeline = pipeline(figures);
        let others = figures.iter().filter(|(own, _)| !matches!(own, Subject::Function(_)));
        let mut chosen = Vec::from_iter(others.chain(&pipeline));
        chosen.sort_by_key(|(subject, own)| {
            subject.topic().is_some() && Some(subject) != self.stalled.as_ref() && !is_stuck(own)
        });
        let chosen = chosen.into_iter().take(SUBJECTS);
        let chosen = Vec::from_iter(chosen.map(|(subject, own)| (subject, id_of(subject), *own)));
        let last = now / MINUTE * MINUTE;
        let each = |at| {
            chosen.iter().filter_map(move |(subject, id, own)| {
                Some((*id, self.figures(at, subject, id[1], *own, rate)?))
            })
        };
        for at in (last - DAY..last).step_by(MINUTE as usize) {
            history.add(rows(Kind::minutes, at, each(at + MINUTE - 1)), now);
            // Its middle stands in for a half hour's mean, which would take as long again.
            if at % HALF_HOUR == 0 && at + HALF_HOUR <= last {
                history.add(rows(Kind::half_hours, at, each(at + HALF_HOUR / 2)), now);
            }
        }
    }

    fn add_ownership(&self, history: &History) {
        let Present { now, settings, .. } = *self.present;
        let of_incident = [0, BACK, EVENED].map(|minutes| self.left_at + minutes * MINUTE);
        let mut times = Vec::from_iter((now - DAY..now).step_by(HOUR as usize));
        times.extend(of_incident.into_iter().flat_map(|at| [at - MINUTE, at]));
        times.sort_unstable();
        times.dedup();
        let (by, title) = ("anonymous".to_owned(), "Rebalance".to_owned());
        let cause = Cause::Gateway { by, job: Some("demo".to_owned()), title };
        let mut seen = LastSeen::default();
        for at in times {
            let map = self.map(at);
            let strips = map.namespaces.iter().filter(|_| Some(&at) == of_incident.last());
            let own = Vec::from_iter(strips.map(|strip| OwnMove {
                at,
                namespace: strip.name.clone(),
                range: None,
                is_split: false,
                cause: cause.clone(),
            }));
            history.add_map(at, &map, seen.owners.moved_at);
            let mut events = seen.brokers.compare(&map, &BTreeMap::new(), at);
            let loads = Loads { map, usage: BTreeMap::new() };
            let sighting = Sighting { now: at, loads, lag: 0, settings, own: &own };
            events.extend(seen.owners.compare(sighting, &seen.brokers));
            history.add_events(at, &events);
        }
    }

    fn other_events(&self) -> Option<Vec<Event>> {
        let subject = self.stalled.clone()?;
        let (key, headline) = ("demo".to_owned(), "The dispatcher has stalled".to_owned());
        let (since, changed_at) = (self.left_at + MINUTE, self.left_at - 24 * MINUTE);
        let opened = What::Opened {
            key: key.clone(),
            code: "dispatcher-stalled".to_owned(),
            severity: Severity::Danger,
            headline: headline.clone(),
            evidence: "Its consumers had permits, and nothing was sent to them.".to_owned(),
            is_first: false,
        };
        let (namespace, mut policies) = (subject.namespace()?, Policies::default());
        let values = (self.present.policies)(namespace);
        let mut before = values.clone();
        before.remove("retention");
        policies.compare(namespace, changed_at - MINUTE, before, &[]);
        let mut events = policies.compare(namespace, changed_at, values, &[]);
        let cleared = What::Cleared { key, headline, since };
        events.push(Event::new(since, subject.clone(), opened));
        events.push(Event::new(self.left_at + FLOWING * MINUTE, subject, cleared));
        Some(events)
    }
}

/// The simulator's functions. Their rates take two readings, so their topics' stand in.
fn pipeline(figures: &[(Subject, Figures)]) -> Vec<(Subject, Figures)> {
    let all = [
        (functions::Kind::Source, "from-devices", "heartbeats", 2.0, 0.0),
        (functions::Kind::Function, "detect-offline", "heartbeats", 3.0, 0.04),
        (functions::Kind::Sink, "to-postgres", "alarms", 1.0, 0.0),
    ];
    let each = |(kind, name, topic, instances, failing): (_, &str, &str, f64, f64)| {
        let name = FunctionName::parse(kind, &format!("iot/telemetry/{name}")).ok()?;
        let topic = Subject::Topic(format!("iot/telemetry/{topic}").parse().ok()?);
        let (_, of_topic) = figures.iter().find(|(subject, _)| *subject == topic)?;
        let rate = of_topic.get(Figure::Published)?;
        let own = Figures::default()
            .with(Figure::Consumers, instances)
            .with(Figure::Published, rate)
            .with(Figure::Delivered, rate * (1.0 - failing))
            .with(Figure::Exceptions, rate * failing);
        let backlog = if kind == functions::Kind::Source { f64::NAN } else { 0.0 };
        Some((Subject::Function(name), own.with(Figure::Backlog, backlog)))
    };
    all.into_iter().filter_map(each).collect()
}

fn is_stuck(figures: &Figures) -> bool {
    figures.get(Figure::Backlog) >= Some(5000.0)
}

fn scaled(figures: Figures, share: f64) -> Figures {
    let flowing = [
        Figure::Published,
        Figure::Delivered,
        Figure::BytesIn,
        Figure::BytesOut,
        Figure::Cpu,
        Figure::Exceptions,
    ];
    flowing.into_iter().fold(figures, |all, figure| match all.get(figure) {
        Some(value) if figure == Figure::Cpu => all.with(figure, (value * share).min(98.0)),
        Some(value) => all.with(figure, value * share),
        None => all,
    })
}

pub fn invent(history: &History, present: &Present<'_>) {
    let stalled =
        TOPIC.parse().ok().map(|topic| Subject::Subscription(topic, SUBSCRIPTION.to_owned()));
    let day = Day {
        present,
        left_at: night(present.now, present.ahead),
        leaver: 2.min(present.map.brokers.len().saturating_sub(2)),
        stalled: stalled.filter(|own| present.figures.iter().any(|(subject, _)| subject == own)),
    };
    day.add_series(history);
    day.add_ownership(history);
    history.add_events(present.now, &day.other_events().unwrap_or_default());
}
