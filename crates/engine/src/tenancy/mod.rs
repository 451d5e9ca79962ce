//! Tenants and namespaces, and the properties and grants of namespaces and topics.

mod grants;
mod properties;

pub(crate) use grants::granting;
pub use grants::{ACTIONS, grant, revoke};
pub(crate) use properties::labelling;
pub use properties::{properties, remove_property, set_property};

use crate::calls::{CallStep, Replies, expect};
use crate::names::{self, holds_just, strings};
use crate::plan::{Planned, valid};
use crate::{Context, Plan, PlanError};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, Target, routes};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::{field, number, put};
use pulsarscope_core::internal::units::{list, plural, short_list, size};
use pulsarscope_survey::SurveyFilter;
use serde_json::{Value, json};
use std::ops::RangeInclusive;

pub const BUNDLES: RangeInclusive<u32> = 1..=pulsarscope_files::settings::MAX_BUNDLES;

fn read_tenant(name: &str) -> Call {
    Call::new(routes::TENANT).argument(name)
}

fn is_gone(read: Call) -> Replies<1> {
    Replies::new([read], |[reply]| expect(reply.is_null(), "it is still there"))
}

pub(crate) fn tenant_plan(name: &str, tenant: &Value, is_new: bool) -> Planned {
    let [roles, clusters] =
        ["adminRoles", "allowedClusters"].map(|key| strings(field(tenant, key)));
    if clusters.is_empty() {
        return Err(PlanError::Field("clusters", "give one cluster at least".to_owned()));
    }
    let admins = if roles.is_empty() { "superusers alone".to_owned() } else { list(&roles) };
    let (verb, title, done, route, already) = match is_new {
        true => {
            ("Create the tenant", "Create", "created", routes::CREATE_TENANT, "it exists already")
        }
        false => ("Save", "Change", "changed", routes::UPDATE_TENANT, "it has these already"),
    };
    let summary = format!("{name} may use {}, and is administered by {admins}.", list(&clusters));
    let note = (!is_new && roles.is_empty()).then_some(
        "pulsar-admin cannot remove a tenant's last role, so it has no command for this.",
    );
    let check = Replies::new([read_tenant(name)], move |[stored]| {
        let is_same = holds_just(field(stored, "adminRoles"), &roles)
            && holds_just(field(stored, "allowedClusters"), &clusters);
        let otherwise =
            if stored.is_null() { "it is not there" } else { "it has other roles or clusters" };
        expect(is_same, otherwise)
    });
    let step =
        CallStep::new(name, Call::new(route).argument(name).json(tenant), check.unless(already));
    let (title, done) =
        (format!("{title} the tenant {name}"), format!("The tenant {name} is {done}."));
    Ok(Plan::new(verb, title, summary, done).steps([step]).noting(note))
}

pub(crate) async fn create_tenant(
    cx: &Context<'_>,
    name: &str,
    roles: &[String],
    clusters: Option<&[String]>,
) -> Planned {
    valid("name", names::part("tenant", name))?;
    let clusters = match clusters {
        Some(clusters) => json!(clusters),
        None => cx.client.value(&Target::Service, &Call::new(routes::CLUSTERS)).await?,
    };
    tenant_plan(name, &json!({"adminRoles": roles, "allowedClusters": clusters}), true)
}

pub(crate) async fn change_tenant(
    cx: &Context<'_>,
    name: &str,
    roles: Option<&[String]>,
    clusters: Option<&[String]>,
) -> Planned {
    let mut tenant = cx.client.value(&Target::Service, &read_tenant(name)).await?;
    for (key, given) in [("adminRoles", roles), ("allowedClusters", clusters)] {
        given.into_iter().for_each(|given| put(&mut tenant, key, given.into()));
    }
    tenant_plan(name, &tenant, false)
}

