//! What the Messages, Schema and Manage tabs show, and what they leave untouched.

use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use crate::operator::{Operator, button, first};
use crate::{Outcome, cases};
use pulsarscope_client::call::Call;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::{Client, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::encode;
use pulsarscope_protocol::jobs::Verdict;
use serde_json::{Value, json};

cases![
    a_partitioned_topic_s_tabs_leave_the_bundle_of_its_name_unowned,
    the_schema_tab_s_upload_says_what_became_of_it,
    the_messages_tab_shows_awkward_ones_for_what_they_are,
];

#[track_caller]
fn expect(page: &Value, words: &str) {
    assert!(page.to_string().contains(words), "no “{words}” in {page}");
}

async fn keep_messages(cluster: &Cluster, topic: &TopicName) {
    cluster.send(Call::on_topic(routes::CREATE_SUBSCRIPTION, topic).argument("keeper")).await;
}

async fn a_partitioned_topic_s_tabs_leave_the_bundle_of_its_name_unowned(
    cluster: &Cluster,
) -> Outcome {
    let namespace = cluster.namespace(16).await;
    let bundles = cluster.api().bundles(&namespace).await.unwrap();
    let named = |local: &str| TopicName::from_parts(true, &namespace, local);
    let is_apart = |topic: &TopicName| {
        let others = [topic.partition(0), named("__change_events")];
        others.iter().all(|other| bundles.range_of(other) != bundles.range_of(topic))
    };
    let topic = (0..).map(|number| named(&format!("orders{number}"))).find(is_apart).unwrap();
    let (name, own, part) = (topic.to_string(), bundles.range_of(&topic), topic.partition(0));
    cluster.topic(&namespace, topic.local_name(), 1).await;
    keep_messages(cluster, &part).await;
    let mut client = Driver::start(cluster).ok();
    match &mut client {
        Some(client) => drop(client.count("send-orders", &topic, "5")),
        None => {
            let upload =
                Call::on_namespace(routes::UPLOAD_SCHEMA, &namespace).argument(part.local_name());
            cluster
                .send(upload.json(&json!({"type": "AVRO", "schema": r#"{"type":"string"}"#})))
                .await;
        }
    }
    // Pulsar 2.10 cannot change a topic's properties.
    let set =
        Call::on_topic(routes::MERGE_TOPIC_PROPERTIES, &topic).json(&json!({"team": "checkout"}));
    let has_property = cluster.try_send(set).await.is_ok();
    if has_property {
        cluster.send(Call::on_namespace(routes::UNLOAD_BUNDLE, &namespace).argument(own)).await;
    }
    let is_owned = async || cluster.api().is_owned(&namespace, own).await.unwrap();
    eventually("the bundle is free", async || (!is_owned().await).then_some(())).await;

    let (operator, of) = (Operator::new(cluster, None), ("topic", name.as_str()));
    let form = [of, ("task", "set-property"), ("f.key", "team")];
    for (screen, view, words) in [
        ("topic-manage", &[of][..], if has_property { "checkout" } else { "no property" }),
        ("task", &form, if has_property { "checkout" } else { "Value" }),
        ("topic-schema", &[of], "Version 0"),
        ("task", &[of, ("task", "upload-schema"), ("f.type", "STRING")], "as a new version"),
        ("topic-messages", &[of], if client.is_some() { "Zoë <4>" } else { "keeps no message" }),
    ] {
        expect(&operator.screen(screen, view).await, words);
        assert!(!is_owned().await, "{screen} {view:?}");
    }
    Ok(())
}

async fn the_schema_tab_s_upload_says_what_became_of_it(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(1).await;
    let name = cluster.topic(&namespace, "typed", 0).await.to_string();
    let (operator, of) = (Operator::new(cluster, None), ("topic", name.as_str()));
    let old = r#"{"type":"record","name":"A","fields":[]}"#;
    let new = r#"{"type":"record","name":"A","fields":[{"name":"n","type":"int","default":0}]}"#;
    for (kind, definition, words, is_done) in [
        ("AVRO", old, "latest, version 0", true),
        ("AVRO", new, "latest, version 1", true),
        ("AVRO", old, "The latest is still version 1", false),
        ("JSON", new, "Incompatible schema", false),
    ] {
        let view = [of, ("f.type", kind), ("f.definition", definition)];
        let (verdict, page) = operator.press("upload-schema", &view).await;
        expect(&page, words);
        assert_eq!(verdict == Verdict::Done, is_done, "{page}");
    }
    let again =
        operator.screen("task", &[of, ("task", "upload-schema"), ("f.definition", new)]).await;
    expect(&again, "already the latest");
    assert_eq!(button(&again), None);
    Ok(())
}

async fn the_messages_tab_shows_awkward_ones_for_what_they_are(cluster: &Cluster) -> Outcome {
    let mut client = Driver::start(cluster)?;
    let topic = cluster.topic(&cluster.namespace(1).await, "awkward", 0).await;
    keep_messages(cluster, &topic).await;
    client.count("send-text", &topic, &format!("{} {}", encode("客户-7"), encode("<order/>")));
    // The second ledger shows that places are counted across them.
    cluster.send(Call::on_topic(routes::UNLOAD_TOPIC, &topic)).await;
    client.count("send-encrypted", &topic, "5");
    client.count("chunked", &topic, "2");

    let (operator, name) = (Operator::new(cluster, None), topic.to_string());
    let view = [("topic", name.as_str()), ("from", "cursor"), ("cursor", "keeper")];
    let page = operator.screen("topic-messages", &view).await;
    for words in ["客户-7", "<order/>", "Event time", "a batch of 5 messages, encrypted"] {
        expect(&page, words);
    }
    assert_eq!(first(&page, "rows").unwrap().as_array().unwrap().len(), 4, "{page}");

    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = format!("http://{}", cluster.brokers[0]);
    let connection = Connection::new(&url, cluster.transport.clone()).unwrap();
    let without_port =
        Client::over(connection.with_service_url(&format!("pulsar://{closed}")).unwrap());
    let operator = Operator::with_client(cluster, without_port, None);
    let page = operator.screen("topic-messages", &view).await;
    for words in
        ["Event time", "may be incomplete", "Encrypted batch of 5 messages", "harms its broker"]
    {
        expect(&page, words);
    }
    let rows = first(&page, "rows").unwrap().as_array().unwrap();
    assert_eq!(rows.len(), 3, "{page}");
    expect(&rows[0], "<order/>");
    expect(&rows[2], "Not read");
    let newest = operator.screen("topic-messages", &view[..1]).await;
    expect(&newest, "harms its broker");
    assert_eq!(first(&newest, "rows"), None);
    Ok(())
}
