//! From JSON to Avro. It takes what the decoder gives.

use super::{Field, Schema, Type};
use crate::calendar;
use crate::json::{self, MAX_DEPTH, Node, field_path};
use prost::encoding::encode_varint;
use pulsarscope_core::internal::input::clipped;
use pulsarscope_core::internal::units::short_list;

/// Unions within unions can each try all their branches.
const MOST_STEPS: usize = 2_000_000;

impl Schema {
    /// The error names the field at fault.
    pub fn encode(&self, json: &str) -> Result<Vec<u8>, String> {
        self.run(json, false)
    }

    /// For Pulsar's JSON type, whose schema is Avro's too. Clients differ on how they write bytes
    /// and times there, so any value passes for those.
    pub fn check_json(&self, json: &str) -> Result<(), String> {
        self.run(json, true).map(drop)
    }

    fn run(&self, json: &str, only_checks: bool) -> Result<Vec<u8>, String> {
        let mut encoder = Encoder { schema: self, bytes: Vec::new(), steps: 0, only_checks };
        encoder.value(self.root, json, "value", 0).map(|()| encoder.bytes)
    }

    fn describe(&self, kind: usize) -> String {
        match self.get(kind) {
            Type::Null => "null".to_owned(),
            Type::Boolean => "true or false".to_owned(),
            Type::Integer { logical_type, is_long } => match calendar::show(logical_type, 0) {
                Some(example) => format!("like \"{example}\""),
                None => format!("a whole number of {} bits", if *is_long { 64 } else { 32 }),
            },
            Type::Float | Type::Double => "a number".to_owned(),
            Type::String => "a string".to_owned(),
            Type::Bytes { scale: Some(scale), .. } => {
                format!("a number that fits, with at most {scale} digits after the point")
            }
            Type::Bytes { size: Some(size), .. } => format!("{size} bytes, like \"0x00ff\""),
            Type::Bytes { .. } => "bytes, like \"0x00ff\"".to_owned(),
            Type::Enum(symbols) => format!("one of {}", short_list(symbols)),
            Type::Array(_) => "a list".to_owned(),
            Type::Map(_) | Type::Record(_) | Type::Union(_) => "an object".to_owned(),
        }
    }
}

pub fn unhex(digits: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (pairs, odd) = digits.as_bytes().as_chunks::<2>();
    let bytes = pairs.iter().map(|[high, low]| Some((digit(*high)? * 16 + digit(*low)?) as u8));
    bytes.collect::<Option<_>>().filter(|_| odd.is_empty())
}

/// In two's complement, as short as can be unless it has a size.
fn decimal(text: &str, scale: u64, size: Option<u64>) -> Option<Vec<u8>> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let (fraction, scale) = (fraction.trim_end_matches('0'), usize::try_from(scale.min(64)).ok()?);
    (fraction.len() <= scale).then_some(())?;
    let unscaled: i128 = format!("{whole}{fraction:0<scale$}").parse().ok()?;
    let needed = (136 - (unscaled ^ (unscaled >> 127)).leading_zeros() as usize) / 8;
    let length = size.map_or(Some(needed), |size| usize::try_from(size).ok())?;
    (needed..=64).contains(&length).then_some(())?;
    let byte = |index: usize| (unscaled >> (8 * index).min(127)) as u8;
    Some((0..length).rev().map(byte).collect())
}

struct Encoder<'a> {
    schema: &'a Schema,
    bytes: Vec<u8>,
    steps: usize,
    only_checks: bool,
}

