//! The console service's answers, as JSON under `/api/v1`.

use pulsarscope_core::internal::balance::Balance;
use pulsarscope_core::internal::colour::Colour;
use pulsarscope_core::internal::coverage::Coverage;
use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::{BundleRange, NamespaceName, TopicName};
use serde::{Deserialize, Serialize};

/// Gives each item the traits that sending it needs.
#[macro_export]
macro_rules! views {
    ($($item:item)*) => {
        $(
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            #[serde(rename_all = "camelCase")]
            $item
        )*
    };
}

views! {
    /// Every answer says how fresh and how complete it is.
    pub struct Answer<T> {
        pub status: Status,
        pub data: T,
    }

    #[derive(Copy, Default)]
    pub struct Session {
        pub read_only: bool,
        pub demo: bool,
    }

    /// Who is looking, and at what.
    #[derive(Default)]
    pub struct Viewer {
        /// `None` where there is no sign-in.
        pub name: Option<String>,
        /// In words, such as `operator of shop`.
        pub role: String,
        /// The gateway's name for this cluster, and for all that the viewer may open.
        pub cluster: String,
        pub clusters: Vec<String>,
        pub colour: Option<Colour>,
        /// When the snapshot was taken, if it is one.
        pub snapshot: Option<String>,
    }

    #[derive(Default)]
    pub struct Status {
        pub session: Session,
        pub viewer: Viewer,
        pub cluster: Option<String>,
        pub version: Option<String>,
        pub brokers: usize,
        pub brokers_answered: usize,
        /// `None` if nothing has been read yet.
        pub age_ms: Option<u64>,
        /// How old the oldest broker's figures are at most.
        pub figures_age_ms: Option<u64>,
        /// Whether a newer report than that should have been taken by now.
        pub figures_are_late: bool,
        /// Why the cluster cannot be read at all. Any data is from before.
        pub failure: Option<String>,
        pub gaps: Vec<Gap>,
        /// The token may not list tenants, so it must be told which to show.
        pub needs_tenant: bool,
        /// The running jobs that the viewer may see, or else one that has just ended.
        pub jobs: Vec<crate::jobs::JobSummary>,
        /// Whether the cluster has a functions worker.
        #[serde(default)]
        pub has_worker: bool,
        /// For the navigation. Empty too while nobody looks for problems.
        #[serde(default)]
        pub problems: Vec<Problems>,
    }

    /// The dangers and warnings that one page shows, without those marked as known.
    pub struct Problems {
        pub page: String,
        pub count: usize,
        pub has_danger: bool,
    }

    /// Something that is missing from the picture.
    pub struct Gap {
        pub what: String,
        pub why: String,
    }

    #[derive(Default)]
    pub struct Map {
        pub brokers: Vec<Broker>,
        pub namespaces: Vec<Strip>,
        pub hidden_namespaces: usize,
        pub balance: Option<Balance>,
    }

    /// The part of the map that one view draws, with what it says about the rest.
    #[derive(Default)]
    pub struct Picture {
        pub map: Map,
        pub all_bundles: usize,
        pub all_namespaces: usize,
        /// The namespaces that pass the filter, and where their page begins.
        pub matching: usize,
        pub offset: usize,
        /// The chosen figure of the bundle that has most.
        pub largest: f64,
        /// Some namespaces that have an unowned bundle.
        pub cold: Vec<NamespaceName>,
        /// For the treemap: the bundles left out for each broker, then the unowned and the unknown.
        pub rest: Vec<Rest>,
    }

    #[derive(Copy, Default)]
    pub struct Rest {
        pub bundles: usize,
        pub load: Option<Load>,
    }

    /// What a search found.
    pub struct Found {
        pub name: String,
        pub kind: String,
        pub href: String,
        pub topic: Option<TopicName>,
    }

    pub struct BrokerName {
        pub id: String,
        pub label: String,
        /// The number that stands for it on the map.
        pub mark: usize,
        /// Stable while the broker is in the cluster; it picks the colour.
        pub slot: usize,
    }

    pub struct Broker {
        pub name: BrokerName,
        pub leader: bool,
        /// Why it did not answer.
        pub silence: Option<String>,
        pub bundles: usize,
        pub load: Option<Load>,
        /// From 0 to 1.
        pub cpu: Option<f32>,
        pub memory: Option<f32>,
    }

    /// One namespace's bundles, in hash order.
    pub struct Strip {
        pub name: NamespaceName,
        pub problem: Option<String>,
        pub bundles: Vec<Bundle>,
    }

    #[derive(Copy)]
    pub struct Bundle {
        pub range: BundleRange,
        pub state: BundleState,
        /// An index into the map's brokers: the owner or, for an unknown bundle, the last one.
        pub broker: Option<usize>,
        pub load: Option<Load>,
    }

    #[derive(Copy)]
    pub enum Loaded {
        Yes,
        /// Some of its partitions.
        Partly,
        No,
        /// It is not in its broker's last report, and may have been loaded since.
        Unreported,
        Unknown,
        /// A partition that does not exist, or a topic that has only such.
        Missing,
    }

    /// A topic with all its partitions, or one partition.
    pub struct TopicRow {
        pub name: TopicName,
        /// As declared. 0 if it is not partitioned, or is itself a partition.
        pub partitions: usize,
        pub missing_partitions: usize,
        /// Whether `partitions` is only the least that its partitions' names prove.
        pub may_have_more: bool,
        /// A scalable topic's active ones, once they are known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub segments: Option<usize>,
        pub loaded: Loaded,
        /// From the current reports.
        pub load: Option<Load>,
        pub coverage: Coverage,
        pub brokers: Vec<BrokerName>,
    }

    pub struct ListPage<T> {
        pub rows: Vec<T>,
        pub offset: usize,
        /// How many match, on all pages.
        pub total: usize,
        /// How many more would, but are Pulsar's own.
        pub hidden: usize,
    }

    pub struct NamespaceRow {
        pub name: NamespaceName,
        /// `None` if they could not be listed.
        pub topics: Option<usize>,
        pub bundles: usize,
        /// `None` if that is not known for every bundle.
        pub owned: Option<usize>,
        pub load: Option<Load>,
        pub coverage: Coverage,
        /// The titles of the policies that it sets.
        pub overrides: Vec<String>,
        pub problem: Option<String>,
    }

    /// Where a topic, or each of its partitions, lies.
    pub struct Location {
        pub topic: TopicName,
        pub exists: bool,
        /// As declared.
        pub partitions: usize,
        pub missing_partitions: usize,
        /// Whether it is partitioned, but `partitions` counts only those that are loaded.
        #[serde(default)]
        pub uncounted: bool,
        /// A scalable topic's active ones.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub segments: Option<usize>,
        /// The first thousand at most.
        pub places: Vec<Place>,
    }

    pub struct Place {
        pub name: TopicName,
        /// `None` under an assigner that does not hash as core does.
        pub hash: Option<u32>,
        pub range: BundleRange,
        pub state: BundleState,
        pub broker: Option<BrokerName>,
        pub loaded: Loaded,
        pub load: Option<Load>,
    }
}

impl Picture {
    /// Namespaces on one page of strips.
    pub const STRIPS: usize = 20;
}

impl Bundle {
    /// Its place in a picture's `rest`.
    pub fn group(&self, brokers: usize) -> usize {
        self.broker.unwrap_or(brokers + usize::from(self.state != BundleState::Unowned))
    }
}
