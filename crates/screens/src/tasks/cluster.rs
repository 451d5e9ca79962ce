//! Isolation policies, and the brokers' dynamic settings.

use super::chore::Chore;
use super::form::{Form, as_typed, items, segment};
use super::{Planned, filled};
use crate::brokers::isolation_policies;
use crate::parts::{link, notice_with, strings};
use pulsarscope_admin::Error;
use pulsarscope_admin::internal::call::Call;
use pulsarscope_admin::internal::routes;
use pulsarscope_admin::internal::screen::{Tone, links};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::isolation::Isolation;
use pulsarscope_core::internal::policy::{CATALOGUE, field, put, text};
use pulsarscope_core::internal::units::{list, short_list};
use pulsarscope_core::internal::{check_part, secrets};
use serde_json::{Value, json};

fn tab(name: &str) -> String {
    links::query(&[("page", "brokers"), ("tab", name)])
}

pub async fn set_isolation(form: &mut Form<'_>) -> Planned {
    let (visit, cluster) = (form.visit, form.visit.client().cluster().await?);
    let policies = isolation_policies(visit).await?;
    let name = form
        .ask("name", "Name")
        .required(|name| check_part("name", name).and_then(|()| segment(name)));
    let stored = name.as_ref().and_then(|name| policies.get(name));
    let mut policy = stored.cloned().unwrap_or_else(|| json!({"auto_failover_policy": {"policy_type": "min_available", "parameters": {"min_limit": "1", "usage_threshold": "100"}}}));
    let start = |key| strings(field(&policy, key)).join("\n");
    let patterns = |typed: &str| Ok(items(typed, '\n'));
    let namespaces = form
        .ask("namespaces", "Namespaces")
        .start(&start("namespaces"))
        .example("shop/.*  (one pattern to a line)")
        .lines()
        .required(patterns);
    let primary = form
        .ask("primary", "Primary brokers")
        .start(&start("primary"))
        .example("broker-[12]\\..*  (host names)")
        .lines()
        .required(patterns);
    let secondary = form
        .ask("secondary", "Secondary brokers")
        .start(&start("secondary"))
        .lines()
        .optional(patterns);
    filled!(name, namespaces, primary, secondary);
    let lists = [
        ("namespaces", namespaces),
        ("primary", primary),
        ("secondary", secondary.unwrap_or_default()),
    ];
    let [namespaces, primary, secondary] = lists.each_ref().map(|(_, patterns)| patterns.join(","));
    let summary = format!(
        "The bundles of {namespaces} go only to {primary}, and those brokers take no others."
    );
    lists.into_iter().for_each(|(key, patterns)| put(&mut policy, key, patterns.into()));
    let failover = field(field(&policy, "auto_failover_policy"), "parameters");
    let failover = format!(
        "min_limit={},usage_threshold={}",
        text(failover, "min_limit"),
        text(failover, "usage_threshold")
    );
    let options = [
        ("namespaces", &*namespaces),
        ("primary", &primary),
        ("secondary", &secondary),
        ("auto-failover-policy-type", "min_available"),
        ("auto-failover-policy-params", &failover),
    ];
    let chore = Chore::new("Save", summary, format!("The isolation policy {name} is saved."))
        .warning(Some(
            "Pulsar unloads the namespaces that this affects, so their clients reconnect.",
        ))
        .warning(stranded(form, &name, &policy))
        .sending(
            Call::new(routes::SET_ISOLATION_POLICY)
                .argument(&cluster)
                .argument(&name)
                .json(&policy),
        )
        .command(&["ns-isolation-policy", "set", &cluster, &name], &options);
    Ok(Some(chore.then("Show the policies", tab("isolation"))))
}

/// A warning about the namespaces that no running broker could own under this policy.
fn stranded(form: &Form<'_>, name: &str, policy: &Value) -> Option<String> {
    let isolation = match Isolation::parse(&json!({name: policy})) {
        Ok(isolation) => isolation,
        Err(problem) => {
            return Some(format!("pulsarscope {problem}, so it could not plan moves under it."));
        }
    };
    let survey = form.visit.surveyor().survey();
    let live: Vec<&str> = survey.live_brokers().map(|(_, broker)| broker.id.as_str()).collect();
    let names = survey
        .namespaces
        .keys()
        .filter(|own| !own.is_heartbeat() && isolation.allowed(own, &live).is_empty());
    let names: Vec<String> = names.map(ToString::to_string).collect();
    (!names.is_empty()).then(|| format!("No running broker could then own {}.", short_list(&names)))
}

