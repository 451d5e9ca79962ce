//! Offload policies, which Pulsar merges field by field.

use super::BrokerConfig;
use super::settings::Reading;
use super::spec::{Policy, Shape, field, put};
use crate::internal::secrets;
use serde_json::{Map, Value, json};

pub const DRIVER: &str = "managedLedgerOffloadDriver";
pub const THRESHOLD_BYTES: &str = "managedLedgerOffloadThresholdInBytes";
pub const THRESHOLD_SECONDS: &str = "managedLedgerOffloadThresholdInSeconds";
pub const DELETION_LAG: &str = "managedLedgerOffloadDeletionLagInMillis";
const READ_PRIORITY: &str = "managedLedgerOffloadedReadPriority";
const EXTRA: &str = "managedLedgerExtraConfigurations";
const EXTRA_KEY_PREFIX: &str = "managedLedgerOffloadExtraConfig";

/// Fields of the namespace that predate `offload_policies`, and what each stands for.
pub const OLDER_FIELDS: [(&str, &str); 3] = [
    ("offload_threshold", THRESHOLD_BYTES),
    ("offload_threshold_in_seconds", THRESHOLD_SECONDS),
    ("offload_deletion_lag_ms", DELETION_LAG),
];

/// Fields that a broker's configuration file sets under the same name.
const SAME_NAME: [&str; 11] = [
    THRESHOLD_BYTES,
    DELETION_LAG,
    READ_PRIORITY,
    "managedLedgerOffloadBucket",
    "managedLedgerOffloadRegion",
    "managedLedgerOffloadServiceEndpoint",
    "s3ManagedLedgerOffloadBucket",
    "s3ManagedLedgerOffloadRegion",
    "s3ManagedLedgerOffloadServiceEndpoint",
    "gcsManagedLedgerOffloadBucket",
    "fileSystemURI",
];

/// The fields that an operator cares about. The rest tune buffers and threads.
pub fn telling_fields() -> impl Iterator<Item = &'static str> {
    [DRIVER, THRESHOLD_SECONDS, EXTRA].into_iter().chain(SAME_NAME)
}

pub fn is_broker_key(key: &str) -> bool {
    SAME_NAME.contains(&key) || (key.starts_with(EXTRA_KEY_PREFIX) && !secrets::is_secret(key))
}

/// What the broker adds. A setting at its default adds nothing: Pulsar reads this level from the
/// file alone, and a running broker does not say whether a default was written there.
pub fn broker_level(config: &BrokerConfig, policy: &Policy) -> Value {
    let mut level = json!({});
    for setting in policy.broker {
        let value = config.get(setting.key);
        if Some(&value) != setting.read(setting.default).as_ref() && !value.is_null() {
            put(&mut level, setting.field, value);
        }
    }
    let mut extra = Map::new();
    for (key, text) in config.raw().iter().filter(|(_, text)| !text.is_empty()) {
        if let Some(name) = key.strip_prefix(EXTRA_KEY_PREFIX) {
            extra.insert(name.to_owned(), json!(text));
        } else if SAME_NAME.contains(&key.as_str()) {
            let number = text
                .parse::<i64>()
                .ok()
                .filter(|_| [THRESHOLD_BYTES, DELETION_LAG].contains(&key.as_str()));
            put(&mut level, key, number.map_or_else(|| json!(text), Value::from));
        }
    }
    if !extra.is_empty() {
        put(&mut level, EXTRA, Value::Object(extra));
    }
    secrets::redact(&mut level);
    level
}

pub fn with_older_fields(current: Reading, namespace: &Value) -> Reading {
    let mut value = current.value().cloned().unwrap_or_else(|| json!({}));
    for (older, name) in OLDER_FIELDS {
        let given = field(namespace, older);
        let is_set = given.is_number() && (name == DELETION_LAG || *given != -1);
        if is_set && field(&value, name).is_null() {
            put(&mut value, name, given.clone());
        }
    }
    Reading::of(value)
}

/// Fills the gaps in `merged` from a lower level, and says whether a telling field was among them.
pub fn fill(policy: &Policy, merged: &mut Map<String, Value>, lower: &Value) -> bool {
    let mut told = false;
    for (name, value) in
        lower.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
    {
        let before = merged.get(name).cloned();
        let slot = merged.entry(name).or_insert_with(|| value.clone());
        if let (Value::Object(entries), Value::Object(lower_entries)) = (&mut *slot, value) {
            for (key, entry) in lower_entries {
                entries.entry(key).or_insert_with(|| entry.clone());
            }
        }
        let changed = before.as_ref() != Some(slot) && *slot != json!({});
        told |=
            changed && (policy.shape != Shape::Offload || telling_fields().any(|own| own == name));
    }
    told
}

/// Whether a broker's `applied` answer matches a prediction, as far as the prediction can know.
pub fn agrees(
    policy: &Policy,
    predicted: &Value,
    answered: &Value,
    whole_file_known: bool,
) -> bool {
    telling_fields().all(|name| {
        let plain = |value: &Value| {
            Some(field(value, name).clone()).filter(|v| !v.is_null() && *v != "" && *v != json!({}))
        };
        let setting = policy.broker.iter().find(|setting| setting.field == name);
        match (plain(predicted), plain(answered), setting) {
            (None, Some(answer), Some(setting)) => setting.read(setting.default) == Some(answer),
            // A running broker does not show its offloader's keys.
            (None, Some(_), None) => !whole_file_known,
            (predicted, answered, _) => {
                predicted == answered || (name == EXTRA && !whole_file_known)
            }
        }
    })
}

/// The names under which a driver keeps a field too, and which it prefers.
fn drivers_names(name: &str) -> impl Iterator<Item = String> {
    let rest = name
        .strip_prefix("managedLedgerOffload")
        .filter(|rest| ["Bucket", "Region", "ServiceEndpoint"].contains(rest));
    rest.into_iter()
        .flat_map(|rest| ["s3", "gcs"].map(|driver| format!("{driver}ManagedLedgerOffload{rest}")))
}

/// A field of any policy's value, or of an offload policy its twin for one driver.
pub fn own_or_drivers<'a>(value: &'a Value, name: &str) -> &'a Value {
    let mut twins = drivers_names(name).map(|twin| field(value, &twin));
    twins.find(|twin| !twin.is_null()).unwrap_or_else(|| field(value, name))
}

/// Sets a field and its twins, or removes them for null.
pub fn set(value: &mut Value, name: &str, part: &Value) {
    let Value::Object(fields) = value else { return };
    let twins: Vec<String> = drivers_names(name).filter(|twin| fields.contains_key(twin)).collect();
    for name in twins.into_iter().chain([name.to_owned()]) {
        match part {
            Value::Null => fields.remove(&name),
            _ => fields.insert(name, part.clone()),
        };
    }
}
