//! Carries an unload out in short steps, then watches for the consumers and the cursor.

use super::plan::connections;
use super::{Fallback, Item, State, Unloading};
use crate::replication::marking;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::unloading::exclusion;
use serde_json::json;
use std::time::Duration;

const PARTITIONS_AT_ONCE: usize = 4;
/// Clients back off before they reconnect, and then need a moment to acknowledge.
const PATIENCE_MS: u64 = 15_000;
const BETWEEN_LOOKS: Duration = Duration::from_millis(700);

impl Unloading {
    /// Takes one step; `finished` says when there is no other.
    pub async fn advance(&mut self, client: &Client) -> Result<(), Error> {
        if self.needs_fallback() {
            let message = "the brokers lack pulsarscope's extension, so nothing is unloaded until a fallback is chosen";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let (fallback, transport) = (self.fallback, client.transport());
        let partitions = self.items.chunk_by_mut(|a, b| a.topic == b.topic);
        let (waiting, begun): (Vec<_>, Vec<_>) =
            partitions.partition(|items| items.iter().any(|item| item.state == State::Waiting));
        if !waiting.is_empty() {
            bounded(
                PARTITIONS_AT_ONCE,
                waiting
                    .into_iter()
                    .take(PARTITIONS_AT_ONCE)
                    .map(|items| boxed(unload(client, fallback, items)))
                    .collect(),
            )
            .await;
            return Ok(());
        }
        let deadline = *self.deadline.get_or_insert(transport.now() + PATIENCE_MS);
        transport.sleep(BETWEEN_LOOKS).await;
        let open = begun.into_iter().filter(|items| !items.iter().all(is_settled));
        bounded(PARTITIONS_AT_ONCE, open.map(|items| boxed(observe(client, items))).collect())
            .await;
        self.finished = self.items.iter().all(is_settled) || transport.now() >= deadline;
        Ok(())
    }
}

fn is_settled(item: &Item) -> bool {
    let should_move =
        item.backlog > 0 && !item.consumers.is_empty() && item.cursor_before.is_some();
    item.state == State::Failed
        || (item.consumers_back.is_some()
            && item.consumers_are_back()
            && (!should_move || item.cursor_moved() == Some(true)))
}

/// `items` are one partition's.
async fn unload(client: &Client, fallback: Option<Fallback>, items: &mut [Item]) {
    let mut whole: Option<Result<(), Error>> = None;
    let Some(topic) = items.first().map(|item| item.topic.clone()) else { return };
    let internal = if topic.is_persistent() {
        Api(client).internal_stats(&Target::Service, &topic).await.ok()
    } else {
        None
    };
    for item in items {
        let name = &item.subscription;
        item.cursor_before = internal
            .as_ref()
            .and_then(|internal| internal.acknowledged(name))
            .map(|position| position.to_string());
        let send = async |call: Call| client.send(&Target::Service, &call).await.map(drop);
        let result = match (exclusion(&topic, name), fallback, &whole) {
            (Some(why), ..) => {
                Err(Error::new(ErrorKind::Refused, format!("it is never unloaded: {why}")))
            }
            (_, None, _) => {
                send(Call::on_topic(routes::UNLOAD_SUBSCRIPTION, &topic).argument(name)).await
            }
            (_, Some(Fallback::Rewind), _) => rewind(client, &topic, name).await,
            (_, Some(Fallback::Topic), Some(done)) => done.clone(),
            (_, Some(Fallback::Topic), None) => {
                whole.insert(send(Call::on_topic(routes::UNLOAD_TOPIC, &topic)).await).clone()
            }
        };
        item.state = if result.is_ok() { State::Unloaded } else { State::Failed };
        item.reason = result.err().map(|error| error.to_string());
    }
}

async fn rewind(client: &Client, topic: &TopicName, name: &str) -> Result<(), Error> {
    let (api, target) = (Api(client), &Target::Service);
    let was_replicated = api
        .stats(target, topic)
        .await?
        .subscriptions
        .get(name)
        .is_some_and(|own| own.is_replicated == Some(true));
    // Read last, so that as little as possible is acknowledged before the reset.
    let Some(Position { ledger, entry }) =
        api.internal_stats(target, topic).await?.acknowledged(name)
    else {
        return Err(Error::new(ErrorKind::NotFound, format!("{topic} has no cursor for {name}")));
    };
    let reset = Call::on_topic(routes::RESET_CURSOR, topic)
        .argument(name)
        .json(&json!({"ledgerId": ledger, "entryId": entry.saturating_add(1)}));
    let outcome = client.send(target, &reset).await.map(drop);
    // A reset erases the stored mark, also one whose answer was lost.
    if was_replicated && let Err(error) = client.send(target, &marking(topic, name, true)).await {
        return outcome.and(Err(Error::new(
            error.kind(),
            format!("it was rewound, but must be marked as replicated again: {error}"),
        )));
    }
    outcome
}

async fn observe(client: &Client, items: &mut [Item]) {
    let (api, target) = (Api(client), &Target::Service);
    let Some(topic) = items.first().map(|item| item.topic.clone()) else { return };
    let Ok(stats) = api.stats(target, &topic).await else { return };
    let internal =
        if topic.is_persistent() { api.internal_stats(target, &topic).await.ok() } else { None };
    for item in items.iter_mut().filter(|item| item.state == State::Unloaded) {
        let own = stats.subscriptions.get(&item.subscription);
        let now = own.map(connections).unwrap_or_default();
        // What was published meanwhile is there to be read too.
        if item.backlog == 0 {
            item.backlog = own.map_or(0, |own| own.msg_backlog.max(0) as u64);
        }
        item.consumers_back =
            Some(now.iter().filter(|connection| !item.consumers.contains(connection)).count());
        item.cursor_after = internal
            .as_ref()
            .and_then(|internal| internal.acknowledged(&item.subscription))
            .map(|position| position.to_string());
    }
}
