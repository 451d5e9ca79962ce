//! The calls that read, set and remove a policy, derived from its catalogue entry.

use crate::api::Api;
use crate::call::Call;
use crate::{Client, Error, Target, routes};
use pulsarscope_core::internal::http::{Body, Method};
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::internal::policy::{
    CATALOGUE, Payload, Place, Policy, Reading, Removal, field, replication,
};
use pulsarscope_core::policy::{Level, NamespacePolicies, Settings};
use pulsarscope_core::{NamespaceName, TopicName};
use serde_json::{Value, json};

/// One of a topic's two records.
#[derive(Clone, Copy)]
pub struct TopicScope<'a> {
    pub topic: &'a TopicName,
    pub level: Level,
    /// For the one policy that is kept by subscription.
    pub subscription: Option<&'a str>,
}

impl<'a> TopicScope<'a> {
    pub fn of(topic: &'a TopicName, slot: &'a Slot) -> Self {
        Self { topic, level: slot.level, subscription: slot.subscription.as_deref() }
    }

    fn call(self, method: Method, suffix: &'static str) -> Call {
        let call = Call::on_topic(routes::topic_policy(method, suffix), self.topic);
        Call { arguments: self.subscription.map(str::to_owned).into_iter().collect(), ..call }
            .flag("isGlobal", self.level == Level::TopicGlobal)
    }

    /// `None`, here and below, for a policy that no topic can set.
    pub fn read(self, policy: &Policy) -> Option<Call> {
        Some(self.call(Method::Get, policy.topic?.read))
    }

    pub fn set(self, policy: &Policy, value: &Value) -> Option<Call> {
        let route = policy.topic?;
        Some(carrying(self.call(route.method, route.write), policy, route.send, value))
    }

    /// `None` where Pulsar has no way back to inheriting.
    pub fn remove(self, policy: &Policy) -> Option<Call> {
        let route = policy.topic?;
        removal(self.call(route.method, route.write), policy, route.send, route.remove)
    }
}

/// `None` where only the whole of the namespace's policies holds it.
pub fn read_on_namespace(namespace: &NamespaceName, policy: &Policy) -> Option<Call> {
    let suffix = Some(policy.namespace?.read).filter(|suffix| !suffix.is_empty())?;
    Some(Call::on_namespace(routes::namespace_policy(Method::Get, suffix), namespace))
}

pub fn set_on_namespace(namespace: &NamespaceName, policy: &Policy, value: &Value) -> Option<Call> {
    let route = policy.namespace?;
    Some(carrying(
        Call::on_namespace(routes::namespace_policy(route.method, route.write), namespace),
        policy,
        route.send,
        value,
    ))
}

pub fn remove_from_namespace(namespace: &NamespaceName, policy: &Policy) -> Option<Call> {
    let route = policy.namespace?;
    removal(
        Call::on_namespace(routes::namespace_policy(route.method, route.write), namespace),
        policy,
        route.send,
        route.remove,
    )
}

/// The call that stores a value of a topic or a namespace, or for null removes it.
pub fn write(slot: &Slot, settings: &Settings, value: &Value) -> Option<Call> {
    let (namespace, topic) = (settings.subject.namespace(), settings.subject.topic());
    let key = replication::property(topic);
    match (
        slot.is_property(settings),
        topic.map(|topic| TopicScope::of(topic, slot)),
        value.is_null(),
    ) {
        (true, _, true) => {
            Some(Call::on_namespace(routes::REMOVE_PROPERTY, namespace).argument(key))
        }
        (true, _, false) => Some(
            Call::on_namespace(routes::MERGE_PROPERTIES, namespace)
                .json(&json!({key: value.to_string()})),
        ),
        (_, Some(scope), true) => scope.remove(slot.policy),
        (_, Some(scope), false) => scope.set(slot.policy, value),
        (_, None, true) => remove_from_namespace(namespace, slot.policy),
        (_, None, false) => set_on_namespace(namespace, slot.policy, value),
    }
}

