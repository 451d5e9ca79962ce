//! What differs between a file and a cluster. A difference without effect is none.

use super::current::{NamespaceState, Reader, TopicState};
use super::levels::{held, held_value, reads_false, topic_slots};
use crate::request::Place;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::functions::FunctionName;
use pulsarscope_core::internal::policy::Reading;
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::internal::secrets;
use pulsarscope_core::internal::units::{plural, sentence, short_list};
use pulsarscope_core::policy::{Level, Settings};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_files::settings::values::{self, CREDENTIALS, Fields};
use pulsarscope_files::settings::{
    Declared, Grants, Names, Namespace, Part, Properties, Schema, Tenant, Topic, Unread, slots,
};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Tenant(String),
    Namespace(NamespaceName),
    Topic(TopicName),
}

#[derive(Clone, Debug)]
pub enum Key {
    /// The subject itself.
    Exists,
    AdminRoles,
    AllowedClusters,
    Partitions,
    /// With the value to write, which can hold a secret. Null removes it.
    Policy(Slot, Value),
    Property(String),
    Grant(String),
    Schema,
    Subscription(String),
    /// With the configuration to send, which can hold a secret.
    Function(FunctionName, Value),
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub subject: Subject,
    pub key: Key,
    /// In the cluster, and in the file.
    pub from: Option<String>,
    pub to: Option<String>,
    /// Why no apply can remove it, as a clause.
    pub kept: Option<String>,
}

#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// What the file speaks of and the cluster did not tell, by subject.
    pub unread: BTreeMap<Subject, Names>,
    /// How many of those topics have a bundle with no owner.
    pub asleep: usize,
    notes: Vec<String>,
    pub(super) tenants: BTreeMap<String, Tenant>,
    pub(super) namespaces: BTreeMap<NamespaceName, NamespaceState>,
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Tenant(name) => name.fmt(f),
            Self::Namespace(name) => name.fmt(f),
            Self::Topic(name) => name.fmt(f),
        }
    }
}

impl Subject {
    pub(super) fn place(&self) -> Option<Place> {
        match self {
            Self::Tenant(_) => None,
            Self::Namespace(name) => Some(name.clone().into()),
            Self::Topic(name) => Some(name.clone().into()),
        }
    }

    /// The names of what holds it, and its own.
    pub(super) fn path(&self) -> Vec<String> {
        let holder = match self {
            Self::Tenant(_) => None,
            Self::Namespace(name) => Some(Self::Tenant(name.tenant().to_owned())),
            Self::Topic(name) => Some(Self::Namespace(name.namespace().clone())),
        };
        holder.iter().flat_map(Self::path).chain([self.to_string()]).collect()
    }
}

impl Difference {
    /// As the file nests it, without `policies`.
    pub fn key_name(&self) -> String {
        match (&self.key, &self.subject) {
            (Key::Exists, Subject::Tenant(_)) => "tenant".to_owned(),
            (Key::Exists, Subject::Namespace(_)) => "namespace".to_owned(),
            (Key::Exists, Subject::Topic(_)) => "topic".to_owned(),
            (Key::AdminRoles, _) => "admin-roles".to_owned(),
            (Key::AllowedClusters, _) => "allowed-clusters".to_owned(),
            (Key::Partitions, _) => "partitions".to_owned(),
            (Key::Policy(slot, _), _) => slot_name(slot),
            (Key::Property(key), _) => format!("properties.{key}"),
            (Key::Grant(role), _) => format!("grants.{role}"),
            (Key::Schema, _) => "schema".to_owned(),
            (Key::Subscription(name), _) => format!("subscriptions.{name}"),
            (Key::Function(own, _), _) => format!("{}.{}", own.kind.plural(), own.name),
        }
    }

    /// Short enough for a link to hold many.
    pub fn id(&self) -> String {
        format!("{:x}", crc32fast::hash(format!("{} {}", self.subject, self.key_name()).as_bytes()))
    }

