//! What needs attention. The survey nominates suspects, a screening of every topic finds those that
//! no report gives away, and an inspection of each names the cause.

mod checkup;
mod cluster;
mod dead_letters;
mod examination;
mod inspection;
mod looking;
mod pace;
mod policies;
mod screening;
mod servers;
mod stages;
mod surroundings;
mod watch;

pub use checkup::{Checkup, grouped};
pub use examination::Examination;
pub use inspection::{Inspection, Inspector};
pub use stages::StageReport;
pub(crate) use watch::Watch;

use pulsarscope_client::Client;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::Finding;
use pulsarscope_survey::{Survey, SurveyFilter, Surveyor};
use std::collections::BTreeSet;
use std::time::Duration;

/// The most urgent first.
pub fn suspects(survey: &Survey, area: &SurveyFilter) -> Vec<TopicName> {
    let mut found: Vec<(_, TopicName)> = Vec::new();
    survey.each_suspect(area, |own, suspicion| {
        // A few entries with no output are often a miscount, and must not crowd out real trouble.
        let (rank, topic) =
            ((own.backlog < 10, suspicion, std::cmp::Reverse(own.backlog)), own.topic());
        match found.last_mut().filter(|(_, last)| *last == topic) {
            Some((best, _)) => *best = rank.min(*best),
            None => found.push((rank, topic)),
        }
    });
    found.sort();
    let mut replicated = Vec::from_iter(survey.replicated_topics(area, |own| own.suspect > 0));
    replicated.sort_by_key(|(_, own)| std::cmp::Reverse(own.backlog));
    // A dead cluster makes thousands suspect at once, so the two kinds take turns.
    let of_subscriptions = found.into_iter().map(|(_, topic)| topic).enumerate();
    let of_replicators = replicated.into_iter().map(|((topic, _), _)| topic).enumerate();
    let mut all: Vec<(usize, TopicName)> = of_subscriptions.chain(of_replicators).collect();
    all.sort_by_key(|(turn, _)| *turn);
    let mut seen = BTreeSet::new();
    all.into_iter().map(|(_, topic)| topic).filter(|topic| seen.insert(topic.clone())).collect()
}

/// What the brokers' reports show of a topic, and an inspection does not.
pub fn reported(survey: &Survey, topic: &TopicName) -> Vec<Finding> {
    cluster::findings(survey, &SurveyFilter::Topic(topic.clone()))
}

/// A whole examination, with two looks at each of at most `limit` suspects.
pub async fn examine(
    client: &Client,
    surveyor: &Surveyor,
    area: &SurveyFilter,
    limit: usize,
) -> Checkup {
    let examination = Examination::once(area.clone()).of_at_most(limit);
    examination.finish(client, surveyor, &Inspector::default(), Duration::MAX, &|_| {}).await
}
