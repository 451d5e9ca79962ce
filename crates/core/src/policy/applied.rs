//! The second resolver: what Pulsar answers to `?applied=true`, which is not always what it enforces.

use super::catalogue::{self, CATALOGUE};
use super::replication::{self, Enforcer};
use super::settings::Reading;
use super::spec::{Applied, Merge, Policy, Shape, field, is_true};
use super::{Explanation, Level, Settings, Source, offload, wording};
use crate::internal::version::Version;
use serde_json::{Map, Value};

/// From these releases on, `applied` sees the namespace's older offload fields.
const SEES_OLDER_OFFLOAD_FIELDS: &[Version] = &[Version(4, 0, 9), Version(4, 1, 3)];

fn lacks_route(settings: &Settings, policy: &Policy) -> bool {
    settings.subject.topic().is_some_and(crate::TopicName::is_scalable)
        || policy.topic.is_none_or(|route| settings.predates(route.since))
}

/// Whether asking for `applied` tells anything, and changes nothing.
pub fn is_safe_to_ask(settings: &Settings, policy: &Policy) -> bool {
    let has_route = policy.key != replication::KEY || settings.enforcer == Enforcer::Broker;
    has_route
        && !lacks_route(settings, policy)
        && matches!(policy.applied(), Applied::OneScope | Applied::BothScopes)
}

/// Pulsar's answer to `applied=true` for a topic `scope`; null for an empty answer. `None` if a
/// level that it depends on was not read.
pub fn predict(
    settings: &Settings,
    policy: &Policy,
    scope: Level,
    subscription: Option<&str>,
) -> Option<Value> {
    let scope = if policy.has_global() { scope } else { Level::TopicLocal };
    let read = |level| stored(settings, policy, level);
    match (policy.applied(), policy.merge) {
        (Applied::Missing, _) => None,
        _ if lacks_route(settings, policy) || settings.topic_policies_off().is_some() => None,
        _ if policy.key == replication::KEY && settings.enforcer != Enforcer::Broker => None,
        (Applied::WholeMap, _) => quota(settings, policy, scope),
        (Applied::BothScopes, _) => first(Level::ALL.map(read)),
        (_, Merge::Subscription(inherited)) => {
            let own = subscription.and_then(|name| settings.topic.subscriptions.get(name));
            match own.and_then(|[local, global]| {
                if scope == Level::TopicLocal { local } else { global }.value()
            }) {
                Some(value) => Some(value.clone()),
                None => predict(settings, catalogue::find(inherited).ok()?, scope, None),
            }
        }
        (_, Merge::IfBrokerAllows(gate)) if !settings.broker.as_ref().ok()?.is_on(gate) => {
            read(Level::Broker)
        }
        (_, Merge::Fields) => {
            let mut merged = Map::new();
            for level in [scope, Level::Namespace, Level::Broker] {
                offload::fill(policy, &mut merged, &read(level)?);
            }
            Some(Value::Object(merged))
        }
        _ => first([scope, Level::Namespace, Level::Broker].map(read)),
    }
}

/// A level's value as `applied` sees it: null if unset, `None` if not read.
fn stored(settings: &Settings, policy: &Policy, level: Level) -> Option<Value> {
    let sees_older = policy.merge == Merge::Fields
        && settings.version.is_none_or(|v| v.has(SEES_OLDER_OFFLOAD_FIELDS));
    let reading = match &settings.namespace {
        Ok(namespace) if level == Level::Namespace && !sees_older => {
            namespace.current(policy, settings.cluster.as_deref())
        }
        _ => settings.reading(policy, level).unwrap_or_default(),
    };
    match reading {
        Reading::Set(value) => Some(value),
        Reading::Unset | Reading::Absent(_) => Some(Value::Null),
        Reading::FalseOrUnset | Reading::Unreadable(_) => None,
    }
}

fn first(levels: impl IntoIterator<Item = Option<Value>>) -> Option<Value> {
    levels.into_iter().find(|value| *value != Some(Value::Null)).unwrap_or(Some(Value::Null))
}

fn quota(settings: &Settings, policy: &Policy, scope: Level) -> Option<Value> {
    for level in [scope, Level::Namespace] {
        let quotas = CATALOGUE.iter().filter(|other| other.applied() == Applied::WholeMap);
        if !first(quotas.map(|other| stored(settings, other, level)))?.is_null() {
            return stored(settings, policy, level);
        }
    }
    stored(settings, policy, Level::Broker)
}

/// Whether two values mean the same, whatever else their JSON holds.
pub fn same(settings: &Settings, policy: &Policy, expected: &Value, answered: &Value) -> bool {
    if policy.shape == Shape::Offload {
        let whole_file_known = settings.broker.as_ref().is_ok_and(|broker| broker.is_from_file());
        return offload::agrees(policy, expected, answered, whole_file_known);
    }
    let fields_agree = policy.shape.fields().into_iter().all(|(name, _)| {
        match (field(expected, name), field(answered, name)) {
            (a @ Value::Array(_), b) => {
                let (a, b) = (wording::names(a), wording::names(b));
                a.iter().all(|item| b.contains(item)) && b.iter().all(|item| a.contains(item))
            }
            (a, b) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
            // Older brokers leave out fields that newer ones have.
            (Value::Null, other) | (other, Value::Null) if !name.is_empty() => {
                other.is_null() || *other == 0 || *other == false
            }
            (a, b) => a == b,
        }
    });
    fields_agree && expected.is_null() == answered.is_null()
}

