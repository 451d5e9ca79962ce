//! Goes through topics a page at a time: finds each position that a failover would lose, and
//! what the policy requires to be marked. It changes nothing.

use pulsarscope_client::api::Api;
use pulsarscope_client::explain::{Selection, read_namespace};
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::diagnosis::is_behind;
use pulsarscope_core::internal::policy::failover::{Hazard, Sighted};
use pulsarscope_core::internal::policy::{Policy, catalogue, replication};
use pulsarscope_core::internal::stats::{TopicStats, is_internal_cursor};
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_core::policy::Settings;
use pulsarscope_protocol::views;
use pulsarscope_survey::one_policy::{inheriting, read_own};
use pulsarscope_survey::{Batch, Listed, Partition, SurveyFilter, Surveyor, remote};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const AT_ONCE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Look,
    /// Only the topics where the policy requires marks, as they would be with those.
    Due,
}

views! {
    #[derive(Copy)]
    pub enum FailoverStatus {
        Survives,
        Lost,
        Unchecked,
    }

    /// A durable subscription or, without its name, a topic that was not checked in full.
    pub struct Position {
        pub topic: TopicName,
        pub subscription: Option<String>,
        pub outlook: FailoverStatus,
        /// On all partitions that were checked.
        pub replicated: bool,
        pub hazards: Vec<Hazard>,
        pub why: String,
        /// Whether the policy would mark it to some purpose.
        pub fixable: bool,
        /// Whether it was marked just now, or would be.
        pub marked: bool,
        /// Whether a call about it failed.
        pub failed: bool,
        #[serde(skip)]
        pub due: Option<Box<Due>>,
    }
}

/// What a position takes to be as it is given.
#[derive(Clone, Debug, PartialEq)]
pub struct Due {
    /// The partitions to mark it on.
    pub parts: Vec<TopicName>,
    pub unmarked: Position,
}

pub struct Sweep<'a> {
    pub client: &'a Client,
    pub surveyor: &'a Surveyor,
    pub area: SurveyFilter,
    pub mode: Mode,
    /// Whether to load topics that are idle.
    pub wake: bool,
}

