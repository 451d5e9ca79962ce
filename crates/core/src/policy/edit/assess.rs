//! What a change would do: whether Pulsar takes it, what to warn of, and its effect on a topic.

use super::Slot;
use super::form::{Problem, fields, why_field_lacks};
use super::slot::FROM_FILE;
use super::stakes::{Backlog, stake, stops_producers};
use crate::internal::secrets;
use crate::internal::version::Version;
use crate::policy::explanation::Standing;
use crate::policy::replication;
use crate::policy::settings::Reading;
use crate::policy::spec::{Place, Shape, field, number, text};
use crate::policy::validate::{Invalid, validate, validate_removal};
use crate::policy::{Explanation, Level, Settings, Source, applied, catalogue, offload, wording};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assessment {
    /// Why it cannot be sent.
    pub problem: Option<Problem>,
    pub warnings: Vec<String>,
    /// Whether a warning tells of harm, or of no way back.
    pub grave: bool,
}

/// The change of one topic's enforced value.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub from: String,
    pub to: String,
    pub changes: bool,
    /// The level above the changed one that decides instead.
    pub shielded_by: Option<Level>,
    pub stake: Option<String>,
    /// What it stops, though it deletes nothing.
    pub warning: Option<String>,
}

pub fn effect(slot: &Slot, before: &Settings, after: &Settings, backlog: Backlog) -> Effect {
    let (from, to) = (slot.explain(before), slot.explain(after));
    let value = |explanation: &Explanation| explanation.outcome.clone().map(|(value, _)| value);
    let changes = match (value(&from), value(&to)) {
        // An offload policy has more fields than its words show, and a 0 can mean what -1 does.
        (Some(old), Some(new)) if slot.policy.shape == Shape::Offload => old != new,
        (Some(old), Some(new)) => {
            from.text != to.text
                || (wording::amount(slot.policy, &new).is_some()
                    && !applied::same(before, slot.policy, &old, &new))
        }
        (old, new) => old != new,
    };
    let winner = to.levels.iter().find(|report| {
        matches!(report.standing, Standing::InForce | Standing::Merged | Standing::Presumed)
    });
    let from_file =
        to.outcome.is_none() && after.broker.as_ref().is_err_and(|why| why == FROM_FILE);
    let stake = match value(&to) {
        _ if !changes => None,
        Some(new) => stake(slot.policy, before.cluster.as_deref(), value(&from).as_ref(), &new, backlog),
        None => stake(slot.policy, None, value(&from).as_ref(), &strictest(slot), backlog)
            .map(|_| "The value that would be inherited is not known, and may delete more than the present one.".to_owned()),
    };
    let warning = value(&to).filter(|_| changes);
    Effect {
        warning: warning.and_then(|new| stops_producers(slot.policy, &new, backlog)),
        shielded_by: winner
            .map(|report| report.level)
            .filter(|level| !changes && *level < slot.level),
        to: if from_file { "the value in broker.conf".to_owned() } else { to.text },
        from: from.text,
        changes,
        stake,
    }
}

/// The value that deletes most, to stand in for one that is not known.
fn strictest(slot: &Slot) -> Value {
    match slot.policy.shape {
        Shape::Seconds | Shape::Minutes => 1.into(),
        _ => {
            serde_json::json!({"limitTime": 1, "policy": "consumer_backlog_eviction", "deleteWhileInactive": true})
        }
    }
}

/// `before` is of the topic or namespace that is changed; for the broker, of a namespace that sets nothing.
/// Whether quotas stay below retention is left to `order`.
pub fn assess(slot: &Slot, before: &Settings, stored: &Value, value: &Value) -> Assessment {
    let unavailable = slot.why_unavailable(before).or_else(|| lacking(slot, before, value));
    if let Some(reason) = unavailable.or_else(|| before.why_unloadable(slot.policy, value)) {
        let problem = Problem { field: "", reason };
        return Assessment { problem: Some(problem), ..Assessment::default() };
    }
    if let Err(invalid @ Invalid { clash: None, .. }) = check(slot, before, stored, value) {
        let fields = fields(slot.policy, slot.level);
        let blamed = fields.iter().find(|field| field.name == invalid.field).or(fields.first());
        let field = blamed.filter(|_| !value.is_null()).map_or("", |field| field.key);
        let problem = Problem { field, reason: invalid.reason };
        return Assessment { problem: Some(problem), ..Assessment::default() };
    }
    let after = slot.changed(before, stored, value);
    let grave: Vec<String> = [
        no_way_back(slot, before, stored, value),
        missing_offloader(slot, before, value),
        refused_clients(slot, before, &after),
        can_stall_broker(slot, before).then(|| STALL.to_owned()),
    ]
    .into_iter()
    .flatten()
    .collect();
    let findings = new_findings(slot, before, &after);
    let idle = findings.is_empty().then(|| without_effect(slot, before, &after, value)).flatten();
    let late = delay(slot).map(str::to_owned);
    Assessment {
        problem: None,
        grave: !grave.is_empty(),
        warnings: grave
            .into_iter()
            .chain(findings)
            .chain(idle)
            .chain(late)
            .chain(aftermath(slot, before, &after, value))
            .collect(),
    }
}

