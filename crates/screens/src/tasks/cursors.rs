//! A subscription and its cursor, on each partition.

use super::chore::{Chore, Step};
use super::containers::force;
use super::form::{Form, number_in, segment};
use super::topics::stored_only;
use super::{Planned, filled};
use pulsarscope_client::Error;
use pulsarscope_client::call::Call;
use pulsarscope_client::figures::SubscriptionFigures;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::{edit, field, number};
use pulsarscope_core::internal::stats::{Position, is_internal_cursor};
use pulsarscope_core::internal::units::{count, exact_duration};
use pulsarscope_protocol::screen::links;
use pulsarscope_survey::Partition;
use serde_json::{Value, json};

pub struct Cursor {
    /// One partition, if the form names one.
    pub topic: TopicName,
    pub parts: Vec<Partition>,
    pub name: String,
}

fn users_own(name: &str) -> Result<String, String> {
    if is_internal_cursor(name) {
        Err(format!("Pulsar keeps {name} for itself"))
    } else {
        segment(name)
    }
}

pub fn entries(number: u64) -> String {
    format!("{} {}", count(number), if number == 1 { "entry" } else { "entries" })
}

pub fn id(position: Position) -> Value {
    json!({"ledgerId": position.ledger, "entryId": position.entry})
}

impl Cursor {
    /// With `by_partition`, the form offers to leave all partitions but one alone.
    pub async fn of(form: &mut Form<'_>, by_partition: bool) -> Result<Option<Self>, Error> {
        let found = form.parts().await?;
        let name = form.subject("subscription", "Subscription", "", users_own);
        filled!(found, name);
        let (mut topic, mut parts) = found;
        // A link that names a partition must not fall on another, even if only that one is left.
        let is_named = !form.cx.text("f.partition").is_empty();
        let is_parent = parts.iter().any(|part| part.name != topic);
        if by_partition && is_parent && (parts.len() > 1 || is_named) {
            let last = parts.last().and_then(|part| part.name.partition_index()).unwrap_or(0);
            let existing = |typed: &str| {
                let name = topic.partition(number_in(typed, 0..=last.into())? as u32);
                let missing = || format!("{} is missing", name.local_name());
                parts.iter().find(|part| part.name == name).cloned().ok_or_else(missing)
            };
            let only = form.ask("partition", "Only on partition").example("all").optional(existing);
            filled!(only);
            if let Some(part) = only {
                (topic, parts) = (part.name.clone(), vec![part]);
            }
        }
        Ok(Some(Self { topic, parts, name }))
    }

    fn figures(&self) -> impl Iterator<Item = &SubscriptionFigures> {
        let loaded = self.parts.iter().filter_map(|part| part.figures.as_ref());
        loaded.flat_map(|topic| &topic.subscriptions).filter(|own| *own.name == *self.name)
    }

    fn backlog(&self) -> String {
        match self.figures().count() == self.parts.len() {
            true => format!(
                "Its backlog was {} at the last report.",
                entries(self.figures().map(|own| own.backlog).sum())
            ),
            false => "Its backlog is not known.".to_owned(),
        }
    }

    pub fn call(&self, route: Route, part: &TopicName) -> Call {
        Call::on_topic(route, part).argument(&self.name)
    }

    /// A step that ends by reading the backlog.
    pub fn moving(&self, part: &TopicName, calls: Vec<Call>) -> Step {
        let (name, stats) = (
            self.name.clone(),
            Call::on_topic(routes::STATS, part).flag("getPreciseBacklog", true),
        );
        Step::of_all(calls).proved(stats, move |stats: &Value| {
            let backlog = number(field(field(stats, "subscriptions"), &name), "msgBacklog");
            Ok(format!("the backlog is now {}", entries(backlog.max(0) as u64)))
        })
    }

    fn on_each(&self, route: Route, argument: Option<i64>) -> impl Iterator<Item = Step> {
        self.parts.iter().map(move |part| {
            self.moving(
                &part.name,
                vec![argument.into_iter().fold(self.call(route, &part.name), Call::argument)],
            )
        })
    }

    pub fn finish(&self, chore: Chore, word: &str, flag: &str, option: (&str, &str)) -> Planned {
        self.conclude(self.command(chore, &self.topic, word, flag, option))
    }

    /// Adds a command on this subscription, for the topic or one partition.
    pub fn command(
        &self,
        chore: Chore,
        place: &TopicName,
        word: &str,
        flag: &str,
        option: (&str, &str),
    ) -> Chore {
        chore.command(
            &["topics", word, &place.to_string(), flag],
            &[("subscription", &self.name), option],
        )
    }

    pub fn conclude(&self, chore: Chore) -> Planned {
        Ok(Some(chore.then("Open the subscription", links::subscription(&self.topic, &self.name))))
    }

    pub fn title(&self) -> String {
        format!("{} on {}", self.name, self.topic)
    }
}

