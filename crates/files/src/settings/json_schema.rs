//! The file's JSON Schema, for editors. Its policies come from the catalogue.

use super::values::{self, WHOLE};
use super::{ACTIONS, MAX_BUNDLES, MAX_PARTITIONS, Unread, VERSION, slots};
use pulsarscope_core::internal::policy::edit::{self, Field, Slot, Unit};
use pulsarscope_core::internal::policy::put;
use pulsarscope_core::policy::Level;
use serde_json::{Map, Value, json};

fn object(properties: impl Into<Value>) -> Value {
    let properties: Value = properties.into();
    json!({"type": ["object", "null"], "properties": properties, "additionalProperties": false})
}

fn each(value: Value) -> Value {
    json!({"type": "object", "additionalProperties": value})
}

fn link(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

fn field(field: &Field) -> Value {
    let words = Vec::from_iter(field.words.iter().map(|(word, _)| *word));
    let mut schema = match field.unit {
        Unit::List if words.is_empty() => json!({"type": "array", "items": {"type": "string"}}),
        Unit::List => json!({"type": "array", "items": {"enum": words}}),
        // An editor may read `on` as true.
        _ => json!({"type": ["string", "number", "boolean"], "examples": words}),
    };
    put(&mut schema, "description", format!("Give {}.", field.expectation()).into());
    schema
}

fn policy(slot: &Slot) -> Value {
    let own = edit::fields(slot.policy, slot.level);
    let schema_of = |key: &str| {
        own.iter().find(|own| own.key == key).map_or_else(|| json!({"type": "string"}), field)
    };
    let keys = values::keys(slot);
    let mut schema = match keys.as_slice() {
        [WHOLE] => schema_of(WHOLE),
        _ => {
            let fields = keys.iter().map(|key| ((*key).to_owned(), schema_of(key)));
            let mut schema = object(Map::from_iter(fields));
            let required = keys.iter().filter(|key| values::default(slot, key).is_none());
            put(&mut schema, "required", json!(Vec::from_iter(required)));
            schema
        }
    };
    put(&mut schema, "title", slot.policy.title.into());
    schema
}

pub fn json_schema() -> Value {
    let levels = [
        (Level::Namespace, None),
        (Level::TopicLocal, None),
        (Level::TopicGlobal, None),
        (Level::TopicLocal, Some("any")),
    ];
    // A policy has the same fields at every level.
    let all = levels.iter().flat_map(|(level, subscription)| slots(*level, *subscription));
    let mut definitions =
        Map::from_iter(all.map(|slot| (slot.policy.key.to_owned(), policy(&slot))));
    let [of_namespace, local, global, of_subscription] = levels.map(|(level, subscription)| {
        let keys = slots(level, subscription).map(|slot| slot.policy.key);
        object(Map::from_iter(keys.map(|key| (key.to_owned(), link(key)))))
    });
    let names = json!({"type": "array", "items": {"type": "string"}});
    let subscription =
        object(json!({"policies": of_subscription, "global-policies": of_subscription}));
    let topic = json!({
        "partitions": {"type": "integer", "minimum": 0, "maximum": MAX_PARTITIONS},
        "policies": local,
        "global-policies": global,
        "properties": link("properties"),
        "grants": link("grants"),
        "subscriptions": {"anyOf": [names, each(subscription)]},
        "schema": object(json!({"type": {"type": "string"}, "definition": {"type": "string"}, "properties": link("properties")})),
        "unread": link("unread"),
    });
    let namespace = json!({
        "bundles": {"type": "integer", "minimum": 1, "maximum": MAX_BUNDLES},
        "policies": of_namespace,
        "properties": link("properties"),
        "grants": link("grants"),
        "topics": each(object(topic)),
        "sources": link("functions"),
        "functions": link("functions"),
        "sinks": link("functions"),
        "unread": link("unread"),
    });
    definitions.extend([
        ("properties".to_owned(), each(json!({"type": ["string", "number", "boolean"]}))),
        ("grants".to_owned(), each(json!({"type": "array", "items": {"enum": ACTIONS}}))),
        ("functions".to_owned(), each(json!({"type": "object", "description": "As in pulsar-admin's configuration file."}))),
        ("unread".to_owned(), json!({"type": "array", "items": {"enum": Unread::keys()}})),
    ]);
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "pulsarscope settings",
        "type": "object",
        "required": ["version"],
        "additionalProperties": false,
        "properties": {
            "version": {"const": VERSION},
            "shared": {"description": "Anything, for aliases to name."},
            "tenants": each(object(json!({"admin-roles": names, "allowed-clusters": names}))),
            "namespaces": each(object(namespace)),
        },
        "definitions": definitions,
    })
}
