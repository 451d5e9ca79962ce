//! The services beside Pulsar: the identity provider, Prometheus and Alertmanager.

use super::report::{Check, Lack};
use futures_util::future::join_all;
use pulsarscope_client::native::{HttpTransport, http_client, receive};
use pulsarscope_client::transport::Transport;
use pulsarscope_core::internal::http::{Method, Query, Request};
use pulsarscope_core::internal::login::{Login, Tls};
use pulsarscope_files::config::{Alertmanager, Oidc, Prometheus};
use pulsarscope_history::Subject;
use pulsarscope_history::prometheus::{Labels, checked, queries};
use serde_json::Value;
use std::time::Duration;

const PROVIDER: Lack = Lack {
    missing: "sign-in through the provider",
    fix: "under [oidc], give issuer-url exactly as the provider writes it, and ca-file if its authority is private",
};
const PAGING: Lack = Lack {
    missing: "paging through that Alertmanager",
    fix: "correct urls or the credentials under [alertmanager]",
};
const LONG_CHARTS: &str = "charts that reach back further than the gateway's own history";
const PROMETHEUS: Lack = Lack {
    missing: LONG_CHARTS,
    fix: "correct url or the credentials in the cluster's prometheus table",
};
const SERIES: Lack = Lack {
    missing: LONG_CHARTS,
    fix: "have Prometheus scrape the brokers, and give the labels that their series have in the cluster's prometheus table",
};

fn request(url: String) -> Request {
    let timeout = Duration::from_secs(10);
    Request { timeout, reply_limit: 4 << 20, ..Request::new(Method::Get, url) }
}

/// The part of a reply at `pointer`, which every such server has.
fn part(name: &str, url: &str, body: &[u8], pointer: &str) -> Result<Value, String> {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    json.pointer(pointer).cloned().ok_or_else(|| format!("{url} does not answer as {name} does"))
}

async fn get(
    url: &str,
    path: &str,
    name: &str,
    login: &Login,
    tls: &Tls,
) -> Result<Vec<u8>, String> {
    let transport = HttpTransport::with_login(login.clone(), tls).map_err(|e| e.to_string())?;
    checked(name, url, transport.send(request(format!("{url}{path}"))).await)
}

pub async fn provider(oidc: &Oidc) -> Check {
    let url = &oidc.issuer_url;
    let tried = async {
        let tls = Tls { ca_file: oidc.ca_file.clone(), ..Tls::default() };
        let http = http_client(&tls, true).map_err(|error| error.to_string())?;
        let asked =
            request(format!("{}/.well-known/openid-configuration", url.trim_end_matches('/')));
        let reply = receive(&asked, http.get(&asked.url).timeout(asked.timeout)).await;
        match part("a provider", url, &checked("the provider", url, reply)?, "/issuer")? {
            issuer if issuer == **url => {
                Ok(format!("{url} answers; only a sign-in tries the client"))
            }
            issuer => Err(format!("the provider at {url} calls itself {issuer}")),
        }
    };
    Check::of("provider", tried.await, PROVIDER)
}

pub async fn alertmanagers(own: &Alertmanager) -> Vec<Check> {
    let one = async |url: &String| {
        let body = get(url, "/api/v2/status", "Alertmanager", &own.login, &own.tls).await;
        let status = body.and_then(|body| part("Alertmanager", url, &body, "/versionInfo"));
        Check::of("alertmanager", status.map(|_| format!("{url} answers")), PAGING)
    };
    join_all(own.urls.iter().map(one)).await
}

/// `cluster` is Pulsar's name for it.
pub async fn prometheus(own: &Prometheus, cluster: &str) -> Check {
    let labels = Labels { fixed: own.labels.clone(), broker: own.broker_label.clone() };
    let first = queries(&Subject::Cluster, cluster, &labels).into_iter().next();
    let (url, query) = (&own.url, first.map(|(_, query)| query).unwrap_or_default());
    let path = format!("/api/v1/query{}", Query::default().with("query", &query).suffix());
    let body = get(url, &path, "Prometheus", &own.login, &own.tls).await;
    match body.and_then(|body| part("Prometheus", url, &body, "/data/result")) {
        Ok(series) if series.get(0).is_some() => {
            Check::ok("prometheus", format!("{url} has this cluster's series"))
        }
        Ok(_) => Check::limited("prometheus", format!("{url} has nothing for {query}"), SERIES),
        Err(problem) => Check::failed("prometheus", problem, PROMETHEUS),
    }
}
