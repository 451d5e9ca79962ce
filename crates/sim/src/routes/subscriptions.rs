//! One subscription: its creation, its deletion, its replication, and the broker extension's unload.

use super::{Exchange, cursors, topics};
use crate::Dialect;
use crate::flow::Flow;
use crate::namespace::Namespace;
use crate::reply::{Reply, done, ok, refusal, require};
use crate::topic::Subscription;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::Method::{Delete, Get, Post, Put};
use pulsarscope_core::internal::http::{Response, decode};
use pulsarscope_core::internal::policy::Subject;
use pulsarscope_core::internal::stats::is_internal_cursor;
use serde_json::{Map, json};

fn decoded(name: &str) -> Result<String, Response> {
    decode(name).ok_or_else(|| refusal(400, "Invalid subscription name"))
}

pub fn find<'a>(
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
    let own = &decoded(encoded)?;
    match (exchange.method, segments) {
        (Put, []) => create(exchange, name, own),
        (Delete, []) => delete(exchange, name, own),
        (Get | Post, ["replicatedSubscriptionStatus"]) => replication(exchange, name, own),
        (Put, ["properties"]) => {
            find(exchange, name, own)?.properties = exchange.body.clone();
            done()
        }
        (Post, [_, ..]) => cursors::route(exchange, name, own, segments),
        _ => exchange.no_route(),
    }
}

/// Here a subscription is on all partitions or none, so the calls for the others only place its cursor.
fn create(exchange: &mut Exchange<'_>, name: &TopicName, own: &str) -> Reply {
    if name.part_number().is_none() && !topics::existing(exchange, name)?.missing.is_empty() {
        let creates = exchange.cluster.is_on("allowAutoTopicCreation");
        require(creates, 412, "Topic does not exist and cannot be auto-created")?;
        let topic = exchange.cluster.namespace_mut(name.namespace())?.topic_mut(name);
        topic.into_iter().for_each(|topic| topic.missing.clear());
    }
    let topic = topics::wake_all(exchange, name)?;
    let is_new = find(exchange, name, own).map_or(true, |known| {
        !known.moved.is_empty()
            && name.part_number().is_some_and(|index| !known.moved.contains_key(&index))
    });
    require(is_new, 409, "Subscription already exists for topic")?;
    exchange.cluster.subscribe(name, own, Some(exchange.query.flag("replicated")));
    for name in Namespace::names_of(name, &topic) {
        let part = topics::wake(exchange, &name)?;
        let moved =
            Flow::new(exchange.cluster, &part).moving_to(cursors::before_id(&part, &exchange.body));
        find(exchange, &name, own)?.moved.insert(name.part_number().unwrap_or(0), moved);
    }
    done()
}

fn delete(exchange: &mut Exchange<'_>, name: &TopicName, own: &str) -> Reply {
    let (topic, forced) = (topics::wake_all(exchange, name)?, exchange.query.flag("force"));
    let subscription = find(exchange, name, own)?;
    require(
        subscription.consumers == 0 || forced,
        412,
        "Subscription has active connected consumers",
    )?;
    subscription
        .deleted
        .extend(Namespace::names_of(name, &topic).iter().map(TopicName::partition_index));
    if subscription.deleted.len() + topic.missing.len() >= topic.partitions as usize {
        exchange
            .cluster
            .namespace_mut(name.namespace())?
            .topic_mut(name)
            .into_iter()
            .for_each(|topic| topic.subscriptions.retain(|known| known.name != own));
    }
    done()
}

fn replication(exchange: &mut Exchange<'_>, name: &TopicName, own: &str) -> Reply {
    let topic = topics::wake_all(exchange, name)?;
    require(name.is_persistent(), 405, "Not allowed on a non-persistent topic")?;
    let parts = Namespace::names_of(name, &topic);
    let indexes = || parts.iter().map(|part| part.part_number().unwrap_or(0));
    let (enabled, forced) = (
        exchange.cluster.is_on("enableReplicatedSubscriptions"),
        exchange.cluster.forces_replication(Subject::Topic(name.base()), Some(&topic)),
    );
    let (method, wanted) = (exchange.method, exchange.body.as_bool());
    let subscription = find(exchange, name, own)?;
    match (method, wanted) {
        (Get, _) => {
            let status = parts.iter().zip(indexes()).map(|(part, index)| {
                (part.to_string(), json!(subscription.marked.contains(&index)))
            });
            return ok(status.collect::<Map<_, _>>());
        }
        (_, Some(true)) => {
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
    find(exchange, name, own)?.reconnect(name.part_number().unwrap_or(0), now);
    done()
}
