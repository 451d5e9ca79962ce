//! The result of resolution.

use super::shared_limits::SharedLimit;
use super::spec::{Policy, Shape};
use crate::internal::version::Version;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

/// A place where a policy can be set. Earlier ones take precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Level {
    /// The topic's value in this cluster.
    TopicLocal,
    /// The topic's value in all the namespace's clusters.
    TopicGlobal,
    /// The namespace's policies.
    Namespace,
    /// The configuration of the broker that owns the topic.
    Broker,
}

impl Level {
    #[doc(hidden)]
    pub const ALL: [Self; 4] = [Self::TopicLocal, Self::TopicGlobal, Self::Namespace, Self::Broker];

    #[doc(hidden)]
    pub fn key(self) -> &'static str {
        Source::from(self).key()
    }

    #[doc(hidden)]
    pub fn is_topic(self) -> bool {
        self < Self::Namespace
    }

    /// Whose value it is, within a sentence.
    #[doc(hidden)]
    pub fn value_name(self) -> &'static str {
        match self {
            Self::TopicLocal => "the topic's own value",
            Self::TopicGlobal => "the topic's global value",
            Self::Namespace => "the namespace's value",
            Self::Broker => "the broker's default",
        }
    }
}

/// Where an enforced value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Source {
    /// The topic's value in this cluster.
    TopicLocal,
    /// The topic's global value.
    TopicGlobal,
    /// The namespace.
    Namespace,
    /// The broker's configuration.
    Broker,
    /// Fields from more than one level.
    Merged,
    /// A rule of Pulsar's own, as for system topics.
    System,
    /// A level that could win was not read.
    Unknown,
}

impl Source {
    /// The name in JSON output, such as `topic-local`.
    pub fn key(self) -> &'static str {
        self.names().0
    }

    #[doc(hidden)]
    pub fn label(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::TopicLocal => ("topic-local", "Topic"),
            Self::TopicGlobal => ("topic-global", "Topic, global"),
            Self::Namespace => ("namespace", "Namespace"),
            Self::Broker => ("broker", "Broker"),
            Self::Merged => ("merged", "Merged"),
            Self::System => ("system", "Pulsar"),
            Self::Unknown => ("unknown", "Unknown"),
        }
    }
}

impl From<Level> for Source {
    fn from(level: Level) -> Self {
        match level {
            Level::TopicLocal => Self::TopicLocal,
            Level::TopicGlobal => Self::TopicGlobal,
            Level::Namespace => Self::Namespace,
            Level::Broker => Self::Broker,
        }
    }
}

/// What became of one level's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    InForce,
    /// It supplies some of the fields.
    Merged,
    /// In force, unless a level before it that could not be read is set.
    Presumed,
    Hidden,
    Ignored,
    Unset,
    Unreadable,
    Absent,
}

