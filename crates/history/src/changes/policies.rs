//! Namespaces and their policies, as they change other than through this gateway.

use crate::{Event, Subject, What};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::catalogue;
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::policy::Level;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// Another broker than the one that took a write can show the old value for a moment.
const SPREADING_MS: u64 = 10_000;

type Values = BTreeMap<String, Value>;

/// What a write through this gateway changed, as far as a reading would show it too.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// It was created or deleted.
    Namespace(NamespaceName),
    /// A policy's key, or what a key in `Policies::compare` begins with.
    Policy(NamespaceName, &'static str),
    Setting(String),
}

#[derive(Clone, Debug)]
pub struct OwnWrite {
    pub at: u64,
    pub target: Target,
}

pub(super) fn is_own(writes: &[OwnWrite], since: u64, is_it: impl Fn(&Target) -> bool) -> bool {
    writes.iter().any(|own| own.at + SPREADING_MS >= since && is_it(&own.target))
}

#[derive(Default, Serialize, Deserialize)]
pub struct Policies {
    /// When all namespaces were last listed.
    listed_at: Option<u64>,
    /// With when each was read. One that has only been listed has nothing.
    all: BTreeMap<NamespaceName, Option<(u64, Values)>>,
}

/// Its title, and a value in words.
fn worded(key: &str, value: Option<&Value>) -> (String, String) {
    let value = value.unwrap_or(&Value::Null);
    match (catalogue::find(key), value) {
        (Ok(policy), _) => {
            let slot = Slot { policy, level: Level::Namespace, subscription: None };
            (policy.title.to_owned(), slot.describe(value))
        }
        (_, Value::Null) => (key.to_owned(), "not set".to_owned()),
        (_, Value::String(text)) => (key.to_owned(), text.clone()),
        _ => (key.to_owned(), value.to_string()),
    }
}

impl Policies {
    pub const PERMISSIONS: &str = "Permissions of ";
    pub const PROPERTY: &str = "Property ";

    pub fn read_at(&self, name: &NamespaceName) -> Option<u64> {
        self.all.get(name)?.as_ref().map(|(at, _)| *at)
    }

    /// `names` are all that there are, in order.
    pub fn compare_names(
        &mut self,
        names: &[&NamespaceName],
        now: u64,
        own: &[OwnWrite],
    ) -> Vec<Event> {
        let new = names.iter().filter(|name| !self.all.contains_key(name));
        let gone = self.all.keys().filter(|name| names.binary_search(name).is_err());
        let changes =
            new.map(|name| (*name, What::Created)).chain(gone.map(|name| (name, What::Deleted)));
        let event = |(name, what): (&NamespaceName, What)| {
            // The survey lists them less often than this is called.
            let since = self.listed_at?.saturating_sub(60_000);
            let is_outside = !is_own(own, since, |own| *own == Target::Namespace(name.clone()));
            is_outside.then(|| Event::new(now, Subject::Namespace(name.clone()), what).after(since))
        };
        let events = changes.filter_map(event).collect();
        self.all.retain(|name, _| names.binary_search(&name).is_ok());
        for name in names {
            self.all.entry((*name).clone()).or_default();
        }
        self.listed_at = Some(now);
        events
    }

    /// `values` has what is set: by a policy's key, and by `PERMISSIONS` or `PROPERTY` and a name.
    pub fn compare(
        &mut self,
        name: &NamespaceName,
        read_at: u64,
        values: Values,
        own: &[OwnWrite],
    ) -> Vec<Event> {
        let mut events = Vec::new();
        if let Some(Some((since, old))) = self.all.get(name) {
            let added = values.keys().filter(|key| !old.contains_key(*key));
            for key in old.keys().chain(added).filter(|key| old.get(*key) != values.get(*key)) {
                let is_it = |target: &Target| match target {
                    Target::Policy(own, start @ (Self::PERMISSIONS | Self::PROPERTY)) => {
                        own == name && key.starts_with(start)
                    }
                    Target::Policy(own, policy) => own == name && key == policy,
                    Target::Namespace(own) => own == name,
                    Target::Setting(_) => false,
                };
                let ((title, old), (_, new)) =
                    (worded(key, old.get(key)), worded(key, values.get(key)));
                if old != new && !is_own(own, *since, is_it) {
                    let what = What::Changed { name: title, old, new, brokers: Vec::new() };
                    events.push(
                        Event::new(read_at, Subject::Namespace(name.clone()), what).after(*since),
                    );
                }
            }
        }
        self.all.insert(name.clone(), Some((read_at, values)));
        events
    }
}
