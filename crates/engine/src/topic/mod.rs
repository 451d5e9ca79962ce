//! A topic as a whole: creating, growing, loading, unloading and deleting it.

mod storage;
mod unload;

pub(crate) use storage::{compact, offload};
pub(crate) use unload::unload;

use crate::calls::{CallStep, Replies, expect};
use crate::command::on_topic;
use crate::names::{self, strings};
use crate::plan::{Planned, refusal, valid};
use crate::{Context, Plan, PlanError};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, ErrorKind, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::load::{self, Load};
use pulsarscope_core::internal::policy::{field, number};
use pulsarscope_core::internal::split_partition;
use pulsarscope_core::internal::units::{count, plural, size};
use pulsarscope_survey::{Partition, SurveyFilter};
use serde_json::{Value, json};

pub use pulsarscope_files::settings::MAX_PARTITIONS;

pub(crate) const REKEYING: &str = "Partitions cannot be taken away. Keys move to other partitions, so their order across the change is lost.";

pub(crate) fn stored_only(topic: &TopicName) -> Result<(), Error> {
    match topic.is_persistent() {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::InvalidInput, format!("{topic} stores no messages"))),
    }
}

/// What is done to a whole topic must not be asked of one partition.
pub(crate) fn whole(topic: &TopicName) -> Result<(), PlanError> {
    match topic.partition_index() {
        Some(_) => {
            Err(PlanError::Field("topic", format!("{topic} is one partition of {}", topic.base())))
        }
        None => Ok(()),
    }
}

/// Fails if asking about the parts could load one, and that is not allowed.
pub(crate) fn awake(cx: &Context<'_>, parts: &[Partition]) -> Result<(), PlanError> {
    match cx.wake || parts.iter().all(|part| part.loaded) {
        true => Ok(()),
        false => Err(PlanError::Idle(parts.to_vec())),
    }
}

/// The figures of the parts that are loaded.
fn carried(parts: &[Partition]) -> Option<Load> {
    load::total(parts.iter().map(|part| Some(part.figures.as_ref()?.load())))
}

/// The lists of the namespace's topics and partitions, and of its partitioned topics.
fn listings(topic: &TopicName) -> [Call; 2] {
    let routes = match topic.is_persistent() {
        true => [routes::PERSISTENT_TOPICS, routes::PARTITIONED_TOPICS],
        false => [routes::NON_PERSISTENT_TOPICS, routes::PARTITIONED_NON_PERSISTENT],
    };
    routes
        .map(|route| Call::on_namespace(route, topic.namespace()).flag("includeSystemTopic", true))
}

/// How many names in a list are the topic's own or its partitions'.
fn listed(list: &Value, topic: &TopicName) -> usize {
    let whole = topic.to_string();
    let names = list.as_array().into_iter().flatten().filter_map(Value::as_str);
    names.filter(|name| *name == whole || split_partition(name).0 == whole).count()
}

fn has_partitions(topic: &TopicName, wanted: u32) -> Replies<1> {
    Replies::new([Call::on_topic(routes::PARTITIONS, topic)], move |[metadata]| {
        match number(metadata, "partitions") {
            declared if declared == i64::from(wanted) => Ok(String::new()),
            0 => Err("it is not there".to_owned()),
            declared => Err(format!("it has {}", plural(declared as usize, "partition"))),
        }
    })
}

pub(crate) fn create(topic: &TopicName, partitions: u32) -> Planned {
    valid("name", names::topic(topic.local_name()))?;
    valid("partitions", names::within(Some(partitions), &(0..=MAX_PARTITIONS)))?;
    const ALREADY: &str = "it exists already";
    let (shape, step) = match partitions {
        0 => {
            let ([plain, _], name) = (listings(topic), topic.to_string());
            let check = Replies::new([plain], move |[plain]| {
                expect(strings(plain).contains(&name), "it is not there")
            });
            let create = Call::on_topic(routes::CREATE_TOPIC, topic);
            (
                "without partitions, which cannot be added later".to_owned(),
                CallStep::new(topic, create, check.unless(ALREADY)),
            )
        }
        _ => {
            let create = Call::on_topic(routes::CREATE_PARTITIONED, topic).json(&json!(partitions));
            let step =
                CallStep::new(topic, create, has_partitions(topic, partitions).unless(ALREADY));
            (format!("with {}", plural(partitions as usize, "partition")), step)
        }
    };
    let plan = Plan::new(
        "Create the topic",
        format!("Create {topic}"),
        format!("{topic} is created, {shape}."),
        format!("The topic {} is created.", topic.local_name()),
    );
    Ok(plan.steps([step]))
}

pub(crate) fn growing(topic: &TopicName, total: u32) -> CallStep {
    let add = Call::on_topic(routes::ADD_PARTITIONS, topic).json(&json!(total));
    CallStep::new(topic, add, has_partitions(topic, total))
}

pub(crate) async fn add_partitions(cx: &Context<'_>, topic: &TopicName, total: u32) -> Planned {
    whole(topic)?;
    let (title, now) =
        (format!("Add partitions to {topic}"), Api(cx.client).partitions(topic).await?);
    if now == 0 {
        return Err(refusal(format!("{topic} has no partitions, and Pulsar cannot give it any")));
    }
    if now == total {
        return Ok(Plan::nothing(
            title,
            format!("{topic} has {} already", plural(now as usize, "partition")),
        ));
    }
    valid("partitions", names::within(Some(total), &(now + 1..=MAX_PARTITIONS)))?;
    let summary = format!("{topic} grows from {now} to {total} partitions.");
    Ok(Plan::new(
        "Add the partitions",
        title,
        summary,
        format!("{} has {total} partitions.", topic.local_name()),
    )
    .losing(REKEYING.to_owned(), topic.local_name())
    .steps([growing(topic, total)]))
}

