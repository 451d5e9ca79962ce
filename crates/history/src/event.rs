//! What happened. Events are stored as JSON, so a field's name is part of the format.

use crate::store::{Kind, Row};
use crate::{History, Subject};
use pulsarscope_core::BundleRange;
use pulsarscope_core::internal::diagnosis::Severity;
use serde::{Deserialize, Serialize};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// When it happened or, with `after`, when it was first seen.
    pub at: u64,
    /// When it had last been seen not to have happened.
    pub after: Option<u64>,
    pub subject: Subject,
    #[serde(flatten)]
    pub what: What,
}

/// As it was called at the time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BrokerName {
    pub id: String,
    pub label: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum What {
    BrokerLeft {
        label: String,
    },
    BrokerJoined {
        label: String,
    },
    /// Between two readings, so that it was never missed.
    BrokerRestarted {
        label: String,
    },
    /// `None` is no owner.
    Moved {
        from: Option<BrokerName>,
        to: Option<BrokerName>,
        cause: Cause,
    },
    Split {
        pieces: Vec<BundleRange>,
        cause: Cause,
    },
    /// `key` is the finding's.
    Opened {
        key: String,
        code: String,
        severity: Severity,
        headline: String,
        evidence: String,
        /// Whether it was among the first findings, which may be much older.
        is_first: bool,
    },
    Cleared {
        key: String,
        headline: String,
        since: u64,
    },
    Known {
        headline: String,
        by: String,
        reason: String,
        until: Option<u64>,
    },
    TrafficShifted {
        from: f64,
        to: f64,
    },
    ConsumersShifted {
        from: f64,
        to: f64,
    },
    /// A policy or a setting that was not changed through this gateway. `brokers` are ids.
    Changed {
        name: String,
        old: String,
        new: String,
        brokers: Vec<String>,
    },
    /// A namespace, not through this gateway.
    Created,
    Deleted,
    /// A write through this gateway. Without `is_certain`, its answer was lost.
    Done {
        what: String,
        by: String,
        job: Option<String>,
        old: Option<String>,
        new: Option<String>,
        is_certain: bool,
    },
    /// From `after` to `at`.
    NotRecorded,
    /// All history before it.
    Lost {
        why: String,
    },
}

/// Why a bundle moved or was split. Pulsar does not say, so all but the first are inferred.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Cause {
    Gateway {
        by: String,
        job: Option<String>,
        title: String,
    },
    BrokerLeft,
    /// It is a piece of a split, which Pulsar unloads.
    Split,
    /// Load shedding, or a threshold for splitting.
    LoadManager {
        evidence: String,
    },
    /// It had no owner, and was looked up.
    Lookup,
    Unexplained {
        evidence: String,
    },
}

impl Cause {
    pub fn key(&self) -> &'static str {
        match self {
            Self::Gateway { .. } => "gateway",
            Self::BrokerLeft => "broker-left",
            Self::Split => "split",
            Self::LoadManager { .. } => "load-manager",
            Self::Lookup => "lookup",
            Self::Unexplained { .. } => "unexplained",
        }
    }

    pub fn is_inferred(&self) -> bool {
        !matches!(self, Self::Gateway { .. })
    }
}

/// The part of the timeline that an event belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Group {
    Broker,
    Ownership,
    Finding,
    Traffic,
    Change,
    /// What the timeline itself lacks.
    Gap,
}

impl Group {
    pub fn key(self) -> &'static str {
        match self {
            Self::Broker => "broker",
            Self::Ownership => "ownership",
            Self::Finding => "finding",
            Self::Traffic => "traffic",
            Self::Change => "change",
            Self::Gap => "gap",
        }
    }
}

/// What a timeline is narrowed to.
#[derive(Clone, Debug)]
pub struct Focus {
    pub subject: Subject,
    /// Those of a topic's partitions, which tell its bundles.
    pub hashes: Vec<u32>,
}

impl Event {
    pub fn new(at: u64, subject: Subject, what: What) -> Self {
        Self { at, after: None, subject, what }
    }

    pub fn after(self, after: u64) -> Self {
        Self { after: Some(after.min(self.at)), ..self }
    }

