//! What needs attention: the survey nominates suspects, and an inspection of each names the cause.

mod cluster;
mod inspection;

pub use inspection::{Inspection, Inspector};

use super::survey::{Area, Survey, Surveyor};
use super::transport::{bounded, job};
use crate::Client;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::{Finding, MIN_GAP_MS};
use pulsarscope_core::internal::units::{count, plural};
use std::time::Duration;

const AT_ONCE: usize = 3;

/// The result of one round.
#[derive(Clone, Debug, Default)]
pub struct Checkup {
    /// The worst first.
    pub findings: Vec<Finding>,
    /// Topics that the bulk figures made suspect, and how many of them were inspected.
    pub suspects: usize,
    pub inspected: usize,
    /// What could not be looked at.
    pub gaps: Vec<String>,
}

impl Checkup {
    /// Whether a second look would tell more.
    pub fn is_open(&self) -> bool {
        self.findings.iter().any(|finding| finding.code == Finding::CANNOT_TELL)
    }

    pub fn coverage(&self) -> String {
        match self.suspects {
            0 => "No loaded topic has a suspect backlog.".to_owned(),
            all => format!(
                "Checked {} of {}.",
                count(self.inspected as u64),
                plural(all, "suspect topic")
            ),
        }
    }
}

/// The most urgent first.
pub(super) fn suspects(survey: &Survey, area: &Area) -> Vec<TopicName> {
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
        area: &Area,
        limit: usize,
    ) -> Checkup {
        let (suspects, findings) = {
            let survey = surveyor.survey();
            (suspects(&survey, area), cluster::findings(&survey, area))
        };
        let mut checkup = Checkup { findings, suspects: suspects.len(), ..Checkup::default() };
        let inspections = suspects
            .iter()
            .take(limit)
            .map(|topic| job(self.inspect(client, surveyor, topic, false)));
        for inspection in bounded(AT_ONCE, inspections.collect()).await {
            checkup.inspected += usize::from(inspection.failure.is_none());
            checkup.gaps.extend(inspection.failure.iter().map(ToString::to_string));
            checkup.findings.extend(inspection.findings.iter().cloned());
        }
        checkup.findings.sort_by_key(Finding::rank);
        let (now, mut survey) = (client.transport().now(), surveyor.survey());
        for finding in &checkup.findings {
            if let Some((topic, name)) = finding.topic.as_ref().zip(finding.subscription.as_ref()) {
                survey.watch(topic, name, now);
            }
        }
        checkup
    }
}

/// Two looks, some seconds apart.
pub async fn examine(client: &Client, surveyor: &Surveyor, area: &Area, limit: usize) -> Checkup {
    let inspector = Inspector::default();
    let first = inspector.check_up(client, surveyor, area, limit).await;
    if first.suspects == 0 {
        return first;
    }
    client.transport().sleep(Duration::from_millis(MIN_GAP_MS + 100)).await;
    inspector.check_up(client, surveyor, area, limit).await
}
