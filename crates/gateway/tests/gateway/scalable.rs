//! Pulsar 5's scalable topics, and kinds of topic that we do not know.

use crate::lab::{Lab, SCALABLE, all, button, says};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::internal::access::{Grant, Role};
use pulsarscope_core::internal::http::{Body, Method, Response};
use pulsarscope_core::internal::version::Version;
use pulsarscope_sim::Config;
use std::time::Duration;

const OF_TOPIC: [(&str, &str); 1] = [("topic", SCALABLE)];

fn lab() -> Lab {
    Lab::new(Config { version: Version(5, 0, 1), ..Config::demo(3, 0) })
}

#[tokio::test(start_paused = true)]
async fn it_is_one_topic_in_lists_and_searches_whatever_names_it() {
    let lab = lab();
    let list = lab.screen("topics", &[("q", "impressions")]).await;
    let rows = all(&list, "rows")[0].as_array().unwrap();
    assert_eq!(rows.len(), 1, "{list}");
    says(&rows[0], "4 segments");
    assert!(!rows[0].to_string().contains("non-persistent"));
    for typed in ["impressions", SCALABLE, "segment://data/clicks/impressions/0000-3fff-2"] {
        let found = lab.ask(Method::Get, &format!("find?q={typed}"), "").await;
        says(&found, "scalable topic");
    }
}

#[tokio::test(start_paused = true)]
async fn a_split_made_elsewhere_shows_within_seconds() {
    let lab = lab();
    let spans = async || all(&lab.screen("topic-segments", &OF_TOPIC).await, "spans")[1].clone();
    assert_eq!(spans().await.as_array().unwrap().len(), 9);
    lab.send(Call::on_topic(routes::SPLIT_SEGMENT, &SCALABLE.parse().unwrap()).argument(2)).await;
    tokio::time::sleep(Duration::from_secs(4)).await;
    let spans = spans().await;
    assert_eq!((&spans[10]["left"], &spans[10]["width"]), (&0.125.into(), &0.125.into()));
    assert_eq!((&spans[2]["rows"]["end"], &spans[10]["rows"]["start"]), (&5.into(), &5.into()));
}

#[tokio::test(start_paused = true)]
async fn no_page_shows_an_error_or_makes_a_call_that_changes_something() {
    let lab = lab();
    let view = [("topic", SCALABLE), ("subscription", "bidding")];
    let tabs = ["segments", "traffic", "subscriptions", "schema", "access", "manage"];
    for name in
        tabs.map(|tab| format!("topic-{tab}")).into_iter().chain(["subscription".to_owned()])
    {
        let screen = lab.screen(&name, &view).await;
        let tones = all(&screen, "tone");
        assert!(
            screen["data"].is_object() && !tones.contains(&&"danger".into()),
            "{name}: {screen}"
        );
        let links = all(&screen, "href").into_iter().filter_map(|href| href.as_str());
        for href in links.filter(|href| href.contains("page=task")) {
            let form = lab.ask(Method::Get, &format!("screen/task{href}"), "").await;
            let is_refused =
                all(&form, "tone").contains(&&"danger".into()) && button(&form).is_none();
            assert_eq!(is_refused, href.contains("task=delete-"), "it has clients: {href}: {form}");
        }
    }
    assert!(lab.brokers.calls.lock().unwrap().iter().all(|call| !call.effects().writes));
}

#[tokio::test(start_paused = true)]
async fn what_pulsar_cannot_do_with_it_is_refused_by_name() {
    let lab = lab();
    for (task, more, words) in [
        ("compact", vec![], "cannot be asked to compact a scalable topic"),
        ("add-partitions", vec![], "has segments, not partitions"),
        ("split-segment", vec![("f.segment", "0")], "egment 0 is sealed"),
        ("merge-segments", vec![("f.first", "2"), ("f.second", "8")], "do not adjoin"),
        ("create-subscription", vec![("f.subscription", "a/b")], "garble"),
        ("reset", vec![("subscription", "bidding"), ("f.to", "latest")], "takes only a time"),
        ("delete-topic", vec![], "leave its segments behind"),
    ] {
        let form = lab.task(task, &OF_TOPIC, &more).await;
        says(&form, words);
        assert_eq!(button(&form), None, "{task}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_viewer_reads_a_loaded_segment_but_starts_no_controller_and_loads_nothing() {
    let mut lab = lab();
    let idle = "topic://public/default/idle".parse().unwrap();
    lab.send(Call::on_topic(routes::CREATE_SCALABLE, &idle)).await;
    lab.send(Call::on_namespace(routes::UNLOAD_NAMESPACE, idle.namespace())).await;
    lab.caller.grants = vec![Grant::everywhere(Role::Viewer, false)];
    for (path, is_allowed) in [
        ("data/clicks/impressions", true),
        ("data/clicks/impressions/segments/2/stats", true),
        ("data/clicks/impressions/stats", false),
        ("public/default/idle/segments/0/stats", false),
    ] {
        let path = format!("/admin/v2/scalable/{path}");
        let reply = lab.screens.handle(lab.caller.clone(), Method::Get, &path, Body::Empty).await;
        assert_eq!(
            reply.is_success(),
            is_allowed,
            "{path}: {}",
            String::from_utf8_lossy(&reply.body)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_kind_of_topic_that_is_not_known_is_named_as_unknown() {
    let lab = Lab::of(None);
    lab.tamper(|_, simulated| {
        let reply = simulated();
        let body = String::from_utf8_lossy(&reply.body)
            .replace("persistent://shop/orders/cancelled", "queue://shop/orders/cancelled");
        Ok(Response { body: body.into_bytes(), ..reply })
    });
    let list = lab.screen("topics", &[("q", "cancelled")]).await;
    assert_eq!(all(&list, "rows")[0].as_array().unwrap().len(), 0, "{list}");
    says(&list["status"], "1 topic of an unknown kind: queue://shop/orders/cancelled");
}
