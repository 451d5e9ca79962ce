//! Reads every level of a topic's policies, for core to resolve.

use crate::api::Api;
use crate::call::Call;
use crate::capabilities::Capabilities;
use crate::policy_calls::{TopicScope, value_in};
use crate::transport::{bounded, boxed};
use crate::{Client, Error, ErrorKind, Target, routes};
use futures_util::future::{join, join_all, join3, join5};
use pulsarscope_core::internal::policy::edit::is_compared;
use pulsarscope_core::internal::policy::replication::{self, Enforcer};
use pulsarscope_core::internal::policy::{
    Applied, CATALOGUE, Merge, Place, Policy, Reading, Shape, Subject, applied,
};
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::internal::{scalable, secrets, units};
use pulsarscope_core::policy::{BrokerConfig, Level, NamespacePolicies, Settings};
use pulsarscope_core::{NamespaceName, TopicName};
use serde_json::Value;

/// As many as a browser opens to one server.
const CONCURRENCY: usize = 6;
/// Each costs two calls.
const MAX_SUBSCRIPTIONS: usize = 50;
/// Before it, topic policies are off unless someone has switched them on.
const TOPIC_POLICIES_BY_DEFAULT: Version = Version(2, 11, 0);
const SCOPES: [Level; 2] = [Level::TopicLocal, Level::TopicGlobal];

/// Whether a read may give an unowned bundle an owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wake {
    /// Leave the cluster as it is, and report what that leaves unread.
    Never,
    /// Let Pulsar assign the topic's bundle if it must, and with it the bundle of the namespace's
    /// `__change_events`. The topic is not loaded.
    IfNeeded,
}

/// What was read, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct Readout {
    pub settings: Settings,
    /// Who answers for the topic.
    pub target: Target,
    /// The broker that gave the broker level, if it is the topic's owner.
    pub owner: Option<String>,
    /// Whether the topic's own levels were left unread, because reading would assign its bundle.
    pub asleep: bool,
    /// Whether its bundle has an owner, so that asking about the topic changes nothing.
    pub(super) may_ask: bool,
    pub notes: Vec<String>,
}

/// What to read.
#[derive(Clone, Default)]
pub struct Selection {
    /// Only this policy of the topic's own, to save calls.
    pub policy: Option<&'static Policy>,
    /// The broker level, for a token that may not read it.
    pub broker_fallback: Option<BrokerConfig>,
}

pub async fn read_namespace(
    client: &Client,
    namespace: &NamespaceName,
    selection: &Selection,
) -> Result<Readout, Error> {
    let mut readout = Readout::of(Subject::Namespace(namespace.clone()));
    let (policies, cluster, enforcer) = join3(
        Api(client).namespace_policies(namespace),
        client.cluster(),
        enforcer(client, namespace, selection),
    )
    .await;
    readout.settings.enforcer = enforcer;
    readout.take_namespace(Ok(policies?), cluster)?;
    readout.read_broker(client, selection).await;
    readout.read_beside_namespace(client, selection).await;
    Ok(readout)
}

/// Its segments have owners of their own, and its one policy is in its metadata.
async fn read_scalable(
    client: &Client,
    topic: &TopicName,
    selection: &Selection,
) -> Result<Readout, Error> {
    let (layout, shared) =
        join(Api(client).layout(topic), read_namespace(client, topic.namespace(), selection)).await;
    let (own, mut readout) = (Reading::of(layout?.auto_scale_policy), shared?);
    readout.settings.subject = Subject::Topic(topic.clone());
    readout.settings.topic.otherwise = own;
    // In the middle of an upgrade, the broker that answered may be one that cannot serve it.
    readout.settings.version = readout.settings.version.max(Some(scalable::FIRST_RELEASE));
    readout.may_ask = true;
    Ok(readout)
}

