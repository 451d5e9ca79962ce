//! A producer on one topic or partition, which must exist: Pulsar would otherwise create it.

use crate::connection::{Connection, REQUEST_TIMEOUT, refusal};
use crate::schemas;
use crate::stored::Message;
use crate::wire::{self, Command, Content, Metadata, code};
use bytes::Bytes;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use std::collections::BTreeMap;

/// So many are sent before their receipts are awaited.
const AT_ONCE: usize = 200;
/// Room for a chunk's metadata, besides its properties.
const METADATA_BYTES: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outgoing {
    pub message: Message,
    pub schema_version: Option<u64>,
    pub delay_ms: Option<u64>,
}

pub struct Producer {
    /// The broker gives it. Under deduplication, a name that was used before would lose messages.
    pub name: String,
    /// Where each message is stored, in the order in which they were sent. `None` if it was refused.
    pub receipts: Vec<Option<Position>>,
    connection: Connection,
    topic: TopicName,
    sequence: u64,
    /// By their sequence numbers, from `answered` on.
    answers: BTreeMap<u64, Result<Position, Error>>,
    answered: u64,
}

/// As the Java client routes a key by default. A binary key counts as its base64 text.
pub fn partition_of(key: &str, partitions: u32) -> u32 {
    let step = |hash: u32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    (key.encode_utf16().fold(0, step) & 0x7fff_ffff) % partitions.max(1)
}

impl Producer {
    pub async fn open(client: &Client, topic: &TopicName) -> Result<Self, Error> {
        let mut connection = Connection::to_owner(client, topic).await?;
        let request = |schema| {
            let topic = topic.to_string();
            move |request| Command::Producer(wire::Producer { topic, producer: 0, request, schema })
        };
        // A schema makes the broker read all versions, so one is shown only where it must be.
        let mut answer = connection.ask(request(None)).await?;
        if matches!(&answer, Command::Failure(failure) if failure.code == code::INCOMPATIBLE_SCHEMA)
        {
            let latest = schemas::fetch(&mut connection, topic, None).await?;
            answer = connection.ask(request(latest.map(|(_, schema)| schema))).await?;
        }
        let Command::ProducerSuccess(wire::ProducerSuccess { name, .. }) = answer else {
            return Err(connection.unexpected(&answer, &format!("send to {topic}")));
        };
        let (receipts, sequence, answers, answered) = Default::default();
        Ok(Self { name, receipts, connection, topic: topic.clone(), sequence, answers, answered })
    }

    /// After an error, those without an answer may be stored or not. None is sent twice.
    pub async fn send(&mut self, all: &[Outgoing]) -> Result<(), Error> {
        for some in all.chunks(AT_ONCE) {
            let frames: Vec<usize> = some.iter().map(|own| self.queue(own)).collect();
            // A broker that refuses one message still takes those behind it.
            let mut refused = None;
            for count in frames {
                let mut answers = Vec::new();
                for _ in 0..count {
                    answers.push(self.answer().await?);
                }
                let stored: Result<Vec<Position>, Error> = answers.into_iter().collect();
                self.receipts.push(stored.as_ref().ok().and_then(|own| own.first().copied()));
                refused = refused.or(stored.err());
            }
            refused.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Gives the number of its chunks.
    fn queue(&mut self, Outgoing { message, schema_version, delay_ms }: &Outgoing) -> usize {
        let now = self.connection.client.transport().now();
        let payload = message.payload.clone().unwrap_or_default();
        let mut metadata = Metadata {
            producer: self.name.clone().into(),
            publish_time: now,
            properties: message.properties.clone(),
            key: message.key.clone(),
            is_key_in_base64: message.is_key_in_base64,
            ordering_key: message.ordering_key.clone(),
            event_time: message.event_time.unwrap_or(0),
            schema_version: schema_version.map(wire::version_bytes),
            deliver_at: delay_ms.map_or(0, |delay| now.saturating_add(delay)),
            has_null_value: message.payload.is_none(),
            uncompressed_size: payload.len() as u32,
            ..Metadata::default()
        };
        let overhead = prost::Message::encoded_len(&metadata) + METADATA_BYTES;
        let room = self.connection.max_message_size.saturating_sub(overhead).max(METADATA_BYTES);
        let pieces: Vec<Bytes> = match payload.len() > room {
            true => payload.chunks(room).map(|piece| payload.slice_ref(piece)).collect(),
            false => vec![payload.clone()],
        };
        let (count, is_chunk) = (pieces.len(), pieces.len() > 1);
        if is_chunk {
            metadata.uuid = Some(format!("{}-{}", self.name, self.sequence).into());
            metadata.chunks = Some(count as u32);
            metadata.size_of_all_chunks = Some(payload.len() as u32);
        }
        for (index, payload) in (0..).zip(pieces) {
            let sequence = self.sequence;
            let metadata =
                Metadata { sequence, chunk: is_chunk.then_some(index), ..metadata.clone() };
            let command = Command::Publish(wire::Publish { producer: 0, sequence, is_chunk });
            self.connection.send_with(&command, &Content { metadata, payload });
            self.sequence += 1;
        }
        count
    }

    /// A receipt or a refusal. A refusal can overtake the receipts of what was sent before.
    async fn answer(&mut self) -> Result<Result<Position, Error>, Error> {
        let purpose = format!("send to {}", self.topic);
        loop {
            if let Some(answer) = self.answers.remove(&self.answered) {
                self.answered += 1;
                return Ok(answer);
            }
            let frame = self.connection.next(REQUEST_TIMEOUT).await;
            let frame = frame.and_then(|frame| frame.ok_or_else(|| self.connection.silence()));
            let lost = |error: Error| {
                Error::new(
                    ErrorKind::Timeout,
                    format!("no receipt came from {}: {error}", self.topic),
                )
            };
            let dropped = || {
                Error::new(
                    ErrorKind::Refused,
                    format!("cannot {purpose}: the broker dropped a message"),
                )
            };
            let (sequence, answer) = match frame.map_err(lost)?.command {
                Command::Receipt(own) => (
                    own.sequence,
                    own.id.filter(|id| id.ledger >= 0).map(Into::into).ok_or_else(dropped),
                ),
                Command::SendError(own) => {
                    (own.sequence, Err(refusal(own.code, &own.message, &purpose)))
                }
                _ => continue,
            };
            self.answers.insert(sequence, answer);
        }
    }

    pub async fn close(self) {
        self.connection.close(Command::CloseProducer).await;
    }
}
