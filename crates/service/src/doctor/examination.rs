//! Works through an area's suspects, and screens all its topics, at a bounded pace.

use super::checkup::{Checkup, Examined};
use super::pace::{Effort, Pace};
use super::screening::Screening;
use super::{Inspector, cluster, servers, stages, suspects};
use futures_util::future::select;
use pulsarscope_client::transport::{Portable, bounded, boxed};
use pulsarscope_client::{Client, Error};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::bookies::Bookies;
use pulsarscope_core::internal::diagnosis::{Finding, MIN_GAP_MS, Stage};
use pulsarscope_survey::{Replication, SurveyFilter, Surveyor};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

const TOPICS_AT_A_TIME: usize = 25;
const AT_ONCE: usize = 3;
/// New reports are searched for suspects at most this often.
const BETWEEN_SEARCHES_MS: u64 = 3000;
const FUNCTIONS_PATIENCE: Duration = Duration::from_secs(45);
pub(super) const TICK: Duration = Duration::from_millis(200);

pub struct Examination {
    pub(super) area: SurveyFilter,
    /// Whether it starts over when it is through.
    goes_on: bool,
    most_suspects: usize,
    effort: Effort,
    /// The one before, with its paces of inspecting and screening.
    other_effort: Option<(Effort, Pace, Option<Pace>)>,
    inspecting: Pace,
    screening_pace: Option<Pace>,

    /// When the survey was last searched, and after how many reports.
    searched: Option<(u64, u32)>,
    suspects: Vec<TopicName>,
    /// Loaded topics that no report has yet, such as those that have just moved.
    unreported: BTreeSet<TopicName>,
    flagged: BTreeSet<TopicName>,
    examined: BTreeMap<TopicName, Examined>,
    pub(super) screening: Option<Screening>,
    /// When the last whole screening began.
    pub(super) screened_at: Option<u64>,

    read_at: Option<u64>,
    general: Vec<Finding>,
    /// Those that only the history shows.
    pub(super) recorded: Vec<Finding>,
    earlier_backlog: u64,
    pub(super) bookies: Option<Result<Bookies, Error>>,
    pub(super) remotes: Vec<Replication>,
    first_seen: BTreeMap<String, u64>,
    /// How many readings of functions there had been at the last checkup.
    function_readings: u64,
}

impl Examination {
    /// For a page that stays open.
    pub(super) fn lasting(area: SurveyFilter) -> Self {
        let mut examination = Self { goes_on: true, ..Self::once(area) };
        examination.exert(Effort::WATCHED);
        examination
    }

    pub(super) fn exert(&mut self, effort: Effort) {
        if self.effort != effort {
            // Each keeps its own account, so that a viewer who comes and goes gets no new burst.
            let left = (self.effort, self.inspecting, self.screening_pace);
            let kept = self.other_effort.replace(left).filter(|(own, ..)| *own == effort);
            (self.effort, self.inspecting, self.screening_pace) =
                kept.unwrap_or((effort, effort.inspecting, Some(effort.screening)));
        }
    }

    /// For someone who waits for its end.
    pub fn once(area: SurveyFilter) -> Self {
        Self {
            area,
            goes_on: false,
            most_suspects: usize::MAX,
            effort: Effort::AWAITED,
            other_effort: None,
            inspecting: Effort::AWAITED.inspecting,
            screening_pace: Some(Effort::AWAITED.screening),
            searched: None,
            suspects: Vec::new(),
            unreported: BTreeSet::new(),
            flagged: BTreeSet::new(),
            examined: BTreeMap::new(),
            screening: None,
            screened_at: None,
            read_at: None,
            general: Vec::new(),
            recorded: Vec::new(),
            earlier_backlog: 0,
            bookies: None,
            remotes: Vec::new(),
            first_seen: BTreeMap::new(),
            function_readings: 0,
        }
    }

    pub fn of_at_most(self, most_suspects: usize) -> Self {
        Self { most_suspects, ..self }
    }

    pub fn without_screening(self) -> Self {
        Self { screening_pace: None, ..self }
    }

    /// After a change, all is looked at again.
    pub(super) fn hurry(&mut self) {
        (self.searched, self.read_at) = (None, None);
        self.examined.values_mut().for_each(|own| own.is_outdated = true);
        self.screening.take_if(|screening| screening.is_over());
    }

