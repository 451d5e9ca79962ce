//! Pulsar 5's scalable topics, which share almost no route with the others.

mod subscriptions;

pub(crate) use subscriptions::create as create_subscription;

use crate::calls::{CallStep, Replies, expect};
use crate::command::{Line, on_scalable};
use crate::names::{self, strings};
use crate::plan::{Planned, refusal, valid};
use crate::{Context, Plan, PlanError, Request};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{BoxFuture, bounded, boxed};
use pulsarscope_client::{Error, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::scalable::{Layout, Segment, check_plain};
use pulsarscope_core::internal::split_partition;
use pulsarscope_core::internal::stats::TopicStats;
use pulsarscope_core::internal::units::{plural, short_list, size};
use pulsarscope_survey::Partition;
use serde::Deserialize;
use serde_json::{Value, json};
use std::ops::RangeInclusive;

/// Pulsar creates and loads them all at once.
pub const SEGMENTS: RangeInclusive<u32> = 1..=1024;
const AT_ONCE: usize = 8;
const BY_ITSELF: &str =
    "Pulsar also splits and merges segments by itself, as the topic's auto-scaling policy says.";

/// For a request that any topic can be the subject of. `None` where the usual plan serves.
pub(crate) fn instead<'a>(
    cx: &'a Context<'a>,
    request: &'a Request,
) -> Option<BoxFuture<'a, Planned>> {
    use Request::*;
    let named = request.topic().filter(|topic| topic.is_scalable())?;
    let refused = |why: String| boxed(async { Err(refusal(why)) });
    let lacking = |what: &str| refused(format!("Pulsar 5.0 cannot {what} a scalable topic"));
    Some(match request {
        LoadTopic { .. } => return None,
        _ if named.part_number().is_some() => {
            refused(format!("{named} is one segment, and Pulsar acts only on its topic, {}", named.base()))
        }
        CreateTopic { .. } => refused(format!(
            "{named} would be a scalable topic; create it with `scalable-topics create`"
        )),
        CreateSubscription { .. } => refused(
            "a scalable topic's subscription has a type, and no start; create it with `scalable-topics create-subscription`".to_owned(),
        ),
        DeleteTopic { topic, force } => boxed(delete(cx, topic, *force)),
        DeleteSubscription { subscription, force } => {
            boxed(subscriptions::delete(cx, subscription, *force))
        }
        ClearBacklog { subscription } => boxed(subscriptions::clear(cx, subscription)),
        ResetCursor { subscription, goal } => boxed(subscriptions::reset(cx, subscription, *goal)),
        AddPartitions { .. } | CreateMissedPartitions { .. } => {
            refused(format!("{named} has segments, not partitions; split one instead"))
        }
        UnloadTopic { .. } | UnloadSubscriptions(_) => refused(
            "Pulsar 5.0 cannot unload a scalable topic or its subscriptions, only the bundles of its segments".to_owned(),
        ),
        Compact { .. } => lacking("be asked to compact"),
        Offload { .. } => lacking("be asked to offload"),
        Skip { .. } | ExpireMessages { .. } => lacking("drop part of a backlog on"),
        SetReplicated { .. } => lacking("replicate"),
        SetProperty { .. } | RemoveProperty { .. } => lacking("change the properties of"),
        _ => return None,
    })
}

fn scalable(topic: &TopicName) -> Result<(), PlanError> {
    let why = format!("{topic} is no scalable topic; the name of one begins with topic://");
    if topic.is_scalable() { Ok(()) } else { Err(PlanError::Field("topic", why)) }
}

/// For a new topic's own name.
pub fn check_name(local: &str) -> Result<String, String> {
    let name = names::topic(local)?;
    check_plain("topic", &name)?;
    match split_partition(&name).1 {
        Some(_) => Err("Pulsar would take it for a partition".to_owned()),
        None => Ok(name),
    }
}

