//! From what a broker delivers to messages: chunks joined, decompressed, and batches taken apart.

use crate::batch;
use crate::wire::{self, Compression, Content, Metadata, Property};
use bytes::Bytes;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{list, plural, size};
use std::io::Read;

/// The most bytes of a message or a batch, after decompression.
pub const MAX_SIZE: usize = 16 << 20;
/// So many chunked messages can be under way at once.
const MOST_OPEN: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    /// Its place in a batch.
    pub index: Option<usize>,
    pub key: Option<Bytes>,
    pub is_key_in_base64: bool,
    pub ordering_key: Option<Bytes>,
    pub properties: Vec<Property>,
    pub event_time: Option<u64>,
    /// `None` for a null value, which deletes its key in a compacted topic.
    pub payload: Option<Bytes>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// For a chunked message, that of its first chunk.
    pub position: Position,
    pub later_chunks: Vec<Position>,
    pub published: u64,
    pub producer: Bytes,
    pub schema_version: Option<u64>,
    pub deliver_at: Option<u64>,
    /// Why its one message is not what its producer sent, as a clause.
    pub problem: Option<String>,
    pub messages: Vec<Message>,
}

impl Entry {
    /// One that could not even be parsed.
    pub fn damaged(position: Position, bytes: Bytes, why: &str) -> Self {
        Self::as_stored(position, Content { payload: bytes, ..Content::default() }).spoilt(why)
    }

    fn as_stored(position: Position, Content { metadata, payload }: Content) -> Self {
        let given = |time: u64| Some(time).filter(|time| *time > 0);
        let message = Message {
            index: None,
            key: metadata.key.filter(|_| !metadata.has_null_key),
            is_key_in_base64: metadata.is_key_in_base64,
            ordering_key: metadata.ordering_key,
            properties: metadata.properties,
            event_time: given(metadata.event_time),
            payload: (!metadata.has_null_value).then_some(payload),
        };
        Self {
            position,
            later_chunks: Vec::new(),
            published: metadata.publish_time,
            producer: metadata.producer,
            schema_version: metadata.schema_version.as_deref().and_then(wire::version_number),
            deliver_at: given(metadata.deliver_at),
            problem: None,
            messages: vec![message],
        }
    }

    fn spoilt(self, why: impl Into<String>) -> Self {
        Self { problem: Some(why.into()), ..self }
    }

    /// `content` is a whole message or batch.
    pub fn unpack(position: Position, content: Content) -> Self {
        let plain = match content.metadata.encryption_keys.is_empty() {
            true => decompress(&content.metadata, &content.payload),
            false => Err(encrypted(&content.metadata)),
        };
        match (plain, content.metadata.batch_size) {
            (Err(why), _) => Self::as_stored(position, content).spoilt(why),
            (Ok(payload), None) => Self::as_stored(position, Content { payload, ..content }),
            (Ok(payload), Some(count)) => {
                let whole =
                    Self::as_stored(position, Content { payload: payload.clone(), ..content });
                match batch::unpack(payload, count as usize) {
                    Ok(messages) => Self { messages, ..whole },
                    Err(why) => whole.spoilt(format!("its batch cannot be unpacked, since {why}")),
                }
            }
        }
    }

    /// That of the delivery which made it whole.
    pub fn last_position(&self) -> Position {
        self.later_chunks.last().copied().unwrap_or(self.position)
    }
}

fn encrypted(metadata: &Metadata) -> String {
    let name = |key: &Property| String::from_utf8_lossy(&key.key).into_owned();
    let keys = list(&Vec::from_iter(metadata.encryption_keys.iter().map(name)));
    let batch = metadata.batch_size.filter(|count| *count > 1);
    let what = batch.map(|count| format!("a batch of {}, ", plural(count as usize, "message")));
    format!("it is {}encrypted with the key {keys}", what.unwrap_or_default())
}

fn too_large(bytes: usize) -> String {
    format!("it has {}, which is over the limit of {}", size(bytes as f64), size(MAX_SIZE as f64))
}

