//! An entry's contents, made up from its number.

use crate::flow::Flow;
use crate::ledgers::position;
use crate::namespace::Part;
use crate::topic::mix;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pulsarscope_core::internal::dead_letters::{Origin, REAL_TOPIC, RETRY_COUNT, possible_origins};
use pulsarscope_core::internal::http::Response;
use pulsarscope_messages::wire::{self, Content, Metadata, Property, SingleMetadata};
use serde_json::{Map, Value, json};
use std::time::{Duration, UNIX_EPOCH};

const BATCH: u32 = 3;
const CURRENCIES: [&str; 3] = ["EUR", "USD", "GBP"];

/// The versions of an order. Messages are written with the second.
pub fn order_schemas(now: u64) -> Vec<Value> {
    let mut fields = vec![
        r#"{"name":"orderId","type":"long"}"#,
        r#"{"name":"customer","type":"string"}"#,
        r#"{"name":"totalCents","type":"int"}"#,
    ];
    let mut version = |number: u64, more| {
        fields.extend(more);
        let data = format!(
            r#"{{"type":"record","name":"Order","namespace":"example.shop","fields":[{}]}}"#,
            fields.join(",")
        );
        json!({"version": number, "type": "AVRO", "timestamp": now.saturating_sub((2 - number) * 30 * 86_400_000), "data": data, "properties": {}})
    };
    vec![
        version(0, None),
        version(1, Some(r#"{"name":"currency","type":"string","default":"EUR"}"#)),
    ]
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

fn avro_string(text: &str) -> Vec<u8> {
    [varint(text.len() as u64 * 2), text.into()].concat()
}

/// A key and a payload.
fn message(part: &Part<'_>, entry: u64, index: u32) -> (String, Vec<u8>) {
    let (chance, number) = (
        mix(part.hash ^ (entry as u32).wrapping_mul(BATCH).wrapping_add(index)),
        entry * u64::from(BATCH) + u64::from(index),
    );
    let key =
        format!("{}-{}", if part.topic.has_orders { "customer" } else { "key" }, chance % 5000);
    let currency = CURRENCIES.get(chance as usize % CURRENCIES.len()).unwrap_or(&"");
    let payload = match part.topic.has_orders {
        true => [varint(number * 2), avro_string(&key), varint(u64::from(chance >> 18) * 2), avro_string(currency)].concat(),
        false if part.topic.message_size > 100_000.0 => (0..256).map(|offset| mix(chance ^ offset) as u8).collect(),
        false => json!({"event": part.name.base().local_name(), "sequence": number, "value": chance >> 22}).to_string().into_bytes(),
    };
    (key, payload)
}

/// What a client of Pulsar would have sent for it. Every fourth is a batch, but for dead letters.
pub fn content(part: &Part<'_>, flow: &Flow<'_>, number: u64) -> Content {
    let made_up = match flow.origin(number) {
        Ok(sent) => return sent.content.clone(),
        Err(made_up) => made_up,
    };
    let metadata = Metadata {
        producer: format!("producer-{}", part.hash % 97).into(),
        publish_time: flow.published(number),
        schema_version: part.topic.has_orders.then(|| wire::version_bytes(1)),
        ..Metadata::default()
    };
    let origin = possible_origins(&part.name).pop();
    if made_up % 4 == 3 && origin.is_none() {
        let single = |index| {
            let (key, payload) = message(part, made_up, index);
            let properties = vec![Property::new("source", "import")];
            (
                SingleMetadata { properties, key: Some(key.into()), ..SingleMetadata::default() },
                payload,
            )
        };
        let payload = wire::batch((0..BATCH).map(single));
        return Content { metadata: Metadata { batch_size: Some(BATCH), ..metadata }, payload };
    }
    let (key, payload) = message(part, made_up, 0);
    let mut properties = vec![Property::new("source", "web")];
    if let Some(Origin { topic, subscription }) = origin {
        // Most have failed on one partition.
        let index = [5, 5, 2, 5, 7].into_iter().nth(made_up as usize % 5).unwrap_or(0);
        properties.push(Property::new(REAL_TOPIC, &topic.partition(index).to_string()));
        properties.extend([
            Property::new("REAL_SUBSCRIPTION", &subscription),
            Property::new(RETRY_COUNT, "3"),
        ]);
    }
    Content {
        metadata: Metadata { key: Some(key.into()), properties, ..metadata },
        payload: payload.into(),
    }
}

/// As the admin API gives it.
pub fn entry(part: &Part<'_>, flow: &Flow<'_>, number: u64) -> Response {
    let Content { metadata, payload } = content(part, flow, number);
    let time =
        humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(metadata.publish_time));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let properties = Map::from_iter(
        metadata.properties.iter().map(|own| (text(&own.key), text(&own.value).into())),
    );
    let headers = [
        ("message-id", Some(position(part, number as i64).to_string())),
        ("publish-time", Some(time.to_string())),
        ("producer-name", Some(text(&metadata.producer))),
        ("base64-schema-version", metadata.schema_version.map(|own| STANDARD.encode(own))),
        ("num-batch-message", metadata.batch_size.map(|size| size.to_string())),
        ("partition-key", metadata.key.as_deref().map(text)),
        ("property", (!properties.is_empty()).then(|| json!(properties).to_string())),
    ];
    let headers =
        headers.into_iter().filter_map(|(name, value)| Some((format!("x-pulsar-{name}"), value?)));
    Response {
        content_type: Some("application/octet-stream".to_owned()),
        headers: headers.collect(),
        body: payload.into(),
        ..Response::empty(200)
    }
}
