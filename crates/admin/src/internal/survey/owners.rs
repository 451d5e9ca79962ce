//! Finds out who owns each bundle, without hanging a broker.
//!
//! The cheap way is one `ownedNamespaces` call to each broker. Except under the extensible load
//! manager, that call can deadlock a broker that is taking two bundles at that instant (Pulsar 2.11
//! to 4.2.4). So while many assignments are likely, the survey asks about single bundles instead.

use super::{LoadManager, Scope, Survey, Surveyor};
use crate::internal::api::{Api, OwnedBundle, Sighting};
use crate::internal::transport::{bounded, job, lock};
use crate::{BundleState, Error, ErrorKind};
use futures_util::future::join;
use pulsarscope_core::{BundleRange, NamespaceName};
use std::collections::{BTreeMap, BTreeSet};

const CALLS_AT_ONCE: usize = 32;
/// How long nothing must have moved before brokers are asked in bulk again.
const SETTLING_MS: u64 = 10_000;
/// This many changes between two readings look like the start of more.
const CHURN: usize = 3;
/// The most bundles that are asked about in one round: so many for each broker, or the floor.
const BUNDLES_PER_BROKER: usize = 10;
const BUNDLES_FLOOR: usize = 128;

type Key = (NamespaceName, BundleRange);

enum Answers {
    Bulk(Vec<Result<Vec<OwnedBundle>, Error>>),
    ByBundle { alive: Vec<Result<(), Error>>, seen: Vec<(Key, Result<Sighting, Error>)> },
}

impl Surveyor {
    pub async fn refresh_ownership(&self) {
        let api = Api(&self.client);
        let listed = api.brokers().await;
        self.survey().brokers_problem = listed.as_ref().err().cloned();
        // Without a list nobody is asked: the last picture stays, and ages.
        let Ok(ids) = listed else { return };
        let by_bundle = {
            let (mut survey, now) = (self.survey(), self.now());
            survey.notice_brokers(&ids, now);
            self.client.asks_by_bundle() || survey.is_unsettled(now)
        };
        let asking = async {
            if by_bundle { self.ask_by_bundle(&ids).await } else { self.ask_in_bulk(&ids).await }
        };
        let leading =
            async { if ids.len() > 1 { api.leader().await.ok().flatten() } else { None } };
        let (answers, leader) = join(asking, leading).await;

        let scope = lock(&self.scope).clone();
        let unread: Vec<NamespaceName> = {
            let (mut survey, now) = (self.survey(), self.now());
            survey.leader = leader;
            let mut unread = survey.take_answers(&ids, answers, now);
            survey.gather_claims(
                |name| !matches!(&scope, Scope::Namespaces(only) if !only.contains(name)),
            );
            let new = survey.namespaces.iter().filter(|(name, record)| {
                !record.listed && record.problem.is_none() && !name.is_heartbeat()
            });
            let new = new.filter(|_| survey.catalogue_at.is_some());
            unread.extend(new.map(|(name, _)| name.clone()));
            unread.into_iter().collect()
        };
        self.read_namespaces(&unread).await;
        self.read_topic_lists(&unread).await;
    }

    async fn ask_in_bulk(&self, ids: &[String]) -> Answers {
        let cluster = self.client.cluster().await.unwrap_or_default();
        let calls = ids.iter().map(|id| job(Api(&self.client).owned_by(&cluster, id)));
        Answers::Bulk(bounded(CALLS_AT_ONCE, calls.collect()).await)
    }

