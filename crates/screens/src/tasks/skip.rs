//! Skipping messages. Pulsar takes only a count, and drops from wherever the cursor then is. So the
//! screen names what that is, and the action is refused if it has changed.

use super::backlog::Backlog;
use super::chore::{Chore, Premise};
use super::cursors::{Cursor, UNDELIVERED, entries};
use super::excerpt::{self, ENTRIES_SHOWN, Excerpt, Span};
use super::form::Form;
use super::topics::stored_only;
use super::{Planned, filled};
use crate::context::ScreenContext;
use crate::moments::parse_id;
use crate::parts::{columns, group, link, rows, table, text};
use pulsarscope_client::{Error, ErrorKind, routes};
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{count, list, plural};
use pulsarscope_protocol::screen::{Block, Cell};
use std::hash::{DefaultHasher, Hash, Hasher};

const MOST_ENTRIES: i64 = i32::MAX as i64;
/// More spans than this are given by the first and last id.
const SPANS_NAMED: usize = 12;
const MOVED: &str = "the cursor has moved since these messages were shown, so nothing was skipped. Check what a skip would drop now";

enum Extent {
    Count(u64),
    Through(Position),
}

/// What goes on one partition.
struct Dropped<'a> {
    backlog: &'a Backlog,
    entries: u64,
    spans: Vec<(Position, Position)>,
}

impl Dropped<'_> {
    fn ids(&self) -> String {
        let named = |(first, last): &(Position, Position)| {
            if first == last { first.to_string() } else { format!("{first} to {last}") }
        };
        match self.spans.as_slice() {
            [(first, _), .., (_, last)] if self.spans.len() > SPANS_NAMED => {
                format!("all that are unacknowledged from {first} to {last}")
            }
            spans => list(&spans.iter().map(named).collect::<Vec<_>>()),
        }
    }
}

/// A message's card names the last entry to go. Otherwise the form asks how many.
fn extent(form: &mut Form<'_>) -> Option<Extent> {
    let cx = form.cx;
    if cx.text("through").is_empty() {
        let number = form.ask("count", "Entries to skip").start("1").number(1..=MOST_ENTRIES);
        return number.map(|number| Extent::Count(number as u64));
    }
    let last = form.ask("through", "Last to skip").start(cx.text("through")).required(parse_id);
    let by_count = cx.with(&[("through", ""), ("f.through", "")]);
    form.blocks.push(link("Skip a number of entries instead", by_count, ""));
    last.map(Extent::Through)
}

fn dropped<'a>(backlogs: &'a [Backlog], extent: &Extent) -> Result<Vec<Dropped<'a>>, Error> {
    let of =
        |backlog: &'a Backlog, entries| Dropped { backlog, entries, spans: backlog.spans(entries) };
    let last = match extent {
        Extent::Count(most) => {
            let each =
                backlogs.iter().map(|own| of(own, own.waiting_before(Position::LATEST).min(*most)));
            return Ok(each.filter(|own| own.entries > 0).collect());
        }
        Extent::Through(last) => *last,
    };
    let refusal = |why| Error::new(ErrorKind::Refused, format!("the entry {last} {why}"));
    let backlog = backlogs.iter().find(|own| own.keeps(last));
    let backlog = backlog.ok_or_else(|| refusal("is not among those that are kept"))?;
    match backlog.waiting_before(last.next()) {
        entries if entries == backlog.waiting_before(last) => {
            Err(refusal("is acknowledged already, so there is nothing to skip"))
        }
        entries if entries > MOST_ENTRIES as u64 => Err(refusal("is too far for one skip")),
        entries => Ok(vec![of(backlog, entries)]),
    }
}

