//! The broker level: from configuration keys to policy values.

use super::spec::{Kind, Policy, Setting, Shape, field, put};
use super::{broker_file, catalogue, offload};
use crate::FileError;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A broker's configuration. A key that it lacks has Pulsar's default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BrokerConfig {
    /// Only what resolution reads, so that no secret is held.
    values: BTreeMap<String, String>,
    from_file: bool,
    remarks: Vec<String>,
}

impl BrokerConfig {
    /// Reads a `broker.conf` or `standalone.conf`, a list of `PULSAR_PREFIX_` variables, or the
    /// saved JSON of `brokers/configuration/runtime`.
    pub fn parse(file: &[u8]) -> Result<Self, FileError> {
        broker_file::parse(file)
    }

    /// From the answer to `GET /admin/v2/brokers/configuration/runtime`.
    pub fn from_runtime(settings: impl IntoIterator<Item = (String, String)>) -> Self {
        let needed = |key: &str| known_setting(key).is_some() || offload::is_broker_key(key);
        Self {
            values: settings.into_iter().filter(|(key, _)| needed(key)).collect(),
            ..Self::default()
        }
    }

    pub(super) fn from_file(values: BTreeMap<String, String>, remarks: Vec<String>) -> Self {
        Self { from_file: true, remarks, ..Self::from_runtime(values) }
    }

    /// The same, with a dynamic override on top.
    #[doc(hidden)]
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.values.insert(key.to_owned(), value.to_owned());
        self
    }

    /// What was odd about the file, though it could be read.
    #[doc(hidden)]
    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }

    pub(super) fn is_from_file(&self) -> bool {
        self.from_file
    }

    #[doc(hidden)]
    pub fn raw(&self) -> &BTreeMap<String, String> {
        &self.values
    }

    /// A setting's typed value, or null for an optional one that is blank.
    #[doc(hidden)]
    pub fn get(&self, key: &str) -> Value {
        let Some(setting) = known_setting(key) else { return Value::Null };
        let given = self.values.get(key).and_then(|text| setting.read(text));
        given.or_else(|| setting.read(setting.default)).unwrap_or_default()
    }

    #[doc(hidden)]
    pub fn is_on(&self, key: &str) -> bool {
        self.get(key) == json!(true)
    }

    /// The broker's default for a policy, in the shape of the topic route.
    #[doc(hidden)]
    pub fn value(&self, policy: &Policy) -> Option<Value> {
        let first = policy.broker.first()?;
        let mut value = match first.field {
            "" => self.get(first.key),
            _ => {
                let filling = policy.broker.iter().filter(|setting| !setting.field.is_empty());
                Value::Object(
                    filling
                        .map(|setting| (setting.field.to_owned(), self.get(setting.key)))
                        .collect(),
                )
            }
        };
        match policy.shape {
            Shape::Offload => return Some(offload::broker_level(self, policy)),
            Shape::SchemaStrategy if value == "UNDEFINED" => value = json!("FULL"),
            Shape::DispatchRate => {
                put(&mut value, "ratePeriodInSecond", json!(1));
                put(&mut value, "relativeToPublishRate", json!(false));
            }
            Shape::SizeQuota | Shape::AgeQuota => {
                let gibibytes =
                    self.get("backlogQuotaDefaultLimitGB").as_f64().filter(|limit| *limit > 0.0);
                let from_gibibytes =
                    gibibytes.map(|limit| json!((limit * f64::from(1 << 30)) as i64));
                let limit = from_gibibytes.unwrap_or_else(|| field(&value, "limitSize").clone());
                put(&mut value, "limitSize", limit.clone());
                put(&mut value, "limit", limit);
            }
            Shape::Inactivity if field(&value, "maxInactiveDurationSeconds").is_null() => {
                let frequency = self.get("brokerDeleteInactiveTopicsFrequencySeconds");
                put(&mut value, "maxInactiveDurationSeconds", frequency);
            }
            Shape::EntryFilters => {
                let names = super::wording::names(field(&value, first.field)).join(",");
                put(&mut value, first.field, json!(names));
            }
            _ => {}
        }
        Some(value)
    }
}

pub(super) fn known_setting(key: &str) -> Option<&'static Setting> {
    catalogue::settings().find(|setting| setting.key == key)
}

impl Setting {
    /// The typed value of a setting's text. `None` if it is blank or does not fit.
    pub fn read(&self, text: &str) -> Option<Value> {
        let text = text.trim();
        let value = match self.kind {
            Kind::List(_) => {
                let items =
                    text.trim_start_matches('[').trim_end_matches(']').split(',').map(str::trim);
                json!(items.filter(|item| !item.is_empty()).collect::<Vec<_>>())
            }
            _ if text.is_empty() => return None,
            Kind::Int | Kind::Long => json!(text.parse::<i64>().ok()?),
            Kind::Float => json!(text.parse::<f64>().ok()?),
            Kind::Flag => json!(text.to_ascii_lowercase().parse::<bool>().ok()?),
            Kind::Text | Kind::Choice(_) => json!(text),
        };
        self.kind.accepts(&value).then_some(value)
    }
}
