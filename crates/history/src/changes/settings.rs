//! The brokers' versions and settings, as they change other than through this gateway.

use super::policies::{OwnWrite, Target, is_own};
use crate::{DAY, Event, Subject, What};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

type Values = BTreeMap<String, String>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Group>", into = "Vec<Group>")]
pub struct Settings {
    /// By id, with when they were read. Brokers with the same settings share them.
    brokers: BTreeMap<String, (u64, Arc<Values>)>,
}

/// Some settings, and the brokers that have them.
type Group = (Values, BTreeMap<String, u64>);

impl From<Vec<Group>> for Settings {
    fn from(groups: Vec<Group>) -> Self {
        let each = groups.into_iter().flat_map(|(values, brokers)| {
            let values = Arc::new(values);
            brokers.into_iter().map(move |(id, at)| (id, (at, values.clone())))
        });
        Self { brokers: each.collect() }
    }
}

impl From<Settings> for Vec<Group> {
    fn from(settings: Settings) -> Self {
        let mut groups = BTreeMap::<Arc<Values>, BTreeMap<String, u64>>::new();
        for (id, (at, values)) in settings.brokers {
            groups.entry(values).or_default().insert(id, at);
        }
        groups
            .into_iter()
            .map(|(values, brokers)| (Arc::unwrap_or_clone(values), brokers))
            .collect()
    }
}

impl Settings {
    /// The key under which a broker's version stands among its settings.
    pub const VERSION: &str = "Pulsar's version";

    pub fn read_at(&self, id: &str) -> Option<u64> {
        self.brokers.get(id).map(|(at, _)| *at)
    }

    /// Takes brokers' ids, each with when its settings were read. One event tells of all that
    /// changed alike.
    pub fn compare(
        &mut self,
        read: impl IntoIterator<Item = (String, u64, Values)>,
        own: &[OwnWrite],
    ) -> Vec<Event> {
        let mut changes = BTreeMap::<(String, String, String), (u64, u64, Vec<String>)>::new();
        for (id, at, values) in read {
            if let Some((since, before)) = self.brokers.get(&id) {
                // Another version has other keys, which is no news.
                let both =
                    values.iter().filter_map(|(key, new)| Some((key, before.get(key)?, new)));
                for (key, old, new) in both.filter(|(_, old, new)| old != new) {
                    if !is_own(own, *since, |own| *own == Target::Setting(key.clone())) {
                        let change = (key.clone(), old.clone(), new.clone());
                        let (first, _, ids) =
                            changes.entry(change).or_insert((*since, at, Vec::new()));
                        *first = (*first).min(*since);
                        ids.push(id.clone());
                    }
                }
            }
            let same = self.brokers.values().find(|(_, other)| **other == values);
            let values = same.map_or_else(|| Arc::new(values), |(_, other)| other.clone());
            self.brokers.insert(id, (at, values));
            self.brokers.retain(|_, (read_at, _)| at < *read_at + 30 * DAY);
        }
        let event = |((name, old, new), (since, at, brokers)): (_, (u64, u64, Vec<String>))| {
            let subject = match brokers.as_slice() {
                [only] => Subject::Broker(only.clone()),
                _ => Subject::Cluster,
            };
            Event::new(at, subject, What::Changed { name, old, new, brokers }).after(since)
        };
        changes.into_iter().map(event).collect()
    }
}
