//! A backlog as people think of it. Pulsar counts entries, and an entry can be a batch.

use super::Look;
use crate::internal::stats::SubscriptionStats;
use crate::internal::units::{age, count, entries, size};

/// Below this, a count of messages would only repeat that of entries.
const BATCHED: f64 = 1.05;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Backlog {
    pub entries: u64,
    /// The entries that are not due yet.
    pub delayed: u64,
    pub bytes: Option<f64>,
    /// An estimate.
    pub messages: Option<f64>,
    pub oldest_ms: Option<u64>,
}

impl Look {
    /// The size of its batches, by what was published since the topic was loaded, or else delivered.
    pub(super) fn messages_per_entry(&self) -> Option<f64> {
        let added = self.internal.as_ref().map(|own| own.entries_added_counter);
        let published = self.stats.msg_in_counter.zip(added.filter(|added| *added > 0));
        let consumers = self.stats.subscriptions.values().flat_map(|own| &own.consumers);
        // Until it has been sent something, a consumer's average is Pulsar's guess.
        let served = consumers.filter(|consumer| consumer.msg_out_counter > Some(0));
        let delivered = || served.filter_map(|own| own.avg_messages_per_entry.0).reduce(f64::max);
        let size = published.map(|(messages, added)| messages as f64 / added as f64);
        size.or_else(delivered).map(|size| size.max(1.0))
    }

    fn entry_bytes(&self) -> Option<f64> {
        let ledgers = self.internal.as_ref()?.filled_ledgers();
        let (bytes, entries) = ledgers
            .fold((0.0, 0.0), |sum, own| (sum.0 + own.size as f64, sum.1 + own.entries as f64));
        (entries > 0.0).then(|| bytes / entries)
    }
}

impl Backlog {
    pub fn of_cursor(look: &Look, cursor: &str, entries: i64) -> Self {
        let entries = entries.max(0) as u64;
        let times = |each: Option<f64>| each.or((entries == 0).then_some(0.0));
        Self {
            entries,
            delayed: 0,
            bytes: times(look.entry_bytes()).map(|each| each * entries as f64),
            messages: times(look.messages_per_entry()).map(|each| each * entries as f64),
            oldest_ms: look.oldest.get(cursor).copied().filter(|_| entries > 0),
        }
    }

    pub fn of_subscription(look: &Look, name: &str, own: &SubscriptionStats) -> Self {
        let backlog = Self::of_cursor(look, name, own.msg_backlog);
        Self { delayed: backlog.entries.min(own.msg_delayed.unsigned_abs()), ..backlog }
    }

    /// Of several partitions. A size is known only if each one's is.
    pub fn total(parts: impl IntoIterator<Item = Self>) -> Self {
        let both = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        let sum = parts.into_iter().reduce(|a, b| Self {
            entries: a.entries.saturating_add(b.entries),
            delayed: a.delayed.saturating_add(b.delayed),
            bytes: both(a.bytes, b.bytes),
            messages: both(a.messages, b.messages),
            oldest_ms: a.oldest_ms.max(b.oldest_ms),
        });
        sum.unwrap_or_default()
    }

    /// An estimate of messages, with no more digits than it is good for.
    pub fn about(messages: f64) -> String {
        let mut step = 1.0;
        while messages / step >= 100.0 {
            step *= 10.0;
        }
        count(((messages / step).round() * step) as u64)
    }

    /// `1,646 entries (about 51,000 messages, 5 MiB, the oldest 3 min old)`.
    pub fn words(&self) -> String {
        let batched = self.messages.filter(|messages| *messages > self.entries as f64 * BATCHED);
        let details = [
            batched.map(|messages| format!("about {} messages", Self::about(messages))),
            self.bytes.filter(|bytes| *bytes > 0.0).map(size),
            (self.delayed > 0).then(|| format!("{} not due yet", count(self.delayed))),
            self.oldest_ms.map(|old| format!("the oldest {} old", age(old))),
        ];
        match details.into_iter().flatten().collect::<Vec<_>>().join(", ").as_str() {
            "" => entries(self.entries),
            details => format!("{} ({details})", entries(self.entries)),
        }
    }
}

/// In milliseconds, for a backlog that shrinks. `growth` is in entries a second.
pub fn worked_off_in(entries: u64, growth: f64) -> Option<u64> {
    (entries > 0 && growth < 0.0).then(|| (entries as f64 / -growth * 1000.0).max(1000.0) as u64)
}
