//! Findings on ownership and on namespaces' policies, from the survey alone.

use crate::map;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::diagnosis::{Finding, Remedy, Severity};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::policy::{self, Subject};
use pulsarscope_core::internal::units::{plural, sentence, short_list};
use pulsarscope_core::policy::Settings;
use pulsarscope_survey::{Survey, SurveyFilter};
use std::collections::BTreeMap;

pub fn findings(survey: &Survey, area: &SurveyFilter) -> Vec<Finding> {
    match area {
        SurveyFilter::Cluster => [ownership(survey), policies(survey, area)].concat(),
        SurveyFilter::Tenants(_) | SurveyFilter::Namespace(_) => policies(survey, area),
        SurveyFilter::Topic(_) => Vec::new(),
    }
}

fn ownership(survey: &Survey) -> Vec<Finding> {
    let map = map(survey, &SurveyFilter::Cluster, false);
    let mut findings = Vec::new();
    for broker in &map.brokers {
        let fix = "Check the broker. Its bundles get new owners only once it has left the cluster.";
        let silent = |why: &String| {
            Finding::new(
                "broker-silent",
                Severity::Danger,
                format!("{} does not answer", broker.name.label),
                sentence(why),
                fix,
            )
        };
        findings.extend(broker.silence.iter().map(silent));
    }
    for (code, by, severity, statement) in map.balance.iter().flat_map(|balance| {
        [
            ("uneven-load", "load", Severity::Warning, &balance.by_load),
            ("uneven-count", "count", Severity::Note, &balance.by_count),
        ]
    }) {
        if statement.uneven == Some(true) {
            let evidence = format!("{} {}", statement.headline, statement.detail);
            let finding = Finding::new(
                code,
                severity,
                format!("The brokers are uneven by {by}"),
                evidence,
                "Rebalance, or split or move a bundle.",
            );
            findings.push(Finding { remedy: Some(Remedy::Rebalance { by }), ..finding });
        }
    }
    // A deletion that fails midway leaves bundles in this state, and is reported as itself.
    for strip in map.namespaces.iter().filter(|strip| strip.problem.is_none()) {
        for bundle in strip.bundles.iter().filter(|bundle| bundle.state == BundleState::Unloading) {
            let evidence = format!(
                "Clients of {}/{} wait until it has a new owner. That usually takes seconds.",
                strip.name, bundle.range
            );
            let finding = Finding::new(
                "bundle-unloading",
                Severity::Note,
                "A bundle is being unloaded",
                evidence,
                "If it stays so, unload it again.",
            );
            findings.push(Finding {
                namespace: Some(strip.name.clone()),
                remedy: Some(Remedy::ShowBundle { range: bundle.range }),
                ..finding
            });
        }
    }
    findings
}

/// One finding for all namespaces that have it in the same words, as when they inherit it.
fn policies(survey: &Survey, area: &SurveyFilter) -> Vec<Finding> {
    let mut groups: BTreeMap<_, (policy::Finding, Vec<&NamespaceName>)> = BTreeMap::new();
    for (name, record) in survey.namespaces.iter().filter(|(name, _)| area.covers(name)) {
        let Some(policies) = record.policies.clone() else { continue };
        let mut settings = Settings::of(Subject::Namespace(name.clone())).with_namespace(policies);
        settings = survey.facts.broker.iter().cloned().fold(settings, Settings::with_broker);
        for explanation in settings.explain_all() {
            for finding in &explanation.findings {
                let key = (explanation.key(), explanation.policy.title, finding.detail.clone());
                groups.entry(key).or_insert_with(|| (finding.clone(), Vec::new())).1.push(name);
            }
        }
    }
    let finding = |((key, title, _), (finding, names)): (
        (&'static str, &str, String),
        (policy::Finding, Vec<&NamespaceName>),
    )| {
        let listed = short_list(&names.iter().map(ToString::to_string).collect::<Vec<_>>());
        let place = if names.len() > 3 {
            format!("{}: {listed}", plural(names.len(), "namespace"))
        } else {
            listed
        };
        // A setting is no incident, unless it destroys something.
        let severity = if finding.severity == policy::Severity::Danger {
            Severity::Danger
        } else {
            Severity::Note
        };
        Finding {
            namespace: names.first().copied().cloned(),
            remedy: Some(Remedy::Explain { policy: key }),
            ..Finding::new(
                finding.code,
                severity,
                finding.headline,
                format!("{title} of {place}."),
                finding.detail,
            )
        }
    };
    groups.into_iter().map(finding).collect()
}
