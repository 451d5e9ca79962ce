//! Keeps the survey fresh while someone uses it, at the same cost for any number of viewers.

use crate::internal::survey::Surveyor;
use crate::internal::transport::lock;
use event_listener::Event;
use futures_util::future::{join, join3, select};
use pulsarscope_core::NamespaceName;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

const OWNERSHIP_PERIOD_MS: u64 = 2_000;
const CATALOGUE_PERIOD_MS: u64 = 30_000;
/// Pulsar's default for `statsUpdateFrequencyInSecs`.
const FIGURES_PERIOD_MS: u64 = 60_000;
/// Calls stop this long after the last question.
const IDLE_AFTER_MS: u64 = 6_000;
/// How long a question waits for a first picture, and for a fresh one after an idle spell.
const FIRST_WAIT_MS: u64 = 20_000;
const FRESH_WAIT_MS: u64 = 2_000;

/// What a question cannot be answered without.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Bundles,
    TopicNames,
    Figures,
}

#[derive(Default)]
struct Progress {
    asked_at: Option<u64>,
    /// When each kind of round last ended.
    ownership: Option<u64>,
    bundles: Option<u64>,
    topic_names: Option<u64>,
    figures: Option<u64>,
    /// Namespaces that were changed through the gateway, to be read out of turn, and whether
    /// their topics are to be listed too.
    changed: BTreeMap<NamespaceName, bool>,
    /// Whether a tenant or namespace was created or deleted through the gateway.
    relist: bool,
}

#[derive(Default)]
pub struct Schedule {
    progress: Mutex<Progress>,
    event: Event,
}

impl Schedule {
    fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut lock(&self.progress));
        self.event.notify(usize::MAX);
    }

    pub fn notice_change(&self, namespace: &NamespaceName, topics: bool) {
        *lock(&self.progress).changed.entry(namespace.clone()).or_default() |= topics;
    }

    /// Questions wait for a first picture again.
    pub fn restart(&self) {
        self.update(|progress| *progress = Progress { relist: true, ..Progress::default() });
    }

    pub fn relist(&self) {
        self.update(|progress| progress.relist = true);
    }

    async fn until(&self, holds: impl Fn(&Progress) -> bool) {
        loop {
            let listener = self.event.listen();
            if holds(&lock(&self.progress)) {
                return;
            }
            listener.await;
        }
    }

    /// Marks the survey as in use, and waits a while for what the question needs.
    pub async fn demand(&self, surveyor: &Surveyor, need: Need) {
        let transport = surveyor.client.transport();
        let now = transport.now();
        let was_idle = lock(&self.progress).asked_at.is_none_or(|at| now > at + IDLE_AFTER_MS);
        self.update(|progress| progress.asked_at = Some(now));
        let has_picture = |progress: &Progress| {
            let extra = match need {
                Need::Bundles => progress.bundles,
                Need::TopicNames => progress.topic_names,
                Need::Figures => progress.figures,
            };
            progress.ownership.is_some() && extra.is_some()
        };
        let wait_ms = match has_picture(&lock(&self.progress)) {
            true if was_idle => FRESH_WAIT_MS,
            true => return,
            false => FIRST_WAIT_MS,
        };
        let ready = self.until(|progress| {
            has_picture(progress)
                && progress.ownership.is_some_and(|at| at + OWNERSHIP_PERIOD_MS >= now)
        });
        select(std::pin::pin!(ready), transport.sleep(Duration::from_millis(wait_ms))).await;
    }

    /// Never returns. Three loops, so that a slow kind of call holds up no other. `frozen` figures
    /// are read once, since a second reading would show them as steady.
    pub async fn run(&self, surveyor: &Surveyor, frozen: bool) {
        let transport = surveyor.client.transport();
        let now = || Some(transport.now());
        let in_use = |progress: &Progress| {
            progress.asked_at.is_some_and(|at| transport.now() <= at + IDLE_AFTER_MS)
        };
        let rest = |milliseconds| transport.sleep(Duration::from_millis(milliseconds));
        let ownership = async {
            loop {
                // Single bundles cannot be asked about before they are known.
                self.until(in_use).await;
                if surveyor.client.asks_by_bundle()
                    || surveyor.survey().is_unsettled(transport.now())
                {
                    self.until(|progress| progress.bundles.is_some()).await;
                }
                let all = std::mem::take(&mut lock(&self.progress).changed);
                let relisted: Vec<NamespaceName> = all
                    .iter()
                    .filter(|(_, topics)| **topics)
                    .map(|(name, _)| name.clone())
                    .collect();
                let changed: Vec<NamespaceName> = all.into_keys().collect();
                surveyor.read_namespaces(&changed).await;
                surveyor.read_topic_lists(&relisted).await;
                surveyor.refresh_ownership().await;
                self.update(|progress| progress.ownership = now());
                rest(OWNERSHIP_PERIOD_MS).await;
            }
        };
        let catalogue = async {
            loop {
                self.until(in_use).await;
                lock(&self.progress).relist = false;
                join(surveyor.refresh_facts(), surveyor.refresh_namespaces()).await;
                self.update(|progress| progress.bundles = now());
                surveyor.refresh_topic_lists().await;
                self.update(|progress| progress.topic_names = now());
                // After an outage, do not make the user wait for the slow cycle.
                let failed = surveyor
                    .survey()
                    .listing_problems
                    .iter()
                    .any(|error| error.kind() != crate::ErrorKind::Forbidden);
                let pause =
                    rest(if failed { 2 * OWNERSHIP_PERIOD_MS } else { CATALOGUE_PERIOD_MS });
                rest(OWNERSHIP_PERIOD_MS / 2).await;
                select(pause, std::pin::pin!(self.until(|progress| progress.relist))).await;
            }
        };
        let figures = async {
            loop {
                self.until(|progress| {
                    in_use(progress) && progress.ownership.is_some() && progress.bundles.is_some()
                })
                .await;
                let period = surveyor.survey().facts.figures_period_ms.unwrap_or(FIGURES_PERIOD_MS);
                surveyor.refresh_figures(if frozen { u64::MAX / 2 } else { period }).await;
                self.update(|progress| progress.figures = now());
                rest(OWNERSHIP_PERIOD_MS / 2).await;
            }
        };
        join3(ownership, catalogue, figures).await;
    }
}
