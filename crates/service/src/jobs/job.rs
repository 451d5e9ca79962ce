//! One job, and who may see and stop it.

use crate::guard::Guard;
use futures_util::future::select;
use pulsarscope_client::transport::{Shared, Transport, lock};
use pulsarscope_client::{CallSender, Client, Error, ErrorKind};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_engine::{Plan, Progress, Report, Request};
use pulsarscope_protocol::jobs::{JobReport, JobSummary, StepReport, StepState};
use pulsarscope_protocol::page::{Page, Param, View};
use pulsarscope_protocol::plan::OwnershipPlan;
use pulsarscope_protocol::screen::links;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

pub struct Job {
    pub id: String,
    pub title: String,
    pub who: String,
    /// It can hold a secret.
    pub request: Request,
    pub ownership: Option<OwnershipPlan>,
    href: String,
    started_at: u64,
    subjects: BTreeSet<String>,
    /// For its clock.
    client: Client,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    steps: Vec<StepReport>,
    last_sent_at: Option<u64>,
    stopping: bool,
    ended: Option<(u64, Shared<Report>)>,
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
            request,
            ownership: plan.ownership().cloned(),
            started_at: guard.transport().now(),
            subjects: plan.subjects().into_iter().collect(),
            client: guard.console.client().clone(),
            state: Mutex::default(),
        }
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

    pub(super) fn stop(&self) {
        lock(&self.state).stopping = true;
    }

    pub(super) fn end(&self, report: Report) {
        lock(&self.state).ended = Some((self.clock().now(), Shared::new(report)));
    }

    /// Whether it has sent, or will send, something about the other's subjects that the other's
    /// plan has not seen.
    pub(super) fn overtakes(&self, other: &Self, planned_at: u64) -> bool {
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

/// A role wherever a request points.
pub(super) fn demands(request: &Request, role: Role) -> Vec<Demand<'_>> {
    let scopes = request.tenants().map(|tenants| tenants.into_iter().map(Scope::Tenant).collect());
    let scopes: Vec<Scope<'_>> =
        scopes.filter(|all: &Vec<_>| !all.is_empty()).unwrap_or_else(|| vec![Scope::Cluster]);
    scopes.into_iter().map(|scope| Demand::new(role, scope)).collect()
}

impl Guard {
    fn has(&self, role: Role, job: &Job) -> bool {
        demands(&job.request, role).into_iter().all(|demand| self.rights.check(demand).is_ok())
    }

    /// Those that the caller may see, the newest first.
    pub fn jobs(&self) -> Vec<Shared<Job>> {
        let mut all = self.console.jobs.all();
        // What is masked for one caller may not be for the one who started it.
        let is_private = |job: &Job| job.request.reveals() && job.who != self.who();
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
        for demand in demands(&job.request, Role::Operator) {
            self.require(demand, &format!("stop “{}”", job.title))?;
        }
        job.stop();
        Ok(self.job_summary(&job))
    }

    /// Waits for a job's end, but no longer than this.
    pub async fn await_job(&self, job: &Job, longest: Duration) {
        let ended = self.console.jobs.until(|| !job.is_running());
        select(std::pin::pin!(ended), job.clock().sleep(longest)).await;
    }

    pub fn job_summary(&self, job: &Job) -> JobSummary {
        let (state, now) = (lock(&job.state), job.clock().now());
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
            sent: state.steps.iter().filter(|step| step.state.is_sent()).count(),
            total: state.steps.len(),
            stopping: state.stopping,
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
