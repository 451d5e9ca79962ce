//! Brokers report their topics on a timer, and serve that report until the next.

use crate::cluster::Cluster;
use crate::stats;
use serde_json::Value;

/// Up to this period reports are made on request, which keeps the demo lively.
const LIVELY_MS: u64 = 2000;
/// Brokers start at different times, so their timers differ.
const STAGGER_MS: u64 = 7000;
/// A larger cluster's reports of topics would fill the memory, so only its load reports are kept.
const TOPICS_KEPT: u32 = 10_000;

pub struct Report {
    tick: u64,
    topics: Option<String>,
    load: Value,
}

impl Cluster {
    /// How often a broker's timer has gone off, if it has one.
    fn tick(&self, broker: usize) -> Option<u64> {
        let period = self.setting("statsUpdateFrequencyInSecs")?.parse::<u64>().ok()? * 1000;
        (period > LIVELY_MS)
            .then(|| (self.now - self.started + broker as u64 * STAGGER_MS) / period)
    }

    fn is_small(&self) -> bool {
        self.namespaces.values().map(|own| own.series.count).sum::<u32>() <= TOPICS_KEPT
    }

    fn report(&mut self, broker: usize) -> Option<&Report> {
        let tick = self.tick(broker)?;
        if self.reports.get(&broker).is_none_or(|report| report.tick != tick) {
            let topics = self.is_small().then(|| stats::broker_topics(self, broker));
            let load = stats::load_report(self, broker);
            self.reports.insert(broker, Report { tick, topics, load });
        }
        self.reports.get(&broker)
    }

    /// To be called before anything changes, so that a report shows what was at its time.
    pub fn make_due_reports(&mut self) {
        if self.tick(0).is_some() && self.is_small() {
            for broker in 0..self.brokers.len() {
                self.report(broker);
            }
        }
    }

    pub fn topic_report(&mut self, broker: usize) -> String {
        let kept = self.report(broker).and_then(|report| report.topics.clone());
        kept.unwrap_or_else(|| stats::broker_topics(self, broker))
    }

    pub fn load_report(&mut self, broker: usize) -> Value {
        let kept = self.report(broker).map(|report| report.load.clone());
        kept.unwrap_or_else(|| stats::load_report(self, broker))
    }
}
