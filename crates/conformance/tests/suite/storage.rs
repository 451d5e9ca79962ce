//! What holds a topic's bytes, what is unused, and who is connected.

use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use crate::{Outcome, cases};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::{Method, Request as HttpRequest};
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::storage::Holder;
use pulsarscope_core::policy::Level;
use pulsarscope_engine::bulk::Bulk;
use pulsarscope_engine::cleanup::{Kind, Search};
use pulsarscope_engine::request::Subscription;
use pulsarscope_engine::{Context, Request, Unwatched, plan, run};
use pulsarscope_protocol::jobs::StepState;
use pulsarscope_service::clients;
use pulsarscope_service::storage::{self, TopicStorage};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::json;

cases![a_remedy_frees_what_it_promised, what_is_unused_is_removed_unless_a_client_has_come,];

async fn survey(cluster: &Cluster, area: &SurveyFilter) -> Surveyor {
    Surveyor::of_area(&cluster.client, area, &[]).await.unwrap()
}

async fn measured(cluster: &Cluster, topic: &TopicName) -> TopicStorage {
    let area = SurveyFilter::Topic(topic.clone());
    let batch =
        storage::batch(&cluster.client, &survey(cluster, &area).await, &area, None).await.unwrap();
    batch.rows.into_iter().next().unwrap_or_else(|| panic!("{:?}", batch.notes))
}

/// Pulsar's own figure, after the trim that it would make within two minutes.
async fn trimmed_size(cluster: &Cluster, topic: &TopicName) -> u64 {
    let owner = cluster.api().lookup(topic).await.unwrap();
    let url = format!(
        "{}/admin/v2/persistent/{}/{}/trim",
        owner.http_url.unwrap(),
        topic.namespace(),
        topic.local_name()
    );
    assert!(
        cluster.transport.send(HttpRequest::new(Method::Post, url)).await.unwrap().is_success()
    );
    cluster.api().stats(&Target::Service, topic).await.unwrap().storage_size.unwrap() as u64
}

async fn a_remedy_frees_what_it_promised(cluster: &Cluster) -> Outcome {
    let mut driver = Driver::start(cluster)?;
    let topic = cluster.topic(&cluster.namespace(1).await, "kept", 0).await;
    let named = |name: &str| Subscription { topic: topic.clone(), name: name.to_owned() };
    cluster
        .set(
            &topic,
            Level::Namespace,
            "retention",
            json!({"retentionTimeInMinutes": -1, "retentionSizeInMB": 3}),
        )
        .await;
    cluster
        .carry_out(Request::CreateSubscription {
            subscription: named("gone"),
            start: Position::EARLIEST,
            replicated: false,
        })
        .await
        .unwrap();
    // Each unload closes a ledger of 2 MB.
    for _ in 0..5 {
        assert_eq!(driver.count("send", &topic, "20 100000"), 20);
        cluster.send(Call::on_topic(routes::UNLOAD_TOPIC, &topic)).await;
    }
    let cold = measured(cluster, &topic).await;
    assert!(
        cold.is_lower_bound
            && cold.held_by[0].kind == Holder::NotLoaded
            && (7_900_000..10_100_000).contains(&cold.bytes),
        "{cold:?}"
    );
    assert!(cluster.loaded(topic.namespace()).await.is_empty());

    let mut size = trimmed_size(cluster, &topic).await;
    for holder in [Holder::Subscription, Holder::Retention] {
        let found = measured(cluster, &topic).await;
        let promised = found.held_by[0].frees_soon;
        assert!(
            found.bytes == size && found.held_by[0].kind == holder && promised > 1_900_000,
            "{size}: {found:?}"
        );
        match holder {
            Holder::Subscription => drop(
                cluster
                    .carry_out(Request::ClearBacklog { subscription: named("gone") })
                    .await
                    .unwrap(),
            ),
            _ => {
                cluster
                    .set(
                        &topic,
                        Level::TopicLocal,
                        "retention",
                        json!({"retentionTimeInMinutes": 0, "retentionSizeInMB": 0}),
                    )
                    .await
            }
        }
        let left = eventually("a trim", async || {
            Some(trimmed_size(cluster, &topic).await).filter(|left| *left < size)
        })
        .await;
        println!("{holder:?}: promised {promised}, freed {}", size - left);
        assert!(
            (size - left).abs_diff(promised) <= promised / 10,
            "{holder:?}: {} of {promised}",
            size - left
        );
        size = left;
    }
    Ok(())
}

async fn what_is_unused_is_removed_unless_a_client_has_come(cluster: &Cluster) -> Outcome {
    let (mut driver, namespace) = (Driver::start(cluster)?, cluster.namespace(1).await);
    let used = cluster.topic(&namespace, "used", 0).await;
    let idle = cluster.topic(&namespace, "idle", 0).await;
    let thin = cluster.topic(&namespace, "thin", 3).await;
    cluster.send(Call::on_topic(routes::DELETE_TOPIC, &thin.partition(1))).await;
    driver.answer("start-consumer", &used, "here busy Shared noack");
    for name in ["left", "returning"] {
        driver.answer("receive", &used, &format!("{name} 1 true"));
    }
    cluster.send(Call::on_topic(routes::CREATE_SUBSCRIPTION, &idle).argument("never")).await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;

    let area = SurveyFilter::Namespace(namespace.clone());
    let surveyor = survey(cluster, &area).await;
    let connected = clients::batch(&cluster.client, &surveyor, &area, None).await.unwrap().rows;
    assert!(
        matches!(&connected[..], [only] if only.matches("127.0.0.1 java here") && !only.matches("127.0.0.11")),
        "{connected:?}"
    );
    let search = Search { client: &cluster.client, surveyor: &surveyor, area, idle_seconds: 1 };
    let mut found = search.batch(None).await.unwrap().rows;
    found.retain(|own| {
        !own.item.to_string().contains("/thin") || own.sighting.kind == Kind::MissingPartitions
    });
    let short = |name: String| name.replace(&format!("persistent://{namespace}/"), "");
    let listed = Vec::from_iter(
        found.iter().map(|own| (short(own.item.to_string()), own.sighting.kind, own.is_proved)),
    );
    let expected = [
        ("thin", Kind::MissingPartitions, true),
        ("never on idle", Kind::AbandonedSubscription, false),
        ("idle", Kind::EmptyTopic, false),
        ("left on used", Kind::AbandonedSubscription, true),
        ("returning on used", Kind::AbandonedSubscription, true),
    ];
    assert_eq!(listed, expected.map(|(name, kind, proved)| (name.to_owned(), kind, proved)));

    // It comes and goes between the plan and its step.
    let cx = Context { surveyor: Some(&surveyor), ..Context::new(&cluster.client) };
    let planned = plan(&cx, &Request::Bulk(Bulk::cleaning(found.iter()))).await.unwrap();
    driver.answer("receive", &used, "returning 1 true");
    let steps = run(&cx, &planned, &Unwatched).await.steps;
    let result =
        |state: &StepState| if let StepState::Ended(result) = state { result.key() } else { "" };
    assert_eq!(
        Vec::from_iter(steps.iter().map(|own| result(&own.state))),
        ["verified", "verified", "verified", "skipped"],
        "{steps:?}"
    );
    Ok(())
}
