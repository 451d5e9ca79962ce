//! A compact picture of one cluster, from passive bulk calls.
//!
//! This crate is internal to pulsarscope, and may change in any release.

mod coverage;
mod index;
mod inventory;
pub mod ledgers;
mod numbering;
pub mod one_policy;
pub mod owner;
mod owners;
mod partitions;
mod presence;
mod refresh;
mod releases;
pub mod remote;
mod replicators;
mod reports;
mod segments;
mod servers;
mod sightings;
mod subscriptions;
mod topics;

pub use index::{BigramFilter, IndexedTopic};
pub use inventory::{Batch, Listed, Partition, SurveyFilter};
pub use numbering::{Namespace, Numbering};
pub use owners::Asking;
pub use partitions::{PartitionCount, Partitions};
pub use presence::Presence;
pub use pulsarscope_client::capabilities::LoadManager;
pub use refresh::{Scope, Surveyor};
pub use releases::{Running, differs_by_design};
pub use replicators::Replication;
pub use subscriptions::{SubscriptionSummary, Suspicion};
pub use topics::{Figures, TopicKey, TopicRecord, TopicTable};

use pulsarscope_client::api::OwnedBundle;
use pulsarscope_client::precautions::Precautions;
use pulsarscope_client::transport::Shared;
use pulsarscope_client::wire::{LoadReport, Process};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::bookies::Bookies;
use pulsarscope_core::internal::brokers::natural_key;
use pulsarscope_core::internal::coverage::Coverage;
use pulsarscope_core::internal::load::{self, Load, Metric};
use pulsarscope_core::internal::ownership::{BundleOwnership, BundleState};
use pulsarscope_core::internal::policy::replication::Enforcer;
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::policy::{BrokerConfig, NamespacePolicies};
use pulsarscope_core::{BundleRange, Bundles, NamespaceName};
use std::collections::{BTreeMap, BTreeSet};

/// How long a broker that left the cluster is still mentioned.
const DEPARTURE_MS: u64 = 5 * 60_000;
/// Pulsar's default for `statsUpdateFrequencyInSecs`.
const FIGURES_PERIOD_MS: u64 = 60_000;

/// What rarely changes. `None` where the token may not read it.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub cluster: Option<String>,
    pub version: Option<String>,
    pub load_manager: Option<LoadManager>,
    pub default_assigner: Option<bool>,
    /// How often brokers renew their topic figures.
    pub figures_period_ms: Option<u64>,
    pub broker: Option<BrokerConfig>,
    pub enforcer: Enforcer,
}

impl Facts {
    pub fn release(&self) -> Option<Version> {
        Version::parse(self.version.as_deref()?)
    }

    pub fn figures_period(&self) -> u64 {
        self.figures_period_ms.unwrap_or(FIGURES_PERIOD_MS)
    }
}

#[derive(Debug, Default)]
pub struct BrokerRecord {
    pub id: String,
    /// When it dropped out of the cluster's list.
    pub left_at: Option<u64>,
    /// Why it did not say what it owns. `owned` is then its last answer.
    pub silence: Option<Error>,
    /// Until when a question that timed out outweighs its answers to pings.
    stalled_until: u64,
    owned: Vec<OwnedBundle>,
    /// The number of its current report of topic figures; 0 before the first.
    report: u32,
    /// When that report was taken, and how many topics it has.
    pub figures_at: Option<u64>,
    topics: u32,
    timing: reports::Timing,
    loaded: presence::LoadedList,
    pub figures_problem: Option<Error>,
    pub resources: Option<LoadReport>,
    /// As `Surveyor::refresh_processes` last read it, and when.
    pub process: Option<Process>,
    process_at: Option<u64>,
    /// As `Surveyor::refresh_releases` last read it.
    pub running: Running,
}

/// Whether that is the number of the latest report of the broker in that slot.
#[inline]
fn is_latest(brokers: &[BrokerRecord], (slot, report): (usize, u32)) -> bool {
    brokers.get(slot).is_some_and(|broker| broker.report == report)
}

