//! A value that fits a schema, for someone to edit.

use super::{Schema, Type};
use crate::{calendar, json};

/// Below this, what is optional is left out.
const DEPTH_SHOWN: usize = 4;
/// A schema that requires itself has no value, and a wide one must not fill the page.
const MOST_VALUES: usize = 2000;

impl Schema {
    /// `now` is in milliseconds.
    pub fn example(&self, now: u64) -> String {
        self.example_of(self.root, now as i64, 0, &mut 0)
    }

    fn example_of(&self, kind: usize, now: i64, depth: usize, made: &mut usize) -> String {
        *made += 1;
        if *made > MOST_VALUES || depth > json::MAX_DEPTH {
            return "null".to_owned();
        }
        let is_deep = depth >= DEPTH_SHOWN;
        match self.get(kind) {
            Type::Null => "null".to_owned(),
            Type::Boolean => "false".to_owned(),
            Type::Integer { logical_type, .. } => {
                moment(logical_type, now).unwrap_or("0".to_owned())
            }
            Type::Float | Type::Double => "0.0".to_owned(),
            Type::String => "\"\"".to_owned(),
            Type::Bytes { scale: Some(_), .. } => "0".to_owned(),
            Type::Bytes { size, .. } => {
                format!("\"0x{}\"", "00".repeat(size.unwrap_or(0).min(1024) as usize))
            }
            Type::Enum(symbols) => json::quoted(symbols.first().map_or("", String::as_str)),
            Type::Array(_) if is_deep => "[]".to_owned(),
            Type::Array(item) => format!("[{}]", self.example_of(*item, now, depth + 1, made)),
            Type::Map(_) => "{}".to_owned(),
            Type::Union(branches) => {
                let is_wanted = |own: &&usize| matches!(self.get(**own), Type::Null) == is_deep;
                let branch = branches.iter().find(is_wanted).or(branches.first());
                branch.map_or("null".to_owned(), |own| self.example_of(*own, now, depth, made))
            }
            Type::Record(fields) => {
                let mut value = |kind| self.example_of(kind, now, depth + 1, made);
                json::object(Vec::from_iter(fields.iter().map(|own| (&own.name, value(own.kind)))))
            }
        }
    }
}

/// Today's midnight, so that the example stays the same while it is edited.
fn moment(logical_type: &str, now: i64) -> Option<String> {
    let today = calendar::show("date", now / 86_400_000)?;
    let texts = [
        today.clone(),
        format!("{today}T00:00:00Z"),
        format!("{today}T00:00:00"),
        "00:00:00".to_owned(),
    ];
    let number = texts.iter().find_map(|text| calendar::parse(logical_type, text))?;
    calendar::show(logical_type, number).map(|own| json::quoted(&own))
}
