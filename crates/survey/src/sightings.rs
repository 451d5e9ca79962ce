//! Owners without the bulk call: from the brokers' reports, and by asking about single bundles.

use crate::owners::{Asking, CALLS_AT_ONCE, CHURN, SETTLING_MS};
use crate::{Claim, LoadManager, NamespaceRecord, Survey, Surveyor};
use pulsarscope_client::api::{Api, OwnedBundle, OwnerReport, bundle_named};
use pulsarscope_client::precautions::SIGHTINGS_PER_SECOND;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::{BundleRange, NamespaceName};
use std::collections::{BTreeMap, BTreeSet};

/// Up to so many bundles are all asked about, without a pause, when a fresh picture is needed.
const FEW_BUNDLES: usize = 512;
/// One second's questions. The rest of the limit is left for looks at single topics.
const BATCH: usize = SIGHTINGS_PER_SECOND - 2;
/// What a batch keeps for less pressing bundles, so that each gets its turn.
const KEPT_FROM_NAMED: usize = 3;
const KEPT_FROM_SHOWN: usize = 10;
/// How often a bundle is asked about, if the limit allows: on someone's screen, and otherwise.
const IN_VIEW_PERIOD_MS: u64 = 1_900;
const PERIOD_MS: u64 = 10_000;
/// An open page asks every 2 s.
const IN_VIEW_MS: u64 = 6_000;
/// A broker whose metadata thread hangs still answers pings.
const STALLED_MS: u64 = 15_000;

pub(super) type Key = (NamespaceName, BundleRange);

/// What is known of one namespace's single bundles, since the last bulk reading.
#[derive(Debug, Default)]
pub struct Sightings {
    /// When each bundle's owner was last known.
    seen: BTreeMap<BundleRange, u64>,
    /// Bundles that may have moved since.
    doubted: BTreeSet<BundleRange>,
    /// When and why the last question failed.
    failed: BTreeMap<BundleRange, (u64, Error)>,
    /// Until when it is the subject of a page or of a change.
    named_until: u64,
    /// Until when it is on a page among others.
    shown_until: u64,
    /// Until when more of its bundles are likely to move.
    moving_until: u64,
}

impl Sightings {
    pub(super) fn clear(&mut self) {
        (self.seen, self.doubted, self.failed) = Default::default();
    }

    pub(super) fn doubt(&mut self, range: BundleRange) {
        self.doubted.insert(range);
    }

    pub fn problem(&self) -> Option<&Error> {
        self.failed.values().next().map(|(_, error)| error)
    }

    fn is_in_view(&self, now: u64) -> bool {
        now < self.named_until.max(self.shown_until)
    }
}

impl Surveyor {
    /// Asks about every bundle or, of very many, those that the reports leave open.
    pub(super) async fn sight_all(&self) {
        if self.survey().has_few_bundles() {
            let all = self.survey().bundles_where(|_, _, _| true);
            return self.sight_each(all, false).await;
        }
        if !self.read_reported_bundles().await {
            let period = self.survey().facts.figures_period();
            self.refresh_figures(period).await;
        }
        let (now, open) = (self.now(), Survey::is_open);
        let wanted = {
            let survey = self.survey();
            survey.bundles_where(|name, record, range| {
                now < record.sightings.named_until || open(&survey, name, record, range)
            })
        };
        self.sight_each(wanted, true).await;
    }

    /// The first picture, or the first after a pause, as far as it can be had at once.
    pub(super) async fn catch_up(&self) {
        if self.survey().has_few_bundles() {
            self.sight_all().await;
        } else {
            self.read_reported_bundles().await;
        }
    }

    /// One second's worth of questions, about the bundles whose turn it is.
    pub async fn sight_due(&self) {
        let due = self.survey().due_bundles(self.now());
        self.sight_each(due, true).await;
    }

    /// A load report names the same bundles as a report of topics, and is far smaller. Returns
    /// whether any was named.
    async fn read_reported_bundles(&self) -> bool {
        if self.survey().facts.load_manager != Some(LoadManager::Modular) {
            return false;
        }
        let read = async |id: String| {
            let asked_at = self.now();
            let report = Api(&self.client).load_report(&id).await.unwrap_or_default();
            let mut survey = self.survey();
            let made_after = asked_at.saturating_sub(survey.facts.figures_period());
            let Some((slot, _)) = survey.live_broker(&id) else { return false };
            for (name, range) in report.bundles.iter().filter_map(|name| bundle_named(name)) {
                survey.take_reported_owner(&name, range, slot, made_after);
            }
            !report.bundles.is_empty()
        };
        let ids = self.survey().answering_brokers();
        let reads = ids.into_iter().map(|id| boxed(read(id))).collect();
        bounded(CALLS_AT_ONCE, reads).await.contains(&true)
    }

