//! Exactly which of a partition's entries a subscription has not acknowledged.

use super::entries;
use crate::readings::Readings;
use crate::request::Subscription;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::number;
use pulsarscope_core::internal::stats::{InternalStats, Position};
use pulsarscope_survey::Partition;
use std::ops::Range;

pub const AT_ONCE: usize = 8;

/// The first entry that was published at or after a time, or else where the next will be.
pub async fn position_at(client: &Client, part: &TopicName, time: u64) -> Result<Position, Error> {
    let search = Call::on_topic(routes::ID_AT_TIME, part).argument(time);
    let found = client.value(&Target::Service, &search).await?;
    Ok(Position { ledger: number(&found, "ledgerId"), entry: number(&found, "entryId") })
}

fn absent(own: &Subscription) -> Error {
    Error::new(ErrorKind::NotFound, format!("{} has no subscription `{}`", own.topic, own.name))
}

/// Here the kept entries are numbered from 0, across their ledgers.
pub struct Backlog {
    pub part: TopicName,
    /// How many entries were added since the partition was loaded.
    pub added: i64,
    /// Each ledger's id, and the numbers of its entries.
    ledgers: Vec<(i64, Range<u64>)>,
    /// The unacknowledged entries, in order.
    runs: Vec<Range<u64>>,
}

impl Backlog {
    /// As they are now, on each partition that has the subscription. It loads those that are idle.
    pub async fn read_all(
        client: &Client,
        own: &Subscription,
        parts: &[Partition],
    ) -> Result<Vec<Self>, Error> {
        let reads = parts.iter().map(|part| {
            boxed(async move {
                let internal = Api(client).internal_stats(&Target::Service, &part.name).await?;
                Ok(Self::of(&part.name, &internal, &own.name))
            })
        });
        let replies: Vec<Result<Option<Self>, Error>> = bounded(AT_ONCE, reads.collect()).await;
        let all =
            replies.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()?;
        if all.is_empty() { Err(absent(own)) } else { Ok(all) }
    }

    /// The same for one partition, in a check.
    pub async fn read(readings: &Readings<'_>, own: &Subscription) -> Result<Self, Error> {
        let internal = readings.get(Call::on_topic(routes::INTERNAL_STATS, &own.topic)).await?;
        Self::of(&own.topic, &internal, &own.name).ok_or_else(|| absent(own))
    }

    pub fn in_words(&self) -> String {
        format!("the backlog is now {}", entries(self.waiting_before(Position::LATEST)))
    }

    fn of(part: &TopicName, internal: &InternalStats, subscription: &str) -> Option<Self> {
        let mut kept = 0_u64;
        let ledgers = internal.filled_ledgers().map(|ledger| {
            let first = kept;
            kept = kept.saturating_add(ledger.entries.max(0) as u64);
            (ledger.ledger_id, first..kept)
        });
        let mut backlog = Self {
            part: part.clone(),
            added: internal.entries_added_counter,
            ledgers: ledgers.collect(),
            runs: Vec::new(),
        };
        let mut from = backlog.before(internal.acknowledged(subscription)?.next());
        for (after, last) in ranges(&internal.cursor(subscription)?.individually_deleted_messages) {
            backlog.runs.push(from..backlog.before(after.next()));
            from = from.max(backlog.before(last.next()));
        }
        backlog.runs.push(from..kept);
        backlog.runs.retain(|run| !run.is_empty());
        Some(backlog)
    }

    /// How many entries are kept, acknowledged or not.
    pub fn kept(&self) -> u64 {
        self.before(Position::LATEST)
    }

    /// How many kept entries come before a position.
    pub fn before(&self, at: Position) -> u64 {
        match self.ledgers.get(self.ledgers.partition_point(|(id, _)| *id < at.ledger)) {
            Some((id, own)) if *id == at.ledger => {
                own.start.saturating_add(at.entry.max(0) as u64).min(own.end)
            }
            Some((_, later)) => later.start,
            None => self.ledgers.last().map_or(0, |(_, own)| own.end),
        }
    }

