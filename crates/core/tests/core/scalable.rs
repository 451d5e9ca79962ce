use proptest::prelude::*;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::scalable::KeyRange;

#[test]
fn a_segment_belongs_to_its_topic_and_is_no_partition() {
    for (name, base, number) in [
        ("topic://a/b/flow", "topic://a/b/flow", None),
        ("topic://a/b/flow-partition-1", "topic://a/b/flow-partition-1", None),
        ("segment://a/b/flow/8000-ffff-12", "topic://a/b/flow", Some(12)),
    ] {
        let topic: TopicName = name.parse().unwrap();
        assert_eq!((topic.to_string(), topic.base().to_string()), (name.into(), base.into()));
        assert_eq!((topic.part_number(), topic.partition_index()), (number, None));
        assert!(
            topic.is_scalable() && topic.is_persistent() && topic.namespace().as_str() == "a/b"
        );
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn halves_join_again_and_name_segments(ends: [u16; 2], id: u32) {
        let keys = KeyRange { start: ends[0].min(ends[1]), end: ends[0].max(ends[1]) };
        let segment = "topic://a/b/flow".parse::<TopicName>().unwrap().segment(keys, id);
        prop_assert_eq!(segment.to_string().parse(), Ok(segment));
        match keys.halves() {
            Some([low, high]) => prop_assert_eq!((high.joined(low), low.joined(low)), (Some(keys), None)),
            None => prop_assert_eq!(keys.start, keys.end),
        }
    }
}