    /// Whether only pruning removes it.
    pub fn is_removal(&self) -> bool {
        self.to.is_none()
    }

    pub fn is_creation(&self) -> bool {
        matches!(self.key, Key::Exists) && self.from.is_none()
    }
}

pub(super) fn slot_name(slot: &Slot) -> String {
    let subscription = slot.subscription.as_ref().map(|name| format!("subscriptions.{name}."));
    let scope = if slot.level == Level::TopicGlobal { "global-policies." } else { "" };
    format!("{}{scope}{}", subscription.unwrap_or_default(), slot.policy.key)
}

fn joined(names: &Names) -> String {
    if names.is_empty() {
        "none".to_owned()
    } else {
        Vec::from_iter(names.iter().cloned()).join(", ")
    }
}

fn shape(partitions: u32) -> String {
    if partitions == 0 {
        "not partitioned".to_owned()
    } else {
        plural(partitions as usize, "partition")
    }
}

/// Its checksum tells two of one type apart.
fn schema_words(schema: &Schema) -> String {
    match serde_json::from_str::<Value>(&schema.definition) {
        Ok(json) => format!("{} {:08x}", schema.kind, crc32fast::hash(json.to_string().as_bytes())),
        Err(_) => schema.kind.clone(),
    }
}

/// The kinds of object that a namespace's entry has a key for, anywhere in it.
#[derive(Clone, Copy)]
struct Kinds {
    properties: bool,
    grants: bool,
    schemas: bool,
}

impl Kinds {
    fn of(namespace: &Namespace) -> Self {
        let any =
            |has: fn(&Topic) -> bool| namespace.topics.iter().flat_map(BTreeMap::values).any(has);
        Self {
            properties: namespace.properties.is_some() || any(|own| own.properties.is_some()),
            grants: namespace.grants.is_some() || any(|own| own.grants.is_some()),
            schemas: any(|own| own.schema.is_some()),
        }
    }
}

/// Compares one subject.
struct Pair<'a> {
    comparison: &'a mut Comparison,
    subject: Subject,
    /// What the export that made the file could not read, and what the cluster did not tell now.
    file_unread: &'a Unread,
    unread: &'a Unread,
}

