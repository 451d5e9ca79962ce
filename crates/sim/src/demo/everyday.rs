//! The demo's schemas, grants, properties and settings.

use super::{edit, edit_topic};
use crate::bookies::Bookie;
use crate::cluster::Cluster;
use crate::messages::order_schemas;
use pulsarscope_core::internal::policy::put;
use serde_json::json;

pub fn furnish(cluster: &mut Cluster) {
    let (schemas, name) = (order_schemas(cluster.now), cluster.name.clone());
    edit(cluster, "shop/orders", |namespace| {
        for (_, topic) in namespace.topics.iter_mut().filter(|(name, _)| !name.is_system()) {
            (topic.has_orders, topic.schemas) = (true, schemas.clone());
        }
        let grants = json!({
            "namespace_auth": {"checkout": ["produce"], "fulfilment": ["consume"], "analytics": ["consume"]},
            "destination_auth": {"persistent://shop/orders/created": {"returns-app": ["consume"]}},
        });
        put(&mut namespace.policies, "auth_policies", grants);
        put(
            &mut namespace.policies,
            "properties",
            json!({"team": "checkout", "tier": "1", "owner": "checkout on call", "runbook": "https://wiki.example/runbooks/orders"}),
        );
    });
    // It has as many producers as its limit allows, so the next is refused.
    edit_topic(cluster, "shop/orders/shipped", |topic| {
        let limit = json!(topic.producers);
        topic.record(false).get_or_insert_default().insert(("max-producers", None), limit);
    });
    // Nobody has loaded it for weeks, and it still holds all that it had.
    edit_topic(cluster, "data/exports/legacy-crm", |topic| topic.history = 260_000);
    // The searches alone take all that their resource group allows.
    let group = json!({"publishRateInMsgs": 5700, "publishRateInBytes": -1});
    cluster.resource_groups.insert("storefront".to_owned(), group);
    for name in ["shop/search", "shop/launch"] {
        edit(cluster, name, |own| {
            put(&mut own.policies, "resource_group_name", json!("storefront"))
        });
    }
    edit_topic(cluster, "shop/search/queries", |topic| topic.is_eager = true);
    cluster.bookies.push(Bookie::numbered(4, "/rack-a", 0.96));
    cluster.tenants.insert(
        "shop".to_owned(),
        json!({"adminRoles": ["shop-platform"], "allowedClusters": [name, "eu-west"]}),
    );
    cluster.dynamic.insert("loadBalancerSheddingEnabled".to_owned(), "false".to_owned());
    // The broker that was just restarted came back with another file.
    if let [_, .., last] = cluster.brokers.as_mut_slice() {
        last.settings.push(("managedLedgerCacheSizeMB".to_owned(), "819".to_owned()));
        last.started = cluster.now.saturating_sub(4 * 60_000);
    }
}
