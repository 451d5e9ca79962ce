//! The demo cluster: a shop, its devices and its data team, with some troubles to find.

mod everyday;
mod pipeline;
mod subscriptions;

use crate::cluster::Cluster;
use crate::namespace::{Namespace, Series, Tenure};
use crate::segments::Segments;
use crate::topic::{Subscription, Topic, mix};
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::policy::put;
use pulsarscope_core::internal::scalable::FIRST_RELEASE;
use pulsarscope_core::{BundleRange, TopicName};
use serde_json::{Value, json};

pub const SETTINGS: [(&str, &str); 4] = [
    ("ttlDurationDefaultInSeconds", "7200"),
    ("maxConsumersPerTopic", "40"),
    // Meant as three days, but with the size left at 0 it keeps nothing.
    ("defaultRetentionTimeInMinutes", "4320"),
    ("managedLedgerDefaultEnsembleSize", "3"),
];

/// A topic's name, partitions, messages a second per partition and message size. Those with no
/// traffic have no clients either.
type Entry = (&'static str, u32, f64, f64);

/// Each namespace with its bundles, its subscriptions' names and its topics.
const NAMESPACES: [(&str, u32, [&str; 2], &[Entry]); 13] = [
    (
        "shop/orders",
        16,
        ["fulfilment", "analytics"],
        &[
            ("created", 8, 180.0, 1400.0),
            ("shipped", 16, 70.0, 900.0),
            ("paid", 4, 160.0, 700.0),
            ("cancelled", 0, 25.0, 600.0),
            ("refunded", 0, 12.0, 800.0),
            ("created-fulfilment-DLQ", 0, 0.1, 1400.0),
        ],
    ),
    (
        "shop/payments",
        8,
        ["ledger", "fraud-check"],
        &[
            ("authorised", 4, 310.0, 900.0),
            ("captured", 4, 290.0, 900.0),
            ("declined", 0, 35.0, 700.0),
            ("chargebacks", 0, 2.0, 2400.0),
        ],
    ),
    (
        "shop/carts",
        16,
        ["recommender", "reminders"],
        &[
            ("item-added", 12, 420.0, 450.0),
            ("item-removed", 4, 190.0, 300.0),
            ("abandoned", 0, 60.0, 1800.0),
        ],
    ),
    (
        "shop/search",
        4,
        ["ranking", "suggestions"],
        &[
            ("queries", 6, 900.0, 350.0),
            ("index-updates", 2, 140.0, 5200.0),
            ("requêtes populaires", 0, 8.0, 500.0),
        ],
    ),
    (
        "shop/launch",
        16,
        ["fulfilment", "notifier"],
        &[
            ("waitlist", 16, 0.0, 400.0),
            ("reservations", 8, 0.0, 700.0),
            ("stock-alerts", 0, 0.0, 200.0),
        ],
    ),
    (
        "iot/telemetry",
        24,
        ["processor", "archiver"],
        &[("heartbeats", 8, 1500.0, 120.0), ("alarms", 0, 14.0, 600.0)],
    ),
    (
        "iot/commands",
        8,
        ["dispatcher", "audit"],
        &[
            ("reboot", 0, 3.0, 200.0),
            ("configure", 4, 90.0, 2100.0),
            ("live-status", 0, 700.0, 160.0),
        ],
    ),
    (
        "iot/firmware",
        4,
        ["rollout", "mirror"],
        &[("images", 3, 2.0, 480_000.0), ("install-reports", 0, 55.0, 800.0)],
    ),
    (
        "data/clicks",
        16,
        ["warehouse", "acme/jobs/sessionise"],
        &[("page-views", 16, 800.0, 520.0), ("conversions", 2, 130.0, 750.0)],
    ),
    (
        "data/exports",
        8,
        ["warehouse", "partner-feed"],
        &[
            ("daily-orders", 4, 40.0, 9000.0),
            ("catalogue", 2, 25.0, 6000.0),
            ("legacy-crm", 0, 0.0, 3000.0),
        ],
    ),
    (
        "data/audit",
        4,
        ["compliance", "cold-store"],
        &[("access-log", 3, 520.0, 650.0), ("admin-actions", 0, 4.0, 1100.0)],
    ),
    (
        "public/default",
        4,
        ["console", "scratch"],
        &[("smoke-test", 0, 1.0, 100.0), ("my-topic", 0, 0.0, 100.0)],
    ),
    (
        "public/functions",
        4,
        ["worker", "participants"],
        &[
            ("assignments", 0, 1.0, 300.0),
            ("coordinate", 0, 1.0, 50.0),
            ("metadata", 0, 1.0, 900.0),
        ],
    ),
];

/// Numbered topics that fill these namespaces out.
const SERIES: [(&str, &str); 5] = [
    ("shop/orders", "store"),
    ("shop/payments", "merchant"),
    ("shop/carts", "session-shard"),
    ("iot/commands", "gateway"),
    ("data/clicks", "site"),
];

/// A large cluster gets one more namespace, of this many bundles, for each so many topics.
const TOPICS_PER_REGION: u32 = 2000;
const BUNDLES_PER_REGION: u32 = 20;

pub fn populate(cluster: &mut Cluster, topics: u32) {
    let mut left = topics;
    for (name, bundles, subscriptions, entries) in NAMESPACES {
        let Some(namespace) = cluster.add_namespace(name, bundles) else { continue };
        for &(local, partitions, rate, message_size) in entries {
            let busy = u32::from(rate > 0.0);
            let [first, second] = subscriptions;
            let subscriptions = vec![
                Subscription::new(first, "Key_Shared", 3 * busy),
                Subscription::new(second, "Failover", busy),
            ];
            let topic = Topic {
                partitions,
                rate,
                message_size,
                producers: 2 * busy,
                history: 1000,
                subscriptions,
                ..Topic::default()
            };
            namespace.topics.insert(
                TopicName::from_parts(local != "live-status", &namespace.name, local),
                topic,
            );
            left = left.saturating_sub(partitions.max(1));
        }
    }
    let regions = left / TOPICS_PER_REGION;
    let each = left / (regions + 1);
    let scale = (f64::from(TOPICS_PER_REGION) / f64::from(left.max(1))).min(1.0).sqrt();
    for region in 1..=regions {
        if let Some(namespace) = cluster.add_namespace(
            &format!("fleet-{:02}/region-{region:03}", region / 25),
            BUNDLES_PER_REGION,
        ) {
            namespace.series = Series::new("vehicle", each, scale);
        }
    }
    let rest = left - regions * each;
    for (name, stem) in SERIES {
        edit(cluster, name, |namespace| namespace.series = Series::new(stem, rest / 12, scale));
    }
    let sensors = rest - rest / 12 * SERIES.len() as u32;
    edit(cluster, "iot/telemetry", |namespace| {
        namespace.series = Series::new("sensor", sensors, scale)
    });
    if cluster.version(0) >= FIRST_RELEASE {
        add_scalable_topic(cluster);
    }
    set_policies(cluster);
    place_bundles(cluster);
    add_troubles(cluster);
    subscriptions::add_troubles(cluster);
    subscriptions::add_replication(cluster);
    everyday::furnish(cluster);
    pipeline::add(cluster);
}

/// It has grown through a busy morning, and shrunk a little since.
fn add_scalable_topic(cluster: &mut Cluster) {
    let ago = |minutes: u64| cluster.now.saturating_sub(minutes * 60_000);
    let mut segments = Segments::even(2, ago(2900));
    segments.split(0, ago(310));
    segments.split(1, ago(295));
    segments.split(3, ago(240));
    segments.merge(4, 5, ago(35));
    let subscriptions = vec![
        Subscription::new("warehouse", "Exclusive", 1),
        Subscription::new("bidding", "Shared", 2),
    ];
    let topic = Topic {
        segments,
        rate: 2400.0,
        message_size: 380.0,
        producers: 1,
        subscriptions,
        ..Topic::default()
    };
    edit(cluster, "data/clicks", |namespace| {
        let name = TopicName::in_domain(Domain::Scalable, &namespace.name, "impressions");
        namespace.topics.insert(name, topic);
    });
}

fn edit(cluster: &mut Cluster, name: &str, change: impl FnOnce(&mut Namespace)) {
    if let Some(namespace) =
        cluster.namespaces.values_mut().find(|namespace| namespace.name.as_str() == name)
    {
        change(namespace);
    }
}

fn edit_topic(cluster: &mut Cluster, name: &str, change: impl FnOnce(&mut Topic)) {
    let Ok(name) = name.parse::<TopicName>() else { return };
    edit(cluster, name.namespace().as_str(), |namespace| {
        namespace.topic_mut(&name).into_iter().next().map_or((), change)
    });
}

fn rate(messages: i64) -> Value {
    json!({"dispatchThrottlingRateInMsg": messages, "dispatchThrottlingRateInByte": -1, "relativeToPublishRate": false, "ratePeriodInSecond": 1})
}

fn retention(days: i64, gibibytes: i64) -> Value {
    json!({"retentionTimeInMinutes": (days * 1440).max(-1), "retentionSizeInMB": (gibibytes * 1024).max(-1)})
}

fn size_quota(gibibytes: i64, action: &str) -> Value {
    json!({"limit": gibibytes << 30, "limitSize": gibibytes << 30, "limitTime": -1, "policy": action})
}

fn set_policies(cluster: &mut Cluster) {
    let here = cluster.name.clone();
    let on_namespaces = [
        ("shop/orders", "retention_policies", retention(7, 50)),
        (
            "shop/orders",
            "backlog_quota_map",
            json!({"destination_storage": size_quota(2, "producer_request_hold")}),
        ),
        ("shop/orders", "topicDispatchRate", json!({&here: rate(5000)})),
        ("shop/payments", "retention_policies", retention(30, -1)),
        ("shop/payments", "message_ttl_in_seconds", json!(0)),
        ("shop/payments", "deduplicationEnabled", json!(true)),
        ("shop/payments", "schema_validation_enforced", json!(true)),
        (
            "shop/payments",
            "persistence",
            json!({"bookkeeperEnsemble": 3, "bookkeeperWriteQuorum": 3, "bookkeeperAckQuorum": 2, "managedLedgerMaxMarkDeleteRate": 0.0}),
        ),
        ("shop/carts", "message_ttl_in_seconds", json!(86_400)),
        ("shop/search", "max_consumers_per_topic", json!(0)),
        ("shop/search", "clusterDispatchRate", json!({&here: rate(20_000)})),
        ("iot/telemetry", "message_ttl_in_seconds", json!(900)),
        (
            "iot/telemetry",
            "backlog_quota_map",
            json!({"destination_storage": size_quota(1, "consumer_backlog_eviction")}),
        ),
        ("iot/firmware", "retention_policies", retention(90, 200)),
        ("data/clicks", "retention_policies", retention(1, 4)),
        ("data/exports", "offload_threshold", json!(0)),
        ("data/audit", "retention_policies", retention(-1, -1)),
        (
            "data/audit",
            "offload_policies",
            json!({
                "managedLedgerOffloadDriver": "aws-s3",
                "managedLedgerOffloadBucket": "audit-archive",
                "managedLedgerOffloadThresholdInBytes": 10_i64 << 30,
                "s3ManagedLedgerOffloadCredentialSecret": "simulated-secret",
            }),
        ),
    ];
    for (name, field, value) in on_namespaces {
        edit(cluster, name, |namespace| put(&mut namespace.policies, field, value));
    }
    let (local, global) = (false, true);
    let on_topics = [
        (
            "shop/orders/created",
            local,
            "backlog-quota-size",
            size_quota(10, "producer_request_hold"),
        ),
        ("shop/orders/created", local, "dispatch-rate", rate(-1)),
        ("shop/payments/captured", global, "message-ttl", json!(600)),
        ("shop/carts/abandoned", local, "message-ttl", json!(259_200)),
        (
            "shop/carts/abandoned",
            global,
            "auto-subscription-creation",
            json!({"allowAutoSubscriptionCreation": false}),
        ),
        ("iot/firmware/images", local, "max-message-size", json!(1 << 20)),
        ("iot/firmware/images", global, "max-message-size", json!(1 << 19)),
        (
            "data/clicks/page-views",
            local,
            "backlog-quota-size",
            size_quota(8, "producer_exception"),
        ),
    ];
    for (name, scope, key, value) in on_topics {
        edit_topic(cluster, name, |topic| {
            drop(topic.record(scope).get_or_insert_default().insert((key, None), value))
        });
    }
}

/// Bundles with clients have an owner. The last broker has just been restarted, and has nothing.
fn place_bundles(cluster: &mut Cluster) {
    let brokers = cluster.brokers.len();
    let serving = if brokers > 3 { brokers - 1 } else { brokers };
    let mut turn = cluster.chance;
    for namespace in cluster.namespaces.values_mut() {
        let events = namespace.name.policy_events();
        let mut used: Vec<BundleRange> =
            namespace.bundles.ranges().filter(|range| namespace.has_clients(*range)).collect();
        if !used.is_empty() {
            used.push(namespace.bundles.range_of(&events));
            namespace.topics.insert(events.clone(), Topic::default());
            namespace.woken.insert(events);
        }
        for range in used {
            turn += 1;
            let round = turn / serving as u32;
            let broker = (turn as usize + mix(round) as usize % serving) % serving;
            namespace.owners.insert(range, Tenure { broker, active: true });
        }
    }
}

fn add_troubles(cluster: &mut Cluster) {
    // Two busy partitions share a bundle, which a split can part.
    let hot_broker = cluster.brokers.len().min(2) - 1;
    edit(cluster, "shop/orders", |namespace| {
        let (created, shipped) = (namespace.persistent("created"), namespace.persistent("shipped"));
        let range_of =
            |topic: &TopicName, index| namespace.bundles.range_of(&topic.partition(index));
        let mut pairs = (0..8).flat_map(|a| (0..16).map(move |b| (a, b)));
        let (a, b) = pairs
            .find(|(a, b)| range_of(&created, *a) == range_of(&shipped, *b))
            .unwrap_or_default();
        let range = range_of(&created, a);
        namespace.owners.insert(range, Tenure { broker: hot_broker, active: true });
        for (name, skew) in [(created, (a, 30.0)), (shipped, (b, 115.0))] {
            namespace.topics.entry(name).or_default().skew = Some(skew);
        }
    });
    // An unload that hangs, until a lookup or another unload ends it.
    edit(cluster, "data/exports", |namespace| {
        let range = namespace.bundles.range_of(&namespace.persistent("catalogue").partition(0));
        namespace.owners.entry(range).and_modify(|tenure| tenure.active = false);
    });
    // Earlier splits have left uneven ranges.
    for (name, index) in
        [("shop/carts", 5), ("iot/telemetry", 9), ("data/clicks", 2), ("shop/search", 1)]
    {
        let target = cluster.namespaces.values().find(|namespace| namespace.name.as_str() == name);
        if let Some((name, range)) = target.and_then(|namespace| {
            Some((namespace.name.clone(), namespace.bundles.ranges().nth(index)?))
        }) {
            cluster.split(&name, range, &[range.middle()]);
        }
    }
}
