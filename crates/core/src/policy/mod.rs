//! Which value of each policy a broker enforces, and why.
//!
//! Give [`Settings`] what is set at each [`Level`], then ask it to [`explain`](Settings::explain).
//! The answer follows the broker's enforcing code, which often differs from what the admin API's
//! `applied=true` reports.
//!
//! ```
//! use pulsarscope_core::policy::{BrokerConfig, Level, NamespacePolicies, Settings, Source};
//! use serde_json::json;
//!
//! let broker = BrokerConfig::parse(b"ttlDurationDefaultInSeconds=7200\nmaxConsumersPerTopic=40")?;
//! let namespace = NamespacePolicies::parse(br#"{"max_consumers_per_topic": 0}"#)?;
//! let settings = Settings::new("shop/orders/created".parse()?)
//!     .with_broker(broker)
//!     .with_namespace(namespace)
//!     .with_topic_value(Level::TopicGlobal, "message-ttl", json!(600))?;
//!
//! let ttl = settings.explain("message-ttl")?;
//! assert_eq!((ttl.value(), ttl.source()), (Some(&json!(600)), Source::TopicGlobal));
//!
//! let consumers = settings.explain("max-consumers")?;
//! assert_eq!(consumers.source(), Source::Namespace);
//! assert_eq!(consumers.sentence(), "Any number of consumers may connect, as set on the namespace.");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod auto_scale;
mod broker_config;
mod broker_file;
mod findings;
mod json_file;
mod namespace_policies;
mod offload;
mod releases;
mod resolve;

// Most of what these export is reached only through `internal`.
#[allow(missing_docs)]
pub(crate) mod applied;
#[allow(missing_docs)]
pub(crate) mod catalogue;
#[allow(missing_docs)]
pub(crate) mod edit;
#[allow(missing_docs)]
pub(crate) mod explanation;
#[allow(missing_docs)]
pub(crate) mod failover;
pub(crate) mod markdown;
#[allow(missing_docs)]
pub(crate) mod replication;
#[allow(missing_docs)]
pub(crate) mod settings;
#[allow(missing_docs)]
pub(crate) mod shared_limits;
#[allow(missing_docs)]
pub(crate) mod spec;
#[allow(missing_docs)]
pub(crate) mod story;
#[allow(missing_docs)]
pub(crate) mod upgrade;
#[allow(missing_docs)]
pub(crate) mod validate;
#[allow(missing_docs)]
pub(crate) mod wording;

pub use broker_config::BrokerConfig;
pub use explanation::{Explanation, Level, Source};
pub use namespace_policies::NamespacePolicies;
pub use settings::Settings;

/// The key of every policy, such as `message-ttl`.
pub fn keys() -> impl Iterator<Item = &'static str> {
    catalogue::CATALOGUE.iter().map(|policy| policy.key)
}

/// A policy key that does not exist, or a value that does not fit its policy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(pub(crate) String);
