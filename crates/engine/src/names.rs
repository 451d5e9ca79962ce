//! What a name or a value that someone typed must be like.

use pulsarscope_core::internal::stats::is_internal_cursor;
use pulsarscope_core::internal::units::count;
use pulsarscope_core::internal::{check_part, secrets};
use std::ops::RangeInclusive;

/// Any text will do, but for the mask of a secret.
pub fn as_typed(text: &str) -> Result<String, String> {
    match text.contains(secrets::MASK) {
        true => Err(format!("{} stands for a secret; type the real value", secrets::MASK)),
        false => Ok(text.to_owned()),
    }
}

/// A name that becomes one segment of a URL.
pub fn segment(name: &str) -> Result<String, String> {
    match name {
        "" => Err("it is empty".to_owned()),
        "." | ".." => Err(format!("`{name}` cannot be a name")),
        _ => as_typed(name),
    }
}

/// The name of a tenant, of a namespace within it, or of an isolation policy.
pub fn part(kind: &str, name: &str) -> Result<String, String> {
    check_part(kind, name).and_then(|()| segment(name))
}

/// A new topic's own name.
pub fn topic(name: &str) -> Result<String, String> {
    match name {
        _ if name.contains('/') => Err("a topic's own name cannot hold a slash".to_owned()),
        _ if name.contains("-partition-") => {
            Err("Pulsar keeps `-partition-` for the names of partitions".to_owned())
        }
        _ => segment(name),
    }
}

pub fn subscription(name: &str) -> Result<String, String> {
    match is_internal_cursor(name) {
        true => Err(format!("Pulsar keeps {name} for itself")),
        false => segment(name),
    }
}

pub fn within(number: Option<u32>, range: &RangeInclusive<u32>) -> Result<u32, String> {
    number.filter(|number| range.contains(number)).ok_or_else(|| {
        format!("give a whole number from {} to {}", count(*range.start()), count(*range.end()))
    })
}

/// The strings of a JSON array.
pub fn strings(array: &serde_json::Value) -> Vec<String> {
    let items = array.as_array().into_iter().flatten();
    items.filter_map(|item| Some(item.as_str()?.to_owned())).collect()
}

/// Whether a JSON array holds just these, in any order.
pub fn holds_just(array: &serde_json::Value, items: &[String]) -> bool {
    let stored = strings(array);
    stored.iter().all(|item| items.contains(item)) && items.iter().all(|item| stored.contains(item))
}
