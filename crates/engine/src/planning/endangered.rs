//! Pulsar deletes inactive topics only while they are loaded, so loading idle ones can lose them.

use pulsarscope_client::Target;
use pulsarscope_client::api::Api;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::policy::{Subject, is_true, text};
use pulsarscope_core::internal::units::plural;
use pulsarscope_core::policy::{BrokerConfig, NamespacePolicies, Settings};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_protocol::plan::OwnershipPlan;
use pulsarscope_survey::Surveyor;
use std::collections::{BTreeMap, BTreeSet};

/// Asking for subscriptions costs a call for each topic.
const MOST_CHECKED: usize = 200;

pub(super) async fn name_them(
    surveyor: &Surveyor,
    configuration: &BTreeMap<String, String>,
    proposal: &mut OwnershipPlan,
) {
    let api = Api(&surveyor.client);
    let namespaces: BTreeSet<NamespaceName> =
        proposal.steps.iter().map(|step| step.namespace.clone()).collect();
    for namespace in namespaces {
        let mut settings = Settings::of(Subject::Namespace(namespace.clone()));
        settings.namespace = api
            .namespace_policies(&namespace)
            .await
            .map(NamespacePolicies::from_json)
            .map_err(|error| error.to_string());
        if !configuration.is_empty() {
            settings.broker = Ok(BrokerConfig::from_runtime(configuration.clone()));
        }
        let Ok(policy) = settings.explain("inactive-topic-policies") else { continue };
        if policy.value().is_some_and(|value| !is_true(value, "deleteWhileInactive")) {
            continue;
        }
        let (mut idle, may_ask) = idle_topics(surveyor, &namespace, proposal);
        let spares_subscribed = policy.value().is_some_and(|value| {
            text(value, "inactiveTopicDeleteMode") == "delete_when_no_subscriptions"
        });
        let checked = spares_subscribed && may_ask && idle.len() <= MOST_CHECKED;
        if checked {
            let asking =
                idle.iter().map(|topic| boxed(api.stored_subscriptions(&Target::Service, topic)));
            let mut answers = bounded(6, asking.collect()).await.into_iter();
            idle.retain(|_| {
                answers.next().and_then(Result::ok).is_none_or(|names| names.is_empty())
            });
        }
        if !idle.is_empty() {
            let unchecked = if checked || !spares_subscribed {
                ""
            } else {
                " Their subscriptions were not read."
            };
            proposal.warnings.push(format!(
                "Loading could let Pulsar delete {} of {namespace}. {} A topic's own policy may differ.{unchecked}",
                plural(idle.len(), "idle topic"),
                policy.sentence(),
            ));
            proposal.endangered.extend(idle);
        }
    }
}

/// The topics that the plan would load, and whether their stored state can be read without
/// assigning a bundle.
fn idle_topics(
    surveyor: &Surveyor,
    namespace: &NamespaceName,
    proposal: &OwnershipPlan,
) -> (Vec<TopicName>, bool) {
    let survey = surveyor.survey();
    let Some(record) = survey.namespaces.get(namespace) else { return (Vec::new(), false) };
    let placements = survey.placements(record);
    let planned: BTreeSet<_> = proposal
        .steps
        .iter()
        .filter(|step| step.namespace == *namespace)
        .map(|step| step.range)
        .collect();
    let idle = record.topics.records().iter().filter(|topic| {
        let placement = record.index_of(topic).and_then(|index| placements.get(index));
        // Pulsar never deletes a segment as inactive.
        topic.kind == Domain::Persistent
            && !topic.is_emptied()
            && placement.is_none_or(|placement| planned.contains(&placement.range))
            && survey.load_of(topic, placement).is_none()
    });
    let events = record.bundles().map(|bundles| bundles.range_of(&namespace.policy_events()));
    let may_ask = placements
        .iter()
        .any(|placement| Some(placement.range) == events && placement.state == BundleState::Owned);
    (idle.map(|topic| topic.name(namespace)).filter(|topic| !topic.is_system()).collect(), may_ask)
}
