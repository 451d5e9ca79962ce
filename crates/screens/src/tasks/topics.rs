//! A topic as a whole.

use super::chore::{Chore, Step};
use super::containers::force;
use super::form::{Form, number_in, segment};
use super::{Planned, filled};
use crate::topic::{asleep, read_each};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::load::{self, Load};
use pulsarscope_core::internal::policy::text;
use pulsarscope_core::internal::stats::InternalStats;
use pulsarscope_core::internal::units::{count, plural, size};
use pulsarscope_protocol::screen::links;
use pulsarscope_survey::{Partition, Partitions, SurveyFilter};
use serde_json::{Value, json};

const MAX_PARTITIONS: i64 = 100_000;

impl Form<'_> {
    /// The topic, with its partitions.
    pub(super) async fn parts(&mut self) -> Result<Option<(TopicName, Vec<Partition>)>, Error> {
        let topic = self.topic();
        filled!(topic);
        if self.partitions(&topic).await?.is_some_and(|own| own.count.missing == own.count.declared)
        {
            let problem = format!(
                "all the partitions of {topic} are missing; its page offers to create them"
            );
            return Err(Error::new(ErrorKind::NotFound, problem));
        }
        let parts = self.cx.parts(&topic).await?;
        Ok(Some((topic, parts)))
    }

    /// `None` for a topic that is not partitioned. It fails if there is no such topic.
    pub(super) async fn partitions(&self, topic: &TopicName) -> Result<Option<Partitions>, Error> {
        let surveyor = self.cx.surveyor();
        self.cx.screens.console.await_topics().await;
        let is_partitioned = surveyor.survey().partitions(topic).is_some();
        // Partitions come and go by themselves, so an action goes by those that there are now.
        let is_due = if is_partitioned {
            self.is_acting() && topic.is_persistent()
        } else {
            surveyor.survey().parts(topic).is_empty()
        };
        if is_due {
            surveyor.renew(&SurveyFilter::Topic(topic.clone())).await?;
        }
        surveyor.confirm_partition_count(topic).await;
        Ok(surveyor.survey().partitions(topic))
    }

    /// Whether the parts may be asked about. If not, the form offers to load them.
    pub(super) fn is_awake(&mut self, parts: &[Partition]) -> bool {
        asleep(self.cx, parts, "Its ledgers").map(|notice| self.blocks.push(notice)).is_none()
    }
}

pub fn stored_only(topic: &TopicName) -> Result<(), Error> {
    match topic.is_persistent() {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::InvalidInput, format!("{topic} stores no messages"))),
    }
}

/// The figures of the parts that are loaded.
fn carried(parts: &[Partition]) -> Option<Load> {
    load::total(parts.iter().map(|part| Some(part.figures.as_ref()?.load)))
}

pub async fn create(form: &mut Form<'_>) -> Planned {
    let namespace = form.namespace();
    let local = form.ask("name", "Name").required(|name| match name {
        _ if name.contains('/') => Err("a topic's own name cannot hold a slash".to_owned()),
        _ if name.contains("-partition-") => {
            Err("Pulsar keeps `-partition-` for the names of partitions".to_owned())
        }
        _ => segment(name),
    });
    let partitions = form
        .ask("partitions", "Partitions")
        .example("none")
        .optional(|typed| number_in(typed, 0..=MAX_PARTITIONS));
    let kind = form.ask("kind", "Kind").one(&["persistent", "non-persistent"]);
    filled!(namespace, local, partitions, kind);
    let topic = TopicName::from_parts(kind == "persistent", &namespace, local);
    let (name, partitions) = (topic.to_string(), partitions.unwrap_or(0));
    let shape = if partitions == 0 {
        "without partitions, which cannot be added later".to_owned()
    } else {
        format!("with {}", plural(partitions as usize, "partition"))
    };
    let chore = Chore::new(
        "Create the topic",
        format!("{name} is created, {shape}."),
        format!("The topic {} is created.", topic.local_name()),
    );
    let chore = match partitions {
        0 => chore
            .sending(Call::on_topic(routes::CREATE_TOPIC, &topic))
            .command(&["topics", "create", &name], &[]),
        _ => chore
            .sending(Call::on_topic(routes::CREATE_PARTITIONED, &topic).json(&json!(partitions)))
            .command(
                &["topics", "create-partitioned-topic", &name],
                &[("partitions", &partitions.to_string())],
            ),
    };
    Ok(Some(chore.then("Open the topic", links::topic(&topic))))
}

