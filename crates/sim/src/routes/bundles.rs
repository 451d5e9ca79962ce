//! Unloading, splitting and preloading bundles.

use super::Exchange;
use super::topics::lookup_data;
use crate::reply::{Reply, done, ok, refusal, require};
use crate::{Dialect, Health, LoadManager};
use pulsarscope_core::internal::http::Method::{Options, Put};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::split::{self, Algorithm, Member};
use pulsarscope_core::{BundleRange, NamespaceName};

pub fn route(exchange: &mut Exchange<'_>, name: &NamespaceName, segments: &[&str]) -> Reply {
    let proposed = exchange.cluster.dialect == Dialect::Proposals;
    match (exchange.method, segments) {
        // On a released broker this path fits only the route that deletes a bundle.
        (Put, ["lookup"]) if !proposed => return Err(Response::empty(405)),
        (_, [.., "lookup"]) if !proposed => return exchange.no_route(),
        (Options, _) => {
            return Ok(Response { allow: Some("OPTIONS,PUT".to_owned()), ..Response::empty(200) });
        }
        _ => exchange.require_superuser()?,
    }
    let all: Vec<BundleRange> = exchange.cluster.namespace(name)?.bundles.ranges().collect();
    let existing = |text: &str| {
        text.parse()
            .ok()
            .filter(|range| all.contains(range))
            .ok_or_else(|| refusal(412, format!("Invalid upper boundary for bundle {name}/{text}")))
    };
    match segments {
        ["unload"] => {
            all.iter().for_each(|range| exchange.cluster.release(name, *range));
            done()
        }
        ["lookup"] => {
            let taker = exchange.query.flag("authoritative").then_some(exchange.broker);
            for range in &all {
                exchange
                    .cluster
                    .assign(name, *range, taker)
                    .ok_or_else(|| refusal(503, "No broker was available to own the bundle"))?;
                load_topics(exchange, name, *range)?;
            }
            done()
        }
        [range, "lookup"] => {
            let range = existing(range)?;
            if exchange.query.flag("authoritative") {
                exchange.cluster.assign(name, range, Some(exchange.broker));
            }
            let owner = exchange.find_owner(name, range)?;
            load_topics(exchange, name, range)?;
            ok(lookup_data(exchange.cluster, owner))
        }
        [range, "unload"] => unload(exchange, name, existing(range)?),
        [range, "split"] => split(exchange, name, existing(range)?),
        _ => exchange.no_route(),
    }
}

fn load_topics(
    exchange: &mut Exchange<'_>,
    name: &NamespaceName,
    range: BundleRange,
) -> Result<(), Response> {
    if exchange.query.flag("loadTopicInBundle") {
        exchange.cluster.namespace_mut(name)?.load_all(range);
    }
    Ok(())
}

fn unload(exchange: &mut Exchange<'_>, name: &NamespaceName, range: BundleRange) -> Reply {
    let registered = |id: &str| {
        exchange
            .cluster
            .find_broker(id)
            .filter(|broker| exchange.cluster.health(*broker) != Health::Gone)
    };
    let destination = exchange.query.get("destinationBroker").map(|id| {
        registered(id).ok_or_else(|| {
            refusal(
                409,
                format!("Not allowed unload namespace bundle to inactive destination broker {id}"),
            )
        })
    });
    let destination = destination.transpose()?;
    let extensible = exchange.cluster.load_manager == LoadManager::Extensible;
    if let Some(destination) = destination.filter(|_| !extensible) {
        exchange.at(exchange.cluster.leader(), None)?;
        exchange.cluster.hints.insert((name.clone(), range), destination);
        exchange.query = exchange.query.clone().with("destinationBroker", "");
    }
    let Some(owner) = exchange.cluster.namespace(name)?.owner(range) else { return done() };
    exchange.at(owner, Some(false))?;
    require(
        !extensible || destination != Some(owner),
        500,
        "The source and destination brokers are the same",
    )?;
    exchange.cluster.release(name, range);
    if extensible && destination.is_some() {
        exchange.cluster.assign(name, range, destination);
    }
    done()
}

fn split(exchange: &mut Exchange<'_>, name: &NamespaceName, range: BundleRange) -> Reply {
    let algorithm = exchange
        .query
        .get("splitAlgorithmName")
        .map_or(Some(Algorithm::Range), Algorithm::from_pulsar_name);
    let algorithm =
        algorithm.ok_or_else(|| refusal(412, "Unsupported namespace bundle split algorithm"))?;
    let owner = exchange.find_owner(name, range)?;
    exchange.at(owner, Some(false))?;
    let given: Vec<u32> = serde_json::from_value(exchange.body.clone()).unwrap_or_default();
    require(
        algorithm != Algorithm::Positions || !given.is_empty(),
        412,
        "With specified_positions_divide split algorithm, splitBoundaries must not be empty",
    )?;
    require(
        algorithm != Algorithm::Flow,
        500,
        "java.lang.ClassCastException: the flow algorithm is not this broker's default",
    )?;
    let cluster = &*exchange.cluster;
    let namespace = cluster.namespace(name)?;
    let members: Vec<Member> =
        namespace.parts(range).map(|part| Member { hash: part.hash, traffic: None }).collect();
    let points = split::points(algorithm, range, &members, &given, split::Thresholds::default());
    let in_two = cluster.load_manager != LoadManager::Extensible || points.len() == 1;
    require(in_two, 500, "Split service unit should be split into 2 service units.")?;
    if !points.is_empty() {
        let pieces = exchange.cluster.split(name, range, &points);
        pieces
            .iter()
            .filter(|_| exchange.query.flag("unload"))
            .for_each(|piece| exchange.cluster.release(name, *piece));
    }
    done()
}
