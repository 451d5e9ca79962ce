//! `ownedNamespaces` can hang a broker that is taking bundles, so it must not be called then.

use crate::lab::{Lab, demo, serve, watch};
use pulsarscope_admin::internal::console::views::Map;
use pulsarscope_admin::{BundleState, Operation, Strategy};
use pulsarscope_core::internal::http::Method;
use pulsarscope_sim::{Config, Health, LoadManager};
use std::ops::ControlFlow;
use std::time::Duration;

fn bulk_calls(lab: &Lab) -> usize {
    lab.take_requests().iter().filter(|request| request.url.ends_with("/ownedNamespaces")).count()
}

fn owned(map: &Map) -> usize {
    let bundles = map.namespaces.iter().flat_map(|strip| &strip.bundles);
    bundles.filter(|bundle| bundle.state == BundleState::Owned).count()
}

#[tokio::test(start_paused = true)]
async fn after_a_broker_leaves_the_map_is_read_by_bundle_until_the_cluster_settles() {
    let lab = Lab::new(demo());
    let console = serve(lab.client());
    watch::<Map>(&console, "map").await;
    assert!(bulk_calls(&lab) > 0);

    lab.simulator.set_health(1, Health::Gone);
    let during = watch::<Map>(&console, "map").await;
    assert_eq!(bulk_calls(&lab), 0);
    assert!(during.status.age_ms.unwrap() <= 4000, "{:?}", during.status);

    watch::<Map>(&console, "map").await;
    let after = watch::<Map>(&console, "map").await;
    assert!(bulk_calls(&lab) > 0);
    assert_eq!(owned(&during.data), owned(&after.data));
}

#[tokio::test(start_paused = true)]
async fn an_unload_through_the_gateway_stops_bulk_calls_where_they_are_unsafe() {
    for load_manager in [LoadManager::Modular, LoadManager::Extensible] {
        let lab = Lab::new(Config { load_manager, ..demo() });
        let console = serve(lab.client());
        watch::<Map>(&console, "map").await;
        let unload = "/admin/v2/namespaces/shop/orders/unload";
        console.relay(Method::Put, unload, Vec::new()).await.unwrap();
        lab.take_requests();
        watch::<Map>(&console, "map").await;
        assert_eq!(bulk_calls(&lab) > 0, load_manager == LoadManager::Extensible);
    }
}

#[tokio::test(start_paused = true)]
async fn changes_made_elsewhere_stop_bulk_calls_once_they_show() {
    let lab = Lab::new(demo());
    let (console, other) = (serve(lab.client()), lab.client());
    let before = watch::<Map>(&console, "map").await;
    let preload = Operation::preload(["shop/launch".parse().unwrap()], Strategy::Spread);
    other.run(&other.plan(&preload).await.unwrap(), |_, _| ControlFlow::Continue(())).await;
    lab.take_requests();
    let after = watch::<Map>(&console, "map").await;
    // Only the round that shows the changes, of four.
    assert!(bulk_calls(&lab) <= Config::DEMO_BROKERS);
    assert!(owned(&after.data) > owned(&before.data));
}

#[tokio::test(start_paused = true)]
async fn on_request_no_bulk_call_is_ever_made() {
    let lab = Lab::new(demo());
    let in_bulk = lab.client().ownership(None).await.unwrap();
    lab.take_requests();
    let careful = lab.client().with_owners_by_bundle();
    assert!(careful.ownership(None).await.unwrap() == in_bulk);
    let drain = Operation::drain("broker-2").paced(Duration::ZERO);
    let plan = careful.plan(&drain).await.unwrap();
    assert!(careful.run(&plan, |_, _| ControlFlow::Continue(())).await.is_complete());
    let map = watch::<Map>(&serve(careful), "map").await;
    assert_eq!((map.data.brokers[1].bundles, map.status.gaps), (0, Vec::new()));
    assert_eq!(bulk_calls(&lab), 0);
}
