//! Reads some neighbouring entries of one partition, and keeps those that match. Pulsar reads only
//! forwards, so a search from the newest takes its slices from the end and turns each round.

use super::lane::{Lane, Progress};
use super::{Extent, Query, Scanned};
use crate::connection::Patience;
use crate::expression::literal;
use crate::filter::Fit;
use crate::reading::Reading;
use crate::record::{Candidate, Record};
use crate::schemas::Version;
use crate::stored::Entry;
use crate::tally::Tally;
use pulsarscope_client::Error;
use pulsarscope_core::internal::stats::Position;
use std::collections::BTreeMap;

pub struct Slice {
    pub progress: Progress,
    pub scanned: Scanned,
    pub fit: Fit,
    pub tally: Tally,
}

/// One entry's matches.
struct Found {
    records: Vec<Record>,
    published: u64,
    /// With this entry and all before it.
    scanned: Scanned,
}

#[derive(Default)]
struct Gathered {
    found: BTreeMap<Position, Found>,
    weight: usize,
    /// The newest entry whose matches had to make room. It and all before it are read again.
    dropped: Option<(Position, u64, Scanned)>,
    scanned: Scanned,
    fit: Fit,
    tally: Tally,
}

/// It begins again if the topic moves to another broker meanwhile. `room` is for its matches.
pub async fn read(lane: &Lane, query: &Query, room: usize) -> Result<Slice, Error> {
    let mut patience = Patience::default();
    loop {
        match attempt(lane, query, room).await {
            Err(error) => patience.wait(&lane.source.client, error).await?,
            slice => return slice,
        }
    }
}

async fn attempt(lane: &Lane, query: &Query, room: usize) -> Result<Slice, Error> {
    let (client, numbers) = (&lane.source.client, lane.next_slice(query.is_newest_first));
    let (began, wanted) = (client.transport().now(), numbers.end - numbers.start);
    let ends = [numbers.start, numbers.end - 1].map(|own| lane.ledgers.position(own));
    let ends = ends.map(|own| own.unwrap_or(Position::EARLIEST));
    let mut reading = Reading::open(client, &lane.part, ends, wanted).await?;
    reading.shows_first_stray_chunk = matches!(query.extent, Extent::Only(_));
    let (mut gathered, mut times, mut resume) = (Gathered::default(), None, None);
    while let Some(entry) = reading.next().await? {
        let version = lane.source.version_of(&entry).await?;
        gathered.scanned.bytes = reading.bytes;
        gathered.add(lane, query, &entry, &version);
        // A damaged entry has no time.
        if entry.published > 0 {
            times = Some((times.map_or(entry.published, |(first, _)| first), entry.published));
        }
        if query.is_newest_first {
            gathered.make_room(room);
        } else if gathered.weight > room && !reading.awaits_chunks() {
            resume = Some(lane.ledgers.before(reading.resume_at()).min(numbers.end));
            break;
        }
    }
    let entry_bytes = reading.bytes.checked_div(reading.entries);
    let Gathered { found, dropped, mut scanned, fit, tally, .. } = gathered;
    let records = found.into_values().flat_map(|own| own.records);
    let (entries, matches, reached) = match (query.is_newest_first, dropped) {
        (true, Some((at, time, earlier))) => {
            scanned = scanned.each(earlier, u64::saturating_sub);
            (
                numbers.end.saturating_sub(lane.ledgers.before(at) + 1),
                records.rev().collect(),
                Some(time),
            )
        }
        (true, None) => (wanted, records.rev().collect(), times.map(|(first, _)| first)),
        (false, _) => {
            let entries = resume.unwrap_or(numbers.end).saturating_sub(numbers.start);
            (entries, records.collect(), times.map(|(_, last)| last))
        }
    };
    scanned.withheld = if dropped.is_some() { 0 } else { entries.saturating_sub(reading.entries) };
    reading.close().await;
    let (is_full, took_ms) = (entries < wanted, client.transport().now().saturating_sub(began));
    let progress = Progress { entries, is_full, matches, reached, entry_bytes, took_ms };
    Ok(Slice { progress, scanned, fit, tally })
}

impl Gathered {
    fn add(&mut self, lane: &Lane, query: &Query, entry: &Entry, version: &Version) {
        let is_acknowledged =
            lane.acknowledged.as_ref().is_some_and(|own| own.has(entry.last_position()));
        if is_acknowledged || self.dropped.is_some_and(|(at, ..)| entry.position <= at) {
            return;
        }
        self.scanned.messages += entry.messages.len() as u64;
        self.scanned.unreadable += u64::from(entry.problem.is_some());
        let (part, codec, mask) = (&lane.part, &version.codec, &lane.source.mask);
        let mut records = Vec::new();
        for message in &entry.messages {
            let candidate = Candidate { part, entry, message, codec, mask };
            let is_named = match &query.extent {
                Extent::Only(ids) => ids.iter().any(|id| id.covers(entry.position, message.index)),
                _ => true,
            };
            if !is_named || !query.filter.matches(candidate, &mut self.fit) {
                continue;
            }
            let Some(expression) = &query.count_by else {
                records.push(candidate.record());
                continue;
            };
            let value = expression.evaluate(candidate).ok().as_ref().and_then(literal);
            self.tally.add(value.unwrap_or("null".to_owned()));
        }
        if !records.is_empty() {
            self.weight += records.iter().map(Record::weight).sum::<usize>();
            let found = Found { records, published: entry.published, scanned: self.scanned };
            self.found.insert(entry.position, found);
        }
    }

    fn make_room(&mut self, room: usize) {
        while self.weight > room && self.found.len() > 1 {
            let Some((position, oldest)) = self.found.pop_first() else { return };
            self.weight -= oldest.records.iter().map(Record::weight).sum::<usize>();
            self.dropped = Some((position, oldest.published, oldest.scanned));
        }
    }
}
