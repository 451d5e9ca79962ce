//! Every policy, as data. Explanations, routes and commands derive from these entries.

mod of_namespaces;
pub(super) mod parts;

use super::PolicyError;
use super::spec::Kind::{Choice, Flag, Float, Int, List, Long, Text};
use super::spec::*;
use crate::internal::http::Method;
use crate::internal::version::Version;
use parts::*;

/// In the order in which they are shown.
pub static CATALOGUE: &[Policy] = &[
    Policy {
        key: "message-ttl",
        title: "Message TTL",
        group: Group::Keeping,
        shape: Shape::Seconds,
        merge: Merge::FirstNotNegative,
        topic: Some(TopicRoute { send: Payload::Parameter("messageTTL"), ..topic("messageTTL") }),
        namespace: Some(namespace("message_ttl_in_seconds", "messageTTL")),
        broker: &[setting("ttlDurationDefaultInSeconds", Int, "0")],
        on_system_topics: SystemRule::Off,
        effect: "Unacknowledged messages expire after {}",
        off: ("never", "No TTL removes unacknowledged messages"),
        ..USUAL
    },
    Policy {
        key: "retention",
        title: "Retention",
        group: Group::Keeping,
        shape: Shape::Retention,
        topic: Some(topic("retention")),
        namespace: Some(namespace("retention_policies", "retention")),
        broker: &[
            setting("defaultRetentionTimeInMinutes", Int, "0").fills("retentionTimeInMinutes"),
            setting("defaultRetentionSizeInMB", Long, "0").fills("retentionSizeInMB"),
        ],
        on_system_topics: SystemRule::OffUnlessOnTopic,
        per_partition: true,
        effect: "Acknowledged messages are kept {}",
        off: ("none", "Acknowledged messages are not kept"),
        ..USUAL
    },
    Policy {
        key: "backlog-quota-size",
        title: "Backlog quota, size",
        group: Group::Keeping,
        shape: Shape::SizeQuota,
        topic: Some(TopicRoute {
            read: "backlogQuotaMap",
            applied: Applied::WholeMap,
            ..topic("backlogQuota")
        }),
        namespace: Some(NamespaceRoute {
            read: "backlogQuotaMap",
            place: Place::Entry("destination_storage"),
            ..namespace("backlog_quota_map", "backlogQuota")
        }),
        broker: QUOTA_SETTINGS,
        on_system_topics: SystemRule::Off,
        per_partition: true,
        effect: "Once the backlog reaches {}",
        off: ("no limit", "The backlog may grow to any size"),
        ..USUAL
    },
    Policy {
        key: "backlog-quota-age",
        title: "Backlog quota, age",
        group: Group::Keeping,
        shape: Shape::AgeQuota,
        topic: Some(TopicRoute {
            read: "backlogQuotaMap",
            applied: Applied::WholeMap,
            ..topic("backlogQuota")
        }),
        namespace: Some(NamespaceRoute {
            read: "backlogQuotaMap",
            place: Place::Entry("message_age"),
            ..namespace("backlog_quota_map", "backlogQuota")
        }),
        broker: QUOTA_SETTINGS,
        on_system_topics: SystemRule::Off,
        effect: "Once the backlog is older than {}",
        off: ("no limit", "The backlog may reach any age"),
        ..USUAL
    },
    Policy {
        key: "publish-rate",
        title: "Publish rate",
        group: Group::Rates,
        shape: Shape::PublishRate,
        merge: Merge::FirstLimiting,
        topic: Some(TopicRoute { applied: Applied::Missing, ..topic("publishRate") }),
        namespace: Some(NamespaceRoute {
            place: Place::ByCluster,
            ..namespace("publishMaxMessageRate", "publishRate")
        }),
        broker: &[
            setting("maxPublishRatePerTopicInMessages", Int, "0")
                .fills("publishThrottlingRateInMsg")
                .dynamic(),
            setting("maxPublishRatePerTopicInBytes", Long, "0")
                .fills("publishThrottlingRateInByte")
                .dynamic(),
        ],
        on_system_topics: SystemRule::IgnoresNamespace,
        without_storage: true,
        per_partition: true,
        effect: "Producers together may send {}",
        off: ("no limit", "Producers may send at any rate"),
        ..USUAL
    },
    of_namespaces::RESOURCE_GROUP,
    Policy {
        key: "dispatch-rate",
        title: "Dispatch rate",
        group: Group::Rates,
        shape: Shape::DispatchRate,
        merge: Merge::FirstLimiting,
        topic: Some(topic("dispatchRate")),
        namespace: Some(NamespaceRoute {
            place: Place::ByClusterOr("clusterDispatchRate"),
            ..namespace("topicDispatchRate", "dispatchRate")
        }),
        broker: &[
            setting("dispatchThrottlingRatePerTopicInMsg", Int, "0")
                .fills("dispatchThrottlingRateInMsg")
                .dynamic(),
            setting("dispatchThrottlingRatePerTopicInByte", Long, "0")
                .fills("dispatchThrottlingRateInByte")
                .dynamic(),
        ],
        on_system_topics: SystemRule::IgnoresNamespace,
        per_partition: true,
        effect: "All subscriptions together receive at most {}",
        off: ("no limit", "The topic delivers at any rate"),
        ..USUAL
    },
    Policy {
        key: "subscription-dispatch-rate",
        title: "Dispatch rate per subscription",
        group: Group::Rates,
        shape: Shape::DispatchRate,
        merge: Merge::FirstLimiting,
        topic: Some(topic("subscriptionDispatchRate")),
        namespace: Some(NamespaceRoute {
            place: Place::ByCluster,
            ..namespace("subscriptionDispatchRate", "subscriptionDispatchRate")
        }),
        broker: &[
            setting("dispatchThrottlingRatePerSubscriptionInMsg", Int, "0")
                .fills("dispatchThrottlingRateInMsg")
                .dynamic(),
            setting("dispatchThrottlingRatePerSubscriptionInByte", Long, "0")
                .fills("dispatchThrottlingRateInByte")
                .dynamic(),
        ],
        per_partition: true,
        effect: "Each subscription receives at most {}",
        off: ("no limit", "A subscription may receive at any rate"),
        ..USUAL
    },
    Policy {
        key: "subscription-level-dispatch-rate",
        title: "One subscription's dispatch rate",
        group: Group::Rates,
        shape: Shape::DispatchRate,
        merge: Merge::Subscription("subscription-dispatch-rate"),
        topic: Some(TopicRoute { since: V2_11, ..topic("{subscription}/dispatchRate") }),
        per_partition: true,
        effect: "The subscription receives at most {}",
        off: ("no limit", "The subscription may receive at any rate"),
        ..USUAL
    },
    Policy {
        key: "subscribe-rate",
        title: "Subscribe rate",
        group: Group::Rates,
        shape: Shape::SubscribeRate,
        merge: Merge::FirstLimiting,
        topic: Some(topic("subscribeRate")),
        namespace: Some(NamespaceRoute {
            place: Place::ByCluster,
            ..namespace("clusterSubscribeRate", "subscribeRate")
        }),
        broker: &[
            setting("subscribeThrottlingRatePerConsumer", Int, "0")
                .fills("subscribeThrottlingRatePerConsumer")
                .dynamic(),
            setting("subscribeRatePeriodPerConsumerInSecond", Int, "30")
                .fills("ratePeriodInSecond")
                .dynamic(),
        ],
        on_system_topics: SystemRule::Off,
        per_partition: true,
        effect: "A consumer may subscribe {}",
        off: ("no limit", "A consumer may subscribe as often as it likes"),
        ..USUAL
    },
    Policy {
        key: "max-producers",
        title: "Max producers",
        group: Group::Clients,
        shape: Shape::Count("producer"),
        merge: Merge::FirstNotNegative,
        topic: Some(topic("maxProducers")),
        namespace: Some(namespace("max_producers_per_topic", "maxProducersPerTopic")),
        broker: &[setting("maxProducersPerTopic", Int, "0")],
        on_system_topics: SystemRule::Off,
        without_storage: true,
        per_partition: true,
        effect: "Replicators aside, at most {} may connect",
        off: ("unlimited", "Any number of producers may connect"),
        ..USUAL
    },
    Policy {
        key: "max-consumers",
        title: "Max consumers",
        group: Group::Clients,
        shape: Shape::Count("consumer"),
        merge: Merge::FirstNotNegative,
        topic: Some(topic("maxConsumers")),
        namespace: Some(namespace("max_consumers_per_topic", "maxConsumersPerTopic")),
        broker: &[setting("maxConsumersPerTopic", Int, "0")],
        on_system_topics: SystemRule::Off,
        without_storage: true,
        per_partition: true,
        effect: "At most {} may connect",
        off: ("unlimited", "Any number of consumers may connect"),
        ..USUAL
    },
    Policy {
        key: "max-consumers-per-subscription",
        title: "Max consumers per subscription",
        group: Group::Clients,
        shape: Shape::Count("consumer"),
        merge: Merge::FirstNotNegative,
        topic: Some(TopicRoute {
            applied: Applied::Missing,
            ..topic("maxConsumersPerSubscription")
        }),
        namespace: Some(namespace("max_consumers_per_subscription", "maxConsumersPerSubscription")),
        broker: &[setting("maxConsumersPerSubscription", Int, "0")],
        on_system_topics: SystemRule::Off,
        without_storage: true,
        per_partition: true,
        effect: "A subscription may have at most {}",
        off: ("unlimited", "A subscription may have any number of consumers"),
        ..USUAL
    },
    Policy {
        key: "max-subscriptions-per-topic",
        title: "Max subscriptions",
        group: Group::Clients,
        shape: Shape::Count("subscription"),
        merge: Merge::FirstNotNegative,
        topic: Some(TopicRoute { applied: Applied::Missing, ..topic("maxSubscriptionsPerTopic") }),
        namespace: Some(namespace("max_subscriptions_per_topic", "maxSubscriptionsPerTopic")),
        broker: &[setting("maxSubscriptionsPerTopic", Int, "0")],
        on_system_topics: SystemRule::Off,
        per_partition: true,
        effect: "At most {} may exist",
        off: ("unlimited", "Any number of subscriptions may exist"),
        ..USUAL
    },
    Policy {
        key: "subscription-types-enabled",
        title: "Subscription types",
        group: Group::Clients,
        shape: Shape::SubscriptionTypes,
        topic: Some(TopicRoute { applied: Applied::Missing, ..topic("subscriptionTypesEnabled") }),
        namespace: Some(namespace("subscription_types_enabled", "subscriptionTypesEnabled")),
        broker: &[setting(
            "subscriptionTypesEnabled",
            List(SUBSCRIPTION_TYPES),
            "Exclusive,Shared,Failover,Key_Shared",
        )
        .dynamic()],
        on_system_topics: SystemRule::OffForChangeEvents,
        effect: "Consumers may subscribe as {}",
        off: ("any", "Consumers may use any subscription type"),
        ..USUAL
    },
    Policy {
        key: "auto-subscription-creation",
        title: "Subscription auto-creation",
        group: Group::Clients,
        shape: Shape::WrappedSwitch("allowAutoSubscriptionCreation"),
        merge: Merge::FirstSkippingGlobal,
        topic: Some(TopicRoute { since: V3_0, ..topic("autoSubscriptionCreation") }),
        namespace: Some(namespace("autoSubscriptionCreationOverride", "autoSubscriptionCreation")),
        broker: &[setting("allowAutoSubscriptionCreation", Flag, "true")
            .fills("allowAutoSubscriptionCreation")
            .dynamic_since(V2_11)],
        effect: "A consumer may create its own subscription",
        off: ("off", "A consumer is refused unless its subscription exists"),
        ..USUAL
    },
    of_namespaces::SUBSCRIPTION_AUTH_MODE,
    Policy {
        key: "max-message-size",
        title: "Max message size",
        group: Group::Messages,
        shape: Shape::Bytes,
        merge: Merge::BelowBroker,
        topic: Some(TopicRoute { applied: Applied::Missing, ..topic("maxMessageSize") }),
        broker: &[setting("maxMessageSize", Int, "5242880")],
        without_storage: true,
        effect: "A message or batch over {} is refused unless it is sent in chunks",
        off: ("no limit", "Messages of any size are accepted"),
        ..USUAL
    },
    Policy {
        key: "deduplication",
        title: "Deduplication",
        group: Group::Messages,
        shape: Shape::Switch,
        topic: Some(topic("deduplicationEnabled")),
        namespace: Some(namespace("deduplicationEnabled", "deduplication")),
        broker: &[setting("brokerDeduplicationEnabled", Flag, "false")],
        on_system_topics: SystemRule::Off,
        effect: "A message that a producer sends again is stored once",
        off: ("off", "A message that a producer sends again is stored again"),
        ..USUAL
    },
    Policy {
        key: "deduplication-snapshot-interval",
        title: "Deduplication snapshots",
        group: Group::Messages,
        shape: Shape::Seconds,
        topic: Some(TopicRoute {
            applied: Applied::Missing,
            ..topic("deduplicationSnapshotInterval")
        }),
        namespace: Some(NamespaceRoute {
            remove: Removal::Write("null"),
            ..namespace("deduplicationSnapshotIntervalSeconds", "deduplicationSnapshotInterval")
        }),
        broker: &[setting("brokerDeduplicationSnapshotIntervalSeconds", Int, "120")],
        effect: "While deduplication is on, its state is saved every {}",
        off: ("not timed", "Deduplication's state is not saved on a timer"),
        ..USUAL
    },
    Policy {
        key: "schema-compatibility-strategy",
        title: "Schema compatibility",
        group: Group::Messages,
        shape: Shape::SchemaStrategy,
        topic: Some(TopicRoute {
            method: Method::Put,
            global: None,
            ..topic("schemaCompatibilityStrategy")
        }),
        namespace: Some(NamespaceRoute {
            method: Method::Put,
            remove: Removal::Write("\"UNDEFINED\""),
            ..namespace("schema_compatibility_strategy", "schemaCompatibilityStrategy")
        }),
        broker: &[setting("schemaCompatibilityStrategy", Choice(SCHEMA_STRATEGIES), "FULL")],
        on_system_topics: SystemRule::OwnSetting("systemTopicSchemaCompatibilityStrategy"),
        without_storage: true,
        effect: "A new schema {}",
        off: ("any change", "Any new schema is accepted"),
        ..USUAL
    },
    Policy {
        key: "schema-validation-enforced",
        title: "Schema required",
        group: Group::Messages,
        shape: Shape::Switch,
        merge: Merge::OrBroker,
        topic: Some(TopicRoute {
            global: None,
            remove: Removal::Impossible,
            unset_reads_false: true,
            since: V2_11,
            ..topic("schemaValidationEnforced")
        }),
        namespace: Some(NamespaceRoute {
            remove: Removal::Write("false"),
            unset: Some("false"),
            ..namespace("schema_validation_enforced", "schemaValidationEnforced")
        }),
        broker: &[setting("isSchemaValidationEnforced", Flag, "false")],
        without_storage: true,
        effect: "Once the topic has a schema, a producer without one is refused",
        off: ("off", "A producer without a schema is accepted"),
        ..USUAL
    },
    of_namespaces::AUTO_UPDATE_SCHEMA,
    of_namespaces::AUTO_UPDATE_SCHEMA_WITH_REPLICATOR,
    of_namespaces::ENCRYPTION_REQUIRED,
    Policy {
        key: "max-unacked-messages-per-consumer",
        title: "Unacknowledged per consumer",
        group: Group::Delivery,
        shape: Shape::Count("message"),
        merge: Merge::FirstNotNegative,
        topic: Some(topic("maxUnackedMessagesOnConsumer")),
        namespace: Some(namespace(
            "max_unacked_messages_per_consumer",
            "maxUnackedMessagesPerConsumer",
        )),
        broker: &[setting("maxUnackedMessagesPerConsumer", Int, "50000")],
        per_partition: true,
        effect: "A Shared or Key_Shared consumer gets no more while it has not acknowledged {}",
        off: ("unlimited", "A consumer may leave any number of messages unacknowledged"),
        ..USUAL
    },
    Policy {
        key: "max-unacked-messages-per-subscription",
        title: "Unacknowledged per subscription",
        group: Group::Delivery,
        shape: Shape::Count("message"),
        merge: Merge::FirstNotNegative,
        topic: Some(topic("maxUnackedMessagesOnSubscription")),
        namespace: Some(namespace(
            "max_unacked_messages_per_subscription",
            "maxUnackedMessagesPerSubscription",
        )),
        broker: &[setting("maxUnackedMessagesPerSubscription", Int, "200000")],
        per_partition: true,
        effect: "A Shared or Key_Shared subscription gets no more while it has not acknowledged {}",
        off: ("unlimited", "A subscription may leave any number of messages unacknowledged"),
        ..USUAL
    },
    Policy {
        key: "delayed-delivery",
        title: "Delayed delivery",
        group: Group::Delivery,
        shape: Shape::DelayedDelivery,
        topic: Some(topic("delayedDelivery")),
        namespace: Some(namespace("delayed_delivery_policies", "delayedDelivery")),
        broker: &[
            setting("delayedDeliveryEnabled", Flag, "true").fills("active"),
            setting("delayedDeliveryTickTimeMillis", Long, "1000").fills("tickTime"),
            setting("delayedDeliveryMaxDelayInMillis", Long, "0")
                .fills("maxDeliveryDelayInMillis")
                .since(V3_3),
        ],
        effect: "Delayed messages wait for their time, {}",
        off: ("off", "Delayed messages are delivered at once"),
        ..USUAL
    },
    Policy {
        key: "dispatcher-pause-on-ack-state-persistent",
        title: "Pause on unsaved acknowledgements",
        group: Group::Delivery,
        shape: Shape::Switch,
        topic: Some(TopicRoute {
            applied: Applied::Missing,
            send: Payload::Nothing,
            remove: Removal::Impossible,
            unset_reads_false: true,
            since: V3_3,
            ..topic("dispatcherPauseOnAckStatePersistent")
        }),
        namespace: Some(NamespaceRoute {
            send: Payload::Nothing,
            remove: Removal::Impossible,
            since: V3_3,
            ..namespace(
                "dispatcherPauseOnAckStatePersistentEnabled",
                "dispatcherPauseOnAckStatePersistent",
            )
        }),
        broker: &[setting("dispatcherPauseOnAckStatePersistentEnabled", Flag, "false")
            .dynamic()
            .since(V3_3)],
        effect: "Delivery pauses while a subscription has more acknowledgement gaps than can be saved",
        off: ("off", "Delivery goes on even with more acknowledgement gaps than can be saved"),
        ..USUAL
    },
    Policy {
        key: "entry-filters-per-topic",
        title: "Entry filters",
        group: Group::Delivery,
        shape: Shape::EntryFilters,
        merge: Merge::IfBrokerAllows("allowOverrideEntryFilters"),
        topic: Some(TopicRoute { since: V3_0, ..topic("entryFilters") }),
        namespace: Some(NamespaceRoute {
            since: V3_0,
            ..namespace("entryFilters", "entryFilters")
        }),
        broker: &[setting("entryFilterNames", List(&[]), "").fills("entryFilterNames").dynamic()],
        on_system_topics: SystemRule::Off,
        without_storage: true,
        effect: "Before delivery, entries must pass {}",
        off: ("none", "No entry is filtered out before delivery"),
        ..USUAL
    },
    Policy {
        key: "persistence",
        title: "Persistence",
        group: Group::Storage,
        shape: Shape::Persistence,
        merge: Merge::BrokerFills("managedLedgerMaxMarkDeleteRate"),
        topic: Some(topic("persistence")),
        namespace: Some(namespace("persistence", "persistence")),
        broker: &[
            setting("managedLedgerDefaultEnsembleSize", Int, "2").fills("bookkeeperEnsemble"),
            setting("managedLedgerDefaultWriteQuorum", Int, "2").fills("bookkeeperWriteQuorum"),
            setting("managedLedgerDefaultAckQuorum", Int, "2").fills("bookkeeperAckQuorum"),
            setting("managedLedgerDefaultMarkDeleteRateLimit", Float, "1.0")
                .fills("managedLedgerMaxMarkDeleteRate"),
        ],
        effect: "New ledgers keep {}",
        off: ("not stored", "Nothing is written to bookies"),
        ..USUAL
    },
    of_namespaces::BOOKIE_AFFINITY,
    Policy {
        key: "offload-policies",
        title: "Offload",
        group: Group::Storage,
        shape: Shape::Offload,
        merge: Merge::Fields,
        topic: Some(topic("offloadPolicies")),
        namespace: Some(NamespaceRoute {
            remove: Removal::DeleteAt("removeOffloadPolicies"),
            ..namespace("offload_policies", "offloadPolicies")
        }),
        broker: &[
            setting("managedLedgerOffloadDriver", Text, "").fills("managedLedgerOffloadDriver"),
            setting("managedLedgerOffloadAutoTriggerSizeThresholdBytes", Long, "-1")
                .fills("managedLedgerOffloadThresholdInBytes"),
            setting("managedLedgerOffloadThresholdInSeconds", Long, "-1")
                .fills("managedLedgerOffloadThresholdInSeconds")
                .since(V3_0),
            setting("managedLedgerOffloadDeletionLagMs", Long, "14400000")
                .fills("managedLedgerOffloadDeletionLagInMillis"),
            setting(
                "managedLedgerDataReadPriority",
                Choice(READ_PRIORITIES),
                "tiered-storage-first",
            )
            .fills("managedLedgerOffloadedReadPriority"),
        ],
        on_system_topics: SystemRule::Off,
        per_partition: true,
        effect: "Closed ledgers {}",
        off: ("off", "Nothing is offloaded automatically"),
        ..USUAL
    },
    Policy {
        key: "compaction-threshold",
        title: "Compaction threshold",
        group: Group::Storage,
        shape: Shape::Bytes,
        topic: Some(topic("compactionThreshold")),
        namespace: Some(NamespaceRoute {
            method: Method::Put,
            ..namespace("compaction_threshold", "compactionThreshold")
        }),
        broker: &[setting("brokerServiceCompactionThresholdInBytes", Long, "0")],
        per_partition: true,
        effect: "Compaction starts once uncompacted data exceeds {}",
        off: ("off", "Compaction runs only on request"),
        ..USUAL
    },
    of_namespaces::AUTO_TOPIC_CREATION,
    of_namespaces::MAX_TOPICS,
    super::auto_scale::POLICY,
    Policy {
        key: "inactive-topic-policies",
        title: "Inactive topic deletion",
        group: Group::Cleanup,
        shape: Shape::Inactivity,
        topic: Some(topic("inactiveTopicPolicies")),
        namespace: Some(namespace("inactive_topic_policies", "inactiveTopicPolicies")),
        broker: &[
            setting("brokerDeleteInactiveTopicsEnabled", Flag, "true")
                .fills("deleteWhileInactive")
                .dynamic_since(V2_11),
            setting(
                "brokerDeleteInactiveTopicsMode",
                Choice(DELETE_MODES),
                "delete_when_no_subscriptions",
            )
            .fills("inactiveTopicDeleteMode")
            .dynamic_since(V2_11),
            setting("brokerDeleteInactiveTopicsMaxInactiveDurationSeconds", Int, "")
                .fills("maxInactiveDurationSeconds")
                .dynamic_since(V2_11),
            setting("brokerDeleteInactiveTopicsFrequencySeconds", Int, "60").dynamic_since(V2_11),
        ],
        on_system_topics: SystemRule::Off,
        effect: "Unless retention still holds its data, a loaded topic is deleted {}",
        off: ("never", "An idle topic is never deleted"),
        on_segments: false,
        ..USUAL
    },
    Policy {
        key: "subscription-expiration-time",
        title: "Subscription expiry",
        group: Group::Cleanup,
        shape: Shape::Minutes,
        merge: Merge::FirstNotNegative,
        topic: Some(TopicRoute {
            send: Payload::Parameter("subscriptionExpirationTime"),
            since: V4_2,
            ..topic("subscriptionExpirationTime")
        }),
        namespace: Some(namespace(
            "subscription_expiration_time_minutes",
            "subscriptionExpirationTime",
        )),
        broker: &[setting("subscriptionExpirationTimeMinutes", Int, "0")],
        effect: "Unless it is replicated, a subscription is deleted after {} without consumers",
        off: ("never", "An unused subscription is never deleted"),
        ..USUAL
    },
    Policy {
        key: "replication-clusters",
        title: "Replication clusters",
        group: Group::Replication,
        shape: Shape::Names,
        topic: Some(TopicRoute {
            applied: Applied::BothScopes,
            global: Some(&[Version(4, 0, 7), Version(4, 1, 0)]),
            ..topic("replication")
        }),
        namespace: Some(NamespaceRoute {
            remove: Removal::Impossible,
            ..namespace("replication_clusters", "replication")
        }),
        on_system_topics: SystemRule::IgnoresTopic,
        without_storage: true,
        effect: "Messages are kept in {}",
        off: ("none", "No cluster is named for replication"),
        on_segments: false,
        ..USUAL
    },
    of_namespaces::ALLOWED_CLUSTERS,
    Policy {
        key: super::replication::KEY,
        title: "Subscription replication",
        group: Group::Replication,
        topic: Some(TopicRoute { global: None, ..topic("replicateSubscriptionState") }),
        namespace: Some(namespace("replicate_subscription_state", "replicateSubscriptionState")),
        broker: &[setting("replicateSubscriptionState", Flag, "")],
        on_system_topics: SystemRule::Off,
        effect: "Every durable subscription keeps its position in step with the other clusters",
        off: (
            "off",
            "A subscription is replicated only if a consumer or an administrator asks for it",
        ),
        on_segments: false,
        ..USUAL
    },
    Policy {
        key: "replicator-dispatch-rate",
        title: "Replicator rate",
        group: Group::Replication,
        shape: Shape::DispatchRate,
        merge: Merge::FirstLimiting,
        topic: Some(topic("replicatorDispatchRate")),
        namespace: Some(NamespaceRoute {
            place: Place::ByCluster,
            ..namespace("replicatorDispatchRate", "replicatorDispatchRate")
        }),
        broker: &[
            setting("dispatchThrottlingRatePerReplicatorInMsg", Int, "0")
                .fills("dispatchThrottlingRateInMsg")
                .dynamic(),
            setting("dispatchThrottlingRatePerReplicatorInByte", Long, "0")
                .fills("dispatchThrottlingRateInByte")
                .dynamic(),
        ],
        per_partition: true,
        effect: "Each other cluster receives at most {}",
        off: ("no limit", "Messages go to other clusters at any rate"),
        on_segments: false,
        ..USUAL
    },
    Policy {
        key: "shadow-topics",
        title: "Shadow topics",
        group: Group::Replication,
        shape: Shape::Names,
        merge: Merge::OnlyIf("enableShadowTopics"),
        topic: Some(TopicRoute {
            applied: Applied::Missing,
            method: Method::Put,
            global: None,
            since: V3_0,
            ..topic("shadowTopics")
        }),
        effect: "Messages can also be read from {}",
        off: ("none", "No shadow topic shares these messages"),
        on_segments: false,
        ..USUAL
    },
    of_namespaces::ANTI_AFFINITY,
    of_namespaces::METRIC_LABELS,
];