pub async fn create(form: &mut Form<'_>) -> Planned {
    let topic = form.topic();
    let name = form.subject("subscription", "Subscription", "", users_own);
    let start = form.ask("start", "Begins at").one(&["latest", "earliest"]);
    let replicated = form.ask("replicated", "Replicate its position").flag();
    filled!(topic, name, start);
    let gaps = form.partitions(&topic).await?.filter(|partitions| partitions.count.missing > 0);
    let cursor = Cursor { topic, parts: Vec::new(), name };
    let (position, gets) = if start == "latest" {
        (Position::LATEST, "what is published from now on")
    } else {
        (Position::EARLIEST, "all that is kept")
    };
    // Sent to the topic's own name, it reaches every declared partition. Where topics are not
    // created on demand, the missing ones must be there first.
    let repair = gaps.as_ref().map(|_| Call::on_topic(routes::CREATE_MISSED, &cursor.topic));
    let create = cursor
        .call(routes::CREATE_SUBSCRIPTION, &cursor.topic)
        .flag("replicated", replicated)
        .json(&id(position));
    let chore = Chore::new(
        "Create the subscription",
        format!("{} is created, and gets {gets}.", cursor.title()),
        format!("The subscription {} is created.", cursor.name),
    )
    .warning(gaps.as_ref().map(|gaps| {
        format!(
            "{}, so this first creates {} again. Otherwise it would miss what is published there.",
            gaps.shortage(),
            gaps.missing_named()
        )
    }))
    .warning(cursor.topic.is_persistent().then_some(
        "Its backlog grows until a consumer acknowledges it, and counts towards the quota.",
    ))
    .each([Step::of_all(repair.into_iter().chain([create]).collect())])
    .noting(
        gaps.map(|_| "Where topics are not created on demand, run create-missed-partitions first."),
    );
    cursor.finish(
        chore,
        "create-subscription",
        if replicated { "--replicated" } else { "" },
        ("messageId", start),
    )
}

pub async fn delete(form: &mut Form<'_>) -> Planned {
    let cursor = Cursor::of(form, false).await?;
    let forced = form.ask("force", "Disconnect its consumers").flag();
    filled!(cursor);
    let connected = cursor.figures().any(|own| own.consumers > 0).then_some(match forced {
        true => "Consumers are connected. When they reconnect, they may create it again.",
        false => "Consumers are connected, so Pulsar will refuse.",
    });
    let chore = Chore::new("Delete the subscription", format!("{} is deleted.", cursor.title()), format!("The subscription {} is deleted.", cursor.name))
        .warning(connected)
        .losing(format!("Its position is lost, and so are the messages that only it still holds, unless retention keeps them. {}", cursor.backlog()), &cursor.name)
        .each(cursor.parts.iter().map(|part| Step::of(cursor.call(routes::DELETE_SUBSCRIPTION, &part.name).flag("force", forced))));
    let chore = cursor.finish(chore, "unsubscribe", force(forced), ("", ""))?;
    Ok(chore.map(|chore| {
        chore.then("Show the others", links::topic_tab(&cursor.topic, "subscriptions", &[]))
    }))
}

pub const UNDELIVERED: &str = "Its consumers never get those messages. They count as acknowledged, so Pulsar may delete them.";

pub async fn clear(form: &mut Form<'_>) -> Planned {
    let cursor = Cursor::of(form, true).await?;
    filled!(cursor);
    stored_only(&cursor.topic)?;
    let chore = Chore::new(
        "Clear the backlog",
        format!("{} passes over its whole backlog.", cursor.title()),
        "The backlog is cleared.".to_owned(),
    )
    .losing(format!("{UNDELIVERED} {}", cursor.backlog()), &cursor.name)
    .each(cursor.on_each(routes::SKIP_ALL, None));
    cursor.finish(chore, "clear-backlog", "", ("", ""))
}

pub async fn expire(form: &mut Form<'_>) -> Planned {
    let cursor = Cursor::of(form, true).await?;
    let seconds = form.ask("age", "Older than").example("2h").required(|typed| {
        let seconds = edit::milliseconds(typed).and_then(|time| i32::try_from(time / 1000).ok());
        seconds
            .filter(|seconds| *seconds > 0)
            .map(i64::from)
            .ok_or_else(|| "give an age such as 90s, 2h or 7d".to_owned())
    });
    filled!(cursor, seconds);
    stored_only(&cursor.topic)?;
    let chore = Chore::new(
        "Expire",
        format!(
            "{} passes over what is older than {}.",
            cursor.title(),
            exact_duration(seconds * 1000)
        ),
        "Expiry has begun.".to_owned(),
    )
    .losing(format!("{UNDELIVERED} {}", cursor.backlog()), &cursor.name)
    .each(cursor.on_each(routes::EXPIRE, Some(seconds)));
    cursor.finish(chore, "expire-messages", "", ("expireTime", &format!("{seconds}s")))
}
