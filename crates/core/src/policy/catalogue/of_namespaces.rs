//! The policies that no topic can set for itself.

use super::parts::*;
use crate::internal::version::Version;
use crate::policy::spec::Kind::{Choice, Flag, Int, List};
use crate::policy::spec::*;

pub const RESOURCE_GROUP: Policy = Policy {
    key: "resource-group",
    title: "Resource group",
    group: Group::Rates,
    shape: Shape::Name,
    namespace: Some(NamespaceRoute {
        write: "resourcegroup/{name}",
        send: Payload::Path,
        remove: Removal::DeleteAt("resourcegroup"),
        ..namespace("resource_group_name", "resourcegroup")
    }),
    without_storage: true,
    effect: "Producers share the publish rate of the resource group {}",
    off: ("none", "No resource group limits producers"),
    ..USUAL
};

pub const SUBSCRIPTION_AUTH_MODE: Policy = Policy {
    key: "subscription-auth-mode",
    title: "Subscription names",
    group: Group::Clients,
    shape: Shape::AuthMode,
    namespace: Some(NamespaceRoute {
        remove: Removal::Write("\"None\""),
        unset: Some("\"None\""),
        ..namespace("subscription_auth_mode", "subscriptionAuthMode")
    }),
    merge: Merge::OnlyIf("authorizationEnabled"),
    without_storage: true,
    effect: "Administrators aside, a consumer may use only subscriptions whose name begins with its role",
    off: ("any", "A subscription may have any name"),
    ..USUAL
};

pub const AUTO_UPDATE_SCHEMA: Policy = Policy {
    key: "is-allow-auto-update-schema",
    title: "Schema auto-update",
    group: Group::Messages,
    namespace: Some(NamespaceRoute {
        place: Place::FilledByBroker,
        remove: Removal::Impossible,
        ..namespace("is_allow_auto_update_schema", "isAllowAutoUpdateSchema")
    }),
    broker: &[setting("isAllowAutoUpdateSchemaEnabled", Flag, "true").dynamic()],
    on_system_topics: SystemRule::On,
    without_storage: true,
    effect: "A producer may register a new schema",
    off: ("off", "A producer is refused unless its schema is registered already"),
    ..USUAL
};

pub const AUTO_UPDATE_SCHEMA_WITH_REPLICATOR: Policy = Policy {
    key: "auto-update-schema-with-replicator",
    title: "Schemas from replicators",
    group: Group::Messages,
    namespace: Some(NamespaceRoute {
        read: "",
        send: Payload::BesideFalse("allowAutoUpdateSchemaWithReplicator"),
        remove: Removal::Write("true"),
        unset: Some("true"),
        since: V5_0,
        ..namespace("is_allow_auto_update_schema_with_replicator", "isAllowAutoUpdateSchema")
    }),
    without_storage: true,
    effect: "Even with schema auto-update off, a replicator may register the schemas that it brings",
    off: ("off", "With schema auto-update off, a replicator may register no schema either"),
    ..USUAL
};

pub const ENCRYPTION_REQUIRED: Policy = Policy {
    key: "encryption-required",
    title: "Encryption required",
    group: Group::Messages,
    merge: Merge::OrBroker,
    namespace: Some(NamespaceRoute {
        remove: Removal::Write("false"),
        unset: Some("false"),
        ..namespace("encryption_required", "encryptionRequired")
    }),
    broker: &[setting("encryptionRequireOnProducer", Flag, "false")],
    on_system_topics: SystemRule::Off,
    without_storage: true,
    effect: "A producer that does not encrypt its messages is refused",
    off: ("off", "Messages need not be encrypted"),
    ..USUAL
};

pub const BOOKIE_AFFINITY: Policy = Policy {
    key: "bookie-affinity-group",
    title: "Bookie affinity",
    group: Group::Storage,
    shape: Shape::BookieAffinity,
    namespace: Some(NamespaceRoute {
        place: Place::Local,
        ..namespace("bookieAffinityGroup", "persistence/bookieAffinity")
    }),
    effect: "New ledgers go to the bookies of {}",
    off: ("none", "New ledgers go to the bookies that the broker's own settings allow"),
    ..USUAL
};

pub const AUTO_TOPIC_CREATION: Policy = Policy {
    key: "auto-topic-creation",
    title: "Topic auto-creation",
    group: Group::Creation,
    shape: Shape::TopicCreation,
    namespace: Some(namespace("autoTopicCreationOverride", "autoTopicCreation")),
    broker: &[
        setting("allowAutoTopicCreation", Flag, "true")
            .fills("allowAutoTopicCreation")
            .dynamic_since(V2_11),
        setting("allowAutoTopicCreationType", Choice(TOPIC_TYPES), "non-partitioned")
            .fills("topicType")
            .dynamic_since(V2_11),
        setting("defaultNumPartitions", Int, "1")
            .fills("defaultNumPartitions")
            .dynamic_since(V2_11),
    ],
    on_system_topics: SystemRule::On,
    without_storage: true,
    effect: "A client that names a new topic creates it{}",
    off: ("off", "A client that names a new topic is refused"),
    ..USUAL
};

pub const MAX_TOPICS: Policy = Policy {
    key: "max-topics-per-namespace",
    title: "Max topics",
    group: Group::Creation,
    shape: Shape::Count("topic"),
    namespace: Some(namespace("max_topics_per_namespace", "maxTopicsPerNamespace")),
    broker: &[setting("maxTopicsPerNamespace", Int, "0").dynamic()],
    on_system_topics: SystemRule::Off,
    without_storage: true,
    effect: "With each partition counted, the namespace may hold at most {}",
    off: ("unlimited", "The namespace may hold any number of topics"),
    ..USUAL
};

pub const ALLOWED_CLUSTERS: Policy = Policy {
    key: "allowed-clusters",
    title: "Allowed clusters",
    group: Group::Replication,
    shape: Shape::Names,
    namespace: Some(NamespaceRoute {
        remove: Removal::Impossible,
        since: Version(3, 0, 6),
        ..namespace("allowed_clusters", "allowedClusters")
    }),
    without_storage: true,
    effect: "The namespace may be served by, and replicated to, only {}",
    off: ("not set", "The namespace is served by its replication clusters"),
    ..USUAL
};

pub const ANTI_AFFINITY: Policy = Policy {
    key: "anti-affinity-group",
    title: "Anti-affinity group",
    group: Group::Brokers,
    shape: Shape::Name,
    namespace: Some(NamespaceRoute {
        place: Place::Local,
        send: Payload::Text,
        ..namespace("namespaceAntiAffinityGroup", "antiAffinity")
    }),
    without_storage: true,
    effect: "A bundle that needs an owner goes to a broker with the fewest namespaces of the group {}",
    off: ("none", "Bundles are placed without regard to other namespaces' bundles"),
    ..USUAL
};

pub const METRIC_LABELS: Policy = Policy {
    key: "allowed-topic-property-keys-for-metrics",
    title: "Metric labels",
    group: Group::Brokers,
    shape: Shape::Names,
    merge: Merge::OnlyIf("exposeCustomTopicMetricLabelsEnabled"),
    namespace: Some(NamespaceRoute {
        since: V4_2,
        ..namespace("allowed_topic_property_keys_for_metrics", "allowedTopicPropertyKeysForMetrics")
    }),
    broker: &[setting("allowedTopicPropertyKeysForMetrics", List(&[]), "").since(V4_2)],
    without_storage: true,
    effect: "A topic's metrics are labelled with its properties {}",
    off: ("none", "No property of a topic labels its metrics"),
    ..USUAL
};
