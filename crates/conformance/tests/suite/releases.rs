//! The catalogue against the classes and the defaults of the release that runs.

use crate::Outcome;
use crate::cluster::{Cluster, Description};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Target, routes};
use pulsarscope_core::internal::policy::{
    CATALOGUE, Place, Policy, catalogue, replication, upgrade,
};
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::policy::BrokerConfig;
use serde_json::Value;
use std::collections::BTreeSet;

crate::cases![every_field_of_the_release_is_covered_or_excused, the_defaults_are_the_releases_own];

/// On the lines that are tested, the first release with a slot each for local and global policies.
pub const SEPARATE_SCOPES: Version = Version(4, 0, 5);

/// Fields that are no policy, or that the catalogue reads as part of another.
const EXCUSED: [(&str, &str); 12] = [
    ("auth_policies", "the grants, which have a page of their own"),
    ("bundles", "the ownership map"),
    ("properties", "they have a page of their own"),
    ("deleted", "a mark during deletion"),
    ("migrated", "a mark of a cluster's migration, which no client of this cluster outlasts"),
    ("isGlobal", "which of a topic's two records it is"),
    ("latency_stats_sample_rate", "no route sets it, and no broker reads it"),
    ("offload_threshold", "part of offload-policies"),
    ("offload_threshold_in_seconds", "part of offload-policies"),
    ("offload_deletion_lag_ms", "part of offload-policies"),
    ("schema_auto_update_compatibility_strategy", "part of schema-compatibility-strategy"),
    ("subscriptionPolicies", "subscription-level-dispatch-rate, which is its only field"),
];

/// A topic's routes hide the names of its fields, so the catalogue lacks them.
const OF_TOPICS: [(&str, &str); 33] = [
    ("autoSubscriptionCreationOverride", "auto-subscription-creation"),
    ("backLogQuotaMap", "backlog-quota-size"),
    ("compactionThreshold", "compaction-threshold"),
    ("deduplicationEnabled", "deduplication"),
    ("deduplicationSnapshotIntervalSeconds", "deduplication-snapshot-interval"),
    ("delayedDeliveryEnabled", "delayed-delivery"),
    ("delayedDeliveryMaxDelayInMillis", "delayed-delivery"),
    ("delayedDeliveryTickTimeMillis", "delayed-delivery"),
    ("dispatchRate", "dispatch-rate"),
    ("dispatcherPauseOnAckStatePersistentEnabled", "dispatcher-pause-on-ack-state-persistent"),
    ("entryFilters", "entry-filters-per-topic"),
    ("inactiveTopicPolicies", "inactive-topic-policies"),
    ("maxConsumerPerTopic", "max-consumers"),
    ("maxConsumersPerSubscription", "max-consumers-per-subscription"),
    ("maxMessageSize", "max-message-size"),
    ("maxProducerPerTopic", "max-producers"),
    ("maxSubscriptionsPerTopic", "max-subscriptions-per-topic"),
    ("maxUnackedMessagesOnConsumer", "max-unacked-messages-per-consumer"),
    ("maxUnackedMessagesOnSubscription", "max-unacked-messages-per-subscription"),
    ("messageTTLInSeconds", "message-ttl"),
    ("offloadPolicies", "offload-policies"),
    ("persistence", "persistence"),
    ("publishRate", "publish-rate"),
    ("replicationClusters", "replication-clusters"),
    ("replicatorDispatchRate", "replicator-dispatch-rate"),
    ("retentionPolicies", "retention"),
    ("schemaCompatibilityStrategy", "schema-compatibility-strategy"),
    ("schemaValidationEnforced", "schema-validation-enforced"),
    ("shadowTopics", "shadow-topics"),
    ("subscribeRate", "subscribe-rate"),
    ("subscriptionDispatchRate", "subscription-dispatch-rate"),
    ("subscriptionExpirationTimeInMinutes", "subscription-expiration-time"),
    ("subscriptionTypesEnabled", "subscription-types-enabled"),
];

fn real(cluster: &Cluster) -> Result<&Description, &'static str> {
    cluster.real.as_ref().ok_or("it needs a real release")
}

