//! Why messages do not reach the other cluster.

use super::clients::mend;
use super::{Doctor, Stopped, real, remote, send};
use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use crate::policies::rate;
use crate::replication::share;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, Target, routes};
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::policy::failover::Hazard;
use pulsarscope_core::policy::Level::TopicLocal;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::Request;
use pulsarscope_engine::replication::{FailoverStatus, Mode, Sweep};
use pulsarscope_survey::SurveyFilter;
use serde_json::json;

crate::cases![
    what_holds_replication_up_is_named_and_mended,
    a_dead_cluster_is_named,
    a_policy_that_nothing_enforces_is_named_and_mended
];

fn namespace(cluster: &Cluster, local: &str) -> NamespaceName {
    format!("{}/{local}", cluster.tenant).parse().unwrap()
}

async fn call(client: &Client, call: Call) {
    client.send(&Target::Service, &call).await.unwrap();
}

async fn create(client: &Client, namespace: &NamespaceName, clusters: &[&str]) {
    let policies = json!({"replication_clusters": clusters});
    call(client, Call::on_namespace(routes::CREATE_NAMESPACE, namespace).json(&policies)).await;
}

async fn what_holds_replication_up_is_named_and_mended(cluster: &Cluster) -> Outcome {
    const BOTH: &[&str] = &["test", "remote"];
    let (mut java, there, shared) =
        (Driver::start(cluster)?, remote(cluster), namespace(cluster, "shared"));
    let doctor = Doctor::of_own_tenant(cluster);
    let admin_there = format!("{}/admin/v2", real(cluster).1.admin_url);
    share(&there, &shared).await;
    share(&cluster.client, &shared).await;

    let throttled = cluster.topic(&shared, "throttled", 0).await;
    cluster.set(&throttled, TopicLocal, "replicator-dispatch-rate", rate(10)).await;
    java.answer("start-consumer", &throttled, "reader billing Shared ack");
    cluster.mark(&throttled, "billing", true).await.unwrap();

    let limited = namespace(cluster, "limited");
    create(&there, &limited, &["remote"]).await;
    create(&cluster.client, &limited, BOTH).await;
    let full = cluster.topic(&limited, "full", 0).await;
    call(&there, Call::on_topic(routes::CREATE_SUBSCRIPTION, &full).argument("idle")).await;
    let quota = async |bytes: i64| {
        let quota = json!({"limitSize": bytes, "limitTime": -1, "policy": "producer_exception"});
        let url = format!("{admin_there}/namespaces/{limited}/backlogQuota");
        send(cluster, Method::Post, url, quota).await;
    };
    quota(2048).await;

    let lonely = namespace(cluster, "lonely");
    create(&cluster.client, &lonely, BOTH).await;
    let homeless = cluster.topic(&lonely, "homeless", 0).await;

    // Each cluster has its topics before the two are joined.
    let strict = namespace(cluster, "strict");
    create(&there, &strict, &["remote"]).await;
    create(&cluster.client, &strict, &["test"]).await;
    let most_topics = async |most: u32| {
        let url = format!("{admin_there}/namespaces/{strict}/maxTopicsPerNamespace");
        send(cluster, Method::Post, url, json!(most)).await;
    };
    let (uneven, missing) =
        (cluster.topic(&strict, "uneven", 4).await, cluster.topic(&strict, "missing", 0).await);
    call(&there, Call::on_topic(routes::CREATE_PARTITIONED, &uneven).json(&json!(2))).await;
    most_topics(2).await;
    let url = format!("http://{}/admin/v2/namespaces/{strict}/replication", cluster.brokers[0]);
    send(cluster, Method::Post, url, json!(BOTH)).await;

    for topic in [&throttled, &full, &homeless, &uneven, &missing] {
        java.answer("start-producer", topic, &format!("{} 50", topic.local_name()));
    }
    let expected = [
        ("throttled", "replication-throttled", "as set on the topic"),
        ("full", "remote-quota-reached", "2 KiB"),
        ("homeless", "remote-namespace-missing", ""),
        ("uneven", "remote-partitions-differ", "4 partitions here and 2 partitions there"),
        ("missing", "remote-topic-missing", ""),
    ];
    let found = doctor.finds(&expected).await;
    let (outlook, hazards) = failover(&doctor, &throttled).await;
    assert!(outlook != FailoverStatus::Survives && hazards.contains(&Hazard::ReplicationBehind));

    mend(cluster, &found[0], rate(5000)).await;
    quota(1 << 30).await;
    most_topics(0).await;
    create(&there, &lonely, &["remote"]).await;
    call(&there, Call::on_topic(routes::ADD_PARTITIONS, &uneven).json(&json!(4))).await;
    // The replicator may be quicker.
    let _ = there.send(&Target::Service, &Call::on_topic(routes::CREATE_TOPIC, &missing)).await;
    doctor.finds(&[]).await;
    let survives =
        async || (failover(&doctor, &throttled).await.0 == FailoverStatus::Survives).then_some(());
    eventually("the position is on the other side", survives).await;
    [shared, limited, lonely, strict].into_iter().for_each(|own| cluster.adopt(own));
    Ok(())
}