    /// Goes on until all is done, or the time is up.
    pub async fn finish(
        mut self,
        client: &Client,
        surveyor: &Surveyor,
        inspector: &Inspector,
        within: Duration,
        report: &(impl Fn(&Checkup) + Portable),
    ) -> Checkup {
        let (clock, began) = (client.transport(), client.transport().now());
        // A slow worker may take only a part of the time.
        let reading = boxed(inspector.functions.read_all(client, surveyor));
        select(reading, clock.sleep(FUNCTIONS_PATIENCE.min(within / 2))).await;
        loop {
            let has_worked = self.advance(client, surveyor, inspector).await;
            let is_late = Duration::from_millis(clock.now().saturating_sub(began)) >= within;
            let checkup = self.checkup(surveyor, inspector);
            if is_late || !checkup.is_under_way {
                return checkup;
            }
            report(&checkup);
            if !has_worked {
                clock.sleep(TICK).await;
            }
        }
    }

    /// Does a part of what is due and the pace allows, and says whether there was any.
    pub(super) async fn advance(
        &mut self,
        client: &Client,
        surveyor: &Surveyor,
        inspector: &Inspector,
    ) -> bool {
        let has_read = self.read_cluster(surveyor, inspector).await;
        let has_searched = self.search(surveyor);
        let has_screened = self.screen(client, surveyor).await;
        let has_inspected = self.inspect(client, surveyor, inspector).await;
        let has_functions = self.function_readings != inspector.functions.readings();
        has_inspected || has_read || has_searched || has_screened || has_functions
    }

    async fn read_cluster(&mut self, surveyor: &Surveyor, inspector: &Inspector) -> bool {
        let now = surveyor.client.transport().now();
        if self
            .read_at
            .is_some_and(|at| !self.goes_on || now < at + self.effort.between_readings_ms)
        {
            return false;
        }
        let outage = surveyor.survey().outage().cloned();
        if outage.is_none() {
            surveyor.refresh_enforcer().await;
            if self.area == SurveyFilter::Cluster {
                surveyor.refresh_processes().await;
                surveyor.refresh_releases().await;
            }
        }
        self.bookies = Some(match outage {
            Some(error) => Err(error),
            None => surveyor.bookies().await,
        });
        let survey = surveyor.survey();
        let bookies = self.bookies.as_ref().and_then(|read| read.as_ref().ok());
        self.general = cluster::findings(&survey, &self.area);
        self.general.extend(servers::findings(&survey, &self.area, bookies, now));
        inspector.add_contacts(&survey, &mut self.general);
        self.earlier_backlog = survey.coverage(&self.area).backlog;
        (self.read_at, self.searched) = (Some(now), None);
        true
    }

    fn search(&mut self, surveyor: &Surveyor) -> bool {
        let (now, survey) = (surveyor.client.transport().now(), surveyor.survey());
        let is_fresh = |(at, reports): (u64, u32)| {
            !self.goes_on || reports == survey.reports || now < at + BETWEEN_SEARCHES_MS
        };
        if self.searched.is_some_and(is_fresh) {
            return false;
        }
        self.searched = Some((now, survey.reports));
        self.suspects = suspects(&survey, &self.area);
        self.remotes = survey.remotes(&self.area);
        self.unreported = survey.awaiting_figures(&self.area);
        for topic in &self.suspects {
            self.unreported.remove(topic);
        }
        let named: BTreeSet<&TopicName> = self.suspects.iter().collect();
        self.examined.retain(|topic, _| {
            named.contains(topic) || self.unreported.contains(topic) || self.flagged.contains(topic)
        });
        true
    }

    async fn screen(&mut self, client: &Client, surveyor: &Surveyor) -> bool {
        let now = client.transport().now();
        // A snapshot has replies only for the topics that were suspect.
        let is_possible = {
            let survey = surveyor.survey();
            !survey.is_snapshot && survey.outage().is_none()
        };
        let Some(pace) =
            self.screening_pace.as_mut().filter(|pace| is_possible && pace.allows(now))
        else {
            self.screening_pace.take_if(|_| !is_possible && !self.goes_on);
            return false;
        };
        let Effort { most_screened, between_screenings_ms, .. } = self.effort;
        let is_enough = |own: &Screening| own.is_over() || own.done >= most_screened;
        self.screening.take_if(|last| {
            self.goes_on && is_enough(last) && now >= last.began_at + between_screenings_ms
        });
        let screening =
            self.screening.get_or_insert_with(|| Screening::begin(surveyor, &self.area));
        if is_enough(screening) {
            return false;
        }
        let (flagged, calls) = screening.advance(client, surveyor, &self.area).await;
        pace.spend(calls, now);
        if screening.is_over() {
            self.screened_at = Some(screening.began_at);
        }
        for topic in flagged {
            if self.flagged.insert(topic.clone()) {
                // It may have been inspected on its suspect partitions only.
                self.examined.entry(topic).and_modify(|own| own.is_outdated = true);
            }
        }
        true
    }

