//! The examinations that all viewers of one area share. They go on while someone looks, and
//! the cluster's also, more slowly, while the gateway keeps watch.

use super::examination::TICK;
use super::pace::Effort;
use super::{Checkup, Examination};
use crate::ClusterService;
use pulsarscope_client::transport::{Shared, lock};
use pulsarscope_protocol::views::Problems;
use pulsarscope_survey::SurveyFilter;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

/// An examination rests this long after the last look at its findings.
const IDLE_AFTER_MS: u64 = 6000;
/// After so long, its findings are not shown as current.
const STALE_AFTER_MS: u64 = 120_000;
/// Between two parts of its work, so that it never keeps the thread.
const BREATH: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Watch(Mutex<BTreeMap<SurveyFilter, Watched>>);

#[derive(Default)]
struct Watched {
    wanted_at: u64,
    /// Whether it goes on with no viewer.
    is_kept: bool,
    /// `None` before it begins, and while it works.
    examination: Option<Examination>,
    is_working: bool,
    is_hurried: bool,
    latest: Option<Shared<Checkup>>,
}

impl Watched {
    fn is_looked_at(&self, now: u64) -> bool {
        now <= self.wanted_at + IDLE_AFTER_MS
    }

    fn is_current(&self, now: u64) -> bool {
        self.is_kept || now < self.wanted_at + STALE_AFTER_MS
    }
}

impl Watch {
    /// The cluster's findings, if they are being followed.
    pub fn of_cluster(&self, now: u64) -> Option<Shared<Checkup>> {
        let all = lock(&self.0);
        let own =
            all.get(&SurveyFilter::Cluster).filter(|own| own.is_kept || own.is_looked_at(now));
        own?.latest.clone()
    }

    pub fn forget(&self) {
        lock(&self.0).clear();
    }

    pub fn hurry(&self) {
        lock(&self.0).values_mut().for_each(|watched| watched.is_hurried = true);
    }

    /// Each with whether someone looks at it.
    fn take_due(&self, now: u64) -> Vec<(Examination, bool)> {
        let mut all = lock(&self.0);
        all.retain(|_, watched| watched.is_current(now));
        let wanted =
            all.iter_mut().filter(|(_, watched)| watched.is_kept || watched.is_looked_at(now));
        let take = |(area, watched): (&SurveyFilter, &mut Watched)| {
            let mut examination =
                watched.examination.take().unwrap_or_else(|| Examination::lasting(area.clone()));
            if std::mem::take(&mut watched.is_hurried) {
                examination.hurry();
            }
            watched.is_working = true;
            (examination, watched.is_looked_at(now))
        };
        wanted.map(take).collect()
    }

    fn put_back(&self, examination: Examination, checkup: Option<Checkup>) {
        let mut all = lock(&self.0);
        // What was forgotten meanwhile stays so.
        if let Some(watched) = all.get_mut(&examination.area).filter(|watched| watched.is_working) {
            watched.latest = checkup.map(Shared::new).or(watched.latest.take());
            (watched.examination, watched.is_working) = (Some(examination), false);
        }
    }
}

impl ClusterService {
    /// Never returns.
    pub async fn keep_examining(self: &Shared<Self>) {
        let (clock, client) = (self.client().transport(), self.shared_client());
        loop {
            let mut rest = TICK;
            if self.recorder.keeps_watch && self.schedule.surveyed_at().is_some() {
                lock(&self.watch.0).entry(SurveyFilter::Cluster).or_default().is_kept = true;
            }
            for (mut examination, is_looked_at) in self.watch.take_due(clock.now()) {
                examination.exert(if is_looked_at { Effort::WATCHED } else { Effort::UNWATCHED });
                if is_looked_at {
                    self.await_topics().await;
                }
                let has_worked =
                    examination.advance(&client, self.surveyor(), &self.inspector).await;
                let checkup = has_worked.then(|| {
                    examination.recorded = self.recorded_findings(&examination.area);
                    self.recorder
                        .dated(examination.checkup(self.surveyor(), &self.inspector), clock.now())
                });
                self.watch.put_back(examination, checkup);
                rest = if has_worked { BREATH } else { rest };
            }
            clock.sleep(rest).await;
        }
    }

    /// The latest findings, and more of them for as long as someone asks.
    pub fn checkup(&self, area: SurveyFilter) -> Option<Shared<Checkup>> {
        let (now, mut all) = (self.client().transport().now(), lock(&self.watch.0));
        all.retain(|_, watched| watched.is_current(now));
        let watched = all.entry(area).or_default();
        watched.wanted_at = now;
        watched.latest.clone()
    }

    /// By the latest findings. Asking starts no examination, and keeps none going.
    pub(crate) fn problems(&self, area: &SurveyFilter) -> Vec<Problems> {
        let (now, all) = (self.client().transport().now(), lock(&self.watch.0));
        let latest =
            all.get(area).filter(|own| own.is_current(now)).and_then(|own| own.latest.as_ref());
        latest.map(|checkup| checkup.problems.clone()).unwrap_or_default()
    }

    pub fn examine_again(&self) {
        self.watch.hurry();
    }
}
