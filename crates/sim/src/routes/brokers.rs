//! Clusters, brokers and their statistics.

use super::Exchange;
use crate::cluster::OTHER_DYNAMIC;
use crate::reply::{Reply, bare, done, ok, refusal, require};
use crate::{Health, LoadManager, stats};
use pulsarscope_core::BundleRange;
use pulsarscope_core::internal::http::Method::{Delete, Get, Post};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::catalogue;
use serde_json::{Map, json};

pub fn route(exchange: &mut Exchange<'_>, segments: &[&str]) -> Reply {
    match (exchange.method, segments) {
        (Get, ["clusters"]) => return ok(json!([exchange.cluster.name])),
        (Get, ["brokers", "version"]) => return bare(exchange.version()),
        (Get, ["brokers", "ready"]) => return bare("ok"),
        (_, ["clusters" | "brokers" | "broker-stats" | "bookies" | "resourcegroups", ..]) => {
            exchange.require_superuser()?
        }
        _ => return exchange.no_route(),
    }
    let cluster = &mut *exchange.cluster;
    let is_here = |name: &str| {
        require(name == cluster.name, 404, format!("Cluster does not exist: cluster={name}"))
    };
    match (exchange.method, segments) {
        (Get, ["clusters", name]) => {
            is_here(name)?;
            ok(
                json!({"serviceUrl": cluster.url(0), "authenticationParameters": "token:simulated-secret"}),
            )
        }
        (Get, ["clusters", name, "namespaceIsolationPolicies"]) => {
            require(
                !cluster.isolation.is_empty(),
                404,
                format!("NamespaceIsolationPolicies for cluster {name} does not exist"),
            )?;
            ok(json!(cluster.isolation))
        }
        (Post, ["clusters", _, "namespaceIsolationPolicies", name]) => {
            cluster.isolation.insert((*name).to_owned(), exchange.body.clone());
            done()
        }
        (Delete, ["clusters", _, "namespaceIsolationPolicies", name]) => {
            cluster.isolation.remove(*name);
            done()
        }
        (Get, ["bookies", "all"]) => {
            let all = cluster.bookies.iter().map(|bookie| json!({"bookieId": bookie.id()}));
            ok(json!({"bookies": all.collect::<Vec<_>>()}))
        }
        (Get, ["bookies", "racks-info"]) => {
            let all =
                cluster.bookies.iter().map(|bookie| (bookie.id(), json!({"rack": bookie.rack})));
            ok(json!({"default": all.collect::<Map<_, _>>()}))
        }
        (_, ["resourcegroups", rest @ ..]) => super::resource_groups::route(exchange, rest),
        (Get, ["broker-stats", "metrics"]) => ok(stats::metrics(cluster, exchange.broker)),
        (Get, ["brokers", "health"]) => bare("ok"),
        (Get, ["brokers", "leaderBroker"]) => ok(
            json!({"serviceUrl": cluster.url(cluster.leader()), "brokerId": cluster.id(cluster.leader())}),
        ),
        (_, ["brokers", "configuration", rest @ ..]) => configuration(exchange, rest),
        (Get, ["brokers"] | ["brokers", _]) => {
            segments.iter().skip(1).try_for_each(|name| is_here(name))?;
            ok(cluster.registered().map(|broker| cluster.id(broker)).collect::<Vec<_>>())
        }
        (Get, ["brokers", _, id, "ownedNamespaces"]) => owned(exchange, id),
        (Get, ["broker-stats", "topics"]) => bare(cluster.topic_report(exchange.broker)),
        (Get, ["broker-stats", "bookieops"]) => {
            ok(stats::bookie_operations(cluster, exchange.broker))
        }
        (Get, ["broker-stats", "load-report"]) => match cluster.load_manager {
            LoadManager::Modular => ok(cluster.load_report(exchange.broker)),
            LoadManager::Extensible => Err(refusal(500, "java.lang.UnsupportedOperationException")),
            LoadManager::Standalone => done(),
        },
        _ => exchange.no_route(),
    }
}

fn owned(exchange: &Exchange<'_>, id: &str) -> Reply {
    let cluster = &exchange.cluster;
    let broker = cluster.find_broker(id).filter(|broker| cluster.health(*broker) != Health::Gone);
    exchange.at(
        broker.ok_or_else(|| {
            refusal(404, format!("Broker id '{id}' not found in available brokers."))
        })?,
        None,
    )?;
    let bundles = cluster
        .owned_by(exchange.broker)
        .map(|(namespace, range, active)| (format!("{}/{range}", namespace.name), active));
    let entries = bundles.chain([(format!("pulsar/{id}/{}", BundleRange::FULL), true)]).map(
        |(key, active)| {
            (
                key,
                json!({"broker_assignment": "shared", "is_controlled": false, "is_active": active}),
            )
        },
    );
    ok(entries.collect::<Map<_, _>>())
}

fn configuration(exchange: &mut Exchange<'_>, segments: &[&str]) -> Reply {
    let of_policies = || catalogue::settings().filter(|setting| setting.dynamic);
    let keys = || of_policies().map(|setting| setting.key).chain(OTHER_DYNAMIC.map(|(key, _)| key));
    let check = |key: &str| {
        require(keys().any(|own| own == key), 412, "Can't update non-dynamic configuration")
    };
    match (exchange.method, segments) {
        (Get, []) => return ok(keys().collect::<Vec<_>>()),
        (Get, ["values"]) => return ok(json!(exchange.cluster.dynamic)),
        (Get, ["runtime"]) => {
            let mut settings = exchange.cluster.runtime();
            settings.extend(
                exchange
                    .cluster
                    .brokers
                    .get(exchange.broker)
                    .into_iter()
                    .flat_map(|broker| broker.settings.clone()),
            );
            return ok(json!(settings));
        }
        (Post, [key, value]) => {
            check(key)?;
            require(
                of_policies().all(|setting| setting.key != *key || setting.read(value).is_some()),
                412,
                "Invalid dynamic-config value",
            )?;
            exchange.cluster.dynamic.insert((*key).to_owned(), (*value).to_owned());
        }
        (Delete, [key]) => drop(check(key).map(|()| exchange.cluster.dynamic.remove(*key))?),
        _ => return exchange.no_route(),
    }
    Ok(Response::empty(200))
}
