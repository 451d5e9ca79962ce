//! A message as a caller may see it. The mask is applied here, before any filter or export.

use crate::codec::{Codec, Value};
use crate::stored::{Entry, Message};
use crate::wire::Property;
use crate::{calendar, json};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::masking::Mask;
use pulsarscope_core::internal::secrets::MASK;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::text::hex;
use std::borrow::Cow;

const SHOWN_BYTES: usize = 256;

/// One that is being looked at. Nothing is decoded or copied until it is asked for.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub part: &'a TopicName,
    pub entry: &'a Entry,
    pub message: &'a Message,
    pub codec: &'a Codec,
    pub mask: &'a Mask,
}

/// One that is kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub part: TopicName,
    pub position: Position,
    pub later_chunks: Vec<Position>,
    /// How many messages its entry has.
    pub batch_size: usize,
    pub published: u64,
    pub deliver_at: Option<u64>,
    pub producer: String,
    pub schema_version: Option<u64>,
    /// Whether its bytes are those that its producer sent.
    pub is_intact: bool,
    /// Under a mask, it has no payload.
    pub message: Message,
    pub value: Value<'static>,
}

fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

impl<'a> Candidate<'a> {
    fn hides_value(self) -> bool {
        !self.mask.fields.is_empty() || (self.mask.key && matches!(self.codec, Codec::KeyValue(_)))
    }

    /// A binary key is its base64 text.
    pub fn key(self) -> Option<Cow<'a, str>> {
        let is_hidden = self.mask.key || (self.hides_value() && self.may_have_fields_in_key());
        self.message.key.as_deref().map(|key| if is_hidden { MASK.into() } else { text(key) })
    }

    fn may_have_fields_in_key(self) -> bool {
        self.codec.uses_key() || self.message.is_key_in_base64
    }

    pub fn properties(self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
        self.message.properties.iter().map(move |own| {
            let name = text(&own.key);
            let value =
                if self.mask.hides_property(&name) { MASK.into() } else { text(&own.value) };
            (name, value)
        })
    }

    /// With `only`, an object may lack its other fields.
    pub fn value(self, only: Option<&[String]>) -> Value<'a> {
        let Some(payload) = &self.message.payload else { return Value::Null };
        let value = match &self.entry.problem {
            Some(why) => Value::Bytes(Some(why.clone())),
            None => self.decoded(payload, only),
        };
        // An entry that could not be taken apart has its keys and properties among its bytes.
        if !self.hides_value() && (self.mask.is_empty() || self.entry.problem.is_none()) {
            return value;
        }
        let mut mask = Cow::Borrowed(self.mask);
        if self.mask.key && matches!(self.codec, Codec::KeyValue(_)) {
            mask.to_mut().fields.push("key".to_owned());
        }
        let structure = value.structure().filter(|own| own.trim_start().starts_with(['{', '[']));
        let masked = structure
            .filter(|_| !mask.hides_whole_value())
            .and_then(|own| json::masked(own, &mask));
        masked.map_or(Value::Withheld, |own| Value::Json(own.into()))
    }

    fn decoded(self, payload: &'a [u8], only: Option<&[String]>) -> Value<'a> {
        let key = self.message.key.as_ref().filter(|_| self.codec.uses_key());
        let key = key.map(|key| STANDARD.decode(key).unwrap_or_else(|_| key.to_vec()));
        match self.codec.decode(payload, key.as_deref(), only) {
            // Its producer had no schema, so it need not fit the topic's.
            Value::Bytes(Some(why)) if self.entry.schema_version.is_none() => {
                match Codec::Plain.decode(payload, None, only) {
                    Value::Bytes(_) => Value::Bytes(Some(why)),
                    plain => plain,
                }
            }
            value => value,
        }
    }

    /// What a search for text goes through. Where it can, it decodes nothing.
    pub fn searchable(self) -> Cow<'a, [u8]> {
        let payload = self.message.payload.as_deref().unwrap_or_default();
        if self.codec.is_textual() && self.mask.is_empty() {
            return payload.into();
        }
        match self.value(None) {
            Value::Json(own) | Value::Text(own) => own.into_owned().into_bytes().into(),
            Value::Bytes(_) => payload.into(),
            Value::Null | Value::Withheld => Vec::new().into(),
        }
    }

    /// It has copies, which do not keep the bytes around them alive.
    pub fn record(self) -> Record {
        let (entry, value) = (self.entry, self.value(None).into_owned());
        let is_shown = !self.hides_value() && value != Value::Withheld;
        let copy = |bytes: &Bytes| Bytes::copy_from_slice(bytes);
        let message = match self.mask.is_empty() {
            true => Message {
                key: self.message.key.as_ref().map(copy),
                ordering_key: self.message.ordering_key.as_ref().map(copy),
                properties: (self.message.properties.iter())
                    .map(|own| Property { key: copy(&own.key), value: copy(&own.value) })
                    .collect(),
                payload: self.message.payload.as_ref().map(copy),
                ..*self.message
            },
            false => Message {
                key: self.key().map(|key| key.into_owned().into()),
                is_key_in_base64: self.message.is_key_in_base64
                    && self.key().as_deref() != Some(MASK),
                ordering_key: None,
                properties: self
                    .properties()
                    .map(|(name, own)| Property::new(&name, &own))
                    .collect(),
                payload: self.message.payload.as_ref().filter(|_| is_shown).map(copy),
                ..*self.message
            },
        };
        Record {
            part: self.part.clone(),
            position: entry.position,
            later_chunks: entry.later_chunks.clone(),
            batch_size: entry.messages.len(),
            published: entry.published,
            deliver_at: entry.deliver_at,
            producer: text(&entry.producer).into_owned(),
            schema_version: entry.schema_version,
            is_intact: entry.problem.is_none(),
            message,
            value,
        }
    }
}

