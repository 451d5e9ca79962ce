//! What a series or an event is about.

use pulsarscope_core::internal::functions::FunctionName;
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use pulsarscope_protocol::page::Page;
use pulsarscope_protocol::screen::links;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    Cluster,
    /// By its id.
    Broker(String),
    Bookie(String),
    /// What is replicated to and from that cluster.
    Remote(String),
    Tenant(String),
    Namespace(NamespaceName),
    Bundle(NamespaceName, BundleRange),
    /// With all its partitions.
    Topic(TopicName),
    Subscription(TopicName, String),
    Function(FunctionName),
}

impl Subject {
    pub fn namespace(&self) -> Option<&NamespaceName> {
        match self {
            Self::Namespace(name) | Self::Bundle(name, _) => Some(name),
            Self::Function(function) => Some(&function.namespace),
            _ => self.topic().map(TopicName::namespace),
        }
    }

    pub fn topic(&self) -> Option<&TopicName> {
        match self {
            Self::Topic(topic) | Self::Subscription(topic, _) => Some(topic),
            _ => None,
        }
    }

    pub fn tenant(&self) -> Option<&str> {
        match self {
            Self::Tenant(name) => Some(name),
            _ => self.namespace().map(NamespaceName::tenant),
        }
    }

    /// Its page in the console.
    pub fn link(&self) -> String {
        match self {
            Self::Cluster => links::page(Page::Overview),
            Self::Broker(id) => links::broker(id),
            Self::Bookie(_) => links::brokers_tab("bookies"),
            Self::Remote(name) => links::replication(name),
            Self::Tenant(name) => links::tenant(name),
            Self::Namespace(name) => links::namespace(name),
            Self::Bundle(name, range) => links::bundle(name, *range),
            Self::Topic(topic) => links::topic_tab(topic, "traffic", &[]),
            Self::Subscription(topic, name) => links::subscription(topic, name),
            Self::Function(function) => links::function(function),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |topic: &TopicName| format!("{}/{}", topic.namespace(), topic.local_name());
        match self {
            Self::Cluster => write!(to, "the cluster"),
            Self::Broker(name) | Self::Bookie(name) | Self::Tenant(name) => write!(to, "{name}"),
            Self::Remote(name) => write!(to, "replication to {name}"),
            Self::Namespace(name) => write!(to, "{name}"),
            Self::Bundle(name, range) => write!(to, "{name}/{range}"),
            Self::Topic(topic) => write!(to, "{}", short(topic)),
            Self::Subscription(topic, name) => write!(to, "{name} on {}", short(topic)),
            Self::Function(function) => write!(to, "{}", function.with_kind()),
        }
    }
}
