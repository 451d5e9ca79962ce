use pulsarscope_core::internal::stats::{InternalStats, Position};
use pulsarscope_core::internal::text::indented_json;
use pulsarscope_messages::{Caveat, Entry, avro};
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

#[test]
fn headers_tell_the_event_time_and_what_they_may_have_lost() {
    let single = entry(&[("partition-key", "-7"), ("event-time", "2026-01-05T08:00:00Z")], b"");
    assert!(single.lossy && single.event_time.as_deref() == Some("2026-01-05T08:00:00Z"));
    let binary = [("partition-key", "5a6i"), ("partition-key-b64-encoded", "true")];
    let batch = [("partition-key", "-7"), ("num-batch-message", "2")];
    assert!(!entry(&binary, b"").lossy && !entry(&batch, BATCH).lossy && !entry(&[], b"").lossy);

    let encrypted = entry(&[("is-encrypted", "true"), ("num-batch-message", "5")], b"\xff");
    let label = encrypted.caveat.and_then(|caveat| caveat.label(encrypted.batch_size));
    assert_eq!(label.as_deref(), Some("Encrypted batch of 5 messages"));

    let added = [("property-total-chunks", "3"), ("property-chunk-id", "1")];
    let chunk = entry(&[added[0], added[1], ("chunk-id", "1"), ("num-chunks-from-msg", "3")], b"");
    assert_eq!(chunk.caveat, Some(Caveat::Chunk { index: 1, of: Some(3) }));
    assert_eq!(chunk.messages[0].properties, []);
}

#[test]
fn avro_dates_and_times_read_as_such() {
    for (kind, number, shown) in [
        ("date", 20_458_i64, r#""2026-01-05""#),
        ("date", 11_016, r#""2000-02-29""#),
        ("date", -25_508, r#""1900-03-01""#),
        ("date", -719_162, r#""0001-01-01""#),
        ("date", 2_932_896, r#""9999-12-31""#),
        ("time-millis", 28_800_001, r#""08:00:00.001""#),
        ("time-micros", 86_399_999_999, r#""23:59:59.999999""#),
        ("timestamp-millis", 1_767_600_000_000, r#""2026-01-05T08:00:00.000Z""#),
        ("timestamp-millis", -1, r#""1969-12-31T23:59:59.999Z""#),
        ("timestamp-micros", 1_767_600_000_000_007, r#""2026-01-05T08:00:00.000007Z""#),
        ("timestamp-nanos", i64::MIN, r#""1677-09-21T00:12:43.145224192Z""#),
        ("local-timestamp-millis", 1_767_600_000_000, r#""2026-01-05T08:00:00.000""#),
        // What is no moment stays a number.
        ("date", 2_932_897, "2932897"),
        ("date", i64::MAX, "9223372036854775807"),
        ("timestamp-millis", i64::MAX, "9223372036854775807"),
        ("time-millis", 86_400_000, "86400000"),
        ("unknown", 1, "1"),
    ] {
        let (mut zigzag, mut bytes) = ((number << 1 ^ number >> 63) as u64, Vec::new());
        while zigzag >= 0x80 {
            bytes.push(zigzag as u8 | 0x80);
            zigzag >>= 7;
        }
        bytes.push(zigzag as u8);
        let schema = json!({"type": "long", "logicalType": kind});
        assert_eq!(avro::decode(&schema, &bytes).as_deref(), Ok(shown), "{kind} {number}");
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