impl Record {
    /// `ledger:entry`, and in a batch the partition and the place there too, as Java prints it.
    pub fn id(&self) -> String {
        let partition = self.part.partition_index().map_or(-1, i64::from);
        match self.message.index {
            Some(index) => format!("{}:{partition}:{index}", self.position),
            None => self.position.to_string(),
        }
    }

    pub fn key(&self) -> Option<Cow<'_, str>> {
        self.message.key.as_deref().map(text)
    }

    pub fn properties(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        self.message.properties.iter().map(|own| (text(&own.key), text(&own.value)))
    }

    /// Its value for a cell or a line. Bytes are hexadecimal, and only their beginning is given.
    pub fn in_line(&self) -> Cow<'_, str> {
        let bytes = self.message.payload.as_deref().unwrap_or_default();
        match &self.value {
            Value::Json(own) => own.replace(['\n', '\r'], " ").into(),
            Value::Text(own) => Cow::Borrowed(own),
            Value::Bytes(Some(why)) if !self.is_intact => format!("(not shown: {why})").into(),
            Value::Bytes(_) if bytes.len() > SHOWN_BYTES => {
                format!("0x{}…", hex(bytes.get(..SHOWN_BYTES).unwrap_or(bytes))).into()
            }
            Value::Bytes(_) => format!("0x{}", hex(bytes)).into(),
            Value::Null => "null".into(),
            Value::Withheld => "(withheld)".into(),
        }
    }

    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        let Message { key, properties, payload, .. } = &self.message;
        let own = properties.iter().map(|own| 64 + own.key.len() + own.value.len());
        let decoded =
            if let Value::Json(own) | Value::Text(own) = &self.value { own.len() } else { 0 };
        400 + decoded + own.chain(key.iter().chain(payload).map(Bytes::len)).sum::<usize>()
    }

    /// One line of JSON.
    pub fn json(&self) -> String {
        let or_null = |own: Option<String>| own.unwrap_or("null".to_owned());
        let time =
            |time: u64| Some(json::quoted(&calendar::show("timestamp-millis", time as i64)?));
        let (value, problem) = match &self.value {
            // Outside its strings, JSON can have line breaks.
            Value::Json(own) => (Some(own.replace(['\n', '\r'], " ")), None),
            Value::Text(own) => (Some(json::quoted(own)), None),
            Value::Bytes(why) => {
                let bytes = self.message.payload.as_ref();
                (bytes.map(|own| json::quoted(&STANDARD.encode(own))), why.as_deref())
            }
            Value::Null => (None, None),
            Value::Withheld => (None, Some("it is withheld, since it is masked")),
        };
        let properties = self.properties().map(|(name, own)| (name, json::quoted(&own)));
        let base64 = |holds: bool| holds.then(|| json::quoted("base64"));
        let always = [
            ("topic", json::quoted(&self.part.to_string())),
            ("id", json::quoted(&self.id())),
            ("publish_time", or_null(time(self.published))),
            ("key", or_null(self.key().map(|key| json::quoted(&key)))),
            ("properties", json::object(properties)),
            ("value", or_null(value)),
            ("event_time", or_null(self.message.event_time.and_then(time))),
            ("producer", json::quoted(&self.producer)),
            ("partition", or_null(self.part.part_number().map(|own| own.to_string()))),
        ];
        let sometimes = [
            ("encoding", base64(matches!(self.value, Value::Bytes(_)))),
            ("key_encoding", base64(self.message.is_key_in_base64)),
            ("problem", problem.map(json::quoted)),
        ];
        let sometimes = sometimes.into_iter().filter_map(|(name, own)| Some((name, own?)));
        json::object(always.into_iter().chain(sometimes))
    }
}
