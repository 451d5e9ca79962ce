use crate::{map, minute, seeded};
use proptest::prelude::*;
use pulsarscope_history::{DAY, History, differences};

#[test]
fn after_two_days_a_map_is_left_for_each_hour_and_after_moves() {
    let history = History::default();
    for number in 0..90 {
        let (owners, moved_at) = if number < 20 { ("11", 0) } else { ("12", minute(20)) };
        history.add_map(minute(number), &map("12", owners), moved_at);
    }
    let kept = |number| history.map_at(minute(number) + 5, |_| true).map(|(at, _)| at);
    assert_eq!([19, 59, 89].map(kept), [19, 59, 89].map(|own| Some(minute(own))));
    history.add_figures(minute(0) + 3 * DAY, &[]);
    assert_eq!([19, 59, 89].map(kept), [0, 20, 60].map(|own| Some(minute(own))));
    assert_eq!(
        (history.map_at(minute(0) - 1, |_| true), history.begins_at()),
        (None, Some(minute(0)))
    );
}

#[test]
fn a_map_has_nothing_of_a_namespace_that_is_not_wanted() {
    let history = History::default();
    history.add_map(minute(0), &map("12", "1122"), 0);
    let (_, cut) = history.map_at(minute(0), |_| false).unwrap();
    assert!(cut.namespaces.is_empty());
    assert!(cut.brokers.iter().all(|own| own.bundles == 0 && own.load == Some(Default::default())));
}

#[test]
fn maps_differ_by_owner_and_not_by_a_broker_s_place_in_the_list() {
    let (before, after, split) = (map("123", "123-"), map("13", "1133"), map("123", "11223-3-"));
    let ranges = |other| {
        Vec::from_iter(differences([&before, other]).iter().map(|own| own.range.lower() >> 28))
    };
    assert_eq!(ranges(&after), [4, 12]);
    assert_eq!(ranges(&split).len(), 12);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_map_comes_back_as_it_was(owners in "[123?-]{1,40}") {
        let (history, map) = (History::default(), map("123", &owners));
        history.add_map(minute(0), &map, 0);
        prop_assert_eq!(history.map_at(minute(9), |_| true), Some((minute(0), map)));
    }
}
