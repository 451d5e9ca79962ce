//! The properties of a namespace or a topic.

use crate::calls::{CallStep, Replies, expect};
use crate::command::{self, misspelt};
use crate::plan::{Planned, valid};
use crate::request::Place;
use crate::topic::stored_only;
use crate::{Context, Plan, names};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::{Error, Target};
use pulsarscope_core::internal::policy::field;
use pulsarscope_core::internal::secrets;
use pulsarscope_survey::owner;
use serde_json::{Value, json};

impl Place {
    pub(super) fn call(&self, on_namespace: Route, on_topic: Route) -> Call {
        match self {
            Self::Namespace(name) => Call::on_namespace(on_namespace, name),
            Self::Topic(name) => Call::on_topic(on_topic, name),
        }
    }

    fn read_properties(&self) -> Call {
        self.call(routes::NAMESPACE_PROPERTIES, routes::TOPIC_PROPERTIES)
    }
}

/// Without their secrets. Null where reading them would load a topic or assign a bundle.
pub async fn properties(cx: &Context<'_>, place: &Place) -> Result<Value, Error> {
    let read = async |call| {
        cx.client.value(&Target::Service, &call).await.map(|reply| secrets::masked(&reply))
    };
    let Place::Topic(topic) = place else { return read(place.read_properties()).await };
    stored_only(topic)?;
    let found = cx.find(topic).await?;
    // They are also beside the count of partitions, which any broker gives.
    if found.partitions.is_some() {
        return Ok(
            field(&read(Call::on_topic(routes::PARTITIONS, topic)).await?, "properties").clone()
        );
    }
    match found.parts.iter().all(|part| part.loaded)
        && owner::is_confirmed(cx.client, topic).await?
    {
        true => read(place.read_properties()).await,
        false => Ok(Value::Null),
    }
}

fn has(place: &Place, key: &str, value: Value) -> Replies<1> {
    let key = key.to_owned();
    Replies::new([place.read_properties()], move |[stored]| {
        expect(!stored.is_null() && *field(stored, &key) == value, "the property is as it was")
    })
}

/// Without a value, it removes the property.
pub(crate) fn labelling(place: &Place, key: &str, value: Option<&str>) -> CallStep {
    let removal = || place.call(routes::REMOVE_PROPERTY, routes::REMOVE_TOPIC_PROPERTY);
    let call = match (value, place) {
        (Some(value), _) => place
            .call(routes::MERGE_PROPERTIES, routes::MERGE_TOPIC_PROPERTIES)
            .json(&json!({key: value})),
        (None, Place::Namespace(_)) => removal().argument(key),
        (None, Place::Topic(_)) => removal().parameter("key", key),
    };
    let already =
        if value.is_some() { "it has that value already" } else { "it has no such property" };
    CallStep::new(place, call, has(place, key, value.into()).unless(already))
}

fn if_ours(key: &str) -> Option<&'static str> {
    key.starts_with("pulsarscope.").then_some("pulsarscope keeps a subscription replication policy in this property. Change it on the policy page.")
}

pub async fn set_property(cx: &Context<'_>, place: &Place, key: &str, value: &str) -> Planned {
    valid("key", names::segment(key))?;
    valid("value", names::as_typed(value))?;
    properties(cx, place).await?;
    let plan = Plan::new(
        "Save",
        format!("Set the property {key} of {place}"),
        format!("{key} of {place} becomes “{value}”."),
        format!("The property {key} is set."),
    );
    let plan = plan.warning(if_ours(key)).steps([labelling(place, key, Some(value))]);
    if [key, value].iter().any(|text| text.contains([',', '='])) {
        let why = "pulsar-admin splits at each comma and equals sign, so it cannot set this one.";
        return Ok(plan.noting(Some(why)));
    }
    let (word, option) = match place {
        Place::Namespace(_) => ("set-properties", "properties"),
        Place::Topic(_) => ("update-properties", "property"),
    };
    Ok(plan.by_hand([command::at(place, word).option(option, format!("{key}={value}"))]))
}

pub async fn remove_property(cx: &Context<'_>, place: &Place, key: &str) -> Planned {
    valid("key", names::segment(key))?;
    let stored = properties(cx, place).await?;
    let value = field(&stored, key).as_str().map(|value| format!(" Its value is “{value}”."));
    let word =
        if matches!(place, Place::Topic(_)) { "remove-properties" } else { "remove-property" };
    let plan = Plan::new(
        "Remove the property",
        format!("Remove the property {key} of {place}"),
        format!("{place} loses the property {key}.{}", value.unwrap_or_default()),
        format!("The property {key} is removed."),
    );
    Ok(plan
        .warning(if_ours(key))
        .steps([labelling(place, key, None)])
        .by_hand([command::at(place, word).option("key", key)])
        .noting(misspelt(key)))
}
