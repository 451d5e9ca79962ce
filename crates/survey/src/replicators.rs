//! The survey's replicators, added up by topic and by the cluster that they send to.

use crate::{Survey, SurveyFilter};
use pulsarscope_client::figures::ReplicatorFigures;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::is_behind;
use std::collections::BTreeMap;

/// Some replicators to one cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Replication {
    pub cluster: String,
    pub replicators: usize,
    pub disconnected: usize,
    /// Those with a backlog that are disconnected, or behind.
    pub suspect: usize,
    pub backlog: u64,
    pub growth: Option<f32>,
    pub rate_out: f32,
    pub rate_in: f32,
}

impl Replication {
    fn add(&mut self, own: &ReplicatorFigures) {
        let is_late = !own.connected || is_behind(own.backlog, own.rate_out.into());
        // One whose trend is not known yet may be the one that matters.
        let growth = own.growth.or((own.backlog == 0).then_some(0.0));
        let so_far = if self.replicators == 0 { Some(0.0) } else { self.growth };
        self.growth = so_far.zip(growth).map(|(a, b)| a + b);
        self.replicators += 1;
        self.disconnected += usize::from(!own.connected);
        self.suspect += usize::from(own.backlog > 0 && is_late);
        self.backlog = self.backlog.saturating_add(own.backlog);
        self.rate_out += own.rate_out;
        self.rate_in += own.rate_in;
    }
}

fn add_to(sums: &mut Vec<Replication>, own: &ReplicatorFigures) {
    if sums.iter().all(|sum| sum.cluster != own.cluster) {
        sums.push(Replication { cluster: own.cluster.to_string(), ..Replication::default() });
    }
    sums.iter_mut().filter(|sum| sum.cluster == own.cluster).for_each(|sum| sum.add(own));
}

impl Survey {
    /// Visits each reported topic that is replicated. Its name is made only if `visit` wants it.
    fn each_replicated<'a>(
        &'a self,
        area: &SurveyFilter,
        mut visit: impl FnMut(&dyn Fn() -> TopicName, &mut dyn Iterator<Item = &'a ReplicatorFigures>),
    ) {
        let wanted = self.namespaces.iter().filter(|(name, _)| area.covers(name));
        for (name, record) in wanted.filter(|(_, record)| record.topics.has_replicators) {
            let only = match area {
                SurveyFilter::Topic(topic) => Some(record.topics.find(topic)),
                _ => None,
            };
            let all = record.topics.topics().filter(|_| only.is_none());
            for parts in all.chain(only) {
                let Some(first) = parts.first().filter(|first| !first.internal) else { continue };
                let figures = parts.iter().filter_map(|part| self.figures_of(part));
                let mut replicators = figures.flat_map(|own| own.topic.replicators());
                visit(&|| first.name(name).base(), &mut replicators);
            }
        }
    }

    /// One for each cluster that something is replicated to.
    pub fn remotes(&self, area: &SurveyFilter) -> Vec<Replication> {
        let mut sums = Vec::new();
        self.each_replicated(area, |_, all| all.for_each(|own| add_to(&mut sums, own)));
        sums.sort_by(|a, b| a.cluster.cmp(&b.cluster));
        sums
    }

    /// One for each topic and cluster.
    pub fn replicated_topics(
        &self,
        area: &SurveyFilter,
        wanted: impl Fn(&Replication) -> bool,
    ) -> BTreeMap<(TopicName, String), Replication> {
        let mut found = BTreeMap::new();
        self.each_replicated(area, |topic, all| {
            let mut sums = Vec::new();
            all.for_each(|own| add_to(&mut sums, own));
            let sums = sums.into_iter().filter(&wanted);
            found.extend(sums.map(|sum| ((topic(), sum.cluster.clone()), sum)));
        });
        found
    }
}
