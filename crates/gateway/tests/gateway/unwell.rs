//! One gateway's logic without HTTP, on a paused clock, over simulated brokers that can fall ill.

use crate::rig::call_of;
use pulsarscope_client::call::Call;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::transport::{BoxFuture, Transport};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::http::{Body, Method, Request, Response};
use pulsarscope_protocol::views::Session;
use pulsarscope_screens::Screens;
use pulsarscope_service::guard::Caller;
use pulsarscope_service::{ClusterService, snapshot};
use pulsarscope_sim::{Config, Simulator};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::{Instant, sleep};

type Test = Box<dyn Fn(&Call) -> bool + Send>;

pub struct Brokers {
    pub simulator: Simulator,
    start: Instant,
    hangs: Mutex<Test>,
    /// The host of a broker that takes connections and answers nothing.
    pub frozen: Mutex<Option<String>>,
    /// The calls that got no answer.
    pub hung: Mutex<Vec<Call>>,
}

impl Brokers {
    pub fn hang(&self, test: impl Fn(&Call) -> bool + Send + 'static) {
        *self.hangs.lock().unwrap() = Box::new(test);
    }
}

impl Transport for Brokers {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async move {
            let call = call_of(&request);
            let frozen = self.frozen.lock().unwrap().clone();
            let is_frozen =
                frozen.is_some_and(|host| request.url.starts_with(&format!("http://{host}.")));
            if is_frozen || self.hangs.lock().unwrap()(&call) {
                self.hung.lock().unwrap().push(call);
                sleep(request.timeout).await;
                return Err(Error::new(ErrorKind::Timeout, "the broker did not answer in time"));
            }
            let reply = self.simulator.handle(&request, self.now());
            reply.ok_or_else(|| Error::new(ErrorKind::Unreachable, "connection refused"))
        })
    }

    fn now(&self) -> u64 {
        self.start.elapsed().as_millis() as u64
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(sleep(duration))
    }
}

pub struct Served {
    screens: Arc<Screens>,
    pub brokers: Arc<Brokers>,
}

impl Served {
    pub fn new(config: Config) -> Self {
        let brokers = Arc::new(Brokers {
            simulator: Simulator::new(config, 0),
            start: Instant::now(),
            hangs: Mutex::new(Box::new(|_| false)),
            frozen: Mutex::default(),
            hung: Mutex::default(),
        });
        let connection = Connection::new(&brokers.simulator.service_url(), brokers.clone());
        let client = Client::over(connection.unwrap());
        Self::of(ClusterService::new(client, Session::default(), Vec::new()), brokers)
    }

    fn of(console: ClusterService, brokers: Arc<Brokers>) -> Self {
        let screens = Arc::new(Screens::new(console));
        let surveying = screens.clone();
        tokio::spawn(async move { surveying.run().await });
        Self { screens, brokers }
    }

    /// A gateway on a saved snapshot.
    pub fn open(&self, file: &Response) -> Self {
        let taken = pulsarscope_files::snapshot::read(&file.body)
            .unwrap_or_else(|error| panic!("{error}: {}", String::from_utf8_lossy(&file.body)));
        Self::of(snapshot::console(taken, self.brokers.clone()), self.brokers.clone())
    }

    /// It is under way whether or not the result is awaited.
    pub fn send(
        &self,
        method: Method,
        target: &str,
        body: &str,
    ) -> impl Future<Output = Response> + use<> {
        let (screens, target, body) = (self.screens.clone(), target.to_owned(), Body::json(body));
        let caller = Caller::anonymous(false);
        let reply =
            tokio::spawn(async move { screens.handle(caller, method, &target, body).await });
        async { reply.await.unwrap() }
    }

    pub fn get(&self, question: &str) -> impl Future<Output = Response> + use<> {
        self.send(Method::Get, &format!("/api/v1/{question}"), "")
    }

    pub async fn text(&self, question: &str) -> String {
        String::from_utf8(self.get(question).await.body).unwrap()
    }

    /// Keeps a page open for so long.
    pub async fn watch(&self, seconds: u64) {
        for _ in 0..seconds {
            self.get("screen/subscriptions").await;
            sleep(Duration::from_secs(1)).await;
        }
    }
}