async fn failover(doctor: &Doctor, topic: &TopicName) -> (FailoverStatus, Vec<Hazard>) {
    let (client, surveyor) = (&doctor.client, &doctor.surveyor().await);
    let area = SurveyFilter::Topic(topic.clone());
    let sweep = Sweep { client, surveyor, area, mode: Mode::Look, wake: false };
    let row = sweep.batch(None).await.unwrap().rows.remove(0);
    (row.outlook, row.hazards)
}

async fn a_dead_cluster_is_named(cluster: &Cluster) -> Outcome {
    let (mut java, namespace) = (Driver::start(cluster)?, namespace(cluster, "orders"));
    share(&remote(cluster), &namespace).await;
    share(&cluster.client, &namespace).await;
    let topic = cluster.topic(&namespace, "orders", 0).await;
    java.answer("start-producer", &topic, "till 50");
    let doctor = Doctor::new(cluster, SurveyFilter::Namespace(namespace.clone()));
    doctor.finds(&[]).await;

    let stopped = Stopped::now(real(cluster).1.pid);
    let expected = [("orders", "replicator-disconnected", "does not answer pulsarscope either")];
    doctor.finds(&expected).await;
    drop(stopped);
    doctor.finds(&[]).await;
    cluster.adopt(namespace);
    Ok(())
}

async fn a_policy_that_nothing_enforces_is_named_and_mended(cluster: &Cluster) -> Outcome {
    let (mut java, namespace) = (Driver::start(cluster)?, namespace(cluster, "orders"));
    share(&remote(cluster), &namespace).await;
    share(&cluster.client, &namespace).await;
    let topic = cluster.topic(&namespace, "orders", 0).await;
    cluster
        .client
        .set_namespace_replicate_subscription_state(&namespace, Some(true))
        .await
        .unwrap();
    java.answer("start-consumer", &topic, "latecomer billing Shared ack");
    let area = SurveyFilter::Namespace(namespace.clone());
    let doctor = Doctor::new(cluster, area.clone());
    doctor.finds(&[("orders", "replication-not-enforced", "billing")]).await;
    cluster.carry_out(Request::Reconcile { area, wake: false }).await.unwrap();
    doctor.finds(&[]).await;

    // Only messages that flow carry a position to the other side.
    assert_eq!(failover(&doctor, &topic).await, (FailoverStatus::Lost, vec![Hazard::AbsentThere]));
    java.answer("start-producer", &topic, "till 20");
    let survives = async || failover(&doctor, &topic).await.1.is_empty().then_some(());
    eventually("the subscription is on the other side", survives).await;
    cluster.adopt(namespace);
    Ok(())
}
