//! No one request may hurt the rest.

use crate::rig::{Setup, call_of, outcome};
use crate::unwell::Served;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::transport::InProcess;
use pulsarscope_client::{Client, routes};
use pulsarscope_core::internal::http::{Body, Method, Request, Response, encode};
use pulsarscope_gateway::{Gateway, tls_acceptor};
use pulsarscope_protocol::views::Session;
use pulsarscope_screens::Screens;
use pulsarscope_service::ClusterService;
use pulsarscope_sim::Config;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

async fn posted(served: &Served, screen: &str, view: &str) -> String {
    let reply = served.send(Method::Post, &format!("/api/v1/screen/{screen}"), view).await;
    String::from_utf8(reply.body).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_costly_selector_is_refused_with_its_limit() {
    let served = Served::new(Config::demo(3, 0));
    for (selector, said) in [
        ("()".repeat(1000), "limit of 64 groups"),
        ("((.?){200}){200}x".to_owned(), "limit of about 8,000 parts"),
        ("a".repeat(4001), "limit of 4,000 characters"),
        ("()".repeat(20_000), "limit of 16 KiB"),
        ("(ana|x){1,3}lytics".to_owned(), "Matches"),
    ] {
        let view = format!("topic=shop/orders/paid&subscription={}", encode(&selector));
        let screen = posted(&served, "unload", &view).await;
        assert!(screen.contains(said), "{said}: {screen:.2000}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_view_past_a_limit_is_refused_with_it() {
    let served = Served::new(Config::demo(3, 0));
    for (screen, view, said) in [
        ("topics", format!("q={}", "a+".repeat(400_000)), "limit of 20 words"),
        ("topics", format!("q={}", "a/".repeat(501)), "limit of 1,000 characters"),
        ("topics", "a=b&".repeat(201), "limit of 200 parameters"),
        ("activity", format!("f.x={}", "x".repeat(20_000)), "limit of 16 KiB"),
        ("task", format!("{}=1", "f.".repeat(10_000)), "limit of 16 KiB"),
        ("snapshot", format!("f.topics={}", "%0A".repeat(20_000)), "Save the snapshot"),
        ("topics", format!("q={}", "paid+".repeat(20)), "shop/orders/"),
    ] {
        let reply = posted(&served, screen, &view).await;
        assert!(reply.contains(said), "{said}: {reply:.2000}");
    }
    for question in ["find?", "topics?", "picture?", "export/topics?format=csv&"] {
        let reply = served.text(&format!("{question}q={}", "a+".repeat(21))).await;
        assert!(reply.contains("limit of 20 words"), "{question}");
    }
}

#[test]
fn a_file_of_credentials_past_its_limit_is_refused_with_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(5 << 20).unwrap();
    let tls = pulsarscope_core::internal::login::Tls {
        ca_file: Some(file.path().to_owned()),
        ..Default::default()
    };
    for error in [
        HttpTransport::new(Some(file.path())).err().unwrap().to_string(),
        pulsarscope_client::native::http_client(&tls, false).unwrap_err().to_string(),
        tls_acceptor(file.path(), file.path()).err().unwrap(),
    ] {
        assert!(error.contains("over the limit of 4 MiB"), "{error}");
    }
}

fn desk_over(
    answer: impl Fn(&Request, u64) -> Option<Response> + Send + Sync + 'static,
) -> Screens {
    let clock = Arc::new(HttpTransport::new(None).unwrap());
    let connection =
        Connection::new("http://broker.example:8080", Arc::new(InProcess { answer, clock }));
    Screens::new(ClusterService::new(
        Client::over(connection.unwrap()),
        Session::default(),
        Vec::new(),
    ))
}

/// This runtime has one thread, and the first request keeps whichever thread it is on.
#[tokio::test]
async fn a_request_that_keeps_its_thread_busy_holds_up_no_other() {
    let (begun, mut has_begun) = tokio::sync::mpsc::unbounded_channel();
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let screens = desk_over(move |_, _| {
        begun.send(()).unwrap();
        let others_were_answered = released.lock().unwrap().recv_timeout(Duration::from_secs(60));
        Some(Response::json(200, others_were_answered.is_ok().to_string()))
    });
    let gateway = Setup::default()
        .start_with(|_| Gateway::new(screens, Vec::new()), std::future::pending())
        .await;
    let busy = tokio::spawn(outcome(gateway.request(Method::Get, "/admin/v2/tenants")));
    has_begun.recv().await;
    for path in ["/healthz", "/api/v1/session"] {
        assert_eq!(gateway.send(Method::Get, path).await.0, 200);
    }
    release.send(()).unwrap();
    assert_eq!(busy.await.unwrap().1, "true");
}

/// With a pass over all namespaces for each tenant, this would be 300 million comparisons.
#[tokio::test(start_paused = true)]
async fn ten_thousand_tenants_each_have_their_own_counts() {
    let screens = desk_over(|request, _| {
        let call = call_of(request);
        let reply = match call.route {
            routes::TENANTS => (0..10_000).map(|number| format!("t{number}")).collect(),
            routes::NAMESPACES if call.arguments == ["t1"] => json!(["t1/a", "t1/b"]),
            routes::NAMESPACES => json!([format!("{}/a", call.arguments[0])]),
            routes::PERSISTENT_TOPICS => json!([format!("persistent://{}/x", call.namespace?)]),
            routes::CLUSTERS => json!(["only"]),
            _ => json!([]),
        };
        Some(Response::json(200, reply.to_string()))
    });
    let caller = pulsarscope_service::guard::Caller::anonymous(false);
    let file = tokio::select! {
        file = screens.handle(caller, Method::Get, "/api/v1/export/tenants?format=json", Body::Empty) => file,
        () = screens.run() => panic!("the survey ended"),
    };
    let rows: Vec<Value> = serde_json::from_slice(&file.body).unwrap();
    assert_eq!(rows.len(), 10_000);
    for row in rows {
        let expected = if row["tenant"] == "t1" { 2 } else { 1 };
        assert_eq!(
            (&row["namespaces"], &row["topics"]),
            (&json!(expected), &json!(expected)),
            "{row}"
        );
    }
}
