//! One subscription: its creation, its replication, its cursor, and the broker extension's unload.

use super::{Exchange, topics};
use crate::Dialect;
use crate::namespace::Namespace;
use crate::reply::{Reply, done, ok, refusal, require};
use crate::topic::Subscription;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::Method::{Get, Post, Put};
use pulsarscope_core::internal::http::{Response, decode};
use pulsarscope_core::internal::policy::Subject;
use pulsarscope_core::internal::stats::is_internal_cursor;
use serde_json::{Map, json};

fn decoded(name: &str) -> Result<String, Response> {
    decode(name).ok_or_else(|| refusal(400, "Invalid subscription name"))
}

fn find<'a>(
    exchange: &'a mut Exchange<'_>,
    topic: &TopicName,
    name: &str,
) -> Result<&'a mut Subscription, Response> {
    let topic = exchange.cluster.namespace_mut(topic.namespace())?.topic_mut(topic);
    let found =
        topic.and_then(|topic| topic.subscriptions.iter_mut().find(|known| known.name == name));
    found.ok_or_else(|| refusal(404, format!("Subscription {name} not found")))
}

pub fn route(
    exchange: &mut Exchange<'_>,
    name: &TopicName,
    encoded: &str,
    segments: &[&str],
) -> Reply {
    let (own, method) = (&decoded(encoded)?, exchange.method);
    if !matches!(
        (method, segments),
        (Put, []) | (Get | Post, ["replicatedSubscriptionStatus"]) | (Post, ["resetcursor"])
    ) {
        return exchange.no_route();
    }
    let topic = topics::wake_all(exchange, name)?;
    let parts = Namespace::names_of(name, &topic);
    let indexes = || parts.iter().map(|part| part.partition_index().unwrap_or(0));
    let enabled = exchange.cluster.is_on("enableReplicatedSubscriptions");
    if segments.is_empty() {
        require(find(exchange, name, own).is_err(), 409, "Subscription already exists for topic")?;
        exchange.cluster.subscribe(name, own, Some(exchange.query.flag("replicated")));
        return done();
    }
    require(name.is_persistent(), 405, "Not allowed on a non-persistent topic")?;
    let (now, body) = (exchange.cluster.now, exchange.body.clone());
    let forced = exchange.cluster.forces_replication(Subject::Topic(name.base()), Some(&topic));
    let subscription = find(exchange, name, own)?;
    match (method, segments, body.as_bool()) {
        (Get, ..) => {
            let status = parts.iter().zip(indexes()).map(|(part, index)| {
                (part.to_string(), json!(subscription.marked.contains(&index)))
            });
            return ok(status.collect::<Map<_, _>>());
        }
        (_, ["resetcursor"], _) => {
            require(
                parts == [name.clone()],
                405,
                "Reset-cursor at position is not allowed for partitioned-topic",
            )?;
            for index in indexes() {
                subscription.reconnect(index, now);
                subscription.marked.remove(&index);
            }
        }
        (.., Some(true)) => {
            require(enabled, 500, "Failed to update cursor properties")?;
            subscription.marked.extend(indexes());
        }
        _ => {
            require(!forced, 412, "The replicateSubscriptionState policy is true")?;
            subscription.marked.retain(|marked| indexes().all(|index| index != *marked));
        }
    }
    done()
}

/// The routes under `/admin/pulsarscope/v1`.
pub fn extension(exchange: &mut Exchange<'_>, segments: &[&str]) -> Reply {
    match (exchange.method, segments) {
        _ if exchange.cluster.dialect == Dialect::Stock => exchange.no_route(),
        (Get, ["capabilities"]) => {
            ok(json!({"version": 1, "capabilities": ["unload-subscription"]}))
        }
        (
            Put,
            [
                domain @ ("persistent" | "non-persistent"),
                tenant,
                namespace,
                local,
                "subscription",
                encoded,
                "unload",
            ],
        ) => {
            let namespace = format!("{tenant}/{namespace}")
                .parse()
                .map_err(|_| refusal(400, "Invalid namespace"))?;
            exchange.require_tenant_admin(tenant, 403)?;
            unload(
                exchange,
                &TopicName::from_parts(*domain == "persistent", &namespace, *local),
                &decoded(encoded)?,
            )
        }
        _ => exchange.no_route(),
    }
}

fn unload(exchange: &mut Exchange<'_>, name: &TopicName, own: &str) -> Reply {
    let for_transactions = name.local_name().contains("__transaction_")
        || name.local_name().starts_with("transaction_coordinator_assign");
    require(
        !is_internal_cursor(own) && !for_transactions,
        405,
        format!("{own} is never unloaded"),
    )?;
    let namespace = exchange.cluster.namespace(name.namespace())?;
    let range = namespace.bundles.range_of(name);
    let not_loaded = || refusal(404, format!("Topic {name} is not loaded"));
    exchange.at(namespace.owner(range).ok_or_else(not_loaded)?, None)?;
    namespace.loaded(range).find(|part| part.name == *name).ok_or_else(not_loaded)?;
    let now = exchange.cluster.now;
    find(exchange, name, own)?.reconnect(name.partition_index().unwrap_or(0), now);
    done()
}
