//! `ownedNamespaces` can hang a broker that is taking bundles, so owners are found without it.

use crate::lab::{Lab, demo, proxy, serve, watch};
use pulsarscope_admin::{BundleOwnership, BundleState, Client, Operation, Strategy};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::transport::Transport;
use pulsarscope_client::{Target, routes};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::http::{Body, Method, Request, Response, split_origin};
use pulsarscope_protocol::views::{Answer, Map, Picture};
use pulsarscope_service::ClusterService;
use pulsarscope_service::guard::Guard;
use pulsarscope_sim::{Config, Health, LoadManager};
use serde_json::json;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::sleep;

fn calls(lab: &Lab, route: routes::Route) -> usize {
    let call = |request: &Request| Call::parse(request.method, split_origin(&request.url)?.1).ok();
    lab.take_requests().iter().filter_map(call).filter(|call| call.route == route).count()
}

fn bulk_calls(lab: &Lab) -> usize {
    calls(lab, routes::OWNED_BUNDLES)
}

fn count(map: &Map, state: BundleState) -> usize {
    let bundles = map.namespaces.iter().flat_map(|strip| &strip.bundles);
    bundles.filter(|bundle| json!(bundle.state) == json!(state)).count()
}

fn in_bulk(lab: &Arc<Lab>) -> Client {
    let connection = Connection::new(&lab.simulator.service_url(), lab.clone()).unwrap();
    Client::over(connection.with_owners_in_bulk())
}

async fn complete(client: &Client, operation: Operation) {
    let plan = client.plan(&operation.paced(Duration::ZERO)).await.unwrap();
    let report = client.run(&plan, |_, _| ControlFlow::Continue(())).await;
    assert!(report.is_complete(), "{:?}", report.departures());
}

fn orders() -> NamespaceName {
    "shop/orders".parse().unwrap()
}

#[tokio::test(start_paused = true)]
async fn by_default_nothing_makes_the_bulk_call() {
    let lab = Lab::new(demo());
    let expected = in_bulk(&lab).ownership(None).await.unwrap();
    assert_eq!(bulk_calls(&lab), Config::DEMO_BROKERS);

    for client in [lab.client(), lab.client().with_owners_by_bundle()] {
        assert!(client.ownership(None).await.unwrap() == expected);
    }
    let client = lab.client();
    complete(&client, Operation::unload(orders(), None)).await;
    complete(&client, Operation::drain("broker-2")).await;
    let console = serve(lab.client());
    let map = watch::<Map>(&console, "map").await;
    assert_eq!((map.data.brokers[1].bundles, map.status.gaps), (0, Vec::new()));
    let relayed = "/admin/v2/brokers/us-east/broker-1.us-east.example:8080/ownedNamespaces";
    let refusal = console.relay(Method::Get, relayed, Body::Empty).await.unwrap_err();
    assert!(refusal.to_string().contains("can deadlock a broker"), "{refusal}");
    // Looking for a silent broker's address must not make it either.
    lab.simulator.set_health(3, Health::Silent);
    lab.client().ownership(None).await.unwrap();
    assert_eq!(bulk_calls(&lab), 0);
}

#[tokio::test(start_paused = true)]
async fn the_bulk_call_is_made_only_if_it_is_safe_on_every_broker() {
    // The brokers from `upgraded` on run a version that can deadlock.
    for (upgraded, is_safe) in [(7, true), (4, false)] {
        let lab = Lab::behind(demo(), move |request, cluster| {
            let is_old = (1..upgraded).any(|old| request.url.contains(&format!("//broker-{old}.")));
            match request.url.ends_with("/brokers/version") && is_old {
                true => Some(Response::json(200, "2.10.4")),
                false => cluster(request),
            }
        });
        let map = watch::<Map>(&serve(lab.client()), "map").await.data;
        assert_eq!((bulk_calls(&lab) > 0, count(&map, BundleState::Unknown)), (is_safe, 0));
    }
    let lab = Lab::new(Config { load_manager: LoadManager::Extensible, ..demo() });
    watch::<Map>(&serve(lab.client()), "map").await;
    assert_eq!(calls(&lab, routes::BUNDLE_TOPICS), 0);
    lab.client().with_owners_by_bundle().ownership(None).await.unwrap();
    assert_eq!(bulk_calls(&lab), 0);
}