/// What a user would expect the change to do, and it does not.
pub fn aftermath(
    slot: &Slot,
    before: &Settings,
    after: &Settings,
    value: &Value,
) -> Option<String> {
    let limit = |settings| {
        let limit = slot.explain(settings).outcome.map(|(value, _)| number(&value, ""));
        limit.map(|limit| if limit > 0 { limit } else { i64::MAX })
    };
    Some(match slot.policy.key {
        replication::KEY if *value != true && !replication::forces(&slot.explain(after)) => {
            let stay = if after.enforcer.is_pulsarscope() { "stay" } else { "may stay" };
            format!("Subscriptions that are marked already {stay} replicated, and so never expire. The policy only stops marking more; switch each one off on its own page, or with `pulsarscope topics set-replicated-subscription-status`.")
        }
        "max-unacked-messages-per-consumer" | "max-unacked-messages-per-subscription"
            if limit(after) > limit(before) =>
        {
            "A higher limit alone frees no consumer that is blocked: that takes an acknowledgement, or an unload of its subscription.".to_owned()
        }
        "entry-filters-per-topic" => {
            "A subscription that has had a consumer keeps its former filters until it, or its topic, is unloaded.".to_owned()
        }
        "bookie-affinity-group" => "A topic that is loaded goes on with its former bookies until it is unloaded.".to_owned(),
        _ => return None,
    })
}

/// An older broker would accept a field that it does not know, and drop it.
fn lacking(slot: &Slot, before: &Settings, value: &Value) -> Option<String> {
    let used = before.lacking_fields(slot.policy).into_iter().find(|setting| {
        let given = field(value, setting.field);
        !given.is_null() && Some(given) != setting.read(setting.default).as_ref()
    })?;
    why_field_lacks(before, slot.policy, used.field)
}

fn check(slot: &Slot, before: &Settings, stored: &Value, value: &Value) -> Result<(), Invalid> {
    let (policy, level) = (slot.policy, slot.level);
    let refuse = |reason: String| Err(Invalid::new(412, reason));
    if value.is_null() {
        return match slot.is_removable() {
            true if stored.is_null() => Ok(()),
            true => validate_removal(before, policy, level),
            false => {
                refuse("Pulsar has no way to remove this value; it can only be replaced".to_owned())
            }
        };
    }
    if level == Level::Broker {
        let fits = |(key, text): (&String, &Value)| {
            let setting = slot.dynamic_settings().find(|setting| setting.key == key);
            setting
                .zip(text.as_str())
                .is_some_and(|(setting, text)| !text.is_empty() && setting.read(text).is_some())
        };
        return match value.as_object().is_some_and(|overrides| overrides.iter().all(fits)) {
            true => Ok(()),
            false => refuse(format!(
                "{value} is not a set of this policy's dynamic keys, each with a text that fits"
            )),
        };
    }
    policy.shape.check(value).or_else(|problem| refuse(format!("the value {problem}")))?;
    if slot.is_by_subscription() && wording::amount(policy, value).is_none() {
        return refuse("Pulsar does not store a subscription's rate that limits nothing; choose “highest”, or inherit".to_owned());
    }
    if let (true, Ok(policies)) =
        (slot.is_property(before), slot.changed(before, stored, value).namespace)
    {
        let size: usize = replication::properties(&policies)
            .map(|(key, text)| key.len() + text.to_string().len())
            .sum();
        if stored.is_null() && size > replication::PROPERTIES_LIMIT {
            return refuse("the values kept in this namespace's properties would exceed 256 KB; set the policy on the namespace, and keep only the exceptions on topics".to_owned());
        }
    }
    validate(before, policy, level, value)
}

fn no_way_back(slot: &Slot, before: &Settings, stored: &Value, value: &Value) -> Option<String> {
    if value.is_null() {
        return secrets::has_secret(stored).then(|| {
            "The value holds a secret that pulsarscope never shows, so its removal cannot be undone from here.".to_owned()
        });
    }
    let inherits = stored.is_null()
        || (*stored == false && slot.level.is_topic())
        || before.reading(slot.policy, slot.level) == Some(Reading::Unset);
    (inherits && !slot.is_removable()).then(|| match slot.policy.shape {
        Shape::Switch => "Pulsar cannot remove this value again. It can be switched off, but then hides the levels below for good.".to_owned(),
        _ => "Pulsar cannot remove this value again; it can only be replaced.".to_owned(),
    })
}

