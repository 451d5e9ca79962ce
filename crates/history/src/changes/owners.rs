//! Bundles that move or are split.

use super::Brokers;
use super::causes::{self, Loads, OwnMove};
use crate::{Cause, Event, HOUR, MINUTE, Subject, What};
use pulsarscope_core::internal::diagnosis::{Finding, Remedy, Severity, Stage};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::units::{plural, short_list};
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_protocol::views::{Bundle, Strip};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A bundle that gets an owner within this time of losing one has moved.
pub(crate) const ONE_MOVE_MS: u64 = 10 * MINUTE;
/// An unload takes effect some time after it was sent.
const UNLOADING_MS: u64 = 30_000;
/// Pulsar rests a bundle for half an hour after it has shed it.
const RESTLESS: (usize, u64) = (3, 3 * HOUR);

/// One reading of the owners.
pub struct Sighting<'a> {
    pub now: u64,
    pub loads: Loads,
    /// How much older than `now` an owner in it can be.
    pub lag: u64,
    pub settings: &'a BTreeMap<String, String>,
    pub own: &'a [OwnMove],
}

#[derive(Default, Serialize, Deserialize)]
pub struct Owners {
    namespaces: BTreeMap<NamespaceName, Vec<Held>>,
    seen_at: u64,
    /// When a bundle last moved.
    pub moved_at: u64,
    #[serde(skip)]
    before: Option<Loads>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Held {
    range: BundleRange,
    place: Place,
    /// Since when its place is only the last that was known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unknown_since: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    split_at: Option<u64>,
    /// When it was moved for none of the plain reasons, and from which broker.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    moves: Vec<(u64, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Place {
    Unseen,
    Unowned,
    On(String),
    /// It has just lost this owner.
    Left {
        broker: String,
        at: u64,
        cause: Cause,
    },
}

/// What one namespace's bundles are compared in the light of.
struct Comparison<'a> {
    name: &'a NamespaceName,
    sighting: &'a Sighting<'a>,
    brokers: &'a Brokers,
    before: Option<&'a Loads>,
    seen_at: u64,
    events: Vec<Event>,
}

impl Comparison<'_> {
    fn after(&self, held: &Held) -> u64 {
        held.unknown_since.unwrap_or(self.seen_at).saturating_sub(self.sighting.lag)
    }

    fn own_cause(&self, held: &Held, only_splits: bool) -> Option<Cause> {
        let is_it = |own: &&OwnMove| {
            own.namespace == *self.name
                && own.range.is_none_or(|range| range.overlaps(held.range))
                && own.at + UNLOADING_MS >= self.after(held)
                && (own.is_split || !only_splits)
        };
        self.sighting.own.iter().filter(is_it).max_by_key(|own| own.at).map(|own| own.cause.clone())
    }

    fn tell(&mut self, held: &Held, what: What) {
        let subject = Subject::Bundle(self.name.clone(), held.range);
        self.events.push(Event::new(self.sighting.now, subject, what).after(self.after(held)));
    }

    /// The bundles as they are cut now, each where it was, or where the one was that it is cut from.
    fn recut(&mut self, old: &[Held], strip: &Strip) -> Vec<Held> {
        let mut all = Vec::new();
        for bundle in &strip.bundles {
            let range = bundle.range;
            let holds = |own: &&Held| {
                own.range.lower() <= range.lower() && range.upper() <= own.range.upper()
            };
            let index = old.partition_point(|own| own.range.lower() <= range.lower());
            all.push(match index.checked_sub(1).and_then(|index| old.get(index)).filter(holds) {
                Some(same) if same.range == range => same.clone(),
                Some(whole) => {
                    if whole.range.lower() == range.lower() {
                        self.tell_split(whole, strip);
                    }
                    Held {
                        range,
                        split_at: Some(self.sighting.now),
                        moves: Vec::new(),
                        ..whole.clone()
                    }
                }
                None => {
                    let (unknown_since, split_at, moves) = Default::default();
                    Held { range, place: Place::Unseen, unknown_since, split_at, moves }
                }
            });
        }
        all
    }

    fn tell_split(&mut self, whole: &Held, strip: &Strip) {
        let ranges = strip.bundles.iter().map(|bundle| bundle.range);
        let pieces = ranges.filter(|range| range.overlaps(whole.range)).collect();
        let strips = self.before.iter().flat_map(|loads| &loads.map.namespaces);
        let mut earlier = strips.filter(|own| own.name == *self.name).flat_map(|own| &own.bundles);
        let load = earlier.find(|own| own.range == whole.range).and_then(|own| own.load);
        let inferred = || causes::of_split(load, self.sighting.settings);
        let cause = self.own_cause(whole, true).unwrap_or_else(inferred);
        self.tell(whole, What::Split { pieces, cause });
    }

    fn why_it_left(&self, held: &Held, from: &str) -> Cause {
        let is_piece = held.split_at.is_some_and(|at| self.sighting.now < at + 3 * MINUTE);
        self.own_cause(held, false).unwrap_or_else(|| match () {
            () if self.brokers.was_gone(from, self.after(held)) => Cause::BrokerLeft,
            () if is_piece => Cause::Split,
            () => causes::of_move(from, self.before, self.sighting.settings),
        })
    }

    fn follow(&mut self, held: &mut Held, bundle: &Bundle) {
        let now = self.sighting.now;
        let owner = bundle.broker.and_then(|index| self.sighting.loads.map.brokers.get(index));
        let to = match bundle.state {
            BundleState::Owned => owner.map(|own| own.name.id.clone()),
            BundleState::Unowned => None,
            BundleState::Unloading | BundleState::Unknown => {
                held.unknown_since.get_or_insert(self.seen_at);
                return;
            }
        };
        let is_recent = |at: &u64| now < at + ONE_MOVE_MS;
        let change = match (&held.place, &to) {
            (Place::On(from), to) if Some(from) != to.as_ref() => {
                Some((Some(from.clone()), self.why_it_left(held, from)))
            }
            (Place::Left { broker, at, cause }, Some(_)) if is_recent(at) => {
                Some((Some(broker.clone()), cause.clone()))
            }
            (Place::Unowned | Place::Left { .. }, Some(_)) => {
                Some((None, self.own_cause(held, false).unwrap_or(Cause::Lookup)))
            }
            _ => None,
        };
        if let Some((from, cause)) = change.clone() {
            let is_open = matches!(cause, Cause::LoadManager { .. } | Cause::Unexplained { .. });
            let [from, to] = [&from, &to].map(|id| id.as_ref().map(|id| self.brokers.name(id)));
            let restless = from.as_ref().filter(|_| is_open && to.is_some());
            held.moves.extend(restless.map(|from| (now, from.label.clone())));
            self.tell(held, What::Moved { from, to, cause });
        }
        held.place = match (to, change, &held.place) {
            (Some(id), ..) => Place::On(id),
            (None, Some((Some(broker), cause)), _) => Place::Left { broker, at: now, cause },
            (None, _, left @ Place::Left { at, .. }) if is_recent(at) => left.clone(),
            _ => Place::Unowned,
        };
        held.unknown_since = None;
        held.moves.retain(|(at, _)| now < at + RESTLESS.1);
    }
}

