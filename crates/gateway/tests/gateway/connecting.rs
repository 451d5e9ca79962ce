//! The ways in which pulsarscope proves itself to a server, and the gateway's own TLS.

use crate::rig::Setup;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use pulsarscope_client::ErrorKind;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::transport::Transport;
use pulsarscope_core::internal::http::{Method, Request};
use pulsarscope_core::internal::login::{Login, OAuth2, Secret, Tls};
use pulsarscope_gateway::{Gateway, tls_acceptor};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// An OAuth2 issuer, which elsewhere answers with the `Authorization` header that it got.
async fn mirror() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, issued) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::new(AtomicU32::new(0)));
    let metadata = format!(r#"{{"token_endpoint":"{url}/token"}}"#);
    let token = async move |form: String| match &*form {
        "grant_type=client_credentials&client_id=me&client_secret=hunter2&audience=urn%3Apulsar" => {
            (
                StatusCode::OK,
                format!(
                    r#"{{"access_token":"issued-{}","expires_in":600}}"#,
                    issued.fetch_add(1, Ordering::SeqCst)
                ),
            )
        }
        _ => (
            StatusCode::UNAUTHORIZED,
            format!(r#"{{"error":"invalid_client","error_description":"{form}"}}"#),
        ),
    };
    let router = axum::Router::new()
        .route("/.well-known/openid-configuration", get(metadata))
        .route(
            "/token",
            post(move |form| {
                let token = token.clone();
                async move { token(form).await }
            }),
        )
        .fallback(async |headers: HeaderMap| headers["authorization"].to_str().unwrap().to_owned());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

async fn ask(transport: &HttpTransport, url: &str) -> Result<String, pulsarscope_client::Error> {
    Ok(String::from_utf8(transport.send(Request::new(Method::Get, url)).await?.body).unwrap())
}

#[tokio::test]
async fn a_token_file_is_read_again_when_it_changes() {
    let (url, file) = (mirror().await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(file.path(), "first\n").unwrap();
    let transport = HttpTransport::new(Some(file.path())).unwrap();
    for (content, sent) in [
        ("first\n", "Bearer first"),
        ("", "Bearer first"),
        ("\u{feff}token:second\r\n", "Bearer second"),
    ] {
        std::fs::write(file.path(), content).unwrap();
        assert_eq!(ask(&transport, &url).await.unwrap(), sent);
    }
}

#[tokio::test]
async fn basic_and_oauth2_credentials_are_sent_and_never_quoted() {
    let url = mirror().await;
    let with = |login| HttpTransport::with_login(login, &Tls::default()).unwrap();
    assert_eq!(
        ask(
            &with(Login::Basic {
                user: "me".to_owned(),
                password: Secret::Given("a:b".to_owned())
            }),
            &url
        )
        .await
        .unwrap(),
        "Basic bWU6YTpi"
    );
    let oauth2 = |secret: &str| {
        with(Login::OAuth2(OAuth2 {
            issuer_url: url.clone(),
            client_id: Some("me".to_owned()),
            secret: Secret::Given(secret.to_owned()),
            audience: Some("urn:pulsar".to_owned()),
            scope: None,
            ca_file: None,
            metadata_path: None,
        }))
    };
    let transport = oauth2("hunter2");
    for _ in 0..3 {
        assert_eq!(ask(&transport, &url).await.unwrap(), "Bearer issued-0");
    }
    let error = ask(&oauth2("hunter3"), &url).await.unwrap_err().to_string();
    assert!(error.contains("401 invalid_client") && !error.contains("hunter"), "{error}");
}

#[tokio::test]
async fn the_gateway_serves_tls_that_only_its_authority_s_clients_trust() {
    let (folder, made) = (
        tempfile::tempdir().unwrap(),
        rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap(),
    );
    let (certificate, key) = (folder.path().join("gateway.pem"), folder.path().join("gateway.key"));
    std::fs::write(&certificate, made.cert.pem()).unwrap();
    std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    assert!(tls_acceptor(&key, &certificate).err().unwrap().contains("must be a PEM key"));
    let tls = Some(tls_acceptor(&certificate, &key).unwrap());
    let gateway = Setup::default()
        .start_with(|gateway| Gateway { tls, ..gateway }, std::future::pending())
        .await;
    let url = format!("{}/healthz", gateway.url.replace("http:", "https:"));
    let trusting = |ca_file| {
        HttpTransport::with_login(Login::None, &Tls { ca_file, ..Tls::default() }).unwrap()
    };
    assert_eq!(ask(&trusting(Some(certificate)), &url).await.unwrap(), "ok\n");
    assert_eq!(ask(&trusting(None), &url).await.unwrap_err().kind(), ErrorKind::Tls);
}
