//! Whether a topic is loaded now. A report can be a minute old, and asking a topic itself loads it.
//!
//! `broker-stats/bookieops` is made on request and names every persistent topic that a broker has
//! loaded, so it serves as that list.

use crate::owners::{Asking, CALLS_AT_ONCE};
use crate::sightings::Key;
use crate::{Listed, NamespaceRecord, Placement, Survey, SurveyFilter, Surveyor, TopicRecord};
use futures_util::lock::Mutex;
use pulsarscope_client::api::Api;
use pulsarscope_client::transport::{Shared, bounded, boxed};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::{NamespaceName, TopicName};
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

/// Looks within this time share one list, and a millisecond longer for every so many topics in it.
const SHARED_MS: u64 = 500;
const TOPICS_PER_MS: usize = 4;
/// The lists of brokers with at most so many topics are kept current for all pages, this often.
const SHORT_LIST: u32 = 2_000;
const PERIOD_MS: u64 = 4_000;
/// An older list says nothing about now.
const KEPT_MS: u64 = 15_000;
const OWNER_FRESH_MS: u64 = 1_000;
/// More would keep a page waiting for its turn.
const BUNDLES_CONFIRMED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Loaded,
    /// Its bundle has no owner, or the owner has just said so.
    NotLoaded,
    /// It is not in its owner's last report, or was unloaded since. It may well be loaded by now.
    Unreported,
    /// Its owner is not known, or has given no report.
    Unknown,
}

/// The persistent topics that one broker has loaded.
#[derive(Debug, Default)]
pub(super) struct LoadedList {
    /// With when it was asked for.
    names: Option<(u64, Names)>,
    /// Why the last list, asked for at that time, could not be renewed.
    failure: Option<(u64, Error)>,
    tried_at: Option<u64>,
    /// When a look at a topic last asked for it.
    confirmed_at: Option<u64>,
    /// Held while it is read, so that looks at the same time share the call.
    reading: Shared<Mutex<()>>,
}

/// The long lists of all brokers would take a third as much memory as the survey, so of those only
/// hashes are kept. Of 64 bits, a wrong match is far less likely than an unload just after the list.
#[derive(Debug)]
enum Names {
    Short(BTreeSet<String>),
    Long(RandomState, Vec<u64>),
}

impl Names {
    fn of(names: &BTreeSet<String>) -> Self {
        if names.len() <= SHORT_LIST as usize {
            return Self::Short(names.clone());
        }
        let hasher = RandomState::new();
        let mut hashes = Vec::from_iter(names.iter().map(|name| hasher.hash_one(name)));
        hashes.sort_unstable();
        Self::Long(hasher, hashes)
    }

    fn contains(&self, topic: &TopicName) -> bool {
        let name = topic.to_string();
        match self {
            Self::Short(names) => names.contains(&name),
            Self::Long(hasher, hashes) => hashes.binary_search(&hasher.hash_one(&name)).is_ok(),
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::Short(names) => names.len(),
            Self::Long(_, hashes) => hashes.len(),
        }
    }
}

impl Surveyor {
    /// Finds out which parts of these topics are loaded, before a call that would load the others.
    pub async fn confirm(&self, topics: &[TopicName]) {
        if self.survey().is_snapshot || self.survey().outage().is_some() {
            return;
        }
        self.confirm_at_owners(topics).await;
        let open = self.survey().unconfirmed_bundles(topics, self.now());
        if !open.is_empty() {
            self.sight_each(open, true).await;
            self.confirm_at_owners(topics).await;
        }
    }

    /// One topic with its parts, just after they were confirmed.
    pub async fn confirmed(&self, topic: &TopicName) -> Listed {
        self.confirm(std::slice::from_ref(topic)).await;
        Listed { topic: topic.clone(), parts: self.survey().parts(topic) }
    }

    async fn confirm_at_owners(&self, topics: &[TopicName]) {
        let owners: BTreeSet<String> = {
            let (survey, stored) = (self.survey(), topics.iter().filter(|own| own.is_persistent()));
            stored.flat_map(|topic| survey.parts(topic)).filter_map(|part| part.owner).collect()
        };
        bounded(CALLS_AT_ONCE, owners.iter().map(|id| boxed(self.confirm_at(id))).collect()).await;
    }

