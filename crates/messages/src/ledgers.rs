//! A topic's entries, numbered from its oldest, so that a reading can begin anywhere.

use crate::consumer::Consumer;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::{InternalStats, Position};

/// Each takes a subscription to find.
const MOST_WALKED: usize = 2000;

#[derive(Clone, Debug, Default)]
pub struct Ledgers {
    /// Each ledger's id and how many entries it has, the oldest first.
    all: Vec<(i64, u64)>,
    /// The mean size of an entry, if it is known.
    pub entry_bytes: Option<u64>,
}

impl Ledgers {
    pub fn of(stats: &InternalStats) -> Self {
        let filled = || stats.filled_ledgers().filter(|own| own.entries > 0);
        let all = filled().map(|own| (own.ledger_id, own.entries.unsigned_abs())).collect();
        let bytes = filled().fold(0_u64, |sum, own| sum.saturating_add(own.size.unsigned_abs()));
        let own = Self { all, entry_bytes: None };
        Self { entry_bytes: bytes.checked_div(own.count()).filter(|each| *each > 0), ..own }
    }

    /// Without the admin API, which has no route to a segment's. A reader that begins at a ledger
    /// has its cursor at the end of the one before.
    pub async fn walk(client: &Client, part: &TopicName) -> Result<Self, Error> {
        let mut all: Vec<(i64, u64)> = Vec::new();
        while all.len() < MOST_WALKED {
            let start = all.last().map(|(ledger, _)| Position { ledger: *ledger, entry: 0 });
            let mut reader = Consumer::reader(client, part, start).await?;
            let ends = reader.ends().await?;
            reader.close().await;
            let last = if start.is_some() { ends.acknowledged } else { Some(ends.last) };
            let is_earlier = |last: &Position| start.is_none_or(|own| last.ledger < own.ledger);
            match last.filter(|last| last.entry >= 0 && is_earlier(last)) {
                Some(last) => all.push((last.ledger, last.entry.unsigned_abs() + 1)),
                None => {
                    all.reverse();
                    return Ok(Self { all, entry_bytes: None });
                }
            }
        }
        let why =
            format!("{part} has more than {MOST_WALKED} ledgers, and Pulsar does not list them");
        Err(Error::new(ErrorKind::Refused, why))
    }

    pub fn count(&self) -> u64 {
        self.before(Position::LATEST)
    }

    /// How many entries come before a position.
    pub fn before(&self, at: Position) -> u64 {
        let earlier = self.all.iter().filter(|(ledger, _)| *ledger <= at.ledger);
        earlier.fold(0, |sum, &(ledger, entries)| match ledger < at.ledger {
            true => sum.saturating_add(entries),
            false => sum.saturating_add(entries.min(at.entry.max(0).unsigned_abs())),
        })
    }

    pub fn position(&self, mut number: u64) -> Option<Position> {
        self.all.iter().find_map(|&(ledger, entries)| match number.checked_sub(entries) {
            Some(left) => {
                number = left;
                None
            }
            None => Some(Position { ledger, entry: number as i64 }),
        })
    }

    pub fn has(&self, at: Position) -> bool {
        self.position(self.before(at)) == Some(at)
    }
}
