//! The policies that can hold a topic's clients up. Only those that its state calls for are read.

use pulsarscope_client::call::Call;
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_client::{Client, Target, Wake, routes};
use pulsarscope_core::internal::diagnosis::Look;
use pulsarscope_core::internal::policy::{Subject, catalogue};
use pulsarscope_core::policy::Settings;
use pulsarscope_survey::one_policy::{inheriting, read_own};
use pulsarscope_survey::{Listed, Surveyor};
use std::collections::BTreeSet;

const OWN_RATE: &str = "subscription-level-dispatch-rate";
/// About what `read_topic` takes for one policy.
const CALLS_FOR_OWN_RATES: usize = 16;

pub type Keys = BTreeSet<&'static str>;

pub fn of_producers(looks: &[Look]) -> Keys {
    let has_producers = looks.iter().any(|look| !look.stats.publishers.is_empty());
    let limits = ["publish-rate", "max-producers"].into_iter().filter(|_| has_producers);
    limits.chain(["persistence"]).collect()
}

pub fn of_all(looks: &[Look]) -> Keys {
    let mut keys = of_producers(looks);
    for stats in looks.iter().map(|look| &look.stats) {
        for own in stats.subscriptions.values().filter(|own| own.msg_backlog > 0) {
            keys.extend(["backlog-quota-size", "backlog-quota-age"]);
            if !own.consumers.is_empty() {
                keys.extend([OWN_RATE, "dispatch-rate"]);
                keys.insert("max-unacked-messages-per-consumer");
                keys.insert("max-unacked-messages-per-subscription");
            }
        }
        if stats.replication.values().any(|own| own.replication_backlog > 0) {
            keys.insert("replicator-dispatch-rate");
        }
    }
    keys
}

pub fn calls_for(keys: &Keys) -> usize {
    2 * keys.len() + if keys.contains(OWN_RATE) { CALLS_FOR_OWN_RATES } else { 0 }
}

/// One that cannot be read stays unknown.
pub async fn read(client: &Client, surveyor: &Surveyor, listed: &Listed, keys: &Keys) -> Settings {
    let (shared, enforcer) = {
        let survey = surveyor.survey();
        let owner = listed.parts.iter().find_map(|part| part.owner.as_deref());
        (survey.settings_on(listed.topic.namespace(), owner), survey.facts.enforcer.clone())
    };
    let rates = Selection { policy: catalogue::find(OWN_RATE).ok(), ..Selection::default() };
    let with_rates = match keys.contains(OWN_RATE) {
        true => read_topic(client, &listed.topic, Wake::Never, &rates).await.ok(),
        false => None,
    };
    let settings = with_rates.map(|readout| readout.settings);
    let Some(mut settings) = settings.or(shared.map(|shared| inheriting(&shared, listed))) else {
        return Settings::of(Subject::Topic(listed.topic.clone()));
    };
    settings.enforcer = enforcer;
    for key in keys.iter().filter(|key| **key != OWN_RATE) {
        let Ok(policy) = catalogue::find(key) else { continue };
        settings.topic.values.retain(|(own, _), _| own != key);
        // The calls since the examination began can have taken long.
        let current = surveyor.confirmed(&listed.topic).await;
        settings = read_own(client, settings, &current, policy).await;
    }
    if let Some(name) = settings.resource_group_name().filter(|_| keys.contains("publish-rate")) {
        let group =
            client.value(&Target::Service, &Call::new(routes::RESOURCE_GROUP).argument(name)).await;
        settings.resource_group = group.map_err(|error| error.to_string());
    }
    settings
}
