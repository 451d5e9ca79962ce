//! The cluster under test, and ways to set things up on it.

use futures_util::{StreamExt, stream};
use pulsarscope_admin::{BundleOwnership, BundleState};
use pulsarscope_admin::{Client, Error, ErrorKind, Wake};
use pulsarscope_client::api::Api;
use pulsarscope_client::binary::WithPeers;
use pulsarscope_client::call::Call;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::native::HttpTransport;
use pulsarscope_client::policy_calls::{TopicScope, set_on_namespace, value_in};
use pulsarscope_client::transport::{BoxFuture, Transport};
use pulsarscope_client::{Target, routes};
use pulsarscope_core::internal::http::{Body, Method, Request, Response};
use pulsarscope_core::internal::policy::{applied, catalogue};
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::policy::{Explanation, Level, Settings};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_sim::{Caller, Config, Health, LoadManager, Simulator};
use serde::Deserialize;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

const BROKER_CONF: &str = include_str!("../../../../xtask/pulsar/broker.conf");
/// All the settings of a tuned broker.
pub const TUNED_CONF: &str = concat!(
    include_str!("../../../../xtask/pulsar/broker.conf"),
    include_str!("../../../../xtask/pulsar/tuned.conf")
);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    pub version: String,
    pub load_manager: String,
    pub brokers: Vec<DescribedBroker>,
    pub proxy_url: Option<String>,
    pub admin_token_file: Option<PathBuf>,
    pub tenant_admin_token_file: Option<PathBuf>,
    pub class_path: String,
    pub broker_class_path: String,
    pub broker_conf: PathBuf,
    pub admin_tool_class_path: String,
    pub extension: bool,
    pub remote: Option<Remote>,
    pub tuned: bool,
    /// Whether it is the cluster on which outages are made.
    pub outages: bool,
    /// Whether it has the plug-ins and the short timers of the proofs.
    pub proofs: bool,
    /// Only where the brokers run functions workers.
    pub functions_jar: Option<PathBuf>,
    pub bookie_urls: Vec<String>,
    pub bookies: Vec<String>,
    pub bookie_pids: Vec<u32>,
    pub folder: PathBuf,
}

impl Description {
    pub fn read(file: &str) -> Self {
        serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
    }
}

/// A second cluster, named `remote`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remote {
    pub admin_url: String,
    pub service_url: String,
    pub pid: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DescribedBroker {
    pub id: String,
    pub admin_url_tls: Option<String>,
    pub service_url: String,
    pub pid: u32,
    pub command: Vec<String>,
}

/// The simulator, on Tokio's clock, which these tests pause.
struct Simulated(Arc<Simulator>, Caller, Instant);

impl Transport for Simulated {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async move {
            self.0
                .handle_as(&self.1, &request, self.now())
                .ok_or_else(|| Error::new(ErrorKind::Unreachable, "connection refused"))
        })
    }

    fn now(&self) -> u64 {
        self.2.elapsed().as_millis() as u64
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
}

pub struct Cluster {
    pub client: Client,
    pub transport: Arc<dyn Transport>,
    tenant_admin: Option<Arc<dyn Transport>>,
    pub brokers: Vec<String>,
    pub load_manager: LoadManager,
    pub version: Version,
    pub real: Option<Description>,
    simulator: Option<Arc<Simulator>>,
    pub tenant: String,
    created: RefCell<Vec<NamespaceName>>,
}

pub fn connect(broker: &str, transport: &Arc<dyn Transport>) -> Client {
    Client::over(Connection::new(&format!("http://{broker}"), transport.clone()).unwrap())
}

pub fn kill(pid: u32, signal: &str) {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "kill -s \"$0\" \"$1\"", signal, &pid.to_string()]);
    assert!(shell.status().unwrap().success());
}