#[tokio::test(start_paused = true)]
async fn behind_a_proxy_the_bulk_call_comes_with_a_warning_and_waits_after_our_own_unload() {
    let lab = proxy(demo());
    let client = lab.client_at("http://proxy:8080");
    let map = watch::<Map>(&serve(client.clone()), "map").await;
    assert_eq!(count(&map.data, BundleState::Unknown), 0);
    assert!(map.status.gaps[0].what.contains("can deadlock"), "{:?}", map.status.gaps);

    let unload = Call::on_namespace(routes::UNLOAD_NAMESPACE, &orders());
    client.send(&Target::Service, &unload).await.unwrap();
    lab.take_requests();
    let reading = tokio::spawn(async move { client.ownership(Some(&orders())).await.unwrap() });
    sleep(Duration::from_millis(9900)).await;
    assert_eq!(bulk_calls(&lab), 0);
    assert!(reading.await.unwrap().iter().all(|bundle| bundle.state != BundleState::Unknown));

    sleep(Duration::from_secs(20)).await;
    lab.take_requests();
    let careful = lab.client_at("http://proxy:8080").with_owners_by_bundle();
    let bundles = careful.ownership(None).await.unwrap();
    assert!(bundles.iter().all(|bundle| bundle.state == BundleState::Unknown));
    assert_eq!(bulk_calls(&lab), 0);
}

#[tokio::test(start_paused = true)]
async fn on_request_the_bulk_call_is_made_except_while_bundles_move() {
    let lab = Lab::new(demo());
    let console = serve(in_bulk(&lab));
    let before = watch::<Map>(&console, "map").await;
    assert!(bulk_calls(&lab) > 0);

    let preload = Operation::preload(["shop/launch".parse().unwrap()], Strategy::Spread);
    complete(&lab.client(), preload).await;
    lab.take_requests();
    let after = watch::<Map>(&console, "map").await;
    // Only the round that shows the changes, of four.
    assert!(bulk_calls(&lab) <= Config::DEMO_BROKERS);
    assert!(count(&after.data, BundleState::Owned) > count(&before.data, BundleState::Owned));

    for is_ours in [true, false] {
        watch::<Map>(&console, "map").await;
        watch::<Map>(&console, "map").await;
        assert!(bulk_calls(&lab) > 0);
        if is_ours {
            let unload = "/admin/v2/namespaces/shop/orders/unload";
            console.relay(Method::Put, unload, Body::Empty).await.unwrap();
        } else {
            lab.simulator.set_health(1, Health::Gone);
        }
        lab.take_requests();
        let during = watch::<Map>(&console, "map").await;
        assert_eq!((bulk_calls(&lab), count(&during.data, BundleState::Unknown)), (0, 0));
    }
}

