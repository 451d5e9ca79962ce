//! Typed reads of the admin API. All are passive, unless they say otherwise.

use crate::call::Call;
use crate::directory::origin_of;
use crate::policy_calls::read_on_namespace;
use crate::transport::{bounded, boxed};
use crate::{Client, Error, ErrorKind, Target, checked, figures, routes, unparsed, wire};
use pulsarscope_core::internal::brokers::host;
use pulsarscope_core::internal::http::{Response, decode};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::policy::Policy;
use pulsarscope_core::internal::scalable::Layout;
use pulsarscope_core::internal::stats::is_internal_cursor;
use pulsarscope_core::{BundleRange, Bundles, NamespaceName, TopicName};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// Short, since a live map waits for these calls.
const OWNERSHIP_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_ASSIGNER: &str =
    "org.apache.pulsar.common.naming.ConsistentHashingTopicBundleAssigner";

/// A bundle in a broker's `ownedNamespaces`.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnedBundle {
    pub namespace: NamespaceName,
    pub range: BundleRange,
    /// False while it is being unloaded.
    pub active: bool,
}

/// What one broker says about one bundle.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnerReport {
    pub owner: Option<String>,
    pub state: BundleState,
}

/// `broker-stats/topics` as it came, since it is dear to parse and often the same as before.
pub struct TopicReport {
    response: Response,
    call: Call,
}

impl TopicReport {
    /// Empty until the broker has made its first report.
    pub fn bytes(&self) -> &[u8] {
        &self.response.body
    }

    pub fn parse(&self) -> Result<figures::Report<'_>, Error> {
        figures::parse(self.bytes()).map_err(|error| unparsed(&self.response, &self.call, &error))
    }
}

/// Reads `namespace/range`, with a namespace of two or three parts.
pub fn bundle_named(name: &str) -> Option<(NamespaceName, BundleRange)> {
    let (namespace, range) = name.rsplit_once('/')?;
    Some((namespace.parse().ok()?, range.parse().ok()?))
}

pub fn owned_bundles(reply: BTreeMap<String, wire::OwnedStatus>) -> Vec<OwnedBundle> {
    let bundle = |(key, status): (String, wire::OwnedStatus)| {
        let (namespace, range) = bundle_named(&key)?;
        Some(OwnedBundle { namespace, range, active: status.is_active != Some(false) })
    };
    reply.into_iter().filter_map(bundle).collect()
}

pub fn owned_bundles_call(cluster: &str, broker: &str) -> Call {
    Call::new(routes::OWNED_BUNDLES).argument(cluster).argument(broker).within(OWNERSHIP_TIMEOUT)
}

pub fn open_transactions_call(coordinator: Option<u32>) -> Call {
    let only = coordinator.map(|number| number.to_string()).unwrap_or_default();
    let call = Call::new(routes::OPEN_TRANSACTIONS).argument(0).parameter("coordinatorId", &only);
    call.within(Duration::from_secs(15))
}

pub(super) fn ping_call() -> Call {
    Call::new(routes::READY).within(OWNERSHIP_TIMEOUT)
}

fn is_unloading(error: &Error) -> bool {
    error.kind() == ErrorKind::Server && error.to_string().contains("is being unloaded")
}

/// The broker that a redirect leads to. Its id lacks the TLS port, so its host may have to do.
fn broker_at<'a>(location: &str, ids: &'a [String]) -> Option<&'a String> {
    let origin = origin_of(location)?;
    let authority = origin.split_once("://")?.1;
    let mut on_host = ids.iter().filter(|id| host(id).eq_ignore_ascii_case(host(authority)));
    let only = on_host.next().filter(|_| on_host.next().is_none() && origin.starts_with("https:"));
    ids.iter().find(|id| id.eq_ignore_ascii_case(authority)).or(only)
}

/// Whether a broker with this configuration hashes topics as core does.
pub fn uses_default_assigner(configuration: &BTreeMap<String, String>) -> bool {
    configuration
        .get("topicBundleAssignmentStrategy")
        .is_none_or(|class| class.is_empty() || class == DEFAULT_ASSIGNER)
}

/// A namespace's policies hold its bundles too, and can be read when `bundles` cannot.
pub fn bundles_in(namespace: &NamespaceName, policies: &Value) -> Result<Bundles, Error> {
    Bundles::deserialize(policies.get("bundles").unwrap_or(&Value::Null)).map_err(|_| {
        Error::new(
            ErrorKind::BadReply,
            format!("the policies of {namespace} hold no valid bundle boundaries"),
        )
    })
}

/// The calls of the admin API, kept apart from the documented methods of [`Client`].
#[derive(Clone, Copy)]
pub struct Api<'a>(pub &'a Client);

