//! The whole cluster's state.

use crate::bookies::Bookie;
use crate::functions::Function;
use crate::namespace::{Namespace, Part, hash_of};
use crate::reply::refusal;
use crate::reports::Report;
use crate::topic::Subscription;
use crate::{Config, Dialect, Health, LoadManager};
use pulsarscope_core::internal::functions::FunctionName;
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::{Kind, Setting, Subject, catalogue, replication, upgrade};
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::policy::BrokerConfig;
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use serde_json::{Value, json};
use std::borrow::Cow;
use std::collections::BTreeMap;

const UPTIME_MS: u64 = 12 * 86_400_000;
const RESTART_MS: u64 = 3000;

/// Settings that can change at run time and are no policy's, with their defaults.
pub const OTHER_DYNAMIC: [(&str, &str); 3] = [
    ("dispatcherMaxReadBatchSize", "100"),
    ("loadBalancerAutoBundleSplitEnabled", "true"),
    ("loadBalancerSheddingEnabled", "true"),
];

pub struct Broker {
    pub id: String,
    pub health: Health,
    pub version: Version,
    /// Where its own file differs from the others'.
    pub settings: Vec<(String, String)>,
    pub started: u64,
    /// When it goes down for a restart.
    pub stops_at: Option<u64>,
}

pub struct Cluster {
    pub name: String,
    pub dialect: Dialect,
    pub load_manager: LoadManager,
    pub brokers: Vec<Broker>,
    pub bookies: Vec<Bookie>,
    pub resource_groups: BTreeMap<String, Value>,
    pub has_worker: bool,
    pub functions: BTreeMap<FunctionName, Function>,
    pub tenants: BTreeMap<String, Value>,
    pub namespaces: BTreeMap<NamespaceName, Namespace>,
    pub isolation: BTreeMap<String, Value>,
    /// The configuration file, and the overrides on top of it.
    file: BTreeMap<String, String>,
    pub dynamic: BTreeMap<String, String>,
    /// Where the next lookup of a bundle puts it.
    pub hints: BTreeMap<(NamespaceName, BundleRange), usize>,
    /// Unloaded bundles, and when their clients look them up again.
    pub reconnects: Vec<(u64, NamespaceName, BundleRange)>,
    /// Each broker's last report.
    pub reports: BTreeMap<usize, Report>,
    pub started: u64,
    pub now: u64,
    pub chance: u32,
    /// How many have connected to a binary port.
    pub producers: u64,
    binary_addresses: Vec<String>,
}

impl Cluster {
    pub fn new(config: Config, now: u64) -> Self {
        let manager = match config.load_manager {
            LoadManager::Modular => "impl.ModularLoadManagerImpl",
            LoadManager::Extensible => "extensions.ExtensibleLoadManagerImpl",
            LoadManager::Standalone => "NoopLoadManager",
        };
        let released = |setting: &&Setting| match setting.key {
            "replicateSubscriptionState" => config.dialect == Dialect::Proposals,
            _ => setting.since <= config.version,
        };
        let changed = upgrade::DEFAULTS.iter().map(|own| {
            (own.key, if own.line <= config.version { own.new } else { own.old }.to_owned())
        });
        let defaults = catalogue::settings().filter(released).map(|setting| match setting.kind {
            Kind::List(_) => (setting.key, format!("[{}]", setting.default.replace(',', ", "))),
            _ => (setting.key, setting.default.to_owned()),
        });
        let own = [
            ("clusterName", "us-east".to_owned()),
            ("loadManagerClassName", format!("org.apache.pulsar.broker.loadbalance.{manager}")),
            (
                "topicBundleAssignmentStrategy",
                "org.apache.pulsar.common.naming.ConsistentHashingTopicBundleAssigner".to_owned(),
            ),
            ("statsUpdateFrequencyInSecs", "2".to_owned()),
            ("allowAutoTopicCreation", "false".to_owned()),
            ("authorizationEnabled", "true".to_owned()),
            ("managedLedgerCacheSizeMB", "1638".to_owned()),
            ("brokerClientAuthenticationParameters", "token:simulated-secret".to_owned()),
        ];
        let file: BTreeMap<String, String> = defaults
            .chain(OTHER_DYNAMIC.map(|(key, value)| (key, value.to_owned())))
            .chain(changed)
            .chain(own)
            .map(|(key, value)| (key.to_owned(), value))
            .chain(config.settings)
            .collect();
        let mut cluster = Self {
            name: file.get("clusterName").cloned().unwrap_or_default(),
            dialect: config.dialect,
            load_manager: config.load_manager,
            brokers: config
                .brokers
                .into_iter()
                .map(|id| Broker {
                    id,
                    health: Health::Up,
                    version: config.version,
                    settings: Vec::new(),
                    started: now.saturating_sub(UPTIME_MS),
                    stops_at: None,
                })
                .collect(),
            bookies: [("/rack-a", 0.41), ("/rack-b", 0.44), ("/rack-c", 0.39)]
                .into_iter()
                .zip(1..)
                .map(|((rack, used), number)| Bookie::numbered(number, rack, used))
                .collect(),
            resource_groups: BTreeMap::new(),
            has_worker: config.topics.is_some(),
            functions: BTreeMap::new(),
            tenants: BTreeMap::new(),
            namespaces: BTreeMap::new(),
            isolation: BTreeMap::new(),
            file,
            dynamic: BTreeMap::new(),
            hints: BTreeMap::new(),
            reconnects: Vec::new(),
            reports: BTreeMap::new(),
            started: now,
            now,
            chance: config.seed,
            producers: 0,
            binary_addresses: config.binary_addresses,
        };
        cluster.add_namespace("public/default", 4);
        cluster.add_namespace("pulsar/system", 16);
        cluster
    }