pub async fn read_topic(
    client: &Client,
    topic: &TopicName,
    wake: Wake,
    selection: &Selection,
) -> Result<Readout, Error> {
    let (api, topic) = (Api(client), &topic.base());
    if topic.is_scalable() {
        return read_scalable(client, topic, selection).await;
    }
    let mut readout = Readout::of(Subject::Topic(topic.clone()));
    let capabilities = Capabilities::of(client);
    let (policies, cluster, partitioned, enforcer, version) = join5(
        api.namespace_policies(topic.namespace()),
        client.cluster(),
        api.is_partitioned(topic),
        enforcer(client, topic.namespace(), selection),
        capabilities.version(),
    )
    .await;
    readout.settings.enforcer = enforcer;
    readout.take_namespace(policies, cluster)?;
    readout.settings.partitioned = partitioned?;
    readout.read_beside_namespace(client, selection).await;
    // Without topic policies an owner has nothing of the topic's to tell, so none is made.
    let mut wake = wake;
    if version.is_some_and(|version| version < TOPIC_POLICIES_BY_DEFAULT) {
        let mut shared = readout.clone();
        shared.read_broker(client, selection).await;
        if shared.settings.topic_policies_off().is_some() {
            wake = Wake::Never;
        }
    }
    // The owner of the first partition answers for a partitioned topic.
    let anchor = if readout.settings.partitioned { topic.partition(0) } else { topic.clone() };

    let unread = readout.find_owner(client, &anchor, wake).await.err();
    readout.read_broker(client, selection).await;
    match (readout.settings.no_topic_policies(), unread) {
        (Some(_), unread) => {
            readout.asleep = false;
            readout.may_ask = unread.is_none();
            readout.note_topic_policies_off();
        }
        (None, Some(why)) => {
            readout.notes.push(format!("The topic's own policies were not read: {why}."));
            readout.settings.topic.otherwise = Reading::Unreadable(why);
        }
        (None, None) => {
            readout.may_ask = true;
            let subscriptions =
                match topic.is_persistent() && selection.policy.is_none_or(is_by_subscription) {
                    true => api.stored_subscriptions(&readout.target, &anchor).await,
                    false => Ok(Vec::new()),
                };
            readout.read_own_levels(client, topic, selection, subscriptions).await?;
            readout.infer_from_applied(client, topic).await;
        }
    }
    Ok(readout)
}

async fn enforcer(client: &Client, namespace: &NamespaceName, selection: &Selection) -> Enforcer {
    match selection.policy {
        Some(only) if only.key != replication::KEY => {
            Enforcer::Unknown("it was not asked for".to_owned())
        }
        _ => Capabilities::of(client).enforcer(namespace).await,
    }
}

/// Whether a policy's own levels bear on another's value or validity.
fn bears_on(policy: &Policy, other: &Policy) -> bool {
    policy == other
        || other.merge == Merge::Subscription(policy.key)
        || (is_compared(policy) && is_compared(other))
}

pub(super) fn is_by_subscription(policy: &Policy) -> bool {
    matches!(policy.merge, Merge::Subscription(_))
}

impl Readout {
    pub fn of(subject: Subject) -> Self {
        Self {
            settings: Settings::of(subject),
            target: Target::Service,
            owner: None,
            asleep: false,
            may_ask: false,
            notes: Vec::new(),
        }
    }

    /// The broker level alone, under a namespace that sets nothing.
    pub async fn of_brokers(client: &Client) -> Result<Self, Error> {
        let mut readout = Self::of(Subject::Namespace("public/default".parse()?));
        readout.take_namespace(Ok(Value::Object(Default::default())), client.cluster().await)?;
        readout.settings.broker =
            Ok(BrokerConfig::from_runtime(Api(client).configuration(&Target::Service).await?));
        readout.settings.version = Capabilities::of(client).version().await;
        Ok(readout)
    }

    fn take_namespace(
        &mut self,
        policies: Result<Value, Error>,
        cluster: Result<String, Error>,
    ) -> Result<(), Error> {
        self.settings.cluster = cluster.ok();
        self.settings.namespace = match policies {
            Ok(policies) => Ok(NamespacePolicies::from_json(policies)),
            Err(error) if error.kind() == ErrorKind::Forbidden => {
                self.notes.push(format!("The namespace's policies were not read: {error}."));
                Err(error.to_string())
            }
            Err(error) => return Err(error),
        };
        Ok(())
    }

    fn note_topic_policies_off(&mut self) {
        let why = self.settings.topic_policies_off();
        self.notes.extend(why.map(|why| only_shared_levels(&why)));
    }

