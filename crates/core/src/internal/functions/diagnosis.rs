//! What is wrong with a function, from its status and from what was found on its topics.

use super::{Config, FunctionName, Instance, Kind, State, Status};
use crate::TopicName;
use crate::internal::diagnosis::{Finding, Remedy, Severity, Stage};
use crate::internal::input::clipped;
use crate::internal::units::{age, capitalised, count, plural, rate, sentence};

/// An exception or a restart counts as present trouble for so long.
const RECENT_MS: u64 = 120_000;
/// Rates over less would jump about.
const SHORTEST_SPAN_MS: u64 = 3000;
/// Over more, a rate says nothing about now.
const LONGEST_SPAN_MS: u64 = 180_000;
const RESTARTS: u64 = 3;
/// A smaller share of exceptions is only noted.
const FAILING_SHARE: f64 = 0.01;
const QUOTED_CHARS: usize = 300;

/// Each in a second, between two readings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    pub received: f64,
    pub done: f64,
    pub exceptions: f64,
}

#[derive(Clone, Debug)]
pub struct Observed {
    pub name: FunctionName,
    pub config: Config,
    /// Without secrets.
    pub status: Status,
    pub at: u64,
    /// `None` until there is a second reading.
    pub rates: Option<Rates>,
    restarted_at: Option<u64>,
}

fn quoted(text: &str) -> String {
    clipped(text.lines().next().unwrap_or_default().trim(), QUOTED_CHARS)
}

impl Observed {
    pub fn new(name: FunctionName, config: Config, status: Status, at: u64) -> Self {
        let status = status.without(&config.secrets());
        Self { name, config, status, at, rates: None, restarted_at: None }
    }

    pub fn after(mut self, earlier: &Self) -> Self {
        let span = self.at.saturating_sub(earlier.at);
        // A counter that has fallen began again, and all that it has is new.
        let gained = |counter: fn(&Instance) -> u64| {
            let each = self.status.instances.iter().map(|own| {
                let before = earlier.status.instance(own.id).map_or(0, counter);
                counter(own).checked_sub(before).unwrap_or(counter(own))
            });
            each.fold(0, u64::saturating_add)
        };
        let rate = |counter| gained(counter) as f64 * 1000.0 / span as f64;
        self.rates = match span {
            ..SHORTEST_SPAN_MS => earlier.rates,
            LONGEST_SPAN_MS.. => None,
            _ => Some(Rates {
                received: rate(|own| own.received),
                done: rate(|own| own.done),
                exceptions: rate(|own| own.exceptions),
            }),
        };
        let has_restarted = span < LONGEST_SPAN_MS && gained(|own| own.restarts) > 0;
        self.restarted_at = has_restarted.then_some(self.at).or(earlier.restarted_at);
        self
    }

    pub fn reads(&self, topic: &TopicName, subscription: &str) -> bool {
        self.config.subscription(&self.name) == subscription
            && self.config.inputs().iter().any(|input| input.takes(topic))
    }

    pub fn writes(&self, topic: &TopicName) -> bool {
        self.config.output().is_some_and(|own| own.base() == topic.base())
    }

    fn finding(&self, finding: Finding) -> Finding {
        let (namespace, function) = (Some(self.name.namespace.clone()), Some(self.name.clone()));
        Finding { namespace, function, ..finding.at(Stage::Functions) }
    }

    /// Such as `Its only instance is` or `2 of 3 instances are`.
    fn some_are(&self, some: usize) -> String {
        match (some, self.status.instances.len()) {
            (1, 1) => format!("The {} is", self.name.kind.key()),
            (some, all) if some == all => format!("All {all} instances are"),
            (1, all) => format!("1 of {all} instances is"),
            (some, all) => format!("{some} of {all} instances are"),
        }
    }

