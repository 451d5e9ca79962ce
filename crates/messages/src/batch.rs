//! A batch: for each message a length, its metadata of that length, and the payload.

use crate::reader::{Problem, Reader};
use crate::stored::Message;
use crate::wire::SingleMetadata;
use bytes::Bytes;
use prost::Message as _;

/// A message of six bytes takes far more room once it is unpacked.
const MOST_MESSAGES: usize = 100_000;

pub fn unpack(body: Bytes, count: usize) -> Result<Vec<Message>, Problem> {
    let mut reader = Reader(&body);
    let mut messages = Vec::with_capacity(count.min(1000));
    for index in 0..count {
        if index == MOST_MESSAGES {
            return Err("it has more than 100,000 messages");
        }
        let length = u32::from_be_bytes(reader.array()?);
        let own = SingleMetadata::decode(body.slice_ref(reader.take(length.into())?))
            .map_err(|_| "its metadata is damaged")?;
        let payload = reader.take(own.payload_size.ok_or("a message in it has no size")?)?;
        messages.extend((!own.is_compacted_out).then(|| Message {
            index: Some(index),
            key: own.key.filter(|_| !own.has_null_key),
            is_key_in_base64: own.is_key_in_base64,
            ordering_key: own.ordering_key,
            properties: own.properties,
            event_time: Some(own.event_time).filter(|time| *time > 0),
            payload: (!own.has_null_value).then(|| body.slice_ref(payload)),
        }));
    }
    Ok(messages)
}
