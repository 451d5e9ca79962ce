//! Findings as they open and clear, and those that someone has marked as known.

use crate::{Event, MINUTE, Subject, What};
use pulsarscope_core::internal::diagnosis::{Finding, Remedy, Severity};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The code of the finding that the cluster cannot be read at all.
pub const UNREACHABLE: &str = "cluster-unreachable";
/// The worst are followed. Thousands more tell nothing new.
const MOST_OPEN: usize = 2000;
/// The first looks take about so long, and a longer break makes a new beginning.
const BEGINNING_MS: u64 = 3 * MINUTE;

#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    /// By the finding's key.
    pub open: BTreeMap<String, Open>,
    known: BTreeMap<String, Known>,
    /// When they were last looked for, and since when that has been done without a long break.
    looked: Option<(u64, u64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Open {
    pub subject: Subject,
    pub remote: Option<String>,
    pub code: String,
    pub severity: Severity,
    pub headline: String,
    pub evidence: String,
    pub fix: String,
    pub owner: Option<String>,
    pub runbook: Option<String>,
    pub since: u64,
    /// Since when it has not been found. It may come back before it counts as cleared.
    pub absent_since: Option<u64>,
    /// Whether the last comparison had it. One from before a restart has yet to be found again.
    #[serde(skip)]
    pub is_present: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub by: String,
    pub reason: String,
    pub until: u64,
}

impl Subject {
    pub fn of_finding(finding: &Finding) -> Self {
        match (&finding.topic, &finding.subscription, &finding.server) {
            (Some(topic), Some(name), _) => Self::Subscription(topic.base(), name.clone()),
            (Some(topic), ..) => Self::Topic(topic.base()),
            (.., Some(id)) if finding.remedy == Some(Remedy::ShowBookies) => {
                Self::Bookie(id.clone())
            }
            (.., Some(id)) => Self::Broker(id.clone()),
            _ => match (&finding.function, &finding.namespace) {
                (Some(function), _) => Self::Function(function.clone()),
                (_, namespace) => namespace.clone().map_or(Self::Cluster, Self::Namespace),
            },
        }
    }
}

impl Open {
    fn of(finding: &Finding, since: u64) -> Self {
        Self {
            subject: Subject::of_finding(finding),
            remote: finding.remote.clone(),
            code: finding.code.to_owned(),
            severity: finding.severity,
            headline: finding.headline.clone(),
            evidence: finding.evidence.clone(),
            fix: finding.fix.clone(),
            owner: finding.contact.owner.clone(),
            runbook: finding.contact.runbook_url().map(str::to_owned),
            since,
            absent_since: None,
            is_present: true,
        }
    }
}

impl Findings {
    /// `found` has the worst first. Unless it `is_whole`, what it lacks may only not have been looked
    /// at. A finding clears once it has been absent for `hold`; those that do are given too.
    pub fn compare(
        &mut self,
        found: &[&Finding],
        is_whole: bool,
        now: u64,
        hold: u64,
    ) -> (Vec<Event>, Vec<Open>) {
        let unbroken = self.looked.filter(|(last, _)| now < last + BEGINNING_MS);
        let began_at = unbroken.map_or(now, |(_, began_at)| began_at);
        self.looked = Some((now, began_at));
        let is_first = now < began_at + BEGINNING_MS;
        let (mut events, mut present) = (Vec::new(), BTreeMap::new());
        for finding in found.iter().filter(|own| own.is_problem()) {
            let key = finding.key();
            let is_new = !self.open.contains_key(&key);
            if finding.code == Finding::CANNOT_TELL
                || present.contains_key(&key)
                || (is_new && self.open.len() + present.len() >= MOST_OPEN)
            {
                continue;
            }
            let open = Open::of(finding, self.open.remove(&key).map_or(now, |own| own.since));
            if is_new {
                let Open { subject, code, severity, headline, evidence, .. } = open.clone();
                let what =
                    What::Opened { key: key.clone(), code, severity, headline, evidence, is_first };
                events.push(Event::new(now, subject, what));
            }
            present.insert(key, open);
        }
        let mut cleared = Vec::new();
        for (key, mut open) in std::mem::replace(&mut self.open, present) {
            open.is_present = false;
            if is_whole || open.code == UNREACHABLE {
                open.absent_since.get_or_insert(now);
            }
            match open.absent_since.filter(|at| now >= at + hold) {
                Some(at) => {
                    let what =
                        What::Cleared { key, headline: open.headline.clone(), since: open.since };
                    events.push(Event::new(at, open.subject.clone(), what));
                    cleared.push(open);
                }
                None => drop(self.open.insert(key, open)),
            }
        }
        self.known.retain(|_, known| now < known.until);
        (events, cleared)
    }

    pub fn known(&self, key: &str, now: u64) -> Option<&Known> {
        self.known.get(key).filter(|known| now < known.until)
    }

    /// With `None`, it is no longer known.
    pub fn mark(&mut self, key: &str, known: Option<Known>) {
        match known {
            Some(known) => self.known.insert(key.to_owned(), known),
            None => self.known.remove(key),
        };
    }
}
