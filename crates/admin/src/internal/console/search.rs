//! Finding typed words in the names of a million topics and their subscriptions.

use crate::internal::survey::{Pairs, TopicRecord};

/// The words of a search, prepared for the topics of one namespace.
pub struct Search<'a> {
    /// Those that the namespace's name does not satisfy.
    open: Vec<Word<'a>>,
}

struct Word<'a> {
    text: &'a str,
    /// The starts that a topic's own name needs if the word begins in the namespace's.
    starts: Vec<&'a str>,
    /// Those that a name has in any case.
    pairs: Pairs,
}

impl<'a> Search<'a> {
    /// `words` are in lower case.
    pub fn new(words: &'a [String], namespace: &str) -> Self {
        let prefix = format!("{namespace}/").to_lowercase();
        let word = |text: &'a String| {
            let halves =
                text.match_indices('/').filter_map(|(at, _)| text.split_at_checked(at + 1));
            let starts: Vec<&str> = halves
                .filter(|(before, _)| prefix.ends_with(before))
                .map(|(_, after)| after)
                .collect();
            Word { text, pairs: Pairs::of(starts.last().unwrap_or(&text.as_str())), starts }
        };
        Self { open: words.iter().filter(|word| !prefix.contains(*word)).map(word).collect() }
    }

    /// Far quicker than `finds`, and never false where that is true.
    #[inline]
    pub fn may_find(&self, names: Pairs) -> bool {
        self.open.iter().all(|word| names.may_contain(word.pairs))
    }

    /// A word may be in `subscription` instead of the topic's name.
    #[inline]
    pub fn finds(&self, topic: &TopicRecord, subscription: &str) -> bool {
        self.open.iter().all(|Word { text, starts, .. }| {
            let has = |name: &str| {
                contains(name, text) || starts.iter().any(|start| name.starts_with(start))
            };
            (if topic.folded { has(&topic.base) } else { has(&topic.base.to_lowercase()) })
                || (!subscription.is_empty() && contains_folded(subscription, text))
        })
    }
}

/// For names this short, `str::contains` spends most of its time preparing.
fn contains(name: &str, word: &str) -> bool {
    let word = word.as_bytes();
    word.is_empty()
        || name
            .as_bytes()
            .windows(word.len())
            .any(|part| (part.first(), part.last()) == (word.first(), word.last()) && part == word)
}

pub fn contains_folded(name: &str, word: &str) -> bool {
    match name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        true => contains(name, word),
        false => contains(&name.to_lowercase(), word),
    }
}
