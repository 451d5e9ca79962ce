//! Unloading subscriptions under real clients, with the extension and without.

use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use pulsarscope_admin::{ErrorKind, Fallback, SubscriptionUnload, UnloadReport};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::version::Version;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::time::Duration;

crate::cases![
    only_the_unloaded_subscription_reconnects,
    readers_and_non_persistent_consumers_reconnect,
    a_token_without_the_right_cannot_unload,
    the_extension_redirects_over_tls,
    without_the_extension_only_a_chosen_fallback_acts,
];

fn has_extension(cluster: &Cluster, wanted: bool) -> Outcome {
    match cluster.real.as_ref().map(|real| real.extension) {
        None => Err("it needs real brokers"),
        Some(has) if has == wanted => Ok(()),
        Some(true) => Err("these brokers have the extension"),
        Some(false) => Err("these brokers lack the extension"),
    }
}

/// When and from where each client connected, by `partition producer` or `partition subscription`.
async fn connections(cluster: &Cluster, parts: &[TopicName]) -> BTreeMap<String, Vec<[Value; 2]>> {
    let mut all = BTreeMap::new();
    for (index, part) in parts.iter().enumerate() {
        let stats = cluster.send(Call::on_topic(routes::STATS, part)).await;
        let of = |clients: &Value| {
            clients
                .as_array()
                .unwrap()
                .iter()
                .map(|client| [client["address"].clone(), client["connectedSince"].clone()])
                .collect()
        };
        all.insert(format!("{index} producer"), of(&stats["publishers"]));
        all.extend(
            stats["subscriptions"]
                .as_object()
                .unwrap()
                .iter()
                .map(|(name, own)| (format!("{index} {name}"), of(&own["consumers"]))),
        );
    }
    all
}

/// Runs an unload, and names those whose connections changed.
async fn unload(
    cluster: &Cluster,
    parts: &[TopicName],
    unload: SubscriptionUnload,
) -> (UnloadReport, Vec<String>) {
    let before = connections(cluster, parts).await;
    let report = cluster
        .client
        .run_unload(&cluster.client.plan_unload(&unload).await.unwrap())
        .await
        .unwrap();
    assert!(report.is_complete(), "{report:?}");
    let after = connections(cluster, parts).await;
    (
        report,
        before
            .into_iter()
            .filter(|(name, connections)| after.get(name) != Some(connections))
            .map(|(name, _)| name)
            .collect(),
    )
}

/// Stops the producer, and gives each consumer's report once it has every message.
async fn drained(
    java: &mut Driver,
    topic: &TopicName,
    producer: &str,
    consumers: &[&str],
) -> Vec<Value> {
    eventually("more than 50 are sent", async || {
        (java.report(topic, producer)["sent"].as_i64() > Some(50)).then_some(())
    })
    .await;
    java.answer("stop", topic, producer);
    let sent = java.report(topic, producer)["sent"].clone();
    let mut reports = Vec::new();
    for id in consumers {
        reports.push(
            eventually("every message arrives", async || {
                Some(java.report(topic, id)).filter(|report| report["distinct"] == sent)
            })
            .await,
        );
        java.answer("stop", topic, id);
    }
    reports
}

