//! One job, and who may see and stop it.

use super::elsewhere::{Contact, Elsewhere};
use super::record::{self, Ending, JobRecord};
use crate::guard::Guard;
use crate::news::News;
use futures_util::future::select;
use pulsarscope_client::transport::{Shared, Transport, lock};
use pulsarscope_client::{CallSender, Client, Error, ErrorKind};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_engine::{Plan, Progress, Report, Request, restart};
use pulsarscope_protocol::jobs::{JobReport, JobSummary, StepReport, StepState};
use pulsarscope_protocol::page::{Page, Param, View};
use pulsarscope_protocol::plan::OwnershipPlan;
use pulsarscope_protocol::screen::links;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

/// How often other gateways are told of a job's progress. A longer report comes less often.
const REPORT_EVERY_MS: u64 = 1000;
const REPORT_MS_PER_STEP: u64 = 10;
/// With more, other gateways do not hold their jobs back for this one.
const MOST_SHARED_SUBJECTS: usize = 1000;
/// How long the first report of another gateway's job may take to arrive.
const REPORT_WAIT: Duration = Duration::from_secs(1);

pub struct Job {
    pub id: String,
    pub title: String,
    pub who: String,
    /// It can hold a secret. It asks for nothing where another gateway has kept it back.
    pub request: Request,
    pub ownership: Option<OwnershipPlan>,
    href: String,
    pub(super) started_at: u64,
    /// None for the whole cluster.
    tenants: Vec<String>,
    /// Only its starter sees it.
    is_private: bool,
    subjects: BTreeSet<String>,
    /// For its clock.
    pub(super) client: Client,
    /// `None` if this gateway runs it.
    pub(super) elsewhere: Option<Elsewhere>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    steps: Vec<StepReport>,
    last_sent_at: Option<u64>,
    stopping: bool,
    ended: Option<(u64, Shared<Report>)>,
    /// When other gateways were last told, and whether nothing has changed since.
    reported_at: u64,
    is_reported: bool,
}

impl State {
    /// How many steps are sent, and how many there are.
    fn progress(&self) -> (usize, usize) {
        (self.steps.iter().filter(|step| step.state.is_sent()).count(), self.steps.len())
    }
}

impl Job {
    /// `view` is the link to the page that began it.
    pub(super) fn new(
        id: String,
        guard: &Guard,
        request: Request,
        plan: &Plan,
        view: &str,
    ) -> Self {
        let view = Some(View::of_link(view)).filter(|view| view.get(Param::Page).is_some());
        let view = view.unwrap_or_else(|| View::default().with(Param::Page, Page::Jobs.key()));
        Self {
            href: links::href(view.with(Param::Job, &id)),
            id,
            title: plan.title.clone(),
            who: guard.who().to_owned(),
            tenants: tenants_of(&request),
            is_private: request.reveals(),
            request,
            elsewhere: None,
            ownership: plan.ownership().cloned(),
            started_at: guard.transport().now(),
            subjects: plan.subjects().into_iter().collect(),
            client: guard.console.client().clone(),
            state: Mutex::default(),
        }
    }

    pub(super) fn of_another(elsewhere: Elsewhere, client: Client) -> Self {
        let record = &elsewhere.record;
        let state = State {
            steps: elsewhere.steps(),
            last_sent_at: record.last_sent_at,
            stopping: record.stopping,
            ended: elsewhere.report().map(|(at, report)| (at, Shared::new(report))),
            ..State::default()
        };
        // The page that began it may need what has not been shared.
        let (request, ownership) = (record.request(), record.ownership());
        let lacks_plan = matches!(request, Some(Request::Ownership(_))) && ownership.is_none();
        let is_whole = request.is_some() && !lacks_plan && !elsewhere.is_interrupted();
        let in_list = || links::to(Page::Jobs, &[(Param::Job, &record.id)]);
        Self {
            id: record.id.clone(),
            title: record.title.clone(),
            who: record.who.clone(),
            request: request.unwrap_or(Request::Many(Vec::new())),
            ownership,
            href: if is_whole { record.href.clone() } else { in_list() },
            started_at: record.started_at,
            tenants: record.tenants.clone(),
            is_private: record.is_private,
            subjects: record.subjects.clone(),
            client,
            state: Mutex::new(state),
            elsewhere: Some(elsewhere),
        }
    }

