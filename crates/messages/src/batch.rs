//! A batch: for each message a length, a `SingleMessageMetadata` of that length, and the payload.

use crate::reader::{Problem, Reader};
use crate::{Message, key_bytes};

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

pub fn unpack(body: &[u8], count: usize) -> Result<Vec<Message>, Problem> {
    let (mut reader, mut messages) = (Reader(body), Vec::new());
    for index in 0..count {
        let length = u32::from_be_bytes(reader.array()?);
        let mut message = Message { index: Some(index), ..Message::default() };
        let (mut size, mut flags) = (None, Vec::new());
        for (number, field) in fields(reader.take(length.into())?)? {
            match (number, field) {
                (1, Field::Bytes(pair)) => message.properties.push(property(pair)?),
                (2, Field::Bytes(key)) => message.key = Some(key.to_vec()),
                (3, Field::Number(bytes)) => size = Some(bytes),
                (5, Field::Number(time @ 1..)) => message.event_time_ms = Some(time),
                (flag, Field::Number(1)) => flags.push(flag),
                _ => {}
            }
        }
        let [compacted_out, key_in_base64, null_value, null_key] =
            [4, 6, 9, 10].map(|flag| flags.contains(&flag));
        let payload = reader.take(size.ok_or("a message in it has no size")?)?;
        message.payload = (!null_value).then(|| payload.to_vec());
        message.key = message.key.filter(|_| !null_key).map(|key| key_bytes(&key, key_in_base64));
        messages.extend((!compacted_out).then_some(message));
    }
    Ok(messages)
}

fn fields(bytes: &[u8]) -> Result<Vec<(u64, Field<'_>)>, Problem> {
    let (mut reader, mut fields) = (Reader(bytes), Vec::new());
    while !reader.0.is_empty() {
        let tag = reader.varint()?;
        let field = match tag & 7 {
            0 => Field::Number(reader.varint()?),
            1 => Field::Bytes(reader.take(8)?),
            2 => Field::Bytes(reader.varint().and_then(|length| reader.take(length))?),
            5 => Field::Bytes(reader.take(4)?),
            _ => return Err("its metadata is damaged"),
        };
        fields.push((tag >> 3, field));
    }
    Ok(fields)
}

fn property(pair: &[u8]) -> Result<(String, String), Problem> {
    let fields = fields(pair)?;
    let text = |wanted| {
        let found = fields.iter().find_map(|field| match field {
            (number, Field::Bytes(bytes)) if *number == wanted => Some(*bytes),
            _ => None,
        });
        String::from_utf8_lossy(found.unwrap_or_default()).into_owned()
    };
    Ok((text(1), text(2)))
}