async fn strip(console: &Guard, question: &str) -> Vec<Option<String>> {
    let json = console.answer(question).await.unwrap();
    let map = serde_json::from_slice::<Answer<Picture>>(&json).unwrap().data.map;
    let strip = map.namespaces.iter().find(|strip| strip.name == orders()).unwrap();
    strip.bundles.iter().map(|own| Some(map.brokers[own.broker?].name.id.clone())).collect()
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_bundles_cost_fifty_questions_a_second_and_a_move_in_view_shows_in_five() {
    let mut config = Config::demo(6, 0);
    config.settings.push(("statsUpdateFrequencyInSecs".to_owned(), "60".to_owned()));
    let lab = Lab::new(config);
    let other = lab.client();
    for index in 0..100 {
        let name = format!("data/cold-{index}").parse().unwrap();
        let create = Call::on_namespace(routes::CREATE_NAMESPACE, &name);
        let create = create.json(&json!({"bundles": {"numBundles": 100}}));
        other.send(&Target::Service, &create).await.unwrap();
    }
    let expected = in_bulk(&lab).ownership(Some(&orders())).await.unwrap();
    lab.take_requests();
    let console = serve(lab.client());
    // What the reports name is known before it is asked about.
    let first = strip(&console, "picture?q=shop/orders").await;
    assert!(first.iter().flatten().count() >= 10, "{first:?}");
    let status = console.status();
    assert!(status.gaps.iter().any(|gap| gap.what.contains("still to be asked")), "{status:?}");

    let mut busiest = 0;
    let views = ["picture?q=shop/orders", "picture?pin=shop/orders/paid"];
    let served = expected.iter().enumerate().filter(|(_, bundle)| bundle.owner.is_some());
    for ((index, bundle), view) in served.take(6).zip(views.iter().cycle()) {
        let BundleOwnership { range, owner, .. } = bundle;
        strip(&console, view).await;
        let brokers = Api(&other).brokers().await.unwrap();
        let to = brokers.iter().find(|id| Some(*id) != owner.as_ref()).unwrap();
        let unload = Call::on_namespace(routes::UNLOAD_BUNDLE, &orders()).argument(range);
        other.send(&Target::Service, &unload.parameter("destinationBroker", to)).await.unwrap();
        Api(&other)
            .lookup(&pulsarscope_core::internal::probe::within(&orders(), *range))
            .await
            .unwrap();
        // The page itself asks every 2 s, which leaves three.
        let moved_at = lab.now();
        for _ in 0..3 {
            sleep(Duration::from_secs(1)).await;
            busiest = busiest.max(calls(&lab, routes::BUNDLE_TOPICS));
        }
        assert_eq!(strip(&console, view).await[index].as_ref(), Some(to), "{view} at {moved_at}");
    }
    assert!((40..=50).contains(&busiest), "{busiest} in one second");
}

#[tokio::test(start_paused = true)]
async fn a_namespace_of_other_clusters_is_unowned_here() {
    let lab = Lab::behind(demo(), |request, cluster| {
        if request.url.contains("/non-persistent/shop/launch/0x") {
            return Some(Response::json(
                412,
                r#"{"reason":"Namespace missing local cluster name"}"#,
            ));
        }
        let mut reply = cluster(request)?;
        if request.url.ends_with("/namespaces/shop/launch") {
            let mut policies: serde_json::Value = serde_json::from_slice(&reply.body).unwrap();
            policies["replication_clusters"] = json!(["eu-west"]);
            reply.body = policies.to_string().into_bytes();
        }
        Some(reply)
    });
    let bundles = lab.client().ownership(Some(&"shop/launch".parse().unwrap())).await.unwrap();
    assert_eq!(bundles.iter().filter(|bundle| bundle.state == BundleState::Unowned).count(), 16);
}

#[tokio::test(start_paused = true)]
async fn a_bundle_that_cannot_be_asked_about_keeps_a_drain_from_being_called_safe() {
    let lab = Lab::behind(demo(), |request, cluster| {
        match request.url.ends_with("/non-persistent/shop/launch/0x00000000_0x10000000") {
            true => Some(Response::json(500, r#"{"reason":"the metadata store failed"}"#)),
            false => cluster(request),
        }
    });
    let client = lab.client();
    let plan = client.plan(&Operation::drain("broker-2").paced(Duration::ZERO)).await.unwrap();
    assert!(!client.run(&plan, |_, _| ControlFlow::Continue(())).await.is_complete());
    let gaps = watch::<Map>(&serve(client), "map").await.status.gaps;
    assert_eq!(gaps[0].what, "Some owners in shop/launch are unknown or old.");
}

#[tokio::test(start_paused = true)]
async fn with_no_viewer_the_call_is_never_made_and_no_owner_is_made_up() {
    let (proxied, direct) =
        (proxy(demo()), Lab::behind(demo(), |request, cluster| cluster(request)));
    let in_bulk = Connection::new(&direct.simulator.service_url(), direct.clone())
        .unwrap()
        .with_owners_in_bulk();
    for (lab, client, has_map) in [
        (&proxied, proxied.client_at("http://proxy:8080"), false),
        (&direct, Client::over(in_bulk), true),
    ] {
        let mut console = ClusterService::new((*client).clone(), Default::default(), Vec::new());
        console.recorder.keeps_watch = true;
        let night = async {
            sleep(Duration::from_secs(100)).await;
            lab.simulator.set_health(1, pulsarscope_sim::Health::Gone);
            sleep(Duration::from_secs(100)).await;
        };
        tokio::select! { () = console.run() => {}, () = night => {} }
        assert_eq!(bulk_calls(lab), 0);
        let history = &console.recorder.history;
        assert_eq!(history.begins_at().is_some(), has_map);
        assert_eq!(history.events(0..u64::MAX, 99, Some).all[0].headline(), "broker-2 left");
    }
}
