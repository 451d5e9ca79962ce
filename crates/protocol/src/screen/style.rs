//! What a block is for. The app chooses how that looks.

use pulsarscope_core::internal::units::{count, percent, rate, size, throughput};
use serde::{Deserialize, Serialize};

crate::views! {
    #[derive(Copy)]
    pub enum TextStyle {
        Plain,
        Quiet,
        Lead,
        Trailing,
        Spacer,
        Hint,
        Sentence,
        Headline,
        AllWell,
        Loading,
        Empty,
        Big,
        Caption,
        Tally,
        FieldHint,
        ZoneHint,
        Stored,
        Command,
        Added,
        Removed,
        Subject,
        Since,
    }

    #[derive(Copy)]
    pub enum LinkStyle {
        Plain,
        Name,
        Headline,
        Button,
        Primary,
        Dismiss,
        Choice,
        /// It opens what is below it, and as `current` closes it.
        Opener,
        /// To another site.
        Outside,
    }

    #[derive(Copy)]
    pub enum ButtonStyle {
        Plain,
        Primary,
        Danger,
    }

    /// How a group arranges its blocks.
    #[derive(Copy)]
    pub enum Layout {
        Stack,
        Halves,
        PageHead,
        Toolbar,
        Actions,
        Pager,
        Card,
        TableCard,
        FieldRow,
        Tree,
        Measure,
        Measures,
        Times,
        Story,
        BareList,
        Excerpt,
        Code,
        Facts,
        Findings,
        Finding,
        Line,
        Evidence,
        Stages,
        Stage,
        Bars,
        Words,
        Offer,
        Alternative,
        Present,
        Trail,
        Segments,
        Tabs,
        /// What is in it follows from left to right, with arrows between.
        Flow,
        /// The branches of a flow, one below the other.
        Branches,
        Node,
        CurrentNode,
        /// Links behind one button, which has the group's label. A page has at most one.
        Menu,
    }

    /// That of a chart's values.
    #[derive(Copy)]
    pub enum Unit {
        Count,
        Bytes,
        MessagesPerSecond,
        BytesPerSecond,
        Percent,
    }
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Count => count(value.round() as u64),
            Self::BytesPerSecond => throughput(value),
            Self::Percent => percent(value / 100.0),
            Self::Bytes => size(value),
            Self::MessagesPerSecond => rate(value),
        }
    }
}