    async fn ask_by_bundle(&self, ids: &[String]) -> Answers {
        let api = Api(&self.client);
        let alive = bounded(CALLS_AT_ONCE, ids.iter().map(|id| job(api.ping(id))).collect()).await;
        let answering: Vec<&String> =
            ids.iter().zip(&alive).filter(|(_, alive)| alive.is_ok()).map(|(id, _)| id).collect();
        let due = self.survey().due_bundles(ids.len(), self.now());
        let reachable =
            |id: Option<&String>| answering.iter().copied().find(|one| Some(*one) == id);
        // Any broker knows the owner, but only the owner knows of an unload under way.
        let calls = due.into_iter().zip(answering.iter().cycle()).map(|((key, owner), any)| {
            let asked = reachable(owner.as_ref()).unwrap_or(any);
            job(async move {
                let mut sighting = api.sight(asked, ids, &key.0, key.1).await;
                let named = sighting.as_ref().ok().and_then(|seen| reachable(seen.owner.as_ref()));
                if let Some(owner) = named.filter(|owner| *owner != asked) {
                    sighting = api.sight(owner, ids, &key.0, key.1).await;
                }
                (key, sighting)
            })
        });
        Answers::ByBundle { seen: bounded(CALLS_AT_ONCE, calls.collect()).await, alive }
    }
}

impl Survey {
    /// Whether brokers may be taking many bundles, and a bulk call could hang one.
    pub fn is_unsettled(&self, now: u64) -> bool {
        now < self.unsettled_until && self.facts.load_manager != Some(LoadManager::Extensible)
    }

    /// To be called before a change that makes brokers take bundles.
    pub fn expect_assignments(&mut self, namespace: Option<&NamespaceName>, now: u64) {
        self.unsettled_until = now + SETTLING_MS;
        namespace.into_iter().for_each(|name| self.read_first(name, now));
    }

    /// Puts a namespace ahead of the others, should not all bundles fit into one round.
    pub fn read_first(&mut self, namespace: &NamespaceName, now: u64) {
        if let Some(record) = self.namespaces.get_mut(namespace) {
            record.urgent_until = now + SETTLING_MS;
        }
    }

    /// A broker leaves the list before its bundles find new owners, whether it stops or crashes.
    fn notice_brokers(&mut self, ids: &[String], now: u64) {
        let known: BTreeSet<&String> = self.live_brokers().map(|(_, broker)| &broker.id).collect();
        if !known.is_empty() && known != ids.iter().collect() {
            self.expect_assignments(None, now);
        }
        let departed = self.brokers.iter().filter(|broker| !ids.contains(&broker.id));
        for owned in departed.flat_map(|broker| &broker.owned) {
            if let Some(record) = self.namespaces.get_mut(&owned.namespace) {
                record.orphans.insert(owned.range);
            }
        }
    }

    /// The bundles to ask about, each with its last owner: the urgent, then the longest unseen.
    fn due_bundles(&self, brokers: usize, now: u64) -> Vec<(Key, Option<String>)> {
        let mut due = Vec::new();
        for (name, record) in self.namespaces.iter().filter(|(name, _)| !name.is_heartbeat()) {
            for placement in self.placements(record) {
                let seen = self.seen_at(record, placement.range);
                let urgent = now < record.urgent_until || record.orphans.contains(&placement.range);
                let owner = placement.slot.and_then(|slot| self.brokers.get(slot));
                due.push(((seen.is_some(), !urgent, seen), name, placement.range, owner));
            }
        }
        due.sort_by_key(|(turn, ..)| *turn);
        let never_seen = due.partition_point(|((seen, ..), ..)| !seen);
        due.truncate(never_seen.max(BUNDLES_FLOOR).max(BUNDLES_PER_BROKER * brokers));
        due.into_iter()
            .map(|(_, name, range, owner)| {
                ((name.clone(), range), owner.map(|broker| broker.id.clone()))
            })
            .collect()
    }

    fn owners(&self) -> BTreeMap<Key, String> {
        let own = self.brokers.iter().flat_map(|broker| {
            let owned = broker.owned.iter().filter(|owned| !owned.namespace.is_heartbeat());
            owned.map(|owned| ((owned.namespace.clone(), owned.range), broker.id.clone()))
        });
        own.collect()
    }

