//! The examinations that all viewers of one area share. They go on only while someone looks.

use super::examination::TICK;
use super::{Checkup, Examination};
use crate::ClusterService;
use pulsarscope_client::transport::{Shared, lock};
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
    /// `None` before it begins, and while it works.
    examination: Option<Examination>,
    is_working: bool,
    is_hurried: bool,
    latest: Option<Shared<Checkup>>,
}

impl Watch {
    pub fn forget(&self) {
        lock(&self.0).clear();
    }

    pub fn hurry(&self) {
        lock(&self.0).values_mut().for_each(|watched| watched.is_hurried = true);
    }

    fn take_due(&self, now: u64) -> Vec<Examination> {
        let mut all = lock(&self.0);
        all.retain(|_, watched| now < watched.wanted_at + STALE_AFTER_MS);
        let wanted = all.iter_mut().filter(|(_, watched)| now <= watched.wanted_at + IDLE_AFTER_MS);
        let take = |(area, watched): (&SurveyFilter, &mut Watched)| {
            let mut examination =
                watched.examination.take().unwrap_or_else(|| Examination::lasting(area.clone()));
            if std::mem::take(&mut watched.is_hurried) {
                examination.hurry();
            }
            watched.is_working = true;
            examination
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
            for mut examination in self.watch.take_due(clock.now()) {
                self.await_topics().await;
                let has_worked =
                    examination.advance(&client, self.surveyor(), &self.inspector).await;
                let checkup = has_worked.then(|| examination.checkup(self.surveyor()));
                self.watch.put_back(examination, checkup);
                rest = if has_worked { BREATH } else { rest };
            }
            clock.sleep(rest).await;
        }
    }

    /// The latest findings, and more of them for as long as someone asks.
    pub fn checkup(&self, area: SurveyFilter) -> Option<Shared<Checkup>> {
        let (now, mut all) = (self.client().transport().now(), lock(&self.watch.0));
        all.retain(|_, watched| now < watched.wanted_at + STALE_AFTER_MS);
        let watched = all.entry(area).or_default();
        watched.wanted_at = now;
        watched.latest.clone()
    }

    pub fn examine_again(&self) {
        self.watch.hurry();
    }
}
