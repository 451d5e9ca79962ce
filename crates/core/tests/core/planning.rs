use proptest::collection::vec;
use proptest::prelude::*;
use pulsarscope_core::internal::isolation::Isolation;
use pulsarscope_core::internal::planner::{Board, Choice, Group, Piece, drain, rebalance, spread};
use pulsarscope_core::internal::split::{self, Advice, Algorithm, Member, Thresholds};
use pulsarscope_core::internal::{probe, topic_hash};
use pulsarscope_core::{BundleRange, NamespaceName};
use serde_json::json;
use std::collections::BTreeSet;

fn boards() -> impl Strategy<Value = Board> {
    (1..7_usize).prop_flat_map(|brokers| {
        let piece = (proptest::option::of(0..brokers), 1..100_u32, proptest::bool::weighted(0.8))
            .prop_map(|(owner, weight, selected)| Piece { owner, weight: weight.into(), selected });
        let allowed = proptest::sample::subsequence(Vec::from_iter(0..brokers), 0..=brokers);
        let group =
            (allowed, vec(piece, 1..24)).prop_map(|(allowed, bundles)| Group { allowed, bundles });
        vec(group, 1..6).prop_map(move |namespaces| Board { brokers, namespaces })
    })
}

/// One namespace that may go anywhere.
fn single(brokers: usize, bundles: impl IntoIterator<Item = (Option<usize>, f64)>) -> Board {
    let bundles =
        bundles.into_iter().map(|(owner, weight)| Piece { owner, weight, selected: true });
    Board {
        brokers,
        namespaces: vec![Group { allowed: (0..brokers).collect(), bundles: bundles.collect() }],
    }
}

/// Also checks what holds for every plan.
fn carried_out(board: &Board, choices: &[Choice]) -> Board {
    let mut after = board.clone();
    let mut seen = BTreeSet::new();
    for choice in choices {
        let group = &mut after.namespaces[choice.namespace];
        let piece = &mut group.bundles[choice.bundle];
        assert!(piece.selected && seen.insert((choice.namespace, choice.bundle)));
        if let Some(to) = choice.to {
            assert!(group.allowed.contains(&to) && piece.owner != Some(to));
            piece.owner = Some(to);
        }
    }
    after
}

fn totals(board: &Board) -> Vec<f64> {
    let pieces = || board.namespaces.iter().flat_map(|group| &group.bundles);
    (0..board.brokers)
        .map(|broker| {
            pieces().filter(|piece| piece.owner == Some(broker)).map(|piece| piece.weight).sum()
        })
        .collect()
}

fn width(totals: &[f64]) -> f64 {
    totals.iter().copied().fold(f64::MIN, f64::max)
        - totals.iter().copied().fold(f64::MAX, f64::min)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn spreading_places_what_is_unowned_and_evens_out_each_namespace(board in boards()) {
        let choices = spread(&board);
        let after = carried_out(&board, &choices);
        for (index, (old, new)) in board.namespaces.iter().zip(&after.namespaces).enumerate() {
            for (old_piece, new_piece) in old.bundles.iter().zip(&new.bundles) {
                match old_piece.owner {
                    Some(_) => prop_assert_eq!(new_piece.owner, old_piece.owner),
                    None => prop_assert_eq!(new_piece.owner.is_some(), old_piece.selected && !old.allowed.is_empty()),
                }
            }
            let count = |broker| new.bundles.iter().filter(|piece| piece.owner == Some(broker)).count();
            for taker in choices.iter().filter(|choice| choice.namespace == index).filter_map(|choice| choice.to) {
                prop_assert!(new.allowed.iter().all(|other| count(taker) <= count(*other) + 1));
            }
        }
    }

    #[test]
    fn spreading_like_bundles_evens_out_the_totals_too(brokers in 1..9_usize, sizes in vec(1..20_usize, 1..12)) {
        let groups = sizes.iter().flat_map(|size| single(brokers, vec![(None, 1.0); *size]).namespaces);
        let board = Board { brokers, namespaces: groups.collect() };
        prop_assert!(width(&totals(&carried_out(&board, &spread(&board)))) <= 1.0);
    }

    #[test]
    fn spreading_unlike_bundles_leaves_totals_within_the_heaviest(brokers in 1..9_usize, weights in vec(1..500_u32, 1..60)) {
        let board = single(brokers, weights.iter().map(|weight| (None, f64::from(*weight))));
        let heaviest = f64::from(*weights.iter().max().unwrap());
        prop_assert!(width(&totals(&carried_out(&board, &spread(&board)))) <= heaviest);
    }

    #[test]
    fn draining_moves_just_that_brokers_bundles(board in boards()) {
        let after = carried_out(&board, &drain(&board, 0));
        for (old, new) in board.namespaces.iter().zip(&after.namespaces) {
            let has_way_out = old.allowed.iter().any(|broker| *broker != 0);
            for (old, new) in old.bundles.iter().zip(&new.bundles) {
                prop_assert_eq!(old.owner != new.owner, old.owner == Some(0) && old.selected && has_way_out);
            }
        }
    }

    #[test]
    fn every_move_of_a_rebalance_helps(board in boards(), limit in 0..30_usize) {
        let choices = rebalance(&board, limit);
        prop_assert!(choices.len() <= limit);
        let unevenness = |moves: usize| totals(&carried_out(&board, &choices[..moves])).iter().map(|total| total * total).sum::<f64>();
        for moves in 0..choices.len() {
            prop_assert!(unevenness(moves + 1) < unevenness(moves));
        }
    }

    #[test]
    fn a_rebalance_by_count_needs_no_more_moves_than_it_must(counts in vec(0..30_usize, 2..8)) {
        let owners = counts.iter().enumerate().flat_map(|(broker, count)| vec![(Some(broker), 1.0); *count]);
        let board = single(counts.len(), owners);
        let choices = rebalance(&board, usize::MAX);
        prop_assert!(width(&totals(&carried_out(&board, &choices))) <= 1.0);
        let sum: usize = counts.iter().sum();
        let surplus: usize = counts.iter().map(|count| count.saturating_sub(sum.div_ceil(counts.len()))).sum();
        let shortfall: usize = counts.iter().map(|count| (sum / counts.len()).saturating_sub(*count)).sum();
        prop_assert_eq!(choices.len(), surplus.max(shortfall));
    }

    #[test]
    fn a_probe_hashes_into_any_range(name in "[a-z]{1,9}/[a-z]{1,9}", lower in 0..u32::MAX, shift in 0..32_u32) {
        let namespace: NamespaceName = name.parse().unwrap();
        let range: BundleRange = format!("{lower:#010x}_{:#010x}", lower.saturating_add(1 << shift)).parse().unwrap();
        let hash = topic_hash(&probe::within(&namespace, range).to_string());
        prop_assert!(range.lower() <= hash && hash < range.upper());
    }
}

