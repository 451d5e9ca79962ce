use crate::lab::{Lab, demo};
use pulsarscope_admin::{ErrorKind, Wake};
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::{Standing, catalogue};
use pulsarscope_core::policy::{BrokerConfig, Source};
use serde_json::json;

#[tokio::test]
async fn the_broker_level_comes_from_the_owner() {
    let lab = Lab::new(demo());
    let readout = read_topic(
        &lab.client(),
        &"shop/orders/created".parse().unwrap(),
        Wake::Never,
        &Selection::default(),
    )
    .await
    .unwrap();
    let owner = format!("http://{}/", readout.owner.unwrap());
    assert_ne!(owner, lab.simulator.service_url() + "/");
    let requests = lab.take_requests();
    assert!(
        requests
            .iter()
            .filter(
                |request| request.url.ends_with("/runtime") || request.url.contains("/retention")
            )
            .all(|request| request.url.starts_with(&owner))
    );
    assert!(
        requests.len() < 82
            && requests.iter().all(|request| !request.url.contains("backlogQuotaMap?applied"))
    );
}

#[tokio::test]
async fn with_topic_policies_off_the_answer_is_still_certain() {
    let mut config = demo();
    config.settings.push(("topicLevelPoliciesEnabled".to_owned(), "false".to_owned()));
    let hide_configuration =
        Lab::behind(config.clone(), |request, cluster| match request.url.ends_with("/runtime") {
            true => Some(Response::json(401, r#"{"reason":"no"}"#)),
            false => cluster(request),
        });
    for (lab, topic) in
        [(Lab::new(config), "shop/launch/waitlist"), (hide_configuration, "shop/orders/created")]
    {
        let explanation = lab
            .client()
            .settings(&topic.parse().unwrap(), Wake::Never)
            .await
            .unwrap()
            .explain("replication-clusters")
            .unwrap();
        assert_eq!(
            (explanation.source(), explanation.levels[0].standing),
            (Source::Namespace, Standing::Absent)
        );
    }
}

#[tokio::test]
async fn a_file_fills_the_broker_level_only_when_it_cannot_be_read() {
    let selection = Selection {
        policy: catalogue::find("message-ttl").ok(),
        broker_fallback: BrokerConfig::parse(b"ttlDurationDefaultInSeconds=5").ok(),
    };
    for (forbidden, seconds) in [(true, 5), (false, 7200)] {
        let lab = Lab::behind(demo(), move |request, cluster| {
            match forbidden && request.url.ends_with("/runtime") {
                true => Some(Response::json(401, r#"{"reason":"no"}"#)),
                false => cluster(request),
            }
        });
        let readout = read_topic(
            &lab.client(),
            &"shop/orders/paid".parse().unwrap(),
            Wake::Never,
            &selection,
        )
        .await
        .unwrap();
        assert_eq!(
            (readout.settings.explain("message-ttl").unwrap().value(), readout.notes.len()),
            (Some(&json!(seconds)), usize::from(forbidden))
        );
    }
}

#[tokio::test]
async fn one_failed_read_makes_one_policy_unknown() {
    let lab = Lab::behind(demo(), |request, cluster| {
        match request.url.ends_with("/retention?isGlobal=true") {
            true => Some(Response::json(500, r#"{"reason":"cache not ready"}"#)),
            false => cluster(request),
        }
    });
    let all = lab
        .client()
        .settings(&"shop/orders/paid".parse().unwrap(), Wake::Never)
        .await
        .unwrap()
        .explain_all();
    let unknown: Vec<_> =
        all.iter().filter(|explanation| explanation.source() == Source::Unknown).collect();
    assert!(unknown.len() == 1 && unknown[0].sentence().contains("cache not ready"), "{unknown:?}");
}

#[tokio::test]
async fn what_does_not_exist_is_an_error() {
    let client = Lab::new(demo()).client();
    for (topic, cause) in
        [("shop/orders/missing", "not found"), ("shop/missing/t", "Namespace does not exist")]
    {
        let error = client.settings(&topic.parse().unwrap(), Wake::IfNeeded).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::NotFound && error.to_string().contains(cause),
            "{error}"
        );
    }
}
