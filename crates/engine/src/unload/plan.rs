//! Which subscriptions a selector means on each partition. Nothing is changed.

use super::{Fallback, Item, Skipped, State, Unloading};
use crate::{Context, Plan, Work};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::{SubscriptionStats, TopicStats};
use pulsarscope_core::internal::units::{plural, short_list};
use pulsarscope_core::internal::unloading::{self, Refusal};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const AT_ONCE: usize = 6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnloadRequest {
    pub topic: TopicName,
    pub selector: String,
    /// Used only if the brokers lack the extension.
    pub fallback: Option<Fallback>,
}

pub fn connections(own: &SubscriptionStats) -> BTreeSet<String> {
    let each = own.consumers.iter().map(|consumer| {
        [
            Some(&consumer.consumer_name),
            consumer.address.as_ref(),
            consumer.connected_since.as_ref(),
        ]
    });
    each.map(|parts| parts.into_iter().flatten().cloned().collect::<Vec<_>>().join(" ")).collect()
}

pub async fn plan(cx: &Context<'_>, request: &UnloadRequest) -> Result<Unloading, Error> {
    let surveyor = match cx.surveyor.is_some() || !cx.wake {
        true => Some(cx.survey(&SurveyFilter::Topic(request.topic.clone())).await?),
        false => None,
    };
    matches(cx, request, surveyor.as_deref()).await
}

impl From<Unloading> for Plan {
    fn from(unloading: Unloading) -> Self {
        let names: Vec<String> = unloading.subscriptions().into_iter().map(str::to_owned).collect();
        let verb = match unloading.fallback {
            Some(Fallback::Rewind) => format!("Rewind {}", plural(names.len(), "subscription")),
            Some(Fallback::Topic) => "Unload the topic".to_owned(),
            None => format!("Unload {}", plural(names.len(), "subscription")),
        };
        let title = format!("Unload {} on {}", short_list(&names), unloading.topic);
        let plan = Self::new(&verb, title, unloading.summary(), String::new()).disrupting();
        Self { warnings: unloading.warnings(), work: Work::Unload(Box::new(unloading)), ..plan }
    }
}

/// With a survey, only partitions that it shows as loaded are asked about. Without one, an idle
/// partition whose bundle has an owner is loaded by the asking.
async fn matches(
    cx: &Context<'_>,
    request: &UnloadRequest,
    survey: Option<&Surveyor>,
) -> Result<Unloading, Error> {
    let client = cx.client;
    let (topic, api) = (&request.topic, Api(client));
    let names = partitions(api, topic).await?;
    if let Some(surveyor) = survey {
        surveyor.confirm(std::slice::from_ref(topic)).await;
    }
    let loaded: Option<BTreeSet<TopicName>> = survey.map(|surveyor| {
        surveyor
            .survey()
            .parts(topic)
            .into_iter()
            .filter(|part| part.loaded)
            .map(|part| part.name)
            .collect()
    });
    let read = async |name: &TopicName| -> Result<Option<TopicStats>, Error> {
        let awake = match &loaded {
            Some(loaded) => loaded.contains(name),
            None => api.is_owned(name.namespace(), api.bundle_of(name).await?).await?,
        };
        Ok(if awake { Some(api.stats(&Target::Service, name).await?) } else { None })
    };
    let stats: Vec<Option<TopicStats>> =
        bounded(AT_ONCE, names.iter().map(|name| boxed(read(name))).collect())
            .await
            .into_iter()
            .collect::<Result<_, _>>()?;
    if stats.iter().all(Option::is_none) {
        return Err(Error::new(
            ErrorKind::Refused,
            format!("{topic} is not known to be loaded, so it has no subscription to unload"),
        ));
    }
    let existing =
        stats.iter().flatten().flat_map(|stats| stats.subscriptions.keys().cloned()).collect();
    let selection =
        unloading::select(topic, &existing, &request.selector).map_err(
            |refusal| match refusal {
                Refusal::Pattern(why) => Error::new(ErrorKind::InvalidInput, why),
                Refusal::NoMatch(why) => Error::new(ErrorKind::Refused, why),
            },
        )?;
    // The extension has no route for three-part names.
    let extension = !topic.namespace().is_v1() && cx.capabilities.has_extension().await?;
    let mut plan = Unloading {
        topic: topic.clone(),
        extension,
        fallback: request.fallback.filter(|_| !extension),
        items: Vec::new(),
        skipped: selection
            .skipped
            .into_iter()
            .map(|(name, why)| skipped(topic, Some(&name), why))
            .collect(),
        other_consumers: 0,
        producers: 0,
    };
    for (name, stats) in names.iter().zip(stats) {
        match stats {
            Some(stats) => plan.add(name, &stats, &selection.chosen),
            None => plan.skipped.push(skipped(name, None, "it is not loaded")),
        }
    }
    Ok(plan)
}

fn skipped(topic: &TopicName, subscription: Option<&String>, reason: &str) -> Skipped {
    Skipped { topic: topic.clone(), subscription: subscription.cloned(), reason: reason.to_owned() }
}

impl Unloading {
    /// `chosen` is in order.
    fn add(&mut self, partition: &TopicName, stats: &TopicStats, chosen: &[String]) {
        let (own, others): (Vec<_>, Vec<_>) =
            stats.subscriptions.iter().partition(|(name, _)| chosen.binary_search(name).is_ok());
        if !own.is_empty() {
            self.producers += stats.publishers.len();
            self.other_consumers +=
                others.iter().map(|(_, other)| other.consumers.len()).sum::<usize>();
        }
        for (name, own) in own {
            let durable = partition.is_persistent() && own.is_durable != Some(false);
            if self.fallback == Some(Fallback::Rewind) && !durable {
                self.skipped.push(skipped(
                    partition,
                    Some(name),
                    "rewind needs a durable subscription",
                ));
                continue;
            }
            self.items.push(Item {
                topic: partition.clone(),
                subscription: name.clone(),
                durable,
                backlog: own.msg_backlog.max(0).unsigned_abs(),
                consumers: connections(own),
                state: State::Waiting,
                reason: None,
                consumers_back: None,
                cursor_before: None,
                cursor_after: None,
            });
        }
    }
}

/// Asking for a non-persistent topic's partitions would assign a bundle, so they come from the list of loaded ones.
async fn partitions(api: Api<'_>, topic: &TopicName) -> Result<Vec<TopicName>, Error> {
    if topic.is_persistent() {
        return Ok(match api.partitions(&topic.base()).await? {
            count if count > 0 && topic.partition_index().is_none() => {
                (0..count).map(|index| topic.partition(index)).collect()
            }
            _ => vec![topic.clone()],
        });
    }
    let loaded: Vec<String> = api
        .0
        .get(
            &Target::Service,
            &Call::on_namespace(routes::NON_PERSISTENT_TOPICS, topic.namespace()),
        )
        .await?;
    let mut own: Vec<TopicName> = loaded
        .iter()
        .filter_map(|name| name.parse().ok())
        .filter(|name: &TopicName| name == topic || name.base() == *topic)
        .collect();
    own.sort_by_key(TopicName::partition_index);
    Ok(own)
}
