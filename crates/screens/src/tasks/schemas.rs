//! Adding a version of a topic's schema, and deleting them all.

use super::form::Form;
use super::{Asked, filled};
use pulsarscope_engine::request::Schema;
use pulsarscope_engine::{Request, schema};

pub async fn upload(form: &mut Form<'_>) -> Asked {
    let topic = form.whole_topic();
    let kind = form.ask("type", "Type").one(&[&schema::DEFINED_TYPES[..], &["STRING"]].concat());
    let definition = match kind {
        Some("STRING") => Some(String::new()),
        _ => form
            .ask("definition", "Definition")
            .example(r#"{"type": "record", "name": "Order", "fields": []}"#)
            .lines()
            .private()
            .required(schema::definition),
    };
    filled!(topic, kind, definition);
    let schema = Schema { kind: kind.to_owned(), definition, properties: Default::default() };
    Ok(Some(Request::UploadSchema { topic, schema }))
}

pub async fn delete(form: &mut Form<'_>) -> Asked {
    Ok(form.whole_topic().map(|topic| Request::DeleteSchema { topic }))
}
