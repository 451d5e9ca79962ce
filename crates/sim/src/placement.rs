//! Giving bundles an owner and taking it away, as the load managers do.

use crate::cluster::Cluster;
use crate::namespace::{Tenure, hash_of};
use crate::topic::mix;
use crate::{Health, LoadManager};
use pulsarscope_core::internal::isolation::Isolation;
use pulsarscope_core::{BundleRange, NamespaceName};

const RECONNECT_MS: u64 = 1500;

impl Cluster {
    /// Lets time pass: clients of unloaded bundles come back, and brokers report.
    pub fn advance(&mut self, now: u64) {
        self.now = now.max(self.now);
        self.advance_restarts();
        let (due, later) =
            std::mem::take(&mut self.reconnects).into_iter().partition(|(at, ..)| *at <= now);
        self.reconnects = later;
        for (_, namespace, range) in due as Vec<_> {
            self.assign(&namespace, range, None);
        }
        self.make_due_reports();
    }

    /// The bundle's owner, which is `taker` or the load manager's choice if it has none yet.
    pub fn assign(
        &mut self,
        name: &NamespaceName,
        range: BundleRange,
        taker: Option<usize>,
    ) -> Option<usize> {
        let namespace =
            self.namespaces.get(name).filter(|namespace| namespace.bundles.has(range))?;
        if let Some(tenure) = namespace.owners.get(&range).filter(|tenure| tenure.active) {
            return Some(tenure.broker);
        }
        let broker = taker.or_else(|| self.choose(name, range))?;
        let keeps_events =
            self.is_on("topicLevelPoliciesEnabled") && self.is_on("systemTopicEnabled");
        let namespace = self.namespaces.get_mut(name)?;
        namespace.owners.insert(range, Tenure { broker, active: true });
        // A broker that serves a namespace reads its policy events, which need an owner too.
        if keeps_events {
            self.open_policy_events(name);
        }
        Some(broker)
    }

    /// The broker does this as a client, whose lookup under the modular manager loads every topic
    /// of a bundle that it assigns.
    pub fn open_policy_events(&mut self, name: &NamespaceName) {
        let Some(namespace) = self.namespaces.get_mut(name) else { return };
        let events = name.policy_events();
        let range = namespace.bundles.range_of(&events);
        namespace.topics.entry(events.clone()).or_default();
        namespace.woken.insert(events);
        if namespace.owner(range).is_none() {
            if self.load_manager != LoadManager::Extensible {
                namespace.load_all(range);
            }
            self.assign(name, range, None);
        }
    }

    fn choose(&mut self, name: &NamespaceName, range: BundleRange) -> Option<usize> {
        if let Some(hinted) = self
            .hints
            .remove(&(name.clone(), range))
            .filter(|broker| self.health(*broker) != Health::Gone)
        {
            return Some(hinted);
        }
        let registered: Vec<usize> = self.registered().collect();
        let ids: Vec<&str> = registered.iter().map(|broker| self.id(*broker)).collect();
        let isolation = Isolation::parse(&serde_json::json!(self.isolation)).unwrap_or_default();
        let mut candidates: Vec<usize> = isolation
            .allowed(name, &ids)
            .into_iter()
            .filter_map(|index| registered.get(index).copied())
            .collect();
        // Only the modular manager spreads each namespace.
        if self.load_manager == LoadManager::Modular {
            let namespace = self.namespaces.get(name)?;
            let held = |broker: &usize| {
                namespace.owners.values().filter(|tenure| tenure.broker == *broker).count()
            };
            let fewest = candidates.iter().map(held).min()?;
            candidates.retain(|broker| held(broker) == fewest);
        }
        self.chance = mix(self.chance);
        candidates.get((self.chance as usize).checked_rem(candidates.len())?).copied()
    }

    /// Unloads a bundle. Its clients, if it has any, soon look it up again.
    pub fn release(&mut self, name: &NamespaceName, range: BundleRange) {
        let Some(namespace) = self.namespaces.get_mut(name) else { return };
        namespace.owners.remove(&range);
        namespace.woken.retain(|topic| !range.contains(hash_of(topic)));
        let has_readers =
            !namespace.owners.is_empty() && range.contains(hash_of(&name.policy_events()));
        if namespace.has_clients(range) || has_readers {
            self.reconnects.push((self.now + RECONNECT_MS, name.clone(), range));
        }
    }

    /// Cuts a bundle at these points. Its owner keeps the pieces.
    pub fn split(
        &mut self,
        name: &NamespaceName,
        range: BundleRange,
        points: &[u32],
    ) -> Vec<BundleRange> {
        let Some(namespace) = self.namespaces.get_mut(name) else { return Vec::new() };
        points.iter().for_each(|point| namespace.bundles.split_at(*point));
        let pieces: Vec<BundleRange> =
            namespace.bundles.ranges().filter(|piece| piece.overlaps(range)).collect();
        if let Some(tenure) = namespace.owners.remove(&range) {
            namespace.owners.extend(pieces.iter().map(|piece| (*piece, tenure)));
        }
        pieces
    }
}
