//! What one version of a schema makes of a payload, and of a value that is to be sent.

mod key_value;
mod primitive;
pub mod protobuf;

use crate::{avro, json, wire};
use key_value::KeyValue;
use primitive::Primitive;
use prost_reflect::MessageDescriptor;
use std::borrow::Cow;

pub use pulsarscope_core::internal::schema::TYPES;

#[derive(Clone, Debug)]
pub enum Codec {
    /// No schema: JSON if it is an object or a list, or else text, or else bytes.
    Plain,
    Text,
    /// With its schema, if that can be read.
    Json(Option<avro::Schema>),
    Avro(avro::Schema),
    Protobuf(MessageDescriptor),
    Primitive(Primitive),
    KeyValue(Box<KeyValue>),
    /// With why.
    Unusable(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Json(Cow<'a, str>),
    Text(Cow<'a, str>),
    /// With why it could not be decoded, if it should have been.
    Bytes(Option<String>),
    /// A mask hides all of it.
    Withheld,
}

/// What is sent for a value.
#[derive(Debug, Default, PartialEq)]
pub struct Encoded {
    pub payload: Vec<u8>,
    /// Where the schema keeps a part of the value in the message's key.
    pub key: Option<Vec<u8>>,
}

impl Value<'_> {
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Json(own) => Value::Json(own.into_owned().into()),
            Self::Text(own) => Value::Text(own.into_owned().into()),
            Self::Bytes(why) => Value::Bytes(why),
            Self::Withheld => Value::Withheld,
        }
    }

    /// Its JSON, also where a text holds an object or a list.
    pub fn structure(&self) -> Option<&str> {
        match self {
            Self::Json(own) => Some(own),
            Self::Text(own) if json::is_structured(own) => Some(own),
            _ => None,
        }
    }
}

fn readable(bytes: &[u8]) -> Option<&str> {
    let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    std::str::from_utf8(bytes).ok().filter(|_| !bytes.iter().any(is_binary))
}

impl Codec {
    pub fn of(schema: &wire::Schema) -> Self {
        let kind = usize::try_from(schema.kind).ok().and_then(|number| TYPES.get(number));
        let property = |name: &str| {
            let own = schema.properties.iter().find(|own| own.key == name);
            own.map(|own| String::from_utf8_lossy(&own.value).into_owned())
        };
        Self::named(kind.unwrap_or(&"unknown"), &schema.data, &property)
    }

    fn named(kind: &str, data: &[u8], property: &dyn Fn(&str) -> Option<String>) -> Self {
        let avro = || {
            let parsed = serde_json::from_slice(data).map_err(|_| "its schema is not JSON")?;
            avro::Schema::parse(&parsed).map_err(str::to_owned)
        };
        let codec = match kind {
            "BYTES" | "NONE" => Ok(Self::Plain),
            "STRING" => Ok(Self::Text),
            "JSON" => Ok(Self::Json(avro().ok())),
            "AVRO" => avro().map(Self::Avro),
            "PROTOBUF_NATIVE" => protobuf::of_native_schema(data).map(Self::Protobuf),
            "PROTOBUF" => {
                protobuf::of_parsing_info(property("__PARSING_INFO__")).map(Self::Protobuf)
            }
            "KEY_VALUE" => KeyValue::of(data, property).map(|own| Self::KeyValue(own.into())),
            _ => Primitive::named(kind)
                .map(Self::Primitive)
                .ok_or_else(|| format!("its schema is of a type that is not known: {kind}")),
        };
        codec.unwrap_or_else(Self::Unusable)
    }

    /// Whether the payload is the value's text, if it has one.
    pub fn is_textual(&self) -> bool {
        matches!(self, Self::Plain | Self::Text | Self::Json(_))
    }

    pub fn needs_own_version(&self) -> bool {
        matches!(self, Self::Avro(_) | Self::KeyValue(_))
    }

    /// Whether a part of the value travels as the message's key.
    pub fn uses_key(&self) -> bool {
        matches!(self, Self::KeyValue(own) if own.is_separated)
    }

    /// With `only`, an object may lack its other fields, which is quicker.
    pub fn decode<'a>(
        &self,
        payload: &'a [u8],
        key: Option<&[u8]>,
        only: Option<&[String]>,
    ) -> Value<'a> {
        let text = || std::str::from_utf8(payload).ok();
        let narrowed =
            only.filter(|_| self.is_textual()).and_then(|only| json::narrowed(text()?, only));
        let decoded = match self {
            _ if narrowed.is_some() => return Value::Json(narrowed.unwrap_or_default().into()),
            Self::Plain => {
                return match readable(payload) {
                    Some(own) if json::is_structured(own) => Value::Json(own.into()),
                    other => other.map_or(Value::Bytes(None), |own| Value::Text(own.into())),
                };
            }
            Self::Text => {
                text().map(|own| Value::Text(own.into())).ok_or("it is not UTF-8".to_owned())
            }
            Self::Json(_) => {
                let valid = text().filter(|own| json::is_valid(own));
                valid.map(|own| Value::Json(own.into())).ok_or("it is not JSON".to_owned())
            }
            Self::Avro(schema) => owned(schema.decode(payload, only).map_err(str::to_owned)),
            Self::Protobuf(message) => owned(protobuf::decode(message, payload)),
            Self::Primitive(own) => owned(own.decode(payload)),
            Self::KeyValue(own) => owned(own.decode(payload, key)),
            Self::Unusable(why) => Err(why.clone()),
        };
        decoded.unwrap_or_else(|why| Value::Bytes(Some(why)))
    }

    /// `value` is JSON or, for a type that has only text, that text. The error says what is wrong.
    pub fn encode(&self, value: &str) -> Result<Encoded, String> {
        let payload = match self {
            Self::Plain | Self::Text => value.into(),
            Self::Json(schema) => {
                json::Node::parse(value).map_err(|error| format!("this is not JSON: {error}"))?;
                schema.iter().try_for_each(|schema| schema.check_json(value))?;
                value.into()
            }
            Self::Avro(schema) => schema.encode(value)?,
            Self::Protobuf(message) => protobuf::encode(message, value)?,
            Self::Primitive(own) => own.encode(value.trim())?,
            Self::KeyValue(own) => return own.encode(value),
            Self::Unusable(why) => return Err(format!("nothing can be encoded, since {why}")),
        };
        Ok(Encoded { payload, key: None })
    }

    /// A value that `encode` takes.
    pub fn example(&self, now: u64) -> String {
        match self {
            Self::Json(Some(schema)) | Self::Avro(schema) => schema.example(now),
            Self::Json(None) => "{}".to_owned(),
            Self::Protobuf(message) => protobuf::example(message),
            Self::Primitive(own) => own.example(),
            Self::KeyValue(own) => own.example(now),
            Self::Plain | Self::Text | Self::Unusable(_) => String::new(),
        }
    }
}

fn owned(json: Result<String, String>) -> Result<Value<'static>, String> {
    json.map(|own| Value::Json(own.into()))
}
