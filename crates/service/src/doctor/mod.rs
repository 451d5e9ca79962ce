//! What needs attention: the survey nominates suspects, and an inspection of each names the cause.

mod cluster;
mod inspection;

pub use inspection::{Inspection, Inspector};

use pulsarscope_client::Client;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{Finding, MIN_GAP_MS};
use pulsarscope_core::internal::units::{age, count, list, plural};
use pulsarscope_survey::{Survey, SurveyFilter, Surveyor};
use std::time::Duration;

const AT_ONCE: usize = 3;
/// The worst findings, whose subscriptions get a history before anyone opens them.
const FINDINGS_WATCHED: usize = 100;

/// The result of one round.
#[derive(Clone, Debug, Default)]
pub struct Checkup {
    /// The worst first.
    pub findings: Vec<Finding>,
    /// Topics that the bulk figures made suspect, and how many of them were inspected.
    pub suspects: usize,
    pub inspected: usize,
    /// Loaded topics that no report has yet, and for which no inspection was left.
    pub unreported: usize,
    /// Suspects that were unloaded after their report, and so were left alone.
    pub unloaded: usize,
    /// The last known backlog of what no current report has.
    pub earlier_backlog: u64,
    /// How old the figures that named the suspects were at most.
    pub figures_age_ms: Option<u64>,
    /// How many findings are from before a failure, and could not be checked again.
    pub unconfirmed: usize,
    /// What could not be looked at.
    pub gaps: Vec<String>,
}

impl Checkup {
    /// Whether a second look would tell more.
    pub fn is_open(&self) -> bool {
        self.findings.iter().any(|finding| finding.code == Finding::CANNOT_TELL)
    }

    fn take(&mut self, inspection: &Inspection) {
        let gap = inspection.failure.as_ref().map(ToString::to_string);
        self.gaps.extend(gap.filter(|gap| !self.gaps.contains(gap)));
        self.findings.extend(inspection.findings.iter().cloned());
        // A problem has not gone away because its broker has.
        let Some((at, earlier)) = &inspection.earlier else { return };
        let is_renewed = |old: &&Finding| {
            let mut renewed = inspection.findings.iter();
            renewed.any(|new| (new.code, &new.subscription) == (old.code, &old.subscription))
        };
        let when = age(inspection.at.saturating_sub(*at));
        for old in earlier.iter().filter(|old| !is_renewed(old)) {
            let evidence = format!("Last seen {when} ago: {}", old.evidence);
            self.findings.push(Finding { evidence, ..old.clone() });
            self.unconfirmed += 1;
        }
    }

    pub fn coverage(&self) -> String {
        let figures = match self.figures_age_ms {
            Some(old) => format!(", by figures up to {} old", age(old.max(1000))),
            None => String::new(),
        };
        let checked = match self.suspects {
            0 => format!("No loaded topic has a suspect backlog{figures}."),
            all => format!(
                "Checked {} of {}{figures}.",
                count(self.inspected as u64),
                plural(all, "suspect topic")
            ),
        };
        let left_out: Vec<String> = [
            (self.unloaded > 0)
                .then(|| format!("{} just unloaded", plural(self.unloaded, "topic"))),
            (self.unreported > 0)
                .then(|| format!("{} without figures yet", plural(self.unreported, "topic"))),
            (self.earlier_backlog > 0).then(|| {
                format!("a backlog of {} in topics no longer reported", count(self.earlier_backlog))
            }),
        ]
        .into_iter()
        .flatten()
        .collect();
        match left_out.is_empty() {
            true => checked,
            false => format!("{checked} Not checked: {}.", list(&left_out)),
        }
    }

    /// Whether everything that may be in trouble was looked at.
    pub fn is_whole(&self) -> bool {
        self.gaps.is_empty()
            && self.inspected == self.suspects
            && (self.unreported, self.earlier_backlog) == (0, 0)
    }
}

/// The most urgent first.
pub fn suspects(survey: &Survey, area: &SurveyFilter) -> Vec<TopicName> {
    let mut found: Vec<(_, TopicName)> = Vec::new();
    survey.each_subscription(area, |own| {
        let Some(suspicion) = own.suspicion else { return };
        // A few entries with no output are often a miscount, and must not crowd out real trouble.
        let (rank, topic) =
            ((own.backlog < 10, suspicion, std::cmp::Reverse(own.backlog)), own.topic());
        match found.last_mut().filter(|(_, last)| *last == topic) {
            Some((best, _)) => *best = rank.min(*best),
            None => found.push((rank, topic)),
        }
    });
    found.sort();
    found.into_iter().map(|(_, topic)| topic).collect()
}

impl Inspector {
    /// Inspects at most `limit` topics.
    pub async fn check_up(
        &self,
        client: &Client,
        surveyor: &Surveyor,
        area: &SurveyFilter,
        limit: usize,
    ) -> Checkup {
        let (suspects, mut unreported, findings, made_after) = {
            let survey = surveyor.survey();
            let findings = cluster::findings(&survey, area);
            (
                suspects(&survey, area),
                survey.awaiting_figures(area),
                findings,
                survey.figures_made_after(),
            )
        };
        // A topic that has just moved, or is new, is in no report for up to a minute.
        for topic in &suspects {
            unreported.remove(topic);
        }
        let chosen: Vec<&TopicName> = suspects.iter().chain(&unreported).take(limit).collect();
        surveyor.list_new_topics(&chosen).await;
        let earlier_backlog = surveyor.survey().coverage(area).backlog;
        let mut checkup = Checkup {
            findings,
            suspects: suspects.len(),
            unreported: unreported.len() - chosen.len().saturating_sub(suspects.len()),
            figures_age_ms: made_after.map(|at| client.transport().now().saturating_sub(at)),
            earlier_backlog,
            ..Checkup::default()
        };
        let inspections =
            chosen.iter().map(|topic| boxed(self.inspect(client, surveyor, topic, false)));
        for (index, inspection) in bounded(AT_ONCE, inspections.collect()).await.iter().enumerate()
        {
            if index < suspects.len() && inspection.failure.is_none() {
                match inspection.parts.iter().all(|part| part.idle) {
                    true => checkup.unloaded += 1,
                    false => checkup.inspected += 1,
                }
            }
            checkup.take(inspection);
        }
        checkup.findings.sort_by_key(Finding::rank);
        let (now, mut survey) = (client.transport().now(), surveyor.survey());
        // Each is a pass over its topic's subscriptions.
        for finding in checkup.findings.iter().take(FINDINGS_WATCHED) {
            if let Some((topic, name)) = finding.topic.as_ref().zip(finding.subscription.as_ref()) {
                survey.watch(topic, name, now);
            }
        }
        checkup
    }
}

/// Two looks, some seconds apart.
pub async fn examine(
    client: &Client,
    surveyor: &Surveyor,
    area: &SurveyFilter,
    limit: usize,
) -> Checkup {
    let inspector = Inspector::default();
    let first = inspector.check_up(client, surveyor, area, limit).await;
    if first.suspects == 0 && !first.is_open() {
        return first;
    }
    client.transport().sleep(Duration::from_millis(MIN_GAP_MS + 100)).await;
    inspector.check_up(client, surveyor, area, limit).await
}