/// A check that goes by the layout, which is `None` if there is no such topic.
fn by_layout(
    topic: &TopicName,
    expectation: impl Fn(Option<Layout>) -> Result<String, String> + Send + Sync + 'static,
) -> Replies<1> {
    Replies::new([Call::on_topic(routes::LAYOUT, topic)], move |[layout]: [&Value; 1]| {
        match Option::<Layout>::deserialize(layout) {
            Ok(layout) => expectation(layout),
            Err(_) => Err("its segments are not in the form that Pulsar sends".to_owned()),
        }
    })
}

pub(crate) async fn create(cx: &Context<'_>, topic: &TopicName, segments: u32) -> Planned {
    scalable(topic)?;
    valid("name", check_name(topic.local_name()))?;
    valid("segments", names::within(Some(segments), &SEGMENTS))?;
    let namesake = TopicName::from_parts(true, topic.namespace(), topic.local_name());
    if Api(cx.client).partitions(&namesake).await.is_ok() {
        let why = format!("{namesake} exists, and the two would share one schema");
        return Err(PlanError::Field("name", why));
    }
    let check = by_layout(topic, |layout| {
        Ok(format!("it has {}", plural(layout.ok_or("it is not there")?.active().len(), "segment")))
    });
    let create = Call::on_topic(routes::CREATE_SCALABLE, topic)
        .parameter("numInitialSegments", &segments.to_string());
    let plan = Plan::new(
        "Create the topic",
        format!("Create {topic}"),
        format!(
            "{topic} is created, with {}. Only Pulsar 5's new client can use it.",
            plural(segments as usize, "segment")
        ),
        format!("The topic {} is created.", topic.local_name()),
    );
    let step = CallStep::new(topic, create.json(&json!({})), check.unless("it exists already"));
    Ok(plan.warning(Some(BY_ITSELF)).steps([step]))
}

/// The stats of some segments. It loads those that are idle.
async fn stats_of(cx: &Context<'_>, parts: &[&Partition]) -> Result<Vec<TopicStats>, Error> {
    let reads = parts.iter().map(|part| boxed(Api(cx.client).stats(&Target::Service, &part.name)));
    bounded(AT_ONCE, reads.collect()).await.into_iter().collect()
}

async fn delete(cx: &Context<'_>, topic: &TopicName, force: bool) -> Planned {
    let parts = cx.find(topic).await?.parts;
    // A client keeps its segments loaded.
    let stats =
        stats_of(cx, &Vec::from_iter(parts.iter().filter(|part| cx.wake || part.loaded))).await?;
    let has_clients = stats.iter().any(|own| {
        !own.publishers.is_empty()
            || own.subscriptions.values().any(|own| !own.consumers.is_empty())
    });
    if has_clients && !force {
        return Err(refusal(format!(
            "clients are connected to {topic}. Without force, Pulsar would forget the topic and leave its segments behind"
        )));
    }
    let held = match stats.len() == parts.len() {
        true => format!(
            "It holds {}.",
            size(stats.iter().map(|own| own.storage_size.unwrap_or(0) as f64).sum())
        ),
        false => {
            "How much it holds is not known, since not all its segments are loaded.".to_owned()
        }
    };
    let name = topic.to_string();
    let list = Call::on_namespace(routes::SCALABLE_TOPICS, topic.namespace());
    let check = Replies::new([list], move |[all]| {
        expect(!strings(all).contains(&name), "it is there; a client may have created it again")
    });
    let delete = Call::on_topic(routes::DELETE_SCALABLE, topic).flag("force", force);
    let done = format!("The topic {} is deleted.", topic.local_name());
    let loss =
        format!("Its segments, messages, subscriptions, schemas and grants are lost. {held}");
    Ok(Plan::new(
        "Delete the topic",
        format!("Delete {topic}"),
        format!("{topic} is deleted."),
        done,
    )
    .warning(has_clients.then_some(
        "Clients are connected. Where Pulsar creates topics on demand, they bring it back, empty.",
    ))
    .losing(loss, topic.local_name())
    .steps([CallStep::new(topic, delete, check)])
    .by_hand([on_scalable("delete", topic).flag("force", force)]))
}