pub async fn add_partitions(form: &mut Form<'_>) -> Planned {
    let topic = form.topic().map(|topic| topic.base());
    filled!(topic);
    let now = i64::from(Api(form.cx.client()).partitions(&topic).await?);
    if now == 0 {
        return Err(Error::new(
            ErrorKind::Refused,
            format!("{topic} has no partitions, and Pulsar cannot give it any"),
        ));
    }
    let total = form
        .ask("partitions", "Partitions in all")
        .example(&format!("more than {now}"))
        .number(now + 1..=MAX_PARTITIONS);
    filled!(total);
    let chore = Chore::new("Add the partitions", format!("{topic} grows from {now} to {total} partitions."), format!("{} has {total} partitions.", topic.local_name()))
        .losing("Partitions cannot be taken away. Keys move to other partitions, so their order across the change is lost.".to_owned(), topic.local_name())
        .sending(Call::on_topic(routes::ADD_PARTITIONS, &topic).json(&json!(total)))
        .command(&["topics", "update-partitioned-topic", &topic.to_string()], &[("partitions", &total.to_string())]);
    Ok(Some(chore.then("Show the partitions", links::topic_tab(&topic, "partitions", &[]))))
}

pub async fn create_missed_partitions(form: &mut Form<'_>) -> Planned {
    let topic = form.topic().map(|topic| topic.base());
    filled!(topic);
    stored_only(&topic)?;
    let Some(partitions) = form.partitions(&topic).await? else {
        return Err(Error::new(ErrorKind::Refused, format!("{topic} is not partitioned")));
    };
    if partitions.count.missing == 0 {
        let summary = format!("Nothing: {topic} has all its partitions.");
        return Ok(Some(Chore::new("", summary, String::new())));
    }
    let summary = format!("{topic} gets {} again, empty.", partitions.missing_named());
    let (parent, declared) = (topic.clone(), partitions.count.declared);
    let all_listed = move |names: &Value| {
        let names = names.as_array().into_iter().flatten();
        let own = names.filter_map(|name| name.as_str()?.parse::<TopicName>().ok());
        match declared.saturating_sub(own.filter(|name| name.base() == parent).count()) {
            0 => Ok(String::new()),
            left => {
                Err(format!("Pulsar accepted it, but still lacks {}", plural(left, "partition")))
            }
        }
    };
    let listing = Call::on_namespace(routes::PERSISTENT_TOPICS, topic.namespace())
        .flag("includeSystemTopic", true);
    let repair = Step::of(Call::on_topic(routes::CREATE_MISSED, &topic));
    let done = format!("{} has all its partitions.", topic.local_name());
    let chore = Chore::new("Create the partitions", summary, done)
        .warning(Some("They begin without subscriptions, and Pulsar may delete them again while they have none. Creating a subscription on the topic puts it on every partition that lacks it."))
        .each([repair.proved(listing, all_listed).slow()])
        .command(&["topics", "create-missed-partitions", &topic.to_string()], &[]);
    Ok(Some(chore.then("Show the partitions", links::topic_tab(&topic, "partitions", &[]))))
}

fn on_each(route: Route, parts: &[Partition]) -> impl Iterator<Item = Step> {
    parts.iter().map(move |part| Step::of(Call::on_topic(route, &part.name)))
}

pub async fn load(form: &mut Form<'_>) -> Planned {
    let found = form.parts().await?;
    filled!(found);
    let (topic, parts) = found;
    let stats =
        if parts.iter().any(|part| part.name != topic) { "partitioned-stats" } else { "stats" };
    let chore = Chore::new("Load the topic", format!("A broker opens {topic}. Its figures show with the next report, usually within a minute."), format!("{} is loaded.", topic.local_name()))
        .warning(Some("Once it is loaded, Pulsar may expire its messages and subscriptions, or delete it as inactive, as its policies say."))
        .each(on_each(routes::STATS, &parts))
        .command(&["topics", stats, &topic.to_string()], &[]);
    Ok(Some(chore.then("Open the topic", links::topic_tab(&topic, "traffic", &[]))))
}

pub async fn unload(form: &mut Form<'_>) -> Planned {
    let found = form.parts().await?;
    filled!(found);
    let (topic, parts) = found;
    let clients = carried(&parts).map(|load| {
        format!(
            "{} and {} drop, and reconnect by themselves.",
            plural(load.producers as usize, "producer connection"),
            plural(load.consumers as usize, "consumer connection")
        )
    });
    let chore = Chore::new(
        "Unload the topic",
        format!("{topic} is closed on its broker. Its bundle keeps its owner."),
        format!("{} is unloaded.", topic.local_name()),
    )
    .warning(clients)
    .each(on_each(routes::UNLOAD_TOPIC, &parts))
    .command(&["topics", "unload", &topic.to_string()], &[]);
    Ok(Some(chore.then("Open the topic", links::topic_tab(&topic, "traffic", &[]))))
}