async fn only_the_unloaded_subscription_reconnects(cluster: &Cluster) -> Outcome {
    has_extension(cluster, true)?;
    let (mut java, namespace) = (Driver::start(cluster)?, cluster.namespace(4).await);
    let mut cursors = Vec::new();
    for (kind, partitions) in
        [("Exclusive", 0), ("Failover", 0), ("Key_Shared", 0), ("Shared", 0), ("Shared", 3)]
    {
        let topic = cluster.topic(&namespace, &format!("{kind} {partitions}"), partitions).await;
        let parts: Vec<TopicName> = if partitions == 0 {
            vec![topic.clone()]
        } else {
            (0..partitions).map(|index| topic.partition(index)).collect()
        };
        let [producer, target, other] =
            ["producer", "target", "other"].map(|role| format!("{role}-{kind}-{partitions}"));
        java.answer("start-consumer", &topic, &format!("{target} acme/jobs {kind} ack"));
        java.answer("start-consumer", &topic, &format!("{other} other {kind} ack"));
        java.answer("start-producer", &topic, &format!("{producer} 100"));
        tokio::time::sleep(Duration::from_secs(1)).await;
        let (report, changed) =
            unload(cluster, &parts, SubscriptionUnload::new(topic.clone(), "acme/jobs")).await;
        assert_eq!(
            changed,
            (0..parts.len()).map(|index| format!("{index} acme/jobs")).collect::<Vec<_>>(),
            "{topic}"
        );
        cursors.extend(report.results().iter().map(|result| result.cursor_moved));
        if partitions > 0 {
            assert_eq!(
                unload(cluster, &parts, SubscriptionUnload::new(topic.partition(1), "**")).await.1,
                ["1 acme/jobs", "1 other"]
            );
        }
        let reports = drained(&mut java, &topic, &producer, &[&target, &other]).await;
        println!("{topic}: {}", reports[0]);
        assert!(reports.iter().all(|report| report["returnedAfterReceipt"] == 0), "{reports:?}");
    }
    // A cursor has nothing to move over while its producer pauses.
    assert!(cursors.contains(&Some(true)) && !cursors.contains(&None), "{cursors:?}");
    Ok(())
}

async fn readers_and_non_persistent_consumers_reconnect(cluster: &Cluster) -> Outcome {
    has_extension(cluster, true)?;
    let (mut java, namespace) = (Driver::start(cluster)?, cluster.namespace(4).await);
    let read = cluster.topic(&namespace, "read", 0).await;
    java.answer("start-consumer", &read, "durable billing Shared ack");
    java.answer("start-reader", &read, "first");
    java.answer("start-reader", &read, "second");
    java.answer("start-producer", &read, "writer 100");
    let (_, changed) = unload(
        cluster,
        std::slice::from_ref(&read),
        SubscriptionUnload::new(read.clone(), "reader-.*"),
    )
    .await;
    assert!(
        changed.len() == 2 && changed.iter().all(|name| name.starts_with("0 reader-")),
        "{changed:?}"
    );
    drained(&mut java, &read, "writer", &["first", "second"]).await;

    let live = TopicName::from_parts(false, &namespace, "live");
    cluster.send(Call::on_topic(routes::CREATE_PARTITIONED, &live).json(&json!(2))).await;
    java.answer("start-consumer", &live, "screen screens Shared ack");
    java.answer("start-consumer", &live, "log logs Shared ack");
    java.answer("start-producer", &live, "sensor 100");
    let parts = [live.partition(0), live.partition(1)];
    assert_eq!(
        unload(cluster, &parts, SubscriptionUnload::new(live.clone(), "screens")).await.1,
        ["0 screens", "1 screens"]
    );
    let so_far = java.report(&live, "screen")["received"].as_i64();
    eventually("it receives again", async || {
        (java.report(&live, "screen")["received"].as_i64() > so_far).then_some(())
    })
    .await;

    // The brokers' own readers of the namespace's policy events.
    let plan = cluster
        .client
        .plan_unload(&SubscriptionUnload::new(namespace.policy_events(), "**"))
        .await
        .unwrap();
    assert!(
        !plan.subscriptions().contains(&"__compaction")
            && cluster.client.run_unload(&plan).await.unwrap().is_complete()
    );
    Ok(())
}

async fn a_token_without_the_right_cannot_unload(cluster: &Cluster) -> Outcome {
    has_extension(cluster, true)?;
    let (outsider, mut java) = (cluster.as_tenant_admin()?, Driver::start(cluster)?);
    let (own, foreign) = (
        cluster.topic(&cluster.namespace(4).await, "own", 0).await,
        cluster.topic(&"public/default".parse().unwrap(), &cluster.tenant, 0).await,
    );
    java.answer("start-consumer", &own, "mine billing Shared ack");
    java.answer("start-consumer", &foreign, "theirs billing Shared ack");
    let run = async |topic: &TopicName| {
        let plan = cluster
            .client
            .plan_unload(&SubscriptionUnload::new(topic.clone(), "billing"))
            .await
            .unwrap();
        outsider.run_unload(&plan).await.unwrap().results().remove(0).failure
    };
    let before = connections(cluster, std::slice::from_ref(&foreign)).await;
    assert!(run(&foreign).await.unwrap().contains("403"));
    assert_eq!(connections(cluster, std::slice::from_ref(&foreign)).await, before);
    // A tenant's administrator cannot list brokers, so it must be told of the owner.
    outsider.value(&Target::Service, &Call::on_topic(routes::LOOKUP, &own)).await.unwrap();
    assert_eq!(run(&own).await, None);
    Ok(())
}

