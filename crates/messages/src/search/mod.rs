//! Searches topics a slice at a time. Between two steps it holds nothing on any broker, so it can
//! be left at any moment, and it reads no faster than its results are taken.

pub(crate) mod lane;
mod slice;
pub(crate) mod source;

use crate::codec::protobuf::MessageDescriptor;
use crate::expression::Expression;
use crate::filter::{Filter, Fit};
use crate::record::Record;
use crate::tally::Tally;
use lane::Lane;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{count, counted, size};
use source::Source;

/// So many partitions are read at once.
const AT_ONCE: usize = 4;
/// What all partitions together keep of the matches that wait for their turn.
const PENDING_BYTES: usize = 8 << 20;

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub filter: Filter,
    pub extent: Extent,
    pub is_newest_first: bool,
    /// With it, matches are counted by its value and not listed.
    pub count_by: Option<Expression>,
    /// In place of the topics' schemas.
    pub protobuf: Option<MessageDescriptor>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Extent {
    #[default]
    All,
    /// These three are within the partition that has the entry.
    From(Position),
    Before(Position),
    Only(Vec<Id>),
    /// What a subscription has not acknowledged.
    Backlog(String),
}

/// One message or, without a place in its batch, all of an entry's.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Id {
    pub position: Position,
    pub index: Option<usize>,
}

impl Id {
    pub fn of(record: &Record) -> Self {
        Self { position: record.position, index: record.message.index }
    }

