//! The cells of a table, and the small labels in them.

use crate::jobs::{StepResult, StepState};
use crate::views::{BrokerName, Loaded};
use pulsarscope_core::internal::load::{Load, Metric};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::units::count;
use pulsarscope_core::policy::Source;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub title: String,
    pub is_figure: bool,
    /// The value of the parameter `sort` that orders by it.
    pub sort: Option<String>,
    /// What its title means, if that is one of Pulsar's terms.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub meaning: String,
}

impl Column {
    pub fn plain(title: &str) -> Self {
        Self { title: title.to_owned(), ..Self::default() }
    }

    pub fn figure(title: &str) -> Self {
        Self { is_figure: true, ..Self::plain(title) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cell {
    /// Quiet text before the main text.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub href: Option<String>,
    pub class: String,
    /// Whether a long text may take two lines.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wraps: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Tag>,
    /// The last hour as an SVG path, in a box of 20 by 10.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub trend: String,
    /// The figure before it was rounded, to sort and export by.
    #[serde(skip)]
    pub exact: Option<f64>,
    /// What an export has in place of a shortened name and its tags.
    #[serde(skip)]
    pub full_name: Option<String>,
}

impl Cell {
    pub fn plain(text: impl Into<String>, class: &str) -> Self {
        Self { text: text.into(), class: class.to_owned(), ..Self::default() }
    }

    pub fn wrapped(text: impl Into<String>, class: &str) -> Self {
        Self { wraps: true, ..Self::plain(text, class) }
    }

    pub fn link(text: impl Into<String>, href: String) -> Self {
        Self { href: Some(href), ..Self::plain(text, "name") }
    }

    pub fn tags(tags: Vec<Tag>) -> Self {
        Self { tags, ..Self::default() }
    }

    /// A dash for what is not known, which is not zero.
    pub fn figure(text: Option<String>) -> Self {
        text.map_or_else(|| Self::plain("—", "figure quiet"), |text| Self::plain(text, "figure"))
    }

    pub fn metric(metric: Metric, load: Option<Load>) -> Self {
        Self {
            exact: load.map(|load| metric.of(&load)),
            ..Self::figure(load.map(|load| metric.show(&load)))
        }
    }

    pub fn measure(exact: Option<f64>, show: fn(f64) -> String) -> Self {
        Self { exact, ..Self::figure(exact.map(show)) }
    }

    pub fn count(number: impl Into<i128>) -> Self {
        let number = number.into();
        Self { exact: Some(number as f64), ..Self::figure(Some(count(number))) }
    }

    pub fn loaded(loaded: Loaded) -> Self {
        match loaded {
            Loaded::Yes => Self::plain("loaded", ""),
            Loaded::Partly => Self::plain("partly loaded", ""),
            Loaded::No => Self::plain("not loaded", "quiet"),
            Loaded::Unreported => Self::plain("not in last report", "quiet"),
            Loaded::Unknown => Self::plain("unknown", "quiet"),
            Loaded::Missing => Self::tags(vec![Tag::new("missing", "warning")]),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub key: String,
    pub cells: Vec<Cell>,
}

/// Colour-blind-safe palettes end here; further brokers repeat them, and are told apart by number.
const BROKER_COLOURS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tag {
    pub text: String,
    pub class: String,
}

pub fn colour_class(broker: &BrokerName) -> String {
    format!("hue-{}", broker.slot % BROKER_COLOURS)
}

impl Tag {
    pub fn new(text: impl Into<String>, kind: &str) -> Self {
        Self { text: text.into(), class: format!("tag {kind}") }
    }

    pub fn broker(broker: &BrokerName) -> Self {
        Self { text: broker.label.clone(), class: format!("broker {}", colour_class(broker)) }
    }

    pub fn mark(broker: &BrokerName) -> Self {
        Self { text: broker.mark.to_string(), class: format!("mark {}", colour_class(broker)) }
    }

    pub fn state(state: BundleState) -> Self {
        Self::new(state.key(), &format!("state-{}", state.key()))
    }

    pub fn step(state: &StepState) -> Self {
        match state {
            StepState::Waiting => Self::new("waiting", ""),
            StepState::Sending => Self::new("running", "from-topic-local"),
            StepState::Checking(_) => Self::new("checking", "from-topic-local"),
            StepState::Ended(result) => Self::new(
                result.key(),
                match result {
                    StepResult::Verified(_) => "good",
                    StepResult::Unchanged(_) | StepResult::Skipped => "",
                    StepResult::Unverified(_) | StepResult::Unknown(_) | StepResult::Omitted(_) => {
                        "warning"
                    }
                    StepResult::Failed(_) => "danger",
                },
            ),
        }
    }

    pub fn source(source: Source) -> Self {
        Self::new(source.label(), &format!("from-{}", source.key()))
    }
}
