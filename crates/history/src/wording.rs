//! Events and stories in words.

use crate::{BrokerName, Cause, Event, Group, Story, Subject, What};
use pulsarscope_core::internal::diagnosis::Severity;
use pulsarscope_core::internal::units::{age, count, list, plural, rate, sentence, short_list};

/// Writes a time, leaving out the date if it is that of the second.
pub type Clock<'a> = &'a dyn Fn(u64, u64) -> String;

const OUTSIDE: &str = "It was not done through this console, and Pulsar does not say by whom.";
/// Of a story's findings or changes, so many are named.
const NAMED: usize = 2;

fn lowered(headline: &str) -> String {
    let mut chars = headline.chars();
    chars.next().map(|first| first.to_ascii_lowercase()).into_iter().chain(chars).collect()
}

fn finding(subject: &Subject, headline: &str) -> String {
    match subject {
        Subject::Cluster | Subject::Broker(_) if !headline.starts_with("It") => headline.to_owned(),
        _ => format!("{subject}: {}", lowered(headline)),
    }
}

fn or_blank(value: &str) -> &str {
    if value.is_empty() { "blank" } else { value }
}

impl Cause {
    /// In a few words.
    pub fn brief(&self) -> String {
        match self {
            Self::Gateway { by, .. } if by.is_empty() => "through this console".to_owned(),
            Self::Gateway { by, job: Some(_), title } => format!("by the job “{title}” of {by}"),
            Self::Gateway { by, .. } => format!("by {by}, through this console"),
            Self::BrokerLeft => "because its broker left".to_owned(),
            Self::Split => "after a split".to_owned(),
            Self::LoadManager { .. } => "probably by the load manager".to_owned(),
            Self::Lookup => "at a lookup".to_owned(),
            Self::Unexplained { .. } => "for no reason that the figures show".to_owned(),
        }
    }

    fn explained(&self) -> String {
        let words = match self {
            Self::Gateway { .. } => return sentence(&self.brief()),
            Self::BrokerLeft => "its broker left the cluster or restarted.".to_owned(),
            Self::Split => "it is a piece of a split, which Pulsar unloads.".to_owned(),
            Self::Lookup => {
                "a bundle gets an owner when one of its topics is looked up.".to_owned()
            }
            Self::LoadManager { evidence } => format!("the load manager did it. {evidence}"),
            Self::Unexplained { evidence } => format!(
                "someone did it elsewhere, or the load manager did on figures that we lack. {evidence}"
            ),
        };
        format!("Inferred: {}", words.trim_end())
    }
}

impl Event {
    /// A clause without its time.
    pub fn headline(&self) -> String {
        let subject = &self.subject;
        let label = |broker: &BrokerName| broker.label.clone();
        match &self.what {
            What::BrokerLeft { label } => format!("{label} left"),
            What::BrokerJoined { label } => format!("{label} joined"),
            What::BrokerRestarted { label } => format!("{label} restarted"),
            What::Moved { from, to, .. } => {
                match (from.as_ref().map(label), to.as_ref().map(label)) {
                    (Some(from), Some(to)) if from == to => {
                        format!("{subject} was unloaded, and came back to {to}")
                    }
                    (Some(from), Some(to)) => format!("{subject} moved from {from} to {to}"),
                    (Some(from), None) => format!("{subject} left {from}, and had no owner"),
                    (None, to) => format!("{subject} was given to {}", to.unwrap_or_default()),
                }
            }
            What::Split { pieces, .. } => format!("{subject} was split in {}", pieces.len()),
            What::Opened { headline, .. } => finding(subject, headline),
            What::Cleared { headline, .. } => {
                format!("No longer found: {}", finding(subject, headline))
            }
            What::Known { headline, by, until, .. } => {
                let verb = if until.is_some() {
                    "marked as known"
                } else {
                    "took the mark “known” off"
                };
                format!("{by} {verb}: {}", finding(subject, headline))
            }
            What::TrafficShifted { from, to } => {
                let verb = if to > from { "rose" } else { "fell" };
                format!("Publishing in {subject} {verb} from {} to {}", rate(*from), rate(*to))
            }
            What::ConsumersShifted { from, to } => {
                let verb = if to > from { "rose" } else { "fell" };
                let [from, to] = [from, to].map(|number| count(number.round() as u64));
                format!("Consumers in {subject} {verb} from {from} to {to}")
            }
            What::Changed { name, brokers, .. } => match brokers.len() {
                0 => format!("“{name}” of {subject} was changed"),
                1 => format!("{name} changed on {subject}"),
                many => format!("{name} changed on {}", plural(many, "broker")),
            },
            What::Created => format!("{subject} was created"),
            What::Deleted => format!("{subject} was deleted"),
            What::Done { what, by, .. } => format!("{by}: {what}"),
            What::NotRecorded => {
                format!(
                    "Nothing was recorded for {}",
                    age(self.at.saturating_sub(self.after.unwrap_or(0)))
                )
            }
            What::Lost { .. } => "The history up to here was lost".to_owned(),
        }
    }

