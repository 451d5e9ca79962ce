//! Keeps other web sites from using the gateway's credentials through the operator's browser.

use axum::http::{HeaderMap, header};
use pulsarscope_admin::{Error, ErrorKind};
use std::net::IpAddr;

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

/// A site can point its own name at 127.0.0.1, and would then count as the same origin.
pub fn require_loopback_host(headers: &HeaderMap) -> Result<(), Error> {
    let Some(authority) = text(headers, header::HOST) else { return Ok(()) };
    let host = authority
        .rsplit_once(':')
        .filter(|(_, port)| !port.ends_with(']'))
        .map_or(authority, |(host, _)| host)
        .to_ascii_lowercase();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    if host == "localhost"
        || host.ends_with(".localhost")
        || address.is_ok_and(|address| address.is_loopback())
    {
        return Ok(());
    }
    let message = format!(
        "this gateway answers only as localhost, not as `{host}`; to serve other names, start it with --allow-anonymous"
    );
    Err(Error::new(ErrorKind::Forbidden, message))
}

/// Even a GET can assign a bundle, so none may come from another site's page.
pub fn require_own_page(headers: &HeaderMap) -> Result<(), Error> {
    let own = match (text(headers, "sec-fetch-site"), text(headers, header::ORIGIN)) {
        (Some(site), _) => site == "same-origin" || site == "none",
        (None, Some(origin)) => {
            origin.split_once("://").map(|(_, authority)| authority) == text(headers, header::HOST)
        }
        (None, None) => true,
    };
    if own {
        Ok(())
    } else {
        Err(Error::new(ErrorKind::Forbidden, "requests from another site's page are refused"))
    }
}
