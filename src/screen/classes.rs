//! The style sheet's classes for each kind of block.

use pulsarscope_protocol::screen::{ButtonStyle, Layout, LinkStyle, TextStyle};

pub fn of_text(style: TextStyle) -> &'static str {
    match style {
        TextStyle::Plain => "",
        TextStyle::Quiet => "quiet",
        TextStyle::Lead => "quiet grow",
        TextStyle::Trailing => "quiet grow end",
        TextStyle::Spacer => "grow",
        TextStyle::Hint => "hint",
        TextStyle::Sentence => "sentence",
        TextStyle::Headline => "headline",
        TextStyle::AllWell => "all-well",
        TextStyle::Loading => "skeleton",
        TextStyle::Empty => "empty",
        TextStyle::Big => "big",
        TextStyle::Caption => "quiet small",
        TextStyle::Tally => "quiet grow end tally",
        TextStyle::FieldHint => "quiet field-hint",
        TextStyle::ZoneHint => "quiet zone-hint",
        TextStyle::Stored => "stored",
        TextStyle::Command => "command",
        TextStyle::Added => "added",
        TextStyle::Removed => "removed",
        TextStyle::Subject => "quiet",
        TextStyle::Since => "quiet since",
    }
}

pub fn of_link(style: LinkStyle) -> &'static str {
    match style {
        LinkStyle::Plain => "",
        LinkStyle::Name => "name",
        LinkStyle::Headline => "headline",
        LinkStyle::Button => "button",
        LinkStyle::Primary => "button primary",
        LinkStyle::Dismiss => "button dismiss",
        LinkStyle::Choice => "button choice",
        LinkStyle::Opener => "disclosure",
        LinkStyle::Outside => "outside",
    }
}

pub fn of_button(style: ButtonStyle) -> &'static str {
    match style {
        ButtonStyle::Plain => "",
        ButtonStyle::Primary => "primary",
        ButtonStyle::Danger => "primary danger",
    }
}

pub fn of_group(style: Layout) -> &'static str {
    match style {
        Layout::Stack => "stack",
        Layout::Halves => "halves",
        Layout::PageHead => "page-head",
        Layout::Toolbar => "toolbar",
        Layout::Actions => "actions",
        Layout::Pager => "pager",
        Layout::Card => "card stack",
        Layout::TableCard => "card flush",
        Layout::FieldRow => "field-row",
        Layout::Tree => "tree",
        Layout::Measure => "card measure",
        Layout::Measures => "measures",
        Layout::Times => "times",
        Layout::Story => "evidence events",
        Layout::BareList => "sheet",
        Layout::Excerpt => "excerpt",
        Layout::Code => "code",
        Layout::Facts => "facts",
        Layout::Findings => "findings",
        Layout::Finding => "finding",
        Layout::Line => "line",
        Layout::Evidence => "evidence",
        Layout::Stages => "stages",
        Layout::Stage => "card stage",
        Layout::Bars => "bars",
        Layout::Words => "words",
        Layout::Offer => "offer",
        Layout::Alternative => "option",
        Layout::Present => "present",
        Layout::Trail => "trail steps-up",
        Layout::Segments => "segments",
        Layout::Tabs => "tabs",
        Layout::Flow => "flow",
        Layout::Branches => "branches",
        Layout::Menu => "menu",
        Layout::Node => "node",
        Layout::CurrentNode => "node current",
    }
}
