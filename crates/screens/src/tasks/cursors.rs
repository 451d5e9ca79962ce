//! A subscription and its cursor, on each partition.

use super::chore::{Chore, Step};
use super::containers::force;
use super::form::{Form, number_in, segment};
use super::topics::stored_only;
use super::{Planned, filled};
use crate::moments::{parse_id, parse_time};
use crate::parts::clock_time;
use crate::topic::{holder, read_each};
use crate::visit::AT_ONCE;
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::audit::timestamp;
use pulsarscope_admin::internal::call::Call;
use pulsarscope_admin::internal::figures::SubscriptionFigures;
use pulsarscope_admin::internal::replication::marking;
use pulsarscope_admin::internal::routes::{self, Route};
use pulsarscope_admin::internal::screen::links;
use pulsarscope_admin::internal::survey::Part;
use pulsarscope_admin::internal::transport::{bounded, job};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::{edit, field, number};
use pulsarscope_core::internal::stats::{InternalStats, Position, TopicStats, is_internal_cursor};
use pulsarscope_core::internal::units::{count, exact_duration, plural};
use serde_json::{Value, json};

struct Cursor {
    /// One partition, if the form names one.
    topic: TopicName,
    parts: Vec<Part>,
    name: String,
}

fn users_own(name: &str) -> Result<String, String> {
    if is_internal_cursor(name) {
        Err(format!("Pulsar keeps {name} for itself"))
    } else {
        segment(name)
    }
}

fn entries(number: u64) -> String {
    format!("{} {}", count(number), if number == 1 { "entry" } else { "entries" })
}

fn id(position: Position) -> Value {
    json!({"ledgerId": position.ledger, "entryId": position.entry})
}

