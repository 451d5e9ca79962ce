//! What pulsarscope calls enforced, tried with Pulsar's own client.

use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use crate::policies::rate;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::policy::Level::{self, Namespace, TopicGlobal, TopicLocal};
use pulsarscope_core::policy::Source;
use serde_json::{Value, json};

crate::cases![
    connection_limits_are_enforced_as_explained: tuned("a topic lifts the broker's limit of producers"),
    message_rules_are_enforced_as_explained,
    delivery_limits_are_enforced_as_explained: tuned("the broker has a retention time without a size"),
];

/// A fresh topic with these values of one policy, which pulsarscope explains as `expected`.
async fn explained(
    cluster: &Cluster,
    key: &str,
    values: &[(Level, Value)],
    expected: (&str, Source),
) -> TopicName {
    // Partitioned, so that it first loads after its policies are set.
    let topic = cluster.topic(&cluster.namespace(1).await, "orders", 1).await;
    // Otherwise the tuned brokers add a subscription for compaction, which counts against limits.
    cluster.set(&topic, Namespace, "compaction-threshold", json!(0)).await;
    for (level, value) in values {
        cluster.set(&topic, *level, key, value.clone()).await;
    }
    let explanation = cluster.explain(&topic, key).await;
    assert_eq!(
        (explanation.text.replace(" per partition", "").as_str(), explanation.source()),
        expected,
        "{key}"
    );
    topic
}

fn start(cluster: &Cluster) -> Result<Driver, &'static str> {
    if cluster.version < Version(4, 0, 6) {
        return Err("this release mixes up local and global policies");
    }
    Driver::start(cluster)
}

async fn connection_limits_are_enforced_as_explained(cluster: &Cluster) -> Outcome {
    let client = &mut start(cluster)?;
    let topic = explained(
        cluster,
        "max-consumers",
        &[(Namespace, json!(5)), (TopicGlobal, json!(2))],
        ("2", Source::TopicGlobal),
    )
    .await;
    assert_eq!(client.count("consumers", &topic, "4 s Shared"), 2);

    let topic = explained(
        cluster,
        "max-producers",
        &[(Namespace, json!(1)), (TopicLocal, json!(0))],
        ("unlimited", Source::TopicLocal),
    )
    .await;
    assert_eq!(
        client.count("producers", &topic, "32"),
        32,
        "more than the namespace's 1 and the broker's 30"
    );

    let topic = explained(
        cluster,
        "max-subscriptions-per-topic",
        &[(Namespace, json!(2))],
        ("2", Source::Namespace),
    )
    .await;
    assert_eq!(client.count("subscriptions", &topic, "4"), 2);
    let fleeting = TopicName::from_parts(false, topic.namespace(), "fleeting");
    cluster.send(Call::on_topic(routes::CREATE_PARTITIONED, &fleeting).json(&json!(1))).await;
    assert_eq!(
        cluster.explain(&fleeting, "max-subscriptions-per-topic").await.source(),
        Source::System
    );
    assert_eq!(client.count("subscriptions", &fleeting, "4"), 4);

    let types = [(Namespace, json!(["Exclusive"])), (TopicGlobal, json!(["Shared"]))];
    let topic =
        explained(cluster, "subscription-types-enabled", &types, ("Shared", Source::TopicGlobal))
            .await;
    assert_eq!(
        [
            client.count("consumers", &topic, "1 a Shared"),
            client.count("consumers", &topic, "1 b Exclusive")
        ],
        [1, 0]
    );

    let off = json!({"allowAutoSubscriptionCreation": false});
    let topic = explained(
        cluster,
        "auto-subscription-creation",
        &[(TopicGlobal, off.clone())],
        ("on", Source::Broker),
    )
    .await;
    assert_eq!(client.count("subscriptions", &topic, "1"), 1, "the global value is never enforced");
    let topic = explained(
        cluster,
        "auto-subscription-creation",
        &[(TopicLocal, off)],
        ("off", Source::TopicLocal),
    )
    .await;
    assert_eq!(client.count("subscriptions", &topic, "1"), 0);
    Ok(())
}