    /// What other gateways are to be told now, if anything.
    pub(super) fn changed_record(&self, now: u64) -> Option<JobRecord> {
        let mut state = lock(&self.state);
        let length = state.steps.len().min(record::MOST_STEPS) as u64;
        let due_at = state.reported_at + REPORT_EVERY_MS + length * REPORT_MS_PER_STEP;
        let is_due = state.ended.is_some() || now >= due_at;
        if !self.is_own() || state.is_reported || !is_due {
            return None;
        }
        (state.reported_at, state.is_reported) = (now, true);
        let ending = state.ended.as_ref().map(|(at, report)| Ending {
            at: *at,
            verdict: report.verdict,
            headline: report.headline.clone(),
            detail: report.detail.clone(),
            outcome: record::part(&report.details.outcome),
        });
        let steps = state.ended.as_ref().map_or(&state.steps, |(_, report)| &report.steps);
        let has_few_subjects = self.subjects.len() <= MOST_SHARED_SUBJECTS;
        let (sent, total) = state.progress();
        let record = JobRecord {
            id: self.id.clone(),
            title: self.title.clone(),
            who: self.who.clone(),
            href: self.href.clone(),
            tenants: self.tenants.clone(),
            is_private: self.is_private,
            subjects: if has_few_subjects { self.subjects.clone() } else { BTreeSet::new() },
            started_at: self.started_at,
            reported_at: now,
            last_sent_at: state.last_sent_at,
            stopping: state.stopping,
            sent,
            total,
            steps: record::shared_steps(steps, self.ownership.is_some()),
            ending,
            request: record::part(&self.request),
            ownership: record::part(&self.ownership),
        };
        Some(if record::is_plain(&self.request) { record } else { record.without_values() })
    }

    pub fn is_own(&self) -> bool {
        self.elsewhere.is_none()
    }

    /// Whether the gateway that ran it fell silent before its end.
    pub fn is_interrupted(&self) -> bool {
        self.elsewhere.as_ref().is_some_and(Elsewhere::is_interrupted)
    }

    /// What runs another gateway's job again: its request or, where that was kept back, its page.
    pub fn again(&self) -> Option<Result<Request, String>> {
        let record = &self.elsewhere.as_ref()?.record;
        let page = || links::href(View::of_link(&record.href).with(Param::Job, ""));
        Some(record.request().ok_or_else(page))
    }

    fn clock(&self) -> &dyn Transport {
        self.client.transport()
    }

    pub fn is_running(&self) -> bool {
        lock(&self.state).ended.is_none()
    }

    pub fn report(&self) -> Option<Shared<Report>> {
        lock(&self.state).ended.as_ref().map(|(_, report)| report.clone())
    }

    pub fn steps(&self) -> Vec<StepReport> {
        lock(&self.state).steps.clone()
    }

    /// The broker that a rolling restart has drained, and now waits for its user to restart.
    pub fn awaited_broker(&self) -> Option<String> {
        let state = lock(&self.state);
        let last = state.steps.last().filter(|_| state.ended.is_none() && !state.stopping)?;
        (last.state == StepState::Checking(restart::asking(&last.subject)))
            .then(|| last.subject.clone())
    }

    pub(super) fn stop(&self) {
        let mut state = lock(&self.state);
        state.is_reported &= state.stopping || state.ended.is_some();
        state.stopping |= state.ended.is_none();
    }

    pub(super) fn end(&self, report: Report) {
        let mut state = lock(&self.state);
        state.ended = Some((self.clock().now(), Shared::new(report)));
        state.is_reported = false;
    }

    /// Whether it has sent, or will send, something about the other's subjects that the other's
    /// plan has not seen.
    pub(super) fn overtakes(&self, other: &Self, planned_at: u64) -> bool {
        // A gateway that cannot be heard must not hold this one up.
        if self.elsewhere.as_ref().is_some_and(|own| own.contact != Contact::Heard) {
            return false;
        }
        let state = lock(&self.state);
        // It sends nothing while it waits for a broker, and is far from done.
        let restarts = |job: &Self| matches!(job.request, Request::RestartBrokers { .. });
        if state.ended.is_none() && restarts(self) && restarts(other) {
            return true;
        }
        let is_all_sent =
            !state.steps.is_empty() && state.steps.iter().all(|step| step.state.is_sent());
        let is_seen =
            (is_all_sent || state.ended.is_some()) && state.last_sent_at <= Some(planned_at);
        !is_seen && !self.subjects.is_disjoint(&other.subjects)
    }
}

