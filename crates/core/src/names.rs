//! Namespace and topic names, read by Pulsar's own rules.

use crate::internal::scalable::{KeyRange, split_segment};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

const PARTITION_MARK: &str = "-partition-";

/// A namespace, topic or bundle name that Pulsar would not accept.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{input}` is not a {kind}: {problem}")]
pub struct NameError {
    input: String,
    kind: &'static str,
    problem: String,
}

impl NameError {
    pub(crate) fn new(kind: &'static str, input: &str, problem: impl Into<String>) -> Self {
        Self { input: input.to_owned(), kind, problem: problem.into() }
    }
}

/// Checks a tenant, cluster or namespace part, which Pulsar limits to `[-=:.\w]`.
pub fn check_part(what: &str, part: &str) -> Result<(), String> {
    let allowed = |c: &char| c.is_ascii_alphanumeric() || "-=:._".contains(*c);
    match part.chars().find(|c| !allowed(c)) {
        Some(c) => Err(format!(
            "the {what} contains {c:?}, but only ASCII letters, digits and - = : . _ are allowed"
        )),
        None if part.is_empty() => Err(format!("the {what} is empty")),
        None => Ok(()),
    }
}

/// `tenant/namespace`, or the older (v1) `tenant/cluster/namespace`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct NamespaceName(String);

impl NamespaceName {
    fn checked(name: &str) -> Result<Self, String> {
        let parts: Vec<&str> = name.split('/').collect();
        let labels: &[&str] = match parts.len() {
            2 => &["tenant", "namespace"],
            3 => &["tenant", "cluster", "namespace"],
            _ => return Err("write it as tenant/namespace".to_owned()),
        };
        labels.iter().zip(parts).try_for_each(|(label, part)| check_part(label, part))?;
        Ok(Self(name.to_owned()))
    }

    /// The whole name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first part of the name.
    pub fn tenant(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    /// Whether Pulsar keeps this namespace for itself.
    pub fn is_system(&self) -> bool {
        self.0 == "pulsar/system" || self.is_heartbeat()
    }

    #[doc(hidden)]
    pub fn is_v1(&self) -> bool {
        self.0.matches('/').count() == 2
    }

    /// The topic that carries the policies of the namespace's topics.
    #[doc(hidden)]
    pub fn policy_events(&self) -> TopicName {
        TopicName::from_parts(true, self, "__change_events")
    }

    /// A namespace named after a broker, which that broker always owns.
    #[doc(hidden)]
    pub fn is_heartbeat(&self) -> bool {
        let ends_in_port =
            self.0.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        ends_in_port && matches!(self.tenant(), "pulsar" | "sla-monitor")
    }
}

impl FromStr for NamespaceName {
    type Err = NameError;

    fn from_str(name: &str) -> Result<Self, NameError> {
        Self::checked(name).map_err(|problem| NameError::new("namespace name", name, problem))
    }
}

impl TryFrom<String> for NamespaceName {
    type Error = NameError;

    fn try_from(name: String) -> Result<Self, NameError> {
        name.parse()
    }
}

impl fmt::Display for NamespaceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A topic, or one partition of it.
///
/// Like Pulsar, it reads `orders` as `persistent://public/default/orders`, and `shop/eu/orders`
/// as `persistent://shop/eu/orders`. It displays as the full name. A scalable topic of Pulsar 5 is
/// `topic://shop/eu/orders`, and one of its segments `segment://shop/eu/orders/0000-7fff-0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TopicName {
    namespace: NamespaceName,
    local: String,
    domain: Domain,
}

/// What a full name begins with. Names sort by it last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Domain {
    /// Its messages are not stored.
    NonPersistent,
    /// The usual kind.
    Persistent,
    /// A topic of segments.
    Scalable,
    /// One of those.
    Segment,
}

impl Domain {
    const ALL: [Self; 4] = [Self::Persistent, Self::NonPersistent, Self::Scalable, Self::Segment];

    /// As it is written before `://`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Persistent => "persistent",
            Self::NonPersistent => "non-persistent",
            Self::Scalable => "topic",
            Self::Segment => "segment",
        }
    }

    /// `None` for a kind of topic that this release does not know.
    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|domain| domain.key() == key)
    }
}

impl TopicName {
    /// For a local name that came from a broker, and so needs no check.
    #[doc(hidden)]
    pub fn from_parts(
        persistent: bool,
        namespace: &NamespaceName,
        local: impl Into<String>,
    ) -> Self {
        let domain = if persistent { Domain::Persistent } else { Domain::NonPersistent };
        Self::in_domain(domain, namespace, local)
    }

    #[doc(hidden)]
    pub fn in_domain(domain: Domain, namespace: &NamespaceName, local: impl Into<String>) -> Self {
        Self { namespace: namespace.clone(), local: local.into(), domain }
    }

