//! Moving a cursor back or forth, with how much that replays or skips.

use super::backlog::{AT_ONCE, Backlog, position_at};
use super::moved::Moved;
use super::{UNDELIVERED, entries, id};
use crate::calls::CallStep;
use crate::command::{Line, message_id};
use crate::plan::{Planned, refusal};
use crate::replication::marking_again;
use crate::request::{Goal, Subscription};
use crate::topic::{awake, stored_only};
use crate::{Context, Plan, PlanError};
use pulsarscope_client::api::Api;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, Target, routes};
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{age, counted, plural};

/// One partition's cursor, and where it would go.
struct Move {
    backlog: Backlog,
    /// `None` if the broker could not place the time.
    to: Option<Position>,
    replicated: bool,
    /// In an entry, on average. `None` if nothing was published since the partition was loaded.
    messages: Option<f64>,
}

/// Pulsar takes an id that it does not have for the next that it has, or for the end.
fn holder(backlogs: Vec<Backlog>, position: Position) -> Result<Backlog, PlanError> {
    let refusal = |why: String| refusal(format!("the entry {position} {why}"));
    let backlog =
        backlogs.into_iter().find(|own| own.has_ledger(position.ledger)).ok_or_else(|| {
            refusal("was not found; it is older than what is kept, or another topic's".to_owned())
        })?;
    match backlog.newest() {
        _ if backlog.keeps(position) => Ok(backlog),
        Some(newest) if newest < position => Err(refusal(format!(
            "is past the end, which is {newest}, so it would skip the whole backlog. If you mean that, choose latest"
        ))),
        _ => Err(refusal("does not exist: its ledger ends before it".to_owned())),
    }
}

impl Move {
    async fn of(client: &Client, backlog: Backlog, name: &str, goal: Goal) -> Result<Self, Error> {
        let stats = Api(client).stats(&Target::Service, &backlog.part).await?;
        let to = match goal {
            Goal::Id(position) => Some(position),
            Goal::Time(_) if backlog.kept() == 0 => Some(Position::EARLIEST),
            Goal::Time(time) => position_at(client, &backlog.part, time).await.ok(),
        };
        let published = stats.msg_in_counter.filter(|messages| *messages > 0 && backlog.added > 0);
        Ok(Self {
            to,
            replicated: stats
                .subscriptions
                .get(name)
                .is_some_and(|own| own.is_replicated == Some(true)),
            messages: published.map(|messages| (messages as f64 / backlog.added as f64).max(1.0)),
            backlog,
        })
    }

    fn step(&self, own: &Subscription, goal: Goal) -> CallStep {
        let here = own.on(&self.backlog.part);
        let reset = match goal {
            Goal::Time(time) => own.call(routes::RESET_TO_TIME, &here.topic).argument(time),
            Goal::Id(position) => own.call(routes::RESET_CURSOR, &here.topic).json(&id(position)),
        };
        let step = CallStep::new(&here, reset, Moved { subscription: here.clone(), to: self.to });
        if self.replicated { step.followed_by(move || marking_again(&here)) } else { step }
    }
}

/// So many entries of each partition, as messages. `None` if there are none.
fn amount(moves: &[Move], of: impl Fn(&Backlog, Position) -> u64) -> Option<String> {
    let (mut total, mut messages, mut is_known) = (0, 0.0, true);
    for own in moves {
        let entries = own.to.map_or(0, |to| of(&own.backlog, to));
        total += entries;
        messages += entries as f64 * own.messages.unwrap_or(1.0);
        is_known &= entries == 0 || own.messages.is_some();
    }
    let about = format!("about {}", counted(messages.round() as i64, "message"));
    (total > 0).then(|| match messages.round() as u64 {
        _ if !is_known => format!("{about} (more, if they were sent in batches)"),
        same if same == total => about,
        _ => format!("{about} in {}", entries(total)),
    })
}

/// What the moves come to, and whether they may skip anything.
fn effect(moves: &[Move], goal: Goal) -> (String, bool) {
    let skipped = amount(moves, Backlog::waiting_before);
    let replayed = amount(moves, Backlog::acknowledged_from);
    let left = |own: &Move| {
        let backlog = &own.backlog;
        own.to
            .is_none_or(|to| backlog.waiting_before(to) < backlog.waiting_before(Position::LATEST))
    };
    let whole = if moves.iter().any(left) { "" } else { "the whole backlog, " };
    let unplaced = moves.iter().filter(|own| own.to.is_none()).count();
    let mut words = match (&skipped, &replayed) {
        _ if unplaced == moves.len() => String::new(),
        (Some(skipped), Some(replayed)) => {
            format!("It skips {whole}{skipped}, and replays {replayed}.")
        }
        (Some(skipped), None) => format!("It skips {whole}{skipped}."),
        (None, Some(replayed)) => format!("It replays {replayed}, and skips none."),
        (None, None) if goal == Goal::Id(Position::LATEST) => {
            "There is no backlog now, but it skips whatever is waiting by then.".to_owned()
        }
        (None, None) => "It skips no message, and replays none that was acknowledged.".to_owned(),
    };
    if unplaced > 0 {
        words += &format!(
            " Pulsar could not place that time on {}, so how much it skips or replays there is not known.",
            plural(unplaced, "partition")
        );
    }
    let skips = skipped.is_some() || unplaced > 0 || goal == Goal::Id(Position::LATEST);
    (words.trim().to_owned(), skips)
}

