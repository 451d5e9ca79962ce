//! Adding a version of a topic's schema, and deleting them all.

use super::chore::{Chore, misspelt};
use super::form::Form;
use super::{Planned, filled};
use crate::topic::schema_call;
use pulsarscope_admin::internal::routes;
use pulsarscope_admin::internal::screen::links;
use serde_json::json;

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
    let chore = Chore::new("Upload", format!("{topic} gets this {kind} schema as its latest version, if its compatibility strategy allows."), "The schema is uploaded.".to_owned())
        .sending(schema_call(routes::UPLOAD_SCHEMA, &topic).json(&json!({"type": kind, "schema": definition, "properties": {}})))
        .command(&["schemas", "upload", &topic.to_string()], &[("filename", "schema.json")])
        .noting(Some(r#"The file holds {"type": …, "schema": the definition as a string, "properties": {}}."#));
    Ok(Some(chore.then("Show the versions", links::topic_tab(&topic, "schema", &[]))))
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
