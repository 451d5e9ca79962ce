//! Whether a subscription's position would survive a failover to another cluster.

use super::replication::{decider, forces};
use super::{Explanation, Source};
use crate::internal::units::{entries, list, plural};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hazard {
    NotMarked,
    OneCluster,
    ReplicatorDisconnected,
    FeatureOff,
    ReplicationBehind,
    AbsentThere,
}

impl Hazard {
    pub fn label(self) -> &'static str {
        match self {
            Self::NotMarked => "not marked",
            Self::OneCluster => "one cluster only",
            Self::ReplicatorDisconnected => "replicator disconnected",
            Self::FeatureOff => "off on the broker",
            Self::ReplicationBehind => "replication behind",
            Self::AbsentThere => "absent on the other side",
        }
    }
}

/// What the loaded partitions say about one durable subscription.
#[derive(Clone, Debug, Default)]
pub struct Sighted {
    pub partitions: usize,
    pub marked: usize,
    /// Partitions with no replicator.
    pub alone: usize,
    /// Clusters to which some partition's replicator is not connected.
    pub disconnected: BTreeSet<String>,
    /// The entries that wait for each cluster, where they are more than those on their way.
    pub behind: BTreeMap<String, u64>,
    /// The clusters that were asked, and lack it on some partition.
    pub absent_in: BTreeSet<String>,
    /// The clusters that were not asked.
    pub unasked: BTreeSet<String>,
    /// An owner with `enableReplicatedSubscriptions=false`.
    pub feature_off_at: Option<String>,
}

impl Sighted {
    pub fn is_marked(&self) -> bool {
        self.marked == self.partitions
    }

    pub fn hazards(&self) -> Vec<Hazard> {
        let all = [
            (!self.is_marked(), Hazard::NotMarked),
            (self.alone > 0, Hazard::OneCluster),
            (!self.disconnected.is_empty(), Hazard::ReplicatorDisconnected),
            (self.feature_off_at.is_some(), Hazard::FeatureOff),
            (!self.behind.is_empty(), Hazard::ReplicationBehind),
            (self.is_marked() && !self.absent_in.is_empty(), Hazard::AbsentThere),
        ];
        all.into_iter().filter(|(holds, _)| *holds).map(|(_, hazard)| hazard).collect()
    }

    /// Whether a policy of true on the namespace would mark it to some purpose. A false on the
    /// topic or namespace is someone's decision, and stands.
    pub fn is_fixable(&self, policy: &Explanation) -> bool {
        let declined =
            !forces(policy) && matches!(policy.source(), Source::TopicLocal | Source::Namespace);
        !self.is_marked() && self.alone == 0 && self.feature_off_at.is_none() && !declined
    }

    /// Why it is replicated or not, as far as can be known, and what else stands in the way.
    pub fn why(&self, policy: &Explanation) -> String {
        let level = decider(policy);
        let mut sentences = vec![match (self.marked, policy.source()) {
            _ if self.is_marked() && forces(policy) => format!("The policy on {level} requires it."),
            _ if self.is_marked() => {
                "A consumer, an administrator or an earlier policy marked it; Pulsar does not record which."
                    .to_owned()
            }
            (marked @ 1.., _) => {
                format!("It is marked on only {marked} of {}.", plural(self.partitions, "partition"))
            }
            _ if forces(policy) => {
                format!("The policy on {level} requires it, but has not been applied to it.")
            }
            (_, Source::Unknown) => "No consumer asked for it, and the policy is not known.".to_owned(),
            (_, Source::System) => "No consumer asked for it, and no policy is set.".to_owned(),
            _ => format!("No consumer asked for it, and the policy on {level} is off."),
        }];
        if self.alone > 0 {
            sentences.push("The topic is not replicated to another cluster.".to_owned());
        }
        if !self.disconnected.is_empty() {
            sentences.push(format!(
                "The replicator to {} is not connected.",
                list(&Vec::from_iter(self.disconnected.clone()))
            ));
        }
        for (cluster, waiting) in &self.behind {
            sentences.push(format!("Not yet in {cluster}: {}.", entries(*waiting)));
        }
        let named = |clusters: &BTreeSet<String>| list(&Vec::from_iter(clusters.clone()));
        if self.is_marked() && !self.absent_in.is_empty() {
            sentences.push(format!(
                "It does not exist in {} yet; Pulsar creates it there once a consumer's acknowledgement passes a snapshot.",
                named(&self.absent_in)
            ));
        }
        if self.is_marked() && !self.unasked.is_empty() {
            sentences.push(format!("It was not looked for in {}.", named(&self.unasked)));
        }
        sentences.extend(
            self.feature_off_at
                .iter()
                .map(|broker| format!("{broker} has enableReplicatedSubscriptions=false.")),
        );
        sentences.join(" ")
    }
}
