//! What is set at each level: the input of resolution.

use super::catalogue::{self, CATALOGUE};
use super::replication::{self, Enforcer};
use super::spec::{Merge, Place, Policy};
use super::{
    BrokerConfig, Explanation, Level, NamespacePolicies, PolicyError, findings, resolve,
    shared_limits,
};
use crate::internal::secrets;
use crate::internal::version::Version;
use crate::{NamespaceName, TopicName};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// What one level says about one policy.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Reading {
    Set(Value),
    #[default]
    Unset,
    /// Pulsar gives the same answer for both.
    FalseOrUnset,
    /// It may be set, but could not be read, for this reason.
    Unreadable(String),
    /// It cannot be set, for this reason.
    Absent(String),
}

impl Reading {
    /// Takes each of Pulsar's ways to say "unset" as that.
    pub fn of(value: Value) -> Self {
        let unset =
            value.is_null() || value == json!([]) || value == json!({}) || value == "UNDEFINED";
        if unset { Self::Unset } else { Self::Set(value) }
    }

    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Set(value) => Some(value),
            _ => None,
        }
    }
}

/// A topic's own two records.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TopicLevels {
    pub values: BTreeMap<(&'static str, Level), Reading>,
    /// The reading of whatever `values` lacks.
    pub otherwise: Reading,
    /// The local and global dispatch rate of each subscription that was checked.
    pub subscriptions: BTreeMap<String, [Reading; 2]>,
    /// Why some subscriptions were not checked.
    pub unchecked_subscriptions: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Topic(TopicName),
    /// Any topic in it that sets nothing itself.
    Namespace(NamespaceName),
}

impl Subject {
    pub fn namespace(&self) -> &NamespaceName {
        match self {
            Self::Topic(topic) => topic.namespace(),
            Self::Namespace(namespace) => namespace,
        }
    }

    pub fn topic(&self) -> Option<&TopicName> {
        match self {
            Self::Topic(topic) => Some(topic),
            Self::Namespace(_) => None,
        }
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Topic(topic) => topic.fmt(f),
            Self::Namespace(namespace) => namespace.fmt(f),
        }
    }
}

/// What is set for one topic, at every level.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    #[doc(hidden)]
    pub subject: Subject,
    #[doc(hidden)]
    pub topic: TopicLevels,
    /// The error says why the level could not be read.
    #[doc(hidden)]
    pub namespace: Result<NamespacePolicies, String>,
    #[doc(hidden)]
    pub broker: Result<BrokerConfig, String>,
    /// Why a local policy of the namespace could not be read, by its key.
    #[doc(hidden)]
    pub unread_local: BTreeMap<&'static str, String>,
    /// Defaults that `applied` gave away although the configuration could not be read.
    #[doc(hidden)]
    pub inferred_defaults: BTreeMap<&'static str, Value>,
    #[doc(hidden)]
    pub cluster: Option<String>,
    #[doc(hidden)]
    pub version: Option<Version>,
    #[doc(hidden)]
    pub partitioned: bool,
    #[doc(hidden)]
    pub enforcer: Enforcer,
    /// The resource group that the namespace names; null if there is no such group.
    #[doc(hidden)]
    pub resource_group: Result<Value, String>,
}

impl Settings {
    /// A topic that sets nothing itself. The namespace and the broker count as not read until
    /// they are given. A partition's or a segment's name stands for its topic.
    pub fn new(topic: TopicName) -> Self {
        Self {
            partitioned: topic.partition_index().is_some(),
            ..Self::of(Subject::Topic(topic.base()))
        }
    }

    #[doc(hidden)]
    pub fn of(subject: Subject) -> Self {
        Self {
            subject,
            topic: TopicLevels::default(),
            namespace: Err("the namespace's policies were not given".to_owned()),
            broker: Err("the broker's configuration was not given".to_owned()),
            unread_local: BTreeMap::new(),
            inferred_defaults: BTreeMap::new(),
            cluster: None,
            version: None,
            partitioned: false,
            enforcer: Enforcer::default(),
            resource_group: Err("the resource group was not given".to_owned()),
        }
    }

    /// Gives the broker level.
    #[must_use]
    pub fn with_broker(self, config: BrokerConfig) -> Self {
        let named = config.get("clusterName").as_str().map(str::to_owned);
        Self { cluster: self.cluster.or(named), broker: Ok(config), ..self }
    }

    /// Gives the namespace level.
    #[must_use]
    pub fn with_namespace(self, policies: NamespacePolicies) -> Self {
        Self { namespace: Ok(policies), ..self }
    }

    /// Names the cluster, by which namespaces keep their rates. Otherwise it is the broker's
    /// `clusterName`.
    #[must_use]
    pub fn with_cluster(self, name: &str) -> Self {
        Self { cluster: Some(name.to_owned()), ..self }
    }

    /// Sets one of the topic's own values, in the JSON of Pulsar's topic route.
    pub fn with_topic_value(
        mut self,
        level: Level,
        key: &str,
        mut value: Value,
    ) -> Result<Self, PolicyError> {
        let policy = catalogue::find(key)?;
        let exists = (level == Level::TopicLocal && policy.topic.is_some())
            || (level == Level::TopicGlobal && policy.has_global());
        if !exists || matches!(policy.merge, Merge::Subscription(_)) {
            return Err(PolicyError(format!(
                "a topic keeps no `{key}` at the level `{}`",
                level.key()
            )));
        }
        policy.shape.check(&value).map_err(|problem| PolicyError(format!("`{key}` {problem}")))?;
        secrets::redact(&mut value);
        self.topic.values.insert((policy.key, level), Reading::of(value));
        Ok(self)
    }

