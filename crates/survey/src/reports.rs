//! Takes each broker's report of topic figures soon after it is made.
//!
//! A broker makes one on a timer, and does not say when. So the survey watches for the change, and
//! then knows to within seconds when the next is due.

use crate::{LoadManager, Survey, Surveyor};
use futures_util::future::select;
use pulsarscope_client::api::Api;
use pulsarscope_client::figures::Report;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::wire::LoadReport;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::NamespaceName;
use std::time::Duration;

/// Each reply is held whole, so one arrives while the other is parsed, and no more.
const REPORTS_AT_ONCE: usize = 2;
/// A report up to this size is simply read again to see whether it is new.
const SMALL_BYTES: usize = 256 << 10;
/// The same where no load report tells.
const BEARABLE_BYTES: usize = 2 << 20;
const CHECK_PERIOD_MS: u64 = 2_000;
const RETRY_MS: u64 = 10_000;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Timing {
    /// The current report was made after this.
    pub made_after: u64,
    /// The next one is made between these times.
    next: (u64, u64),
    /// When we last looked for a new report, and when by reading it.
    checked_at: Option<u64>,
    read_at: Option<u64>,
    checksum: u32,
    bytes: usize,
}

impl Timing {
    /// Where a look is dear, each one halves the time in which the report can still come.
    fn is_due(&self, now: u64, period: u64, is_cheap: bool) -> bool {
        let Some(checked_at) = self.checked_at else { return true };
        // A look just before the report is made tells its age.
        let (first, last) = (self.next.0.saturating_sub(CHECK_PERIOD_MS), self.next.1);
        let due_at = match checked_at {
            _ if checked_at < first => first,
            _ if is_cheap => checked_at,
            _ if checked_at >= last => checked_at + period / 4,
            _ if last - checked_at <= 3 * CHECK_PERIOD_MS => last,
            _ => checked_at.midpoint(last),
        };
        now >= due_at.max(checked_at + CHECK_PERIOD_MS.min(period))
    }

    /// A report that is read now is never older than one period.
    fn notice_look(&mut self, asked_at: u64, period: u64) {
        self.made_after = self.made_after.max(asked_at.saturating_sub(period));
        self.checked_at = Some(asked_at);
    }
}

impl Surveyor {
    /// Reads the figures of the brokers that answer, where ours are older than `max_age_ms`.
    pub async fn refresh_figures(&self, max_age_ms: u64) {
        let now = self.now();
        let due =
            self.brokers_with(|timing, _| timing.read_at.is_none_or(|at| now >= at + max_age_ms));
        let read = async |id: &String| {
            self.read_figures(id, None, true).await;
            self.read_resources(id).await;
        };
        bounded(REPORTS_AT_ONCE, due.iter().map(|id| boxed(read(id))).collect()).await;
    }

    /// Looks for a new report at the brokers where one is due.
    pub async fn follow_figures(&self) {
        let (now, period, is_modular) = {
            let facts = &self.survey().facts;
            (self.now(), facts.figures_period(), facts.load_manager == Some(LoadManager::Modular))
        };
        let due = self.brokers_with(|timing, has_failed| match timing.checked_at {
            Some(at) if has_failed => now >= at + RETRY_MS.min(period),
            _ => timing.is_due(now, period, is_modular || timing.bytes <= BEARABLE_BYTES),
        });
        // A report may take a minute to come, and a broker that hangs must not hold up the others'.
        let checks = due.iter().map(|id| {
            boxed(async move {
                let check = boxed(self.check_figures(id, period, is_modular));
                select(check, boxed(self.await_silence(id))).await;
            })
        });
        bounded(REPORTS_AT_ONCE, checks.collect()).await;
    }

    async fn await_silence(&self, id: &str) {
        while self.survey().answers(id) {
            self.client.transport().sleep(Duration::from_secs(1)).await;
        }
    }

    /// `wanted` is also told whether the last reading failed.
    fn brokers_with(&self, wanted: impl Fn(&Timing, bool) -> bool) -> Vec<String> {
        let survey = self.survey();
        let due = survey.live_brokers().filter(|(_, broker)| {
            broker.silence.is_none() && wanted(&broker.timing, broker.figures_problem.is_some())
        });
        due.map(|(_, broker)| broker.id.clone()).collect()
    }

