//! What a role may do on a namespace or a topic.

use crate::calls::{CallStep, Replies, expect};
use crate::command::{self, misspelt};
use crate::names::{self, holds_just, strings};
use crate::plan::{Planned, valid};
use crate::request::Place;
use crate::{Context, Plan, PlanError};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, Target, routes};
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::units::list;
use serde_json::{Value, json};

pub use pulsarscope_files::settings::ACTIONS;

fn policies_of(place: &Place) -> Call {
    Call::on_namespace(routes::NAMESPACE_POLICIES, place.namespace())
}

/// What a role may do by a grant at exactly this place. A topic's own route mixes in its namespace's.
fn granted<'a>(policies: &'a Value, place: &Place, role: &str) -> &'a Value {
    let auth = field(policies, "auth_policies");
    let roles = match place {
        Place::Namespace(_) => field(auth, "namespace_auth"),
        Place::Topic(name) => field(field(auth, "destination_auth"), &name.to_string()),
    };
    field(roles, role)
}

async fn granted_now(cx: &Context<'_>, place: &Place, role: &str) -> Result<Vec<String>, Error> {
    Ok(strings(granted(
        &cx.client.value(&Target::Service, &policies_of(place)).await?,
        place,
        role,
    )))
}

fn is_granted(place: &Place, role: &str, actions: &[String]) -> Replies<1> {
    let (own, role, actions) = (place.clone(), role.to_owned(), actions.to_vec());
    Replies::new([policies_of(place)], move |[policies]| {
        expect(holds_just(granted(policies, &own, &role), &actions), "the grant is as it was")
    })
}

/// Without actions, it revokes.
pub(crate) fn granting(place: &Place, role: &str, actions: &[String]) -> CallStep {
    let (call, already) = match actions {
        [] => (
            place.call(routes::REVOKE_ON_NAMESPACE, routes::REVOKE_ON_TOPIC),
            "it has no grant here",
        ),
        _ => (
            place.call(routes::GRANT_ON_NAMESPACE, routes::GRANT_ON_TOPIC).json(&json!(actions)),
            "it has that grant already",
        ),
    };
    CallStep::new(place, call.argument(role), is_granted(place, role, actions).unless(already))
        .in_lane(place.namespace())
}

pub async fn grant(cx: &Context<'_>, place: &Place, role: &str, actions: &[String]) -> Planned {
    valid("role", names::segment(role))?;
    if actions.is_empty() || actions.iter().any(|action| !ACTIONS.contains(&action.as_str())) {
        return Err(PlanError::Field("actions", format!("choose from {}", ACTIONS.join(", "))));
    }
    let mut dropped = granted_now(cx, place, role).await?;
    dropped.retain(|action| !actions.contains(action));
    let mut plan = Plan::new(
        "Grant",
        format!("Grant {role} permissions on {place}"),
        format!("On {place}, {role} is allowed: {}.", list(actions)),
        format!("The grant for {role} is saved."),
    );
    if !dropped.is_empty() {
        let loses =
            format!("This replaces its present grant here, so it loses: {}.", list(&dropped));
        plan = plan.warning(Some(loses)).disrupting();
    }
    Ok(plan
        .steps([granting(place, role, actions)])
        .by_hand([command::at(place, "grant-permission")
            .option("role", role)
            .list("actions", actions)])
        .noting(misspelt(role)))
}

pub async fn revoke(cx: &Context<'_>, place: &Place, role: &str) -> Planned {
    valid("role", names::segment(role))?;
    let summary = match granted_now(cx, place, role).await?.as_slice() {
        [] => format!("{role} has no grant on {place} itself."),
        actions => format!(
            "On {place}, {role} loses: {}. A grant at another level still counts.",
            list(actions)
        ),
    };
    let title = format!("Revoke the permissions of {role} on {place}");
    Ok(Plan::new("Revoke", title, summary, format!("The grant for {role} is revoked."))
        .disrupting()
        .steps([granting(place, role, &[])])
        .by_hand([command::at(place, "revoke-permission").option("role", role)])
        .noting(misspelt(role)))
}