    pub fn keeps(&self, at: Position) -> bool {
        self.position(self.before(at)) == Some(at)
    }

    /// No two topics share a ledger.
    pub fn has_ledger(&self, ledger: i64) -> bool {
        self.ledgers.iter().any(|(id, _)| *id == ledger)
    }

    fn position(&self, number: u64) -> Option<Position> {
        let (ledger, own) =
            self.ledgers.get(self.ledgers.partition_point(|(_, own)| own.end <= number))?;
        Some(Position { ledger: *ledger, entry: (number - own.start) as i64 })
    }

    pub fn newest(&self) -> Option<Position> {
        self.position(self.kept().checked_sub(1)?)
    }

    /// How many unacknowledged entries come before a position.
    pub fn waiting_before(&self, at: Position) -> u64 {
        let end = self.before(at);
        self.runs.iter().map(|run| run.end.min(end).saturating_sub(run.start)).sum()
    }

    /// How many acknowledged entries come at or after a position.
    pub fn acknowledged_from(&self, at: Position) -> u64 {
        let waiting = self.waiting_before(Position::LATEST) - self.waiting_before(at);
        self.kept() - self.before(at) - waiting
    }

    /// The unacknowledged entries, the oldest first.
    pub fn waiting(&self) -> impl Iterator<Item = Position> {
        self.runs.iter().cloned().flatten().filter_map(|number| self.position(number))
    }

    /// The oldest `most` of them, as the first and last of each unbroken run.
    pub fn spans(&self, mut most: u64) -> Vec<(Position, Position)> {
        let span = |run: &Range<u64>| {
            let length = most.min(run.end - run.start);
            most -= length;
            self.position(run.start).zip(self.position(run.start + length.checked_sub(1)?))
        };
        self.runs.iter().map_while(span).collect()
    }
}

/// Pulsar's list of ranges. Each begins after its first position, and ends with its second.
fn ranges(text: &str) -> impl Iterator<Item = (Position, Position)> {
    let position =
        |text: &str| Position::parse(Some(&text.trim_matches(['[', '(', ']', ' ']).to_owned()));
    text.split(',').filter_map(move |range| {
        let (after, last) = range.split_once("..").or_else(|| range.split_once('‥'))?;
        position(after).zip(position(last))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn at(ledger: i64, entry: i64) -> Position {
        Position { ledger, entry }
    }

    #[test]
    fn what_was_acknowledged_singly_is_left_out_across_ledgers() -> Result<(), String> {
        let internal = serde_json::from_value(json!({
            "lastConfirmedEntry": "9:3",
            "ledgers": [{"ledgerId": 3, "entries": 5}, {"ledgerId": 7, "entries": 2}, {"ledgerId": 9}],
            "cursors": {"jobs": {
                "markDeletePosition": "3:0",
                "individuallyDeletedMessages": "[(3:1..3:3],(7:-1..7:0],(9:1..9:2]]",
            }},
        }))
        .map_err(|error| error.to_string())?;
        let topic = "a/b/c".parse().map_err(|_| "no name")?;
        let backlog = Backlog::of(&topic, &internal, "jobs").ok_or("no cursor")?;
        let waiting = [at(3, 1), at(3, 4), at(7, 1), at(9, 0), at(9, 1), at(9, 3)];
        assert_eq!(backlog.waiting().collect::<Vec<_>>(), waiting);
        assert_eq!(
            backlog.spans(4),
            [(at(3, 1), at(3, 1)), (at(3, 4), at(3, 4)), (at(7, 1), at(9, 0))]
        );
        let moves = [Position::EARLIEST, at(7, 0), at(8, 5), Position::LATEST]
            .map(|to| (backlog.waiting_before(to), backlog.acknowledged_from(to)));
        assert_eq!(moves, [(0, 5), (2, 2), (3, 1), (6, 0)]);
        assert!(backlog.keeps(at(9, 3)) && !backlog.keeps(at(9, 4)) && !backlog.keeps(at(3, 5)));
        Ok(())
    }
}
