//! Why messages do not reach another cluster.

use super::wording::change;
use super::{Backlog, Case, Finding, Look, Remedy, Severity, Stage, gained, worked_off_in};
use crate::internal::policy::{number, replication};
use crate::internal::stats::{ReplicatorStats, is_internal_cursor};
use crate::internal::units::{age, plural, rate, sentence, short_list};
use std::collections::{BTreeMap, BTreeSet};

/// A smaller backlog may be on its way, and so may what is sent in this many seconds.
const IN_FLIGHT: u64 = 100;
const IN_FLIGHT_S: f64 = 5.0;
/// One that is gone sooner than this is no trouble.
const SOON_MS: u64 = 30_000;

/// What the other cluster says of the topic.
#[derive(Clone, Debug, PartialEq)]
pub enum RemoteSide {
    /// With the error.
    Unreachable(String),
    /// It answers, but with this error.
    NotRead(String),
    NoNamespace,
    NoTopic,
    /// With 0 for a topic that is not partitioned.
    Partitions {
        here: u32,
        there: u32,
    },
    /// Its producers are held up there, and the replicator is one.
    Refuses(Box<Finding>),
    NothingFound,
}

pub fn is_behind(backlog: u64, rate_out: f64) -> bool {
    backlog >= IN_FLIGHT && backlog as f64 > IN_FLIGHT_S * rate_out
}

/// One replicator of one partition.
struct Replicator<'a> {
    look: &'a Look,
    own: &'a ReplicatorStats,
    backlog: Backlog,
    /// `None` without an earlier look.
    movement: Option<Movement>,
}

struct Movement {
    was_connected: bool,
    /// Entries a second.
    growth: f64,
    /// Messages a second.
    sent: f64,
}

impl<'a> Replicator<'a> {
    fn new(
        cluster: &str,
        own: &'a ReplicatorStats,
        look: &'a Look,
        earlier: Option<&Look>,
    ) -> Self {
        let movement = earlier.and_then(|earlier| {
            let (seconds, before) =
                (look.seconds_since(earlier)?, earlier.stats.replication.get(cluster)?);
            let arrived = gained(look.stats.msg_in_counter, earlier.stats.msg_in_counter)? as f64;
            let growth = own.replication_backlog as f64 - before.replication_backlog as f64;
            let sent = arrived - growth * look.messages_per_entry().unwrap_or(1.0);
            let (growth, sent) = (growth / seconds, sent.max(0.0) / seconds);
            Some(Movement { was_connected: before.connected, growth, sent })
        });
        let cursor = look.internal.as_ref().and_then(|own| own.replicator_cursor(cluster));
        let backlog =
            Backlog::of_cursor(look, &cursor.unwrap_or_default(), own.replication_backlog);
        Self { look, own, backlog, movement }
    }

    /// Pulsar closes the replicators of an idle topic, and lists a cluster that only sends to this
    /// one as not connected.
    fn is_troubled(&self) -> bool {
        let sent = self.movement.as_ref().map_or(0.0, |movement| movement.sent);
        match &self.movement {
            _ if self.backlog.entries == 0 => false,
            Some(movement) if !self.own.connected => !movement.was_connected,
            Some(movement) => {
                let left = worked_off_in(self.backlog.entries, movement.growth);
                is_behind(self.backlog.entries, sent) && left.is_none_or(|left| left > SOON_MS)
            }
            None => {
                !self.own.connected
                    || is_behind(self.backlog.entries, self.own.msg_rate_out.or_zero())
            }
        }
    }
}

