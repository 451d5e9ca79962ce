//! Dead-letter and retry topics. Brokers know nothing of them: they are names and properties that
//! Pulsar's clients agree on.

use crate::TopicName;

/// The property that names where a letter came from.
pub const REAL_TOPIC: &str = "REAL_TOPIC";
/// The property that counts a letter's retries.
pub const RETRY_COUNT: &str = "RECONSUMETIMES";
/// What begins the name of a subscription that records which letters were replayed.
pub const REPLAY_SUBSCRIPTION: &str = "pulsarscope-replay";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    DeadLetter,
    Retry,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::DeadLetter, Self::Retry];

    fn suffix(self) -> &'static str {
        match self {
            Self::DeadLetter => "-DLQ",
            Self::Retry => "-RETRY",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::DeadLetter => "dead-letter topic",
            Self::Retry => "retry topic",
        }
    }

    /// By a topic's local name, without a partition's suffix.
    pub fn of_name(local: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| local.ends_with(kind.suffix()))
    }

    pub fn of(topic: &TopicName) -> Option<Self> {
        Self::of_name(topic.split().0)
    }

    /// The name that clients give it by default. `topic` can be one partition.
    pub fn name_for(self, topic: &TopicName, subscription: &str) -> TopicName {
        let local = format!("{}-{subscription}{}", topic.local_name(), self.suffix());
        TopicName::from_parts(true, topic.namespace(), local)
    }

    /// The name that older clients gave it, which still wins where it exists.
    pub fn older_name_for(self, topic: &TopicName, subscription: &str) -> TopicName {
        TopicName::from_parts(true, topic.namespace(), format!("{subscription}{}", self.suffix()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub topic: TopicName,
    pub subscription: String,
}

/// Every way to read a name as `{topic}-{subscription}-DLQ`, the longest topic first. Both names
/// can have dashes, so only the cluster can tell which is right.
pub fn possible_origins(letters: &TopicName) -> Vec<Origin> {
    let stem = Kind::of(letters).and_then(|kind| letters.split().0.strip_suffix(kind.suffix()));
    let stem = stem.unwrap_or_default();
    let origin = |(at, _): (usize, &str)| {
        let (topic, subscription) = (stem.get(..at)?, stem.get(at + 1..)?);
        let topic = TopicName::from_parts(true, letters.namespace(), topic).base();
        Some(Origin { topic, subscription: subscription.to_owned() })
    };
    stem.rmatch_indices('-').filter_map(origin).collect()
}
