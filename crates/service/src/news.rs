//! What gateways that act as one tell each other about a cluster. The host carries it.

use crate::ClusterService;
use crate::audit::{Entry, Event, Outcome, time_of};
use crate::history::Mark;
use crate::jobs::{Contact, JobRecord};
use pulsarscope_client::transport::lock;
use serde::{Deserialize, Serialize};
use std::sync::Mutex;

/// The cluster has been read since an older write.
const FRESH_WRITE_MS: u64 = 60_000;

/// Its JSON is part of a released format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum News {
    Job(Box<JobRecord>),
    /// Asks the gateway that runs this job to stop it.
    Stop(String),
    /// This gateway fell silent with jobs running. One that starts later need not wait to see that.
    Silent(String),
    Known(Mark),
}

impl News {
    /// Later news with the same key takes the place of earlier.
    pub fn key(&self) -> String {
        match self {
            Self::Job(record) => format!("job {}", record.id),
            Self::Stop(id) => format!("stop {id}"),
            Self::Silent(gateway) => format!("silent {gateway}"),
            Self::Known(mark) => format!("known {}", mark.key),
        }
    }
}

/// `None` for a gateway that is alone.
#[derive(Default)]
pub struct Outbox(Mutex<Option<Waiting>>);

#[derive(Default)]
struct Waiting {
    news: Vec<News>,
    problem: Option<String>,
}

impl Outbox {
    pub fn is_open(&self) -> bool {
        lock(&self.0).is_some()
    }

    pub(crate) fn add(&self, news: News) {
        if let Some(waiting) = lock(&self.0).as_mut() {
            waiting.news.push(news);
        }
    }

    /// Why news does not get through, as a clause.
    pub fn problem(&self) -> Option<String> {
        lock(&self.0).as_ref()?.problem.clone()
    }

    pub fn set_problem(&self, problem: Option<String>) {
        if let Some(waiting) = lock(&self.0).as_mut() {
            waiting.problem = problem;
        }
    }
}

impl ClusterService {
    /// From now on there is news to take. `gateway` is this one's name among the others.
    pub fn begin_sharing(&self, gateway: &str) {
        *lock(&self.outbox.0) = Some(Waiting::default());
        self.jobs.name_gateway(gateway);
    }

    pub fn take_news(&self) -> Vec<News> {
        let told = lock(&self.outbox.0).as_mut().map(|waiting| std::mem::take(&mut waiting.news));
        let jobs = self.jobs.changed_records(self.client().transport().now());
        told.into_iter().flatten().chain(jobs.into_iter().map(Box::new).map(News::Job)).collect()
    }

    pub fn review_jobs(&self, contact_with: impl Fn(&str) -> Contact) {
        for gateway in self.jobs.review(contact_with) {
            self.outbox.add(News::Silent(gateway));
        }
    }

    /// Hearing the same twice changes nothing.
    pub fn hear(&self, gateway: &str, news: News) {
        match news {
            News::Job(record) => self.jobs.hear(gateway, *record, self.client()),
            News::Stop(id) => self.jobs.stop_own(&id),
            News::Silent(gateway) => self.jobs.note_silence(&gateway),
            News::Known(mark) => self.apply_mark(mark),
        }
    }

    /// Has what another gateway has just changed read again soon.
    pub fn hear_of_write(&self, entry: &Entry) {
        let is_fresh = self.client().transport().now() < time_of(entry) + FRESH_WRITE_MS;
        let is_here = entry.event == Event::Write && entry.cluster.as_ref() == Some(&self.name);
        if !is_fresh || !is_here {
            return;
        }
        let Some(call) = entry.call() else { return };
        if call.stirs_ownership() {
            self.expect_assignments(call.namespace.as_ref());
        }
        if entry.outcome != Outcome::Sending {
            self.notice_write(&call);
        }
    }
}
