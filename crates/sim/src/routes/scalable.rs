//! Pulsar 5's scalable topics.

use super::{Exchange, cursors, grants, policies, topics};
use crate::namespace::Namespace;
use crate::reply::{Reply, done, ok, refusal, require};
use crate::segments::Segments;
use crate::stats;
use crate::topic::{Subscription, Topic};
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::http::Method::{Delete, Get, Post, Put};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::{field, put};
use pulsarscope_core::{NamespaceName, TopicName};
use serde_json::{Map, Value, json};

pub fn route(exchange: &mut Exchange<'_>, namespace: &NamespaceName, path: &[&str]) -> Reply {
    let Some((local, rest)) = path.split_first() else {
        let all = exchange.cluster.namespace(namespace)?.topics.keys();
        return ok(Vec::from_iter(all.filter(|name| name.is_scalable()).map(ToString::to_string)));
    };
    let (name, now) =
        (TopicName::in_domain(Domain::Scalable, namespace, *local), exchange.cluster.now);
    let id = |text: &str| text.parse::<u32>().map_err(|_| refusal(404, "Not Found"));
    match (exchange.method, rest) {
        (Put, []) => {
            let count = exchange.query.get("numInitialSegments").map_or(Ok(1), id)?;
            require(count > 0, 412, "numInitialSegments must be >= 1")?;
            let topics = &mut exchange.cluster.namespace_mut(namespace)?.topics;
            require(
                !topics.contains_key(&name),
                409,
                format!("Scalable topic already exists: {name}"),
            )?;
            topics.insert(
                name.clone(),
                Topic { segments: Segments::even(count, now), ..Topic::default() },
            );
            topics::wake_all(exchange, &name).and(done())
        }
        (Get, []) => {
            let topic = topics::existing(exchange, &name)?;
            let mut metadata = topic.segments.metadata();
            let own = topic.local.iter().flat_map(|record| record.values());
            own.for_each(|policy| put(&mut metadata, "autoScalePolicy", policy.clone()));
            ok(metadata)
        }
        (Delete, []) => {
            topics::existing(exchange, &name)?;
            let namespace = exchange.cluster.namespace_mut(namespace)?;
            namespace.topics.remove(&name);
            namespace.woken.retain(|part| part.base() != name);
            done()
        }
        (Post, ["split", only]) => {
            let only = id(only)?;
            reshape(exchange, &name, |segments| segments.split(only, now))
        }
        (Post, ["merge", first, second]) => {
            let (first, second) = (id(first)?, id(second)?);
            reshape(exchange, &name, |segments| segments.merge(first, second, now))
        }
        (Get, ["segments", only, "stats"]) => {
            let keys =
                topics::existing(exchange, &name)?.segments.get(id(only)?).map(|own| own.keys);
            let segment =
                name.segment(keys.ok_or_else(|| refusal(404, "Segment not found"))?, id(only)?);
            exchange.at_owner(&segment)?;
            let part = topics::wake(exchange, &segment)?;
            ok(of_segment(&stats::topic(exchange.cluster, &part, true), now))
        }
        (_, ["permissions", rest @ ..]) => grants::route(exchange, namespace, Some(&name), rest),
        (_, ["autoScalePolicy"]) => policies::on_topic(exchange, &name, "autoScalePolicy", None),
        (_, ["subscriptions", own, rest @ ..]) => subscription(exchange, &name, own, rest),
        _ => exchange.no_route(),
    }
}

fn topic_mut<'a>(
    exchange: &'a mut Exchange<'_>,
    name: &TopicName,
) -> Result<&'a mut Topic, Response> {
    let topic = exchange.cluster.namespace_mut(name.namespace())?.topic_mut(name);
    topic.ok_or_else(|| refusal(404, format!("Scalable topic not found: {name}")))
}

fn reshape(
    exchange: &mut Exchange<'_>,
    name: &TopicName,
    change: impl FnOnce(&mut Segments) -> Option<()>,
) -> Reply {
    let changed = change(&mut topic_mut(exchange, name)?.segments);
    require(changed.is_some(), 500, "java.lang.IllegalArgumentException")?;
    topics::wake_all(exchange, name).and(done())
}

/// Pulsar answers 204 for a subscription that does not exist.
fn subscription(exchange: &mut Exchange<'_>, name: &TopicName, own: &str, rest: &[&str]) -> Reply {
    let topic = topics::wake_all(exchange, name)?;
    let exists = topic.subscriptions.iter().any(|known| known.name == own);
    let time = exchange.query.get("timestamp").unwrap_or("0").to_owned();
    let action: &[&str] = match (exchange.method, rest) {
        (Put, []) if !exists => {
            topic_mut(exchange, name)?.subscriptions.push(Subscription::new(own, "Exclusive", 0));
            return done();
        }
        (Delete, []) => {
            topic_mut(exchange, name)?.subscriptions.retain(|known| known.name != own);
            return done();
        }
        (Post, ["seek"]) if exists => &["resetcursor", &time],
        (Post, ["skip-all"]) if exists => &["skip_all"],
        (Put, []) | (Post, ["seek" | "skip-all"]) => return done(),
        _ => return exchange.no_route(),
    };
    let segments = Namespace::names_of(name, &topic);
    segments
        .iter()
        .try_for_each(|segment| cursors::route(exchange, segment, own, action).map(drop))?;
    done()
}

/// A segment's stats have fewer fields than a partition's, and some under other names.
fn of_segment(stats: &Value, now: u64) -> Value {
    let picked = |from: &Value, names: &[&str]| -> Value {
        names
            .iter()
            .map(|name| (*name, field(from, name).clone()))
            .filter(|(_, own)| !own.is_null())
            .collect()
    };
    let subscription = |(name, own): (&String, &Value)| {
        let kept = [
            "type",
            "msgBacklog",
            "backlogSize",
            "unackedMessages",
            "msgRateOut",
            "msgRateRedeliver",
            "consumers",
        ];
        let mut kept = picked(own, &kept);
        if field(own, "msgRateOut").as_f64() > Some(0.0) {
            for key in ["lastAckedTime", "lastConsumedTime"] {
                put(&mut kept, key, json!(now.to_string()));
            }
        }
        (name.clone(), kept)
    };
    let subscriptions = field(stats, "subscriptions").as_object().into_iter().flatten();
    let mut segment = picked(stats, &["msgRateIn", "msgRateOut", "storageSize", "backlogSize"]);
    put(&mut segment, "byteRateIn", field(stats, "msgThroughputIn").clone());
    put(&mut segment, "producers", field(stats, "publishers").clone());
    put(
        &mut segment,
        "subscriptions",
        subscriptions.map(subscription).collect::<Map<_, _>>().into(),
    );
    segment
}
