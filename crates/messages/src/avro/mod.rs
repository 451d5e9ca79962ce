//! Avro's binary encoding, to and from JSON text.
//!
//! Any producer chooses these bytes and their schema, so depth and work are bounded. That is why
//! this is no library's decoder: a recursive schema must not overflow the gateway's stack.

mod decode;
mod encode;
mod example;

pub(crate) use decode::float;
pub use encode::unhex;

use crate::json;
use crate::reader::Problem;
use serde_json::Value;
use std::collections::BTreeMap;

const DAMAGED: Problem = "its schema is not valid Avro";

#[derive(Clone, Debug)]
pub struct Schema {
    /// They refer to each other by their places here, since one can contain itself.
    types: Vec<Type>,
    root: usize,
}

#[derive(Clone, Debug)]
enum Type {
    Null,
    Boolean,
    Integer {
        is_long: bool,
        logical_type: String,
    },
    Float,
    Double,
    String,
    /// With a size it is `fixed`, and with a scale a decimal.
    Bytes {
        size: Option<u64>,
        scale: Option<u64>,
    },
    Enum(Vec<String>),
    Array(usize),
    Map(usize),
    Union(Vec<usize>),
    Record(Vec<Field>),
}

#[derive(Clone, Debug)]
struct Field {
    name: String,
    /// Its name as JSON, with the colon.
    label: String,
    kind: usize,
    default: Option<String>,
}

/// For a schema that is used once.
pub fn decode(schema: &Value, bytes: &[u8]) -> Result<String, Problem> {
    Schema::parse(schema)?.decode(bytes, None)
}

impl Schema {
    pub fn parse(schema: &Value) -> Result<Self, Problem> {
        let mut parser = Parser::default();
        let root = parser.add(schema, "")?;
        Ok(Self { types: parser.types, root })
    }

    fn get(&self, kind: usize) -> &Type {
        self.types.get(kind).unwrap_or(&Type::Null)
    }
}

#[derive(Default)]
struct Parser {
    types: Vec<Type>,
    named: BTreeMap<String, usize>,
}

fn text<'a>(schema: &'a Value, key: &str) -> Option<&'a str> {
    schema.get(key)?.as_str()
}

fn items<'a>(schema: &'a Value, key: &str) -> &'a [Value] {
    schema.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn namespace_of<'a>(schema: &'a Value, outer: &'a str) -> &'a str {
    let dotted = text(schema, "name").and_then(|name| Some(name.rsplit_once('.')?.0));
    dotted.or(text(schema, "namespace")).unwrap_or(outer)
}

fn full_name(name: &str, namespace: &str) -> String {
    match name.contains('.') || namespace.is_empty() {
        true => name.to_owned(),
        false => format!("{namespace}.{name}"),
    }
}

impl Parser {
    fn add(&mut self, schema: &Value, outer: &str) -> Result<usize, Problem> {
        let name = match (schema, schema.get("type")) {
            (Value::Array(_), _) => "",
            (Value::String(name), _) | (_, Some(Value::String(name))) => name,
            (_, inner) => return self.add(inner.ok_or(DAMAGED)?, outer),
        };
        if let Some(known) = self.named.get(&full_name(name, outer)).or(self.named.get(name)) {
            return Ok(*known);
        }
        // Its place is taken first, so that its own fields can name it.
        let (place, namespace) = (self.types.len(), namespace_of(schema, outer));
        self.types.push(Type::Null);
        if ["record", "error", "enum", "fixed"].contains(&name) {
            self.named.insert(full_name(text(schema, "name").ok_or(DAMAGED)?, namespace), place);
        }
        let own = self.of_kind(name, schema, namespace)?;
        *self.types.get_mut(place).ok_or(DAMAGED)? = own;
        Ok(place)
    }

    fn of_kind(&mut self, name: &str, schema: &Value, namespace: &str) -> Result<Type, Problem> {
        let number = |key| schema.get(key).and_then(Value::as_u64);
        let logical_type = text(schema, "logicalType").unwrap_or_default();
        let scale = (logical_type == "decimal").then(|| number("scale").unwrap_or(0));
        let mut inner = |own: Option<&Value>| self.add(own.ok_or(DAMAGED)?, namespace);
        Ok(match name {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "int" | "long" => {
                Type::Integer { is_long: name == "long", logical_type: logical_type.to_owned() }
            }
            "float" => Type::Float,
            "double" => Type::Double,
            "string" => Type::String,
            "bytes" => Type::Bytes { size: None, scale },
            "fixed" => Type::Bytes { size: Some(number("size").ok_or(DAMAGED)?), scale },
            "enum" => {
                let symbols =
                    items(schema, "symbols").iter().map(|own| own.as_str().map(String::from));
                Type::Enum(symbols.collect::<Option<_>>().ok_or(DAMAGED)?)
            }
            "array" => Type::Array(inner(schema.get("items"))?),
            "map" => Type::Map(inner(schema.get("values"))?),
            "record" | "error" => {
                let field = |own: &Value| {
                    let name = text(own, "name").ok_or(DAMAGED)?.to_owned();
                    let (label, kind) = (json::quoted(&name) + ":", inner(own.get("type"))?);
                    Ok(Field {
                        name,
                        label,
                        kind,
                        default: own.get("default").map(Value::to_string),
                    })
                };
                Type::Record(
                    items(schema, "fields").iter().map(field).collect::<Result<_, Problem>>()?,
                )
            }
            _ => {
                let branches = schema.as_array().ok_or(DAMAGED)?.iter().map(|own| inner(Some(own)));
                Type::Union(branches.collect::<Result<_, _>>()?)
            }
        })
    }
}
