//! What an older Pulsar lacks or does otherwise: a policy, one of its levels, or one of its fields.

use super::spec::{Merge, Policy, Setting};
use super::{Level, Settings};
use crate::internal::version::Version;
use serde_json::Value;

/// Something that Pulsar does otherwise from some releases on.
pub struct Behaviour {
    /// A policy's key, or the words for a kind of them.
    pub subject: &'static str,
    /// The first release with it on each line.
    pub since: &'static [Version],
    pub afterwards: &'static str,
    pub source: &'static str,
}

pub const SEPARATE_SCOPES: Behaviour = Behaviour {
    subject: "global policies",
    since: &[Version(3, 0, 12), Version(3, 3, 7), Version(4, 0, 5), Version(4, 1, 0)],
    afterwards: "A topic's local value beats its global one. Before, the record that was written last replaced the other.",
    source: "https://github.com/apache/pulsar/pull/24254",
};

pub const LASTING_GLOBALS: Behaviour = Behaviour {
    subject: "global policies",
    since: &[Version(3, 0, 13), Version(3, 3, 8), Version(4, 0, 6), Version(4, 1, 0)],
    afterwards: "A topic keeps its global values when it is unloaded, so some that were forgotten come back.",
    source: "https://github.com/apache/pulsar/pull/24279",
};

const ONE_PUBLISH_LIMITER: Behaviour = Behaviour {
    subject: "resource-group",
    since: &[Version(3, 2, 0)],
    afterwards: "A resource group's publish rate always holds. Before, preciseTopicPublishRateLimiterEnable=true switched it off.",
    source: "https://github.com/apache/pulsar/blob/master/pip/pip-322.md",
};

const GLOBALS_REACH_LEDGERS: Behaviour = Behaviour {
    subject: "global policies",
    since: &[Version(2, 10, 6), Version(2, 11, 3), Version(3, 0, 2), Version(3, 1, 2)],
    afterwards: "Global values of retention, persistence and offloading count. Before, they were stored and ignored.",
    source: "https://github.com/apache/pulsar/pull/21445",
};

const SNAPSHOTS_FOR_ALL: Behaviour = Behaviour {
    subject: "deduplication-snapshot-interval",
    since: &[Version(2, 10, 7), Version(3, 0, 5), Version(3, 2, 3)],
    afterwards: "The interval holds wherever deduplication is on. Before, it needed brokerDeduplicationEnabled=true.",
    source: "https://github.com/apache/pulsar/pull/22479",
};

pub const BEHAVIOURS: &[Behaviour] = &[
    SEPARATE_SCOPES,
    LASTING_GLOBALS,
    ONE_PUBLISH_LIMITER,
    GLOBALS_REACH_LEDGERS,
    SNAPSHOTS_FOR_ALL,
];

impl Policy {
    /// The first release in which a level can hold this policy. `None` if it has no such level.
    fn first_release_at(&self, level: Level) -> Option<Version> {
        match level {
            Level::TopicLocal => Some(self.topic?.since),
            Level::TopicGlobal => Some(*self.topic?.global?.first().unwrap_or(&self.topic?.since)),
            Level::Namespace => Some(self.namespace?.since),
            Level::Broker => Some(self.broker.first()?.since),
        }
    }

    /// The first release that has the policy at any level.
    pub fn first_release(&self) -> Version {
        let levels = Level::ALL.into_iter().filter_map(|level| self.first_release_at(level));
        levels.min().unwrap_or(Version::ANY)
    }
}

/// A broker whose version is not known is taken to have everything.
impl Settings {
    #[doc(hidden)]
    pub fn predates(&self, release: Version) -> bool {
        self.version.is_some_and(|version| version < release)
    }

    /// A clause, if the broker would store the value and then fail on it.
    pub(super) fn why_unloadable(&self, policy: &Policy, value: &Value) -> Option<String> {
        let Merge::BrokerFills(name) = policy.merge else { return None };
        let is_negative = value.get(name).and_then(Value::as_f64).is_some_and(|rate| rate < 0.0);
        (is_negative && self.predates(Version(4, 1, 0))).then(|| {
            "before 4.1, Pulsar stores a negative `mark-delete-rate` and then cannot load the topic; give 0 or more".to_owned()
        })
    }

    /// A clause about `what`, if the broker is older than the release that brought it.
    #[doc(hidden)]
    pub fn needs(&self, what: &str, release: Version) -> Option<String> {
        let version = self.version.filter(|version| *version < release)?;
        Some(format!("{what} needs Pulsar {}, and this broker runs {version}", release.short()))
    }

    /// Why this release stores a level's value and does not enforce it.
    pub(super) fn ignores(&self, key: &str, level: Level) -> Option<String> {
        let version = self.version?;
        let broker_is = |key, on| self.broker.as_ref().is_ok_and(|broker| broker.is_on(key) == on);
        let (behaviour, what) = match key {
            "retention" | "persistence" | "offload-policies" if level == Level::TopicGlobal => {
                (GLOBALS_REACH_LEDGERS, "a global value of this policy")
            }
            "resource-group" if broker_is("preciseTopicPublishRateLimiterEnable", true) => {
                (ONE_PUBLISH_LIMITER, "it while preciseTopicPublishRateLimiterEnable=true")
            }
            "deduplication-snapshot-interval" if broker_is("brokerDeduplicationEnabled", false) => {
                (SNAPSHOTS_FOR_ALL, "it while brokerDeduplicationEnabled=false")
            }
            _ => return None,
        };
        (!version.has(behaviour.since))
            .then(|| format!("Pulsar {version} does not enforce {what} ({})", behaviour.source))
    }

    pub(super) fn lacks_policy(&self, policy: &Policy) -> Option<String> {
        self.needs("this policy", policy.first_release())
    }

    pub(super) fn lacks_level(&self, policy: &Policy, level: Level) -> Option<String> {
        let release = policy.first_release_at(level)?;
        let what = match level {
            _ if release == policy.first_release() => "this policy",
            Level::TopicLocal => "setting this on a topic",
            Level::TopicGlobal => "a global value of this policy",
            Level::Namespace => "setting this on a namespace",
            Level::Broker => "a broker's default for this policy",
        };
        self.needs(what, release)
    }

    /// The settings whose fields this broker's values do not have.
    #[doc(hidden)]
    pub fn lacking_fields(&self, policy: &Policy) -> Vec<&'static Setting> {
        let lacking =
            |setting: &&Setting| !setting.field.is_empty() && self.predates(setting.since);
        policy.broker.iter().filter(lacking).collect()
    }
}
