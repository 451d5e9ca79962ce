//! Permissions. Those of a topic are kept in its namespace's policies too.

use super::{Exchange, topics};
use crate::reply::{Reply, done, ok, require};
use pulsarscope_core::internal::http::Method::{Delete, Get, Post};
use pulsarscope_core::internal::policy::{field, put};
use pulsarscope_core::{NamespaceName, TopicName};
use serde_json::{Map, Value};

fn roles(value: &Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}

pub fn route(
    exchange: &mut Exchange<'_>,
    namespace: &NamespaceName,
    topic: Option<&TopicName>,
    segments: &[&str],
) -> Reply {
    topic.iter().try_for_each(|topic| topics::existing(exchange, topic).map(drop))?;
    let mut auth: Value =
        roles(field(&exchange.cluster.namespace(namespace)?.policies, "auth_policies")).into();
    let (shared, mut by_topic) =
        (roles(field(&auth, "namespace_auth")), roles(field(&auth, "destination_auth")));
    let mut own = topic.map_or(shared.clone(), |topic| {
        by_topic.get(&topic.to_string()).map(roles).unwrap_or_default()
    });
    require(
        exchange.method == Get || exchange.cluster.is_on("authorizationEnabled"),
        501,
        "Authorization is not enabled",
    )?;
    match (exchange.method, segments) {
        (Get, []) => return ok(shared.into_iter().chain(own).collect::<Map<_, _>>()),
        (Post, [role]) => drop(own.insert((*role).to_owned(), exchange.body.clone())),
        (Delete, [role]) => drop(own.remove(*role)),
        _ => return exchange.no_route(),
    }
    match topic {
        Some(topic) => {
            by_topic.insert(topic.to_string(), own.into());
            put(&mut auth, "destination_auth", by_topic.into());
        }
        None => put(&mut auth, "namespace_auth", own.into()),
    }
    put(&mut exchange.cluster.namespace_mut(namespace)?.policies, "auth_policies", auth);
    done()
}