/// What a topic or a namespace stores there now, with its secrets; null for nothing.
pub async fn read(
    client: &Client,
    target: &Target,
    slot: &Slot,
    settings: &Settings,
) -> Result<Value, Error> {
    let (namespace, topic) = (settings.subject.namespace(), settings.subject.topic());
    let value = match topic.and_then(|topic| TopicScope::of(topic, slot).read(slot.policy)) {
        Some(call) if !slot.is_property(settings) => {
            value_in(slot.policy, &client.value(target, &call).await?)
        }
        _ if slot.policy.is_kept_in(Place::Local) => {
            Api(client).local_policy(namespace, slot.policy).await?
        }
        _ => {
            let policies =
                NamespacePolicies::unmasked(Api(client).namespace_policies(namespace).await?);
            match replication::property_reading(&policies, topic) {
                _ if !slot.is_property(settings) => {
                    policies.stored(slot.policy, settings.cluster.as_deref())
                }
                Reading::Set(value) => value,
                _ => field(policies.field("properties"), &replication::property(topic)).clone(),
            }
        }
    };
    Ok(Reading::of(value).value().cloned().unwrap_or_default())
}

/// The policy that a call sets or removes.
pub fn written_policy(write: &Call) -> Option<&'static Policy> {
    let suffix = Some(write.route.suffix).filter(|_| write.route.effects.writes)?;
    let quota = write.query.get("backlogQuotaType").unwrap_or("destination_storage");
    // The last, since one that shares its route with another comes after it.
    CATALOGUE.iter().rfind(|policy| {
        let has_route = match (&write.topic, policy.namespace) {
            (Some(_), _) => policy.topic.is_some_and(|own| own.write == suffix),
            (None, Some(own)) => match own.send {
                Payload::BesideFalse(name) => {
                    own.write == suffix && write.query.get(name).is_some()
                }
                _ => own.write == suffix || own.remove == Removal::DeleteAt(suffix),
            },
            (None, None) => false,
        };
        has_route && policy.shape.quota_type().is_none_or(|kind| kind == quota)
    })
}

/// A policy's own value in the reply to its `read` call, which for a quota holds both types.
pub fn value_in(policy: &Policy, reply: &Value) -> Value {
    field(reply, policy.shape.quota_type().unwrap_or_default()).clone()
}

fn typed(call: Call, policy: &Policy) -> Call {
    call.parameter("backlogQuotaType", policy.shape.quota_type().unwrap_or_default())
}

fn deleting(mut call: Call) -> Call {
    call.route.method = Method::Delete;
    call
}

fn carrying(write: Call, policy: &Policy, payload: Payload, value: &Value) -> Call {
    match payload {
        Payload::Body => typed(write, policy).json(value),
        Payload::Text => Call { body: Body::json(value.as_str().unwrap_or_default()), ..write },
        Payload::Path => write.argument(value.as_str().unwrap_or_default()),
        Payload::BesideFalse(name) => write.parameter(name, &value.to_string()).json(&false.into()),
        Payload::Parameter(name) => write.parameter(name, &value.to_string()),
        Payload::Nothing if *value == true => write,
        Payload::Nothing => deleting(write),
    }
}

fn removal(mut write: Call, policy: &Policy, payload: Payload, removal: Removal) -> Option<Call> {
    match removal {
        Removal::Delete => Some(deleting(typed(write, policy))),
        Removal::DeleteAt(suffix) => {
            write.route.suffix = suffix;
            Some(deleting(write))
        }
        Removal::Write(json) if matches!(payload, Payload::BesideFalse(_)) => {
            Some(carrying(write, policy, payload, &serde_json::from_str(json).ok()?))
        }
        Removal::Write(json) => Some(Call { body: Body::json(json), ..write }),
        Removal::Impossible => None,
    }
}
