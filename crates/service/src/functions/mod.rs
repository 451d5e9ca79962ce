//! What the functions workers run. One watch reads it for all viewers, at its own pace.

mod reading;
pub mod uploads;

pub use reading::Periods;

use crate::ClusterService;
use pulsarscope_client::Error;
use pulsarscope_client::transport::{Shared, lock};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::diagnosis::Finding;
use pulsarscope_core::internal::functions::{FunctionName, Input, Observed};
use pulsarscope_core::internal::units::{age, short_list};
use pulsarscope_survey::{Survey, SurveyFilter};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(500);
/// A page about functions counts as open for so long after its last question.
const OPEN_MS: u64 = 6000;
/// How long such a page waits for a first reading.
const FIRST_WAIT_MS: u64 = 3000;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Worker {
    #[default]
    NotAsked,
    Absent,
    Present,
    /// It is starting, or does not answer. What was read before is kept.
    Failing(Error),
    /// The token, or the snapshot, does not tell.
    Hidden(Error),
}

#[derive(Clone, Default)]
pub struct Entry {
    /// The last reading that succeeded.
    pub observed: Option<Shared<Observed>>,
    /// Why the latest did not.
    pub failure: Option<Error>,
    read_at: Option<u64>,
    config_at: Option<u64>,
}

#[derive(Default)]
pub struct Directory(Mutex<State>);

#[derive(Default)]
struct State {
    worker: Worker,
    asked_at: Option<u64>,
    /// When a page about functions last asked.
    shown_at: Option<u64>,
    /// The names that each namespace had among the workers' assignments.
    assigned: BTreeMap<NamespaceName, BTreeSet<String>>,
    /// Those that are due to be listed.
    unlisted: BTreeSet<NamespaceName>,
    /// Those that the workers would not list in full, with their refusal.
    withheld: BTreeMap<NamespaceName, Error>,
    /// When all were last taken to be, for a token that may not read the assignments.
    swept_at: Option<u64>,
    entries: BTreeMap<FunctionName, Entry>,
    /// Goes up with each reading.
    readings: u64,
}

impl Directory {
    pub fn worker(&self) -> Worker {
        lock(&self.0).worker.clone()
    }

    pub fn has_worker(&self) -> bool {
        let state = lock(&self.0);
        match &state.worker {
            Worker::Present => true,
            // Only a worker answers so.
            Worker::Failing(error) => error.status() == Some(503) || !state.entries.is_empty(),
            _ => false,
        }
    }

    /// Whether all that is known of has had a first reading.
    pub fn is_complete(&self) -> bool {
        let state = lock(&self.0);
        let is_read = |own: &Entry| own.observed.is_some() || own.failure.is_some();
        match state.worker {
            Worker::NotAsked => false,
            Worker::Present => state.unlisted.is_empty() && state.entries.values().all(is_read),
            _ => true,
        }
    }

    /// The namespaces that may have more than the entries tell, and why, as a phrase.
    pub fn withheld(&self, area: &SurveyFilter) -> Option<String> {
        let state = lock(&self.0);
        let own = || state.withheld.iter().filter(|(name, _)| area.contains(name));
        let names = Vec::from_iter(own().map(|(name, _)| name.to_string()));
        Some(format!("{} ({})", short_list(&names), own().next()?.1))
    }

    pub fn readings(&self) -> u64 {
        lock(&self.0).readings
    }

    pub fn entries(&self, area: &SurveyFilter) -> Vec<(FunctionName, Entry)> {
        let state = lock(&self.0);
        let own = state.entries.iter().filter(|(name, _)| area.contains(&name.namespace));
        own.map(|(name, entry)| (name.clone(), entry.clone())).collect()
    }

    pub fn entry(&self, function: &FunctionName) -> Option<Entry> {
        lock(&self.0).entries.get(function).cloned()
    }

    /// For one topic, those that read or write it.
    pub fn observed(&self, area: &SurveyFilter) -> Vec<Shared<Observed>> {
        let state = lock(&self.0);
        let is_meant = |own: &Shared<Observed>| match area {
            SurveyFilter::Topic(topic) => {
                own.writes(topic) || own.config.inputs().iter().any(|input| input.takes(topic))
            }
            _ => area.contains(&own.name.namespace),
        };
        state.entries.values().filter_map(|own| own.observed.clone()).filter(is_meant).collect()
    }

