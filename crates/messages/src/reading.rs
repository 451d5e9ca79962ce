//! Reads a stretch of one topic or partition, an entry at a time.

use crate::consumer::Consumer;
use crate::stored::{Chunks, Entry};
use crate::wire::Content;
use bytes::Bytes;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use std::time::Duration;

/// The socket holds the broker back long before this does.
const MOST_PERMITS: u64 = 20_000;
/// After so long a silence, the broker is asked whether anything is still to come.
const SILENCE: Duration = Duration::from_millis(400);
const SILENCE_WHILE_FOLLOWING: Duration = Duration::from_secs(10);
const STALLED_MS: u64 = 60_000;
/// How many entries beyond its end a reading looks for the missing chunks of a message.
const MOST_BEYOND: u64 = 10_000;

pub struct Reading {
    consumer: Consumer,
    part: TopicName,
    from: Position,
    /// `Position::LATEST` goes on for ever.
    through: Position,
    /// The last entry that the broker would give when this began.
    end: Position,
    /// About how many entries are wanted.
    wanted: u64,
    pub shows_first_stray_chunk: bool,
    chunks: Chunks,
    last: Option<Position>,
    is_over: bool,
    permits: i64,
    /// Of the stretch itself, and beyond it.
    pub entries: u64,
    pub bytes: u64,
    beyond: u64,
    messages: u64,
}

impl Reading {
    /// Both ends are read.
    pub async fn open(
        client: &Client,
        part: &TopicName,
        [from, through]: [Position; 2],
        wanted: u64,
    ) -> Result<Self, Error> {
        let mut consumer = Consumer::reader(client, part, Some(from)).await?;
        // A broker reads the last entry to answer, which can fail where the wanted ones do not.
        let end = consumer.ends().await.map_or(through, |ends| ends.last);
        let is_over = end < from || end.entry < 0;
        Ok(Self {
            through: through.min(end),
            end,
            wanted,
            is_over,
            ..Self::of(consumer, part, from)
        })
    }

    /// From `start` on or, without one, from now on.
    pub async fn follow(
        client: &Client,
        part: &TopicName,
        start: Option<Position>,
    ) -> Result<Self, Error> {
        let start = start.filter(|_| part.is_persistent());
        let mut consumer = Consumer::reader(client, part, start).await?;
        let from = match start {
            None if part.is_persistent() => {
                let ends = consumer.ends().await?;
                ends.acknowledged.unwrap_or(ends.last).next()
            }
            _ => start.unwrap_or(Position::EARLIEST),
        };
        Ok(Self::of(consumer, part, from))
    }

    fn of(consumer: Consumer, part: &TopicName, from: Position) -> Self {
        Self {
            consumer,
            part: part.clone(),
            from,
            through: Position::LATEST,
            end: Position::LATEST,
            wanted: u64::MAX,
            shows_first_stray_chunk: false,
            chunks: Chunks::default(),
            last: None,
            is_over: false,
            permits: 0,
            entries: 0,
            bytes: 0,
            beyond: 0,
            messages: 0,
        }
    }

    /// Whether the broker gives entries up to there. It holds back what follows an open transaction.
    pub fn reaches(&self, position: Position) -> bool {
        self.end >= position
    }

    /// Where another reading would have to begin, to miss nothing.
    pub fn resume_at(&self) -> Position {
        self.chunks.earliest_open().or(self.last.map(Position::next)).unwrap_or(self.from)
    }

    pub fn awaits_chunks(&self) -> bool {
        self.chunks.earliest_open().is_some()
    }

    /// Permits count messages, so they go by the size of the batches so far.
    fn keep_flowing(&mut self) {
        let per_entry = self.messages.div_ceil(self.entries.max(1)).max(1);
        let left = self.wanted.saturating_sub(self.entries).max(self.beyond.min(100)).max(1);
        let aim = left.saturating_mul(per_entry).min(MOST_PERMITS) as i64;
        if self.permits <= aim / 2 {
            self.consumer.permit((aim - self.permits).try_into().unwrap_or(u32::MAX));
            self.permits = aim;
            self.pass();
        }
    }

    fn pass(&mut self) {
        if let Some(last) = self.last.filter(|_| self.part.is_persistent()) {
            self.consumer.pass(last);
        }
    }

    /// `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Entry>, Error> {
        let mut silent_since = None;
        while !self.is_over {
            self.keep_flowing();
            let is_following = self.through == Position::LATEST;
            let silence = if is_following { SILENCE_WHILE_FOLLOWING } else { SILENCE };
            let Some((position, rest)) = self.consumer.next(silence).await? else {
                self.check_on_silence(*silent_since.get_or_insert(self.consumer.now())).await?;
                continue;
            };
            silent_since = None;
            let entry = self.take(position, rest);
            self.last = Some(position);
            let may_complete = self.awaits_chunks() && position < self.end;
            self.is_over = position >= self.through && !(may_complete && self.beyond < MOST_BEYOND);
            if entry.is_some() {
                return Ok(entry);
            }
        }
        Ok(self.chunks.give_up())
    }

    /// A broker acknowledges by itself what it gives no consumer, such as markers.
    async fn check_on_silence(&mut self, since: u64) -> Result<(), Error> {
        if !self.part.is_persistent() {
            return Ok(());
        }
        self.pass();
        let acknowledged = self.consumer.ends().await?.acknowledged;
        let goal = if self.awaits_chunks() { self.end } else { self.through };
        self.is_over = acknowledged >= Some(goal);
        if self.is_over || goal == Position::LATEST || self.consumer.now() < since + STALLED_MS {
            return Ok(());
        }
        let why = format!(
            "the broker has sent nothing of {} for {} s; an open transaction, a dispatch rate or slow storage can hold it",
            self.part,
            STALLED_MS / 1000
        );
        Err(Error::new(ErrorKind::Refused, why))
    }

    fn take(&mut self, position: Position, rest: Bytes) -> Option<Entry> {
        let content = Content::parse(&rest);
        let messages = content.as_ref().ok().and_then(|own| own.metadata.batch_size).unwrap_or(1);
        self.permits -= i64::from(messages);
        let is_within = (self.from..=self.through).contains(&position);
        if is_within {
            self.entries += 1;
            self.messages += u64::from(messages);
            self.bytes += rest.len() as u64;
        } else {
            self.beyond += 1;
        }
        match content {
            Ok(own)
                if Chunks::is_chunk(&own.metadata) && !Chunks::begins_a_message(&own.metadata) =>
            {
                match self.shows_first_stray_chunk && position == self.from {
                    true => Some(Chunks::stray(position, own)),
                    false => self.chunks.add(position, own),
                }
            }
            _ if !is_within => None,
            Ok(own) if Chunks::is_chunk(&own.metadata) => self.chunks.add(position, own),
            Ok(own) => Some(Entry::unpack(position, own)),
            Err(why) => Some(Entry::damaged(position, rest, why)),
        }
    }

    pub async fn close(self) {
        self.consumer.close().await;
    }
}
