//! Moving a cursor back or forth, with how much that replays or skips.

use super::backlog::Backlog;
use super::chore::Chore;
use super::cursors::{Cursor, UNDELIVERED, entries, id};
use super::form::Form;
use super::topics::stored_only;
use super::{Planned, filled};
use crate::context::{AT_ONCE, ScreenContext};
use crate::moments::{Zone, parse_id, parse_time};
use crate::parts::text;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Error, ErrorKind, Target, routes};
use pulsarscope_core::internal::policy::number;
use pulsarscope_core::internal::stats::{Position, TopicStats};
use pulsarscope_core::internal::units::{age, counted, plural};
use pulsarscope_engine::replication::marking;

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Time(u64),
    Id(Position),
}

/// One partition's cursor, and where it would go.
struct Move {
    backlog: Backlog,
    /// `None` if the broker could not place the time.
    to: Option<Position>,
    replicated: bool,
    /// In an entry, on average. `None` if nothing was published since the partition was loaded.
    messages: Option<f64>,
}

fn goal(typed: &str, now: u64, zone: &Zone) -> Result<Goal, String> {
    match (typed, parse_id(typed)) {
        ("earliest", _) => return Ok(Goal::Id(Position::EARLIEST)),
        ("latest", _) => return Ok(Goal::Id(Position::LATEST)),
        // No id is written with a leading zero.
        (_, Ok(_)) if typed.starts_with('0') && !typed.starts_with("0:") => {
            return Err(format!("give a date with the time, such as 2026-01-05 {typed}"));
        }
        (_, Ok(position)) => return Ok(Goal::Id(position)),
        _ => {}
    }
    let time = parse_time(typed, now)
        .map_err(|problem| format!("{problem}, or a message id such as 1204:17"))?;
    if time > now {
        return Err(format!(
            "{} is {} in the future, so it would skip the whole backlog. If you mean that, choose latest",
            zone.show_with_utc(time),
            age(time - now)
        ));
    }
    Ok(Goal::Time(time))
}

/// Pulsar takes an id that it does not have for the next that it has, or for the end.
fn holder(backlogs: Vec<Backlog>, position: Position) -> Result<Backlog, Error> {
    let refusal =
        |why: String| Error::new(ErrorKind::Refused, format!("the entry {position} {why}"));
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
    async fn of(
        cx: &ScreenContext<'_>,
        backlog: Backlog,
        name: &str,
        goal: Goal,
    ) -> Result<Self, Error> {
        let stats = Call::on_topic(routes::STATS, &backlog.part);
        let stats: TopicStats = cx.client().get(&Target::Service, &stats).await?;
        let to = match goal {
            Goal::Id(position) => Some(position),
            Goal::Time(_) if backlog.kept() == 0 => Some(Position::EARLIEST),
            Goal::Time(time) => {
                let search = Call::on_topic(routes::ID_AT_TIME, &backlog.part).argument(time);
                cx.read(search).await.ok().map(|found| Position {
                    ledger: number(&found, "ledgerId"),
                    entry: number(&found, "entryId"),
                })
            }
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

pub async fn plan(form: &mut Form<'_>) -> Planned {
    let cx = form.cx;
    let (cursor, now, zone) = (Cursor::of(form, true).await?, cx.now(), cx.zone());
    let goal = form
        .ask("to", "To")
        .time()
        .example("2h ago, a time, or an id")
        .words(&["earliest", "latest"])
        .required(|typed| goal(typed, now, &zone));
    form.blocks.push(text(zone.hint(now), "quiet field-hint"));
    filled!(cursor, goal);
    let mut cursor = cursor;
    stored_only(&cursor.topic)?;
    if !form.is_awake(&cursor.parts) {
        return Ok(None);
    }
    let mut backlogs = Backlog::read_all(cx, &cursor).await?;
    let mut others = None;
    let (place, option) = match goal {
        Goal::Time(time) => {
            (zone.show_with_utc(time), ("time", format!("{}s", (now - time) / 1000)))
        }
        Goal::Id(Position::EARLIEST) => {
            ("the oldest message that is kept".to_owned(), ("messageId", "earliest".to_owned()))
        }
        Goal::Id(Position::LATEST) => ("the end".to_owned(), ("messageId", "latest".to_owned())),
        Goal::Id(position) => {
            others = (backlogs.len() > 1).then_some(
                "An id belongs to one partition. The others stay where they are; a time moves all.",
            );
            let backlog = holder(backlogs, position)?;
            cursor.topic = backlog.part.clone();
            backlogs = vec![backlog];
            (format!("the entry {position}"), ("messageId", position.to_string()))
        }
    };
    let reads = backlogs.into_iter().map(|own| boxed(Move::of(cx, own, &cursor.name, goal)));
    let moves: Vec<Move> =
        bounded(AT_ONCE, reads.collect()).await.into_iter().collect::<Result<_, _>>()?;
    let step = |own: &Move| {
        let part = &own.backlog.part;
        let reset = match goal {
            Goal::Time(time) => cursor.call(routes::RESET_TO_TIME, part).argument(time),
            Goal::Id(position) => cursor.call(routes::RESET_CURSOR, part).json(&id(position)),
        };
        // A reset makes Pulsar forget that the subscription is replicated.
        let mark = own.replicated.then(|| marking(part, &cursor.name, true));
        cursor.moving(part, [reset].into_iter().chain(mark).collect())
    };
    let (effect, skips) = effect(&moves, goal);
    // Under another label the button is a new one, so a name that was typed for a replay confirms no skip.
    let (verb, loss) = if skips {
        ("Skip and reset the cursor", format!("This skips messages. {UNDELIVERED}"))
    } else {
        (
            "Reset the cursor",
            "What it has acknowledged from there on is forgotten, and comes again.".to_owned(),
        )
    };
    let summary = format!("{} goes to {place}. {effect} Its consumers reconnect.", cursor.title());
    let chore = Chore::new(verb, summary, "The cursor is reset.".to_owned())
        .warning(others)
        .warning(shortfall(&moves).filter(|_| matches!(goal, Goal::Time(_))))
        .losing(loss, &cursor.name)
        .each(moves.iter().map(step))
        .noting(
            matches!(goal, Goal::Time(_))
                .then_some("pulsar-admin takes only an age, so this is right only now."),
        );
    // Pulsar resets a whole partitioned topic only to a time.
    let places: Vec<_> = match goal {
        Goal::Time(_) => vec![&cursor.topic],
        Goal::Id(_) => moves.iter().map(|own| &own.backlog.part).collect(),
    };
    let chore = places.into_iter().fold(chore, |chore, place| {
        cursor.command(chore, place, "reset-cursor", "", (option.0, &option.1))
    });
    cursor.conclude(moves.iter().filter(|own| own.replicated).fold(chore, |chore, own| {
        let word = "set-replicated-subscription-status";
        cursor.command(chore, &own.backlog.part, word, "--enable", ("", ""))
    }))
}
