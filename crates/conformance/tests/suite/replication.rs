//! Subscription replication by policy, on brokers that know nothing of it.

use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use futures_util::future::join;
use pulsarscope_admin::{Client, ErrorKind};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Target, routes};
use pulsarscope_core::internal::policy::failover::Hazard;
use pulsarscope_core::internal::policy::replication::{Enforcer, KEY};
use pulsarscope_core::policy::Level::{Namespace, TopicGlobal};
use pulsarscope_core::policy::Source;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::Request;
use pulsarscope_engine::replication::{self, FailoverStatus, Mode, Sweep};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::json;
use std::time::Duration;

crate::cases![
    the_policy_marks_shields_and_never_unmarks: tuned("it needs a topic report, which is usually a minute away"),
    the_reconciler_marks_what_a_consumer_creates_later: tuned("it needs a report of the new subscription"),
    a_consumer_that_never_asked_fails_over,
];

async fn subscribe(cluster: &Cluster, topic: &TopicName, name: &str) {
    cluster.send(Call::on_topic(routes::CREATE_SUBSCRIPTION, topic).argument(name)).await;
}

/// Pulsar's own answer, for each partition.
async fn status(cluster: &Cluster, topic: &TopicName, name: &str) -> Vec<bool> {
    let answer = cluster.send(Call::on_topic(routes::REPLICATED, topic).argument(name)).await;
    answer.as_object().unwrap().values().map(|on| on.as_bool().unwrap()).collect()
}

async fn the_policy_marks_shields_and_never_unmarks(cluster: &Cluster) -> Outcome {
    const NAME: &str = "acme/jobs+1";
    let (client, namespace) = (&cluster.client, cluster.namespace(4).await);
    let (orders, shielded) = (
        cluster.topic(&namespace, "orders", 2).await,
        cluster.topic(&namespace, "tökén secret", 0).await,
    );
    cluster.topic(&namespace, "idle", 1).await;
    cluster
        .send(
            Call::on_namespace(routes::MERGE_PROPERTIES, &namespace)
                .json(&json!({"owner": "shop"})),
        )
        .await;
    for topic in [&orders, &shielded] {
        subscribe(cluster, topic, NAME).await;
    }
    let loaded = cluster.await_reports(&namespace).await;
    assert!(matches!(
        pulsarscope_client::capabilities::Capabilities::of(client).enforcer(&namespace).await,
        Enforcer::Pulsarscope { .. }
    ));

    client.set_topic_replicate_subscription_state(&shielded, Some(false)).await.unwrap();
    client.set_namespace_replicate_subscription_state(&namespace, Some(true)).await.unwrap();
    assert_eq!(
        (status(cluster, &orders, NAME).await, status(cluster, &shielded, NAME).await),
        (vec![true; 2], vec![false])
    );
    assert_eq!(cluster.loaded(&namespace).await, loaded);
    assert_eq!(cluster.explain(&shielded, KEY).await.source(), Source::TopicLocal);

    let refusal = cluster.mark(&orders, NAME, false).await.unwrap_err();
    assert!(
        refusal.kind() == ErrorKind::Refused && refusal.to_string().contains("the namespace"),
        "{refusal}"
    );

    // Another tool unmarks one partition, and two reconcilers find it at once.
    cluster
        .send(
            Call::on_topic(routes::SET_REPLICATED, &orders.partition(1))
                .argument(NAME)
                .json(&json!(false)),
        )
        .await;
    let pass = async || {
        let area = SurveyFilter::Namespace(namespace.clone());
        let report = cluster.carry_out(Request::Reconcile { area, wake: false }).await.unwrap();
        report.details.tally.unwrap()
    };
    let (first, second) = join(pass(), pass()).await;
    assert!(
        first.failed.is_empty()
            && second.failed.is_empty()
            && first.marked.len() + second.marked.len() >= 1
    );
    assert_eq!(
        (status(cluster, &orders, NAME).await, pass().await.marked.len()),
        (vec![true; 2], 0)
    );

    for value in [Some(false), None] {
        client.set_namespace_replicate_subscription_state(&namespace, value).await.unwrap();
        pass().await;
        assert_eq!(status(cluster, &orders, NAME).await, [true; 2]);
    }
    cluster.mark(&orders, NAME, false).await.unwrap();
    assert_eq!(status(cluster, &orders, NAME).await, [false; 2]);
    client.set_topic_replicate_subscription_state(&shielded, None).await.unwrap();
    assert_eq!(
        cluster.api().namespace_policies(&namespace).await.unwrap()["properties"],
        json!({"owner": "shop"})
    );
    Ok(())
}

