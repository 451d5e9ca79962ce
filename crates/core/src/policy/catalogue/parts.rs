//! What the catalogue's entries are built from.

use crate::internal::http::Method;
use crate::internal::version::Version;
use crate::policy::spec::*;

pub const V2_11: Version = Version(2, 11, 0);
pub const V3_0: Version = Version(3, 0, 0);
pub const V3_3: Version = Version(3, 3, 0);
pub const V4_2: Version = Version(4, 2, 0);
pub const V5_0: Version = Version(5, 0, 0);

/// What an entry does not say otherwise.
pub const USUAL: Policy = Policy {
    key: "",
    title: "",
    group: Group::Keeping,
    shape: Shape::Switch,
    merge: Merge::First,
    topic: None,
    namespace: None,
    broker: &[],
    on_system_topics: SystemRule::Same,
    without_storage: false,
    on_segments: true,
    per_partition: false,
    effect: "",
    off: ("", ""),
};

pub const fn topic(suffix: &'static str) -> TopicRoute {
    TopicRoute {
        read: suffix,
        write: suffix,
        method: Method::Post,
        send: Payload::Body,
        remove: Removal::Delete,
        global: Some(&[]),
        applied: Applied::OneScope,
        unset_reads_false: false,
        scalable: false,
        since: Version::ANY,
    }
}

pub const fn namespace(field: &'static str, suffix: &'static str) -> NamespaceRoute {
    NamespaceRoute {
        field,
        place: Place::Field,
        read: suffix,
        write: suffix,
        method: Method::Post,
        send: Payload::Body,
        remove: Removal::Delete,
        unset: None,
        since: Version::ANY,
    }
}

pub const fn setting(key: &'static str, kind: Kind, default: &'static str) -> Setting {
    let (since, dynamic_since) = (Version::ANY, Version::ANY);
    Setting { key, kind, default, field: "", dynamic: false, since, dynamic_since }
}

impl Setting {
    pub(in crate::policy) const fn fills(self, field: &'static str) -> Self {
        Self { field, ..self }
    }

    pub(in crate::policy) const fn dynamic(self) -> Self {
        Self { dynamic: true, ..self }
    }

    pub(in crate::policy) const fn dynamic_since(self, dynamic_since: Version) -> Self {
        Self { dynamic_since, ..self.dynamic() }
    }

    pub(in crate::policy) const fn since(self, since: Version) -> Self {
        Self { since, ..self }
    }
}
