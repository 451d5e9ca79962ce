//! Where a topic's partitions lie.

use crate::lists::Located;
use pulsarscope_client::api::Api;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::topic_hash;
use pulsarscope_core::{Bundles, TopicName};
use pulsarscope_engine::broker_names;
use pulsarscope_protocol::views::{Loaded, Location, Place};
use pulsarscope_survey::Surveyor;

const MAX_PLACES: usize = 1000;

/// A name that no topic has yet is placed too, where it would land, unless it is a scalable topic's.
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
    surveyor.confirm_partition_count(topic).await;
    let declared = surveyor.survey().partitions(topic).map(|partitions| partitions.count);
    let missing_partitions = declared.map_or(0, |count| count.missing);
    let first = |count: usize| {
        (0..count.min(MAX_PLACES) as u32).map(|index| topic.partition(index)).collect()
    };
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
    let mut segments = None;
    if topic.is_scalable() {
        let known = surveyor.survey().layout(topic).cloned();
        let layout = match known {
            Some(layout) => layout,
            None => api.layout(topic).await?,
        };
        let all = layout.segments.values().map(|segment| segment.name(topic));
        names = all
            .filter(|name| topic.part_number().is_none() || name == topic)
            .take(MAX_PLACES)
            .collect();
        (exists, segments) = (true, topic.part_number().is_none().then(|| layout.active().len()));
    }
    let mut partitions = declared.map_or(0, |count| count.declared);
    if partitions > 0 {
        names = first(partitions);
    }
    let mut uncounted = false;
    // Brokers list only the loaded partitions of a non-persistent topic.
    if !topic.is_persistent() && (partitions > 0 || !exists) && api.is_partitioned(topic).await? {
        exists = true;
        match count_non_persistent(api, topic, bundles.as_ref()).await {
            Some(count) => {
                partitions = count as usize;
                names = first(partitions);
            }
            None => uncounted = true,
        }
        if names.is_empty() {
            names.push(topic.partition(0));
        }
    }
    if !exists {
        match if topic.is_persistent() { api.partitions(topic).await.map(Some) } else { Ok(None) } {
            Ok(count) => (exists, partitions) = (count.is_some(), count.unwrap_or(0) as usize),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        names = match partitions {
            0 => vec![topic.clone()],
            _ => first(partitions),
        };
    }
    let ranges = api.bundles_of(&names, bundles.as_ref()).await?;

    let survey = surveyor.survey();
    let brokers = broker_names(&survey);
    let located =
        survey.namespaces.get_key_value(namespace).map(|entry| Located::new(&survey, entry));
    let absent = if missing_partitions > 0 { Loaded::Missing } else { Loaded::Unknown };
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
            loaded: known.map_or(absent, |(located, parts)| located.loaded(parts)),
            load: known.and_then(|(located, parts)| located.load(parts)),
            name,
        }
    });
    let places = places.collect();
    Ok(Location {
        topic: topic.clone(),
        exists,
        partitions,
        missing_partitions,
        uncounted,
        segments,
        places,
    })
}

/// Asking assigns the bundle of the topic's own name, so that must have an owner already.
async fn count_non_persistent(
    api: Api<'_>,
    topic: &TopicName,
    bundles: Option<&Bundles>,
) -> Option<u32> {
    let range = *api.bundles_of(std::slice::from_ref(topic), bundles).await.ok()?.first()?;
    if !api.is_owned(topic.namespace(), range).await.ok()? {
        return None;
    }
    api.partitions(topic).await.ok()
}
