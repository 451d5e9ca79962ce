//! Routes that take an upload, or whose reply is passed on as it arrives.

use crate::rig::{Running, Setup, outcome};
use crate::roles::grant;
use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::HeaderMap;
use axum::routing::post;
use futures_util::stream::{StreamExt, once};
use pulsarscope_client::Client;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::routes::{self, ApiRoot, Route};
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::Method;
use pulsarscope_gateway::Gateway;
use pulsarscope_protocol::views::Session;
use pulsarscope_screens::Screens;
use pulsarscope_service::ClusterService;
use std::sync::Arc;
use tokio::sync::Notify;

const PATH: &str = "/admin/v3/files/shop/orders";
const MULTIPART: &str = "multipart/form-data; boundary=edge";
const ADMIN: usize = 0;
const VIEWER: usize = 1;

/// Its broker tells what it was sent, and holds the end of a download back until it is notified.
async fn start() -> (Running, Arc<Notify>) {
    let go_on = Arc::new(Notify::new());
    let held = go_on.clone();
    let take = async |headers: HeaderMap, body: Bytes| {
        let sum: u64 = body.iter().map(|byte| u64::from(*byte)).sum();
        format!("{} {} {sum}", headers["content-type"].to_str().unwrap(), body.len())
    };
    let give = move || {
        let held = held.clone();
        let end = once(async move {
            held.notified().await;
            "end"
        });
        let parts = once(async { "start" }).chain(end).map(Ok::<_, String>);
        async { Body::from_stream(parts) }
    };
    let broker = axum::Router::new().route(PATH, post(take).get(give));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, broker.layer(DefaultBodyLimit::disable())).into_future());

    let connection = Connection::new(&url, Arc::new(HttpTransport::new(None).unwrap())).unwrap();
    let mut service = ClusterService::new(Client::over(connection), Session::default(), Vec::new());
    let own = |like: Route| Route { api: ApiRoot::AdminV3, pattern: "files/{namespace}", ..like };
    service.routes.extend([
        Route {
            method: Method::Post,
            upload_limit: Some(24 << 20),
            ..own(routes::MERGE_PROPERTIES)
        },
        Route { streams: true, redact: false, ..own(routes::NAMESPACE_PROPERTIES) },
    ]);
    let grants = vec![grant(Role::Admin, None, true), grant(Role::Viewer, None, true)];
    let ours = |gateway| Gateway { clusters: vec![Screens::new(service)], ..gateway };
    (Setup { grants, ..Setup::default() }.start_with(ours, std::future::pending()).await, go_on)
}

#[tokio::test]
async fn a_multipart_body_of_20_mb_arrives_whole_and_is_audited_by_its_size() {
    let (gateway, _) = start().await;
    let mut body = b"--edge\r\ncontent-disposition: form-data; name=\"file\"\r\n\r\n".to_vec();
    body.extend((0..20_000_000_u32).map(|index| (index % 251) as u8));
    body.extend(b"\r\n--edge--\r\n");
    let sum: u64 = body.iter().map(|byte| u64::from(*byte)).sum();
    let upload = gateway.by(ADMIN, Method::Post, PATH).header("content-type", MULTIPART);
    let wanted = format!("{MULTIPART} {} {sum}", body.len());
    assert_eq!(outcome(upload.body(body.clone())).await, (200, wanted));
    let audit = outcome(gateway.by(ADMIN, Method::Get, "/api/v1/audit")).await.1;
    assert!(audit.contains(&format!("({} bytes)", body.len())), "{audit}");
}

#[tokio::test]
async fn only_an_upload_s_route_takes_more_than_1_mib_and_only_from_who_may_use_it() {
    let (gateway, _) = start().await;
    let json = "/admin/v2/namespaces/shop/orders/messageTTL";
    for (token, path) in [(VIEWER, PATH), (ADMIN, json)] {
        let request = gateway.by(token, Method::Post, path).body(vec![b' '; (1 << 20) + 1]);
        let (status, reason) = outcome(request).await;
        assert!(status == 400 && reason.contains("limit of 1 MiB"), "{path}: {reason}");
    }
}

#[tokio::test]
async fn a_streamed_reply_is_read_before_its_end() {
    let (gateway, go_on) = start().await;
    let mut reply = gateway.by(VIEWER, Method::Get, PATH).send().await.unwrap();
    assert_eq!(reply.chunk().await.unwrap().unwrap(), "start");
    go_on.notify_one();
    assert_eq!(reply.text().await.unwrap(), "end");
}
