//! The admin calls that pulsarscope knows, and what each does besides answering. The client builds
//! its URLs from this table, and the gateway refuses what it does not list.

use pulsarscope_core::internal::http::Method::{self, Delete, Get, Options, Post, Put};
use pulsarscope_core::internal::policy::{CATALOGUE, Payload, Removal};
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
const REVEALS: Effects = Effects { reveals: true, ..LOADS };
pub(crate) const WRITES: Effects = Effects { writes: true, ..PASSIVE };
const ASSIGNS_AND_WRITES: Effects = Effects { writes: true, ..ASSIGNS };
const WAKES_AND_WRITES: Effects = Effects { writes: true, ..LOADS };

/// Whose business a route is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// That of its namespace's tenant; without a namespace, the whole cluster's.
    Namespace,
    /// That of the tenant in its path.
    Tenant,
    /// The whole cluster's, although it names a namespace.
    Cluster,
    /// Everyone's. A caller who is limited to tenants gets only a part of some replies.
    Shared,
}

/// Which of a broker's APIs has a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApiRoot {
    Lookup,
    Extension,
    AdminV3,
    Admin,
}

impl ApiRoot {
    /// The one whose prefix begins the others' comes last.
    pub const ALL: [Self; 4] = [Self::Lookup, Self::Extension, Self::AdminV3, Self::Admin];

    /// Where it is, for two-part or for three-part (v1) names.
    pub fn prefix(self, v1: bool) -> Option<&'static str> {
        match (self, v1) {
            (Self::Lookup, false) => Some("/lookup/v2/topic"),
            (Self::Lookup, true) => Some("/lookup/v2/destination"),
            (Self::Extension, false) => Some("/admin/pulsarscope/v1"),
            (Self::AdminV3, false) => Some("/admin/v3"),
            (Self::Extension | Self::AdminV3, true) => None,
            (Self::Admin, false) => Some("/admin/v2"),
            (Self::Admin, true) => Some("/admin"),
        }
    }
}

/// No call with JSON needs more.
pub const JSON_LIMIT: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub method: Method,
    pub api: ApiRoot,
    /// Under its API's prefix. `{namespace}` and
    /// `{topic}` stand for whole names, and any other `{name}` for one segment. `{cursor}` and
    /// `{local}` are a subscription's and a topic's own name where Pulsar decodes them twice.
    /// `{scalable}` is a scalable topic's name, which only a lookup takes as `{topic}`.
    pub pattern: &'static str,
    /// A policy's part of the path, after the pattern.
    pub suffix: &'static str,
    /// The query parameters that it takes, besides `authoritative`.
    pub parameters: &'static [&'static str],
    /// Before the query is taken into account; see `Call::effects`.
    pub effects: Effects,
    pub concern: Concern,
    /// Whether it is for admins alone. Other writes are for operators too.
    pub administers: bool,
    /// Whether the reply may hold secrets.
    pub redact: bool,
    /// Whether its body and its reply are bare text, although Pulsar labels them as JSON.
    pub is_text: bool,
    /// The most bytes of any type that it takes. Without this, it takes JSON.
    pub upload_limit: Option<usize>,
    /// Whether its reply is passed on as it arrives, and so is neither shared nor redacted.
    pub streams: bool,
    /// Whether a functions worker waits for other servers on an HTTP thread; see `WorkerTurns`.
    pub holds_a_thread: bool,
    /// What it is for, to complete "cannot ...".
    pub purpose: &'static str,
}

pub(crate) const fn route(
    method: Method,
    pattern: &'static str,
    effects: Effects,
    purpose: &'static str,
) -> Route {
    Route {
        method,
        api: ApiRoot::Admin,
        upload_limit: None,
        streams: false,
        holds_a_thread: false,
        pattern,
        suffix: "",
        parameters: &[],
        effects,
        concern: Concern::Namespace,
        administers: false,
        redact: false,
        is_text: false,
        purpose,
    }
}

impl Route {
    const fn taking(self, parameters: &'static [&'static str]) -> Self {
        Self { parameters, ..self }
    }

    const fn of(self, concern: Concern) -> Self {
        Self { concern, ..self }
    }

    const fn for_admins(self) -> Self {
        Self { administers: true, ..self }
    }

    const fn redacted(self) -> Self {
        Self { redact: true, ..self }
    }

    const fn under(self, api: ApiRoot) -> Self {
        Self { api, ..self }
    }

    pub fn segments(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.pattern.split('/').chain(self.suffix.split('/')).filter(|segment| !segment.is_empty())
    }
}

