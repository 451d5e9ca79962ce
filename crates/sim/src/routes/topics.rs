//! Topics: listing, lookup, creation and statistics.

use super::{Exchange, grants, policies, storage, subscriptions};
use crate::cluster::Cluster;
use crate::namespace::{Namespace, Part, hash_of};
use crate::reply::{Reply, bare, done, ok, refusal, require};
use crate::topic::Topic;
use crate::{ledgers, stats};
use pulsarscope_core::internal::http::Method::{Delete, Get, Post, Put};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use serde_json::{Map, Value, json};

pub fn list(
    exchange: &Exchange<'_>,
    persistent: bool,
    name: &NamespaceName,
    which: Option<&str>,
) -> Reply {
    let namespace = exchange.cluster.namespace(name)?;
    let shown = |topic: &TopicName| {
        topic.is_persistent() == persistent
            && !topic.is_scalable()
            && (exchange.query.flag("includeSystemTopic") || !topic.is_system())
    };
    let range = |text: &str| {
        text.parse()
            .ok()
            .filter(|range| namespace.bundles.has(*range))
            .ok_or_else(|| refusal(412, "Invalid bundle range"))
    };
    let names: Vec<TopicName> = match (which, persistent) {
        (Some("partitioned"), _) => namespace
            .topics
            .iter()
            .filter(|(_, topic)| topic.partitions > 0)
            .map(|(name, _)| name.clone())
            .collect(),
        (None, true) => namespace
            .parts(exchange.query.get("bundle").map_or(Ok(BundleRange::FULL), range)?)
            .map(|part| part.name)
            .collect(),
        (None, false) => namespace
            .owners
            .keys()
            .flat_map(|range| namespace.loaded(*range))
            .map(|part| part.name)
            .collect(),
        (Some(text), false) => {
            let Some(owner) = namespace.owner(range(text)?) else { return done() };
            exchange.at(owner, Some(false))?;
            let active = namespace.owners.get(&range(text)?).is_some_and(|tenure| tenure.active);
            require(active, 500, format!("Namespace bundle {name}/{text} is being unloaded"))?;
            namespace.loaded(range(text)?).map(|part| part.name).collect()
        }
        (Some(_), true) => return exchange.no_route(),
    };
    ok(names.iter().filter(|topic| shown(topic)).map(TopicName::to_string).collect::<Vec<_>>())
}

pub fn lookup_data(cluster: &Cluster, owner: usize) -> Value {
    let native = cluster.binary_url(owner);
    json!({"brokerUrl": native, "httpUrl": cluster.url(owner), "nativeUrl": native, "brokerUrlSsl": ""})
}

pub fn lookup(exchange: &mut Exchange<'_>, topic: &TopicName, segments: &[&str]) -> Reply {
    let namespace = exchange.cluster.namespace(topic.namespace())?;
    let range = namespace.bundles.range_of(topic);
    match (exchange.method, segments) {
        (Get, ["bundle"]) => bare(range),
        (Get, []) => {
            let plausible = !topic.is_persistent()
                || topic.is_system()
                || namespace.topic(topic).is_some()
                || exchange.cluster.is_on("allowAutoTopicCreation");
            require(plausible, 404, format!("Topic not found {topic}"))?;
            let owner = exchange.find_owner(topic.namespace(), range)?;
            ok(lookup_data(exchange.cluster, owner))
        }
        _ => exchange.no_route(),
    }
}

pub fn existing(exchange: &Exchange<'_>, name: &TopicName) -> Result<Topic, Response> {
    let topic = exchange.cluster.namespace(name.namespace())?.topic(name);
    Ok(topic.ok_or_else(|| refusal(404, format!("Topic {name} not found")))?.into_owned())
}

