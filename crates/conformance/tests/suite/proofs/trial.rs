//! One topic in a namespace of its own, and the clients that probe it.

use crate::cluster::{Cluster, Description, eventually};
use crate::driver::Driver;
use pulsarscope_client::call::Call;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::policy_calls::{TopicScope, set_on_namespace, value_in};
use pulsarscope_client::{Client, Target, routes};
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::http::{Body, Method, Request, encode};
use pulsarscope_core::internal::policy::{Merge, Policy};
use pulsarscope_core::policy::{BrokerConfig, Level, NamespacePolicies, Settings};
use pulsarscope_core::{NamespaceName, TopicName};
use serde_json::{Value, json};
use std::cell::Cell;
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// Every trial's topic has it from the start.
pub const SUBSCRIPTION: &str = "s0";

/// A Java client that answers many commands at once.
pub struct Java {
    _process: Driver,
    url: String,
}

impl Java {
    fn start(cluster: &Cluster, service_url: &str) -> Self {
        let mut process = Driver::at(cluster, service_url).unwrap();
        Self { url: process.serve(), _process: process }
    }
}

/// What all trials share.
pub struct Bench<'a> {
    pub cluster: &'a Cluster,
    pub real: &'a Description,
    pub remote: Client,
    here: Java,
    there: Java,
    broker: BrokerConfig,
    namespaces: Cell<u32>,
}

fn is_for_scalable(policy: &Policy) -> bool {
    policy.topic.is_some_and(|route| route.scalable)
}

impl<'a> Bench<'a> {
    pub async fn new(cluster: &'a Cluster) -> Self {
        let real = cluster.real.as_ref().unwrap();
        let other = real.remote.as_ref().unwrap();
        let remote =
            Client::over(Connection::new(&other.admin_url, cluster.transport.clone()).unwrap());
        let tenant = json!({"allowedClusters": ["test", "remote"]});
        for client in [&cluster.client, &remote] {
            let create = Call::new(routes::CREATE_TENANT).argument(&cluster.tenant).json(&tenant);
            client.send(&Target::Service, &create).await.unwrap();
        }
        Self {
            here: Java::start(cluster, &real.brokers[0].service_url),
            there: Java::start(cluster, &other.service_url),
            broker: BrokerConfig::from_runtime(
                cluster.api().configuration(&Target::Service).await.unwrap(),
            ),
            namespaces: Cell::new(0),
            cluster,
            real,
            remote,
        }
    }

    /// 2.10 hangs for 30 s if a topic's quota or clusters are set before a broker has cached these.
    pub async fn warm_caches(&self) {
        let tenant = &self.cluster.tenant;
        for (number, broker) in self.cluster.brokers.iter().enumerate() {
            let url = |path: &str| format!("http://{broker}/admin/v2/{path}");
            for path in
                ["clusters", "clusters/test", "clusters/remote", &format!("tenants/{tenant}")]
            {
                self.request(Method::Get, url(path), String::new()).await;
            }
            let namespace = url(&format!("namespaces/{tenant}/warm-{number}"));
            self.request(Method::Put, namespace, "{}".to_owned()).await;
        }
    }

    /// Enough to tell which levels this release has.
    pub fn settings_for(&self, policy: &Policy) -> Settings {
        let name = if is_for_scalable(policy) { "topic://a/b/c" } else { "a/b/c" };
        let settings = Settings::new(name.parse().unwrap()).with_broker(self.broker.clone());
        let mut settings = settings.with_namespace(NamespacePolicies::from_json(json!({})));
        settings.version = Some(self.cluster.version);
        settings
    }

    /// No broker owns a bundle of it yet.
    pub async fn namespace(&self, bundles: u32) -> NamespaceName {
        let number = self.namespaces.replace(self.namespaces.get() + 1);
        let name = format!("{}/n{number}", self.cluster.tenant).parse().unwrap();
        let policies =
            json!({"bundles": {"numBundles": bundles}, "replication_clusters": ["test"]});
        self.cluster
            .send(Call::on_namespace(routes::CREATE_NAMESPACE, &name).json(&policies))
            .await;
        name
    }

