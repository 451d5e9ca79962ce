//! Settings as code: reading a cluster as a file would declare it, comparing the two, and applying.

mod apply;
mod current;
mod differences;
mod effects;
mod export;
mod functions;
mod levels;
mod policy_steps;

pub(crate) use apply::plan;
pub use apply::planned;
pub use differences::{Comparison, Difference, Key, Subject, compare};
pub use effects::{TopicEffect, effects};
pub use export::{Export, Selected, export, renamed};
pub use levels::settings_of;
pub use pulsarscope_files::settings::{Declared, function_config, values};

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Makes a cluster as a file declares it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Apply {
    pub settings: Declared,
    /// Whether to remove what the file lacks.
    pub prune: bool,
    /// Whether reading a topic's settings may give its bundle an owner.
    pub wake: bool,
    /// The ids of the differences to apply. Without it, all.
    pub only: Option<BTreeSet<String>>,
}

impl Apply {
    pub(crate) fn tenants(&self) -> BTreeSet<&str> {
        let of_namespaces = self.settings.namespaces.keys().map(|name| name.tenant());
        self.settings.tenants.keys().map(String::as_str).chain(of_namespaces).collect()
    }

    /// The differences that it removes, with the creation of whatever holds one.
    fn taken<'a>(&self, all: &'a [Difference]) -> Vec<&'a Difference> {
        let is_chosen = |own: &&Difference| {
            own.kept.is_none()
                && (self.prune || !own.is_removal())
                && self.only.as_ref().is_none_or(|only| only.contains(&own.id()))
        };
        let needed =
            BTreeSet::from_iter(all.iter().filter(is_chosen).flat_map(|own| own.subject.path()));
        let is_needed = |own: &Difference| {
            own.is_creation() && own.kept.is_none() && needed.contains(&own.subject.to_string())
        };
        all.iter().filter(|own| is_chosen(own) || is_needed(own)).collect()
    }
}
