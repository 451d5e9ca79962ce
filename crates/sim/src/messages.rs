//! An entry's contents, made up from its number.

use crate::flow::Flow;
use crate::ledgers::position;
use crate::namespace::Part;
use crate::topic::mix;
use base64::Engine;
use pulsarscope_core::internal::http::Response;
use serde_json::{Value, json};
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

fn protobuf_bytes(field: u8, bytes: &[u8]) -> Vec<u8> {
    [&[field << 3 | 2], &*varint(bytes.len() as u64), bytes].concat()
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

/// As the admin API gives it. Every fourth is a batch.
pub fn entry(part: &Part<'_>, flow: &Flow<'_>, number: u64) -> Response {
    let time = humantime::format_rfc3339_millis(
        UNIX_EPOCH + Duration::from_millis(flow.published(number)),
    );
    let mut headers = vec![
        ("message-id", position(part, number as i64).to_string()),
        ("publish-time", time.to_string()),
        ("producer-name", format!("producer-{}", part.hash % 97)),
    ];
    headers.extend(part.topic.has_orders.then(|| {
        (
            "base64-schema-version",
            base64::engine::general_purpose::STANDARD.encode(1_u64.to_be_bytes()),
        )
    }));
    let body = if number % 4 == 3 {
        headers.push(("num-batch-message", BATCH.to_string()));
        let packed = |index| {
            let (key, payload) = message(part, number, index);
            let property = [protobuf_bytes(1, b"source"), protobuf_bytes(2, b"import")].concat();
            let metadata = [
                protobuf_bytes(1, &property),
                protobuf_bytes(2, key.as_bytes()),
                vec![3 << 3],
                varint(payload.len() as u64),
            ]
            .concat();
            [&(metadata.len() as u32).to_be_bytes(), &*metadata, &payload].concat()
        };
        (0..BATCH).flat_map(packed).collect()
    } else {
        let (key, payload) = message(part, number, 0);
        headers
            .extend([("partition-key", key), ("property", json!({"source": "web"}).to_string())]);
        payload
    };
    let headers =
        headers.into_iter().map(|(name, value)| (format!("x-pulsar-{name}"), value)).collect();
    Response {
        content_type: Some("application/octet-stream".to_owned()),
        headers,
        body,
        ..Response::empty(200)
    }
}
