//! Rates that hold beside a topic's policies, for many topics together: a resource group's, and
//! the broker's own. No level hides or lifts them.

use super::spec::{is_true, number};
use super::{Explanation, Level, Settings, resolve, wording};
use crate::internal::units;
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq)]
pub struct SharedLimit {
    /// `None` for the broker's limit.
    resource_group: Option<String>,
    /// Messages and bytes a second, or why they are not known.
    rate: Result<(i64, i64), String>,
}

impl SharedLimit {
    pub fn resource_group(&self) -> Option<&str> {
        self.resource_group.as_deref()
    }

    /// Messages and bytes a second.
    pub fn rate(&self) -> Option<[i64; 2]> {
        self.rate.clone().ok().map(Into::into)
    }

    fn rate_text(&self) -> Option<String> {
        let (messages, bytes) = *self.rate.as_ref().ok()?;
        let positive = |limit: i64| (limit > 0).then_some(limit);
        wording::rate(positive(messages), positive(bytes), 1)
    }

    fn sharers(&self) -> String {
        match &self.resource_group {
            Some(name) => format!("the resource group {name}"),
            None => "the broker".to_owned(),
        }
    }

    pub fn to_json(&self) -> Value {
        let rate = self.rate.as_ref().ok();
        json!({
            "resourceGroup": self.resource_group,
            "messagesPerSecond": rate.map(|(messages, _)| messages),
            "bytesPerSecond": rate.map(|(_, bytes)| bytes),
            "reason": self.rate.as_ref().err(),
        })
    }
}

impl Settings {
    /// The name of the namespace's resource group.
    #[doc(hidden)]
    pub fn resource_group_name(&self) -> Option<&str> {
        let name = self.namespace.as_ref().ok()?.field("resource_group_name").as_str();
        name.filter(|name| !name.is_empty())
    }
}

fn limits(settings: &Settings, key: &str) -> Vec<SharedLimit> {
    let (keys, group) = match key {
        _ if resolve::is_system(settings) => return Vec::new(),
        "publish-rate" => (
            ["brokerPublisherThrottlingMaxMessageRate", "brokerPublisherThrottlingMaxByteRate"],
            settings
                .resource_group_name()
                .filter(|_| settings.ignores("resource-group", Level::Namespace).is_none()),
        ),
        "dispatch-rate" if settings.subject.topic().is_none_or(crate::TopicName::is_persistent) => {
            (["dispatchThrottlingRateInMsg", "dispatchThrottlingRateInByte"], None)
        }
        _ => return Vec::new(),
    };
    let of_group = group.map(|name| SharedLimit {
        resource_group: Some(name.to_owned()),
        rate: settings.resource_group.clone().map(|group| {
            (number(&group, "publishRateInMsgs"), number(&group, "publishRateInBytes"))
        }),
    });
    let of_broker = settings.broker.as_ref().ok().map(|broker| {
        let [messages, bytes] = keys.map(|key| number(&broker.get(key), ""));
        SharedLimit { resource_group: None, rate: Ok((messages, bytes)) }
    });
    let may_limit = |limit: &SharedLimit| limit.rate.is_err() || limit.rate_text().is_some();
    of_group.into_iter().chain(of_broker).filter(may_limit).collect()
}

/// Adds them to an explanation and its words.
pub fn add(settings: &Settings, explanation: &mut Explanation) {
    let limits = limits(settings, explanation.key());
    if limits.is_empty() {
        return;
    }
    let (word, effect) = explanation.policy.off;
    if explanation.text == word {
        "no limit of its own".clone_into(&mut explanation.text);
        explanation.sentence =
            explanation.sentence.replace(effect, "The topic has no limit of its own");
    }
    let verb = if explanation.key() == "publish-rate" { "take in" } else { "deliver" };
    for limit in &limits {
        let sharers = limit.sharers();
        let (rate, sentence) = match (limit.rate_text(), &limit.rate) {
            (_, Err(why)) => (
                "an unknown rate".to_owned(),
                format!("The rate of {sharers} holds too, and is not known ({why})."),
            ),
            (rate, Ok(_)) => {
                let rate = rate.unwrap_or_default();
                let sentence = format!("All topics of {sharers} together {verb} at most {rate}.");
                (rate, sentence)
            }
        };
        explanation.text += &format!("; {rate} for {sharers}");
        explanation.sentence += &format!(" {sentence}");
    }
    if let Some(words) = first_reached(explanation, &limits) {
        explanation.sentence += &format!(" {words}");
    }
    explanation.shared_limits = limits;
}

/// Which limit is the lowest, where two or more hold for the same thing.
fn first_reached(explanation: &Explanation, limits: &[SharedLimit]) -> Option<String> {
    let (own, shape) = (explanation.value()?, explanation.policy.shape);
    // Such a rate moves with the producers.
    if is_true(own, "relativeToPublishRate") || limits.iter().any(|limit| limit.rate.is_err()) {
        return None;
    }
    let period = number(own, "ratePeriodInSecond").max(1) as f64;
    let lowest = |(axis, (field, _)): (usize, (&str, _))| {
        let shared = limits
            .iter()
            .filter_map(|limit| Some((*limit.rate()?.get(axis)? as f64, Some(limit.sharers()))));
        let all = shared.chain([(number(own, field) as f64 / period, None)]);
        let all: Vec<(f64, Option<String>)> = all.filter(|(rate, _)| *rate > 0.0).collect();
        let (_, sharers) =
            all.iter().min_by(|a, b| a.0.total_cmp(&b.0)).filter(|_| all.len() > 1)?;
        Some(match sharers {
            Some(sharers) => format!("the limit of {sharers} is reached first"),
            None if explanation.per_part.is_empty() => {
                "the topic's own limit is reached first, unless other topics take the rest of what is shared".to_owned()
            }
            None => format!(
                "the limit{} is reached first, unless all of them and other topics together take what is shared",
                explanation.per_part
            ),
        })
    };
    let by_axis: Vec<Option<String>> =
        shape.fields().into_iter().take(2).enumerate().map(lowest).collect();
    Some(match by_axis.as_slice() {
        [Some(messages), Some(bytes)] if messages != bytes => {
            format!("Of messages, {messages}; of bytes, {bytes}.")
        }
        [Some(both), Some(_)] => units::sentence(both),
        [Some(messages), None] => format!("Of messages, {messages}."),
        [None, Some(bytes)] => format!("Of bytes, {bytes}."),
        _ => return None,
    })
}
