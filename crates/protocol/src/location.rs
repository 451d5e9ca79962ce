//! Where a topic lies, as cells and in words.

use crate::screen::{Cell, Tag};
use crate::views::{Location, Place};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::units::plural;
use std::collections::BTreeSet;

const UNCOUNTED: &str = "Asking for their number would give a bundle an owner.";

impl Place {
    /// Its bundle, as a link, and its owner.
    pub fn cells(&self, bundle_link: String) -> [Cell; 2] {
        let state = (self.state != BundleState::Owned).then(|| Tag::state(self.state));
        [
            Cell::link(self.range.to_string(), bundle_link),
            Cell::tags(self.broker.iter().map(Tag::broker).chain(state).collect()),
        ]
    }
}

impl Location {
    /// How the partitions are spread, in words.
    pub fn spread(&self) -> String {
        let bundles: BTreeSet<_> = self.places.iter().map(|place| place.range).collect();
        let brokers: BTreeSet<_> =
            self.places.iter().filter_map(|place| Some(place.broker.as_ref()?.slot)).collect();
        let on = if brokers.is_empty() {
            String::new()
        } else {
            format!(" on {}", plural(brokers.len(), "broker"))
        };
        if let Some(active) = self.segments {
            let sealed = match self.places.len().saturating_sub(active) {
                0 => String::new(),
                some => format!(" and {some} sealed,"),
            };
            let bundles = plural(bundles.len(), "bundle");
            return format!("{}{sealed} in {bundles}{on}.", plural(active, "active segment"));
        }
        let shared = if bundles.len() < self.places.len() {
            " Partitions in one bundle move together, and part only by a split."
        } else {
            ""
        };
        let missing = match self.missing_partitions {
            0 => String::new(),
            1 => " 1 is missing.".to_owned(),
            many => format!(" {many} are missing."),
        };
        let (all, within) = (
            plural(self.partitions, "partition"),
            format!("in {}{on}.{missing}{shared}", plural(bundles.len(), "bundle")),
        );
        match self.partitions {
            _ if !self.exists => "No such topic is known. This is where it would be.".to_owned(),
            0 if self.uncounted => format!(
                "It is partitioned, and no partition is loaded. {UNCOUNTED} This is where the first would be."
            ),
            _ if self.uncounted => format!("Loaded: {all} {within} There may be more. {UNCOUNTED}"),
            0 if self.topic.part_number().is_some() => {
                format!(
                    "It is one {} of {}.",
                    self.topic.part_noun(),
                    self.topic.base().local_name()
                )
            }
            0 => "It is not partitioned.".to_owned(),
            count if count > self.places.len() => {
                format!("The first {} of {all} are {within}", self.places.len())
            }
            _ => format!("{all} {within}"),
        }
    }
}