pub fn findings(case: &Case<'_>) -> Vec<Finding> {
    let mut troubled: BTreeMap<&str, Vec<Replicator<'_>>> = BTreeMap::new();
    for (look, earlier) in &case.looks {
        for (cluster, own) in &look.stats.replication {
            let replicator = Replicator::new(cluster, own, look, *earlier);
            if replicator.is_troubled() {
                troubled.entry(cluster).or_default().push(replicator);
            }
        }
    }
    let finding = |(cluster, all): (&str, Vec<Replicator<'_>>)| {
        let worst = all.iter().max_by_key(|own| (!own.own.connected, own.backlog.entries))?;
        let backlog = Backlog::total(all.iter().map(|own| own.backlog));
        Some(Finding {
            remote: Some(cluster.to_owned()),
            partitions: all.iter().filter_map(|own| own.look.name.partition_index()).collect(),
            backlog: backlog.entries,
            oldest_seconds: backlog.oldest_ms.map(|old| old / 1000),
            ..words(case, cluster, worst, &backlog)
        })
    };
    let found = troubled.into_iter().filter_map(finding).chain(unenforced(case));
    found.map(|finding| finding.about(case.topic).at(Stage::Replication)).collect()
}

fn words(case: &Case<'_>, cluster: &str, worst: &Replicator<'_>, backlog: &Backlog) -> Finding {
    let waiting = format!("Not yet in {cluster}: {}.", backlog.words());
    let Some(movement) = &worst.movement else {
        let evidence = format!("{waiting} It takes a second look to see whether that moves.");
        return Finding::new(Finding::CANNOT_TELL, Severity::Note, "Cannot tell yet", evidence, "");
    };
    let remote = case.surroundings.remotes.get(cluster);
    if let Some(RemoteSide::Refuses(there)) = remote {
        let is_full = there.code == "quota-reached";
        return Finding::new(
            if is_full { "remote-quota-reached" } else { "remote-refuses" },
            if worst.own.connected { Severity::Warning } else { Severity::Danger },
            match is_full {
                true => format!("The backlog quota in {cluster} stops replication"),
                false => format!("{cluster} does not take what is replicated"),
            },
            format!("{waiting} There: {}. {}", there.headline, there.evidence),
            format!("In {cluster}: {}", there.fix),
        );
    }
    if !worst.own.connected {
        return disconnected(cluster, remote, &waiting, &worst.look.name);
    }
    let flow = format!("{waiting} It sends {}{}.", rate(movement.sent), worst.look.on_partition());
    let limit = case.settings.explain("replicator-dispatch-rate").ok();
    let is_limit_known = limit.as_ref().is_some_and(|limit| limit.outcome.is_some());
    if let Some(limit) = limit.filter(|limit| is_at_limit(limit, worst, movement)) {
        let finding = Finding::new(
            "replication-throttled",
            Severity::Warning,
            format!("Replication to {cluster} is held to its dispatch rate"),
            format!("{flow} {}", limit.sentence()),
            "Raise the replicator's dispatch rate.",
        );
        return finding.mended_by(change(&limit));
    }
    let outlook = match worked_off_in(worst.backlog.entries, movement.growth) {
        Some(left) => format!("At that pace it catches up in {}.", age(left)),
        None if is_limit_known => {
            "It does not catch up, and no rate limit here is reached.".to_owned()
        }
        None => "It does not catch up, and its rate limit could not be read.".to_owned(),
    };
    Finding::new(
        "replication-behind",
        Severity::Warning,
        format!("Replication to {cluster} is behind"),
        format!("{flow} {outlook}"),
        format!(
            "Look at the network between the clusters, and at the brokers and bookies of {cluster}."
        ),
    )
}

fn is_at_limit(
    limit: &crate::policy::Explanation,
    worst: &Replicator<'_>,
    movement: &Movement,
) -> bool {
    let Some((value, _)) = &limit.outcome else { return false };
    let period = number(value, "ratePeriodInSecond").max(1) as f64;
    let Backlog { bytes, messages, entries, .. } = worst.backlog;
    let message_bytes = bytes.unwrap_or(0.0) / messages.unwrap_or(entries as f64).max(1.0);
    // A batch larger than the limit goes whole, and is followed by a pause.
    let sent = movement.sent.max(worst.own.msg_rate_out.or_zero());
    [("dispatchThrottlingRateInMsg", sent), ("dispatchThrottlingRateInByte", sent * message_bytes)]
        .into_iter()
        .any(|(field, sent)| {
            let most = number(value, field) as f64 / period;
            most > 0.0 && sent >= 0.6 * most
        })
}

