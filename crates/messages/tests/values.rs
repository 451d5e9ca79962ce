#![allow(clippy::unwrap_used)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulsarscope_core::internal::masking::Mask;
use pulsarscope_core::internal::stats::{CursorStats, Position};
use pulsarscope_messages::codec::{Codec, TYPES, Value, protobuf};
use pulsarscope_messages::cursors::Standing;
use pulsarscope_messages::expression::{Expression, equality};
use pulsarscope_messages::filter::{Criteria, Filter, Fit};
use pulsarscope_messages::json;
use pulsarscope_messages::record::Candidate;
use pulsarscope_messages::stored::{Entry, MAX_SIZE};
use pulsarscope_messages::tally::Tally;
use pulsarscope_messages::wire::{self, Command, Content, Frame, Metadata, Property};

fn codec(kind: &str, data: &str) -> Codec {
    let kind = TYPES.iter().position(|own| *own == kind).unwrap() as i32;
    Codec::of(&wire::Schema { data: data.into(), kind, ..Default::default() })
}

fn entry(payload: &str) -> Entry {
    let properties = vec![Property::new("region", "eu")];
    let metadata = Metadata {
        key: Some("k-1".into()),
        properties,
        publish_time: 1_767_600_000_000,
        ..Metadata::default()
    };
    Entry::unpack(Position::EARLIEST, Content { metadata, payload: payload.to_owned().into() })
}

fn matches(payload: &str, mask: &Mask, criteria: Criteria) -> bool {
    let (entry, part) = (entry(payload), "a/b/c-partition-2".parse().unwrap());
    let candidate = Candidate {
        part: &part,
        entry: &entry,
        message: entry.messages.first().unwrap(),
        codec: &Codec::Plain,
        mask,
    };
    Filter::new(criteria).unwrap().matches(candidate, &mut Fit::default())
}

fn holds(payload: &str, expression: &str) -> bool {
    matches(
        payload,
        &Mask::default(),
        Criteria { expression: Some(expression.to_owned()), ..Criteria::default() },
    )
}