macro_rules! routes {
    ($($name:ident = $route:expr;)*) => {
        $(pub const $name: Route = $route;)*
        const FIXED: &[Route] = &[$($name),*];
    };
}

routes! {
    CLUSTERS = route(Get, "clusters", PASSIVE, "list clusters").of(Concern::Shared);
    CLUSTER = route(Get, "clusters/{cluster}", PASSIVE, "read the cluster").redacted();
    ISOLATION_POLICIES = route(Get, "clusters/{cluster}/namespaceIsolationPolicies", PASSIVE, "read isolation policies");
    SET_ISOLATION_POLICY = route(Post, "clusters/{cluster}/namespaceIsolationPolicies/{name}", WRITES, "set the isolation policy").for_admins();
    DELETE_ISOLATION_POLICY = route(Delete, "clusters/{cluster}/namespaceIsolationPolicies/{name}", WRITES, "delete the isolation policy").for_admins();

    LOCAL_BROKERS = route(Get, "brokers", PASSIVE, "list brokers").of(Concern::Shared);
    BROKERS = route(Get, "brokers/{cluster}", PASSIVE, "list the brokers of").of(Concern::Shared);
    LEADER = route(Get, "brokers/leaderBroker", PASSIVE, "find the leader").of(Concern::Shared);
    VERSION = route(Get, "brokers/version", PASSIVE, "read Pulsar's version").of(Concern::Shared);
    READY = route(Get, "brokers/ready", PASSIVE, "ask whether the broker is ready").of(Concern::Shared);
    // These three would otherwise pass for `brokers/{cluster}`.
    HEALTH = route(Get, "brokers/health", WAKES_AND_WRITES, "run the health check").taking(&["topicVersion", "brokerId"]);
    QUOTA_CHECK = route(Get, "brokers/backlog-quota-check", WRITES, "run the backlog quota check");
    INTERNAL_CONFIGURATION = route(Get, "brokers/internal-configuration", PASSIVE, "read the internal configuration").redacted();
    OWNED_BUNDLES = route(Get, "brokers/{cluster}/{broker}/ownedNamespaces", PASSIVE, "read the bundles owned by");
    DYNAMIC_KEYS = route(Get, "brokers/configuration", PASSIVE, "list dynamic settings").of(Concern::Shared);
    DYNAMIC_VALUES = route(Get, "brokers/configuration/values", PASSIVE, "read dynamic settings").redacted().of(Concern::Shared);
    RUNTIME_CONFIGURATION = route(Get, "brokers/configuration/runtime", PASSIVE, "read the broker's configuration").redacted().of(Concern::Shared);
    SET_DYNAMIC = route(Post, "brokers/configuration/{key}/{value}", WRITES, "change the broker setting").for_admins();
    DELETE_DYNAMIC = route(Delete, "brokers/configuration/{key}", WRITES, "remove the broker setting").for_admins();
    LOAD_REPORT = route(Get, "broker-stats/load-report", PASSIVE, "read the load report");
    TOPIC_FIGURES = route(Get, "broker-stats/topics", PASSIVE, "read topic figures");
    LOADED_TOPICS = route(Get, "broker-stats/bookieops", PASSIVE, "list the loaded topics");
    BROKER_METRICS = route(Get, "broker-stats/metrics", PASSIVE, "read the broker's metrics");
    BOOKIES = route(Get, "bookies/all", PASSIVE, "list bookies");
    RACKS = route(Get, "bookies/racks-info", PASSIVE, "read the bookies' racks");

    RESOURCE_GROUPS = route(Get, "resourcegroups", PASSIVE, "list resource groups");
    RESOURCE_GROUP = route(Get, "resourcegroups/{name}", PASSIVE, "read the resource group").of(Concern::Shared);
    SET_RESOURCE_GROUP = route(Put, "resourcegroups/{name}", WRITES, "set the resource group").for_admins();
    DELETE_RESOURCE_GROUP = route(Delete, "resourcegroups/{name}", WRITES, "delete the resource group").for_admins();

    // These look up the coordinators, and the topics of each transaction.
    OPEN_TRANSACTIONS = route(Get, "transactions/slowTransactions/{milliseconds}", ASSIGNS, "list the transactions that are open for more milliseconds than").under(ApiRoot::AdminV3).taking(&["coordinatorId"]);
    ABORT_TRANSACTION = route(Post, "transactions/abortTransaction/{coordinator}/{number}", ASSIGNS_AND_WRITES, "abort the transaction numbered").under(ApiRoot::AdminV3);

    FUNCTION_ASSIGNMENTS = route(Get, "worker/assignments", PASSIVE, "list what the functions workers run");

    TENANTS = route(Get, "tenants", PASSIVE, "list tenants").of(Concern::Shared);
    TENANT = route(Get, "tenants/{tenant}", PASSIVE, "read the tenant").of(Concern::Tenant);
    CREATE_TENANT = route(Put, "tenants/{tenant}", WRITES, "create the tenant").for_admins();
    UPDATE_TENANT = route(Post, "tenants/{tenant}", WRITES, "change the tenant").for_admins();
    DELETE_TENANT = route(Delete, "tenants/{tenant}", WRITES, "delete the tenant").taking(&["force"]).for_admins();

    NAMESPACES = route(Get, "namespaces/{tenant}", PASSIVE, "list the namespaces of").of(Concern::Tenant);
    NAMESPACE_POLICIES = route(Get, "namespaces/{namespace}", PASSIVE, "read the policies of").redacted();
    CREATE_NAMESPACE = route(Put, "namespaces/{namespace}", WRITES, "create").for_admins();
    DELETE_NAMESPACE = route(Delete, "namespaces/{namespace}", WAKES_AND_WRITES, "delete").taking(&["force"]).for_admins();
    BUNDLES = route(Get, "namespaces/{namespace}/bundles", PASSIVE, "read the bundles of");
    NAMESPACE_GRANTS = route(Get, "namespaces/{namespace}/permissions", PASSIVE, "read the permissions on");
    GRANT_ON_NAMESPACE = route(Post, "namespaces/{namespace}/permissions/{role}", WRITES, "grant permissions on").for_admins();
    REVOKE_ON_NAMESPACE = route(Delete, "namespaces/{namespace}/permissions/{role}", WRITES, "revoke permissions on").for_admins();
    NAMESPACE_PROPERTIES = route(Get, "namespaces/{namespace}/properties", PASSIVE, "read the properties of").redacted();
    MERGE_PROPERTIES = route(Put, "namespaces/{namespace}/properties", WRITES, "change the properties of");
    REMOVE_PROPERTY = route(Delete, "namespaces/{namespace}/property/{key}", WRITES, "remove a property of");
    ALL_TOPICS = route(Get, "namespaces/{namespace}/topics", PASSIVE, "list the topics of").taking(&["mode", "includeSystemTopic"]);
    UNLOAD_NAMESPACE = route(Put, "namespaces/{namespace}/unload", WRITES, "unload").of(Concern::Cluster);
    UNLOAD_BUNDLE = route(Put, "namespaces/{namespace}/{bundle}/unload", WRITES, "unload a bundle of").taking(&["destinationBroker"]).of(Concern::Cluster);
    SPLIT_BUNDLE = route(Put, "namespaces/{namespace}/{bundle}/split", WAKES_AND_WRITES, "split a bundle of").taking(&["unload", "splitAlgorithmName"]).of(Concern::Cluster);
    PRELOAD_NAMESPACE = route(Put, "namespaces/{namespace}/lookup", WAKES_AND_WRITES, "preload").taking(&["loadTopicInBundle"]).of(Concern::Cluster);
    PRELOAD_BUNDLE = route(Put, "namespaces/{namespace}/{bundle}/lookup", WAKES_AND_WRITES, "preload a bundle of").taking(&["loadTopicInBundle"]).of(Concern::Cluster);
    PROBE_PRELOAD = route(Options, "namespaces/{namespace}/{bundle}/lookup", PASSIVE, "look for the preload route of");

    PERSISTENT_TOPICS = route(Get, "persistent/{namespace}", PASSIVE, "list the topics of").taking(&["bundle", "includeSystemTopic"]);
    NON_PERSISTENT_TOPICS = route(Get, "non-persistent/{namespace}", PASSIVE, "list the topics of").taking(&["bundle", "includeSystemTopic"]);
    PARTITIONED_TOPICS = route(Get, "persistent/{namespace}/partitioned", PASSIVE, "list the partitioned topics of").taking(&["includeSystemTopic"]);
    PARTITIONED_NON_PERSISTENT = route(Get, "non-persistent/{namespace}/partitioned", PASSIVE, "list the partitioned topics of").taking(&["includeSystemTopic"]);
    BUNDLE_TOPICS = route(Get, "non-persistent/{namespace}/{bundle}", PASSIVE, "look into a bundle of");

    LOOKUP = route(Get, "{topic}", ASSIGNS, "look up").under(ApiRoot::Lookup).taking(&["listenerName"]);
    TOPIC_BUNDLE = route(Get, "{topic}/bundle", PASSIVE, "find the bundle of").under(ApiRoot::Lookup);
    PARTITIONS = route(Get, "{topic}/partitions", PASSIVE, "find").taking(&["checkAllowAutoCreation"]).redacted();
    // It reads the topic's policies, which assigns the bundle of the namespace's policy events.
    STORED_STATE = route(Get, "{topic}/internal-info", ASSIGNS, "read the stored state of");
    STATS = route(Get, "{topic}/stats", LOADS, "read the stats of").taking(STATS_PARAMETERS).redacted();
    PARTITIONED_STATS = route(Get, "{topic}/partitioned-stats", LOADS, "read the stats of").taking(STATS_PARAMETERS).redacted();
    INTERNAL_STATS = route(Get, "{topic}/internalStats", LOADS, "read the internal stats of").taking(&["metadata"]);
    SUBSCRIPTIONS = route(Get, "{topic}/subscriptions", LOADS, "list the subscriptions of");
    CREATE_TOPIC = route(Put, "{topic}", WAKES_AND_WRITES, "create");
    CREATE_PARTITIONED = route(Put, "{topic}/partitions", WRITES, "create").taking(&["createLocalTopicOnly"]);
    UNLOAD_TOPIC = route(Put, "{topic}/unload", WAKES_AND_WRITES, "unload");
    ADD_PARTITIONS = route(Post, "{topic}/partitions", WAKES_AND_WRITES, "add partitions to").taking(&["updateLocalTopicOnly", "force"]);
    CREATE_MISSED = route(Post, "{topic}/createMissedPartitions", WRITES, "create the missing partitions of");
    DELETE_TOPIC = route(Delete, "{topic}", WAKES_AND_WRITES, "delete").taking(&["force", "deleteSchema"]).for_admins();
    DELETE_PARTITIONED = route(Delete, "{topic}/partitions", WAKES_AND_WRITES, "delete").taking(&["force", "deleteSchema"]).for_admins();
    COMPACT = route(Put, "{topic}/compaction", WAKES_AND_WRITES, "compact");
    COMPACTION = route(Get, "{topic}/compaction", LOADS, "read the compaction state of");
    OFFLOAD = route(Put, "{topic}/offload", WAKES_AND_WRITES, "offload");
    OFFLOADING = route(Get, "{topic}/offload", LOADS, "read the offload state of");
    TOPIC_PROPERTIES = route(Get, "{topic}/properties", LOADS, "read the properties of").redacted();
    MERGE_TOPIC_PROPERTIES = route(Put, "{topic}/properties", WAKES_AND_WRITES, "change the properties of");
    REMOVE_TOPIC_PROPERTY = route(Delete, "{topic}/properties", WAKES_AND_WRITES, "remove a property of").taking(&["key"]);
    TOPIC_GRANTS = route(Get, "{topic}/permissions", PASSIVE, "read the permissions on");
    GRANT_ON_TOPIC = route(Post, "{topic}/permissions/{role}", WRITES, "grant permissions on").for_admins();
    REVOKE_ON_TOPIC = route(Delete, "{topic}/permissions/{role}", WRITES, "revoke permissions on").for_admins();

    // Peeking is left out: it creates the subscription that it names.
    ENTRY = route(Get, "{topic}/ledger/{ledger}/entry/{entry}", REVEALS, "read messages of");
    EXAMINE = route(Get, "{topic}/examinemessage", REVEALS, "read messages of").taking(&["initialPosition", "messagePosition"]);
    ID_AT_TIME = route(Get, "{topic}/messageid/{time}", LOADS, "find a message by its time in");
    LAST_ID = route(Get, "{topic}/lastMessageId", LOADS, "find the last message of");

    SCHEMA = route(Get, "schemas/{namespace}/{local}/schema", ASSIGNS, "read a topic's schema in");
    // For these two Pulsar reads every version, and erases them all if one's ledger is lost.
    SCHEMAS = route(Get, "schemas/{namespace}/{local}/schemas", ASSIGNS_AND_WRITES, "risk reading a topic's older schemas in");
    SCHEMA_VERSION = route(Get, "schemas/{namespace}/{local}/schema/{version}", ASSIGNS_AND_WRITES, "risk reading a topic's older schemas in");
    UPLOAD_SCHEMA = route(Post, "schemas/{namespace}/{local}/schema", WAKES_AND_WRITES, "upload a topic's schema in");
    DELETE_SCHEMA = route(Delete, "schemas/{namespace}/{local}/schema", WAKES_AND_WRITES, "delete a topic's schemas in").taking(&["force"]).for_admins();

    CREATE_SUBSCRIPTION = route(Put, "{topic}/subscription/{cursor}", WAKES_AND_WRITES, "create a subscription on").taking(&["replicated"]);
    REPLICATED = route(Get, "{topic}/subscription/{cursor}/replicatedSubscriptionStatus", LOADS, "read whether a subscription is replicated on");
    SET_REPLICATED = route(Post, "{topic}/subscription/{cursor}/replicatedSubscriptionStatus", WAKES_AND_WRITES, "switch a subscription's replication on");
    SET_SUBSCRIPTION_PROPERTIES = route(Put, "{topic}/subscription/{cursor}/properties", WAKES_AND_WRITES, "change a subscription's properties on");
    RESET_CURSOR = route(Post, "{topic}/subscription/{cursor}/resetcursor", WAKES_AND_WRITES, "reset a cursor of");
    RESET_TO_TIME = route(Post, "{topic}/subscription/{cursor}/resetcursor/{time}", WAKES_AND_WRITES, "reset a cursor of");
    SKIP = route(Post, "{topic}/subscription/{cursor}/skip/{count}", WAKES_AND_WRITES, "skip messages of");
    SKIP_ALL = route(Post, "{topic}/subscription/{cursor}/skip_all", WAKES_AND_WRITES, "clear a backlog of");
    EXPIRE = route(Post, "{topic}/subscription/{cursor}/expireMessages/{seconds}", WAKES_AND_WRITES, "expire messages of");
    DELETE_SUBSCRIPTION = route(Delete, "{topic}/subscription/{cursor}", WAKES_AND_WRITES, "delete a subscription of").taking(&["force"]);

    // A scalable topic's own `stats` is left out: it starts the topic's controller.
    SCALABLE_TOPICS = route(Get, "scalable/{namespace}", PASSIVE, "list the scalable topics of");
    LAYOUT = route(Get, "scalable/{scalable}", PASSIVE, "read the segments of").redacted();
    SEGMENT_STATS = route(Get, "scalable/{scalable}/segments/{id}/stats", LOADS, "read a segment's stats of").taking(STATS_PARAMETERS).redacted();
    CREATE_SCALABLE = route(Put, "scalable/{scalable}", WAKES_AND_WRITES, "create").taking(&["numInitialSegments"]);
    DELETE_SCALABLE = route(Delete, "scalable/{scalable}", WAKES_AND_WRITES, "delete").taking(&["force"]).for_admins();
    SPLIT_SEGMENT = route(Post, "scalable/{scalable}/split/{id}", WAKES_AND_WRITES, "split a segment of");
    MERGE_SEGMENTS = route(Post, "scalable/{scalable}/merge/{first}/{second}", WAKES_AND_WRITES, "merge segments of");
    SCALABLE_GRANTS = route(Get, "scalable/{scalable}/permissions", PASSIVE, "read the permissions on");
    GRANT_ON_SCALABLE = route(Post, "scalable/{scalable}/permissions/{role}", WRITES, "grant permissions on").for_admins();
    REVOKE_ON_SCALABLE = route(Delete, "scalable/{scalable}/permissions/{role}", WRITES, "revoke permissions on").for_admins();
    CREATE_SCALABLE_SUBSCRIPTION = route(Put, "scalable/{scalable}/subscriptions/{name}", WAKES_AND_WRITES, "create a subscription on").taking(&["type"]);
    DELETE_SCALABLE_SUBSCRIPTION = route(Delete, "scalable/{scalable}/subscriptions/{name}", WAKES_AND_WRITES, "delete a subscription of");
    SEEK_SCALABLE = route(Post, "scalable/{scalable}/subscriptions/{name}/seek", WAKES_AND_WRITES, "reset a cursor of").taking(&["timestamp"]);
    SKIP_ALL_SCALABLE = route(Post, "scalable/{scalable}/subscriptions/{name}/skip-all", WAKES_AND_WRITES, "clear a backlog of");

    CAPABILITIES = route(Get, "capabilities", PASSIVE, "look for pulsarscope's broker extension").under(ApiRoot::Extension).of(Concern::Shared);
    UNLOAD_SUBSCRIPTION = route(Put, "{topic}/subscription/{cursor}/unload", WRITES, "unload a subscription of").under(ApiRoot::Extension);
}

