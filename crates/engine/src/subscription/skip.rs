//! Skipping messages. Pulsar takes only a count, and drops from wherever the cursor then is. So the
//! plan names what that is, and its start is refused if that has changed.

use super::backlog::Backlog;
use super::passing::{Passed, Passing};
use super::{UNDELIVERED, entries};
use crate::calls::CallStep;
use crate::command::Line;
use crate::plan::{Planned, refusal, valid};
use crate::request::{Extent, Subscription};
use crate::topic::{awake, stored_only};
use crate::{Context, Plan, PlanError, names};
use pulsarscope_client::routes;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{count, list, plural};
use pulsarscope_survey::Partition;
use std::ops::RangeInclusive;

/// How many entries one skip can drop.
pub const SKIPPED: RangeInclusive<u32> = 1..=i32::MAX as u32;
/// More spans than this are given by the first and last id.
const SPANS_NAMED: usize = 12;

/// What goes on one partition.
pub struct Dropped {
    pub part: Partition,
    pub entries: u64,
    backlog: Backlog,
    spans: Vec<(Position, Position)>,
}

impl Dropped {
    pub fn ids(&self) -> String {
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

    /// The oldest first.
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        self.backlog.waiting().take(self.entries as usize)
    }

    /// A sentence that says what goes, with `amount` for how much.
    pub fn summary(all: &[Self], subscription: &Subscription, amount: &str) -> String {
        let place = match all {
            [only] => format!("{}: {}", only.part.name, only.ids()),
            _ => format!("{} of {}", plural(all.len(), "partition"), subscription.topic),
        };
        format!("{} drops {amount} on {place}.", subscription.name)
    }
}

/// Each partition's backlog, with how many of its entries go.
fn counted(backlogs: Vec<Backlog>, extent: Extent) -> Result<Vec<(u64, Backlog)>, PlanError> {
    let last = match extent {
        Extent::Count(most) => {
            let most = u64::from(valid("count", names::within(Some(most), &SKIPPED))?);
            let each = backlogs
                .into_iter()
                .map(|own| (own.waiting_before(Position::LATEST).min(most), own));
            return Ok(each.filter(|(entries, _)| *entries > 0).collect());
        }
        Extent::Through(last) => last,
    };
    let refusal = |why| refusal(format!("the entry {last} {why}"));
    let backlog = backlogs.into_iter().find(|own| own.keeps(last));
    let backlog = backlog.ok_or_else(|| refusal("is not among those that are kept"))?;
    match backlog.waiting_before(last.next()) {
        entries if entries == backlog.waiting_before(last) => {
            Err(refusal("is acknowledged already, so there is nothing to skip"))
        }
        entries if entries > u64::from(*SKIPPED.end()) => Err(refusal("is too far for one skip")),
        entries => Ok(vec![(entries, backlog)]),
    }
}

pub async fn skip(cx: &Context<'_>, own: &Subscription, extent: Extent) -> Planned {
    stored_only(&own.topic)?;
    let parts = own.parts(cx).await?;
    awake(cx, &parts)?;
    let dropped = |(entries, backlog): (u64, Backlog)| {
        let part = parts.iter().find(|part| part.name == backlog.part)?.clone();
        Some(Dropped { part, entries, spans: backlog.spans(entries), backlog })
    };
    let backlogs = Backlog::read_all(cx.client, own, &parts).await?;
    let all: Vec<Dropped> = counted(backlogs, extent)?.into_iter().filter_map(dropped).collect();
    let (title, total) =
        (format!("Skip messages of {own}"), all.iter().map(|own| own.entries).sum::<u64>());
    if all.is_empty() {
        return Ok(Plan::nothing(title, format!("{own} has no backlog")));
    }
    let earlier = (matches!(extent, Extent::Through(_)) && total > 1).then(|| {
        format!(
            "Pulsar skips only from the cursor on. So to drop that entry, it also drops the {} before it.",
            if total == 2 { "one".to_owned() } else { count(total - 1) }
        )
    });
    let step = |dropped: &Dropped| {
        let (here, (_, last)) = (own.on(&dropped.part.name), dropped.spans.last()?);
        let call = own.call(routes::SKIP, &here.topic).argument(dropped.entries);
        let check = Passed(here.clone(), Passing::Through(*last));
        Some(CallStep::new(here, call, check).given(format!("{:?}", dropped.spans)))
    };
    let line = |dropped: &Dropped| {
        Line::on("topics skip", &own.on(&dropped.part.name)).option("count", dropped.entries)
    };
    let plan = Plan::new(
        "Skip",
        title,
        Dropped::summary(&all, own, &entries(total)),
        "Skipped.".to_owned(),
    )
    .warning(earlier)
    .losing(UNDELIVERED.to_owned(), &own.name)
    .steps(all.iter().filter_map(step))
    .by_hand(all.iter().map(line))
    .noting(Some("The commands skip from wherever the cursor is by then."));
    Ok(Plan { dropped: all, ..plan })
}