impl Pair<'_> {
    fn add(&mut self, key: Key, from: Option<String>, to: Option<String>, kept: Option<String>) {
        let subject = self.subject.clone();
        self.comparison.differences.push(Difference { subject, key, from, to, kept });
    }

    fn miss(&mut self, what: &str) {
        self.comparison.unread.entry(self.subject.clone()).or_default().insert(what.to_owned());
    }

    /// Whether the part can be compared, and if so, whether the file holds all of it.
    fn scope(&mut self, part: Part, is_declared: bool, has_any: bool) -> Option<bool> {
        let is_whole = is_declared && !self.file_unread.has(part);
        if self.unread.has(part) && (is_whole || has_any) {
            self.miss(part.key());
        }
        (!self.unread.has(part)).then_some(is_whole)
    }

    fn policy(
        &mut self,
        settings: &Settings,
        slot: Slot,
        wanted: Option<&Fields>,
    ) -> Result<(), Error> {
        let speaks = wanted.is_some() || !self.file_unread.has_policy(slot.policy);
        let stored = match held(settings, &slot) {
            Reading::Unreadable(_) if speaks => {
                let all = self.unread.has(Part::Policies);
                self.miss(if all { Part::Policies.key() } else { slot.policy.key });
                return Ok(());
            }
            Reading::Absent(why) => {
                if let Some(to) = wanted.map(|fields| values::words(&slot, fields)) {
                    self.add(Key::Policy(slot, Value::Null), None, Some(to), Some(why));
                }
                return Ok(());
            }
            reading => reading.value().cloned().unwrap_or_default(),
        };
        let present = values::fields(&slot, &stored);
        let from = present.as_ref().map(|fields| values::words(&slot, fields));
        let Some(wanted) = wanted else {
            // Every namespace has its clusters.
            let is_obligatory =
                slot.level == Level::Namespace && slot.policy.key == "replication-clusters";
            if from.is_some() && speaks && !is_obligatory {
                let is_fixed = !slot.is_removable() && !reads_false(&slot);
                let kept =
                    is_fixed.then(|| "Pulsar cannot remove this value; declare it".to_owned());
                let value = if reads_false(&slot) { json!(false) } else { Value::Null };
                self.add(Key::Policy(slot, value), from, None, kept);
            }
            return Ok(());
        };
        let value = values::value(&slot, wanted, &stored).map_err(|problem| {
            let place = format!("{} on {}", slot_name(&slot), self.subject);
            Error::new(ErrorKind::InvalidInput, format!("{place}: {}", problem.reason))
        })?;
        if wanted.contains_key(CREDENTIALS) && !secrets::has_secret(&value) {
            let note = format!(
                "The offload policy of {} lacks the secret that the file marks. Set it with `policy set --json`.",
                self.subject
            );
            self.comparison.notes.push(note);
        }
        let after = held_value(&slot.changed(settings, &stored, &value), &slot);
        if values::fields(&slot, &after) != present {
            let to = values::words(&slot, &values::fields(&slot, &value).unwrap_or_default());
            self.add(Key::Policy(slot, value), from, Some(to), None);
        }
        Ok(())
    }

    fn properties(
        &mut self,
        is_declared: bool,
        wanted: &Option<Properties>,
        present: &Option<Properties>,
    ) {
        let [wanted, present] = [wanted, present].map(|own| own.clone().unwrap_or_default());
        let Some(is_whole) = self.scope(Part::Properties, is_declared, !wanted.is_empty()) else {
            return;
        };
        for key in BTreeSet::from_iter(wanted.keys().chain(present.keys())) {
            let (from, to) = (present.get(key).cloned(), wanted.get(key));
            let is_secret = |value: Option<&String>| value.is_some_and(|own| own == secrets::MASK);
            let masked = to.map(|value| secrets::masked(&json!({key: value})));
            let shown = masked.and_then(|own| Some(own.get(key)?.as_str()?.to_owned()));
            match (&from, to) {
                (None, Some(_)) if is_secret(to) => self.comparison.notes.push(format!(
                    "{} lacks the property {key}, which the file marks as a secret. Set it with `set-property`.",
                    self.subject
                )),
                // Comparing it would let a viewer guess it.
                (Some(_), Some(_)) if is_secret(to) || is_secret(from.as_ref()) => {}
                (Some(_), None) if !is_whole => {}
                (from, to) if from.as_ref() == to => {}
                _ => self.add(Key::Property(key.clone()), from, shown, None),
            }
        }
    }

    fn grants(&mut self, is_declared: bool, wanted: &Option<Grants>, present: &Option<Grants>) {
        let [wanted, present] = [wanted, present].map(|own| own.clone().unwrap_or_default());
        let Some(is_whole) = self.scope(Part::Grants, is_declared, !wanted.is_empty()) else {
            return;
        };
        for role in BTreeSet::from_iter(wanted.keys().chain(present.keys())) {
            let (from, to) = (present.get(role), wanted.get(role));
            if from != to && (is_whole || to.is_some()) {
                self.add(Key::Grant(role.clone()), from.map(joined), to.map(joined), None);
            }
        }
    }

    fn partitions(&mut self, wanted: u32, state: &TopicState) {
        let present = state.declared.partitions;
        if self.file_unread.has(Part::Partitions)
            || self.scope(Part::Partitions, true, true).is_none()
        {
            return;
        }
        let kept = match (present, wanted) {
            _ if present == wanted => return,
            (0, _) => Some("Pulsar cannot give partitions to a topic that has none"),
            _ if wanted < present => Some("Pulsar cannot take partitions away"),
            _ => None,
        };
        let [from, to] = [present, wanted].map(|count| Some(count.to_string()));
        self.add(Key::Partitions, from, to, kept.map(str::to_owned));
    }

    fn topic(
        &mut self,
        kinds: Kinds,
        wanted: &Topic,
        present: &Topic,
        settings: &Settings,
    ) -> Result<(), Error> {
        let names = |topic: &Topic| {
            Names::from_iter(topic.subscriptions.iter().flatten().map(|own| own.0.clone()))
        };
        let (declared, existing) = (names(wanted), names(present));
        for slot in topic_slots(&declared) {
            let fields = wanted.policy(&slot);
            self.policy(settings, slot, fields)?;
        }
        self.properties(kinds.properties, &wanted.properties, &present.properties);
        self.grants(kinds.grants, &wanted.grants, &present.grants);
        if let Some(is_whole) = self.scope(Part::Schema, kinds.schemas, wanted.schema.is_some()) {
            let differs = match (&present.schema, &wanted.schema) {
                (Some(from), Some(to)) => !from.is_same(to),
                (from, to) => to.is_some() || (from.is_some() && is_whole),
            };
            let [from, to] =
                [&present.schema, &wanted.schema].map(|own| own.as_ref().map(schema_words));
            differs.then(|| self.add(Key::Schema, from, to, None));
        }
        let is_declared = wanted.subscriptions.is_some();
        if let Some(is_whole) = self.scope(Part::Subscriptions, is_declared, !declared.is_empty()) {
            for name in declared.symmetric_difference(&existing) {
                let [from, to] = [&existing, &declared]
                    .map(|all| all.contains(name).then(|| "exists".to_owned()));
                (is_whole || to.is_some())
                    .then(|| self.add(Key::Subscription(name.clone()), from, to, None));
            }
        }
        Ok(())
    }
}