/// A warning if no kept message is as old as the time.
fn shortfall(moves: &[Move]) -> Option<String> {
    let is_short = |own: &&Move| own.to.is_some_and(|to| own.backlog.before(to) == 0);
    let short = moves.iter().filter(is_short).count();
    let place = match moves.len() {
        1 => String::new(),
        all => format!(" on {short} of {}", plural(all, "partition")),
    };
    (short > 0).then(|| format!("That is older than what is kept{place}. The replay begins with the oldest message there; anything before it is gone."))
}

fn by_hand(own: &Subscription, moves: &[Move], goal: Goal, now: u64) -> Vec<Line> {
    let on_each = |command, moved: &Move| Line::on(command, &own.on(&moved.backlog.part));
    // Pulsar resets a whole partitioned topic only to a time.
    let resets: Vec<Line> = match goal {
        Goal::Time(time) => {
            vec![
                Line::on("topics reset-cursor", own)
                    .option("time", format!("{}s", (now - time) / 1000)),
            ]
        }
        Goal::Id(position) => {
            let reset = |moved| {
                on_each("topics reset-cursor", moved).option("messageId", message_id(position))
            };
            moves.iter().map(reset).collect()
        }
    };
    let marks = moves.iter().filter(|moved| moved.replicated);
    let marks = marks.map(|moved| {
        on_each("topics set-replicated-subscription-status", moved).flag("enable", true)
    });
    resets.into_iter().chain(marks).collect()
}

pub fn check_past(cx: &Context<'_>, goal: Goal) -> Result<(), PlanError> {
    let now = cx.now();
    if let Goal::Time(time) = goal
        && time > now
    {
        let why = format!(
            "{} is {} in the future, so it would skip the whole backlog. If you mean that, choose latest",
            cx.zone.show_with_utc(time),
            age(time - now)
        );
        return Err(PlanError::Field("to", why));
    }
    Ok(())
}

pub async fn reset(cx: &Context<'_>, own: &Subscription, goal: Goal) -> Planned {
    stored_only(&own.topic)?;
    let now = cx.now();
    check_past(cx, goal)?;
    let parts = own.parts(cx).await?;
    awake(cx, &parts)?;
    let (mut own, mut backlogs) = (own.clone(), Backlog::read_all(cx.client, own, &parts).await?);
    let mut others = None;
    let place = match goal {
        Goal::Time(time) => cx.zone.show_with_utc(time),
        Goal::Id(Position::EARLIEST) => "the oldest message that is kept".to_owned(),
        Goal::Id(Position::LATEST) => "the end".to_owned(),
        Goal::Id(position) => {
            others = (backlogs.len() > 1).then_some(
                "An id belongs to one partition. The others stay where they are; a time moves all.",
            );
            let backlog = holder(backlogs, position)?;
            own.topic = backlog.part.clone();
            backlogs = vec![backlog];
            format!("the entry {position}")
        }
    };
    let reads =
        backlogs.into_iter().map(|backlog| boxed(Move::of(cx.client, backlog, &own.name, goal)));
    let moves: Vec<Move> =
        bounded(AT_ONCE, reads.collect()).await.into_iter().collect::<Result<_, _>>()?;
    let ((effect, skips), is_to_time) = (effect(&moves, goal), matches!(goal, Goal::Time(_)));
    let (verb, loss) = match skips {
        true => ("Skip and reset the cursor", format!("This skips messages. {UNDELIVERED}")),
        false => (
            "Reset the cursor",
            "What it has acknowledged from there on is forgotten, and comes again.".to_owned(),
        ),
    };
    let summary = format!("{own} goes to {place}. {effect} Its consumers reconnect.");
    Ok(Plan::new(
        verb,
        format!("Reset the cursor of {own}"),
        summary,
        "The cursor is reset.".to_owned(),
    )
    .warning(others)
    .warning(shortfall(&moves).filter(|_| is_to_time))
    .losing(loss, &own.name)
    .steps(moves.iter().map(|moved| moved.step(&own, goal)))
    .by_hand(by_hand(&own, &moves, goal, now))
    .noting(
        is_to_time.then_some("pulsar-admin takes only an age, so its command is right only now."),
    ))
}
