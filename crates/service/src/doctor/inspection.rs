//! Looks at one topic's loaded partitions, and remembers enough to see them move.

use super::looking::{Ages, look};
use super::policies::{self, Keys};
use super::surroundings::Outside;
use pulsarscope_client::transport::{Shared, bounded, boxed, lock};
use pulsarscope_client::{Client, Error};
use pulsarscope_core::internal::diagnosis::{
    self, Case, Contact, ContactKeys, Finding, Look, MIN_GAP_MS, is_behind,
};
use pulsarscope_core::policy::Settings;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_survey::{Partition, Survey, Surveyor, Suspicion};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// Viewers within this time share one look.
const FRESH_MS: u64 = 1900;
const POLICIES_FRESH_MS: u64 = 60_000;
/// An older look says nothing about now.
const FORGOTTEN_MS: u64 = 120_000;
/// Of more partitions, each inspection takes those that were looked at longest ago.
const PARTITIONS_AT_A_TIME: usize = 64;
const AT_ONCE: usize = 4;

#[derive(Debug)]
pub struct Inspection {
    pub at: u64,
    /// Whether it covers the partitions that are not suspect too.
    whole: bool,
    pub parts: Vec<Partition>,
    pub looks: Vec<Look>,
    pub findings: Vec<Finding>,
    pub failure: Option<Error>,
    /// What the last inspection without a failure found, and when, while the failure lasts.
    pub earlier: Option<(u64, Vec<Finding>)>,
    /// The partitions that are still to get their first look, and their second.
    pub(super) unseen: usize,
    pub(super) seen_once: usize,
    /// About how many it took.
    pub(super) calls: usize,
    /// With when they were read, and which.
    policies: (u64, Keys, Settings),
    past: BTreeMap<TopicName, Past>,
}

/// What is kept of one partition.
#[derive(Clone, Debug)]
struct Past {
    /// The look to compare with, and the one that will take its place.
    older: Option<Look>,
    newer: Look,
    ages: Ages,
}

#[derive(Default)]
pub struct Inspector {
    pub contact_keys: ContactKeys,
    pub functions: crate::functions::Directory,
    latest: Mutex<BTreeMap<TopicName, Shared<Inspection>>>,
    outside: Outside,
    /// A snapshot's earlier looks, whose `at` says how much earlier. Nothing moves in a snapshot, so
    /// two looks at it would show every cursor as stuck.
    recorded: Option<BTreeMap<TopicName, Look>>,
}

impl Inspector {
    pub fn of_snapshot(earlier: BTreeMap<TopicName, Look>) -> Self {
        Self { recorded: Some(earlier), ..Self::default() }
    }

    /// After a change, neither the policies nor the earlier looks hold.
    pub fn forget(&self, namespace: Option<&NamespaceName>) {
        lock(&self.latest)
            .retain(|topic, _| namespace.is_some_and(|changed| changed != topic.namespace()));
    }

    pub(crate) fn add_contacts(&self, survey: &Survey, findings: &mut [Finding]) {
        for finding in findings {
            let record = finding.namespace.as_ref().and_then(|name| survey.namespaces.get(name));
            if let Some(policies) = record.and_then(|record| record.policies.as_ref()) {
                finding.contact = Contact::of(policies, &self.contact_keys);
            }
        }
    }

    /// Asks only about partitions that their owners say are loaded.
    pub async fn inspect(
        &self,
        client: &Client,
        surveyor: &Surveyor,
        topic: &TopicName,
        whole: bool,
    ) -> Shared<Inspection> {
        let at = client.transport().now();
        let last =
            lock(&self.latest).get(topic).filter(|last| at < last.at + FORGOTTEN_MS).cloned();
        if let Some(last) =
            last.as_ref().filter(|last| at < last.at + FRESH_MS && (last.whole || !whole))
        {
            return last.clone();
        }
        let inspection =
            Shared::new(self.renew(client, surveyor, topic, whole, last.as_deref()).await);
        let mut all = lock(&self.latest);
        all.retain(|_, kept| at < kept.at + FORGOTTEN_MS);
        all.insert(topic.clone(), inspection.clone());
        inspection
    }

