//! Chooses the entries to read, which needs no subscription, and takes them apart.

use super::entries::{Read, Sources};
use super::versions::{self, Decoder};
use super::{answered, read_each};
use crate::context::{AT_ONCE, ScreenContext};
use crate::parts::notice;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{Shared, bounded, boxed, lock};
use pulsarscope_client::{Error, ErrorKind, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::number;
use pulsarscope_core::internal::stats::{InternalStats, Position};
use pulsarscope_engine::moments::parse_time;
use pulsarscope_messages::{Caveat, Entry, Message};
use pulsarscope_protocol::screen::{Block, Tone};
use pulsarscope_survey::Partition;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

/// Entries in one reading, shared among its partitions.
pub const ENTRIES: usize = 24;
/// Of each payload.
pub const BYTES_KEPT: usize = 64 << 10;
/// A reading ends with the entry that passes one of these.
const MOST_BYTES: usize = 2 << 20;
const MOST_MESSAGES: usize = 2000;
const LONGEST_MS: u64 = 30_000;
const READINGS_KEPT: usize = 8;
const KEPT_FOR_MS: u64 = 600_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    /// The newest before this.
    Before(Position),
    From(Position),
    Time(u64),
    /// A subscription's first unacknowledged entry.
    Cursor(String),
}

pub struct Item {
    pub part: TopicName,
    pub position: Position,
    /// Without its messages.
    pub entry: Shared<Entry>,
    pub message: Message,
    /// Of the whole payload.
    pub size: usize,
    /// JSON, or why its Avro schema does not fit.
    pub decoded: Option<Result<String, String>>,
}

#[derive(Default)]
pub struct Reading {
    /// The oldest first.
    pub items: Vec<Item>,
    pub notices: Vec<Block>,
    /// Whether it lacks messages that were asked for. A notice says why.
    pub cut_short: bool,
    /// Whether some were written with a version of the schema that has not been read.
    pub needs_history: bool,
    bytes: usize,
}

/// Filtering a reading, or opening one of its messages, reads nothing again.
#[derive(Default)]
pub struct Readings {
    kept: Mutex<VecDeque<(String, u64, Shared<Reading>)>>,
    sources: Sources,
}

impl Readings {
    pub async fn get(
        &self,
        cx: &ScreenContext<'_>,
        key: &str,
        read: impl Future<Output = Result<Reading, Error>>,
    ) -> Result<Shared<Reading>, Error> {
        // Each reader's look must be in the audit log, so they share nothing.
        let (key, now) = (format!("{:?} {key}", cx.guard.who()), cx.now());
        lock(&self.kept).retain(|(_, at, _)| now < at + KEPT_FOR_MS);
        if let Some((.., reading)) = lock(&self.kept).iter().find(|(own, ..)| *own == key) {
            return Ok(reading.clone());
        }
        let reading = Shared::new(read.await?);
        let mut all = lock(&self.kept);
        all.push_front((key, now, reading.clone()));
        all.truncate(READINGS_KEPT);
        Ok(reading)
    }
}

impl Item {
    pub fn id(&self) -> String {
        self.message.index.iter().fold(self.position.to_string(), |id, index| {
            format!("{id}:{}:{index}", self.part.partition_index().map_or(-1, i64::from))
        })
    }
}

async fn positions(
    cx: &ScreenContext<'_>,
    part: &TopicName,
    internal: &InternalStats,
    start: &Start,
    most: usize,
) -> Result<Vec<Position>, Error> {
    let from = match start {
        Start::Before(end) => return Ok(internal.entries_before(*end).take(most).collect()),
        Start::From(position) => *position,
        Start::Time(time) => {
            let found = cx.read(Call::on_topic(routes::ID_AT_TIME, part).argument(time)).await?;
            Position { ledger: number(&found, "ledgerId"), entry: number(&found, "entryId") }
        }
        Start::Cursor(name) => {
            let missing =
                || Error::new(ErrorKind::NotFound, format!("{part} has no subscription `{name}`"));
            internal.acknowledged(name).ok_or_else(missing)?.next()
        }
    };
    Ok(internal.entries_from(from).take(most).collect())
}

pub async fn read(
    cx: &ScreenContext<'_>,
    parts: &[Partition],
    start: &Start,
) -> Result<Reading, Error> {
    read_up_to(cx, parts, start, ENTRIES).await
}

