//! The jobs of other gateways, and telling those about this one's.

use super::job::Job;
use super::record::JobRecord;
use super::{Jobs, State};
use pulsarscope_client::Client;
use pulsarscope_client::transport::{Shared, lock};
use pulsarscope_core::internal::units::count;
use pulsarscope_engine::{Details, Report};
use pulsarscope_protocol::jobs::{StepReport, StepResult, StepState, Verdict};
use pulsarscope_protocol::plan::Outcome;
use std::collections::BTreeSet;

/// What is known of the gateway that runs a job.
#[derive(Clone, Copy, PartialEq)]
pub enum Contact {
    Heard,
    /// This gateway has not been listening for long enough to tell.
    Unknown,
    /// It has said nothing for a while, although the topic works.
    Silent,
}

#[derive(Clone)]
pub(super) struct Elsewhere {
    pub gateway: String,
    pub contact: Contact,
    pub record: JobRecord,
}

impl Elsewhere {
    pub fn is_interrupted(&self) -> bool {
        self.contact == Contact::Silent && self.record.ending.is_none()
    }

    /// A step can have been sent after the last report, so none is said to be untried.
    pub fn steps(&self) -> Vec<StepReport> {
        let mut steps = self.record.steps.clone();
        for step in steps.iter_mut().filter(|_| self.is_interrupted()) {
            if !matches!(step.state, StepState::Ended(_)) {
                let why = "its gateway fell silent before it reported a result".to_owned();
                step.state = StepState::Ended(StepResult::Unknown(why));
            }
        }
        steps
    }

    /// With when it ended.
    pub fn report(&self) -> Option<(u64, Report)> {
        let record = &self.record;
        let (at, verdict, headline, mut detail) = match &record.ending {
            Some(end) => (end.at, end.verdict, end.headline.clone(), end.detail.clone()),
            None if self.is_interrupted() => (
                record.reported_at,
                Verdict::Unconfirmed,
                "This job was interrupted.".to_owned(),
                "The gateway that ran it has stopped, or has lost its way to the others. Activity has what it is known to have sent.".to_owned(),
            ),
            None => return None,
        };
        if record.steps.len() < record.total {
            let [shown, all] = [record.steps.len(), record.total].map(|own| count(own as u64));
            detail += &format!(" Of its {all} steps, {shown} are listed.");
        }
        // The page of a plan of ownership says only what its outcome does.
        let in_words = (!record.ownership.is_null()).then(|| Outcome {
            complete: verdict.is_success(),
            summary: headline.clone(),
            departures: Vec::new(),
            bundles: Vec::new(),
        });
        let details = Details { outcome: record.outcome().or(in_words), ..Details::default() };
        Some((at, Report { verdict, headline, detail, steps: self.steps(), error: None, details }))
    }
}

impl State {
    fn put(&mut self, job: Job) {
        self.ended += u64::from(!job.is_running());
        self.all.retain(|other| other.id != job.id);
        let place = self.all.partition_point(|other| other.started_at > job.started_at);
        self.all.insert(place, Shared::new(job));
        self.forget_oldest();
    }
}

impl Jobs {
    pub(crate) fn name_gateway(&self, name: &str) {
        lock(&self.state).gateway = Some(name.to_owned());
    }

    /// Of this gateway's jobs, those with something new to tell.
    pub(crate) fn changed_records(&self, now: u64) -> Vec<JobRecord> {
        self.all().iter().filter_map(|job| job.changed_record(now)).collect()
    }

    pub(crate) fn hear(&self, gateway: &str, record: JobRecord, client: &Client) {
        let mut state = lock(&self.state);
        let known = state.all.iter().find(|job| job.id == record.id);
        let contact = match known.map(|job| job.elsewhere.as_ref()) {
            Some(None) => return,
            Some(Some(elsewhere)) => elsewhere.contact,
            None => Contact::Unknown,
        };
        let elsewhere = Elsewhere { gateway: gateway.to_owned(), contact, record };
        state.put(Job::of_another(elsewhere, client.clone()));
        self.event.notify(usize::MAX);
    }

    /// A job is interrupted while its gateway is silent, and goes on if that is heard again.
    /// Gives the gateways whose jobs it has now found interrupted.
    pub(crate) fn review(&self, contact_with: impl Fn(&str) -> Contact) -> BTreeSet<String> {
        let (mut state, mut silent) = (lock(&self.state), BTreeSet::new());
        for job in state.all.clone() {
            let unfinished = job.elsewhere.as_ref().filter(|own| own.record.ending.is_none());
            let Some(old) = unfinished else { continue };
            let contact = contact_with(&old.gateway);
            // That this gateway loses the topic brings no other back.
            let stays_silent = old.contact == Contact::Silent && contact == Contact::Unknown;
            if contact == old.contact || stays_silent {
                continue;
            }
            silent.extend((contact == Contact::Silent).then(|| old.gateway.clone()));
            state.put(Job::of_another(Elsewhere { contact, ..old.clone() }, job.client.clone()));
        }
        silent
    }

    /// What this gateway has heard itself counts for more.
    pub(crate) fn note_silence(&self, gateway: &str) {
        let mut state = lock(&self.state);
        for job in state.all.clone() {
            let Some(old) = job.elsewhere.as_ref().filter(|_| job.is_running()) else { continue };
            if old.gateway == gateway && old.contact == Contact::Unknown {
                let elsewhere = Elsewhere { contact: Contact::Silent, ..old.clone() };
                state.put(Job::of_another(elsewhere, job.client.clone()));
            }
        }
    }

    pub(crate) fn stop_own(&self, id: &str) {
        self.own().iter().filter(|job| job.id == id).for_each(|job| job.stop());
    }
}
