//! A scalable topic's subscriptions. Pulsar acts on all segments at once, answers 204 for a
//! subscription that does not exist, and shows no cursor, so a check goes by the segments' stats.

use super::{scalable, stats_of};
use crate::calls::{Before, CallStep, Check};
use crate::command::Line;
use crate::plan::{Planned, refusal, valid};
use crate::readings::Readings;
use crate::request::{Goal, Subscription, SubscriptionType};
use crate::runner::Seen;
use crate::subscription::{UNDELIVERED, check_past, entries};
use crate::topic::awake;
use crate::unload::connections;
use crate::{Context, Plan, PlanError, names};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::scalable::{Layout, check_plain};
use pulsarscope_core::internal::stats::{Position, TopicStats};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// A subscription over some segments.
#[derive(Default, Serialize, Deserialize)]
struct State {
    holders: usize,
    backlog: u64,
    connections: BTreeSet<String>,
    has_producers: bool,
}

impl State {
    fn add(&mut self, stats: &TopicStats, name: &str) {
        self.has_producers |= !stats.publishers.is_empty();
        let Some(own) = stats.subscriptions.get(name) else { return };
        self.holders += 1;
        self.backlog += own.msg_backlog.max(0) as u64;
        self.connections.extend(connections(own));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Created,
    Deleted,
    Cleared,
    Moved,
}

struct OnSegments(Subscription, Effect);

impl OnSegments {
    /// With how many segments it was looked for on. A new one is put on the active ones alone.
    async fn read(&self, readings: &Readings<'_>) -> Result<(State, usize), Error> {
        let Self(own, effect) = self;
        let layout = readings.get::<Layout>(Call::on_topic(routes::LAYOUT, &own.topic)).await?;
        let (mut state, mut count) = (State::default(), 0);
        for segment in layout.segments.values() {
            if segment.is_active() || *effect != Effect::Created {
                let stats = Call::on_topic(routes::STATS, &segment.name(&own.topic));
                state.add(&*readings.get::<TopicStats>(stats).await?, &own.name);
                count += 1;
            }
        }
        Ok((state, count))
    }
}

fn absent(own: &Subscription) -> Error {
    Error::new(ErrorKind::NotFound, format!("{} has no subscription `{}`", own.topic, own.name))
}

impl Check for OnSegments {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        boxed(async move {
            let (state, segments) = self.read(readings).await?;
            let unchanged = |why: &str| Ok(Before::Unchanged(why.to_owned()));
            match self.1 {
                Effect::Created if state.holders == segments => {
                    unchanged("it exists already, and stays as it is")
                }
                Effect::Created => Ok(Before::Send(Value::Null)),
                _ if state.holders == 0 => Err(absent(&self.0)),
                Effect::Cleared if state.backlog == 0 => unchanged("it has no backlog"),
                _ => Ok(Before::Send(json!(state))),
            }
        })
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        before: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let (before, (now, segments)) =
                (State::deserialize(before).unwrap_or_default(), self.read(readings).await?);
            let backlog = format!("the backlog is now {}", entries(now.backlog));
            let spread = format!("it is on {} of {segments} segments", now.holders);
            // A reset closes the consumers' connections. Without any, only a producer adds to a backlog.
            let has_moved = match before.connections.is_empty() {
                false => before.connections.is_disjoint(&now.connections),
                true => {
                    now.backlog < before.backlog
                        || (now.backlog > before.backlog && !now.has_producers)
                }
            };
            Ok(match self.1 {
                Effect::Created if now.holders == segments => Seen::Done(String::new()),
                Effect::Deleted if now.holders == 0 => Seen::Done(String::new()),
                Effect::Created | Effect::Deleted => Seen::NotYet(spread),
                // Producers begin a new backlog at once.
                Effect::Cleared if now.backlog <= before.backlog / 2 => Seen::Done(backlog),
                Effect::Moved if has_moved => Seen::Done(backlog),
                Effect::Cleared => Seen::NotYet(backlog),
                Effect::Moved => {
                    Seen::NotYet(format!("{backlog}, and Pulsar does not show a segment's cursor"))
                }
            })
        })
    }
}

fn call(own: &Subscription, route: Route) -> Result<Call, PlanError> {
    valid("subscription", names::subscription(&own.name))?;
    valid("subscription", check_plain("subscription", &own.name))?;
    Ok(Call::on_topic(route, &own.topic).argument(&own.name))
}

fn step(own: &Subscription, call: Call, effect: Effect) -> [CallStep; 1] {
    [CallStep::new(own, call, OnSegments(own.clone(), effect))]
}

