//! Functions, sources and sinks, and what they do to their topics.

use crate::cluster::Cluster;
use crate::flow::Flow;
use crate::namespace::Namespace;
use crate::topic::Subscription;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::functions::{Config, FunctionName, Input, Kind};
use pulsarscope_core::internal::policy::{field, text};
use serde_json::{Value, json};

/// Messages a second, where its topics have none to go by.
const USUAL_RATE: f64 = 5.0;

pub struct Function {
    pub config: Config,
    /// When each was started. `None` for one that is stopped.
    pub instances: Vec<Option<u64>>,
}

impl Function {
    pub fn new(config: Config, started: u64) -> Self {
        let instances = vec![Some(started); config.parallelism().unwrap_or(1) as usize];
        Self { config, instances }
    }

    fn setting(&self, key: &str) -> &Value {
        field(field(&self.config.document, self.config.kind.settings_key()), key)
    }

    /// The share of its messages on which it throws, and what it then says.
    fn fault(&self) -> (f64, String) {
        let password = text(self.setting("password"), "");
        match self.setting("registryUrl").as_str() {
            _ if !self.setting("refuse").is_null() => {
                (1.0, format!("[java.lang.IllegalStateException]: cannot sign in with {password}"))
            }
            Some(url) if url.contains("-old") => (
                0.04,
                format!("[java.io.IOException]: {url} answered 401 to the password {password}"),
            ),
            _ => (0.0, String::new()),
        }
    }

    fn topics(&self) -> Vec<TopicName> {
        let named = |input| if let Input::Topic(topic) = input { Some(topic) } else { None };
        self.config.inputs().into_iter().filter_map(named).collect()
    }
}

impl Cluster {
    pub fn worker_of(&self, instance: usize) -> String {
        let broker = self.id(instance % self.brokers.len().max(1)).replace(':', "-");
        format!("c-{}-fw-{broker}", self.name)
    }

    pub fn function_status(&self, function: &Function) -> Value {
        let topic = function.topics().into_iter().next().or(function.config.output());
        let topic = topic.and_then(|own| self.namespaces.get(own.namespace())?.topic(&own));
        let rate =
            topic.map(|own| own.rate * f64::from(own.partitions.max(1))).filter(|own| *own > 0.0);
        let rate = rate.unwrap_or(USUAL_RATE) / function.instances.len().max(1) as f64;
        let [received_key, done_key, own] = match function.config.kind {
            Kind::Source => ["numReceivedFromSource", "numWritten", "Source"],
            Kind::Function => ["numReceived", "numSuccessfullyProcessed", "User"],
            Kind::Sink => ["numReadFromPulsar", "numWrittenToSink", "Sink"],
        };
        let (share, words) = function.fault();
        let instance = |(id, started): (usize, &Option<u64>)| {
            let seconds = started.map_or(0.0, |at| self.now.saturating_sub(at) as f64 / 1000.0);
            let received = (rate * seconds) as u64;
            let thrown = (received as f64 * share) as u64;
            let exception = |back: u64| json!({"exceptionString": words, "timestampMs": self.now.saturating_sub(back * 700)});
            let latest = started.map(|_| Vec::from_iter((0..thrown.min(10)).map(exception)));
            let status = json!({
                "running": started.is_some(), "error": "", "numRestarts": 0,
                "workerId": self.worker_of(id), "numSystemExceptions": 0,
                received_key: received, done_key: received - thrown,
                format!("num{own}Exceptions"): thrown, format!("latest{own}Exceptions"): latest,
            });
            json!({"instanceId": id, "status": status})
        };
        json!({
            "numInstances": function.instances.len(),
            "numRunning": function.instances.iter().flatten().count(),
            "instances": Vec::from_iter(function.instances.iter().enumerate().map(instance)),
        })
    }

    /// Gives its subscription on each input as many consumers as it has instances running.
    pub fn connect_function(&mut self, name: &FunctionName) {
        let Some(function) = self.functions.get(name) else { return };
        let running = function.instances.iter().flatten().count() as u32;
        let subscription = function.config.subscription(name);
        for topic in function.topics() {
            self.set_consumers(&topic, &subscription, running);
        }
    }

    fn set_consumers(
        &mut self,
        name: &TopicName,
        subscription: &str,
        consumers: u32,
    ) -> Option<()> {
        let topic = self.namespaces.get(name.namespace())?.topic(name)?.into_owned();
        let known = topic.subscriptions.iter().find(|own| own.name == subscription);
        if known.is_some_and(|own| own.consumers == consumers) {
            return None;
        }
        let mut changed =
            known.cloned().unwrap_or_else(|| Subscription::new(subscription, "Shared", 0));
        // Its cursor goes on from where it is.
        for part in Namespace::names_of(name, &topic) {
            let part = self.load(&part)?;
            let flow = Flow::new(self, &part);
            let position = known.map_or(flow.written(), |own| flow.acknowledged(own));
            changed.moved.insert(flow.index(), flow.moving_to(position));
        }
        changed.consumers = consumers;
        let all = &mut self.namespaces.get_mut(name.namespace())?.topic_mut(name)?.subscriptions;
        match all.iter_mut().find(|own| own.name == subscription) {
            Some(own) => *own = changed,
            None => all.push(changed),
        }
        Some(())
    }

    pub fn delete_function(&mut self, name: &FunctionName) -> Option<()> {
        self.functions.get_mut(name)?.instances.clear();
        self.connect_function(name);
        let function = self.functions.remove(name)?;
        let subscription = function.config.subscription(name);
        for topic in function.topics().iter().filter(|_| function.config.deletes_subscription()) {
            let topic =
                self.namespaces.get_mut(topic.namespace()).and_then(|own| own.topic_mut(topic));
            topic
                .into_iter()
                .for_each(|own| own.subscriptions.retain(|own| own.name != subscription));
        }
        Some(())
    }
}
