//! The admin calls that pulsarscope knows, and what each does besides answering. The client builds
//! its URLs from this table, and the gateway refuses what it does not list.

use pulsarscope_core::internal::http::Method::{self, Delete, Get, Options, Post, Put};
use pulsarscope_core::internal::policy::{CATALOGUE, Removal};
use std::sync::LazyLock;

/// A call with none of these is passive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// It may give an unowned bundle an owner.
    pub assigns: bool,
    /// It may load a topic.
    pub loads: bool,
    /// It returns message contents.
    pub reveals: bool,
    pub writes: bool,
}

pub const PASSIVE: Effects =
    Effects { assigns: false, loads: false, reveals: false, writes: false };
const ASSIGNS: Effects = Effects { assigns: true, ..PASSIVE };
const LOADS: Effects = Effects { loads: true, ..ASSIGNS };
const WRITES: Effects = Effects { writes: true, ..PASSIVE };
const WAKES_AND_WRITES: Effects = Effects { writes: true, ..LOADS };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub method: Method,
    /// Under `/admin/v2/`, unless it begins with `lookup` or `extension`. `{namespace}` and
    /// `{topic}` stand for whole names, and any other `{name}` for one segment. `{cursor}` is a
    /// subscription's name where Pulsar decodes it twice.
    pub pattern: &'static str,
    /// A policy's part of the path, after the pattern.
    pub suffix: &'static str,
    /// The query parameters that it takes, besides `authoritative`.
    pub parameters: &'static [&'static str],
    /// Before the query is taken into account; see `Call::effects`.
    pub effects: Effects,
    /// Whether the reply may hold secrets.
    pub redact: bool,
    /// What it is for, to complete "cannot ...".
    pub purpose: &'static str,
}

const fn route(
    method: Method,
    pattern: &'static str,
    effects: Effects,
    purpose: &'static str,
) -> Route {
    Route { method, pattern, suffix: "", parameters: &[], effects, redact: false, purpose }
}

impl Route {
    const fn taking(self, parameters: &'static [&'static str]) -> Self {
        Self { parameters, ..self }
    }

    const fn redacted(self) -> Self {
        Self { redact: true, ..self }
    }

    /// Which of a broker's services has it; empty for the admin API.
    pub fn service(&self) -> &'static str {
        self.pattern
            .split('/')
            .next()
            .filter(|first| ["lookup", "extension"].contains(first))
            .unwrap_or_default()
    }

    /// Those after the service's own.
    pub fn segments(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.pattern
            .split('/')
            .chain(self.suffix.split('/'))
            .filter(|segment| !segment.is_empty())
            .skip(usize::from(!self.service().is_empty()))
    }
}

macro_rules! routes {
    ($($name:ident = $route:expr;)*) => {
        $(pub const $name: Route = $route;)*
        const FIXED: &[Route] = &[$($name),*];
    };
}

