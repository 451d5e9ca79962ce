//! Tenants and namespaces.

use super::{Exchange, bundles, grants, policies, topics};
use crate::reply::{Reply, done, ok, refusal, require};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::http::Method::{Delete, Get, Options, Post, Put};
use pulsarscope_core::internal::policy::{field, number, put};
use pulsarscope_core::internal::scalable::FIRST_RELEASE;

pub fn tenants(exchange: &mut Exchange<'_>, segments: &[&str]) -> Reply {
    match segments {
        ["namespaces", tenant] => exchange.require_tenant_admin(tenant, 401)?,
        _ => exchange.require_superuser()?,
    }
    let cluster = &mut *exchange.cluster;
    let existing = |tenant: &str| {
        cluster.tenants.get(tenant).cloned().ok_or_else(|| refusal(404, "Tenant not found"))
    };
    match (exchange.method, segments) {
        (Get, ["tenants"]) => ok(cluster.tenants.keys().cloned().collect::<Vec<_>>()),
        (Get, ["tenants", tenant]) => ok(existing(tenant)?),
        (method @ (Put | Post), ["tenants", tenant]) => {
            if method == Put {
                require(existing(tenant).is_err(), 409, "Tenant already exist")?;
            } else {
                existing(tenant)?;
            }
            cluster.tenants.insert((*tenant).to_owned(), exchange.body.clone());
            done()
        }
        (Delete, ["tenants", tenant]) => {
            existing(tenant)?;
            let empty = cluster.namespaces.keys().all(|name| name.tenant() != *tenant);
            require(
                empty || exchange.query.flag("force"),
                409,
                "The tenant still has active namespaces",
            )?;
            cluster.namespaces.retain(|name, _| name.tenant() != *tenant);
            cluster.tenants.remove(*tenant);
            done()
        }
        (Get, ["namespaces", tenant]) => {
            existing(tenant)?;
            ok(cluster
                .namespaces
                .keys()
                .filter(|name| name.tenant() == *tenant)
                .map(NamespaceName::as_str)
                .collect::<Vec<_>>())
        }
        _ => exchange.no_route(),
    }
}

pub fn route(exchange: &mut Exchange<'_>, name: &NamespaceName, segments: &[&str]) -> Reply {
    exchange.require_tenant_admin(name.tenant(), 403)?;
    match (exchange.method, segments) {
        (Put, []) => create(exchange, name),
        (Get, []) => {
            let namespace = exchange.cluster.namespace(name)?;
            let mut policies = policies::document(exchange, name)?;
            put(&mut policies, "bundles", namespace.boundaries());
            ok(policies)
        }
        (Delete, []) => {
            let namespace = exchange.cluster.namespace(name)?;
            let empty = namespace.series.count == 0
                && namespace.topics.keys().all(|topic| topic.is_system());
            require(
                empty || exchange.query.flag("force"),
                409,
                "Cannot delete non empty namespace",
            )?;
            exchange.cluster.namespaces.remove(name);
            done()
        }
        (Get, ["bundles"]) => ok(exchange.cluster.namespace(name)?.boundaries()),
        (Get, ["properties"]) => {
            ok(field(&exchange.cluster.namespace(name)?.policies, "properties").clone())
        }
        (_, ["permissions", rest @ ..]) => grants::route(exchange, name, None, rest),
        (Get, ["topics"]) => topics::list(exchange, true, name, None),
        (Put | Options, [.., "unload" | "split" | "lookup"]) => {
            bundles::route(exchange, name, segments)
        }
        (Put, ["properties"]) | (Delete, ["property", _]) if !name.is_v1() => {
            let document = &mut exchange.cluster.namespace_mut(name)?.policies;
            let mut properties =
                field(document, "properties").as_object().cloned().unwrap_or_default();
            match segments {
                [_, key] => drop(properties.remove(*key)),
                _ => properties.extend(exchange.body.as_object().cloned().unwrap_or_default()),
            }
            put(document, "properties", properties.into());
            done()
        }
        (_, [_] | ["persistence" | "resourcegroup", _]) => {
            policies::on_namespace(exchange, name, &segments.join("/"))
        }
        _ => exchange.no_route(),
    }
}

fn create(exchange: &mut Exchange<'_>, name: &NamespaceName) -> Reply {
    require(exchange.cluster.tenants.contains_key(name.tenant()), 404, "Tenant does not exist")?;
    require(exchange.cluster.namespace(name).is_err(), 409, "Namespace already exists")?;
    let bundles = match number(field(&exchange.body, "bundles"), "numBundles") {
        0 if exchange.version() >= FIRST_RELEASE => 32,
        0 => 4,
        count => u32::try_from(count)
            .ok()
            .filter(|count| *count <= 1 << 16)
            .ok_or_else(|| refusal(400, "Invalid number of bundles"))?,
    };
    if let Some(namespace) = exchange.cluster.add_namespace(name.as_str(), bundles) {
        for (field, value) in
            exchange.body.as_object().into_iter().flatten().filter(|(field, _)| *field != "bundles")
        {
            put(&mut namespace.policies, field, value.clone());
        }
    }
    done()
}
