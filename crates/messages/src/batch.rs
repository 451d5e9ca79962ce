//! A batch: for each message a length, a `SingleMessageMetadata` of that length, and the payload.

use crate::reader::{Problem, Reader};
use crate::{Message, key_bytes};
use prost::Message as _;

/// Texts are read as bytes, since a client need not send valid UTF-8.
#[derive(prost::Message)]
struct Metadata {
    #[prost(message, repeated, tag = "1")]
    properties: Vec<Property>,
    #[prost(bytes = "vec", optional, tag = "2")]
    key: Option<Vec<u8>>,
    #[prost(uint64, optional, tag = "3")]
    payload_size: Option<u64>,
    #[prost(bool, tag = "4")]
    is_compacted_out: bool,
    #[prost(uint64, tag = "5")]
    event_time: u64,
    #[prost(bool, tag = "6")]
    is_key_in_base64: bool,
    #[prost(bool, tag = "9")]
    has_null_value: bool,
    #[prost(bool, tag = "10")]
    has_null_key: bool,
}

#[derive(prost::Message)]
struct Property {
    #[prost(bytes = "vec", tag = "1")]
    key: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
}

pub fn unpack(body: &[u8], count: usize) -> Result<Vec<Message>, Problem> {
    let (mut reader, mut messages) = (Reader(body), Vec::new());
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    for index in 0..count {
        let length = u32::from_be_bytes(reader.array()?);
        let own =
            Metadata::decode(reader.take(length.into())?).map_err(|_| "its metadata is damaged")?;
        let payload = reader.take(own.payload_size.ok_or("a message in it has no size")?)?;
        let key = own.key.filter(|_| !own.has_null_key);
        messages.extend((!own.is_compacted_out).then(|| Message {
            index: Some(index),
            properties:
                own.properties.iter().map(|pair| (text(&pair.key), text(&pair.value))).collect(),
            key: key.map(|key| key_bytes(&key, own.is_key_in_base64)),
            event_time_ms: Some(own.event_time).filter(|time| *time > 0),
            payload: (!own.has_null_value).then(|| payload.to_vec()),
        }));
    }
    Ok(messages)
}