impl Sweep<'_> {
    pub async fn batch(&self, from: Option<&str>) -> Result<Batch<Position>, Error> {
        let (page, mut batch) = self.surveyor.turn(&self.area, from).await?;
        let Some(page) = page else { return Ok(batch) };
        let policy = catalogue::find(replication::KEY)?;
        let shared = match read_namespace(self.client, &page.namespace, &Selection::default()).await
        {
            Ok(shared) => shared.settings,
            Err(error) if self.area.namespace().is_none() => {
                batch.rows.extend(
                    page.topics
                        .iter()
                        .map(|listed| unchecked(&listed.topic, format!("{error}."), true)),
                );
                return Ok(batch);
            }
            Err(error) => return Err(error),
        };
        if page.first && !matches!(self.area, SurveyFilter::Topic(_)) {
            batch.notes.extend(self.orphans(&shared).await);
        }
        if self.mode == Mode::Due && !has_work(&shared) {
            if !matches!(self.area, SurveyFilter::Topic(_)) {
                batch.checked = self.surveyor.survey().remaining(&page.namespace, from);
            }
            return Ok(Batch { next: page.beyond, ..batch });
        }
        let topics =
            || page.topics.iter().filter(|listed| listed.topic.kind() == Domain::Persistent);
        let switched_off =
            self.switched_off(&shared, topics().flat_map(|listed| &listed.parts)).await;
        let checks =
            topics().map(|listed| boxed(self.check(listed, &shared, policy, &switched_off)));
        batch.rows = bounded(AT_ONCE, checks.collect()).await.concat();
        Ok(batch)
    }

    /// Notes on values whose topic is gone. They are left, since the topic may come back.
    async fn orphans(&self, shared: &Settings) -> Vec<String> {
        let keys = shared.namespace.iter().flat_map(replication::properties);
        let named: Vec<TopicName> = keys
            .filter_map(|(key, _)| replication::topic_of(shared.subject.namespace(), key))
            .collect();
        let mut notes = Vec::new();
        for topic in named {
            let is_listed = !self.surveyor.survey().parts(&topic).is_empty();
            if !is_listed
                && Api(self.client)
                    .partitions(&topic)
                    .await
                    .is_err_and(|error| error.kind() == ErrorKind::NotFound)
            {
                notes.push(format!(
                    "A value is kept for {topic}, which no longer exists. To remove it: pulsarscope topicPolicies remove-{} {}",
                    replication::KEY,
                    shell_word(&topic.to_string())
                ));
            }
        }
        notes
    }

    /// The owners on which the feature is off; `None` stands for an owner that is not known.
    async fn switched_off<'p>(
        &self,
        shared: &Settings,
        parts: impl Iterator<Item = &'p Partition>,
    ) -> BTreeSet<Option<String>> {
        const SWITCH: &str = "enableReplicatedSubscriptions";
        let owners: BTreeMap<&Option<String>, &Partition> =
            parts.map(|part| (&part.owner, part)).collect();
        let usually_off = shared.broker.as_ref().is_ok_and(|broker| !broker.is_on(SWITCH));
        let is_off = async |part: &Partition| {
            let configuration = Api(self.client).configuration(&part.target()).await.ok();
            let own = configuration.and_then(|settings| Some(settings.get(SWITCH)? == "false"));
            own.unwrap_or(usually_off).then(|| part.owner.clone())
        };
        bounded(AT_ONCE, owners.into_values().map(|part| boxed(is_off(part))).collect())
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    async fn clusters_of(&self, listed: &Listed, shared: &Settings) -> Option<Vec<String>> {
        let policy = catalogue::find("replication-clusters").ok()?;
        let settings = read_own(self.client, inheriting(shared, listed), listed, policy).await;
        Vec::deserialize(settings.explain_one(policy, None).value()?).ok()
    }

    /// By cluster; `None` for one that was not asked, or did not answer.
    async fn subscriptions_there(
        &self,
        part: &Partition,
        stats: &TopicStats,
    ) -> BTreeMap<String, Option<Vec<String>>> {
        let is_any_marked = stats.subscriptions.values().any(|own| own.is_replicated == Some(true));
        let mut all = BTreeMap::new();
        for (cluster, replicator) in stats.replication.iter().filter(|_| is_any_marked) {
            let there = match replicator.connected {
                true => remote::named(&self.surveyor.client, cluster).await,
                false => None,
            };
            let names = match there {
                Some(there) => remote::subscriptions(there, &part.name).await.ok(),
                None => None,
            };
            all.insert(cluster.clone(), names);
        }
        all
    }

    async fn check(
        &self,
        listed: &Listed,
        shared: &Settings,
        policy: &'static Policy,
        switched_off: &BTreeSet<Option<String>>,
    ) -> Vec<Position> {
        let settings = read_own(self.client, inheriting(shared, listed), listed, policy).await;
        let policy = settings.explain_one(policy, None);
        let marks = self.mode == Mode::Due
            && replication::forces(&policy)
            && settings.enforcer.is_pulsarscope();
        if self.mode == Mode::Due && !marks {
            return Vec::new();
        }
        let mut found: BTreeMap<String, Found> = BTreeMap::new();
        let (awake, asleep): (Vec<&Partition>, Vec<&Partition>) =
            listed.parts.iter().partition(|part| self.wake || part.loaded);
        let mut rows: Vec<Position> = why_skipped(listed, &asleep)
            .map(|why| unchecked(&listed.topic, why, false))
            .into_iter()
            .collect();
        let mut clusters: Option<Vec<String>> = None;
        for part in awake {
            let mut stats = match Api(self.client).stats(&part.target(), &part.name).await {
                Ok(stats) => stats,
                Err(error) => {
                    rows = vec![unchecked(&listed.topic, format!("{error}."), true)];
                    continue;
                }
            };
            // A cluster that only sends to this one is listed too, as not connected.
            if stats.replication.values().any(|replicator| !replicator.connected) {
                if clusters.is_none() {
                    clusters = self.clusters_of(listed, shared).await;
                }
                stats
                    .replication
                    .retain(|name, _| clusters.as_ref().is_none_or(|listed| listed.contains(name)));
            }
            let there = match self.mode {
                Mode::Look => self.subscriptions_there(part, &stats).await,
                Mode::Due => BTreeMap::new(),
            };
            let feature_off = switched_off.contains(&part.owner);
            let durable = stats
                .subscriptions
                .iter()
                .filter(|(name, own)| own.is_durable != Some(false) && !is_internal_cursor(name));
            for (name, own) in durable {
                let found = found.entry(name.clone()).or_default();
                let replicated = own.is_replicated == Some(true);
                found.due.extend((marks && !replicated && !feature_off).then(|| part.name.clone()));
                let sighted = &mut found.sighted;
                sighted.partitions += 1;
                sighted.marked += usize::from(replicated);
                sighted.alone += usize::from(stats.replication.is_empty());
                sighted.disconnected.extend(
                    stats
                        .replication
                        .iter()
                        .filter(|(_, replicator)| !replicator.connected)
                        .map(|(cluster, _)| cluster.clone()),
                );
                for (cluster, replicator) in &stats.replication {
                    let waiting = replicator.replication_backlog.max(0) as u64;
                    if is_behind(waiting, replicator.msg_rate_out.or_zero()) {
                        *sighted.behind.entry(cluster.clone()).or_default() += waiting;
                    }
                }
                for (cluster, names) in &there {
                    match names {
                        Some(names) if names.contains(name) => {}
                        Some(_) => drop(sighted.absent_in.insert(cluster.clone())),
                        None => drop(sighted.unasked.insert(cluster.clone())),
                    }
                }
                if feature_off {
                    sighted.feature_off_at =
                        Some(part.owner.clone().unwrap_or_else(|| "The broker".to_owned()));
                }
            }
        }
        let position = |name: &str, sighted: &Sighted| {
            let hazards = sighted.hazards();
            Position {
                topic: listed.topic.clone(),
                subscription: Some(name.to_owned()),
                outlook: if hazards.is_empty() {
                    FailoverStatus::Survives
                } else {
                    FailoverStatus::Lost
                },
                replicated: sighted.is_marked(),
                hazards,
                failed: false,
                why: sighted.why(&policy),
                // A three-part namespace has nowhere to keep the policy.
                fixable: sighted.is_fixable(&policy) && !listed.topic.namespace().is_v1(),
                marked: false,
                due: None,
            }
        };
        let position = |(name, Found { mut sighted, due: parts }): (String, Found)| {
            let unmarked = position(&name, &sighted);
            if parts.is_empty() {
                return unmarked;
            }
            sighted.marked += parts.len();
            let due = Some(Box::new(Due { parts, unmarked }));
            Position { marked: true, due, ..position(&name, &sighted) }
        };
        found.into_iter().map(position).chain(rows).collect()
    }
}