impl Comparison {
    /// Sentences on what was not compared, or cannot be applied from a file.
    pub fn notes(&self) -> Vec<String> {
        let unread =
            self.unread.iter().map(|(subject, parts)| format!("{subject} ({})", joined(parts)));
        let unread = (!self.unread.is_empty()).then(|| {
            format!("Not compared, and left alone: {}.", short_list(&Vec::from_iter(unread)))
        });
        unread.into_iter().chain(self.notes.clone()).collect()
    }

    fn tenant(&mut self, name: &str, wanted: &Tenant, present: Option<Tenant>) {
        let (subject, none) = (Subject::Tenant(name.to_owned()), &Unread::default());
        let mut pair = Pair { comparison: self, subject, file_unread: none, unread: none };
        if present.is_none() {
            pair.add(Key::Exists, None, Some("exists".to_owned()), None);
        }
        let stored = present.clone().unwrap_or_default();
        let lists = [
            (Key::AdminRoles, &stored.admin_roles, &wanted.admin_roles),
            (Key::AllowedClusters, &stored.allowed_clusters, &wanted.allowed_clusters),
        ];
        for (key, from, to) in lists {
            if to.as_ref().is_some_and(|to| *to != from.clone().unwrap_or_default()) {
                pair.add(key, from.as_ref().map(joined), to.as_ref().map(joined), None);
            }
        }
        self.tenants.extend(present.map(|present| (name.to_owned(), present)));
    }

