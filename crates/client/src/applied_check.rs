//! Sets Pulsar's own `applied=true` answers against what is enforced.

use crate::Client;
use crate::explain::{Readout, is_by_subscription, read_all};
use crate::policy_calls::TopicScope;
use pulsarscope_core::internal::policy::applied::{self, Verdict};
use pulsarscope_core::internal::units::plural;
use pulsarscope_core::policy::{Explanation, Level};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct AppliedCheck {
    pub answer: Option<Value>,
    pub verdict: Verdict,
}

impl AppliedCheck {
    pub fn sentence(&self, explanation: &Explanation) -> String {
        let answer = self
            .answer
            .as_ref()
            .map(|answer| applied::answer_text(explanation.policy, answer))
            .unwrap_or_default();
        match &self.verdict {
            Verdict::Agrees => "Pulsar's applied=true gives the same answer.".to_owned(),
            Verdict::KnownDifference(why) => {
                format!(
                    "Pulsar's applied=true answers {answer}, which is not what it enforces. This is a known difference: {why}."
                )
            }
            Verdict::Unexpected(predicted) => format!(
                "Pulsar's applied=true answers {answer}, where {predicted} was expected. A value may have just changed; if this stays, the explanation may be wrong for this broker."
            ),
            Verdict::NotCompared(why) => format!("Not compared with Pulsar's applied=true: {why}."),
        }
    }

    pub fn tally(checks: &[Self]) -> String {
        let count = |key: &str| checks.iter().filter(|check| check.verdict.key() == key).count();
        format!(
            "Against Pulsar's applied=true: {} the same, {}, {} unexpected, {} not compared.",
            count("agrees"),
            plural(count("known-difference"), "known difference"),
            count("unexpected"),
            count("not-compared")
        )
    }
}

impl Readout {
    /// Asks the broker for its `applied` answers, and sets each against what is enforced.
    pub async fn compare_applied(
        &self,
        client: &Client,
        explanations: &[Explanation],
    ) -> Vec<AppliedCheck> {
        let not_compared = |why: &str| AppliedCheck {
            answer: None,
            verdict: Verdict::NotCompared(why.to_owned()),
        };
        let topic = self
            .settings
            .subject
            .topic()
            .filter(|_| self.may_ask && self.settings.topic_policies_off().is_none());
        let call = |explanation: &Explanation| {
            let subscription = explanation.subscription.as_deref();
            match topic {
                None => Err("the topic's own policies cannot be asked for"),
                Some(_) if !applied::is_safe_to_ask(&self.settings, explanation.policy) => {
                    Err(applied::why_not_asked(&self.settings, explanation.policy))
                }
                Some(_) if is_by_subscription(explanation.policy) && subscription.is_none() => {
                    Err("no subscription has a rate of its own")
                }
                Some(topic) => TopicScope { topic, level: Level::TopicLocal, subscription }
                    .read(explanation.policy)
                    .map(|call| call.flag("applied", true))
                    .ok_or("a topic has no route for it"),
            }
        };
        let mut replies = read_all(
            client,
            &self.target,
            explanations.iter().filter_map(|e| call(e).ok()).collect(),
        )
        .await
        .into_iter();
        let check = |explanation: &Explanation| match call(explanation).map(|_| replies.next()) {
            Ok(Some(Ok(answer))) => AppliedCheck {
                verdict: applied::compare(&self.settings, explanation, &answer),
                answer: Some(answer),
            },
            Ok(Some(Err(error))) => not_compared(&error.to_string()),
            Ok(None) => not_compared("no answer came"),
            Err(why) => not_compared(why),
        };
        explanations.iter().map(check).collect()
    }
}
