//! The diagnoses that take a faulty plug-in, or a minute's patience.

use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{Finding, Remedy};
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::policy::Level;
use pulsarscope_engine::Request;
use pulsarscope_service::doctor::examine;
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::json;

crate::cases![stalls_and_falling_behind_are_named];

async fn findings(cluster: &Cluster, topic: &TopicName) -> Vec<Finding> {
    let area = SurveyFilter::Topic(topic.clone());
    let surveyor = Surveyor::of_area(&cluster.client, &area, &[]).await.unwrap();
    let all = examine(&cluster.client, &surveyor, &area, 1).await.findings;
    all.into_iter().filter(|own| own.subscription.is_some()).collect()
}

async fn stalls_and_falling_behind_are_named(cluster: &Cluster) -> Outcome {
    if cluster.version < Version(2, 11, 0) {
        return Err("this release has no entry filters for one namespace");
    }
    let (mut java, namespace) = (Driver::start(cluster)?, cluster.namespace(1).await);
    let slow = TopicName::from_parts(true, &namespace, "slow");
    cluster
        .set(
            &slow,
            Level::Namespace,
            "entry-filters-per-topic",
            json!({"entryFilterNames": "faulty"}),
        )
        .await;
    // Once its queue is full, the cause is that it has no permits.
    java.answer("start-consumer", &slow, "slow billing Shared slow-with-room");
    java.answer("start-producer", &slow, "fast 80");
    let mut stalled = Vec::new();
    for (name, partitions) in [("whole", 0), ("parted", 3)] {
        let topic = cluster.topic(&namespace, name, partitions).await;
        java.answer("start-consumer", &topic, &format!("{name} billing Shared ack"));
        let part = if partitions > 0 { topic.partition(1) } else { topic.clone() };
        java.answer("send-text", &part, "poison text");
        java.answer("start-producer", &topic, &format!("{name}-producer 6"));
        stalled.push((topic, part));
    }
    cluster.await_next_reports(&namespace).await;
    let named = async |topic: &TopicName, code: &str| {
        let found =
            async || findings(cluster, topic).await.into_iter().find(|own| own.code == code);
        let finding = eventually(code, found).await;
        println!("{}: {}. {}", topic.local_name(), finding.headline, finding.evidence);
        finding
    };
    named(&slow, "falling-behind").await;
    java.answer("stop", &slow, "fast");
    for (topic, part) in stalled {
        let code = if part == topic { "stalled-dispatcher" } else { "stalled-partition" };
        let finding = named(&topic, code).await;
        assert_eq!(finding.remedy, Some(Remedy::Unload { topic: part.clone() }));
        cluster.carry_out(Request::UnloadTopic { topic: part }).await.unwrap();
        eventually("it flows again", async || {
            findings(cluster, &topic).await.is_empty().then_some(())
        })
        .await;
    }
    Ok(())
}
