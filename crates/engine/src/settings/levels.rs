//! Between a file's policies and the levels that resolution takes.

use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::internal::policy::{Place, Reading, Shape, Subject};
use pulsarscope_core::policy::{Level, NamespacePolicies, Settings};
use pulsarscope_files::settings::{Declared, slots, values};
use serde_json::{Value, json};

/// Every slot of a topic that has these subscriptions.
pub(super) fn topic_slots<'a>(subscriptions: impl IntoIterator<Item = &'a String>) -> Vec<Slot> {
    let owners =
        [None].into_iter().chain(subscriptions.into_iter().map(|name| Some(name.as_str())));
    let both = |owner| slots(Level::TopicLocal, owner).chain(slots(Level::TopicGlobal, owner));
    owners.flat_map(both).collect()
}

/// What is set in a slot. A value that Pulsar gives for none counts as none.
pub(super) fn held(settings: &Settings, slot: &Slot) -> Reading {
    let reading = settings.reading(slot.policy, slot.level).unwrap_or_default();
    let has_older_fields = matches!(slot.policy.shape, Shape::SchemaStrategy | Shape::Offload);
    match (reading, &slot.subscription, &settings.namespace) {
        (Reading::Unset, Some(name), _) => {
            let [local, global] =
                settings.topic.subscriptions.get(name).cloned().unwrap_or_default();
            if slot.level == Level::TopicLocal { local } else { global }
        }
        (Reading::Set(_), _, Ok(policies))
            if slot.level == Level::Namespace && has_older_fields =>
        {
            Reading::of(policies.stored(slot.policy, settings.cluster.as_deref()))
        }
        (Reading::FalseOrUnset, ..) => Reading::Unset,
        (Reading::Set(Value::Bool(false)), ..) if reads_false(slot) => Reading::Unset,
        (reading, ..) => reading,
    }
}

pub(super) fn reads_false(slot: &Slot) -> bool {
    slot.level.is_topic() && slot.policy.unset_reads_false()
}

pub(super) fn held_value(settings: &Settings, slot: &Slot) -> Value {
    held(settings, slot).value().cloned().unwrap_or_default()
}

/// The policies of a namespace that has just been created.
pub(super) fn new_namespace(cluster: Option<&str>) -> NamespacePolicies {
    let policies =
        NamespacePolicies::unmasked(json!({"replication_clusters": Vec::from_iter(cluster)}));
    let local = slots(Level::Namespace, None).filter(|slot| slot.policy.is_kept_in(Place::Local));
    local.fold(policies, |policies, slot| policies.with(slot.policy, "", None))
}

/// `start` with the levels that the files declare for its subject.
pub fn settings_of(declared: &Declared, mut start: Settings) -> Result<Settings, Error> {
    let name = start.subject.namespace().clone();
    let lacking = |name: String| {
        Error::new(ErrorKind::InvalidInput, format!("the files do not declare {name}"))
    };
    let namespace = declared.namespaces.get(&name).ok_or_else(|| lacking(name.to_string()))?;
    // Rates are kept under a cluster's name, so there must be one.
    let listed =
        namespace.policies.get("replication-clusters").and_then(|all| all.get(values::WHOLE));
    let first = listed.and_then(|names| names.split(", ").next()).unwrap_or("local");
    let cluster = start.cluster.get_or_insert_with(|| first.to_owned()).clone();
    start.namespace = Ok(new_namespace(Some(&cluster)));
    start.enforcer = pulsarscope_core::internal::policy::replication::Enforcer::Broker;
    let unread = || "the export could not read it".to_owned();
    let set = |settings: Settings, slot: &Slot, fields: Option<&values::Fields>| match fields
        .and_then(|fields| values::value(slot, fields, &Value::Null).ok())
    {
        Some(value) => slot.changed(&settings, &Value::Null, &value),
        None => settings,
    };
    for slot in slots(Level::Namespace, None) {
        let fields = namespace.policies.get(slot.policy.key);
        if fields.is_none() && namespace.unread.has_policy(slot.policy) {
            start.unread_local.insert(slot.policy.key, unread());
        }
        start = set(start, &slot, fields);
    }
    let Subject::Topic(name) = &start.subject else { return Ok(start) };
    let Some(topic) = namespace.topics.as_ref().and_then(|all| all.get(name)) else {
        return Ok(start);
    };
    start.partitioned = topic.partitions > 0;
    for slot in topic_slots(topic.subscriptions.iter().flat_map(|all| all.keys())) {
        if slot.subscription.is_none() && topic.unread.has_policy(slot.policy) {
            start.topic.values.insert((slot.policy.key, slot.level), Reading::Unreadable(unread()));
        }
        start = set(start, &slot, topic.policy(&slot));
    }
    Ok(start)
}