    /// What the namespace's own document only names, or lacks.
    async fn read_beside_namespace(&mut self, client: &Client, selection: &Selection) {
        let is_wanted = |policy: &&Policy| {
            policy.is_kept_in(Place::Local) && selection.policy.is_none_or(|only| only == *policy)
        };
        let wanted: Vec<&Policy> = CATALOGUE.iter().filter(is_wanted).collect();
        let namespace = self.settings.subject.namespace().clone();
        let reads = wanted.iter().map(|policy| Api(client).local_policy(&namespace, policy));
        for (policy, reply) in wanted.iter().zip(join_all(reads).await) {
            match (reply, &mut self.settings.namespace) {
                (Ok(value), Ok(own)) => *own = std::mem::take(own).with(policy, "", Some(value)),
                (Err(error), _) => {
                    drop(self.settings.unread_local.insert(policy.key, error.to_string()))
                }
                (Ok(_), Err(_)) => {}
            }
        }
        self.read_resource_group(client, selection).await;
    }

    async fn read_resource_group(&mut self, client: &Client, selection: &Selection) {
        let wanted = selection.policy.is_none_or(|only| only.shape == Shape::PublishRate);
        let Some(name) = self.settings.resource_group_name().filter(|_| wanted) else { return };
        let call = Call::new(routes::RESOURCE_GROUP).argument(name);
        self.settings.resource_group = match client.value(&Target::Service, &call).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::Null),
            reply => reply.map_err(|error| error.to_string()),
        };
    }

    /// The error says why the topic's own levels cannot be read.
    async fn find_owner(
        &mut self,
        client: &Client,
        anchor: &TopicName,
        wake: Wake,
    ) -> Result<(), String> {
        let api = Api(client);
        let owned =
            async { api.is_owned(anchor.namespace(), api.bundle_of(anchor).await?).await }.await;
        self.asleep = owned != Ok(true) && wake == Wake::Never;
        match (owned, wake) {
            (Ok(true), _) => {}
            (_, Wake::IfNeeded) => api.prepare_assignment(anchor.namespace()).await,
            (Ok(false), _) => {
                return Err(
                    "no broker owns its bundle, and asking would give it an owner".to_owned()
                );
            }
            (Err(error), _) => {
                return Err(format!(
                    "asking could give its bundle an owner, and it is not known whether it has one ({error})"
                ));
            }
        }
        let (lookup, brokers) = join(api.lookup(anchor), api.brokers()).await;
        let owner = lookup.ok().and_then(|lookup| lookup.broker_id().map(str::to_owned));
        self.owner = owner.filter(|owner| brokers.is_ok_and(|brokers| brokers.contains(owner)));
        self.target = self.owner.clone().map_or(Target::Service, Target::Broker);
        Ok(())
    }

    async fn read_broker(&mut self, client: &Client, selection: &Selection) {
        let api = Api(client);
        let (mut configuration, mut version) =
            join(api.configuration(&self.target), api.version(&self.target)).await;
        if let (Some(owner), Err(error)) = (&self.owner, &configuration)
            && (error.kind() == ErrorKind::NoDirectRoute || error.is_silence())
        {
            self.notes.push(format!("The broker level is from whichever broker answered, not from the owner {owner}: {error}."));
            (self.target, self.owner) = (Target::Service, None);
            (configuration, version) =
                join(api.configuration(&self.target), api.version(&self.target)).await;
        }
        self.settings.version = version.ok().as_deref().and_then(Version::parse);
        self.settings.broker = match (configuration, &selection.broker_fallback) {
            (Ok(settings), _) => Ok(BrokerConfig::from_runtime(settings)),
            (Err(error), Some(file)) => {
                self.notes.push(format!(
                    "The broker level is from the given file, without dynamic overrides: {error}."
                ));
                Ok(file.clone())
            }
            (Err(error), None) => {
                self.notes.push(format!("The broker level was not read: {error}. Its defaults are taken from Pulsar's applied answers where those reveal them."));
                Err(error.to_string())
            }
        };
        if let (None, Ok(broker)) = (&self.settings.cluster, &self.settings.broker) {
            self.settings.cluster = broker.get("clusterName").as_str().map(str::to_owned);
        }
    }

    async fn read_own_levels(
        &mut self,
        client: &Client,
        topic: &TopicName,
        selection: &Selection,
        subscriptions: Result<Vec<String>, Error>,
    ) -> Result<(), Error> {
        let mut names = subscriptions.unwrap_or_else(|error| {
            self.settings.topic.unchecked_subscriptions = Some(error.to_string());
            Vec::new()
        });
        if names.len() > MAX_SUBSCRIPTIONS {
            let checked = format!(
                "only {MAX_SUBSCRIPTIONS} of {} were checked",
                units::plural(names.len(), "subscription")
            );
            self.settings.topic.unchecked_subscriptions = Some(checked);
            names.truncate(MAX_SUBSCRIPTIONS);
        }
        let mut wanted = Vec::new();
        for policy in CATALOGUE.iter().filter(|policy| policy.topic.is_some()) {
            if policy.key == replication::KEY && self.settings.enforcer != Enforcer::Broker {
                continue;
            }
            if selection.policy.is_some_and(|only| !bears_on(policy, only)) {
                let unread = SCOPES.map(|level| {
                    ((policy.key, level), Reading::Unreadable("it was not asked for".to_owned()))
                });
                self.settings.topic.values.extend(unread);
                continue;
            }
            let subscriptions = if is_by_subscription(policy) {
                names.iter().map(|name| Some(name.as_str())).collect()
            } else {
                vec![None]
            };
            for level in SCOPES
                .into_iter()
                .filter(|level| self.settings.reading(policy, *level) == Some(Reading::Unset))
            {
                wanted.extend(
                    subscriptions
                        .iter()
                        .map(|&subscription| (policy, TopicScope { topic, level, subscription })),
                );
            }
        }
        let replies = read_all(
            client,
            &self.target,
            wanted.iter().filter_map(|(policy, scope)| scope.read(policy)).collect(),
        )
        .await;
        for ((policy, scope), reply) in wanted.into_iter().zip(replies) {
            let reading = self.reading_of(policy, reply)?;
            if reading == Reading::Absent(SWITCHED_OFF.to_owned()) {
                let note = only_shared_levels(SWITCHED_OFF);
                self.notes.retain(|known| *known != note);
                self.notes.push(note);
            }
            match (scope.subscription, reading) {
                (Some(_), Reading::Unreadable(why)) => {
                    self.settings.topic.unchecked_subscriptions = Some(why)
                }
                (Some(name), reading) => {
                    let [local, global] =
                        self.settings.topic.subscriptions.entry(name.to_owned()).or_default();
                    *(if scope.level == Level::TopicLocal { local } else { global }) = reading;
                }
                (None, reading) => {
                    drop(self.settings.topic.values.insert((policy.key, scope.level), reading))
                }
            }
        }
        Ok(())
    }

    fn reading_of(
        &mut self,
        policy: &Policy,
        reply: Result<Value, Error>,
    ) -> Result<Reading, Error> {
        reading_of(policy, reply).or_else(|error| {
            if error.kind() == ErrorKind::NotFound {
                return Err(error);
            }
            if !self.notes.iter().any(|note| note.starts_with(PARTLY_UNREAD)) {
                self.notes.push(format!("{PARTLY_UNREAD}: {error}."));
            }
            Ok(Reading::Unreadable(error.to_string()))
        })
    }

    /// `applied` gives away two things that cannot be read directly: a broker's default that
    /// nothing hides, and whether a topic's `false` is really set.
    async fn infer_from_applied(&mut self, client: &Client, topic: &TopicName) {
        let settings = &self.settings;
        let local = |policy| settings.reading(policy, Level::TopicLocal);
        let reveals = |policy: &&'static Policy| {
            let bare = matches!(local(policy), Some(Reading::Unset | Reading::FalseOrUnset))
                && settings.reading(policy, Level::Namespace) == Some(Reading::Unset);
            let hidden_default = bare
                && settings.broker.is_err()
                && !policy.broker.is_empty()
                && policy.merge != Merge::Fields;
            policy.applied() == Applied::OneScope
                && applied::is_safe_to_ask(settings, policy)
                && (hidden_default || local(policy) == Some(Reading::FalseOrUnset))
        };
        let policies: Vec<&'static Policy> = CATALOGUE.iter().filter(reveals).collect();
        let scope = TopicScope { topic, level: Level::TopicLocal, subscription: None };
        let replies = read_all(
            client,
            &self.target,
            policies
                .iter()
                .filter_map(|own| Some(scope.read(own)?.flag("applied", true)))
                .collect(),
        )
        .await;
        for (policy, answer) in policies.into_iter().zip(replies) {
            let Some(answer) = answer
                .ok()
                .filter(|answer| !answer.is_null() && policy.shape.check(answer).is_ok())
            else {
                continue;
            };
            let inherits_true = [Level::Namespace, Level::Broker].iter().any(|level| {
                self.settings.reading(policy, *level) == Some(Reading::Set(true.into()))
            });
            let doubtful =
                self.settings.reading(policy, Level::TopicLocal) == Some(Reading::FalseOrUnset);
            if doubtful && (answer == true || inherits_true) {
                let local =
                    if answer == true { Reading::Unset } else { Reading::Set(answer.clone()) };
                self.settings.topic.values.insert((policy.key, Level::TopicLocal), local);
            }
            if self.settings.broker.is_err() && !inherits_true && (!doubtful || answer == true) {
                self.settings.inferred_defaults.insert(policy.key, answer);
            }
        }
    }
}

