//! Tenants and namespaces.

use super::form::{Form, items, number_in};
use super::{Asked, filled};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, routes};
use pulsarscope_core::internal::policy::field;
use pulsarscope_engine::names::{self, strings};
use pulsarscope_engine::{Request, tenancy};
use serde_json::{Value, json};

/// Asks for a tenant's roles and clusters, beginning with those in `stored`.
async fn tenant_fields(
    form: &mut Form<'_>,
    stored: &Value,
) -> Result<Option<[Vec<String>; 2]>, Error> {
    let listed = |key| strings(field(stored, key));
    let mut known = strings(&form.cx.read(Call::new(routes::CLUSTERS)).await?);
    known.extend(listed("allowedClusters"));
    known.sort();
    known.dedup();
    let roles = form
        .ask("roles", "Admin roles")
        .start(&listed("adminRoles").join(", "))
        .example("team-a, team-b")
        .optional(|roles| Ok(items(roles, ',')));
    let clusters = form
        .ask("clusters", "Allowed clusters")
        .start(&listed("allowedClusters").join(", "))
        .many(&known);
    filled!(roles, clusters);
    Ok(Some([roles.unwrap_or_default(), clusters]))
}

pub async fn create_tenant(form: &mut Form<'_>) -> Asked {
    let tenant = form.ask("name", "Name").required(|name| names::part("tenant", name));
    let here = json!({"allowedClusters": [form.cx.client().cluster().await?]});
    let fields = tenant_fields(form, &here).await?;
    filled!(tenant, fields);
    let [roles, clusters] = fields;
    Ok(Some(Request::CreateTenant { tenant, roles, clusters: Some(clusters) }))
}

pub async fn change_tenant(form: &mut Form<'_>) -> Asked {
    let tenant = form.tenant();
    filled!(tenant);
    let stored = form.cx.read(Call::new(routes::TENANT).argument(&tenant)).await?;
    let fields = tenant_fields(form, &stored).await?;
    filled!(fields);
    let [roles, clusters] = fields.map(Some);
    Ok(Some(Request::ChangeTenant { tenant, roles, clusters }))
}

pub async fn delete_tenant(form: &mut Form<'_>) -> Asked {
    let tenant = form.tenant();
    filled!(tenant);
    let namespaces = strings(&form.cx.read(Call::new(routes::NAMESPACES).argument(&tenant)).await?);
    let force = !namespaces.is_empty() && form.ask("force", "With all that it holds").flag();
    Ok(Some(Request::DeleteTenant { tenant, force }))
}

pub async fn create_namespace(form: &mut Form<'_>) -> Asked {
    let tenant = form.tenant();
    let local = form.ask("name", "Name").required(|name| names::part("namespace", name));
    let bundles = form
        .ask("bundles", "Bundles")
        .example("the brokers' default")
        .optional(|typed| number_in(typed, tenancy::BUNDLES));
    filled!(tenant, local, bundles);
    Ok(Some(Request::CreateNamespace { namespace: format!("{tenant}/{local}").parse()?, bundles }))
}

pub async fn delete_namespace(form: &mut Form<'_>) -> Asked {
    let namespace = form.namespace();
    filled!(namespace);
    let force = form.ask("force", "With all its topics").flag();
    Ok(Some(Request::DeleteNamespace { namespace, force }))
}
