//! The findings that the history follows, and marking one as known.

use crate::ClusterService;
use crate::audit::{Entry, Event, Outcome};
use crate::guard::Guard;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{CallSender, Error};
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::diagnosis::{Finding, Severity};
use pulsarscope_history::changes::Known;
use std::collections::BTreeMap;

/// How the audit log's entries begin.
pub(super) const MARK: &str = "mark as known";
pub(super) const UNMARK: &str = "take the mark “known” off";

impl ClusterService {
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
        let (now, recorder) = (self.transport().now(), &self.console.recorder);
        let known = mark.map(|(reason, until)| Known { by: self.who().to_owned(), reason, until });
        let seen = &mut lock(&recorder.state).seen;
        let event = seen.findings.mark(finding, self.who(), known, now);
        recorder.history.add_changes(now, &[event], seen);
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
