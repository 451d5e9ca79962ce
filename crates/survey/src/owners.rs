//! Chooses how to find the bundles' owners, without hanging a broker.
//!
//! The cheap way is one `ownedNamespaces` call to each broker. From Pulsar 2.11 on, and except under
//! the extensible load manager, that call can deadlock a broker that is taking two bundles at that
//! instant. There the survey asks about single bundles instead (`sightings`). It takes the risk only
//! if the user says so or a proxy leaves no other way, and then not while many bundles are moving.

use crate::{Facts, LoadManager, Scope, Survey, Surveyor};
use futures_util::future::join;
use pulsarscope_client::api::{Api, OwnedBundle};
use pulsarscope_client::transport::{bounded, boxed, lock};
use pulsarscope_client::{Error, ErrorKind, Target};
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::{BundleRange, NamespaceName};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub(super) const CALLS_AT_ONCE: usize = 32;
/// How long nothing must have moved before the risky call is made again.
pub(super) const SETTLING_MS: u64 = 10_000;
/// This many changes between two readings look like the start of more.
pub(super) const CHURN: usize = 3;
/// How long a broker's version and load manager are taken to stay as they are.
const VERDICT_MS: u64 = 30_000;
/// After so long without a round, no owner is known to be current.
const LAPSE_MS: u64 = 10_000;

/// How owners were last asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Asking {
    #[default]
    ByBundle,
    /// Where that is safe, or the user has chosen it.
    InBulk,
    /// In bulk, although that can deadlock a broker.
    ThroughProxy,
}

/// What a reading does where only the risky call would tell the owners.
#[derive(Clone, Copy, PartialEq)]
enum Risk {
    WaitsForCalm,
    TakesItIfCalm,
    /// With nobody there to read the warning.
    DoesWithout,
}

enum Answers {
    Lists(Vec<Result<Vec<OwnedBundle>, Error>>),
    Pings(Vec<Result<(), Error>>),
    Nothing,
}

fn predates_the_deadlock(version: &str) -> bool {
    Version::parse(version).is_some_and(|version| version < Version(2, 11, 0))
}

fn is_unrouted<T>(result: &Result<T, Error>) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NoDirectRoute)
}

impl Facts {
    fn has_safe_bulk_call(&self) -> bool {
        self.load_manager == Some(LoadManager::Extensible)
            || self.version.as_deref().is_some_and(predates_the_deadlock)
    }
}

impl Surveyor {
    /// Reads the owners afresh, for a caller that acts on them.
    pub async fn refresh_ownership(&self) {
        if self.read_brokers(Risk::WaitsForCalm).await {
            self.sight_all().await;
        }
    }

    /// One round of watching. Between rounds, `sight_due` asks about the bundles in turn.
    pub async fn follow_ownership(&self) {
        self.follow_owners(Risk::TakesItIfCalm).await;
    }

    /// The same for day and night, so never by the call that can hang a broker.
    pub async fn follow_ownership_safely(&self) {
        self.follow_owners(Risk::DoesWithout).await;
    }

    async fn follow_owners(&self, risk: Risk) {
        let has_lapsed = self.survey().brokers_at.is_none_or(|at| self.now() > at + LAPSE_MS);
        if self.read_brokers(risk).await && has_lapsed {
            self.catch_up().await;
        }
    }

    /// Returns whether the owners are still to be asked for, bundle by bundle.
    async fn read_brokers(&self, risk: Risk) -> bool {
        let api = Api(&self.client);
        let listed = api.brokers().await;
        self.survey().brokers_problem = listed.as_ref().err().cloned();
        let ids = match listed {
            Ok(ids) => ids,
            Err(error) => {
                self.count_survivors(error).await;
                return false;
            }
        };
        self.survey().notice_brokers(&ids, self.now());
        let leading =
            async { if ids.len() > 1 { api.leader().await.ok().flatten() } else { None } };
        let ((asking, answers), leader) = join(self.ask_brokers(&ids, risk), leading).await;

        let scope = lock(&self.scope).clone();
        let unread: Vec<NamespaceName> = {
            let (mut survey, now) = (self.survey(), self.now());
            (survey.leader, survey.asking, survey.brokers_at) = (leader, asking, Some(now));
            match answers {
                Answers::Lists(lists) => survey.take_lists(&ids, lists, now),
                Answers::Pings(pings) => survey.take_pings(&ids, pings, now),
                Answers::Nothing => survey.set_brokers(ids.clone(), now),
            }
            survey.gather_claims(
                |name| !matches!(&scope, Scope::Namespaces(only) if !only.contains(name)),
            );
            let new = survey.namespaces.iter().filter(|(name, record)| {
                !record.listed && record.problem.is_none() && !name.is_heartbeat()
            });
            new.filter(|_| survey.catalogue_at.is_some()).map(|(name, _)| name.clone()).collect()
        };
        self.read_namespaces(&unread).await;
        self.read_topic_lists(&unread).await;
        asking == Asking::ByBundle
    }

