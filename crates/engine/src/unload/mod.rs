//! Unloading subscriptions (PIP-240): through the broker extension, or by a fallback that the user chose.

mod plan;
mod run;

pub(crate) use plan::connections;
pub use plan::{UnloadRequest, plan};
pub(crate) use run::run;

use pulsarscope_core::TopicName;
use pulsarscope_core::internal::units::plural;
use pulsarscope_protocol::views;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What to do where the brokers lack pulsarscope's extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fallback {
    /// Resets a durable subscription's cursor to where it is. Nothing is skipped, but messages
    /// that were acknowledged out of order come again.
    Rewind,
    /// Unloads each partition whole, so that its producers and other subscriptions reconnect too.
    Topic,
}

views! {
    /// A plan or, after its run, how it turned out.
    pub struct Unloading {
        pub topic: TopicName,
        /// Whether the brokers have the extension.
        pub extension: bool,
        pub fallback: Option<Fallback>,
        pub items: Vec<Item>,
        pub skipped: Vec<Skipped>,
        /// The connections that unloading the partitions would drop besides.
        pub other_consumers: usize,
        pub producers: usize,
    }

    /// One subscription on one partition.
    pub struct Item {
        pub topic: TopicName,
        pub subscription: String,
        pub durable: bool,
        pub backlog: u64,
        /// Each connection's name and start, to tell it from its successor.
        pub consumers: BTreeSet<String>,
        pub state: State,
        pub reason: Option<String>,
        pub consumers_back: Option<usize>,
        pub cursor_before: Option<String>,
        pub cursor_after: Option<String>,
    }

    #[derive(Copy)]
    pub enum State {
        Waiting,
        Unloaded,
        Failed,
    }

    pub struct Skipped {
        pub topic: TopicName,
        /// `None` for a whole partition.
        pub subscription: Option<String>,
        pub reason: String,
    }
}

impl Fallback {
    pub(crate) const ALL: [Self; 2] = [Self::Rewind, Self::Topic];

    #[doc(hidden)]
    pub fn key(self) -> &'static str {
        match self {
            Self::Rewind => "rewind",
            Self::Topic => "topic",
        }
    }
}

impl Item {
    pub fn subject(&self) -> String {
        format!("{} on {}", self.subscription, self.topic)
    }

    pub fn cursor_moved(&self) -> Option<bool> {
        Some(self.cursor_before.as_ref()? != self.cursor_after.as_ref()?)
    }

    pub fn consumers_are_back(&self) -> bool {
        self.consumers_back.unwrap_or(0) >= self.consumers.len()
    }

    pub fn consumers_text(&self) -> String {
        match (self.consumers_back, self.consumers.len()) {
            (_, 0) => "had none".to_owned(),
            (Some(back), had) => format!("{back} of {had} back"),
            (None, _) => "not seen yet".to_owned(),
        }
    }

    pub fn cursor_text(&self) -> String {
        match (&self.cursor_before, &self.cursor_after) {
            (Some(before), Some(after)) if before != after => {
                format!("moved from {before} to {after}")
            }
            (Some(at), Some(_)) if self.backlog == 0 => format!("at {at}, with nothing to read"),
            (Some(at), Some(_)) => format!("still at {at}"),
            _ if self.topic.is_persistent() => "not read".to_owned(),
            _ => "has none".to_owned(),
        }
    }
}

impl Unloading {
    /// Whether nothing can happen until a fallback is chosen.
    pub fn needs_fallback(&self) -> bool {
        !self.extension && self.fallback.is_none()
    }

    pub fn subscriptions(&self) -> BTreeSet<&str> {
        self.items.iter().map(|item| item.subscription.as_str()).collect()
    }

    pub fn summary(&self) -> String {
        let partitions: BTreeSet<&TopicName> = self.items.iter().map(|item| &item.topic).collect();
        let on = if self.items.iter().any(|item| item.topic != self.topic) {
            format!(" on {}", plural(partitions.len(), "partition"))
        } else {
            String::new()
        };
        let own: usize = self.items.iter().map(|item| item.consumers.len()).sum();
        let others = match self.fallback {
            Some(Fallback::Topic) => format!(
                " So will {} and {} of other subscriptions.",
                plural(self.producers, "producer connection"),
                plural(self.other_consumers, "consumer connection")
            ),
            _ if self.needs_fallback() => String::new(),
            _ => " Producers and other subscriptions stay connected.".to_owned(),
        };
        format!(
            "{}{on}: {} will reconnect.{others}",
            plural(self.subscriptions().len(), "subscription"),
            plural(own, "consumer connection")
        )
    }

    /// What each fallback does, and at what cost.
    pub fn costs(&self) -> [(Fallback, String); 2] {
        Fallback::ALL.map(|fallback| {
            let cost = match fallback {
                Fallback::Rewind => "Resets the cursor to just after its last contiguous acknowledgement. Only this subscription reconnects and nothing is skipped, but messages that were acknowledged out of order, in part of a batch or in the last instant come again. Durable subscriptions only.".to_owned(),
                Fallback::Topic => format!(
                    "Unloads each partition whole. No acknowledgement is lost, but {} and {} of other subscriptions are dropped too, and reconnect.",
                    plural(self.producers, "producer connection"),
                    plural(self.other_consumers, "consumer connection")
                ),
            };
            (fallback, cost)
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        let chosen = self
            .costs()
            .into_iter()
            .filter(|(fallback, _)| Some(*fallback) == self.fallback)
            .map(|(_, cost)| cost);
        let fleeting = match self.topic.is_persistent() {
            true => self.items.iter().any(|item| !item.durable).then_some(
                "A reader is only disconnected. Its subscription may vanish until it returns.",
            ),
            false => Some(
                "A non-persistent subscription misses what is published until its consumers are back.",
            ),
        };
        chosen.chain(fleeting.map(str::to_owned)).collect()
    }

    /// Whether each subscription was unloaded, and has its consumers back.
    pub fn is_complete(&self) -> bool {
        self.items.iter().all(|item| item.state == State::Unloaded && item.consumers_are_back())
    }

    /// Whether some had a backlog and consumers, and still stand.
    pub fn is_still_stuck(&self) -> bool {
        self.items.iter().any(|item| {
            item.backlog > 0 && !item.consumers.is_empty() && item.cursor_moved() == Some(false)
        })
    }

    pub fn verdict(&self) -> String {
        let count =
            |test: &dyn Fn(&Item) -> bool| self.items.iter().filter(|item| test(item)).count();
        let done = count(&|item| item.state == State::Unloaded);
        let mut sentences = vec![format!("Unloaded {done} of {}.", self.items.len())];
        let (missing, had_any) = (
            count(&|item| item.state == State::Unloaded && !item.consumers_are_back()),
            count(&|item| !item.consumers.is_empty()) > 0,
        );
        match missing {
            0 if done > 0 && had_any => sentences.push("The consumers are back.".to_owned()),
            0 => {}
            _ => sentences.push(format!("On {missing}, not all consumers have come back.")),
        }
        if self.is_still_stuck() {
            sentences.push("A cursor with a backlog has not moved, so the cause may lie with its consumers, or in the cursor itself, which only a topic unload rebuilds.".to_owned());
        } else if count(&|item| item.cursor_moved() == Some(true)) > 0 {
            sentences.push("The cursor has moved.".to_owned());
        }
        sentences.join(" ")
    }
}
