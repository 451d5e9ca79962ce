//! A topic as another cluster has it. Nothing is loaded or created there.

use futures_util::future::{Either, select};
use pulsarscope_client::api::Api;
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target, Wake};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{self, Case, Look, RemoteSide, Surroundings};
use std::time::Duration;

/// A cluster that hangs must not hold up the inspections of this one for long.
const PATIENCE: Duration = Duration::from_secs(4);

async fn in_time<T>(client: &Client, read: BoxFuture<'_, Result<T, Error>>) -> Result<T, Error> {
    match select(read, client.transport().sleep(PATIENCE)).await {
        Either::Left((result, _)) => result,
        Either::Right(_) => {
            let why = format!("it gave no answer within {} s", PATIENCE.as_secs());
            Err(Error::new(ErrorKind::Timeout, why))
        }
    }
}

/// The configured cluster that Pulsar has this name for.
pub async fn named<'a>(client: &'a Client, cluster: &str) -> Option<&'a Client> {
    let mut others = Vec::from_iter(&client.neighbours().clusters);
    others.sort_by_key(|other| other.name != cluster);
    for other in others {
        let name = in_time(client, boxed(other.client.cluster())).await;
        if name.as_ref().unwrap_or(&other.name) == cluster {
            return Some(&other.client);
        }
    }
    None
}

/// `part` is one that has a replicator, of a topic with so many partitions here.
pub async fn side(there: &Client, part: &TopicName, here: u32) -> RemoteSide {
    match in_time(there, boxed(read_side(there, part, here))).await {
        Ok(side) => side,
        Err(error) if error.is_silence() => RemoteSide::Unreachable(error.to_string()),
        Err(error) => RemoteSide::NotRead(error.to_string()),
    }
}

async fn read_side(there: &Client, part: &TopicName, here: u32) -> Result<RemoteSide, Error> {
    let (api, topic) = (Api(there), part.base());
    let is_absent = |error: &Error| error.kind() == ErrorKind::NotFound;
    match api.namespace_policies(topic.namespace()).await {
        Err(error) if is_absent(&error) => return Ok(RemoteSide::NoNamespace),
        policies => policies?,
    };
    let partitions = match api.partitions(&topic).await {
        Err(error) if is_absent(&error) => return Ok(RemoteSide::NoTopic),
        partitions => partitions?,
    };
    // Older releases say that a topic which does not exist has no partitions.
    if partitions == 0 {
        let names = api.persistent_topics(topic.namespace(), None).await?;
        if !names.contains(&topic.to_string()) {
            return Ok(RemoteSide::NoTopic);
        }
    }
    if partitions != here {
        return Ok(RemoteSide::Partitions { here, there: partitions });
    }
    if !is_loaded(there, part).await? {
        return Ok(RemoteSide::NothingFound);
    }
    let (stats, now) = (api.stats(&Target::Service, part).await?, there.transport().now());
    let internal = api.internal_stats(&Target::Service, part).await.ok();
    let look = Look::new(part.clone(), now, stats, internal);
    let settings = read_topic(there, &topic, Wake::Never, &Selection::default()).await?.settings;
    let refusal = diagnosis::refusal(&Case {
        topic: &topic,
        looks: vec![(&look, None)],
        partitions: 1,
        sampled: true,
        settings: &settings,
        surroundings: &Surroundings::default(),
    });
    Ok(refusal.map_or(RemoteSide::NothingFound, |finding| RemoteSide::Refuses(Box::new(finding))))
}

async fn is_loaded(there: &Client, part: &TopicName) -> Result<bool, Error> {
    let api = Api(there);
    if !api.is_owned(part.namespace(), api.bundle_of(part).await?).await? {
        return Ok(false);
    }
    let lookup = api.lookup(part).await?;
    let loaded = api.loaded_topics(lookup.broker_id().unwrap_or_default()).await?;
    Ok(loaded.contains(&part.to_string()))
}

/// For a partition whose replicator is connected, which keeps it loaded there.
pub async fn subscriptions(there: &Client, part: &TopicName) -> Result<Vec<String>, Error> {
    let stats = in_time(there, boxed(Api(there).stats(&Target::Service, part))).await?;
    Ok(stats.subscriptions.into_keys().collect())
}
