//! A topic, its clients and its own policies.

use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Topic {
    /// 0 if it is not partitioned.
    pub partitions: u32,
    /// Messages a second into each partition, on average.
    pub rate: f64,
    pub message_size: f64,
    /// A partition that a popular key sends this many times its share.
    pub skew: Option<(u32, f64)>,
    pub producers: u32,
    pub subscriptions: Vec<Subscription>,
    pub local: Option<Record>,
    pub global: Option<Record>,
}

/// One scope's policies, by catalogue key and, for the one policy that has it, subscription.
pub type Record = BTreeMap<(&'static str, Option<String>), Value>;

#[derive(Clone, Debug)]
pub struct Subscription {
    pub name: String,
    pub kind: &'static str,
    pub consumers: u32,
    /// The share of the incoming rate that it keeps up with.
    pub pace: f64,
}

impl Subscription {
    pub fn new(name: &str, kind: &'static str, consumers: u32) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            consumers,
            pace: if consumers == 0 { 0.0 } else { 1.0 },
        }
    }
}

impl Topic {
    /// Clients keep a topic loaded, and bring it back after an unload.
    pub fn has_clients(&self) -> bool {
        self.producers > 0
            || self.subscriptions.iter().any(|subscription| subscription.consumers > 0)
    }

    pub fn mean_rate(&self, partition: Option<u32>) -> f64 {
        self.rate
            * self
                .skew
                .filter(|(hot, _)| *hot == partition.unwrap_or(0))
                .map_or(1.0, |(_, factor)| factor)
    }

    pub fn record(&mut self, global: bool) -> &mut Option<Record> {
        if global { &mut self.global } else { &mut self.local }
    }
}

/// Scatters a number, as a repeatable stand-in for chance.
pub fn mix(number: u32) -> u32 {
    let wide = u64::from(number).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((wide ^ (wide >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

/// One of the topics that are derived from their name's hash and stored nowhere. One in ten is idle.
pub fn derived(hash: u32, scale: f64) -> Topic {
    let chance = mix(hash);
    let clients = u32::from(!chance.is_multiple_of(10));
    Topic {
        rate: f64::from(clients * (5 + chance % 90)) * scale,
        message_size: f64::from(200 + (chance >> 8) % 900),
        producers: clients,
        subscriptions: vec![
            Subscription::new("processor", "Shared", clients * 2),
            Subscription::new("archiver", "Failover", clients),
        ],
        ..Topic::default()
    }
}
