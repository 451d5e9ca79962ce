//! A frame: its size, its command's size, the command, and for a message its content.

use super::{Command, Metadata};
use crate::reader::{Problem, Reader};
use bytes::{Buf, Bytes, BytesMut};
use prost::Message as _;
use prost::encoding::{WireType, encode_key, encode_varint};

/// Brokers take 5 MiB by default.
const MAX_FRAME: usize = 128 << 20;
const CHECKSUM_FOLLOWS: [u8; 2] = [0x0e, 0x01];
const BROKER_METADATA_FOLLOWS: [u8; 2] = [0x0e, 0x02];

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub command: Command,
    /// A message's content as it came, so that a damaged one spoils no more than itself.
    pub rest: Bytes,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    pub metadata: Metadata,
    pub payload: Bytes,
}

fn size_of(bytes: &[u8]) -> [u8; 4] {
    (bytes.len() as u32).to_be_bytes()
}

fn sized<'a>(reader: &mut Reader<'a>) -> Result<&'a [u8], Problem> {
    let size = u32::from_be_bytes(reader.array()?);
    reader.take(size.into())
}

impl Frame {
    pub fn encode(command: &Command, content: Option<&Content>) -> Vec<u8> {
        let ((number, fields), mut head) = (command.parts(), Vec::new());
        encode_key(1, WireType::Varint, &mut head);
        encode_varint(number.into(), &mut head);
        prost::encoding::bytes::encode(number, &fields, &mut head);
        let rest = content.map(Content::encode).unwrap_or_default();
        let size = ((4 + head.len() + rest.len()) as u32).to_be_bytes();
        [&size, &size_of(&head), &*head, &rest].concat()
    }

    /// Takes the first frame off a buffer, once all of it is there.
    pub fn take(buffer: &mut BytesMut) -> Result<Option<Self>, Problem> {
        let Some(size) = buffer.first_chunk().map(|size| u32::from_be_bytes(*size) as usize) else {
            return Ok(None);
        };
        if size > MAX_FRAME {
            return Err("a frame is over the limit of 128 MiB");
        }
        if buffer.len() < 4 + size {
            return Ok(None);
        }
        buffer.advance(4);
        let frame = buffer.split_to(size).freeze();
        let mut reader = Reader(&frame);
        let command = command(frame.slice_ref(sized(&mut reader)?))?;
        Ok(Some(Self { command, rest: frame.slice_ref(reader.0) }))
    }
}

/// It has its number in field 1, and its own fields under that number.
fn command(bytes: Bytes) -> Result<Command, Problem> {
    let (mut reader, mut number, mut fields) = (Reader(&bytes), 0, Bytes::new());
    while !reader.0.is_empty() {
        match (reader.varint()?, reader.varint()?) {
            (8, own) => number = own,
            (key, size) if key & 7 == 2 => fields = bytes.slice_ref(reader.take(size)?),
            _ => return Err("a command is damaged"),
        }
    }
    Command::of(number, fields).map_err(|_| "a command is damaged")
}

impl Content {
    fn encode(&self) -> Vec<u8> {
        let metadata = self.metadata.encode_to_vec();
        let checked = [&size_of(&metadata), &*metadata, &self.payload].concat();
        [&CHECKSUM_FOLLOWS[..], &crc32c::crc32c(&checked).to_be_bytes(), &checked].concat()
    }

    pub fn parse(rest: &Bytes) -> Result<Self, Problem> {
        let mut reader = Reader(rest);
        if reader.0.starts_with(&BROKER_METADATA_FOLLOWS) {
            reader.take(2)?;
            sized(&mut reader)?;
        }
        if reader.0.starts_with(&CHECKSUM_FOLLOWS) {
            reader.take(2)?;
            if u32::from_be_bytes(reader.array()?) != crc32c::crc32c(reader.0) {
                return Err("its checksum is wrong");
            }
        }
        let metadata = Metadata::decode(rest.slice_ref(sized(&mut reader)?));
        let metadata = metadata.map_err(|_| "its metadata is damaged")?;
        Ok(Self { metadata, payload: rest.slice_ref(reader.0) })
    }
}
