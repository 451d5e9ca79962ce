//! Keeps the survey fresh while someone uses it, at the same cost for any number of viewers. With
//! none, a gateway that keeps watch makes one round in each of the brokers' stats periods.

use event_listener::Event;
use futures_util::future::{join, join5, select};
use pulsarscope_client::transport::lock;
use pulsarscope_core::NamespaceName;
use pulsarscope_survey::Surveyor;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

const OWNERSHIP_PERIOD_MS: u64 = 2_000;
/// Just over the second within which the number of questions is limited.
const SIGHTINGS_PERIOD_MS: u64 = 1_005;
const CATALOGUE_PERIOD_MS: u64 = 30_000;
/// Calls stop this long after the last question.
const IDLE_AFTER_MS: u64 = 6_000;
/// How long a question waits for a first picture, and for a fresh one after an idle spell.
const FIRST_WAIT_MS: u64 = 20_000;
const FRESH_WAIT_MS: u64 = 2_000;

/// Brokers with a shorter stats period are not asked more often for it.
const SHORTEST_ROUND_MS: u64 = 60_000;
/// A report names every loaded topic, so the lists only tell which have gone.
const ROUNDS_PER_LISTING: u64 = 15;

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
    /// When the first question after an idle spell came.
    woke_at: u64,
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

impl Progress {
    fn is_in_use(&self, now: u64) -> bool {
        self.asked_at.is_some_and(|at| now <= at + IDLE_AFTER_MS)
    }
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

    pub fn is_in_use(&self, now: u64) -> bool {
        lock(&self.progress).is_in_use(now)
    }

    pub fn has_bundles(&self) -> bool {
        lock(&self.progress).bundles.is_some()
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
        self.update(|progress| {
            if progress.asked_at.is_none_or(|at| now > at + IDLE_AFTER_MS) {
                progress.woke_at = now;
            }
            progress.asked_at = Some(now);
        });
        let has_picture = |progress: &Progress| {
            let extra = match need {
                Need::Bundles => progress.bundles,
                Need::TopicNames => progress.topic_names,
                Need::Figures => progress.figures,
            };
            progress.ownership.is_some() && extra.is_some()
        };
        let is_ready = |progress: &Progress| {
            let is_fresh =
                |at: Option<u64>| at.is_some_and(|at| at + OWNERSHIP_PERIOD_MS >= progress.woke_at);
            has_picture(progress)
                && is_fresh(progress.ownership)
                && (need != Need::Figures || is_fresh(progress.figures))
        };
        let wait_ms = match &*lock(&self.progress) {
            progress if is_ready(progress) => return,
            progress if has_picture(progress) => {
                (progress.woke_at + FRESH_WAIT_MS).saturating_sub(now)
            }
            _ => FIRST_WAIT_MS,
        };
        let ready = self.until(is_ready);
        select(std::pin::pin!(ready), transport.sleep(Duration::from_millis(wait_ms))).await;
    }

    /// When owners and figures had both last been looked for.
    pub fn surveyed_at(&self) -> Option<u64> {
        let progress = lock(&self.progress);
        progress.ownership.min(progress.figures)
    }

    /// Never returns. It reads only while `run` does not.
    pub async fn make_rounds(&self, surveyor: &Surveyor) {
        let transport = surveyor.client.transport();
        for round in 0_u64.. {
            let began = transport.now();
            if !lock(&self.progress).is_in_use(began) {
                join(surveyor.refresh_facts(), surveyor.refresh_namespaces()).await;
                let is_listed = lock(&self.progress).topic_names.is_some();
                let lists = round % ROUNDS_PER_LISTING == 0 || !is_listed;
                if lists {
                    surveyor.refresh_topic_lists().await;
                }
                surveyor.follow_ownership_safely().await;
                let age = surveyor.survey().facts.figures_period() / 2;
                surveyor.refresh_figures(age).await;
                join(surveyor.sight_due(), surveyor.follow_loaded_topics()).await;
                let (now, has_namespaces) =
                    (Some(transport.now()), surveyor.survey().catalogue_at.is_some());
                self.update(|progress| {
                    (progress.bundles, progress.ownership, progress.figures) = (now, now, now);
                    progress.topic_names =
                        now.filter(|_| lists && has_namespaces).or(progress.topic_names);
                });
            }
            let period = surveyor.survey().facts.figures_period().max(SHORTEST_ROUND_MS);
            // However long a round takes, the brokers get a rest.
            let rest = (began + period).saturating_sub(transport.now()).max(period / 2);
            transport.sleep(Duration::from_millis(rest)).await;
        }
    }

    /// Never returns. Several loops, so that a slow kind of call holds up no other. `frozen` figures
    /// are read once, since a second reading would show them as steady.
    pub async fn run(&self, surveyor: &Surveyor, frozen: bool) {
        let transport = surveyor.client.transport();
        let now = || Some(transport.now());
        surveyor.survey().is_snapshot = frozen;
        let in_use = |progress: &Progress| progress.is_in_use(transport.now());
        let rest = |milliseconds| transport.sleep(Duration::from_millis(milliseconds));
        let ownership = async {
            loop {
                // How to ask depends on the brokers' version, and needs the bundles.
                self.until(|progress| in_use(progress) && progress.bundles.is_some()).await;
                let all = std::mem::take(&mut lock(&self.progress).changed);
                let relisted: Vec<NamespaceName> = all
                    .iter()
                    .filter(|(_, topics)| **topics)
                    .map(|(name, _)| name.clone())
                    .collect();
                let changed: Vec<NamespaceName> = all.into_keys().collect();
                surveyor.read_namespaces(&changed).await;
                surveyor.read_topic_lists(&relisted).await;
                surveyor.follow_ownership().await;
                self.update(|progress| progress.ownership = now());
                rest(OWNERSHIP_PERIOD_MS).await;
            }
        };
        let has_owners = |progress: &Progress| in_use(progress) && progress.ownership.is_some();
        let sightings = async {
            loop {
                self.until(has_owners).await;
                join(surveyor.sight_due(), rest(SIGHTINGS_PERIOD_MS)).await;
            }
        };
        let loaded_topics = async {
            loop {
                self.until(|progress| has_owners(progress) && progress.figures.is_some()).await;
                surveyor.follow_loaded_topics().await;
                rest(OWNERSHIP_PERIOD_MS / 2).await;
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
                    .any(|error| error.kind() != pulsarscope_client::ErrorKind::Forbidden);
                let pause =
                    rest(if failed { 2 * OWNERSHIP_PERIOD_MS } else { CATALOGUE_PERIOD_MS });
                rest(OWNERSHIP_PERIOD_MS / 2).await;
                select(pause, std::pin::pin!(self.until(|progress| progress.relist))).await;
            }
        };
        let figures = async {
            loop {
                self.until(has_owners).await;
                match frozen {
                    true => surveyor.refresh_figures(u64::MAX / 2).await,
                    false => surveyor.follow_figures().await,
                }
                self.update(|progress| progress.figures = now());
                rest(OWNERSHIP_PERIOD_MS / 2).await;
            }
        };
        join5(ownership, sightings, catalogue, figures, loaded_topics).await;
    }
}
