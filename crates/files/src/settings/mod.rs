//! Settings as code: tenants, namespaces and topics as a YAML file declares them.

pub mod function_config;
mod json_schema;
mod read;
pub mod values;
mod write;
mod yaml;

pub use json_schema::json_schema;
pub use read::MAX_BYTES;

use pulsarscope_core::internal::functions::Kind;
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::internal::policy::{CATALOGUE, Policy};
use pulsarscope_core::policy::Level;
use pulsarscope_core::{NamespaceName, TopicName};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use values::Fields;

pub const VERSION: u32 = 1;
pub const ACTIONS: [&str; 6] = ["produce", "consume", "functions", "sources", "sinks", "packages"];
pub const MAX_BUNDLES: u32 = 4096;
pub const MAX_PARTITIONS: u32 = 100_000;

pub type Names = BTreeSet<String>;
/// By the catalogue's keys.
pub type Policies = BTreeMap<String, Fields>;
pub type Properties = BTreeMap<String, String>;
/// Each role's actions.
pub type Grants = BTreeMap<String, Names>;

/// Throughout, `None` is a key that is not written, and so a kind that is not declared.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Declared {
    pub tenants: BTreeMap<String, Tenant>,
    pub namespaces: BTreeMap<NamespaceName, Namespace>,
    /// The file and line of each namespace, and of each policy by [`origin_key`].
    #[serde(skip)]
    pub origins: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tenant {
    pub admin_roles: Option<Names>,
    pub allowed_clusters: Option<Names>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Namespace {
    /// Only for its creation, since splits change it.
    pub bundles: Option<u32>,
    pub policies: Policies,
    pub properties: Option<Properties>,
    pub grants: Option<Grants>,
    pub topics: Option<BTreeMap<TopicName, Topic>>,
    /// For each kind that is declared, the configurations by name.
    pub functions: BTreeMap<Kind, BTreeMap<String, serde_json::Value>>,
    pub unread: Unread,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Topic {
    pub partitions: u32,
    pub policies: Scopes,
    pub properties: Option<Properties>,
    pub grants: Option<Grants>,
    pub schema: Option<Schema>,
    pub subscriptions: Option<BTreeMap<String, Scopes>>,
    pub unread: Unread,
}

/// The policies of a topic or a subscription.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scopes {
    pub local: Policies,
    pub global: Policies,
}

/// As in pulsar-admin's file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(rename = "schema", default)]
    pub definition: String,
    #[serde(default)]
    pub properties: Properties,
}

/// What an export can fail to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Partitions,
    Policies,
    Properties,
    Grants,
    Schema,
    Subscriptions,
    Topics,
}

impl Part {
    pub const ALL: [Self; 7] = [
        Self::Partitions,
        Self::Policies,
        Self::Properties,
        Self::Grants,
        Self::Schema,
        Self::Subscriptions,
        Self::Topics,
    ];

    pub fn key(self) -> &'static str {
        match self {
            Self::Partitions => "partitions",
            Self::Policies => "policies",
            Self::Properties => "properties",
            Self::Grants => "grants",
            Self::Schema => "schema",
            Self::Subscriptions => "subscriptions",
            Self::Topics => "topics",
        }
    }
}

/// The keys of parts, and of single policies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unread(pub Names);

impl Unread {
    fn keys() -> Vec<&'static str> {
        Part::ALL.into_iter().map(Part::key).chain(pulsarscope_core::policy::keys()).collect()
    }

    pub fn add(&mut self, part: Part) {
        self.0.insert(part.key().to_owned());
    }

    pub fn has(&self, part: Part) -> bool {
        self.0.contains(part.key())
    }

    pub fn has_policy(&self, policy: &Policy) -> bool {
        self.has(Part::Policies) || self.0.contains(policy.key)
    }
}

impl Scopes {
    pub fn is_empty(&self) -> bool {
        self.local.is_empty() && self.global.is_empty()
    }

    pub fn at(&self, level: Level) -> &Policies {
        if level == Level::TopicGlobal { &self.global } else { &self.local }
    }

    pub fn at_mut(&mut self, level: Level) -> &mut Policies {
        if level == Level::TopicGlobal { &mut self.global } else { &mut self.local }
    }
}

impl Topic {
    pub fn policy(&self, slot: &Slot) -> Option<&Fields> {
        let scopes = match &slot.subscription {
            Some(name) => self.subscriptions.as_ref()?.get(name)?,
            None => &self.policies,
        };
        scopes.at(slot.level).get(slot.policy.key)
    }
}

impl Schema {
    /// Pulsar keeps the version of one that parses equal, whatever its properties.
    pub fn is_same(&self, other: &Self) -> bool {
        let parsed = |text: &str| {
            serde_json::from_str(text).unwrap_or_else(|_| serde_json::Value::from(text))
        };
        self.kind == other.kind && parsed(&self.definition) == parsed(&other.definition)
    }
}

/// The policies that can be set at a level, of a subscription if one is named.
pub fn slots(level: Level, subscription: Option<&str>) -> impl Iterator<Item = Slot> {
    let slot = move |policy| Slot { policy, level, subscription: subscription.map(str::to_owned) };
    CATALOGUE.iter().map(slot).filter(|slot| slot.why_absent().is_none())
}

pub fn origin_key(subject: &str, slot: &Slot) -> String {
    let subscription = slot.subscription.as_deref().unwrap_or_default();
    format!("{subject} {subscription} {} {}", slot.level.key(), slot.policy.key)
}
