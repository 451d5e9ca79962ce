use crate::rig::{Running, Setup, eventually, outcome, start};
use crate::roles::grant;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::Method;
use pulsarscope_gateway::Gateway;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const LIMIT: &str = "/admin/v2/namespaces/shop/search/maxConsumersPerTopic";

#[tokio::test]
async fn a_request_that_is_too_large_or_too_deep_is_refused_with_its_limit() {
    let gateway = start(false).await;
    for (body, message) in [("7".repeat((1 << 20) + 1), "1 MiB"), ("[".repeat(200), "128 deep")] {
        let (status, reply) = outcome(gateway.request(Method::Post, LIMIT).body(body)).await;
        assert!(status == 400 && reply.contains(message), "{reply}");
    }
    assert_eq!(gateway.take_calls(), []);
}

/// A write that the gateway has begun, and whose body has yet to come.
async fn half_sent(gateway: &Running) -> TcpStream {
    half_sent_with(gateway, "").await
}

pub async fn half_sent_with(gateway: &Running, headers: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&gateway.url["http://".len()..]).await.unwrap();
    stream.write_all(format!("POST {LIMIT} HTTP/1.1\r\nhost: localhost\r\n{headers}expect: 100-continue\r\ncontent-length: 1\r\n\r\n").as_bytes()).await.unwrap();
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
    stream
}

#[tokio::test]
async fn a_full_gateway_says_so_and_stays_alive() {
    let gateway = start(false).await;
    let mut held = Vec::new();
    for _ in 0..256 {
        held.push(half_sent(&gateway).await);
    }
    let (status, reply) = gateway.send(Method::Get, "/api/v1/session").await;
    assert!(status == 503 && reply.contains("256"), "{reply}");
    assert_eq!(gateway.send(Method::Get, "/healthz").await.0, 200);
}

#[tokio::test]
async fn a_write_under_way_outlasts_the_order_to_stop() {
    let (stop, stopped) = tokio::sync::oneshot::channel();
    let gateway =
        Setup::default().start_with(|gateway| gateway, async { stopped.await.unwrap() }).await;
    let mut stream = half_sent(&gateway).await;
    stop.send(()).unwrap();
    while TcpStream::connect(&gateway.url["http://".len()..]).await.is_ok() {
        tokio::task::yield_now().await;
    }
    stream.write_all(b"7").await.unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.unwrap();
    assert!(reply.starts_with("HTTP/1.1 204"), "{reply}");
}

#[tokio::test]
async fn a_gateway_is_ready_without_sign_in_until_it_is_told_to_stop() {
    let (stop, stopped) = tokio::sync::oneshot::channel();
    let setup = Setup { grants: vec![grant(Role::Viewer, None, false)], ..Setup::default() };
    let delayed = |gateway| Gateway { stop_delay: Duration::from_secs(60), ..gateway };
    let gateway = setup.start_with(delayed, async { stopped.await.unwrap() }).await;
    assert_eq!(gateway.send(Method::Get, "/readyz").await, (200, "ok\n".to_owned()));
    assert_eq!(gateway.take_calls(), []);
    stop.send(()).unwrap();
    eventually(async || gateway.send(Method::Get, "/readyz").await.0 == 503).await;
    assert_eq!(gateway.send(Method::Get, "/healthz").await.0, 200);
    assert_eq!(outcome(gateway.by(0, Method::Get, "/api/v1/session")).await.0, 200);
}