/// No more is made than the size that its producer stated.
fn decompress(metadata: &Metadata, packed: &Bytes) -> Result<Bytes, String> {
    let codec = Compression::try_from(metadata.compression)
        .map_err(|_| "it is compressed in a way that is not known".to_owned())?;
    let length = match codec {
        Compression::None => packed.len(),
        _ => metadata.uncompressed_size as usize,
    };
    if length > MAX_SIZE {
        return Err(too_large(length));
    }
    if codec == Compression::None {
        return Ok(packed.clone());
    }
    let mut plain = vec![0; length];
    let written = match codec {
        Compression::None => None,
        Compression::Lz4 => lz4_flex::block::decompress_into(packed, &mut plain).ok(),
        Compression::Snappy => snap::raw::Decoder::new().decompress(packed, &mut plain).ok(),
        // Java's client flushes this stream and never ends it, so the end is not asked for.
        Compression::Zlib => {
            flate2::read::ZlibDecoder::new(&**packed).read_exact(&mut plain).ok().map(|()| length)
        }
        Compression::Zstd => {
            let window = MAX_SIZE as u64;
            ruzstd::decoding::StreamingDecoder::new_with_max_window_size(&**packed, window)
                .ok()
                .and_then(|mut decoder| decoder.read_exact(&mut plain).ok().map(|()| length))
        }
    };
    match written == Some(length) {
        true => Ok(plain.into()),
        false => Err(format!("it does not decompress as {codec:?}")),
    }
}

/// Joins the chunks of messages, which those of other producers can come between.
#[derive(Default)]
pub struct Chunks(Vec<Joined>);

struct Joined {
    first: Position,
    later: Vec<Position>,
    metadata: Metadata,
    bytes: Vec<u8>,
    /// Of all its chunks so far, whether or not they were kept.
    length: usize,
}

impl Joined {
    fn spoilt(self, why: String) -> Entry {
        let content = Content { metadata: self.metadata, payload: Bytes::new() };
        Entry { later_chunks: self.later, ..Entry::as_stored(self.first, content).spoilt(why) }
    }

    fn incomplete(self) -> Entry {
        let (found, all) = (self.later.len() + 1, self.metadata.chunks.unwrap_or(0));
        self.spoilt(format!("only {found} of its {all} chunks were found"))
    }
}

impl Chunks {
    pub fn is_chunk(metadata: &Metadata) -> bool {
        metadata.chunks.is_some_and(|all| all > 1)
    }

    pub fn begins_a_message(metadata: &Metadata) -> bool {
        metadata.chunk.unwrap_or(0) == 0
    }

    /// A later chunk by itself.
    pub fn stray(position: Position, content: Content) -> Entry {
        let (own, all) =
            (content.metadata.chunk.unwrap_or(0), content.metadata.chunks.unwrap_or(0));
        let why = format!("it is chunk {} of the {all} of an earlier message", u64::from(own) + 1);
        Entry::as_stored(position, content).spoilt(why)
    }

    /// Where the first message that still lacks chunks begins.
    pub fn earliest_open(&self) -> Option<Position> {
        self.0.first().map(|own| own.first)
    }

    /// Gives a message that is now whole, or one that had to make room.
    pub fn add(
        &mut self,
        position: Position,
        Content { metadata, payload }: Content,
    ) -> Option<Entry> {
        let held: usize = self.0.iter().map(|own| own.bytes.len()).sum();
        if Self::begins_a_message(&metadata) {
            // A producer that has reconnected begins again.
            self.0.retain(|own| own.metadata.uuid != metadata.uuid);
            let (bytes, length) = (payload.to_vec(), payload.len());
            self.0.push(Joined { first: position, later: Vec::new(), metadata, bytes, length });
            let is_full = self.0.len() > MOST_OPEN || held > 2 * MAX_SIZE;
            return is_full.then(|| self.0.remove(0).incomplete());
        }
        let at = self.0.iter().position(|own| own.metadata.uuid == metadata.uuid)?;
        let joined = self.0.get_mut(at)?;
        // Any other is a repeat, or follows a gap.
        (metadata.chunk == Some(joined.later.len() as u32 + 1)).then_some(())?;
        joined.later.push(position);
        joined.length += payload.len();
        if joined.length <= MAX_SIZE && held <= 2 * MAX_SIZE {
            joined.bytes.extend_from_slice(&payload);
        }
        (Some(joined.later.len() as u32 + 1) == joined.metadata.chunks).then_some(())?;
        let joined = self.0.remove(at);
        Some(match joined.length {
            length if length > MAX_SIZE => joined.spoilt(too_large(length)),
            length if length > joined.bytes.len() => {
                joined.spoilt("too many large messages came between its chunks".to_owned())
            }
            _ => {
                let content = Content { metadata: joined.metadata, payload: joined.bytes.into() };
                Entry { later_chunks: joined.later, ..Entry::unpack(joined.first, content) }
            }
        })
    }

    /// One of those whose chunks have not all come, once no more will.
    pub fn give_up(&mut self) -> Option<Entry> {
        (!self.0.is_empty()).then(|| self.0.remove(0).incomplete())
    }
}
