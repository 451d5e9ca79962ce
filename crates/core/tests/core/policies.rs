use pulsarscope_core::internal::policy::applied::{Verdict, compare, predict};
use pulsarscope_core::internal::policy::{
    Reading, Standing, Subject, catalogue, markdown, story, story_text, summary,
};
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::policy::Level::{self, TopicGlobal, TopicLocal};
use pulsarscope_core::policy::{BrokerConfig, Explanation, NamespacePolicies, Settings, keys};
use serde_json::{Value, json};

fn named(topic: &str, conf: &str, namespace: Value, own: &[(Level, &str, Value)]) -> Settings {
    let broker = BrokerConfig::parse(format!("clusterName=east\n{conf}").as_bytes()).unwrap();
    let settings = Settings::new(topic.parse().unwrap())
        .with_broker(broker)
        .with_namespace(NamespacePolicies::from_json(namespace));
    own.iter().fold(settings, |settings, (level, key, value)| {
        settings.with_topic_value(*level, key, value.clone()).unwrap()
    })
}

pub fn settings(conf: &str, namespace: Value, own: &[(Level, &str, Value)]) -> Settings {
    named("shop/orders/created", conf, namespace, own)
}

/// `text (source) [findings]`
fn brief(explanation: &Explanation) -> String {
    let codes: Vec<&str> = explanation.findings.iter().map(|finding| finding.code).collect();
    format!("{} ({}) {codes:?}", explanation.text, explanation.source().key())
        .replace('"', "")
        .replace(" []", "")
}

fn rate(messages: i64, bytes: i64) -> Value {
    json!({"dispatchThrottlingRateInMsg": messages, "dispatchThrottlingRateInByte": bytes, "ratePeriodInSecond": 1})
}

fn quota(size: i64, time: i64) -> Value {
    json!({"limitSize": size, "limitTime": time, "policy": "producer_exception"})
}

#[test]
fn the_catalogue_has_every_policy_once() {
    assert_eq!(keys().collect::<std::collections::BTreeSet<_>>().len(), 46);
    assert!(catalogue::find("ttl").unwrap_err().to_string().ends_with("did you mean message-ttl?"));
    for setting in catalogue::settings().filter(|setting| !setting.default.is_empty()) {
        assert!(setting.read(setting.default).is_some(), "{}", setting.key);
    }
}