const STALL: &str = "Pulsar before 3.0 can hang for 30 s on this change, with all that the broker reads from its metadata store, if it has not lately read what it checks. pulsarscope has it read what can be asked for first, which makes that unlikely. On the namespace there is no such risk.";

/// These releases wait for their metadata store on the thread that would bring its answer.
pub fn can_stall_broker(slot: &Slot, settings: &Settings) -> bool {
    let is_checked =
        slot.policy.key == "replication-clusters" || slot.policy.shape.quota_type().is_some();
    is_checked && slot.level.is_topic() && settings.predates(Version(3, 0, 0))
}

/// Clients that work now, and would be turned away.
fn refused_clients(slot: &Slot, before: &Settings, after: &Settings) -> Option<String> {
    let is_on = |settings| {
        let outcome = slot.explain(settings).outcome;
        outcome.is_some_and(|(value, _)| wording::amount(slot.policy, &value).is_some())
    };
    let warning = match (slot.policy.key, is_on(before), is_on(after)) {
        ("encryption-required", false, true) => {
            "Producers that do not encrypt are disconnected at once, and cannot connect again."
        }
        ("subscription-auth-mode", false, true) => {
            "Consumers whose subscription does not begin with their role are disconnected, and cannot connect again."
        }
        _ => return None,
    };
    Some(warning.to_owned())
}

/// Where a new value does not count at once.
fn delay(slot: &Slot) -> Option<&'static str> {
    Some(match (slot.policy.shape, slot.level) {
        (Shape::Inactivity, Level::Broker) | (Shape::BookieAffinity, _) => {
            "A loaded topic keeps its present value until it is loaded again."
        }
        (_, Level::Broker) if slot.policy.is_kept_in(Place::FilledByBroker) => {
            "Pulsar copies this default into a namespace whose policies are read, so namespaces may keep the present value. Set it on them to be sure."
        }
        _ if slot.policy.key == "anti-affinity-group" => {
            "Bundles that have an owner stay where they are."
        }
        _ => return None,
    })
}

fn missing_offloader(slot: &Slot, before: &Settings, value: &Value) -> Option<String> {
    let driver = Some(text(value, offload::DRIVER)).filter(|driver| !driver.is_empty())?;
    let own = before.broker.as_ref().ok().map(|broker| broker.get(offload::DRIVER));
    if own.as_ref().and_then(Value::as_str).is_some_and(|own| own.eq_ignore_ascii_case(driver)) {
        return None;
    }
    let outcome = match slot.level {
        Level::Namespace => "nothing is offloaded",
        _ => "the topic fails to load from its next unload on",
    };
    Some(format!(
        "The broker is not known to have an offloader for {driver}, and Pulsar does not check. If a broker lacks it, {outcome}."
    ))
}

/// Findings that the change brings, on this policy or on one that depends on it.
fn new_findings(slot: &Slot, before: &Settings, after: &Settings) -> Vec<String> {
    let mut warnings = Vec::new();
    for policy in catalogue::CATALOGUE {
        let subscription = slot.subscription.as_deref().filter(|_| policy == slot.policy);
        let known = before.explain_one(policy, subscription).findings;
        let found = after.explain_one(policy, subscription).findings;
        let owner =
            if policy == slot.policy { String::new() } else { format!("{}: ", policy.title) };
        let fresh = found.iter().filter(|finding| !known.contains(finding));
        warnings.extend(
            fresh.map(|finding| format!("{owner}{}. {}", finding.headline, finding.detail)),
        );
    }
    warnings
}

fn without_effect(
    slot: &Slot,
    before: &Settings,
    after: &Settings,
    value: &Value,
) -> Option<String> {
    let explanation = slot.explain(after);
    let report = explanation
        .levels
        .iter()
        .find(|report| report.level == slot.level)
        .filter(|_| !value.is_null())?;
    let why = match (report.standing, explanation.source()) {
        (Standing::Ignored, _) => report.reason.clone()?,
        (Standing::Hidden, Source::TopicLocal) => {
            "the topic's own value in this cluster hides it".to_owned()
        }
        _ => return None,
    };
    // It can still take the place of a value that counted.
    Some(match explanation.text == slot.explain(before).text {
        true => format!("This value would have no effect: {why}."),
        false => {
            format!("This only ends the present value, and the next level then decides: {why}.")
        }
    })
}
