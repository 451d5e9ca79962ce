//! The gateway over HTTP, in front of a simulated cluster.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

use pulsarscope_admin::Client;
use pulsarscope_admin::internal::call::Call;
use pulsarscope_admin::internal::connection::Connection;
use pulsarscope_admin::internal::console::Console;
use pulsarscope_admin::internal::console::views::Session;
use pulsarscope_admin::internal::native::HttpTransport;
use pulsarscope_admin::internal::routes::TABLE;
use pulsarscope_admin::internal::transport::InProcess;
use pulsarscope_core::internal::http::{Method, Request, split_origin};
use pulsarscope_gateway::{Asset, Gateway};
use pulsarscope_sim::{Config, Simulator};
use std::sync::{Arc, Mutex};

struct Running {
    url: String,
    http: reqwest::Client,
    /// What reached the brokers.
    reached: Arc<Mutex<Vec<Request>>>,
}

async fn start(read_only: bool) -> Running {
    let simulator = Simulator::new(Config::demo(3, 0), 0);
    let (service, reached) = (simulator.service_url(), Arc::new(Mutex::new(Vec::new())));
    let log = reached.clone();
    let answer = move |request: &Request, _| {
        log.lock().unwrap().push(request.clone());
        simulator.handle(request, 0)
    };
    let transport = InProcess { answer, clock: Arc::new(HttpTransport::new(None).unwrap()) };
    let client = Client::over(Connection::new(&service, Arc::new(transport)).unwrap());
    let assets =
        vec![Asset { path: "index.html", etag: "\"1\"", plain: b"plain", brotli: b"packed" }];
    let gateway = Gateway {
        desk: pulsarscope_screens::Desk::new(Console::new(
            client,
            Session { read_only, demo: false },
            Vec::new(),
        )),
        assets,
        any_host: false,
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(gateway.serve(listener, std::future::pending()));
    Running {
        url,
        http: reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap(),
        reached,
    }
}

impl Running {
    fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.http.request(method.as_str().parse().unwrap(), format!("{}{path}", self.url))
    }

    async fn send(&self, method: Method, path: &str) -> (u16, String) {
        let response = self.request(method, path).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }
}

#[tokio::test]
async fn read_only_lets_no_write_and_no_loading_through_on_any_route() {
    let gateway = start(true).await;
    let idle = "shop/launch/stock-alerts".parse().unwrap();
    for route in TABLE.iter() {
        let call =
            Call { arguments: vec!["us-east".to_owned(); 2], ..Call::on_topic(*route, &idle) };
        for call in [call.clone().flag("authoritative", true), call] {
            for prefix in [
                "",
                "/clusters/us-east",
                "/clusters/default/brokers/broker-2.us-east.example%3A8080",
            ] {
                let (status, body) =
                    gateway.send(route.method, &format!("{prefix}{}", call.path().unwrap())).await;
                assert_eq!(
                    status == 403 && body.contains("read-only"),
                    call.effects().writes || call.effects().loads,
                    "{call:?}"
                );
            }
        }
    }
    for request in gateway.reached.lock().unwrap().iter() {
        // A broker's own redirect to the owner that it chose carries `authoritative`.
        let target = split_origin(&request.url)
            .unwrap()
            .1
            .replace("authoritative=true", "authoritative=false");
        let effects = Call::parse(request.method, &target).unwrap().effects();
        assert!(
            matches!(request.method, Method::Get | Method::Options)
                && !effects.writes
                && !effects.loads,
            "{request:?}"
        );
    }
    assert_eq!(
        gateway.send(Method::Get, "/admin/v2/persistent/shop/orders/refunded/stats").await.0,
        200,
        "it is loaded already"
    );
}

#[tokio::test]
async fn otherwise_writes_are_forwarded_but_never_a_mask() {
    let gateway = start(false).await;
    let post = async |path: &str, body: &'static str| {
        gateway.request(Method::Post, path).body(body).send().await.unwrap().status()
    };
    assert_eq!(post("/admin/v2/persistent/shop/orders/paid/maxConsumers", "7").await, 204);
    assert_eq!(
        gateway.send(Method::Get, "/admin/v2/persistent/shop/orders/paid/maxConsumers").await,
        (200, "7".to_owned())
    );
    assert_eq!(
        post(
            "/admin/v2/namespaces/data/audit/offloadPolicies",
            r#"{"s3ManagedLedgerOffloadCredentialSecret":"<redacted>"}"#
        )
        .await,
        400
    );
    assert_eq!(gateway.send(Method::Post, "/admin/v2/brokers/shutdown").await.0, 404);
}

#[tokio::test]
async fn no_secret_leaves_the_gateway() {
    let gateway = start(false).await;
    for path in [
        "/admin/v2/brokers/configuration/runtime",
        "/clusters/us-east/brokers/broker-3.us-east.example:8080/admin/v2/brokers/configuration/runtime/",
        "/admin/v2/clusters/us-east",
        "/admin/v2/namespaces/data/audit",
        "/admin/v2/namespaces/data/audit/offloadPolicies",
        "/admin/v2/persistent/data/audit/access-log/offloadPolicies?applied=true",
    ] {
        let (status, body) = gateway.send(Method::Get, path).await;
        assert!(
            status == 200 && body.contains("<redacted>") && !body.contains("simulated-secret"),
            "{path}: {body}"
        );
    }
}

#[tokio::test]
async fn only_listed_brokers_and_this_cluster_are_reached() {
    let gateway = start(false).await;
    for path in [
        "/clusters/us-east/brokers/elsewhere.example:80/admin/v2/tenants",
        "/clusters/other/admin/v2/tenants",
    ] {
        assert_eq!(gateway.send(Method::Get, path).await.0, 404, "{path}");
    }
    assert!(
        gateway
            .reached
            .lock()
            .unwrap()
            .iter()
            .all(|request| !request.url.contains("elsewhere") && !request.url.contains("tenants"))
    );
}

#[tokio::test]
async fn other_sites_cannot_use_the_gateway() {
    let gateway = start(false).await;
    for (header, value, status) in [
        ("host", "rebound.example", 403),
        ("origin", "http://other.example", 403),
        ("sec-fetch-site", "same-site", 403),
        ("sec-fetch-site", "same-origin", 200),
        ("host", "localhost:1", 200),
    ] {
        for path in ["/admin/v2/tenants", "/api/v1/session"] {
            assert_eq!(
                gateway
                    .request(Method::Get, path)
                    .header(header, value)
                    .send()
                    .await
                    .unwrap()
                    .status(),
                status,
                "{header}: {value}"
            );
        }
    }
}

#[tokio::test]
async fn the_app_is_served_compressed_cached_and_under_a_policy() {
    let gateway = start(false).await;
    let page = gateway
        .request(Method::Get, "/?page=topics")
        .header("accept-encoding", "gzip, br")
        .send()
        .await
        .unwrap();
    assert!(
        page.headers()["content-security-policy"]
            .to_str()
            .unwrap()
            .contains("script-src 'self' 'wasm-unsafe-eval';")
    );
    assert_eq!(page.text().await.unwrap(), "packed");
    assert_eq!(
        gateway
            .request(Method::Get, "/")
            .header("if-none-match", "\"1\"")
            .send()
            .await
            .unwrap()
            .status(),
        304
    );
    assert_eq!(
        gateway.request(Method::Get, "/a/b?page=topics").send().await.unwrap().headers()["location"],
        "./../?page=topics"
    );
    assert_eq!(gateway.send(Method::Get, "/healthz").await.0, 200);
}
