//! A topic or a namespace is called healthy only if all of it was looked at.

use crate::lab::{Lab, View, all, says};
use pulsarscope_client::routes;
use pulsarscope_core::internal::http::Response;
use pulsarscope_sim::Config;
use serde_json::Value;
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
