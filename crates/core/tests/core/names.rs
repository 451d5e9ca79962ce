use proptest::prelude::*;
use pulsarscope_core::internal::http::{decode, encode};
use pulsarscope_core::internal::topic_hash;
use pulsarscope_core::{BundleRange, Bundles, NamespaceName, TopicName};

#[test]
fn topic_names_are_completed_as_pulsar_does() {
    for (given, full, namespace, partition) in [
        ("orders", "persistent://public/default/orders", "public/default", None),
        ("a/b/c d+%", "persistent://a/b/c d+%", "a/b", None),
        (
            "non-persistent://a/b/c-partition-12",
            "non-persistent://a/b/c-partition-12",
            "a/b",
            Some(12),
        ),
        ("persistent://a/b/c-partition-01", "persistent://a/b/c-partition-01", "a/b", None),
        ("persistent://a/b/c-partition-1-DLQ", "persistent://a/b/c-partition-1-DLQ", "a/b", None),
        (
            "persistent://a/global/b/c/d-partition-0",
            "persistent://a/global/b/c/d-partition-0",
            "a/global/b",
            Some(0),
        ),
    ] {
        let topic: TopicName = given.parse().unwrap();
        assert_eq!(
            (topic.to_string().as_str(), topic.namespace().as_str(), topic.partition_index()),
            (full, namespace, partition)
        );
    }
}

#[test]
fn malformed_names_say_what_is_wrong() {
    for (given, cause) in [
        ("", "blank"),
        ("a/b", "write it as"),
        ("a/b/c/d", "write it as"),
        ("persistent://a/b", "write it as"),
        ("persistent://a/b/ ", "blank"),
        ("persistent://a b/c/d", "the tenant contains ' '"),
        ("persistent://a//d", "the namespace is empty"),
        ("queue://a/b/c", "`queue://`"),
        ("segment://a/b/c", "a segment's name ends like"),
        ("segment://a/b/c/7fff-0000-1", "a segment's name ends like"),
    ] {
        let error = given.parse::<TopicName>().unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(&format!("`{given}`")), "{error}");
    }
    assert!("shop".parse::<NamespaceName>().unwrap_err().to_string().contains("tenant/namespace"));
    for range in ["0x0", "0x2_0x1", "0x0_0x100000000", "0x+1_0x2", "1_2"] {
        assert!(range.parse::<BundleRange>().is_err(), "{range}");
    }
}

#[test]
fn system_names_are_recognised() {
    for (name, system) in [
        ("a/b/__change_events-partition-0", true),
        ("a/b/t-sub__transaction_pending_ack", true),
        ("a/b/__mine", false),
        ("pulsar/system/anything", true),
        ("pulsar/host:8080/healthcheck", true),
        ("persistent://sla-monitor/east/host:8080/t", true),
        ("pulsar/ours/t", false),
    ] {
        assert_eq!(name.parse::<TopicName>().unwrap().is_system(), system, "{name}");
    }
}

/// The bundles are those that real brokers gave these topics.
#[test]
fn topics_hash_into_the_bundles_that_brokers_chose() {
    for (name, count, range) in [
        ("persistent://public/default/test-get-topic-bundle-range", 4, "0xc0000000_0xffffffff"),
        ("persistent://public/functions/metadata", 4, "0x40000000_0x80000000"),
        ("persistent://items/global/items/items-partition-7", 10, "0x33333332_0x4ccccccb"),
    ] {
        assert_eq!(Bundles::even(count).range_of(&name.parse().unwrap()).to_string(), range);
    }
    assert_eq!(topic_hash("non-persistent://public/default/my-topic"), 0x831e_214a);
}

#[test]
fn boundaries_must_cover_the_range() {
    for boundaries in [
        r#"[]"#,
        r#"["0x00000000"]"#,
        r#"["0x00000001","0xffffffff"]"#,
        r#"["0x00000000","0x00000000","0xffffffff"]"#,
    ] {
        assert!(
            serde_json::from_str::<Bundles>(&format!(r#"{{"boundaries":{boundaries}}}"#)).is_err(),
            "{boundaries}"
        );
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_hash_is_in_exactly_one_bundle(count in 1..200_u32, cuts: Vec<u32>, hash in prop_oneof![any::<u32>(), Just(0), Just(u32::MAX), Just(1 << 31)]) {
        let mut bundles = Bundles::even(count);
        cuts.into_iter().for_each(|cut| bundles.split_at(cut));
        let holding: Vec<_> = bundles.ranges().filter(|range| range.contains(hash)).collect();
        prop_assert_eq!(holding, [bundles.range_at(hash)]);
        prop_assert_eq!(bundles.range_at(hash).to_string().parse::<BundleRange>().unwrap(), bundles.range_at(hash));
    }

    #[test]
    fn a_name_that_parses_survives_printing(text in "((non-)?persistent://)?([a-c/: é]|-partition-[0-9]){0,12}") {
        if let Ok(topic) = text.parse::<TopicName>() {
            prop_assert_eq!(topic.to_string().parse::<TopicName>().unwrap(), topic.clone());
            prop_assert_eq!(topic.partition(3).partition_index(), Some(3));
        }
    }

    #[test]
    fn any_text_is_one_path_segment(text: String) {
        prop_assert!(encode(&text).bytes().all(|b| b.is_ascii_alphanumeric() || b"-._~%".contains(&b)));
        prop_assert_eq!(decode(&encode(&text)), Some(text));
    }
}
