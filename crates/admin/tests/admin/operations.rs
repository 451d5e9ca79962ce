use crate::lab::{Lab, demo};
use pulsarscope_admin::BundleState;
use pulsarscope_admin::{Client, Cut, Operation, Report, Strategy};
use pulsarscope_core::internal::http::{Body, Method, Request, Response};
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_sim::{Config, Dialect, Health, LoadManager};
use serde_json::json;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

fn name(text: &str) -> NamespaceName {
    text.parse().unwrap()
}

fn broker(number: usize) -> String {
    demo().brokers[number - 1].clone()
}

async fn run(client: &Client, operation: &Operation) -> Report {
    client.run(&client.plan(operation).await.unwrap(), |_, _| ControlFlow::Continue(())).await
}

fn send(lab: &Lab, method: Method, url: String, body: &str) {
    let request = Request { body: Body::json(body), ..Request::new(method, url) };
    assert!(lab.simulator.handle(&request, 0).unwrap().is_success());
}

#[tokio::test(start_paused = true)]
async fn planning_changes_nothing() {
    let lab = Lab::new(demo());
    let (client, range) = (lab.client(), "0x00000000_0x10000000".parse::<BundleRange>().unwrap());
    let before = client.ownership(None).await.unwrap();
    for operation in [
        Operation::preload([name("shop/launch"), name("public/default")], Strategy::Spread)
            .loading_topics(),
        Operation::move_bundle(name("shop/orders"), range, &broker(6)),
        Operation::split(name("shop/orders"), range, Cut::Best),
        Operation::unload(name("shop/orders"), None),
        Operation::drain(&broker(2)),
        Operation::rebalance_load(9),
    ] {
        assert!(
            !client.plan(&operation).await.unwrap().summary().starts_with("Nothing"),
            "{operation:?}"
        );
    }
    assert!(
        lab.take_requests()
            .iter()
            .all(|request| matches!(request.method, Method::Get | Method::Options))
    );
    assert_eq!(client.ownership(None).await.unwrap(), before);
}

