//! Pulsar 5's scalable topics. One is made of segments, each of which takes a range of key hashes.
//! A split or a merge seals its segments, and new ones take over their keys.

use crate::TopicName;
use crate::internal::version::Version;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt;

pub const FIRST_RELEASE: Version = Version(5, 0, 0);

/// Key hashes, with both ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct KeyRange {
    pub start: u16,
    pub end: u16,
}

impl KeyRange {
    pub const ALL: Self = Self { start: 0, end: u16::MAX };
    const HASHES: f64 = 65_536.0;

    /// Of all keys, from 0 to 1.
    pub fn share(self) -> f64 {
        (f64::from(self.end.saturating_sub(self.start)) + 1.0) / Self::HASHES
    }

    /// The share of all keys that comes before it.
    pub fn offset(self) -> f64 {
        f64::from(self.start) / Self::HASHES
    }

    /// `None` if it has only one hash.
    pub fn halves(self) -> Option<[Self; 2]> {
        let middle = (self.start < self.end).then(|| self.start.midpoint(self.end))?;
        Some([Self { end: middle, ..self }, Self { start: middle + 1, ..self }])
    }

    /// `None` unless one begins where the other ends.
    pub fn joined(self, other: Self) -> Option<Self> {
        let (first, second) = (self.min(other), self.max(other));
        (first.end.checked_add(1) == Some(second.start))
            .then_some(Self { end: second.end, ..first })
    }
}

impl fmt::Display for KeyRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}-{:04x}", self.start, self.end)
    }
}

/// Splits `flow/0000-7fff-2` into `flow`, its keys and 2.
pub fn split_segment(local: &str) -> Option<(&str, KeyRange, u32)> {
    let (topic, descriptor) = local.rsplit_once('/')?;
    let mut parts = descriptor.splitn(3, '-');
    let mut hash = || u16::from_str_radix(parts.next()?, 16).ok();
    let keys = KeyRange { start: hash()?, end: hash()? };
    let id = parts.next()?.parse().ok()?;
    (keys.start <= keys.end && !topic.trim().is_empty()).then_some((topic, keys, id))
}

/// Pulsar 5.0 encodes and decodes the names in these routes unevenly. It would create a topic that
/// it cannot find again, or act on another subscription than the one that was named.
pub fn check_plain(kind: &str, name: &str) -> Result<(), String> {
    match name.chars().find(|c| !(c.is_ascii_alphanumeric() || "-._".contains(*c))) {
        Some(c) => Err(format!(
            "Pulsar's routes for scalable topics garble a {kind}'s name with {c:?}; only ASCII letters, digits and - . _ are safe"
        )),
        None => Ok(()),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Segment {
    #[serde(rename = "segmentId")]
    pub id: u32,
    #[serde(rename = "hashRange")]
    pub keys: KeyRange,
    state: String,
    pub parent_ids: Vec<u32>,
    pub child_ids: Vec<u32>,
    /// Each split or merge begins an epoch.
    pub created_at_epoch: u64,
    sealed_at_epoch: i64,
    pub created_at_ms: u64,
    /// The persistent topic or partition that it was, before a migration.
    legacy_topic_name: Option<TopicName>,
}

impl Segment {
    pub fn is_active(&self) -> bool {
        self.state == "ACTIVE"
    }

    /// `active`, `sealed`, or whatever a later release calls it.
    pub fn state(&self) -> String {
        self.state.to_ascii_lowercase()
    }

    pub fn sealed_at_epoch(&self) -> Option<u64> {
        u64::try_from(self.sealed_at_epoch).ok()
    }

    pub fn is_legacy(&self) -> bool {
        self.legacy_topic_name.is_some()
    }

    /// The name under which brokers load it.
    pub fn name(&self, topic: &TopicName) -> TopicName {
        self.legacy_topic_name.clone().unwrap_or_else(|| topic.segment(self.keys, self.id))
    }
}

/// A scalable topic's metadata. Pulsar drops a sealed segment once it is consumed and past retention.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layout {
    pub epoch: u64,
    pub segments: BTreeMap<u32, Segment>,
    #[serde(default)]
    pub auto_scale_policy: Value,
}

impl Layout {
    /// In the order of their keys.
    pub fn active(&self) -> Vec<&Segment> {
        let mut active: Vec<&Segment> =
            self.segments.values().filter(|own| own.is_active()).collect();
        active.sort_by_key(|segment| segment.keys);
        active
    }

    /// The active segment with the keys that follow this one's.
    pub fn next_to(&self, segment: &Segment) -> Option<&Segment> {
        let follows = |other: &&Segment| segment.keys.end.checked_add(1) == Some(other.keys.start);
        self.segments.values().filter(|other| other.is_active()).find(follows)
    }

    /// What began an epoch, such as `3 was split`.
    pub fn event(&self, epoch: u64) -> String {
        let born = || self.segments.values().filter(|own| own.created_at_epoch == epoch);
        let parents = born().next().map_or(&[][..], |first| &first.parent_ids);
        match (parents, born().count()) {
            _ if born().any(Segment::is_legacy) => "migrated".to_owned(),
            _ if epoch == 0 => "created".to_owned(),
            ([first, second], _) => format!("{first} and {second} merged"),
            ([only], 2) => format!("{only} split"),
            ([only], _) => format!("{only} replaced"),
            _ => "changed".to_owned(),
        }
    }
}