/// What a reply says about one of a topic's own levels.
pub fn reading_of(policy: &Policy, reply: Result<Value, Error>) -> Result<Reading, Error> {
    let since = policy.topic.map_or(Version::ANY, |route| route.since);
    Ok(match reply {
        Ok(Value::Bool(false)) if policy.unset_reads_false() => Reading::FalseOrUnset,
        Ok(reply) => match Reading::of(value_in(policy, &reply)) {
            Reading::Set(value) if policy.shape.check(&value).is_err() => {
                Reading::Unreadable("the broker's answer has an unknown form".to_owned())
            }
            reading => reading,
        },
        Err(error) => match (error.kind(), error.status()) {
            (ErrorKind::Unsupported, _) if since > Version::ANY => {
                Reading::Absent(format!("setting this on a topic needs Pulsar {}", since.short()))
            }
            (ErrorKind::Unsupported, _) => {
                Reading::Absent("this version of Pulsar cannot set it on this topic".to_owned())
            }
            (ErrorKind::Refused, Some(405)) => Reading::Absent(SWITCHED_OFF.to_owned()),
            _ => return Err(error),
        },
    })
}

fn only_shared_levels(why: &str) -> String {
    format!("{}, so only the namespace and the broker set policies.", units::capitalised(why))
}

/// For a token that cannot read the configuration, and so learns it from a refusal.
const SWITCHED_OFF: &str = "topic policies are switched off (they need topicLevelPoliciesEnabled and systemTopicEnabled to be true)";
const PARTLY_UNREAD: &str = "Not all of the topic's own policies were read";

/// One reply per call, in order and without secrets. Equal calls are sent once, and none after
/// the broker has fallen silent.
pub(super) async fn read_all(
    client: &Client,
    target: &Target,
    calls: Vec<Call>,
) -> Vec<Result<Value, Error>> {
    let silence = &std::sync::OnceLock::<Error>::new();
    let mut distinct: Vec<&Call> = Vec::new();
    for call in &calls {
        if !distinct.contains(&call) {
            distinct.push(call);
        }
    }
    let read = |call| {
        boxed(async move {
            silence.get().cloned().map_or(Ok(()), Err)?;
            let reply = client.value(target, call).await;
            let mut value = reply.inspect_err(|error| {
                drop(error.is_silence().then(|| silence.set(error.clone())))
            })?;
            secrets::redact(&mut value);
            Ok(value)
        })
    };
    let replies = bounded(CONCURRENCY, distinct.iter().map(|call| read(*call)).collect()).await;
    calls
        .iter()
        .filter_map(|call| replies.get(distinct.iter().position(|sent| *sent == call)?).cloned())
        .collect()
}
