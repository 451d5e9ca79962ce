//! Outages made with real clients: each is named, and is gone after the fix that is offered. They
//! have a cluster of their own, since they stop bookies and restart brokers.

mod clients;
mod replicators;
mod servers;
mod transactions;

use crate::Case;
use crate::cluster::{Cluster, Description, Remote, kill};
use pulsarscope_client::bookies::BookieService;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::{Client, Neighbour, Neighbours};
use pulsarscope_core::internal::diagnosis::Finding;
use pulsarscope_core::internal::http::{Body, Method, Request};
use pulsarscope_service::doctor::{Checkup, examine};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// Time for a report of the brokers, and for a replicator's next try.
const PATIENCE: Duration = Duration::from_secs(200);

pub fn all() -> Vec<Case> {
    [clients::CASES, transactions::CASES, replicators::CASES, servers::CASES].concat()
}

fn real(cluster: &Cluster) -> (&Description, &Remote) {
    let real = cluster.real.as_ref().unwrap();
    (real, real.remote.as_ref().unwrap())
}

fn remote(cluster: &Cluster) -> Client {
    Client::over(Connection::new(&real(cluster).1.admin_url, cluster.transport.clone()).unwrap())
}

/// For what pulsarscope itself has no route for.
async fn send(cluster: &Cluster, method: Method, url: String, body: Value) {
    let body = Body::json(if body.is_null() { Vec::new() } else { body.to_string().into_bytes() });
    let send = async |url| {
        let request = Request { body: body.clone(), ..Request::new(method, url) };
        cluster.transport.send(request).await.unwrap()
    };
    let mut reply = send(url.clone()).await;
    while let Some(owner) = reply.location.take() {
        reply = send(owner).await;
    }
    assert!(reply.is_success(), "{url}: {}", String::from_utf8_lossy(&reply.body));
}

/// A process that is frozen until this is dropped.
struct Stopped(u32);

impl Stopped {
    fn now(pid: u32) -> Self {
        kill(pid, "STOP");
        Self(pid)
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        kill(self.0, "CONT");
    }
}

/// `doctor` on one area, with the other cluster and the bookies configured.
struct Doctor {
    client: Client,
    area: SurveyFilter,
    /// The only one whose findings count, if an area cannot name all its namespaces.
    tenant: Option<String>,
}

/// A topic's local name or a server's id, a finding's code, and words of its evidence.
type Expected<'a> = (&'a str, &'a str, &'a str);

fn subject(finding: &Finding) -> &str {
    let topic = finding.topic.as_ref().map(|topic| topic.local_name());
    topic.or(finding.server.as_deref()).unwrap_or_default()
}

impl Doctor {
    fn new(cluster: &Cluster, area: SurveyFilter) -> Self {
        let transport = Arc::new(HttpTransport::new(None).unwrap());
        let bookies = BookieService::new(&real(cluster).0.bookie_urls, transport).ok();
        let clusters = vec![Neighbour { name: "remote".to_owned(), client: remote(cluster) }];
        let client =
            Client::clone(&cluster.client).with_neighbours(Neighbours { clusters, bookies });
        Self { client, area, tenant: None }
    }

    fn of_own_tenant(cluster: &Cluster) -> Self {
        Self { tenant: Some(cluster.tenant.clone()), ..Self::new(cluster, SurveyFilter::Cluster) }
    }

    async fn surveyor(&self) -> Surveyor {
        Surveyor::of_area(&self.client, &self.area, &[]).await.unwrap()
    }

    async fn checkup(&self) -> Checkup {
        examine(&self.client, &self.surveyor().await, &self.area, usize::MAX).await
    }

    /// Waits until it finds these and nothing else, and gives them in the same order.
    async fn finds(&self, expected: &[Expected<'_>]) -> Vec<Finding> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let mut all = self.checkup().await.findings;
            if let Some(tenant) = &self.tenant {
                all.retain(|own| match &own.namespace {
                    Some(namespace) => namespace.tenant() == tenant,
                    // How even the brokers are depends on the cases before.
                    None => own.server.is_some(),
                });
            }
            let find = |(name, code, words): &Expected<'_>| {
                let mut own = all.iter().filter(|own| (subject(own), own.code) == (name, code));
                own.find(|own| own.evidence.contains(words)).cloned()
            };
            let found: Vec<Finding> = expected.iter().filter_map(find).collect();
            let line = |own: &Finding| {
                format!(
                    "{} {}: {}. {} {}\n",
                    subject(own),
                    own.code,
                    own.headline,
                    own.evidence,
                    own.fix
                )
            };
            let lines: String = all.iter().map(line).collect();
            if found.len() == expected.len() && all.len() == expected.len() {
                print!("{lines}");
                return found;
            }
            assert!(Instant::now() < deadline, "expected {expected:#?}, found:\n{lines}");
            sleep(Duration::from_secs(5)).await;
        }
    }
}