/// Compaction and offloading go on after Pulsar has answered.
fn progress(reply: &Value) -> Result<String, String> {
    match text(reply, "status") {
        "ERROR" => Err(format!("it began, and failed: {}", text(reply, "lastError"))),
        "SUCCESS" => Ok("it has finished".to_owned()),
        "RUNNING" => Ok("it is running".to_owned()),
        _ => Ok("it has not begun yet".to_owned()),
    }
}

pub async fn compact(form: &mut Form<'_>) -> Planned {
    let found = form.parts().await?;
    filled!(found);
    let (topic, parts) = found;
    stored_only(&topic)?;
    let step = |part: &Partition| {
        Step::of(Call::on_topic(routes::COMPACT, &part.name))
            .proved(Call::on_topic(routes::COMPACTION, &part.name), progress)
    };
    let chore = Chore::new("Compact", format!("Pulsar builds a view of {topic} with each key's latest message, for consumers that read compacted."), "Compaction has begun.".to_owned())
        .warning(Some("From now on, Pulsar keeps this topic's messages until they have been compacted again."))
        .each(parts.iter().map(step))
        .command(&["topics", "compact", &topic.to_string()], &[]);
    Ok(Some(chore.then("Show its storage", links::topic_tab(&topic, "storage", &[]))))
}

pub async fn offload(form: &mut Form<'_>) -> Planned {
    let found = form.parts().await?;
    filled!(found);
    let (topic, parts) = found;
    stored_only(&topic)?;
    if !form.is_awake(&parts) {
        return Ok(None);
    }
    let (mut steps, mut names, mut bytes) = (Vec::new(), Vec::new(), 0_i64);
    for (name, internal) in
        read_each::<InternalStats>(form.cx, routes::INTERNAL_STATS, &parts).await
    {
        let internal = internal?;
        let Some((open, closed)) = internal.ledgers.split_last() else { continue };
        let due: Vec<i64> = closed
            .iter()
            .filter(|ledger| !ledger.offloaded && ledger.entries > 0)
            .map(|ledger| ledger.size)
            .collect();
        bytes = due.iter().fold(bytes, |sum, size| sum.saturating_add(*size));
        let call = Call::on_topic(routes::OFFLOAD, name)
            .json(&json!({"ledgerId": open.ledger_id, "entryId": 0, "partitionIndex": -1}));
        names.extend((!due.is_empty()).then(|| name.to_string()));
        steps
            .extend((!due.is_empty()).then(|| {
                Step::of(call).proved(Call::on_topic(routes::OFFLOADING, name), progress)
            }));
    }
    let summary = match steps.len() {
        0 => "Nothing: every closed ledger is offloaded already, and the open one cannot be."
            .to_owned(),
        _ => format!(
            "The closed ledgers of {topic}, {}, move to the tiered storage that its offload policy names.",
            size(bytes as f64)
        ),
    };
    let chore = Chore::new("Offload", summary, "Offloading has begun.".to_owned()).each(steps);
    let chore = names.iter().fold(chore, |chore, name| {
        chore.command(&["topics", "offload", name], &[("size-threshold", "1")])
    });
    Ok(Some(chore.then("Show its storage", links::topic_tab(&topic, "storage", &[]))))
}

pub async fn delete(form: &mut Form<'_>) -> Planned {
    let topic = form.topic().map(|topic| topic.base());
    filled!(topic);
    let partitioned = Api(form.cx.client()).is_partitioned(&topic).await?;
    let parts = form.cx.parts(&topic).await.unwrap_or_default();
    let forced = form.ask("force", "Disconnect its clients").flag();
    let load = carried(&parts);
    let held = match load.filter(|load| load.topics as usize == parts.len()) {
        Some(load) => format!(
            "It holds {}, with a backlog of {} entries.",
            size(load.storage_bytes as f64),
            count(load.backlog)
        ),
        None => "How much it holds is not known, since it is not loaded.".to_owned(),
    };
    let (route, word) = if partitioned {
        (routes::DELETE_PARTITIONED, "delete-partitioned-topic")
    } else {
        (routes::DELETE_TOPIC, "delete")
    };
    let chore = Chore::new("Delete the topic", format!("{topic} is deleted."), format!("The topic {} is deleted.", topic.local_name()))
        .warning(load.filter(|load| load.clients() > 0).map(|_| match forced {
            true => "Clients are connected. Where Pulsar creates topics on demand, they bring it back, empty.",
            false => "Clients are connected, so Pulsar will refuse.",
        }))
        .losing(format!("Its messages, subscriptions, schemas and policies are lost. {held}"), topic.local_name())
        .sending(Call::on_topic(route, &topic).flag("force", forced))
        .command(&["topics", word, &topic.to_string(), force(forced)], &[]);
    Ok(Some(chore.then("Open the namespace", links::namespace_tab(topic.namespace(), "manage"))))
}
