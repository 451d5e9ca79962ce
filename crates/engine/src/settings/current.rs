//! Reads a cluster's settings as a file would declare them. It loads no topic.

use super::levels::{held, new_namespace, topic_slots};
use crate::runner::AT_ONCE;
use crate::schema::{self, schema_call};
use futures_util::future::{join, try_join3};
use pulsarscope_client::api::{Api, bundles_in};
use pulsarscope_client::call::Call;
use pulsarscope_client::capabilities::Capabilities;
use pulsarscope_client::explain::reading_of;
use pulsarscope_client::policy_calls::TopicScope;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::internal::http::decode;
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::internal::policy::{Place, Reading, Subject, TopicLevels, field, number};
use pulsarscope_core::internal::scalable::FIRST_RELEASE;
use pulsarscope_core::internal::stats::is_internal_cursor;
use pulsarscope_core::internal::{Domain, secrets};
use pulsarscope_core::policy::{BrokerConfig, Level, NamespacePolicies, Settings};
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use pulsarscope_files::settings::values::{self, Fields};
use pulsarscope_files::settings::{
    Grants, Namespace, Part, Properties, Scopes, Tenant, Topic, Unread, slots,
};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const UNOWNED: &str = "its bundle has no owner";

pub(super) struct Reader<'a> {
    client: &'a Client,
    capabilities: Capabilities,
    wake: bool,
    /// With the broker level alone.
    blank: Settings,
}

pub(super) struct NamespaceState {
    pub exists: bool,
    /// Without its topics.
    pub declared: Namespace,
    /// With their secrets.
    pub settings: Settings,
    pub topics: BTreeMap<TopicName, TopicState>,
    /// The first failure that left something unread.
    pub failure: Option<Error>,
}

#[derive(Default)]
pub(super) struct TopicState {
    pub declared: Topic,
    pub is_partitioned: bool,
    /// The partitions that exist.
    pub existing: BTreeSet<u32>,
    pub levels: TopicLevels,
    /// Whether something is unread because asking would have given a bundle an owner.
    pub is_asleep: bool,
    failure: Option<Error>,
}

impl NamespaceState {
    /// A topic that does not exist sets nothing.
    pub fn settings_of(&self, shared: &Settings, topic: &TopicName) -> Settings {
        let (mut settings, state) = (shared.clone(), self.topics.get(topic));
        settings.subject = Subject::Topic(topic.clone());
        settings.partitioned = state.is_some_and(|state| state.is_partitioned);
        settings.topic = state.map(|state| state.levels.clone()).unwrap_or_default();
        settings
    }
}

impl TopicState {
    /// Its owner answers for the whole topic.
    fn anchor(&self, topic: &TopicName) -> TopicName {
        if self.is_partitioned { topic.partition(0) } else { topic.clone() }
    }

    fn or_unread<T>(&mut self, part: Part, read: Result<T, Error>) -> Option<T> {
        read.map_err(|error| {
            self.declared.unread.add(part);
            self.failure.get_or_insert(error);
        })
        .ok()
    }
}

/// Without their secrets, and without the policy that pulsarscope keeps among them.
fn properties(object: &Value) -> Properties {
    let mut all: Properties = serde_json::from_value(secrets::masked(object)).unwrap_or_default();
    all.retain(|key, _| !key.starts_with("pulsarscope.v1."));
    all
}

fn grants(roles: &Value) -> Grants {
    let mut all: Grants = serde_json::from_value(roles.clone()).unwrap_or_default();
    all.retain(|_, actions| !actions.is_empty());
    all
}

/// What is set, if a file can say it.
fn written(settings: &Settings, slot: &Slot, unread: &mut Unread) -> Option<Fields> {
    // Without the broker's value, there is no telling whether Pulsar has filled this in.
    let is_doubtful = slot.policy.is_kept_in(Place::FilledByBroker) && settings.broker.is_err();
    let fields = match held(settings, slot) {
        Reading::Set(value) if !is_doubtful => {
            values::fields(slot, &value).filter(|fields| values::reads_back(slot, fields, &value))
        }
        Reading::Set(_) | Reading::Unreadable(_) => None,
        _ => return None,
    };
    if fields.is_none() && !unread.has(Part::Policies) {
        unread.0.insert(slot.policy.key.to_owned());
    }
    fields
}

