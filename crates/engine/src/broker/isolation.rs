//! Isolation policies.

use crate::calls::{CallStep, Replies, expect};
use crate::names::{self, holds_just, strings};
use crate::plan::{Planned, valid};
use crate::request::IsolationPolicy;
use crate::{Context, Plan, PlanError};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::internal::isolation::Isolation;
use pulsarscope_core::internal::policy::{field, put};
use pulsarscope_core::internal::units::{list, short_list};
use serde_json::{Value, json};

/// Those of a new policy.
pub const FAILOVER_PARAMETERS: [(&str, &str); 2] = [("min_limit", "1"), ("usage_threshold", "100")];

fn read_all(cluster: &str) -> Call {
    Call::new(routes::ISOLATION_POLICIES).argument(cluster)
}

/// By their names.
pub async fn isolation_policies(client: &Client, cluster: &str) -> Result<Value, Error> {
    match client.value(&Target::Service, &read_all(cluster)).await {
        // Older releases answer so until the first policy is set.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(json!({})),
        policies => policies,
    }
}

pub async fn set_isolation(
    cx: &Context<'_>,
    cluster: &str,
    name: &str,
    wanted: &IsolationPolicy,
) -> Planned {
    valid("name", names::part("name", name))?;
    let lists = [
        ("namespaces", wanted.namespaces.clone()),
        ("primary", wanted.primary.clone()),
        ("secondary", wanted.secondary.clone()),
    ];
    if let Some((key, _)) = lists.iter().take(2).find(|(_, patterns)| patterns.is_empty()) {
        return Err(PlanError::Field(key, "give one pattern at least".to_owned()));
    }
    let stored = isolation_policies(cx.client, cluster).await?;
    let mut policy = stored.get(name).cloned().unwrap_or_else(|| json!({}));
    let mut parameters = field(field(&policy, "auto_failover_policy"), "parameters").clone();
    if parameters.is_null() {
        parameters = FAILOVER_PARAMETERS.into_iter().collect();
    }
    wanted
        .parameters
        .iter()
        .for_each(|(key, value)| put(&mut parameters, key, value.as_str().into()));
    let failover = json!({"policy_type": "min_available", "parameters": parameters});
    put(&mut policy, "auto_failover_policy", failover.clone());
    lists.iter().for_each(|(key, patterns)| put(&mut policy, key, patterns.clone().into()));
    let own = name.to_owned();
    let check = Replies::new([read_all(cluster)], move |[all]| {
        let stored = field(all, &own);
        let has_lists =
            lists.iter().all(|(key, patterns)| holds_just(field(stored, key), patterns));
        expect(
            has_lists && *field(stored, "auto_failover_policy") == failover,
            "the policies are as they were",
        )
    });
    let set =
        Call::new(routes::SET_ISOLATION_POLICY).argument(cluster).argument(name).json(&policy);
    let summary = format!(
        "The bundles of {} go only to {}, and those brokers take no others.",
        list(&wanted.namespaces),
        list(&wanted.primary)
    );
    let (title, done) = (
        format!("Set the isolation policy {name}"),
        format!("The isolation policy {name} is saved."),
    );
    Ok(Plan::new("Save", title, summary, done)
        .warning(Some(
            "Pulsar unloads the namespaces that this affects, so their clients reconnect.",
        ))
        .warning(stranded(cx, name, &policy).await?)
        .disrupting()
        .steps([CallStep::new(name, set, check.unless("it is so already"))]))
}

/// A warning about the namespaces that no running broker could own under this policy.
async fn stranded(cx: &Context<'_>, name: &str, policy: &Value) -> Result<Option<String>, Error> {
    let isolation = match Isolation::parse(&json!({name: policy})) {
        Ok(isolation) => isolation,
        Err(problem) => {
            return Ok(Some(format!(
                "pulsarscope {problem}, so it could not plan moves under it."
            )));
        }
    };
    let api = Api(cx.client);
    let mut namespaces = Vec::new();
    match cx.surveyor {
        Some(surveyor) => namespaces.extend(surveyor.survey().namespaces.keys().cloned()),
        None => {
            for tenant in api.tenants().await? {
                namespaces.extend(api.namespaces(&tenant).await?);
            }
        }
    }
    let brokers = api.brokers().await?;
    let live: Vec<&str> = brokers.iter().map(String::as_str).collect();
    namespaces.retain(|own| !own.is_heartbeat() && isolation.allowed(own, &live).is_empty());
    let names: Vec<String> = namespaces.iter().map(ToString::to_string).collect();
    Ok((!names.is_empty())
        .then(|| format!("No running broker could then own {}.", short_list(&names))))
}

pub async fn delete_isolation(cx: &Context<'_>, cluster: &str, name: &str) -> Planned {
    let policies = isolation_policies(cx.client, cluster).await?;
    let policy =
        valid("name", policies.get(name).ok_or_else(|| "there is no such policy".to_owned()))?;
    let [namespaces, primary] =
        ["namespaces", "primary"].map(|key| list(&strings(field(policy, key))));
    let summary = format!(
        "The policy {name} is deleted. From their next unload, the bundles of {namespaces} can go to any broker, and {primary} can take any bundle."
    );
    let own = name.to_owned();
    let check = Replies::new([read_all(cluster)], move |[all]| {
        expect(field(all, &own).is_null(), "it is still there")
    });
    let delete = Call::new(routes::DELETE_ISOLATION_POLICY).argument(cluster).argument(name);
    let (title, done) = (
        format!("Delete the isolation policy {name}"),
        format!("The isolation policy {name} is deleted."),
    );
    Ok(Plan::new("Delete the policy", title, summary, done)
        .disrupting()
        .steps([CallStep::new(name, delete, check)]))
}
