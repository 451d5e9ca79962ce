//! Brokers that leave, join or restart.

use crate::{BrokerName, Event, HOUR, Subject, What};
use pulsarscope_protocol::views::Map;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Default, Serialize, Deserialize)]
pub struct Brokers {
    seen_at: Option<u64>,
    /// By id.
    all: BTreeMap<String, Broker>,
}

#[derive(Default, Serialize, Deserialize)]
struct Broker {
    label: String,
    is_listed: bool,
    /// By its own clock.
    started_at: Option<u64>,
    /// When it was last seen to have left or restarted.
    gone_at: Option<u64>,
}

impl Brokers {
    /// `started` has the start of each broker that has told it.
    pub fn compare(&mut self, map: &Map, started: &BTreeMap<String, u64>, now: u64) -> Vec<Event> {
        let mut events = Vec::new();
        let before = self.seen_at.replace(now);
        let mut tell = |id: &str, what| {
            let event = Event::new(now, Subject::Broker(id.to_owned()), what);
            events.extend(before.map(|before| event.after(before)));
        };
        for (id, own) in self.all.iter_mut().filter(|(_, own)| own.is_listed) {
            if map.brokers.iter().all(|listed| listed.name.id != *id) {
                (own.is_listed, own.started_at, own.gone_at) = (false, None, Some(now));
                tell(id, What::BrokerLeft { label: own.label.clone() });
            }
        }
        for name in map.brokers.iter().map(|broker| &broker.name) {
            let (own, label) = (self.all.entry(name.id.clone()).or_default(), name.label.clone());
            let started_at = started.get(&name.id).copied().or(own.started_at);
            own.label.clone_from(&label);
            if !std::mem::replace(&mut own.is_listed, true) {
                tell(&name.id, What::BrokerJoined { label });
            } else if own.started_at.is_some() && own.started_at != started_at {
                own.gone_at = Some(now);
                tell(&name.id, What::BrokerRestarted { label });
            }
            own.started_at = started_at;
        }
        // Its bundles can be unknown for a while, and are then told as having been its own.
        self.all.retain(|_, own| own.is_listed || own.gone_at > now.checked_sub(24 * HOUR));
        events
    }

    pub(super) fn name(&self, id: &str) -> BrokerName {
        let label = self.all.get(id).map_or(id, |own| &own.label);
        BrokerName { id: id.to_owned(), label: label.to_owned() }
    }

    /// Whether it is away, or has been since that time.
    pub(super) fn was_gone(&self, id: &str, since: u64) -> bool {
        self.all.get(id).is_none_or(|own| !own.is_listed || own.gone_at >= Some(since))
    }
}
