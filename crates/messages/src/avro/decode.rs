//! From Avro to JSON. Fields keep the schema's order, and numbers every digit.

use super::{Field, Schema, Type};
use crate::calendar;
use crate::json::MAX_DEPTH;
use crate::reader::{Problem, Reader};
use pulsarscope_core::internal::text::hex;
use std::io::Write;

/// Besides what its bytes can account for, since some values take none.
const SPARE_OUTPUT: usize = 4 << 20;
const TOO_LARGE: Problem = "it is too large to show";

impl Schema {
    /// With `only`, a record has just those of its fields.
    pub fn decode(&self, bytes: &[u8], only: Option<&[String]>) -> Result<String, Problem> {
        let (reader, room) = (Reader(bytes), SPARE_OUTPUT + 4 * bytes.len());
        let mut decoder =
            Decoder { schema: self, reader, json: Vec::new(), room, is_skipping: false };
        match self.get(self.root) {
            Type::Record(fields) => decoder.record(fields, only, 0)?,
            _ => decoder.value(self.root, 0)?,
        }
        if !decoder.reader.0.is_empty() {
            return Err("bytes are left over");
        }
        String::from_utf8(decoder.json).map_err(|_| "a string in it is not UTF-8")
    }
}

struct Decoder<'a> {
    schema: &'a Schema,
    reader: Reader<'a>,
    json: Vec<u8>,
    /// How much more may be written. What is skipped counts too, since it takes as long.
    room: usize,
    is_skipping: bool,
}

impl<'a> Decoder<'a> {
    fn write(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<(), Problem> {
        let before = self.json.len();
        if !self.is_skipping {
            write(&mut self.json);
        }
        self.room = self.room.checked_sub((self.json.len() - before).max(1)).ok_or(TOO_LARGE)?;
        Ok(())
    }

    fn put(&mut self, text: &str) -> Result<(), Problem> {
        self.write(|json| json.extend_from_slice(text.as_bytes()))
    }

    fn quote(&mut self, text: &str) -> Result<(), Problem> {
        self.write(|json| drop(serde_json::to_writer(json, text)))
    }

    fn long(&mut self) -> Result<i64, Problem> {
        self.reader.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn sized(&mut self) -> Result<&'a [u8], Problem> {
        let length = self.long()?.try_into().map_err(|_| "a length in it is negative")?;
        self.reader.take(length)
    }

    fn string(&mut self) -> Result<(), Problem> {
        let text = std::str::from_utf8(self.sized()?).map_err(|_| "a string in it is not UTF-8")?;
        self.quote(text)
    }

    fn choice<T>(&mut self, among: &'a [T]) -> Result<&'a T, Problem> {
        let index = usize::try_from(self.long()?).ok();
        index.and_then(|index| among.get(index)).ok_or("it chooses a branch that the schema lacks")
    }

    fn value(&mut self, kind: usize, depth: usize) -> Result<(), Problem> {
        if depth > MAX_DEPTH {
            return Err("it is nested too deeply");
        }
        match self.schema.get(kind) {
            Type::Null => self.put("null"),
            Type::Boolean => self
                .reader
                .array()
                .and_then(|[byte]| self.put(if byte == 0 { "false" } else { "true" })),
            Type::Integer { logical_type, .. } => {
                let number = self.long()?;
                self.write(|json| match calendar::show(logical_type, number) {
                    Some(moment) => drop(write!(json, "\"{moment}\"")),
                    None => drop(write!(json, "{number}")),
                })
            }
            Type::Float => {
                let number = f32::from_le_bytes(self.reader.array()?);
                self.write(|json| json.extend(float(number, number.is_finite()).bytes()))
            }
            Type::Double => {
                let number = f64::from_le_bytes(self.reader.array()?);
                self.write(|json| json.extend(float(number, number.is_finite()).bytes()))
            }
            Type::String => self.string(),
            Type::Bytes { size, scale } => {
                let bytes = match size {
                    Some(size) => self.reader.take(*size)?,
                    None => self.sized()?,
                };
                self.write(|json| json.extend(binary(*scale, bytes).bytes()))
            }
            Type::Enum(symbols) => self.choice(symbols).and_then(|symbol| self.quote(symbol)),
            Type::Union(branches) => {
                self.choice(branches).and_then(|own| self.value(*own, depth + 1))
            }
            Type::Array(item) => self.blocks(*item, false, depth),
            Type::Map(item) => self.blocks(*item, true, depth),
            Type::Record(fields) => self.record(fields, None, depth),
        }
    }

    fn record(
        &mut self,
        fields: &[Field],
        only: Option<&[String]>,
        depth: usize,
    ) -> Result<(), Problem> {
        self.put("{")?;
        let (was_skipping, mut separator) = (self.is_skipping, "");
        for field in fields {
            self.is_skipping = was_skipping || only.is_some_and(|only| !only.contains(&field.name));
            if !self.is_skipping {
                self.put(std::mem::replace(&mut separator, ","))?;
                self.put(&field.label)?;
            }
            self.value(field.kind, depth + 1)?;
        }
        self.is_skipping = was_skipping;
        self.put("}")
    }

    fn blocks(&mut self, item: usize, keyed: bool, depth: usize) -> Result<(), Problem> {
        self.put(if keyed { "{" } else { "[" })?;
        let mut separator = "";
        loop {
            let count = self.long()?;
            match count {
                0 => return self.put(if keyed { "}" } else { "]" }),
                // A negative count is followed by the block's size in bytes.
                ..0 => drop(self.long()?),
                _ => {}
            }
            for _ in 0..count.unsigned_abs() {
                self.put(std::mem::replace(&mut separator, ","))?;
                if keyed {
                    self.string()?;
                    self.put(":")?;
                }
                self.value(item, depth + 1)?;
            }
        }
    }
}

/// JSON has no numbers for those that are not finite, so they are strings.
pub fn float(number: impl std::fmt::Debug, is_finite: bool) -> String {
    if is_finite { format!("{number:?}") } else { format!("\"{number:?}\"") }
}

/// A decimal as its number, and other bytes in hexadecimal.
fn binary(scale: Option<u64>, bytes: &[u8]) -> String {
    match (scale, bytes) {
        (Some(scale @ ..=64), [first, ..]) if bytes.len() <= 16 => {
            let sign = if *first >= 0x80 { -1_i128 } else { 0 };
            let unscaled = bytes.iter().fold(sign, |number, byte| number << 8 | i128::from(*byte));
            let mut digits = format!("{:0>1$}", unscaled.unsigned_abs(), scale as usize + 1);
            if scale > 0 {
                digits.insert(digits.len() - scale as usize, '.');
            }
            format!("{}{digits}", if unscaled < 0 { "-" } else { "" })
        }
        _ => format!("\"0x{}\"", hex(bytes)),
    }
}
