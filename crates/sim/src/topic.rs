//! A topic, its clients and its own policies.

use crate::segments::Segments;
use pulsarscope_messages::wire::Content;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Topic {
    /// 0 if it is not partitioned.
    pub partitions: u32,
    /// The partitions that were deleted, as Pulsar does with idle ones.
    pub missing: BTreeSet<u32>,
    pub segments: Segments,
    /// Messages a second into each partition, on average.
    pub rate: f64,
    pub message_size: f64,
    /// A partition that a popular key sends this many times its share.
    pub skew: Option<(u32, f64)>,
    pub producers: u32,
    pub subscriptions: Vec<Subscription>,
    /// Whether its replicators have lost their connection.
    pub cut_off: bool,
    /// Whether its producers want more than the publish rates allow, if those are low.
    pub is_eager: bool,
    /// The number of a transaction that is open on it.
    pub transaction: Option<u64>,
    /// When a partition was last unloaded, and its producers reconnected.
    pub reloaded: BTreeMap<u32, u64>,
    /// Entries from before its traffic began.
    pub history: u64,
    /// Whether its messages are orders, in Avro.
    pub has_orders: bool,
    /// What was sent to each partition's binary port, in order. Topics are copied often.
    pub sent: BTreeMap<u32, Arc<Vec<Sent>>>,
    /// As `GET schemas` lists them.
    pub schemas: Vec<Value>,
    pub properties: serde_json::Map<String, Value>,
    /// When it was last compacted.
    pub compacted: Option<u64>,
    /// How its last offload ended.
    pub offloaded: Option<bool>,
    pub local: Option<Record>,
    pub global: Option<Record>,
}

#[derive(Clone, Debug)]
pub struct Sent {
    /// Among all the partition's entries.
    pub number: u64,
    pub content: Content,
}

/// One scope's policies, by catalogue key and, for the one policy that has it, subscription.
pub type Record = BTreeMap<(&'static str, Option<String>), Value>;

#[derive(Clone, Debug)]
pub struct Subscription {
    pub name: String,
    pub kind: &'static str,
    pub consumers: u32,
    pub durable: bool,
    pub trouble: Option<Trouble>,
    /// The partitions on which it is replicated; 0 for a topic without partitions.
    pub marked: BTreeSet<u32>,
    /// When its consumers last reconnected, and when its trouble ended, by partition.
    pub reconnected: BTreeMap<u32, u64>,
    pub cured: BTreeMap<u32, u64>,
    /// Whether the limit that blocked its consumers has been raised. They stay blocked until they
    /// reconnect.
    pub limit_raised: bool,
    pub moved: BTreeMap<u32, Move>,
    /// The numbers of entries beyond its cursor, by partition.
    pub acknowledged_singly: BTreeMap<u32, BTreeSet<u64>>,
    pub properties: Value,
    /// The partitions that it was deleted from. It goes with the last.
    pub deleted: BTreeSet<Option<u32>>,
}

/// Where an admin call last put a cursor.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub at: u64,
    /// The entries before it, and after it at that time.
    pub acknowledged: u64,
    pub lag: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    /// Its consumers take messages more slowly than they come.
    Slow,
    NoPermits,
    /// Each consumer holds this many messages.
    UnackedLimit(u32),
    /// To this many messages a second.
    Throttled(u32),
    /// The first consumer holds messages of keys that have gone to the others.
    WaitingForKeys,
    Delayed,
    /// On one partition, or on all.
    Stalled(Option<u32>),
    /// It has caught up, but the broker counts a backlog.
    Estimate,
    /// Its consumers refuse the same 40 messages again and again.
    Redelivering,
    /// One key has most of the messages, and its consumer is too slow.
    HotKey,
    /// It waits behind the topic's open transaction.
    Transaction,
}

impl Subscription {
    pub fn new(name: &str, kind: &'static str, consumers: u32) -> Self {
        let (marked, reconnected, cured, moved, deleted) = Default::default();
        Self {
            name: name.to_owned(),
            kind,
            consumers,
            durable: true,
            trouble: None,
            marked,
            reconnected,
            cured,
            limit_raised: false,
            moved,
            acknowledged_singly: BTreeMap::new(),
            properties: serde_json::json!({}),
            deleted,
        }
    }

    /// Its consumers on one partition connect again, to a new dispatcher.
    pub fn reconnect(&mut self, partition: u32, now: u64) {
        // Even where time stands still, a new connection is not the old one.
        let earliest = self.reconnected.get(&partition).map_or(now, |last| last + 1);
        self.reconnected.insert(partition, now.max(earliest));
        if self.limit_raised
            || matches!(self.trouble, Some(Trouble::Stalled(_) | Trouble::WaitingForKeys))
        {
            self.cured.entry(partition).or_insert(now);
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
        // A scalable topic's rate is that of all its keys.
        if let Some(segment) = partition.and_then(|id| self.segments.get(id)) {
            return if segment.sealed.is_some() { 0.0 } else { self.rate * segment.keys.share() };
        }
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
pub fn derived(hash: u32, scale: f64, marked: bool) -> Topic {
    let chance = mix(variety(hash));
    let clients = u32::from(!chance.is_multiple_of(10));
    let subscription = |name, kind, consumers| Subscription {
        marked: marked.then_some(0).into_iter().collect(),
        ..Subscription::new(name, kind, consumers)
    };
    Topic {
        rate: f64::from(clients * (5 + chance % 90)) * scale,
        message_size: f64::from(200 + (chance >> 8) % 900),
        producers: clients,
        history: 1000,
        subscriptions: vec![
            subscription("processor", "Shared", clients * 2),
            subscription("archiver", "Failover", clients),
        ],
        ..Topic::default()
    }
}

/// Derived topics come in few varieties, so that a broker's report of thousands is quick to write.
pub fn variety(hash: u32) -> u32 {
    hash % 251
}
