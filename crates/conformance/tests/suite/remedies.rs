//! What the console advises about a policy, tried on the brokers.

use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use pulsarscope_admin::{ErrorKind, Wake};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::policy_calls::{TopicScope, read_on_namespace};
use pulsarscope_client::{Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{Case, Look, Remedy, diagnose};
use pulsarscope_core::internal::http::{Body, Method, Request};
use pulsarscope_core::internal::policy::{CATALOGUE, Merge, Reading, replication};
use pulsarscope_core::policy::Level::{Namespace, TopicLocal};
use pulsarscope_engine::change::views::Ending;
use pulsarscope_engine::change::{self, PolicyChange};
use pulsarscope_protocol::page::View;
use pulsarscope_survey::{Scope, Surveyor};
use serde_json::{Value, json};
use std::time::Duration;

crate::cases![
    a_blocked_consumer_needs_an_unload_after_its_limit_is_raised,
    retention_and_a_quota_change_together_in_the_order_offered,
    a_resource_groups_rate_is_explained,
    a_later_release_is_asked_for_just_where_a_route_is_missing,
];

async fn cause(cluster: &Cluster, topic: &TopicName) -> Option<(&'static str, Remedy)> {
    let settings = &cluster.client.settings(topic, Wake::IfNeeded).await.unwrap();
    let stats = Api(&cluster.client).stats(&Target::Service, topic).await.unwrap();
    let look = Look::new(topic.clone(), 0, stats, None);
    let (looks, surroundings) = (vec![(&look, None)], &Default::default());
    let case = Case { topic, looks, partitions: 1, sampled: false, settings, surroundings };
    let finding = diagnose(&case).into_iter().next()?;
    Some((finding.code, finding.remedy?))
}

async fn a_blocked_consumer_needs_an_unload_after_its_limit_is_raised(
    cluster: &Cluster,
) -> Outcome {
    const LIMIT: &str = "max-unacked-messages-per-consumer";
    let mut java = Driver::start(cluster)?;
    let topic = cluster.topic(&cluster.namespace(1).await, "orders", 0).await;
    cluster.set(&topic, Namespace, LIMIT, json!(20)).await;
    cluster.send(Call::on_topic(routes::CREATE_SUBSCRIPTION, &topic).argument("billing")).await;
    java.answer("start-consumer", &topic, "hoarder billing Shared noack");
    java.answer("send", &topic, "100 10");
    let at_limit = eventually("the block", async || cause(cluster, &topic).await).await;
    assert!(matches!(at_limit, ("unacked-limit", Remedy::ChangePolicy { .. })), "{at_limit:?}");

    cluster.set(&topic, Namespace, LIMIT, json!(5000)).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    let unload = Remedy::Unload { topic: topic.clone() };
    assert_eq!(cause(cluster, &topic).await, Some(("still-blocked", unload)));

    cluster.send(Call::on_topic(routes::UNLOAD_TOPIC, &topic)).await;
    eventually("delivery of all", async || {
        let stats = cluster.try_send(Call::on_topic(routes::STATS, &topic)).await.ok()?;
        (stats["subscriptions"]["billing"]["unackedMessages"] == 100).then_some(())
    })
    .await;
    assert_eq!(cause(cluster, &topic).await, None);
    Ok(())
}

async fn retention_and_a_quota_change_together_in_the_order_offered(cluster: &Cluster) -> Outcome {
    let topic = cluster.topic(&cluster.namespace(1).await, "orders", 1).await;
    let surveyor = Surveyor::new(&cluster.client, Scope::Namespaces(Vec::new()));
    for (change, together) in [
        ("retention&f.time=7d&f.size=1GiB", false),
        ("backlog-quota-size&f.limit=2GiB", true),
        ("retention&f.size=100MiB", true),
    ] {
        let query = format!("policy={change}&namespace={}", topic.namespace());
        let mut draft = PolicyChange::from_query(&View::parse(&query)).unwrap();
        let offer = change::preview(&cluster.client, &surveyor, &draft).await.unwrap().offer;
        assert_eq!(offer.is_some(), together, "{change}");
        for (name, text) in offer.iter().flat_map(|offer| &offer.additions) {
            draft.add(name, text).unwrap();
        }
        let receipt = cluster.save(&draft, None).await.unwrap();
        assert_eq!(receipt.ending, Ending::Saved);
    }
    let stored = cluster.api().namespace_policies(topic.namespace()).await.unwrap();
    assert_eq!(stored["retention_policies"]["retentionSizeInMB"], 100);
    assert_eq!(stored["backlog_quota_map"]["destination_storage"]["limitSize"], 50 << 20);
    Ok(())
}

async fn a_resource_groups_rate_is_explained(cluster: &Cluster) -> Outcome {
    cluster.real.as_ref().ok_or("the simulator has no resource groups")?;
    let topic = cluster.topic(&cluster.namespace(1).await, "orders", 1).await;
    let (group, namespace) = (&cluster.tenant, topic.namespace());
    // pulsarscope has no route that writes resource groups.
    let send = async |method, path: String, body: Value| {
        let url = format!("http://{}/admin/v2/{path}", cluster.brokers[0]);
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let reply = cluster
            .transport
            .send(Request { body: Body::json(body), ..Request::new(method, url) })
            .await;
        assert!(reply.unwrap().is_success(), "{path}");
    };
    send(Method::Put, format!("resourcegroups/{group}"), json!({"publishRateInMsgs": 5})).await;
    send(Method::Post, format!("namespaces/{namespace}/resourcegroup/{group}"), Value::Null).await;
    let sentence = cluster.explain(&topic, "publish-rate").await.sentence().to_owned();
    send(Method::Delete, format!("namespaces/{namespace}/resourcegroup"), Value::Null).await;
    let rate =
        format!("All topics of the resource group {group} together take in at most 5 msg/s.");
    assert!(sentence.contains(&rate) && !sentence.contains("any rate"), "{sentence}");
    eventually("the group's removal", async || {
        let url = format!("http://{}/admin/v2/resourcegroups/{group}", cluster.brokers[0]);
        cluster
            .transport
            .send(Request::new(Method::Delete, url))
            .await
            .ok()?
            .is_success()
            .then_some(())
    })
    .await;
    Ok(())
}

async fn a_later_release_is_asked_for_just_where_a_route_is_missing(cluster: &Cluster) -> Outcome {
    let topic = &cluster.topic(&cluster.namespace(1).await, "orders", 0).await;
    let settings = cluster.client.settings(topic, Wake::IfNeeded).await.unwrap();
    // No release has that one's routes.
    for policy in CATALOGUE.iter().filter(|policy| policy.key != replication::KEY) {
        let subscription = matches!(policy.merge, Merge::Subscription(_)).then_some("billing");
        let on_topic = TopicScope { topic, level: TopicLocal, subscription }.read(policy);
        let on_topic = on_topic.filter(|call| call.path().is_ok()).map(|call| (TopicLocal, call));
        let on_namespace =
            read_on_namespace(topic.namespace(), policy).map(|call| (Namespace, call));
        for (level, call) in on_namespace.into_iter().chain(on_topic) {
            let reply = cluster.try_send(call).await;
            let missing = reply.as_ref().is_err_and(|error| {
                error.kind() == ErrorKind::Unsupported || error.status() == Some(405)
            });
            let reading = settings.reading(policy, level);
            let named =
                matches!(&reading, Some(Reading::Absent(why)) if why.contains("needs Pulsar"));
            assert_eq!(named, missing, "{} at {level:?}: {reading:?}, {reply:?}", policy.key);
        }
    }
    Ok(())
}