#[test]
fn values_resolve_as_the_broker_enforces_them() {
    let none = || json!({});
    let persistence = json!({"bookkeeperEnsemble": 3, "bookkeeperWriteQuorum": 3, "bookkeeperAckQuorum": 2, "managedLedgerMaxMarkDeleteRate": -1.0});
    // The policy, broker.conf, the namespace, the topic's local and global value, and the result.
    let table = [
        // Reported as apache/pulsar 22226, pulsarctl 855 (twice), milvus 7384 and apache/pulsar 21202.
        ("message-ttl", "ttlDurationDefaultInSeconds=7200", none(), None, None, "2 hours (broker)"),
        (
            "max-consumers",
            "maxConsumersPerTopic=40",
            json!({"max_consumers_per_topic": 0}),
            None,
            None,
            "unlimited (namespace)",
        ),
        ("max-consumers", "maxConsumersPerTopic=40", none(), None, None, "40 (broker)"),
        (
            "retention",
            "defaultRetentionTimeInMinutes=4320",
            none(),
            None,
            None,
            "none (broker) [retention-keeps-nothing]",
        ),
        (
            "max-message-size",
            "",
            none(),
            Some(json!(50_000)),
            Some(json!(100)),
            "50,000 bytes (topic-local)",
        ),
        ("max-message-size", "", none(), Some(json!(0)), Some(json!(100)), "5 MiB (broker)"),
        (
            "max-message-size",
            "maxMessageSize=1024",
            none(),
            Some(json!(2048)),
            None,
            "1 KiB (broker) [no-effect]",
        ),
        (
            "message-ttl",
            "",
            json!({"message_ttl_in_seconds": 60}),
            None,
            Some(json!(600)),
            "10 minutes (topic-global)",
        ),
        (
            "message-ttl",
            "ttlDurationDefaultInSeconds=60",
            json!({"message_ttl_in_seconds": -1}),
            None,
            None,
            "1 minute (broker) [no-effect]",
        ),
        (
            "retention",
            "",
            json!({"retention_policies": {"retentionTimeInMinutes": -1, "retentionSizeInMB": -1}}),
            None,
            None,
            "forever (namespace)",
        ),
        (
            "dispatch-rate",
            "",
            json!({"topicDispatchRate": {"east": rate(5000, -1)}}),
            Some(rate(-1, -1)),
            None,
            "5,000 msg/s (namespace) [no-effect]",
        ),
        (
            "dispatch-rate",
            "",
            json!({"topicDispatchRate": {"east": rate(5000, -1)}}),
            Some(rate(-1, 1024)),
            None,
            "1 KiB/s (topic-local)",
        ),
        (
            "dispatch-rate",
            "",
            json!({"topicDispatchRate": {"west": rate(5, -1)}}),
            Some(rate(-1, -1)),
            None,
            "no limit (broker)",
        ),
        (
            "dispatch-rate",
            "",
            json!({"clusterDispatchRate": {"east": rate(7, -1)}}),
            None,
            None,
            "7 msg/s (namespace)",
        ),
        (
            "subscribe-rate",
            "subscribeThrottlingRatePerConsumer=2",
            none(),
            Some(json!({"subscribeThrottlingRatePerConsumer": 9, "ratePeriodInSecond": 0})),
            None,
            "2 times in 30 seconds (broker) [no-effect]",
        ),
        (
            "backlog-quota-size",
            "backlogQuotaDefaultLimitGB=1.5\nbacklogQuotaDefaultLimitBytes=7",
            none(),
            None,
            None,
            "1.5 GiB, hold producers (broker)",
        ),
        (
            "backlog-quota-size",
            "",
            none(),
            Some(quota(0, 0)),
            None,
            "0 bytes, refuse producers (topic-local) [quota-always-exceeded]",
        ),
        (
            "backlog-quota-size",
            "",
            json!({"backlog_quota_map": {"destination_storage": {"limit": 1024, "policy": "consumer_backlog_eviction"}}}),
            None,
            None,
            "1 KiB, drop oldest (namespace)",
        ),
        (
            "backlog-quota-size",
            "defaultRetentionTimeInMinutes=-1\ndefaultRetentionSizeInMB=1",
            none(),
            Some(quota(1 << 20, 0)),
            None,
            "1 MiB, refuse producers (topic-local) [quota-above-retention]",
        ),
        (
            "backlog-quota-size",
            "backlogQuotaCheckEnabled=false",
            none(),
            Some(quota(1, 0)),
            None,
            "1 byte, refuse producers (topic-local) [quota-never-checked]",
        ),
        (
            "backlog-quota-age",
            "ttlDurationDefaultInSeconds=60",
            none(),
            Some(quota(0, 120)),
            None,
            "2 minutes, refuse producers (topic-local) [quota-after-ttl]",
        ),
        (
            "max-consumers-per-subscription",
            "maxConsumersPerTopic=4",
            none(),
            Some(json!(9)),
            None,
            "9 (topic-local) [limit-never-reached]",
        ),
        (
            "deduplication",
            "brokerDeduplicationEnabled=true",
            json!({"deduplicationEnabled": false}),
            None,
            None,
            "off (namespace)",
        ),
        (
            "schema-validation-enforced",
            "isSchemaValidationEnforced=true",
            none(),
            Some(json!(false)),
            None,
            "on (broker) [no-effect]",
        ),
        (
            "schema-validation-enforced",
            "isSchemaValidationEnforced=true",
            json!({"schema_validation_enforced": false}),
            None,
            None,
            "on (broker)",
        ),
        (
            "schema-validation-enforced",
            "",
            json!({"schema_validation_enforced": true}),
            Some(json!(false)),
            None,
            "off (topic-local)",
        ),
        (
            "schema-compatibility-strategy",
            "schemaCompatibilityStrategy=UNDEFINED",
            none(),
            None,
            None,
            "full (broker)",
        ),
        (
            "schema-compatibility-strategy",
            "",
            json!({"schema_compatibility_strategy": "UNDEFINED", "schema_auto_update_compatibility_strategy": "AutoUpdateDisabled"}),
            None,
            None,
            "no change (namespace)",
        ),
        (
            "auto-subscription-creation",
            "",
            none(),
            None,
            Some(json!({"allowAutoSubscriptionCreation": false})),
            "on (broker) [no-effect]",
        ),
        (
            "entry-filters-per-topic",
            "entryFilterNames=a,b",
            none(),
            Some(json!({"entryFilterNames": "c"})),
            None,
            "a, b (broker) [no-effect]",
        ),
        (
            "entry-filters-per-topic",
            "allowOverrideEntryFilters=true",
            none(),
            Some(json!({"entryFilterNames": "c"})),
            None,
            "c (topic-local)",
        ),
        (
            "subscription-types-enabled",
            "subscriptionTypesEnabled=Shared",
            json!({"subscription_types_enabled": []}),
            None,
            None,
            "Shared (broker)",
        ),
        (
            "persistence",
            "",
            none(),
            Some(persistence),
            None,
            "3 copies on 3 bookies, 2 to confirm (merged)",
        ),
        (
            "inactive-topic-policies",
            "brokerDeleteInactiveTopicsFrequencySeconds=120",
            none(),
            None,
            None,
            "after 2 minutes with no producers or subscriptions (broker)",
        ),
        (
            "inactive-topic-policies",
            "brokerDeleteInactiveTopicsEnabled=false",
            none(),
            Some(json!({"deleteWhileInactive": true, "maxInactiveDurationSeconds": 1})),
            None,
            "after 1 second with no producers or subscriptions (topic-local) [deletion-never-runs]",
        ),
        (
            "offload-policies",
            "",
            json!({"offload_threshold": 0}),
            None,
            None,
            "at once (namespace) [offload-without-driver]",
        ),
        (
            "offload-policies",
            "managedLedgerOffloadDriver=aws-s3",
            json!({"offload_threshold": 1024}),
            Some(json!({"managedLedgerOffloadThresholdInSeconds": 60})),
            Some(json!({"managedLedgerOffloadThresholdInBytes": 1})),
            "to aws-s3 after 1 minute or beyond 1 KiB (merged)",
        ),
        (
            "replication-clusters",
            "",
            json!({"replication_clusters": ["east", "west"]}),
            None,
            Some(json!(["west"])),
            "west (topic-global) [deleted-from-cluster]",
        ),
        (
            "replication-clusters",
            "",
            json!({"replication_clusters": ["west"], "allowed_clusters": ["east"]}),
            None,
            None,
            "west (namespace)",
        ),
        ("shadow-topics", "", none(), None, None, "none (system)"),
        (
            "message-ttl",
            "topicLevelPoliciesEnabled=false",
            none(),
            Some(json!(5)),
            None,
            "never (broker)",
        ),
    ];
    for (key, conf, namespace, local, global, expected) in table {
        let own: Vec<_> = [(TopicLocal, local), (TopicGlobal, global)]
            .into_iter()
            .filter_map(|(level, value)| Some((level, key, value?)))
            .collect();
        assert_eq!(
            brief(&settings(conf, namespace, &own).explain(key).unwrap()),
            expected,
            "{key} with {conf:?}"
        );
    }
}

