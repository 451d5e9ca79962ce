//! An administrator's switch for one subscription.

use pulsarscope_client::call::Call;
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_client::{Client, Error, ErrorKind, Target, Wake, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::{catalogue, replication};
use std::collections::BTreeMap;

pub fn marking(topic: &TopicName, subscription: &str, on: bool) -> Call {
    Call::on_topic(routes::SET_REPLICATED, topic).argument(subscription).json(&on.into())
}

/// Fails while the effective policy is true, or could be.
pub async fn check_unmarking(
    client: &Client,
    topic: &TopicName,
    subscription: &str,
    wake: Wake,
) -> Result<(), Error> {
    let selection =
        Selection { policy: Some(catalogue::find(replication::KEY)?), ..Selection::default() };
    let settings = read_topic(client, topic, wake, &selection).await?.settings;
    match replication::refusal_to_unmark(&settings.explain(replication::KEY)?) {
        Some(why) => Err(Error::new(
            ErrorKind::Refused,
            format!("{subscription} must stay replicated: {why}"),
        )),
        None => Ok(()),
    }
}

/// Switches a subscription on all the topic's partitions, and reads each back. It loads them.
pub async fn mark(
    client: &Client,
    topic: &TopicName,
    subscription: &str,
    on: bool,
) -> Result<BTreeMap<String, bool>, Error> {
    if !on {
        check_unmarking(client, topic, subscription, Wake::IfNeeded).await?;
    }
    client.send(&Target::Service, &marking(topic, subscription, on)).await?;
    let read = Call::on_topic(routes::REPLICATED, topic).argument(subscription);
    let partitions: BTreeMap<String, bool> = client.get(&Target::Service, &read).await?;
    match partitions.iter().find(|(_, replicated)| **replicated != on) {
        Some((name, _)) => Err(Error::new(
            ErrorKind::Server,
            format!("Pulsar accepted the change, but on {name} it has not happened"),
        )),
        None => Ok(partitions),
    }
}
