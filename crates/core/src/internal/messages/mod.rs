//! An entry as the admin API gives it, taken apart into its messages.

pub mod avro;
mod batch;
mod reader;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    /// Its place in a batch.
    pub index: Option<usize>,
    pub key: Option<Vec<u8>>,
    pub properties: Vec<(String, String)>,
    /// `None` for a null value, which deletes its key in a compacted topic.
    pub payload: Option<Vec<u8>>,
    pub event_time_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub published: Option<String>,
    pub producer: Option<String>,
    pub deliver_at: Option<String>,
    pub schema_version: Option<u64>,
    /// Why its payload is no whole message, or could not be unpacked.
    pub caveat: Option<String>,
    pub messages: Vec<Message>,
}

impl Entry {
    /// `headers` have lower-case names.
    pub fn read(headers: &[(String, String)], body: &[u8]) -> Self {
        let header = |name: &str| {
            let own = headers.iter().find(|(key, _)| key.strip_prefix("x-pulsar-") == Some(name));
            own.map(|(_, value)| value.as_str())
        };
        let is_set = |name| header(name) == Some("true");
        let mut caveat = match (header("marker-type"), header("chunk-id")) {
            (Some(_), _) => Some("a marker that Pulsar wrote for itself".to_owned()),
            _ if is_set("is-encrypted") => Some("encrypted by its producer".to_owned()),
            (_, Some(chunk)) => Some(format!("chunk {chunk} of a larger message")),
            _ => None,
        };
        let batch = header("num-batch-message")
            .filter(|_| caveat.is_none())
            .map(|count| batch::unpack(body, count.parse().map_err(|_| "its size is no number")?));
        let unpacked = batch.transpose().unwrap_or_else(|problem| {
            caveat = Some(format!("a batch that cannot be unpacked, since {problem}"));
            None
        });
        let single = || Message {
            key: header("partition-key")
                .filter(|_| !is_set("null-partition-key"))
                .map(|text| key_bytes(text.as_bytes(), is_set("partition-key-b64-encoded"))),
            properties: properties(headers),
            payload: (!is_set("null-value")).then(|| body.to_vec()),
            ..Message::default()
        };
        let version = header("base64-schema-version").and_then(|text| STANDARD.decode(text).ok());
        Self {
            published: header("publish-time").map(str::to_owned),
            producer: header("producer-name").map(str::to_owned),
            deliver_at: header("deliver-at-time").map(str::to_owned),
            schema_version: version.and_then(|bytes| bytes.try_into().ok()).map(u64::from_be_bytes),
            messages: unpacked.unwrap_or_else(|| vec![single()]),
            caveat,
        }
    }
}

fn key_bytes(key: &[u8], in_base64: bool) -> Vec<u8> {
    STANDARD.decode(key).ok().filter(|_| in_base64).unwrap_or_else(|| key.to_vec())
}

/// From 4.0 they come as one JSON object, and before as a header each.
fn properties(headers: &[(String, String)]) -> Vec<(String, String)> {
    let own = |(name, value): &(String, String)| match name.strip_prefix("x-pulsar-property")? {
        "" => serde_json::from_str::<BTreeMap<String, String>>(value).ok(),
        rest => Some([(rest.strip_prefix('-')?.to_owned(), value.clone())].into()),
    };
    let all = headers.iter().filter_map(own).flatten();
    // The broker adds these to a chunk's properties.
    all.filter(|(name, _)| !name.eq_ignore_ascii_case("total-chunks")).collect()
}
