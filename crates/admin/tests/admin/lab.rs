//! A simulated cluster whose traffic is recorded, and can be tampered with.

use pulsarscope_admin::{Client, Error, ErrorKind};
use pulsarscope_client::connection::Connection;
use pulsarscope_client::transport::{BoxFuture, Transport};
use pulsarscope_core::internal::http::{Request, Response};
use pulsarscope_engine::change::PolicyChange;
use pulsarscope_engine::change::views::Receipt;
use pulsarscope_engine::{Context, Report, Request as Change, Unwatched, plan, run};
use pulsarscope_protocol::views::{Answer, Session};
use pulsarscope_service::ClusterService;
use pulsarscope_service::guard::{self, Guard};
use pulsarscope_sim::{Caller, Config, Simulator};
use serde::de::DeserializeOwned;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::Instant;

/// Gives the reply in the simulator's place; `None` is a refused connection.
type Network =
    dyn Fn(&Request, &dyn Fn(&Request) -> Option<Response>) -> Option<Response> + Send + Sync;

pub struct Lab {
    pub simulator: Simulator,
    pub caller: Mutex<Caller>,
    pub requests: Mutex<Vec<Request>>,
    network: Box<Network>,
    start: Instant,
}

impl Transport for Lab {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        self.requests.lock().unwrap().push(request.clone());
        let caller = self.caller.lock().unwrap().clone();
        let reply = (self.network)(&request, &|request| {
            self.simulator.handle_as(&caller, request, self.now())
        });
        Box::pin(async {
            reply.ok_or_else(|| Error::new(ErrorKind::Unreachable, "connection refused"))
        })
    }

    fn now(&self) -> u64 {
        self.start.elapsed().as_millis() as u64
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
}

pub fn demo() -> Config {
    Config::demo(Config::DEMO_BROKERS, Config::DEMO_TOPICS)
}

impl Lab {
    pub fn new(config: Config) -> Arc<Self> {
        Self::behind(config, |request, cluster| cluster(request))
    }

    pub fn behind(
        config: Config,
        network: impl Fn(&Request, &dyn Fn(&Request) -> Option<Response>) -> Option<Response>
        + Send
        + Sync
        + 'static,
    ) -> Arc<Self> {
        let (simulator, caller) = (Simulator::new(config, 0), Mutex::new(Caller::Superuser));
        Arc::new(Self {
            simulator,
            caller,
            requests: Mutex::default(),
            network: Box::new(network),
            start: Instant::now(),
        })
    }

    pub fn client_at(self: &Arc<Self>, url: &str) -> Client {
        Client::over(Connection::new(url, self.clone()).unwrap())
    }

    pub fn client(self: &Arc<Self>) -> Client {
        self.client_at(&self.simulator.service_url())
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

/// Only `http://proxy:8080` can be reached, and it follows the brokers' redirects itself.
pub fn proxy(config: Config) -> Arc<Lab> {
    Lab::behind(config, |request, cluster| {
        let path = request.url.strip_prefix("http://proxy:8080")?;
        let mut url = format!("http://broker-3.us-east.example:8080{path}");
        loop {
            let response = cluster(&Request { url, ..request.clone() })?;
            let Some(next) = response.location.clone() else { return Some(response) };
            url = next;
        }
    })
}

/// Plans and runs. A call that failed is an error.
pub async fn carry_out(
    client: &pulsarscope_client::Client,
    request: Change,
) -> Result<Report, Error> {
    let cx = Context::new(client);
    let report = run(&cx, &plan(&cx, &request).await?, &Unwatched).await;
    match &report.error {
        Some(error) => Err(Error::new(error.kind(), report.words())),
        None => Ok(report),
    }
}

pub async fn save(
    client: &pulsarscope_client::Client,
    change: &PolicyChange,
    shown: Option<&str>,
) -> Result<Receipt, Error> {
    let (change, shown) = (change.clone(), shown.map(str::to_owned));
    let report =
        carry_out(client, Change::SetPolicy { change, shown, check_topics: false }).await?;
    Ok(report.details.receipt.unwrap())
}

pub fn serve(client: Client) -> Guard {
    let console = Arc::new(ClusterService::new((*client).clone(), Session::default(), Vec::new()));
    let running = console.clone();
    tokio::spawn(async move { running.run().await });
    Guard::new(console, guard::Caller::anonymous(false))
}

/// The answer that a viewer has after keeping the page open for a few seconds.
pub async fn watch<T: DeserializeOwned>(console: &Guard, question: &str) -> Answer<T> {
    for _ in 0..4 {
        console.answer(question).await.unwrap();
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    serde_json::from_slice(&console.answer(question).await.unwrap()).unwrap()
}