    /// For what pulsarscope itself has no route for.
    pub async fn request(&self, method: Method, url: String, body: String) -> String {
        let timeout = Duration::from_secs(120);
        let request = Request { body: Body::json(body), timeout, ..Request::new(method, url) };
        let reply = self.cluster.transport.send(request).await.unwrap();
        let text = String::from_utf8(reply.body).unwrap();
        assert!(reply.status < 300, "{}: {text}", reply.status);
        text
    }

    async fn ask(&self, java: &Java, topic: &TopicName, line: &str) -> u64 {
        let (command, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let line = format!("{command} {} {arguments}", encode(&topic.to_string()));
        self.request(Method::Post, java.url.clone(), line).await.parse().unwrap()
    }
}

pub struct Trial<'a> {
    pub bench: &'a Bench<'a>,
    pub topic: TopicName,
}

impl<'a> Trial<'a> {
    pub async fn new(bench: &'a Bench<'a>, policy: &Policy, partitions: u32) -> Self {
        let (cluster, namespace) = (bench.cluster, bench.namespace(1).await);
        if is_for_scalable(policy) {
            let topic = TopicName::in_domain(Domain::Scalable, &namespace, "orders");
            let create = Call::on_topic(routes::CREATE_SCALABLE, &topic);
            cluster.send(create.parameter("numInitialSegments", "2").json(&json!({}))).await;
            return Self { bench, topic };
        }
        let topic = cluster.topic(&namespace, "orders", partitions).await;
        let trial = Self { bench, topic };
        assert_eq!(trial.count(&format!("consumers 1 {SUBSCRIPTION} Shared")).await, 1);
        trial
    }

    pub fn filled_in(&self, value: &Value) -> Value {
        let text = value.to_string().replace("{topic}", &self.topic.to_string());
        serde_json::from_str(&text.replace("{folder}", self.bench.real.folder.to_str().unwrap()))
            .unwrap()
    }

    /// Another topic of the namespace, which need not exist.
    pub fn beside(&self, local: &str) -> TopicName {
        TopicName::from_parts(true, self.topic.namespace(), local)
    }

    pub async fn set(&self, policy: &Policy, level: Level, value: Value) {
        if level == Level::Namespace {
            self.send(set_on_namespace(self.topic.namespace(), policy, &value).unwrap()).await;
            return;
        }
        let subscription = matches!(policy.merge, Merge::Subscription(_)).then_some(SUBSCRIPTION);
        let scope = TopicScope { topic: &self.topic, level, subscription };
        self.send(scope.set(policy, &value).unwrap()).await;
        eventually(policy.key, async || {
            let stored = self.bench.cluster.try_send(scope.read(policy).unwrap()).await.ok()?;
            super::holds(policy, &value, &value_in(policy, &stored)).then_some(())
        })
        .await;
    }

    pub async fn send(&self, call: Call) -> Value {
        self.bench.cluster.send(call).await
    }

    pub async fn read(&self, route: routes::Route) -> Value {
        self.send(Call::on_topic(route, &self.topic)).await
    }

    /// The answer to one of the Java client's commands.
    pub async fn count(&self, line: &str) -> u64 {
        self.count_on(&self.topic, line).await
    }

    pub async fn count_on(&self, topic: &TopicName, line: &str) -> u64 {
        self.bench.ask(&self.bench.here, topic, line).await
    }

    pub async fn count_on_remote(&self, line: &str) -> u64 {
        self.bench.ask(&self.bench.there, &self.topic, line).await
    }

    pub async fn publish(&self, messages: u64) {
        assert_eq!(self.count(&format!("send {messages} 100")).await, messages);
    }

    pub async fn pause(&self, seconds: u64) {
        sleep(Duration::from_secs(seconds)).await;
    }

    /// Whether something comes about within the time.
    pub async fn within(&self, seconds: u64, has_happened: impl AsyncFn() -> bool) -> bool {
        let deadline = Instant::now() + Duration::from_secs(seconds);
        while !has_happened().await {
            if Instant::now() > deadline {
                return false;
            }
            self.pause(2).await;
        }
        true
    }
}
