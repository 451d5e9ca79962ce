//! The first resolver: what a loaded topic enforces.

use super::explanation::{LevelReport, Standing};
use super::settings::Reading;
use super::spec::{Merge, Place, Policy, SystemRule, field, number, put};
use super::{Explanation, Level, Settings, Source, catalogue, offload, replication, wording};
use crate::internal::{is_internal_topic, units};
use serde_json::{Map, Value};

pub(super) const NEGATIVE: &str = "Pulsar treats a negative value as not set";
pub(super) const NO_LIMIT: &str = "Pulsar treats a rate with no positive limit as not set";
const FALSE_OR_UNSET: &str =
    "Pulsar answers false both when the topic sets false and when it sets nothing";

type Outcome = Option<(Value, Source)>;

/// A rule of Pulsar's own that stands in for some or all levels.
struct Rule {
    /// The levels from this one on do not count.
    from: Level,
    outcome: Outcome,
    reason: String,
}

pub fn resolve(
    settings: &Settings,
    policy: &'static Policy,
    subscription: Option<&str>,
) -> Explanation {
    if let Some(why) = settings.lacks_policy(policy) {
        return unreleased(settings, policy, &why);
    }
    let rule = own_rule(settings, policy);
    let mut levels = Vec::new();
    let mut false_or_unset = Vec::new();
    for (level, of_subscription, reading) in readings(settings, policy, subscription) {
        let void = match &rule {
            Some(rule) if level >= rule.from => Some(rule.reason.clone()),
            _ => void_level(settings, policy, level),
        };
        if reading == Reading::FalseOrUnset && void.is_none() {
            false_or_unset.push(levels.len());
        }
        levels.push(LevelReport { of_subscription, ..report(policy, level, reading, void) });
    }

    let mut outcome = match policy.merge {
        Merge::Fields => merge_fields(policy, &mut levels),
        _ => pick(policy, &mut levels),
    };
    // The doubt matters only if the topic would otherwise inherit true.
    for (index, report) in levels.iter_mut().enumerate() {
        if false_or_unset.contains(&index)
            && outcome.as_ref().is_none_or(|(value, _)| *value == true)
        {
            (report.standing, report.reason) =
                (Standing::Unreadable, Some(FALSE_OR_UNSET.to_owned()));
        }
    }
    let doubt = doubt(settings, policy, &levels, outcome.as_ref());
    let unread_default = levels
        .last()
        .is_some_and(|last| last.level == Level::Broker && last.standing == Standing::Unreadable);
    let unread_local = policy.is_kept_in(Place::Local) && doubt.is_some();
    if outcome.is_none() && !unread_default && !unread_local {
        outcome = rule
            .as_ref()
            .map_or_else(|| Some((policy.unset(), Source::System)), |rule| rule.outcome.clone());
    }
    if doubt.is_some() {
        let winners = levels
            .iter_mut()
            .filter(|report| matches!(report.standing, Standing::InForce | Standing::Merged));
        winners.for_each(|report| report.standing = Standing::Presumed);
    }

    let per_part = if policy.per_partition { settings.per_part() } else { "" };
    let text =
        outcome.as_ref().map(|(value, _)| wording::describe_in_force(policy, value, per_part));
    let mut explanation = Explanation {
        policy,
        subscription: subscription.map(str::to_owned),
        certain: doubt.is_none() && outcome.is_some(),
        outcome,
        text: text.unwrap_or_else(|| "unknown".to_owned()),
        sentence: String::new(),
        levels,
        findings: Vec::new(),
        needs: None,
        per_part,
        shared_limits: Vec::new(),
    };
    let rule_reason = rule.map(|rule| rule.reason);
    explanation.sentence =
        wording::sentence(&explanation, per_part, doubt.as_deref(), rule_reason.as_deref());
    if policy.key == replication::KEY
        && replication::forces(&explanation)
        && settings.enforcer.is_pulsarscope()
    {
        explanation.sentence.pop();
        explanation.sentence += "; pulsarscope, not the broker, enforces this.";
    }
    let is_ambiguous = match explanation.source() {
        Source::Broker => true,
        Source::Namespace => settings.broker.is_err(),
        _ => false,
    };
    if policy.is_kept_in(Place::FilledByBroker) && is_ambiguous {
        explanation.sentence += " Pulsar does not tell a namespace that sets the broker's value from one that sets none.";
    }
    explanation
}

