//! The demo's subscriptions that are stuck, and those that a failover would lose.

use super::{edit, edit_topic, rate, retention};
use crate::cluster::Cluster;
use crate::topic::{Subscription, Trouble};
use pulsarscope_core::internal::policy::put;
use serde_json::json;

const TROUBLES: [(&str, &str, Trouble); 13] = [
    ("iot/firmware/install-reports", "rollout", Trouble::Redelivering),
    ("shop/carts/item-removed", "recommender", Trouble::HotKey),
    ("data/audit/admin-actions", "compliance", Trouble::Transaction),
    ("data/audit/admin-actions", "cold-store", Trouble::Transaction),
    ("shop/orders/paid", "analytics", Trouble::Stalled(Some(2))),
    ("data/clicks/conversions", "acme/jobs/sessionise", Trouble::Stalled(None)),
    ("data/clicks/page-views", "warehouse", Trouble::Slow),
    ("shop/payments/declined", "fraud-check", Trouble::NoPermits),
    ("shop/orders/cancelled", "fulfilment", Trouble::WaitingForKeys),
    ("iot/telemetry/alarms", "processor", Trouble::UnackedLimit(1000)),
    ("shop/search/index-updates", "ranking", Trouble::Throttled(100)),
    ("iot/commands/reboot", "dispatcher", Trouble::Delayed),
    ("public/default/smoke-test", "console", Trouble::Estimate),
];

pub fn add_troubles(cluster: &mut Cluster) {
    for (name, subscription, trouble) in TROUBLES {
        edit_topic(cluster, name, |topic| {
            topic
                .subscriptions
                .iter_mut()
                .filter(|own| own.name == subscription)
                .for_each(|own| own.trouble = Some(trouble));
        });
    }
    for name in ["public/default/smoke-test", "iot/firmware/install-reports"] {
        edit_topic(cluster, name, |topic| topic.rate = 0.0);
    }
    // As a client creates it, with no subscription.
    edit_topic(cluster, "shop/orders/created-fulfilment-DLQ", |topic| {
        (topic.history, topic.subscriptions) = (0, Vec::new());
    });
    edit_topic(cluster, "data/audit/admin-actions", |topic| topic.transaction = Some(4711));
    edit(cluster, "iot/telemetry", |namespace| {
        put(&mut namespace.policies, "max_unacked_messages_per_consumer", json!(1000))
    });
    edit_topic(cluster, "shop/search/index-updates", |topic| {
        topic
            .record(false)
            .get_or_insert_default()
            .insert(("subscription-level-dispatch-rate", Some("ranking".to_owned())), rate(100));
    });
    edit_topic(cluster, "shop/carts/abandoned", |topic| {
        topic.subscriptions.push(Subscription::new("newsletter-2024", "Shared", 0))
    });
    edit_topic(cluster, "shop/search/queries", |topic| {
        let reader =
            |name| Subscription { durable: false, ..Subscription::new(name, "Exclusive", 1) };
        topic.subscriptions.extend(["reader-3f9c1a", "reader-b72e40"].map(reader));
    });
    // A partner's consumer is gone, the quota is full, and retention stands in the way of raising it.
    edit(cluster, "data/exports", |namespace| {
        put(&mut namespace.policies, "retention_policies", retention(7, 1))
    });
    edit_topic(cluster, "data/exports/daily-orders", |topic| {
        topic
            .subscriptions
            .iter_mut()
            .filter(|own| own.name == "partner-feed")
            .for_each(|own| own.consumers = 0);
        let quota = json!({"limit": 1 << 29, "limitSize": 1 << 29, "limitTime": -1, "policy": "producer_request_hold"});
        topic.record(false).get_or_insert_default().insert(("backlog-quota-size", None), quota);
    });
}

/// Two namespaces have a second cluster, and in each one team remembered the consumer's flag.
pub fn add_replication(cluster: &mut Cluster) {
    let clusters = json!([cluster.name, "eu-west"]);
    for name in ["shop/orders", "shop/payments"] {
        edit(cluster, name, |namespace| {
            put(&mut namespace.policies, "replication_clusters", clusters.clone());
            for topic in namespace.topics.values_mut() {
                topic
                    .subscriptions
                    .iter_mut()
                    .take(1)
                    .for_each(|first| first.marked.extend(0..topic.partitions.max(1)));
            }
        });
    }
    edit_topic(cluster, "shop/payments/chargebacks", |topic| topic.cut_off = true);
    edit_topic(cluster, "shop/payments/authorised", |topic| {
        topic
            .record(false)
            .get_or_insert_default()
            .insert(("replicator-dispatch-rate", None), rate(200));
    });
}
