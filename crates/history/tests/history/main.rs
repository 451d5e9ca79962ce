#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic)]

mod alerts;
mod changes;
mod keeping;
mod maps;
mod owners;
mod queries;

use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::{Bundles, NamespaceName};
use pulsarscope_history::MINUTE;
use pulsarscope_protocol::views::{Broker, BrokerName, Bundle, Map, Strip};

/// 2026-01-05 03:00 UTC.
const THREE: u64 = 1_767_582_000_000;

fn minute(number: u64) -> u64 {
    THREE + number * MINUTE
}

fn clock(at: u64, _: u64) -> String {
    format!("03:{:02}", (at - THREE) / MINUTE)
}

fn orders() -> NamespaceName {
    "shop/orders".parse().unwrap()
}

/// One character for each broker, and one for each bundle: its owner, `-` for none or `?` if it
/// is not known. Each owned bundle carries 30 MB/s.
fn map(brokers: &str, owners: &str) -> Map {
    let broker = |(slot, name): (usize, char)| Broker {
        name: BrokerName {
            id: format!("broker-{name}:8080"),
            label: format!("broker-{name}"),
            mark: slot,
            slot,
        },
        leader: slot == 0,
        silence: None,
        bundles: 0,
        load: Some(Load::default()),
        cpu: Some(0.25),
        memory: None,
    };
    let bundle = |(range, owner): (_, char)| Bundle {
        range,
        state: match owner {
            '-' => BundleState::Unowned,
            '?' => BundleState::Unknown,
            _ => BundleState::Owned,
        },
        broker: brokers.find(owner),
        load: brokers.find(owner).map(|_| Load {
            bytes_in: 30e6,
            topics: 7,
            backlog: 18_723,
            ..Load::default()
        }),
    };
    let bundles =
        Bundles::even(owners.len() as u32).ranges().zip(owners.chars()).map(bundle).collect();
    let mut map = Map {
        brokers: brokers.chars().enumerate().map(broker).collect(),
        namespaces: vec![Strip { name: orders(), problem: None, bundles }],
        ..Map::default()
    };
    map.add_up();
    map
}

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(18);
    proptest::test_runner::Config {
        cases: 64,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
