//! Hands the survey's owners, policies and settings to the comparisons that find events.

use super::writes::Own;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::{CATALOGUE, Place, field};
use pulsarscope_core::internal::secrets;
use pulsarscope_history::Event;
use pulsarscope_history::changes::{LastSeen, Loads, Policies, Settings, Sighting};
use pulsarscope_protocol::views::Map;
use pulsarscope_survey::{Asking, BrokerRecord, Survey, differs_by_design};
use serde_json::Value;
use std::collections::BTreeMap;

const PROXIED_FRESH_MS: u64 = 15_000;

fn has_brokers(survey: &Survey) -> bool {
    survey.brokers_problem.is_none() && !survey.brokers.is_empty()
}

/// Behind a proxy they are read only while someone looks, and the last ones age.
pub fn has_owners(survey: &Survey, now: u64) -> bool {
    let fresh_for = match survey.asking {
        Asking::ThroughProxy => PROXIED_FRESH_MS,
        _ => u64::MAX,
    };
    let is_fresh = survey.ownership_at.is_some_and(|at| now.saturating_sub(at) < fresh_for);
    has_brokers(survey) && is_fresh && survey.catalogue_at.is_some()
}

/// Those of the broker that the gateway asks, which the thresholds are taken from.
pub fn shared_settings(survey: &Survey) -> BTreeMap<String, String> {
    let all = survey.facts.broker.iter().flat_map(|broker| broker.raw());
    let wanted = all.filter(|(key, _)| key.starts_with("loadBalancer"));
    wanted.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// What a namespace sets. Its secrets are masked already.
pub fn policy_values(survey: &Survey, name: &NamespaceName) -> BTreeMap<String, Value> {
    let mut values = BTreeMap::new();
    let Some(record) = survey.namespaces.get(name) else { return values };
    let Some(policies) = &record.policies else { return values };
    for policy in CATALOGUE.iter().filter(|policy| policy.namespace.is_some()) {
        // Pulsar fills some in with the default of whichever broker answers.
        if !policy.is_kept_in(Place::FilledByBroker) || record.overrides.contains(&policy.title) {
            values.insert(
                policy.key.to_owned(),
                policies.stored(policy, survey.facts.cluster.as_deref()),
            );
        }
    }
    let grants = field(policies.field("auth_policies"), "namespace_auth");
    for (start, all) in
        [(Policies::PERMISSIONS, grants), (Policies::PROPERTY, policies.field("properties"))]
    {
        let each = all.as_object().into_iter().flatten();
        values.extend(each.map(|(key, value)| (format!("{start}{key}"), value.clone())));
    }
    values.retain(|_, value| !value.is_null());
    // Pulsar keeps sets, whose order means nothing.
    for items in values.values_mut().filter_map(Value::as_array_mut) {
        items.sort_by_key(Value::to_string);
    }
    values
}

fn settings_of(broker: &BrokerRecord) -> Option<(String, u64, BTreeMap<String, String>)> {
    let running = &broker.running;
    let shared = running.settings.iter().flatten().filter(|(key, _)| !differs_by_design(key));
    let masked =
        secrets::masked(&Value::from_iter(shared.map(|(key, value)| (key.clone(), value.clone()))));
    let mut values: BTreeMap<String, String> = serde_json::from_value(masked).ok()?;
    values.insert(Settings::VERSION.to_owned(), running.version.clone()?);
    running.settings.as_ref().and(Some((broker.id.clone(), running.read_at?, values)))
}

fn ownership(survey: &Survey, map: Map, own: &Own, seen: &mut LastSeen, now: u64) -> Vec<Event> {
    let brokers = || survey.live_brokers().map(|(_, broker)| broker);
    let started = brokers().filter_map(|own| Some((own.id.clone(), own.process?.started_at?)));
    let mut events = seen.brokers.compare(&map, &started.collect(), now);
    if !has_owners(survey, now) {
        return events;
    }
    let usage = brokers().filter_map(|own| {
        let report = own.resources.as_ref()?;
        let shares = [report.cpu, report.bandwidth_in, report.bandwidth_out].map(|own| own.share());
        Some((own.id.clone(), shares.into_iter().flatten().reduce(f64::max)?))
    });
    let (loads, settings) = (Loads { map, usage: usage.collect() }, &shared_settings(survey));
    let sighting = Sighting { now, loads, lag: survey.owners_lag(), settings, own: &own.moves };
    events.extend(seen.owners.compare(sighting, &seen.brokers));
    events
}

pub fn compare(survey: &Survey, map: Map, own: &Own, seen: &mut LastSeen, now: u64) -> Vec<Event> {
    let mut events = Vec::new();
    if has_brokers(survey) {
        events.extend(ownership(survey, map, own, seen, now));
    }
    let listed = || survey.namespaces.iter().filter(|(_, record)| record.listed);
    if survey.tenants_listed && survey.listing_problems.is_empty() && survey.catalogue_at.is_some()
    {
        let names = Vec::from_iter(listed().map(|(name, _)| name));
        events.extend(seen.policies.compare_names(&names, now, &own.writes));
    }
    for (name, record) in listed().filter(|_| survey.facts.cluster.is_some()) {
        if let Some(at) = record.policies_at.filter(|at| Some(*at) != seen.policies.read_at(name)) {
            events.extend(seen.policies.compare(
                name,
                at,
                policy_values(survey, name),
                &own.writes,
            ));
        }
    }
    let read = survey
        .live_brokers()
        .filter(|(_, own)| own.running.read_at != seen.settings.read_at(&own.id));
    let read = Vec::from_iter(read.filter_map(|(_, broker)| settings_of(broker)));
    events.extend(seen.settings.compare(read, &own.writes));
    events
}