fn digest(all: &[Dropped<'_>]) -> String {
    let mut hasher = DefaultHasher::new();
    for own in all {
        (own.backlog.part.to_string(), own.entries).hash(&mut hasher);
        for (first, last) in &own.spans {
            (first.ledger, first.entry, last.ledger, last.entry).hash(&mut hasher);
        }
    }
    format!("{:016x}", hasher.finish())
}

fn by_partition(all: &[Dropped<'_>]) -> Block {
    let row = |own: &Dropped<'_>| {
        vec![
            Cell::plain(own.backlog.part.local_name(), "name"),
            Cell::count(own.entries),
            Cell::plain(own.ids(), "name prose"),
        ]
    };
    let columns = columns(&["Partition"], &["Entries"], &["Ids"]);
    group(
        "excerpt",
        vec![table("Entries that are dropped", columns, rows(all.iter().map(row)), "")],
    )
}

async fn contents(cx: &ScreenContext<'_>, cursor: &Cursor, all: &[Dropped<'_>]) -> Excerpt {
    let (mut spans, mut left) = (Vec::new(), ENTRIES_SHOWN);
    for own in all {
        let Some(part) = cursor.parts.iter().find(|part| part.name == own.backlog.part) else {
            continue;
        };
        let first: Vec<Position> =
            own.backlog.waiting().take(left.min(own.entries as usize)).collect();
        left -= first.len();
        let runs = first.chunk_by(|a, b| a.next() == *b);
        spans.extend(runs.map(|run| Span { part, entries: run.to_vec() }));
    }
    excerpt::read(cx, &spans, all.iter().map(|own| own.entries).sum()).await
}

pub async fn plan(form: &mut Form<'_>) -> Planned {
    let (cursor, extent) = (Cursor::of(form, true).await?, extent(form));
    filled!(cursor, extent);
    stored_only(&cursor.topic)?;
    if !form.is_awake(&cursor.parts) {
        return Ok(None);
    }
    let backlogs = Backlog::read_all(form.cx, &cursor).await?;
    let all = dropped(&backlogs, &extent)?;
    let Some(first) = all.first() else {
        let summary = format!("Nothing: {} has no backlog.", cursor.title());
        return Ok(Some(Chore::new("", summary, String::new())));
    };
    let shown =
        if form.is_acting() { Excerpt::default() } else { contents(form.cx, &cursor, &all).await };
    let total: u64 = all.iter().map(|own| own.entries).sum();
    let amount = match shown.messages {
        Some(messages) if messages as u64 == total => plural(messages, "message"),
        Some(messages) => format!("{} in {}", plural(messages, "message"), entries(total)),
        None => entries(total),
    };
    let place = match all.len() {
        1 => format!("{}: {}", first.backlog.part, first.ids()),
        many => format!("{} of {}", plural(many, "partition"), cursor.topic),
    };
    let is_batched = shown.messages.is_none_or(|messages| messages as u64 != total);
    let batches =
        is_batched.then(|| text("A batch is one entry, and goes with all its messages.", "quiet"));
    let earlier = (matches!(extent, Extent::Through(_)) && total > 1).then(|| {
        format!(
            "Pulsar skips only from the cursor on. So to drop that entry, it also drops the {} before it.",
            if total == 2 { "one".to_owned() } else { count(total - 1) }
        )
    });
    let step = |own: &Dropped<'_>| {
        let part = &own.backlog.part;
        cursor.moving(part, vec![cursor.call(routes::SKIP, part).argument(own.entries)])
    };
    let summary = format!("{} drops {amount} on {place}.", cursor.name);
    let mut chore = Chore::new("Skip", summary, "Skipped.".to_owned())
        .warning(earlier)
        .losing(UNDELIVERED.to_owned(), &cursor.name)
        .each(all.iter().map(step))
        .noting(Some("pulsar-admin does not check that the cursor is still there."));
    chore.premise = Some(Premise { digest: digest(&all), otherwise: MOVED });
    chore.details.extend((all.len() > 1).then(|| by_partition(&all)));
    chore.details.extend(shown.blocks.into_iter().chain(batches));
    cursor.conclude(all.iter().fold(chore, |chore, own| {
        cursor.command(chore, &own.backlog.part, "skip", "", ("count", &own.entries.to_string()))
    }))
}