#[test]
fn pulsar_has_rules_of_its_own_for_some_topics() {
    let namespace = json!({
        "message_ttl_in_seconds": 60,
        "max_consumers_per_topic": 3,
        "topicDispatchRate": {"east": rate(5, -1)},
        "retention_policies": {"retentionTimeInMinutes": 1, "retentionSizeInMB": -1},
        "schema_compatibility_strategy": "FORWARD",
        "subscription_types_enabled": ["Shared"],
    });
    for (topic, key, expected) in [
        ("a/b/__change_events", "message-ttl", "never (system)"),
        ("a/b/__change_events", "max-consumers", "unlimited (system)"),
        ("a/b/__change_events", "dispatch-rate", "no limit (broker) [no-effect]"),
        ("a/b/__change_events", "retention", "none (system)"),
        ("a/b/__change_events", "schema-compatibility-strategy", "any change (system)"),
        ("a/b/__change_events", "subscription-types-enabled", "any (system)"),
        ("a/b/__transaction_buffer_snapshot", "subscription-types-enabled", "Shared (namespace)"),
        ("pulsar/system/resource-usage", "retention", "1 minute (namespace)"),
        ("pulsar/system/__transaction_log_3", "retention", "none (system)"),
        ("non-persistent://a/b/c", "message-ttl", "never (system)"),
        ("non-persistent://a/b/c", "max-consumers", "3 (namespace)"),
    ] {
        assert_eq!(
            brief(&named(topic, "", namespace.clone(), &[]).explain(key).unwrap()),
            expected,
            "{topic} {key}"
        );
    }
}

