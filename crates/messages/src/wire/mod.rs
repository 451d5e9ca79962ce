//! The parts of Pulsar's `PulsarApi.proto` that reading and sending need, and their frames.

mod commands;
mod frame;

pub use commands::*;
pub use frame::{Content, Frame};

use bytes::Bytes;
use pulsarscope_core::internal::stats::Position;

#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct MessageId {
    #[prost(int64, required, tag = "1")]
    pub ledger: i64,
    #[prost(int64, required, tag = "2")]
    pub entry: i64,
}

impl From<Position> for MessageId {
    fn from(Position { ledger, entry }: Position) -> Self {
        Self { ledger, entry }
    }
}

impl From<MessageId> for Position {
    fn from(MessageId { ledger, entry }: MessageId) -> Self {
        Self { ledger, entry }
    }
}

/// Texts are bytes here and below, since a client need not send valid UTF-8.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Property {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub key: Bytes,
    #[prost(bytes = "bytes", required, tag = "2")]
    pub value: Bytes,
}

impl Property {
    pub fn new(key: &str, value: &str) -> Self {
        Self { key: key.to_owned().into(), value: value.to_owned().into() }
    }
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Schema {
    #[prost(string, required, tag = "1")]
    pub name: String,
    #[prost(bytes = "vec", required, tag = "3")]
    pub data: Vec<u8>,
    #[prost(int32, required, tag = "4")]
    pub kind: i32,
    #[prost(message, repeated, tag = "5")]
    pub properties: Vec<Property>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
#[repr(i32)]
pub enum Compression {
    None = 0,
    Lz4 = 1,
    Zlib = 2,
    Zstd = 3,
    Snappy = 4,
}

/// That of an entry.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Metadata {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub producer: Bytes,
    #[prost(uint64, required, tag = "2")]
    pub sequence: u64,
    #[prost(uint64, required, tag = "3")]
    pub publish_time: u64,
    #[prost(message, repeated, tag = "4")]
    pub properties: Vec<Property>,
    #[prost(bytes = "bytes", optional, tag = "6")]
    pub key: Option<Bytes>,
    #[prost(int32, tag = "8")]
    pub compression: i32,
    #[prost(uint32, tag = "9")]
    pub uncompressed_size: u32,
    /// Given for a batch, even of one.
    #[prost(uint32, optional, tag = "11")]
    pub batch_size: Option<u32>,
    #[prost(uint64, tag = "12")]
    pub event_time: u64,
    #[prost(message, repeated, tag = "13")]
    pub encryption_keys: Vec<Property>,
    #[prost(bytes = "bytes", optional, tag = "16")]
    pub schema_version: Option<Bytes>,
    #[prost(bool, tag = "17")]
    pub is_key_in_base64: bool,
    #[prost(bytes = "bytes", optional, tag = "18")]
    pub ordering_key: Option<Bytes>,
    #[prost(uint64, tag = "19")]
    pub deliver_at: u64,
    #[prost(bool, tag = "25")]
    pub has_null_value: bool,
    #[prost(bytes = "bytes", optional, tag = "26")]
    pub uuid: Option<Bytes>,
    #[prost(uint32, optional, tag = "27")]
    pub chunks: Option<u32>,
    #[prost(uint32, optional, tag = "28")]
    pub size_of_all_chunks: Option<u32>,
    #[prost(uint32, optional, tag = "29")]
    pub chunk: Option<u32>,
    #[prost(bool, tag = "30")]
    pub has_null_key: bool,
}

/// That of one message in a batch.
#[derive(Clone, PartialEq, prost::Message)]
pub struct SingleMetadata {
    #[prost(message, repeated, tag = "1")]
    pub properties: Vec<Property>,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub key: Option<Bytes>,
    #[prost(uint64, optional, tag = "3")]
    pub payload_size: Option<u64>,
    #[prost(bool, tag = "4")]
    pub is_compacted_out: bool,
    #[prost(uint64, tag = "5")]
    pub event_time: u64,
    #[prost(bool, tag = "6")]
    pub is_key_in_base64: bool,
    #[prost(bytes = "bytes", optional, tag = "7")]
    pub ordering_key: Option<Bytes>,
    #[prost(bool, tag = "9")]
    pub has_null_value: bool,
    #[prost(bool, tag = "10")]
    pub has_null_key: bool,
}

/// The payload of a batch of these messages.
pub fn batch(messages: impl Iterator<Item = (SingleMetadata, Vec<u8>)>) -> Bytes {
    let packed = |(metadata, payload): (SingleMetadata, Vec<u8>)| {
        let metadata = SingleMetadata { payload_size: Some(payload.len() as u64), ..metadata };
        let metadata = prost::Message::encode_to_vec(&metadata);
        [&(metadata.len() as u32).to_be_bytes(), &*metadata, &payload].concat()
    };
    messages.flat_map(packed).collect()
}

pub fn version_bytes(version: u64) -> Bytes {
    Bytes::copy_from_slice(&version.to_be_bytes())
}

pub fn version_number(bytes: &[u8]) -> Option<u64> {
    bytes.try_into().ok().map(u64::from_be_bytes)
}
