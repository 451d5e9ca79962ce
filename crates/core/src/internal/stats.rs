//! The parts of a topic's `stats` and `internalStats` that pulsarscope reads. Every field may be
//! missing, and unknown ones are skipped, so that one set of types serves all versions.

use serde::de::{Deserializer, Error, IgnoredAny, Visitor};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A measurement. Pulsar writes one that it lacks as `"NaN"` or as a negative number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figure(pub Option<f64>);

impl Figure {
    pub fn of(number: f64) -> Self {
        Self(Some(number).filter(|number| (0.0..1e30).contains(number)))
    }

    pub fn or_zero(self) -> f64 {
        self.0.unwrap_or(0.0)
    }
}

impl<'de> Deserialize<'de> for Figure {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lenient;
        impl Visitor<'_> for Lenient {
            type Value = Figure;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a number")
            }

            fn visit_f64<E: Error>(self, value: f64) -> Result<Figure, E> {
                Ok(Figure::of(value))
            }

            fn visit_u64<E: Error>(self, value: u64) -> Result<Figure, E> {
                self.visit_f64(value as f64)
            }

            fn visit_i64<E: Error>(self, value: i64) -> Result<Figure, E> {
                self.visit_f64(value as f64)
            }

            fn visit_str<E: Error>(self, _: &str) -> Result<Figure, E> {
                Ok(Figure(None))
            }

            fn visit_unit<E: Error>(self) -> Result<Figure, E> {
                Ok(Figure(None))
            }
        }
        deserializer.deserialize_any(Lenient)
    }
}

/// `stats` of a topic or a segment, or `partitioned-stats` with its `partitions`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TopicStats {
    pub msg_rate_in: Figure,
    pub msg_rate_out: Figure,
    #[serde(alias = "byteRateIn")]
    pub msg_throughput_in: Figure,
    pub msg_in_counter: Option<i64>,
    pub bytes_in_counter: Option<i64>,
    /// How often a producer's connection was paused, since the broker's last report.
    pub publish_rate_limited_times: i64,
    pub waiting_publishers: i64,
    /// That of the cursor furthest behind, and only if it was asked for.
    pub earliest_msg_publish_time_in_backlogs: i64,
    pub ongoing_txn_count: i64,
    pub storage_size: Option<i64>,
    pub backlog_size: Option<i64>,
    pub oldest_backlog_message_age_seconds: Option<i64>,
    pub oldest_backlog_message_subscription_name: Option<String>,
    #[serde(alias = "producers")]
    pub publishers: Vec<PublisherStats>,
    pub subscriptions: BTreeMap<String, SubscriptionStats>,
    pub replication: BTreeMap<String, ReplicatorStats>,
    pub partitions: BTreeMap<String, TopicStats>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PublisherStats {
    pub producer_name: String,
    pub access_mode: Option<String>,
    pub address: Option<String>,
    pub connected_since: Option<String>,
    pub client_version: Option<String>,
    pub metadata: Option<ClientLabels>,
    pub msg_rate_in: Figure,
    #[serde(alias = "byteRateIn")]
    pub msg_throughput_in: Figure,
}

