//! Follows topics as messages are published. It reads only while it is asked for more.

use crate::codec::protobuf::MessageDescriptor;
use crate::connection::Patience;
use crate::filter::{Filter, Fit};
use crate::reading::Reading;
use crate::record::{Candidate, Record};
use crate::schemas::Version;
use crate::search::Scanned;
use crate::search::lane::position_at;
use crate::search::source::Source;
use crate::stored::Entry;
use futures_util::stream::{FuturesUnordered, StreamExt};
use pulsarscope_client::transport::{BoxFuture, Shared, bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use std::sync::Arc;

/// Each has a connection of its own.
const MOST_PARTS: usize = 256;

/// One partition, and where its reading would begin again.
#[derive(Clone)]
struct Place {
    part: TopicName,
    source: Shared<Source>,
    resume_at: Position,
    /// The last delivery that was passed on.
    seen: Option<Position>,
    /// When that was published.
    reached: u64,
}

type Arrival = (usize, Result<(Reading, Entry, Arc<Version>), Error>);

pub struct Tail {
    pub scanned: Scanned,
    pub fit: Fit,
    filter: Filter,
    places: Vec<Place>,
    /// One for each place, unless it rests.
    waiting: FuturesUnordered<BoxFuture<'static, Arrival>>,
}

impl Tail {
    /// It loads those of the parts that are idle. It begins now, or at the filter's first time.
    pub async fn begin(
        client: &Client,
        parts: &[TopicName],
        filter: Filter,
        protobuf: Option<&MessageDescriptor>,
    ) -> Result<Self, Error> {
        if parts.len() > MOST_PARTS {
            let why = format!("at most {MOST_PARTS} partitions can be followed at once; name some");
            return Err(Error::new(ErrorKind::InvalidInput, why));
        }
        let sources = Source::of_each(client, parts, "follow", protobuf).await?;
        let since = filter.criteria.since;
        let open = |part| {
            boxed(async move {
                let start = match since {
                    Some(time) => {
                        Some(position_at(client, part, time).await.unwrap_or(Position::EARLIEST))
                    }
                    None => None,
                };
                Reading::follow(client, part, start).await
            })
        };
        let (scanned, fit, places, waiting) = Default::default();
        let mut tail = Self { scanned, fit, filter, places, waiting };
        let readings = bounded(8, parts.iter().map(open).collect()).await;
        for ((part, source), reading) in parts.iter().zip(sources).zip(readings) {
            let reading = reading?;
            let place = Place {
                part: part.clone(),
                source,
                resume_at: reading.resume_at(),
                seen: None,
                reached: 0,
            };
            tail.waiting.push(boxed(arrival(tail.places.len(), place.clone(), Some(reading))));
            tail.places.push(place);
        }
        Ok(tail)
    }

    pub fn is_masked(&self) -> bool {
        self.places.iter().any(|place| !place.source.mask.is_empty())
    }

    pub fn fields(&self) -> Vec<String> {
        self.places.first().map(|place| place.source.fields()).unwrap_or_default()
    }

    /// Whether every partition has given a message that was published after this time.
    pub fn has_passed(&self, time: u64) -> bool {
        self.places.iter().all(|place| place.reached > time)
    }

    /// When the latest message that it has read was published.
    pub fn reached(&self) -> Option<u64> {
        self.places.iter().map(|place| place.reached).max().filter(|time| *time > 0)
    }

    /// Closes its readers. The next call of `next` goes on from where they were.
    pub fn rest(&mut self) {
        self.waiting.clear();
    }

    pub fn is_resting(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Waits for the next entry, and gives those of its messages that match. Giving it up loses nothing.
    pub async fn next(&mut self) -> Result<Vec<Record>, Error> {
        if self.is_resting() {
            let places = self.places.iter().cloned().enumerate();
            self.waiting.extend(places.map(|(index, place)| boxed(arrival(index, place, None))));
        }
        let Some((index, arrived)) = self.waiting.next().await else { return Ok(Vec::new()) };
        let (reading, entry, version) = arrived.inspect_err(|_| self.waiting.clear())?;
        let Some(place) = self.places.get_mut(index) else { return Ok(Vec::new()) };
        (place.resume_at, place.seen) =
            (reading.resume_at(), place.seen.max(Some(entry.last_position())));
        place.reached = entry.published;
        self.waiting.push(boxed(arrival(index, place.clone(), Some(reading))));
        self.scanned.messages += entry.messages.len() as u64;
        self.scanned.unreadable += u64::from(entry.problem.is_some());
        let (part, codec, mask) = (&place.part, &version.codec, &place.source.mask);
        let mut matches = Vec::new();
        for message in &entry.messages {
            self.scanned.bytes += message.payload.as_ref().map_or(0, |own| own.len() as u64);
            let candidate = Candidate { part, entry: &entry, message, codec, mask };
            matches
                .extend(self.filter.matches(candidate, &mut self.fit).then(|| candidate.record()));
        }
        Ok(matches)
    }
}

/// It follows the topic to another broker.
async fn arrival(index: usize, place: Place, mut reading: Option<Reading>) -> Arrival {
    let (client, mut patience) = (&place.source.client, Patience::default());
    loop {
        let opened = match reading.take() {
            Some(open) => Ok(open),
            None => Reading::follow(client, &place.part, Some(place.resume_at)).await,
        };
        let error = match opened {
            Ok(open) => {
                let opened_at = client.transport().now();
                match unseen(&place, open).await {
                    Ok(arrived) => return (index, Ok(arrived)),
                    // A quiet topic can move many times before its next message.
                    Err(error) if client.transport().now() > opened_at + 5000 => {
                        patience = Patience::default();
                        error
                    }
                    Err(error) => error,
                }
            }
            Err(error) => error,
        };
        if let Err(error) = patience.wait(client, error).await {
            return (index, Err(error));
        }
    }
}

async fn unseen(
    place: &Place,
    mut reading: Reading,
) -> Result<(Reading, Entry, Arc<Version>), Error> {
    while let Some(entry) = reading.next().await? {
        // What is not stored has no position of its own.
        if Some(entry.last_position()) > place.seen || !place.part.is_persistent() {
            let version = place.source.version_of(&entry).await?;
            return Ok((reading, entry, version));
        }
    }
    Err(Error::new(ErrorKind::BadReply, format!("the reading of {} has ended", place.part)))
}
