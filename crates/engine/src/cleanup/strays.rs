//! What only a namespace's lists show: partitions without a topic, topics without partitions, or nothing.

use super::{Candidate, Kind, Sighting};
use crate::bulk::Item;
use crate::runner::AT_ONCE;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::internal::units::plural;
use pulsarscope_core::{NamespaceName, TopicName};
use std::collections::BTreeMap;

fn candidate(item: Item, kind: Kind, evidence: String, is_proved: bool) -> Candidate {
    Candidate {
        item,
        sighting: Sighting { kind, mark: String::new() },
        evidence,
        bytes: None,
        is_proved,
    }
}

fn users(names: Vec<String>) -> Vec<TopicName> {
    let parsed = names.iter().filter_map(|name| name.parse::<TopicName>().ok());
    parsed.filter(|name| !name.is_system()).collect()
}

/// The kinds of topic that are listed apart from the persistent ones.
async fn has_other_topics(client: &Client, name: &NamespaceName) -> Result<bool, Error> {
    for route in
        [routes::PARTITIONED_NON_PERSISTENT, routes::NON_PERSISTENT_TOPICS, routes::SCALABLE_TOPICS]
    {
        match client.get::<Vec<String>>(&Target::Service, &Call::on_namespace(route, name)).await {
            Ok(names) if names.is_empty() => {}
            Err(error)
                if route == routes::SCALABLE_TOPICS && error.kind() == ErrorKind::Unsupported => {}
            listed => return listed.map(|_| true),
        }
    }
    Ok(false)
}

pub async fn of_namespace(client: &Client, name: &NamespaceName) -> Result<Vec<Candidate>, Error> {
    let api = Api(client);
    // In this order, a topic that is created meanwhile makes no orphans.
    let parts = users(api.persistent_topics(name, None).await?);
    let parents = users(
        client.get(&Target::Service, &Call::on_namespace(routes::PARTITIONED_TOPICS, name)).await?,
    );
    let is_pulsars = name.is_system() || name.tenant() == "public";
    if parts.is_empty()
        && parents.is_empty()
        && !is_pulsars
        && !has_other_topics(client, name).await?
    {
        let evidence = "It has no topic. It may be waiting for its first, or Pulsar may have deleted them as idle.";
        return Ok(vec![candidate(
            Item::Namespace(name.clone()),
            Kind::EmptyNamespace,
            evidence.to_owned(),
            false,
        )]);
    }
    let counts =
        bounded(AT_ONCE, parents.iter().map(|topic| boxed(api.partitions(topic))).collect()).await;
    // Each topic's declared partitions, and how many of those exist.
    let mut declared = BTreeMap::new();
    for (topic, count) in parents.into_iter().zip(counts) {
        declared.insert(topic, (count?, 0));
    }
    let mut strays = Vec::new();
    for part in parts {
        let Some(index) = part.partition_index() else { continue };
        let evidence = match declared.get_mut(&part.base()) {
            Some((count, existing)) if index < *count => {
                *existing += 1;
                continue;
            }
            Some((count, _)) => {
                format!("Its topic has only {}.", plural(*count as usize, "partition"))
            }
            None => "Its partitioned topic does not exist.".to_owned(),
        };
        strays.push(candidate(Item::Topic(part), Kind::OrphanedPartition, evidence, false));
    }
    for (topic, (count, existing)) in
        declared.into_iter().filter(|(_, (count, existing))| existing < count)
    {
        let evidence = format!(
            "It lacks {} of {}. Cleaning up creates them again.",
            count - existing,
            plural(count as usize, "partition")
        );
        strays.push(candidate(Item::Topic(topic), Kind::MissingPartitions, evidence, true));
    }
    Ok(strays)
}