/// The broker has one quota object, which serves as the default of both types.
const QUOTA_SETTINGS: &[Setting] = &[
    setting("backlogQuotaDefaultLimitBytes", Long, "-1").fills("limitSize"),
    setting("backlogQuotaDefaultLimitGB", Float, "-1"),
    setting("backlogQuotaDefaultLimitSecond", Int, "-1").fills("limitTime"),
    setting("backlogQuotaDefaultRetentionPolicy", Choice(QUOTA_ACTIONS), "producer_request_hold")
        .fills("policy"),
];

/// Settings that are no policy's default, but decide whether one applies, or limit beside it.
const SWITCHES: &[Setting] = &[
    setting("clusterName", Text, ""),
    setting("topicLevelPoliciesEnabled", Flag, "true"),
    setting("systemTopicEnabled", Flag, "true"),
    setting("allowOverrideEntryFilters", Flag, "false").dynamic(),
    setting("preciseTopicPublishRateLimiterEnable", Flag, "false"),
    setting("brokerPublisherThrottlingMaxMessageRate", Int, "0").dynamic(),
    setting("brokerPublisherThrottlingMaxByteRate", Long, "0").dynamic(),
    setting("dispatchThrottlingRateInMsg", Int, "0").dynamic(),
    setting("dispatchThrottlingRateInByte", Long, "0").dynamic(),
    setting("authorizationEnabled", Flag, "false"),
    setting("exposeCustomTopicMetricLabelsEnabled", Flag, "false").since(V4_2),
    // Pulsar 5 has it off. A broker without the setting has shadow topics.
    setting("enableShadowTopics", Flag, "true").since(V5_0),
    setting("backlogQuotaCheckEnabled", Flag, "true"),
    setting("enableReplicatedSubscriptions", Flag, "true"),
    setting(
        "systemTopicSchemaCompatibilityStrategy",
        Choice(SCHEMA_STRATEGIES),
        "ALWAYS_COMPATIBLE",
    ),
];

/// Every broker setting that resolution reads.
pub fn settings() -> impl Iterator<Item = &'static Setting> {
    CATALOGUE.iter().flat_map(|policy| policy.broker).chain(SWITCHES)
}

pub fn find(key: &str) -> Result<&'static Policy, PolicyError> {
    CATALOGUE.iter().find(|policy| policy.key == key).ok_or_else(|| {
        let wanted = key.to_ascii_lowercase();
        let near: Vec<&str> = super::keys().filter(|known| known.contains(&wanted)).collect();
        PolicyError(match near.is_empty() {
            true => format!(
                "there is no policy `{key}`; the keys are {}",
                super::keys().collect::<Vec<_>>().join(", ")
            ),
            false => format!("there is no policy `{key}`; did you mean {}?", near.join(" or ")),
        })
    })
}
