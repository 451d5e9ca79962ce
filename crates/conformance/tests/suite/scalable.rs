//! Scalable topics, with Pulsar 5's own client where there is one.

use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use pulsarscope_client::call::Call;
use pulsarscope_client::{ErrorKind, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::scalable::FIRST_RELEASE;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::policy::{Level, Source};
use pulsarscope_engine::Request;
use pulsarscope_engine::request::{Goal, Place, Schema, Subscription, SubscriptionType};
use pulsarscope_service::doctor::examine;
use pulsarscope_service::locate;
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::json;

crate::cases![
    a_scalable_topic_is_created_reshaped_and_deleted,
    a_scalable_topics_subscription_is_diagnosed_and_managed,
    a_namespaces_policy_reaches_each_segment,
];

async fn created(cluster: &Cluster, segments: u32) -> Result<TopicName, &'static str> {
    if cluster.version < FIRST_RELEASE {
        return Err("this release has no scalable topics");
    }
    let topic = TopicName::in_domain(Domain::Scalable, &cluster.namespace(8).await, "flow");
    cluster
        .carry_out(Request::CreateScalableTopic { topic: topic.clone(), segments })
        .await
        .unwrap();
    Ok(topic)
}

async fn a_scalable_topic_is_created_reshaped_and_deleted(cluster: &Cluster) -> Outcome {
    let topic = created(cluster, 2).await?;
    let merge = |segments| Request::MergeSegments { topic: topic.clone(), segments };
    let split = |segment| Request::SplitSegment { topic: topic.clone(), segment };
    cluster.carry_out(split(0)).await.unwrap();
    for (wrong, words) in [
        (split(0), "segment 0 is sealed"),
        (split(9), "no segment 9"),
        (merge([1, 2]), "do not adjoin"),
    ] {
        let error = cluster.carry_out(wrong).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.to_string().contains(words),
            "{error}"
        );
    }
    cluster.carry_out(merge([1, 3])).await.unwrap();

    let area = SurveyFilter::Namespace(topic.namespace().clone());
    let surveyor = Surveyor::of_area(&cluster.client, &area, &[]).await.unwrap();
    assert_eq!(surveyor.survey().count(&area), 1);
    let location = locate(&surveyor, &topic).await.unwrap();
    let names = Vec::from_iter(location.places.iter().map(|place| place.name.local_name()));
    assert_eq!(
        names,
        [
            "flow/0000-7fff-0",
            "flow/8000-ffff-1",
            "flow/0000-3fff-2",
            "flow/4000-7fff-3",
            "flow/4000-ffff-4"
        ]
    );
    assert_eq!(location.segments, Some(2));
    for place in &location.places {
        assert_eq!(cluster.api().bundle_of(&place.name).await.unwrap(), place.range);
    }

    let schema = Schema {
        kind: "STRING".to_owned(),
        definition: String::new(),
        properties: Default::default(),
    };
    cluster.carry_out(Request::UploadSchema { topic: topic.clone(), schema }).await.unwrap();
    if cluster.real.is_none() {
        let (place, role) = (Place::Topic(topic.clone()), "reader".to_owned());
        cluster
            .carry_out(Request::Grant { place, role, actions: vec!["consume".to_owned()] })
            .await
            .unwrap();
    }
    let error = cluster.carry_out(Request::Compact { topic: topic.clone() }).await.unwrap_err();
    assert!(error.to_string().contains("scalable topic"), "{error}");
    cluster.carry_out(Request::DeleteTopic { topic: topic.clone(), force: false }).await.unwrap();
    assert_eq!(cluster.api().layout(&topic).await.unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

async fn a_scalable_topics_subscription_is_diagnosed_and_managed(cluster: &Cluster) -> Outcome {
    let topic = created(cluster, 2).await?;
    let mut java = Driver::of_scalable_topics(cluster)?;
    let subscription = Subscription { topic: topic.clone(), name: "billing".to_owned() };
    let own = || subscription.clone();
    cluster
        .carry_out(Request::CreateScalableSubscription {
            subscription: own(),
            kind: SubscriptionType::Queue,
        })
        .await
        .unwrap();
    let keep = json!({"retentionTimeInMinutes": 60, "retentionSizeInMB": -1});
    cluster.set(&topic, Level::Namespace, "retention", keep).await;
    assert_eq!(java.count("send", &topic, "40"), 40);
    cluster.carry_out(Request::SplitSegment { topic: topic.clone(), segment: 1 }).await.unwrap();
    assert_eq!(java.count("send", &topic, "40"), 40);

    let area = SurveyFilter::Topic(topic.clone());
    let named = async |code: &str| {
        let found = async || {
            let surveyor = Surveyor::of_area(&cluster.client, &area, &[]).await.unwrap();
            let findings = examine(&cluster.client, &surveyor, &area, 1).await.findings;
            findings.into_iter().find(|own| own.code == code)
        };
        eventually(code, found).await
    };
    // The brokers' last report can be from the middle of the sends.
    let whole = async || Some(named("no-consumers").await).filter(|own| own.backlog == 80);
    assert_eq!(eventually("a backlog of 80", whole).await.topic.as_ref(), Some(&topic));
    java.answer("hold-consumer", &topic, "billing");
    named("not-acknowledging").await;
    for unforced in [
        Request::DeleteSubscription { subscription: own(), force: false },
        Request::DeleteTopic { topic: topic.clone(), force: false },
    ] {
        assert_eq!(cluster.carry_out(unforced).await.unwrap_err().kind(), ErrorKind::Refused);
    }
    java.answer("stop", &topic, "");

    cluster.carry_out(Request::ClearBacklog { subscription: own() }).await.unwrap();
    assert_eq!(java.count("receive", &topic, "billing"), 0);
    cluster
        .carry_out(Request::ResetCursor { subscription: own(), goal: Goal::Id(Position::EARLIEST) })
        .await
        .unwrap();
    assert_eq!(java.count("receive", &topic, "billing"), 80);
    cluster
        .carry_out(Request::DeleteSubscription { subscription: own(), force: false })
        .await
        .unwrap();
    let again = cluster.carry_out(Request::ClearBacklog { subscription: own() }).await;
    assert_eq!(again.unwrap_err().kind(), ErrorKind::NotFound);
    cluster.send(Call::on_topic(routes::DELETE_SCALABLE, &topic).flag("force", true)).await;
    Ok(())
}

async fn a_namespaces_policy_reaches_each_segment(cluster: &Cluster) -> Outcome {
    let topic = created(cluster, 1).await?;
    let mut java = Driver::of_scalable_topics(cluster)?;
    // A persistent topic of the same name lends it nothing.
    let namesake = cluster.topic(topic.namespace(), "flow", 0).await;
    cluster.set(&namesake, Level::TopicLocal, "max-message-size", json!(50)).await;
    assert_eq!(cluster.explain(&topic, "max-message-size").await.source(), Source::Broker);
    assert_eq!(java.count("send", &topic, "1"), 1);

    cluster
        .send(Call::on_topic(routes::CREATE_SCALABLE_SUBSCRIPTION, &topic).argument("idle"))
        .await;
    cluster
        .set(
            &topic,
            Level::Namespace,
            "backlog-quota-size",
            json!({"limitSize": 2048, "policy": "producer_exception"}),
        )
        .await;
    let quota = cluster.explain(&topic, "backlog-quota-size").await;
    assert!(
        quota.source() == Source::Namespace && quota.text.contains("per segment"),
        "{}",
        quota.text
    );
    java.count("send", &topic, "30");
    eventually("the quota bites", async || (java.count("send", &topic, "1") == 0).then_some(()))
        .await;
    cluster.send(Call::on_topic(routes::DELETE_SCALABLE, &topic).flag("force", true)).await;
    Ok(())
}