impl BrokerRecord {
    /// The earliest time at which it can have made its current report.
    pub fn figures_made_after(&self) -> Option<u64> {
        self.figures_at.map(|_| self.timing.made_after)
    }

    fn has_bundle_of(&self, name: &NamespaceName) -> bool {
        self.owned.iter().any(|owned| owned.namespace == *name)
    }

    /// That of a bundle that it has said it owns.
    fn state_of(&self, active: bool) -> BundleState {
        match (&self.silence, active) {
            (Some(_), _) => BundleState::Unknown,
            (None, true) => BundleState::Owned,
            (None, false) => BundleState::Unloading,
        }
    }
}

#[derive(Debug, Default)]
pub struct NamespaceRecord {
    /// `None` until its policies or a broker's claim tell them.
    bundles: Option<Bundles>,
    claims: Vec<Claim>,
    pub sightings: sightings::Sightings,
    /// Whether its policies give it to other clusters only.
    is_elsewhere: bool,
    /// Whether its tenant lists it. A heartbeat namespace is known only from claims.
    pub listed: bool,
    /// Since when it counts as listed.
    found_at: u64,
    pub problem: Option<Error>,
    pub topics_problem: Option<Error>,
    /// The titles of the policies that it sets.
    pub overrides: Vec<&'static str>,
    pub policies: Option<NamespacePolicies>,
    /// When they were read.
    pub policies_at: Option<u64>,
    pub topics: TopicTable,
    /// When their list was last asked for.
    topics_at: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Claim {
    range: BundleRange,
    slot: usize,
    state: BundleState,
}

/// A bundle as the brokers report it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub range: BundleRange,
    pub state: BundleState,
    /// The owner; for an unknown bundle, the silent broker that had it last.
    pub slot: Option<usize>,
}

impl Placement {
    pub fn owner(&self) -> Option<usize> {
        self.slot.filter(|_| self.state != BundleState::Unknown)
    }
}

#[derive(Debug, Default)]
pub struct Survey {
    pub facts: Facts,
    /// A broker keeps its slot, and so its colour, while it is in the cluster.
    pub brokers: Vec<BrokerRecord>,
    pub leader: Option<String>,
    pub brokers_problem: Option<Error>,
    /// Why tenants, or some tenant's namespaces, could not be listed.
    pub listing_problems: Vec<Error>,
    pub tenants_listed: bool,
    pub namespaces: BTreeMap<NamespaceName, NamespaceRecord>,
    /// Those that Pulsar no longer has. A broker can go on listing their bundles.
    deleted: BTreeSet<NamespaceName>,
    /// Whether it is read from a snapshot, where no call does harm and nothing changes.
    pub is_snapshot: bool,
    pub asking: Asking,
    /// Whether the bulk call is safe on each broker, and when that was found out.
    bulk_verdicts: BTreeMap<String, (u64, bool)>,
    precautions: Shared<Precautions>,
    /// When the brokers were last listed, and when they were last asked.
    brokers_at: Option<u64>,
    pub ownership_at: Option<u64>,
    /// When brokers last listed all that they own.
    bulk_at: Option<u64>,
    unsettled_until: u64,
    /// When a namespace was last read.
    pub catalogue_at: Option<u64>,
    /// How many reports have been taken.
    pub reports: u32,
    /// With when they were read.
    bookies: Option<(u64, Result<Bookies, Error>)>,
}

impl Survey {
    /// The brokers now in the cluster, with their slots.
    pub fn live_brokers(&self) -> impl Iterator<Item = (usize, &BrokerRecord)> {
        self.brokers.iter().enumerate().filter(|(_, broker)| broker.left_at.is_none())
    }

    pub fn departed(&self, now: u64) -> impl Iterator<Item = &BrokerRecord> {
        self.brokers
            .iter()
            .filter(move |broker| broker.left_at.is_some_and(|at| now < at + DEPARTURE_MS))
    }

