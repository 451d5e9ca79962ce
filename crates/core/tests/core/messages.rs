use pulsarscope_core::internal::messages::{Entry, avro};
use pulsarscope_core::internal::stats::{InternalStats, Position};
use pulsarscope_core::internal::text::indented_json;
use serde_json::json;

fn entry(headers: &[(&str, &str)], body: &[u8]) -> Entry {
    Entry::read(
        &headers
            .iter()
            .map(|(name, value)| (format!("x-pulsar-{name}"), (*value).to_owned()))
            .collect::<Vec<_>>(),
        body,
    )
}

const BATCH: &[u8] =
    b"\0\0\0\x0d\x0a\x06\x0a\x01a\x12\x01b\x12\x01k\x18\x02hi\0\0\0\x04\x18\x00\x48\x01";

#[test]
fn a_batch_is_unpacked_and_a_damaged_one_is_shown_whole() {
    let messages = entry(&[("num-batch-message", "2")], BATCH).messages;
    assert_eq!(
        (messages[0].key.as_deref(), messages[0].payload.as_deref()),
        (Some(&b"k"[..]), Some(&b"hi"[..]))
    );
    assert_eq!(messages[0].properties, [("a".to_owned(), "b".to_owned())]);
    assert_eq!((messages[1].index, &messages[1].payload), (Some(1), &None));
    for headers in [
        [("num-batch-message", "3")],
        [("num-batch-message", "x")],
        [("is-encrypted", "true")],
        [("chunk-id", "0")],
    ] {
        let entry = entry(&headers, BATCH);
        assert!(
            entry.caveat.is_some() && entry.messages[0].payload.as_deref() == Some(BATCH),
            "{headers:?}"
        );
    }
}

#[test]
fn properties_are_read_in_the_old_form_and_the_new() {
    for header in [("property-a", "b"), ("property", r#"{"a":"b"}"#)] {
        assert_eq!(
            entry(&[header], b"").messages[0].properties,
            [("a".to_owned(), "b".to_owned())]
        );
    }
}

/// The encodings are those of Avro's specification.
#[test]
fn avro_is_decoded_exactly() {
    let list = json!({"type": "record", "name": "a.L", "fields": [{"name": "z", "type": "int"}, {"name": "next", "type": ["null", "L"]}]});
    for (schema, bytes, decoded) in [
        (
            json!("long"),
            &b"\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"[..],
            Ok("9223372036854775807"),
        ),
        (json!("int"), b"\x7f", Ok("-64")),
        (json!("string"), b"\x04\"<", Ok(r#""\"<""#)),
        (json!("double"), b"\0\0\0\0\0\0\xf8\x7f", Ok("\"NaN\"")),
        (json!({"type": "array", "items": "long"}), b"\x03\x04\x06\x36\x00", Ok("[3,27]")),
        (json!({"type": "map", "values": "boolean"}), b"\x02\x02k\x01\x00", Ok(r#"{"k":true}"#)),
        (json!({"type": "enum", "name": "E", "symbols": ["A", "B"]}), b"\x02", Ok("\"B\"")),
        (json!({"type": "bytes", "logicalType": "decimal", "scale": 3}), b"\x02\xfb", Ok("-0.005")),
        (list.clone(), b"\x02\x02\x04\x00", Ok(r#"{"z":1,"next":{"z":2,"next":null}}"#)),
        (list, &[2; 400], Err("it is nested too deeply")),
        (
            json!({"type": "array", "items": "null"}),
            b"\xfe\xff\xff\xff\x0f",
            Err("it is too large to show"),
        ),
        (json!("int"), b"\x02\x02", Err("bytes are left over")),
    ] {
        assert_eq!(avro::decode(&schema, bytes), decoded.map(str::to_owned), "{schema}");
    }
}

#[test]
fn indenting_keeps_order_and_digits() {
    let indented = indented_json(r#"{"z":12345678901234567890123,"a":[],"s":"{\","}"#).unwrap();
    assert_eq!(
        indented,
        "{\n  \"z\": 12345678901234567890123,\n  \"a\": [],\n  \"s\": \"{\\\",\"\n}"
    );
}

#[test]
fn entries_are_counted_across_ledgers_with_64_bit_ids() {
    const BIG: i64 = 9_007_199_254_740_993;
    let ledgers = json!([{"ledgerId": 5, "entries": 2}, {"ledgerId": 6, "entries": 0}, {"ledgerId": BIG, "entries": 0}]);
    let stats: InternalStats = serde_json::from_value(
        json!({"lastConfirmedEntry": format!("{BIG}:0"), "ledgers": ledgers}),
    )
    .unwrap();
    let all = [(5, 0), (5, 1), (BIG, 0)].map(|(ledger, entry)| Position { ledger, entry });
    assert!(stats.entries_from(Position::EARLIEST).eq(all));
    assert!(stats.entries_from(all[1].next()).eq([all[2]]));
    assert!(stats.entries_before(Position::LATEST).eq(all.into_iter().rev()));
}