async fn message_rules_are_enforced_as_explained(cluster: &Cluster) -> Outcome {
    let client = &mut start(cluster)?;
    let topic = explained(
        cluster,
        "max-message-size",
        &[(TopicLocal, json!(50_000)), (TopicGlobal, json!(100))],
        ("50,000 bytes", Source::TopicLocal),
    )
    .await;
    assert_eq!(
        [client.count("send", &topic, "1 40000"), client.count("send", &topic, "1 60000")],
        [1, 0]
    );

    for (on, text, stored) in [(true, "on", 1), (false, "off", 2)] {
        let topic = explained(
            cluster,
            "deduplication",
            &[(Namespace, json!(!on)), (TopicLocal, json!(on))],
            (text, Source::TopicLocal),
        )
        .await;
        assert_eq!(client.count("send-twice", &topic, ""), stored);
    }

    for (values, expected, accepted) in [
        (vec![(Namespace, json!(true))], ("on", Source::Namespace), 0),
        (
            vec![(Namespace, json!(true)), (TopicLocal, json!(false))],
            ("off", Source::TopicLocal),
            1,
        ),
    ] {
        let topic = explained(cluster, "schema-validation-enforced", &values, expected).await;
        assert_eq!(
            [client.count("with-schema", &topic, ""), client.count("producers", &topic, "1")],
            [1, accepted]
        );
    }

    // The topic's age quota hides the inherited size quota from `applied`, but not from producers.
    let quota = [(Namespace, json!({"limitSize": 4096, "policy": "producer_exception"}))];
    let topic = explained(
        cluster,
        "backlog-quota-size",
        &quota,
        ("4 KiB, refuse producers", Source::Namespace),
    )
    .await;
    cluster
        .set(
            &topic,
            TopicLocal,
            "backlog-quota-age",
            json!({"limitTime": 9000, "policy": "producer_exception"}),
        )
        .await;
    assert_eq!(
        [client.count("subscriptions", &topic, "1"), client.count("send", &topic, "1 1000")],
        [1, 1]
    );
    client.count("send", &topic, "1 9000");
    assert_eq!(client.count("producers", &topic, "1"), 0);
    Ok(())
}

async fn delivery_limits_are_enforced_as_explained(cluster: &Cluster) -> Outcome {
    let client = &mut start(cluster)?;
    // One long period, so that the count does not depend on how fast this machine is.
    let mut ten = rate(10);
    ten["ratePeriodInSecond"] = json!(3600);
    for (own, expected, received) in [
        (rate(-1), ("10 msg in 1 hour", Source::Namespace), 10..=12),
        (rate(900_000), ("900,000 msg/s", Source::TopicLocal), 30..=30),
    ] {
        let topic = explained(
            cluster,
            "dispatch-rate",
            &[(Namespace, ten.clone()), (TopicLocal, own)],
            expected,
        )
        .await;
        assert_eq!(
            [client.count("subscriptions", &topic, "1"), client.count("send", &topic, "30 10")],
            [1, 30]
        );
        let count = client.count("receive", &topic.partition(0), "s0 4 true");
        assert!(received.contains(&count), "{count} messages under {expected:?}");
    }

    let topic = explained(
        cluster,
        "max-unacked-messages-per-consumer",
        &[(Namespace, json!(20)), (TopicGlobal, json!(5))],
        ("5", Source::TopicGlobal),
    )
    .await;
    assert_eq!(
        [client.count("subscriptions", &topic, "1"), client.count("send", &topic, "30 10")],
        [1, 30]
    );
    assert_eq!(client.count("receive", &topic.partition(0), "s0 3 false"), 5);

    // The broker's three days with a size of 0 keep nothing; with -1 they keep everything.
    let lost = explained(cluster, "retention", &[], ("none", Source::Broker)).await;
    let retention = [(Namespace, json!({"retentionTimeInMinutes": 4320, "retentionSizeInMB": -1}))];
    let kept = explained(cluster, "retention", &retention, ("3 days", Source::Namespace)).await;
    for topic in [&kept, &lost] {
        assert_eq!(
            [
                client.count("subscriptions", topic, "1"),
                client.count("send", topic, "5 10"),
                client.count("receive", topic, "s0 2 true")
            ],
            [1, 5, 5]
        );
    }
    // Only closed ledgers are deleted, and an unload closes one.
    eventually("acknowledged messages are deleted", async || {
        for topic in [&kept, &lost] {
            cluster.send(Call::on_topic(routes::UNLOAD_TOPIC, topic)).await;
        }
        assert_eq!(client.count("stored", &kept.partition(0), ""), 5);
        (client.count("stored", &lost.partition(0), "") == 0).then_some(())
    })
    .await;
    Ok(())
}