    fn set_brokers(&mut self, mut ids: Vec<String>, now: u64) {
        ids.sort_by_cached_key(|id| natural_key(id));
        for broker in &mut self.brokers {
            match ids.contains(&broker.id) {
                true => broker.left_at = None,
                false => {
                    *broker = BrokerRecord {
                        id: broker.id.clone(),
                        left_at: broker.left_at.or(Some(now)),
                        ..BrokerRecord::default()
                    }
                }
            }
        }
        ids.retain(|id| self.brokers.iter().all(|broker| broker.id != *id));
        for id in ids {
            let record = BrokerRecord { id, ..BrokerRecord::default() };
            match self
                .brokers
                .iter_mut()
                .find(|broker| broker.left_at.is_some_and(|at| now >= at + DEPARTURE_MS))
            {
                Some(long_gone) => *long_gone = record,
                None => self.brokers.push(record),
            }
        }
    }

    /// Sorts the brokers' answers by namespace. A claim also shows a split before the next
    /// reading of the namespace does.
    fn gather_claims(&mut self, in_scope: impl Fn(&NamespaceName) -> bool) {
        self.namespaces.values_mut().for_each(|record| record.claims.clear());
        self.deleted.retain(|name| self.brokers.iter().any(|broker| broker.has_bundle_of(name)));
        for (slot, broker) in self.brokers.iter().enumerate() {
            let is_wanted = |name| in_scope(name) && !self.deleted.contains(name);
            for owned in broker.owned.iter().filter(|owned| is_wanted(&owned.namespace)) {
                let state = broker.state_of(owned.active);
                let record = self.namespaces.entry(owned.namespace.clone()).or_default();
                record.claims.push(Claim { range: owned.range, slot, state });
            }
        }
        self.namespaces.retain(|_, record| record.listed || !record.claims.is_empty());
        self.namespaces.values_mut().for_each(NamespaceRecord::order_claims);
    }

    fn live_broker(&mut self, id: &str) -> Option<(usize, &mut BrokerRecord)> {
        self.brokers
            .iter_mut()
            .enumerate()
            .find(|(_, broker)| broker.id == id && broker.left_at.is_none())
    }

    fn forget_namespace(&mut self, name: &NamespaceName) {
        self.namespaces.remove(name);
        self.deleted.insert(name.clone());
        // Only a bulk call would show that the broker has let go of them.
        if self.asking == Asking::ByBundle {
            for broker in &mut self.brokers {
                broker.owned.retain(|owned| owned.namespace != *name);
            }
        }
    }

    /// The deleted or half-deleted namespaces of which a broker still lists a bundle.
    pub fn leftovers(&self, slot: usize) -> impl Iterator<Item = &NamespaceName> {
        let half_deleted = self.namespaces.iter().filter(|(_, record)| record.is_deleted());
        let names = self.deleted.iter().chain(half_deleted.map(|(name, _)| name));
        names.filter(move |name| self.brokers.get(slot).is_some_and(|own| own.has_bundle_of(name)))
    }

    /// Why not even the brokers can be listed, unless that is for lack of a right.
    pub fn outage(&self) -> Option<&Error> {
        self.brokers_problem.as_ref().filter(|error| error.kind() != ErrorKind::Forbidden)
    }

    /// Whether a bundle that nobody claims is known to be unowned.
    pub fn is_complete(&self) -> bool {
        self.ownership_at.is_some()
            && self.brokers_problem.is_none()
            && self.live_brokers().all(|(_, broker)| broker.silence.is_none())
    }

