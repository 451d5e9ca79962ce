//! The survey's subscriptions, each with its partitions added up.

use crate::{IndexedTopic, Survey, SurveyFilter, TopicRecord};
use pulsarscope_client::figures::{Kind, SubscriptionFigures};
use pulsarscope_core::internal::coverage::Coverage;
use pulsarscope_core::internal::dead_letters::REPLAY_SUBSCRIPTION;
use pulsarscope_core::{NamespaceName, TopicName};

use std::collections::BTreeMap;

/// A backlog below this may be messages on their way.
const IN_FLIGHT: u64 = 100;

pub struct SubscriptionSummary<'a> {
    pub namespace: &'a NamespaceName,
    /// The first of its topic's that has it, and its index among the subscriptions there.
    pub record: &'a TopicRecord,
    pub index: u32,
    pub name: &'a str,
    pub kind: Kind,
    pub backlog: u64,
    pub growth: Option<f32>,
    pub rate_out: f32,
    /// On the partition that has most, since a consumer connects to each.
    pub consumers: u32,
    pub unacked: u64,
    pub suspicion: Option<Suspicion>,
    /// Whether a current report has it. If not, only its backlog is known.
    pub is_current: bool,
    /// How many of its topic's partitions no report has had.
    unknown: u32,
    /// Of its partitions that only an earlier report had: how many, and the earliest such report.
    earlier: Option<(u32, u64)>,
}

/// What bulk figures alone suggest, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspicion {
    NoOutput,
    Blocked,
    Redelivering,
    Behind,
    NoConsumers,
}

impl Suspicion {
    #[inline]
    pub fn of(own: &SubscriptionFigures) -> Option<Self> {
        let lasting = own.backlog as f32 > 5.0 * own.rate_out
            || own.growth.rate().is_some_and(|growth| growth > 0.1 * own.rate_out);
        Some(match own.backlog {
            0 => return None,
            _ if own.consumers.count() == 0 && own.name.starts_with(REPLAY_SUBSCRIPTION) => {
                return None;
            }
            _ if own.consumers.count() == 0 => Self::NoConsumers,
            _ if own.consumers.blocked() => Self::Blocked,
            _ if own.rate_out == 0.0 => Self::NoOutput,
            _ if own.consumers.redelivers() => Self::Redelivering,
            IN_FLIGHT.. if lasting => Self::Behind,
            _ => return None,
        })
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::NoOutput => "no output",
            Self::Blocked => "too many unacknowledged",
            Self::Redelivering => "redelivering",
            Self::Behind => "behind",
            Self::NoConsumers => "no consumers",
        }
    }
}

impl<'a> SubscriptionSummary<'a> {
    #[inline(always)]
    fn of(
        namespace: &'a NamespaceName,
        record: &'a TopicRecord,
        index: u32,
        own: &'a SubscriptionFigures,
    ) -> Self {
        let SubscriptionFigures { backlog, growth, rate_out, consumers, .. } = *own;
        let (kind, growth, consumers) = (consumers.kind(), growth.rate(), consumers.count());
        let (name, unacked, suspicion) =
            (own.name.as_str(), own.unacked.into(), Suspicion::of(own));
        Self {
            namespace,
            record,
            index,
            name,
            kind,
            backlog,
            growth,
            rate_out,
            consumers,
            unacked,
            suspicion,
            is_current: true,
            unknown: 0,
            earlier: None,
        }
    }

    /// What still holds of it, if it is from an earlier report.
    #[inline]
    fn aged(self, made_after: u64) -> Self {
        Self {
            growth: None,
            rate_out: 0.0,
            consumers: 0,
            unacked: 0,
            suspicion: None,
            is_current: false,
            earlier: Some((1, made_after)),
            ..self
        }
    }

    /// Its `backlog` has the last known figures in it already.
    pub fn coverage(&self) -> Coverage {
        Coverage {
            unknown: self.unknown as usize,
            earlier: self.earlier.map_or(0, |(parts, _)| parts as usize),
            made_after: self.earlier.map(|(_, made_after)| made_after),
            ..Coverage::default()
        }
    }

    pub fn topic(&self) -> TopicName {
        self.record.topic(self.namespace)
    }

    fn add(&mut self, own: &Self) {
        self.backlog = self.backlog.saturating_add(own.backlog);
        self.growth = [self.growth, own.growth].into_iter().flatten().reduce(|a, b| a + b);
        self.rate_out += own.rate_out;
        self.consumers = self.consumers.max(own.consumers);
        self.unacked += own.unacked;
        self.suspicion = [self.suspicion, own.suspicion].into_iter().flatten().min();
        self.is_current |= own.is_current;
        let earlier = [self.earlier, own.earlier].into_iter().flatten();
        self.earlier = earlier.reduce(|a, b| (a.0 + b.0, a.1.min(b.1)));
        if own.kind != Kind::Unknown {
            self.kind = own.kind;
        }
    }
}

