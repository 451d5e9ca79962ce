use crate::rig::{Running, Setup, start};
use pulsarscope_client::native::HttpTransport;
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::snapshot::Snapshot;
use pulsarscope_gateway::Gateway;
use pulsarscope_screens::Screens;
use pulsarscope_service::snapshot::console;
use serde_json::Value;
use std::sync::Arc;

async fn take(gateway: &Running, query: &str) -> Snapshot {
    let file = gateway
        .request(Method::Get, &format!("/api/v1/snapshot?{query}"))
        .send()
        .await
        .unwrap()
        .bytes()
        .await
        .unwrap();
    pulsarscope_files::snapshot::read(&file).unwrap_or_else(|error| panic!("{error}: {file:?}"))
}

#[tokio::test]
async fn a_snapshot_wakes_nothing_holds_no_secret_and_shows_what_the_cluster_did() {
    let live = start(false).await;
    let taken = take(&live, "f.topics=data/audit/access-log%0Ashop/launch/stock-alerts").await;
    let idle = |call: &pulsarscope_client::call::Call| {
        call.namespace.as_ref().is_some_and(|name| name.as_str() == "shop/launch")
    };
    assert!(live.take_calls().iter().all(|call| !(call.effects().writes
        || call.effects().reveals
        || idle(call) && call.effects().assigns)));
    assert!(taken.replies.values().all(|reply| !reply.body.contains("simulated-secret")));

    let screens = Screens::new(console(taken, Arc::new(HttpTransport::new(None).unwrap())));
    let saved = Setup::default()
        .start_with(|_| Gateway::new(screens, Vec::new()), std::future::pending())
        .await;
    let data = async |gateway: &Running, question: &str| {
        serde_json::from_str::<Value>(
            &gateway.send(Method::Get, &format!("/api/v1/{question}")).await.1,
        )
        .unwrap()
    };
    let owners = async |gateway| {
        let bundles = data(gateway, "export/ownership-table?format=json").await;
        let bundles = bundles.as_array().unwrap().iter();
        bundles.map(|row| format!("{} {}", row["bundle"], row["owner"])).collect::<Vec<_>>()
    };
    assert_eq!(owners(&saved).await, owners(&live).await);
    assert_eq!(
        data(&saved, "topics").await["data"]["total"],
        data(&live, "topics").await["data"]["total"]
    );
    assert!(data(&saved, "status").await["status"]["viewer"]["snapshot"].is_string());
    let stalled = data(&saved, "screen/subscription?topic=shop/orders/paid&subscription=analytics")
        .await
        .to_string();
    assert!(stalled.contains("stalled"), "{stalled}");
    assert_eq!(
        saved.send(Method::Get, "/admin/v2/persistent/data/audit/access-log/retention").await.0,
        200
    );
    assert_eq!(
        saved.send(Method::Delete, "/admin/v2/persistent/data/audit/access-log/retention").await.0,
        403
    );
}

#[tokio::test]
async fn a_tenant_s_snapshot_names_no_other() {
    let taken = take(&start(false).await, "f.tenant=iot&f.inspect=0").await;
    let all = format!("{taken:?}");
    assert!(all.contains("iot/telemetry") && !all.contains("shop") && !all.contains("clicks"));
}