    async fn renew(
        &self,
        client: &Client,
        surveyor: &Surveyor,
        topic: &TopicName,
        whole: bool,
        last: Option<&Inspection>,
    ) -> Inspection {
        let at = client.transport().now();
        let listed = surveyor.confirmed(topic).await;
        let known = last.iter().flat_map(|last| &last.looks);
        let known: BTreeMap<&TopicName, &Look> =
            known.filter(|own| at < own.at + FORGOTTEN_MS).map(|own| (&own.name, own)).collect();
        let mut due: Vec<&Partition> =
            listed.parts.iter().filter(|part| part.loaded && (whole || is_suspect(part))).collect();
        due.sort_by_key(|part| (known.get(&part.name).map(|own| own.at), !is_suspect(part)));
        let later = due.split_off(PARTITIONS_AT_A_TIME.min(due.len()));
        // Each look at a cluster that is down would wait for its timeout.
        let outage = surveyor.survey().outage().cloned();
        due.retain(|_| outage.is_none());

        let mut past = last.map(|last| last.past.clone()).unwrap_or_default();
        past.retain(|_, own| at < own.newer.at + FORGOTTEN_MS);
        let aged = async |part: &Partition, mut ages: Ages| {
            let mut look = look(client, part, |_| true).await?;
            let has_asked = ages.fill_in(client, part, &mut look).await;
            Ok((look, ages, has_asked))
        };
        let ages_of = |part: &Partition| past.get(&part.name).map(|own| own.ages.clone());
        let reads = due.iter().map(|part| boxed(aged(part, ages_of(part).unwrap_or_default())));
        let results: Vec<Result<_, Error>> = bounded(AT_ONCE, reads.collect()).await;
        let failure = results.iter().find_map(|result| result.as_ref().err().cloned());
        let silence = || listed.parts.iter().find_map(|part| part.failure.clone());
        let failure = failure.or(outage).or_else(silence);
        let mut looks: Vec<Look> =
            later.iter().filter_map(|part| known.get(&part.name).copied().cloned()).collect();
        let (unseen, mut calls) = (later.len() - looks.len(), 1 + 2 * due.len());
        for (look, ages, has_asked) in results.into_iter().flatten() {
            calls += usize::from(has_asked);
            self.remember(&mut past, &look, ages);
            looks.push(look);
        }
        looks.sort_by_key(|look| look.name.part_number());

        let keys = policies::of_all(&looks);
        let still_hold = |(read_at, read, _): &&(u64, Keys, Settings)| {
            at < read_at + POLICIES_FRESH_MS && keys.is_subset(read)
        };
        let policies = match last.map(|last| &last.policies).filter(still_hold) {
            Some(policies) => policies.clone(),
            None if looks.is_empty() && failure.is_some() => {
                (0, Keys::new(), Settings::new(topic.clone()))
            }
            None => {
                calls += policies::calls_for(&keys);
                let settings = policies::read(client, surveyor, &listed, &keys).await;
                (at, keys, settings)
            }
        };
        let settings = &policies.2;
        let surroundings = &self.outside.read(client, surveyor, &listed, &looks, settings).await;
        let older = |look: &Look| past.get(&look.name).and_then(|own| own.older.as_ref());
        let pairs: Vec<_> = looks.iter().map(|look| (look, older(look))).collect();
        let seen_once =
            pairs.iter().filter(|(_, older)| older.is_none() && self.recorded.is_none());
        let (seen_once, partitions, sampled) = (seen_once.count(), listed.parts.len(), unseen > 0);
        let mut findings = diagnosis::diagnose(&Case {
            topic,
            looks: pairs,
            partitions,
            sampled,
            settings,
            surroundings,
        });
        let loaded = listed.parts.iter().filter(|part| part.loaded).count();
        for finding in findings.iter_mut().filter(|_| (1..partitions).contains(&loaded)) {
            finding.evidence += &format!(
                " This covers the loaded {}s only, {loaded} of {partitions}.",
                topic.part_noun()
            );
        }
        for finding in findings.iter_mut().filter(|_| sampled) {
            finding.evidence +=
                &format!(" Of its {}s, {unseen} are still to be looked at.", topic.part_noun());
        }
        self.add_contacts(&surveyor.survey(), &mut findings);
        let earlier = last.filter(|_| failure.is_some()).and_then(|last| match last.failure {
            Some(_) => last.earlier.clone(),
            None => Some((last.at, last.findings.clone())),
        });
        let parts = listed.parts.clone();
        Inspection {
            at,
            whole,
            parts,
            looks,
            findings,
            failure,
            earlier,
            unseen,
            seen_once,
            calls,
            policies,
            past,
        }
    }

    fn remember(&self, past: &mut BTreeMap<TopicName, Past>, look: &Look, ages: Ages) {
        let first = || Past { older: None, newer: look.clone(), ages: Ages::default() };
        let own = past.entry(look.name.clone()).or_insert_with(first);
        own.ages = ages;
        if let Some(recorded) = &self.recorded {
            own.older = recorded
                .get(&look.name)
                .map(|first| Look { at: look.at.saturating_sub(first.at), ..first.clone() });
        } else if look.at >= own.newer.at + MIN_GAP_MS {
            own.older = Some(std::mem::replace(&mut own.newer, look.clone()));
        }
    }
}

/// Nothing speaks for one that no report has yet.
fn is_suspect(part: &Partition) -> bool {
    part.figures.as_ref().is_none_or(|figures| {
        let mut replicators = figures.replicators().iter().filter(|own| own.backlog > 0);
        figures.subscriptions.iter().any(|own| Suspicion::of(own).is_some())
            || replicators.any(|own| !own.connected || is_behind(own.backlog, own.rate_out.into()))
    })
}
