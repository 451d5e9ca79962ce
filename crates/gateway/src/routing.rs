//! Which cluster a request is for, who sent it, and what answers it.

use crate::replies::{refusal, reply};
use crate::server::{OwnAddress, Running};
use crate::{Gateway, app};
use axum::extract::Request;
use axum::http::{Method, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use pulsarscope_client::ErrorKind;
use pulsarscope_client::through_gateway::DEFAULT_CLUSTER;
use pulsarscope_core::internal::access::{Rights, Scope};
use pulsarscope_core::internal::http::{self, decode};
use pulsarscope_screens::Screens;
use pulsarscope_service::guard::Caller;
use std::time::Duration;

/// No call that we forward needs more.
const BODY_LIMIT: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// Everything that the root has for the default cluster is under `/clusters/{name}` too.
pub struct Address {
    /// The cluster that the path names.
    named: Option<usize>,
    /// What follows that, from its slash on.
    pub path: String,
    /// With its question mark, or empty.
    pub query: String,
    /// The path is a folder's without its final slash, and this is its last segment.
    unslashed: Option<String>,
}

impl Address {
    pub fn of(gateway: &Gateway, uri: &Uri) -> Self {
        // A proxy may or may not have taken the public URL's folder off.
        let folder = gateway.site.folder().trim_end_matches('/');
        let path = uri
            .path()
            .strip_prefix(folder)
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
            .unwrap_or(uri.path());
        let named = path.strip_prefix("/clusters/").and_then(|rest| {
            let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            Some((
                gateway
                    .clusters
                    .iter()
                    .position(|screens| Some(&screens.console.name) == decode(name).as_ref())?,
                rest,
            ))
        });
        let path = named.map_or(path, |(_, rest)| rest);
        Self {
            named: named.map(|(index, _)| index),
            path: if named.is_some() && path.starts_with("/brokers/") {
                format!("/clusters/{DEFAULT_CLUSTER}{path}")
            } else {
                path.to_owned()
            },
            query: uri.query().map(|query| format!("?{query}")).unwrap_or_default(),
            unslashed: uri.path().rsplit('/').next().filter(|_| path.is_empty()).map(str::to_owned),
        }
    }

    pub fn screens<'a>(&self, gateway: &'a Gateway) -> Option<&'a Screens> {
        gateway.clusters.get(self.named.unwrap_or(0))
    }

    pub fn kind(&self) -> &'static str {
        match self.path.as_str() {
            "/healthz" => "health",
            "/metrics" => "metrics",
            "/" | "/index.html" => "page",
            path if path.starts_with("/api/v1/") => "api",
            path if path.starts_with("/auth/") => "sign-in",
            path if ["/admin/", "/lookup/", "/clusters/"]
                .iter()
                .any(|prefix| path.starts_with(prefix)) =>
            {
                "admin"
            }
            _ => "file",
        }
    }

    /// The relative way from here to the gateway's root.
    pub fn to_root(&self) -> String {
        let depth = self.path.matches('/').count().saturating_sub(1)
            + if self.named.is_some() { 2 } else { 0 };
        format!("./{}", "../".repeat(depth))
    }

    /// The way back from the root to this cluster's app.
    pub fn app_folder(&self, gateway: &Gateway) -> String {
        self.named
            .and_then(|index| gateway.clusters.get(index))
            .map(|screens| format!("clusters/{}/", screens.console.name))
            .unwrap_or_default()
    }
}

pub async fn body(request: Request) -> Result<Vec<u8>, Response> {
    match tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(request.into_body(), BODY_LIMIT))
        .await
    {
        Ok(Ok(bytes)) => Ok(bytes.into()),
        Ok(Err(_)) => Err(refusal(
            400,
            ErrorKind::InvalidInput,
            "the request's body is cut short, or over the limit of 1 MiB",
        )),
        Err(_) => Err(refusal(
            408,
            ErrorKind::InvalidInput,
            format!("the request's body did not arrive within {} s", BODY_TIMEOUT.as_secs()),
        )),
    }
}