    pub fn placements(&self, record: &NamespaceRecord) -> Vec<Placement> {
        let complete = self.is_complete();
        let unclaimed = |range| {
            if complete && self.is_seen(record, range) {
                BundleState::Unowned
            } else {
                BundleState::Unknown
            }
        };
        let place = |range: BundleRange| {
            let exact = record
                .claims
                .get(record.claims.partition_point(|claim| claim.range < range))
                .filter(|claim| claim.range == range);
            // Just after a split, the old owner still claims the whole of the old range.
            let stale = || record.claims.iter().find(|claim| claim.range.overlaps(range));
            match exact.or_else(stale) {
                Some(claim) if claim.range == range || claim.state == BundleState::Unknown => {
                    Placement { range, state: claim.state, slot: Some(claim.slot) }
                }
                Some(claim) if self.asking == Asking::ByBundle => {
                    Placement { range, state: BundleState::Unknown, slot: Some(claim.slot) }
                }
                Some(claim) => {
                    Placement { range, state: BundleState::Unloading, slot: Some(claim.slot) }
                }
                None => Placement { range, state: unclaimed(range), slot: None },
            }
        };
        record.bundles.iter().flat_map(Bundles::ranges).map(place).collect()
    }

    /// A topic's figures, if they are from its broker's latest report and its bundle is served.
    pub fn load_of(&self, topic: &TopicRecord, placement: Option<&Placement>) -> Option<Load> {
        let served = placement.is_none_or(|placement| placement.state != BundleState::Unowned);
        self.figures_of(topic).filter(|_| served).map(|figures| figures.topic.load())
    }

    /// One figure of a record, if it is current or the last known of a metric that is kept.
    #[inline]
    pub fn figure_of(&self, topic: &TopicRecord, metric: Metric) -> Option<f64> {
        let figures = topic.figures.as_ref()?;
        let counts = Coverage::is_kept(metric) || figures.is_current(&self.brokers);
        counts.then(|| figures.topic.figure(metric))
    }

    /// The sum of those of a topic's partitions that have one.
    pub fn figure_of_parts(&self, parts: &[TopicRecord], metric: Metric) -> Option<f64> {
        parts.iter().filter_map(|part| self.figure_of(part, metric)).reduce(|a, b| a + b)
    }

