//! One partition's part in a search: which of its entries are left, and how many to read next.

use super::source::Source;
use super::{Extent, Query};
use crate::cursors::Acknowledged;
use crate::ledgers::Ledgers;
use crate::record::Record;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::Shared;
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::{InternalStats, Position};
use std::collections::VecDeque;
use std::ops::Range;

/// The first slice is small, so that the newest messages come at once.
const FIRST_BYTES: u64 = 64 << 10;
const FIRST_ENTRIES: u64 = 128;
const MOST_BYTES: u64 = 32 << 20;
const MOST_ENTRIES: u64 = 50_000;
/// Slices grow while they take less than the first, and shrink if they take more than the second.
const QUICK_MS: u64 = 2000;
const SLOW_MS: u64 = 10_000;

pub struct Lane {
    pub part: TopicName,
    pub source: Shared<Source>,
    pub ledgers: Ledgers,
    /// For a backlog, what is not part of it.
    pub acknowledged: Option<Acknowledged>,
    /// Matches, in the order of the results.
    pub pending: VecDeque<Record>,
    /// The publish time that its reading has come to.
    pub reached: Option<u64>,
    /// The numbers of the entries that are still to be read.
    unread: Range<u64>,
    slice_entries: u64,
}

/// How far one slice came.
pub struct Progress {
    pub entries: u64,
    /// Whether it ended early, for want of room.
    pub is_full: bool,
    pub matches: VecDeque<Record>,
    pub reached: Option<u64>,
    pub entry_bytes: Option<u64>,
    pub took_ms: u64,
}

/// Why no partition has anything of an extent.
pub fn nowhere(extent: &Extent) -> String {
    let lacking = |what: String| {
        format!("the entry {what} was not found; it is older than what is kept, or another topic's")
    };
    match extent {
        Extent::Backlog(name) => format!("the topic has no subscription `{name}`"),
        Extent::From(at) | Extent::Before(at) => lacking(at.to_string()),
        Extent::Only(ids) => {
            lacking(ids.first().map(|id| id.position.to_string()).unwrap_or_default())
        }
        Extent::All => "there is no topic to search".to_owned(),
    }
}

/// The first entry at or after a time, by the producers' clocks. `None` if Pulsar does not say.
pub async fn position_at(client: &Client, part: &TopicName, time: u64) -> Option<Position> {
    let call = Call::on_topic(routes::ID_AT_TIME, part).argument(time);
    let found = client.value(&Target::Service, &call).await.ok()?;
    let number = |name| found.get(name)?.as_i64();
    Some(Position { ledger: number("ledgerId")?, entry: number("entryId")? })
}

impl Lane {
    /// `None` if the partition has nothing of the query's extent.
    pub async fn begin(
        part: &TopicName,
        source: Shared<Source>,
        query: &Query,
    ) -> Result<Option<Self>, Error> {
        let client = &source.client;
        let stats = match Api(client).internal_stats(&Target::Service, part).await {
            // A segment has no such route, and before 4.0 it fails if a schema's ledger is lost.
            Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Server) => {
                Err(error)
            }
            other => Ok(other?),
        };
        let ledgers = match &stats {
            Ok(stats) => Ledgers::of(stats),
            Err(_) => Ledgers::walk(client, part).await?,
        };
        let (mut unread, mut acknowledged) = (0..ledgers.count(), None);
        match &query.extent {
            Extent::All => {}
            Extent::From(at) if ledgers.has(*at) => unread.start = ledgers.before(*at),
            Extent::Before(at) if ledgers.has(*at) => unread.end = ledgers.before(*at),
            Extent::From(_) | Extent::Before(_) => return Ok(None),
            Extent::Only(ids) => {
                let own = ids.iter().filter(|id| ledgers.has(id.position));
                let numbers = own.map(|id| ledgers.before(id.position));
                let Some((first, last)) = numbers.clone().min().zip(numbers.max()) else {
                    return Ok(None);
                };
                unread = first..last + 1;
            }
            Extent::Backlog(name) => {
                let stats = stats.as_ref().map_err(Error::clone)?;
                let Some(own) = stats.cursor(name).and_then(Acknowledged::of) else {
                    return Ok(None);
                };
                unread.start = ledgers.before(own.mark.next());
                acknowledged = Some(own);
            }
        }
        if stats.as_ref().is_ok_and(can_find_times) && !unread.is_empty() {
            let criteria = &query.filter.criteria;
            if let Some(since) = criteria.since {
                let at = position_at(client, part, since).await;
                unread.start = unread.start.max(at.map_or(0, |at| ledgers.before(at)));
            }
            if let Some(until) = criteria.until {
                let at = position_at(client, part, until.saturating_add(1)).await;
                unread.end = unread.end.min(at.map_or(u64::MAX, |at| ledgers.before(at)));
            }
        }
        let first = ledgers.entry_bytes.map_or(FIRST_ENTRIES / 8, |each| FIRST_BYTES / each);
        let (slice_entries, pending) = (first.clamp(1, FIRST_ENTRIES), VecDeque::new());
        let part = part.clone();
        Ok(Some(Self {
            part,
            source,
            ledgers,
            acknowledged,
            pending,
            reached: None,
            unread,
            slice_entries,
        }))
    }

    pub fn left(&self) -> u64 {
        self.unread.end.saturating_sub(self.unread.start)
    }

    /// The numbers of the entries to read next.
    pub fn next_slice(&self, is_newest_first: bool) -> Range<u64> {
        let (Range { start, end }, length) =
            (self.unread.clone(), self.slice_entries.min(self.left()));
        if is_newest_first { end - length..end } else { start..start + length }
    }

    pub fn advance(&mut self, progress: Progress, is_newest_first: bool) {
        match is_newest_first {
            true => self.unread.end -= progress.entries,
            false => self.unread.start += progress.entries,
        }
        self.pending.extend(progress.matches);
        self.reached = progress.reached.or(self.reached);
        let wanted = match progress.took_ms {
            _ if progress.is_full => progress.entries,
            ..QUICK_MS => self.slice_entries * 4,
            SLOW_MS.. => self.slice_entries / 4,
            _ => self.slice_entries,
        };
        let most = progress.entry_bytes.map_or(MOST_ENTRIES, |each| MOST_BYTES / each.max(1));
        self.slice_entries = wanted.min(most).clamp(1, MOST_ENTRIES);
    }
}

/// On a compacted topic, Pulsar looks for a time among each key's latest messages only.
fn can_find_times(stats: &InternalStats) -> bool {
    stats.cursor("__compaction").is_none()
}