    fn stopped(&self) -> Option<Finding> {
        let stopped = Some(self.status.count(State::Stopped)).filter(|count| *count > 0)?;
        let is_idle = stopped == self.status.instances.len();
        let effect = match (is_idle, self.name.kind) {
            (false, _) => "The others do all the work.",
            (true, Kind::Source) => "It publishes nothing.",
            (true, _) => "Its input is kept for it as backlog.",
        };
        let finding = Finding::new(
            "function-stopped",
            if is_idle { Severity::Warning } else { Severity::Note },
            format!("{} stopped", self.some_are(stopped)),
            format!("Pulsar gives no error, as after a stop, or just before a start. {effect}"),
            "Start it. If it is no longer needed, delete it.",
        );
        Some(finding.mended_by(Remedy::StartFunction))
    }

    fn dying(&self) -> Option<Finding> {
        let down = self.status.count(State::Down);
        let is_recent = self.restarted_at.is_some_and(|at| self.at < at + RECENT_MS);
        let repeats = self.status.instances.iter().filter(|own| own.restarts >= RESTARTS);
        let repeating = repeats
            .filter(|own| own.state == State::Down || is_recent)
            .max_by_key(|own| (own.state == State::Down, own.restarts));
        let worst = repeating.or(self.status.those(State::Down).next())?;
        let (code, headline) = match repeating {
            Some(_) => ("function-restarting", "It dies and is restarted again and again".into()),
            None => ("function-down", format!("{} down", self.some_are(down))),
        };
        let error = (!worst.error.is_empty())
            .then(|| format!(" Its error: {}", sentence(&quoted(&worst.error))));
        let evidence = format!(
            "{}. Instance {} has had {}.{}",
            capitalised(&self.status.words()),
            worst.id,
            plural(worst.restarts as usize, "restart"),
            error.unwrap_or_default()
        );
        let is_dead = self.status.count(State::Running) == 0;
        let finding = Finding::new(
            code,
            if is_dead { Severity::Danger } else { Severity::Warning },
            headline,
            evidence,
            "Mend what the error names, in its configuration or its code. The worker starts it again by itself.",
        );
        Some(finding.mended_by(Remedy::ShowFunction))
    }

    /// Lately if that is known, and else since its start.
    fn flow(&self) -> Rates {
        let total = |counter| self.status.sum(counter) as f64;
        self.rates.filter(|rates| rates.received > 0.0).unwrap_or_else(|| Rates {
            received: total(|own| own.received),
            done: total(|own| own.done),
            exceptions: total(|own| own.exceptions),
        })
    }

    fn throwing(&self) -> Option<Finding> {
        let (_, latest) = *self.status.exceptions().first()?;
        let rising = self.rates.map(|rates| rates.exceptions).filter(|rate| *rate > 0.0);
        // The worker's clock may differ from ours, so a rising counter counts as well.
        (rising.is_some() || self.at < latest.at.saturating_add(RECENT_MS)).then_some(())?;
        let flow = self.flow();
        let (severity, headline) = match flow.exceptions / flow.received.max(flow.exceptions) {
            _ if flow.done == 0.0 && flow.exceptions > 0.0 => {
                (Severity::Danger, "It throws on every message")
            }
            FAILING_SHARE.. => (Severity::Warning, "Its exceptions are rising"),
            _ => (Severity::Note, "It has thrown an exception lately"),
        };
        let pace = rising.map(|own| format!(", now {}", rate(own))).unwrap_or_default();
        let evidence = format!(
            "Since its start it has thrown on {} of {}{pace}. The latest, {} ago: {}",
            count(self.status.sum(|own| own.exceptions)),
            plural(self.status.sum(|own| own.received) as usize, "message"),
            age(self.at.saturating_sub(latest.at)),
            sentence(&quoted(&latest.text))
        );
        let fix = match self.name.kind == Kind::Source || self.config.dead_letter_topic().is_some()
        {
            true => "Mend what the exception names, in its configuration or its code.",
            false => {
                "Mend what the exception names. maxMessageRetries and a deadLetterTopic would set such messages aside."
            }
        };
        let finding = Finding::new("function-exceptions", severity, headline, evidence, fix);
        Some(finding.mended_by(Remedy::ShowFunction))
    }

