//! Subscription replication by policy (PIP-398): the rule, and where a released broker keeps the values.

use super::settings::Reading;
use super::spec::{Policy, field};
use super::{Explanation, Level, NamespacePolicies, Settings, Source};
use crate::internal::text::shell_word;
use crate::{NamespaceName, TopicName};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

pub const KEY: &str = "replicate-subscription-state";
/// The namespace's property. A topic's adds a dot and its local name in base64url.
const PROPERTY: &str = "pulsarscope.v1.replicateSubscriptionState";
/// All of a namespace's policies share one metadata node, which ZooKeeper limits to 1 MB.
pub const PROPERTIES_LIMIT: usize = 256_000;

/// Who stores the policy's values, and marks subscriptions by them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Enforcer {
    /// The broker has the proposed API.
    Broker,
    /// pulsarscope does, with this broker level. `reconciles` is `None` outside a gateway.
    Pulsarscope { default: Option<bool>, reconciles: Option<bool> },
    /// Not found out, for this reason.
    Unknown(String),
}

impl Default for Enforcer {
    fn default() -> Self {
        Self::Pulsarscope { default: None, reconciles: None }
    }
}

impl Enforcer {
    pub fn is_pulsarscope(&self) -> bool {
        matches!(self, Self::Pulsarscope { .. })
    }

    pub fn sentence(&self) -> String {
        let later = match self {
            Self::Broker => return "The broker enforces this policy itself.".to_owned(),
            Self::Unknown(why) => {
                return format!("It is not known who enforces this policy: {why}.");
            }
            Self::Pulsarscope { reconciles: Some(true), .. } => {
                "This gateway's reconciler marks later ones."
            }
            Self::Pulsarscope { .. } => "Later ones are marked only by a reconciler.",
        };
        format!(
            "pulsarscope, not the broker, enforces this policy: it marks the subscriptions of loaded topics when a value changes. {later}"
        )
    }
}

/// Whether a subscription is replicated after a consumer with this flag has subscribed.
pub fn is_replicated(was: bool, policy: bool, consumer: Option<bool>) -> bool {
    was || policy || consumer == Some(true)
}

/// Whether the effective policy is true.
pub fn forces(policy: &Explanation) -> bool {
    policy.value() == Some(&Value::Bool(true))
}

/// The level that gives the effective policy, within a sentence.
pub fn decider(policy: &Explanation) -> &'static str {
    match policy.source() {
        Source::TopicLocal => "the topic",
        Source::Namespace => "the namespace",
        _ => "the broker level",
    }
}

/// Why an administrator may not switch a subscription off.
pub fn refusal_to_unmark(policy: &Explanation) -> Option<String> {
    match policy.value() {
        None => Some(format!("the policy could require it. {}", policy.sentence())),
        Some(_) => forces(policy).then(|| {
            format!("{} sets {KEY} to true; set it to false on the topic first", decider(policy))
        }),
    }
}

/// The command that marks what the policy requires in one namespace, and in no other.
pub fn reconcile_command(namespace: &NamespaceName) -> String {
    format!("pulsarscope reconcile {}", shell_word(namespace.as_str()))
}

pub fn property(topic: Option<&TopicName>) -> String {
    match topic {
        Some(topic) => format!("{PROPERTY}.{}", URL_SAFE_NO_PAD.encode(topic.base().local_name())),
        None => PROPERTY.to_owned(),
    }
}

/// The properties that hold this policy.
pub fn properties(policies: &NamespacePolicies) -> impl Iterator<Item = (&String, &Value)> {
    let all = policies.field("properties").as_object().into_iter().flatten();
    all.filter(|(key, _)| key.starts_with(PROPERTY))
}

/// The topic that a property is for.
pub fn topic_of(namespace: &NamespaceName, property: &str) -> Option<TopicName> {
    let encoded = property.strip_prefix(PROPERTY)?.strip_prefix('.')?;
    let local = String::from_utf8(URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?;
    Some(TopicName::from_parts(true, namespace, local))
}

pub fn property_reading(policies: &NamespacePolicies, topic: Option<&TopicName>) -> Reading {
    let key = property(topic);
    let Some(text) = field(policies.field("properties"), &key).as_str() else {
        return Reading::Unset;
    };
    match text.trim().to_ascii_lowercase().parse::<bool>() {
        Ok(on) => Reading::Set(on.into()),
        Err(_) => Reading::Unreadable(format!("the property {key} is neither true nor false")),
    }
}

/// What a level says, where the broker does not keep the policy itself. A value that was given
/// outright, as in a file from a broker that has the policy, comes first.
pub(super) fn reading(settings: &Settings, policy: &Policy, level: Level) -> Option<Reading> {
    let topic = settings.subject.topic().filter(|_| level == Level::TopicLocal);
    if level.is_topic() && topic.is_none() {
        return None;
    }
    let default = match &settings.enforcer {
        Enforcer::Pulsarscope { default, .. } => *default,
        Enforcer::Unknown(why) => return Some(Reading::Unreadable(why.clone())),
        Enforcer::Broker => None,
    };
    let given = match level {
        Level::Broker => settings.broker.as_ref().ok().and_then(|broker| broker.value(policy)),
        Level::Namespace => {
            let policies = settings.namespace.as_ref().ok();
            policies.and_then(|policies| policies.current(policy, None).value().cloned())
        }
        _ => settings.topic.values.get(&(KEY, level)).and_then(Reading::value).cloned(),
    };
    Some(match (given.filter(Value::is_boolean), &settings.namespace) {
        (Some(value), _) => Reading::Set(value),
        _ if level == Level::Broker => Reading::of(default.into()),
        _ if settings.subject.namespace().is_v1() => Reading::Absent(
            "Pulsar has no route to the properties of a three-part namespace".to_owned(),
        ),
        _ if topic.is_some_and(TopicName::is_scalable) => {
            Reading::Absent("Pulsar does not replicate a scalable topic".to_owned())
        }
        _ if topic.is_some_and(|topic| !topic.is_persistent()) => {
            Reading::Absent("a non-persistent topic keeps no positions".to_owned())
        }
        (None, Ok(policies)) => property_reading(policies, topic),
        (None, Err(why)) => Reading::Unreadable(why.clone()),
    })
}