pub(crate) async fn create_missed_partitions(cx: &Context<'_>, topic: &TopicName) -> Planned {
    whole(topic)?;
    stored_only(topic)?;
    let partitions = cx.find(topic).await?.partitions;
    let partitions = partitions.ok_or_else(|| refusal(format!("{topic} is not partitioned")))?;
    let title = format!("Create the missing partitions of {topic}");
    if partitions.count.missing == 0 {
        return Ok(Plan::nothing(title, format!("{topic} has all its partitions")));
    }
    let ([all, _], parent, declared) = (listings(topic), topic.clone(), partitions.count.declared);
    let check =
        Replies::new([all], move |[all]| match declared.saturating_sub(listed(all, &parent)) {
            0 => Ok(String::new()),
            left => Err(format!("it still lacks {}", plural(left, "partition"))),
        });
    let summary = format!("{topic} gets {} again, empty.", partitions.missing_named());
    let done = format!("{} has all its partitions.", topic.local_name());
    Ok(Plan::new("Create the partitions", title, summary, done)
        .warning(Some("They begin without subscriptions, and Pulsar may delete them again while they have none. Creating a subscription on the topic puts it on every partition that lacks it."))
        .steps([CallStep::new(topic, Call::on_topic(routes::CREATE_MISSED, topic), check)]))
}

/// Only a loaded topic has stats.
pub(crate) fn loading(part: &TopicName) -> CallStep {
    let stats = Call::on_topic(routes::STATS, part);
    let check = Replies::new([stats.clone()], |[stats]| {
        expect(field(stats, "subscriptions").is_object(), "it gives no stats")
    });
    CallStep::new(part, stats, check)
}

pub(crate) const LOADING_RISK: &str = "Once a topic is loaded, Pulsar may expire its messages and subscriptions, or delete it as inactive, as its policies say.";

pub(crate) async fn load(cx: &Context<'_>, topic: &TopicName) -> Planned {
    let parts = cx.parts(topic).await?;
    let stats =
        if parts.iter().any(|part| part.name != *topic) { "partitioned-stats" } else { "stats" };
    let plan = Plan::new(
        "Load the topic",
        format!("Load {topic}"),
        format!(
            "A broker opens {topic}. Its figures show with the next report, usually within a minute."
        ),
        format!("{} is loaded.", topic.local_name()),
    );
    Ok(plan
        .warning(Some(LOADING_RISK))
        .steps(parts.iter().map(|part| loading(&part.name)))
        .by_hand([on_topic(stats, topic)]))
}

/// `topic` can be one partition.
pub(crate) fn deleting(topic: &TopicName, partitioned: bool, force: bool) -> CallStep {
    let name = topic.clone();
    let check = Replies::new(listings(topic), move |lists| {
        let why = if force {
            "it is there; a client may have created it again"
        } else {
            "it is still there"
        };
        expect(lists.iter().all(|list| listed(list, &name) == 0), why)
    });
    let route = if partitioned { routes::DELETE_PARTITIONED } else { routes::DELETE_TOPIC };
    CallStep::new(topic, Call::on_topic(route, topic).flag("force", force), check)
}

pub(crate) async fn delete(cx: &Context<'_>, topic: &TopicName, force: bool) -> Planned {
    whole(topic)?;
    let surveyor = cx.survey(&SurveyFilter::Topic(topic.clone())).await?;
    let partitioned = Api(cx.client).is_partitioned(topic).await?;
    let parts = match (Context { surveyor: Some(&surveyor), ..cx.clone() }).find(topic).await {
        Ok(found) => found.parts,
        // A non-persistent one has no part until a client comes.
        Err(_) if partitioned => Vec::new(),
        Err(error) => return Err(error.into()),
    };
    let load = carried(&parts);
    let held = match load.filter(|load| load.topics as usize == parts.len()) {
        Some(load) => format!(
            "It holds {}, with a backlog of {} entries.",
            size(load.storage_bytes as f64),
            count(load.backlog)
        ),
        None => "How much it holds is not known, since no broker has reported it.".to_owned(),
    };
    let connected = load.filter(|load| load.clients() > 0).map(|_| match force {
        true => "Clients are connected. Where Pulsar creates topics on demand, they bring it back, empty.",
        false => "Clients are connected, so Pulsar will refuse.",
    });
    let word = if partitioned { "delete-partitioned-topic" } else { "delete" };
    let done = format!("The topic {} is deleted.", topic.local_name());
    Ok(Plan::new(
        "Delete the topic",
        format!("Delete {topic}"),
        format!("{topic} is deleted."),
        done,
    )
    .warning(connected)
    .losing(
        format!("Its messages, subscriptions, schemas and policies are lost. {held}"),
        topic.local_name(),
    )
    .steps([deleting(topic, partitioned, force)])
    .by_hand([on_topic(word, topic).flag("force", force)]))
}

/// One call on each partition, with its check.
fn on_each<C: crate::calls::Check + 'static>(
    parts: Vec<Partition>,
    route: routes::Route,
    check: fn(TopicName) -> C,
) -> impl Iterator<Item = CallStep> {
    parts.into_iter().map(move |part| {
        CallStep::new(part.name.clone(), Call::on_topic(route, &part.name), check(part.name))
    })
}
