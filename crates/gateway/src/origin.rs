//! Keeps other web sites from using the gateway's credentials through the operator's browser.

use axum::http::{HeaderMap, header};
use pulsarscope_core::internal::brokers::host;
use pulsarscope_core::internal::http::split_origin;
use std::net::IpAddr;

/// Where the gateway is meant to be found.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// It ends in a slash.
    pub public_url: Option<String>,
    /// Without a public URL: whether to answer under every host name.
    pub any_host: bool,
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

fn bare_host(authority: &str) -> String {
    if authority.ends_with(']') { authority } else { host(authority) }.to_ascii_lowercase()
}

fn authority(origin: &str) -> Option<&str> {
    Some(origin.split_once("://")?.1)
}

impl Site {
    fn origin(&self) -> Option<&str> {
        Some(split_origin(self.public_url.as_ref()?)?.0)
    }

    /// The public URL's path, from slash to slash.
    pub(crate) fn folder(&self) -> &str {
        self.public_url.as_deref().and_then(split_origin).map_or("/", |(_, path)| path)
    }

    pub(crate) fn is_secure(&self) -> bool {
        self.origin().is_some_and(|origin| origin.starts_with("https:"))
    }

    /// A site can point its own name at our address, and would then count as the same origin.
    pub(crate) fn check_host(
        &self,
        headers: &HeaderMap,
        own: Option<IpAddr>,
    ) -> Result<(), String> {
        let Some(name) = text(headers, header::HOST).map(bare_host) else { return Ok(()) };
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        let is_own = name == "localhost"
            || name.ends_with(".localhost")
            || address.is_ok_and(|address| address.is_loopback() || Some(address) == own);
        match self.origin().and_then(authority).map(bare_host) {
            _ if is_own => Ok(()),
            Some(public) if public == name => Ok(()),
            Some(public) => Err(format!(
                "this gateway answers as {public}, not as `{name}`; a proxy must pass the Host header on"
            )),
            None if self.any_host => Ok(()),
            None => Err(format!(
                "this gateway answers only as localhost, not as `{name}`; set public-url in its configuration, or start it with --allow-anonymous"
            )),
        }
    }

    /// Even a GET can assign a bundle, so none may come from another site's page.
    pub(crate) fn check_page(&self, headers: &HeaderMap) -> Result<(), String> {
        let own = match (text(headers, "sec-fetch-site"), text(headers, header::ORIGIN)) {
            (Some(site), _) => site == "same-origin" || site == "none",
            (None, Some(origin)) => {
                Some(origin) == self.origin()
                    || authority(origin).is_some_and(|own| Some(own) == text(headers, header::HOST))
            }
            (None, None) => true,
        };
        if own { Ok(()) } else { Err("requests from another site's page are refused".to_owned()) }
    }
}
