//! What a write is about to replace, for the audit log.

use crate::audit::Old;
use pulsarscope_client::call::Call;
use pulsarscope_client::functions::{Action, Workers, subject_of};
use pulsarscope_client::policy_calls::{read_on_namespace, value_in, written_policy};
use pulsarscope_client::{Client, ErrorKind, Target, routes};
use pulsarscope_core::internal::http::{Body, Method, Query};
use pulsarscope_core::internal::policy::{Policy, field};
use pulsarscope_core::internal::secrets;
use serde_json::Value;

/// Which part of a reply is the value.
enum Part {
    Whole,
    Policy(&'static Policy),
    Field(String),
    Fields(Vec<String>),
}

/// `None` for a write that replaces no value.
pub async fn read(client: &Client, target: &Target, write: &Call) -> Option<Old> {
    if let Some((Action::Update | Action::Delete, function)) = subject_of(write) {
        return Some(match Workers(client).config(&function).await {
            Ok(config) => Old::Value(super::logged(&config.masked())),
            Err(error) => Old::Unread(error.to_string()),
        });
    }
    let (call, part) = of_policy(write).or_else(|| of_setting(write))?;
    let reply = match client.value(target, &call).await {
        Ok(reply) => secrets::masked(&reply),
        Err(error) if error.kind() == ErrorKind::NotFound => Value::Null,
        Err(error) => return Some(Old::Unread(error.to_string())),
    };
    Some(Old::Value(match part {
        Part::Whole => reply,
        Part::Policy(policy) => value_in(policy, &reply),
        Part::Field(key) => field(&reply, &key).clone(),
        Part::Fields(keys) => {
            keys.into_iter().map(|key| (key.clone(), field(&reply, &key).clone())).collect()
        }
    }))
}

fn of_policy(write: &Call) -> Option<(Call, Part)> {
    let policy = written_policy(write)?;
    let (None, Some(namespace)) = (&write.topic, &write.namespace) else {
        return of_topic_policy(write, policy);
    };
    Some(match read_on_namespace(namespace, policy) {
        Some(call) => (call, Part::Policy(policy)),
        None => {
            let whole = Call::on_namespace(routes::NAMESPACE_POLICIES, namespace);
            (whole, Part::Field(policy.namespace?.field.to_owned()))
        }
    })
}

fn of_topic_policy(write: &Call, policy: &'static Policy) -> Option<(Call, Part)> {
    let route = routes::topic_policy(Method::Get, policy.topic?.read);
    let query = Query::default().with("isGlobal", write.query.get("isGlobal").unwrap_or_default());
    Some((Call { route, query, body: Body::Empty, ..write.clone() }, Part::Policy(policy)))
}

fn of_setting(write: &Call) -> Option<(Call, Part)> {
    let is = |routes: &[routes::Route]| routes.contains(&write.route);
    let (first, last) = (write.arguments.first().cloned(), write.arguments.last().cloned());
    let sent_keys = || {
        let sent: serde_json::Map<_, _> = serde_json::from_slice(&write.body).ok()?;
        Some(Part::Fields(sent.into_iter().map(|(key, _)| key).collect()))
    };
    let (route, argument, part) = match () {
        () if is(&[routes::SET_DYNAMIC, routes::DELETE_DYNAMIC]) => {
            (routes::DYNAMIC_VALUES, None, Part::Field(first?))
        }
        () if is(&[routes::UPDATE_TENANT, routes::DELETE_TENANT]) => {
            (routes::TENANT, first, Part::Whole)
        }
        () if is(&[routes::SET_ISOLATION_POLICY, routes::DELETE_ISOLATION_POLICY]) => {
            (routes::ISOLATION_POLICIES, first, Part::Field(last?))
        }
        () if is(&[routes::GRANT_ON_NAMESPACE, routes::REVOKE_ON_NAMESPACE]) => {
            (routes::NAMESPACE_GRANTS, None, Part::Field(last?))
        }
        () if is(&[routes::GRANT_ON_TOPIC, routes::REVOKE_ON_TOPIC]) => {
            (routes::TOPIC_GRANTS, None, Part::Field(last?))
        }
        () if is(&[routes::GRANT_ON_SCALABLE, routes::REVOKE_ON_SCALABLE]) => {
            (routes::SCALABLE_GRANTS, None, Part::Field(last?))
        }
        () if is(&[routes::MERGE_PROPERTIES]) => (routes::NAMESPACE_PROPERTIES, None, sent_keys()?),
        () if is(&[routes::REMOVE_PROPERTY]) => {
            (routes::NAMESPACE_PROPERTIES, None, Part::Field(last?))
        }
        () if is(&[routes::MERGE_TOPIC_PROPERTIES]) => {
            (routes::TOPIC_PROPERTIES, None, sent_keys()?)
        }
        () if is(&[routes::REMOVE_TOPIC_PROPERTY]) => {
            (routes::TOPIC_PROPERTIES, None, Part::Field(write.query.get("key")?.to_owned()))
        }
        () => return None,
    };
    let (namespace, topic) = (write.namespace.clone(), write.topic.clone());
    Some((
        Call { namespace, topic, arguments: argument.into_iter().collect(), ..Call::new(route) },
        part,
    ))
}
