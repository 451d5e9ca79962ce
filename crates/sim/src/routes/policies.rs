//! Reading and writing policies, driven by the catalogue.

use super::{Exchange, topics, validation};
use crate::Dialect;
use crate::reply::{Reply, done, error_page, ok, require};
use pulsarscope_core::internal::http::Method::{self, Delete, Get};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::{
    Applied, CATALOGUE, Kind, Payload, Policy, Reading, Removal, Shape, Subject, applied, field,
    put, replication,
};
use pulsarscope_core::policy::{Level, NamespacePolicies};
use pulsarscope_core::{NamespaceName, TopicName};
use serde_json::{Map, Value, json};

/// The policies at a suffix: one, or both quotas. A write names the quota type that it means.
fn addressed(exchange: &Exchange<'_>, at: impl Fn(&Policy) -> bool) -> Vec<&'static Policy> {
    let quota = exchange.query.get("backlogQuotaType").unwrap_or("destination_storage");
    let meant = |policy: &Policy| {
        exchange.method == Get || policy.shape.quota_type().is_none_or(|kind| kind == quota)
    };
    CATALOGUE
        .iter()
        .filter(|policy| {
            at(policy)
                && meant(policy)
                && (exchange.cluster.dialect == Dialect::Proposals
                    || policy.key != replication::KEY)
        })
        .collect()
}

/// The value that a write stores. `None` removes.
fn written(
    exchange: &Exchange<'_>,
    policy: &Policy,
    payload: Payload,
) -> Result<Option<Value>, Response> {
    let mut value = match payload {
        Payload::Nothing => json!(exchange.method != Delete),
        _ if exchange.method == Delete => Value::Null,
        Payload::Parameter(name) => {
            json!(exchange.query.get(name).and_then(|text| text.parse::<i64>().ok()))
        }
        Payload::Body => exchange.body.clone(),
    };
    if value.is_null() {
        return Ok(None);
    }
    require(policy.shape.check(&value).is_ok(), 400, "The request's JSON does not fit the policy")?;
    // Java gives every number and flag of an object a value.
    for (name, kind) in policy.shape.fields() {
        match kind {
            _ if name.is_empty()
                || policy.shape == Shape::Offload
                || !field(&value, name).is_null() => {}
            Kind::Int | Kind::Long | Kind::Float => put(&mut value, name, json!(0)),
            Kind::Flag => put(&mut value, name, json!(false)),
            _ => {}
        }
    }
    Ok(Some(value))
}

fn answer(policies: &[&Policy], value_of: impl Fn(&Policy) -> Option<Value>) -> Reply {
    match policies {
        [policy] => {
            value_of(policy).filter(|value| !value.is_null()).map_or(Ok(Response::empty(200)), ok)
        }
        quotas => {
            let entry = |policy: &&Policy| {
                Some((
                    policy.shape.quota_type()?.to_owned(),
                    value_of(policy).filter(|value| !value.is_null())?,
                ))
            };
            ok(quotas.iter().filter_map(entry).collect::<Map<_, _>>())
        }
    }
}

pub fn on_namespace(exchange: &mut Exchange<'_>, name: &NamespaceName, suffix: &str) -> Reply {
    let method = exchange.method;
    let policies = addressed(exchange, |policy| {
        policy.namespace.is_some_and(|route| match (method, route.remove) {
            (Get, _) => route.read == suffix,
            (Delete, Removal::DeleteAt(other)) => other == suffix,
            (Delete, remove) => {
                route.write == suffix
                    && (remove == Removal::Delete || route.send == Payload::Nothing)
            }
            _ => route.write == suffix && route.method == method,
        })
    });
    let Some((policy, route)) =
        policies.first().and_then(|policy| Some((*policy, policy.namespace?)))
    else {
        // The path fits the route that deletes a bundle.
        return if method == Delete { exchange.no_route() } else { Err(error_page(405)) };
    };
    let cluster = exchange.cluster.name.clone();
    let settings = exchange.cluster.settings(Subject::Namespace(name.clone()), None)?;
    if method == Get {
        return answer(&policies, |policy| {
            settings.reading(policy, Level::Namespace)?.value().cloned()
        });
    }
    let value = written(exchange, policy, route.send)?;
    value
        .iter()
        .try_for_each(|value| validation::check(&settings, policy, Level::Namespace, value))?;
    let document = &mut exchange.cluster.namespace_mut(name)?.policies;
    *document =
        NamespacePolicies::unmasked(document.take()).with(policy, &cluster, value).into_json();
    exchange.cluster.apply_policies(name);
    done()
}

fn takes(policy: &Policy, method: Method, suffix: &str) -> bool {
    let route = policy.topic;
    match method {
        Get => route.read == suffix,
        Delete => {
            route.write == suffix
                && (route.remove == Removal::Delete || route.send == Payload::Nothing)
        }
        _ => route.write == suffix && route.method == method,
    }
}

pub fn on_topic(
    exchange: &mut Exchange<'_>,
    name: &TopicName,
    suffix: &str,
    subscription: Option<&str>,
) -> Reply {
    let policies = addressed(exchange, |policy| takes(policy, exchange.method, suffix));
    let Some(policy) = policies.first().copied().filter(|_| !name.namespace().is_v1()) else {
        return exchange.no_route();
    };
    require(
        exchange.cluster.is_on("topicLevelPoliciesEnabled"),
        405,
        "Topic level policies is disabled",
    )?;
    require(
        name.partition_index().is_none(),
        412,
        "Not allowed to set/get topic policy for a partition",
    )?;
    let topic = topics::existing(exchange, name)?;
    exchange.at_owner(&if topic.partitions > 0 { name.partition(0) } else { name.clone() })?;

    let global = exchange.query.flag("isGlobal") && policy.topic.global.is_some();
    let level = if global { Level::TopicGlobal } else { Level::TopicLocal };
    let settings = exchange.cluster.settings(Subject::Topic(name.clone()), Some(&topic))?;
    let slot = |policy: &Policy| (policy.key, subscription.map(str::to_owned));
    if exchange.method != Get {
        let value = written(exchange, policy, policy.topic.send)?;
        value.as_ref().map_or_else(
            || validation::check_removal(&settings, policy, level),
            |value| validation::check(&settings, policy, level, value),
        )?;
        if let Some(record) = exchange
            .cluster
            .namespace_mut(name.namespace())?
            .topic_mut(name)
            .map(|topic| topic.record(global))
        {
            match value
                .filter(|value| subscription.is_none() || validation::limits_something(value))
            {
                // DELETE, even one that stores false, makes no record where there is none.
                Some(_) if exchange.method == Delete && record.is_none() => {}
                Some(value) => drop(record.get_or_insert_default().insert(slot(policy), value)),
                None => drop(record.as_mut().and_then(|record| record.remove(&slot(policy)))),
            }
        }
        exchange.cluster.apply_policies_of(name);
        return done();
    }
    if !exchange.query.flag("applied") || policy.topic.applied == Applied::Missing {
        let record = if global { &topic.global } else { &topic.local };
        let unset = |policy: &Policy| policy.topic.unset_reads_false.then_some(json!(false));
        return answer(&policies, |policy| {
            record.as_ref().and_then(|record| record.get(&slot(policy)).cloned()).or(unset(policy))
        });
    }
    let reply =
        answer(&policies, |policy| applied::predict(&settings, policy, level, subscription));
    let unset = |policy: &&Policy| {
        [level, Level::Namespace]
            .iter()
            .all(|level| settings.reading(policy, *level) == Some(Reading::Unset))
    };
    // As on a real broker, asking for the applied quota leaves the defaults in the namespace.
    if policy.topic.applied == Applied::WholeMap && policies.iter().all(unset) {
        let defaults =
            reply.as_ref().ok().and_then(|reply| serde_json::from_slice(&reply.body).ok());
        put(
            &mut exchange.cluster.namespace_mut(name.namespace())?.policies,
            "backlog_quota_map",
            defaults.unwrap_or_default(),
        );
    }
    reply
}
