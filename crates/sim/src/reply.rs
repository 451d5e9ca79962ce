//! Replies in the forms that real brokers use.

use pulsarscope_core::internal::http::Response;
use serde_json::{Value, json};

/// The error is a reply too, so that `?` ends a request early.
pub type Reply = Result<Response, Response>;

pub fn ok(value: impl Into<Value>) -> Reply {
    Ok(Response::json(200, value.into().to_string()))
}

/// Pulsar labels a bare string as JSON, but does not quote it.
pub fn bare(text: impl ToString) -> Reply {
    Ok(Response::json(200, text.to_string()))
}

pub fn done() -> Reply {
    Ok(Response::empty(204))
}

pub fn refusal(status: u16, reason: impl AsRef<str>) -> Response {
    Response::json(status, json!({"reason": reason.as_ref()}).to_string())
}

pub fn require(holds: bool, status: u16, reason: impl AsRef<str>) -> Result<(), Response> {
    if holds { Ok(()) } else { Err(refusal(status, reason)) }
}

/// What the web server says by itself, before any of Pulsar's code runs.
pub fn error_page(status: u16) -> Response {
    let body = format!("<html><body><h2>HTTP ERROR {status}</h2></body></html>").into_bytes();
    Response { status, content_type: Some("text/html".to_owned()), body, ..Response::default() }
}
