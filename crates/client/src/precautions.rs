//! What everything that uses one connection must know, so that looking harms no broker.

use crate::call::Call;
use crate::routes;
use crate::transport::{Transport, lock};
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

/// How many questions about single bundles may be sent in any one second.
pub const SIGHTINGS_PER_SECOND: usize = 50;
/// By then every broker has made a report that shows the unload.
const UNLOADS_KEPT_MS: u64 = 10 * 60_000;

#[derive(Debug, Default)]
pub struct Precautions {
    /// The user accepts the call that can deadlock a broker.
    pub owners_in_bulk: bool,
    recent: Mutex<Recent>,
}

#[derive(Debug, Default)]
struct Recent {
    stirred_at: Option<u64>,
    written_at: Option<u64>,
    unloads: BTreeMap<NamespaceName, Vec<(u64, Unloaded)>>,
    /// When the last second's questions about single bundles were sent.
    sightings: VecDeque<u64>,
}

#[derive(Debug, PartialEq)]
enum Unloaded {
    Namespace,
    Bundle(BundleRange),
    /// With all its partitions, unless it is one.
    Topic(TopicName),
}

impl Unloaded {
    fn by(call: &Call) -> Option<Self> {
        match call.route {
            routes::UNLOAD_NAMESPACE => Some(Self::Namespace),
            // The owner can unload the pieces of a split by itself.
            routes::UNLOAD_BUNDLE | routes::SPLIT_BUNDLE => {
                call.arguments.first()?.parse().ok().map(Self::Bundle)
            }
            routes::UNLOAD_TOPIC => call.topic.clone().map(Self::Topic),
            _ => None,
        }
    }
}

impl Precautions {
    pub fn with_owners_in_bulk() -> Self {
        Self { owners_in_bulk: true, ..Self::default() }
    }

    /// To be called before a write and after it, since it takes effect at some time between.
    pub fn notice_write(&self, call: &Call, now: u64) {
        let mut recent = lock(&self.recent);
        recent.written_at = Some(now);
        if call.stirs_ownership() {
            recent.stirred_at = Some(now);
        }
        let Some((namespace, unloaded)) = call.namespace.clone().zip(Unloaded::by(call)) else {
            return;
        };
        recent.unloads.retain(|_, unloads| {
            unloads.retain(|(at, _)| now < at + UNLOADS_KEPT_MS);
            !unloads.is_empty()
        });
        let unloads = recent.unloads.entry(namespace).or_default();
        unloads.retain(|(_, earlier)| *earlier != unloaded);
        unloads.push((now, unloaded));
    }

    /// When we last did something that makes brokers take bundles.
    pub fn stirred_at(&self) -> Option<u64> {
        lock(&self.recent).stirred_at
    }

    pub fn written_at(&self) -> Option<u64> {
        lock(&self.recent).written_at
    }

    /// When we last unloaded the bundle or, if one is given, that topic or partition in it.
    pub fn unloaded_at(
        &self,
        namespace: &NamespaceName,
        range: BundleRange,
        topic: Option<&TopicName>,
    ) -> Option<u64> {
        let covers = |unloaded: &Unloaded| match unloaded {
            Unloaded::Namespace => true,
            Unloaded::Bundle(bundle) => bundle.overlaps(range),
            Unloaded::Topic(name) => topic.is_some_and(|own| own == name || own.base() == *name),
        };
        let recent = lock(&self.recent);
        let mut latest_first = recent.unloads.get(namespace)?.iter().rev();
        latest_first.find(|(_, unloaded)| covers(unloaded)).map(|(at, _)| *at)
    }

    /// Waits until one more question about a single bundle keeps within the limit.
    pub async fn await_turn(&self, clock: &dyn Transport) {
        while let Some(wait) = self.take_turn(clock.now()) {
            clock.sleep(wait).await;
        }
    }

    fn take_turn(&self, now: u64) -> Option<Duration> {
        let sent = &mut lock(&self.recent).sightings;
        // A time in the future is from before the clock was set back.
        sent.retain(|at| (*at..=at + 1000).contains(&now));
        match sent.front().filter(|_| sent.len() >= SIGHTINGS_PER_SECOND) {
            Some(oldest) => Some(Duration::from_millis(oldest + 1001 - now)),
            None => {
                sent.push_back(now);
                None
            }
        }
    }
}