/// What a function's producers and consumers say of themselves.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ClientLabels {
    /// The function's whole name.
    pub id: Option<String>,
    pub instance_id: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicatorStats {
    pub connected: bool,
    pub replication_backlog: i64,
    pub msg_rate_in: Figure,
    pub msg_rate_out: Figure,
    pub replication_delay_in_seconds: i64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SubscriptionStats {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub msg_backlog: i64,
    pub backlog_size: Option<i64>,
    pub msg_delayed: i64,
    /// Entries, since the topic was loaded.
    pub total_msg_expired: i64,
    pub msg_rate_out: Figure,
    pub msg_rate_redeliver: Figure,
    pub message_ack_rate: Figure,
    pub msg_out_counter: Option<i64>,
    pub bytes_out_counter: Option<i64>,
    /// Only if it was asked for.
    pub earliest_msg_publish_time_in_backlog: i64,
    /// 0 if the cursor has not moved since the topic was loaded.
    pub last_mark_delete_advanced_timestamp: i64,
    /// Only a segment has these two.
    pub last_acked_time: Option<String>,
    pub last_consumed_time: Option<String>,
    pub unacked_messages: i64,
    pub blocked_subscription_on_unacked_msgs: bool,
    pub active_consumer_name: Option<String>,
    pub is_durable: Option<bool>,
    pub is_replicated: Option<bool>,
    pub subscription_properties: BTreeMap<String, String>,
    pub consumers: Vec<ConsumerStats>,
    /// Key_Shared consumers that wait for older messages, before 4.0.
    pub consumers_after_mark_delete_position: BTreeMap<String, IgnoredAny>,
    /// Key_Shared keys that wait for their former consumer, from 4.0.
    pub draining_hashes_count: i64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConsumerStats {
    pub consumer_name: String,
    pub address: Option<String>,
    pub connected_since: Option<String>,
    pub metadata: Option<ClientLabels>,
    pub available_permits: i64,
    pub unacked_messages: i64,
    pub blocked_consumer_on_unacked_msgs: bool,
    pub draining_hashes_count: i64,
    pub msg_rate_out: Figure,
    pub msg_out_counter: Option<i64>,
    pub avg_messages_per_entry: Figure,
    /// Under Key_Shared, from 4.0.
    pub key_hash_range_arrays: Option<Vec<[i64; 2]>>,
    /// Before that, each as `[0, 32767]`.
    pub key_hash_ranges: Option<Vec<String>>,
}

impl SubscriptionStats {
    /// The entries of its backlog that are not delayed.
    pub fn due(&self) -> i64 {
        self.msg_backlog.saturating_sub(self.msg_delayed).max(0)
    }
}

impl ConsumerStats {
    pub fn hash_ranges(&self) -> Vec<[i64; 2]> {
        let written = self.key_hash_ranges.iter().flatten();
        let written = written.filter_map(|range| serde_json::from_str(range).ok());
        self.key_hash_range_arrays.clone().unwrap_or_else(|| written.collect())
    }
}

/// One that a coordinator lists as open.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Transaction {
    /// As `(0,7)`: its coordinator, and its number there.
    pub txn_id: String,
    pub status: String,
    pub open_timestamp: u64,
    /// Despite its name, the milliseconds that it may stay open.
    pub timeout_at: u64,
    pub owner: Option<String>,
    pub produced_partitions: BTreeMap<String, IgnoredAny>,
}

/// `internalStats`. Cursor names are URL-encoded.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InternalStats {
    /// That of its ledgers, such as `LedgerOpened` or `Terminated`.
    pub state: String,
    pub last_ledger_creation_failure_timestamp: Option<String>,
    pub pending_add_entries_count: i64,
    pub last_confirmed_entry: Option<String>,
    pub cursors: BTreeMap<String, CursorStats>,
    pub ledgers: Vec<LedgerStats>,
    /// One for each version of its schema, unless that is lost.
    pub schema_ledgers: Vec<IgnoredAny>,
    pub current_ledger_size: i64,
    /// Since the topic was loaded.
    pub entries_added_counter: i64,
}

/// The ledger that is being written shows no entries and no size.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LedgerStats {
    pub ledger_id: i64,
    pub entries: i64,
    pub size: i64,
    pub offloaded: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CursorStats {
    pub mark_delete_position: Option<String>,
    pub read_position: Option<String>,
    /// What is acknowledged beyond the mark, as `[(3:1..3:2],(3:5..3:7]]`.
    pub individually_deleted_messages: String,
    /// The gaps that acknowledging single messages has left.
    pub total_non_contiguous_deleted_messages_range: i64,
}