pub async fn delete_isolation(form: &mut Form<'_>) -> Planned {
    let (policies, cluster) =
        (isolation_policies(form.visit).await?, form.visit.client().cluster().await?);
    let name = form.ask("name", "Name").required(|name| {
        policies
            .get(name)
            .map(|_| name.to_owned())
            .ok_or_else(|| "there is no such policy".to_owned())
    });
    filled!(name);
    let [namespaces, primary] =
        ["namespaces", "primary"].map(|key| list(&strings(field(field(&policies, &name), key))));
    let summary = format!(
        "The policy {name} is deleted. From their next unload, the bundles of {namespaces} can go to any broker, and {primary} can take any bundle."
    );
    let chore = Chore::new(
        "Delete the policy",
        summary,
        format!("The isolation policy {name} is deleted."),
    )
    .sending(Call::new(routes::DELETE_ISOLATION_POLICY).argument(&cluster).argument(&name))
    .command(&["ns-isolation-policy", "delete", &cluster, &name], &[]);
    Ok(Some(chore.then("Show the policies", tab("isolation"))))
}

/// The key that the form names. A policy's default has a form of its own, which shows its impact.
async fn dynamic_key(form: &mut Form<'_>) -> Result<Option<String>, Error> {
    form.visit
        .guard
        .require(Demand::new(Role::Viewer, Scope::Cluster), "show the brokers' settings")?;
    let keys = strings(&form.visit.read(Call::new(routes::DYNAMIC_KEYS)).await?);
    let key = form.ask("key", "Setting").required(|key| {
        keys.iter()
            .find(|own| *own == key)
            .cloned()
            .ok_or_else(|| "no such setting can change while the brokers run".to_owned())
    });
    filled!(key);
    let Some(policy) =
        CATALOGUE.iter().find(|policy| policy.broker.iter().any(|setting| setting.key == key))
    else {
        return Ok(Some(key));
    };
    let change = link(
        "Change the policy…",
        links::change(policy.key, &[("level", "broker")]),
        "button primary",
    );
    form.blocks.push(notice_with(Tone::Info, "", format!("This is the default of the policy “{}”. Its own form shows which topics a change would affect.", policy.title), vec![change]));
    Ok(None)
}

pub async fn set_setting(form: &mut Form<'_>) -> Planned {
    let key = dynamic_key(form).await?;
    filled!(key);
    let (running, overrides) = (
        form.visit.read(Call::new(routes::RUNTIME_CONFIGURATION)).await?,
        form.visit.read(Call::new(routes::DYNAMIC_VALUES)).await?,
    );
    let now = overrides.get(&key).and_then(Value::as_str).unwrap_or(text(&running, &key));
    let value = form
        .ask("value", "Value")
        .start(if now == secrets::MASK { "" } else { now })
        .required(|typed| as_typed(typed).and_then(|_| segment(typed)));
    form.blocks.extend(overrides.get(&key).map(|_| {
        link("Remove the override…", links::task("remove-setting", &[("f.key", &key)]), "")
    }));
    filled!(value);
    let chore = Chore::new("Save", format!("On every broker, {key} goes from “{now}” to “{value}”. This overrides their files, and outlasts a restart."), format!("{key} is changed."))
        .sending(Call::new(routes::SET_DYNAMIC).argument(&key).argument(&value))
        .command(&["brokers", "update-dynamic-config"], &[("config", &key), ("value", &value)]);
    Ok(Some(chore.then("Show the settings", tab("settings") + "&show=overridden")))
}

pub async fn remove_setting(form: &mut Form<'_>) -> Planned {
    let key = dynamic_key(form).await?;
    filled!(key);
    let overrides = form.visit.read(Call::new(routes::DYNAMIC_VALUES)).await?;
    let chore = Chore::new(
        "Remove the override",
        format!(
            "The override of {key}, “{}”, is removed, and each broker's file decides.",
            text(&overrides, &key)
        ),
        format!("The override of {key} is removed."),
    )
    .warning(Some("Older brokers keep the overriding value until they restart."))
    .sending(Call::new(routes::DELETE_DYNAMIC).argument(&key))
    .command(&["brokers", "delete-dynamic-config"], &[("config", &key)]);
    Ok(Some(chore.then("Show the settings", tab("settings"))))
}