impl Api<'_> {
    async fn names(self, call: Call) -> Result<Vec<String>, Error> {
        self.0.get(&Target::Service, &call).await
    }

    /// A bare string, which Pulsar labels as JSON but does not quote.
    async fn word(self, target: &Target, call: Call) -> Result<String, Error> {
        let response = self.0.send(target, &call).await?;
        Ok(String::from_utf8_lossy(&response.body).trim().trim_matches('"').to_owned())
    }

    pub async fn brokers(self) -> Result<Vec<String>, Error> {
        self.names(
            Call::new(routes::BROKERS).argument(self.0.cluster().await?).within(OWNERSHIP_TIMEOUT),
        )
        .await
    }

    pub async fn leader(self) -> Result<Option<String>, Error> {
        let leader = self
            .0
            .value(&Target::Service, &Call::new(routes::LEADER).within(OWNERSHIP_TIMEOUT))
            .await?;
        let from_url = || Some(leader.get("serviceUrl")?.as_str()?.split_once("://")?.1);
        Ok(leader.get("brokerId").and_then(Value::as_str).or_else(from_url).map(str::to_owned))
    }

    pub async fn version(self, target: &Target) -> Result<String, Error> {
        self.word(target, Call::new(routes::VERSION)).await
    }

    pub async fn configuration(self, target: &Target) -> Result<BTreeMap<String, String>, Error> {
        let call = Call::new(routes::RUNTIME_CONFIGURATION);
        let Value::Object(settings) = self.0.value(target, &call).await? else {
            return Err(Error::new(
                ErrorKind::BadReply,
                format!("cannot {}: the reply holds no settings", call.purpose()),
            ));
        };
        Ok(settings
            .into_iter()
            .filter_map(|(key, value)| Some((key, value.as_str()?.to_owned())))
            .collect())
    }

    /// It can deadlock the broker, so only `survey::owners` decides to make it. A proxy does carry
    /// this call to the broker that it names.
    pub async fn owned_by(self, cluster: &str, broker: &str) -> Result<Vec<OwnedBundle>, Error> {
        let call = owned_bundles_call(cluster, broker);
        match self.0.get(&Target::Broker(broker.to_owned()), &call).await {
            Err(error) if error.kind() == ErrorKind::NoDirectRoute => {
                self.0.get(&Target::Service, &call).await
            }
            direct => direct,
        }
        .map(owned_bundles)
    }

    pub async fn ping(self, broker: &str) -> Result<(), Error> {
        self.0.send(&Target::Broker(broker.to_owned()), &ping_call()).await.map(drop)
    }

    /// Asks a broker to look into a bundle. The owner does, and any other redirects to the owner.
    pub async fn sight(
        self,
        asked: &str,
        brokers: &[String],
        namespace: &NamespaceName,
        range: BundleRange,
    ) -> Result<OwnerReport, Error> {
        let call = Call::on_namespace(routes::BUNDLE_TOPICS, namespace).argument(range);
        let call = Call { follows_redirects: false, ..call.within(OWNERSHIP_TIMEOUT) };
        let response = self.0.exchange(&Target::Broker(asked.to_owned()), &call).await?;
        let (owner, state) = match response.location.clone().filter(|_| response.status == 307) {
            Some(location) => {
                let stranger =
                    || Error::new(ErrorKind::Redirect, "the owner is not a listed broker");
                (
                    Some(broker_at(&location, brokers).ok_or_else(stranger)?.as_str()),
                    BundleState::Owned,
                )
            }
            None => match checked(response, &call) {
                Ok(response) if response.status == 204 => (None, BundleState::Unowned),
                Ok(_) => (Some(asked), BundleState::Owned),
                Err(error) if is_unloading(&error) => (Some(asked), BundleState::Unloading),
                Err(error) => return Err(error),
            },
        };
        Ok(OwnerReport { owner: owner.map(str::to_owned), state })
    }

    pub async fn load_report(self, broker: &str) -> Result<wire::LoadReport, Error> {
        self.0.get(&Target::Broker(broker.to_owned()), &Call::new(routes::LOAD_REPORT)).await
    }

    /// Unlike the load report, every load manager has it.
    pub async fn process(self, broker: &str) -> Result<wire::Process, Error> {
        #[derive(Deserialize)]
        struct Group {
            metrics: wire::Process,
        }
        let call = Call::new(routes::BROKER_METRICS).within(OWNERSHIP_TIMEOUT);
        let groups: Vec<Group> = self.0.get(&Target::Broker(broker.to_owned()), &call).await?;
        let mut all = groups.into_iter().map(|group| group.metrics);
        Ok(all.find(|process| *process != wire::Process::default()).unwrap_or_default())
    }

    /// Of one coordinator, or of all. It looks the coordinators up, which gives them owners.
    pub async fn open_transactions(
        self,
        coordinator: Option<u32>,
    ) -> Result<Vec<wire::Transaction>, Error> {
        let all: BTreeMap<String, wire::Transaction> =
            self.0.get(&Target::Service, &open_transactions_call(coordinator)).await?;
        Ok(all.into_values().filter(|own| own.status == "OPEN").collect())
    }

    pub async fn topic_report(self, broker: &str) -> Result<TopicReport, Error> {
        let call = Call::new(routes::TOPIC_FIGURES).within(Duration::from_secs(60));
        let response = self.0.send(&Target::Broker(broker.to_owned()), &call).await?;
        Ok(TopicReport { response, call })
    }

    /// `None` until the broker has made its first report, a minute after it starts.
    pub async fn topic_figures<T>(
        self,
        broker: &str,
        take: impl FnOnce(figures::Report<'_>) -> T,
    ) -> Result<Option<T>, Error> {
        let report = self.topic_report(broker).await?;
        (!report.bytes().is_empty()).then(|| report.parse().map(take)).transpose()
    }

    /// The full names of the persistent topics, partitions and segments that a broker has loaded just now.
    pub async fn loaded_topics(self, broker: &str) -> Result<BTreeSet<String>, Error> {
        let call = Call::new(routes::LOADED_TOPICS).within(OWNERSHIP_TIMEOUT);
        let by_namespace: BTreeMap<String, BTreeMap<String, IgnoredAny>> =
            self.0.get(&Target::Broker(broker.to_owned()), &call).await?;
        Ok(by_namespace.into_values().flat_map(BTreeMap::into_keys).collect())
    }

    pub async fn tenants(self) -> Result<Vec<String>, Error> {
        self.names(Call::new(routes::TENANTS)).await
    }

    pub async fn namespaces(self, tenant: &str) -> Result<Vec<NamespaceName>, Error> {
        let names = self.names(Call::new(routes::NAMESPACES).argument(tenant)).await?;
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub async fn namespace_policies(self, namespace: &NamespaceName) -> Result<Value, Error> {
        let call = Call::on_namespace(routes::NAMESPACE_POLICIES, namespace);
        match self.0.value(&Target::Service, &call).await? {
            policies @ Value::Object(_) => Ok(policies),
            _ => Err(Error::new(
                ErrorKind::BadReply,
                format!("cannot {}: the reply holds no policies", call.purpose()),
            )),
        }
    }

    /// One that each cluster keeps for itself; null if it is not set.
    pub async fn local_policy(
        self,
        namespace: &NamespaceName,
        policy: &Policy,
    ) -> Result<Value, Error> {
        let Some(call) = read_on_namespace(namespace, policy) else { return Ok(Value::Null) };
        match self.0.value(&Target::Service, &call).await {
            // A namespace has no local policies until it needs some.
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::Null),
            reply => reply,
        }
    }

    /// A producer's or consumer's token may read the bundles, though not the policies.
    pub async fn bundles(self, namespace: &NamespaceName) -> Result<Bundles, Error> {
        match self.0.get(&Target::Service, &Call::on_namespace(routes::BUNDLES, namespace)).await {
            Err(error) if error.status() == Some(403) => {
                bundles_in(namespace, &self.namespace_policies(namespace).await?)
            }
            result => result,
        }
    }

    /// Full names, with each partition listed by itself.
    pub async fn persistent_topics(
        self,
        namespace: &NamespaceName,
        bundle: Option<BundleRange>,
    ) -> Result<Vec<String>, Error> {
        let call = Call::on_namespace(routes::PERSISTENT_TOPICS, namespace)
            .flag("includeSystemTopic", true);
        let bundle = bundle.map(String::from).unwrap_or_default();
        self.names(call.parameter("bundle", &bundle).within(Duration::from_secs(60))).await
    }

    /// Full names. Before Pulsar 5 it fails as unsupported.
    pub async fn scalable_topics(self, namespace: &NamespaceName) -> Result<Vec<String>, Error> {
        self.names(Call::on_namespace(routes::SCALABLE_TOPICS, namespace)).await
    }

    /// A scalable topic's segments, from metadata, so without starting its controller.
    pub async fn layout(self, topic: &TopicName) -> Result<Layout, Error> {
        self.0.get(&Target::Service, &Call::on_topic(routes::LAYOUT, &topic.base())).await
    }

    /// 0 for a topic that is not partitioned. For a non-persistent name this assigns a bundle.
    pub async fn partitions(self, topic: &TopicName) -> Result<u32, Error> {
        let call = Call::on_topic(routes::PARTITIONS, topic);
        let count =
            self.0.value(&Target::Service, &call).await?.get("partitions").and_then(Value::as_u64);
        let malformed = || {
            Error::new(
                ErrorKind::BadReply,
                format!("cannot {}: the reply holds no partition count", call.purpose()),
            )
        };
        count.and_then(|count| u32::try_from(count).ok()).ok_or_else(malformed)
    }

    /// Whether a topic is partitioned, found out passively for every kind.
    pub async fn is_partitioned(self, topic: &TopicName) -> Result<bool, Error> {
        if topic.is_scalable() {
            return self.layout(topic).await.map(|_| false);
        }
        if topic.is_persistent() {
            return Ok(self.partitions(topic).await? > 0);
        }
        let parents = self
            .names(Call::on_namespace(routes::PARTITIONED_NON_PERSISTENT, topic.namespace()))
            .await?;
        Ok(parents.contains(&topic.to_string()))
    }

    /// The bundle of a topic, by the broker's own assigner.
    pub async fn bundle_of(self, topic: &TopicName) -> Result<BundleRange, Error> {
        let call = Call::on_topic(routes::TOPIC_BUNDLE, topic);
        let malformed = Error::new(
            ErrorKind::BadReply,
            format!("cannot {}: the reply is no bundle range", call.purpose()),
        );
        self.word(&Target::Service, call).await?.parse().map_err(|_| malformed)
    }

    /// The bundle of each topic: computed if `bundles` are given, else asked of the broker.
    pub async fn bundles_of(
        self,
        topics: &[TopicName],
        bundles: Option<&Bundles>,
    ) -> Result<Vec<BundleRange>, Error> {
        match bundles {
            Some(bundles) => Ok(topics.iter().map(|topic| bundles.range_of(topic)).collect()),
            None => bounded(6, topics.iter().map(|topic| boxed(self.bundle_of(topic))).collect())
                .await
                .into_iter()
                .collect(),
        }
    }

    /// Whether any broker owns a bundle. Unlike the map, this needs no superuser.
    pub async fn is_owned(
        self,
        namespace: &NamespaceName,
        range: BundleRange,
    ) -> Result<bool, Error> {
        match self
            .0
            .send(
                &Target::Service,
                &Call::on_namespace(routes::BUNDLE_TOPICS, namespace).argument(range),
            )
            .await
        {
            Ok(response) => Ok(response.status != 204),
            // Only an owner is redirected to, whether or not we may follow.
            Err(error) if error.kind() == ErrorKind::Redirect || is_unloading(&error) => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// For before a bundle gets an owner. That opens the policy events with a client's lookup,
    /// which loads every topic in their bundle unless it has an owner already. Ours loads none.
    pub async fn prepare_assignment(&self, namespace: &NamespaceName) {
        drop(self.lookup(&namespace.policy_events()).await);
    }

    /// Gives the topic's bundle an owner if it has none.
    pub async fn lookup(self, topic: &TopicName) -> Result<wire::Lookup, Error> {
        self.0.get(&Target::Service, &Call::on_topic(routes::LOOKUP, topic)).await
    }

    /// The durable subscriptions of a topic or partition, from metadata, so without loading it.
    /// In a namespace with no owned bundle, this assigns one.
    pub async fn stored_subscriptions(
        self,
        target: &Target,
        topic: &TopicName,
    ) -> Result<Vec<String>, Error> {
        let state = self.0.value(target, &Call::on_topic(routes::STORED_STATE, topic)).await?;
        let cursors = state
            .get("cursors")
            .and_then(Value::as_object)
            .into_iter()
            .flat_map(|cursors| cursors.keys());
        Ok(cursors
            .filter_map(|name| decode(name))
            .filter(|name| !is_internal_cursor(name))
            .collect())
    }

    /// Loads the topic or partition if it is idle.
    pub async fn internal_stats(
        self,
        target: &Target,
        topic: &TopicName,
    ) -> Result<wire::InternalStats, Error> {
        self.0.get(target, &Call::on_topic(routes::INTERNAL_STATS, topic)).await
    }

    /// The stats with the time of each backlog's first message, for which the broker reads it.
    /// Loads the topic or partition if it is idle.
    pub async fn backlog_times(
        self,
        target: &Target,
        topic: &TopicName,
    ) -> Result<wire::TopicStats, Error> {
        let flags = ["getEarliestTimeInBacklog", "excludePublishers", "excludeConsumers"];
        let call = Call::on_topic(routes::STATS, topic).within(OWNERSHIP_TIMEOUT);
        self.0.get(target, &flags.into_iter().fold(call, |call, flag| call.flag(flag, true))).await
    }

    /// Loads the topic or partition if it is idle.
    pub async fn stats(
        self,
        target: &Target,
        topic: &TopicName,
    ) -> Result<wire::TopicStats, Error> {
        self.0
            .get(
                target,
                &Call::on_topic(routes::STATS, topic).flag("subscriptionBacklogSize", true),
            )
            .await
    }
}