#[test]
fn a_broker_that_one_bundle_dominates_is_left_alone() {
    let bundles = [(0, 90.0), (0, 2.0), (0, 2.0), (1, 2.0), (2, 2.0)];
    assert_eq!(rebalance(&single(3, bundles.map(|(owner, weight)| (Some(owner), weight))), 9), []);
}

#[test]
fn a_rebalance_does_not_hand_the_heat_to_another_broker() {
    let light =
        (0..5).flat_map(|broker| vec![(Some(broker), 1.0); if broker == 0 { 24 } else { 20 }]);
    let board = single(6, light.chain([(Some(0), 22.0); 2]));
    let after = totals(&carried_out(&board, &rebalance(&board, 50)));
    assert!(after.iter().all(|total| *total < 30.0), "{after:?}");
}

#[test]
fn isolation_policies_choose_the_brokers() {
    let policy = |least: &str| {
        json!({"gold": {
            "namespaces": ["shop/pay.*"],
            "primary": ["gold-\\d"],
            "secondary": ["spare"],
            "auto_failover_policy": {"parameters": {"min_limit": least}},
        }})
    };
    let live = ["gold-1:8080", "gold-2:8080", "spare:8080", "gold-1x:8080"];
    for (least, namespace, allowed) in [
        ("2", "shop/payments", vec![0, 1]),
        ("3", "shop/payments", vec![0, 1, 2]),
        ("2", "eshop/payments", vec![2, 3]),
    ] {
        assert_eq!(
            Isolation::parse(&policy(least)).unwrap().allowed(&namespace.parse().unwrap(), &live),
            allowed
        );
    }
    let lookahead = json!({"odd": {"namespaces": ["(?!x).*"]}});
    assert!(Isolation::parse(&lookahead).unwrap_err().contains("`odd`"));
    let costly = json!({"odd": {"namespaces": ["()".repeat(1000)]}});
    assert!(Isolation::parse(&costly).unwrap_err().ends_with("over the limit of 64 groups"));
}

fn members(loads: &[(u32, f64)]) -> Vec<Member> {
    loads.iter().map(|&(hash, load)| Member { hash, traffic: Some((load, load)) }).collect()
}

#[test]
fn each_algorithm_cuts_where_pulsar_would() {
    let range: BundleRange = "0x00000000_0x00000100".parse().unwrap();
    let four = members(&[(10, 20_000.0), (20, 20_000.0), (30, 5_000.0), (200, 0.0)]);
    for (algorithm, members, expected) in [
        (Algorithm::Range, &four[..0], vec![128]),
        (Algorithm::TopicCount, &four[..], vec![25]),
        (Algorithm::TopicCount, &four[..1], vec![]),
        (Algorithm::Positions, &four[..], vec![7, 99]),
        (Algorithm::Positions, &four[..1], vec![]),
        (Algorithm::Flow, &four[..], vec![16]),
        (Algorithm::Flow, &four[1..], vec![]),
    ] {
        assert_eq!(
            split::points(algorithm, range, members, &[99, 7], Thresholds::default()),
            expected,
            "{algorithm:?}"
        );
    }
}

#[test]
fn the_best_cut_halves_the_load_or_else_the_topics() {
    for (loads, expected) in [
        (
            vec![(10, 5.0), (20, 4.0), (30, 1.0), (40, 1.0)],
            Advice { point: Some(16), dominant: None },
        ),
        (
            vec![(10, 0.0), (20, 0.0), (30, 0.0), (40, 0.0)],
            Advice { point: Some(26), dominant: None },
        ),
        (vec![(30, 90.0), (10, 4.0), (20, 4.0)], Advice { point: Some(26), dominant: Some(0) }),
        (vec![(10, 5.0), (10, 5.0)], Advice { point: None, dominant: None }),
        (vec![(10, 5.0)], Advice { point: None, dominant: Some(0) }),
    ] {
        assert_eq!(split::advise(&members(&loads)), expected, "{loads:?}");
    }
}
