use crate::lab::{Lab, carry_out, demo, serve, watch};
use pulsarscope_admin::{Client, ErrorKind, Wake};
use pulsarscope_client::call::Call;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::{ClusterOptions, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::{Body, Method, Response};
use pulsarscope_core::internal::policy::failover::Hazard;
use pulsarscope_core::internal::policy::replication::KEY;
use pulsarscope_core::policy::{NamespacePolicies, Settings, Source};
use pulsarscope_engine::Request;
use pulsarscope_engine::replication::{FailoverStatus, Mode, Sweep};
use pulsarscope_engine::request::Subscription;
use pulsarscope_sim::{Config, Dialect};
use pulsarscope_survey::SurveyFilter;
use serde_json::json;
use std::sync::Arc;

const THREE: [Option<bool>; 3] = [Some(true), Some(false), None];

fn stock() -> Config {
    Config { dialect: Dialect::Stock, ..demo() }
}

async fn is_replicated(client: &Client, topic: &TopicName, name: &str) -> bool {
    let status = client
        .value(&Target::Service, &Call::on_topic(routes::REPLICATED, topic).argument(name))
        .await
        .unwrap();
    status.as_object().unwrap().values().all(|on| *on == true)
}

/// A cluster with this broker level, kept by the broker or by us.
fn cluster(dialect: Dialect, default: Option<bool>) -> (Arc<Lab>, Client) {
    let own = default.filter(|_| dialect == Dialect::Proposals);
    let settings = own
        .map(|on| ("replicateSubscriptionState".to_owned(), on.to_string()))
        .into_iter()
        .collect();
    let lab = Lab::new(Config { dialect, settings, ..Config::empty(1) });
    let setup = ClusterOptions {
        replicate_subscription_state: default.filter(|_| own.is_none()),
        reconciles: None,
    };
    let client = Client::over(
        Connection::new(&lab.simulator.service_url(), lab.clone()).unwrap().with_setup(setup),
    );
    (lab, client)
}

#[tokio::test(start_paused = true)]
async fn all_81_combinations_hold_from_both_states_in_both_dialects() {
    let topic: TopicName = "orders".parse().unwrap();
    for (dialect, index, was) in [Dialect::Stock, Dialect::Proposals]
        .into_iter()
        .flat_map(|dialect| (0..162).map(move |n| (dialect, n / 2, n % 2 == 1)))
    {
        let [own, inherited, default, flag] = [1, 3, 9, 27].map(|place| THREE[index / place % 3]);
        let case = format!(
            "{dialect:?}: topic {own:?}, namespace {inherited:?}, broker {default:?}, flag {flag:?}, was {was}"
        );
        let (lab, client) = cluster(dialect, default);
        client.send(&Target::Service, &Call::on_topic(routes::CREATE_TOPIC, &topic)).await.unwrap();
        // The topic's false holds the other levels off until the starting state is made.
        client.set_topic_replicate_subscription_state(&topic, Some(false)).await.unwrap();
        lab.simulator.subscribe(&topic, "s", Some(was));
        client
            .set_namespace_replicate_subscription_state(topic.namespace(), inherited)
            .await
            .unwrap();
        assert_eq!(is_replicated(&client, &topic, "s").await, was, "{case}");
        client.set_topic_replicate_subscription_state(&topic, own).await.unwrap();
        lab.simulator.subscribe(&topic, "s", flag);

        let levels =
            [(own, Source::TopicLocal), (inherited, Source::Namespace), (default, Source::Broker)];
        let (forced, source) = levels
            .into_iter()
            .find_map(|(value, source)| Some((value?, source)))
            .unwrap_or((false, Source::System));
        let policy = client.settings(&topic, Wake::Never).await.unwrap().explain(KEY).unwrap();
        assert_eq!((policy.value(), policy.source()), (Some(&json!(forced)), source), "{case}");
        assert_eq!(
            is_replicated(&client, &topic, "s").await,
            forced || flag == Some(true) || was,
            "{case}"
        );

        let subscription = Subscription { topic: topic.clone(), name: "s".to_owned() };
        match carry_out(&client, Request::SetReplicated { subscription, on: false }).await {
            Ok(_) => assert!(!forced, "{case}"),
            Err(error) => assert!(
                forced && error.to_string().contains(&source.label().to_lowercase()),
                "{case}: {error}"
            ),
        }
        assert_eq!(is_replicated(&client, &topic, "s").await, forced, "{case}");
        client.set_topic_replicate_subscription_state(&topic, Some(true)).await.unwrap();
        assert!(is_replicated(&client, &topic, "s").await, "{case}");
    }
}

/// The first stored format. It must read like this in every later release.
#[test]
fn version_1_properties_are_read() {
    let policies = br#"{"bundles": {}, "properties": {
        "pulsarscope.v1.replicateSubscriptionState": "true",
        "pulsarscope.v1.replicateSubscriptionState.cmVxdcOqdGVzPz4": "false",
        "pulsarscope.v1.replicateSubscriptionState.eA": "perhaps"
    }}"#;
    let explain = |name: &str| {
        Settings::new(name.parse().unwrap())
            .with_namespace(NamespacePolicies::parse(policies).unwrap())
            .explain(KEY)
            .unwrap()
    };
    let seen = ["a/b/other", "a/b/requêtes?>-partition-3", "a/b/x"]
        .map(explain)
        .map(|policy| (policy.value().cloned(), policy.source()));
    assert_eq!(
        seen,
        [
            (Some(json!(true)), Source::Namespace),
            (Some(json!(false)), Source::TopicLocal),
            (None, Source::Unknown)
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_value_is_written_only_on_change_and_a_deleted_topics_is_reported() {
    let lab = Lab::new(stock());
    let (client, gone) = (lab.client(), "shop/search/gone".parse::<TopicName>().unwrap());
    let key = pulsarscope_core::internal::policy::replication::property(Some(&gone));
    client
        .send(
            &Target::Service,
            &Call::on_namespace(routes::MERGE_PROPERTIES, gone.namespace())
                .json(&json!({key: "true"})),
        )
        .await
        .unwrap();
    for writes in [1, 0] {
        lab.take_requests();
        client
            .set_namespace_replicate_subscription_state(gone.namespace(), Some(false))
            .await
            .unwrap();
        assert_eq!(
            lab.take_requests().iter().filter(|request| request.method != Method::Get).count(),
            writes
        );
    }
    let notes = async || {
        let all = Request::Reconcile { area: SurveyFilter::Cluster, wake: false };
        carry_out(&client, all).await.unwrap().details.tally.unwrap().notes.concat()
    };
    assert!(notes().await.contains("persistent://shop/search/gone, which no longer exists"));
    client.set_topic_replicate_subscription_state(&gone, None).await.unwrap();
    assert_eq!(notes().await, "");
    assert_eq!(
        client.set_topic_replicate_subscription_state(&gone, Some(true)).await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[tokio::test(start_paused = true)]
async fn the_properties_stay_under_their_limit() {
    let client = Lab::new(stock()).client();
    let topic: TopicName = "shop/search/queries".parse().unwrap();
    let many: serde_json::Map<_, _> = (0..5000)
        .map(|n| (format!("pulsarscope.v1.replicateSubscriptionState.{n:08}"), json!("false")))
        .collect();
    client
        .send(
            &Target::Service,
            &Call::on_namespace(routes::MERGE_PROPERTIES, topic.namespace()).json(&many.into()),
        )
        .await
        .unwrap();
    assert!(
        client
            .set_topic_replicate_subscription_state(&topic, Some(false))
            .await
            .unwrap_err()
            .to_string()
            .contains("256 KB")
    );
}

#[tokio::test(start_paused = true)]
async fn a_fork_without_delete_gets_null() {
    let lab = Lab::behind(demo(), |request, cluster| {
        if request.method == Method::Delete { Some(Response::empty(405)) } else { cluster(request) }
    });
    let (client, topic) = (lab.client(), "shop/search/queries".parse::<TopicName>().unwrap());
    for value in [Some(false), None] {
        client.set_topic_replicate_subscription_state(&topic, value).await.unwrap();
    }
    assert_eq!(
        client.settings(&topic, Wake::Never).await.unwrap().explain(KEY).unwrap().source(),
        Source::System
    );
}

#[tokio::test(start_paused = true)]
async fn readiness_tells_the_four_hazards_apart_and_loads_nothing() {
    let lab = Lab::behind(stock(), |request, cluster| {
        let mut reply = cluster(request)?;
        if request.url.starts_with("http://broker-4.") && request.url.ends_with("/runtime") {
            reply.body = String::from_utf8(reply.body)
                .unwrap()
                .replace(r#"Subscriptions":"true""#, r#"Subscriptions":"false""#)
                .into();
        }
        Some(reply)
    });
    let console = serve(lab.client());
    let (mut rows, mut checked, mut from) = (Vec::new(), 0, None::<String>);
    let sweep = Sweep {
        client: console.console.client(),
        surveyor: console.console.surveyor(),
        area: SurveyFilter::Cluster,
        mode: Mode::Look,
        wake: false,
    };
    let before = watch::<serde_json::Value>(&console, "topics?limit=1000").await.data["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["loaded"].clone())
        .collect::<Vec<_>>();
    loop {
        let batch = sweep.batch(from.as_deref()).await.unwrap();
        rows.extend(batch.rows);
        checked += batch.checked;
        let Some(next) = batch.next else { break };
        from = Some(next);
    }
    assert_eq!(checked, before.len());
    let of = |topic: &str, name: &str| {
        rows.iter().find(|row| {
            row.topic.local_name() == topic && row.subscription.as_deref() == Some(name)
        })
    };
    assert!(of("chargebacks", "ledger").unwrap().hazards.contains(&Hazard::ReplicatorDisconnected));
    assert!(
        of("queries", "ranking")
            .is_some_and(|row| row.hazards.contains(&Hazard::OneCluster) && !row.fixable)
    );
    assert!(
        of("shipped", "fulfilment")
            .is_some_and(|row| row.hazards == [Hazard::FeatureOff] && row.why.contains("broker-4"))
    );
    assert!(
        rows.iter().any(|row| row.hazards == [Hazard::NotMarked] && row.fixable)
            && rows.iter().any(|row| row.outlook == FailoverStatus::Survives)
    );
    assert!(of("queries", "reader-3f9c1a").is_none());
    assert!(rows.iter().any(
        |row| row.topic.local_name() == "waitlist" && row.outlook == FailoverStatus::Unchecked
    ));
    let after = watch::<serde_json::Value>(&console, "topics?limit=1000").await.data["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["loaded"].clone())
        .collect::<Vec<_>>();
    assert_eq!(after, before);
}

#[tokio::test(start_paused = true)]
async fn the_gateway_refuses_another_clients_switch_off_too() {
    let client = Lab::new(stock()).client();
    let console = serve(client.clone());
    let path = "/admin/v2/persistent/shop/orders/paid/subscription/fulfilment/replicatedSubscriptionStatus";
    let switch_off = async || {
        console.relay(Method::Post, path, Body::json("false")).await.map(|reply| reply.status)
    };
    assert_eq!(switch_off().await, Ok(204));
    client
        .set_namespace_replicate_subscription_state(&"shop/orders".parse().unwrap(), Some(true))
        .await
        .unwrap();
    assert_eq!(switch_off().await.unwrap_err().kind(), ErrorKind::Refused);
}