    /// All that want an inspection, the most urgent first.
    fn nominated(&self) -> Vec<&TopicName> {
        let mut seen = BTreeSet::new();
        let all = self
            .flagged
            .iter()
            .chain(self.suspects.iter().chain(&self.unreported).take(self.most_suspects));
        all.filter(|topic| seen.insert(*topic)).collect()
    }

    /// Second looks come first, since first ones grow stale. Then the new, then the oldest.
    fn due(&self, now: u64) -> Vec<TopicName> {
        let turn = |topic: &TopicName| match self.examined.get(topic) {
            None => Some((1, 0)),
            Some(own) if own.is_outdated || own.unseen > 0 => Some((1, own.at)),
            Some(own) if own.is_open => (now >= own.at + MIN_GAP_MS + 100).then_some((0, own.at)),
            Some(own) => (self.goes_on
                && now >= own.at + own.rest(self.effort.between_inspections_ms))
            .then_some((2, own.at)),
        };
        let mut due: Vec<_> =
            self.nominated().into_iter().filter_map(|topic| Some((turn(topic)?, topic))).collect();
        due.sort_by_key(|(turn, _)| *turn);
        due.into_iter().take(TOPICS_AT_A_TIME).map(|(_, topic)| topic.clone()).collect()
    }

    async fn inspect(
        &mut self,
        client: &Client,
        surveyor: &Surveyor,
        inspector: &Inspector,
    ) -> bool {
        let now = client.transport().now();
        let due = if self.inspecting.allows(now) { self.due(now) } else { Vec::new() };
        surveyor.list_new_topics(&Vec::from_iter(&due)).await;
        let inspect =
            |topic| boxed(inspector.inspect(client, surveyor, topic, self.flagged.contains(topic)));
        let inspections = bounded(AT_ONCE, due.iter().map(inspect).collect()).await;
        let mut has_worked = false;
        for (topic, inspection) in due.into_iter().zip(inspections) {
            let before = self.examined.remove(&topic);
            // An inspection that viewers share comes again until it has aged.
            if before.as_ref().is_none_or(|before| before.at != inspection.at) {
                self.inspecting.spend(inspection.calls, now);
                has_worked = true;
            }
            let examined = Examined::of(&inspection, !self.unreported.contains(&topic), before);
            let is_cleared = !examined.is_open
                && examined.failure.is_none()
                && examined.findings.iter().all(|own| own.stage == Stage::Consumers);
            if is_cleared && self.goes_on {
                self.flagged.remove(&topic);
            }
            self.examined.insert(topic, examined);
        }
        has_worked
    }

    pub(super) fn checkup(&mut self, surveyor: &Surveyor, inspector: &Inspector) -> Checkup {
        self.function_readings = inspector.functions.readings();
        let (now, survey) = (surveyor.client.transport().now(), surveyor.survey());
        let is_pending = |topic: &&TopicName| {
            self.examined.get(*topic).is_none_or(|own| own.is_open || own.is_outdated)
        };
        let is_screening =
            self.screening_pace.is_some() && !survey.is_snapshot && self.screened_at.is_none();
        let mut checkup = Checkup {
            findings: [self.general.as_slice(), &self.recorded].concat(),
            suspects: self.suspects.len(),
            unreported: self
                .unreported
                .iter()
                .filter(|own| !self.examined.contains_key(own))
                .count(),
            earlier_backlog: self.earlier_backlog,
            figures_age_ms: survey.figures_made_after().map(|at| now.saturating_sub(at)),
            is_under_way: is_screening || self.nominated().iter().any(is_pending),
            ..Checkup::default()
        };
        for own in self.suspects.iter().filter_map(|topic| self.examined.get(topic)) {
            checkup.count(own);
        }
        self.examined.values().for_each(|own| checkup.take(own));
        let of_topics = checkup.findings.len();
        inspector.functions.diagnose(&self.area, &mut checkup.findings, now);
        inspector.add_contacts(&survey, checkup.findings.get_mut(of_topics..).unwrap_or_default());
        checkup.findings.sort_by_key(Finding::rank);
        let known = std::mem::take(&mut self.first_seen);
        for finding in checkup.findings.iter_mut().filter(|_| self.goes_on && !survey.is_snapshot) {
            let key = finding.key();
            finding.since = Some(known.get(&key).copied().unwrap_or(now));
            self.first_seen.extend(finding.since.map(|since| (key, since)));
        }
        checkup.stages = stages::reports(self, &survey, &checkup, now);
        checkup.stages.extend(stages::functions(&inspector.functions, &self.area));
        checkup
    }
}
