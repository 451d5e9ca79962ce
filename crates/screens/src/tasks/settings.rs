//! The brokers' dynamic settings.

use super::chore::{Chore, Step};
use super::cluster::tab;
use super::form::{Form, segment};
use super::{Planned, filled};
use crate::brokers::SettingKind;
use crate::parts::{link, notice_with, strings};
use pulsarscope_client::call::Call;
use pulsarscope_client::{Error, routes};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::policy::{CATALOGUE, text};
use pulsarscope_core::internal::secrets;
use pulsarscope_protocol::screen::{Tone, links};
use serde_json::{Value, json};

/// The key that the form names. A policy's default has a form of its own, which shows its impact.
async fn dynamic_key(form: &mut Form<'_>) -> Result<Option<String>, Error> {
    form.cx
        .guard
        .require(Demand::new(Role::Viewer, Scope::Cluster), "show the brokers' settings")?;
    let keys = strings(&form.cx.read(Call::new(routes::DYNAMIC_KEYS)).await?);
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

pub async fn set(form: &mut Form<'_>) -> Planned {
    let key = dynamic_key(form).await?;
    filled!(key);
    let (running, overrides) = (
        form.cx.read(Call::new(routes::RUNTIME_CONFIGURATION)).await?,
        form.cx.read(Call::new(routes::DYNAMIC_VALUES)).await?,
    );
    // An override that the brokers could not read is stored all the same, so what runs comes first.
    let now = running.get(&key).and_then(Value::as_str).unwrap_or(text(&overrides, &key));
    let kind = SettingKind::of(now);
    let start = if now == secrets::MASK { String::new() } else { kind.as_typed(now) };
    let value = form
        .ask("value", "Value")
        .start(&start)
        .words(kind.words())
        .required(|typed| kind.read(&segment(typed)?));
    form.blocks.extend(overrides.get(&key).map(|_| {
        link("Remove the override…", links::task("remove-setting", &[("f.key", &key)]), "")
    }));
    filled!(value);
    let change = Step::of(Call::new(routes::SET_DYNAMIC).argument(&key).argument(&value))
        .proved(Call::new(routes::RUNTIME_CONFIGURATION), is_running(key.clone(), value.clone()))
        .slow();
    let summary = format!(
        "On every broker, {key} goes from “{now}” to “{value}”. This overrides their files, and outlasts a restart."
    );
    let chore = Chore::new("Save", summary, format!("{key} is changed."))
        .each([change])
        .command(&["brokers", "update-dynamic-config"], &[("config", &key), ("value", &value)]);
    Ok(Some(chore.then("Show the settings", tab("settings") + "&show=overridden")))
}

/// Pulsar stores any text and answers 204. A broker that cannot read it only logs that.
fn is_running(key: String, value: String) -> impl Fn(&Value) -> Result<String, String> {
    move |running| match running.get(&key).and_then(Value::as_str) {
        Some(now) if SettingKind::is_same(now, &value) => Ok(String::new()),
        None | Some(secrets::MASK) => {
            Ok("it is stored; the brokers do not show whether they use it".to_owned())
        }
        Some(now) => {
            let shown = secrets::masked(&json!({&key: now}));
            Err(format!(
                "the brokers could not read that value, and still run with “{}”. Pulsar has stored it as an override all the same: correct it, or remove the override",
                text(&shown, &key)
            ))
        }
    }
}

pub async fn remove(form: &mut Form<'_>) -> Planned {
    let key = dynamic_key(form).await?;
    filled!(key);
    let overrides = form.cx.read(Call::new(routes::DYNAMIC_VALUES)).await?;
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
