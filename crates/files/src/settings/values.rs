//! A policy's value as people write it. Two values with the same effect have the same fields.

use pulsarscope_core::internal::policy::edit::{self, Field, Problem, Slot, Unit};
use pulsarscope_core::internal::policy::{Shape, put, text};
use pulsarscope_core::internal::secrets;
use pulsarscope_core::policy::Level;
use serde_json::Value;
use std::collections::BTreeMap;

/// Texts by the keys of the policy's form. One that has its default is left out.
pub type Fields = BTreeMap<String, String>;

/// The key of the one field of a policy that has no others.
pub const WHOLE: &str = "value";
/// It marks an offload policy that holds a secret.
pub const CREDENTIALS: &str = "credentials";

/// What an offloader needs beyond the fields of the form: each key, Pulsar's name, and its default.
const OFFLOADER: [(&str, &str, &str); 4] = [
    ("read-priority", "managedLedgerOffloadedReadPriority", "tiered-storage-first"),
    ("role", "s3ManagedLedgerOffloadRole", ""),
    ("file-system-uri", "fileSystemURI", ""),
    ("file-system-profile", "fileSystemProfilePath", ""),
];

fn of_offloader(slot: &Slot) -> &'static [(&'static str, &'static str, &'static str)] {
    if slot.policy.shape == Shape::Offload { &OFFLOADER } else { &[] }
}

/// In the order in which they are written.
pub fn keys(slot: &Slot) -> Vec<&'static str> {
    let own = edit::fields(slot.policy, slot.level).into_iter().map(|field| field.key);
    let credentials = (slot.policy.shape == Shape::Offload).then_some(CREDENTIALS);
    own.chain(of_offloader(slot).iter().map(|(key, ..)| *key)).chain(credentials).collect()
}

/// What a field that is left out stands for. `None` where it must be given.
pub fn default(slot: &Slot, key: &str) -> Option<&'static str> {
    Some(match (slot.policy.shape, key) {
        (Shape::DispatchRate | Shape::PublishRate, "messages" | "bytes") => "unlimited",
        (Shape::DispatchRate, "period") | (Shape::DelayedDelivery, "tick") => "1s",
        (Shape::DispatchRate, "relative") => "off",
        (Shape::SubscribeRate, "period") => "30s",
        (Shape::DelayedDelivery, "max-delay") => "unlimited",
        (Shape::Persistence, "mark-delete-rate") => "1.0",
        // Pulsar fills these in.
        (Shape::Offload, "size" | "age") if slot.level == Level::Namespace => "never",
        (shape, _) if shape.keeps_gaps() => "",
        _ => return None,
    })
}

fn shown(field: &Field, value: &Value) -> String {
    let text = field.show(value);
    let lifted = field.words.first().filter(|(_, amount)| *amount == -1);
    match (field.unit, lifted) {
        (Unit::List, _) => {
            let mut names = Vec::from_iter(text.split(", "));
            names.sort_unstable();
            names.dedup();
            names.join(", ")
        }
        // Pulsar takes any negative limit for none.
        (_, Some((word, _))) if text.starts_with('-') => (*word).to_owned(),
        (Unit::Size(_), _) if text.starts_with(|c: char| c.is_ascii_digit()) => {
            text.replace(" bytes", "B").replace(' ', "")
        }
        _ => text,
    }
}

/// `None` for null. They hold no secret.
pub fn fields(slot: &Slot, value: &Value) -> Option<Fields> {
    if value.is_null() {
        return None;
    }
    let (value, mut fields) = (&secrets::masked(value), Fields::new());
    for field in edit::fields(slot.policy, slot.level) {
        let text = shown(&field, value);
        if !text.is_empty() && Some(text.as_str()) != default(slot, field.key) {
            fields.insert(field.key.to_owned(), text);
        }
    }
    for (key, name, default) in of_offloader(slot) {
        let given = Some(text(value, name)).filter(|given| !["", default].contains(given));
        fields.extend(given.map(|given| ((*key).to_owned(), given.to_owned())));
    }
    if slot.policy.shape == Shape::Offload && secrets::has_secret(value) {
        fields.insert(CREDENTIALS.to_owned(), secrets::MASK.to_owned());
    }
    Some(fields)
}

/// Every field of the policy's form, as if it were typed.
pub fn typed(
    slot: &Slot,
    fields: &Fields,
    stored: &Value,
) -> Result<Vec<(String, String)>, Problem> {
    let mut typed = Vec::new();
    for field in edit::fields(slot.policy, slot.level) {
        let missing =
            || Problem { field: field.key, reason: format!("give {}", field.expectation()) };
        let text = match fields.get(field.key) {
            Some(text) if text == secrets::MASK => field.show(stored),
            Some(text) => text.clone(),
            None => default(slot, field.key).ok_or_else(missing)?.to_owned(),
        };
        typed.push((field.key.to_owned(), text));
    }
    Ok(typed)
}

/// In Pulsar's JSON. What `stored` has beyond the fields, such as a secret, stays.
pub fn value(slot: &Slot, fields: &Fields, stored: &Value) -> Result<Value, Problem> {
    let given = |key: &str| fields.get(key).filter(|text| *text != secrets::MASK);
    let typed = typed(slot, fields, stored)?;
    let first = |mut problems: Vec<Problem>| problems.swap_remove(0);
    let mut value = edit::compose(slot, stored, stored, &typed).map_err(first)?;
    edit::without_other_axis(slot.policy, &mut value);
    for (key, name, _) in of_offloader(slot) {
        match (given(key), value.as_object_mut()) {
            (Some(text), _) => put(&mut value, name, text.as_str().into()),
            (None, Some(all)) if !fields.contains_key(*key) => drop(all.remove(*name)),
            (None, _) => {}
        }
    }
    Ok(value)
}

/// Whether they would be read as they are. A value that Pulsar should have refused may not be.
pub fn reads_back(slot: &Slot, written: &Fields, stored: &Value) -> bool {
    let has_comma =
        stored.as_array().into_iter().flatten().any(|name| text(name, "").contains(','));
    let start = if secrets::has_secret(stored) { stored } else { &Value::Null };
    let again = value(slot, written, start).ok().and_then(|value| fields(slot, &value));
    !has_comma && again.as_ref() == Some(written)
}

/// On one line, such as `7d` or `time=7d size=10GiB`.
pub fn words(slot: &Slot, fields: &Fields) -> String {
    let pair = |key: &str| match fields.get(key)? {
        text if key == WHOLE => Some(text.clone()),
        text => Some(format!("{key}={text}")),
    };
    let pairs: Vec<String> = keys(slot).into_iter().filter_map(pair).collect();
    if pairs.is_empty() { "no limit".to_owned() } else { pairs.join(" ") }
}

/// Whether its one field is a list.
pub fn is_list(slot: &Slot) -> bool {
    edit::fields(slot.policy, slot.level).iter().any(|field| field.unit == Unit::List)
}
