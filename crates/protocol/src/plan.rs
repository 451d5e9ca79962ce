//! A plan and its outcome, as the console service and the command line give them.

use crate::views::BrokerName;
use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::ownership::{BundleOwnership, BundleState};
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Preload,
    Move,
    Unload,
    Split,
    Drain,
    Rebalance,
}

crate::views! {
    pub struct OwnershipPlan {
        pub kind: Kind,
        pub title: String,
        pub summary: String,
        /// What could do harm, or keep the plan from its aim.
        pub warnings: Vec<String>,
        pub notes: Vec<String>,
        pub steps: Vec<Step>,
        /// Whether the steps fall short of the aim, as the warnings explain.
        pub falls_short: bool,
        /// The bundles of the namespaces concerned.
        pub before: Vec<BundleOwnership>,
        pub brokers: Vec<Share>,
        /// The broker that a drain empties.
        pub drained: Option<String>,
        /// Deleted namespaces of which the drained broker still lists a bundle.
        pub leftovers: Vec<NamespaceName>,
        /// The bundles that a split leaves.
        pub pieces: Vec<Piece>,
        /// Those that inactive-topic deletion could remove once they are loaded.
        pub endangered: Vec<TopicName>,
        pub way: RunOptions,
        /// The command line that does the same.
        pub command: String,
        /// Why the viewer may not run it.
        pub barred: Option<String>,
        /// What the app posts to run it.
        pub start: serde_json::Value,
    }

    /// How this cluster is to be asked.
    #[derive(Copy, Default)]
    pub struct RunOptions {
        /// It has the routes for bundle lookup.
        pub proposed: bool,
        /// Its load manager hands a bundle over, and ignores `authoritative`.
        pub extensible: bool,
        /// It ignores `destinationBroker`, as releases before 3.0 do.
        pub no_destination: bool,
        /// It does not hash names as core does.
        pub own_assigner: bool,
        pub authoritative: bool,
        pub load_topics: bool,
        /// Every bundle is to be preloaded, wherever Pulsar likes.
        pub whole_namespaces: bool,
        pub pace_ms: u64,
    }

    pub struct Step {
        pub namespace: NamespaceName,
        pub range: BundleRange,
        pub action: Action,
        pub from: Option<String>,
        /// `None` where Pulsar chooses.
        pub to: Option<String>,
        /// `None` if its owner has given no figures.
        pub load: Option<Load>,
        /// It holds `__change_events`, which would take it to any broker unless it is placed first.
        pub first: bool,
    }

    #[serde(tag = "type")]
    pub enum Action {
        Assign,
        /// Only its topics.
        Load,
        Move,
        Unload,
        Split { algorithm: String, points: Vec<u32> },
    }

    /// What a broker carries, before and after.
    pub struct Share {
        pub name: BrokerName,
        pub answered: bool,
        pub bundles: [usize; 2],
        /// Bytes a second.
        pub throughput: Option<[f64; 2]>,
    }

    pub struct Piece {
        pub range: BundleRange,
        pub topics: usize,
        pub load: Option<Load>,
        pub busiest: Vec<(TopicName, Option<Load>)>,
    }

    pub struct Outcome {
        pub complete: bool,
        pub summary: String,
        pub departures: Vec<String>,
        /// As the brokers report them.
        pub bundles: Vec<BundleOwnership>,
    }
}

impl Step {
    pub fn bundle(&self) -> String {
        format!("{} {}", self.namespace, self.range)
    }

    /// Whether clients of the bundle are disconnected.
    pub fn disrupts(&self) -> bool {
        matches!(self.action, Action::Move | Action::Unload)
    }

    pub fn verb(&self) -> &'static str {
        match self.action {
            Action::Assign => "assign",
            Action::Load => "load topics",
            Action::Move => "move",
            Action::Unload => "unload",
            Action::Split { .. } => "split",
        }
    }
}

impl OwnershipPlan {
    /// The most moves of a rebalance, unless more are asked for.
    pub const USUAL_MOVES: usize = 50;

    /// Whether to ask before running it.
    pub fn is_disruptive(&self) -> bool {
        self.kind != Kind::Preload && !self.steps.is_empty()
    }

    /// `before` with every step done.
    pub fn expected(&self) -> Vec<BundleOwnership> {
        let mut steps = BTreeMap::new();
        for step in &self.steps {
            steps.insert((&step.namespace, step.range), step);
        }
        let mut after = Vec::new();
        for bundle in &self.before {
            let Some(step) = steps.get(&(&bundle.namespace, bundle.range)) else {
                after.push(bundle.clone());
                continue;
            };
            let (state, ranges) = match &step.action {
                Action::Unload => (BundleState::Unowned, vec![step.range]),
                Action::Split { points, .. } => (BundleState::Owned, step.range.cut(points)),
                _ => (BundleState::Owned, vec![step.range]),
            };
            let piece =
                |range| BundleOwnership { range, state, owner: step.to.clone(), ..bundle.clone() };
            after.extend(ranges.into_iter().map(piece));
        }
        after
    }
}