/// What the survey knows to be in an area; `None` if that is no topic.
async fn contents(cx: &Context<'_>, area: SurveyFilter) -> Result<Option<String>, Error> {
    let surveyor = cx.survey(&area).await?;
    surveyor.renew(&area).await?;
    let (survey, within) = (surveyor.survey(), |name: &NamespaceName| area.contains(name));
    let records = survey.namespaces.iter().filter(|(name, _)| within(name));
    let topics: usize = records.map(|(_, record)| record.topics.own).sum();
    let stored =
        survey.total(within).map(|load| format!(" (at least {})", size(load.storage_bytes as f64)));
    Ok((topics > 0).then(|| {
        let topics = plural(topics, "topic");
        format!(
            "{topics} with their subscriptions, schemas and messages{}",
            stored.unwrap_or_default()
        )
    }))
}

pub(crate) async fn delete_tenant(cx: &Context<'_>, name: &str, force: bool) -> Planned {
    let listing = Call::new(routes::NAMESPACES).argument(name);
    let mut namespaces = strings(&cx.client.value(&Target::Service, &listing).await?);
    namespaces.sort();
    let loss = match force && !namespaces.is_empty() {
        true => {
            let topics = contents(cx, SurveyFilter::Tenants(vec![name.to_owned()])).await?;
            let held: Vec<String> = [short_list(&namespaces)].into_iter().chain(topics).collect();
            format!("Lost with it: {}.", held.join("; "))
        }
        false => "Its admin roles and allowed clusters are lost.".to_owned(),
    };
    let refused = (!namespaces.is_empty() && !force)
        .then(|| format!("It still has {}, so Pulsar will refuse.", short_list(&namespaces)));
    let delete = Call::new(routes::DELETE_TENANT).argument(name).flag("force", force);
    let step = CallStep::new(name, delete, is_gone(read_tenant(name))).given(namespaces.concat());
    let deleted = format!("The tenant {name} is deleted.");
    let plan = Plan::new(
        "Delete the tenant",
        format!("Delete the tenant {name}"),
        deleted.clone(),
        deleted,
    );
    Ok(plan.warning(refused).losing(loss, name).steps([step]))
}

pub(crate) async fn create_namespace(
    cx: &Context<'_>,
    name: &NamespaceName,
    bundles: Option<u32>,
) -> Planned {
    let mut create = Call::on_namespace(routes::CREATE_NAMESPACE, name);
    let mut size = "the brokers' default number of bundles".to_owned();
    if bundles.is_some() {
        let count = valid("bundles", names::within(bundles, &BUNDLES))?;
        create = create.json(&json!({"bundles": {"numBundles": count}}));
        size = plural(count as usize, "bundle");
    } else if let Ok(settings) = cx.capabilities.configuration().await {
        size.extend(
            settings.get("defaultNumberOfNamespaceBundles").map(|count| format!(", {count}")),
        );
    }
    let check =
        Replies::new([Call::on_namespace(routes::NAMESPACE_POLICIES, name)], move |[policies]| {
            let has = number(field(policies, "bundles"), "numBundles");
            expect(!policies.is_null(), "it is not there")?;
            expect(
                bundles.is_none_or(|count| i64::from(count) == has),
                "it has another number of bundles",
            )
        });
    let plan = Plan::new(
        "Create the namespace",
        format!("Create the namespace {name}"),
        format!("{name} is created, with {size}."),
        format!("The namespace {name} is created."),
    );
    Ok(plan.steps([CallStep::new(name, create, check.unless("it exists already"))]))
}

pub(crate) async fn delete_namespace(
    cx: &Context<'_>,
    name: &NamespaceName,
    force: bool,
) -> Planned {
    let held = contents(cx, SurveyFilter::Namespace(name.clone())).await?;
    let loss = match &held {
        Some(held) if force => format!("Lost with it: its policies, its grants, and {held}."),
        _ => "Its policies and grants are lost.".to_owned(),
    };
    let delete = Call::on_namespace(routes::DELETE_NAMESPACE, name).flag("force", force);
    let check = is_gone(Call::on_namespace(routes::NAMESPACE_POLICIES, name));
    let step = CallStep::new(name, delete, check).given((force && held.is_some()).to_string());
    let deleted = format!("The namespace {name} is deleted.");
    let title = format!("Delete the namespace {name}");
    Ok(Plan::new("Delete the namespace", title, deleted.clone(), deleted)
        .warning(
            (held.is_some() && !force)
                .then(|| format!("{name} still has topics, so Pulsar will refuse.")),
        )
        .losing(loss, name.as_str())
        .steps([step]))
}
