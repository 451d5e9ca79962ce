//! What holds a topic's messages up, from two looks at it and the policies in force.

mod backlog;
mod causes;
mod finding;
mod keys;
mod producers;
mod quota;
mod replicators;
mod segments;
mod transactions;
mod wording;

pub use backlog::{Backlog, worked_off_in};
pub use finding::{Contact, ContactKeys, Finding, Remedy, Severity, Stage};
pub use keys::{hash_shares, traffic_shares};
pub use producers::{SharedRates, refusal};
pub use replicators::{RemoteSide, is_behind};
pub use transactions::TransactionId;

use super::bookies::Bookies;
use super::stats::{InternalStats, TopicStats, Transaction, is_internal_cursor};
use crate::TopicName;
use crate::policy::Settings;
use causes::{Cause, Evidence};
use std::collections::BTreeMap;

/// Two looks closer than this cannot tell a stall from a pause.
pub const MIN_GAP_MS: u64 = 5000;

/// A topic, or one partition, at one instant.
#[derive(Clone, Debug)]
pub struct Look {
    pub name: TopicName,
    pub at: u64,
    pub stats: TopicStats,
    pub internal: Option<InternalStats>,
    /// How old the first message in a cursor's backlog is, in milliseconds, where that was read.
    pub oldest: BTreeMap<String, u64>,
}

/// What a topic's own stats do not tell.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// By cluster, for those that are configured and that it is in trouble with.
    pub remotes: BTreeMap<String, RemoteSide>,
    pub transactions: Vec<Transaction>,
    pub bookies: Option<Bookies>,
    pub shared_rates: SharedRates,
}

pub struct Case<'a> {
    pub topic: &'a TopicName,
    /// Each partition that was looked at, and an earlier look at it.
    pub looks: Vec<(&'a Look, Option<&'a Look>)>,
    /// All the topic's partitions; 1 if it has none.
    pub partitions: usize,
    /// Whether some that seem troubled too were not looked at.
    pub sampled: bool,
    pub settings: &'a Settings,
    pub surroundings: &'a Surroundings,
}

impl Look {
    pub fn new(
        name: TopicName,
        at: u64,
        stats: TopicStats,
        internal: Option<InternalStats>,
    ) -> Self {
        Self { name, at, stats, internal, oldest: BTreeMap::new() }
    }

    /// The seconds since an earlier look, if that is long enough ago to compare with.
    fn seconds_since(&self, earlier: &Self) -> Option<f64> {
        (self.at >= earlier.at + MIN_GAP_MS).then(|| (self.at - earlier.at) as f64 / 1000.0)
    }

    /// ` on partition 2`, ` on segment 2`, or nothing.
    fn on_partition(&self) -> String {
        let on = |number| format!(" on {} {number}", self.name.part_noun());
        self.name.part_number().map(on).unwrap_or_default()
    }
}

/// What a counter has gained. It begins again when its topic or subscription is unloaded.
fn gained(now: Option<i64>, then: Option<i64>) -> Option<i64> {
    now?.checked_sub(then?).filter(|more| *more >= 0)
}

/// One finding for each subscription or replicator and cause, and for each thing that holds
/// producers up. The worst come first.
pub fn diagnose(case: &Case<'_>) -> Vec<Finding> {
    let mut groups: BTreeMap<(&str, Cause), Vec<Evidence<'_>>> = BTreeMap::new();
    for (look, earlier) in &case.looks {
        for (name, own) in
            look.stats.subscriptions.iter().filter(|(name, _)| !is_internal_cursor(name))
        {
            let evidence = Evidence::new(case.settings, name, own, look, *earlier);
            let cause = match case.topic.is_scalable() {
                true => segments::cause(case, &evidence),
                false => causes::cause(&evidence),
            };
            if let Some(cause) = cause {
                groups.entry((name, cause)).or_default().push(evidence);
            }
        }
    }
    let pressure = quota::Pressure::worst(case);
    let mut findings: Vec<Finding> =
        groups.iter().filter_map(|((_, cause), all)| wording::finding(case, *cause, all)).collect();
    if let Some(pressure) = &pressure {
        let laggards = findings
            .iter_mut()
            .filter(|finding| finding.subscription.as_deref() == Some(pressure.laggard));
        laggards.for_each(|finding| finding.quota_in_seconds = pressure.seconds_left);
    }
    findings.extend(pressure.and_then(|pressure| pressure.finding(case)));
    findings.extend(producers::findings(case));
    findings.extend(replicators::findings(case));
    findings.sort_by_key(Finding::rank);
    findings
}

/// What only one look at each topic can show, since no broker's report has it.
pub fn screen(case: &Case<'_>) -> bool {
    let needs_second_look = case.looks.iter().any(|(look, _)| {
        look.stats.publish_rate_limited_times > 0
            || look.internal.as_ref().is_some_and(|own| own.pending_add_entries_count > 0)
    });
    needs_second_look
        || !producers::findings(case).is_empty()
        || !replicators::unenforced(case).is_empty()
}
