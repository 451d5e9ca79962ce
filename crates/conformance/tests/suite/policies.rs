//! Values set with Pulsar's API at each level, and how they are explained.

use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use pulsarscope_admin::Wake;
use pulsarscope_client::call::Call;
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_client::policy_calls::TopicScope;
use pulsarscope_client::{Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::applied::Verdict;
use pulsarscope_core::internal::policy::catalogue;
use pulsarscope_core::policy::Level::{Namespace, TopicGlobal, TopicLocal};
use pulsarscope_core::policy::Source;
use serde_json::{Value, json};

crate::cases![
    each_level_takes_over_in_turn: tuned("the broker has a TTL, retention and a quota"),
    a_subscription_can_have_its_own_rate,
    a_tenant_admin_learns_defaults_from_applied: tuned("the broker has a TTL"),
    applied_misleads_just_where_we_say: tuned("a hidden broker value must differ from none"),
    asking_for_the_applied_quota_changes_the_namespace: tuned("the broker has a quota"),
];

pub fn rate(messages: i64) -> Value {
    json!({"dispatchThrottlingRateInMsg": messages, "dispatchThrottlingRateInByte": -1, "ratePeriodInSecond": 1, "relativeToPublishRate": false})
}

async fn each_level_takes_over_in_turn(cluster: &Cluster) -> Outcome {
    let topic = cluster.topic(&cluster.namespace(4).await, "orders", 3).await;
    let seen = async || {
        let explanation = cluster.explain(&topic.partition(2), "message-ttl").await;
        (explanation.value().cloned().unwrap(), explanation.source())
    };
    assert_eq!(seen().await, (json!(7200), Source::Broker));
    for (level, seconds) in [(Namespace, 0), (TopicGlobal, 600), (TopicLocal, 60)] {
        cluster.set(&topic, level, "message-ttl", json!(seconds)).await;
        assert_eq!(seen().await, (json!(seconds), level.into()));
    }
    let retention = cluster.explain(&topic, "retention").await;
    assert_eq!(
        (retention.text.as_str(), retention.findings[0].code),
        ("none", "retention-keeps-nothing")
    );
    assert_eq!(
        cluster.explain(&topic, "backlog-quota-size").await.text,
        "512 MiB per partition, refuse producers"
    );
    Ok(())
}

async fn a_subscription_can_have_its_own_rate(cluster: &Cluster) -> Outcome {
    let topic = cluster.topic(&cluster.namespace(1).await, "orders", 0).await;
    for name in ["acme/slow", "usual"] {
        cluster.send(Call::on_topic(routes::CREATE_SUBSCRIPTION, &topic).argument(name)).await;
    }
    let policy = catalogue::find("subscription-level-dispatch-rate").unwrap();
    cluster.set(&topic, Namespace, "subscription-dispatch-rate", rate(90_000)).await;
    cluster
        .send(
            TopicScope { topic: &topic, level: TopicGlobal, subscription: Some("acme/slow") }
                .set(policy, &rate(5))
                .unwrap(),
        )
        .await;
    let own = eventually("the rate reads back", async || {
        let all = cluster.client.settings(&topic, Wake::Never).await.unwrap().explain_all();
        Some(all.into_iter().filter(|explanation| explanation.policy == policy).collect::<Vec<_>>())
            .filter(|own| own[0].subscription.is_some())
    })
    .await;
    let seen: Vec<_> = own
        .iter()
        .map(|own| (own.subscription.as_deref(), own.text.as_str(), own.source()))
        .collect();
    assert_eq!(seen, [(Some("acme/slow"), "5 msg/s", Source::TopicGlobal)]);
    Ok(())
}

async fn a_tenant_admin_learns_defaults_from_applied(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(16).await;
    // Several topics, so that some have an owner other than the broker that is asked.
    for index in 0..4 {
        let topic = cluster.topic(&namespace, &format!("orders-{index}"), 0).await;
        cluster.set(&topic, TopicLocal, "max-consumers", json!(3)).await;
        let settings = cluster.as_tenant_admin()?.settings(&topic, Wake::Never).await.unwrap();
        let seen = ["max-consumers", "message-ttl", "max-message-size"]
            .map(|key| settings.explain(key).unwrap())
            .map(|e| (e.value().cloned(), e.source()));
        assert_eq!(
            seen,
            [
                (Some(json!(3)), Source::TopicLocal),
                (Some(json!(7200)), Source::Broker),
                (None, Source::Unknown)
            ]
        );
    }
    Ok(())
}

async fn applied_misleads_just_where_we_say(cluster: &Cluster) -> Outcome {
    let namespace = cluster
        .namespace_with("older", json!({"clusterDispatchRate": {"test": rate(60_000)}}))
        .await;
    let topic = cluster.topic(&namespace, "orders", 1).await;
    let persistence = json!({"bookkeeperEnsemble": 1, "bookkeeperWriteQuorum": 1, "bookkeeperAckQuorum": 1, "managedLedgerMaxMarkDeleteRate": -1.0});
    cluster.set(&topic, TopicGlobal, "max-consumers", json!(2)).await;
    cluster.set(&topic, TopicLocal, "replicator-dispatch-rate", rate(-1)).await;
    cluster.set(&topic, TopicLocal, "persistence", persistence).await;
    let differences = async |topic: &TopicName| {
        let readout = read_topic(&cluster.client, topic, Wake::IfNeeded, &Selection::default())
            .await
            .unwrap();
        let explanations = readout.settings.explain_all();
        let checks = readout.compare_applied(&cluster.client, &explanations).await;
        let known = explanations.iter().zip(checks).filter_map(|(explanation, check)| match check
            .verdict
        {
            Verdict::Unexpected(_) => panic!("{}: {check:?}", explanation.key()),
            Verdict::KnownDifference(why) => Some(format!("{}: {why}", explanation.key())),
            _ => None,
        });
        known.collect::<Vec<_>>()
    };
    let expected = [
        "dispatch-rate: it overlooks an older field of the namespace that enforcement still reads",
        "max-consumers: it skips the topic's global value",
        "persistence: it shows the negative mark-delete rate that enforcement replaces with the broker's",
        "replicator-dispatch-rate: it returns a value that enforcement ignores",
    ];
    assert_eq!(differences(&topic).await, expected);
    let system = namespace.policy_events();
    assert!(differences(&system).await.contains(
        &"message-ttl: it knows nothing of Pulsar's own rules for this kind of topic".to_owned()
    ));
    // Comparing must not have asked for the applied quota.
    for broker in &cluster.brokers {
        let policies = cluster
            .client
            .value(
                &Target::Broker(broker.clone()),
                &Call::on_namespace(routes::NAMESPACE_POLICIES, &namespace),
            )
            .await
            .unwrap();
        assert_eq!(policies["backlog_quota_map"], json!({}));
    }
    Ok(())
}

async fn asking_for_the_applied_quota_changes_the_namespace(cluster: &Cluster) -> Outcome {
    let topic = cluster.topic(&cluster.namespace(1).await, "orders", 0).await;
    let owner =
        Target::Broker(cluster.api().lookup(&topic).await.unwrap().broker_id().unwrap().to_owned());
    let quotas = async || {
        cluster
            .client
            .value(&owner, &Call::on_namespace(routes::NAMESPACE_POLICIES, topic.namespace()))
            .await
            .unwrap()["backlog_quota_map"]
            .clone()
    };
    let ask = TopicScope { topic: &topic, level: TopicLocal, subscription: None }
        .read(catalogue::find("backlog-quota-size").unwrap())
        .unwrap()
        .flag("applied", true);
    assert!(ask.effects().writes);
    assert_eq!(quotas().await, json!({}));
    cluster.send(ask).await;
    assert_eq!(quotas().await["destination_storage"]["limitSize"], json!(512 << 20));
    Ok(())
}
