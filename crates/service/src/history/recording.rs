//! When the survey is compared and recorded, and when alerts are sent.

use super::{State, figures, readings, writes};
use crate::doctor::Checkup;
use crate::{ClusterService, map};
use futures_util::future::{OptionFuture, join4};
use pulsarscope_client::transport::lock;
use pulsarscope_core::internal::diagnosis::{Finding, Severity, Stage};
use pulsarscope_core::internal::units::sentence;
use pulsarscope_history::changes::UNREACHABLE;
use pulsarscope_history::{Event, MINUTE, Subject, What, demo};
use pulsarscope_protocol::views::Map;
use pulsarscope_survey::SurveyFilter;
use std::time::Duration;

const TICK: Duration = Duration::from_secs(1);
const MOST_FUNCTIONS: usize = 500;
/// While someone looks, the survey is compared this often.
const COMPARED_MS: u64 = 5000;
/// A minute that has had no survey of its own by then takes the last one.
const LATEST_SAMPLE_MS: u64 = 50_000;
/// After a start or an outage, what is not found may only not have been looked at yet: for at
/// least the first time, and while suspects wait their turn for up to the second.
const FIRST_LOOKS_MS: (u64, u64) = (2 * MINUTE, 30 * MINUTE);

impl ClusterService {
    /// Never returns, unless it shows a snapshot.
    pub(crate) async fn keep_recording(&self) {
        let (recorder, clock) = (&self.recorder, self.client().transport());
        if let Some(taken_at) = self.snapshot_at {
            return recorder.history.recall_trends(taken_at);
        }
        let rounds = recorder.keeps_watch.then(|| self.schedule.make_rounds(&self.surveyor));
        let fetching = recorder.prometheus.as_ref().map(|own| own.run());
        let recording = async {
            loop {
                self.record();
                clock.sleep(TICK).await;
            }
        };
        join4(
            OptionFuture::from(rounds),
            OptionFuture::from(fetching),
            recording,
            self.keep_alerting(),
        )
        .await;
    }

    /// Records what is due. A question about the past calls it too, so that its answer is current.
    pub(crate) fn record(&self) {
        let Some(surveyed_at) = self.schedule.surveyed_at().filter(|_| self.snapshot_at.is_none())
        else {
            return;
        };
        let (now, state) = (self.client().transport().now(), &mut *lock(&self.recorder.state));
        let period = self.surveyor.survey().facts.figures_period().max(MINUTE);
        let is_current = match self.recorder.keeps_watch {
            true => now < surveyed_at + 2 * period,
            false => now < surveyed_at + COMPARED_MS,
        };
        // The clock can be set back.
        if !is_current || now.abs_diff(state.compared.1) < COMPARED_MS {
            return;
        }
        let is_new = surveyed_at != state.compared.0;
        let has_own_survey =
            surveyed_at / MINUTE == now / MINUTE || now % MINUTE >= LATEST_SAMPLE_MS;
        let samples =
            state.sampled_at.is_none_or(|at| at / MINUTE != now / MINUTE && has_own_survey);
        state.compared = (surveyed_at, now);

        let gap = state.seen.at.replace(now).filter(|at| now > at + 2 * period);
        let gap = gap.map(|at| Event::new(now, Subject::Cluster, What::NotRecorded).after(at));
        let mut events = Vec::from_iter(gap);
        state.examined = state.examined.filter(|_| events.is_empty());
        let own = writes::read(self, &mut state.seen, now, &mut events);
        let checkup = self.watch.of_cluster(now);
        if is_new || samples {
            let map = map(&self.surveyor.survey(), &SurveyFilter::Cluster, true);
            if samples {
                events.extend(self.sample(state, &map, checkup.as_deref(), now));
            }
            let kept = map.clone();
            events.extend(readings::compare(
                &self.surveyor.survey(),
                map,
                &own,
                &mut state.seen,
                now,
            ));
            let is_changed =
                state.seen.owners.moved_at == now || events.iter().any(Event::is_of_a_broker);
            if (samples || is_changed) && readings::has_owners(&self.surveyor.survey(), now) {
                self.recorder.history.add_map(now, &kept, state.seen.owners.moved_at);
            }
        }
        events
            .extend(checkup.map(|own| self.follow_findings(state, &own, now)).unwrap_or_default());
        if samples || !events.is_empty() {
            self.recorder.history.add_changes(now, &events, &state.seen);
        }
        state.busy_ms += self.client().transport().now().saturating_sub(now);
    }