/// A policy that the broker's release does not have has no value, not even "off".
fn unreleased(settings: &Settings, policy: &'static Policy, why: &str) -> Explanation {
    let of_subscription = matches!(policy.merge, Merge::Subscription(_));
    let level = |level| {
        let reading = settings.reading(policy, level)?;
        Some(LevelReport { of_subscription, ..report(policy, level, reading, None) })
    };
    let release = policy.first_release();
    Explanation {
        policy,
        subscription: None,
        outcome: None,
        certain: true,
        text: format!("needs Pulsar {}", release.short()),
        sentence: units::sentence(why),
        levels: Level::ALL.into_iter().filter_map(level).collect(),
        findings: Vec::new(),
        needs: Some(release),
        per_part: "",
        shared_limits: Vec::new(),
    }
}

/// Each level in order of precedence, and whether it is a subscription's entry.
fn readings(
    settings: &Settings,
    policy: &Policy,
    subscription: Option<&str>,
) -> Vec<(Level, bool, Reading)> {
    let Merge::Subscription(inherited) = policy.merge else {
        let read = |level| Some((level, false, settings.reading(policy, level)?));
        return Level::ALL.into_iter().filter_map(read).collect();
    };
    let mut levels = Vec::new();
    for (index, level) in [Level::TopicLocal, Level::TopicGlobal].into_iter().enumerate() {
        let own = subscription
            .and_then(|name| settings.topic.subscriptions.get(name)?.get(index).cloned());
        let reading = match (
            own.or_else(|| settings.reading(policy, level)),
            &settings.topic.unchecked_subscriptions,
        ) {
            (Some(Reading::Unset), Some(why)) if subscription.is_none() => {
                Some(Reading::Unreadable(why.clone()))
            }
            (reading, _) => reading,
        };
        levels.extend(reading.map(|reading| (level, true, reading)));
    }
    levels.extend(
        catalogue::find(inherited)
            .into_iter()
            .flat_map(|inherited| readings(settings, inherited, None)),
    );
    levels
}

/// A level's standing before it has competed with the others. Candidates begin as hidden.
fn report(policy: &Policy, level: Level, reading: Reading, void: Option<String>) -> LevelReport {
    let (standing, value, reason) = match (reading, void) {
        (Reading::Set(value), void) => {
            match void.or_else(|| counts_as_unset(policy, level, &value)) {
                Some(why) => (Standing::Ignored, Some(value), Some(why)),
                None => (Standing::Hidden, Some(value), None),
            }
        }
        (Reading::Unset | Reading::FalseOrUnset, _) => (Standing::Unset, None, None),
        (Reading::Unreadable(_), Some(why)) => (Standing::Ignored, None, Some(why)),
        (Reading::Unreadable(why), None) => (Standing::Unreadable, None, Some(why)),
        (Reading::Absent(why), _) => (Standing::Absent, None, Some(why)),
    };
    LevelReport { level, of_subscription: false, standing, value, reason }
}

fn counts_as_unset(policy: &Policy, level: Level, value: &Value) -> Option<String> {
    let why = match policy.merge {
        _ if level == Level::Broker => None,
        Merge::FirstNotNegative | Merge::BelowBroker => (number(value, "") < 0).then_some(NEGATIVE),
        Merge::FirstLimiting | Merge::Subscription(_) => {
            wording::amount(policy, value).is_none().then_some(NO_LIMIT)
        }
        _ => None,
    };
    why.map(str::to_owned)
}

