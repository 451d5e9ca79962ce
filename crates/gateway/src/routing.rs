//! Which cluster a request is for, who sent it, and what answers it.

use crate::replies::{refusal, reply};
use crate::server::{Ends, Running};
use crate::sign_in::Identity;
use crate::{Gateway, app};
use axum::extract::Request;
use axum::http::{Method, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use pulsarscope_client::ErrorKind;
use pulsarscope_client::routes::JSON_LIMIT;
use pulsarscope_client::through_gateway::DEFAULT_CLUSTER;
use pulsarscope_core::internal::access::{Rights, Role, Scope};
use pulsarscope_core::internal::http::{self, Body, decode};
use pulsarscope_core::internal::units::size;
use pulsarscope_screens::Screens;
use pulsarscope_service::guard::{Caller, Guard};
use std::net::IpAddr;
use std::time::Duration;

/// A bulk change names each of its items.
const JOB_LIMIT: usize = 8 << 20;
/// For each MiB of a body's limit.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Health,
    Ready,
    Metrics,
    Page,
    Api,
    SignIn,
    Admin,
    File,
}

impl Kind {
    /// Its label in the log and the metrics.
    pub fn key(self) -> &'static str {
        match self {
            Self::Health => "health",
            Self::Ready => "ready",
            Self::Metrics => "metrics",
            Self::Page => "page",
            Self::Api => "api",
            Self::SignIn => "sign-in",
            Self::Admin => "admin",
            Self::File => "file",
        }
    }
}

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

    /// A link to another cluster's app is the same in each, and so can end up below this one's.
    fn other_cluster<'a>(&self, gateway: &'a Gateway) -> Option<&'a str> {
        let name = self.named.and(self.path.strip_prefix("/clusters/")?.strip_suffix('/'))?;
        gateway
            .clusters
            .iter()
            .map(|screens| screens.console.name.as_str())
            .find(|own| *own == name)
    }

    pub fn kind(&self) -> Kind {
        match self.path.as_str() {
            "/healthz" => Kind::Health,
            "/readyz" => Kind::Ready,
            "/metrics" => Kind::Metrics,
            "/" | "/index.html" => Kind::Page,
            path if path.starts_with("/api/v1/") => Kind::Api,
            path if path.starts_with("/auth/") => Kind::SignIn,
            path if ["/admin/", "/lookup/", "/clusters/"]
                .iter()
                .any(|prefix| path.starts_with(prefix)) =>
            {
                Kind::Admin
            }
            _ => Kind::File,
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

/// With a limit for uploads, it can be of any type.
pub async fn body(request: Request, upload_limit: Option<usize>) -> Result<Body, Response> {
    body_within(request, upload_limit, JSON_LIMIT).await
}

async fn body_within(
    request: Request,
    upload_limit: Option<usize>,
    json_limit: usize,
) -> Result<Body, Response> {
    let content_type =
        request.headers().get(header::CONTENT_TYPE).and_then(|own| own.to_str().ok());
    let content_type = content_type.unwrap_or("application/octet-stream").to_owned();
    let limit = upload_limit.unwrap_or(json_limit);
    let patience = BODY_TIMEOUT * limit.div_ceil(JSON_LIMIT) as u32;
    match tokio::time::timeout(patience, axum::body::to_bytes(request.into_body(), limit)).await {
        Ok(Ok(bytes)) if upload_limit.is_some() => Ok(Body::Bytes { content_type, bytes }),
        Ok(Ok(bytes)) => Ok(Body::json(bytes)),
        Ok(Err(_)) => Err(refusal(
            400,
            ErrorKind::InvalidInput,
            format!("the request's body is cut short, or over the limit of {}", size(limit as f64)),
        )),
        Err(_) => Err(refusal(
            408,
            ErrorKind::InvalidInput,
            format!("the request's body did not arrive within {} s", patience.as_secs()),
        )),
    }
}

impl Gateway {
    /// `None` for someone who has not signed in.
    fn caller(&self, screens: &Screens, identity: &Identity) -> Option<Caller> {
        let mut caller = match identity {
            Identity::Known(caller) => caller.clone(),
            _ if self.authenticator.is_some() => return None,
            _ => Caller::anonymous(screens.console.session.read_only),
        };
        let names = self.clusters.iter().map(|screens| &screens.console.name);
        caller.clusters = names
            .filter(|name| Rights::on(name, &caller.grants, false).role(Scope::Shared).is_some())
            .cloned()
            .collect();
        Some(caller)
    }
}

fn ask_to_sign_in(running: &Running, identity: &Identity, peer: IpAddr) -> Response {
    let mut why =
        "sign in, or send a pulsarscope access token as `Authorization: Bearer …`".to_owned();
    let mut limit = Ok(());
    if let Identity::Refused(problem) = identity {
        limit = running.limits.count_failure(peer, problem);
        why = format!("{problem}; {why}");
    }
    running.gateway.note_refusal("anonymous", "act without signing in", why.clone());
    match limit {
        Ok(()) => {
            let way = [(header::WWW_AUTHENTICATE, "Bearer realm=\"pulsarscope\"")];
            (way, refusal(401, ErrorKind::Unauthenticated, why)).into_response()
        }
        Err(limit) => limit.reply(),
    }
}

pub async fn route(
    running: &Running,
    address: Address,
    identity: Identity,
    request: Request,
) -> Response {
    let (gateway, kind, headers) = (&running.gateway, address.kind(), request.headers());
    let Some(screens) = address.screens(gateway) else {
        return refusal(404, ErrorKind::NotFound, "this gateway serves no cluster");
    };
    let (caller, is_read) = (
        gateway.caller(screens, &identity),
        [Method::GET, Method::HEAD].contains(request.method()),
    );
    let ends = Ends::of(&request);
    let refuse = |what: &str, why: String| {
        gateway.note_refusal(
            caller.as_ref().and_then(|caller| caller.name.as_deref()).unwrap_or("anonymous"),
            what,
            why.clone(),
        );
        refusal(403, ErrorKind::Forbidden, why)
    };
    if let Err(why) = gateway.site.check_host(headers, Some(ends.own)) {
        return refuse("use a foreign host name", why);
    }
    if let (Err(why), true) = (
        gateway.site.check_page(headers),
        [Kind::Api, Kind::Admin, Kind::Metrics].contains(&kind) || !is_read,
    ) {
        return refuse("act from another site's page", why);
    }
    if let Some(segment) = &address.unslashed {
        return Redirect::temporary(&format!("./{segment}/{}", address.query)).into_response();
    }
    if let Some(name) = address.other_cluster(gateway) {
        return Redirect::temporary(&format!("../../../{name}/{}", address.query)).into_response();
    }
    let unsupported = || {
        refusal(
            404,
            ErrorKind::Unsupported,
            format!("there is no {} {}", request.method(), address.path),
        )
    };
    match (kind, caller, &gateway.authenticator) {
        (Kind::SignIn, _, Some(authenticator)) => {
            authenticator.answer(running, &address, request).await
        }
        (Kind::Page | Kind::File | Kind::Metrics | Kind::SignIn, ..) if !is_read => unsupported(),
        (Kind::Page, None, Some(authenticator)) => {
            authenticator.page(&address, &(address.app_folder(gateway) + &address.query), None)
        }
        (Kind::Page, Some(caller), _)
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
        (Kind::Page | Kind::File | Kind::SignIn, ..) => {
            app::serve(&gateway.assets, &address, headers)
        }
        (_, None, _) => ask_to_sign_in(running, &identity, ends.peer),
        (Kind::Metrics, Some(caller), _) => (
            [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
            running.counts.report(running, &caller),
        )
            .into_response(),
        (_, Some(caller), _) => {
            let method = http::Method::parse(request.method().as_str())
                .or((is_read && kind == Kind::Api).then_some(http::Method::Get));
            let Some(method) = method else { return unsupported() };
            let target = address.path + &address.query;
            let guard = Guard::new(screens.console.clone(), caller.clone());
            let may_start = guard.rights.role(Scope::Shared) >= Some(Role::Operator);
            let limit = if may_start && target == "/api/v1/jobs" { JOB_LIMIT } else { JSON_LIMIT };
            match body_within(request, guard.upload_limit(method, &target), limit).await {
                Ok(body) => reply(
                    screens.handle_among(&gateway.clusters, caller, method, &target, body).await,
                ),
                Err(refusal) => refusal,
            }
        }
    }
}