const STATS_PARAMETERS: &[&str] = &[
    "getPreciseBacklog",
    "subscriptionBacklogSize",
    "getEarliestTimeInBacklog",
    "excludePublishers",
    "excludeConsumers",
    "perPartition",
];

/// The route that does the same for a scalable topic, if one does.
pub fn for_scalable(route: Route) -> Option<Route> {
    match route {
        TOPIC_GRANTS => Some(SCALABLE_GRANTS),
        GRANT_ON_TOPIC => Some(GRANT_ON_SCALABLE),
        REVOKE_ON_TOPIC => Some(REVOKE_ON_SCALABLE),
        _ => None,
    }
}

pub fn topic_policy(method: Method, suffix: &'static str) -> Route {
    let mut routes = CATALOGUE.iter().filter_map(|policy| policy.topic);
    // A scalable topic keeps its policy in its metadata, which any broker reads.
    if routes.any(|own| own.scalable && own.write == suffix) {
        let kept = namespace_policy(method, suffix);
        return Route { pattern: "scalable/{scalable}", parameters: &[], ..kept };
    }
    let (effects, purpose) = match method {
        Get => (ASSIGNS, "read the policies of"),
        _ => (ASSIGNS_AND_WRITES, "change a policy of"),
    };
    let parameters =
        &["applied", "isGlobal", "backlogQuotaType", "messageTTL", "subscriptionExpirationTime"];
    of_policy(route(method, "{topic}", effects, purpose).taking(parameters), suffix)
}