async fn without_the_extension_only_a_chosen_fallback_acts(cluster: &Cluster) -> Outcome {
    if cluster.version < Version(4, 0, 0) {
        let capabilities = pulsarscope_client::capabilities::Capabilities::of(&cluster.client);
        assert_eq!(
            capabilities.has_extension().await,
            Ok(false),
            "it is installed, and must stay out"
        );
        return Ok(());
    }
    has_extension(cluster, false)?;
    let (mut java, namespace) = (Driver::start(cluster)?, cluster.namespace(4).await);
    let topic = cluster.topic(&namespace, "orders", 0).await;
    let parts = std::slice::from_ref(&topic);
    java.answer("start-consumer", &topic, "gaps gappy Shared ack-most");
    java.answer("start-consumer", &topic, "all steady Failover ack");
    java.answer("start-producer", &topic, "producer 100");
    cluster.mark(&topic, "steady", true).await.unwrap();
    tokio::time::sleep(Duration::from_secs(2)).await;

    let before = connections(cluster, parts).await;
    let plan =
        cluster.client.plan_unload(&SubscriptionUnload::new(topic.clone(), "**")).await.unwrap();
    assert_eq!(cluster.client.run_unload(&plan).await.unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(connections(cluster, parts).await, before);

    let by = |name: &str, fallback| SubscriptionUnload::new(topic.clone(), name).or_else(fallback);
    for _ in 0..5 {
        assert_eq!(unload(cluster, parts, by("steady", Fallback::Rewind)).await.1, ["0 steady"]);
    }
    let held = java.report(&topic, "gaps")["distinct"].as_i64().unwrap();
    assert_eq!(unload(cluster, parts, by("gappy", Fallback::Rewind)).await.1, ["0 gappy"]);
    let again = java.report(&topic, "gaps")["again"].as_array().unwrap().clone();
    assert!(
        (0..held - 10).step_by(10).all(|unacknowledged| again.contains(&json!(unacknowledged))),
        "{held} {again:?}"
    );

    let (_, changed) = unload(cluster, parts, by("steady", Fallback::Topic)).await;
    assert_eq!(changed, ["0 gappy", "0 producer", "0 steady"]);
    // The mark was stored again, so it has outlived the topic's unload.
    assert_eq!(
        cluster.api().stats(&Target::Service, &topic).await.unwrap().subscriptions["steady"]
            .is_replicated,
        Some(true)
    );
    drained(&mut java, &topic, "producer", &["gaps", "all"]).await;
    Ok(())
}

async fn the_extension_redirects_over_tls(cluster: &Cluster) -> Outcome {
    has_extension(cluster, true)?;
    let real = cluster.real.as_ref().unwrap();
    let token =
        std::fs::read_to_string(real.admin_token_file.as_ref().ok_or("these brokers have no TLS")?)
            .unwrap();
    let topic = cluster.topic(&cluster.namespace(1).await, "orders", 0).await;
    cluster.send(Call::on_topic(routes::CREATE_SUBSCRIPTION, &topic).argument("billing")).await;
    let path =
        Call::on_topic(routes::UNLOAD_SUBSCRIPTION, &topic).argument("billing").path().unwrap();
    let mut ends = Vec::new();
    for broker in &real.brokers {
        let mut curl = std::process::Command::new("curl");
        curl.args([
            "--silent",
            "--noproxy",
            "*",
            "--location-trusted",
            "-X",
            "PUT",
            "--oauth2-bearer",
            token.trim(),
        ]);
        curl.args(["--write-out", "%{http_code} %{url_effective}", "--cacert"])
            .arg(real.folder.join("ca.pem"));
        let output =
            curl.arg(format!("{}{path}", broker.admin_url_tls.as_ref().unwrap())).output().unwrap();
        ends.push(String::from_utf8(output.stdout).unwrap());
    }
    ends.dedup();
    assert!(matches!(ends.as_slice(), [only] if only.starts_with("204 https://")), "{ends:?}");
    Ok(())
}