    /// Without a list of brokers the last picture stays, and ages. Only who answers is kept true.
    async fn count_survivors(&self, error: Error) {
        let mut ids = Vec::new();
        for broker in self.survey().brokers.iter_mut().filter(|broker| broker.left_at.is_none()) {
            ids.push(broker.id.clone());
            broker.silence = Some(error.clone());
        }
        let pings = self.ping(&ids).await;
        let mut survey = self.survey();
        for (id, ping) in ids.iter().zip(pings).filter(|(_, ping)| !is_unrouted(ping)) {
            if let Some((_, broker)) = survey.live_broker(id) {
                broker.silence = ping.err();
            }
        }
    }

    async fn ask_brokers(&self, ids: &[String], risk: Risk) -> (Asking, Answers) {
        let unchecked = || vec![Ok(()); ids.len()];
        let is_calm = || !self.survey().is_unsettled(self.now());
        if self.survey().is_snapshot {
            return (Asking::InBulk, self.ask_in_bulk(ids, unchecked()).await);
        }
        if !self.client.asks_by_bundle()
            && let Some(answering) = self.check_bulk_call(ids).await
        {
            return (Asking::InBulk, self.ask_in_bulk(ids, answering).await);
        }
        if !self.client.takes_risk() {
            return (Asking::ByBundle, Answers::Pings(self.ping(ids).await));
        }
        if self.precautions.owners_in_bulk && is_calm() && risk != Risk::DoesWithout {
            return (Asking::InBulk, self.ask_in_bulk(ids, unchecked()).await);
        }
        let pings = self.ping(ids).await;
        if !pings.iter().any(is_unrouted) || pings.iter().any(Result::is_ok) {
            return (Asking::ByBundle, Answers::Pings(pings));
        }
        if risk == Risk::DoesWithout {
            return (Asking::ThroughProxy, Answers::Nothing);
        }
        if risk == Risk::WaitsForCalm {
            let wait = self.survey().calm_at().saturating_sub(self.now());
            self.client.transport().sleep(Duration::from_millis(wait)).await;
        }
        match is_calm() {
            true => (Asking::ThroughProxy, self.ask_in_bulk(ids, unchecked()).await),
            false => (Asking::ThroughProxy, Answers::Pings(pings)),
        }
    }

    async fn ping(&self, ids: &[String]) -> Vec<Result<(), Error>> {
        bounded(CALLS_AT_ONCE, ids.iter().map(|id| boxed(Api(&self.client).ping(id))).collect())
            .await
    }

    /// Which brokers answer, if the bulk call is safe on all that do. Each is asked for itself,
    /// since they differ during an upgrade.
    async fn check_bulk_call(&self, ids: &[String]) -> Option<Vec<Result<(), Error>>> {
        self.survey().facts.has_safe_bulk_call().then_some(())?;
        let checks = ids.iter().map(|id| boxed(self.is_bulk_call_safe(id)));
        let verdicts = bounded(CALLS_AT_ONCE, checks.collect()).await;
        let is_safe = !verdicts.contains(&Ok(false));
        is_safe.then(|| verdicts.into_iter().map(|verdict| verdict.map(drop)).collect())
    }

    async fn is_bulk_call_safe(&self, id: &str) -> Result<bool, Error> {
        let known = self.survey().bulk_verdicts.get(id).copied();
        if let Some((_, is_safe)) = known.filter(|(at, _)| self.now() < at + VERDICT_MS) {
            return Ok(is_safe);
        }
        let (api, broker) = (Api(&self.client), Target::Broker(id.to_owned()));
        let is_extensible = self.survey().facts.load_manager == Some(LoadManager::Extensible);
        let verdict = match is_extensible {
            true => api
                .configuration(&broker)
                .await
                .map(|settings| LoadManager::of(&settings) == LoadManager::Extensible),
            false => api.version(&broker).await.map(|version| predates_the_deadlock(&version)),
        };
        // Behind a proxy, the broker that it chose speaks for all.
        let is_safe = is_unrouted(&verdict) || verdict?;
        self.survey().bulk_verdicts.insert(id.to_owned(), (self.now(), is_safe));
        Ok(is_safe)
    }

    async fn ask_in_bulk(&self, ids: &[String], answering: Vec<Result<(), Error>>) -> Answers {
        let cluster = &self.client.cluster().await.unwrap_or_default();
        let calls = ids.iter().zip(answering).map(|(id, answers)| {
            boxed(async move {
                answers?;
                Api(&self.client).owned_by(cluster, id).await
            })
        });
        Answers::Lists(bounded(CALLS_AT_ONCE, calls.collect()).await)
    }
}

