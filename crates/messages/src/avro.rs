//! Avro's binary encoding, as JSON text.
//!
//! Any producer chooses these bytes and their schema, so depth and output are bounded. That is why
//! this is no library's decoder: a recursive schema must not overflow the gateway's stack.

use crate::calendar;
use crate::reader::{Problem, Reader};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt::Write;

const MAX_DEPTH: usize = 64;
const MAX_OUTPUT: usize = 4 << 20;

/// Fields keep the schema's order, and numbers every digit.
pub fn decode(schema: &Value, bytes: &[u8]) -> Result<String, Problem> {
    let mut decoder =
        Decoder { named: BTreeMap::new(), reader: Reader(bytes), json: String::new() };
    decoder.learn_names(schema, "");
    decoder.value(schema, "", 0)?;
    if decoder.reader.0.is_empty() { Ok(decoder.json) } else { Err("bytes are left over") }
}

struct Decoder<'a> {
    /// Each named type by its full name, with its namespace.
    named: BTreeMap<String, (&'a Value, &'a str)>,
    reader: Reader<'a>,
    json: String,
}

fn text<'a>(schema: &'a Value, key: &str) -> Option<&'a str> {
    schema.get(key)?.as_str()
}

fn items<'a>(schema: &'a Value, key: &str) -> &'a [Value] {
    schema.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn namespace_of<'a>(schema: &'a Value, outer: &'a str) -> &'a str {
    let dotted = text(schema, "name").and_then(|name| Some(name.rsplit_once('.')?.0));
    dotted.or(text(schema, "namespace")).unwrap_or(outer)
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

impl<'a> Decoder<'a> {
    /// A name can be used in a branch other than the one that defines it.
    fn learn_names(&mut self, schema: &'a Value, outer: &'a str) {
        let is_named = matches!(text(schema, "type"), Some("record" | "error" | "enum" | "fixed"));
        let namespace = if is_named { namespace_of(schema, outer) } else { outer };
        if let Some(name) = text(schema, "name").filter(|_| is_named) {
            self.named.insert(full_name(name, namespace), (schema, namespace));
        }
        let inner =
            ["type", "fields", "items", "values"].into_iter().filter_map(|key| schema.get(key));
        for part in inner.chain(schema.as_array().into_iter().flatten()) {
            self.learn_names(part, namespace);
        }
    }

    fn put(&mut self, text: impl std::fmt::Display) -> Result<(), Problem> {
        let _ = write!(self.json, "{text}");
        if self.json.len() > MAX_OUTPUT { Err("it is too large to show") } else { Ok(()) }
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
        self.put(Value::from(text))
    }

    fn float(&mut self, number: impl std::fmt::Debug, finite: bool) -> Result<(), Problem> {
        self.put(if finite { format!("{number:?}") } else { format!("\"{number:?}\"") })
    }

    fn choice(&mut self, among: &'a [Value]) -> Result<&'a Value, Problem> {
        let index = usize::try_from(self.long()?).ok();
        index.and_then(|index| among.get(index)).ok_or("it chooses a branch that the schema lacks")
    }

    fn value(
        &mut self,
        schema: &'a Value,
        namespace: &'a str,
        depth: usize,
    ) -> Result<(), Problem> {
        const DAMAGED: Problem = "its schema is not valid Avro";
        if depth > MAX_DEPTH {
            return Err("it is nested too deeply");
        }
        let kind = match (schema, schema.get("type")) {
            (Value::Array(branches), _) => {
                let branch = self.choice(branches)?;
                return self.value(branch, namespace, depth + 1);
            }
            (Value::String(kind), _) | (_, Some(Value::String(kind))) => kind.as_str(),
            (_, inner) => return self.value(inner.ok_or(DAMAGED)?, namespace, depth + 1),
        };
        match kind {
            "null" => self.put("null"),
            "boolean" => self.reader.array().and_then(|[byte]| self.put(byte != 0)),
            "int" | "long" => {
                let number = self.long()?;
                match text(schema, "logicalType").and_then(|kind| calendar::show(kind, number)) {
                    Some(moment) => self.put(format_args!("\"{moment}\"")),
                    None => self.put(number),
                }
            }
            "float" => {
                let number = f32::from_le_bytes(self.reader.array()?);
                self.float(number, number.is_finite())
            }
            "double" => {
                let number = f64::from_le_bytes(self.reader.array()?);
                self.float(number, number.is_finite())
            }
            "string" => self.string(),
            "bytes" => self.sized().and_then(|bytes| self.put(binary(schema, bytes))),
            "fixed" => {
                let bytes =
                    self.reader.take(schema.get("size").and_then(Value::as_u64).ok_or(DAMAGED)?)?;
                self.put(binary(schema, bytes))
            }
            "enum" => self.choice(items(schema, "symbols")).and_then(|symbol| self.put(symbol)),
            "array" => self.blocks(schema.get("items").ok_or(DAMAGED)?, false, namespace, depth),
            "map" => self.blocks(schema.get("values").ok_or(DAMAGED)?, true, namespace, depth),
            "record" | "error" => {
                self.put("{")?;
                for (index, field) in items(schema, "fields").iter().enumerate() {
                    let name = Value::from(text(field, "name").ok_or(DAMAGED)?);
                    self.put(format_args!("{}{name}:", if index > 0 { "," } else { "" }))?;
                    self.value(
                        field.get("type").ok_or(DAMAGED)?,
                        namespace_of(schema, namespace),
                        depth + 1,
                    )?;
                }
                self.put("}")
            }
            name => {
                let known = self.named.get(&full_name(name, namespace)).or(self.named.get(name));
                let (schema, namespace) = *known.ok_or(DAMAGED)?;
                self.value(schema, namespace, depth + 1)
            }
        }
    }

    fn blocks(
        &mut self,
        item: &'a Value,
        keyed: bool,
        namespace: &'a str,
        depth: usize,
    ) -> Result<(), Problem> {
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
                self.value(item, namespace, depth + 1)?;
            }
        }
    }
}

/// A decimal as its number, and other bytes in hexadecimal.
fn binary(schema: &Value, bytes: &[u8]) -> String {
    let scale = schema.get("scale").and_then(Value::as_u64).unwrap_or(0);
    match bytes {
        [first, ..]
            if text(schema, "logicalType") == Some("decimal")
                && bytes.len() <= 16
                && scale <= 64 =>
        {
            let sign = if *first >= 0x80 { -1_i128 } else { 0 };
            let unscaled = bytes.iter().fold(sign, |number, byte| number << 8 | i128::from(*byte));
            let mut digits = format!("{:0>1$}", unscaled.unsigned_abs(), scale as usize + 1);
            if scale > 0 {
                digits.insert(digits.len() - scale as usize, '.');
            }
            format!("{}{digits}", if unscaled < 0 { "-" } else { "" })
        }
        _ => format!("\"0x{}\"", pulsarscope_core::internal::text::hex(bytes)),
    }
}
