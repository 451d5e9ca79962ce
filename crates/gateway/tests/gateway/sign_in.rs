use crate::rig::{Running, Setup, outcome};
use crate::roles::grant;
use pulsarscope_core::internal::access::{Grant, Role};
use pulsarscope_core::internal::http::{Method, encode};

pub async fn sign_in(gateway: &Running, token: &str, next: &str) -> reqwest::Response {
    gateway
        .request(Method::Post, "/auth/token")
        .body(format!("token={token}&next={}", encode(next)))
        .send()
        .await
        .unwrap()
}

#[tokio::test]
async fn a_token_buys_a_sealed_cookie_and_nothing_else_does() {
    let gateway =
        Setup { grants: vec![grant(Role::Viewer, None, false)], ..Setup::default() }.start().await;
    for path in ["/api/v1/session", "/admin/v2/tenants", "/metrics", "/clusters/lab/api/v1/map"] {
        assert_eq!(gateway.send(Method::Get, path).await.0, 401, "{path}");
        assert_eq!(
            outcome(gateway.request(Method::Get, path).bearer_auth("pst_wrong")).await.0,
            401,
            "{path}"
        );
        assert_eq!(outcome(gateway.by(0, Method::Get, path)).await.0, 200, "{path}");
    }
    assert!(gateway.send(Method::Get, "/?q=%22%3E%3Cscript%3E").await.1.contains("Access token"));
    assert_eq!(sign_in(&gateway, "pst_wrong", "").await.status(), 403);

    let reply = sign_in(&gateway, &gateway.tokens[0], "?page=topics").await;
    assert_eq!(reply.headers()["location"], "./../?page=topics");
    let set = reply.headers()["set-cookie"].to_str().unwrap();
    assert!(
        set.contains("HttpOnly")
            && set.contains("SameSite=Lax")
            && !set.contains(&gateway.tokens[0]),
        "{set}"
    );
    let cookie = set.split(';').next().unwrap();
    let with = async |gateway: &Running, cookie: &str| {
        outcome(gateway.request(Method::Get, "/api/v1/session").header("cookie", cookie)).await
    };
    assert!(with(&gateway, cookie).await.1.contains(r#""user":"token:0""#));
    assert_eq!(with(&gateway, &cookie.replacen('=', "=AAAA", 1)).await.0, 401);
    let other =
        Setup { grants: vec![grant(Role::Admin, None, true)], ..Setup::default() }.start().await;
    assert_eq!(with(&other, cookie).await.0, 401);

    let foreign = gateway
        .request(Method::Post, "/auth/token")
        .header("sec-fetch-site", "cross-site")
        .body(format!("token={}", gateway.tokens[0]));
    assert_eq!(outcome(foreign).await.0, 403);
}

#[tokio::test]
async fn a_sign_in_leads_only_to_the_gateway_s_own_pages() {
    let only_lab =
        Grant { clusters: Some(vec!["lab".to_owned()]), ..grant(Role::Viewer, None, false) };
    let gateway = Setup { grants: vec![only_lab], ..Setup::default() }.start().await;
    for (next, location) in [
        ("//elsewhere.example/", "./../"),
        ("https://elsewhere.example/?a=\r\n", "./../?a=%0D%0A"),
        ("clusters/lab/?page=topics", "./../clusters/lab/?page=topics"),
    ] {
        assert_eq!(
            sign_in(&gateway, &gateway.tokens[0], next).await.headers()["location"],
            location
        );
    }
    assert_eq!(
        gateway.by(0, Method::Get, "/").send().await.unwrap().headers()["location"],
        "./clusters/lab/"
    );
}
