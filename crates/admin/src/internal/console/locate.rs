//! Where a topic's partitions lie.

use super::lists::Located;
use super::status::broker_names;
use super::views::{Loaded, Location, Place};
use crate::internal::api::Api;
use crate::internal::survey::Surveyor;
use crate::{BundleState, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::topic_hash;

const MAX_PLACES: usize = 1000;

/// A name that no topic has yet is placed too, where it would land.
pub async fn locate(surveyor: &Surveyor, topic: &TopicName) -> Result<Location, Error> {
    let api = Api(&surveyor.client);
    let namespace = topic.namespace();
    let surveyed = surveyor
        .survey()
        .namespaces
        .get(namespace)
        .is_some_and(|record| record.bundles().is_some());
    if !surveyed {
        // Only a namespace that exists may enter the survey.
        api.bundles(namespace).await?;
        surveyor.read_namespaces(std::slice::from_ref(namespace)).await;
        surveyor.read_topic_lists(std::slice::from_ref(namespace)).await;
    }
    let (mut names, bundles) = {
        let survey = surveyor.survey();
        let record = survey.namespaces.get(namespace);
        let names: Vec<TopicName> = record
            .iter()
            .flat_map(|record| record.topics.find(topic))
            .map(|part| part.name(namespace))
            .collect();
        (
            names,
            record
                .and_then(|record| record.bundles().cloned())
                .filter(|_| survey.facts.default_assigner == Some(true)),
        )
    };
    let mut exists = !names.is_empty();
    let mut partitions = names.iter().filter(|name| *name != topic).count();
    if !exists {
        match if topic.is_persistent() { api.partitions(topic).await.map(Some) } else { Ok(None) } {
            Ok(count) => (exists, partitions) = (count.is_some(), count.unwrap_or(0) as usize),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        names = match partitions {
            0 => vec![topic.clone()],
            _ => {
                (0..partitions.min(MAX_PLACES) as u32).map(|index| topic.partition(index)).collect()
            }
        };
    }
    names.truncate(MAX_PLACES);
    let ranges = api.bundles_of(&names, bundles.as_ref()).await?;

    let survey = surveyor.survey();
    let brokers = broker_names(&survey);
    let located =
        survey.namespaces.get_key_value(namespace).map(|entry| Located::new(&survey, entry));
    let places = names.into_iter().zip(ranges).map(|(name, range)| {
        let placement = located.as_ref().and_then(|located| {
            located.placements.iter().find(|placement| placement.range == range)
        });
        let known = located
            .as_ref()
            .map(|located| (located, located.record.topics.find(&name)))
            .filter(|(_, parts)| !parts.is_empty());
        Place {
            hash: Some(topic_hash(&name.to_string())).filter(|hash| {
                range.contains(*hash) && survey.facts.default_assigner != Some(false)
            }),
            range,
            state: placement.map_or(BundleState::Unknown, |placement| placement.state),
            broker: placement.and_then(|placement| brokers.get(&placement.owner()?).cloned()),
            loaded: known.map_or(Loaded::Unknown, |(located, parts)| located.loaded(parts)),
            load: known.and_then(|(located, parts)| located.load(parts)),
            name,
        }
    });
    Ok(Location { topic: topic.clone(), exists, partitions, places: places.collect() })
}