    async fn confirm_at(&self, id: &str) {
        let began = self.now();
        let reading = self.survey().live_broker(id).map(|(_, own)| own.loaded.reading.clone());
        let Some(reading) = reading else { return };
        let _turn = reading.lock().await;
        let is_fresh = self.survey().live_broker(id).is_none_or(|(_, broker)| {
            let topics = broker.loaded.names.as_ref().map_or(0, |(_, names)| names.count());
            let lasts = SHARED_MS + (topics / TOPICS_PER_MS) as u64;
            let confirmed_at = broker.loaded.confirmed_at;
            confirmed_at.is_some_and(|at| began < at + lasts)
                && self.precautions.written_at() < confirmed_at
        });
        if !is_fresh {
            self.read_loaded(id).await;
            if let Some((_, broker)) = self.survey().live_broker(id) {
                broker.loaded.confirmed_at = Some(self.now());
            }
        }
    }

    async fn read_loaded(&self, id: &str) -> Option<BTreeSet<String>> {
        let asked_at = self.now();
        let names = Api(&self.client).loaded_topics(id).await;
        let kept = names.as_ref().ok().map(|names| (asked_at, Names::of(names)));
        if let Some((_, broker)) = self.survey().live_broker(id)
            && broker.loaded.tried_at <= Some(asked_at)
        {
            let list = &mut broker.loaded;
            let last_at = list.names.as_ref().map(|(at, _)| *at);
            let last_at = last_at.or(list.failure.as_ref().map(|(at, _)| *at));
            list.failure = last_at.zip(names.as_ref().err().cloned());
            (list.names, list.tried_at) = (kept, Some(asked_at));
        }
        names.ok()
    }

    /// Lists the namespaces again in which some of these topics are not known yet.
    pub async fn list_new_topics(&self, topics: &[&TopicName]) {
        let new = topics.iter().filter(|topic| self.survey().parts(topic).is_empty());
        let namespaces: BTreeSet<NamespaceName> =
            new.map(|topic| topic.namespace().clone()).collect();
        self.read_topic_lists(&Vec::from_iter(namespaces)).await;
    }

    /// Renews the short lists that are due, and drops those that have aged.
    pub async fn follow_loaded_topics(&self) {
        let due = self.survey().due_lists(self.now());
        bounded(CALLS_AT_ONCE, due.iter().map(|id| boxed(self.read_loaded(id))).collect()).await;
    }

    /// Has the owners of a broker's bundles asked for again, and those of the topics it has loaded.
    /// In a large cluster these are otherwise as old as the last reports.
    pub async fn doubt_bundles_of(&self, id: &str) {
        let loaded = self.read_loaded(id).await.unwrap_or_default();
        let survey = &mut *self.survey();
        let Some(broker) = survey.brokers.iter().find(|broker| broker.id == id) else { return };
        let of_topics = loaded.iter().filter_map(|name| {
            let topic: TopicName = name.parse().ok()?;
            let range = survey.namespaces.get(topic.namespace())?.bundles()?.range_of(&topic);
            Some((topic.namespace().clone(), range))
        });
        let claimed = broker.owned.iter().map(|owned| (owned.namespace.clone(), owned.range));
        for (name, range) in of_topics.chain(claimed).collect::<BTreeSet<Key>>() {
            if let Some(record) = survey.namespaces.get_mut(&name) {
                record.sightings.doubt(range);
            }
        }
    }
}

impl Survey {
    pub fn presence(
        &self,
        namespace: &NamespaceName,
        topic: &TopicRecord,
        placement: Option<&Placement>,
    ) -> Presence {
        let Some(placement) = placement else {
            return if self.is_reported(None) { Presence::Unreported } else { Presence::Unknown };
        };
        let owner = placement.slot.and_then(|slot| self.brokers.get(slot));
        let owner = match (placement.state, owner) {
            (BundleState::Unowned, _) => return Presence::NotLoaded,
            (BundleState::Owned, Some(owner)) => owner,
            _ => return Presence::Unknown,
        };
        let name = topic.name(namespace);
        let unloaded_at = self.precautions.unloaded_at(namespace, placement.range, Some(&name));
        let list = owner.loaded.names.as_ref().filter(|(at, _)| {
            topic.is_persistent() && unloaded_at < Some(*at) && owner.timing.made_after <= *at
        });
        let is_reported = self.figures_of(topic).map(|figures| figures.slot()) == placement.slot;
        match list {
            Some((_, names)) if names.contains(&name) => Presence::Loaded,
            Some(_) => Presence::NotLoaded,
            None if is_reported && unloaded_at < owner.figures_made_after() => Presence::Loaded,
            None if owner.figures_at.is_some() => Presence::Unreported,
            None => Presence::Unknown,
        }
    }

