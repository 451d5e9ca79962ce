//! Records the survey as history, sends its findings as alerts, and answers questions about the past.

mod figures;
mod known;
mod questions;
mod readings;
mod recording;
mod timeline;
mod writes;

pub use figures::{of_function, of_remote};
pub use known::Mark;
pub use questions::{Charted, Source};
pub use timeline::Timeline;

use crate::doctor::Checkup;
use pulsarscope_client::transport::lock;
use pulsarscope_history::alerts::Alertmanager;
use pulsarscope_history::changes::LastSeen;
use pulsarscope_history::prometheus::Prometheus;
use pulsarscope_history::{History, MINUTE, Subject};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

pub const USUAL_HOLD_MS: u64 = 3 * MINUTE;

pub struct Recorder {
    pub history: History,
    /// Whether the cluster is read, and examined, with no viewer too.
    pub keeps_watch: bool,
    /// How long a finding must last to be an alert, and be absent to have cleared.
    pub hold_ms: u64,
    pub prometheus: Option<Prometheus>,
    pub alertmanager: Option<Alertmanager>,
    /// The address of a dashboard.
    pub grafana_url: Option<String>,
    /// The demo makes up a day, for a viewer who is so many minutes ahead of UTC.
    invents_for: Option<i64>,
    /// It is never locked while the survey is.
    state: Mutex<State>,
    /// Topics and subscriptions whose charts were opened, with when.
    opened: Mutex<BTreeMap<Subject, u64>>,
}

#[derive(Default)]
struct State {
    seen: LastSeen,
    /// The survey that was last compared, by its time, and when that was done.
    compared: (u64, u64),
    /// When figures were last recorded.
    sampled_at: Option<u64>,
    /// The topics that had them.
    sampled: BTreeSet<Subject>,
    busy_ms: u64,
    /// Since when findings have been followed without a break, and whether all have had their turn.
    examined: Option<(u64, bool)>,
}

impl Default for Recorder {
    fn default() -> Self {
        Self::of(History::default())
    }
}

impl Recorder {
    pub fn of(history: History) -> Self {
        Self {
            state: Mutex::new(State { seen: history.last_seen(), ..State::default() }),
            history,
            keeps_watch: false,
            hold_ms: USUAL_HOLD_MS,
            prometheus: None,
            alertmanager: None,
            grafana_url: None,
            invents_for: None,
            opened: Mutex::default(),
        }
    }

    pub fn of_demo(minutes_ahead: i64) -> Self {
        Self { keeps_watch: true, invents_for: Some(minutes_ahead), ..Self::default() }
    }

    /// The time that recording has taken, with any waiting for the survey or the disk.
    pub fn busy_ms(&self) -> u64 {
        lock(&self.state).busy_ms
    }

    /// The demo begins again.
    pub(crate) fn forget(&self, now: u64) {
        let state = &mut *lock(&self.state);
        self.history.forget();
        *state = State::default();
        state.seen.logged_until = now;
    }

    /// A finding can be older than the examination that has it.
    pub(crate) fn dated(&self, mut checkup: Checkup, now: u64) -> Checkup {
        let findings = &lock(&self.state).seen.findings;
        checkup.count_problems(|own| findings.known(&own.key(), now).is_some());
        for finding in checkup.findings.iter_mut().filter(|own| own.since.is_some()) {
            let recorded = findings.open.get(&finding.key()).map(|own| own.since);
            finding.since = finding.since.into_iter().chain(recorded).min();
        }
        checkup
    }
}
