//! Functions, sources and sinks. Pulsar runs all three alike, so a "function" here is any of them.

mod config;
mod diagnosis;
mod status;

pub use config::{Change, Config, Input};
pub use diagnosis::{Observed, Rates};
pub use status::{Exception, Instance, State, Status};

use crate::NamespaceName;
use serde::{Deserialize, Serialize};

/// The largest jar, NAR or Python file that can be uploaded.
pub const PACKAGE_LIMIT: usize = 200 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Source,
    Function,
    Sink,
}

impl Kind {
    /// In the order in which a message meets them.
    pub const ALL: [Self; 3] = [Self::Source, Self::Function, Self::Sink];

    pub fn key(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Function => "function",
            Self::Sink => "sink",
        }
    }

    /// As in Pulsar's paths and commands.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Source => "sources",
            Self::Function => "functions",
            Self::Sink => "sinks",
        }
    }

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.key() == key)
    }

    /// The name of the part of a request that holds its configuration.
    pub fn config_part(self) -> String {
        format!("{}Config", self.key())
    }

    /// The key of the settings that its own code reads.
    pub fn settings_key(self) -> &'static str {
        if self == Self::Function { "userConfig" } else { "configs" }
    }
}

/// Within a namespace, no two have the same name, whatever their kinds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FunctionName {
    pub namespace: NamespaceName,
    pub name: String,
    pub kind: Kind,
}

impl FunctionName {
    pub fn new(kind: Kind, namespace: &NamespaceName, name: &str) -> Self {
        Self { namespace: namespace.clone(), name: name.to_owned(), kind }
    }

    /// From `tenant/namespace/name`.
    pub fn parse(kind: Kind, whole: &str) -> Result<Self, String> {
        match Vec::from_iter(whole.split('/')).as_slice() {
            [tenant, namespace, name] if !["", ".", ".."].contains(name) => {
                let namespace = format!("{tenant}/{namespace}").parse::<NamespaceName>();
                Ok(Self::new(kind, &namespace.map_err(|error| error.to_string())?, name))
            }
            _ => Err(format!("write the {}'s name as tenant/namespace/name", kind.key())),
        }
    }

    /// Such as `the sink shop/orders/archive`.
    pub fn with_kind(&self) -> String {
        format!("the {} {self}", self.kind.key())
    }
}

impl std::fmt::Display for FunctionName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
