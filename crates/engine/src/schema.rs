//! Adding a version of a topic's schema, and deleting them all.

use crate::calls::{CallStep, Replies, expect};
use crate::command::{Line, misspelt};
use crate::plan::{Planned, valid};
use crate::request::Schema;
use crate::topic::whole;
use crate::{Context, Plan, PlanError};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::{Error, ErrorKind, Target};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::{field, number, text};
use pulsarscope_core::internal::secrets;
use pulsarscope_survey::owner;
use serde_json::{Value, json};

pub use pulsarscope_core::internal::schema::DEFINED_TYPES;

/// All partitions share one schema. The owner of the name that is given answers.
pub fn schema_call(route: Route, topic: &TopicName) -> Call {
    Call::on_namespace(route, topic.namespace()).argument(topic.local_name())
}

pub fn definition(text: &str) -> Result<String, String> {
    let checked = serde_json::from_str::<serde::de::IgnoredAny>(text);
    checked.map(|_| text.to_owned()).map_err(|error| format!("this is not JSON: {error}"))
}

/// From Pulsar's reply for one version.
pub(crate) fn stored(version: &Value) -> Schema {
    let properties = serde_json::from_value(secrets::masked(field(version, "properties")));
    Schema {
        kind: text(version, "type").to_owned(),
        definition: text(version, "data").to_owned(),
        properties: properties.unwrap_or_default(),
    }
}

fn is_same(version: &Value, schema: &Schema) -> bool {
    stored(version).is_same(schema)
}

/// `None` if reading it would give a bundle an owner, and that is not allowed.
async fn latest(
    cx: &Context<'_>,
    topic: &TopicName,
) -> Result<Option<Result<Value, Error>>, Error> {
    // A schema can exist before its topic does.
    let parts = cx.parts(topic).await.unwrap_or_default();
    let owned = owner::of_schema(cx.client, topic, parts).await?;
    let Some(asked) = owned.or(cx.wake.then(|| topic.clone())) else { return Ok(None) };
    Ok(Some(cx.client.value(&Target::Service, &schema_call(routes::SCHEMA, &asked)).await))
}

pub(crate) fn uploading(topic: &TopicName, schema: &Schema) -> CallStep {
    let sent = schema.clone();
    // Pulsar answers the same whether or not it adds a version.
    let check = Replies::new([schema_call(routes::SCHEMA, topic)], move |[latest]| {
        match number(latest, "version") {
            _ if latest.is_null() => Err("the topic has no schema".to_owned()),
            version if is_same(latest, &sent) => Ok(format!("it is the latest, version {version}")),
            version => Err(format!(
                "the latest is still version {version}. Pulsar adds none if an older version equals this one"
            )),
        }
    });
    let upload = schema_call(routes::UPLOAD_SCHEMA, topic).json(&json!(schema));
    CallStep::new(topic, upload, check.unless("it is the latest already"))
}

pub(crate) async fn upload(cx: &Context<'_>, topic: &TopicName, schema: &Schema) -> Planned {
    whole(topic)?;
    // Releases add types, so only the spelling is checked.
    let is_spelt = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    if schema.kind.is_empty() || !schema.kind.chars().all(is_spelt) {
        let why =
            format!("`{}` is no schema type; write it in capitals, such as AVRO", schema.kind);
        return Err(PlanError::Field("type", why));
    }
    if DEFINED_TYPES.contains(&schema.kind.as_str()) {
        valid("definition", definition(&schema.definition))?;
    }
    let title = format!("Upload a schema to {topic}");
    let latest = latest(cx, topic).await?.and_then(Result::ok);
    if let Some(same) = latest.as_ref().filter(|latest| is_same(latest, schema)) {
        let version = number(same, "version");
        return Ok(Plan::nothing(
            title,
            format!("this is already the latest schema of {topic}, version {version}"),
        ));
    }
    let summary = format!(
        "{topic} gets this {} schema as a new version, if its compatibility strategy allows. If it equals an older version, nothing changes: that one does not become the latest.",
        schema.kind
    );
    let has_history = latest.is_some_and(|latest| number(&latest, "version") > 0);
    let risk =
        "Pulsar first reads the older versions, and erases them all if it finds that one is lost.";
    Ok(Plan::new("Upload", title, summary, "The schema is uploaded.".to_owned())
        .warning(has_history.then_some(risk))
        .steps([uploading(topic, schema)])
        .by_hand([Line::new("schemas upload").argument(topic).option("filename", "schema.json")])
        .noting(Some(r#"The file holds {"type": …, "schema": the definition as a string, "properties": {}}."#)))
}

pub(crate) fn deleting(topic: &TopicName) -> CallStep {
    let check = Replies::new([schema_call(routes::SCHEMA, topic)], |[latest]| {
        expect(latest.is_null(), "it still has a schema")
    });
    CallStep::new(topic, schema_call(routes::DELETE_SCHEMA, topic), check)
}

pub(crate) async fn delete(cx: &Context<'_>, topic: &TopicName) -> Planned {
    whole(topic)?;
    if latest(cx, topic)
        .await?
        .and_then(Result::err)
        .is_some_and(|error| error.kind() == ErrorKind::NotFound)
    {
        return Err(Error::new(ErrorKind::NotFound, format!("{topic} has no schema")).into());
    }
    let loss =
        "Consumers may no longer be able to decode the messages that were written with them.";
    let plan = Plan::new(
        "Delete the schemas",
        format!("Delete the schemas of {topic}"),
        format!("Every version of the schema of {topic} is deleted."),
        "The schemas are deleted.".to_owned(),
    );
    Ok(plan
        .losing(loss.to_owned(), topic.local_name())
        .steps([deleting(topic)])
        .by_hand([Line::new("schemas delete").argument(topic)])
        .noting(misspelt(topic.local_name())))
}