    pub fn group(&self) -> Group {
        use What::*;
        match self.what {
            BrokerLeft { .. } | BrokerJoined { .. } | BrokerRestarted { .. } => Group::Broker,
            Moved { .. } | Split { .. } => Group::Ownership,
            Opened { .. } | Cleared { .. } | Known { .. } => Group::Finding,
            TrafficShifted { .. } | ConsumersShifted { .. } => Group::Traffic,
            Changed { .. } | Created | Deleted | Done { .. } => Group::Change,
            NotRecorded | Lost { .. } => Group::Gap,
        }
    }

    fn is_gap(&self) -> bool {
        self.group() == Group::Gap
    }

    pub fn is_of_a_broker(&self) -> bool {
        self.group() == Group::Broker
    }

    pub fn concerns(&self, Focus { subject: focus, hashes }: &Focus) -> bool {
        if self.is_gap() || self.subject == *focus {
            return true;
        }
        let is_beside = self.subject.namespace() == focus.namespace();
        match (focus, &self.subject) {
            (Subject::Cluster, _) => true,
            (Subject::Broker(id), _) => match &self.what {
                What::Moved { from, to, .. } => from.iter().chain(to).any(|own| own.id == *id),
                What::Changed { brokers, .. } => brokers.contains(id),
                _ => false,
            },
            (Subject::Tenant(name), own) => own.tenant() == Some(name),
            (Subject::Namespace(_), _) => is_beside,
            (Subject::Bundle(_, range), Subject::Bundle(_, own)) => {
                is_beside && own.overlaps(*range)
            }
            (Subject::Topic(_) | Subject::Subscription(..), Subject::Bundle(_, range)) => {
                is_beside && hashes.iter().any(|hash| range.contains(*hash))
            }
            // A topic inherits its namespace's policies.
            (Subject::Topic(_) | Subject::Subscription(..), Subject::Namespace(_)) => {
                let is_change =
                    matches!(self.what, What::Changed { .. } | What::Done { new: Some(_), .. });
                is_beside && is_change
            }
            (Subject::Topic(topic), Subject::Subscription(own, _))
            | (Subject::Subscription(topic, _), Subject::Topic(own)) => own == topic,
            _ => false,
        }
    }

    /// As far as someone may see it who is limited to these tenants.
    pub fn within(mut self, tenants: &[String]) -> Option<Self> {
        let is_theirs = tenants.iter().any(|own| self.subject.tenant() == Some(own));
        let is_shown = is_theirs || self.is_gap() || self.is_of_a_broker();
        // These can name other tenants, or tell their load.
        match &mut self.what {
            What::Moved { cause, .. } | What::Split { cause, .. } => match cause {
                Cause::Gateway { by, job, title } => (*by, *job, *title) = Default::default(),
                Cause::LoadManager { evidence } | Cause::Unexplained { evidence } => {
                    evidence.clear()
                }
                _ => {}
            },
            What::Opened { evidence, .. } if self.subject.topic().is_none() => evidence.clear(),
            What::Lost { why } => why.clear(),
            _ => {}
        }
        is_shown.then_some(self)
    }
}

/// One for each run of events at one time.
pub(crate) fn rows(events: &[Event]) -> Vec<Row> {
    let row = |run: &[Event]| {
        Some(Row { kind: Kind::EVENTS, at: run.first()?.at, data: serde_json::to_vec(run).ok()? })
    };
    events.chunk_by(|a, b| a.at == b.at).filter_map(row).collect()
}

#[derive(Debug, Default)]
pub struct Events {
    /// The oldest first.
    pub all: Vec<Event>,
    /// If there were too many, the time from which they are whole.
    pub cut_at: Option<u64>,
}

impl History {
    pub fn add_events(&self, now: u64, events: &[Event]) {
        self.add(rows(events), now);
    }

    /// The latest `limit` that `keep` passes on, and the rest of the earliest one's row.
    pub fn events(
        &self,
        times: Range<u64>,
        limit: usize,
        keep: impl Fn(Event) -> Option<Event>,
    ) -> Events {
        let mut events = Events::default();
        self.read(Kind::EVENTS, times, |at, data| {
            events.cut_at =
                events.all.last().map(|own| own.at).filter(|_| events.all.len() >= limit);
            if events.cut_at.is_none() {
                let run: Vec<Event> = serde_json::from_slice(data).unwrap_or_default();
                events
                    .all
                    .extend(run.into_iter().rev().filter(|own| own.at == at).filter_map(&keep));
            }
            events.cut_at.is_none()
        });
        events.all.reverse();
        events.all.sort_by_key(|event| event.at);
        events
    }
}
