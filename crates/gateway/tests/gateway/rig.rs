use pulsarscope_client::Client;
use pulsarscope_client::call::Call;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::routes::Route;
use pulsarscope_client::transport::{InProcess, Transport};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::access::Grant;
use pulsarscope_core::internal::http::{Method, Request, split_origin};
use pulsarscope_files::config::{SignIn, Token};
use pulsarscope_gateway::{Asset, Authenticator, Gateway, Site, new_token};
use pulsarscope_protocol::views::Session;
use pulsarscope_screens::Screens;
use pulsarscope_service::ClusterService;
use pulsarscope_service::audit::Audit;
use pulsarscope_sim::{Config, Simulator};
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Setup {
    pub read_only: bool,
    /// Each gets a token, named by its index.
    pub grants: Vec<Grant>,
    pub audit: Arc<Audit>,
    pub site: Site,
    /// The brokers answer each write with 204 and change nothing, so that any number can be tried.
    pub swallow_writes: bool,
}

/// It serves `us-east`, the default, and `lab`.
pub struct Running {
    pub url: String,
    pub http: reqwest::Client,
    /// What reached the brokers of `us-east`.
    pub reached: Arc<Mutex<Vec<Request>>>,
    pub tokens: Vec<String>,
}

fn screens(name: &str, setup: &Setup, log: Arc<Mutex<Vec<Request>>>) -> Screens {
    let clock = Arc::new(HttpTransport::new(None).unwrap());
    let simulator = Simulator::new(
        if name == "lab" { Config::empty(1) } else { Config::demo(3, 0) },
        clock.now(),
    );
    let (service, swallow) = (simulator.service_url(), setup.swallow_writes);
    let answer = move |request: &Request, now| {
        log.lock().unwrap().push(request.clone());
        let changes = request.method != Method::Get || call_of(request).effects().loads;
        if swallow && changes {
            Some(pulsarscope_core::internal::http::Response::empty(204))
        } else {
            simulator.handle(request, now)
        }
    };
    let connection = Connection::new(&service, Arc::new(InProcess { answer, clock })).unwrap();
    // Where every route is tried, the one that can deadlock a broker must be let through too.
    let client = Client::over(if swallow { connection.with_owners_in_bulk() } else { connection });
    let mut console = ClusterService::new(
        client,
        Session { read_only: setup.read_only, demo: false },
        Vec::new(),
    );
    (console.name, console.audit) = (name.to_owned(), setup.audit.clone());
    Screens::new(console)
}

pub fn call_of(request: &Request) -> Call {
    Call::parse(request.method, split_origin(&request.url).unwrap().1).unwrap()
}

/// The topic of this name that a route can take.
pub fn of_its_kind(route: &Route, name: &str) -> TopicName {
    let domain = if route.pattern.contains("{scalable}") { "topic" } else { "persistent" };
    format!("{domain}://{name}").parse().unwrap()
}

pub async fn start(read_only: bool) -> Running {
    Setup { read_only, ..Setup::default() }.start().await
}

impl Setup {
    pub async fn start(self) -> Running {
        self.start_with(|gateway| gateway, std::future::pending()).await
    }

    pub async fn start_with(
        self,
        change: impl FnOnce(Gateway) -> Gateway,
        shutdown: impl Future<Output = ()> + Send + 'static,
    ) -> Running {
        let reached = Arc::new(Mutex::new(Vec::new()));
        let clusters =
            vec![screens("us-east", &self, reached.clone()), screens("lab", &self, Arc::default())];
        let token = |(index, grant): (usize, Grant)| {
            let (secret, sha256) = new_token().unwrap();
            (secret, Token { name: index.to_string(), sha256, grant, expires: None })
        };
        let (secrets, tokens) = self.grants.into_iter().enumerate().map(token).unzip();
        let authenticator =
            Authenticator::new(SignIn { tokens, ..SignIn::default() }, &self.site, false).unwrap();
        let assets =
            vec![Asset { path: "index.html", etag: "\"1\"", plain: b"plain", brotli: b"packed" }];
        let gateway = change(Gateway {
            clusters,
            assets,
            site: self.site,
            authenticator,
            audit: self.audit,
            ..Gateway::default()
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(gateway.serve(listener, shutdown));
        Running {
            url,
            http: reqwest::Client::builder()
                .no_proxy()
                .redirect(reqwest::redirect::Policy::none())
                .build()
                .unwrap(),
            reached,
            tokens: secrets,
        }
    }
}

/// Waits for what a gateway does by itself. The limit only ends a test that has failed.
pub async fn eventually(holds: impl AsyncFn() -> bool) {
    for _ in 0..2400 {
        if holds().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    panic!("it did not come true");
}

pub async fn outcome(request: reqwest::RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

impl Running {
    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.http.request(method.as_str().parse().unwrap(), format!("{}{path}", self.url))
    }

    pub fn by(&self, token: usize, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.request(method, path).bearer_auth(&self.tokens[token])
    }

    pub async fn send(&self, method: Method, path: &str) -> (u16, String) {
        outcome(self.request(method, path)).await
    }

    /// What has reached the brokers since this was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut *self.reached.lock().unwrap()).iter().map(call_of).collect()
    }
}
