//! A cluster's binary ports, in the order in which reading messages would try them.

use super::cluster::AT_ONCE;
use super::report::{Check, Lack, Outcome};
use futures_util::future::join_all;
use pulsarscope_client::Client;
use pulsarscope_client::binary::service_urls;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_messages::connection::{port_of_broker, service_of_cluster, try_port};

const NAME: &str = "binary-port";
const MESSAGES: Lack = Lack {
    missing: "searching, following and sending messages",
    fix: "open the brokers' binary port to this machine, usually 6650, or 6651 with TLS; or name a proxy's with --service-url",
};

pub async fn check(client: &Client, brokers: &[String]) -> Vec<Check> {
    let Some(port) = client.binary_port() else { return Vec::new() };
    if let Some(given) = &port.service_url {
        return each_host(client, given, Outcome::Failed).await;
    }
    let own = async |id: &String| {
        let url = port_of_broker(client, &port, id).await;
        match url {
            Ok(url) => Ok(one(client, &url, Outcome::Limited).await),
            Err(error) => Err(format!("{id}: {error}")),
        }
    };
    let tried = bounded(AT_ONCE, brokers.iter().map(|id| boxed(own(id))).collect()).await;
    let untried = |why: String| Check::lacking(NAME, Outcome::Untried, why, MESSAGES);
    if brokers.is_empty() {
        return vec![untried("no broker is known; --service-url names one to try".to_owned())];
    }
    let mut checks = Vec::from_iter(tried.into_iter().map(|own| own.unwrap_or_else(untried)));
    if checks.iter().any(|check| check.outcome != Outcome::Ok)
        && let Ok(service) = service_of_cluster(client, &port).await
    {
        let others = each_host(client, &service, Outcome::Limited).await.into_iter();
        let found = |own: &Check| format!("the cluster's service URL: {}", own.found);
        checks.extend(others.map(|own| Check { found: found(&own), ..own }));
    }
    checks
}

async fn each_host(client: &Client, service: &str, on_failure: Outcome) -> Vec<Check> {
    match service_urls(service) {
        Ok(urls) => join_all(urls.iter().map(|url| one(client, url, on_failure))).await,
        Err(error) => vec![Check::lacking(NAME, on_failure, error, MESSAGES)],
    }
}

async fn one(client: &Client, url: &str, on_failure: Outcome) -> Check {
    match try_port(client, url).await {
        Ok(()) => Check::ok(NAME, format!("{url} accepts the connection")),
        Err(error) => Check::lacking(NAME, on_failure, error, MESSAGES),
    }
}
