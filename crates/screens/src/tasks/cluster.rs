//! Isolation policies, and the brokers' dynamic settings.

use super::form::{Form, items};
use super::{Asked, filled};
use crate::parts::{link, notice_with};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, routes};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::policy::{field, text};
use pulsarscope_core::internal::secrets;
use pulsarscope_engine::Request;
use pulsarscope_engine::broker::{
    FAILOVER_PARAMETERS, SettingKind, isolation_policies, policy_of_setting,
};
use pulsarscope_engine::names::{self, strings};
use pulsarscope_engine::request::IsolationPolicy;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{LinkStyle, Tone, links};

pub async fn set_isolation(form: &mut Form<'_>) -> Asked {
    let cluster = form.cx.client().cluster().await?;
    let policies = isolation_policies(form.cx.client(), &cluster).await?;
    let name = form.ask("name", "Name").required(|name| names::part("name", name));
    let stored = field(&policies, name.as_deref().unwrap_or_default());
    let start = |key| strings(field(stored, key)).join("\n");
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
    // pulsar-admin's command must name them.
    let parameter = |(key, usual): (&str, &str)| {
        let own = field(field(field(stored, "auto_failover_policy"), "parameters"), key);
        (key.to_owned(), own.as_str().unwrap_or(usual).to_owned())
    };
    let (secondary, parameters) =
        (secondary.unwrap_or_default(), FAILOVER_PARAMETERS.map(parameter).into());
    let policy = IsolationPolicy { namespaces, primary, secondary, parameters };
    Ok(Some(Request::SetIsolation { cluster, name, policy }))
}

pub async fn delete_isolation(form: &mut Form<'_>) -> Asked {
    let cluster = form.cx.client().cluster().await?;
    let name = form.ask("name", "Name").required(names::segment);
    Ok(name.map(|name| Request::DeleteIsolation { cluster, name }))
}

/// The key that the form names. A policy's default has a form of its own, which shows its impact.
async fn dynamic_key(form: &mut Form<'_>) -> Result<Option<String>, Error> {
    form.cx
        .guard
        .require(Demand::new(Role::Viewer, Scope::Cluster), "show the brokers' settings")?;
    let keys = strings(&form.cx.read(Call::new(routes::DYNAMIC_KEYS)).await?);
    let key = form.ask("key", "Setting").required(|key| {
        let known = keys.into_iter().find(|own| own == key);
        known.ok_or_else(|| "no such setting can change while the brokers run".to_owned())
    });
    let Some(policy) = key.as_deref().and_then(policy_of_setting) else { return Ok(key) };
    let href = links::change(policy.key, &[(Param::Level, "broker")]);
    let why = format!(
        "This is the default of the policy “{}”. Its own form shows which topics a change would affect.",
        policy.title
    );
    form.blocks.push(notice_with(
        Tone::Info,
        "",
        why,
        vec![link("Change the policy…", href, LinkStyle::Primary)],
    ));
    Ok(None)
}

pub async fn set_setting(form: &mut Form<'_>) -> Asked {
    let key = dynamic_key(form).await?;
    filled!(key);
    let running = form.cx.read(Call::new(routes::RUNTIME_CONFIGURATION)).await?;
    let overrides = form.cx.read(Call::new(routes::DYNAMIC_VALUES)).await?;
    let now = field(&running, &key).as_str().unwrap_or(text(&overrides, &key));
    let kind = SettingKind::of(now);
    let start = if now == secrets::MASK { String::new() } else { kind.as_typed(now) };
    let value = form
        .ask("value", "Value")
        .start(&start)
        .words(kind.words())
        .private()
        .required(names::segment);
    let remove = || {
        link(
            "Remove the override…",
            links::task("remove-setting", &[(Param::Field("key"), &key)]),
            LinkStyle::Plain,
        )
    };
    form.blocks.extend(overrides.get(&key).map(|_| remove()));
    Ok(value.map(|value| Request::SetSetting { key, value }))
}

pub async fn remove_setting(form: &mut Form<'_>) -> Asked {
    Ok(dynamic_key(form).await?.map(|key| Request::RemoveSetting { key }))
}