pub fn route(exchange: &mut Exchange<'_>, name: &TopicName, segments: &[&str]) -> Reply {
    match (exchange.method, segments) {
        (Put, []) => {
            exchange.at_owner(name)?;
            create(exchange, name, 0)?;
            wake(exchange, name).and(done())
        }
        (Put, ["partitions"]) => {
            let count = exchange
                .body
                .as_u64()
                .and_then(|count| u32::try_from(count).ok())
                .filter(|count| *count > 0);
            create(
                exchange,
                name,
                count.ok_or_else(|| refusal(406, "Number of partitions should be more than 0"))?,
            )
        }
        (Get, ["partitions"]) => {
            if !name.is_persistent() {
                exchange.at_owner(name)?;
            }
            let topic = existing(exchange, name)?;
            ok(if name.part_number().is_none() && topic.partitions > 0 {
                json!({"partitions": topic.partitions, "deleted": false, "properties": topic.properties})
            } else {
                json!({"partitions": 0, "deleted": false})
            })
        }
        (Get, ["internal-info"]) => {
            exchange.cluster.open_policy_events(name.namespace());
            let topic = std::borrow::Cow::Owned(existing(exchange, name)?);
            let part = Part { hash: hash_of(name), name: name.clone(), topic };
            ok(ledgers::stored(exchange.cluster, &part))
        }
        (Get, [which @ ("stats" | "internalStats")]) => {
            exchange.at_owner(name)?;
            let is_parent =
                existing(exchange, name)?.partitions > 0 && name.part_number().is_none();
            require(!is_parent, 404, format!("Topic {name} not found"))?;
            let part = wake(exchange, name)?;
            ok(if *which == "stats" {
                stats::topic(exchange.cluster, &part, true)
            } else {
                ledgers::internal_stats(exchange.cluster, &part, exchange.query.flag("metadata"))
            })
        }
        (Get, ["partitioned-stats"]) => {
            let topic = existing(exchange, name)?;
            require(topic.partitions > 0, 404, format!("Partitioned Topic not found: {name}"))?;
            let parts = Namespace::names_of(name, &topic).into_iter().map(|name| {
                let part = wake(exchange, &name)?;
                Ok((name.to_string(), stats::topic(exchange.cluster, &part, true)))
            });
            let partitions = parts.collect::<Result<Map<_, _>, Response>>()?;
            ok(json!({"metadata": {"partitions": topic.partitions}, "partitions": partitions}))
        }
        (Get, ["subscriptions"]) => ok(wake_all(exchange, name)?
            .subscriptions
            .into_iter()
            .map(|subscription| subscription.name)
            .collect::<Vec<_>>()),
        (Put, ["unload"]) => unload(exchange, name),
        (Post, ["partitions"]) => add_partitions(exchange, name),
        (Post, ["createMissedPartitions"]) => {
            let is_partitioned = existing(exchange, name)?.partitions > 0;
            require(is_partitioned, 404, format!("Topic {name} does not exist"))?;
            let topic = exchange.cluster.namespace_mut(name.namespace())?.topic_mut(name);
            topic.into_iter().for_each(|topic| topic.missing.clear());
            done()
        }
        (Delete, [] | ["partitions"]) => delete(exchange, name, !segments.is_empty()),
        (_, ["permissions", rest @ ..]) if rest != ["dispatchRate"] => {
            grants::route(exchange, name.namespace(), Some(name), rest)
        }
        (_, [what @ ("properties" | "compaction" | "offload")]) => {
            storage::route(exchange, name, what)
        }
        (
            Get,
            ["lastMessageId" | "examinemessage"] | ["messageid", _] | ["ledger", _, "entry", _],
        ) => storage::read_entries(exchange, name, segments),
        (_, ["subscription", encoded, rest @ ..])
            if rest != ["dispatchRate"] && *encoded != "dispatchRate" =>
        {
            subscriptions::route(exchange, name, encoded, rest)
        }
        (_, [suffix]) => policies::on_topic(exchange, name, suffix, None),
        (_, [subscription, "dispatchRate"]) => {
            policies::on_topic(exchange, name, "{subscription}/dispatchRate", Some(subscription))
        }
        _ => exchange.no_route(),
    }
}

fn create(exchange: &mut Exchange<'_>, name: &TopicName, partitions: u32) -> Reply {
    require(name.part_number().is_none(), 412, "Can't create a topic with a partition's name")?;
    let namespace = exchange.cluster.namespace_mut(name.namespace())?;
    require(namespace.topic(name).is_none(), 409, "This topic already exists")?;
    namespace.topics.insert(name.clone(), Topic { partitions, ..Topic::default() });
    done()
}

fn add_partitions(exchange: &mut Exchange<'_>, name: &TopicName) -> Reply {
    let (now, wanted) = (
        existing(exchange, name)?.partitions,
        exchange.body.as_u64().and_then(|count| u32::try_from(count).ok()).unwrap_or(0),
    );
    require(now > 0, 409, format!("Topic {name} is not the partitioned topic."))?;
    require(
        wanted >= now,
        422,
        format!("Desired partitions {wanted} can't be less than the current partitions {now}."),
    )?;
    exchange
        .cluster
        .namespace_mut(name.namespace())?
        .topic_mut(name)
        .into_iter()
        .for_each(|topic| topic.partitions = wanted);
    done()
}

fn delete(exchange: &mut Exchange<'_>, name: &TopicName, partitioned: bool) -> Reply {
    let topic = existing(exchange, name)?;
    require(!partitioned || topic.partitions > 0, 404, "Partitioned topic does not exist")?;
    require(
        partitioned || topic.partitions == 0 || name.part_number().is_some(),
        409,
        format!(
            "{name} is a partitioned topic, instead of calling delete topic, please call delete-partitioned-topic."
        ),
    )?;
    require(
        !topic.has_clients() || exchange.query.flag("force"),
        412,
        "Topic has active producers/subscriptions",
    )?;
    let namespace = exchange.cluster.namespace_mut(name.namespace())?;
    if let Some(index) = name.part_number() {
        namespace.topic_mut(name).into_iter().for_each(|topic| topic.missing.extend([index]));
        namespace.woken.remove(name);
        return done();
    }
    namespace.topics.remove(name);
    namespace.woken.retain(|part| part.base() != *name);
    namespace.series.deleted.insert(name.clone());
    done()
}

fn unload(exchange: &mut Exchange<'_>, name: &TopicName) -> Reply {
    let (parts, now) =
        (Namespace::names_of(name, &existing(exchange, name)?), exchange.cluster.now);
    let namespace = exchange.cluster.namespace_mut(name.namespace())?;
    namespace.woken.retain(|topic| !parts.contains(topic));
    if let Some(topic) = namespace.topic_mut(name) {
        for index in parts.iter().map(|part| part.part_number().unwrap_or(0)) {
            let earliest = topic.reloaded.get(&index).map_or(now, |last| last + 1);
            topic.reloaded.insert(index, now.max(earliest));
            topic
                .subscriptions
                .iter_mut()
                .for_each(|subscription| subscription.reconnect(index, now));
        }
    }
    done()
}

pub fn wake(exchange: &mut Exchange<'_>, name: &TopicName) -> Result<Part<'static>, Response> {
    exchange.cluster.namespace(name.namespace())?;
    exchange.cluster.load(name).ok_or_else(|| refusal(404, format!("Topic {name} not found")))
}

pub fn wake_all(exchange: &mut Exchange<'_>, name: &TopicName) -> Result<Topic, Response> {
    let topic = existing(exchange, name)?;
    Namespace::names_of(name, &topic).iter().try_for_each(|part| wake(exchange, part).map(drop))?;
    Ok(topic)
}