    /// A topic's figures, if they are from its broker's latest report.
    #[inline]
    pub fn figures_of<'a>(&self, topic: &'a TopicRecord) -> Option<&'a Figures> {
        topic.figures.as_ref().filter(|figures| figures.is_current(&self.brokers))
    }

    /// Whether a topic without figures is known to be idle, rather than just unreported.
    pub fn is_reported(&self, placement: Option<&Placement>) -> bool {
        let reports = |broker: &BrokerRecord| broker.figures_at.is_some();
        match placement {
            Some(placement) if placement.state == BundleState::Unowned => true,
            Some(placement) => {
                placement.slot.and_then(|slot| self.brokers.get(slot)).is_some_and(reports)
            }
            None => self.is_complete() && self.live_brokers().all(|(_, broker)| reports(broker)),
        }
    }

    /// The load of each placement. `None` for an unowned bundle, and where its broker gave no figures.
    pub fn bundle_loads(
        &self,
        record: &NamespaceRecord,
        placements: &[Placement],
    ) -> Vec<Option<Load>> {
        let awaited = self.awaited_bundles(record, placements);
        let known = |placement: &Placement| {
            placement.slot.is_some()
                && self.is_reported(Some(placement))
                && !awaited.contains(&placement.range)
        };
        let mut loads: Vec<Option<Load>> =
            placements.iter().map(|placement| known(placement).then(Load::default)).collect();
        let mut add = |index: Option<usize>, load: Load| {
            if let Some(Some(sum)) = index.and_then(|index| loads.get_mut(index)) {
                *sum += load;
            }
        };
        let place =
            |range| placements.binary_search_by_key(&range, |placement| placement.range).ok();
        if self.sums(record).all(|sum| place(sum.range).is_some()) {
            self.sums(record).for_each(|sum| add(place(sum.range), sum.load));
        } else {
            // After a split, and until the next report, only the topics tell where the load is.
            for topic in record.topics.records() {
                self.load_of(topic, None)
                    .into_iter()
                    .for_each(|load| add(record.index_of(topic), load));
            }
        }
        loads
    }

    /// Those that have left their last owner's report, while the new owner's may be from before the move.
    fn awaited_bundles(
        &self,
        record: &NamespaceRecord,
        placements: &[Placement],
    ) -> Vec<BundleRange> {
        let is_awaited = |sum: &&topics::Sum| {
            let is_current = is_latest(&self.brokers, (sum.slot, sum.report));
            let owner = placements
                .binary_search_by_key(&sum.range, |placement| placement.range)
                .ok()
                .and_then(|index| placements.get(index)?.slot)
                .filter(|slot| !is_current && *slot != sum.slot);
            let made_after = owner.and_then(|slot| self.brokers.get(slot)?.figures_made_after());
            made_after.is_some_and(|at| at < sum.made_after + self.facts.figures_period())
        };
        record.topics.sums.iter().filter(is_awaited).map(|sum| sum.range).collect()
    }

    fn sums<'a>(&'a self, record: &'a NamespaceRecord) -> impl Iterator<Item = &'a topics::Sum> {
        record.topics.sums.iter().filter(|sum| is_latest(&self.brokers, (sum.slot, sum.report)))
    }

    /// What the loaded topics of these namespaces carry.
    pub fn total(&self, wanted: impl Fn(&NamespaceName) -> bool) -> Option<Load> {
        let records = self.namespaces.iter().filter(|(name, _)| wanted(name));
        load::total(records.flat_map(|(_, record)| self.sums(record)).map(|sum| Some(sum.load)))
    }

    pub fn total_of_broker(&self, slot: usize) -> Option<Load> {
        let sums = self.namespaces.values().flat_map(|record| self.sums(record));
        load::total(sums.filter(|sum| sum.slot == slot).map(|sum| Some(sum.load)))
    }

    /// Fails if the brokers or a bundle could not be asked about, which may then be on any broker.
    pub fn confirmed_ownership(&self) -> Result<Vec<BundleOwnership>, Error> {
        let unasked = || self.namespaces.values().find_map(|record| record.sightings.problem());
        self.outage()
            .or_else(unasked)
            .map_or_else(|| Ok(self.ownership(true)), |error| Err(error.clone()))
    }

    /// Every bundle, as the library and the command line give them.
    pub fn ownership(&self, with_system: bool) -> Vec<BundleOwnership> {
        let shown = self.namespaces.iter().filter(|(name, _)| with_system || !name.is_system());
        let rows = shown.flat_map(|(name, record)| {
            self.placements(record).into_iter().map(|placement| BundleOwnership {
                namespace: name.clone(),
                range: placement.range,
                owner: placement
                    .owner()
                    .and_then(|slot| self.brokers.get(slot))
                    .map(|broker| broker.id.clone()),
                state: placement.state,
            })
        });
        rows.collect()
    }
}

impl NamespaceRecord {
    pub fn bundles(&self) -> Option<&Bundles> {
        self.bundles.as_ref()
    }

    /// A broker can go on listing a bundle of a deleted namespace, which no other can take.
    pub fn is_deleted(&self) -> bool {
        self.problem.as_ref().is_some_and(|error| error.kind() == ErrorKind::NotFound)
    }

    /// Which of the namespace's placements holds a topic.
    pub fn index_of(&self, topic: &TopicRecord) -> Option<usize> {
        Some(self.bundles.as_ref()?.index_at(topic.position?))
    }

    /// The brokers are not asked at one instant, so a bundle on the move can have two claims.
    /// The liveliest comes first.
    fn order_claims(&mut self) {
        let rank = |state| {
            [BundleState::Owned, BundleState::Unloading]
                .iter()
                .position(|first| *first == state)
                .unwrap_or(2)
        };
        self.claims.sort_by_key(|claim| (claim.range, rank(claim.state)));
        for claim in self.claims.iter().filter(|claim| claim.state != BundleState::Unknown) {
            let bundles = self.bundles.get_or_insert_with(|| Bundles::even(1));
            bundles.split_at(claim.range.lower());
            bundles.split_at(claim.range.upper());
        }
    }
}
