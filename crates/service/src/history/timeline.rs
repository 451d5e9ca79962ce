//! The stories of a range of time: for a page, as JSON, and as Markdown for an incident report.

use crate::audit::timestamp;
use crate::guard::Guard;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::policy::markdown_text as escaped;
use pulsarscope_core::internal::units::{count, sentence};
use pulsarscope_engine::moments::Zone;
use pulsarscope_history::{DAY, Event, Focus, Group, HOUR, MINUTE, Story, Subject, What, stories};
use pulsarscope_protocol::page::View;
use serde_json::{Value, json};
use std::ops::Range;

const MOST_EVENTS: usize = 20_000;

pub struct Timeline {
    pub subject: Subject,
    pub times: Range<u64>,
    /// The latest first.
    pub stories: Vec<Story>,
    /// What it lacks, as sentences.
    pub missing: Vec<String>,
}

impl Timeline {
    pub const USUAL_MS: u64 = DAY;
    pub const UNSEEN: &str = "Changes to namespaces and brokers are seen whoever makes them. Changes to a topic's own policies are seen only if they are made through this console.";

    pub fn json(&self, zone: &Zone) -> Value {
        let clock = |at, beside| zone.show_beside(at, beside);
        let event = |event: &Event| {
            let (old, new) = event.values().unzip();
            let cause = match &event.what {
                What::Moved { cause, .. } | What::Split { cause, .. } => Some(cause),
                _ => None,
            };
            json!({
                "time": timestamp(event.at),
                "notBefore": event.after.map(timestamp),
                "kind": event.group().key(),
                "subject": event.subject.to_string(),
                "headline": event.headline(),
                "detail": event.detail(&clock),
                "old": old,
                "new": new,
                "cause": cause.map(|own| json!({"kind": own.key(), "inferred": own.is_inferred()})),
            })
        };
        let story = |story: &Story| {
            json!({
                "time": timestamp(story.at()),
                "until": timestamp(story.until()),
                "headline": story.headline(&clock),
                "events": Vec::from_iter(story.0.iter().map(event)),
            })
        };
        json!({
            "from": timestamp(self.times.start),
            "to": timestamp(self.times.end - 1),
            "entries": Vec::from_iter(self.stories.iter().rev().map(story)),
            "complete": self.missing.is_empty(),
            "missing": self.missing,
        })
    }

    pub fn markdown(&self, cluster: &str, zone: &Zone) -> String {
        let clock = |at, beside| zone.show_beside(at, beside);
        let (from, until) = (zone.show(self.times.start), zone.show(self.times.end - 1));
        let about = match &self.subject {
            Subject::Cluster => cluster.to_owned(),
            subject => format!("{subject} in {cluster}"),
        };
        let mut lines = vec![format!("# Timeline of {}", escaped(&about)), String::new()];
        lines.push(format!("From {from} to {until}. {}", Self::UNSEEN));
        lines.extend(
            self.missing.iter().map(|sentence| format!("\n**Incomplete:** {}", escaped(sentence))),
        );
        lines.extend(self.stories.is_empty().then(|| "\nNothing was seen to happen.".to_owned()));
        for story in self.stories.iter().rev() {
            lines.push(format!(
                "\n## {}: {}\n",
                zone.show(story.at()),
                escaped(&story.headline(&clock))
            ));
            for event in &story.0 {
                let words = format!("{}. {}", event.headline(), event.detail(&clock));
                lines.push(format!(
                    "- **{}** {}",
                    clock(event.at, story.at()),
                    escaped(words.trim_end())
                ));
            }
        }
        lines.join("\n") + "\n"
    }
}

impl Guard {
    /// The caller may see the subject.
    pub fn timeline(&self, subject: &Subject, times: Range<u64>, zone: &Zone) -> Timeline {
        self.console.record();
        let (history, tenants) = (&self.console.recorder.history, self.rights.tenants());
        let hashes = subject.topic().and_then(|topic| {
            let survey = self.console.surveyor.survey();
            let parts = survey.namespaces.get(topic.namespace())?.topics.find(topic);
            Some(parts.iter().filter_map(|part| part.position).collect())
        });
        let hashes = hashes.unwrap_or_default();
        let focus = Focus { subject: subject.clone(), hashes };
        let events = history.events(times.clone(), MOST_EVENTS, |event| match &tenants {
            _ if !event.concerns(&focus) && !event.is_of_a_broker() => None,
            Some(tenants) => event.within(tenants),
            None => Some(event),
        });
        let begins_at = history.begins_at();
        let missing = [
            begins_at.is_none().then(|| "Nothing has been recorded yet.".to_owned()),
            begins_at
                .filter(|at| *at > times.start + MINUTE)
                .map(|at| format!("The history begins at {}.", zone.show(at))),
            events.cut_at.map(|at| {
                let most = count(MOST_EVENTS as u64);
                format!("These are the last {most} events, from {} on.", zone.show(at))
            }),
            self.history_problem().map(|why| sentence(&why)),
        ];
        let stories = stories(events.all).into_iter().filter_map(|story| story.narrowed(&focus));
        Timeline {
            subject: subject.clone(),
            times,
            stories: stories.collect(),
            missing: missing.into_iter().flatten().collect(),
        }
    }

    /// When a bundle that the caller may see last moved by that time, and next did after it.
    pub fn moves_around(&self, at: u64) -> (Option<u64>, Option<u64>) {
        let (history, area) = (&self.console.recorder.history, self.area());
        let is_move = |event: &Event| {
            event.group() == Group::Ownership
                && event.subject.namespace().is_some_and(|name| area.contains(name))
        };
        let moves =
            |times, limit| history.events(times, limit, |event| Some(event).filter(is_move)).all;
        // Events are read from the latest, so a near move is looked for first.
        let next = [HOUR, DAY, 31 * DAY]
            .into_iter()
            .find_map(|reach| moves(at + 1..at + reach, usize::MAX).first().map(|event| event.at));
        (moves(0..at + 1, 1).last().map(|event| event.at), next)
    }

    /// That of a view's subject and times.
    pub fn timeline_of(&self, view: &View, zone: &Zone) -> Result<Timeline, Error> {
        let times = self.times(view, Timeline::USUAL_MS).map_err(|(param, problem)| {
            Error::new(ErrorKind::InvalidInput, format!("`{}`: {problem}", param.name()))
        })?;
        Ok(self.timeline(&self.subject(view)?, times, zone))
    }

    /// Why history is not being kept as it should be, as a clause.
    pub fn history_problem(&self) -> Option<String> {
        let (history, is_limited) =
            (&self.console.recorder.history, self.rights.tenants().is_some());
        // It names a path on the gateway's machine.
        let why = history
            .problem()
            .map(|why| if is_limited { "the history's file fails".to_owned() } else { why })?;
        Some(match history.has_file() {
            true => format!("{why}; what is recorded meanwhile is only in memory"),
            false => why,
        })
    }
}
