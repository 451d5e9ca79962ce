//! Viewers with the same rights share a drawing for a moment.

use crate::jobs::by;
use crate::lab::{Lab, says};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::{Body, Method};
use pulsarscope_survey::SurveyFilter;
use std::time::Duration;
use tokio::time::sleep;

fn named(lab: &Lab, name: &str, role: Role, tenant: Option<&str>) -> Lab {
    let mut lab = by(lab, role, tenant);
    lab.caller.name = Some(name.to_owned());
    lab
}

async fn lists(lab: &Lab, topic: &str) -> bool {
    lab.screen("topics", &[("q", "fresh")]).await["data"].to_string().contains(topic)
}

/// Made behind the gateway's back, and then found by its survey.
async fn appears(lab: &Lab, topic: &str) {
    let topic = format!("public/default/{topic}").parse().unwrap();
    lab.send(Call::on_topic(routes::CREATE_TOPIC, &topic)).await;
    lab.screens.console.surveyor().renew(&SurveyFilter::Topic(topic)).await.unwrap();
}

async fn settled() -> Lab {
    let lab = Lab::of(None);
    lab.screens.console.await_topics().await;
    lab
}

#[tokio::test(start_paused = true)]
async fn a_drawing_is_shared_for_half_a_second_and_never_across_a_change() {
    let lab = settled().await;
    let [first, second] = ["first", "second"].map(|name| named(&lab, name, Role::Viewer, None));
    assert!(!lists(&first, "fresh-a").await);
    appears(&lab, "fresh-a").await;
    assert!(!lists(&second, "fresh-a").await, "it is the first viewer's drawing");
    sleep(Duration::from_millis(500)).await;
    assert!(lists(&second, "fresh-a").await);

    appears(&lab, "fresh-b").await;
    let path = "/admin/v2/namespaces/public/default/messageTTL";
    let reply = lab.screens.handle(lab.caller.clone(), Method::Post, path, Body::json("60")).await;
    assert!(reply.is_success());
    assert!(lists(&first, "fresh-b").await);
}

#[tokio::test(start_paused = true)]
async fn nobody_gets_the_drawing_or_the_name_of_someone_with_other_rights() {
    let lab = settled().await;
    let everywhere = named(&lab, "first", Role::Viewer, None);
    let (of_iot, other) = (
        named(&lab, "second", Role::Viewer, Some("iot")),
        named(&lab, "third", Role::Viewer, None),
    );
    for screen in ["overview", "namespaces", "subscriptions", "topics"] {
        says(&everywhere.screen(screen, &[]).await, "shop/");
        let limited = of_iot.screen(screen, &[]).await;
        assert!(!limited["data"].to_string().contains("shop/"), "{screen}: {limited}");
        assert_eq!(other.screen(screen, &[]).await["status"]["viewer"]["name"], "third");
    }
}