    /// Adds the namespace, and its tenant if that is new. `None` for a malformed name.
    pub fn add_namespace(&mut self, name: &str, bundles: u32) -> Option<&mut Namespace> {
        let name: NamespaceName = name.parse().ok()?;
        self.tenants
            .entry(name.tenant().to_owned())
            .or_insert_with(|| json!({"adminRoles": [], "allowedClusters": [self.name]}));
        let namespace = Namespace::new(name.clone(), bundles, &self.name);
        Some(self.namespaces.entry(name).or_insert(namespace))
    }

    pub fn namespace(&self, name: &NamespaceName) -> Result<&Namespace, Response> {
        self.namespaces.get(name).ok_or_else(|| refusal(404, "Namespace does not exist"))
    }

    pub fn namespace_mut(&mut self, name: &NamespaceName) -> Result<&mut Namespace, Response> {
        self.namespaces.get_mut(name).ok_or_else(|| refusal(404, "Namespace does not exist"))
    }

    pub fn runtime(&self) -> BTreeMap<String, String> {
        // A broker ignores a number that it cannot read, and takes any other word for `false`.
        let taken = |(key, value): (&String, &String)| {
            let value = match OTHER_DYNAMIC.iter().find(|(own, _)| own == key) {
                Some((_, "true" | "false")) => value.eq_ignore_ascii_case("true").to_string(),
                Some(_) => value.trim().parse::<i32>().ok()?.to_string(),
                None => value.clone(),
            };
            Some((key.clone(), value))
        };
        self.file.clone().into_iter().chain(self.dynamic.iter().filter_map(taken)).collect()
    }

    pub fn broker_config(&self) -> BrokerConfig {
        BrokerConfig::from_runtime(self.runtime())
    }

    pub fn setting(&self, key: &str) -> Option<&String> {
        self.dynamic.get(key).or(self.file.get(key))
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.setting(key).is_some_and(|value| value == "true")
    }

    pub fn find_broker(&self, id: &str) -> Option<usize> {
        self.brokers.iter().position(|broker| broker.id == id)
    }

    pub fn id(&self, broker: usize) -> &str {
        self.brokers.get(broker).map_or("", |broker| &broker.id)
    }

    pub fn version(&self, broker: usize) -> Version {
        self.brokers.get(broker).map_or(Version::ANY, |broker| broker.version)
    }

    pub fn url(&self, broker: usize) -> String {
        format!("http://{}", self.id(broker))
    }