routes! {
    CLUSTERS = route(Get, "clusters", PASSIVE, "list clusters");
    CLUSTER = route(Get, "clusters/{cluster}", PASSIVE, "read the cluster").redacted();
    ISOLATION_POLICIES = route(Get, "clusters/{cluster}/namespaceIsolationPolicies", PASSIVE, "read isolation policies");
    SET_ISOLATION_POLICY = route(Post, "clusters/{cluster}/namespaceIsolationPolicies/{name}", WRITES, "set the isolation policy");
    DELETE_ISOLATION_POLICY = route(Delete, "clusters/{cluster}/namespaceIsolationPolicies/{name}", WRITES, "delete the isolation policy");

    LOCAL_BROKERS = route(Get, "brokers", PASSIVE, "list brokers");
    BROKERS = route(Get, "brokers/{cluster}", PASSIVE, "list the brokers of");
    LEADER = route(Get, "brokers/leaderBroker", PASSIVE, "find the leader");
    VERSION = route(Get, "brokers/version", PASSIVE, "read Pulsar's version");
    READY = route(Get, "brokers/ready", PASSIVE, "ask whether the broker is ready");
    // These three would otherwise pass for `brokers/{cluster}`.
    HEALTH = route(Get, "brokers/health", WAKES_AND_WRITES, "run the health check").taking(&["topicVersion", "brokerId"]);
    QUOTA_CHECK = route(Get, "brokers/backlog-quota-check", WRITES, "run the backlog quota check");
    INTERNAL_CONFIGURATION = route(Get, "brokers/internal-configuration", PASSIVE, "read the internal configuration").redacted();
    OWNED_BUNDLES = route(Get, "brokers/{cluster}/{broker}/ownedNamespaces", PASSIVE, "read the bundles owned by");
    DYNAMIC_KEYS = route(Get, "brokers/configuration", PASSIVE, "list dynamic settings");
    DYNAMIC_VALUES = route(Get, "brokers/configuration/values", PASSIVE, "read dynamic settings").redacted();
    RUNTIME_CONFIGURATION = route(Get, "brokers/configuration/runtime", PASSIVE, "read the broker's configuration").redacted();
    SET_DYNAMIC = route(Post, "brokers/configuration/{key}/{value}", WRITES, "change a broker setting");
    DELETE_DYNAMIC = route(Delete, "brokers/configuration/{key}", WRITES, "remove the broker setting");
    LOAD_REPORT = route(Get, "broker-stats/load-report", PASSIVE, "read the load report");
    TOPIC_FIGURES = route(Get, "broker-stats/topics", PASSIVE, "read topic figures");

    TENANTS = route(Get, "tenants", PASSIVE, "list tenants");
    TENANT = route(Get, "tenants/{tenant}", PASSIVE, "read the tenant");
    CREATE_TENANT = route(Put, "tenants/{tenant}", WRITES, "create the tenant");
    DELETE_TENANT = route(Delete, "tenants/{tenant}", WRITES, "delete the tenant").taking(&["force"]);

    NAMESPACES = route(Get, "namespaces/{tenant}", PASSIVE, "list the namespaces of");
    NAMESPACE_POLICIES = route(Get, "namespaces/{namespace}", PASSIVE, "read the policies of").redacted();
    CREATE_NAMESPACE = route(Put, "namespaces/{namespace}", WRITES, "create");
    DELETE_NAMESPACE = route(Delete, "namespaces/{namespace}", WAKES_AND_WRITES, "delete").taking(&["force"]);
    BUNDLES = route(Get, "namespaces/{namespace}/bundles", PASSIVE, "read the bundles of");
    MERGE_PROPERTIES = route(Put, "namespaces/{namespace}/properties", WRITES, "change the properties of");
    REMOVE_PROPERTY = route(Delete, "namespaces/{namespace}/property/{key}", WRITES, "remove a property of");
    ALL_TOPICS = route(Get, "namespaces/{namespace}/topics", PASSIVE, "list the topics of").taking(&["mode", "includeSystemTopic"]);
    UNLOAD_NAMESPACE = route(Put, "namespaces/{namespace}/unload", WRITES, "unload");
    UNLOAD_BUNDLE = route(Put, "namespaces/{namespace}/{bundle}/unload", WRITES, "unload a bundle of").taking(&["destinationBroker"]);
    SPLIT_BUNDLE = route(Put, "namespaces/{namespace}/{bundle}/split", WAKES_AND_WRITES, "split a bundle of").taking(&["unload", "splitAlgorithmName"]);
    PRELOAD_NAMESPACE = route(Put, "namespaces/{namespace}/lookup", WAKES_AND_WRITES, "preload").taking(&["loadTopicInBundle"]);
    PRELOAD_BUNDLE = route(Put, "namespaces/{namespace}/{bundle}/lookup", WAKES_AND_WRITES, "preload a bundle of").taking(&["loadTopicInBundle"]);
    PROBE_PRELOAD = route(Options, "namespaces/{namespace}/{bundle}/lookup", PASSIVE, "look for the preload route of");

    PERSISTENT_TOPICS = route(Get, "persistent/{namespace}", PASSIVE, "list the topics of").taking(&["bundle", "includeSystemTopic"]);
    NON_PERSISTENT_TOPICS = route(Get, "non-persistent/{namespace}", PASSIVE, "list the topics of").taking(&["bundle", "includeSystemTopic"]);
    PARTITIONED_TOPICS = route(Get, "persistent/{namespace}/partitioned", PASSIVE, "list the partitioned topics of").taking(&["includeSystemTopic"]);
    PARTITIONED_NON_PERSISTENT = route(Get, "non-persistent/{namespace}/partitioned", PASSIVE, "list the partitioned topics of").taking(&["includeSystemTopic"]);
    BUNDLE_TOPICS = route(Get, "non-persistent/{namespace}/{bundle}", PASSIVE, "look into a bundle of");

    LOOKUP = route(Get, "lookup/{topic}", ASSIGNS, "look up").taking(&["listenerName"]);
    TOPIC_BUNDLE = route(Get, "lookup/{topic}/bundle", PASSIVE, "find the bundle of");
    PARTITIONS = route(Get, "{topic}/partitions", PASSIVE, "find").taking(&["checkAllowAutoCreation"]);
    // It reads the topic's policies, which assigns the bundle of the namespace's policy events.
    STORED_STATE = route(Get, "{topic}/internal-info", ASSIGNS, "read the stored state of");
    STATS = route(Get, "{topic}/stats", LOADS, "read the stats of").taking(STATS_PARAMETERS);
    PARTITIONED_STATS = route(Get, "{topic}/partitioned-stats", LOADS, "read the stats of").taking(STATS_PARAMETERS);
    INTERNAL_STATS = route(Get, "{topic}/internalStats", LOADS, "read the internal stats of").taking(&["metadata"]);
    SUBSCRIPTIONS = route(Get, "{topic}/subscriptions", LOADS, "list the subscriptions of");
    CREATE_TOPIC = route(Put, "{topic}", WAKES_AND_WRITES, "create");
    CREATE_PARTITIONED = route(Put, "{topic}/partitions", WRITES, "create").taking(&["createLocalTopicOnly"]);
    UNLOAD_TOPIC = route(Put, "{topic}/unload", WAKES_AND_WRITES, "unload");
    CREATE_SUBSCRIPTION = route(Put, "{topic}/subscription/{cursor}", WAKES_AND_WRITES, "create a subscription on").taking(&["replicated"]);
    REPLICATED = route(Get, "{topic}/subscription/{cursor}/replicatedSubscriptionStatus", LOADS, "read whether a subscription is replicated on");
    SET_REPLICATED = route(Post, "{topic}/subscription/{cursor}/replicatedSubscriptionStatus", WAKES_AND_WRITES, "switch a subscription's replication on");
    RESET_CURSOR = route(Post, "{topic}/subscription/{cursor}/resetcursor", WAKES_AND_WRITES, "reset a cursor of");

    CAPABILITIES = route(Get, "extension/capabilities", PASSIVE, "look for pulsarscope's broker extension");
    UNLOAD_SUBSCRIPTION = route(Put, "extension/{topic}/subscription/{cursor}/unload", WRITES, "unload a subscription of");
}

