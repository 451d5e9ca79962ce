//! Isolation policies.

use super::chore::Chore;
use super::form::{Form, items, segment};
use super::{Planned, filled};
use crate::brokers::isolation_policies;
use crate::parts::strings;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::internal::check_part;
use pulsarscope_core::internal::isolation::Isolation;
use pulsarscope_core::internal::policy::{field, put, text};
use pulsarscope_core::internal::units::{list, short_list};
use pulsarscope_protocol::screen::links;
use serde_json::{Value, json};

pub fn tab(name: &str) -> String {
    links::query(&[("page", "brokers"), ("tab", name)])
}

pub async fn set_isolation(form: &mut Form<'_>) -> Planned {
    let (cx, cluster) = (form.cx, form.cx.client().cluster().await?);
    let policies = isolation_policies(cx).await?;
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
    let survey = form.cx.surveyor().survey();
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
        (isolation_policies(form.cx).await?, form.cx.client().cluster().await?);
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