impl InternalStats {
    /// The name of the cursor that replicates to a cluster.
    pub fn replicator_cursor(&self, cluster: &str) -> Option<String> {
        let name = format!("pulsar.repl.{cluster}");
        self.cursor(&name).map(|_| name)
    }

    pub fn cursor(&self, subscription: &str) -> Option<&CursorStats> {
        let is_it = |key: &str| super::http::decode(key).is_some_and(|name| name == subscription);
        self.cursors.iter().find(|(key, _)| is_it(key)).map(|(_, cursor)| cursor)
    }
}

/// What begins the name of each of pulsarscope's own readers. Brokers' reports do not say that a
/// subscription is not durable, so only its name tells.
pub const OWN_READER: &str = "pulsarscope-reader-";

/// Whether Pulsar keeps this cursor for compaction, deduplication, geo-replication or a shadow
/// topic, or pulsarscope for a moment to read messages.
pub fn is_internal_cursor(name: &str) -> bool {
    name == "__compaction"
        || name.starts_with(OWN_READER)
        || name == "pulsar.dedup"
        || name.starts_with("pulsar.repl.")
        || name.starts_with("pulsar.repl-")
}

/// A place in a topic, written `ledger:entry`. Entry -1 is before a ledger's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub ledger: i64,
    pub entry: i64,
}

impl Position {
    pub const EARLIEST: Self = Self { ledger: -1, entry: -1 };
    pub const LATEST: Self = Self { ledger: i64::MAX, entry: i64::MAX };

    /// Where the entry after it would be, in the same ledger.
    pub fn next(self) -> Self {
        Self { entry: self.entry.saturating_add(1), ..self }
    }

    pub fn parse(text: Option<&String>) -> Option<Self> {
        let (ledger, entry) = text?.split_once(':')?;
        Some(Self { ledger: ledger.parse().ok()?, entry: entry.parse().ok()? })
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.ledger, self.entry)
    }
}

impl InternalStats {
    /// Everything up to here is acknowledged.
    pub fn acknowledged(&self, subscription: &str) -> Option<Position> {
        Position::parse(self.cursor(subscription)?.mark_delete_position.as_ref())
    }

    /// The next entry that the subscription will be sent.
    pub fn next_read(&self, subscription: &str) -> Option<Position> {
        Position::parse(self.cursor(subscription)?.read_position.as_ref())
    }

    pub fn last_entry(&self) -> Option<Position> {
        Position::parse(self.last_confirmed_entry.as_ref())
    }

    /// The ledgers, with the figures of the open one filled in.
    pub fn filled_ledgers(&self) -> impl DoubleEndedIterator<Item = LedgerStats> {
        let last = self.last_entry();
        self.ledgers.iter().map(move |ledger| match last {
            Some(last) if last.ledger == ledger.ledger_id && ledger.entries <= 0 => LedgerStats {
                entries: last.entry.saturating_add(1),
                size: self.current_ledger_size,
                ..*ledger
            },
            _ => *ledger,
        })
    }

    /// The kept entries from `start` on, in order.
    pub fn entries_from(&self, start: Position) -> impl Iterator<Item = Position> {
        self.filled_ledgers().filter(move |own| own.ledger_id >= start.ledger).flat_map(
            move |own| {
                let first = if own.ledger_id == start.ledger { start.entry.max(0) } else { 0 };
                (first..own.entries).map(move |entry| Position { ledger: own.ledger_id, entry })
            },
        )
    }

    /// The kept entries before `end`, the newest first.
    pub fn entries_before(&self, end: Position) -> impl Iterator<Item = Position> {
        self.filled_ledgers().rev().filter(move |own| own.ledger_id <= end.ledger).flat_map(
            move |own| {
                let beyond = if own.ledger_id == end.ledger {
                    end.entry.min(own.entries)
                } else {
                    own.entries
                };
                (0..beyond).rev().map(move |entry| Position { ledger: own.ledger_id, entry })
            },
        )
    }
}