/// Why a level does not count, whatever it holds.
fn void_level(settings: &Settings, policy: &Policy, level: Level) -> Option<String> {
    let system = is_system(settings);
    let broker_is = |key, on| settings.broker.as_ref().is_ok_and(|broker| broker.is_on(key) == on);
    match (policy.merge, policy.on_system_topics) {
        (Merge::FirstSkippingGlobal, _) if level == Level::TopicGlobal => {
            Some("Pulsar stores a global value of this policy, but never enforces it".to_owned())
        }
        (Merge::IfBrokerAllows(gate), _) if level != Level::Broker && broker_is(gate, false) => {
            Some(format!("the broker allows no override ({gate}=false)"))
        }
        (_, SystemRule::IgnoresNamespace) if system && level == Level::Namespace => {
            Some("system topics do not inherit this from their namespace".to_owned())
        }
        (_, SystemRule::IgnoresTopic) if system && level.is_topic() => {
            Some("a system topic cannot set this for itself".to_owned())
        }
        _ => settings.ignores(policy.key, level),
    }
}

pub(super) fn is_system(settings: &Settings) -> bool {
    settings
        .subject
        .topic()
        .map_or_else(|| settings.subject.namespace().is_system(), crate::TopicName::is_system)
}

fn own_rule(settings: &Settings, policy: &Policy) -> Option<Rule> {
    let topic = settings.subject.topic();
    let local_name = topic.map(crate::TopicName::local_name).unwrap_or_default();
    let off = |from, reason: &str| {
        Some(Rule {
            from,
            outcome: Some((policy.shape.off(), Source::System)),
            reason: reason.to_owned(),
        })
    };
    if topic.is_some_and(|topic| !topic.is_persistent()) && !policy.without_storage {
        return off(
            Level::TopicLocal,
            "Pulsar does not apply this policy to non-persistent topics",
        );
    }
    let is_scalable = topic.map(crate::TopicName::is_scalable);
    if is_scalable == Some(true) && !policy.on_segments {
        return off(Level::TopicLocal, "Pulsar does not apply this policy to scalable topics");
    }
    if is_scalable == Some(false) && policy.topic.is_some_and(|route| route.scalable) {
        return off(Level::TopicLocal, "this is no scalable topic");
    }
    if let Merge::OnlyIf(gate) = policy.merge
        && settings.broker.as_ref().is_ok_and(|broker| !broker.is_on(gate))
    {
        return off(Level::TopicLocal, &format!("the broker runs with {gate}=false"));
    }
    let transaction_log = settings.subject.namespace().as_str() == "pulsar/system"
        && ["transaction_coordinator_assign", "__transaction_log_"]
            .iter()
            .any(|name| local_name.starts_with(name));
    match policy.on_system_topics {
        _ if !is_system(settings) => None,
        SystemRule::Off => {
            off(Level::TopicLocal, "Pulsar does not apply this policy to system topics")
        }
        SystemRule::On => Some(Rule {
            from: Level::TopicLocal,
            outcome: Some((policy.shape.on(), Source::System)),
            reason: "Pulsar always allows this for system topics".to_owned(),
        }),
        SystemRule::OffForChangeEvents if local_name == "__change_events" => {
            off(Level::TopicLocal, "Pulsar does not apply this policy to __change_events")
        }
        SystemRule::OffUnlessOnTopic if is_internal_topic(local_name) || transaction_log => {
            off(Level::Namespace, "event and transaction topics do not inherit this policy")
        }
        SystemRule::OwnSetting(key) => Some(Rule {
            from: Level::TopicLocal,
            outcome: settings.broker.as_ref().ok().map(|broker| (broker.get(key), Source::System)),
            reason: format!("system topics follow the broker's {key}"),
        }),
        _ => None,
    }
}

