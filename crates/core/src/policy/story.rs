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

/// One line of a summary.
#[derive(Clone, Debug, PartialEq)]
pub struct Labelled {
    pub label: &'static str,
    pub key: &'static str,
    pub text: String,
    /// `None` if the value is not known.
    pub source: Option<Source>,
    pub certain: bool,
}

struct Chapter {
    key: &'static str,
    /// The words before and after its amount.
    around: [&'static str; 2],
    /// The words before and for "off", if that is told.
    off: Option<(&'static str, &'static str)>,
    /// In a summary: its label, and the words before its amount.
    label: [&'static str; 2],
}

const CHAPTERS: [Chapter; 7] = [
    Chapter {
        key: "message-ttl",
        around: ["Unacknowledged, it expires after ", ""],
        off: Some(("Unacknowledged, it ", "never expires")),
        label: ["Until acknowledged", "expires after "],
    },
    Chapter {
        key: "subscription-expiration-time",
        around: [
            "A subscription that has had no consumer for ",
            " is deleted with its backlog, unless it is replicated",
        ],
        off: None,
        label: ["Subscription with no consumer", "after "],
    },
    Chapter {
        key: "retention",
        around: ["Acknowledged by every subscription, a message is kept ", ""],
        off: Some(("Acknowledged by every subscription, a message is ", "not kept")),
        label: ["Once all have acknowledged", "kept "],
    },
    Chapter {
        key: "backlog-quota-size",
        around: ["Once the backlog reaches ", ""],
        off: Some(("The backlog has ", "no size limit")),
        label: ["Backlog", "at "],
    },
    Chapter {
        key: "backlog-quota-age",
        around: ["Once the backlog is older than ", ""],
        off: None,
        label: ["Old backlog", "after "],
    },
    Chapter {
        key: "max-message-size",
        around: ["Unless sent in chunks, a message is refused if larger than ", ""],
        off: None,
        label: ["Size, unless in chunks", "at most "],
    },
    Chapter {
        key: "inactive-topic-policies",
        around: ["The topic itself is deleted ", ", unless retention still holds its data"],
        off: None,
        label: ["The topic itself", "is deleted "],
    },
];

const UNSTORED: &str =
    "never stored: it reaches the consumers that are connected and ready, or is dropped";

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

enum Told {
    Unknown,
    /// The amount, and what follows it.
    On(String, String),
    /// The words before, and those for it.
    Off(&'static str, &'static str),
}

/// The chapters that have something to say.
fn told(
    explanations: &[Explanation],
    persistent: bool,
) -> Vec<(&'static Chapter, &Explanation, Told)> {
    let each = |chapter: &'static Chapter| {
        let found = explanations.iter().find(|own| own.key() == chapter.key);
        let explanation = found.filter(|own| persistent || own.policy.without_storage)?;
        let Some((value, _)) = &explanation.outcome else {
            return Some((chapter, explanation, Told::Unknown));
        };
        let told = match (wording::amount(explanation.policy, value), chapter.off) {
            (Some(amount), _) => {
                let scope = wording::scope(explanation.policy, value, explanation.per_part);
                Told::On(amount.long + scope, amount.long_tail + chapter.around[1])
            }
            (None, Some((before, _)))
                if chapter.key == "message-ttl" && explanations.iter().any(may_drop_backlog) =>
            {
                Told::Off(before, "has no TTL")
            }
            (None, Some((before, words))) => Told::Off(before, words),
            (None, None) => return None,
        };
        Some((chapter, explanation, told))
    };
    CHAPTERS.iter().filter_map(each).collect()
}

pub fn story(explanations: &[Explanation], persistent: bool) -> Vec<StoryPart> {
    let mut parts =
        Vec::from_iter((!persistent).then(|| StoryPart::Text(format!("It is {UNSTORED}. "))));
    for (chapter, explanation, told) in told(explanations, persistent) {
        let (before, text, after, source) = match (told, &explanation.outcome) {
            (Told::On(amount, after), Some((_, source))) => {
                (chapter.around[0], amount, after, *source)
            }
            (Told::Off(before, words), Some((_, source))) => {
                (before, words.to_owned(), String::new(), *source)
            }
            _ => {
                parts.push(StoryPart::Text(format!("{} is not known. ", explanation.policy.title)));
                continue;
            }
        };
        parts.push(StoryPart::Text(before.to_owned()));
        parts.push(StoryPart::Value {
            text,
            key: chapter.key,
            source,
            certain: explanation.certain,
        });
        parts.push(StoryPart::Text(format!("{after}. ")));
    }
    parts
}

/// The same as a few labelled values.
pub fn summary(explanations: &[Explanation], persistent: bool) -> Vec<Labelled> {
    let unstored = (!persistent).then(|| Labelled {
        label: "Storage",
        key: "",
        text: UNSTORED.to_owned(),
        source: None,
        certain: true,
    });
    let line = |(chapter, explanation, told): (&Chapter, &Explanation, Told)| Labelled {
        label: chapter.label[0],
        key: chapter.key,
        text: match told {
            Told::Unknown => "not known".to_owned(),
            Told::On(amount, after) => format!("{}{amount}{after}", chapter.label[1]),
            Told::Off(_, words) => words.to_owned(),
        },
        source: explanation.outcome.as_ref().map(|(_, source)| *source),
        certain: explanation.certain,
    };
    unstored.into_iter().chain(told(explanations, persistent).into_iter().map(line)).collect()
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