const STATS_PARAMETERS: &[&str] = &[
    "getPreciseBacklog",
    "subscriptionBacklogSize",
    "getEarliestTimeInBacklog",
    "excludePublishers",
    "excludeConsumers",
    "perPartition",
];

pub fn topic_policy(method: Method, suffix: &'static str) -> Route {
    let (effects, purpose) = match method {
        Get => (ASSIGNS, "read the policies of"),
        _ => (Effects { writes: true, ..ASSIGNS }, "change a policy of"),
    };
    let parameters =
        &["applied", "isGlobal", "backlogQuotaType", "messageTTL", "subscriptionExpirationTime"];
    Route {
        method,
        pattern: "{topic}",
        suffix,
        parameters,
        effects,
        redact: method == Get,
        purpose,
    }
}

pub fn namespace_policy(method: Method, suffix: &'static str) -> Route {
    let (effects, purpose) = match method {
        Get => (PASSIVE, "read the policies of"),
        _ => (WRITES, "change a policy of"),
    };
    let parameters = &["applied", "backlogQuotaType"];
    Route {
        method,
        pattern: "namespaces/{namespace}",
        suffix,
        parameters,
        effects,
        redact: method == Get,
        purpose,
    }
}

/// The routes above, and those of every policy in the catalogue.
pub static TABLE: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let mut table = FIXED.to_vec();
    let mut add = |route: Route| {
        if !table.contains(&route) {
            table.push(route);
        }
    };
    for policy in CATALOGUE {
        let topic = policy.topic;
        [(Get, topic.read), (topic.method, topic.write), (Delete, topic.write)]
            .map(|(method, suffix)| topic_policy(method, suffix))
            .into_iter()
            .for_each(&mut add);
        let Some(namespace) = policy.namespace else { continue };
        add(namespace_policy(Get, namespace.read));
        add(namespace_policy(namespace.method, namespace.write));
        // Pulsar reads a DELETE that it has no route for as "delete this bundle".
        match (namespace.remove, namespace.send) {
            (Removal::DeleteAt(suffix), _) => add(namespace_policy(Delete, suffix)),
            (Removal::Delete, _) | (_, pulsarscope_core::internal::policy::Payload::Nothing) => {
                add(namespace_policy(Delete, namespace.write))
            }
            _ => {}
        }
    }
    table
});
