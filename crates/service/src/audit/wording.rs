//! A logged write in words. They come from its request, so older logs get them too.

use super::{Entry, Old};
use pulsarscope_client::call::Call;
use pulsarscope_client::policy_calls::written_policy;
use pulsarscope_client::routes;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::{Method, decode};
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::internal::policy::{Payload, Policy, Reading, catalogue, field, replication};
use pulsarscope_core::policy::Level;
use serde_json::Value;

impl Entry {
    pub(crate) fn call(&self) -> Option<Call> {
        let (method, path) = self.request.as_deref()?.split_once(' ')?;
        Call::parse(Method::parse(method)?, path).ok()
    }

    /// What was done, and the old and the new value. A policy's are in words.
    pub fn told(&self) -> [String; 3] {
        match PolicyWrite::of(self) {
            Some(PolicyWrite { what, old, new }) => {
                [what, old.unwrap_or_else(|| self.old_value()), new]
            }
            None => [self.what.clone(), self.old_value(), self.new_value()],
        }
    }

    fn old_value(&self) -> String {
        match &self.old {
            Some(Old::Value(Value::Null)) => "not set".to_owned(),
            Some(Old::Value(value)) => value.to_string(),
            Some(Old::Unread(why)) => format!("not read: {why}"),
            None => String::new(),
        }
    }

    /// A broker setting's value travels in the path, and a removal has none.
    fn new_value(&self) -> String {
        let request = self.request.as_deref().filter(|_| self.old.is_some()).unwrap_or_default();
        match &self.value {
            Some(value) => value.to_string(),
            None if request.starts_with("DELETE") => "not set".to_owned(),
            None => request.rsplit('/').next().and_then(decode).unwrap_or_default(),
        }
    }
}

struct PolicyWrite {
    what: String,
    /// `None` if it was not read.
    old: Option<String>,
    new: String,
}

impl PolicyWrite {
    /// `None` for an entry about anything else.
    fn of(entry: &Entry) -> Option<Self> {
        let call = entry.call()?;
        let old = if let Some(Old::Value(old)) = &entry.old { Some(old) } else { None };
        let Some(policy) = written_policy(&call) else { return of_property(&call, entry, old) };
        let (name, payload) = match &call.topic {
            Some(topic) => (short_name(topic), policy.topic?.send),
            None => (call.namespace.as_ref()?.to_string(), policy.namespace?.send),
        };
        let removes = call.route.method == Method::Delete;
        let new = match payload {
            Payload::Nothing => Value::Bool(!removes),
            _ if removes => Value::Null,
            Payload::Parameter(name) | Payload::BesideFalse(name) => {
                call.query.get(name).map(parsed).unwrap_or_default()
            }
            Payload::Path => call.arguments.first().cloned().into(),
            Payload::Body | Payload::Text => entry.value.clone().unwrap_or_default(),
        };
        let subscription = call.arguments.first().filter(|_| payload != Payload::Path);
        let whose = subscription.map(|name| format!("{name} on ")).unwrap_or_default();
        let scope = if call.query.flag("isGlobal") { ", for all clusters" } else { "" };
        Some(Self::new(policy, &format!("{whose}{name}{scope}"), old, &new))
    }

    fn new(policy: &'static Policy, place: &str, old: Option<&Value>, new: &Value) -> Self {
        let slot = Slot { policy, level: Level::Namespace, subscription: None };
        let words = |value: &Value| {
            slot.describe(Reading::of(value.clone()).value().unwrap_or(&Value::Null))
        };
        Self {
            what: format!("change “{}” of {place}", policy.title),
            old: old.map(words),
            new: words(new),
        }
    }
}

fn short_name(topic: &TopicName) -> String {
    topic.to_string().trim_start_matches("persistent://").to_owned()
}

/// A text that is no JSON stays as it was sent.
fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

/// Subscription replication, where a namespace's property holds it.
fn of_property(call: &Call, entry: &Entry, old: Option<&Value>) -> Option<PolicyWrite> {
    let (key, old, new) = match call.route {
        routes::REMOVE_PROPERTY => (call.arguments.last()?, old, &Value::Null),
        routes::MERGE_PROPERTIES => {
            let sent = entry.value.as_ref()?.as_object().filter(|sent| sent.len() == 1)?;
            let (key, new) = sent.iter().next()?;
            (key, old.map(|old| field(old, key)), new)
        }
        _ => return None,
    };
    let namespace = call.namespace.as_ref()?;
    let place = match replication::topic_of(namespace, key) {
        Some(topic) => short_name(&topic),
        None => (*key == replication::property(None)).then(|| namespace.to_string())?,
    };
    let value = |text: &Value| text.as_str().map(parsed).unwrap_or_default();
    let policy = catalogue::find(replication::KEY).ok()?;
    Some(PolicyWrite::new(policy, &place, old.map(value).as_ref(), &value(new)))
}
