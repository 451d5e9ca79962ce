//! What happens to a message, told from the policies that decide it.

use super::spec::text;
use super::{Explanation, Source, wording};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum StoryPart {
    Text(String),
    /// A value, who set it, and whether an unread level could change it.
    Value {
        text: String,
        key: &'static str,
        source: Source,
        certain: bool,
    },
}

/// A policy's key, the words before and after its amount, and those before and for "off" if that
/// is told.
type Chapter = (&'static str, [&'static str; 2], Option<(&'static str, &'static str)>);

const CHAPTERS: [Chapter; 7] = [
    (
        "message-ttl",
        ["Unacknowledged, it expires after ", ""],
        Some(("Unacknowledged, it ", "never expires")),
    ),
    (
        "subscription-expiration-time",
        [
            "A subscription that has had no consumer for ",
            " is deleted with its backlog, unless it is replicated",
        ],
        None,
    ),
    (
        "retention",
        ["Acknowledged by every subscription, a message is kept ", ""],
        Some(("Acknowledged by every subscription, a message is ", "not kept")),
    ),
    (
        "backlog-quota-size",
        ["Once the backlog reaches ", ""],
        Some(("The backlog has ", "no size limit")),
    ),
    ("backlog-quota-age", ["Once the backlog is older than ", ""], None),
    ("max-message-size", ["Unless sent in chunks, a message is refused if larger than ", ""], None),
    (
        "inactive-topic-policies",
        ["The topic itself is deleted ", ", unless retention still holds its data"],
        None,
    ),
];

/// Whether a policy other than the TTL can take an unacknowledged message away.
fn may_drop_backlog(explanation: &Explanation) -> bool {
    let is_quota = explanation.policy.shape.quota_type().is_some();
    let drops = |(value, _): &(Value, Source)| {
        wording::amount(explanation.policy, value).is_some()
            && (!is_quota || text(value, "policy") == "consumer_backlog_eviction")
    };
    (is_quota || explanation.key() == "subscription-expiration-time")
        && explanation.outcome.as_ref().is_none_or(drops)
}

pub fn story(explanations: &[Explanation], persistent: bool) -> Vec<StoryPart> {
    let mut parts = Vec::new();
    if !persistent {
        let unstored = "It is never stored: it reaches the consumers that are connected and ready, or is dropped. ";
        parts.push(StoryPart::Text(unstored.to_owned()));
    }
    for (key, [before, after], off) in CHAPTERS {
        let found = explanations.iter().find(|explanation| explanation.key() == key);
        let Some(explanation) = found.filter(|found| persistent || found.policy.without_storage)
        else {
            continue;
        };
        let Some((value, source)) = &explanation.outcome else {
            parts.push(StoryPart::Text(format!("{} is not known. ", explanation.policy.title)));
            continue;
        };
        let (before, text, after) = match (wording::amount(explanation.policy, value), off) {
            (Some(amount), _) => {
                let scope = wording::scope(explanation.policy, value, explanation.per_part);
                (before, amount.long + scope, amount.long_tail + after)
            }
            (None, Some((before, _)))
                if key == "message-ttl" && explanations.iter().any(may_drop_backlog) =>
            {
                (before, "has no TTL".to_owned(), String::new())
            }
            (None, Some((before, text))) => (before, text.to_owned(), String::new()),
            (None, None) => continue,
        };
        parts.push(StoryPart::Text(before.to_owned()));
        parts.push(StoryPart::Value { text, key, source: *source, certain: explanation.certain });
        parts.push(StoryPart::Text(format!("{after}. ")));
    }
    parts
}

/// The story as one paragraph, with each source in brackets.
pub fn story_text(parts: &[StoryPart]) -> String {
    let words = parts.iter().map(|part| match part {
        StoryPart::Text(text) => text.clone(),
        StoryPart::Value { text, source, certain, .. } => {
            let doubt = if *certain { "" } else { ", unless overridden" };
            format!("{text} ({}{doubt})", source.label().to_ascii_lowercase())
        }
    });
    words.collect::<String>().trim_end().to_owned()
}