/// Pulsar answers a wrong id with an error of the server's.
fn active<'a>(layout: &'a Layout, field: &'static str, id: u32) -> Result<&'a Segment, PlanError> {
    let ids: Vec<String> = layout.active().iter().map(|own| own.id.to_string()).collect();
    let why = match layout.segments.get(&id) {
        Some(segment) if segment.is_active() => return Ok(segment),
        Some(segment) => format!("segment {id} is {}", segment.state()),
        None => format!("there is no segment {id}"),
    };
    Err(PlanError::Field(field, format!("{why}; those that are active are {}", short_list(&ids))))
}

/// That these segments have so many children, and no other parent has a share in them.
fn has_children(topic: &TopicName, mut parents: Vec<u32>, count: usize) -> Replies<1> {
    parents.sort_unstable();
    by_layout(topic, move |layout| {
        let layout = layout.ok_or("the topic is gone")?;
        let is_child = |own: &&Segment| {
            own.parent_ids.len() == parents.len()
                && parents.iter().all(|id| own.parent_ids.contains(id))
        };
        let children = layout.segments.values().filter(is_child);
        let ids: Vec<String> = children.map(|own| own.id.to_string()).collect();
        expect(ids.len() == count, "its segments are not as planned")?;
        Ok(format!("new: {} {}", if count == 1 { "segment" } else { "segments" }, short_list(&ids)))
    })
}

const HANDOVER: &str = "Producers move on to what is new. A consumer that keeps order first reads what is sealed to its end.";

pub(crate) async fn split(cx: &Context<'_>, topic: &TopicName, id: u32) -> Planned {
    scalable(topic)?;
    let layout = Api(cx.client).layout(topic).await?;
    let keys = active(&layout, "segment", id)?.keys;
    let [low, high] =
        valid("segment", keys.halves().ok_or(format!("segment {id} has only one hash")))?;
    let plan = Plan::new(
        "Split the segment",
        format!("Split segment {id} of {topic}"),
        format!(
            "Segment {id} is sealed, and two new ones take its keys: {low} and {high}. {HANDOVER}"
        ),
        format!("Segment {id} is split."),
    );
    let split = Call::on_topic(routes::SPLIT_SEGMENT, topic).argument(id);
    let step = CallStep::new(topic.segment(keys, id), split, has_children(topic, vec![id], 2));
    Ok(plan.warning(Some(BY_ITSELF)).disrupting().steps([step]))
}

pub(crate) async fn merge(
    cx: &Context<'_>,
    topic: &TopicName,
    [first, second]: [u32; 2],
) -> Planned {
    scalable(topic)?;
    let layout = Api(cx.client).layout(topic).await?;
    let (one, other) = (active(&layout, "first", first)?, active(&layout, "second", second)?);
    let apart = format!(
        "the keys of segments {first} and {second} do not adjoin: {} and {}",
        one.keys, other.keys
    );
    let keys = valid("second", one.keys.joined(other.keys).ok_or(apart))?;
    let plan = Plan::new(
        "Merge the segments",
        format!("Merge segments {first} and {second} of {topic}"),
        format!(
            "Segments {first} and {second} are sealed, and a new one takes their keys: {keys}. {HANDOVER}"
        ),
        format!("Segments {first} and {second} are merged."),
    );
    let merge = Call::on_topic(routes::MERGE_SEGMENTS, topic).argument(first).argument(second);
    let step = CallStep::new(topic, merge, has_children(topic, vec![first, second], 1));
    Ok(plan.warning(Some(BY_ITSELF)).disrupting().steps([step]))
}

/// `pulsar-admin topics` takes no scalable topic.
pub(crate) fn is_for_pulsar_admin(line: &str) -> bool {
    line.starts_with(&Line::new("scalable-topics").of("pulsar-admin"))
}
