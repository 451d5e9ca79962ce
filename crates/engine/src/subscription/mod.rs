//! A subscription and its cursor, on each partition.

mod backlog;
mod moved;
mod passing;
mod reset;
mod skip;

pub(crate) use reset::{check_past, reset};
pub(crate) use skip::skip;
pub use skip::{Dropped, SKIPPED};

use crate::calls::{CallStep, Replies, expect};
use crate::command::Line;
use crate::names::{self, strings};
use crate::plan::{Planned, valid};
use crate::request::Subscription;
use crate::topic::{awake, stored_only};
use crate::{Context, Plan, PlanError};
use backlog::Backlog;
use passing::{Passed, Passing};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{count, exact_duration};
use pulsarscope_survey::Partition;
use serde_json::{Value, json};
use std::ops::RangeInclusive;

pub(crate) const UNDELIVERED: &str = "Its consumers never get those messages. They count as acknowledged, so Pulsar may delete them.";
pub const EXPIRY_SECONDS: RangeInclusive<u32> = 1..=i32::MAX as u32;

pub fn entries(number: u64) -> String {
    format!("{} {}", count(number), if number == 1 { "entry" } else { "entries" })
}

fn id(position: Position) -> Value {
    json!({"ledgerId": position.ledger, "entryId": position.entry})
}

impl Subscription {
    fn call(&self, route: Route, part: &TopicName) -> Call {
        Call::on_topic(route, part).argument(&self.name)
    }

    /// The same subscription on one partition.
    pub(crate) fn on(&self, part: &TopicName) -> Self {
        Self { topic: part.clone(), name: self.name.clone() }
    }

    async fn parts(&self, cx: &Context<'_>) -> Result<Vec<Partition>, PlanError> {
        valid("subscription", names::subscription(&self.name))?;
        Ok(cx.parts(&self.topic).await?)
    }

    /// The partitions that have it, and its backlog in words. Where asking would load a partition,
    /// all are taken to have it.
    async fn holders(
        &self,
        cx: &Context<'_>,
        parts: &[Partition],
    ) -> Result<(Vec<TopicName>, String), PlanError> {
        if !self.topic.is_persistent() || awake(cx, parts).is_err() {
            let names = parts.iter().map(|part| part.name.clone()).collect();
            return Ok((names, "Its backlog is not known.".to_owned()));
        }
        let backlogs = Backlog::read_all(cx.client, self, parts).await?;
        let waiting = backlogs.iter().map(|own| own.waiting_before(Position::LATEST)).sum();
        let names = backlogs.into_iter().map(|own| own.part).collect();
        Ok((names, format!("Its backlog is {}.", entries(waiting))))
    }
}

/// Sent to the topic's own name, it reaches every declared partition. Where topics are not created
/// on demand, the missing ones must be there first.
pub(crate) fn creating(
    own: &Subscription,
    start: Position,
    replicated: bool,
    declared: Option<usize>,
    has_gaps: bool,
) -> CallStep {
    let repair = has_gaps.then(|| Call::on_topic(routes::CREATE_MISSED, &own.topic));
    let create = own
        .call(routes::CREATE_SUBSCRIPTION, &own.topic)
        .flag("replicated", replicated)
        .json(&id(start));
    CallStep::new(own, create, is_on_every_partition(own, declared)).after(repair)
}

pub(crate) async fn create(
    cx: &Context<'_>,
    own: &Subscription,
    start: Position,
    replicated: bool,
) -> Planned {
    valid("subscription", names::subscription(&own.name))?;
    let found = cx.find(&own.topic).await?;
    let gaps = found.partitions.as_ref().filter(|partitions| partitions.count.missing > 0);
    let gets = match start {
        Position::LATEST => "what is published from now on".to_owned(),
        Position::EARLIEST => "all that is kept".to_owned(),
        _ => format!("the entry {start} and all that follow"),
    };
    let declared = found.partitions.as_ref().map(|partitions| partitions.count.declared);
    let step = creating(own, start, replicated, declared, gaps.is_some());
    let repairing = gaps.map(|gaps| {
        format!(
            "{}, so this first creates {} again. Otherwise it would miss what is published there.",
            gaps.shortage(),
            gaps.missing_named()
        )
    });
    let growing =
        "Its backlog grows until a consumer acknowledges it, and counts towards the quota.";
    let plan = Plan::new(
        "Create the subscription",
        format!("Create {own}"),
        format!("{own} is created, and gets {gets}."),
        format!("The subscription {} is created.", own.name),
    );
    let plan =
        plan.warning(repairing).warning(own.topic.is_persistent().then_some(growing)).steps([step]);
    let line = Line::on("topics create-subscription", own)
        .option("messageId", crate::command::message_id(start))
        .flag("replicated", replicated);
    let repair = gaps.map(|_| crate::command::on_topic("create-missed-partitions", &own.topic));
    Ok(plan.by_hand(repair.into_iter().chain([line])))
}