/// Takes the first candidate, then lets the broker's value have its say where it has one.
fn pick(policy: &Policy, levels: &mut [LevelReport]) -> Outcome {
    let mut candidates = levels.iter_mut().filter(|report| report.standing == Standing::Hidden);
    let winner = candidates.next()?;
    let mut value = winner.value.clone()?;
    winner.standing = Standing::InForce;
    let Some((broker, default)) =
        candidates.find(|report| report.level == Level::Broker).and_then(|broker| {
            let default = broker.value.clone()?;
            Some((broker, default))
        })
    else {
        return Some((value, winner.level.into()));
    };
    let overruled = match policy.merge {
        Merge::BelowBroker if value == 0 => "0 leaves only the broker's limit",
        Merge::BelowBroker if number(&value, "") > number(&default, "") => {
            "a topic can only lower the broker's limit"
        }
        Merge::OrBroker if default == true && value == false => {
            "the broker requires it of every topic"
        }
        Merge::BrokerFills(name) if is_negative(&value, name) => {
            put(&mut value, name, field(&default, name).clone());
            (winner.standing, broker.standing) = (Standing::Merged, Standing::Merged);
            return Some((value, Source::Merged));
        }
        _ => return Some((value, winner.level.into())),
    };
    (winner.standing, winner.reason) = (Standing::Ignored, Some(overruled.to_owned()));
    broker.standing = Standing::InForce;
    Some((default, Source::Broker))
}

fn is_negative(value: &Value, name: &str) -> bool {
    field(value, name).as_f64().is_some_and(|rate| rate < 0.0)
}

/// One of the topic's records is chosen whole; the namespace and the broker fill its gaps.
fn merge_fields(policy: &Policy, levels: &mut [LevelReport]) -> Outcome {
    let mut merged = Map::new();
    let mut topic_chosen = false;
    let mut givers = Vec::new();
    for report in levels.iter_mut().filter(|report| report.standing == Standing::Hidden) {
        let skipped = report.level.is_topic() && std::mem::replace(&mut topic_chosen, true);
        let told = !skipped
            && report.value.as_ref().is_some_and(|value| offload::fill(policy, &mut merged, value));
        if told || (givers.is_empty() && report.level == Level::Broker) {
            givers.push(report);
        }
    }
    let (standing, source) = match givers.as_slice() {
        [] => return None,
        [only] => (Standing::InForce, only.level.into()),
        _ => (Standing::Merged, Source::Merged),
    };
    givers.into_iter().for_each(|report| report.standing = standing);
    Some((Value::Object(merged), source))
}

/// Why the outcome is not certain: the reason of the first unread level that could change it.
fn doubt(
    settings: &Settings,
    policy: &Policy,
    levels: &[LevelReport],
    outcome: Option<&(Value, Source)>,
) -> Option<String> {
    let value = outcome.map(|(value, _)| value);
    let won =
        |report: &LevelReport| matches!(report.standing, Standing::InForce | Standing::Merged);
    let before_winner = levels.iter().position(won).unwrap_or(levels.len());
    let topic_won = levels.get(before_winner).is_some_and(|winner| winner.level.is_topic());
    let matters_after_winner = |level: Level| match (policy.merge, value) {
        (Merge::Fields, _) => !(topic_won && level.is_topic()),
        (_, None) => true,
        _ if level != Level::Broker => false,
        (Merge::BelowBroker, Some(value)) => *value == 0,
        (Merge::OrBroker, Some(value)) => *value == false,
        (Merge::BrokerFills(name), Some(value)) => is_negative(value, name),
        (Merge::IfBrokerAllows(_), _) => true,
        _ => false,
    };
    // Once the broker's true has won, nothing before it matters.
    if policy.merge == Merge::OrBroker && outcome == Some(&(Value::Bool(true), Source::Broker)) {
        return None;
    }
    let unread = levels.iter().enumerate().find(|(index, report)| {
        report.standing == Standing::Unreadable
            && (*index < before_winner || matters_after_winner(report.level))
    });
    let mut gates = catalogue::settings().filter(|own| policy.merge == Merge::OnlyIf(own.key));
    let is_gated = value.is_some() && gates.any(|gate| !settings.predates(gate.since));
    let needs_setting = is_gated
        || (matches!(policy.on_system_topics, SystemRule::OwnSetting(_)) && is_system(settings));
    match unread {
        Some((_, report)) => report.reason.clone(),
        None => settings.broker.as_ref().err().filter(|_| needs_setting).cloned(),
    }
}