    fn checked(name: &str) -> Result<Self, String> {
        const FORMS: &str =
            "write it as topic, tenant/namespace/topic or persistent://tenant/namespace/topic";
        let (domain, path) = match name.split_once("://") {
            Some((domain, path)) => {
                let unknown = || {
                    format!(
                        "it begins with `{domain}://`, not persistent:// or non-persistent://, nor Pulsar 5's topic://"
                    )
                };
                (Domain::parse(domain).ok_or_else(unknown)?, path.to_owned())
            }
            None => match name.matches('/').count() {
                0 => (Domain::Persistent, format!("public/default/{name}")),
                2 => (Domain::Persistent, name.to_owned()),
                _ => return Err(FORMS.to_owned()),
            },
        };
        // A third slash makes it a v1 name, whose local part may hold further slashes.
        let slashes = if domain < Domain::Scalable { 3 } else { 2 };
        let (split, _) = path.match_indices('/').take(slashes).skip(1).last().ok_or(FORMS)?;
        let (namespace, local) = path.split_at(split);
        let local = local.strip_prefix('/').unwrap_or(local);
        if local.trim().is_empty() {
            return Err("the topic's own name is blank".to_owned());
        }
        let name = Self::in_domain(domain, &NamespaceName::checked(namespace)?, local);
        match domain {
            Domain::Segment => split_segment(local)
                .map(|(_, keys, id)| name.segment(keys, id))
                .ok_or_else(|| "a segment's name ends like orders/0000-7fff-0".to_owned()),
            _ => Ok(name),
        }
    }

    /// The namespace that holds the topic.
    pub fn namespace(&self) -> &NamespaceName {
        &self.namespace
    }

    /// The name within the namespace, with any partition suffix.
    pub fn local_name(&self) -> &str {
        &self.local
    }

    /// Whether messages are stored.
    pub fn is_persistent(&self) -> bool {
        self.domain != Domain::NonPersistent
    }

    /// Whether it is a scalable topic, or a segment of one.
    pub fn is_scalable(&self) -> bool {
        matches!(self.domain, Domain::Scalable | Domain::Segment)
    }

    /// The domain of its topic, which for a segment is not its own.
    #[doc(hidden)]
    pub fn kind(&self) -> Domain {
        self.domain.min(Domain::Scalable)
    }

    #[doc(hidden)]
    pub fn domain(&self) -> &'static str {
        self.domain.key()
    }

    /// Its topic's local name, and which partition or segment it is.
    #[doc(hidden)]
    pub fn split(&self) -> (&str, Option<u32>) {
        match self.domain {
            Domain::Scalable => (&self.local, None),
            Domain::Segment => split_segment(&self.local)
                .map_or((&self.local, None), |(topic, _, id)| (topic, Some(id))),
            _ => split_partition(&self.local),
        }
    }

    /// A partition's index, or a segment's id.
    #[doc(hidden)]
    pub fn part_number(&self) -> Option<u32> {
        self.split().1
    }

    /// What its topic's parts are called.
    #[doc(hidden)]
    pub fn part_noun(&self) -> &'static str {
        if self.is_scalable() { "segment" } else { "partition" }
    }

    /// One segment of this scalable topic.
    #[doc(hidden)]
    pub fn segment(&self, keys: KeyRange, id: u32) -> Self {
        Self::in_domain(Domain::Segment, &self.namespace, format!("{}/{keys}-{id}", self.split().0))
    }

    /// Which partition this is, if the name ends in `-partition-N`.
    pub fn partition_index(&self) -> Option<u32> {
        self.part_number().filter(|_| !self.is_scalable())
    }

    /// The topic that this partition or segment belongs to, or the same name if it is neither.
    pub fn base(&self) -> Self {
        self.beside(self.split().0.to_owned())
    }

    /// One partition of this topic.
    pub fn partition(&self, index: u32) -> Self {
        let local = format!("{}{PARTITION_MARK}{index}", self.split().0);
        self.beside(local)
    }

    fn beside(&self, local: String) -> Self {
        Self { namespace: self.namespace.clone(), local, domain: self.kind() }
    }

    /// Whether Pulsar keeps this topic for itself, and so exempts it from many policies.
    pub fn is_system(&self) -> bool {
        self.namespace.is_system() || is_internal_topic(self.split().0)
    }
}

/// Whether a local name, without partition suffix, is that of an event or transaction topic.
pub fn is_internal_topic(base: &str) -> bool {
    base.ends_with("__transaction_pending_ack")
        || matches!(
            base,
            "__change_events"
                | "__transaction_buffer_snapshot"
                | "__transaction_buffer_snapshot_segments"
                | "__transaction_buffer_snapshot_indexes"
        )
}

/// Splits `orders-partition-3` into `orders` and 3. To Pulsar, `-partition-03` is no partition.
pub fn split_partition(local: &str) -> (&str, Option<u32>) {
    let before = local.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = local.get(before.len()..).unwrap_or_default();
    let canonical = digits == "0" || !digits.starts_with('0');
    match (before.strip_suffix(PARTITION_MARK), digits.parse::<i32>()) {
        (Some(base), Ok(index)) if canonical && !base.is_empty() => {
            (base, u32::try_from(index).ok())
        }
        _ => (local, None),
    }
}

impl FromStr for TopicName {
    type Err = NameError;

    fn from_str(name: &str) -> Result<Self, NameError> {
        Self::checked(name).map_err(|problem| NameError::new("topic name", name, problem))
    }
}

impl TryFrom<String> for TopicName {
    type Error = NameError;

    fn try_from(name: String) -> Result<Self, NameError> {
        name.parse()
    }
}

impl From<TopicName> for String {
    fn from(name: TopicName) -> Self {
        name.to_string()
    }
}

impl fmt::Display for TopicName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}/{}", self.domain(), self.namespace, self.local)
    }
}
