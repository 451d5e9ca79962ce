//! A partition's ledgers and cursors, from metadata. Reading them does not load it.

use crate::Listed;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, Error, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::decode;
use pulsarscope_core::internal::policy::{field, is_true, number, text};
use pulsarscope_core::internal::storage::Ledger;
use serde_json::Value;
use std::collections::BTreeMap;

pub struct Metadata {
    /// The oldest first. The last has no figures, even once it is closed.
    pub ledgers: Vec<Ledger>,
    /// Pulsar writes them anew when it loads the partition or opens a ledger.
    pub version: String,
    pub written: String,
    /// With when each was last written, as Pulsar gives a date.
    pub cursors: BTreeMap<String, String>,
}

/// For before the metadata of a page of topics is read. Pulsar opens the namespace's policy events
/// for it, which would load every topic in their bundle if that had no owner.
pub async fn prepare(client: &Client, topics: &[Listed]) {
    if let Some(first) = topics.iter().find(|own| own.parts.iter().any(|part| !part.loaded)) {
        Api(client).prepare_assignment(first.topic.namespace()).await;
    }
}

impl Metadata {
    pub async fn read(client: &Client, part: &TopicName) -> Result<Self, Error> {
        let reply =
            client.value(&Target::Service, &Call::on_topic(routes::STORED_STATE, part)).await?;
        let ledger = |own: &Value| Ledger {
            id: number(own, "ledgerId"),
            entries: number(own, "entries"),
            bytes: number(own, "size").max(0) as u64,
            closed_at: number(own, "timestamp").max(0) as u64,
            is_offloaded: is_true(own, "isOffloaded"),
        };
        let cursor = |(key, own): (&String, &Value)| {
            Some((decode(key)?, text(own, "modificationDate").to_owned()))
        };
        Ok(Self {
            ledgers: field(&reply, "ledgers")
                .as_array()
                .into_iter()
                .flatten()
                .map(ledger)
                .collect(),
            version: field(&reply, "version").to_string(),
            written: text(&reply, "modificationDate").to_owned(),
            cursors: field(&reply, "cursors")
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(cursor)
                .collect(),
        })
    }

    /// A lower bound.
    pub fn bytes(&self) -> u64 {
        self.ledgers.iter().map(|ledger| ledger.bytes).sum()
    }
}