/// `entries` are shared among the parts. They are read one at a time, up to the first failure.
pub async fn read_up_to(
    cx: &ScreenContext<'_>,
    parts: &[Partition],
    start: &Start,
    entries: usize,
) -> Result<Reading, Error> {
    let mut reading = Reading::default();
    let Some(first) = parts.first() else { return Ok(reading) };
    let source = cx.screens.readings.sources.of(&first.name);
    if let Some(obstacle) = source.obstacle(cx) {
        return Ok(Reading { notices: vec![obstacle], cut_short: true, ..reading });
    }
    let reports = answered(
        read_each::<InternalStats>(cx, routes::INTERNAL_STATS, parts).await,
        &mut reading.notices,
    )?;
    let each = entries.div_ceil(reports.len().max(1));
    let found = bounded(
        AT_ONCE,
        reports
            .iter()
            .map(|(part, internal)| {
                boxed(async move { (*part, positions(cx, part, internal, start, each).await) })
            })
            .collect(),
    )
    .await;
    let found = answered(found, &mut reading.notices)?;
    // The partitions take turns, so that a reading that ends early has some of each.
    let wanted: Vec<(&TopicName, Position)> = (0..each)
        .flat_map(|turn| found.iter().filter_map(move |(part, own)| Some((*part, *own.get(turn)?))))
        .collect();
    let mut ledgers: BTreeMap<&TopicName, InternalStats> = reports.into_iter().collect();
    let (mut schemas, deadline) = (BTreeMap::new(), cx.now() + LONGEST_MS);
    for (done, (part, position)) in wanted.iter().copied().enumerate() {
        if cx.now() > deadline || reading.bytes > MOST_BYTES || reading.items.len() > MOST_MESSAGES
        {
            let words = format!(
                "It stopped after {done} of {} entries, at its limit of size or time.",
                wanted.len()
            );
            reading.cut(notice(Tone::Info, "This reading is short.", words));
            break;
        }
        let Some(ledgers) = ledgers.get_mut(part) else { continue };
        let entry = match source.read(cx, part, ledgers, position).await? {
            Read::Entry(entry) => entry,
            Read::Trimmed => continue,
            Read::PassedOver => unread(),
            Read::Failed(why) => {
                reading.add(part, position, unread(), None);
                reading.cut(why);
                break;
            }
            Read::Barred(why) => {
                reading.cut(why);
                break;
            }
        };
        let version = entry.schema_version.filter(|_| entry.caveat.is_none());
        if let Some(version) = version.filter(|version| !schemas.contains_key(version)) {
            schemas.insert(version, versions::decoder(cx, part, version).await);
        }
        reading.add(part, position, entry, version.and_then(|version| schemas.get(&version)));
    }
    reading.needs_history = schemas.values().any(|decoder| matches!(decoder, Decoder::Older));
    let published = |item: &Item| {
        item.entry
            .published
            .as_deref()
            .filter(|_| parts.len() > 1)
            .and_then(|time| parse_time(time, 0).ok())
    };
    reading.items.sort_by_cached_key(|item| (published(item), item.position, item.message.index));
    Ok(reading)
}

/// It keeps its place in the list, so that the next entry does not pass for it.
fn unread() -> Entry {
    Entry { caveat: Some(Caveat::Unread), messages: vec![Message::default()], ..Entry::default() }
}

impl Reading {
    fn cut(&mut self, why: Block) {
        self.cut_short = true;
        self.notices.push(why);
    }

    fn add(
        &mut self,
        part: &TopicName,
        position: Position,
        mut entry: Entry,
        decoder: Option<&Decoder>,
    ) {
        let messages = std::mem::take(&mut entry.messages);
        let (entry, all) = (Shared::new(entry), messages.len());
        for (done, message) in messages.into_iter().enumerate() {
            // One batch must not fill the memory either.
            if self.bytes > 4 * MOST_BYTES || self.items.len() > 4 * MOST_MESSAGES {
                let words = format!("Only {done} of the {all} messages in {position} are listed.");
                return self.cut(notice(Tone::Info, "A batch is too large.", words));
            }
            let item = item(part, position, &entry, message, decoder);
            self.bytes += item.size.min(BYTES_KEPT)
                + item.decoded.iter().flatten().map(String::len).sum::<usize>();
            self.items.push(item);
        }
    }
}

fn item(
    part: &TopicName,
    position: Position,
    entry: &Shared<Entry>,
    mut message: Message,
    decoder: Option<&Decoder>,
) -> Item {
    let clip = |json: String| json.chars().take(BYTES_KEPT).collect();
    let decoded = decoder
        .zip(message.payload.as_ref())
        .and_then(|(decoder, payload)| Some(decoder.decode(payload)?.map(clip)));
    let size = message.payload.as_ref().map_or(0, Vec::len);
    message.payload = message
        .payload
        .map(|payload| payload.get(..BYTES_KEPT).map_or(payload.clone(), <[u8]>::to_vec));
    Item { part: part.clone(), position, entry: entry.clone(), message, size, decoded }
}
