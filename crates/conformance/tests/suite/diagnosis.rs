//! Troubles made with real clients, and what the doctor calls them.

use crate::Outcome;
use crate::cluster::Cluster;
use crate::driver::Driver;
use crate::policies::rate;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::internal::diagnosis::{Finding, Remedy};
use pulsarscope_core::policy::Level::TopicLocal;
use pulsarscope_service::doctor::{Inspector, examine};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::json;
use std::time::Duration;
use tokio::time::sleep;

crate::cases![causes_made_by_real_clients_are_named, a_healthy_busy_namespace_has_no_finding];

async fn causes_made_by_real_clients_are_named(cluster: &Cluster) -> Outcome {
    let (mut java, namespace) = (Driver::start(cluster)?, cluster.namespace(4).await);
    let quota = |bytes: i64| json!({"limitSize": bytes, "limitTime": -1, "policy": "producer_request_hold"});
    let troubles = [
        ("abandoned", None, "", "no-consumers", ""),
        ("hung", None, "Shared stall", "no-permits", "hung-consumer"),
        (
            "hoarding",
            Some(("max-unacked-messages-per-consumer", json!(20))),
            "Shared noack",
            "unacked-limit",
            "20 messages per partition, as set on the topic",
        ),
        (
            "crowded",
            Some(("max-unacked-messages-per-subscription", json!(20))),
            "Shared noack",
            "unacked-limit",
            "subscription gets no more",
        ),
        (
            "throttled",
            Some(("subscription-dispatch-rate", rate(5))),
            "Shared ack",
            "throttled",
            "5 msg/s",
        ),
        ("keys", None, "Key_Shared noack", "key-shared-waiting", "keys-consumer"),
        ("forgetful", None, "Failover noack", "not-acknowledging", "forgetful-consumer"),
        ("delayed", None, "Shared ack", "only-delayed", "30 are not due"),
        (
            "full",
            Some(("backlog-quota-size", quota(2048))),
            "",
            "quota-reached",
            "producers are held back",
        ),
        (
            "filling",
            Some(("backlog-quota-size", quota(1 << 20))),
            "",
            "quota-soon",
            "Furthest behind is billing",
        ),
    ];
    for (name, policy, consumer, ..) in &troubles {
        let topic = cluster.topic(&namespace, name, 1).await;
        if let Some((key, value)) = policy {
            cluster.set(&topic, TopicLocal, key, value.clone()).await;
        }
        cluster.send(Call::on_topic(routes::CREATE_SUBSCRIPTION, &topic).argument("billing")).await;
        if !consumer.is_empty() {
            java.answer("start-consumer", &topic, &format!("{name}-consumer billing {consumer}"));
        }
        match *name {
            "delayed" => java.answer("send-delayed", &topic, "30 3600"),
            "abandoned" => java.answer("send", &topic, "20 10"),
            _ => java.answer("start-producer", &topic, &format!("{name}-producer 25")),
        };
        if *name == "keys" {
            sleep(Duration::from_secs(1)).await;
            java.answer("start-consumer", &topic, "late billing Key_Shared ack");
        }
    }
    sleep(Duration::from_secs(8)).await;
    cluster.await_next_reports(&namespace).await;
    let area = SurveyFilter::Namespace(namespace);
    let surveyor = Surveyor::of_area(&cluster.client, &area, &[]).await.unwrap();
    let findings = examine(&cluster.client, &surveyor, &area, 50).await.findings;
    for (name, _, consumer, code, evidence) in troubles {
        let own: Vec<&Finding> = findings
            .iter()
            .filter(|finding| {
                finding.topic.as_ref().is_some_and(|topic| topic.local_name() == name)
            })
            .collect();
        let others = |finding: &&&Finding| {
            finding.code != code && !(consumer.is_empty() && finding.code == "no-consumers")
        };
        assert!(
            own.iter().any(|finding| finding.code == code && finding.evidence.contains(evidence))
                && !own.iter().any(|finding| others(&finding)),
            "{name}: {own:#?}"
        );
        assert_eq!(
            own.iter().any(|finding| matches!(finding.remedy, Some(Remedy::Unload { .. }))),
            name == "keys"
        );
    }
    Ok(())
}

async fn a_healthy_busy_namespace_has_no_finding(cluster: &Cluster) -> Outcome {
    let (mut java, namespace) = (Driver::start(cluster)?, cluster.namespace(4).await);
    let topic = cluster.topic(&namespace, "orders", 3).await;
    for kind in ["Exclusive", "Failover", "Shared", "Key_Shared"] {
        java.answer("start-consumer", &topic, &format!("{kind} {kind} {kind} ack"));
    }
    java.answer("start-producer", &topic, "producer 300");
    sleep(Duration::from_secs(3)).await;
    cluster.await_reports(&namespace).await;
    let area = SurveyFilter::Namespace(namespace);
    let surveyor = Surveyor::of_area(&cluster.client, &area, &[]).await.unwrap();
    assert_eq!(examine(&cluster.client, &surveyor, &area, 50).await.findings, []);
    // A subscription's page inspects it although nothing made it suspect.
    let inspector = Inspector::default();
    for round in 0..7 {
        let inspection = inspector.inspect(&cluster.client, &surveyor, &topic, true).await;
        assert!(
            inspection.looks.len() == 3 && (round < 3 || inspection.findings.is_empty()),
            "{:#?}",
            inspection.findings
        );
        sleep(Duration::from_secs(2)).await;
    }
    assert!(java.report(&topic, "Shared")["received"].as_i64().unwrap() > 2000);
    Ok(())
}