impl Survey {
    fn calm_at(&self) -> u64 {
        let stirred_at = self.precautions.stirred_at();
        stirred_at.map_or(0, |at| at + SETTLING_MS).max(self.unsettled_until)
    }

    /// Whether brokers may be taking many bundles, and a bulk call could hang one.
    fn is_unsettled(&self, now: u64) -> bool {
        now < self.calm_at()
    }

    /// Whether the user has accepted the bulk call, or the survey itself would make it now.
    pub fn allows_bulk_call(&self, now: u64) -> bool {
        let is_calm = self.facts.has_safe_bulk_call() || !self.is_unsettled(now);
        self.precautions.owners_in_bulk || (self.asking != Asking::ByBundle && is_calm)
    }

    /// To be called before a change that makes brokers take bundles.
    pub fn expect_assignments(&mut self, namespace: Option<&NamespaceName>, now: u64) {
        self.unsettled_until = now + SETTLING_MS;
        namespace.into_iter().for_each(|name| self.read_first(name, now));
    }

    /// A broker leaves the list before its bundles find new owners, whether it stops or crashes.
    fn notice_brokers(&mut self, ids: &[String], now: u64) {
        let known: BTreeSet<&String> = self.live_brokers().map(|(_, broker)| &broker.id).collect();
        if !known.is_empty() && known != ids.iter().collect() {
            self.expect_assignments(None, now);
        }
        // A broker that was away may be back in another version.
        self.bulk_verdicts.retain(|id, _| {
            let answered =
                |broker: &crate::BrokerRecord| broker.id == *id && broker.silence.is_none();
            ids.contains(id) && self.brokers.iter().any(answered)
        });
        let departed = self.brokers.iter().filter(|broker| !ids.contains(&broker.id));
        for owned in departed.flat_map(|broker| &broker.owned) {
            if let Some(record) = self.namespaces.get_mut(&owned.namespace) {
                record.sightings.doubt(owned.range);
            }
        }
    }

    fn owners(&self) -> BTreeMap<(NamespaceName, BundleRange), String> {
        let own = self.brokers.iter().flat_map(|broker| {
            let owned = broker.owned.iter().filter(|owned| !owned.namespace.is_heartbeat());
            owned.map(|owned| ((owned.namespace.clone(), owned.range), broker.id.clone()))
        });
        own.collect()
    }

    fn take_lists(
        &mut self,
        ids: &[String],
        lists: Vec<Result<Vec<OwnedBundle>, Error>>,
        now: u64,
    ) {
        // Comparing ten thousand owners would hold up every question, and mostly nothing has moved.
        let is_known = |(id, list): (&String, &Result<Vec<OwnedBundle>, Error>)| {
            self.live_brokers()
                .any(|(_, broker)| broker.id == *id && list.as_ref() == Ok(&broker.owned))
        };
        let is_still =
            ids.len() == self.live_brokers().count() && ids.iter().zip(&lists).all(is_known);
        let owners = |survey: &Self| if is_still { BTreeMap::new() } else { survey.owners() };
        let (before, is_first) = (owners(self), self.ownership_at.is_none());
        self.set_brokers(ids.to_vec(), now);
        for (id, list) in ids.iter().zip(lists) {
            if let Some((_, broker)) = self.live_broker(id) {
                broker.silence = list.map(|owned| broker.owned = owned).err();
            }
        }
        self.namespaces.values_mut().for_each(|record| record.sightings.clear());
        (self.bulk_at, self.ownership_at) = (Some(now), Some(now));
        let after = owners(self);
        let moved = before.iter().filter(|(key, owner)| after.get(key) != Some(owner)).count();
        let new = after.keys().filter(|key| !before.contains_key(key)).count();
        if !is_first && moved + new >= CHURN {
            self.expect_assignments(None, now);
        }
    }

    fn take_pings(&mut self, ids: &[String], pings: Vec<Result<(), Error>>, now: u64) {
        self.set_brokers(ids.to_vec(), now);
        // Behind a proxy nothing was learnt, and the last picture ages until the cluster settles.
        if self.asking == Asking::ThroughProxy && self.bulk_at.is_some() {
            return;
        }
        for (id, ping) in ids.iter().zip(pings) {
            let Some((_, broker)) = self.live_broker(id) else { continue };
            if now >= broker.stalled_until {
                broker.silence = ping.err();
            }
            // No call shows a heartbeat, but a broker owns its own for as long as it runs.
            let heartbeat = format!("pulsar/{id}").parse().ok().filter(NamespaceName::is_heartbeat);
            let is_missing = broker.owned.iter().all(|owned| !owned.namespace.is_heartbeat());
            if let Some(namespace) = heartbeat.filter(|_| is_missing && broker.silence.is_none()) {
                broker.owned.push(OwnedBundle {
                    namespace,
                    range: BundleRange::FULL,
                    active: true,
                });
            }
        }
        self.ownership_at = Some(now);
    }
}
