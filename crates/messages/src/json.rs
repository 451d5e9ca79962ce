//! JSON a level at a time. Unlike a parsed value, this keeps the order of fields and every digit.

use pulsarscope_core::internal::masking::Mask;
use pulsarscope_core::internal::secrets::MASK;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use std::borrow::Cow;

/// Whatever is walked by recursion ends here.
pub const MAX_DEPTH: usize = 64;

/// Its parts are still text.
pub enum Node<'a> {
    Object(Vec<(Cow<'a, str>, &'a str)>),
    Array(Vec<&'a str>),
    Scalar(&'a str),
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

/// With names, it keeps only those.
struct Fields<'w>(Option<&'w [String]>);

impl<'de> Visitor<'de> for Fields<'_> {
    type Value = Vec<(Cow<'de, str>, &'de str)>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some(Name(name)) = map.next_key()? {
            match self.0.is_none_or(|wanted| wanted.iter().any(|own| *own == name)) {
                true => fields.push((name, map.next_value::<&RawValue>()?.get())),
                false => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(fields)
    }
}

fn fields<'a>(
    text: &'a str,
    only: Option<&[String]>,
) -> serde_json::Result<Vec<(Cow<'a, str>, &'a str)>> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let fields = parser.deserialize_map(Fields(only))?;
    parser.end().map(|()| fields)
}

impl<'a> Node<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        Ok(match text.trim_start().as_bytes().first() {
            Some(b'{') => Self::Object(fields(text, None)?),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(text)?;
                Self::Array(items.into_iter().map(RawValue::get).collect())
            }
            _ => Self::Scalar(serde_json::from_str::<&RawValue>(text)?.get()),
        })
    }
}

pub fn is_valid(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Whether it is an object or an array.
pub fn is_structured(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && is_valid(text)
}

pub fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// The text of a JSON string.
pub fn unquoted(json: &str) -> Option<String> {
    serde_json::from_str(json).ok()
}

pub fn object<N: AsRef<str>, V: AsRef<str>>(fields: impl IntoIterator<Item = (N, V)>) -> String {
    let mut json = String::from("{");
    for (name, value) in fields {
        let comma = if json.len() > 1 { "," } else { "" };
        json.extend([comma, &quoted(name.as_ref()), ":", value.as_ref()]);
    }
    json + "}"
}

/// An object with only some of its fields. `None` if the text is no object.
pub fn narrowed(text: &str, only: &[String]) -> Option<String> {
    fields(text, Some(only)).ok().map(object)
}

/// `None` if it cannot be walked to its end.
pub fn masked(text: &str, mask: &Mask) -> Option<String> {
    masked_at(text, mask, &mut Vec::new(), 0)
}

fn masked_at(text: &str, mask: &Mask, path: &mut Vec<String>, depth: usize) -> Option<String> {
    (depth <= MAX_DEPTH).then_some(())?;
    Some(match Node::parse(text).ok()? {
        // Producers often put one document inside another as a string.
        Node::Scalar(own) => match unquoted(own).filter(|inner| is_structured(inner)) {
            Some(inner) => quoted(&masked_at(&inner, mask, path, depth + 1)?),
            None => own.to_owned(),
        },
        Node::Array(items) => {
            let items = items.into_iter().map(|item| masked_at(item, mask, path, depth + 1));
            format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(","))
        }
        Node::Object(fields) => {
            let mut kept = Vec::new();
            for (name, value) in fields {
                path.push(name.to_string());
                let value = match mask.hides_field(path) {
                    true => quoted(MASK),
                    false => masked_at(value, mask, path, depth + 1)?,
                };
                path.pop();
                kept.push((name, value));
            }
            object(kept)
        }
    })
}

/// How an expression names a field of `parent`.
pub fn field_path(parent: &str, name: &str) -> String {
    const RESERVED: [&str; 4] = ["in", "true", "false", "null"];
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match is_word && !RESERVED.contains(&name) {
        true => format!("{parent}.{name}"),
        false => format!("{parent}[{}]", quoted(name)),
    }
}

/// The path of every field that is not within a list.
pub fn paths(text: &str, parent: &str) -> Vec<String> {
    let Ok(Node::Object(fields)) = Node::parse(text) else { return Vec::new() };
    let each = fields.into_iter().flat_map(|(name, value)| {
        let own = field_path(parent, &name);
        let below = paths(value, &own);
        std::iter::once(own).chain(below)
    });
    each.collect()
}
