use crate::rig::{Setup, of_its_kind, outcome, start};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::TABLE;
use pulsarscope_core::internal::http::{Method, split_origin};
use pulsarscope_gateway::Site;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

#[tokio::test]
async fn read_only_lets_no_write_and_no_loading_through_on_any_route() {
    let gateway = start(true).await;
    for route in TABLE.iter() {
        let idle = of_its_kind(route, "shop/launch/stock-alerts");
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
                    call.effects().writes || call.effects().loads || call.effects().reveals,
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

#[tokio::test]
async fn each_cluster_has_the_app_and_the_api_under_its_name_and_under_a_sub_path() {
    let site = Site { public_url: Some("https://ops.example/pulsar/".to_owned()), any_host: false };
    let gateway = Setup { site, ..Setup::default() }.start().await;
    for root in ["", "/pulsar"] {
        let get = async |path: &str| {
            outcome(
                gateway
                    .request(Method::Get, &format!("{root}{path}"))
                    .header("host", "ops.example"),
            )
            .await
        };
        assert!(get("/admin/v2/tenants").await.1.contains("shop"));
        assert_eq!(get("/clusters/lab/admin/v2/tenants").await.1, r#"["public","pulsar"]"#);
        assert_eq!(get("/clusters/lab/").await.1, "plain");
        assert!(get("/clusters/lab/api/v1/status").await.1.contains(r#""brokers":1"#));
        assert_eq!(
            get("/clusters/lab/brokers/broker-2.us-east.example:8080/admin/v2/tenants").await.0,
            404,
            "it is the other cluster's"
        );
    }
    assert_eq!(
        gateway.request(Method::Get, "/pulsar?page=topics").send().await.unwrap().headers()["location"],
        "./pulsar/?page=topics"
    );
    assert_eq!(
        outcome(gateway.request(Method::Get, "/").header("host", "other.example")).await.0,
        403
    );
}

/// Sent raw, since an HTTP client would tidy these paths.
#[tokio::test]
async fn a_tenant_s_operator_cannot_spell_a_way_out() {
    let grant = crate::roles::grant(
        pulsarscope_core::internal::access::Role::Operator,
        Some("shop"),
        false,
    );
    let gateway = Setup { grants: vec![grant], ..Setup::default() }.start().await;
    for line in [
        "POST /admin/v2/namespaces/shop/orders/../../iot/commands/maxConsumersPerTopic",
        "POST /admin/v2/namespaces/shop/%2e%2e/maxConsumersPerTopic",
        "POST /admin/v2/namespaces/shop/orders%2F..%2F..%2Fiot%2Fcommands/maxConsumersPerTopic",
        "POST /admin/v2/namespaces/shop;x/orders/maxConsumersPerTopic",
        "POST //admin/v2/namespaces/iot/commands/maxConsumersPerTopic",
        "POST /clusters/us-east/../admin/v2/namespaces/iot/commands/maxConsumersPerTopic",
        "PUT /admin/v2/persistent/shop/orders/..%2F..%2Fiot%2Fcommands%2Fx",
        "PUT /admin/v2/persistent/shop/orders/paid/subscription/%252e%252e",
        "GET /admin/v2/persistent/shop/orders/paid/maxConsumers?authoritative=false&authoritative=true",
        "GET /api/v1/topics?namespace=shop/orders&namespace=iot/commands",
    ] {
        let mut stream =
            tokio::net::TcpStream::connect(&gateway.url["http://".len()..]).await.unwrap();
        let request = format!(
            "{line} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\nconnection: close\r\ncontent-length: 1\r\n\r\n7",
            gateway.tokens[0]
        );
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();
        assert!(reply.starts_with("HTTP/1.1 4"), "{line}: {reply}");
    }
    assert_eq!(gateway.take_calls(), []);
}
