//! The place where one value is kept, and the settings as they would be with another value there.

use crate::policy::replication::{self, Enforcer};
use crate::policy::settings::Reading;
use crate::policy::spec::{Merge, Place, Policy, Removal, Setting, field};
use crate::policy::{Explanation, Level, Settings, wording};
use serde_json::Value;

/// A value here is in the JSON of Pulsar's route, or null for "inherit". At the broker level it
/// is the dynamic overrides, as an object of key and text.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub policy: &'static Policy,
    pub level: Level,
    /// For the one policy that is kept by subscription.
    pub subscription: Option<String>,
}

impl Slot {
    pub fn is_by_subscription(&self) -> bool {
        matches!(self.policy.merge, Merge::Subscription(_))
    }

    pub fn dynamic_settings(&self) -> impl Iterator<Item = &'static Setting> + use<> {
        let names = self.policy.shape.fields();
        let fills = move |setting: &&Setting| names.iter().any(|(name, _)| *name == setting.field);
        self.policy.broker.iter().filter(|setting| setting.dynamic).filter(fills)
    }

    /// Why no broker lets the policy be set here.
    pub fn why_absent(&self) -> Option<String> {
        let (policy, key) = (self.policy, self.policy.key);
        let keys: Vec<&str> = policy.broker.iter().map(|setting| setting.key).collect();
        Some(match self.level {
            Level::TopicLocal | Level::TopicGlobal if policy.topic.is_none() => {
                format!("a topic cannot set `{key}`; its namespace can")
            }
            Level::TopicGlobal if !policy.has_global() => {
                format!("`{key}` has no global value")
            }
            Level::Namespace if policy.namespace.is_none() => {
                format!("a namespace cannot set `{key}`")
            }
            Level::Broker if keys.is_empty() => format!("the broker has no default for `{key}`"),
            Level::Broker if key == replication::KEY => format!(
                "the broker level of `{key}` is not dynamic: start pulsarscope with --{key}, or a broker that has the policy with {}",
                keys.concat()
            ),
            Level::Broker if self.dynamic_settings().next().is_none() => format!(
                "the broker's default for `{key}` is not dynamic: change {} in broker.conf and restart",
                keys.join(", ")
            ),
            _ if self.is_by_subscription() && self.subscription.is_none() => {
                format!("`{key}` needs a subscription's name")
            }
            _ if !self.is_by_subscription() && self.subscription.is_some() => {
                format!("`{key}` is not kept by subscription")
            }
            _ => return None,
        })
    }

    /// Why these brokers do not let the policy be set here: they are too old, or have the level
    /// switched off.
    pub fn why_unavailable(&self, settings: &Settings) -> Option<String> {
        if let Some(Reading::Absent(why)) = settings.reading(self.policy, self.level) {
            return Some(why);
        }
        let setting = self.dynamic_settings().next().filter(|_| self.level == Level::Broker)?;
        let why = settings.needs("changing this while brokers run", setting.dynamic_since)?;
        let keys: Vec<&str> = self.dynamic_settings().map(|setting| setting.key).collect();
        Some(format!("{why}: change {} in broker.conf and restart", keys.join(", ")))
    }

    pub fn is_removable(&self) -> bool {
        let removal = match (self.level, self.policy.namespace) {
            (Level::Broker, _) => Removal::Delete,
            (Level::Namespace, Some(route)) => route.remove,
            _ => self.policy.topic.map_or(Removal::Impossible, |route| route.remove),
        };
        removal != Removal::Impossible
    }

    /// Whether the value is kept in the namespace's properties.
    pub fn is_property(&self, settings: &Settings) -> bool {
        self.policy.key == replication::KEY && settings.enforcer != Enforcer::Broker
    }

    /// The overrides that make the broker's default `value`, given the present ones.
    pub fn overrides(&self, stored: &Value, running: &Value, value: &Value) -> Value {
        let mut overrides = stored.as_object().cloned().unwrap_or_default();
        for setting in self.dynamic_settings() {
            let wanted = field(value, setting.field);
            let text = match wanted {
                _ if wanted == field(running, setting.field) => continue,
                Value::Array(_) => wording::names(wanted).join(","),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            overrides.insert(setting.key.to_owned(), text.into());
        }
        if overrides.is_empty() { Value::Null } else { overrides.into() }
    }

    pub fn explain(&self, settings: &Settings) -> Explanation {
        settings.explain_one(self.policy, self.subscription.as_deref())
    }

    /// The settings once `value` has replaced `stored`.
    pub fn changed(&self, settings: &Settings, stored: &Value, value: &Value) -> Settings {
        let mut changed = settings.clone();
        let reading = Reading::of(value.clone());
        match (self.level, &self.subscription) {
            (Level::Broker, _) => {
                // What Pulsar filled in would otherwise pass for the namespace's own.
                let is_unset =
                    settings.reading(self.policy, Level::Namespace) == Some(Reading::Unset);
                if self.policy.is_kept_in(Place::FilledByBroker) && is_unset {
                    changed.namespace =
                        changed.namespace.map(|own| own.with(self.policy, "", None));
                }
                for setting in self.dynamic_settings() {
                    changed.broker =
                        match (field(value, setting.key).as_str(), stored.get(setting.key)) {
                            (Some(text), _) => {
                                changed.broker.map(|broker| broker.with(setting.key, text))
                            }
                            (None, Some(_)) => Err(FROM_FILE.to_owned()),
                            (None, None) => changed.broker,
                        };
                }
            }
            _ if self.is_property(settings) => {
                let key = replication::property(
                    settings.subject.topic().filter(|_| self.level.is_topic()),
                );
                let text = value.as_bool().map(|on| on.to_string().into());
                changed.namespace =
                    changed.namespace.map(|policies| policies.with_entry("properties", &key, text));
            }
            (Level::Namespace, _) => {
                let cluster = settings.cluster.as_deref().unwrap_or_default();
                let value = reading.value().cloned();
                changed.namespace =
                    changed.namespace.map(|policies| policies.with(self.policy, cluster, value));
            }
            (level, Some(name)) => {
                let [local, global] = changed.topic.subscriptions.entry(name.clone()).or_default();
                *(if level == Level::TopicLocal { local } else { global }) = reading;
            }
            (level, None) => drop(changed.topic.values.insert((self.policy.key, level), reading)),
        }
        changed
    }

    /// A value here in human units.
    pub fn describe(&self, value: &Value) -> String {
        match value {
            Value::Null if self.level == Level::Broker => "no override".to_owned(),
            Value::Null => "not set".to_owned(),
            Value::Object(overrides) if self.level == Level::Broker => {
                let pair = |(key, text): (&String, &Value)| {
                    format!("{key}={}", text.as_str().unwrap_or_default())
                };
                overrides.iter().map(pair).collect::<Vec<_>>().join(", ")
            }
            _ if self.policy.shape.check(value).is_err() => value.to_string(),
            _ => wording::literal(self.policy, value)
                .unwrap_or_else(|| wording::describe(self.policy, value)),
        }
    }
}

pub(super) const FROM_FILE: &str =
    "Pulsar does not show the value in broker.conf while it is overridden";
