//! Looks at one topic's loaded partitions, and remembers enough to see them move.

use pulsarscope_client::api::Api;
use pulsarscope_client::explain::{Selection, read_namespace, read_topic};
use pulsarscope_client::transport::{Shared, bounded, boxed, lock};
use pulsarscope_client::{Client, Error, Wake};
use pulsarscope_core::internal::diagnosis::{self, Case, Finding, Look, MIN_GAP_MS};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::policy::{Subject, catalogue};
use pulsarscope_core::policy::Settings;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_survey::one_policy::{inheriting, read_own};
use pulsarscope_survey::{Listed, Partition, Surveyor, Suspicion};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// Viewers within this time share one look.
const FRESH_MS: u64 = 1900;
const POLICIES_FRESH_MS: u64 = 60_000;
/// An older look says nothing about now.
const FORGOTTEN_MS: u64 = 120_000;
const SUSPECT_PARTITIONS: usize = 16;
const ALL_PARTITIONS: usize = 64;
const AT_ONCE: usize = 4;
const POLICIES: [&str; 5] = [
    "backlog-quota-size",
    "backlog-quota-age",
    "dispatch-rate",
    "max-unacked-messages-per-consumer",
    "max-unacked-messages-per-subscription",
];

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
    pub settings: Settings,
    settings_at: Option<u64>,
    /// For each partition, the look to compare with, and the one that will take its place.
    past: BTreeMap<TopicName, (Option<Look>, Look)>,
}

#[derive(Default)]
pub struct Inspector {
    latest: Mutex<BTreeMap<TopicName, Shared<Inspection>>>,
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
        surveyor.confirm(std::slice::from_ref(topic)).await;
        let listed = Listed { topic: topic.clone(), parts: surveyor.survey().parts(topic) };
        let (mut chosen, sampled) = choose(&listed.parts, whole);
        // Each look at a cluster that is down would wait for its timeout.
        let outage = surveyor.survey().outage().cloned();
        chosen.retain(|_| outage.is_none());
        let results =
            bounded(AT_ONCE, chosen.into_iter().map(|part| boxed(look(client, part))).collect())
                .await;
        let failure = results.iter().find_map(|result| result.as_ref().err().cloned());
        let failure = failure.or(outage).or_else(|| silence(surveyor, &listed.parts));
        let earlier =
            last.as_ref().filter(|_| failure.is_some()).and_then(|last| match last.failure {
                Some(_) => last.earlier.clone(),
                None => Some((last.at, last.findings.clone())),
            });
        let looks: Vec<Look> = results.into_iter().flatten().collect();
        let has_backlog = looks
            .iter()
            .flat_map(|look| look.stats.subscriptions.values())
            .any(|own| own.msg_backlog > 0);
        let (settings, settings_at) = match last
            .as_ref()
            .filter(|last| last.settings_at.is_some_and(|read| at < read + POLICIES_FRESH_MS))
        {
            Some(last) => (last.settings.clone(), last.settings_at),
            None if has_backlog => (read_policies(client, &listed).await, Some(at)),
            None => (Settings::of(Subject::Topic(topic.clone())), None),
        };
        let mut past = last.map(|last| last.past.clone()).unwrap_or_default();
        past.retain(|_, (_, newer)| at < newer.at + FORGOTTEN_MS);
        for look in &looks {
            let (older, newer) =
                past.entry(look.name.clone()).or_insert_with(|| (None, look.clone()));
            if let Some(recorded) = &self.recorded {
                *older = recorded
                    .get(&look.name)
                    .map(|first| Look { at: look.at.saturating_sub(first.at), ..first.clone() });
            } else if look.at >= newer.at + MIN_GAP_MS {
                *older = Some(std::mem::replace(newer, look.clone()));
            }
        }
        let pairs = looks
            .iter()
            .map(|look| (look, past.get(&look.name).and_then(|(older, _)| older.as_ref())))
            .collect();
        let mut findings = diagnosis::diagnose(&Case {
            topic,
            looks: pairs,
            partitions: listed.parts.len(),
            sampled,
            settings: &settings,
        });
        let (all, loaded) =
            (listed.parts.len(), listed.parts.iter().filter(|part| part.loaded).count());
        for finding in findings.iter_mut().filter(|_| loaded < all) {
            finding.evidence +=
                &format!(" This covers the loaded partitions only, {loaded} of {all}.");
        }
        let inspection = Shared::new(Inspection {
            at,
            whole,
            parts: listed.parts,
            looks,
            findings,
            failure,
            earlier,
            settings,
            settings_at,
            past,
        });
        let mut all = lock(&self.latest);
        all.retain(|_, kept| at < kept.at + FORGOTTEN_MS);
        all.insert(topic.clone(), inspection.clone());
        inspection
    }
}

/// Why some partition's owner cannot be asked.
fn silence(surveyor: &Surveyor, parts: &[Partition]) -> Option<Error> {
    let survey = surveyor.survey();
    let mut unknown = parts.iter().filter(|part| part.state == BundleState::Unknown);
    unknown.find_map(|part| {
        let placements = survey.placements(survey.namespaces.get(part.name.namespace())?);
        let slot = placements.iter().find(|placement| Some(placement.range) == part.range)?.slot?;
        survey.brokers.get(slot)?.silence.clone()
    })
}

/// The loaded partitions to look at, and whether suspect ones are left out.
fn choose(parts: &[Partition], whole: bool) -> (Vec<&Partition>, bool) {
    // Nothing speaks for one that no report has yet.
    let is_suspect = |part: &&Partition| {
        part.figures.as_ref().is_none_or(|figures| {
            figures.subscriptions.iter().any(|own| Suspicion::of(own).is_some())
        })
    };
    let (mut chosen, calm): (Vec<&Partition>, Vec<&Partition>) =
        parts.iter().filter(|part| part.loaded).partition(is_suspect);
    chosen.sort_by_key(|part| part.figures.is_none());
    let limit = if whole { ALL_PARTITIONS } else { SUSPECT_PARTITIONS };
    let sampled = chosen.len() > limit;
    chosen.extend(calm.into_iter().filter(|_| whole));
    chosen.truncate(limit);
    chosen.sort_by_key(|part| part.name.partition_index());
    (chosen, sampled)
}

async fn look(client: &Client, part: &Partition) -> Result<Look, Error> {
    let (api, target) = (Api(client), part.target());
    let stats = api.stats(&target, &part.name).await?;
    let at = client.transport().now();
    let internal = if part.name.is_persistent() {
        api.internal_stats(&target, &part.name).await.ok()
    } else {
        None
    };
    Ok(Look { name: part.name.clone(), at, stats, internal })
}

/// The policies that can hold a subscription or a producer up. One that cannot be read stays unknown.
async fn read_policies(client: &Client, listed: &Listed) -> Settings {
    let rates = Selection {
        policy: catalogue::find("subscription-level-dispatch-rate").ok(),
        ..Selection::default()
    };
    let mut settings = match read_topic(client, &listed.topic, Wake::Never, &rates).await {
        Ok(readout) => readout.settings,
        Err(_) => match read_namespace(client, listed.topic.namespace(), &rates).await {
            Ok(readout) => inheriting(&readout.settings, listed),
            Err(_) => return Settings::of(Subject::Topic(listed.topic.clone())),
        },
    };
    settings.topic.values.retain(|(key, _), _| !POLICIES.contains(key));
    for policy in POLICIES.iter().filter_map(|key| catalogue::find(key).ok()) {
        settings = read_own(client, settings, listed, policy).await;
    }
    settings
}
