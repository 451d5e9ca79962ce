use proptest::prelude::*;
use pulsarscope_core::internal::balance::{Balance, Share, assess};
use pulsarscope_core::internal::brokers::{labels, natural_key, own_numbers};
use pulsarscope_core::internal::treemap::{Rect, layout};

fn balance(brokers: &[(usize, Option<f64>)]) -> Balance {
    let share = |(&(bundles, megabytes), broker): (&(usize, Option<f64>), &'static str)| {
        let throughput = megabytes.map(|megabytes| megabytes * 1e6);
        let busiest = [("hot", 0.5), ("warm", 0.4), ("cool", 0.1)]
            .map(|(name, part)| (name.to_owned(), throughput.unwrap_or(0.0) * part));
        Share { broker, bundles, throughput, busiest: busiest.to_vec() }
    };
    assess(&brokers.iter().zip(["A", "B", "C", "D"]).map(share).collect::<Vec<_>>()).unwrap()
}

#[test]
fn an_empty_broker_is_flagged_although_all_are_lightly_loaded() {
    let Balance { by_count, by_load } =
        balance(&[(20, Some(0.01)), (21, Some(0.02)), (19, Some(0.01)), (0, Some(0.0))]);
    assert_eq!((by_count.uneven, by_count.headline.as_str()), (Some(true), "D owns nothing"));
    assert!(by_count.detail.contains("only when a bundle is unloaded or shed"));
    assert_eq!(by_load.uneven, Some(false));
}

#[test]
fn equal_counts_can_be_uneven_by_load() {
    let Balance { by_count, by_load } = balance(&[(5, Some(90.0)), (5, Some(2.0)), (5, Some(2.0))]);
    assert_eq!(by_count.uneven, Some(false));
    assert_eq!(by_load.headline, "A carries 2.9× the mean throughput");
    assert!(by_load.detail.ends_with("hot (45 MB/s) and warm (36 MB/s)."), "{}", by_load.detail);
}

#[test]
fn an_unknown_load_is_left_out_of_the_mean() {
    assert_eq!(
        balance(&[(5, Some(10.0)), (5, Some(10.0)), (5, None), (5, None)]).by_load.uneven,
        Some(false)
    );
    assert_eq!(balance(&[(5, Some(10.0)), (5, None)]).by_load.uneven, None);
    assert_eq!(balance(&[(1, None), (0, None), (0, None)]).by_count.uneven, Some(false));
}

#[test]
fn brokers_get_short_names_only_where_those_differ() {
    assert_eq!(
        labels(&["broker-0.pulsar.svc:8080", "broker-1.pulsar.svc:8080"]),
        ["broker-0", "broker-1"]
    );
    assert_eq!(labels(&["host:1", "host:2"]), ["host:1", "host:2"]);
    assert_eq!(labels(&["10.0.0.1:8080", "11.0.0.1:8080"]), ["10.0.0.1:8080", "11.0.0.1:8080"]);
    assert_eq!(own_numbers(&["broker-0", "broker-7"]), Some(vec![0, 7]));
    assert_eq!(own_numbers(&["east-1", "west-1"]), None);
    assert!(natural_key("broker-2") < natural_key("broker-10"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn treemap_tiles_are_proportional_and_do_not_overlap(weights in prop::collection::vec(0.01..1000.0_f64, 1..40)) {
        let tiles = layout(&weights, Rect { x: 10.0, y: 20.0, width: 800.0, height: 500.0 });
        let total: f64 = weights.iter().sum();
        prop_assert_eq!(tiles.len(), weights.len());
        for (index, (tile, weight)) in tiles.iter().zip(&weights).enumerate() {
            prop_assert!((tile.width * tile.height - weight / total * 400_000.0).abs() < 0.01);
            prop_assert!(tile.x >= 9.99 && tile.y >= 19.99 && tile.x + tile.width <= 810.01 && tile.y + tile.height <= 520.01);
            for other in &tiles[..index] {
                let across = (tile.x + tile.width).min(other.x + other.width) - tile.x.max(other.x);
                let down = (tile.y + tile.height).min(other.y + other.height) - tile.y.max(other.y);
                prop_assert!(across < 0.001 || down < 0.001);
            }
        }
    }
}
