//! Sessions and tokens that end.

use crate::lab::Lab;
use crate::rig::{Running, Setup, eventually, outcome};
use crate::roles::grant;
use crate::sharing::{SECRET, settings};
use crate::sign_in::sign_in;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::login::Secret;
use pulsarscope_files::config::{SignIn, Token};
use pulsarscope_gateway::{Authenticator, Gateway, Journal, Sharing, SignOuts, Site, new_token};
use std::path::Path;
use std::sync::Arc;

fn token(expires: Option<&str>) -> (String, Token) {
    let ((secret, sha256), grant) = (new_token().unwrap(), grant(Role::Viewer, None, false));
    (secret, Token { name: "ci".to_owned(), sha256, grant, expires: expires.map(str::to_owned) })
}

/// With a lab, it shares through that one's brokers.
async fn start(tokens: &[Token], file: &Path, lab: Option<&Lab>) -> Running {
    let secret = Secret::Given(SECRET.to_owned());
    let rules =
        SignIn { tokens: tokens.to_vec(), secret: Some(secret.clone()), ..SignIn::default() };
    let authenticator = Authenticator::new(rules, &Site::default(), false).unwrap();
    let journal = Arc::new(Journal::open(file).unwrap());
    let sign_outs = Arc::new(SignOuts::kept_in(journal.clone()).unwrap());
    let sharing = lab.map(|lab| {
        let own = Lab::reaching(lab.brokers.clone(), Vec::new()).screens.console.clone();
        Arc::new(Sharing::new(vec![own], sign_outs.clone(), &settings(), &secret, journal).unwrap())
    });
    let change = |gateway| Gateway { authenticator, sign_outs, sharing, ..gateway };
    Setup::default().start_with(change, std::future::pending()).await
}

async fn cookie(gateway: &Running, token: &str) -> String {
    let reply = sign_in(gateway, token, "").await;
    reply.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}

async fn with(cookie: &str, gateway: &Running, method: Method, path: &str) -> (u16, String) {
    outcome(gateway.request(method, path).header("cookie", cookie)).await
}

async fn works(cookie: &str, gateway: &Running) -> bool {
    with(cookie, gateway, Method::Get, "/api/v1/session").await.0 == 200
}

#[tokio::test]
async fn a_sign_out_ends_that_session_alone_and_outlasts_a_restart() {
    let (folder, (secret, token)) = (tempfile::tempdir().unwrap(), token(None));
    let (file, tokens) = (folder.path().join("gateway.sqlite"), [token]);
    let gateway = start(&tokens, &file, None).await;
    let (ended, other) = (cookie(&gateway, &secret).await, cookie(&gateway, &secret).await);
    assert!(works(&ended, &gateway).await);
    assert_eq!(with(&ended, &gateway, Method::Post, "/auth/sign-out").await.0, 303);
    assert!(with(&other, &gateway, Method::Get, "/api/v1/audit").await.1.contains("sign out"));
    for gateway in [gateway, start(&tokens, &file, None).await] {
        assert!(!works(&ended, &gateway).await);
        assert!(works(&other, &gateway).await);
    }
}

#[tokio::test]
async fn a_sign_out_reaches_the_other_gateway() {
    let (folder, (secret, token)) = (tempfile::tempdir().unwrap(), token(None));
    let (lab, tokens) = (Lab::of(None), [token]);
    let first = start(&tokens, &folder.path().join("first"), Some(&lab)).await;
    let second = start(&tokens, &folder.path().join("second"), Some(&lab)).await;
    let cookie = cookie(&first, &secret).await;
    assert!(works(&cookie, &second).await);
    with(&cookie, &first, Method::Post, "/auth/sign-out").await;
    eventually(async || !works(&cookie, &second).await).await;
}

#[tokio::test]
async fn an_expired_token_says_so_and_its_sign_ins_end_with_it() {
    let (folder, (secret, token)) =
        (tempfile::tempdir().unwrap(), token(Some("2999-01-01T00:00:00Z")));
    let file = folder.path().join("gateway.sqlite");
    let before = start(std::slice::from_ref(&token), &file, None).await;
    let cookie = cookie(&before, &secret).await;
    assert!(works(&cookie, &before).await);

    let expired = Token { expires: Some("2020-01-01T00:00:00Z".to_owned()), ..token };
    let after = start(&[expired], &file, None).await;
    let (status, why) =
        outcome(after.request(Method::Get, "/api/v1/session").bearer_auth(&secret)).await;
    assert!(status == 401 && why.contains("ci expired at 2020-01-01T00:00:00Z"), "{why}");
    assert_eq!(sign_in(&after, &secret, "").await.status(), 403);
    assert!(!works(&cookie, &after).await);
}