    /// Returns the namespaces whose bundles turned out to have changed.
    fn take_answers(
        &mut self,
        ids: &[String],
        answers: Answers,
        now: u64,
    ) -> BTreeSet<NamespaceName> {
        // Comparing ten thousand owners would hold up every question, and mostly nothing has moved.
        let is_known = |(id, list): (&String, &Result<Vec<OwnedBundle>, Error>)| {
            self.live_brokers()
                .any(|(_, broker)| broker.id == *id && list.as_ref() == Ok(&broker.owned))
        };
        let is_still = matches!(&answers, Answers::Bulk(lists) if ids.len() == self.live_brokers().count() && ids.iter().zip(lists).all(is_known));
        let owners = |survey: &Self| if is_still { BTreeMap::new() } else { survey.owners() };
        let (before, is_first) = (owners(self), self.ownership_at.is_none());
        self.set_brokers(ids.to_vec(), now);
        let changed = match answers {
            Answers::Bulk(answers) => {
                self.take_lists(ids, answers, now);
                BTreeSet::new()
            }
            Answers::ByBundle { alive, seen } => self.take_sightings(ids, alive, seen, now),
        };
        let after = owners(self);
        let moved = before.iter().filter(|(key, owner)| after.get(key) != Some(owner)).count();
        let new = after.keys().filter(|key| !before.contains_key(key)).count();
        if !is_first && moved + new >= CHURN {
            self.expect_assignments(None, now);
        }
        changed
    }

    fn take_lists(
        &mut self,
        ids: &[String],
        lists: Vec<Result<Vec<OwnedBundle>, Error>>,
        now: u64,
    ) {
        for (id, list) in ids.iter().zip(lists) {
            if let Some(broker) = self.brokers.iter_mut().find(|broker| broker.id == *id) {
                broker.silence = list.map(|owned| broker.owned = owned).err();
            }
        }
        for record in self.namespaces.values_mut() {
            record.orphans.clear();
            record.seen.clear();
        }
        (self.bulk_at, self.ownership_at) = (Some(now), Some(now));
    }

    fn take_sightings(
        &mut self,
        ids: &[String],
        alive: Vec<Result<(), Error>>,
        seen: Vec<(Key, Result<Sighting, Error>)>,
        now: u64,
    ) -> BTreeSet<NamespaceName> {
        for (id, alive) in ids.iter().zip(alive) {
            // Behind a proxy nothing was learnt, and the last picture ages until the cluster settles.
            let waits = alive.as_ref().is_err_and(|error| error.kind() == ErrorKind::NoDirectRoute);
            let broker = self.brokers.iter_mut().find(|broker| broker.id == *id);
            if let Some(broker) = broker.filter(|_| !waits || self.bulk_at.is_none()) {
                broker.silence = alive.err();
            }
        }
        let mut changed = BTreeSet::new();
        let mut found: BTreeMap<NamespaceName, Vec<(BundleRange, Sighting)>> = BTreeMap::new();
        for ((name, range), sighting) in seen {
            match sighting {
                Ok(sighting) => found.entry(name).or_default().push((range, sighting)),
                // The bundle was split.
                Err(error) if error.kind() == ErrorKind::Refused => drop(changed.insert(name)),
                Err(_) => {}
            }
        }
        for broker in &mut self.brokers {
            broker.owned.retain(|owned| {
                let mut sighted = found.get(&owned.namespace).into_iter().flatten();
                !sighted.any(|(range, _)| range.overlaps(owned.range))
            });
        }
        for (name, sightings) in found {
            let Some(record) = self.namespaces.get_mut(&name) else { continue };
            for (range, Sighting { owner, state }) in sightings {
                record.orphans.remove(&range);
                record.seen.insert(range, now);
                let owner = self.brokers.iter_mut().find(|one| Some(&one.id) == owner.as_ref());
                let active = state == BundleState::Owned;
                if let Some(broker) = owner {
                    broker.owned.push(OwnedBundle { namespace: name.clone(), range, active });
                }
            }
        }
        let records = self.namespaces.iter().filter(|(name, _)| !name.is_heartbeat());
        let times = records.flat_map(|(_, record)| {
            let ranges = record.bundles().into_iter().flat_map(|bundles| bundles.ranges());
            ranges.filter_map(|range| self.seen_at(record, range))
        });
        // The picture is as old as its oldest part.
        self.ownership_at = times.min().or(Some(now));
        changed
    }
}
