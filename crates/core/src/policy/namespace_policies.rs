//! The namespace level: from the namespace's policies document to policy values.

use super::catalogue::CATALOGUE;
use super::json_file::JsonFile;
use super::offload;
use super::settings::Reading;
use super::spec::{Place, Policy, Shape, field, put, text};
use crate::FileError;
use crate::internal::{self, secrets};
use serde_json::{Value, json};

/// A namespace's policies, as `GET /admin/v2/namespaces/{tenant}/{namespace}` or
/// `pulsar-admin namespaces policies` gives them. Secrets in them are masked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NamespacePolicies(Value);

impl NamespacePolicies {
    /// Reads the JSON from a file's bytes, and checks each policy's shape.
    pub fn parse(file: &[u8]) -> Result<Self, FileError> {
        let file = JsonFile::parse(&internal::text::decode(file)?)?;
        let mut recognised = file.fields.is_empty()
            || ["bundles", OLDER_STRATEGY].iter().any(|name| file.fields.contains_key(*name));
        for (name, shape, by_key) in known_fields() {
            let Some(value) = file.fields.get(name) else { continue };
            recognised = true;
            let checked = match value {
                Value::Null => Ok(()),
                Value::Object(entries) if by_key => {
                    entries.values().try_for_each(|entry| shape.check(entry))
                }
                _ if by_key => Err(format!("must be an object, not {value}")),
                _ => shape.check(value),
            };
            checked.map_err(|problem| {
                FileError::new(file.line_of(name), format!("`{name}` {problem}"))
            })?;
        }
        if !recognised {
            let problem = match file.fields.get("reason") {
                Some(reason) => {
                    format!("it is an error from Pulsar, not a namespace's policies: {reason}")
                }
                None => "it has no field of a namespace's policies, such as `retention_policies`"
                    .to_owned(),
            };
            return Err(FileError::new(Some(1), problem));
        }
        Ok(Self::from_json(Value::Object(file.fields)))
    }

    /// From JSON that a broker sent.
    pub fn from_json(mut document: Value) -> Self {
        secrets::redact(&mut document);
        Self(document)
    }

    /// For what must keep the secrets: a write, and the simulator.
    #[doc(hidden)]
    pub fn unmasked(document: Value) -> Self {
        Self(document)
    }

    #[doc(hidden)]
    pub fn field(&self, name: &str) -> &Value {
        field(&self.0, name)
    }

    #[doc(hidden)]
    pub fn into_json(self) -> Value {
        self.0
    }

    /// The same after Pulsar has stored a policy's value, or removed it.
    #[doc(hidden)]
    pub fn with(mut self, policy: &Policy, cluster: &str, value: Option<Value>) -> Self {
        let Some(route) = policy.namespace else { return self };
        match route.place {
            Place::Field | Place::FilledByBroker => {
                store(&mut self.0, route.field, value);
                self
            }
            // Without the field, it would count as not read.
            Place::Local => {
                put(&mut self.0, route.field, value.unwrap_or_default());
                self
            }
            Place::Entry(key) => self.with_entry(route.field, key, value),
            Place::ByCluster => self.with_entry(route.field, cluster, value),
            Place::ByClusterOr(older) => self.with_entry(older, cluster, value.clone()).with_entry(
                route.field,
                cluster,
                value,
            ),
        }
    }

    /// The same with one entry of a map set or removed.
    #[doc(hidden)]
    pub fn with_entry(mut self, name: &str, key: &str, value: Option<Value>) -> Self {
        let mut entries =
            self.0.get(name).filter(|map| map.is_object()).cloned().unwrap_or_else(|| json!({}));
        store(&mut entries, key, value);
        put(&mut self.0, name, entries);
        self
    }

    /// What the policy's own route wrote, or null.
    #[doc(hidden)]
    pub fn stored(&self, policy: &Policy, cluster: Option<&str>) -> Value {
        let reading = match policy.shape {
            Shape::SchemaStrategy => {
                Reading::of(self.field("schema_compatibility_strategy").clone())
            }
            Shape::Offload => self.current(policy, cluster),
            _ => self.reading(policy, cluster),
        };
        reading.value().cloned().unwrap_or_default()
    }