    fn sample(
        &self,
        state: &mut State,
        map: &Map,
        checkup: Option<&Checkup>,
        now: u64,
    ) -> Vec<Event> {
        let (recorder, survey) = (&self.recorder, self.surveyor.survey());
        let findings = checkup.iter().flat_map(|checkup| &checkup.findings);
        let troubled = findings.filter(|own| own.topic.is_some()).map(Subject::of_finding);
        let named = recorder.opened_lately(now).into_iter().chain(troubled);
        let mut all = figures::of(&survey, map, named, &mut state.sampled, now);
        let functions = self.functions().observed(&SurveyFilter::Cluster).into_iter();
        let functions = functions.filter(|own| now < own.at + 2 * MINUTE).take(MOST_FUNCTIONS);
        all.extend(
            functions.map(|own| {
                (Subject::Function(own.name.clone()), figures::of_function(&survey, &own))
            }),
        );
        if let Some(ahead) = recorder.invents_for.filter(|_| state.sampled_at.is_none()) {
            let policies = |name: &_| readings::policy_values(&survey, name);
            let settings = &readings::shared_settings(&survey);
            let present =
                demo::Present { now, map, figures: &all, settings, policies: &policies, ahead };
            demo::invent(&recorder.history, &present);
        }
        drop(survey);
        state.sampled_at = Some(now);
        recorder.history.add_figures(now, &all);
        state.seen.shifts.compare(&all, now)
    }

    fn follow_findings(&self, state: &mut State, checkup: &Checkup, now: u64) -> Vec<Event> {
        let outage = self.surveyor.survey().outage().map(|error| {
            let finding = Finding::new(
                UNREACHABLE,
                Severity::Danger,
                "The cluster cannot be read",
                sentence(&error.to_string()),
                "Check the brokers, and the way from the gateway to them. Until then no other finding is current.",
            );
            finding.at(Stage::Brokers)
        });
        let (since, has_seen_all) =
            state.examined.filter(|_| outage.is_none()).unwrap_or((now, false));
        let has_seen_all = has_seen_all
            || now >= since + FIRST_LOOKS_MS.1
            || (now >= since + FIRST_LOOKS_MS.0
                && checkup.inspected + checkup.unloaded >= checkup.suspects);
        state.examined = Some((since, has_seen_all));
        let found = Vec::from_iter(outage.iter().chain(&checkup.findings));
        let hold = self.recorder.hold_ms;
        let (events, cleared) = state.seen.findings.compare(&found, has_seen_all, now, hold);
        if let Some(alertmanager) = &self.recorder.alertmanager {
            alertmanager.resolve(&self.name, &cleared, now, hold);
        }
        events
    }

    /// Once a minute, and at once when an alert begins or ends.
    async fn keep_alerting(&self) {
        let (recorder, clock) = (&self.recorder, self.client().transport());
        let Some(alertmanager) = &recorder.alertmanager else { return };
        let mut sent: Option<(u64, usize)> = None;
        loop {
            let now = clock.now();
            let firing = {
                let state = lock(&recorder.state);
                alertmanager.firing(&self.name, &state.seen.findings, now, recorder.hold_ms)
            };
            let is_due =
                sent.is_none_or(|(at, count)| now.abs_diff(at) >= MINUTE || firing.len() > count);
            if is_due || alertmanager.has_resolved() {
                sent = Some((now, firing.len()));
                alertmanager.send(firing).await;
            }
            clock.sleep(Duration::from_millis(COMPARED_MS)).await;
        }
    }

    /// Those that only the history shows.
    pub(crate) fn recorded_findings(&self, area: &SurveyFilter) -> Vec<Finding> {
        let mut findings = lock(&self.recorder.state).seen.owners.findings();
        findings.retain(|own| own.namespace.as_ref().is_some_and(|name| area.covers(name)));
        self.inspector.add_contacts(&self.surveyor.survey(), &mut findings);
        findings
    }
}
