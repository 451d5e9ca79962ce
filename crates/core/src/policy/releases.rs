//! What an older Pulsar lacks: a policy, one of its levels, or one of its fields.

use super::spec::{Policy, Setting};
use super::{Level, Settings};
use crate::internal::version::Version;

impl Policy {
    /// The first release in which a level can hold this policy. `None` if it has no such level.
    fn first_release_at(&self, level: Level) -> Option<Version> {
        match level {
            Level::TopicLocal => Some(self.topic.since),
            Level::TopicGlobal => Some(*self.topic.global?.first().unwrap_or(&self.topic.since)),
            Level::Namespace => Some(self.namespace?.since),
            Level::Broker => Some(self.broker.first()?.since),
        }
    }

    /// The first release that has the policy at any level.
    pub fn first_release(&self) -> Version {
        let levels = Level::ALL.into_iter().filter_map(|level| self.first_release_at(level));
        levels.min().unwrap_or(Version::ANY)
    }
}

/// A broker whose version is not known is taken to have everything.
impl Settings {
    #[doc(hidden)]
    pub fn predates(&self, release: Version) -> bool {
        self.version.is_some_and(|version| version < release)
    }

    /// A clause about `what`, if the broker is older than the release that brought it.
    #[doc(hidden)]
    pub fn needs(&self, what: &str, release: Version) -> Option<String> {
        let version = self.version.filter(|version| *version < release)?;
        Some(format!("{what} needs Pulsar {}, and this broker runs {version}", release.short()))
    }

    pub(super) fn lacks_policy(&self, policy: &Policy) -> Option<String> {
        self.needs("this policy", policy.first_release())
    }

    pub(super) fn lacks_level(&self, policy: &Policy, level: Level) -> Option<String> {
        let release = policy.first_release_at(level)?;
        let what = match level {
            _ if release == policy.first_release() => "this policy",
            Level::TopicLocal => "setting this on a topic",
            Level::TopicGlobal => "a global value of this policy",
            Level::Namespace => "setting this on a namespace",
            Level::Broker => "a broker's default for this policy",
        };
        self.needs(what, release)
    }

    /// The settings whose fields this broker's values do not have.
    #[doc(hidden)]
    pub fn lacking_fields(&self, policy: &Policy) -> Vec<&'static Setting> {
        let lacking =
            |setting: &&Setting| !setting.field.is_empty() && self.predates(setting.since);
        policy.broker.iter().filter(lacking).collect()
    }
}