impl Encoder<'_> {
    fn long(&mut self, number: i64) {
        encode_varint((number << 1 ^ number >> 63) as u64, &mut self.bytes);
    }

    fn sized(&mut self, bytes: &[u8]) {
        self.long(bytes.len() as i64);
        self.bytes.extend_from_slice(bytes);
    }

    fn value(&mut self, kind: usize, json: &str, path: &str, depth: usize) -> Result<(), String> {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MOST_STEPS {
            return Err("the value is too large, or nested too deeply".to_owned());
        }
        let node = Node::parse(json).map_err(|error| format!("this is not JSON: {error}"))?;
        let schema = self.schema;
        let wrong =
            || format!("{path} must be {}, not {}", schema.describe(kind), clipped(json, 40));
        match (schema.get(kind), node) {
            (Type::Union(branches), _) => self.union(branches, json, path, depth),
            (Type::Bytes { .. }, _) if self.only_checks => Ok(()),
            (Type::Integer { logical_type, .. }, _)
                if self.only_checks && !logical_type.is_empty() =>
            {
                Ok(())
            }
            (Type::Record(fields), Node::Object(given)) => self.record(fields, &given, path, depth),
            (Type::Array(item), Node::Array(items)) => {
                self.block(items.len());
                for (index, own) in items.into_iter().enumerate() {
                    self.value(*item, own, &format!("{path}[{index}]"), depth + 1)?;
                }
                self.long(0);
                Ok(())
            }
            (Type::Map(item), Node::Object(given)) => {
                self.block(given.len());
                for (name, own) in given {
                    self.sized(name.as_bytes());
                    self.value(*item, own, &field_path(path, &name), depth + 1)?;
                }
                self.long(0);
                Ok(())
            }
            (own, Node::Scalar(text)) => self.scalar(own, text).ok_or_else(wrong),
            _ => Err(wrong()),
        }
    }

    fn block(&mut self, count: usize) {
        if count > 0 {
            self.long(count as i64);
        }
    }

    fn scalar(&mut self, kind: &Type, json: &str) -> Option<()> {
        let string = json::unquoted(json);
        // Only what is not finite is written as a string.
        let float = || match &string {
            Some(word) => word.parse().ok().filter(|own: &f64| !own.is_finite()),
            None => json.parse().ok(),
        };
        match kind {
            Type::Null => (json == "null").then_some(())?,
            Type::Boolean => self.bytes.push(json.parse::<bool>().ok()?.into()),
            Type::Integer { is_long, logical_type } => {
                let number =
                    json.parse().ok().or_else(|| calendar::parse(logical_type, &string?))?;
                (*is_long || i32::try_from(number).is_ok()).then(|| self.long(number))?;
            }
            Type::Float => self.bytes.extend((float()? as f32).to_le_bytes()),
            Type::Double => self.bytes.extend(float()?.to_le_bytes()),
            Type::String => self.sized(string?.as_bytes()),
            Type::Enum(symbols) => {
                let symbol = string?;
                self.long(symbols.iter().position(|own| *own == symbol)? as i64);
            }
            Type::Bytes { size, scale } => {
                let bytes = match (string, scale) {
                    (Some(text), _) if text.is_empty() => Vec::new(),
                    (Some(text), _) => unhex(text.strip_prefix("0x")?)?,
                    (None, scale) => decimal(json, (*scale)?, *size)?,
                };
                match size {
                    Some(size) => {
                        (bytes.len() as u64 == *size).then(|| self.bytes.extend(bytes))?
                    }
                    None => self.sized(&bytes),
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// The first branch that fits is taken.
    fn union(
        &mut self,
        branches: &[usize],
        json: &str,
        path: &str,
        depth: usize,
    ) -> Result<(), String> {
        let (start, mut telling) = (self.bytes.len(), None);
        for (index, branch) in (0..).zip(branches) {
            self.long(index);
            match self.value(*branch, json, path, depth + 1) {
                Ok(()) => return Ok(()),
                Err(_) if matches!(self.schema.get(*branch), Type::Null) => {}
                Err(why) => drop(telling.get_or_insert(why)),
            }
            self.bytes.truncate(start);
        }
        Err(telling.unwrap_or_else(|| format!("{path} must be null")))
    }

    fn record(
        &mut self,
        fields: &[Field],
        given: &[(std::borrow::Cow<'_, str>, &str)],
        path: &str,
        depth: usize,
    ) -> Result<(), String> {
        if let Some((name, _)) =
            given.iter().find(|(name, _)| fields.iter().all(|own| own.name != *name))
        {
            let known = short_list(&Vec::from_iter(fields.iter().map(|own| own.name.clone())));
            return Err(format!("the schema has no {}, only {known}", field_path(path, name)));
        }
        for field in fields {
            let path = field_path(path, &field.name);
            let own = given.iter().find(|(name, _)| *name == field.name).map(|(_, json)| *json);
            match own.or(field.default.as_deref()) {
                Some(json) => self.value(field.kind, json, &path, depth + 1)?,
                None => self
                    .value(field.kind, "null", &path, depth + 1)
                    .map_err(|_| format!("{path} is missing"))?,
            }
        }
        Ok(())
    }
}