impl Survey {
    /// An estimate of a subscription's backlog, in bytes and in messages.
    pub fn size_of(&self, own: &SubscriptionSummary<'_>) -> [Option<f64>; 2] {
        let table = self.namespaces.get(own.namespace).map(|record| &record.topics);
        let parts =
            table.into_iter().flat_map(|table| table.at(&own.record.partition_key().whole()));
        let each = parts.filter_map(|part| {
            let figures = &part.figures.as_ref()?.topic;
            let there = figures.subscriptions.iter().find(|other| other.name == own.name)?;
            Some(figures.size_of(there.backlog))
        });
        let add = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        each.reduce(|[a, b], [c, d]| [add(a, c), add(b, d)]).unwrap_or_default()
    }

    /// Visits the subscriptions of loaded topics, in order of topic. Pulsar's own topics count only by name.
    pub fn each_subscription<'a>(
        &'a self,
        area: &SurveyFilter,
        mut visit: impl FnMut(SubscriptionSummary<'a>),
    ) {
        self.each_subscription_where(
            area,
            |_| true,
            |own| {
                if own.is_current {
                    visit(own);
                }
            },
        );
    }

    /// The same for those that are suspect.
    pub fn each_suspect<'a>(
        &'a self,
        area: &SurveyFilter,
        mut visit: impl FnMut(SubscriptionSummary<'a>, Suspicion),
    ) {
        self.each_subscription_where(
            area,
            |topic| topic.has_suspect(),
            |own| {
                if let Some(suspicion) = own.suspicion {
                    visit(own, suspicion);
                }
            },
        );
    }

    /// A topic is not read unless its index says that it `may_matter`.
    fn each_subscription_where<'a>(
        &'a self,
        area: &SurveyFilter,
        may_matter: impl Fn(&IndexedTopic<'_>) -> bool,
        mut visit: impl FnMut(SubscriptionSummary<'a>),
    ) {
        if let SurveyFilter::Topic(topic) = area {
            return self.each_subscription_of(topic, visit);
        }
        for (name, record) in self.namespaces.iter().filter(|(name, _)| area.covers(name)) {
            for topic in record.topics.indexed().filter(|own| !own.internal && may_matter(own)) {
                self.each_subscription_on(name, topic.parts, &mut visit);
            }
        }
    }

    /// Those of one topic or partition, and also those that only an earlier report had.
    pub fn each_subscription_of<'a>(
        &'a self,
        topic: &TopicName,
        visit: impl FnMut(SubscriptionSummary<'a>),
    ) {
        if let Some((name, record)) = self.namespaces.get_key_value(topic.namespace()) {
            self.each_subscription_on(name, record.topics.find(topic), visit);
        }
    }

    /// What one record has of a subscription. Inlined, it costs only the fields that are used.
    #[inline(always)]
    pub fn subscription_at<'a>(
        &self,
        namespace: &'a NamespaceName,
        part: &'a TopicRecord,
        index: u32,
    ) -> Option<SubscriptionSummary<'a>> {
        let figures = part.figures.as_ref()?;
        let own = figures.topic.subscriptions.get(index as usize)?;
        let summary = SubscriptionSummary::of(namespace, part, index, own);
        let is_current = figures.is_current(&self.brokers);
        Some(if is_current { summary } else { summary.aged(figures.made_after) })
    }

    /// Those of one topic, by its records.
    #[inline]
    pub fn each_subscription_on<'a>(
        &'a self,
        namespace: &'a NamespaceName,
        parts: &'a [TopicRecord],
        mut visit: impl FnMut(SubscriptionSummary<'a>),
    ) {
        let mut sums: BTreeMap<&str, SubscriptionSummary<'a>> = BTreeMap::new();
        let unknown = parts.iter().filter(|part| part.figures.is_none()).count() as u32;
        for part in parts {
            for own in (0..).map_while(|index| self.subscription_at(namespace, part, index)) {
                let own = SubscriptionSummary { unknown, ..own };
                match parts.len() {
                    1 => visit(own),
                    _ => drop(sums.entry(own.name).and_modify(|sum| sum.add(&own)).or_insert(own)),
                }
            }
        }
        sums.into_values().for_each(visit);
    }
}