    pub(super) async fn sight_each(&self, mut bundles: Vec<Key>, paced: bool) {
        while !bundles.is_empty() {
            let ids: &Vec<String> =
                &self.survey().live_brokers().map(|(_, broker)| broker.id.clone()).collect();
            let asks = bundles.into_iter().enumerate().map(|(turn, key)| {
                boxed(async move {
                    let (asked_at, sighting) = self.sight(&key, ids, turn, paced).await?;
                    Some((key, asked_at, sighting))
                })
            });
            let sightings = bounded(CALLS_AT_ONCE, asks.collect()).await.into_iter().flatten();
            let changed = self.survey().take_sightings(sightings, self.now());
            let of_changed = || self.survey().bundles_where(|name, _, _| changed.contains(name));
            let before = of_changed();
            self.read_namespaces(&Vec::from_iter(changed.iter().cloned())).await;
            // The pieces of a split are asked about at once.
            bundles = of_changed();
            bundles.retain(|piece| before.binary_search(piece).is_err());
        }
    }

    /// `None` if no broker answers.
    async fn sight(
        &self,
        key: &Key,
        ids: &[String],
        turn: usize,
        paced: bool,
    ) -> Option<(u64, Result<OwnerReport, Error>)> {
        let ask = async |broker: &str| {
            if paced {
                self.precautions.await_turn(self.client.transport()).await;
            }
            let asked_at = self.now();
            let sighting = Api(&self.client).sight(broker, ids, &key.0, key.1).await;
            if let Some(error) = sighting.as_ref().err().filter(|error| error.is_silence()) {
                self.survey().notice_silence(broker, error, self.now());
            }
            (asked_at, sighting)
        };
        let mut asked = self.survey().whom_to_ask(key, turn)?;
        let mut answer = ask(&asked).await;
        if answer.1.as_ref().is_err_and(Error::is_silence) {
            asked = self.survey().whom_to_ask(key, turn)?;
            answer = ask(&asked).await;
        }
        // Any broker knows the owner, but only the owner knows of an unload under way. Where
        // questions are scarce, that can wait for the bundle's next turn.
        let owner = answer.1.as_ref().ok().and_then(|seen| seen.owner.clone());
        let owner = owner.filter(|owner| !paced && *owner != asked && self.survey().answers(owner));
        match owner {
            Some(owner) => Some(ask(&owner).await).filter(|(_, own)| own.is_ok()).or(Some(answer)),
            None => Some(answer),
        }
    }
}

impl Survey {
    /// Puts a namespace ahead of all others, since a page or a change is about it.
    pub fn read_first(&mut self, namespace: &NamespaceName, now: u64) {
        if let Some(record) = self.namespaces.get_mut(namespace) {
            record.sightings.named_until = now + SETTLING_MS;
        }
    }

    /// Puts namespaces that a page shows ahead of those that none does.
    pub fn read_soon(&mut self, is_shown: impl Fn(&NamespaceName) -> bool, now: u64) {
        for (_, record) in self.namespaces.iter_mut().filter(|(name, _)| is_shown(name)) {
            record.sightings.shown_until = now + IN_VIEW_MS;
        }
    }

    pub(super) fn seen_at(&self, record: &NamespaceRecord, range: BundleRange) -> Option<u64> {
        record.sightings.seen.get(&range).copied().or(self.bulk_at)
    }

    /// Whether what is known of a bundle's owner still holds, as far as we can tell.
    pub(super) fn is_seen(&self, record: &NamespaceRecord, range: BundleRange) -> bool {
        self.seen_at(record, range).is_some() && !record.sightings.doubted.contains(&range)
    }

    fn is_open(&self, name: &NamespaceName, record: &NamespaceRecord, range: BundleRange) -> bool {
        !self.is_seen(record, range)
            || self.precautions.unloaded_at(name, range, None) >= self.seen_at(record, range)
    }

    /// How many bundles of these namespaces have not had their first turn.
    pub fn unseen_bundles(&self, wanted: impl Fn(&NamespaceName) -> bool) -> usize {
        let is_unseen =
            |(name, record, range): &(&NamespaceName, &NamespaceRecord, BundleRange)| {
                self.seen_at(record, *range).is_none()
                    && !record.sightings.failed.contains_key(range)
                    && record.problem.is_none()
                    && wanted(name)
            };
        if self.has_few_bundles() { 0 } else { self.each_bundle().filter(is_unseen).count() }
    }

    /// When the oldest of the owners on someone's screen was read.
    pub fn owners_read_at(&self, now: u64) -> Option<u64> {
        let in_view = self
            .namespaces
            .values()
            .filter(|record| record.sightings.is_in_view(now) && record.problem.is_none());
        let times = in_view.flat_map(|record| record.sightings.seen.values().copied());
        times.chain([self.ownership_at?]).min()
    }

