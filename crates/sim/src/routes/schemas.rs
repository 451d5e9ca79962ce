//! A topic's schemas. Compatibility is judged only by the type.

use super::Exchange;
use crate::reply::{Reply, error_page, ok, refusal};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::http::Method::{Delete, Get, Post};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::{field, text};
use serde_json::{Value, json};

/// Pulsar leaves these refusals to its web server, which puts the reason in a page.
fn refusal_page(status: u16, reason: &str) -> Response {
    let body = format!(
        "<html><body><table><tr><th>MESSAGE:</th><td>{reason}</td></tr></table></body></html>"
    );
    Response { body: body.into_bytes(), ..error_page(status) }
}

pub fn route(exchange: &mut Exchange<'_>, name: &TopicName, segments: &[&str]) -> Reply {
    exchange.at_owner(name)?;
    // A scalable topic has its schemas under the same name.
    let scalable = TopicName::in_domain(Domain::Scalable, name.namespace(), name.local_name());
    let is_scalable = exchange.cluster.namespace(name.namespace())?.topic(&scalable).is_some();
    let name = if is_scalable { &scalable } else { name };
    let (missing, sent, now) =
        (|| refusal(404, "Schema not found"), exchange.body.clone(), exchange.cluster.now);
    let schemas = &mut exchange
        .cluster
        .namespace_mut(name.namespace())?
        .topic_mut(name)
        .ok_or_else(missing)?
        .schemas;
    match (exchange.method, segments) {
        (Get, ["schemas"]) => ok(json!({"getSchemaResponses": schemas})),
        (Get, ["schema"]) => ok(schemas.last().ok_or_else(missing)?.clone()),
        (Get, ["schema", version]) => ok(version
            .parse()
            .ok()
            .and_then(|version: usize| schemas.get(version))
            .ok_or_else(missing)?
            .clone()),
        (Post, ["schema"]) => {
            let (kind, data) = (text(&sent, "type"), text(&sent, "schema"));
            let is_avro = serde_json::from_str::<Value>(data)
                .is_ok_and(|schema| !field(&schema, "type").is_null());
            if !is_avro && ["AVRO", "JSON"].contains(&kind) {
                return Err(refusal_page(422, "Invalid schema definition data"));
            }
            if schemas.iter().any(|known| text(known, "type") != kind) {
                return Err(refusal_page(409, "Incompatible schema: the types differ"));
            }
            let version = schemas
                .iter()
                .position(|known| text(known, "data") == data)
                .unwrap_or(schemas.len());
            schemas.extend((version == schemas.len()).then(|| json!({"version": version, "type": kind, "timestamp": now, "data": data, "properties": field(&sent, "properties")})));
            ok(json!({"version": {"version": version}}))
        }
        (Delete, ["schema"]) => ok(json!({"version": std::mem::take(schemas).len()})),
        _ => exchange.no_route(),
    }
}
