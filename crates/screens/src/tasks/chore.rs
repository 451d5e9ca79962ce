//! What a filled-in form would do, and doing it.

use super::releases;
use crate::context::{AT_ONCE, ScreenContext};
use crate::parts::{columns, group, link, notice, notice_with, rows, sentence, table, table_card};
use pulsarscope_client::Target;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{Portable, bounded, boxed};
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_core::internal::units::plural;
use pulsarscope_protocol::screen::{Block, Cell, Tag, Tone};
use serde_json::Value;
use std::time::Duration;

/// Some work begins only after Pulsar has answered.
const BEFORE_READING_BACK: Duration = Duration::from_millis(300);
/// For a change that reaches the brokers through their metadata store.
const READINGS_OF_A_SLOW_CHANGE: u32 = 10;

/// Says from a reply how things stand, or that the step had no effect.
pub trait Judge: Fn(&Value) -> Result<String, String> + Portable {}
impl<F: Fn(&Value) -> Result<String, String> + Portable> Judge for F {}

/// The calls for one partition, or for the whole.
pub struct Step {
    pub calls: Vec<Call>,
    proof: Option<(Call, Box<dyn Judge>)>,
    /// How often the proof is read before the step counts as failed.
    readings: u32,
}

/// What a screen showed, which must still hold when its button is pressed.
pub struct Premise {
    pub digest: String,
    /// The refusal if it does not.
    pub otherwise: &'static str,
}

#[derive(Default)]
pub struct Chore {
    /// The button's label.
    pub verb: String,
    pub summary: String,
    /// Shown below the summary.
    pub details: Vec<Block>,
    pub premise: Option<Premise>,
    pub warnings: Vec<String>,
    /// What is lost for good, and the name to type.
    pub loss: Option<(String, String)>,
    pub steps: Vec<Step>,
    /// Together they do what the steps do. Empty where pulsar-admin cannot.
    pub commands: Vec<String>,
    pub command_note: Option<String>,
    pub done: String,
    /// A label, and where to go afterwards.
    pub onward: Option<(&'static str, String)>,
}

impl Step {
    pub fn of(call: Call) -> Self {
        Self::of_all(vec![call])
    }

    pub fn of_all(calls: Vec<Call>) -> Self {
        Self { calls, proof: None, readings: 1 }
    }

    /// Its effect may take a few seconds to show.
    pub fn slow(self) -> Self {
        Self { readings: READINGS_OF_A_SLOW_CHANGE, ..self }
    }

    pub fn proved(self, read: Call, judge: impl Judge + 'static) -> Self {
        Self { proof: Some((read, Box::new(judge))), ..self }
    }

    async fn run(&self, cx: &ScreenContext<'_>) -> Result<String, String> {
        let client = cx.client();
        for call in &self.calls {
            client
                .send(&Target::Service, call)
                .await
                .map_err(|error| releases::explained(call.route, &error))?;
        }
        let Some((read, judge)) = &self.proof else { return Ok(String::new()) };
        let mut left = self.readings;
        loop {
            client.transport().sleep(BEFORE_READING_BACK).await;
            let verdict = match client.value(&Target::Service, read).await {
                Ok(reply) => judge(&reply),
                Err(error) => Ok(format!("accepted, but not read back: {error}")),
            };
            left -= 1;
            if verdict.is_ok() || left == 0 {
                return verdict;
            }
        }
    }
}

impl Chore {
    pub fn new(verb: &str, summary: String, done: String) -> Self {
        Self { verb: verb.to_owned(), summary, done, ..Self::default() }
    }

    pub fn sending(self, call: Call) -> Self {
        self.each([Step::of(call)])
    }

    pub fn each(self, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..self }
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.steps.iter().flat_map(|step| &step.calls)
    }

    pub fn warning(mut self, warning: Option<impl Into<String>>) -> Self {
        self.warnings.extend(warning.map(Into::into));
        self
    }

