//! Admin calls, for the app and for other admin clients.

use axum::extract::Request;
use pulsarscope_admin::internal::console::Console;
use pulsarscope_admin::internal::guard;
use pulsarscope_admin::{Error, ErrorKind};
use pulsarscope_core::internal::http::{Method, Response};

/// No admin call that we forward needs more.
const BODY_LIMIT: usize = 1 << 20;

pub async fn forward(console: &Console, target: &str, request: Request) -> Result<Response, Error> {
    let unsupported = || {
        Error::new(
            ErrorKind::Unsupported,
            format!("pulsarscope does not forward {}", request.method()),
        )
    };
    let method = Method::parse(request.method().as_str()).ok_or_else(unsupported)?;
    guard::relay(console, method, target, body(request).await?).await
}

pub async fn body(request: Request) -> Result<Vec<u8>, Error> {
    let body = axum::body::to_bytes(request.into_body(), BODY_LIMIT).await;
    body.map(Vec::from).map_err(|_| {
        Error::new(
            ErrorKind::InvalidInput,
            "the request's body is cut short, or over the limit of 1 MiB",
        )
    })
}
