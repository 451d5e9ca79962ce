//! Retention and the backlog quotas, which Pulsar checks against each other at every write: the
//! order in which it takes several changes, and the change that would let a refused one through.

use super::Slot;
use crate::policy::spec::{Policy, Shape, number, put};
use crate::policy::validate::{AXES, Clash, Invalid, validate, validate_removal};
use crate::policy::{Level, Settings, catalogue};
use serde_json::{Value, json};

/// A policy's new value; null for "inherit".
pub type Change = (&'static Policy, Value);

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub policy: &'static Policy,
    pub value: Value,
    /// Whether a later step replaces it.
    pub temporary: bool,
}

pub fn is_compared(policy: &Policy) -> bool {
    policy.shape == Shape::Retention || policy.shape.quota_type().is_some()
}

/// The writes that make these changes at one level, or why no order of them would be accepted.
pub fn order(settings: &Settings, level: Level, changes: &[Change]) -> Result<Vec<Step>, Invalid> {
    match (accepted(settings, level, changes), changes) {
        // One change is refused for Pulsar's own reason, not for that of a way round it.
        (Err(last), [only]) => Err(run(settings, level, &[step(only)]).err().unwrap_or(last)),
        (result, _) => result,
    }
}

fn step((policy, value): &Change) -> Step {
    Step { policy, value: value.clone(), temporary: false }
}

/// The error is that of the last order tried, which is always against retention as it would end.
fn accepted(settings: &Settings, level: Level, changes: &[Change]) -> Result<Vec<Step>, Invalid> {
    let (retention, quotas): (Vec<Step>, Vec<Step>) =
        changes.iter().map(step).partition(|step| step.policy.shape == Shape::Retention);
    let attempt = |steps: Vec<Step>| run(settings, level, &steps).map(|()| steps);
    attempt([&quotas[..], &retention].concat())
        .or_else(|_| attempt([&retention[..], &quotas].concat()))
        .or_else(|refusal| {
            with_retention_lifted(settings, level, retention.first(), &quotas)
                .map_or(Err(refusal), attempt)
        })
}

/// Unlimited retention passes every check and deletes nothing, so it can stand in while quotas
/// are written. That is no way to slip in a quota which really is not below retention.
fn with_retention_lifted(
    settings: &Settings,
    level: Level,
    wanted: Option<&Step>,
    quotas: &[Step],
) -> Option<Vec<Step>> {
    let policy = catalogue::find("retention").ok()?;
    let unchanged = || step(&(policy, first_of(settings, policy, &[level])));
    let last = wanted.cloned().unwrap_or_else(unchanged);
    let kept = match &last.value {
        Value::Null if level.is_topic() => first_of(settings, policy, &[Level::Namespace]),
        value => value.clone(),
    };
    let clashes = |quota: &Step| AXES.iter().any(|axis| axis.clashes(&quota.value, &kept));
    let value = json!({"retentionTimeInMinutes": -1, "retentionSizeInMB": -1});
    let lift = Step { policy, value, temporary: true };
    (!quotas.is_empty() && !quotas.iter().any(clashes)).then(|| [&[lift], quotas, &[last]].concat())
}

fn run(settings: &Settings, level: Level, steps: &[Step]) -> Result<(), Invalid> {
    let mut settings = settings.clone();
    for Step { policy, value, .. } in steps {
        match value {
            Value::Null => validate_removal(&settings, policy, level)?,
            _ => validate(&settings, policy, level, value)?,
        }
        let slot = Slot { policy, level, subscription: None };
        settings = slot.changed(&settings, &Value::Null, value);
    }
    Ok(())
}

fn first_of(settings: &Settings, policy: &Policy, levels: &[Level]) -> Value {
    let value = |level: &Level| settings.reading(policy, *level)?.value().cloned();
    levels.iter().find_map(value).unwrap_or_default()
}

/// Takes from a quota the limit that its type does not enforce, but Pulsar checks all the same.
pub fn without_other_axis(policy: &Policy, value: &mut Value) {
    if policy.shape.quota_type().is_some() {
        let others = AXES.into_iter().filter(|axis| axis.quota != policy.key);
        others.for_each(|axis| put(value, axis.limit, json!(-1)));
        value.as_object_mut().map(|fields| fields.remove("limit"));
    }
}

/// Changes of the other policies with which Pulsar would take `wanted`. A quota gets retention of
/// twice its limit, and retention gets quotas of half its own.
pub fn companions(settings: &Settings, level: Level, wanted: &Change) -> Option<Vec<Change>> {
    let mut others: Vec<Change> = Vec::new();
    // Each round settles one limit of one quota.
    for _ in 0..=AXES.len() * AXES.len() {
        let all = [std::slice::from_ref(wanted), &others].concat();
        let Err(refusal) = accepted(settings, level, &all) else { return Some(others) };
        let Clash { quota, axis, limit } = refusal.clash?;
        let unenforced = axis.quota != quota && quota != wanted.0.key;
        let lowers_quota = wanted.0.shape == Shape::Retention;
        let policy = catalogue::find(if unenforced || lowers_quota { quota } else { "retention" });
        let policy = policy.ok()?;
        let earlier = others.iter().position(|(other, _)| *other == policy);
        let mut value = earlier.map_or_else(
            || first_of(settings, policy, &[level, Level::Namespace, Level::Broker]),
            |index| others.remove(index).1,
        );
        without_other_axis(policy, &mut value);
        match AXES.into_iter().find(|own| own.quota == policy.key) {
            Some(own) if lowers_quota && own.clashes(&value, &wanted.1) => {
                let half = number(&wanted.1, own.kept).saturating_mul(own.scale / 2);
                put(&mut value, own.limit, json!(half));
            }
            Some(_) => {}
            None => {
                put(&mut value, axis.kept, json!((limit / axis.scale).max(1).saturating_mul(2)))
            }
        }
        others.push((policy, value));
    }
    None
}