#[tokio::test(start_paused = true)]
async fn the_proposed_routes_are_used_where_they_exist_for_both_kinds_of_name() {
    for (dialect, namespace, prefix) in [
        (Dialect::Proposals, "shop/cold", Some("/admin/v2/namespaces/shop/cold")),
        (Dialect::Proposals, "shop/us-east/cold", Some("/admin/namespaces/shop/us-east/cold")),
        (Dialect::Stock, "shop/us-east/cold", None),
    ] {
        for (strategy, expected) in [
            (Strategy::Spread, "/0x00000000_0x40000000/lookup?authoritative=true"),
            (Strategy::Spread, "/0x00000000_0x40000000/lookup?loadTopicInBundle=true"),
            (Strategy::Authoritative, "/lookup?loadTopicInBundle=true&authoritative=true"),
        ] {
            let lab = Lab::new(Config { dialect, ..demo() });
            let version = if name(namespace).is_v1() { "" } else { "/v2" };
            send(
                &lab,
                Method::Put,
                format!("http://{}/admin{version}/namespaces/{namespace}", broker(1)),
                "",
            );
            let report = run(
                &lab.client(),
                &Operation::preload([name(namespace)], strategy).loading_topics(),
            )
            .await;
            assert!(report.is_complete() && report.bundles().len() == 4, "{report:?}");
            let puts: Vec<String> = lab
                .take_requests()
                .into_iter()
                .filter(|request| request.method == Method::Put)
                .map(|request| request.url)
                .collect();
            match prefix {
                Some(prefix) => assert!(
                    puts.iter().any(|url| url.ends_with(&format!("{prefix}{expected}"))),
                    "{puts:?}"
                ),
                None => assert_eq!(puts, [""; 0]),
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn idle_topics_that_could_be_deleted_are_counted_unless_deletion_is_off() {
    let lab = Lab::new(demo());
    let base = format!("http://{}/admin/v2", broker(1));
    send(&lab, Method::Put, format!("{base}/persistent/public/default/forgotten/partitions"), "3");
    let operation = Operation::preload([name("public/default")], Strategy::Spread).loading_topics();
    // my-topic is idle too, but has subscriptions.
    let summary = lab.client().plan(&operation).await.unwrap().summary();
    assert!(summary.contains("could let Pulsar delete 3 idle topics"), "{summary}");
    let off = json!({"deleteWhileInactive": false, "inactiveTopicDeleteMode": "delete_when_no_subscriptions"});
    send(
        &lab,
        Method::Post,
        format!("{base}/namespaces/public/default/inactiveTopicPolicies"),
        &off.to_string(),
    );
    assert!(!lab.client().plan(&operation).await.unwrap().summary().contains("delete"));
}

#[tokio::test(start_paused = true)]
async fn a_stopped_drain_says_what_is_left_and_a_second_run_does_it() {
    let client = Lab::new(demo()).client();
    let drain = Operation::drain(&broker(2));
    let plan = client.plan(&drain).await.unwrap();
    let start = tokio::time::Instant::now();
    let stopped = client
        .run(
            &plan,
            |done, _| if done < 4 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) },
        )
        .await;
    assert_eq!(
        start.elapsed().as_secs(),
        3,
        "one pause between each two moves, on the paused clock"
    );
    assert!(
        !stopped.is_complete()
            && stopped.departures()[0].ends_with("not tried, since the run was stopped.")
    );
    assert!(run(&client, &drain).await.is_complete());
    assert!(
        client.ownership(None).await.unwrap().iter().all(|bundle| bundle.owner != Some(broker(2)))
    );
}

#[tokio::test(start_paused = true)]
async fn a_drain_also_moves_what_arrives_meanwhile() {
    let lab = Lab::new(demo());
    let client = lab.client();
    let plan = client.plan(&Operation::drain(&broker(2))).await.unwrap();
    send(
        &lab,
        Method::Put,
        format!("http://{}/admin/v2/namespaces/shop/launch/lookup?authoritative=true", broker(2)),
        "",
    );
    let report = client.run(&plan, |_, _| ControlFlow::Continue(())).await;
    assert!(report.is_complete(), "{report:?}");
    let launch: Vec<_> =
        report.bundles().iter().filter(|bundle| bundle.namespace == name("shop/launch")).collect();
    assert!(launch.len() == 16 && launch.iter().all(|bundle| bundle.state == BundleState::Owned && bundle.owner != Some(broker(2))));
}

#[tokio::test(start_paused = true)]
async fn a_broker_that_falls_silent_is_not_called_drained() {
    let lab = Lab::new(demo());
    let client = lab.client();
    let plan = client.plan(&Operation::drain(&broker(6))).await.unwrap();
    lab.simulator.set_health(5, Health::Silent);
    assert!(!client.run(&plan, |_, _| ControlFlow::Continue(())).await.is_complete());
}

#[tokio::test(start_paused = true)]
async fn a_move_that_lands_elsewhere_is_tried_again_and_then_reported() {
    for (always, complete) in [(false, true), (true, false)] {
        let misdirected = AtomicBool::new(false);
        let lab = Lab::behind(demo(), move |request, cluster| {
            let hinted = request.url.contains("destinationBroker=broker-6")
                && (always || !misdirected.swap(true, Ordering::SeqCst));
            let url = if hinted {
                request.url.replace("=broker-6", "=broker-5")
            } else {
                request.url.clone()
            };
            cluster(&Request { url, ..request.clone() })
        });
        let client = lab.client();
        let bundles = client.ownership(Some(&name("shop/orders"))).await.unwrap();
        let range = bundles.iter().find(|bundle| bundle.owner == Some(broker(1))).unwrap().range;
        let report =
            run(&client, &Operation::move_bundle(name("shop/orders"), range, &broker(6))).await;
        assert_eq!(report.is_complete(), complete);
        assert_eq!(
            report.departures().iter().any(|departure| departure.contains("it is on broker-5")),
            !complete,
            "{report:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_split_that_pulsar_accepts_but_does_not_make_is_a_failure() {
    let lab = Lab::behind(demo(), |request, cluster| match request.url.contains("/split") {
        true => Some(pulsarscope_core::internal::http::Response::empty(204)),
        false => cluster(request),
    });
    let report = run(
        &lab.client(),
        &Operation::split(
            name("shop/orders"),
            "0x00000000_0x10000000".parse().unwrap(),
            Cut::Range,
        ),
    )
    .await;
    assert!(!report.is_complete() && report.departures()[0].contains("left the bundle whole"));
}

#[tokio::test(start_paused = true)]
async fn a_bundle_of_a_deleted_namespace_holds_no_drain_up() {
    // Only the bulk call shows such a bundle.
    let lab = Lab::behind(extensible(), |request, cluster| {
        let mut reply = cluster(request)?;
        if request.url.ends_with("/ownedNamespaces") && request.url.contains(&broker(2)) {
            let mut owned: serde_json::Value = serde_json::from_slice(&reply.body).unwrap();
            owned["shop/gone/0x00000000_0xffffffff"] = json!({"is_active": true});
            reply.body = owned.to_string().into_bytes();
        }
        Some(reply)
    });
    let client = lab.client();
    let plan = client.plan(&Operation::drain(&broker(2))).await.unwrap();
    let report = client.run(&plan, |_, _| ControlFlow::Continue(())).await;
    assert!(report.is_complete() && report.departures().is_empty(), "{:?}", report.departures());
    assert!(format!("{plan:?}").contains("shop/gone, which was deleted"));
}

#[tokio::test(start_paused = true)]
async fn a_half_deleted_namespace_is_refused_and_never_moved() {
    let lab = Lab::behind(demo(), |request, cluster| {
        let mut reply = cluster(request)?;
        if request.url.ends_with("/namespaces/shop/orders") {
            let mut policies: serde_json::Value = serde_json::from_slice(&reply.body).unwrap();
            policies["deleted"] = json!(true);
            reply.body = policies.to_string().into_bytes();
        }
        Some(reply)
    });
    let (client, orders) = (lab.client(), name("shop/orders"));
    let preload = Operation::preload([orders.clone()], Strategy::Spread);
    let refusal = client.plan(&preload).await.unwrap_err().to_string();
    assert!(refusal.contains("shop/orders is being deleted"), "{refusal}");
    let before = client.ownership(Some(&orders)).await.unwrap();
    assert!(run(&client, &Operation::drain(&broker(2))).await.is_complete());
    assert_eq!(client.ownership(Some(&orders)).await.unwrap(), before);
}

fn extensible() -> Config {
    Config { load_manager: LoadManager::Extensible, ..demo() }
}

#[tokio::test(start_paused = true)]
async fn a_preload_waits_for_a_stranded_bundle_but_not_for_ever() {
    for (failures, complete) in [(60, true), (usize::MAX, false)] {
        let asked = AtomicUsize::new(0);
        let lab = Lab::behind(extensible(), move |request, cluster| {
            let stranded = request.url.ends_with("shop/launch/0x00000000_0x10000000")
                && asked.fetch_add(1, Ordering::SeqCst) < failures;
            if stranded { Some(Response::empty(500)) } else { cluster(request) }
        });
        let preload = Operation::preload([name("shop/launch")], Strategy::Spread);
        let report = run(&lab.client(), &preload).await;
        assert_eq!(report.is_complete(), complete, "{:?}", report.departures());
    }
}

#[tokio::test(start_paused = true)]
async fn the_extensible_manager_is_given_no_bundle_once_a_broker_is_silent() {
    let lab = Lab::new(extensible());
    let client = lab.client();
    let preload = Operation::preload([name("shop/launch")], Strategy::Spread);
    let plan = client.plan(&preload).await.unwrap();
    lab.simulator.set_health(2, Health::Silent);
    lab.take_requests();
    assert!(!client.run(&plan, |_, _| ControlFlow::Continue(())).await.is_complete());
    let requests = lab.take_requests();
    let ping = format!("{}/admin/v2/brokers/ready", broker(3));
    let noticed = requests.iter().position(|request| request.url.ends_with(&ping)).unwrap();
    let changes = |requests: &[Request]| requests.iter().any(|one| one.method == Method::Put);
    assert!(changes(&requests[..noticed]) && !changes(&requests[noticed..]));
}
