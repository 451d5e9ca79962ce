//! Pulsar's KEY_VALUE type: two schemas, whose values stand as `{"key": …, "value": …}`.

use super::{Codec, Encoded, Value};
use crate::avro::unhex;
use crate::json::{self, Node};
use crate::reader::{Problem, Reader};
use pulsarscope_core::internal::text::hex;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct KeyValue {
    key: Codec,
    value: Codec,
    /// Whether the key travels as the message's key, and not in its payload.
    pub is_separated: bool,
}

/// Two parts, each after its length. A length of -1 is null.
fn halves(bytes: &[u8]) -> Result<[Option<&[u8]>; 2], Problem> {
    let mut reader = Reader(bytes);
    let mut half = || match u64::try_from(i32::from_be_bytes(reader.array()?)) {
        Ok(length) => reader.take(length).map(Some),
        Err(_) => Ok(None),
    };
    Ok([half()?, half()?])
}

impl KeyValue {
    pub fn of(data: &[u8], property: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let [key, value] = halves(data).map_err(|why| format!("its schema is damaged: {why}"))?;
        let codec = |side: &str, data: Option<&[u8]>| {
            let kind = property(&format!("{side}.schema.type")).unwrap_or("BYTES".to_owned());
            let properties = property(&format!("{side}.schema.properties")).unwrap_or_default();
            let properties: BTreeMap<String, String> =
                serde_json::from_str(&properties).unwrap_or_default();
            // Each level of a nested schema doubles its quotes, so it cannot go deep.
            Codec::named(&kind, data.unwrap_or_default(), &|name| properties.get(name).cloned())
        };
        let is_separated = property("kv.encoding.type").as_deref() == Some("SEPARATED");
        Ok(Self { key: codec("key", key), value: codec("value", value), is_separated })
    }

    pub fn decode(&self, payload: &[u8], key: Option<&[u8]>) -> Result<String, String> {
        let [key, value] = if self.is_separated { [key, Some(payload)] } else { halves(payload)? };
        let half = |codec: &Codec, bytes: Option<&[u8]>| {
            let Some(bytes) = bytes else { return Ok("null".to_owned()) };
            match codec.decode(bytes, None, None) {
                Value::Json(own) => Ok(own.into_owned()),
                Value::Text(own) => Ok(json::quoted(&own)),
                Value::Bytes(Some(why)) => Err(why),
                _ => Ok(format!("\"0x{}\"", hex(bytes))),
            }
        };
        Ok(json::object([("key", half(&self.key, key)?), ("value", half(&self.value, value)?)]))
    }

    pub fn encode(&self, json: &str) -> Result<Encoded, String> {
        let wrong = || "the value must be an object with `key` and `value`".to_owned();
        let Ok(Node::Object(fields)) = Node::parse(json) else { return Err(wrong()) };
        let half = |codec: &Codec, name: &str| {
            let given = fields.iter().find(|(own, _)| own == name).filter(|_| fields.len() == 2);
            let (_, json) = given.ok_or_else(wrong)?;
            let text = json::unquoted(json).filter(|_| matches!(codec, Codec::Plain | Codec::Text));
            let bytes = text.as_ref().filter(|_| matches!(codec, Codec::Plain));
            match bytes.and_then(|own| unhex(own.strip_prefix("0x")?)) {
                _ if *json == "null" => Ok(None),
                Some(bytes) => Ok(Some(bytes)),
                None => match codec.encode(text.as_deref().unwrap_or(json)) {
                    Ok(own) => Ok(Some(own.payload)),
                    Err(why) => Err(format!("in `{name}`, {why}")),
                },
            }
        };
        let (key, value) = (half(&self.key, "key")?, half(&self.value, "value")?);
        if self.is_separated {
            let payload = value.ok_or("with a separated key, `value` cannot be null here")?;
            return Ok(Encoded { payload, key });
        }
        let sized = |half: Option<Vec<u8>>| {
            let length = half.as_ref().map_or(-1, |own| own.len() as i32);
            [length.to_be_bytes().to_vec(), half.unwrap_or_default()].concat()
        };
        Ok(Encoded { payload: [sized(key), sized(value)].concat(), key: None })
    }

    pub fn example(&self, now: u64) -> String {
        let half = |codec: &Codec| Some(codec.example(now)).filter(|own| !own.is_empty());
        let half = |codec| half(codec).unwrap_or("\"\"".to_owned());
        json::object([("key", half(&self.key)), ("value", half(&self.value))])
    }
}