#[test]
fn retention_that_keeps_nothing_suggests_minus_one() {
    let explanation = settings("defaultRetentionTimeInMinutes=4320", json!({}), &[])
        .explain("retention")
        .unwrap();
    assert_eq!(
        explanation.sentence(),
        "Acknowledged messages are not kept, by the broker's default."
    );
    assert!(
        explanation.findings[0].detail.ends_with("To keep them for 3 days, set the size to -1.")
    );
}

#[test]
fn an_old_broker_may_enforce_the_global_value() {
    let mut settings = settings(
        "",
        json!({}),
        &[
            (TopicLocal, "max-message-size", json!(50_000)),
            (TopicGlobal, "max-message-size", json!(100)),
        ],
    );
    for (version, warnings) in
        [(Version(4, 0, 4), vec!["This broker may enforce 100 bytes"]), (Version(4, 0, 5), vec![])]
    {
        settings.version = Some(version);
        let explanation = settings.explain("max-message-size").unwrap();
        assert_eq!(explanation.value(), Some(&json!(50_000)));
        assert_eq!(
            explanation
                .findings
                .iter()
                .map(|finding| finding.headline.as_str())
                .collect::<Vec<_>>(),
            warnings
        );
    }
}

/// Reported as apache/pulsar 25149.
#[test]
fn applied_can_overlook_an_offload_threshold_of_zero() {
    let settings = settings("", json!({"offload_threshold": 0}), &[]);
    let explanation = settings.explain("offload-policies").unwrap();
    assert_eq!(explanation.value().unwrap()["managedLedgerOffloadThresholdInBytes"], 0);
    let verdict = |threshold: i64| {
        compare(
            &settings,
            &explanation,
            &json!({"managedLedgerOffloadThresholdInBytes": threshold}),
        )
    };
    assert_eq!(
        [0, -1, 5].map(|threshold| verdict(threshold).key()),
        ["agrees", "known-difference", "unexpected"]
    );
}

/// Reported as apache/pulsar 13406.
#[test]
fn every_way_to_say_unset_reads_as_unset() {
    for answer in [Value::Null, json!({}), json!([]), json!("UNDEFINED")] {
        assert_eq!(Reading::of(answer), Reading::Unset);
    }
    assert_eq!(
        [json!(0), json!(false)].map(Reading::of),
        [Reading::Set(json!(0)), Reading::Set(json!(false))]
    );
}

#[test]
fn one_quota_type_hides_the_other_from_applied_only() {
    let settings = settings(
        "",
        json!({"backlog_quota_map": {"destination_storage": quota(1024, 0)}}),
        &[(TopicLocal, "backlog-quota-age", quota(0, 60))],
    );
    let explanation = settings.explain("backlog-quota-size").unwrap();
    assert_eq!(brief(&explanation), "1 KiB, refuse producers (namespace)");
    assert_eq!(predict(&settings, explanation.policy, TopicLocal, None), Some(Value::Null));
    assert!(
        matches!(compare(&settings, &explanation, &Value::Null), Verdict::KnownDifference(why) if why.contains("one quota type"))
    );
}