pub fn namespace_policy(method: Method, suffix: &'static str) -> Route {
    let (effects, purpose) = match method {
        Get => (PASSIVE, "read the policies of"),
        _ => (WRITES, "change a policy of"),
    };
    let parameters: &[&str] = match suffix {
        "isAllowAutoUpdateSchema" => &["allowAutoUpdateSchemaWithReplicator"],
        _ => &["applied", "backlogQuotaType"],
    };
    of_policy(route(method, "namespaces/{namespace}", effects, purpose).taking(parameters), suffix)
}

fn of_policy(route: Route, suffix: &'static str) -> Route {
    let writes = route.effects.writes;
    let is_among = |suffixes: &[&str]| writes && suffixes.contains(&suffix);
    // These use what is other tenants' too: a topic, a group's rate, bookies or brokers.
    let is_shared = is_among(&[
        "shadowTopics",
        "resourcegroup",
        "resourcegroup/{name}",
        "persistence/bookieAffinity",
        "antiAffinity",
    ]);
    // These send messages elsewhere, or decide who can read them.
    let administers = is_shared
        || is_among(&["replication", "allowedClusters", "offloadPolicies"])
        || is_among(&["subscriptionAuthMode", "encryptionRequired"]);
    let concern = if is_shared { Concern::Cluster } else { route.concern };
    let is_text = ["antiAffinity", "resourcegroup"].contains(&suffix);
    Route { suffix, concern, administers, redact: !writes && !is_text, is_text, ..route }
}

/// The routes above, those of functions, and those of every policy in the catalogue.
pub static TABLE: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let mut table = FIXED.to_vec();
    table.extend(crate::functions::routes());
    let mut add = |route: Route| {
        if !table.contains(&route) {
            table.push(route);
        }
    };
    for policy in CATALOGUE {
        if let Some(topic) = policy.topic {
            add(topic_policy(Get, topic.read));
            add(topic_policy(topic.method, topic.write));
            add(topic_policy(Delete, topic.write));
        }
        let Some(namespace) = policy.namespace else { continue };
        if !namespace.read.is_empty() {
            add(namespace_policy(Get, namespace.read));
        }
        add(namespace_policy(namespace.method, namespace.write));
        // Pulsar reads a DELETE that it has no route for as "delete this bundle".
        match (namespace.remove, namespace.send) {
            (Removal::DeleteAt(suffix), _) => add(namespace_policy(Delete, suffix)),
            (Removal::Delete, _) | (_, Payload::Nothing) => {
                add(namespace_policy(Delete, namespace.write))
            }
            _ => {}
        }
    }
    table
});
