//! Why a subscription is stuck, from two looks at its topic and the policies in force.

mod causes;
mod quota;
mod wording;

use super::stats::{InternalStats, TopicStats, is_internal_cursor};
use crate::TopicName;
use crate::policy::{Level, Settings};
use causes::{Cause, Evidence};
use serde::Serialize;
use std::collections::BTreeMap;

/// Two looks closer than this cannot tell a stall from a pause.
pub const MIN_GAP_MS: u64 = 5000;

/// A topic, or one partition, at one instant.
#[derive(Clone, Debug)]
pub struct Look {
    pub name: TopicName,
    pub at: u64,
    pub stats: TopicStats,
    pub internal: Option<InternalStats>,
}

pub struct Case<'a> {
    pub topic: &'a TopicName,
    /// Each partition that was looked at, and an earlier look at it.
    pub looks: Vec<(&'a Look, Option<&'a Look>)>,
    /// All the topic's partitions; 1 if it has none.
    pub partitions: usize,
    /// Whether some that seem troubled too were not looked at.
    pub sampled: bool,
    pub settings: &'a Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Danger,
    Warning,
    Note,
}

/// What the console can do about a finding.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "action")]
pub enum Remedy {
    /// Unload the subscription on this topic or partition.
    Unload {
        topic: TopicName,
    },
    ChangePolicy {
        policy: &'static str,
        #[serde(skip)]
        level: Level,
    },
    Rebalance {
        by: &'static str,
    },
    Explain {
        policy: &'static str,
    },
    ShowBundle {
        range: crate::BundleRange,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// A stable name for the kind of finding.
    pub code: &'static str,
    pub severity: Severity,
    pub namespace: Option<crate::NamespaceName>,
    pub topic: Option<TopicName>,
    pub subscription: Option<String>,
    /// Those that it holds for; empty if the topic has none.
    pub partitions: Vec<u32>,
    pub headline: String,
    pub evidence: String,
    pub fix: String,
    pub remedy: Option<Remedy>,
    /// Unacknowledged entries.
    pub backlog: u64,
    /// Until the backlog quota is reached, at the present growth.
    pub quota_in_seconds: Option<u64>,
}

impl Finding {
    pub const CANNOT_TELL: &str = "cannot-tell-yet";

    pub fn new(
        code: &'static str,
        severity: Severity,
        headline: impl Into<String>,
        evidence: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        let (namespace, topic, subscription, partitions, remedy, quota_in_seconds) =
            Default::default();
        let (headline, evidence, fix) = (headline.into(), evidence.into(), fix.into());
        Self {
            code,
            severity,
            namespace,
            topic,
            subscription,
            partitions,
            headline,
            evidence,
            fix,
            remedy,
            backlog: 0,
            quota_in_seconds,
        }
    }

    pub fn about(self, topic: &TopicName) -> Self {
        Self { namespace: Some(topic.namespace().clone()), topic: Some(topic.clone()), ..self }
    }

    /// Sorts the worst first.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.severity, self.quota_in_seconds.unwrap_or(u64::MAX), std::cmp::Reverse(self.backlog))
    }
}

/// One finding for each subscription and cause, and for each quota that bites. The worst come first.
pub fn diagnose(case: &Case<'_>) -> Vec<Finding> {
    let mut groups: BTreeMap<(&str, Cause), Vec<Evidence<'_>>> = BTreeMap::new();
    for (look, earlier) in &case.looks {
        for (name, own) in
            look.stats.subscriptions.iter().filter(|(name, _)| !is_internal_cursor(name))
        {
            let evidence = Evidence::new(case.settings, name, own, look, *earlier);
            if let Some(cause) = causes::cause(&evidence) {
                groups.entry((name, cause)).or_default().push(evidence);
            }
        }
    }
    let pressure = quota::Pressure::worst(case);
    let mut findings: Vec<Finding> =
        groups.iter().filter_map(|((_, cause), all)| wording::finding(case, *cause, all)).collect();
    if let Some(pressure) = &pressure {
        let laggards = findings
            .iter_mut()
            .filter(|finding| finding.subscription.as_deref() == Some(pressure.laggard));
        laggards.for_each(|finding| finding.quota_in_seconds = pressure.seconds_left);
    }
    findings.extend(pressure.and_then(|pressure| pressure.finding(case)));
    findings.sort_by_key(Finding::rank);
    findings
}