#[test]
fn an_unread_level_leaves_what_can_still_be_concluded() {
    let mut asleep =
        settings("isSchemaValidationEnforced=true", json!({"message_ttl_in_seconds": 60}), &[]);
    asleep.topic.otherwise = Reading::Unreadable("no owner".to_owned());
    let ttl = asleep.explain("message-ttl").unwrap();
    assert_eq!((ttl.value(), brief(&ttl).as_str()), (None, "1 minute (unknown)"));
    assert_eq!(
        ttl.levels.iter().map(|level| level.standing).collect::<Vec<_>>(),
        [Standing::Unreadable, Standing::Unreadable, Standing::Presumed, Standing::Hidden]
    );
    assert_eq!(json!(ttl)["presumed"], json!({"value": 60, "source": "namespace"}));
    assert_eq!(brief(&asleep.explain("schema-validation-enforced").unwrap()), "on (broker)");
    assert_eq!(brief(&asleep.explain("entry-filters-per-topic").unwrap()), "none (broker)");

    let mut no_broker = settings("", json!({"message_ttl_in_seconds": 60}), &[]);
    no_broker.broker = Err("forbidden".to_owned());
    assert_eq!(brief(&no_broker.explain("message-ttl").unwrap()), "1 minute (namespace)");
    assert_eq!(
        no_broker.explain("retention").unwrap().sentence(),
        "It is not known what applies, because forbidden."
    );
}

#[test]
fn a_false_that_may_be_unset_matters_only_under_a_true() {
    let key = "dispatcher-pause-on-ack-state-persistent";
    for (conf, expected) in
        [("", "off (broker)"), ("dispatcherPauseOnAckStatePersistentEnabled=true", "on (unknown)")]
    {
        let mut settings = settings(conf, json!({}), &[]);
        settings.topic.values.insert((key, TopicLocal), Reading::FalseOrUnset);
        assert_eq!(brief(&settings.explain(key).unwrap()), expected);
    }
}

#[test]
fn a_namespace_is_explained_without_topic_levels() {
    let mut settings = settings("", json!({"message_ttl_in_seconds": 60}), &[]);
    settings.subject = Subject::Namespace("shop/orders".parse().unwrap());
    let all = settings.explain_all();
    assert_eq!(
        (all.len(), all[0].levels.len(), brief(&all[0]).as_str()),
        (44, 2, "1 minute (namespace)")
    );
}

#[test]
fn the_story_and_markdown_tell_where_messages_go() {
    let namespace = json!({"retention_policies": {"retentionTimeInMinutes": 10_080, "retentionSizeInMB": 51_200}});
    let settings = named(
        "a/b/x|<y>*",
        "ttlDurationDefaultInSeconds=7200",
        namespace,
        &[(TopicLocal, "backlog-quota-size", quota(10 << 30, 0))],
    );
    let told = "Unacknowledged, it expires after 2 hours (broker). Acknowledged by every subscription, a message is kept for 7 days or up to 50 GiB (namespace). \
        Once the backlog reaches 10 GiB (topic), producers are refused. Unless sent in chunks, a message is refused if larger than 5 MiB (broker). \
        The topic itself is deleted after 1 minute with no producers or subscriptions (broker), unless retention still holds its data.";
    assert_eq!(story_text(&story(&settings.explain_all(), true)), told);
    let values = summary(&settings.explain_all(), true);
    assert_eq!(
        Vec::from_iter(values.iter().map(|own| (own.label, own.text.as_str()))),
        [
            ("Until acknowledged", "expires after 2 hours"),
            ("Once all have acknowledged", "kept for 7 days or up to 50 GiB"),
            ("Backlog", "at 10 GiB, producers are refused"),
            ("Size, unless in chunks", "at most 5 MiB"),
            (
                "The topic itself",
                "is deleted after 1 minute with no producers or subscriptions, unless retention still holds its data"
            ),
        ]
    );
    let page = markdown(&settings, &settings.explain_all(), &[]);
    assert!(
        page.starts_with(r"## Policies of persistent://a/b/x\|\<y\>\*") && page.contains(told),
        "{page}"
    );
    assert!(page.contains("\n| Message TTL | 2 hours | Broker | Unacknowledged messages expire after 2 hours, by the broker's default. |\n"));
}