    /// How long ago a bundle can have moved that is not yet known to have.
    pub fn owners_lag(&self) -> u64 {
        match self.asking {
            Asking::ByBundle if self.has_few_bundles() => PERIOD_MS,
            Asking::ByBundle => self.facts.figures_period(),
            _ => 0,
        }
    }

    fn each_bundle(&self) -> impl Iterator<Item = (&NamespaceName, &NamespaceRecord, BundleRange)> {
        let records = self.namespaces.iter().filter(|(name, _)| !name.is_heartbeat());
        records.flat_map(|(name, record)| {
            let ranges = record.bundles.iter().flat_map(|bundles| bundles.ranges());
            ranges.map(move |range| (name, record, range))
        })
    }

    fn has_few_bundles(&self) -> bool {
        self.each_bundle().nth(FEW_BUNDLES).is_none()
    }

    /// In order.
    fn bundles_where(
        &self,
        wanted: impl Fn(&NamespaceName, &NamespaceRecord, BundleRange) -> bool,
    ) -> Vec<Key> {
        let bundles =
            self.each_bundle().filter(|(name, record, range)| wanted(name, record, *range));
        bundles.map(|(name, _, range)| (name.clone(), range)).collect()
    }

    /// Those of the namespaces that pages are about, then of those that pages show, then the rest.
    /// Within each, the longest unseen come first.
    fn due_bundles(&self, now: u64) -> Vec<Key> {
        if self.asking != Asking::ByBundle || self.brokers_problem.is_some() {
            return Vec::new();
        }
        let (mut named, mut shown, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for (name, record, range) in self.each_bundle() {
            let own = &record.sightings;
            let (queue, period) = match own {
                _ if now < own.named_until => (&mut named, IN_VIEW_PERIOD_MS),
                _ if now < own.shown_until => (&mut shown, IN_VIEW_PERIOD_MS),
                _ if now < own.moving_until => (&mut rest, IN_VIEW_PERIOD_MS),
                _ => (&mut rest, PERIOD_MS),
            };
            let seen_at = self.seen_at(record, range).filter(|_| !own.doubted.contains(&range));
            let asked_at = own.failed.get(&range).map(|(at, _)| *at).or(seen_at);
            let due_at = asked_at.map_or(0, |at| at + period);
            if now >= due_at {
                queue.push((due_at, name, range));
            }
        }
        let kept =
            [(shown.len() + rest.len()).min(KEPT_FROM_NAMED), rest.len().min(KEPT_FROM_SHOWN), 0];
        let mut batch = Vec::new();
        for (mut queue, kept) in [named, shown, rest].into_iter().zip(kept) {
            let room = BATCH - batch.len();
            queue.sort_by_key(|(due_at, ..)| *due_at);
            queue.truncate(room - kept.min(room / 2));
            batch.extend(queue.into_iter().map(|(_, name, range)| (name.clone(), range)));
        }
        batch
    }

    pub(super) fn answering_brokers(&self) -> Vec<String> {
        let answering = self.live_brokers().filter(|(_, broker)| broker.silence.is_none());
        answering.map(|(_, broker)| broker.id.clone()).collect()
    }

    pub(super) fn answers(&self, id: &str) -> bool {
        self.live_brokers().any(|(_, broker)| broker.id == id && broker.silence.is_none())
    }

    /// The last owner if it answers, and otherwise each of the others in turn.
    fn whom_to_ask(&self, (name, range): &Key, turn: usize) -> Option<String> {
        let answering = || self.live_brokers().filter(|(_, broker)| broker.silence.is_none());
        let claims = &self.namespaces.get(name)?.claims;
        let last = claims.iter().find(|claim| claim.range.overlaps(*range)).map(|claim| claim.slot);
        let owner = answering().find(|(slot, _)| Some(*slot) == last);
        let any = || answering().nth(turn.checked_rem(answering().count())?);
        owner.or_else(any).map(|(_, broker)| broker.id.clone())
    }

    fn notice_silence(&mut self, id: &str, error: &Error, now: u64) {
        let Some((slot, broker)) = self.live_broker(id) else { return };
        broker.silence = Some(error.clone());
        if error.kind() == ErrorKind::Timeout {
            broker.stalled_until = now + STALLED_MS;
        }
        let claims = self.namespaces.values_mut().flat_map(|record| &mut record.claims);
        claims
            .filter(|claim| claim.slot == slot)
            .for_each(|claim| claim.state = BundleState::Unknown);
    }

    /// Returns the namespaces that may have been split or deleted.
    fn take_sightings(
        &mut self,
        sightings: impl Iterator<Item = (Key, u64, Result<OwnerReport, Error>)>,
        now: u64,
    ) -> BTreeSet<NamespaceName> {
        let (mut changed, mut moves) = (BTreeSet::new(), 0);
        for ((name, range), asked_at, sighting) in sightings {
            let Some(record) = self.namespaces.get(&name) else { continue };
            let seen_at = self.seen_at(record, range);
            if seen_at > Some(asked_at) || !record.has(range) {
                continue;
            }
            let is_refusal = |error: &Error| {
                matches!(
                    error.kind(),
                    ErrorKind::Refused | ErrorKind::Redirect | ErrorKind::NotFound
                )
            };
            let owner = match sighting {
                Ok(OwnerReport { owner, state }) => Ok(owner
                    .and_then(|id| Some((self.live_broker(&id)?.0, state == BundleState::Owned)))),
                // No broker here serves a namespace that lives elsewhere or is being deleted.
                Err(error) if is_refusal(&error) && record.is_elsewhere => Ok(None),
                Err(error) if error.kind() == ErrorKind::NotFound && record.is_deleted() => {
                    changed.insert(name.clone());
                    Ok(None)
                }
                Err(error) => {
                    changed.extend(is_refusal(&error).then(|| name.clone()));
                    Err(error)
                }
            };
            let has_moved = owner.as_ref().is_ok_and(|owner| self.place(&name, range, *owner));
            let Some(record) = self.namespaces.get_mut(&name) else { continue };
            let own = &mut record.sightings;
            match owner {
                Ok(_) => {
                    let was_doubted = own.doubted.remove(&range);
                    own.failed.remove(&range);
                    own.seen.insert(range, asked_at);
                    if was_doubted || (has_moved && seen_at.is_some()) {
                        own.moving_until = now + SETTLING_MS;
                        moves += 1;
                    }
                }
                Err(error) => {
                    own.doubt(range);
                    own.failed.insert(range, (asked_at, error));
                }
            }
        }
        if moves >= CHURN {
            self.expect_assignments(None, now);
        }
        changed
    }

    /// A report names the bundles in which its broker had topics, at some time after `made_after`.
    pub(super) fn take_reported_owner(
        &mut self,
        name: &NamespaceName,
        range: BundleRange,
        slot: usize,
        made_after: u64,
    ) {
        let Some(record) = self.namespaces.get(name).filter(|record| record.has(range)) else {
            return;
        };
        let seen_at = self.seen_at(record, range);
        let is_outdated = seen_at > Some(made_after)
            || self.precautions.unloaded_at(name, range, None) >= Some(made_after);
        if self.asking != Asking::ByBundle || is_outdated || name.is_heartbeat() {
            return;
        }
        let is_claimed =
            record.claims.iter().any(|claim| (claim.range, claim.slot) == (range, slot));
        if !is_claimed {
            self.place(name, range, Some((slot, true)));
        }
        if let Some(record) = self.namespaces.get_mut(name) {
            record.sightings.seen.insert(range, made_after);
            // Two brokers' reports can name a bundle that has moved.
            if !is_claimed && seen_at.is_some() {
                record.sightings.doubt(range);
            }
        }
    }

    /// Gives a bundle to a slot, as active or not, or to none. Returns whether that is a change.
    fn place(
        &mut self,
        name: &NamespaceName,
        range: BundleRange,
        to: Option<(usize, bool)>,
    ) -> bool {
        let Some(record) = self.namespaces.get_mut(name) else { return false };
        let claim = to.and_then(|(slot, active)| {
            Some(Claim { range, slot, state: self.brokers.get(slot)?.state_of(active) })
        });
        let is_overlapping = |old: &Claim| old.range.overlaps(range);
        if record.claims.iter().filter(|old| is_overlapping(old)).eq(&claim) {
            return false;
        }
        for old in record.claims.iter().filter(|old| is_overlapping(old)) {
            if let Some(broker) = self.brokers.get_mut(old.slot) {
                broker.owned.retain(|owned| owned.range != old.range || owned.namespace != *name);
            }
        }
        record.claims.retain(|old| !is_overlapping(old));
        record.claims.extend(claim);
        record.order_claims();
        if let Some((slot, active)) = to
            && let Some(broker) = self.brokers.get_mut(slot)
        {
            broker.owned.push(OwnedBundle { namespace: name.clone(), range, active });
        }
        true
    }
}

impl NamespaceRecord {
    fn has(&self, range: BundleRange) -> bool {
        self.bundles.as_ref().is_some_and(|bundles| bundles.has(range))
    }

    /// Forgets the bundles that were split.
    pub(super) fn prune_sightings(&mut self) {
        let Some(bundles) = &self.bundles else { return };
        self.sightings.seen.retain(|range, _| bundles.has(*range));
        self.sightings.doubted.retain(|range| bundles.has(*range));
        self.sightings.failed.retain(|range, _| bundles.has(*range));
    }
}
