//! What happens to a message, told from the policies that decide it.

use super::{Explanation, Source, wording};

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

/// A policy's key, the words before its amount, and those before and for "off" if that is told.
type Chapter = (&'static str, &'static str, Option<(&'static str, &'static str)>);

const CHAPTERS: [Chapter; 5] = [
    (
        "message-ttl",
        "Unacknowledged, it expires after ",
        Some(("Unacknowledged, it ", "never expires")),
    ),
    (
        "retention",
        "Acknowledged by every subscription, it is kept ",
        Some(("Acknowledged by every subscription, it is ", "not kept")),
    ),
    (
        "backlog-quota-size",
        "Once the backlog reaches ",
        Some(("The backlog has ", "no size limit")),
    ),
    ("backlog-quota-age", "Once the backlog is older than ", None),
    ("max-message-size", "Unless sent in chunks, it is refused if larger than ", None),
];

pub fn story(explanations: &[Explanation], persistent: bool) -> Vec<StoryPart> {
    let mut parts = Vec::new();
    if !persistent {
        let unstored = "It is never stored: it reaches the consumers that are connected and ready, or is dropped. ";
        parts.push(StoryPart::Text(unstored.to_owned()));
    }
    for (key, before, off) in CHAPTERS {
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
                let scope = wording::scope(
                    explanation.policy,
                    value,
                    explanation.text.contains(wording::PER_PARTITION),
                );
                (before, amount.long + scope, amount.long_tail)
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