#[derive(Default)]
struct Found {
    sighted: Sighted,
    due: Vec<TopicName>,
}

/// Whether we enforce the policy, and it is true anywhere in the namespace.
fn has_work(shared: &Settings) -> bool {
    let on_topics = shared.namespace.iter().flat_map(replication::properties).any(|(_, value)| {
        value.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case("true"))
    });
    let inherited =
        shared.explain(replication::KEY).is_ok_and(|policy| replication::forces(&policy));
    shared.enforcer.is_pulsarscope() && (inherited || on_topics)
}

fn why_skipped(listed: &Listed, asleep: &[&Partition]) -> Option<String> {
    let which = match asleep.len() {
        0 => return None,
        some if some < listed.parts.len() => {
            format!("{some} of its {} partitions are", listed.parts.len())
        }
        _ => "It is".to_owned(),
    };
    let state =
        if asleep.iter().all(|part| part.idle) { "not loaded" } else { "not known to be loaded" };
    Some(format!("{which} {state}, and asking would load it."))
}

fn unchecked(topic: &TopicName, why: String, failed: bool) -> Position {
    Position {
        topic: topic.clone(),
        subscription: None,
        outlook: FailoverStatus::Unchecked,
        replicated: false,
        hazards: Vec::new(),
        why: pulsarscope_core::internal::units::capitalised(&why),
        fixable: false,
        marked: false,
        failed,
        due: None,
    }
}