async fn the_reconciler_marks_what_a_consumer_creates_later(cluster: &Cluster) -> Outcome {
    let (mut java, namespace) = (Driver::start(cluster)?, cluster.namespace(4).await);
    let topic = cluster.topic(&namespace, "orders", 2).await;
    cluster
        .client
        .set_namespace_replicate_subscription_state(&namespace, Some(true))
        .await
        .unwrap();
    java.answer("start-consumer", &topic, "one later Shared ack");
    java.answer("start-reader", &topic.partition(0), "reader");
    assert_eq!(status(cluster, &topic, "later").await, [false; 2]);
    let tenants = [];
    let running = || {
        replication::keep_reconciling(&cluster.client, &tenants, Duration::from_secs(1), |pass| {
            assert!(pass.unwrap().failed.is_empty())
        })
    };
    tokio::select! {
        _ = join(running(), running()) => unreachable!(),
        () = eventually("it is marked", async || (status(cluster, &topic, "later").await == [true; 2]).then_some(())) => {}
    }
    let stats = cluster.api().stats(&Target::Service, &topic.partition(0)).await.unwrap();
    let marked: Vec<&String> = stats
        .subscriptions
        .iter()
        .filter(|(_, own)| own.is_replicated == Some(true))
        .map(|(name, _)| name)
        .collect();
    assert_eq!(marked, ["later"]);
    Ok(())
}

pub async fn share(client: &pulsarscope_client::Client, namespace: &NamespaceName) {
    let tenant = Call::new(routes::CREATE_TENANT)
        .argument(namespace.tenant())
        .json(&json!({"allowedClusters": ["test", "remote"]}));
    let create = Call::on_namespace(routes::CREATE_NAMESPACE, namespace)
        .json(&json!({"replication_clusters": ["test", "remote"]}));
    for call in [tenant, create] {
        client.send(&Target::Service, &call).await.unwrap();
    }
}

async fn a_consumer_that_never_asked_fails_over(cluster: &Cluster) -> Outcome {
    let remote = cluster
        .real
        .as_ref()
        .and_then(|real| real.remote.as_ref())
        .ok_or("there is no second cluster")?;
    let namespace: NamespaceName = format!("{}/geo", cluster.tenant).parse().unwrap();
    share(&Client::connect(&remote.admin_url, None).unwrap(), &namespace).await;
    share(&cluster.client, &namespace).await;
    let (covered, exposed) = (
        cluster.topic(&namespace, "covered", 0).await,
        cluster.topic(&namespace, "exposed", 0).await,
    );
    let (mut here, mut there) =
        (Driver::start(cluster)?, Driver::at(cluster, &remote.service_url)?);
    for topic in [&covered, &exposed] {
        here.answer(
            "start-consumer",
            topic,
            &format!("{}-consumer billing Failover ack", topic.local_name()),
        );
    }
    let readiness = async || {
        let area = SurveyFilter::Namespace(namespace.clone());
        let surveyor = Surveyor::of_area(&cluster.client, &area, &[]).await.unwrap();
        let rows = Sweep {
            client: &cluster.client,
            surveyor: &surveyor,
            area,
            mode: Mode::Look,
            wake: false,
        }
        .batch(None)
        .await
        .unwrap()
        .rows;
        rows.into_iter().map(|row| (row.outlook, row.hazards)).collect::<Vec<_>>()
    };
    let lost = (FailoverStatus::Lost, vec![Hazard::NotMarked]);
    eventually("both are exposed", async || {
        (readiness().await == [lost.clone(), lost.clone()]).then_some(())
    })
    .await;
    cluster.client.set_topic_replicate_subscription_state(&exposed, Some(false)).await.unwrap();
    cluster
        .client
        .set_namespace_replicate_subscription_state(&namespace, Some(true))
        .await
        .unwrap();
    assert_eq!(readiness().await, [(FailoverStatus::Survives, vec![]), lost]);

    for topic in [&covered, &exposed] {
        here.answer("start-producer", topic, &format!("{}-producer 50", topic.local_name()));
    }
    tokio::time::sleep(Duration::from_secs(12)).await;
    let mut resumed = Vec::new();
    for topic in [&covered, &exposed] {
        let id = format!("{}-consumer", topic.local_name());
        here.answer("stop", topic, &id);
        let reached = here.report(topic, &id)["distinct"].as_i64().unwrap();
        there.answer("start-consumer", topic, &format!("{id} billing Failover ack"));
        let first = eventually("it resumes", async || {
            there.report(topic, &id)["first"].as_i64().filter(|first| *first >= 0)
        })
        .await;
        println!("{topic}: stopped at message {reached}, resumed at {first}");
        resumed.push((reached, first));
    }
    let [(reached, first), (_, from_the_start)] = resumed[..] else { unreachable!() };
    assert!(
        reached > 400 && first <= reached && first > reached / 2 && from_the_start == 0,
        "{resumed:?}"
    );

    // The cluster lists that only a second cluster allows.
    for (level, clusters) in
        [(TopicGlobal, json!(["test"])), (TopicGlobal, json!(null)), (Namespace, json!(["test"]))]
    {
        let draft = crate::changes::draft(
            &exposed,
            "replication-clusters",
            level,
            pulsarscope_engine::change::Wanted::Json(clusters),
        )
        .unwrap();
        let receipt = cluster.save(&draft, None).await.unwrap();
        assert!(receipt.undo.is_some() && receipt.message.contains("went from"), "{receipt:?}");
    }
    let alone =
        |(_, hazards): &(FailoverStatus, Vec<Hazard>)| hazards.contains(&Hazard::OneCluster);
    eventually("both are on one cluster", async || {
        readiness().await.iter().all(alone).then_some(())
    })
    .await;
    cluster.adopt(namespace);
    Ok(())
}
