//! The findings that the history follows, and marking one as known.

use crate::ClusterService;
use crate::audit::{Entry, Event, Outcome};
use crate::guard::Guard;
use crate::news::News;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{CallSender, Error};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::diagnosis::{Finding, Severity};
use pulsarscope_history::changes::Known;
use pulsarscope_history::{Event as Happening, Subject, What};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How the audit log's entries begin.
pub(super) const MARK: &str = "mark as known";
pub(super) const UNMARK: &str = "take the mark “known” off";

/// Someone marks a finding as known, or takes the mark off.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub key: String,
    subject: Subject,
    headline: String,
    by: String,
    at: u64,
    known: Option<Known>,
    /// Until when it, or the mark that it replaces, would be in force.
    pub matters_until: u64,
}

impl ClusterService {
    pub(crate) fn apply_mark(&self, mark: Mark) {
        let now = self.client().transport().now();
        let known = mark.known.filter(|known| now < known.until);
        let seen = &mut lock(&self.recorder.state).seen;
        if seen.findings.known(&mark.key, now) == known.as_ref() {
            return;
        }
        let what = What::Known {
            headline: mark.headline,
            by: mark.by,
            reason: known.as_ref().map(|own| own.reason.clone()).unwrap_or_default(),
            until: known.as_ref().map(|own| own.until),
        };
        seen.findings.mark(&mark.key, known);
        let event = Happening::new(mark.at, mark.subject, what);
        self.recorder.history.add_changes(now, &[event], seen);
    }

    pub fn known(&self, finding: &Finding) -> Option<Known> {
        let now = self.client().transport().now();
        lock(&self.recorder.state).seen.findings.known(&finding.key(), now).cloned()
    }
}

fn scope(finding: &Finding) -> Scope<'_> {
    // One without a topic can be about several tenants, and only be named after the first.
    finding.topic.as_ref().map_or(Scope::Cluster, |topic| Scope::Tenant(topic.namespace().tenant()))
}

impl Guard {
    /// Why the caller may not mark it.
    pub fn marking_denial(&self, finding: &Finding) -> Option<String> {
        self.rights.check(Demand::new(Role::Operator, scope(finding))).err()
    }

    /// With a reason and an end or, without them, as no longer known. It changes nothing in Pulsar.
    pub fn mark_known(&self, finding: &Finding, mark: Option<(String, u64)>) -> Result<(), Error> {
        let verb = if mark.is_some() { MARK } else { UNMARK };
        let what = format!("{verb} the finding {}", finding.key());
        self.require(Demand::new(Role::Operator, scope(finding)), &what)?;
        let entry = Entry {
            outcome: Outcome::Done,
            value: mark.as_ref().map(|(reason, _)| reason.as_str().into()),
            ..self.entry(Event::Write, what, scope(finding))
        };
        self.record(&entry, "nothing was marked")?;
        let known = mark.map(|(reason, until)| Known { by: self.who().to_owned(), reason, until });
        let former = self.console.known(finding);
        let mark = Mark {
            key: finding.key(),
            subject: Subject::of_finding(finding),
            headline: finding.headline.clone(),
            by: self.who().to_owned(),
            at: self.transport().now(),
            matters_until: known.iter().chain(&former).map(|own| own.until).max().unwrap_or(0),
            known,
        };
        self.console.apply_mark(mark.clone());
        self.console.outbox.add(News::Known(mark));
        Ok(())
    }

    /// How many of the caller's findings there are now, by code, severity and whether they are
    /// known. `None` while none are looked for.
    pub fn finding_counts(&self) -> Option<BTreeMap<(String, Severity, bool), usize>> {
        let (now, tenants) = (self.transport().now(), self.rights.tenants());
        self.console.watch.of_cluster(now)?;
        let (state, mut counts) = (lock(&self.console.recorder.state), BTreeMap::new());
        for (key, open) in state.seen.findings.open.iter().filter(|(_, open)| open.is_present) {
            let is_theirs =
                |all: &Vec<String>| all.iter().any(|own| open.subject.tenant() == Some(own));
            if tenants.as_ref().is_none_or(is_theirs) {
                let is_known = state.seen.findings.known(key, now).is_some();
                *counts.entry((open.code.clone(), open.severity, is_known)).or_default() += 1;
            }
        }
        Some(counts)
    }
}