/// How the broker's `applied` answer relates to what it enforces.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Agrees,
    /// It differs just as predicted, for this reason.
    KnownDifference(String),
    /// It is not what was predicted, which is given.
    Unexpected(String),
    /// There is nothing to compare, for this reason.
    NotCompared(String),
}

impl Verdict {
    pub fn key(&self) -> &'static str {
        match self {
            Self::Agrees => "agrees",
            Self::KnownDifference(_) => "known-difference",
            Self::Unexpected(_) => "unexpected",
            Self::NotCompared(_) => "not-compared",
        }
    }

    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Agrees => None,
            Self::KnownDifference(why) | Self::NotCompared(why) => Some(why.clone()),
            Self::Unexpected(predicted) => Some(format!("{predicted} was expected")),
        }
    }
}

/// An answer in human units, or as its bare numbers where those mislead.
pub fn answer_text(policy: &Policy, answer: &Value) -> String {
    match answer {
        Value::Null => "nothing".to_owned(),
        _ => wording::literal(policy, answer).unwrap_or_else(|| wording::describe(policy, answer)),
    }
}

/// Why a policy's `applied` is not asked for.
pub fn why_not_asked(settings: &Settings, policy: &Policy) -> &'static str {
    match policy.applied() {
        _ if policy.topic.is_none() => "no topic can set it",
        _ if lacks_route(settings, policy) => "this Pulsar cannot set it on this topic",
        Applied::WholeMap => {
            "asking Pulsar for the applied quota can write the broker's defaults into the namespace"
        }
        _ => "Pulsar has no working applied=true for this policy",
    }
}

pub fn compare(settings: &Settings, explanation: &Explanation, answered: &Value) -> Verdict {
    let policy = explanation.policy;
    let predicted =
        predict(settings, policy, Level::TopicLocal, explanation.subscription.as_deref());
    let (Some(predicted), Some(enforced)) = (predicted, explanation.value()) else {
        return Verdict::NotCompared("a level that it depends on was not read".to_owned());
    };
    let inferred = explanation.source() == Source::Broker
        && settings.inferred_defaults.contains_key(policy.key);
    let both_off =
        wording::amount(policy, enforced).is_none() && wording::amount(policy, answered).is_none();
    if !same(settings, policy, &predicted, answered) {
        // Which releases have this fix is only roughly known, so accept it from any.
        let as_older = Settings { version: Some(Version::ANY), ..settings.clone() };
        let blind = predict(&as_older, policy, Level::TopicLocal, None)
            .filter(|_| policy.merge == Merge::Fields);
        return match blind.is_some_and(|blind| same(settings, policy, &blind, answered)) {
            true => Verdict::KnownDifference(OLDER_FIELD.to_owned()),
            false => Verdict::Unexpected(wording::describe(policy, &predicted)),
        };
    }
    match same(settings, policy, enforced, answered) || both_off {
        true if inferred && same(settings, policy, enforced, answered) => Verdict::NotCompared(
            "the broker's default was itself taken from this answer".to_owned(),
        ),
        true => Verdict::Agrees,
        false => Verdict::KnownDifference(why_different(explanation).to_owned()),
    }
}

const OLDER_FIELD: &str =
    "it overlooks an older field of the namespace that enforcement still reads";

fn why_different(explanation: &Explanation) -> &'static str {
    use super::explanation::Standing::{Ignored, InForce, Merged};
    let any = |test: &dyn Fn(&super::explanation::LevelReport) -> bool| {
        explanation.levels.iter().any(test)
    };
    match explanation.policy.merge {
        _ if explanation.source() == Source::System => {
            "it knows nothing of Pulsar's own rules for this kind of topic"
        }
        _ if any(&|report| {
            report.level == Level::TopicGlobal && matches!(report.standing, InForce | Merged)
        }) =>
        {
            "it skips the topic's global value"
        }
        Merge::OrBroker if explanation.value().is_some_and(|value| is_true(value, "")) => {
            "it lets the topic's false hide the broker's true"
        }
        _ if any(&|report| report.standing == Ignored && report.value.is_some()) => {
            "it returns a value that enforcement ignores"
        }
        Merge::BrokerFills(_) => {
            "it shows the negative mark-delete rate that enforcement replaces with the broker's"
        }
        _ if explanation.policy.applied() == Applied::WholeMap => {
            "one quota type on a level hides the other, inherited type"
        }
        _ => OLDER_FIELD,
    }
}

/// What is predicted for a policy that is not asked about, if that would mislead.
pub fn foreseen_difference(settings: &Settings, explanation: &Explanation) -> Option<String> {
    let policy = explanation.policy;
    let predicted =
        predict(settings, policy, Level::TopicLocal, explanation.subscription.as_deref())?;
    let Verdict::KnownDifference(why) = compare(settings, explanation, &predicted) else {
        return None;
    };
    let reads = answer_text(policy, &predicted);
    Some(format!(
        "Pulsar's own applied=true would answer {reads}, which is not what it enforces: {why}."
    ))
}
