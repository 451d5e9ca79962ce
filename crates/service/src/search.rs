//! Finding typed words in the names of a million topics and their subscriptions.

use pulsarscope_survey::{BigramFilter, IndexedTopic, TopicRecord, TopicTable};

/// The words of a search, prepared for the topics of one namespace.
pub struct Search<'a> {
    /// Those that the namespace's name does not satisfy.
    open: Vec<Word<'a>>,
    /// How much of the last topic's name was enough for every word, if it was found.
    enough: Option<usize>,
}

#[derive(Clone)]
struct Word<'a> {
    text: &'a str,
    /// The starts that a topic's own name needs if the word begins in the namespace's.
    starts: Vec<&'a str>,
    /// Those that a name has in any case.
    pairs: BigramFilter,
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
            Word { text, pairs: BigramFilter::of(starts.last().unwrap_or(&text.as_str())), starts }
        };
        Self {
            open: words.iter().filter(|word| !prefix.contains(*word)).map(word).collect(),
            enough: None,
        }
    }

    /// Whether the namespace's own name has every word.
    pub fn finds_all(&self) -> bool {
        self.open.is_empty()
    }

    /// Far quicker than `finds`, and never false where that is true.
    #[inline]
    pub fn may_find(&self, names: BigramFilter) -> bool {
        self.open.iter().all(|word| names.may_contain(word.pairs))
    }

    /// The search for those words that a topic's name must have, since no subscription here does.
    /// `None` if that is all of them.
    pub fn beyond_subscriptions(&self, table: &TopicTable) -> Option<Self> {
        let open = self.open.iter().filter(|word| !may_name_subscription(table, word.text));
        let open = Vec::from_iter(open.cloned());
        (open.len() < self.open.len()).then_some(Self { open, enough: None })
    }

    /// For each of a namespace's topics in turn. Neighbours begin alike, so most names are not read.
    #[inline(always)]
    pub fn finds_next(&mut self, topic: &IndexedTopic<'_>) -> bool {
        if self.enough.is_none_or(|length| length > topic.shared.into()) {
            self.enough = topic
                .parts
                .first()
                .filter(|_| self.may_find(topic.pairs))
                .and_then(|first| self.end_in(first));
        }
        self.enough.is_some()
    }

    #[inline(never)]
    fn end_in(&self, topic: &TopicRecord) -> Option<usize> {
        self.open.iter().try_fold(0, |most, word| Some(word.end_in(topic)?.max(most)))
    }

    /// A word may be in `subscription` instead of the topic's name.
    #[inline]
    pub fn finds(&self, topic: &TopicRecord, subscription: &str) -> bool {
        self.open
            .iter()
            .all(|word| word.end_in(topic).is_some() || contains_folded(subscription, word.text))
    }
}

impl Word<'_> {
    fn end_in(&self, topic: &TopicRecord) -> Option<usize> {
        let end = |name: &str| {
            end_of(name, self.text)
                .or_else(|| Some(self.starts.iter().find(|start| name.starts_with(**start))?.len()))
        };
        if topic.folded { end(&topic.base) } else { end(&topic.base.to_lowercase()) }
    }
}

/// Where `word` first ends. For names this short, `str::find` spends most of its time preparing.
fn end_of(name: &str, word: &str) -> Option<usize> {
    let word = word.as_bytes();
    if word.is_empty() {
        return Some(0);
    }
    let is_word =
        |part: &[u8]| (part.first(), part.last()) == (word.first(), word.last()) && part == word;
    Some(name.as_bytes().windows(word.len()).position(is_word)? + word.len())
}

/// Never false where one of the table's subscriptions has the word in its name.
pub fn may_name_subscription(table: &TopicTable, word: &str) -> bool {
    let names = table.subscription_names();
    names.is_none_or(|names| names.iter().any(|name| contains_folded(name, word)))
}

pub fn contains_folded(name: &str, word: &str) -> bool {
    match name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        true => end_of(name, word).is_some(),
        false => end_of(&name.to_lowercase(), word).is_some(),
    }
}
