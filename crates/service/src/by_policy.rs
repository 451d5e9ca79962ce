//! Which topics end up with a value of a policy.

use pulsarscope_client::explain::{Selection, read_namespace};
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::edit::{self, Field, Unit};
use pulsarscope_core::internal::policy::{Merge, Policy, Shape, Standing, field, number};
use pulsarscope_core::policy::{Explanation, Level, Source};
use pulsarscope_survey::one_policy::{inheriting, read_own};
use pulsarscope_survey::{Batch, Listed, SurveyFilter, Surveyor};
use serde_json::Value;
use std::cmp::Ordering;

const AT_ONCE: usize = 6;
pub const EXAMPLES: &str = "unlimited, not off, over 7d, overridden or inherited";

#[derive(Clone, Debug)]
enum Test {
    Any,
    /// Whether the topic has a value of its own.
    Overridden(bool),
    /// Every field that can hold the amount does, or with `false` not every one.
    Is(Vec<(Field, Value)>, bool),
    Beyond(Field, i64, Ordering),
}

#[derive(Clone, Debug)]
pub struct Question {
    policy: &'static Policy,
    test: Test,
}

#[derive(Clone, Debug)]
pub struct TopicValue {
    pub topic: TopicName,
    /// If the topic's own level was not read, what it gets unless it has a value.
    pub text: String,
    pub source: Source,
    /// `None` if a level that decides was not read.
    pub matches: Option<bool>,
    /// Why it was not.
    pub unread: Option<String>,
}

/// A limit that is lifted is above every other.
fn amount(field: &Field, value: &Value) -> i64 {
    let is_lifted = ["unlimited", "never", "off"].contains(&field.show(value).as_str());
    if is_lifted { i64::MAX } else { number(value, field.name) }
}

impl Question {
    /// The error completes a sentence.
    pub fn parse(policy: &'static Policy, text: &str) -> Result<Self, String> {
        if matches!(policy.merge, Merge::Subscription(_)) {
            return Err("each subscription has its own value of this policy".to_owned());
        }
        let text = text.trim();
        let text = text.strip_prefix("is ").unwrap_or(text).trim_start();
        let fields = edit::fields(policy, Level::Namespace);
        let holding = |amount: &str| {
            let amount =
                if ["forever", "for ever"].contains(&amount) { "unlimited" } else { amount };
            let fits = |field: &Field| Some((field.clone(), field.parse(amount).ok()?));
            // Text would take anything.
            let typed = fields.iter().filter(|field| field.unit != Unit::Text || fields.len() == 1);
            let mut all = Vec::from_iter(typed.filter_map(fits));
            let is_word = |(field, value): &(Field, Value)| {
                field.words.iter().any(|(_, own)| own == value && own.is_number())
            };
            all.truncate(if all.iter().all(is_word) { all.len() } else { 1 });
            let takes = || fields.first().map(Field::expectation).unwrap_or_default();
            if all.is_empty() {
                Err(format!("“{amount}” is not understood; give {}", takes()))
            } else {
                Ok(all)
            }
        };
        let beyond = |amount: &str, order| {
            let (field, value) = holding(amount)?.swap_remove(0);
            let bound = value
                .as_i64()
                .filter(|bound| *bound >= 0)
                .ok_or(format!("“{amount}” is no amount"))?;
            Ok::<_, String>(Test::Beyond(field, bound, order))
        };
        let test = match text.split_once(' ').unwrap_or((text, "")) {
            ("", _) => Test::Any,
            ("overridden" | "overrides", _) => Test::Overridden(true),
            ("inherited" | "inherits", _) => Test::Overridden(false),
            ("over" | "above" | ">", rest) => beyond(rest, Ordering::Greater)?,
            ("under" | "below" | "<", rest) => beyond(rest, Ordering::Less)?,
            ("not", rest) => Test::Is(holding(rest)?, false),
            _ => Test::Is(holding(text)?, true),
        };
        Ok(Self { policy, test })
    }

    fn judge(&self, explanation: &Explanation) -> Option<bool> {
        let own = || explanation.levels.iter().filter(|report| report.level.is_topic());
        // Either limit at 0 keeps nothing, whatever the other says.
        let in_effect = |value: &Value| {
            let is_nothing =
                value.as_object().is_some_and(|all| all.values().any(|limit| *limit == 0));
            if self.policy.shape == Shape::Retention && is_nothing {
                self.policy.shape.off()
            } else {
                value.clone()
            }
        };
        Some(match &self.test {
            Test::Any => explanation.certain.then_some(true)?,
            Test::Overridden(wanted) if own().any(|report| report.value.is_some()) => *wanted,
            Test::Overridden(_) if own().any(|report| report.standing == Standing::Unreadable) => {
                return None;
            }
            Test::Overridden(wanted) => !wanted,
            Test::Is(amounts, wanted) => {
                let value = in_effect(explanation.value()?);
                let holds = |(own, amount): &(Field, Value)| match (amount, field(&value, own.name))
                {
                    (Value::Array(names), Value::Array(all)) => {
                        names.iter().all(|name| all.contains(name))
                    }
                    _ if own.name.is_empty() => own.show(amount) == own.show(&value),
                    _ => own.show(&serde_json::json!({own.name: amount})) == own.show(&value),
                };
                amounts.iter().all(holds) == *wanted
            }
            Test::Beyond(field, bound, order) => {
                amount(field, &in_effect(explanation.value()?)).cmp(bound) == *order
            }
        })
    }

    pub async fn batch(
        &self,
        client: &Client,
        surveyor: &Surveyor,
        area: &SurveyFilter,
        from: Option<&str>,
    ) -> Result<Batch<TopicValue>, Error> {
        let (page, mut batch) = surveyor.turn(area, from).await?;
        let Some(page) = page.filter(|page| !page.topics.is_empty()) else { return Ok(batch) };
        let selection = Selection { policy: Some(self.policy), ..Selection::default() };
        let shared = match read_namespace(client, &page.namespace, &selection).await {
            Ok(readout) => readout.settings,
            Err(error) => {
                batch
                    .notes
                    .push(format!("The topics of {} were not checked: {error}.", page.namespace));
                return Ok(Batch { next: page.beyond, ..batch });
            }
        };
        let shared = &shared;
        let answer = async |listed: &Listed| {
            let settings = read_own(client, inheriting(shared, listed), listed, self.policy).await;
            let explanation = settings.explain_one(self.policy, None);
            let matches = self.judge(&explanation);
            let mut unread =
                explanation.levels.iter().filter(|report| report.standing == Standing::Unreadable);
            let unread =
                unread.find_map(|report| report.reason.clone()).filter(|_| matches.is_none());
            TopicValue {
                topic: listed.topic.clone(),
                source: explanation.source(),
                text: explanation.text,
                matches,
                unread,
            }
        };
        batch.rows =
            bounded(AT_ONCE, page.topics.iter().map(|listed| boxed(answer(listed))).collect())
                .await;
        Ok(batch)
    }
}