/// On the segments that may be asked, with its backlog in words.
async fn present(cx: &Context<'_>, own: &Subscription) -> Result<(State, String), PlanError> {
    let parts = cx.parts(&own.topic).await?;
    let is_whole = awake(cx, &parts).is_ok();
    let mut state = State::default();
    for stats in
        stats_of(cx, &Vec::from_iter(parts.iter().filter(|own| is_whole || own.loaded))).await?
    {
        state.add(&stats, &own.name);
    }
    let backlog = match is_whole {
        true if state.holders == 0 => return Err(absent(own).into()),
        true => format!("Its backlog is {}.", entries(state.backlog)),
        false => "Its backlog is not known.".to_owned(),
    };
    Ok((state, backlog))
}

pub(crate) async fn create(
    cx: &Context<'_>,
    own: &Subscription,
    kind: SubscriptionType,
) -> Planned {
    scalable(&own.topic)?;
    let create = call(own, routes::CREATE_SCALABLE_SUBSCRIPTION)?.parameter("type", kind.key());
    cx.find(&own.topic).await?;
    let use_ = match kind {
        SubscriptionType::Stream => "for consumers that keep each key's order",
        SubscriptionType::Queue => "for consumers that share the work in any order",
    };
    let plan = Plan::new(
        "Create the subscription",
        format!("Create {own}"),
        format!("{own} is created, {use_}. It gets all that the active segments keep."),
        format!("The subscription {} is created.", own.name),
    );
    let growing =
        "Its backlog grows until a consumer acknowledges it, and counts towards the quota.";
    Ok(plan.warning(Some(growing)).steps(step(own, create, Effect::Created)))
}

pub(super) async fn delete(cx: &Context<'_>, own: &Subscription, force: bool) -> Planned {
    let delete = call(own, routes::DELETE_SCALABLE_SUBSCRIPTION)?;
    let (state, backlog) = present(cx, own).await?;
    let is_used = !state.connections.is_empty();
    // Pulsar would drop them unasked.
    if is_used && !force {
        return Err(refusal(format!(
            "consumers are connected to {own}; it takes force to disconnect them"
        )));
    }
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
    .warning(
        is_used
            .then_some("Consumers are connected. When they reconnect, they may create it again."),
    )
    .losing(loss, &own.name)
    .steps(step(own, delete, Effect::Deleted)))
}

pub(super) async fn clear(cx: &Context<'_>, own: &Subscription) -> Planned {
    let clear = call(own, routes::SKIP_ALL_SCALABLE)?;
    let (_, backlog) = present(cx, own).await?;
    let plan = Plan::new(
        "Clear the backlog",
        format!("Clear the backlog of {own}"),
        format!("{own} passes over its whole backlog, on every segment."),
        "The backlog is cleared.".to_owned(),
    );
    Ok(plan
        .losing(format!("{UNDELIVERED} {backlog}"), &own.name)
        .steps(step(own, clear, Effect::Cleared))
        .by_hand([Line::on("scalable-topics clear-backlog", own)]))
}

pub(super) async fn reset(cx: &Context<'_>, own: &Subscription, goal: Goal) -> Planned {
    check_past(cx, goal)?;
    let (time, place) = match goal {
        Goal::Time(time) => (time, cx.zone.show_with_utc(time)),
        Goal::Id(Position::EARLIEST) => (0, "the oldest message that is kept".to_owned()),
        Goal::Id(_) => {
            let why = "on a scalable topic Pulsar takes only a time, or earliest. To go to the end, clear the backlog";
            return Err(PlanError::Field("to", why.to_owned()));
        }
    };
    let seek = call(own, routes::SEEK_SCALABLE)?.parameter("timestamp", &time.to_string());
    let (_, backlog) = present(cx, own).await?;
    let replays = "What it has acknowledged from there on is forgotten, and comes again.";
    let (verb, loss) = match time {
        0 => ("Reset the cursor", replays.to_owned()),
        _ => (
            "Skip and reset the cursor",
            format!(
                "{replays} What is older, and not yet acknowledged, is skipped. Pulsar does not tell how much either is. {backlog}"
            ),
        ),
    };
    let summary = format!("{own} goes to {place}, on every segment. Its consumers reconnect.");
    Ok(Plan::new(
        verb,
        format!("Reset the cursor of {own}"),
        summary,
        "The cursor is reset.".to_owned(),
    )
    .losing(loss, &own.name)
    .steps(step(own, seek, Effect::Moved)))
}