impl Cursor {
    /// With `by_partition`, the form offers to leave all partitions but one alone.
    async fn of(form: &mut Form<'_>, by_partition: bool) -> Result<Option<Self>, Error> {
        let found = form.parts().await?;
        let name = form.subject("subscription", "Subscription", "", users_own);
        filled!(found, name);
        let (mut topic, mut parts) = found;
        if by_partition && parts.len() > 1 {
            let only = form
                .ask("partition", "Only on partition")
                .example("all")
                .optional(|typed| number_in(typed, 0..=parts.len() as i64 - 1));
            filled!(only);
            if let Some(index) = only {
                topic = topic.partition(index as u32);
                parts.retain(|part| part.name == topic);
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

    fn call(&self, route: Route, part: &TopicName) -> Call {
        Call::on_topic(route, part).argument(&self.name)
    }

    /// A step that ends by reading the backlog.
    fn moving(&self, part: &TopicName, calls: Vec<Call>) -> Step {
        let (name, stats) = (
            self.name.clone(),
            Call::on_topic(routes::STATS, part).flag("getPreciseBacklog", true),
        );
        Step { calls, proof: None }.proved(stats, move |stats: &Value| {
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

    fn finish(&self, chore: Chore, word: &str, flag: &str, option: (&str, &str)) -> Planned {
        let chore = chore.command(
            &["topics", word, &self.topic.to_string(), flag],
            &[("subscription", &self.name), option],
        );
        Ok(Some(chore.then("Open the subscription", links::subscription(&self.topic, &self.name))))
    }

    fn title(&self) -> String {
        format!("{} on {}", self.name, self.topic)
    }
}

pub async fn create(form: &mut Form<'_>) -> Planned {
    let cursor = Cursor::of(form, false).await?;
    let start = form.ask("start", "Begins at").one(&["latest", "earliest"]);
    let replicated = form.ask("replicated", "Replicate its position").flag();
    filled!(cursor, start);
    let (position, gets) = if start == "latest" {
        (Position::LATEST, "what is published from now on")
    } else {
        (Position::EARLIEST, "all that is kept")
    };
    let create = |part: &Part| {
        Step::of(
            cursor
                .call(routes::CREATE_SUBSCRIPTION, &part.name)
                .flag("replicated", replicated)
                .json(&id(position)),
        )
    };
    let chore = Chore::new(
        "Create the subscription",
        format!("{} is created, and gets {gets}.", cursor.title()),
        format!("The subscription {} is created.", cursor.name),
    )
    .warning(cursor.topic.is_persistent().then_some(
        "Its backlog grows until a consumer acknowledges it, and counts towards the quota.",
    ))
    .each(cursor.parts.iter().map(create));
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

const UNDELIVERED: &str = "They count as acknowledged, so Pulsar may delete them.";

pub async fn skip(form: &mut Form<'_>) -> Planned {
    let cursor = Cursor::of(form, true).await?;
    let number = form.ask("count", "Entries to skip").start("1").number(1..=i32::MAX.into());
    filled!(cursor, number);
    stored_only(&cursor.topic)?;
    let each = if cursor.parts.len() > 1 {
        format!(", on each of {}", plural(cursor.parts.len(), "partition"))
    } else {
        String::new()
    };
    let chore =
        Chore::new(
            "Skip",
            format!(
                "{} passes over {}{each}. A batch is one entry.",
                cursor.title(),
                entries(number as u64)
            ),
            "Skipped.".to_owned(),
        )
        .losing(format!("Its consumers never get those messages. {UNDELIVERED}"), &cursor.name)
        .each(cursor.on_each(routes::SKIP, Some(number)))
        .noting((cursor.parts.len() > 1).then_some(
            "pulsar-admin skips on one partition at a time: add -partition-N to the topic.",
        ));
    cursor.finish(chore, "skip", "", ("count", &number.to_string()))
}

pub async fn clear(form: &mut Form<'_>) -> Planned {
    let cursor = Cursor::of(form, true).await?;
    filled!(cursor);
    stored_only(&cursor.topic)?;
    let chore = Chore::new(
        "Clear the backlog",
        format!("{} passes over its whole backlog.", cursor.title()),
        "The backlog is cleared.".to_owned(),
    )
    .losing(
        format!("Its consumers never get those messages. {UNDELIVERED} {}", cursor.backlog()),
        &cursor.name,
    )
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
    .losing(
        format!("Its consumers never get those messages. {UNDELIVERED} {}", cursor.backlog()),
        &cursor.name,
    )
    .each(cursor.on_each(routes::EXPIRE, Some(seconds)));
    cursor.finish(chore, "expire-messages", "", ("expireTime", &format!("{seconds}s")))
}

enum Goal {
    Time(u64),
    Id(Position),
}

pub async fn reset(form: &mut Form<'_>) -> Planned {
    let (cursor, now) = (Cursor::of(form, true).await?, form.visit.now());
    let goal = form
        .ask("to", "To")
        .example("2h ago, a time, or an id")
        .words(&["earliest", "latest"])
        .required(|typed| match typed {
            "earliest" => Ok(Goal::Id(Position::EARLIEST)),
            "latest" => Ok(Goal::Id(Position::LATEST)),
            _ => parse_id(typed)
                .map(Goal::Id)
                .or_else(|_| parse_time(typed, now).map(Goal::Time))
                .map_err(|problem| format!("{problem}, or a message id such as 1204:17")),
        });
    filled!(cursor, goal);
    let mut cursor = cursor;
    stored_only(&cursor.topic)?;
    if !form.is_awake(&cursor.parts) {
        return Ok(None);
    }
    let (place, option, warning) = match goal {
        Goal::Time(time) => (
            clock_time(&timestamp(time)),
            ("time", format!("{}s", now.saturating_sub(time) / 1000)),
            shortfall(form, &cursor, time).await,
        ),
        Goal::Id(Position::EARLIEST) => (
            "the oldest message that is kept".to_owned(),
            ("messageId", "earliest".to_owned()),
            None,
        ),
        Goal::Id(Position::LATEST) => {
            ("the end".to_owned(), ("messageId", "latest".to_owned()), None)
        }
        Goal::Id(position) => {
            let others = (cursor.parts.len() > 1).then(|| "An id belongs to one partition. The others stay where they are; a time moves all.".to_owned());
            cursor.topic = holder(form.visit, &cursor.parts, position).await?.name.clone();
            cursor.parts.retain(|part| part.name == cursor.topic);
            (format!("the entry {position}"), ("messageId", position.to_string()), others)
        }
    };
    let mut steps = Vec::new();
    for (part, stats) in read_each::<TopicStats>(form.visit, routes::STATS, &cursor.parts).await {
        let reset = match goal {
            Goal::Time(time) => cursor.call(routes::RESET_TO_TIME, part).argument(time),
            Goal::Id(position) => cursor.call(routes::RESET_CURSOR, part).json(&id(position)),
        };
        // A reset makes Pulsar forget that the subscription is replicated.
        let replicated = stats?
            .subscriptions
            .get(&cursor.name)
            .is_some_and(|own| own.is_replicated == Some(true));
        steps.push(
            cursor.moving(
                part,
                [reset]
                    .into_iter()
                    .chain(replicated.then(|| marking(part, &cursor.name, true)))
                    .collect(),
            ),
        );
    }
    let chore = Chore::new(
        "Reset the cursor",
        format!("{} goes to {place}. Its consumers reconnect.", cursor.title()),
        "The cursor is reset.".to_owned(),
    )
    .warning(warning)
    .losing(
        "What it has acknowledged is forgotten: later messages come again, and earlier ones never."
            .to_owned(),
        &cursor.name,
    )
    .each(steps)
    .noting(match goal {
        Goal::Time(_) => Some("pulsar-admin takes only an age, so this is right only now."),
        Goal::Id(_) => (cursor.parts.len() > 1).then_some(
            "pulsar-admin does this on one partition at a time: add -partition-N to the topic.",
        ),
    });
    cursor.finish(chore, "reset-cursor", "", (option.0, &option.1))
}

/// A warning if no kept message is as old as `time`.
async fn shortfall(form: &Form<'_>, cursor: &Cursor, time: u64) -> Option<String> {
    let visit = form.visit;
    let kept = read_each::<InternalStats>(visit, routes::INTERNAL_STATS, &cursor.parts).await;
    let checks = kept.iter().map(|(part, internal)| {
        job(async move {
            let found =
                visit.read(Call::on_topic(routes::ID_AT_TIME, part).argument(time)).await.ok()?;
            let oldest = internal.as_ref().ok()?.entries_from(Position::EARLIEST).next();
            Some(oldest.is_none_or(|oldest| {
                Position { ledger: number(&found, "ledgerId"), entry: number(&found, "entryId") }
                    <= oldest
            }))
        })
    });
    let short = bounded(AT_ONCE, checks.collect())
        .await
        .into_iter()
        .filter(|short| *short == Some(true))
        .count();
    let place = if cursor.parts.len() > 1 {
        format!(" on {short} of {}", plural(cursor.parts.len(), "partition"))
    } else {
        String::new()
    };
    (short > 0).then(|| format!("That is older than what is kept{place}. The replay begins with the oldest message there; anything before it is gone."))
}
