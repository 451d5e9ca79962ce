//! What goes back over HTTP.

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream::try_unfold;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::http;

const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

/// Whatever a server behind us sent is labelled as data, never as a page.
pub fn reply(answer: http::Response) -> Response {
    let given = answer.content_type.unwrap_or_default();
    let kinds = ["application/json", "application/octet-stream", "text/csv"];
    let kind = kinds
        .into_iter()
        .find(|kind| given.starts_with(kind))
        .unwrap_or("text/plain; charset=utf-8");
    let status = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_GATEWAY);
    let labelled = |body: Body| (status, [(header::CONTENT_TYPE, kind)], body).into_response();
    let mut response = match answer.stream {
        Some(chunks) => labelled(Body::from_stream(try_unfold(chunks, async |chunks| {
            chunks.next().await.map(|chunk| chunk.map(|chunk| (chunk, chunks.clone())))
        }))),
        None if answer.body.is_empty() => status.into_response(),
        None => labelled(answer.body.into()),
    };
    for (name, value) in
        answer.headers.into_iter().chain(answer.allow.map(|allow| ("allow".to_owned(), allow)))
    {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            response.headers_mut().append(name, value);
        }
    }
    response
}

/// The gateway's own refusal, with a status of its choosing.
pub fn refusal(status: u16, kind: ErrorKind, message: impl Into<String>) -> Response {
    reply(http::Response { status, ..Error::new(kind, message).to_response() })
}

pub fn harden(response: &mut Response) {
    let headers = response.headers_mut();
    headers
        .insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_SECURITY_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // With `no-referrer`, a browser would hide the origin of our own forms from us.
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
}