fn fields_of(real: &Description, class: &str) -> BTreeSet<String> {
    let mut javap = std::process::Command::new("javap");
    javap.args(["-private", &format!("org.apache.pulsar.common.policies.data.{class}")]);
    let listing =
        String::from_utf8(javap.env("CLASSPATH", &real.broker_class_path).output().unwrap().stdout)
            .unwrap();
    let fields =
        listing.lines().filter(|line| !line.contains(['(', '{']) && !line.contains(" static "));
    let names = BTreeSet::from_iter(
        fields.filter_map(|line| Some(line.strip_suffix(';')?.rsplit(' ').next()?.to_owned())),
    );
    assert!(names.len() >= 3, "{class}: {listing}");
    names
}

async fn every_field_of_the_release_is_covered_or_excused(cluster: &Cluster) -> Outcome {
    let real = real(cluster)?;
    let released = || CATALOGUE.iter().filter(|policy| policy.key != replication::KEY);
    let routes =
        released().filter_map(|policy| policy.namespace).filter(|own| own.since <= cluster.version);
    let of_namespaces = routes.flat_map(|route| match route.place {
        Place::ByClusterOr(older) => vec![route.field, older],
        _ => vec![route.field],
    });
    let is_on_topics =
        |policy: &Policy| policy.topic.is_some_and(|route| route.since <= cluster.version);
    let of_topics = OF_TOPICS.iter().filter(|(_, key)| is_on_topics(catalogue::find(key).unwrap()));
    let of_namespace_classes = &fields_of(real, "Policies") | &fields_of(real, "LocalPolicies");
    let covered: [BTreeSet<&str>; 2] =
        [of_namespaces.collect(), of_topics.map(|(field, _)| *field).collect()];
    for (fields, covered) in
        [of_namespace_classes, fields_of(real, "TopicPolicies")].iter().zip(covered)
    {
        let is_known = |field: &&String| {
            covered.contains(field.as_str()) || EXCUSED.iter().any(|(own, _)| own == field)
        };
        let strange = Vec::from_iter(fields.iter().filter(|field| !is_known(field)));
        assert!(strange.is_empty(), "neither covered nor excused: {strange:?}");
        // That field of delayed delivery came after its policy.
        let lacking = Vec::from_iter(
            covered.iter().filter(|own| !fields.contains(**own) && !own.contains("MaxDelay")),
        );
        assert!(lacking.is_empty(), "the release lacks {lacking:?}");
    }
    Ok(())
}

async fn the_defaults_are_the_releases_own(cluster: &Cluster) -> Outcome {
    let file = std::fs::read_to_string(&real(cluster)?.broker_conf).unwrap();
    let is_written = |key: &str| file.lines().any(|line| line.starts_with(&format!("{key}=")));
    let running = cluster.api().configuration(&Target::Service).await.unwrap();
    let overrides = cluster.send(Call::new(routes::DYNAMIC_VALUES)).await;
    let is_default =
        |key: &str| !is_written(key) && overrides.get(key).is_none() && running.contains_key(key);
    let mut wrong = Vec::new();
    for own in upgrade::DEFAULTS.iter().filter(|own| is_default(own.key)) {
        let expected = if own.line <= cluster.version { own.new } else { own.old };
        wrong.extend(
            (running[own.key] != expected).then(|| format!("{}={}", own.key, running[own.key])),
        );
    }
    let (read, assumed) =
        (BrokerConfig::from_runtime(running.clone()), BrokerConfig::from_runtime([]));
    let is_listed = |key: &str| upgrade::DEFAULTS.iter().any(|own| own.key == key);
    for key in
        catalogue::settings().map(|own| own.key).filter(|key| is_default(key) && !is_listed(key))
    {
        wrong.extend(
            (sorted(read.get(key)) != sorted(assumed.get(key)) && key != "clusterName")
                .then(|| format!("{key}={}", running[key])),
        );
    }
    assert!(wrong.is_empty(), "other defaults than the catalogue's: {wrong:?}");
    Ok(())
}

/// A broker prints a set in any order.
fn sorted(mut value: Value) -> Value {
    value.as_array_mut().into_iter().for_each(|items| items.sort_by_key(Value::to_string));
    value
}
