//! A topic or a namespace is called healthy only if all of it was looked at.

use crate::lab::{Lab, View, all, says};
use pulsarscope_client::routes::{self, Route};
use pulsarscope_core::internal::http::Response;
use pulsarscope_sim::Config;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::sleep;

async fn after(lab: &Lab, seconds: u64, name: &str, view: View<'_>) -> Value {
    for _ in 0..seconds {
        lab.screen(name, view).await;
        sleep(Duration::from_secs(1)).await;
    }
    lab.screen(name, view).await
}

/// The first tag, which stands beside the title.
fn verdict(screen: &Value) -> &str {
    all(screen, "tag")[0]["text"].as_str().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_topic_is_healthy_troubled_or_not_known() {
    let lab = Lab::new(Config::demo(3, 0));
    for (topic, expected, words) in [
        ("shop/payments/captured", "healthy", "Nothing was found"),
        ("shop/orders/paid", "1 problem", "Partition 2 of 4 is stalled"),
        ("shop/launch/waitlist", "not known", "would load it"),
    ] {
        let screen = after(&lab, 12, "topic-summary", &[("topic", topic)]).await;
        assert_eq!(verdict(&screen), expected, "{screen}");
        says(&screen, words);
    }
    lab.tamper(|call, simulated| match call.route == routes::STATS {
        true => Ok(Response::empty(500)),
        false => Ok(simulated()),
    });
    let screen = after(&lab, 3, "topic-summary", &[("topic", "shop/payments/captured")]).await;
    assert_eq!(verdict(&screen), "not known", "{screen}");
}

#[tokio::test(start_paused = true)]
async fn a_namespace_shows_its_own_findings_and_no_others() {
    let lab = Lab::new(Config::demo(3, 0));
    let first = lab.screen("namespace-summary", &[("namespace", "shop/launch")]).await;
    assert!(!first.to_string().contains("healthy"), "{first}");
    let orders = after(&lab, 30, "namespace-summary", &[("namespace", "shop/orders")]).await;
    says(&orders, "Partition 2 of 4 is stalled");
    let other = lab.screen("namespace-summary", &[("namespace", "shop/launch")]).await;
    assert!(!other["data"].to_string().contains("stalled"), "{other}");
}

/// Changes the JSON that the simulator gives on one route.
fn edit_replies(lab: &Lab, route: Route, edit: fn(&mut Value)) {
    lab.tamper(move |call, simulated| {
        let reply = simulated();
        let Ok(mut json) = serde_json::from_slice(&reply.body) else { return Ok(reply) };
        if call.route == route {
            edit(&mut json);
        }
        Ok(Response { body: json.to_string().into(), ..reply })
    });
}

#[tokio::test(start_paused = true)]
async fn dead_letters_that_nothing_keeps_are_a_problem_until_something_does() {
    const LETTERS: View<'static> = &[("topic", "shop/orders/created-fulfilment-DLQ")];
    let lab = Lab::new(Config::demo(3, 0));
    let is_warned = async |screen| {
        after(&lab, 70, screen, LETTERS).await.to_string().contains("may be deleted")
    };
    says(&after(&lab, 70, "topic-summary", LETTERS).await, "Dead letters are arriving");
    assert!(!is_warned("topic-summary").await, "its namespace has retention");

    edit_replies(&lab, routes::NAMESPACE_POLICIES, |policies| {
        policies["retention_policies"] =
            json!({"retentionTimeInMinutes": 0, "retentionSizeInMB": 0});
    });
    assert!(is_warned("topic-summary").await && is_warned("topic-messages").await);
    let form = [("subscription", "keep"), ("f.start", "earliest")];
    lab.press(&lab.task("create-subscription", LETTERS, &form).await).await;
    assert!(!is_warned("topic-summary").await);
}

#[tokio::test(start_paused = true)]
async fn what_has_expired_is_told() {
    let lab = Lab::new(Config::demo(3, 0));
    let of = [("topic", "shop/orders/paid"), ("subscription", "fulfilment")];
    assert!(!after(&lab, 3, "topic-summary", &of).await.to_string().contains("Expired"));
    edit_replies(&lab, routes::STATS, |stats| {
        stats["subscriptions"]["fulfilment"]["totalMsgExpired"] = 5.into()
    });
    says(&after(&lab, 12, "topic-summary", &of).await, "20 entries of “fulfilment”");
    says(&lab.screen("subscription", &of).await, "20 entries, since the topic was loaded");
}

#[tokio::test(start_paused = true)]
async fn a_topic_that_only_a_report_still_names_does_not_exist() {
    let lab = Lab::new(Config::demo(3, 0));
    let of = [("topic", "shop/orders/refunded")];
    assert!(!after(&lab, 3, "topic-summary", &of).await.to_string().contains("does not exist"));
    edit_replies(&lab, routes::PERSISTENT_TOPICS, |names| {
        names.as_array_mut().unwrap().retain(|name| name != "persistent://shop/orders/refunded");
    });
    for screen in ["topic-summary", "topic-messages"] {
        says(&after(&lab, 35, screen, &of).await, "does not exist");
    }
}

#[tokio::test(start_paused = true)]
async fn the_access_tab_tells_of_a_quota_that_holds_producers() {
    let lab = Lab::new(Config::demo(3, 0));
    for (topic, is_held) in [("data/exports/daily-orders", true), ("shop/payments/captured", false)]
    {
        let screen = after(&lab, 3, "topic-access", &[("topic", topic)]).await.to_string();
        assert_eq!(screen.contains("The backlog quota is reached"), is_held, "{screen}");
    }
}
