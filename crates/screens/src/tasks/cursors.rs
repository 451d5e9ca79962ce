//! A subscription and its cursor.

use super::form::{Form, number_in};
use super::{Asked, filled};
use crate::parts::{link, text};
use pulsarscope_client::Error;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_engine::moments::{parse_age, parse_goal, parse_id};
use pulsarscope_engine::request::{Extent, Subscription, SubscriptionType};
use pulsarscope_engine::subscription::SKIPPED;
use pulsarscope_engine::{Request, names};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{LinkStyle, TextStyle};

fn subscription(form: &mut Form<'_>) -> Option<Subscription> {
    let (topic, name) =
        (form.topic(), form.subject("subscription", "Subscription", "", names::subscription));
    Some(Subscription { topic: topic?, name: name? })
}

/// The same, with the offer to leave all partitions but one alone.
async fn by_partition(form: &mut Form<'_>) -> Result<Option<Subscription>, Error> {
    let whole = subscription(form);
    filled!(whole);
    let parts = form.cx.engine().parts(&whole.topic).await?;
    // A link that names a partition must not fall on another, even if only that one is left.
    let is_named = !form.cx.text(Param::Field("partition")).is_empty();
    let is_parent = parts.iter().any(|part| part.name != whole.topic && !part.name.is_scalable());
    if !(is_parent && (parts.len() > 1 || is_named)) {
        return Ok(Some(whole));
    }
    let last = parts.last().and_then(|part| part.name.partition_index()).unwrap_or(0);
    let existing = |typed: &str| {
        let name = whole.topic.partition(number_in(typed, 0..=last)?);
        let missing = format!("{} is missing", name.local_name());
        parts.iter().any(|part| part.name == name).then_some(name).ok_or(missing)
    };
    let only = form.ask("partition", "Only on partition").example("all").optional(existing);
    Ok(only.map(|only| Subscription { topic: only.unwrap_or(whole.topic), name: whole.name }))
}

pub async fn create(form: &mut Form<'_>) -> Asked {
    let topic = form.topic();
    let name = form.subject("subscription", "Subscription", "", names::subscription);
    let is_scalable = topic.as_ref().is_some_and(|topic| topic.is_scalable());
    let subscription = topic.zip(name).map(|(topic, name)| Subscription { topic, name });
    if is_scalable {
        let kind = form.ask("type", "Type").one(&["stream", "queue"]);
        filled!(subscription, kind);
        let kind = if kind == "queue" { SubscriptionType::Queue } else { SubscriptionType::Stream };
        return Ok(Some(Request::CreateScalableSubscription { subscription, kind }));
    }
    let start = form.ask("start", "Begins at").one(&["latest", "earliest"]);
    let replicated = form.ask("replicated", "Replicate its position").flag();
    filled!(subscription, start);
    let start = if start == "latest" { Position::LATEST } else { Position::EARLIEST };
    Ok(Some(Request::CreateSubscription { subscription, start, replicated }))
}

pub async fn delete(form: &mut Form<'_>) -> Asked {
    let subscription = subscription(form);
    let force = form.ask("force", "Disconnect its consumers").flag();
    Ok(subscription.map(|subscription| Request::DeleteSubscription { subscription, force }))
}

pub async fn clear(form: &mut Form<'_>) -> Asked {
    Ok(by_partition(form).await?.map(|subscription| Request::ClearBacklog { subscription }))
}

pub async fn expire(form: &mut Form<'_>) -> Asked {
    let subscription = by_partition(form).await?;
    let seconds = form.ask("age", "Older than").example("2h").required(parse_age);
    filled!(subscription, seconds);
    Ok(Some(Request::ExpireMessages { subscription, seconds }))
}

/// A message's card names the last entry to go. Otherwise the form asks how many.
fn extent(form: &mut Form<'_>) -> Option<Extent> {
    let cx = form.cx;
    if cx.text(Param::Through).is_empty() {
        return form.ask("count", "Entries to skip").start("1").number(SKIPPED).map(Extent::Count);
    }
    let last =
        form.ask("through", "Last to skip").start(cx.text(Param::Through)).required(parse_id);
    let by_count = cx.with(&[(Param::Through, ""), (Param::Field("through"), "")]);
    form.blocks.push(link("Skip a number of entries instead", by_count, LinkStyle::Plain));
    last.map(Extent::Through)
}

pub async fn skip(form: &mut Form<'_>) -> Asked {
    let (subscription, extent) = (by_partition(form).await?, extent(form));
    filled!(subscription, extent);
    Ok(Some(Request::Skip { subscription, extent }))
}

pub async fn reset(form: &mut Form<'_>) -> Asked {
    let (subscription, now) = (by_partition(form).await?, form.cx.now());
    let goal = form
        .ask("to", "To")
        .time()
        .example("2h ago, a time, or an id")
        .words(&["earliest", "latest"])
        .required(|typed| parse_goal(typed, now));
    form.blocks.push(text(form.cx.zone().hint(now), TextStyle::FieldHint));
    filled!(subscription, goal);
    Ok(Some(Request::ResetCursor { subscription, goal }))
}
