//! Reads entries by their ids, which needs no subscription, and takes them apart.

use super::{answered, read_each, schema_call};
use crate::moments::parse_time;
use crate::visit::{AT_ONCE, Visit};
use pulsarscope_admin::internal::call::Call;
use pulsarscope_admin::internal::screen::Block;
use pulsarscope_admin::internal::survey::Part;
use pulsarscope_admin::internal::transport::{Shared, bounded, job, lock};
use pulsarscope_admin::internal::{Target, routes};
use pulsarscope_admin::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::messages::{Entry, Message, avro};
use pulsarscope_core::internal::policy::{number, text};
use pulsarscope_core::internal::stats::{InternalStats, Position};
use serde_json::Value;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

/// Entries in one reading, shared among its partitions.
const ENTRIES: usize = 24;
/// Of each payload.
pub const BYTES_KEPT: usize = 64 << 10;
/// A reading ends with the entry that passes one of these.
const MOST_BYTES: usize = 2 << 20;
const MOST_MESSAGES: usize = 2000;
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
}

/// Filtering a reading, or opening one of its messages, reads nothing again.
#[derive(Default)]
pub struct Readings(Mutex<VecDeque<(String, u64, Shared<Reading>)>>);

impl Readings {
    pub async fn get(
        &self,
        visit: &Visit<'_>,
        key: &str,
        read: impl Future<Output = Result<Reading, Error>>,
    ) -> Result<Shared<Reading>, Error> {
        // Each reader's look must be in the audit log, so they share nothing.
        let (key, now) = (format!("{:?} {key}", visit.guard.who()), visit.now());
        lock(&self.0).retain(|(_, at, _)| now < at + KEPT_FOR_MS);
        if let Some((.., reading)) = lock(&self.0).iter().find(|(own, ..)| *own == key) {
            return Ok(reading.clone());
        }
        let reading = Shared::new(read.await?);
        let mut all = lock(&self.0);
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
    visit: &Visit<'_>,
    part: &TopicName,
    internal: &InternalStats,
    start: &Start,
    most: usize,
) -> Result<Vec<Position>, Error> {
    let from = match start {
        Start::Before(end) => return Ok(internal.entries_before(*end).take(most).collect()),
        Start::From(position) => *position,
        Start::Time(time) => {
            let found = visit.read(Call::on_topic(routes::ID_AT_TIME, part).argument(time)).await?;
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

pub async fn read(visit: &Visit<'_>, parts: &[Part], start: &Start) -> Result<Reading, Error> {
    let mut reading = Reading::default();
    let reports = answered(
        read_each::<InternalStats>(visit, routes::INTERNAL_STATS, parts).await,
        &mut reading.notices,
    )?;
    let each = ENTRIES.div_ceil(reports.len().max(1));
    let found = bounded(
        AT_ONCE,
        reports
            .iter()
            .map(|(part, internal)| {
                job(async move { (*part, positions(visit, part, internal, start, each).await) })
            })
            .collect(),
    )
    .await;
    let found = answered(found, &mut reading.notices)?;
    // The partitions take turns, so that a reading that ends early has some of each.
    let wanted: Vec<(&TopicName, Position)> = (0..each)
        .flat_map(|turn| found.iter().filter_map(move |(part, own)| Some((*part, *own.get(turn)?))))
        .collect();
    let (mut schemas, mut bytes, mut failure) = (BTreeMap::new(), 0, None);
    'reading: for some in wanted.chunks(AT_ONCE / 2) {
        let replies = some.iter().map(|(part, at)| {
            job(async move {
                visit
                    .client()
                    .send(
                        &Target::Service,
                        &Call::on_topic(routes::ENTRY, part).argument(at.ledger).argument(at.entry),
                    )
                    .await
            })
        });
        for ((part, position), reply) in some.iter().zip(bounded(AT_ONCE, replies.collect()).await)
        {
            let Ok(reply) = reply.map_err(|error| failure = Some(error)) else { continue };
            let mut entry = Entry::read(&reply.headers, &reply.body);
            let version = entry.schema_version.filter(|_| entry.caveat.is_none());
            if let Some(version) = version.filter(|version| !schemas.contains_key(version)) {
                schemas.insert(version, avro_schema(visit, part, version).await);
            }
            let (messages, schema) = (
                std::mem::take(&mut entry.messages),
                version.and_then(|version| schemas.get(&version)?.as_ref()),
            );
            let entry = Shared::new(entry);
            for message in messages {
                let item = item(part, *position, &entry, message, schema);
                bytes += item.size.min(BYTES_KEPT)
                    + item.decoded.iter().flatten().map(String::len).sum::<usize>();
                reading.items.push(item);
                // One batch must not fill the memory either.
                if bytes > 4 * MOST_BYTES || reading.items.len() > 4 * MOST_MESSAGES {
                    break;
                }
            }
            if bytes > MOST_BYTES || reading.items.len() > MOST_MESSAGES {
                break 'reading;
            }
        }
    }
    match failure {
        Some(error) if reading.items.is_empty() => return Err(error),
        Some(error) => reading.notices.push(crate::parts::notice(
            pulsarscope_admin::internal::screen::Tone::Warning,
            "Some entries are missing.",
            crate::parts::sentence(&error.to_string()),
        )),
        None => {}
    }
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

/// `None` for a schema of another type.
async fn avro_schema(
    visit: &Visit<'_>,
    topic: &TopicName,
    version: u64,
) -> Option<Result<Value, String>> {
    match visit.read(schema_call(routes::SCHEMA_VERSION, topic).argument(version)).await {
        Ok(reply) if text(&reply, "type") != "AVRO" => None,
        Ok(reply) => Some(
            serde_json::from_str(text(&reply, "data"))
                .map_err(|_| "its schema is not JSON".to_owned()),
        ),
        Err(error) => Some(Err(error.to_string())),
    }
}

fn item(
    part: &TopicName,
    position: Position,
    entry: &Shared<Entry>,
    mut message: Message,
    schema: Option<&Result<Value, String>>,
) -> Item {
    let decoded = schema.zip(message.payload.as_ref()).map(|(schema, payload)| {
        let json = avro::decode(schema.as_ref()?, payload)?;
        Ok(if json.len() > BYTES_KEPT { json.chars().take(BYTES_KEPT).collect() } else { json })
    });
    let size = message.payload.as_ref().map_or(0, Vec::len);
    message.payload = message
        .payload
        .map(|payload| payload.get(..BYTES_KEPT).map_or(payload.clone(), <[u8]>::to_vec));
    Item { part: part.clone(), position, entry: entry.clone(), message, size, decoded }
}
