//! A page keeps its last data only if the gateway answers with an error, and not with less.

use crate::lab::{Lab, View, all, says};
use crate::unwell::Served;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_sim::Config;
use serde_json::Value;
use std::time::Duration;
use tokio::time::{Instant, sleep};

const PAID: View<'_> = &[("topic", "shop/orders/paid"), ("subscription", "analytics")];
const PAGES: [&str; 4] = ["topic-traffic", "topic-storage", "topic-subscriptions", "subscription"];

fn dropped() -> Error {
    Error::new(ErrorKind::Unreachable, "the connection was dropped")
}

fn has_rows(screen: &Value) -> bool {
    all(screen, "rows").into_iter().filter_map(Value::as_array).any(|rows| !rows.is_empty())
}

async fn watch(lab: &Lab, page: &str, view: View<'_>, seconds: u64) -> Value {
    for _ in 0..seconds {
        lab.screen(page, view).await;
        sleep(Duration::from_secs(1)).await;
    }
    lab.screen(page, view).await
}

#[tokio::test(start_paused = true)]
async fn a_broker_that_comes_and_goes_never_has_its_topic_taken_for_one_to_load() {
    for (answered, of) in [(1, 2), (1, 3), (2, 3), (2, 5), (4, 5)] {
        let lab = Lab::new(Config::demo(1, 0));
        for page in PAGES {
            assert!(has_rows(&watch(&lab, page, PAID, 1).await), "{page}");
        }
        let (began, mut turn) = (Instant::now(), 0);
        lab.tamper(move |_, simulated| {
            turn += 1;
            let is_up = (began.elapsed().as_secs() / 5).is_multiple_of(2) && turn % of < answered;
            if is_up { Ok(simulated()) } else { Err(dropped()) }
        });
        let mut errors = 0;
        for _ in 0..60 {
            for page in PAGES {
                let answer = lab.screen(page, PAID).await;
                let is_error = answer["reason"].is_string();
                errors += usize::from(is_error);
                assert!(is_error || has_rows(&answer), "{answered} of {of}, {page}: {answer}");
            }
            sleep(Duration::from_millis(700)).await;
        }
        assert!(errors > 0);

        lab.tamper(|_, simulated| Ok(simulated()));
        for page in PAGES {
            assert!(has_rows(&watch(&lab, page, PAID, 6).await), "{page}");
        }
        lab.stop().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_of_loaded_topics_that_stops_coming_is_an_error_only_for_a_while() {
    let lab = Lab::new(Config::demo(1, 0));
    watch(&lab, "topic-storage", PAID, 2).await;
    let cut = |cut: &'static [Route]| {
        lab.tamper(
            move |call, simulated| {
                if cut.contains(&call.route) { Err(dropped()) } else { Ok(simulated()) }
            },
        );
    };
    // No report will have it, so only the list says that it is loaded.
    cut(&[routes::TOPIC_FIGURES]);
    let topic: TopicName = "public/default/new".parse().unwrap();
    lab.send(Call::on_topic(routes::CREATE_TOPIC, &topic)).await;
    let view = [("topic", "public/default/new")];
    assert!(has_rows(&watch(&lab, "topic-storage", &view, 2).await));

    cut(&[routes::TOPIC_FIGURES, routes::LOADED_TOPICS]);
    let answer = watch(&lab, "topic-storage", &view, 2).await;
    assert_eq!(answer["reason"], "the connection was dropped", "{answer}");
    let tab = lab.screen("topic-subscriptions", &view).await;
    says(&tab, "The connection was dropped");
    assert!(!tab.to_string().contains("Load the topic"), "{tab}");
    says(&lab.screen("topic-manage", &view).await, "The connection was dropped.");
    says(&watch(&lab, "topic-storage", &view, 20).await, "Load it and read");
    says(&lab.screen("topic-subscriptions", &view).await, "Load the topic");
}

#[tokio::test(start_paused = true)]
async fn partitions_on_a_silent_broker_are_shown_with_that_reason_beside_the_others() {
    let served = Served::new(Config::demo(2, 0));
    served.watch(2).await;
    *served.brokers.frozen.lock().unwrap() = Some("broker-2".to_owned());
    served.watch(30).await;
    let tab = served.text("screen/topic-traffic?topic=shop/orders/paid").await;
    let tab: Value = serde_json::from_str(&tab).unwrap();
    assert!(has_rows(&tab), "{tab}");
    says(&tab["data"]["blocks"][0], "could not be read.");
    says(&tab["data"]["blocks"][0], "did not answer");
    assert!(!tab.to_string().contains("Load it"), "{tab}");
}
