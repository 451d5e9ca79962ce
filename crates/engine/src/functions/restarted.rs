//! Whether an instance has restarted. Pulsar does not say, and counts only the restarts after a death.

use crate::Context;
use crate::readings::Readings;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::functions::{Input, Observed, State, Status};
use pulsarscope_core::internal::policy::{field, is_true, number, text};
use pulsarscope_core::internal::stats::{ClientLabels, TopicStats};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A restart shows as a counter that has fallen, or as a new connection to a topic.
#[derive(Clone)]
pub(super) struct Witness {
    function: String,
    /// One of its topics or partitions that is loaded.
    topic: Option<TopicName>,
}

impl Witness {
    pub async fn of(cx: &Context<'_>, present: &Observed) -> Self {
        let input = present.config.inputs().into_iter().find_map(|input| match input {
            Input::Topic(topic) => Some(topic),
            Input::Pattern(_) => None,
        });
        let parts = match input.or(present.config.output()) {
            Some(topic) => cx.parts(&topic).await.unwrap_or_default(),
            None => Vec::new(),
        };
        let topic = parts.into_iter().find(|part| part.loaded).map(|part| part.name);
        Self { function: present.name.to_string(), topic }
    }

    /// When each instance connected.
    async fn connections(&self, readings: &Readings<'_>) -> BTreeMap<String, String> {
        let Some(topic) = &self.topic else { return BTreeMap::new() };
        let stats = readings.get::<TopicStats>(Call::on_topic(routes::STATS, topic)).await;
        let Ok(stats) = stats else { return BTreeMap::new() };
        let consumers = stats.subscriptions.values().flat_map(|own| &own.consumers);
        let consumers = consumers.map(|own| (&own.metadata, &own.connected_since));
        let producers = stats.publishers.iter().map(|own| (&own.metadata, &own.connected_since));
        let own = |(labels, since): (&Option<ClientLabels>, &Option<String>)| {
            let labels = labels.as_ref().filter(|own| own.id.as_ref() == Some(&self.function))?;
            labels.instance_id.clone().zip(since.clone())
        };
        consumers.chain(producers).filter_map(own).collect()
    }

    /// What a later look compares with.
    pub async fn note(&self, readings: &Readings<'_>, status: &Status) -> Value {
        let connections = self.connections(readings).await;
        let each = status.instances.iter().map(|own| {
            let id = own.id.to_string();
            let noted = json!({
                "received": own.received, "restarts": own.restarts,
                "isDown": own.state == State::Down, "since": connections.get(&id),
            });
            (id, noted)
        });
        each.collect()
    }

    /// Of one instance, or else of any.
    pub async fn shows_restart(
        &self,
        readings: &Readings<'_>,
        status: &Status,
        before: &Value,
        only: Option<u32>,
    ) -> bool {
        let connections = self.connections(readings).await;
        let mut wanted = status.instances.iter().filter(|own| only.is_none_or(|id| id == own.id));
        wanted.any(|own| {
            let id = own.id.to_string();
            let (noted, since) = (field(before, &id), text(field(before, &id), "since"));
            let has_fallen = |now: u64, key| now < number(noted, key).unsigned_abs();
            has_fallen(own.received, "received")
                || has_fallen(own.restarts, "restarts")
                || (is_true(noted, "isDown") && own.state == State::Running)
                || connections.get(&id).is_some_and(|now| !since.is_empty() && now != since)
        })
    }
}