    /// The value that topics inherit, with older fields taken into account.
    #[doc(hidden)]
    pub fn reading(&self, policy: &Policy, cluster: Option<&str>) -> Reading {
        match (
            self.current(policy, cluster),
            policy.namespace.map(|route| route.place),
            policy.shape,
        ) {
            (Reading::Unset, Some(Place::ByClusterOr(older)), _) => {
                self.for_cluster(older, cluster)
            }
            (current, _, Shape::Offload) => offload::with_older_fields(current, &self.0),
            (current, ..) => current,
        }
    }

    /// The value without the older fields that only enforcement consults.
    pub(super) fn current(&self, policy: &Policy, cluster: Option<&str>) -> Reading {
        let Some(route) = policy.namespace else { return Reading::Unset };
        let mut value = match route.place {
            Place::Local if self.0.get(route.field).is_none() => {
                let why = "Pulsar keeps it apart from the namespace's other policies";
                return Reading::Unreadable(why.to_owned());
            }
            Place::Field | Place::FilledByBroker | Place::Local => self.field(route.field).clone(),
            Place::Entry(key) => field(self.field(route.field), key).clone(),
            Place::ByCluster | Place::ByClusterOr(_) => {
                return self.for_cluster(route.field, cluster);
            }
        };
        match policy.shape {
            Shape::SchemaStrategy if value.is_null() || value == "UNDEFINED" => {
                value = strategy_from_older_name(text(&self.0, OLDER_STRATEGY));
            }
            // Before 2.8 the size was called `limit`.
            Shape::SizeQuota if field(&value, "limitSize").is_null() => {
                let limit = field(&value, "limit").clone();
                put(&mut value, "limitSize", limit);
            }
            _ if route.unset.is_some() && value == policy.unset() => value = Value::Null,
            _ => {}
        }
        Reading::of(value)
    }

    fn for_cluster(&self, name: &str, cluster: Option<&str>) -> Reading {
        let Some(entries) = self.field(name).as_object().filter(|entries| !entries.is_empty())
        else {
            return Reading::Unset;
        };
        let clusters = self.field("replication_clusters").as_array().map_or(&[][..], Vec::as_slice);
        let only_cluster = match clusters {
            [only] => only.as_str(),
            [] if entries.len() == 1 => entries.keys().next().map(String::as_str),
            _ => None,
        };
        match cluster.or(only_cluster) {
            Some(cluster) => Reading::of(entries.get(cluster).cloned().unwrap_or_default()),
            None => Reading::Unreadable(
                "the namespace keeps this by cluster, and this cluster's name is not known; give it with --cluster".to_owned(),
            ),
        }
    }
}

fn store(object: &mut Value, name: &str, value: Option<Value>) {
    match (object.as_object_mut(), value) {
        (Some(fields), Some(value)) => drop(fields.insert(name.to_owned(), value)),
        (Some(fields), None) => drop(fields.remove(name)),
        (None, _) => {}
    }
}

const OLDER_STRATEGY: &str = "schema_auto_update_compatibility_strategy";

/// Each field's name and shape, and whether it is a map of such values.
fn known_fields() -> Vec<(&'static str, Shape, bool)> {
    let mut fields: Vec<_> =
        offload::OLDER_FIELDS.iter().map(|(name, _)| (*name, Shape::Bytes, false)).collect();
    for policy in CATALOGUE {
        let Some(route) = policy.namespace else { continue };
        let by_key =
            matches!(route.place, Place::ByCluster | Place::ByClusterOr(_) | Place::Entry(_));
        fields.push((route.field, policy.shape, by_key));
        if let Place::ByClusterOr(older) = route.place {
            fields.push((older, policy.shape, true));
        }
    }
    fields
}

/// `BackwardTransitive` as `BACKWARD_TRANSITIVE`.
fn strategy_from_older_name(name: &str) -> Value {
    match name {
        "" => Value::Null,
        "AutoUpdateDisabled" => json!("ALWAYS_INCOMPATIBLE"),
        _ => json!(
            name.replace("Transitive", "_Transitive")
                .replace("Compatible", "_Compatible")
                .to_ascii_uppercase()
        ),
    }
}