fn disconnected(
    cluster: &str,
    remote: Option<&RemoteSide>,
    waiting: &str,
    part: &crate::TopicName,
) -> Finding {
    let shape = |partitions: u32| match partitions {
        0 => "no partitions".to_owned(),
        some => plural(some as usize, "partition"),
    };
    let retry = "The replicator tries again within a minute.";
    let (code, headline, why, fix) = match remote {
        Some(RemoteSide::NoNamespace) => (
            "remote-namespace-missing",
            format!("{cluster} lacks the namespace"),
            format!("{} does not exist there.", part.namespace()),
            format!("Create the namespace in {cluster}. {retry}"),
        ),
        Some(RemoteSide::NoTopic) => (
            "remote-topic-missing",
            format!("{cluster} lacks the topic"),
            "It does not exist there, and the replicator has not created it.".to_owned(),
            format!("Create the topic in {cluster}, with the same partitions. {retry}"),
        ),
        Some(RemoteSide::Partitions { here, there }) => (
            "remote-partitions-differ",
            format!("The topic's partitions differ in {cluster}"),
            format!("It has {} here and {} there.", shape(*here), shape(*there)),
            match here.min(there) {
                0 => format!(
                    "Delete the topic in one of the clusters, and create it like the other's. {retry}"
                ),
                _ => format!(
                    "Add partitions where there are fewer, until both have {}. {retry}",
                    here.max(there)
                ),
            },
        ),
        other => (
            "replicator-disconnected",
            format!("The replicator to {cluster} is disconnected"),
            match other {
                Some(RemoteSide::Unreachable(why)) => {
                    format!("{cluster} does not answer pulsarscope either. {}", sentence(why))
                }
                Some(RemoteSide::NotRead(why)) => {
                    format!("It could not be checked there. {}", sentence(why))
                }
                Some(_) => format!("{cluster} answers pulsarscope, and nothing there explains it."),
                None => format!(
                    "{cluster} is not in pulsarscope's configuration, so nothing was checked there."
                ),
            },
            format!(
                "Check that {cluster} is up, that the brokers reach its service URL with their credentials, and that the topic there has the same partitions and is below its quota. Brokers use a cluster's old URL until they restart."
            ),
        ),
    };
    Finding::new(code, Severity::Danger, headline, format!("{waiting} {why}"), fix)
}

/// Subscriptions that the policy wants replicated, and that nothing has marked.
pub fn unenforced(case: &Case<'_>) -> Vec<Finding> {
    let policy = case.settings.explain(replication::KEY).ok();
    let Some(policy) = policy.filter(replication::forces) else { return Vec::new() };
    let replicated = case.looks.iter().filter(|(look, _)| !look.stats.replication.is_empty());
    let unmarked: BTreeSet<String> = replicated
        .flat_map(|(look, _)| &look.stats.subscriptions)
        .filter(|(name, own)| {
            own.is_durable == Some(true)
                && own.is_replicated == Some(false)
                && !is_internal_cursor(name)
        })
        .map(|(name, _)| name.clone())
        .collect();
    if unmarked.is_empty() || !case.settings.enforcer.is_pulsarscope() {
        return Vec::new();
    }
    let finding = Finding::new(
        "replication-not-enforced",
        Severity::Warning,
        "Nothing enforces its subscription replication",
        format!(
            "The policy on {} requires it, but a failover would lose the position of {}.",
            replication::decider(&policy),
            short_list(&Vec::from_iter(unmarked))
        ),
        "Mark them now. To keep up with later ones, run the gateway with --reconcile.",
    );
    vec![finding.mended_by(Remedy::Reconcile)]
}
