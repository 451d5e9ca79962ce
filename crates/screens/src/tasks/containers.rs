//! Tenants and namespaces.

use super::chore::Chore;
use super::form::{Form, items, number_in, segment};
use super::{Planned, filled};
use crate::context::ScreenContext;
use crate::parts::strings;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, routes};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::check_part;
use pulsarscope_core::internal::policy::{field, put};
use pulsarscope_core::internal::units::{list, plural, short_list, size};
use pulsarscope_protocol::screen::links;
use serde_json::{Value, json};

const MAX_BUNDLES: i64 = 4096;

fn new_name(kind: &'static str) -> impl Fn(&str) -> Result<String, String> {
    move |name| check_part(kind, name).and_then(|()| segment(name))
}

pub fn force(forced: bool) -> &'static str {
    if forced { "--force" } else { "" }
}

/// Asks for a tenant's roles and clusters, and keeps what else `stored` has.
async fn tenant_fields(form: &mut Form<'_>, mut stored: Value) -> Result<Option<Value>, Error> {
    let listed = |key| strings(field(&stored, key));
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
    put(&mut stored, "adminRoles", roles.unwrap_or_default().into());
    put(&mut stored, "allowedClusters", clusters.into());
    Ok(Some(stored))
}

fn tenant_chore(name: &str, tenant: &Value, is_new: bool) -> Chore {
    let [roles, clusters] =
        ["adminRoles", "allowedClusters"].map(|key| strings(field(tenant, key)));
    let admins = if roles.is_empty() { "superusers alone".to_owned() } else { list(&roles) };
    let (verb, done, word, route) = match is_new {
        true => ("Create the tenant", "created", "create", routes::CREATE_TENANT),
        false => ("Save", "changed", "update", routes::UPDATE_TENANT),
    };
    Chore::new(
        verb,
        format!("{name} may use {}, and is administered by {admins}.", list(&clusters)),
        format!("The tenant {name} is {done}."),
    )
    .sending(Call::new(route).argument(name).json(tenant))
    .command(
        &["tenants", word, name],
        &[("admin-roles", &roles.join(",")), ("allowed-clusters", &clusters.join(","))],
    )
    .without_command((!is_new && roles.is_empty()).then_some(
        "pulsar-admin cannot remove a tenant's last role, so there is no command for this.",
    ))
    .then("Open the tenant", links::tenant(name))
}

pub async fn create_tenant(form: &mut Form<'_>) -> Planned {
    let name = form.ask("name", "Name").required(new_name("tenant"));
    let tenant =
        tenant_fields(form, json!({"allowedClusters": [form.cx.client().cluster().await?]}))
            .await?;
    filled!(name, tenant);
    Ok(Some(tenant_chore(&name, &tenant, true)))
}

pub async fn change_tenant(form: &mut Form<'_>) -> Planned {
    let name = form.tenant();
    filled!(name);
    let stored = form.cx.read(Call::new(routes::TENANT).argument(&name)).await?;
    Ok(tenant_fields(form, stored).await?.map(|tenant| tenant_chore(&name, &tenant, false)))
}

/// What the survey knows to be in these namespaces; `None` if that is no topic.
async fn contents(
    cx: &ScreenContext<'_>,
    within: impl Fn(&NamespaceName) -> bool,
) -> Option<String> {
    cx.screens.console.await_topics().await;
    let survey = cx.surveyor().survey();
    let topics: usize = survey
        .namespaces
        .iter()
        .filter(|(name, _)| within(name))
        .map(|(_, record)| record.topics.own)
        .sum();
    let stored =
        survey.total(within).map(|load| format!(" (at least {})", size(load.storage_bytes as f64)));
    (topics > 0).then(|| {
        format!(
            "{} with their subscriptions, schemas and messages{}",
            plural(topics, "topic"),
            stored.unwrap_or_default()
        )
    })
}

pub async fn delete_tenant(form: &mut Form<'_>) -> Planned {
    let name = form.tenant();
    filled!(name);
    let namespaces = strings(&form.cx.read(Call::new(routes::NAMESPACES).argument(&name)).await?);
    let forced = !namespaces.is_empty() && form.ask("force", "With all that it holds").flag();
    let held = [Some(short_list(&namespaces)), contents(form.cx, |own| own.tenant() == name).await];
    let loss = match forced {
        true => {
            format!("Lost with it: {}.", held.into_iter().flatten().collect::<Vec<_>>().join("; "))
        }
        false => "Its admin roles and allowed clusters are lost.".to_owned(),
    };
    let chore = Chore::new(
        "Delete the tenant",
        format!("The tenant {name} is deleted."),
        format!("The tenant {name} is deleted."),
    )
    .warning(
        (!namespaces.is_empty() && !forced)
            .then(|| format!("It still has {}, so Pulsar will refuse.", short_list(&namespaces))),
    )
    .losing(loss, &name)
    .sending(Call::new(routes::DELETE_TENANT).argument(&name).flag("force", forced))
    .command(&["tenants", "delete", &name, force(forced)], &[]);
    Ok(Some(chore.then("All tenants", links::page("tenants"))))
}

pub async fn create_namespace(form: &mut Form<'_>) -> Planned {
    let tenant = form.tenant();
    let local = form.ask("name", "Name").required(new_name("namespace"));
    let bundles = form
        .ask("bundles", "Bundles")
        .example("the brokers' default")
        .optional(|typed| number_in(typed, 1..=MAX_BUNDLES));
    filled!(tenant, local, bundles);
    let name: NamespaceName = format!("{tenant}/{local}").parse()?;
    let create = Call::on_namespace(routes::CREATE_NAMESPACE, &name);
    let size = bundles.map_or_else(
        || "the brokers' default number of bundles".to_owned(),
        |count| plural(count as usize, "bundle"),
    );
    let chore = Chore::new(
        "Create the namespace",
        format!("{name} is created, with {size}."),
        format!("The namespace {name} is created."),
    )
    .sending(
        bundles
            .iter()
            .fold(create, |call, count| call.json(&json!({"bundles": {"numBundles": count}}))),
    )
    .command(
        &["namespaces", "create", name.as_str()],
        &[("bundles", &bundles.map(|count| count.to_string()).unwrap_or_default())],
    );
    Ok(Some(chore.then("Open the namespace", links::namespace_tab(&name, "manage"))))
}

pub async fn delete_namespace(form: &mut Form<'_>) -> Planned {
    let name = form.namespace();
    filled!(name);
    form.cx.surveyor().renew(&pulsarscope_survey::SurveyFilter::Namespace(name.clone())).await?;
    let held = contents(form.cx, |own| *own == name).await;
    let forced = form.ask("force", "With all its topics").flag();
    let loss = match &held {
        Some(held) if forced => format!("Lost with it: its policies, its grants, and {held}."),
        _ => "Its policies and grants are lost.".to_owned(),
    };
    let chore = Chore::new(
        "Delete the namespace",
        format!("The namespace {name} is deleted."),
        format!("The namespace {name} is deleted."),
    )
    .warning((held.is_some() && !forced).then_some("It still has topics, so Pulsar will refuse."))
    .losing(loss, name.as_str())
    .sending(Call::on_namespace(routes::DELETE_NAMESPACE, &name).flag("force", forced))
    .command(&["namespaces", "delete", name.as_str(), force(forced)], &[]);
    Ok(Some(chore.then("Open the tenant", links::tenant(name.tenant()))))
}
