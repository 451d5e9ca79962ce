//! Something that needs attention: its cause, its evidence, and the smallest fix.

use super::TransactionId;
use crate::internal::functions::FunctionName;
use crate::internal::policy::text;
use crate::policy::{Level, NamespacePolicies};
use crate::{BundleRange, NamespaceName, TopicName};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Danger,
    Warning,
    Note,
}

/// Where on a message's path a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Brokers,
    Bookies,
    Replication,
    Producers,
    Consumers,
    /// With sources and sinks.
    Functions,
    /// A policy that defeats its purpose.
    Policies,
}

impl Stage {
    pub const PATH: [Self; 5] =
        [Self::Brokers, Self::Bookies, Self::Replication, Self::Producers, Self::Consumers];

    pub fn key(self) -> &'static str {
        match self {
            Self::Brokers => "brokers",
            Self::Bookies => "bookies",
            Self::Replication => "replication",
            Self::Producers => "producers",
            Self::Consumers => "consumers",
            Self::Functions => "functions",
            Self::Policies => "policies",
        }
    }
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
    ChangeResourceGroup {
        name: String,
    },
    ChangeSetting {
        key: &'static str,
    },
    AbortTransaction {
        transaction: TransactionId,
    },
    /// At the earliest message, so that it keeps them all.
    CreateSubscription,
    Reconcile,
    Rebalance {
        by: &'static str,
    },
    Explain {
        policy: &'static str,
    },
    ShowBundle {
        range: BundleRange,
    },
    StartFunction,
    ShowFunction,
    ShowMessages,
    ShowDeadLetters,
    ShowPartitions,
    ShowBookies,
    ShowVersions,
    ShowDifferingSettings,
}

/// The namespace properties that say who to call.
#[derive(Clone, Debug, PartialEq)]
pub struct ContactKeys {
    pub owner: String,
    pub runbook: String,
}

impl Default for ContactKeys {
    fn default() -> Self {
        Self { owner: "owner".to_owned(), runbook: "runbook".to_owned() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Contact {
    pub owner: Option<String>,
    pub runbook: Option<String>,
}

impl Contact {
    pub fn of(policies: &NamespacePolicies, keys: &ContactKeys) -> Self {
        let properties = policies.field("properties");
        let value = |key: &str| {
            Some(text(properties, key).trim().to_owned()).filter(|value| !value.is_empty())
        };
        Self { owner: value(&keys.owner), runbook: value(&keys.runbook) }
    }

    /// Anyone who may set a property chooses it, so only a web address becomes a link.
    pub fn runbook_url(&self) -> Option<&str> {
        let is_web = |url: &&str| url.starts_with("https://") || url.starts_with("http://");
        self.runbook.as_deref().filter(is_web)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// A stable name for the kind of finding.
    pub code: &'static str,
    pub severity: Severity,
    pub stage: Stage,
    pub namespace: Option<NamespaceName>,
    pub topic: Option<TopicName>,
    pub subscription: Option<String>,
    /// The cluster that it replicates to.
    pub remote: Option<String>,
    /// The broker or bookie that it is about.
    pub server: Option<String>,
    /// The function that it is about, or that its subscription belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<FunctionName>,
    /// Those that it holds for, or a scalable topic's segments; empty if the topic has none.
    pub partitions: Vec<u32>,
    pub headline: String,
    pub evidence: String,
    pub fix: String,
    pub remedy: Option<Remedy>,
    #[serde(flatten)]
    pub contact: Contact,
    /// Unacknowledged entries.
    pub backlog: u64,
    /// How many of them are not due yet.
    pub delayed: u64,
    /// The age of the first of them.
    pub oldest_seconds: Option<u64>,
    /// Until the backlog quota is reached, at the present growth.
    pub quota_in_seconds: Option<u64>,
    /// Whether a backlog quota holds or refuses its topic's producers.
    #[serde(skip)]
    pub stops_producers: bool,
    /// When the gateway first saw it.
    #[serde(skip)]
    pub since: Option<u64>,
    /// When it last did, if its topic cannot be looked at any more.
    #[serde(skip)]
    pub last_seen: Option<u64>,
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
        Self {
            code,
            severity,
            stage: Stage::Consumers,
            namespace: None,
            topic: None,
            subscription: None,
            remote: None,
            server: None,
            function: None,
            partitions: Vec::new(),
            headline: headline.into(),
            evidence: evidence.into(),
            fix: fix.into(),
            remedy: None,
            contact: Contact::default(),
            backlog: 0,
            delayed: 0,
            oldest_seconds: None,
            quota_in_seconds: None,
            stops_producers: false,
            since: None,
            last_seen: None,
        }
    }

    pub fn about(self, topic: &TopicName) -> Self {
        Self { namespace: Some(topic.namespace().clone()), topic: Some(topic.clone()), ..self }
    }

    pub fn at(self, stage: Stage) -> Self {
        Self { stage, ..self }
    }

    pub fn on_server(self, id: &str) -> Self {
        Self { server: Some(id.to_owned()), ..self }
    }

    pub fn mended_by(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    /// What it is about, as short as is clear. Empty for the cluster.
    pub fn subject(&self) -> String {
        let topic =
            self.topic.as_ref().map(|own| format!("{}/{}", own.namespace(), own.local_name()));
        match (topic, &self.subscription, &self.remote) {
            (Some(topic), Some(name), _) => format!("{name} on {topic}"),
            (Some(topic), _, Some(remote)) => format!("{topic} to {remote}"),
            (Some(topic), ..) => topic,
            _ => {
                let namespace = self.namespace.as_ref().map(ToString::to_string);
                let function = self.function.as_ref().map(ToString::to_string);
                function.or(self.server.clone()).or(namespace).unwrap_or_default()
            }
        }
    }

    /// The same for as long as the trouble lasts.
    pub fn key(&self) -> String {
        format!("{} {}", self.code, self.subject()).trim_end().to_owned()
    }

    /// Whether it is more than a note.
    pub fn is_problem(&self) -> bool {
        self.severity <= Severity::Warning
    }

    /// Sorts the worst first.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.severity, self.quota_in_seconds.unwrap_or(u64::MAX), std::cmp::Reverse(self.backlog))
    }
}