    /// Explains the policy with this key; see [`keys`](super::keys).
    pub fn explain(&self, key: &str) -> Result<Explanation, PolicyError> {
        Ok(self.explain_one(catalogue::find(key)?, None))
    }

    /// Explains every policy. A subscription with its own dispatch rate has an entry of its own.
    pub fn explain_all(&self) -> Vec<Explanation> {
        let mut all = Vec::new();
        for policy in CATALOGUE {
            let has_own_rate = |(_, readings): &(&String, &[Reading; 2])| {
                matches!(policy.merge, Merge::Subscription(_))
                    && readings.iter().any(|r| r.value().is_some())
            };
            let own: Vec<&String> = self
                .topic
                .subscriptions
                .iter()
                .filter(has_own_rate)
                .map(|(name, _)| name)
                .collect();
            all.extend(own.iter().map(|name| self.explain_one(policy, Some(name))));
            let topics_only = policy.namespace.is_none() && policy.broker.is_empty();
            if own.is_empty() && (self.subject.topic().is_some() || !topics_only) {
                all.push(self.explain_one(policy, None));
            }
        }
        all
    }

    #[doc(hidden)]
    pub fn explain_one(&self, policy: &'static Policy, subscription: Option<&str>) -> Explanation {
        let mut explanation = resolve::resolve(self, policy, subscription);
        explanation.findings = findings::about(self, &explanation);
        shared_limits::add(self, &mut explanation);
        explanation
    }

    /// What a level says about a policy. `None` if Pulsar has no such level for it.
    #[doc(hidden)]
    pub fn reading(&self, policy: &Policy, level: Level) -> Option<Reading> {
        let reading = self.reading_if_released(policy, level)?;
        Some(self.lacks_level(policy, level).map_or(reading, Reading::Absent))
    }

    fn reading_if_released(&self, policy: &Policy, level: Level) -> Option<Reading> {
        match level {
            _ if policy.key == replication::KEY && self.enforcer != Enforcer::Broker => {
                replication::reading(self, policy, level)
            }
            Level::TopicLocal | Level::TopicGlobal => self.topic_reading(policy, level),
            Level::Namespace => policy.namespace.map(|_| self.namespace_reading(policy)),
            Level::Broker if policy.broker.is_empty() => None,
            Level::Broker => match (&self.broker, self.inferred_defaults.get(policy.key)) {
                (Ok(broker), _) => broker.value(policy).map(|value| match value {
                    Value::Null => Reading::Unset,
                    value => Reading::Set(value),
                }),
                (Err(_), Some(value)) => Some(Reading::Set(value.clone())),
                (Err(why), None) => Some(Reading::Unreadable(why.clone())),
            },
        }
    }

    fn namespace_reading(&self, policy: &Policy) -> Reading {
        let reading = match (&self.namespace, self.unread_local.get(policy.key)) {
            (Err(why), _) | (_, Some(why)) => return Reading::Unreadable(why.clone()),
            (Ok(namespace), None) => namespace.reading(policy, self.cluster.as_deref()),
        };
        let of_broker = || self.broker.as_ref().ok()?.value(policy);
        match policy.is_kept_in(Place::FilledByBroker) && reading.value().cloned() == of_broker() {
            true => Reading::Unset,
            false => reading,
        }
    }

    fn topic_reading(&self, policy: &Policy, level: Level) -> Option<Reading> {
        let (topic, route) = self.subject.topic().zip(policy.topic)?;
        if level == Level::TopicGlobal {
            route.global?;
        }
        let absence = match (topic.is_scalable(), route.scalable) {
            (true, true) => None,
            (true, false) => Some("Pulsar has no way to set this on a scalable topic".to_owned()),
            (false, true) => Some("only a scalable topic can set this".to_owned()),
            (false, false) => self.no_topic_policies(),
        };
        Some(match absence {
            Some(why) => Reading::Absent(why),
            None => {
                self.topic.values.get(&(policy.key, level)).unwrap_or(&self.topic.otherwise).clone()
            }
        })
    }

    /// What follows a limit that each part of the topic has to itself.
    pub(super) fn per_part(&self) -> &'static str {
        match self.subject.topic() {
            Some(topic) if topic.is_scalable() => " per segment",
            _ if self.partitioned => " per partition",
            _ => "",
        }
    }

    /// Why this topic cannot have policies of its own, if that is so.
    #[doc(hidden)]
    pub fn no_topic_policies(&self) -> Option<String> {
        if self.subject.topic()?.local_name() == "__change_events" {
            return Some(
                "this topic carries the others' policies, and has none of its own".to_owned(),
            );
        }
        self.topic_policies_off()
    }

    /// Which settings keep every topic from having policies of its own, if any do.
    #[doc(hidden)]
    pub fn topic_policies_off(&self) -> Option<String> {
        let broker = self.broker.as_ref().ok()?;
        let off: Vec<String> = ["topicLevelPoliciesEnabled", "systemTopicEnabled"]
            .into_iter()
            .filter(|key| !broker.is_on(key))
            .map(|key| format!("{key}=false"))
            .collect();
        (!off.is_empty()).then(|| format!("topic policies are switched off ({})", off.join(", ")))
    }
}