    pub fn binary_url(&self, broker: usize) -> String {
        let usual =
            || format!("{}:6650", pulsarscope_core::internal::brokers::host(self.id(broker)));
        format!("pulsar://{}", self.binary_addresses.get(broker).cloned().unwrap_or_else(usual))
    }

    pub fn part(&self, name: &TopicName) -> Option<Part<'_>> {
        let topic = self.namespaces.get(name.namespace())?.topic(name)?;
        Some(Part { hash: hash_of(name), name: name.clone(), topic })
    }

    /// Loads a topic or partition wherever its bundle is, or is put.
    pub fn load(&mut self, name: &TopicName) -> Option<Part<'static>> {
        let was_idle = !self.part(name)?.topic.has_clients();
        let namespace = self.namespaces.get_mut(name.namespace())?;
        let range = namespace.bundles.range_of(name);
        let loads = namespace.woken.insert(name.clone()) && was_idle;
        self.assign(name.namespace(), range, None);
        if loads {
            self.apply_policies_of(name);
        }
        let Part { name, hash, topic } = self.part(name)?;
        Some(Part { name, hash, topic: Cow::Owned(topic.into_owned()) })
    }

    pub fn health(&self, broker: usize) -> Health {
        self.brokers.get(broker).map_or(Health::Gone, |broker| broker.health)
    }

    pub fn registered(&self) -> impl Iterator<Item = usize> {
        (0..self.brokers.len()).filter(|broker| self.health(*broker) != Health::Gone)
    }

    pub fn leader(&self) -> usize {
        self.registered().next().unwrap_or(0)
    }

    /// A broker's bundles, without its heartbeat.
    pub fn owned_by(&self, broker: usize) -> impl Iterator<Item = (&Namespace, BundleRange, bool)> {
        self.namespaces.values().flat_map(move |namespace| {
            let own = namespace.owners.iter().filter(move |(_, tenure)| tenure.broker == broker);
            own.map(move |(range, tenure)| (namespace, *range, tenure.active))
        })
    }

    /// Creates a subscription if it is new, and marks it as its consumer and the policy say.
    pub fn subscribe(
        &mut self,
        name: &TopicName,
        own: &str,
        replicate: Option<bool>,
    ) -> Option<()> {
        let topic = self.namespaces.get(name.namespace())?.topic(name)?.into_owned();
        let forced = self.forces_replication(Subject::Topic(name.base()), Some(&topic));
        let replicate = replicate.filter(|_| self.is_on("enableReplicatedSubscriptions"));
        let namespace = self.namespaces.get_mut(name.namespace())?;
        namespace.woken.extend(Namespace::names_of(name, &topic));
        let subscriptions = &mut namespace.topic_mut(name)?.subscriptions;
        if subscriptions.iter().all(|known| known.name != own) {
            subscriptions.push(Subscription::new(own, "Exclusive", 0));
        }
        let marked = &mut subscriptions.iter_mut().find(|known| known.name == own)?.marked;
        for index in 0..topic.partitions.max(1) {
            if replication::is_replicated(marked.contains(&index), forced, replicate) {
                marked.insert(index);
            }
        }
        Some(())
    }

    /// Takes down the brokers whose restart is due, and brings them back.
    pub fn advance_restarts(&mut self) {
        for index in 0..self.brokers.len() {
            let due = self.brokers.get(index).and_then(|own| own.stops_at);
            let Some(stopped) = due.filter(|at| *at <= self.now) else { continue };
            self.set_health(index, Health::Gone);
            if let Some(broker) =
                self.brokers.get_mut(index).filter(|_| self.now >= stopped + RESTART_MS)
            {
                (broker.health, broker.started, broker.stops_at) =
                    (Health::Up, stopped + RESTART_MS, None);
            }
        }
    }

    pub fn set_health(&mut self, broker: usize, health: Health) {
        if let Some(broker) = self.brokers.get_mut(broker) {
            broker.health = health;
        }
        if health == Health::Gone {
            let lost: Vec<_> = self
                .owned_by(broker)
                .map(|(namespace, range, _)| (namespace.name.clone(), range))
                .collect();
            lost.iter().for_each(|(namespace, range)| self.release(namespace, *range));
        }
    }
}
