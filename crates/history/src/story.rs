//! Groups the events that belong together.

use crate::changes::{ONE_MOVE_MS, UNREACHABLE};
use crate::{Cause, Event, Focus, HOUR, MINUTE, Subject, What};
use std::collections::BTreeMap;

/// What is found from so long before a broker's leaving until so long after is told with it.
const AROUND: (u64, u64) = (2 * MINUTE, 5 * MINUTE);
/// Like events with a longer pause between them are told apart.
const PAUSE: u64 = 5 * MINUTE;

/// Events, the oldest first. There is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Story(pub Vec<Event>);

impl Story {
    pub fn at(&self) -> u64 {
        self.0.first().map_or(0, |event| event.at)
    }

    pub fn until(&self) -> u64 {
        self.0.last().map_or(0, |event| event.at)
    }

    /// What concerns the focus, with the brokers' coming and going that explains it.
    pub fn narrowed(mut self, focus: &Focus) -> Option<Self> {
        self.0.iter().any(|event| event.concerns(focus)).then_some(())?;
        self.0.retain(|event| event.concerns(focus) || event.is_of_a_broker());
        Some(self)
    }
}

fn begins_an_incident(event: &Event) -> bool {
    match &event.what {
        What::BrokerLeft { .. } | What::BrokerRestarted { .. } => true,
        What::Opened { code, .. } => code == UNREACHABLE,
        _ => false,
    }
}

/// The same for events that are told as one, if they follow each other closely.
fn likeness(event: &Event) -> Option<String> {
    Some(match &event.what {
        What::Moved { cause, .. } | What::Split { cause, .. } => match cause {
            Cause::Gateway { job: Some(job), .. } => format!("job {job}"),
            Cause::Gateway { by, .. } => format!("moves by {by}"),
            _ if matches!(event.what, What::Split { .. }) || *cause == Cause::Split => {
                format!("split in {}", event.subject.namespace()?)
            }
            other => other.key().to_owned(),
        },
        What::Opened { is_first: true, .. } => "first".to_owned(),
        What::Opened { code, .. } => format!("opened {code}"),
        What::Cleared { headline, .. } => format!("cleared {headline}"),
        What::Changed { brokers, .. } if !brokers.is_empty() => format!("settings {}", event.at),
        What::Changed { name, new, .. } => format!("changed {name} {new}"),
        What::Done { job, .. } => format!("job {}", job.as_ref()?),
        What::Created => "created".to_owned(),
        What::Deleted => "deleted".to_owned(),
        _ => return None,
    })
}

/// A bundle that loses its owner and soon gets another has moved once.
fn without_halfway(events: Vec<Event>) -> Vec<Event> {
    let mut arrivals = BTreeMap::<Subject, u64>::new();
    let is_kept = |event: &Event| match &event.what {
        What::Moved { from: Some(_), to: Some(_), .. } => {
            arrivals.insert(event.subject.clone(), event.at);
            true
        }
        What::Moved { to: None, .. } => {
            arrivals.remove(&event.subject).is_none_or(|at| at >= event.at + ONE_MOVE_MS)
        }
        _ => true,
    };
    let mut kept: Vec<Event> = events.into_iter().rev().filter(is_kept).collect();
    kept.reverse();
    kept
}

/// A broker's leaving, or the cluster's, with the number of its story.
struct Incident {
    at: u64,
    subject: Subject,
    story: usize,
}

fn incident_of(event: &Event, incidents: &[Incident]) -> Option<usize> {
    let mut latest_first = incidents.iter().rev();
    let since = |own: &Incident, id: &str| {
        own.at <= event.at
            && event.at < own.at + 6 * HOUR
            && own.subject == Subject::Broker(id.to_owned())
    };
    let found = match (&event.what, &event.subject) {
        _ if begins_an_incident(event) => {
            latest_first.find(|own| (own.at, &own.subject) == (event.at, &event.subject))
        }
        (What::BrokerJoined { .. }, Subject::Broker(id)) => latest_first.find(|own| since(own, id)),
        (What::Moved { from: Some(from), cause: Cause::BrokerLeft, .. }, _) => {
            latest_first.find(|own| since(own, &from.id))
        }
        (
            What::Opened { is_first: false, .. }
            | What::TrafficShifted { .. }
            | What::ConsumersShifted { .. },
            _,
        ) => {
            latest_first.find(|own| own.at <= event.at + AROUND.0 && event.at <= own.at + AROUND.1)
        }
        _ => None,
    };
    found.map(|own| own.story)
}

/// From events in the order of time. The latest story comes first.
pub fn stories(events: Vec<Event>) -> Vec<Story> {
    let (events, mut incidents) = (without_halfway(events), Vec::<Incident>::new());
    for event in events.iter().filter(|event| begins_an_incident(event)) {
        let last = incidents.last();
        let story = last.map_or(0, |last| last.story + usize::from(event.at > last.at + AROUND.0));
        incidents.push(Incident { at: event.at, subject: event.subject.clone(), story });
    }
    let mut all = vec![Story(Vec::new()); incidents.last().map_or(0, |last| last.story + 1)];
    let (mut by_finding, mut by_likeness) =
        (BTreeMap::new(), BTreeMap::<String, (u64, usize)>::new());
    for event in events {
        let of_finding = match &event.what {
            What::Cleared { key, .. } => by_finding.remove(key),
            _ => None,
        };
        let index = of_finding.or_else(|| incident_of(&event, &incidents)).unwrap_or_else(|| {
            let Some(likeness) = likeness(&event) else { return all.len() };
            let (last, story) = by_likeness.entry(likeness).or_insert((event.at, all.len()));
            *story = if event.at > *last + PAUSE { all.len() } else { *story };
            *last = event.at;
            *story
        });
        if let What::Opened { key, .. } = &event.what {
            by_finding.insert(key.clone(), index);
        }
        match all.get_mut(index) {
            Some(story) => story.0.push(event),
            None => all.push(Story(vec![event])),
        }
    }
    all.retain(|story| !story.0.is_empty());
    all.sort_by_key(Story::at);
    all.reverse();
    all
}