impl Gateway {
    /// `None` for someone who has not signed in.
    fn caller(&self, screens: &Screens, request: &Request) -> Option<Caller> {
        let mut caller = match &self.authenticator {
            Some(authenticator) => authenticator.identify(request.headers())?,
            None => Caller::anonymous(screens.console.session.read_only),
        };
        let names = self.clusters.iter().map(|screens| &screens.console.name);
        caller.clusters = names
            .filter(|name| Rights::on(name, &caller.grants, false).role(Scope::Shared).is_some())
            .cloned()
            .collect();
        Some(caller)
    }
}

pub async fn route(running: &Running, address: Address, request: Request) -> Response {
    let (gateway, kind, headers) = (&running.gateway, address.kind(), request.headers());
    let Some(screens) = address.screens(gateway) else {
        return refusal(404, ErrorKind::NotFound, "this gateway serves no cluster");
    };
    let (caller, is_read) =
        (gateway.caller(screens, &request), [Method::GET, Method::HEAD].contains(request.method()));
    let refuse = |what: &str, why: String| {
        gateway.note_refusal(
            caller.as_ref().and_then(|caller| caller.name.as_deref()).unwrap_or("anonymous"),
            what,
            why.clone(),
        );
        refusal(403, ErrorKind::Forbidden, why)
    };
    if let Err(why) =
        gateway.site.check_host(headers, request.extensions().get().map(|OwnAddress(own)| *own))
    {
        return refuse("use a foreign host name", why);
    }
    if let (Err(why), true) =
        (gateway.site.check_page(headers), ["api", "admin", "metrics"].contains(&kind) || !is_read)
    {
        return refuse("act from another site's page", why);
    }
    if let Some(segment) = &address.unslashed {
        return Redirect::temporary(&format!("./{segment}/{}", address.query)).into_response();
    }
    let unsupported = || {
        refusal(
            404,
            ErrorKind::Unsupported,
            format!("there is no {} {}", request.method(), address.path),
        )
    };
    match (kind, caller, &gateway.authenticator) {
        ("sign-in", _, Some(authenticator)) => {
            authenticator.answer(gateway, &address, request).await
        }
        ("page" | "file" | "metrics" | "sign-in", ..) if !is_read => unsupported(),
        ("page", None, Some(authenticator)) => {
            authenticator.page(&address, &(address.app_folder(gateway) + &address.query), None)
        }
        ("page", Some(caller), _)
            if !caller.clusters.contains(&screens.console.name)
                && address.named.is_none()
                && !caller.clusters.is_empty() =>
        {
            Redirect::temporary(&format!(
                "./clusters/{}/{}",
                caller.clusters.first().map_or("", String::as_str),
                address.query
            ))
            .into_response()
        }
        ("page" | "file" | "sign-in", ..) => app::serve(&gateway.assets, &address, headers),
        (_, None, _) => {
            let why = "sign in, or send a pulsarscope access token as `Authorization: Bearer …`";
            gateway.note_refusal("anonymous", "act without signing in", why.to_owned());
            (
                [(header::WWW_AUTHENTICATE, "Bearer realm=\"pulsarscope\"")],
                refusal(401, ErrorKind::Unauthenticated, why),
            )
                .into_response()
        }
        ("metrics", Some(caller), _) => (
            [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
            running.counts.report(gateway, &caller, running.under_way()),
        )
            .into_response(),
        (_, Some(caller), _) => {
            let method = http::Method::parse(request.method().as_str())
                .or((is_read && kind == "api").then_some(http::Method::Get));
            let Some(method) = method else { return unsupported() };
            match body(request).await {
                Ok(body) => reply(
                    screens.handle(caller, method, &(address.path + &address.query), body).await,
                ),
                Err(refusal) => refusal,
            }
        }
    }
}