/// Asks again until there is an answer. Pulsar applies most changes a moment after it confirms them.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = check().await {
            return found;
        }
        assert!(Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

impl Cluster {
    pub fn simulated(load_manager: LoadManager, version: Version, tuned: bool) -> Self {
        let settings = if tuned { TUNED_CONF } else { BROKER_CONF }
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.split_once('='));
        let config = Config {
            load_manager,
            version,
            settings: settings.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
            ..Config::empty(3)
        };
        let (brokers, simulator, start) =
            (config.brokers.clone(), Arc::new(Simulator::new(config, 0)), Instant::now());
        let as_caller = |caller| {
            let (ports, inner) =
                (simulator.clone(), Arc::new(Simulated(simulator.clone(), caller, start)));
            Arc::new(WithPeers { accept: move |url: &str| ports.accept(url), inner })
                as Arc<dyn Transport>
        };
        let transport = as_caller(Caller::Superuser);
        Self {
            client: connect(&brokers[0], &transport),
            transport,
            tenant_admin: Some(as_caller(Caller::Role("tenant-admin".to_owned()))),
            brokers,
            load_manager,
            version,
            real: None,
            simulator: Some(simulator),
            tenant: "suite".to_owned(),
            created: RefCell::default(),
        }
    }

    pub fn real(description: &str) -> Self {
        let real = Description::read(description);
        let with_token = |file: Option<&PathBuf>| {
            Arc::new(HttpTransport::new(file.map(PathBuf::as_path)).unwrap()) as Arc<dyn Transport>
        };
        let transport = with_token(real.admin_token_file.as_ref());
        let brokers: Vec<String> = real.brokers.iter().map(|broker| broker.id.clone()).collect();
        Self {
            client: connect(&brokers[0], &transport),
            tenant: format!("suite-{}", transport.now()),
            transport,
            tenant_admin: real.tenant_admin_token_file.as_ref().map(|file| with_token(Some(file))),
            brokers,
            load_manager: match real.load_manager.as_str() {
                "modular" => LoadManager::Modular,
                "extensible" => LoadManager::Extensible,
                _ => LoadManager::Standalone,
            },
            version: Version::parse(&real.version).unwrap(),
            real: Some(real),
            simulator: None,
            created: RefCell::default(),
        }
    }

    pub fn api(&self) -> Api<'_> {
        Api(&self.client)
    }

    pub fn as_tenant_admin(&self) -> Result<Client, &'static str> {
        Ok(connect(
            &self.brokers[0],
            self.tenant_admin.as_ref().ok_or("this cluster has no authentication")?,
        ))
    }

    pub fn functions_jar(&self) -> Option<&PathBuf> {
        self.real.as_ref()?.functions_jar.as_ref()
    }

    /// It gives the code for the tests' functions. `None` on real brokers that have no worker.
    pub fn start_worker(&self) -> Option<Vec<u8>> {
        match &self.simulator {
            Some(simulator) => simulator.start_worker(),
            None => return self.functions_jar().map(|path| std::fs::read(path).unwrap()),
        }
        Some(b"simulated".to_vec())
    }

    pub fn several_brokers(&self) -> Result<(), &'static str> {
        if self.brokers.len() > 1 { Ok(()) } else { Err("this cluster has one broker") }
    }

    /// Stops a broker from answering, without its leaving the cluster, until the guard is dropped.
    pub fn silence(&self, broker: usize) -> impl Drop + '_ {
        struct Guard<'a>(&'a Cluster, usize);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.signaller(self.1, "CONT", Health::Up)();
            }
        }
        self.signaller(broker, "STOP", Health::Silent)();
        Guard(self, broker)
    }

    /// A function that signals a real broker's process, or sets a simulated one's health.
    pub fn signaller(
        &self,
        broker: usize,
        signal: &'static str,
        simulated: Health,
    ) -> impl Fn() + Send + Sync + use<> {
        let pid = self.real.as_ref().map(|real| real.brokers[broker].pid);
        let simulator = self.simulator.clone();
        move || {
            pid.iter().for_each(|pid| kill(*pid, signal));
            simulator.iter().for_each(|simulator| simulator.set_health(broker, simulated));
        }
    }

    pub async fn try_send(&self, call: Call) -> Result<Value, Error> {
        self.client.value(&Target::Service, &call).await
    }

    pub async fn send(&self, call: Call) -> Value {
        self.try_send(call).await.unwrap()
    }

    pub async fn namespace(&self, bundles: u32) -> NamespaceName {
        let name = format!("n{}", self.created.borrow().len());
        self.namespace_with(&name, json!({"bundles": {"numBundles": bundles}})).await
    }

    pub async fn namespace_with(&self, local: &str, mut policies: Value) -> NamespaceName {
        if self.created.borrow().is_empty() {
            let tenant = json!({"adminRoles": ["tenant-admin"], "allowedClusters": ["test"]});
            self.send(Call::new(routes::CREATE_TENANT).argument(&self.tenant).json(&tenant)).await;
        }
        let name: NamespaceName = format!("{}/{local}", self.tenant).parse().unwrap();
        policies["replication_clusters"] = json!(["test"]);
        // A v1 namespace is created from its bundles alone.
        let body = if name.is_v1() { Vec::new() } else { policies.to_string().into_bytes() };
        self.send(Call {
            body: Body::json(body),
            ..Call::on_namespace(routes::CREATE_NAMESPACE, &name)
        })
        .await;
        self.adopt(name.clone());
        name
    }

    /// Has a namespace deleted after the case.
    pub fn adopt(&self, namespace: NamespaceName) {
        self.created.borrow_mut().push(namespace);
    }

    /// A topic without partitions is loaded by its creation. A partitioned one is not.
    pub async fn topic(
        &self,
        namespace: &NamespaceName,
        local: &str,
        partitions: u32,
    ) -> TopicName {
        let topic = TopicName::from_parts(true, namespace, local);
        self.send(match partitions {
            0 => Call::on_topic(routes::CREATE_TOPIC, &topic),
            count => Call::on_topic(routes::CREATE_PARTITIONED, &topic).json(&json!(count)),
        })
        .await;
        topic
    }

    pub async fn try_set(
        &self,
        topic: &TopicName,
        level: Level,
        key: &str,
        value: &Value,
    ) -> Result<Value, Error> {
        let policy = catalogue::find(key).unwrap();
        self.try_send(match level {
            Level::Namespace => set_on_namespace(topic.namespace(), policy, value).unwrap(),
            _ => TopicScope { topic, level, subscription: None }.set(policy, value).unwrap(),
        })
        .await
    }

    /// Sets a policy and waits until it reads back, since older brokers lose quick successive writes.
    pub async fn set(&self, topic: &TopicName, level: Level, key: &str, value: Value) {
        self.try_set(topic, level, key, &value).await.unwrap();
        let policy = catalogue::find(key).unwrap();
        if level.is_topic() {
            let read = TopicScope { topic, level, subscription: None }.read(policy).unwrap();
            eventually(key, async || {
                let stored = value_in(policy, &self.send(read.clone()).await);
                applied::same(&Settings::new(topic.clone()), policy, &value, &stored).then_some(())
            })
            .await;
        }
    }

    pub async fn explain(&self, topic: &TopicName, key: &str) -> Explanation {
        self.client.settings(topic, Wake::IfNeeded).await.unwrap().explain(key).unwrap()
    }

    pub async fn ownership(&self, namespace: &NamespaceName) -> Vec<BundleOwnership> {
        self.client.ownership(Some(namespace)).await.unwrap()
    }

    pub async fn is_unowned(&self, namespace: &NamespaceName) -> bool {
        self.ownership(namespace).await.iter().all(|bundle| bundle.state == BundleState::Unowned)
    }

    /// The namespace's loaded topics. Real brokers' metrics name them at once, while their topic
    /// reports can be a minute old.
    pub async fn loaded(&self, namespace: &NamespaceName) -> BTreeSet<String> {
        if self.real.is_none() {
            tokio::time::sleep(Duration::from_secs(61)).await;
            return self.reported(namespace).await;
        }
        // What a call loads in the background takes a moment.
        tokio::time::sleep(Duration::from_secs(3)).await;
        let mut names = BTreeSet::new();
        for broker in self.api().brokers().await.unwrap() {
            let metrics = Request::new(Method::Get, format!("http://{broker}/metrics/"));
            let metrics = self.transport.send(metrics).await.unwrap();
            assert_eq!(metrics.status, 200);
            let text = String::from_utf8(metrics.body).unwrap();
            let topics = text.lines().filter_map(|line| {
                let labels = line.strip_prefix("pulsar_subscriptions_count{")?;
                Some(labels.split_once("topic=\"")?.1.split_once('"')?.0)
            });
            let own = topics.filter(|name| name.contains(&format!("://{namespace}/")));
            names.extend(own.map(str::to_owned));
        }
        names.retain(|name| !name.ends_with("/__change_events"));
        names
    }

    /// Waits until the brokers' topic reports name just the namespace's loaded topics.
    pub async fn await_reports(&self, namespace: &NamespaceName) -> BTreeSet<String> {
        let loaded = self.loaded(namespace).await;
        let named = async || (self.reported(namespace).await == loaded).then_some(());
        eventually("the brokers report their topics", named).await;
        loaded
    }

    /// Waits for the next report of each broker that has a topic of a busy namespace.
    pub async fn await_next_reports(&self, namespace: &NamespaceName) {
        let report = async |broker: &str| {
            let call = Call::new(routes::TOPIC_FIGURES);
            self.client.exchange(&Target::Broker(broker.to_owned()), &call).await.unwrap().body
        };
        let mut earlier = Vec::new();
        for owner in self.ownership(namespace).await.into_iter().filter_map(|bundle| bundle.owner) {
            earlier.push((report(&owner).await, owner));
        }
        for (earlier, owner) in earlier {
            eventually("a new report", async || (report(&owner).await != earlier).then_some(()))
                .await;
        }
    }

    async fn reported(&self, namespace: &NamespaceName) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for broker in self.api().brokers().await.unwrap() {
            let take = |report: pulsarscope_client::figures::Report<'_>| {
                let own = report.into_iter().filter(|(name, _)| name == namespace.as_str());
                let topics = own.flat_map(|(_, bundles)| bundles).flat_map(|(_, topics)| topics);
                names.extend(topics.map(|(name, _)| name.into_owned()));
            };
            self.api().topic_figures(&broker, take).await.unwrap().unwrap();
        }
        names.retain(|name| !name.ends_with("/__change_events"));
        names
    }

    /// What is left behind only slows later cases down, so nothing here has to succeed.
    pub async fn clean_up(&self) {
        let send = async |call: Call| self.try_send(call.within(Duration::from_secs(15))).await;
        for namespace in self.created.take() {
            // By default, brokers do not delete a namespace by force.
            for (list, delete) in [
                (routes::PARTITIONED_TOPICS, routes::DELETE_PARTITIONED),
                (routes::ALL_TOPICS, routes::DELETE_TOPIC),
            ] {
                let names = send(Call::on_namespace(list, &namespace)).await.unwrap_or_default();
                let topics: Vec<TopicName> = serde_json::from_value(names).unwrap_or_default();
                let deletions = topics
                    .iter()
                    .filter(|topic| !topic.local_name().starts_with("__"))
                    .map(|topic| send(Call::on_topic(delete, topic).flag("force", true)));
                stream::iter(deletions).buffered(8).count().await;
            }
            if send(Call::on_namespace(routes::DELETE_NAMESPACE, &namespace)).await.is_err() {
                let _ = send(Call::on_namespace(routes::UNLOAD_NAMESPACE, &namespace)).await;
            }
        }
    }
}