#[test]
fn expressions_see_every_name_and_a_missing_field_is_no_match() {
    let order = r#"{"id": 9007199254740993, "total": 2.5, "customer": {"id": 42}, "items": ["tea"], "a b": null}"#;
    for (expression, expected) in [
        (r#"value.customer.id == 42 && properties.region == "eu""#, true),
        ("value.id == 9007199254740993", true),
        ("value.id == 9007199254740992", false),
        ("value.total > 2 && value.customer.id == 42.0", true),
        ("'tea' in value.items && value.items.exists(own, own.startsWith('t'))", true),
        ("value['a b'] == null && has(value.id) && !has(value.none)", true),
        ("value.none == 1", false),
        ("value.none != 1", false),
        ("value.none == 1 || key.matches('^k-[0-9]$')", true),
        ("partition == 2 && event_time == null && producer == ''", true),
        ("publish_time == timestamp('2026-01-05T08:00:00Z')", true),
    ] {
        assert_eq!(holds(order, expression), expected, "{expression}");
    }
    assert!(holds("plain words", "value.contains('words')"));
}

#[test]
fn a_wrong_expression_is_marked_where_it_is_wrong() {
    for (source, at, words) in [
        ("value.a = 1", 8, "compare with =="),
        ("key == 'é' and key", 11, "write &&"),
        ("key == 'é' && region == 1", 14, "`region` is not known"),
        ("value.a == ", 11, "not finished"),
        ("key == 'a", 7, "not closed"),
    ] {
        let mistake = Expression::parse(source).unwrap_err();
        assert!(mistake.at == at && mistake.why.contains(words), "{source}: {mistake:?}");
    }
    for deep in [
        "(".repeat(999),
        "[".repeat(499) + &"]".repeat(499),
        "!".repeat(990) + "key",
        "1+".repeat(499) + "1",
        "k".repeat(1001),
        "key".to_owned() + &".a".repeat(490),
        "key".to_owned() + &"[0]".repeat(330),
    ] {
        assert!(Expression::parse(&deep).is_err() || !holds("{}", &deep));
    }
    assert!(holds("{}", &("1+".repeat(19) + "1 == 20")));
    assert!(holds("{}", &("1==2||".repeat(150) + "true")));
}

#[test]
fn a_masked_field_is_hidden_wherever_it_is_and_what_has_no_fields_is_withheld() {
    let mask = Mask { fields: vec!["card.number".to_owned()], ..Mask::default() };
    let finds = |payload, text: &str| {
        matches(payload, &mask, Criteria { text: Some(text.to_owned()), ..Criteria::default() })
    };
    for payload in [
        r#"{"card": {"number": "4111"}}"#,
        r#"{"orders": [{"Card": {"number": [4111]}}]}"#,
        r#"{"card.number": 4111}"#,
        r#"{"c\u0061rd": {"number": 1, "number": 4111}}"#,
        r#"{"inner": "{\"card\": {\"number\": 4111}}"}"#,
        r#"{"card": {"number": 4111}"#,
        "4111",
    ] {
        assert!(!finds(payload, "4111"), "{payload}");
    }
    assert!(finds(r#"{"number": 4111}"#, "4111"));
}

#[test]
fn logical_types_read_as_people_write_them_and_back() {
    for (kind, logical, value) in [
        ("int", r#""date""#, r#""1969-12-31""#),
        ("int", r#""time-millis""#, r#""08:00:00.123""#),
        ("long", r#""timestamp-micros""#, r#""2026-01-05T08:00:00.123456Z""#),
        ("bytes", r#""decimal", "precision": 30, "scale": 2"#, "-12345678901234567890.05"),
    ] {
        let codec = codec("AVRO", &format!(r#"{{"type": "{kind}", "logicalType": {logical}}}"#));
        assert_eq!(
            codec.decode(&codec.encode(value).unwrap().payload, None, None),
            Value::Json(value.into())
        );
    }
}

#[test]
fn a_proto_file_decodes_and_its_mistakes_are_named() {
    let source = "\u{feff}syntax = \"proto3\";\r\nmessage A { int64 id = 1; B b = 2; }\r\nmessage B { string name = 1; }";
    let codec = Codec::Protobuf(protobuf::of_file(source.as_bytes(), "A").unwrap());
    let value = r#"{"id":9007199254740993,"b":{"name":"é"}}"#;
    assert_eq!(
        codec.decode(&codec.encode(value).unwrap().payload, None, None),
        Value::Json(value.into())
    );
    assert!(protobuf::of_file(source.as_bytes(), "").unwrap_err().contains("one of A and B"));
    assert!(protobuf::of_file(b"message A {\n int64 = 1; }", "").unwrap_err().contains("at 2:"));
    assert!(
        protobuf::of_file(b"syntax = \"proto3\"; import \"Cargo.toml\";", "")
            .unwrap_err()
            .contains("not found")
    );
}

#[test]
fn a_message_that_claims_to_be_huge_is_not_decompressed() {
    let metadata =
        Metadata { compression: 1, uncompressed_size: MAX_SIZE as u32 + 1, ..Metadata::default() };
    let entry = Entry::unpack(Position::EARLIEST, Content { metadata, payload: "a".into() });
    assert!(entry.problem.unwrap().contains("over the limit of 16 MiB"));
}

#[test]
fn a_subscription_stands_by_its_cursor_and_its_single_acknowledgements() {
    let cursor = CursorStats {
        mark_delete_position: Some("3:1".to_owned()),
        read_position: Some("3:8".to_owned()),
        individually_deleted_messages: "[(3:2..3:4],(3:5..3:6]]".to_owned(),
        ..CursorStats::default()
    };
    let letter = |entry| match Standing::of(
        &cursor,
        Position { ledger: 3, entry },
        if entry == 7 { 2 } else { 1 },
    ) {
        Standing::Acknowledged => 'a',
        Standing::Outstanding => 'o',
        Standing::NotKnown => '?',
        Standing::Waiting => 'w',
    };
    assert_eq!(String::from_iter((0..10).map(letter)), "aaoaaoa?ww");
}

#[test]
fn a_hot_value_is_found_among_more_than_are_kept() {
    let mut tally = Tally::default();
    (0..100_000).for_each(|number| {
        tally.add(if number % 50 == 0 { "hot".to_owned() } else { number.to_string() })
    });
    assert_eq!((tally.top(1), tally.distinct()), (vec![("hot", 2000)], None));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_frame_is_whole_however_its_bytes_arrive(payload: Vec<u8>, key: String, step in 1..40_usize) {
        let content = Content { metadata: Metadata { key: Some(key.into()), ..Metadata::default() }, payload: payload.into() };
        let bytes = Frame::encode(&Command::Publish(wire::Publish::default()), Some(&content)).repeat(2);
        let (mut buffer, mut taken) = (bytes::BytesMut::new(), Vec::new());
        for piece in bytes.chunks(step) {
            buffer.extend_from_slice(piece);
            while let Some(frame) = Frame::take(&mut buffer).unwrap() {
                taken.push(Content::parse(&frame.rest).unwrap());
            }
        }
        prop_assert_eq!(taken, [content.clone(), content]);
    }

    #[test]
    fn a_click_on_a_value_finds_its_message(name: String, text: String, number: i64, large: u64) {
        for value in [json::quoted(&text), number.to_string(), large.to_string()] {
            let expression = equality(&json::field_path("value", &name), &value);
            prop_assert!(holds(&json::object([(&name, &value)]), &expression), "{}", expression);
        }
    }
}