    /// Pulsar counts a message as written when the sink takes it, even if the sink then fails it.
    fn writing_nothing(&self, of_topics: &[Finding]) -> Option<Finding> {
        let flow = Some(self.flow()).filter(|flow| flow.received > 1.0)?;
        (self.name.kind == Kind::Sink).then_some(())?;
        let unacknowledged = of_topics.iter().find(|own| {
            ["not-acknowledging", "redelivery-loop"].contains(&own.code) && self.is_about_input(own)
        });
        let read = plural(self.status.sum(|own| own.received) as usize, "message");
        let evidence = match unacknowledged {
            Some(own) => format!(
                "It has read {read}, but its cursor stands still, with a backlog of {}. Pulsar counts a message as written even if the sink then fails it.",
                count(own.backlog)
            ),
            None if flow.done == 0.0 => format!("It has read {read}, and lately written none."),
            None => return None,
        };
        let finding = Finding::new(
            "sink-writes-nothing",
            Severity::Danger,
            "It reads, but writes nothing",
            evidence,
            "Check the system that it writes to, and its settings for that.",
        );
        Some(finding.mended_by(Remedy::ShowFunction))
    }

    fn blocked(&self, of_topics: &[Finding]) -> Option<Finding> {
        let mut of_output = of_topics.iter().filter(|own| own.topic.iter().any(|t| self.writes(t)));
        let quota = of_output.find(|own| own.stops_producers)?;
        let finding = Finding::new(
            "output-blocked",
            Severity::Danger,
            "Its output is blocked by a backlog quota",
            format!("It cannot publish, because of {}. {}", quota.subject(), quota.evidence),
            &quota.fix,
        );
        Some(finding.mended_by(Remedy::ShowFunction))
    }

    fn piling_up(&self, of_topics: &[Finding]) -> Option<Finding> {
        let mut of_input = of_topics.iter().filter(|own| self.is_about_input(own));
        let behind = of_input.find(|own| ["falling-behind", "no-permits"].contains(&own.code))?;
        let pace = self.rates.map(|rates| format!(", and it takes {}", rate(rates.received)));
        let finding = Finding::new(
            "input-piling-up",
            Severity::Warning,
            "Its input piles up",
            format!(
                "The backlog of {} is {}. {}{}.",
                behind.subject(),
                count(behind.backlog),
                capitalised(&self.status.words()),
                pace.unwrap_or_default()
            ),
            "Give it more instances, or make it faster.",
        );
        Some(finding.mended_by(Remedy::ShowFunction))
    }

    fn is_about_input(&self, finding: &Finding) -> bool {
        let named = finding.topic.as_ref().zip(finding.subscription.as_deref());
        named.is_some_and(|(topic, name)| self.reads(topic, name))
    }

    /// The worst first. `of_topics` are the findings about subscriptions and producers.
    pub fn findings(&self, of_topics: &[Finding]) -> Vec<Finding> {
        let causes = [self.dying(), self.throwing(), self.blocked(of_topics)];
        let is_explained = causes.iter().flatten().any(|own| own.severity == Severity::Danger);
        // These only describe what a cause above does.
        let symptom = || self.writing_nothing(of_topics).or_else(|| self.piling_up(of_topics));
        let others = [self.stopped(), (!is_explained).then(symptom).flatten()];
        let all = causes.into_iter().chain(others).flatten();
        let mut all = Vec::from_iter(all.map(|own| self.finding(own)));
        all.sort_by_key(Finding::rank);
        all
    }

    /// If the finding is about its subscription, it names the function. `own` is its worst finding.
    pub fn claim(&self, finding: &mut Finding, own: Option<&Finding>) {
        if !self.is_about_input(finding) {
            return;
        }
        finding.function = Some(self.name.clone());
        let cause = own.filter(|own| own.is_problem());
        let Some(cause) = cause.filter(|_| finding.stage == Stage::Consumers) else {
            finding.evidence += &format!(" It is the subscription of {}.", self.name.with_kind());
            return;
        };
        finding.evidence = format!(
            "The cause is {}. {}. {}",
            self.name.with_kind(),
            cause.headline,
            finding.evidence
        );
        finding.fix.clone_from(&cause.fix);
        finding.remedy.clone_from(&cause.remedy);
    }
}