    pub fn covers(self, position: Position, index: Option<usize>) -> bool {
        self.position == position && self.index.zip(index).is_none_or(|(own, other)| own == other)
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.position.fmt(f)?;
        self.index.iter().try_for_each(|index| write!(f, ":-1:{index}"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scanned {
    pub messages: u64,
    pub bytes: u64,
    /// Entries that are encrypted, damaged or too large to be looked into.
    pub unreadable: u64,
    /// Entries that the broker did not give.
    pub withheld: u64,
}

impl Scanned {
    fn each(self, other: Self, both: fn(u64, u64) -> u64) -> Self {
        Self {
            messages: both(self.messages, other.messages),
            bytes: both(self.bytes, other.bytes),
            unreadable: both(self.unreadable, other.unreadable),
            withheld: both(self.withheld, other.withheld),
        }
    }

    /// Such as "50,000 messages (24 MiB)".
    pub fn amount(self) -> String {
        format!("{} ({})", counted(self.messages as i64, "message"), size(self.bytes as f64))
    }

    /// Sentences about what was not looked at.
    pub fn caveats(self) -> Vec<String> {
        let entries = |number: u64| {
            format!("{} {}", count(number), if number == 1 { "entry" } else { "entries" })
        };
        let unreadable = format!(
            "{} could not be looked into, being encrypted, damaged or too large.",
            entries(self.unreadable)
        );
        let withheld = format!(
            "Pulsar did not give {}: its own markers, those of aborted or open transactions, or what it deleted meanwhile.",
            entries(self.withheld)
        );
        let all = [(self.unreadable, unreadable), (self.withheld, withheld)];
        all.into_iter().filter(|(number, _)| *number > 0).map(|(_, words)| words).collect()
    }
}

pub struct Search {
    pub scanned: Scanned,
    pub fit: Fit,
    pub tally: Tally,
    /// Whether a mask applies to any of its topics.
    pub is_masked: bool,
    query: Query,
    lanes: Vec<Lane>,
    /// How many entries there were to read.
    entries: u64,
}

impl Search {
    /// It loads those of the parts that are idle. What is published from now on is not searched.
    pub async fn begin(client: &Client, parts: &[TopicName], query: Query) -> Result<Self, Error> {
        if let Some(part) = parts.iter().find(|part| !part.is_persistent()) {
            let why = format!("{} keeps no messages, since it is not persistent", part.base());
            return Err(Error::new(ErrorKind::InvalidInput, why));
        }
        let sources = Source::of_each(client, parts, "search", query.protobuf.as_ref()).await?;
        let is_masked = sources.iter().any(|source| !source.mask.is_empty());
        let lanes =
            parts.iter().zip(sources).map(|(part, own)| boxed(Lane::begin(part, own, &query)));
        let lanes: Result<Vec<_>, _> =
            bounded(2 * AT_ONCE, lanes.collect()).await.into_iter().collect();
        let lanes: Vec<Lane> = lanes?.into_iter().flatten().collect();
        if lanes.is_empty() && !parts.is_empty() {
            return Err(Error::new(ErrorKind::NotFound, lane::nowhere(&query.extent)));
        }
        let (entries, (scanned, fit, tally)) =
            (lanes.iter().map(Lane::left).sum(), Default::default());
        Ok(Self { scanned, fit, tally, is_masked, query, lanes, entries })
    }

    /// The fields of its first topic's schema, as an expression names them.
    pub fn fields(&self) -> Vec<String> {
        self.lanes.first().map(|lane| lane.source.fields()).unwrap_or_default()
    }

    pub fn is_over(&self) -> bool {
        self.lanes.iter().all(|lane| lane.left() == 0 && lane.pending.is_empty())
    }

    /// How much of it is read, from 0 to 1.
    pub fn share(&self) -> f64 {
        let left: u64 = self.lanes.iter().map(Lane::left).sum();
        1.0 - left as f64 / self.entries.max(1) as f64
    }

    /// Orders publish times so that what comes first in the results is least.
    fn rank(&self, time: u64) -> i128 {
        if self.query.is_newest_first { -i128::from(time) } else { time.into() }
    }

    /// The lane whose next match comes first, with its rank.
    fn leader(&self) -> Option<(i128, usize)> {
        let heads =
            self.lanes.iter().enumerate().filter_map(|(index, lane)| {
                Some((self.rank(lane.pending.front()?.published), index))
            });
        heads.min()
    }

    /// The lanes that may still have a match that comes before this rank, the furthest behind first.
    fn behind(&self, rank: Option<i128>) -> Vec<usize> {
        let open = self
            .lanes
            .iter()
            .enumerate()
            .filter(|(_, own)| own.left() > 0 && own.pending.is_empty());
        let mut open =
            Vec::from_iter(open.map(|(index, own)| (own.reached.map(|at| self.rank(at)), index)));
        open.retain(|(reached, _)| reached.zip(rank).is_none_or(|(reached, rank)| reached < rank));
        open.sort_unstable();
        open.into_iter().map(|(_, index)| index).collect()
    }

    /// The next match, if it is known without reading more.
    pub fn take(&mut self) -> Option<Record> {
        let (rank, index) = self.leader()?;
        self.behind(Some(rank)).is_empty().then_some(())?;
        self.lanes.get_mut(index)?.pending.pop_front()
    }

    /// Reads on, once `take` has nothing. Giving it up, or its failure, loses nothing.
    pub async fn step(&mut self) -> Result<(), Error> {
        let mut due = self.behind(self.leader().map(|(rank, _)| rank));
        due.truncate(AT_ONCE);
        let room = (PENDING_BYTES / self.lanes.len().max(1)).max(16 << 10);
        let lanes = due.iter().filter_map(|index| self.lanes.get(*index));
        let reads = lanes.map(|lane| boxed(slice::read(lane, &self.query, room)));
        for (index, slice) in due.iter().zip(bounded(AT_ONCE, reads.collect()).await) {
            let (slice, Some(lane)) = (slice?, self.lanes.get_mut(*index)) else { continue };
            self.scanned = self.scanned.each(slice.scanned, u64::saturating_add);
            self.fit.join(slice.fit);
            self.tally.join(slice.tally);
            lane.advance(slice.progress, self.query.is_newest_first);
        }
        Ok(())
    }

    /// The next match, however much must be read for it. `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Record>, Error> {
        loop {
            match self.take() {
                None if !self.is_over() => self.step().await?,
                found => return Ok(found),
            }
        }
    }
}