    /// A function's own. They say so if they are from before it could no longer be read.
    pub fn findings(&self, function: &Observed, of_topics: &[Finding], now: u64) -> Vec<Finding> {
        let mut own = function.findings(of_topics);
        let is_old = self.entry(&function.name).is_some_and(|own| own.failure.is_some())
            || (self.worker() != Worker::Present && now > function.at);
        for finding in own.iter_mut().filter(|_| is_old) {
            let when = age(now.saturating_sub(function.at));
            finding.evidence = format!("Last seen {when} ago: {}", finding.evidence);
            finding.last_seen = Some(function.at);
        }
        own
    }

    /// Adds the functions' own findings to those about topics, which then name their function.
    pub fn diagnose(&self, area: &SurveyFilter, findings: &mut Vec<Finding>, now: u64) {
        let mut added = Vec::new();
        for function in self.observed(area) {
            let mut own = self.findings(&function, findings, now);
            findings.iter_mut().for_each(|finding| function.claim(finding, own.first()));
            added.append(&mut own);
        }
        findings.append(&mut added);
    }

    /// After a change, its namespace is read again at once.
    pub fn notice_change(&self, namespace: &NamespaceName) {
        let state = &mut *lock(&self.0);
        state.unlisted.insert(namespace.clone());
        let changed = state.entries.iter_mut().filter(|(name, _)| name.namespace == *namespace);
        changed.for_each(|(_, entry)| (entry.read_at, entry.config_at) = (None, None));
    }

    pub fn forget(&self) {
        *lock(&self.0) = State::default();
    }
}

/// The entries that wait for it, by the brokers' last reports. `None` unless they have every input.
pub fn backlog(survey: &Survey, function: &Observed) -> Option<u64> {
    let subscription = function.config.subscription(&function.name);
    let of_input = |input: Input| {
        let area = match &input {
            Input::Topic(topic) => SurveyFilter::Topic(topic.clone()),
            Input::Pattern(pattern) => {
                let name = Vec::from_iter(pattern.rsplit("://").next()?.splitn(3, '/').take(2));
                SurveyFilter::Namespace(name.join("/").parse().ok()?)
            }
        };
        let mut sum = None;
        survey.each_subscription(&area, |own| {
            if own.name == subscription && input.takes(&own.topic()) {
                *sum.get_or_insert(0) += own.backlog;
            }
        });
        sum
    };
    let inputs = Some(function.config.inputs()).filter(|all| !all.is_empty())?;
    inputs.into_iter().map(of_input).sum()
}

impl ClusterService {
    pub fn functions(&self) -> &Directory {
        &self.inspector.functions
    }

    /// Never returns. It has a loop of its own, so that a slow worker holds nothing else up.
    pub(crate) async fn keep_watching_functions(&self) {
        let clock = self.client().transport();
        loop {
            let now = clock.now();
            let is_shown = lock(&self.functions().0).shown_at.is_some_and(|at| now < at + OPEN_MS);
            let periods = match () {
                () if !self.schedule.has_bundles() => None,
                // A second reading of a snapshot would show every rate as zero.
                () if self.snapshot_at.is_some() => Some(Periods::ONCE),
                () if is_shown => Some(Periods::SHOWN),
                () if self.schedule.is_in_use(now) => Some(Periods::WATCHED),
                () => self.recorder.keeps_watch.then_some(Periods::UNWATCHED),
            };
            // Those whose time is up are dropped.
            self.uploads.current(now);
            if let Some(periods) = periods {
                self.functions().advance(self.client(), &self.surveyor, periods).await;
            }
            clock.sleep(TICK).await;
        }
    }

    /// For a page that shows functions, which are then read more often.
    pub fn show_functions(&self) {
        lock(&self.functions().0).shown_at = Some(self.client().transport().now());
    }

    /// The same, and it waits a moment for what is due.
    pub async fn await_functions(&self) {
        let (clock, began) = (self.client().transport(), self.client().transport().now());
        self.show_functions();
        let is_current = || {
            let state = lock(&self.functions().0);
            state.worker != Worker::Present
                || state.entries.values().all(|own| own.read_at.is_some())
        };
        while !(self.functions().is_complete() && is_current())
            && clock.now() < began + FIRST_WAIT_MS
        {
            clock.sleep(Duration::from_millis(50)).await;
        }
    }
}
