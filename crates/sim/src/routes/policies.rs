//! Reading and writing policies, driven by the catalogue.

use super::{Exchange, topics, validation};
use crate::Dialect;
use crate::reply::{Reply, bare, done, error_page, ok, require};
use pulsarscope_core::internal::http::Method::{self, Delete, Get};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::{
    Applied, CATALOGUE, Kind, Payload, Place, Policy, Reading, Removal, Shape, Subject, applied,
    field, put, replication,
};
use pulsarscope_core::policy::{Level, NamespacePolicies};
use pulsarscope_core::{NamespaceName, TopicName};
use serde_json::{Map, Value, json};

const WITH_REPLICATOR: &str = "auto-update-schema-with-replicator";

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
    last_part: &str,
) -> Result<Option<Value>, Response> {
    let mut value = match payload {
        Payload::Nothing => json!(exchange.method != Delete),
        _ if exchange.method == Delete => Value::Null,
        Payload::Parameter(name) => {
            json!(exchange.query.get(name).and_then(|text| text.parse::<i64>().ok()))
        }
        Payload::Path => json!(last_part),
        Payload::BesideFalse(name) => json!(exchange.query.flag(name)),
        Payload::Body | Payload::Text => exchange.body.clone(),
    };
    if value.is_null() {
        return Ok(None);
    }
    require(policy.shape.check(&value).is_ok(), 400, "The request's JSON does not fit the policy")?;
    // Java gives every number and flag of an object a value.
    for (name, kind) in policy.shape.fields() {
        match kind {
            _ if name.is_empty() || policy.shape.keeps_gaps() || !field(&value, name).is_null() => {
            }
            Kind::Int | Kind::Long | Kind::Float => put(&mut value, name, json!(0)),
            Kind::Flag => put(&mut value, name, json!(false)),
            _ => {}
        }
    }
    Ok(Some(value))
}

fn answer(policies: &[&Policy], value_of: impl Fn(&Policy) -> Option<Value>) -> Reply {
    match policies {
        [policy] => match value_of(policy).unwrap_or_default() {
            Value::Null => Ok(Response::empty(200)),
            Value::String(name) if policy.shape == Shape::Name => bare(name),
            value => ok(value),
        },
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
    let (first, last) = suffix.split_once('/').unwrap_or((suffix, ""));
    let mut policies = addressed(exchange, |policy| {
        policy.namespace.is_some_and(|route| match (method, route.remove) {
            _ if route.since > exchange.version() && policy.key != replication::KEY => false,
            (Get, _) => route.read == suffix,
            (Delete, Removal::DeleteAt(other)) => other == suffix,
            (Delete, remove) => {
                route.write == suffix
                    && (remove == Removal::Delete || route.send == Payload::Nothing)
            }
            _ if route.method != method => false,
            _ => match route.send {
                Payload::Path => route.write == format!("{first}/{{name}}") && !last.is_empty(),
                Payload::BesideFalse(name) => {
                    route.write == suffix && exchange.query.get(name).is_some()
                }
                _ => route.write == suffix,
            },
        })
    });
    // One write can carry two policies.
    if method != Get
        && let Some(second) = policies.pop_if(|last| last.key == WITH_REPLICATOR)
    {
        store(exchange, name, second, last)?;
    }
    let Some(policy) = policies.first() else {
        // The path fits the route that deletes a bundle.
        return if method == Delete { exchange.no_route() } else { Err(error_page(405)) };
    };
    if method != Get {
        return store(exchange, name, policy, last);
    }
    let settings = exchange.cluster.settings(Subject::Namespace(name.clone()), None)?;
    answer(&policies, |policy| {
        let at = |level| settings.reading(policy, level)?.value().cloned();
        at(Level::Namespace).or_else(|| match policy.namespace? {
            route if route.place == Place::FilledByBroker => at(Level::Broker),
            route => route.unset.map(|_| policy.unset()),
        })
    })
}

/// The namespace's document as Pulsar gives it.
pub fn document(exchange: &Exchange<'_>, name: &NamespaceName) -> Result<Value, Response> {
    let mut document = exchange.cluster.namespace(name)?.policies.clone();
    for route in CATALOGUE.iter().filter_map(|policy| policy.namespace) {
        match (route.place, document.as_object_mut()) {
            (Place::Local, Some(fields)) => drop(fields.remove(route.field)),
            (Place::FilledByBroker, Some(fields)) => {
                let of_broker = exchange.cluster.is_on("isAllowAutoUpdateSchemaEnabled");
                fields.entry(route.field).or_insert(of_broker.into());
            }
            _ => {}
        }
    }
    Ok(document)
}

fn store(
    exchange: &mut Exchange<'_>,
    name: &NamespaceName,
    policy: &'static Policy,
    last_part: &str,
) -> Reply {
    let cluster = exchange.cluster.name.clone();
    let settings = exchange.cluster.settings(Subject::Namespace(name.clone()), None)?;
    let payload = policy.namespace.map_or(Payload::Body, |route| route.send);
    let value = written(exchange, policy, payload, last_part)?;
    if let (Payload::Path, Some(_)) = (payload, &value) {
        let exists = exchange.cluster.resource_groups.contains_key(last_part);
        require(exists, 412, "ResourceGroup does not exist")?;
    }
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
    let Some(route) = policy.topic else { return false };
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
    let policies = addressed(exchange, |policy| {
        takes(policy, exchange.method, suffix)
            && policy.topic.is_some_and(|route| route.scalable == name.is_scalable())
    });
    let Some(policy) = policies.first().copied().filter(|_| !name.namespace().is_v1()) else {
        return exchange.no_route();
    };
    require(
        exchange.cluster.is_on("topicLevelPoliciesEnabled"),
        405,
        "Topic level policies is disabled",
    )?;
    require(
        name.part_number().is_none(),
        412,
        "Not allowed to set/get topic policy for a partition",
    )?;
    let topic = topics::existing(exchange, name)?;
    if !name.is_scalable() {
        exchange.at_owner(&if topic.partitions > 0 { name.partition(0) } else { name.clone() })?;
    }

    let global = exchange.query.flag("isGlobal") && policy.has_global();
    let level = if global { Level::TopicGlobal } else { Level::TopicLocal };
    let settings = exchange.cluster.settings(Subject::Topic(name.clone()), Some(&topic))?;
    let slot = |policy: &Policy| (policy.key, subscription.map(str::to_owned));
    if exchange.method != Get {
        let payload = policy.topic.map_or(Payload::Body, |route| route.send);
        let value = written(exchange, policy, payload, "")?;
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
    if !exchange.query.flag("applied") || policy.applied() == Applied::Missing {
        let record = if global { &topic.global } else { &topic.local };
        let unset = |policy: &Policy| policy.unset_reads_false().then_some(json!(false));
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
    if policy.applied() == Applied::WholeMap && policies.iter().all(unset) {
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
