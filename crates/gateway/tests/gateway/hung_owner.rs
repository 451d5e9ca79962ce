use crate::unwell::Served;
use pulsarscope_core::internal::http::Method;
use pulsarscope_sim::Config;
use std::time::Duration;
use tokio::time::{Instant, sleep};

const PAID: &str = "topic=shop/orders/paid";

/// Its owners answer nothing about the topic, and all else as usual.
async fn with_a_hung_topic() -> Served {
    let served = Served::new(Config::demo(3, 0));
    served.get("screen/topics").await;
    served.get("export/topics?format=csv").await;
    served.brokers.hang(|call| {
        let named = call.topic.as_ref().map(|topic| topic.base().local_name().to_owned());
        call.effects().assigns
            && named.or(call.arguments.first().cloned()).is_some_and(|name| name == "paid")
    });
    served
}

#[tokio::test(start_paused = true)]
async fn no_tab_waits_long_for_a_hung_owner() {
    // The Manage tab of a partitioned topic asks no owner.
    let tabs = ["traffic", "storage", "subscriptions", "messages", "schema"]
        .map(|tab| format!("/api/v1/screen/topic-{tab}?{PAID}"));
    let others = [
        format!("/api/v1/screen/subscription?{PAID}&subscription=analytics"),
        "/admin/v2/persistent/shop/orders/paid/retention".to_owned(),
    ];
    for target in tabs.into_iter().chain(others) {
        let (served, start) = (with_a_hung_topic().await, Instant::now());
        let reply = served.send(Method::Get, &target, "").await;
        assert!(start.elapsed() < Duration::from_secs(20), "{target}: {:?}", start.elapsed());
        let said = String::from_utf8(reply.body).unwrap();
        assert!(said.contains("did not answer within 8 s"), "{target}: {said}");
    }
}

#[tokio::test(start_paused = true)]
async fn ten_viewers_send_a_hung_owner_no_more_than_one_does() {
    for tab in ["traffic", "subscriptions"] {
        let mut calls = Vec::new();
        for viewers in [1, 10] {
            let (served, mut replies) = (with_a_hung_topic().await, Vec::new());
            for _ in 0..viewers {
                replies.push(served.get(&format!("screen/topic-{tab}?{PAID}")));
                sleep(Duration::from_millis(500)).await;
            }
            for reply in replies {
                reply.await;
            }
            calls.push(served.brokers.hung.lock().unwrap().len());
        }
        assert!(calls[0] > 0 && calls[1] == calls[0], "{tab}: {calls:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_hung_topic_is_left_alone_for_a_while_and_holds_up_no_other() {
    let (served, traffic) = (with_a_hung_topic().await, format!("screen/topic-traffic?{PAID}"));
    served.get(&traffic).await;
    let sent = served.brokers.hung.lock().unwrap().len();
    assert_eq!(served.get(&traffic).await.status, 504);
    assert_eq!(served.brokers.hung.lock().unwrap().len(), sent);
    assert_eq!(served.get("screen/topic-traffic?topic=shop/orders/created").await.status, 200);

    served.brokers.hang(|_| false);
    served.watch(21).await;
    assert!(served.text(&traffic).await.contains("Producers"));
}

#[tokio::test(start_paused = true)]
async fn no_tab_waits_long_for_an_owner_that_has_just_frozen_whole() {
    let mut waits = Vec::new();
    for tab in ["traffic", "subscriptions", "messages", "manage", "schema"] {
        for broker in ["broker-1", "broker-2"] {
            let served = Served::new(Config::demo(2, 0));
            served.watch(2).await;
            *served.brokers.frozen.lock().unwrap() = Some(broker.to_owned());
            let (start, question) = (Instant::now(), format!("screen/topic-{tab}?{PAID}"));
            let replies: Vec<_> = (0..3).map(|_| served.get(&question)).collect();
            for reply in replies {
                reply.await;
            }
            waits.push((tab, broker, start.elapsed().as_secs()));
        }
    }
    assert!(waits.iter().all(|(.., seconds)| *seconds < 20), "{waits:?}");
}