impl<'a> Reader<'a> {
    pub async fn new(client: &'a Client, wake: bool) -> Result<Self, Error> {
        let capabilities = Capabilities::of(client);
        let mut blank = Settings::of(Subject::Namespace("public/default".parse()?));
        let (configuration, version) =
            join(capabilities.configuration(), capabilities.version()).await;
        blank.broker =
            configuration.map(BrokerConfig::from_runtime).map_err(|error| error.to_string());
        (blank.cluster, blank.version) = (Some(client.cluster().await?), version);
        Ok(Self { client, capabilities, wake, blank })
    }

    /// `None` if there is no such tenant.
    pub async fn tenant(&self, name: &str) -> Result<Option<Tenant>, Error> {
        match self.client.value(&Target::Service, &Call::new(routes::TENANT).argument(name)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            reply => {
                let reply = reply?;
                let names =
                    |key| serde_json::from_value(field(&reply, key).clone()).unwrap_or_default();
                Ok(Some(Tenant {
                    admin_roles: Some(names("adminRoles")),
                    allowed_clusters: Some(names("allowedClusters")),
                }))
            }
        }
    }

    /// The topics that are not `wanted` are only listed.
    pub async fn namespace(
        &self,
        name: &NamespaceName,
        wanted: &(dyn Fn(&TopicName) -> bool + Sync),
    ) -> Result<NamespaceState, Error> {
        let mut settings = self.blank.clone();
        settings.subject = Subject::Namespace(name.clone());
        let (document, enforcer) =
            join(Api(self.client).namespace_policies(name), self.capabilities.enforcer(name)).await;
        settings.enforcer = enforcer;
        let (declared, topics, failure) = Default::default();
        let mut state = NamespaceState { exists: false, declared, settings, topics, failure };
        let mut document = match document {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                state.settings.namespace = Ok(new_namespace(self.blank.cluster.as_deref()));
                return Ok(state);
            }
            document => document?,
        };
        // They can be many, and the settings are copied for each topic.
        let auth = document.get_mut("auth_policies").map(Value::take).unwrap_or_default();
        state.exists = true;
        state.declared.properties = Some(properties(field(&document, "properties")));
        state.declared.grants = Some(grants(field(&auth, "namespace_auth")));
        self.read_policies(&mut state, NamespacePolicies::unmasked(document)).await;
        state.topics = self.list(name).await?;
        let detailed = Vec::from_iter(state.topics.keys().filter(|topic| wanted(topic)).cloned());
        let owners = self.owners(&state, &detailed).await?;
        let mut reads = Vec::new();
        for (topic, owner) in detailed.iter().zip(owners) {
            let mut own = state.topics.remove(topic).unwrap_or_default();
            let roles = field(field(&auth, "destination_auth"), &topic.to_string());
            own.declared.grants = Some(grants(roles));
            reads.push(boxed(self.topic(&state.settings, topic, own, owner)));
        }
        let read = bounded(AT_ONCE, reads).await;
        for (topic, mut own) in detailed.into_iter().zip(read) {
            state.failure = state.failure.or(own.failure.take());
            state.topics.insert(topic, own);
        }
        Ok(state)
    }

    async fn read_policies(&self, state: &mut NamespaceState, mut policies: NamespacePolicies) {
        let name = state.settings.subject.namespace().clone();
        let all = Vec::from_iter(slots(Level::Namespace, None));
        for Slot { policy, .. } in &all {
            if !policy.is_kept_in(Place::Local) {
                continue;
            }
            match Api(self.client).local_policy(&name, policy).await {
                Ok(value) => policies = policies.with(policy, "", Some(value)),
                Err(error) => {
                    state.settings.unread_local.insert(policy.key, error.to_string());
                    state.failure.get_or_insert(error);
                }
            }
        }
        state.settings.namespace = Ok(policies);
        for slot in &all {
            let fields = written(&state.settings, slot, &mut state.declared.unread);
            state.declared.policies.extend(fields.map(|own| (slot.policy.key.to_owned(), own)));
        }
    }

    /// Without Pulsar's own, and without partitions that have lost their topic.
    async fn list(&self, name: &NamespaceName) -> Result<BTreeMap<TopicName, TopicState>, Error> {
        let api = Api(self.client);
        let names = |route| async move {
            self.client.get::<Vec<String>>(&Target::Service, &Call::on_namespace(route, name)).await
        };
        let (parts, persistent, other) = try_join3(
            api.persistent_topics(name, None),
            names(routes::PARTITIONED_TOPICS),
            names(routes::PARTITIONED_NON_PERSISTENT),
        )
        .await?;
        let scalable = match self.blank.version >= Some(FIRST_RELEASE) {
            true => api.scalable_topics(name).await?,
            false => Vec::new(),
        };
        let parsed = |name: &String| name.parse::<TopicName>().ok().filter(|own| !own.is_system());
        let mut topics = BTreeMap::<TopicName, TopicState>::new();
        for topic in persistent.iter().chain(&other).filter_map(parsed) {
            topics.entry(topic).or_default().is_partitioned = true;
        }
        for part in parts.iter().chain(&scalable).filter_map(parsed) {
            match (part.part_number(), topics.get_mut(&part.base())) {
                (Some(index), Some(topic)) => drop(topic.existing.insert(index)),
                (None, None) => drop(topics.insert(part, TopicState::default())),
                _ => {}
            }
        }
        let unasked = Reading::Unreadable("it was not asked for".to_owned());
        topics.values_mut().for_each(|own| own.levels.otherwise = unasked.clone());
        Ok(topics)
    }

    /// Who answers for each topic. `None` where asking would give its bundle an owner.
    pub async fn owners(
        &self,
        state: &NamespaceState,
        topics: &[TopicName],
    ) -> Result<Vec<Option<Target>>, Error> {
        let anchor = |topic| Some(state.topics.get(topic)?.anchor(topic));
        let anchors = Vec::from_iter(topics.iter().filter_map(anchor));
        let (api, name) = (Api(self.client), state.settings.subject.namespace());
        let bundles =
            match (&state.settings.namespace, self.capabilities.has_default_assigner().await) {
                (Ok(policies), Ok(true)) => bundles_in(name, &policies.clone().into_json()).ok(),
                _ => None,
            };
        let classic = Vec::from_iter(anchors.iter().filter(|own| !own.is_scalable()).cloned());
        let ranges = api.bundles_of(&classic, bundles.as_ref()).await?;
        let mut owners = BTreeMap::new();
        for (range, anchor) in ranges.iter().zip(&classic) {
            if !owners.contains_key(range) {
                owners.insert(*range, self.owner(anchor, *range).await);
            }
        }
        let mut ranges = ranges.iter();
        // A scalable topic has its policy in its metadata, which any broker reads.
        let owner = |anchor: &TopicName| match anchor.is_scalable() {
            true => Some(Target::Service),
            false => owners.get(ranges.next()?)?.clone(),
        };
        Ok(anchors.iter().map(owner).collect())
    }

    async fn owner(&self, anchor: &TopicName, range: BundleRange) -> Option<Target> {
        let api = Api(self.client);
        if api.is_owned(anchor.namespace(), range).await != Ok(true) {
            self.wake.then_some(())?;
            api.prepare_assignment(anchor.namespace()).await;
        }
        // Asked directly, it saves a redirect for each call.
        let Ok(lookup) = api.lookup(anchor).await else { return Some(Target::Service) };
        let direct = lookup.broker_id().map(|id| Target::Broker(id.to_owned()));
        Some(match direct {
            Some(broker) if api.version(&broker).await.is_ok() => broker,
            _ => Target::Service,
        })
    }

    async fn topic(
        &self,
        shared: &Settings,
        name: &TopicName,
        mut state: TopicState,
        owner: Option<Target>,
    ) -> TopicState {
        let is_stored = name.kind() == Domain::Persistent;
        if state.is_partitioned && (is_stored || self.wake) {
            let call = Call::on_topic(routes::PARTITIONS, name);
            let reply = self.client.value(&Target::Service, &call).await;
            if let Some(metadata) = state.or_unread(Part::Partitions, reply) {
                state.declared.partitions = number(&metadata, "partitions") as u32;
                state.declared.properties =
                    is_stored.then(|| properties(field(&metadata, "properties")));
            }
        } else if state.is_partitioned {
            // The owner of its own name answers for the count.
            state.declared.unread.add(Part::Partitions);
            state.is_asleep = true;
        }
        let mut settings = shared.clone();
        settings.subject = Subject::Topic(name.clone());
        match &owner {
            Some(owner) if is_stored => self.read_stored(name, &mut state, owner).await,
            Some(_) => {}
            None => {
                state.is_asleep = true;
                settings.topic.otherwise = Reading::Unreadable(UNOWNED.to_owned());
                let unread = &mut state.declared.unread;
                settings.no_topic_policies().is_none().then(|| unread.add(Part::Policies));
                if is_stored {
                    unread.add(Part::Schema);
                    unread.add(Part::Subscriptions);
                    (!state.is_partitioned).then(|| unread.add(Part::Properties));
                }
            }
        }
        let all = topic_slots(state.declared.subscriptions.iter().flat_map(BTreeMap::keys));
        if let Some(owner) = &owner {
            let failure = self.read_levels(&mut settings, owner, &all).await;
            state.failure = state.failure.or(failure);
        }
        let Topic { policies, subscriptions, unread, .. } = &mut state.declared;
        for slot in &all {
            let Some(fields) = written(&settings, slot, unread) else { continue };
            let of_subscription = slot.subscription.as_ref().zip(subscriptions.as_mut());
            let scopes =
                of_subscription.and_then(|(name, all)| all.get_mut(name)).unwrap_or(policies);
            scopes.at_mut(slot.level).insert(slot.policy.key.to_owned(), fields);
        }
        TopicState { levels: settings.topic, ..state }
    }

    /// The subscriptions and properties are in the metadata of its ledgers.
    async fn read_stored(&self, name: &TopicName, state: &mut TopicState, owner: &Target) {
        let first = match state.is_partitioned {
            true => state.existing.first().map(|index| name.partition(*index)),
            false => Some(name.clone()),
        };
        let stored = match first {
            Some(part) => {
                self.client.value(owner, &Call::on_topic(routes::STORED_STATE, &part)).await
            }
            None => Ok(Value::Null),
        };
        let stored = state.or_unread(Part::Subscriptions, stored);
        if let Some(stored) = &stored {
            let cursors = field(stored, "cursors").as_object().into_iter().flatten();
            let names =
                cursors.filter_map(|(key, _)| decode(key)).filter(|own| !is_internal_cursor(own));
            state.declared.subscriptions =
                Some(names.map(|own| (own, Scopes::default())).collect());
        }
        match (state.is_partitioned, stored) {
            (true, _) => {}
            (false, Some(stored)) => {
                state.declared.properties = Some(properties(field(&stored, "properties")));
            }
            (false, None) => state.declared.unread.add(Part::Properties),
        }
        let latest =
            self.client.value(owner, &schema_call(routes::SCHEMA, &state.anchor(name))).await;
        if !latest
            .as_ref()
            .is_err_and(|error| error.status() == Some(404) || error.kind() == ErrorKind::NotFound)
        {
            state.declared.schema =
                state.or_unread(Part::Schema, latest).map(|own| schema::stored(&own));
        }
    }

    /// Adds a topic's own values to its settings, and gives the first failure.
    pub async fn read_levels(
        &self,
        settings: &mut Settings,
        owner: &Target,
        all: &[Slot],
    ) -> Option<Error> {
        let topic = settings.subject.topic()?.clone();
        let (mut last, mut failure) = (None::<(Call, Result<Value, Error>)>, None::<Error>);
        for slot in all {
            let is_due = !slot.is_property(settings) && held(settings, slot) == Reading::Unset;
            let Some(call) = TopicScope::of(&topic, slot).read(slot.policy).filter(|_| is_due)
            else {
                continue;
            };
            let reply = match (last.take(), &failure) {
                // The two quotas share a route.
                (Some((sent, reply)), _) if sent == call => reply,
                (_, Some(silence)) if silence.is_silence() => Err(silence.clone()),
                _ => self.client.value(owner, &call).await,
            };
            last = Some((call, reply.clone()));
            let reading = reading_of(slot.policy, reply).unwrap_or_else(|error| {
                let why = error.to_string();
                failure = Some(error);
                Reading::Unreadable(why)
            });
            match &slot.subscription {
                Some(name) => {
                    let [local, global] =
                        settings.topic.subscriptions.entry(name.clone()).or_default();
                    *(if slot.level == Level::TopicLocal { local } else { global }) = reading;
                }
                None if reading == Reading::Unset => {}
                None => drop(settings.topic.values.insert((slot.policy.key, slot.level), reading)),
            }
        }
        failure
    }
}