    /// It cannot be undone, so `name` must be typed.
    pub fn losing(self, loss: String, name: &str) -> Self {
        Self { loss: Some((loss, name.to_owned())), ..self }
    }

    pub fn then(self, label: &'static str, href: String) -> Self {
        Self { onward: Some((label, href)), ..self }
    }

    /// Adds a command, by its words after `pulsar-admin`. An option without a value is left out.
    pub fn command(mut self, words: &[&str], options: &[(&str, &str)]) -> Self {
        let given = options.iter().filter(|(_, value)| !value.is_empty());
        // Joined by `=`, a value can begin with a dash.
        let options = given.map(|(name, value)| {
            if value.starts_with('-') {
                format!("--{name}={}", shell_word(value))
            } else {
                format!("--{name} {}", shell_word(value))
            }
        });
        let words: Vec<String> = words
            .iter()
            .filter(|word| !word.is_empty())
            .map(|word| shell_word(word))
            .chain(options)
            .collect();
        self.commands.push(format!("pulsar-admin {}", words.join(" ")));
        self
    }

    /// With a reason, the commands would do something else than the steps, and it replaces them.
    pub fn without_command(self, reason: Option<&str>) -> Self {
        match reason {
            Some(_) => Self { commands: Vec::new(), ..self.noting(reason) },
            None => self,
        }
    }

    pub fn noting(self, note: Option<&str>) -> Self {
        Self { command_note: note.map(str::to_owned), ..self }
    }

    /// The result's blocks, and whether every step succeeded.
    pub async fn run(&self, cx: &ScreenContext<'_>) -> (Vec<Block>, bool) {
        let results =
            bounded(AT_ONCE, self.steps.iter().map(|step| boxed(step.run(cx))).collect()).await;
        let failed = results.iter().filter(|result| result.is_err()).count();
        let onward = self.onward.iter().map(|(label, href)| link(*label, href.clone(), "button"));
        let verdict = match (results.as_slice(), failed) {
            ([Err(why)], _) => notice(Tone::Danger, "Not done.", sentence(why)),
            ([Ok(state)], _) if !state.is_empty() => {
                notice_with(Tone::Good, &self.done, sentence(state), onward.collect())
            }
            (_, 0) => notice_with(Tone::Good, &self.done, "", onward.collect()),
            (all, _) => notice(
                Tone::Danger,
                format!("It failed on {failed} of {}.", plural(all.len(), "partition")),
                "What was done stays done.",
            ),
        };
        let row = |(step, result): (&Step, &Result<String, String>)| {
            let topic = step.calls.first().and_then(|call| call.topic.as_ref());
            let (tag, words, class) = match result {
                Ok(state) => (Tag::new("done", "good"), state, "prose"),
                Err(why) => (Tag::new("failed", "danger"), why, "problem prose"),
            };
            let remark = if words.is_empty() { String::new() } else { sentence(words) };
            vec![
                Cell::plain(topic.map_or("", |topic| topic.local_name()), "name"),
                Cell::tags(vec![tag]),
                Cell::plain(remark, class),
            ]
        };
        let mut each: Vec<_> = self.steps.iter().zip(&results).collect();
        each.sort_by_key(|(_, result)| result.is_ok());
        let listing = (each.len() > 1).then(|| {
            table_card(
                "Result",
                Vec::new(),
                table(
                    "Result",
                    columns(&["Partition", "Result", "Remark"], &[], &[]),
                    rows(each.into_iter().map(row)),
                    "",
                ),
                None,
            )
        });
        (vec![group("stack", [verdict].into_iter().chain(listing).collect())], failed == 0)
    }
}

/// pulsar-admin puts some names into a path that Pulsar decodes in another way.
pub fn misspelt(name: &str) -> Option<&'static str> {
    name.contains([' ', '+', '%'])
        .then_some("pulsar-admin can misspell a name with a space, a plus or a percent sign.")
}
