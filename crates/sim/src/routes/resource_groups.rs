//! Resource groups.

use super::Exchange;
use crate::reply::{Reply, done, ok, refusal, require};
use pulsarscope_core::internal::http::Method::{Delete, Get, Put};
use pulsarscope_core::internal::policy::{field, put};
use serde_json::json;

const RATES: [&str; 4] =
    ["publishRateInMsgs", "publishRateInBytes", "dispatchRateInMsgs", "dispatchRateInBytes"];

pub fn route(exchange: &mut Exchange<'_>, segments: &[&str]) -> Reply {
    let cluster = &mut *exchange.cluster;
    let absent = || refusal(404, "ResourceGroup does not exist");
    match (exchange.method, segments) {
        (Get, []) => ok(cluster.resource_groups.keys().cloned().collect::<Vec<_>>()),
        (Get, [name]) => ok(cluster.resource_groups.get(*name).ok_or_else(absent)?.clone()),
        (Put, [name]) => {
            let unlimited = || RATES.into_iter().map(|rate| (rate, json!(-1))).collect();
            let group = cluster.resource_groups.entry((*name).to_owned()).or_insert_with(unlimited);
            for rate in RATES.into_iter().filter(|rate| !field(&exchange.body, rate).is_null()) {
                put(group, rate, field(&exchange.body, rate).clone());
            }
            done()
        }
        (Delete, [name]) => {
            let mut namespaces = cluster.namespaces.values();
            let is_used = namespaces.any(|own| field(&own.policies, "resource_group_name") == name);
            require(!is_used, 412, "ResourceGroup is in use")?;
            cluster.resource_groups.remove(*name).ok_or_else(absent)?;
            done()
        }
        _ => exchange.no_route(),
    }
}