impl Owners {
    /// `brokers` has been compared with the same map. A namespace that it lacks is forgotten.
    pub fn compare(&mut self, sighting: Sighting<'_>, brokers: &Brokers) -> Vec<Event> {
        let (old, mut events) = (std::mem::take(&mut self.namespaces), Vec::new());
        // After a pause, the last loads say nothing about the time of a move.
        let before = self.before.take().filter(|_| sighting.now < self.seen_at + 5 * MINUTE);
        for strip in sighting.loads.map.namespaces.iter().filter(|own| !own.name.is_heartbeat()) {
            let (name, before, seen_at) = (&strip.name, before.as_ref(), self.seen_at);
            let mut comparison =
                Comparison { name, sighting: &sighting, brokers, before, seen_at, events };
            let mut all = comparison.recut(old.get(name).map_or(&[], Vec::as_slice), strip);
            for (held, bundle) in all.iter_mut().zip(&strip.bundles) {
                comparison.follow(held, bundle);
            }
            events = comparison.events;
            self.namespaces.insert(name.clone(), all);
        }
        self.moved_at = if events.is_empty() { self.moved_at } else { sighting.now };
        (self.seen_at, self.before) = (sighting.now, Some(sighting.loads));
        events
    }

    /// One for each namespace with a bundle that keeps moving.
    pub fn findings(&self) -> Vec<Finding> {
        let finding = |(name, all): (&NamespaceName, &Vec<Held>)| {
            let restless = || all.iter().filter(|held| held.moves.len() >= RESTLESS.0);
            let worst = restless().max_by_key(|held| held.moves.len())?;
            let mut brokers = Vec::from_iter(worst.moves.iter().map(|(_, from)| from.clone()));
            brokers.sort();
            brokers.dedup();
            let others = Some(restless().count() - 1).filter(|others| *others > 0);
            let evidence = format!(
                "{} was moved {} in the last 3 hours, off {}, and not through this console. Each move disconnects its clients.{}",
                worst.range,
                plural(worst.moves.len(), "time"),
                short_list(&brokers),
                others
                    .map(|own| format!(" So was {} more.", plural(own, "bundle")))
                    .unwrap_or_default()
            );
            let finding = Finding::new(
                "bundle-keeps-moving",
                Severity::Warning,
                "A bundle keeps moving",
                evidence,
                "If it overloads whichever broker has it, split it. The timeline has each move's likely cause.",
            );
            let finding =
                finding.at(Stage::Brokers).mended_by(Remedy::ShowBundle { range: worst.range });
            Some(Finding { namespace: Some(name.clone()), ..finding })
        };
        self.namespaces.iter().filter_map(finding).collect()
    }
}