    /// Why a bundle's last owner does not say which of its topics are loaded.
    pub(super) fn failure_at(
        &self,
        record: &NamespaceRecord,
        placement: &Placement,
    ) -> Option<Error> {
        let owner = self.brokers.get(placement.slot?)?;
        if placement.state != BundleState::Unknown {
            return owner.loaded.failure.as_ref().map(|(_, error)| error.clone());
        }
        // A broker that answers again gets its bundles back only once the brokers can be listed.
        let was_silent = record.claims.iter().any(|claim| {
            claim.state == BundleState::Unknown && claim.range.overlaps(placement.range)
        });
        let lately = || Error::new(ErrorKind::Unreachable, format!("{} did not answer", owner.id));
        was_silent.then(|| owner.silence.as_ref().or(self.outage()).cloned().unwrap_or_else(lately))
    }

    /// The loaded topics that no report has yet, as far as the short lists tell.
    pub fn awaiting_figures(&self, area: &SurveyFilter) -> BTreeSet<TopicName> {
        let lists = self.live_brokers().filter_map(|(slot, broker)| match &broker.loaded.names {
            Some((_, Names::Short(names))) if broker.silence.is_none() => Some((slot, names)),
            _ => None,
        });
        let loaded = lists.flat_map(|(slot, names)| {
            names.iter().filter_map(move |name| Some((slot, name.parse::<TopicName>().ok()?)))
        });
        let is_wanted = |topic: &TopicName| match area {
            SurveyFilter::Topic(only) => topic.base() == only.base(),
            _ => area.covers(topic.namespace()) && !topic.is_system(),
        };
        let lacks_figures = |slot: usize, topic: &TopicName| {
            self.namespaces.get(topic.namespace()).is_some_and(|record| {
                let figures =
                    record.topics.find(topic).first().and_then(|own| self.figures_of(own));
                figures.is_none_or(|figures| figures.slot() != slot)
            })
        };
        let awaiting =
            loaded.filter(|(slot, topic)| is_wanted(topic) && lacks_figures(*slot, topic));
        awaiting.map(|(_, topic)| topic.base()).collect()
    }

    /// The bundles of the parts that no list vouches for, unless their owners were just seen.
    fn unconfirmed_bundles(&self, topics: &[TopicName], now: u64) -> Vec<Key> {
        let parts = topics.iter().flat_map(|topic| self.parts(topic));
        let open = parts.filter_map(|part| {
            let owner = self.brokers.iter().find(|broker| Some(&broker.id) == part.owner.as_ref());
            let list = owner.and_then(|owner| owner.loaded.names.as_ref());
            let is_listed = list.is_some_and(|(_, names)| names.contains(&part.name));
            let (name, range) = (part.name.namespace(), part.range.filter(|_| !is_listed)?);
            let seen_at = self.seen_at(self.namespaces.get(name)?, range);
            let is_fresh = seen_at.is_some_and(|at| now < at + OWNER_FRESH_MS)
                && self.precautions.written_at() < seen_at;
            (!is_fresh).then(|| (name.clone(), range))
        });
        let open: BTreeSet<Key> = open.filter(|_| self.asking == Asking::ByBundle).collect();
        open.into_iter().take(BUNDLES_CONFIRMED).collect()
    }

    fn due_lists(&mut self, now: u64) -> Vec<String> {
        let mut due = Vec::new();
        if self.is_snapshot {
            return due;
        }
        for broker in self.brokers.iter_mut().filter(|broker| broker.left_at.is_none()) {
            let list = &mut broker.loaded;
            list.names.take_if(|(at, _)| now > *at + KEPT_MS);
            // A broker that gives no more lists must not keep its idle topics from being loaded.
            list.failure.take_if(|(at, _)| now > *at + KEPT_MS);
            let is_short = broker.figures_at.is_some() && broker.topics <= SHORT_LIST;
            let is_due = broker.loaded.tried_at.is_none_or(|at| now >= at + PERIOD_MS);
            due.extend((is_short && is_due && broker.silence.is_none()).then(|| broker.id.clone()));
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_any_length_has_its_own_topics_and_no_others() {
        let name = |index: u32| format!("persistent://shop/orders/t-{index}");
        for length in [0, 3, SHORT_LIST, SHORT_LIST + 1] {
            let names = Names::of(&(0..length).map(|index| name(2 * index)).collect());
            assert_eq!(names.count(), length as usize);
            for index in 0..2 * length + 2 {
                let is_listed = index % 2 == 0 && index < 2 * length;
                assert_eq!(names.contains(&name(index).parse().unwrap()), is_listed, "{index}");
            }
        }
    }
}