impl Standing {
    pub fn key(self) -> &'static str {
        self.names().0
    }

    pub fn label(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::InForce => ("in-force", "in force"),
            Self::Merged => ("merged", "partly in force"),
            Self::Presumed => ("presumed", "in force unless overridden"),
            Self::Hidden => ("hidden", "hidden"),
            Self::Ignored => ("ignored", "ignored"),
            Self::Unset => ("unset", "not set"),
            Self::Unreadable => ("unreadable", "not read"),
            Self::Absent => ("absent", "not available"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct LevelReport {
    pub level: Level,
    /// Whether this is one subscription's entry in the topic's record.
    pub of_subscription: bool,
    pub standing: Standing,
    pub value: Option<Value>,
    /// Why it is ignored, unreadable or absent.
    pub reason: Option<String>,
}

impl LevelReport {
    pub fn label(&self) -> &'static str {
        match (self.level, self.of_subscription) {
            (Level::TopicLocal, true) => "Subscription, this cluster",
            (Level::TopicGlobal, true) => "Subscription, global",
            (Level::TopicLocal, false) => "Topic, this cluster",
            (level, _) => Source::from(level).label(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Danger,
    Warning,
}

/// A setting that defeats its purpose.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// A stable name for the kind of finding.
    pub code: &'static str,
    pub severity: Severity,
    pub headline: String,
    pub detail: String,
}

/// The value that a broker enforces for one policy, and where it comes from. It serializes as an
/// entry of `pulsarscope explain --output json`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    #[doc(hidden)]
    pub policy: &'static Policy,
    #[doc(hidden)]
    pub subscription: Option<String>,
    /// The value that the levels that were read lead to, and its source.
    #[doc(hidden)]
    pub outcome: Option<(Value, Source)>,
    /// Whether every level that could change the outcome was read.
    #[doc(hidden)]
    pub certain: bool,
    /// The outcome in human units.
    #[doc(hidden)]
    pub text: String,
    pub(super) sentence: String,
    #[doc(hidden)]
    pub levels: Vec<LevelReport>,
    #[doc(hidden)]
    pub findings: Vec<Finding>,
    /// The release that brings the policy, if the broker is older.
    #[doc(hidden)]
    pub needs: Option<Version>,
    /// Such as ` per partition`, or empty.
    pub(super) per_part: &'static str,
    #[doc(hidden)]
    pub shared_limits: Vec<SharedLimit>,
}

impl Explanation {
    /// The policy's key, such as `message-ttl`.
    pub fn key(&self) -> &'static str {
        self.policy.key
    }

    /// What is enforced, in the JSON of Pulsar's topic route. `None` if the source is unknown, or
    /// the broker's release does not have the policy.
    pub fn value(&self) -> Option<&Value> {
        self.outcome.as_ref().filter(|_| self.certain).map(|(value, _)| value)
    }

    /// Where the value comes from.
    pub fn source(&self) -> Source {
        match &self.outcome {
            _ if self.needs.is_some() => Source::System,
            Some((_, source)) if self.certain => *source,
            _ => Source::Unknown,
        }
    }

    /// A plain sentence or two. The wording may change between releases.
    pub fn sentence(&self) -> &str {
        &self.sentence
    }

    #[doc(hidden)]
    pub fn title(&self) -> String {
        match &self.subscription {
            Some(name) => format!("Dispatch rate of {name}"),
            None => self.policy.title.to_owned(),
        }
    }

    /// Whether the topic or the namespace sets it, other than the cluster list that every
    /// namespace must have.
    #[doc(hidden)]
    pub fn is_overridden(&self) -> bool {
        let obligatory =
            |level: Level| level == Level::Namespace && self.key() == "replication-clusters";
        self.levels.iter().any(|report| {
            report.value.is_some() && report.level != Level::Broker && !obligatory(report.level)
        })
    }

    /// What the winner hides, in a few words.
    #[doc(hidden)]
    pub fn hides(&self) -> Option<String> {
        let hidden = self.levels.iter().find(|report| report.standing == Standing::Hidden)?;
        Some(format!("hides {}: {}", hidden.level.value_name(), self.level_text(hidden)?))
    }

    /// A level's value in human units.
    #[doc(hidden)]
    pub fn level_text(&self, report: &LevelReport) -> Option<String> {
        let value = report.value.as_ref()?;
        let literal = super::wording::literal(self.policy, value)
            .filter(|_| report.level != Level::Broker || self.policy.shape == Shape::Retention);
        Some(literal.unwrap_or_else(|| super::wording::describe(self.policy, value)))
    }

    fn to_json(&self) -> Value {
        let level = |report: &LevelReport| {
            json!({
                "level": report.level.key(),
                "ofSubscription": report.of_subscription,
                "status": report.standing.key(),
                "value": report.value,
                "reason": report.reason,
            })
        };
        let finding = |finding: &Finding| {
            let severity = if finding.severity == Severity::Danger { "danger" } else { "warning" };
            json!({"code": finding.code, "severity": severity, "headline": finding.headline, "detail": finding.detail})
        };
        let presumed = self.outcome.as_ref().filter(|_| !self.certain);
        json!({
            "key": self.key(),
            "subscription": self.subscription,
            "value": self.value(),
            "source": self.source().key(),
            "explanation": self.sentence,
            "needs": self.needs.map(Version::short),
            "sharedLimits": self.shared_limits.iter().map(SharedLimit::to_json).collect::<Vec<_>>(),
            "presumed": presumed.map(|(value, source)| json!({"value": value, "source": source.key()})),
            "levels": self.levels.iter().map(level).collect::<Vec<_>>(),
            "findings": self.findings.iter().map(finding).collect::<Vec<_>>(),
        })
    }
}

impl Serialize for Explanation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}
