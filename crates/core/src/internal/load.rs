//! What a topic, bundle or broker carries.

use super::units;
use serde::{Deserialize, Serialize};

/// Traffic and clients of the loaded topics in something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Load {
    pub messages_in: f32,
    pub messages_out: f32,
    pub bytes_in: f32,
    pub bytes_out: f32,
    pub storage_bytes: u64,
    /// Unacknowledged entries, summed over subscriptions.
    pub backlog: u64,
    pub topics: u32,
    pub producers: u32,
    pub consumers: u32,
    pub subscriptions: u32,
}

impl Load {
    pub fn throughput(&self) -> f64 {
        f64::from(self.bytes_in) + f64::from(self.bytes_out)
    }

    pub fn clients(&self) -> u32 {
        self.producers.saturating_add(self.consumers)
    }
}

impl std::ops::AddAssign for Load {
    fn add_assign(&mut self, other: Self) {
        self.messages_in += other.messages_in;
        self.messages_out += other.messages_out;
        self.bytes_in += other.bytes_in;
        self.bytes_out += other.bytes_out;
        self.storage_bytes = self.storage_bytes.saturating_add(other.storage_bytes);
        self.backlog = self.backlog.saturating_add(other.backlog);
        self.topics = self.topics.saturating_add(other.topics);
        self.producers = self.producers.saturating_add(other.producers);
        self.consumers = self.consumers.saturating_add(other.consumers);
        self.subscriptions = self.subscriptions.saturating_add(other.subscriptions);
    }
}

/// The sum of the loads that are known. `None` if none is, because unknown is not zero.
pub fn total(loads: impl IntoIterator<Item = Option<Load>>) -> Option<Load> {
    loads.into_iter().flatten().reduce(|mut sum, load| {
        sum += load;
        sum
    })
}

/// One figure of a load, to sort or draw by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metric {
    #[default]
    Throughput,
    /// Published and delivered together.
    Messages,
    Published,
    Delivered,
    Backlog,
    Storage,
    Clients,
    Topics,
}

impl Metric {
    pub const ALL: [Self; 8] = [
        Self::Throughput,
        Self::Published,
        Self::Delivered,
        Self::Messages,
        Self::Backlog,
        Self::Storage,
        Self::Clients,
        Self::Topics,
    ];

    pub fn key(self) -> &'static str {
        match self {
            Self::Throughput => "throughput",
            Self::Messages => "messages",
            Self::Published => "published",
            Self::Delivered => "delivered",
            Self::Backlog => "backlog",
            Self::Storage => "storage",
            Self::Clients => "clients",
            Self::Topics => "topics",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Messages => "published and delivered",
            Self::Topics => "loaded topics",
            other => other.key(),
        }
    }

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|metric| metric.key() == key)
    }

    #[inline]
    pub fn of(self, load: &Load) -> f64 {
        match self {
            Self::Throughput => load.throughput(),
            Self::Messages => f64::from(load.messages_in) + f64::from(load.messages_out),
            Self::Published => load.messages_in.into(),
            Self::Delivered => load.messages_out.into(),
            Self::Backlog => load.backlog as f64,
            Self::Storage => load.storage_bytes as f64,
            Self::Clients => f64::from(load.clients()),
            Self::Topics => f64::from(load.topics),
        }
    }

    pub fn show(self, load: &Load) -> String {
        let value = self.of(load);
        match self {
            Self::Throughput => units::throughput(value),
            Self::Messages | Self::Published | Self::Delivered => units::rate(value),
            Self::Storage => units::size(value),
            Self::Backlog | Self::Clients | Self::Topics => units::count(value as u64),
        }
    }
}