    async fn check_figures(&self, id: &str, period: u64, is_modular: bool) {
        let asked_at = self.now();
        let Some((timing, figures_at, totals)) =
            self.survey().live_broker(id).map(|(_, broker)| {
                (
                    broker.timing,
                    broker.figures_at,
                    broker.resources.as_ref().map(LoadReport::totals),
                )
            })
        else {
            return;
        };
        // A report can equal the one before. It is taken all the same, so that trends go flat.
        let is_overdue = figures_at.is_none_or(|at| asked_at >= at + period + period / 10);
        if !is_modular || timing.bytes <= SMALL_BYTES {
            if self.read_figures(id, timing.read_at, is_overdue).await {
                self.read_resources(id).await;
            }
            return;
        }
        // The totals of the small load report change together with the large report.
        let latest = self.read_resources(id).await.map(|report| report.totals());
        if latest.zip(totals).is_some_and(|(latest, known)| latest != known) {
            self.read_figures(id, timing.checked_at, is_overdue).await;
        } else if is_overdue {
            self.read_figures(id, timing.read_at, true).await;
        } else if let Some((_, broker)) = self.survey().live_broker(id) {
            broker.timing.checked_at = Some(asked_at);
        }
    }

    /// Only the modular load manager has a load report.
    async fn read_resources(&self, id: &str) -> Option<LoadReport> {
        (self.survey().facts.load_manager == Some(LoadManager::Modular)).then_some(())?;
        let report = Api(&self.client).load_report(id).await.ok();
        self.survey().live_broker(id)?.1.resources.clone_from(&report);
        report
    }

    /// Returns whether a report was taken. One that differs from ours was made after `unchanged_at`.
    async fn read_figures(&self, id: &str, unchanged_at: Option<u64>, always: bool) -> bool {
        let asked_at = self.now();
        let known = self.survey().live_broker(id).map(|(_, broker)| broker.timing.checksum);
        let taken = Api(&self.client).topic_report(id).await.and_then(|reply| {
            let checksum = crc32fast::hash(reply.bytes());
            let is_new = known != Some(checksum);
            if reply.bytes().is_empty() {
                let why = "a broker makes its first report about a minute after it starts";
                return Err(Error::new(ErrorKind::NotFound, why));
            } else if !is_new && !always {
                return Ok(false);
            }
            let (report, mut survey, now) = (reply.parse()?, self.survey(), self.now());
            let period = survey.facts.figures_period();
            if let Some((_, broker)) = survey.live_broker(id) {
                let timing = &mut broker.timing;
                let after = unchanged_at.filter(|_| is_new);
                timing.made_after = after.unwrap_or(timing.made_after);
                timing.notice_look(asked_at, period);
                timing.next = (after.map_or(0, |at| at + period).max(asked_at), now + period);
                (timing.checksum, timing.bytes) = (checksum, reply.bytes().len());
            }
            survey.take_report(id, report, now);
            Ok(true)
        });
        let mut survey = self.survey();
        let period = survey.facts.figures_period();
        if let Some((_, broker)) = survey.live_broker(id) {
            if taken.is_ok() {
                broker.timing.notice_look(asked_at, period);
                broker.timing.read_at = Some(asked_at);
            }
            broker.timing.checked_at = Some(asked_at);
            broker.figures_problem = taken.as_ref().err().cloned();
        }
        taken == Ok(true)
    }
}

impl Survey {
    /// The oldest of the brokers' current reports was made after this. `None` in a snapshot, where
    /// that would tell only when the file was opened.
    pub fn figures_made_after(&self) -> Option<u64> {
        let made = self.live_brokers().filter_map(|(_, broker)| broker.figures_made_after());
        made.min().filter(|_| !self.is_snapshot)
    }

    fn take_report(&mut self, id: &str, report: Report<'_>, now: u64) {
        self.reports += 1;
        let (number, period) = (self.reports, self.facts.figures_period());
        let Some((slot, broker)) = self.live_broker(id) else { return };
        // Two reports are a period apart, however soon after the first we came to read the second.
        let earlier = broker
            .figures_at
            .filter(|at| now > *at)
            .map(|at| (broker.report, (now - at).max(period) as f32 / 1000.0));
        (broker.report, broker.figures_at) = (number, Some(now));
        let bundles = report.iter().flat_map(|(_, bundles)| bundles);
        broker.topics = bundles.map(|(_, topics)| topics.len() as u32).sum();
        let made_after = broker.timing.made_after;
        for (name, bundles) in report {
            let Ok(name) = name.parse::<NamespaceName>() else { continue };
            for (range, _) in &bundles {
                self.take_reported_owner(&name, *range, slot, made_after);
            }
            if let Some(record) = self.namespaces.get_mut(&name) {
                record.topics.take_figures(&name, bundles, slot, number, made_after, earlier);
            }
        }
    }
}
