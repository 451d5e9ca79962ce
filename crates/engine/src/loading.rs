//! What tells one loading of a topic from the next, read without loading it. Clients bring an
//! unloaded topic back within a second, so that it is loaded says nothing about its unload.

use crate::readings::Readings;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::stats::TopicStats;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Loading {
    Not,
    /// With a mark that the next loading changes.
    Loaded(String),
    /// Its bundle has an owner, which does not say what it has loaded.
    Perhaps(String),
}

impl Loading {
    /// Whether it was unloaded at some time since `before`.
    pub fn follows(&self, before: &Self) -> bool {
        match (before, self) {
            (_, Self::Not) | (Self::Not, _) => true,
            (Self::Loaded(old) | Self::Perhaps(old), Self::Loaded(new) | Self::Perhaps(new)) => {
                old != new
            }
        }
    }
}

/// The persistent topics that a broker has loaded. It takes a superuser, and no proxy.
pub async fn loaded_on(readings: &Readings<'_>, broker: &str) -> Option<Arc<BTreeSet<String>>> {
    readings.once(broker, Api(readings.client).loaded_topics(broker)).await.ok()
}

/// Loading a topic opens a ledger, and so writes its list of ledgers anew.
pub async fn stored_version(readings: &Readings<'_>, topic: &TopicName) -> Result<String, Error> {
    let stored = readings.value(&Call::on_topic(routes::STORED_STATE, topic)).await?;
    Ok(field(&stored, "version").to_string())
}

pub async fn of(readings: &Readings<'_>, topic: &TopicName) -> Result<Arc<Loading>, Error> {
    readings.once(&topic.to_string(), read(readings, topic)).await
}

async fn read(readings: &Readings<'_>, topic: &TopicName) -> Result<Loading, Error> {
    let api = Api(readings.client);
    let range = api.bundle_of(topic).await?;
    if !api.is_owned(topic.namespace(), range).await? {
        return Ok(Loading::Not);
    }
    if !topic.is_persistent() {
        let inside = Call::on_namespace(routes::BUNDLE_TOPICS, topic.namespace()).argument(range);
        if !readings.get::<Vec<String>>(inside).await?.contains(&topic.to_string()) {
            return Ok(Loading::Not);
        }
        // It stores nothing, so only its connections tell.
        let stats = readings.get::<TopicStats>(Call::on_topic(routes::STATS, topic)).await?;
        let consumers = stats.subscriptions.values().flat_map(|own| &own.consumers);
        let of_consumers = consumers.filter_map(|consumer| consumer.connected_since.as_ref());
        let of_producers = stats.publishers.iter().filter_map(|own| own.connected_since.as_ref());
        return Ok(Loading::Loaded(
            of_consumers.chain(of_producers).min().cloned().unwrap_or_default(),
        ));
    }
    let loaded = match api.lookup(topic).await?.broker_id() {
        Some(owner) => loaded_on(readings, owner).await,
        None => None,
    };
    Ok(match loaded {
        Some(names) if !names.contains(&topic.to_string()) => Loading::Not,
        Some(_) => Loading::Loaded(stored_version(readings, topic).await?),
        None => Loading::Perhaps(stored_version(readings, topic).await?),
    })
}
