//! What the app and the command line are told about a change.

use pulsarscope_core::TopicName;
use pulsarscope_protocol::screen::Input;
use pulsarscope_protocol::views;
use serde::{Deserialize, Serialize};

views! {
    #[derive(Default)]
    pub struct Preview {
        pub title: String,
        /// Whose value it is, such as "the namespace shop/orders".
        pub place: String,
        /// The levels at which the policy can be set, by key and label.
        pub levels: Vec<(String, String)>,
        /// What this level holds now, in words.
        pub stored: String,
        /// The same as JSON, to hand back with the write.
        pub shown: String,
        /// Whether nothing could be read, because that would give the topic's bundle an owner.
        pub asleep: bool,
        /// Why these brokers do not let the policy be set at this level.
        pub unavailable: Option<String>,
        /// Then, the key of the next level at which they do.
        pub instead: Option<String>,
        pub fields: Vec<Field>,
        /// Why it cannot be sent, if no field is to blame.
        pub problem: Option<String>,
        /// What to change too, so that it can be sent.
        pub offer: Option<Offer>,
        /// The forms of what is changed too.
        pub also: Vec<Form>,
        /// What the reader should know beforehand, such as the backlog against its quota.
        pub context: Vec<String>,
        /// `None` if the change cannot be sent.
        pub plan: Option<Plan>,
    }

    pub struct Offer {
        /// A clause that begins with its verb.
        pub summary: String,
        /// Names and texts, for `PolicyChange::add`.
        pub additions: Vec<(String, String)>,
    }

    pub struct Form {
        pub key: String,
        pub title: String,
        /// What the level holds now, in words.
        pub stored: String,
        /// Empty if the value is given whole.
        pub fields: Vec<Field>,
    }

    pub struct Field {
        pub key: String,
        pub label: String,
        pub input: Input,
        /// Its text before anything was typed.
        pub start: String,
        pub example: String,
        pub words: Vec<String>,
        pub problem: Option<String>,
    }

    pub struct Plan {
        /// Whether the level holds this value already.
        pub unchanged: bool,
        pub summary: String,
        /// The writes in their order, if one plain write does not do it.
        pub steps: Vec<String>,
        pub warnings: Vec<String>,
        /// Whether a warning tells of harm, or of no way back.
        pub grave: bool,
        /// What it can delete.
        pub stake: Option<String>,
        /// What it can delete from topics that the impact has not covered.
        pub unchecked_stake: Option<String>,
        /// To be typed if something is at stake.
        pub name: String,
        pub command: Option<String>,
        pub command_note: Option<String>,
        /// The impact of a change to one topic. Other changes have theirs read in batches.
        pub own: Option<Affected>,
    }

    #[derive(Copy)]
    pub enum Impact {
        Changes,
        Shielded,
        Unread,
        Same,
    }

    pub struct Affected {
        pub topic: TopicName,
        pub fate: Impact,
        pub from: String,
        /// For a topic that was not read, what it gets unless it has a value of its own.
        pub to: String,
        pub why: Option<String>,
        pub stake: Option<String>,
        /// What it stops, though it deletes nothing.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub warning: Option<String>,
    }

    #[derive(Copy)]
    pub enum Ending {
        Saved,
        /// Pulsar accepted the write, but does not show it yet.
        NotVisible,
        Unchanged,
        /// The write's answer was lost, and Pulsar does not show it.
        Unknown,
    }

    pub struct Receipt {
        pub ending: Ending,
        pub message: String,
        /// What the level holds now, as in a preview.
        pub shown: String,
        /// The JSON that puts the former value back.
        pub undo: Option<String>,
        /// The same for each policy that was changed too, by its key.
        pub undo_also: Vec<(String, String)>,
        /// What the change has not done, though a user would expect it.
        pub caveat: Option<String>,
        /// Whether subscriptions are to be marked now.
        pub marks: bool,
    }
}

impl Impact {
    pub const ALL: [Self; 4] = [Self::Changes, Self::Shielded, Self::Unread, Self::Same];

    pub fn label(self) -> &'static str {
        match self {
            Self::Changes => "changes",
            Self::Shielded => "shielded",
            Self::Unread => "not read",
            Self::Same => "stays",
        }
    }
}

/// What is said of the first topic of which anything is.
fn of_topics(affected: &[Affected], said: fn(&Affected) -> Option<&String>) -> Option<String> {
    let mut all = affected.iter().filter_map(|row| Some((row.topic.local_name(), said(row)?)));
    let (name, words) = all.next()?;
    Some(match all.next() {
        None => format!("{name}: {words}"),
        Some(_) => format!("{name}: {words} The same holds for other topics."),
    })
}

impl Plan {
    /// What is at stake, given the impact as far as it has been read.
    pub fn at_stake(&self, affected: &[Affected], complete: bool) -> Option<String> {
        self.stake
            .clone()
            .or_else(|| of_topics(affected, |row| row.stake.as_ref()))
            .or_else(|| self.unchecked_stake.clone().filter(|_| !complete))
    }

    /// Its own warnings, and those of the topics below it as far as they have been read.
    pub fn warnings_with(&self, affected: &[Affected]) -> Vec<String> {
        let below = of_topics(affected, |row| row.warning.as_ref()).filter(|_| self.own.is_none());
        self.warnings.iter().cloned().chain(below).collect()
    }
}
