//! Adding a version of a topic's schema, and deleting them all.

use super::chore::{Chore, Step, misspelt};
use super::form::Form;
use super::{Planned, filled};
use crate::topic::{owner, schema_call, versions};
use pulsarscope_client::routes;
use pulsarscope_core::internal::policy::{number, text};
use pulsarscope_protocol::screen::links;
use serde_json::{Value, json};

pub async fn upload(form: &mut Form<'_>) -> Planned {
    let topic = form.topic().map(|topic| topic.base());
    let kind =
        form.ask("type", "Type").one(&["AVRO", "JSON", "PROTOBUF", "PROTOBUF_NATIVE", "STRING"]);
    let definition = match kind {
        Some("STRING") => Some(String::new()),
        _ => form
            .ask("definition", "Definition")
            .example(r#"{"type": "record", "name": "Order", "fields": []}"#)
            .lines()
            .required(|typed| {
                let checked = serde_json::from_str::<serde::de::IgnoredAny>(typed);
                checked
                    .map(|_| typed.to_owned())
                    .map_err(|error| format!("this is not JSON: {error}"))
            }),
    };
    filled!(topic, kind, definition);
    let latest = match owner::of_schema(form.cx, &topic).await {
        Ok(Some(asked)) => versions::latest(form.cx, &asked).await.ok().flatten(),
        _ => None,
    };
    if let Some(same) = latest.as_ref().filter(|latest| is_same(latest, kind, &definition)) {
        let version = number(same, "version");
        let summary =
            format!("Nothing: this is already the latest schema of {topic}, version {version}.");
        return Ok(Some(Chore::new("Upload", summary, String::new())));
    }
    let body = json!({"type": kind, "schema": definition, "properties": {}});
    // Pulsar answers the same whether or not it adds a version.
    let judge = move |latest: &Value| match number(latest, "version") {
        version if is_same(latest, kind, &definition) => {
            Ok(format!("it is the latest, version {version}"))
        }
        version => Err(format!(
            "Pulsar already has a version equal to this one, so it added none; the latest is still version {version}"
        )),
    };
    let step = Step::of(schema_call(routes::UPLOAD_SCHEMA, &topic).json(&body))
        .proved(schema_call(routes::SCHEMA, &topic), judge);
    let summary = format!(
        "{topic} gets this {kind} schema as a new version, if its compatibility strategy allows. If it equals an older version, nothing changes: that one does not become the latest."
    );
    let has_history = latest.is_some_and(|latest| number(&latest, "version") > 0);
    let chore = Chore::new("Upload", summary, "The schema is uploaded.".to_owned())
        .each([step])
        .warning(has_history.then_some(
            "Pulsar first reads the older versions, and erases them all if it finds that one is lost.",
        ))
        .command(&["schemas", "upload", &topic.to_string()], &[("filename", "schema.json")])
        .noting(Some(r#"The file holds {"type": …, "schema": the definition as a string, "properties": {}}."#));
    Ok(Some(chore.then("Show the versions", links::topic_tab(&topic, "schema", &[]))))
}

fn is_same(version: &Value, kind: &str, definition: &str) -> bool {
    let parsed = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    text(version, "type") == kind && parsed(text(version, "data")) == parsed(definition)
}

pub async fn delete(form: &mut Form<'_>) -> Planned {
    let topic = form.topic().map(|topic| topic.base());
    filled!(topic);
    let chore = Chore::new(
        "Delete the schemas",
        format!("Every version of the schema of {topic} is deleted."),
        "The schemas are deleted.".to_owned(),
    )
    .losing(
        "Consumers may no longer be able to decode the messages that were written with them."
            .to_owned(),
        topic.local_name(),
    )
    .sending(schema_call(routes::DELETE_SCHEMA, &topic))
    .command(&["schemas", "delete", &topic.to_string()], &[])
    .noting(misspelt(topic.local_name()));
    Ok(Some(chore.then("Open the topic", links::topic_tab(&topic, "schema", &[]))))
}
