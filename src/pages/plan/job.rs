//! The job that the page's link names. The gateway runs it, and any tab can watch and stop it.

use crate::backend;
use crate::state::{App, app, now};
use leptos::prelude::*;
use pulsarscope_protocol::jobs::{JobReport, JobSummary};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::plan::OwnershipPlan;
use std::sync::Arc;
use std::time::Duration;

const BETWEEN_QUESTIONS: Duration = Duration::from_millis(400);

#[derive(Clone, Copy)]
pub struct Job {
    /// Empty while the page only shows a plan.
    pub id: Memo<String>,
    pub report: RwSignal<Option<Arc<JobReport>>>,
    /// When it ended, by the browser's clock.
    pub ended_at: StoredValue<u64>,
    /// Why it did not start, or cannot be followed, under a headline.
    pub problem: RwSignal<Option<(&'static str, String)>>,
    pub starting: RwSignal<bool>,
    app: App,
}

impl Job {
    pub fn new() -> Self {
        let (app, again) = (app(), Trigger::new());
        let job = Self {
            id: app.parameter(Param::Job),
            report: RwSignal::new(None),
            ended_at: StoredValue::new(0),
            problem: RwSignal::new(None),
            starting: RwSignal::new(false),
            app,
        };
        let (offset, asked) = (app.parameter(Param::Offset), StoredValue::new(0_u32));
        Effect::new(move |_| {
            again.track();
            let (id, number) = (job.id.get(), asked.get_value() + 1);
            asked.set_value(number);
            if job
                .report
                .with_untracked(|report| report.as_ref().is_some_and(|own| own.summary.id != id))
            {
                job.report.set(None);
            }
            if id.is_empty() {
                return;
            }
            let question = format!("jobs/{id}?offset={}", offset.get());
            leptos::task::spawn_local(async move {
                let report = backend::read::<JobReport>(&app.client(), question).await;
                if asked.try_get_value() == Some(number) && job.take(report) {
                    gloo_timers::future::sleep(BETWEEN_QUESTIONS).await;
                    (asked.try_get_value() == Some(number)).then(|| again.notify());
                }
            });
        });
        job
    }

    /// Whether to ask again.
    fn take(self, report: Result<JobReport, pulsarscope_client::Error>) -> bool {
        match report {
            Ok(report) => {
                let ended = report.summary.ended;
                self.ended_at.set_value(now().saturating_sub(ended.map_or(0, |(_, ago)| ago)));
                self.problem.set(None);
                self.report.set(Some(Arc::new(report)));
                ended.is_none()
            }
            Err(error) => {
                self.problem.set(Some(("Cannot follow the job.", error.to_string())));
                error.is_silence()
            }
        }
    }

    pub fn summary(self) -> Option<JobSummary> {
        self.report.with(|report| Some(report.as_ref()?.summary.clone()))
    }

    pub fn is_running(self) -> bool {
        self.summary().is_some_and(|summary| summary.ended.is_none())
    }

    /// `refused` is called if the gateway does not begin it.
    pub fn start(self, plan: &OwnershipPlan, refused: impl FnOnce() + 'static) {
        let start = plan.start.to_string();
        self.starting.set(true);
        self.problem.set(None);
        leptos::task::spawn_local(async move {
            let started = backend::start_job(&self.app.client(), start).await;
            if self.starting.try_set(false).is_some() {
                return;
            }
            match started {
                Ok(job) => self.app.adjust(&[(Param::Job, &job.id), (Param::Offset, "")]),
                Err(problem) => {
                    self.problem.set(Some(problem));
                    refused();
                }
            }
        });
    }

    pub fn stop(self) {
        let id = self.id.get_untracked();
        leptos::task::spawn_local(async move {
            if let Err(error) = backend::stop_job(&self.app.client(), &id).await {
                self.problem.try_set(Some(("Not stopped.", error.to_string())));
            }
        });
    }

    /// The page goes back to showing a plan.
    pub fn forget(self) {
        self.app.adjust(&[(Param::Job, ""), (Param::Offset, "")]);
    }
}