    /// The old and the new value, in words.
    pub fn values(&self) -> Option<(&str, &str)> {
        match &self.what {
            What::Changed { old, new, .. } => Some((or_blank(old), or_blank(new))),
            What::Done { old, new: Some(new), .. } => {
                Some((old.as_deref().map_or("not read", or_blank), or_blank(new)))
            }
            _ => None,
        }
    }

    /// Sentences on its cause, its values and how exact its time is.
    pub fn detail(&self, clock: Clock<'_>) -> String {
        let time = |at| clock(at, self.at);
        let why = match &self.what {
            What::Moved { cause, .. } => cause.explained(),
            What::Split { pieces, cause } => {
                let pieces = Vec::from_iter(pieces.iter().map(ToString::to_string));
                format!("Into {}. {}", short_list(&pieces), cause.explained())
            }
            What::Opened { evidence, is_first: true, .. } => {
                format!("{evidence} It was among the first findings, and may be older.")
                    .trim()
                    .to_owned()
            }
            What::Opened { evidence, .. } => evidence.clone(),
            What::Cleared { since, .. } => {
                format!(
                    "It was first seen at {}, {} earlier.",
                    time(*since),
                    age(self.at.saturating_sub(*since))
                )
            }
            What::Known { reason, until: Some(until), .. } => {
                format!("Until {}: {reason}", time(*until))
            }
            What::Changed { brokers, .. } if brokers.len() > 1 => {
                format!("On {}. {OUTSIDE}", short_list(brokers))
            }
            What::Changed { .. } | What::Created | What::Deleted => OUTSIDE.to_owned(),
            What::Done { is_certain: false, .. } => {
                "No answer came, so it is not known whether Pulsar did it.".to_owned()
            }
            What::NotRecorded => {
                let since = time(self.after.unwrap_or(self.at));
                return format!(
                    "From {since}. What changed meanwhile and stayed so is told at its end."
                );
            }
            What::Lost { why } if !why.is_empty() => sentence(why),
            _ => String::new(),
        };
        let values = self.values().map(|(old, new)| format!("Before: {old}. After: {new}."));
        let window = self.after.map(time).filter(|after| *after != time(self.at));
        let window =
            window.map(|after| format!("It happened between {after} and {}.", time(self.at)));
        let all = [values, Some(why), window].into_iter().flatten().filter(|own| !own.is_empty());
        Vec::from_iter(all).join(" ")
    }

    /// How bad it is, if it is bad.
    pub fn severity(&self) -> Option<Severity> {
        match self.what {
            What::Opened { severity, .. } => Some(severity),
            What::BrokerLeft { .. } | What::BrokerRestarted { .. } | What::Lost { .. } => {
                Some(Severity::Warning)
            }
            _ => None,
        }
    }
}

