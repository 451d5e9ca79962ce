//! When a topic and its subscriptions were last used, as far as Pulsar shows it without loading them.

use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, Error, Target, routes};
use pulsarscope_core::internal::policy::{field, number};
use pulsarscope_core::internal::stats::is_internal_cursor;
use pulsarscope_survey::ledgers::Metadata;
use pulsarscope_survey::{Listed, Partition};
use serde_json::Value;
use std::collections::BTreeMap;

/// A ledger that is written to closes within this by default, and its metadata is then written.
const ROLLOVER_MS: u64 = 4 * 3_600_000;

/// Times in milliseconds since the Unix epoch.
#[derive(Clone, Copy)]
pub struct LastUse {
    /// It was used then.
    pub seen: Option<u64>,
    /// It has not been used since. `None` if nothing shows that.
    pub latest: Option<u64>,
}

impl Default for LastUse {
    fn default() -> Self {
        Self { seen: None, latest: Some(0) }
    }
}

impl LastUse {
    /// A date in metadata bounds the last use, but a new one can be from a mere unload.
    fn of(seen: Option<u64>, written: &str) -> Self {
        let date = written.parse::<jiff::Timestamp>().ok();
        let bound = date.map(|date| date.as_millisecond().max(0) as u64 + ROLLOVER_MS);
        Self { seen, latest: seen.or(bound) }
    }

    fn add(&mut self, other: Self) {
        self.seen = self.seen.max(other.seen);
        self.latest = self.latest.zip(other.latest).map(|(own, other)| own.max(other));
    }
}

#[derive(Default)]
pub struct SubscriptionUsage {
    pub consumers: usize,
    pub last_use: LastUse,
    /// Its backlog on the partitions that are loaded.
    pub bytes: Option<u64>,
}

#[derive(Default)]
pub struct Usage {
    /// Whether every partition is.
    pub is_loaded: bool,
    pub clients: usize,
    pub last_use: LastUse,
    pub bytes: u64,
    pub subscriptions: BTreeMap<String, SubscriptionUsage>,
    /// It changes when a partition is loaded, written to or read.
    pub mark: String,
}

fn time(stats: &Value, names: &[&str]) -> Option<u64> {
    let latest = names.iter().map(|name| number(stats, name)).max();
    latest.and_then(|at| u64::try_from(at).ok()).filter(|at| *at > 0)
}

fn length(list: &Value) -> usize {
    list.as_array().map_or(0, Vec::len)
}

impl Usage {
    pub async fn read(client: &Client, listed: &Listed) -> Result<Self, Error> {
        let mut usage =
            Self { is_loaded: listed.parts.iter().all(|part| part.loaded), ..Self::default() };
        for part in &listed.parts {
            let stats =
                Call::on_topic(routes::STATS, &part.name).flag("subscriptionBacklogSize", true);
            let stats = match part.loaded {
                true => client.value(&Target::Service, &stats).await?,
                false => Value::Null,
            };
            usage.add(
                part,
                &stats,
                &Metadata::read(client, &part.name).await?,
                client.transport().now(),
            );
        }
        usage.mark = format!("{:x}", crc32fast::hash(usage.mark.as_bytes()));
        Ok(usage)
    }

    fn add(&mut self, part: &Partition, stats: &Value, metadata: &Metadata, now: u64) {
        let counters = ["msgInCounter", "msgOutCounter"].map(|name| number(stats, name));
        self.mark += &format!("{} {} {counters:?}", part.name, metadata.version);
        self.clients += length(field(stats, "publishers"));
        self.bytes += metadata.bytes().max(number(stats, "storageSize").max(0) as u64);
        // Without a time of its own, what the open ledger holds was written within the last hours.
        let is_written = number(stats, "storageSize").max(0) as u64 > metadata.bytes();
        let published = time(stats, &["lastPublishTimeStamp"]).or(is_written.then_some(now));
        self.last_use.add(LastUse::of(published, &metadata.written));
        let mut subscriptions = Vec::from_iter(metadata.cursors.keys());
        subscriptions.extend(
            field(stats, "subscriptions").as_object().into_iter().flat_map(|all| all.keys()),
        );
        subscriptions.sort();
        subscriptions.dedup();
        for name in subscriptions.into_iter().filter(|name| !is_internal_cursor(name)) {
            let live = field(field(stats, "subscriptions"), name);
            let consumers = length(field(live, "consumers"));
            self.clients += consumers;
            // A reader has no cursor that lasts.
            let Some(written) = metadata.cursors.get(name) else { continue };
            let seen = time(
                live,
                &["lastConsumedTimestamp", "lastAckedTimestamp", "lastConsumedFlowTimestamp"],
            );
            let (own, last_use) =
                (self.subscriptions.entry(name.clone()).or_default(), LastUse::of(seen, written));
            own.consumers += consumers;
            own.last_use.add(last_use);
            own.bytes = field(live, "backlogSize")
                .as_u64()
                .map(|bytes| bytes + own.bytes.unwrap_or(0))
                .or(own.bytes);
            self.last_use.add(last_use);
        }
    }
}