    fn namespace(
        &mut self,
        name: &NamespaceName,
        wanted: &Namespace,
        state: &NamespaceState,
    ) -> Result<(), Error> {
        let (kinds, present) = (Kinds::of(wanted), &state.declared);
        let subject = Subject::Namespace(name.clone());
        let mut pair = Pair {
            comparison: self,
            subject,
            file_unread: &wanted.unread,
            unread: &present.unread,
        };
        if !state.exists {
            pair.add(Key::Exists, None, Some("exists".to_owned()), None);
        }
        for slot in slots(Level::Namespace, None) {
            let fields = wanted.policies.get(slot.policy.key);
            pair.policy(&state.settings, slot, fields)?;
        }
        pair.properties(kinds.properties, &wanted.properties, &present.properties);
        pair.grants(kinds.grants, &wanted.grants, &present.grants);
        let Some(topics) = &wanted.topics else { return Ok(()) };
        let new = TopicState::default();
        for topic in BTreeSet::from_iter(topics.keys().chain(state.topics.keys())) {
            let (declared, existing) = (topics.get(topic), state.topics.get(topic));
            if topic.namespace() != name {
                return Err(Error::new(
                    ErrorKind::InvalidInput,
                    format!("{topic} is not in {name}"),
                ));
            }
            let own = existing.unwrap_or(&new);
            let mut pair = Pair {
                comparison: self,
                subject: Subject::Topic(topic.clone()),
                file_unread: declared.map_or(&wanted.unread, |declared| &declared.unread),
                unread: &own.declared.unread,
            };
            let Some(declared) = declared else {
                let is_whole = !wanted.unread.has(Part::Topics);
                is_whole.then(|| pair.add(Key::Exists, Some("exists".to_owned()), None, None));
                continue;
            };
            if existing.is_some() {
                pair.partitions(declared.partitions, own);
            } else if declared.unread.has(Part::Partitions) {
                let why = "the file does not say how many partitions it has".to_owned();
                pair.add(Key::Exists, None, Some("exists".to_owned()), Some(why));
                continue;
            } else {
                let to = if topic.is_scalable() {
                    "scalable".to_owned()
                } else {
                    shape(declared.partitions)
                };
                pair.add(Key::Exists, None, Some(to), None);
            }
            pair.topic(kinds, declared, &own.declared, &state.settings_of(&state.settings, topic))?;
            self.asleep += usize::from(
                own.is_asleep && self.unread.contains_key(&Subject::Topic(topic.clone())),
            );
        }
        Ok(())
    }
}

/// `wake` lets it give the bundles of declared topics an owner.
pub async fn compare(
    client: &Client,
    declared: &Declared,
    wake: bool,
) -> Result<Comparison, Error> {
    let (reader, mut comparison) = (Reader::new(client, wake).await?, Comparison::default());
    for (name, tenant) in &declared.tenants {
        match reader.tenant(name).await {
            Err(error) if error.kind() == ErrorKind::Forbidden => {
                let parts = Names::from(["its roles and clusters".to_owned()]);
                comparison.unread.insert(Subject::Tenant(name.clone()), parts);
            }
            present => comparison.tenant(name, tenant, present?),
        }
    }
    for (name, namespace) in &declared.namespaces {
        let is_declared =
            |topic: &TopicName| namespace.topics.iter().any(|all| all.contains_key(topic));
        let state = reader.namespace(name, &is_declared).await?;
        let is_new = !state.exists && !declared.tenants.contains_key(name.tenant());
        if is_new && matches!(reader.tenant(name.tenant()).await, Ok(None)) {
            let why = format!(
                "{name} needs its tenant, which does not exist; declare it under `tenants`"
            );
            return Err(Error::new(ErrorKind::NotFound, why));
        }
        let failure =
            state.failure.iter().map(|error| format!("Not all of {name} was read: {error}."));
        comparison.notes.extend(failure);
        comparison.namespace(name, namespace, &state)?;
        match super::functions::compare(client, name, &namespace.functions).await {
            Ok(differences) => comparison.differences.extend(differences),
            Err(error) => {
                let unread = comparison.unread.entry(Subject::Namespace(name.clone())).or_default();
                unread.insert("functions".to_owned());
                comparison.notes.push(sentence(&error.to_string()));
            }
        }
        comparison.namespaces.insert(name.clone(), state);
    }
    Ok(comparison)
}
