//! A JSON object from a file that a person may have edited.

use crate::FileError;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

pub struct JsonFile {
    pub fields: Map<String, Value>,
    text: String,
}

impl JsonFile {
    /// Accepts comments and trailing commas. Refuses a key that is given two different values.
    pub fn parse(text: &str) -> Result<Self, FileError> {
        let text = strict(text);
        if text.trim().is_empty() {
            return Err(FileError::new(Some(1), "it is empty"));
        }
        match serde_json::from_str(&text) {
            Ok(Unambiguous(Value::Object(fields))) => Ok(Self { fields, text }),
            Ok(_) => Err(FileError::new(Some(1), "it must hold one JSON object, in { }")),
            Err(error) => {
                let message = error.to_string();
                let cause =
                    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
                let problem = match error.classify() {
                    serde_json::error::Category::Eof => "the JSON ends too early".to_owned(),
                    serde_json::error::Category::Data => cause.to_owned(),
                    _ => format!("not valid JSON at column {}: {cause}", error.column()),
                };
                Err(FileError::new(Some(error.line()), problem))
            }
        }
    }

    pub fn line_of(&self, key: &str) -> Option<usize> {
        let quoted = format!("\"{key}\"");
        self.text.lines().position(|line| line.contains(&quoted)).map(|index| index + 1)
    }
}

/// Blanks out comments, trailing commas and odd spaces, leaving every line where it was.
fn strict(text: &str) -> String {
    let mut kept: Vec<char> = Vec::new();
    let mut chars = text.chars().peekable();
    let (mut in_string, mut last_comma) = (false, None);
    while let Some(c) = chars.next() {
        match (c, chars.peek()) {
            ('\\', _) if in_string => kept.extend([c].into_iter().chain(chars.next())),
            ('"', _) => {
                (in_string, last_comma) = (!in_string, None);
                kept.push(c);
            }
            _ if in_string => kept.push(c),
            ('#', _) | ('/', Some('/')) => while chars.next_if(|next| *next != '\n').is_some() {},
            ('/', Some('*')) => {
                chars.next();
                while let Some(c) =
                    chars.next().filter(|c| *c != '*' || chars.next_if_eq(&'/').is_none())
                {
                    kept.push(if c == '\n' { c } else { ' ' });
                }
            }
            _ if c.is_whitespace() => kept.push(if c == '\n' { c } else { ' ' }),
            _ => {
                if let Some(comma) = last_comma
                    .filter(|_| c == '}' || c == ']')
                    .and_then(|at: usize| kept.get_mut(at))
                {
                    *comma = ' ';
                }
                last_comma = (c == ',').then_some(kept.len());
                kept.push(c);
            }
        }
    }
    kept.into_iter().collect()
}

/// `Value` itself would silently keep the last of two values for one key.
struct Unambiguous(Value);

impl<'de> Deserialize<'de> for Unambiguous {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder).map(Self)
    }
}

struct Builder;

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Unambiguous(item)) = items.next_element()? {
            list.push(item);
        }
        Ok(Value::Array(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((key, Unambiguous(value))) = entries.next_entry::<String, _>()? {
            if fields.get(&key).is_some_and(|earlier| *earlier != value) {
                return Err(de::Error::custom(format!(
                    "`{key}` is given twice, with different values"
                )));
            }
            fields.insert(key, value);
        }
        Ok(Value::Object(fields))
    }
}