#[test]
fn a_message_is_said_never_to_expire_only_if_nothing_else_drops_it() {
    let told =
        |conf, namespace| story_text(&story(&settings(conf, namespace, &[]).explain_all(), true));
    assert!(told("", json!({})).starts_with("Unacknowledged, it never expires (broker)."));
    let expiring = told("", json!({"subscription_expiration_time_minutes": 1}));
    assert!(
        expiring.starts_with("Unacknowledged, it has no TTL (broker). A subscription that has had no consumer for 1 minute (namespace) is deleted with its backlog"),
        "{expiring}"
    );
    let evicting = json!({"limitSize": -1, "limitTime": 60, "policy": "consumer_backlog_eviction"});
    assert!(!told("", json!({"backlog_quota_map": {"message_age": evicting}})).contains("never"));
    assert!(!told("brokerDeleteInactiveTopicsEnabled=false", json!({})).contains("topic itself"));
}

#[test]
fn a_rate_that_many_topics_share_is_told_beside_the_topics_own() {
    let mut grouped = settings("", json!({"resource_group_name": "slow"}), &[]);
    let sentence = |settings: &Settings, key| settings.explain(key).unwrap().sentence().to_owned();
    assert!(
        sentence(&grouped, "publish-rate")
            .contains("resource group slow holds too, and is not known")
    );
    grouped.resource_group = Ok(json!({"publishRateInMsgs": 5, "publishRateInBytes": -1}));
    assert_eq!(
        sentence(&grouped, "publish-rate"),
        "The topic has no limit of its own, by the broker's default. All topics of the resource group slow together take in at most 5 msg/s."
    );
    let own = json!({"publishThrottlingRateInMsg": 100});
    let limited = grouped.clone().with_topic_value(TopicLocal, "publish-rate", own).unwrap();
    assert_eq!(
        limited.explain("publish-rate").unwrap().text,
        "100 msg/s; 5 msg/s for the resource group slow"
    );
    grouped.resource_group = Ok(Value::Null);
    assert!(sentence(&grouped, "publish-rate").starts_with("Producers may send at any rate"));

    let conf = "brokerPublisherThrottlingMaxMessageRate=7\ndispatchThrottlingRateInByte=1024";
    let throttled = settings(conf, json!({}), &[]);
    assert!(
        sentence(&throttled, "publish-rate")
            .ends_with("of the broker together take in at most 7 msg/s.")
    );
    assert!(sentence(&throttled, "dispatch-rate").ends_with("deliver at most 1 KiB/s."));
}

#[test]
fn a_value_that_an_old_release_ignores_is_not_in_force() {
    let kept = json!({"retentionTimeInMinutes": 60, "retentionSizeInMB": -1});
    let retained = settings("", json!({}), &[(TopicGlobal, "retention", kept)]);
    let precise = "preciseTopicPublishRateLimiterEnable=true";
    let grouped = settings(precise, json!({"resource_group_name": "slow"}), &[]);
    let saved = settings("", json!({"deduplicationSnapshotIntervalSeconds": 7}), &[]);
    for (mut settings, key, word, old, new) in [
        (retained, "retention", "1 hour", Version(2, 10, 4), Version(2, 10, 6)),
        (grouped.clone(), "resource-group", "slow", Version(3, 0, 7), Version(3, 2, 0)),
        (grouped, "publish-rate", "slow", Version(3, 0, 7), Version(3, 2, 0)),
        (saved, "deduplication-snapshot-interval", "7", Version(3, 0, 4), Version(3, 0, 5)),
    ] {
        for version in [old, new] {
            settings.version = Some(version);
            let text = settings.explain(key).unwrap().text;
            assert_eq!(text.contains(word), version == new, "{key} on {version}: {text}");
        }
    }
}