/// The first few, and how many more there are.
fn some_of(mut clauses: Vec<String>, noun: &str) -> Vec<String> {
    if clauses.len() > NAMED + 1 {
        let more = clauses.split_off(1).len();
        clauses.iter_mut().for_each(|first| *first += &format!(", and {}", plural(more, noun)));
    }
    clauses
}

impl Story {
    /// The event that names its kind: the worst, or else the first.
    pub fn lead(&self) -> Option<&Event> {
        let first = self.0.iter().find(|event| event.is_of_a_broker());
        first.or_else(|| {
            self.0.iter().min_by_key(|event| event.severity().unwrap_or(Severity::Note))
        })
    }

    fn moves(&self) -> Vec<String> {
        let (mut counts, mut causes) = ([0; 4], Vec::new());
        let [splits, moved, lost, given] = &mut counts;
        for event in &self.0 {
            let (number, cause) = match &event.what {
                What::Split { cause, .. } => (&mut *splits, cause),
                What::Moved { from: None, cause, .. } => (&mut *given, cause),
                What::Moved { to: None, cause, .. } => (&mut *lost, cause),
                What::Moved { cause, .. } => (&mut *moved, cause),
                _ => continue,
            };
            *number += 1;
            causes.push(cause);
        }
        let verbs = ["split", "moved", "left without an owner", "given an owner"];
        let told = counts.into_iter().zip(verbs).filter(|(number, _)| *number > 0);
        let told = Vec::from_iter(
            told.map(|(number, verb)| format!("{} {verb}", plural(number, "bundle"))),
        );
        // A broker's leaving has its own clause.
        let why = causes.first().filter(|cause| ***cause != Cause::BrokerLeft);
        let why = why.map(|cause| format!(", {}", cause.brief())).unwrap_or_default();
        Vec::from_iter((!told.is_empty()).then(|| list(&told) + &why))
    }

    fn findings(&self, time: &dyn Fn(u64) -> String) -> Vec<String> {
        let mut told: Vec<(Option<&String>, String)> = Vec::new();
        for event in &self.0 {
            match &event.what {
                What::Opened { key, .. } => told.push((Some(key), event.headline())),
                What::Cleared { key, .. } => {
                    match told.iter_mut().rfind(|(own, _)| *own == Some(key)) {
                        Some((_, words)) => *words += &format!(", until {}", time(event.at)),
                        None => told.push((None, event.headline())),
                    }
                }
                _ => {}
            }
        }
        some_of(told.into_iter().map(|(_, words)| words).collect(), "more finding")
    }

    pub fn headline(&self, clock: Clock<'_>) -> String {
        let time = |at| clock(at, self.at());
        let is_first = |event: &Event| matches!(event.what, What::Opened { is_first: true, .. });
        if self.0.first().is_some_and(is_first) {
            return format!(
                "Found in the first minutes of watching: {}",
                self.findings(&time).join("; ")
            );
        }
        if let [only] = self.0.as_slice() {
            return match (&only.what, only.values()) {
                (What::Moved { cause, .. } | What::Split { cause, .. }, _) => {
                    format!("{}, {}", only.headline(), cause.brief())
                }
                (_, Some((old, new))) if old.len() + new.len() <= 80 => {
                    format!("{}: {old} → {new}", only.headline())
                }
                _ => only.headline(),
            };
        }
        let of =
            |is_wanted: fn(&Event) -> bool| self.0.iter().filter(move |event| is_wanted(event));
        let timed = |event: &Event| format!("{} at {}", event.headline(), time(event.at));
        let is_back = |event: &Event| matches!(event.what, What::BrokerJoined { .. });
        let gone = of(Event::is_of_a_broker).filter(|event| !is_back(event));
        let others = of(|event| matches!(event.group(), Group::Traffic | Group::Change))
            .map(Event::headline);
        let clauses = [
            some_of(gone.map(timed).collect(), "more broker"),
            self.moves(),
            self.findings(&time),
            some_of(others.collect(), "more change"),
            some_of(of(is_back).map(timed).collect(), "more return"),
        ];
        clauses.concat().join("; ")
    }
}
