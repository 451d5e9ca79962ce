//! The calls that read, set and remove a policy, derived from its catalogue entry.

use crate::call::Call;
use crate::routes;
use pulsarscope_core::internal::http::{Body, Method};
use pulsarscope_core::internal::policy::{CATALOGUE, Payload, Policy, Removal, field};
use pulsarscope_core::policy::Level;
use pulsarscope_core::{NamespaceName, TopicName};
use serde_json::Value;

/// One of a topic's two records.
#[derive(Clone, Copy)]
pub struct TopicScope<'a> {
    pub topic: &'a TopicName,
    pub level: Level,
    /// For the one policy that is kept by subscription.
    pub subscription: Option<&'a str>,
}

impl TopicScope<'_> {
    fn call(self, method: Method, suffix: &'static str) -> Call {
        let call = Call::on_topic(routes::topic_policy(method, suffix), self.topic);
        Call { arguments: self.subscription.map(str::to_owned).into_iter().collect(), ..call }
            .flag("isGlobal", self.level == Level::TopicGlobal)
    }

    pub fn read(self, policy: &Policy) -> Call {
        self.call(Method::Get, policy.topic.read)
    }

    pub fn set(self, policy: &Policy, value: &Value) -> Call {
        carrying(
            self.call(policy.topic.method, policy.topic.write),
            policy,
            policy.topic.send,
            value,
        )
    }

    /// `None` where Pulsar has no way back to inheriting.
    pub fn remove(self, policy: &Policy) -> Option<Call> {
        removal(self.call(policy.topic.method, policy.topic.write), policy, policy.topic.remove)
    }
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
        route.remove,
    )
}

/// The policy that a call sets or removes.
pub fn written_policy(write: &Call) -> Option<&'static Policy> {
    let suffix = Some(write.route.suffix).filter(|_| write.route.effects.writes)?;
    let quota = write.query.get("backlogQuotaType").unwrap_or("destination_storage");
    CATALOGUE.iter().find(|policy| {
        let has_route = match (&write.topic, policy.namespace) {
            (Some(_), _) => policy.topic.write == suffix,
            (None, Some(own)) => own.write == suffix || own.remove == Removal::DeleteAt(suffix),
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
        Payload::Parameter(name) => write.parameter(name, &value.to_string()),
        Payload::Nothing if *value == true => write,
        Payload::Nothing => deleting(write),
    }
}

fn removal(mut write: Call, policy: &Policy, removal: Removal) -> Option<Call> {
    match removal {
        Removal::Delete => Some(deleting(typed(write, policy))),
        Removal::DeleteAt(suffix) => {
            write.route.suffix = suffix;
            Some(deleting(write))
        }
        Removal::Write(json) => Some(Call { body: Body::json(json), ..write }),
        Removal::Impossible => None,
    }
}
