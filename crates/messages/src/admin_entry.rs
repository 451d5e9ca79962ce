//! An entry as the admin API gives it, taken apart into its messages.

use crate::batch;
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

/// Why an entry's payload is no whole message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caveat {
    Marker,
    Encrypted,
    /// Counted from 0.
    Chunk {
        index: usize,
        of: Option<usize>,
    },
    DamagedBatch(&'static str),
    /// The broker did not give the entry at all.
    Unread,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub published: Option<String>,
    /// Of a message outside a batch.
    pub event_time: Option<String>,
    pub producer: Option<String>,
    pub deliver_at: Option<String>,
    pub schema_version: Option<u64>,
    /// How many messages it holds if it is a batch, even one that cannot be unpacked.
    pub batch_size: Option<usize>,
    /// Its transaction was aborted, so no consumer gets it.
    pub aborted: bool,
    /// Its key or properties came as HTTP headers, which lose every character beyond Latin-1.
    pub lossy: bool,
    pub caveat: Option<Caveat>,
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
        let number = |name| header(name).and_then(|text| text.parse().ok());
        let is_encrypted = is_set("is-encrypted") || header("base64-encryption-keys").is_some();
        let mut caveat = match (header("marker-type"), number("chunk-id")) {
            (Some(_), _) => Some(Caveat::Marker),
            _ if is_encrypted => Some(Caveat::Encrypted),
            (_, Some(index)) => Some(Caveat::Chunk { index, of: number("num-chunks-from-msg") }),
            _ => None,
        };
        let batch = header("num-batch-message")
            .filter(|_| caveat.is_none())
            .map(|count| unbatched(body, count));
        let unpacked = batch.transpose().unwrap_or_else(|problem| {
            caveat = Some(Caveat::DamagedBatch(problem));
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
        let is_single = unpacked.is_none();
        let messages = unpacked.unwrap_or_else(|| vec![single()]);
        let has_text = |message: &Message| {
            !message.properties.is_empty()
                || (message.key.is_some() && !is_set("partition-key-b64-encoded"))
        };
        Self {
            published: header("publish-time").map(str::to_owned),
            event_time: header("event-time").filter(|_| is_single).map(str::to_owned),
            batch_size: number("num-batch-message"),
            aborted: is_set("txn-aborted"),
            lossy: is_single && messages.iter().any(has_text),
            producer: header("producer-name").map(str::to_owned),
            deliver_at: header("deliver-at-time").map(str::to_owned),
            schema_version: version.and_then(|bytes| bytes.try_into().ok()).map(u64::from_be_bytes),
            messages,
            caveat,
        }
    }
}

impl Caveat {
    /// What stands in for a payload that would tell a reader nothing.
    pub fn label(self, batch_size: Option<usize>) -> Option<String> {
        match (self, batch_size) {
            (Self::Encrypted, Some(size @ 2..)) => {
                Some(format!("Encrypted batch of {size} messages"))
            }
            (Self::Encrypted, _) => Some("Encrypted".to_owned()),
            (Self::Unread, _) => Some("Not read".to_owned()),
            _ => None,
        }
    }
}

/// It completes "This is ...".
impl std::fmt::Display for Caveat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Marker => f.write_str("a marker that Pulsar wrote for itself"),
            Self::Encrypted => f.write_str(
                "encrypted by its producer, so only a consumer with the key can read it",
            ),
            Self::Chunk { index, of: Some(all) } => {
                write!(f, "chunk {} of the {all} of a larger message", index.saturating_add(1))
            }
            Self::Chunk { .. } => f.write_str("a chunk of a larger message"),
            Self::DamagedBatch(why) => write!(f, "a batch that cannot be unpacked, since {why}"),
            Self::Unread => f.write_str("an entry that the broker failed to give"),
        }
    }
}

fn unbatched(body: &[u8], count: &str) -> Result<Vec<Message>, &'static str> {
    let count = count.parse().map_err(|_| "its size is no number")?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let message = |own: crate::stored::Message| Message {
        index: own.index,
        key: own.key.map(|key| key_bytes(&key, own.is_key_in_base64)),
        properties: own.properties.iter().map(|it| (text(&it.key), text(&it.value))).collect(),
        payload: own.payload.map(Vec::from),
        event_time_ms: own.event_time,
    };
    Ok(batch::unpack(body.to_vec().into(), count)?.into_iter().map(message).collect())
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
    // The broker adds these to a chunk's properties.
    let is_added = |name: &str| {
        ["x-pulsar-property-total-chunks", "x-pulsar-property-chunk-id"].contains(&name)
    };
    headers.iter().filter(|(name, _)| !is_added(name)).filter_map(own).flatten().collect()
}
