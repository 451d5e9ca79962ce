//! Serves the app, answers its questions from one shared survey, and guards and forwards its admin
//! calls. Brokers send no CORS headers and redirect to addresses that a browser cannot reach, and
//! credentials must stay out of the browser.
//!
//! This crate is internal to pulsarscope, and may change in any release.

mod admin;
mod app;
mod origin;

pub use app::Asset;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use pulsarscope_admin::{Error, ErrorKind};
use pulsarscope_core::internal::http;
use pulsarscope_screens::Desk;
use std::sync::Arc;
use tokio::net::TcpListener;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;

const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub struct Gateway {
    pub desk: Desk,
    pub assets: Vec<Asset>,
    /// Whether to answer requests for a host name that is not loopback.
    pub any_host: bool,
}

impl Gateway {
    /// Serves until `shutdown` resolves.
    pub async fn serve(
        self,
        listener: TcpListener,
        shutdown: impl Future<Output = ()> + Send + 'static,
    ) -> std::io::Result<()> {
        let gateway = Arc::new(self);
        let surveying = tokio::spawn({
            let gateway = Arc::clone(&gateway);
            async move { gateway.desk.run().await }
        });
        let compression = CompressionLayer::new().quality(CompressionLevel::Fastest);
        let router = Router::new().fallback(handle).layer(compression).with_state(gateway);
        let served = axum::serve(listener, router).with_graceful_shutdown(shutdown).await;
        surveying.abort();
        served
    }
}

async fn handle(State(gateway): State<Arc<Gateway>>, request: Request) -> Response {
    let mut response =
        route(&gateway, request).await.unwrap_or_else(|error| reply(error.to_response()));
    let headers = response.headers_mut();
    headers
        .insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_SECURITY_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

async fn route(gateway: &Gateway, request: Request) -> Result<Response, Error> {
    let target = request.uri().path_and_query().map_or("/", |target| target.as_str()).to_owned();
    if request.uri().path() == "/healthz" {
        return Ok("ok\n".into_response());
    }
    if !gateway.any_host {
        origin::require_loopback_host(request.headers())?;
    }
    if let Some(question) = target.strip_prefix("/api/v1/") {
        origin::require_own_page(request.headers())?;
        let answer = match *request.method() {
            Method::POST => gateway.desk.act(question, &admin::body(request).await?).await?,
            _ => {
                require_get(&request)?;
                gateway.desk.answer(question).await?
            }
        };
        return Ok(reply(http::Response::json(200, answer)));
    }
    if ["/admin/", "/lookup/", "/clusters/"].iter().any(|prefix| target.starts_with(prefix)) {
        origin::require_own_page(request.headers())?;
        return admin::forward(&gateway.desk.console, &target, request).await.map(reply);
    }
    require_get(&request)?;
    Ok(app::serve(&gateway.assets, request.uri(), request.headers()))
}

fn require_get(request: &Request) -> Result<(), Error> {
    match *request.method() {
        Method::GET | Method::HEAD => Ok(()),
        ref other => Err(Error::new(
            ErrorKind::Unsupported,
            format!("there is no {other} {}", request.uri().path()),
        )),
    }
}

/// Whatever a server behind us sent is labelled as JSON or plain text, never as a page.
fn reply(answer: http::Response) -> Response {
    let is_json = answer.content_type.is_some_and(|kind| kind.starts_with("application/json"));
    let status = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_GATEWAY);
    let kind = if is_json { "application/json" } else { "text/plain; charset=utf-8" };
    let mut response = match answer.body.is_empty() {
        true => status.into_response(),
        false => (status, [(header::CONTENT_TYPE, kind)], answer.body).into_response(),
    };
    if let Some(allow) = answer.allow.and_then(|allow| HeaderValue::from_str(&allow).ok()) {
        response.headers_mut().insert(header::ALLOW, allow);
    }
    response
}