impl Progress for Job {
    fn changed(&self, index: usize, step: &StepReport) {
        let state = &mut *lock(&self.state);
        state.is_reported = false;
        let Some(known) = state.steps.get_mut(index) else { return state.steps.push(step.clone()) };
        if known.state == StepState::Sending {
            state.last_sent_at = Some(self.clock().now());
        }
        known.clone_from(step);
    }

    fn stopped(&self) -> bool {
        lock(&self.state).stopping
    }
}

pub(super) fn tenants_of(request: &Request) -> Vec<String> {
    request.tenants().into_iter().flatten().map(str::to_owned).collect()
}

/// A role in each of the tenants or, without any, on the whole cluster.
pub(super) fn demands(tenants: &[String], role: Role) -> Vec<Demand<'_>> {
    if tenants.is_empty() {
        return vec![Demand::new(role, Scope::Cluster)];
    }
    tenants.iter().map(|tenant| Demand::new(role, Scope::Tenant(tenant))).collect()
}

impl Guard {
    fn has(&self, role: Role, job: &Job) -> bool {
        demands(&job.tenants, role).into_iter().all(|demand| self.rights.check(demand).is_ok())
    }

    /// Those that the caller may see, the newest first.
    pub fn jobs(&self) -> Vec<Shared<Job>> {
        let mut all = self.console.jobs.all();
        // What is masked for one caller may not be for the one who started it.
        let is_private = |job: &Job| job.is_private && job.who != self.who();
        all.retain(|job| self.has(Role::Viewer, job) && !is_private(job));
        all
    }

    /// One that the caller may not see is not there.
    pub fn job(&self, id: &str) -> Result<Shared<Job>, Error> {
        self.jobs().into_iter().find(|job| job.id == id).ok_or_else(|| {
            let why = "this gateway has no such job. It may have run on another, or before a restart; Activity has what it sent";
            Error::new(ErrorKind::NotFound, why)
        })
    }

    pub fn stop_job(&self, id: &str) -> Result<JobSummary, Error> {
        let job = self.job(id)?;
        for demand in demands(&job.tenants, Role::Operator) {
            self.require(demand, &format!("stop “{}”", job.title))?;
        }
        if job.is_own() {
            job.stop();
        } else {
            self.console.outbox.add(News::Stop(job.id.clone()));
        }
        Ok(self.job_summary(&job))
    }

    /// A page can be asked for before the news of the job that another gateway has just begun.
    pub async fn await_news_of(&self, id: &str) {
        if self.console.outbox.is_open() && !id.is_empty() {
            let heard = self.console.jobs.until(|| self.job(id).is_ok());
            select(std::pin::pin!(heard), self.transport().sleep(REPORT_WAIT)).await;
        }
    }

    /// Waits for a job's end, but no longer than this.
    pub async fn await_job(&self, job: &Job, longest: Duration) {
        let ended = self.console.jobs.until(|| !job.is_running());
        select(std::pin::pin!(ended), job.clock().sleep(longest)).await;
    }

    pub fn job_summary(&self, job: &Job) -> JobSummary {
        let waits_for_user = job.awaited_broker().is_some();
        let (state, now) = (lock(&job.state), job.clock().now());
        let told = job.elsewhere.as_ref().map(|own| (own.record.sent, own.record.total));
        let (sent, total) = told.unwrap_or_else(|| state.progress());
        JobSummary {
            id: job.id.clone(),
            title: job.title.clone(),
            who: job.who.clone(),
            href: job.href.clone(),
            started_at: job.started_at,
            ended: state
                .ended
                .as_ref()
                .map(|(at, report)| (report.verdict, now.saturating_sub(*at))),
            sent,
            total,
            stopping: state.stopping,
            waits_for_user,
            stoppable: state.ended.is_none() && self.has(Role::Operator, job),
        }
    }

    pub fn job_report(&self, job: &Job, offset: usize) -> JobReport {
        let summary = self.job_summary(job);
        // It may have ended just now, and the two must agree.
        let outcome =
            summary.ended.and(job.report()).and_then(|report| report.details.outcome.clone());
        let steps =
            lock(&job.state).steps.iter().skip(offset).take(JobReport::STEPS).cloned().collect();
        JobReport { summary, steps, outcome }
    }
}