fn is_on_every_partition(own: &Subscription, declared: Option<usize>) -> Replies<1> {
    let (name, route) =
        (own.name.clone(), declared.map_or(routes::STATS, |_| routes::PARTITIONED_STATS));
    let read = Call::on_topic(route, &own.topic).flag("perPartition", declared.is_some());
    let check = Replies::new([read], move |[stats]| {
        let has_it =
            |stats: &&Value| stats.get("subscriptions").is_some_and(|all| all.get(&name).is_some());
        let parts = stats
            .get("partitions")
            .and_then(Value::as_object)
            .into_iter()
            .flat_map(|parts| parts.values());
        match (declared, parts.filter(has_it).count()) {
            (None, _) => expect(has_it(&stats), "it is not there"),
            (Some(declared), found) => {
                expect(found >= declared, &format!("it is on {found} of {declared} partitions"))
            }
        }
    });
    check.unless("it exists already, and stays where it is")
}

pub(crate) fn deleting(own: &Subscription, force: bool) -> CallStep {
    let name = own.name.clone();
    let check = Replies::new([Call::on_topic(routes::SUBSCRIPTIONS, &own.topic)], move |[all]| {
        let why = if force {
            "it is there; a consumer may have created it again"
        } else {
            "it is still there"
        };
        expect(!strings(all).contains(&name), why)
    });
    CallStep::new(
        own,
        own.call(routes::DELETE_SUBSCRIPTION, &own.topic).flag("force", force),
        check,
    )
}

pub(crate) async fn delete(cx: &Context<'_>, own: &Subscription, force: bool) -> Planned {
    let parts = own.parts(cx).await?;
    let (holders, backlog) = own.holders(cx, &parts).await?;
    let mut reported =
        parts.iter().flat_map(|part| &part.figures).flat_map(|topic| &topic.subscriptions);
    let connected = reported
        .any(|other| *other.name == *own.name && other.consumers.count() > 0)
        .then_some(match force {
            true => "Consumers are connected. When they reconnect, they may create it again.",
            false => "Consumers are connected, so Pulsar will refuse.",
        });
    let step = |part: &TopicName| deleting(&own.on(part), force);
    let loss = format!(
        "Its position is lost, and so are the messages that only it still holds, unless retention keeps them. {backlog}"
    );
    let done = format!("The subscription {} is deleted.", own.name);
    Ok(Plan::new(
        "Delete the subscription",
        format!("Delete {own}"),
        format!("{own} is deleted."),
        done,
    )
    .warning(connected)
    .losing(loss, &own.name)
    .steps(holders.iter().map(step)))
}

/// A plan that passes over the same on each partition, by one call.
async fn pass(cx: &Context<'_>, own: &Subscription, plan: Plan, passing: Passing) -> Planned {
    stored_only(&own.topic)?;
    let (holders, backlog) = own.holders(cx, &own.parts(cx).await?).await?;
    let step = |part: &TopicName| {
        let call = match passing {
            Passing::OlderThan(seconds) => own.call(routes::EXPIRE, part).argument(seconds),
            _ => own.call(routes::SKIP_ALL, part),
        };
        CallStep::new(own.on(part), call, Passed(own.on(part), passing))
    };
    Ok(plan.losing(format!("{UNDELIVERED} {backlog}"), &own.name).steps(holders.iter().map(step)))
}

pub(crate) async fn clear(cx: &Context<'_>, own: &Subscription) -> Planned {
    let plan = Plan::new(
        "Clear the backlog",
        format!("Clear the backlog of {own}"),
        format!("{own} passes over its whole backlog."),
        "The backlog is cleared.".to_owned(),
    );
    pass(cx, own, plan, Passing::All).await
}

pub(crate) async fn expire(cx: &Context<'_>, own: &Subscription, seconds: u32) -> Planned {
    valid("age", names::within(Some(seconds), &EXPIRY_SECONDS))?;
    let plan = Plan::new(
        "Expire",
        format!("Expire messages of {own}"),
        format!(
            "{own} passes over what is older than {}.",
            exact_duration(i64::from(seconds) * 1000)
        ),
        "The older messages have expired.".to_owned(),
    );
    pass(cx, own, plan, Passing::OlderThan(seconds)).await
}
