//! A simulated Pulsar cluster: an HTTP request in, a response out. It serves the demo and fast
//! tests, and is never evidence of what Pulsar does.
//!
//! This crate is internal to pulsarscope, and may change in any release.

mod binary;
mod bookies;
mod cluster;
mod demo;
mod flow;
mod functions;
mod ledgers;
mod messages;
mod namespace;
mod placement;
mod policies;
mod replicators;
mod reply;
mod reports;
mod routes;
mod segments;
mod stats;
mod topic;

use binary::Session;
use cluster::Cluster;
use pulsarscope_core::internal::http::{Request, Response, split_origin};
use pulsarscope_core::internal::version::Version;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A released broker.
    Stock,
    /// A broker with the proposed routes.
    Proposals,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadManager {
    Modular,
    Extensible,
    Standalone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Up,
    /// It answers nobody, but is still registered and still owns its bundles.
    Silent,
    /// Its registration has lapsed, and its bundles are free.
    Gone,
}

/// Who a request comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    Superuser,
    Role(String),
    /// A missing or wrong token.
    Stranger,
}

#[derive(Clone, Debug)]
pub struct Config {
    /// Broker ids, `host:port`. The first is also the service address.
    pub brokers: Vec<String>,
    /// Those of their binary ports, in the same order. Without them, 6650 on each broker's host.
    pub binary_addresses: Vec<String>,
    /// About how many topics and partitions the demo has. `None` gives a new, empty cluster.
    pub topics: Option<u32>,
    /// Of Pulsar. From 5 on, the demo has a scalable topic.
    pub version: Version,
    pub dialect: Dialect,
    pub load_manager: LoadManager,
    /// Broker settings that differ from Pulsar's defaults.
    pub settings: Vec<(String, String)>,
    pub seed: u32,
    /// Whether time stands still, so that only a request changes anything.
    pub still: bool,
}

impl Config {
    pub const DEMO_BROKERS: usize = 6;
    pub const DEMO_TOPICS: u32 = 600;

    pub fn demo(brokers: usize, topics: u32) -> Self {
        // A small cluster reports often, so that the demo is lively. A large one keeps Pulsar's pace.
        let pace = ("statsUpdateFrequencyInSecs", if topics > 10_000 { "60" } else { "2" });
        let settings = demo::SETTINGS
            .into_iter()
            .chain([pace])
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect();
        Self { topics: Some(topics), dialect: Dialect::Proposals, settings, ..Self::empty(brokers) }
    }

    pub fn empty(brokers: usize) -> Self {
        Self {
            brokers: (1..=brokers.max(1))
                .map(|number| format!("broker-{number}.us-east.example:8080"))
                .collect(),
            binary_addresses: Vec::new(),
            topics: None,
            version: Version(4, 2, 4),
            dialect: Dialect::Stock,
            load_manager: LoadManager::Modular,
            settings: Vec::new(),
            seed: 1,
            still: false,
        }
    }
}

pub struct Simulator {
    cluster: Mutex<Cluster>,
    still: bool,
}

impl Simulator {
    /// Where each bookie's HTTP service is.
    pub const BOOKIE_URL: &str = "http://{host}:8000";

    /// `now` is in milliseconds, here and below.
    pub fn new(config: Config, now: u64) -> Self {
        let Config { topics, still, .. } = config;
        let mut cluster = Cluster::new(config, now);
        if let Some(topics) = topics {
            demo::populate(&mut cluster, topics);
        }
        Self { cluster: Mutex::new(cluster), still }
    }

    /// Forgets every change.
    pub fn reset(&self, config: Config, now: u64) {
        std::mem::swap(&mut *self.cluster(), &mut *Self::new(config, now).cluster());
    }

    fn cluster(&self) -> MutexGuard<'_, Cluster> {
        self.cluster.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn service_url(&self) -> String {
        self.cluster().url(0)
    }

    /// Answers as the broker in the request's URL. `None` if no running broker has that address.
    pub fn handle(&self, request: &Request, now: u64) -> Option<Response> {
        self.handle_as(&Caller::Superuser, request, now)
    }

    pub fn handle_as(&self, caller: &Caller, request: &Request, now: u64) -> Option<Response> {
        let (origin, target) = split_origin(&request.url)?;
        let mut cluster = self.cluster();
        let address = origin.strip_prefix("http://")?;
        if !self.still {
            cluster.advance(now);
        }
        let Some(broker) = cluster.find_broker(address) else {
            return bookies::handle(&cluster, address, target);
        };
        (cluster.health(broker) == Health::Up).then_some(())?;
        Some(routes::handle(&mut cluster, broker, caller, request, target))
    }

    /// A connection to the binary port at this URL: bytes and the time in, and bytes out until it is
    /// closed. `None` if no broker listens there.
    pub fn accept(
        self: &Arc<Self>,
        url: &str,
    ) -> Option<impl FnMut(&[u8], u64) -> Option<Vec<u8>> + use<>> {
        let cluster = self.cluster();
        let mut session =
            Session::with(cluster.registered().find(|own| cluster.binary_url(*own) == url)?);
        let simulator = self.clone();
        Some(move |bytes: &[u8], now| {
            let mut cluster = simulator.cluster();
            if !simulator.still {
                cluster.advance(now);
            }
            session.converse(&mut cluster, bytes)
        })
    }

    /// Connects a consumer with this `replicateSubscriptionState`, and so loads the topic.
    pub fn subscribe(
        &self,
        topic: &pulsarscope_core::TopicName,
        subscription: &str,
        replicate: Option<bool>,
    ) {
        self.cluster().subscribe(topic, subscription, replicate);
    }

    /// As if it had been restarted with another release, and the same settings.
    pub fn upgrade(&self, id: &str, version: Version) {
        let mut cluster = self.cluster();
        let own = cluster.brokers.iter_mut().filter(|broker| broker.id == id);
        own.for_each(|broker| broker.version = version);
    }

    /// As its operator would, a moment later. It is then down for some seconds.
    pub fn restart(&self, id: &str) {
        let mut cluster = self.cluster();
        let (now, found) = (cluster.now, cluster.find_broker(id));
        if let Some(broker) = found.and_then(|index| cluster.brokers.get_mut(index)) {
            match self.still {
                true => broker.started = broker.started.max(now) + 1,
                false => broker.stops_at = Some(now + 3000),
            }
        }
    }

    /// The demo has one from its start.
    pub fn start_worker(&self) {
        self.cluster().has_worker = true;
    }

    pub fn set_health(&self, broker: usize, health: Health) {
        self.cluster().set_health(broker, health);
    }
}
