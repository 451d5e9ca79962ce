//! Pulsar answers for properties and schemas only at the owner of the bundle that the name in the
//! URL falls in, and gives that bundle an owner if it has none. So the owner is confirmed first.

use crate::Partition;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::ownership::BundleState;

/// How many partitions are tried when the topic's own name has no owner.
const PARTS_TRIED: usize = 3;

/// It asks Pulsar, since the survey can be behind.
pub async fn is_confirmed(client: &Client, name: &TopicName) -> Result<bool, Error> {
    let range = Api(client).bundle_of(name).await?;
    let call = Call::on_namespace(routes::BUNDLE_TOPICS, name.namespace()).argument(range);
    match client.send(&Target::Service, &call).await {
        Ok(response) => Ok(response.status != 204),
        // The bundle is being unloaded or split, or it lives on another cluster.
        Err(error) if matches!(error.kind(), ErrorKind::Server | ErrorKind::Refused) => Ok(false),
        Err(error) => Err(error),
    }
}

/// A name under which the topic's schema can be read without assigning a bundle. A partition's
/// name gives the same schema as the topic's own.
pub async fn of_schema(
    client: &Client,
    topic: &TopicName,
    mut parts: Vec<Partition>,
) -> Result<Option<TopicName>, Error> {
    // Pulsar takes the name for a persistent topic's, whatever the topic is.
    let as_persistent =
        |name: &TopicName| TopicName::from_parts(true, name.namespace(), name.local_name());
    parts.retain(|part| part.name != *topic && !part.name.is_scalable());
    parts.sort_by_key(|part| part.state != BundleState::Owned);
    let partitions = parts.iter().take(PARTS_TRIED).map(|part| &part.name);
    let names: Vec<TopicName> = [topic].into_iter().chain(partitions).map(as_persistent).collect();
    for name in names {
        if is_confirmed(client, &name).await? {
            return Ok(Some(name));
        }
    }
    Ok(None)
}
