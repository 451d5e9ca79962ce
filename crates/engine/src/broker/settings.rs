//! The brokers' dynamic settings.

use super::SettingKind;
use crate::calls::{CallStep, Replies, expect};
use crate::command::Line;
use crate::names::{self, strings};
use crate::plan::{Planned, valid};
use crate::{Context, Plan, PlanError};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::{Error, Target};
use pulsarscope_core::internal::policy::{CATALOGUE, Policy, field, text};
use pulsarscope_core::internal::secrets;
use serde_json::{Value, json};

/// The policy whose default a setting is. That has a change of its own, which shows its impact.
pub fn policy_of_setting(key: &str) -> Option<&'static Policy> {
    CATALOGUE.iter().find(|policy| policy.broker.iter().any(|setting| setting.key == key))
}

async fn read(cx: &Context<'_>, route: Route) -> Result<Value, Error> {
    Ok(secrets::masked(&cx.client.value(&Target::Service, &Call::new(route)).await?))
}

async fn require_dynamic(cx: &Context<'_>, key: &str) -> Result<(), PlanError> {
    let why = match policy_of_setting(key) {
        _ if !strings(&read(cx, routes::DYNAMIC_KEYS).await?).iter().any(|own| own == key) => {
            "no such setting can change while the brokers run".to_owned()
        }
        Some(policy) => format!(
            "this is the default of a policy; `pulsarscope policy set {} --broker` shows what a change would affect",
            policy.key
        ),
        None => return Ok(()),
    };
    Err(PlanError::Field("key", why))
}

fn shown(key: &str, value: &str) -> String {
    text(&secrets::masked(&json!({key: value})), key).to_owned()
}

/// Pulsar stores any text and answers 204. A broker that cannot read it only logs that.
fn is_running(key: String, value: String) -> Replies<2> {
    let reads = [routes::DYNAMIC_VALUES, routes::RUNTIME_CONFIGURATION].map(Call::new);
    Replies::new(reads, move |[overrides, running]| {
        expect(text(overrides, &key) == value, "the override is as it was")?;
        match field(running, &key).as_str() {
            Some(now) if SettingKind::is_same(now, &value) => Ok(String::new()),
            None => Ok("it is stored; the brokers do not show whether they use it".to_owned()),
            Some(now) => Err(format!(
                "the brokers could not read that value, and still run with “{}”. Pulsar has stored it as an override all the same: correct it, or remove the override",
                shown(&key, now)
            )),
        }
    })
}

pub async fn set_setting(cx: &Context<'_>, key: &str, typed: &str) -> Planned {
    require_dynamic(cx, key).await?;
    let (running, overrides) =
        (read(cx, routes::RUNTIME_CONFIGURATION).await?, read(cx, routes::DYNAMIC_VALUES).await?);
    // An override that the brokers could not read is stored all the same, so what runs comes first.
    let now = field(&running, key).as_str().unwrap_or(text(&overrides, key));
    let value =
        valid("value", names::segment(typed).and_then(|typed| SettingKind::of(now).read(&typed)))?;
    let summary = format!(
        "On every broker, {key} goes from “{now}” to “{}”. This overrides their files, and outlasts a restart.",
        shown(key, &value)
    );
    let set = Call::new(routes::SET_DYNAMIC).argument(key).argument(&value);
    let line =
        Line::new("brokers update-dynamic-config").option("config", key).option("value", &value);
    let check = is_running(key.to_owned(), value).unless("it has that value already");
    Ok(Plan::new(
        "Save",
        format!("Change the setting {key}"),
        summary,
        format!("{key} is changed."),
    )
    .steps([CallStep::new(key, set, check)])
    .by_hand([line]))
}

pub async fn remove_setting(cx: &Context<'_>, key: &str) -> Planned {
    require_dynamic(cx, key).await?;
    let (title, overrides) =
        (format!("Remove the override of {key}"), read(cx, routes::DYNAMIC_VALUES).await?);
    let Some(value) = field(&overrides, key).as_str() else {
        return Ok(Plan::nothing(title, format!("{key} is not overridden")));
    };
    let summary =
        format!("The override of {key}, “{value}”, is removed, and each broker's file decides.");
    let own = key.to_owned();
    let check = Replies::new([Call::new(routes::DYNAMIC_VALUES)], move |[overrides]| {
        expect(field(overrides, &own).is_null(), "it is still overridden")
    });
    Ok(Plan::new(
        "Remove the override",
        title,
        summary,
        format!("The override of {key} is removed."),
    )
    .warning(Some("Older brokers keep the overriding value until they restart."))
    .steps([CallStep::new(key, Call::new(routes::DELETE_DYNAMIC).argument(key), check)])
    .by_hand([Line::new("brokers delete-dynamic-config").option("config", key)]))
}
