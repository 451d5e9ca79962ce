//! Messages that are yet to be sent, as someone typed them or saved them in a file.

use crate::moments::parse_time;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pulsarscope_core::internal::secrets::MASK;
use pulsarscope_core::internal::units::count;
use pulsarscope_messages::codec::{self, Codec, Encoded};
use pulsarscope_messages::json::{self, Node};
use pulsarscope_messages::stored::{MAX_SIZE, Message};
use pulsarscope_messages::wire::Property;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// So many can be sent at once.
pub const MOST: usize = 100_000;
/// The fields of a line that a search prints.
const ENVELOPE: [&str; 12] = [
    "topic",
    "id",
    "publish_time",
    "key",
    "properties",
    "value",
    "event_time",
    "producer",
    "partition",
    "encoding",
    "key_encoding",
    "problem",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Draft {
    pub key: Option<String>,
    pub is_key_in_base64: bool,
    pub value: Value,
    pub properties: BTreeMap<String, String>,
    /// In milliseconds, as is the delay.
    pub event_time: Option<u64>,
    pub delay_ms: Option<u64>,
    pub partition: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Value {
    #[default]
    Null,
    /// JSON where the schema has a structure, and otherwise the text itself.
    Text(String),
    /// As a search prints it, so that a text is in quotes.
    Json(String),
    /// The payload's very bytes.
    Base64(String),
}

impl Draft {
    /// The error says what is wrong with it.
    pub fn encoded(&self, codec: &Codec) -> Result<Message, String> {
        let encoded = match &self.value {
            Value::Null => None,
            Value::Text(text) => Some(codec.encode(text)?),
            Value::Json(own) => {
                let text =
                    json::unquoted(own).filter(|_| matches!(codec, Codec::Plain | Codec::Text));
                Some(codec.encode(text.as_ref().unwrap_or(own))?)
            }
            Value::Base64(text) => Some(self.bytes(text, codec)?),
        };
        let (payload, key) = encoded.map_or((None, None), |own| (Some(own.payload), own.key));
        if payload.as_ref().is_some_and(|own| own.len() > MAX_SIZE) {
            return Err(format!("it is over the limit of {} MiB", MAX_SIZE >> 20));
        }
        if self.has_mask() {
            return Err(format!("{MASK} stands for something that is masked; give the real value"));
        }
        if self.properties.contains_key("") {
            return Err("a property has no name".to_owned());
        }
        Ok(Message {
            is_key_in_base64: key.is_some() || self.is_key_in_base64,
            key: key.map(|own| STANDARD.encode(own)).or(self.key.clone()).map(Into::into),
            properties: self
                .properties
                .iter()
                .map(|(name, own)| Property::new(name, own))
                .collect(),
            event_time: self.event_time,
            payload: payload.map(Into::into),
            ..Message::default()
        })
    }

    /// Consumers would choke on bytes that their schema does not fit.
    fn bytes(&self, base64: &str, codec: &Codec) -> Result<Encoded, String> {
        let payload = STANDARD.decode(base64).map_err(|_| "its value is not base64")?;
        let key = self.key.as_ref().and_then(|key| STANDARD.decode(key).ok());
        if let codec::Value::Bytes(Some(why)) = codec.decode(&payload, key.as_deref(), None) {
            return Err(format!("its bytes do not fit the schema: {why}"));
        }
        Ok(Encoded { payload, key: None })
    }

    fn has_mask(&self) -> bool {
        let is_in_value = matches!(&self.value, Value::Text(own) | Value::Json(own) if own.contains(&json::quoted(MASK)));
        is_in_value || self.key.iter().chain(self.properties.values()).any(|own| own == MASK)
    }

    /// One for each line, or one for a text that is a single JSON document. Unless `is_raw`, a line
    /// that a search printed brings its own key and properties. This draft gives the rest.
    pub fn for_each_line(&self, text: &str, is_raw: bool) -> Result<Vec<Self>, String> {
        let lines: Vec<&str> = match json::is_structured(text) {
            true => vec![text.trim()],
            false => text.lines().take(2 * MOST + 1).collect(),
        };
        let mut all = Vec::new();
        for (number, line) in (1..).zip(lines).filter(|(_, line)| !line.trim().is_empty()) {
            let plain = || Ok(Self { value: Value::Text(line.to_owned()), ..self.clone() });
            let draft =
                envelope(line).filter(|_| !is_raw).map_or_else(plain, |own| self.filled(&own));
            all.push(draft.map_err(|why| format!("line {number}: {why}"))?);
            if all.len() > MOST || number > 2 * MOST {
                return Err(format!("it is over the limit of {} messages", count(MOST as u64)));
            }
        }
        if all.is_empty() { Err("it has no message".to_owned()) } else { Ok(all) }
    }

    fn filled(&self, fields: &BTreeMap<String, &str>) -> Result<Self, String> {
        let given = |name: &str| fields.get(name).copied().filter(|own| *own != "null");
        let text = |name: &str| {
            let own =
                given(name).map(|own| json::unquoted(own).ok_or(format!("`{name}` is no string")));
            own.transpose()
        };
        let value = match given("value") {
            None if given("problem").is_some() => return Err("its value was withheld".to_owned()),
            None => Value::Null,
            Some(_) if given("encoding").is_some() => {
                Value::Base64(text("value")?.unwrap_or_default())
            }
            Some(own) => Value::Json(own.to_owned()),
        };
        let mut properties: BTreeMap<String, String> =
            serde_json::from_str(given("properties").unwrap_or("{}"))
                .map_err(|_| "`properties` is no object of strings")?;
        properties.extend(self.properties.clone());
        let event_time = text("event_time")?.map(|own| parse_time(&own, 0)).transpose()?;
        Ok(Self {
            key: self.key.clone().or(text("key")?),
            is_key_in_base64: self.key.is_none() && given("key_encoding").is_some(),
            event_time: self.event_time.or(event_time),
            value,
            properties,
            ..self.clone()
        })
    }
}

fn envelope(line: &str) -> Option<BTreeMap<String, &str>> {
    let Ok(Node::Object(fields)) = Node::parse(line) else { return None };
    let fields =
        BTreeMap::from_iter(fields.into_iter().map(|(name, own)| (name.into_owned(), own)));
    let has = |name| fields.contains_key(name);
    let is_ours = has("value") && (has("key") || has("properties"));
    (is_ours && fields.keys().all(|name| ENVELOPE.contains(&name.as_str()))).then_some(fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn payloads(text: &str, is_raw: bool) -> Result<Vec<String>, String> {
        let shown = |draft: &Draft| {
            let message = draft.encoded(&Codec::Plain)?;
            let [key, payload] =
                [message.key, message.payload].map(|own| own.unwrap_or("-".into()));
            Ok(format!("{} {}", key.escape_ascii(), String::from_utf8_lossy(&payload)))
        };
        Draft::default().for_each_line(text, is_raw)?.iter().map(shown).collect()
    }

    #[test]
    fn a_file_has_values_or_what_a_search_printed() {
        for (text, is_raw, expected) in [
            ("a\r\n\r\n b\r\n", false, &["- a", "-  b"][..]),
            ("{\n \"a\": 1\n}\n", false, &["- {\n \"a\": 1\n}"]),
            (
                "{\"value\": 1}\n{\"key\": \"k\", \"value\": \"v\"}",
                false,
                &["- {\"value\": 1}", "k v"],
            ),
            (r#"{"key": "k", "value": "v"}"#, true, &[r#"- {"key": "k", "value": "v"}"#]),
            (r#"{"key": "k", "value": null}"#, false, &["k -"]),
            (r#"{"key": null, "value": "YQ==", "encoding": "base64"}"#, false, &["- a"]),
        ] {
            assert_eq!(payloads(text, is_raw).unwrap(), expected, "{text}");
        }
        for (text, words) in [
            (" \n", "no message"),
            ("a\n{\"key\": 1, \"value\": 1}", "line 2: `key` is no string"),
            (r#"{"key": null, "value": null, "problem": "masked"}"#, "withheld"),
            (&format!(r#"{{"key": "{MASK}", "value": 1}}"#), "masked"),
        ] {
            assert!(payloads(text, false).unwrap_err().contains(words), "{text}");
        }
    }
}
