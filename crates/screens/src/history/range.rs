//! The range of time that a page shows, and the ways to choose another.

use crate::context::ScreenContext;
use crate::parts::{link, navigation, sentence, text};
use pulsarscope_history::{DAY, HOUR};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Field, Input, Layout, LinkStyle, TextStyle};
use std::ops::Range;

const CHOICES: [(&str, &str, u64); 5] = [
    ("1 h", "1h ago", HOUR),
    ("6 h", "6h ago", 6 * HOUR),
    ("24 h", "24h ago", DAY),
    ("7 d", "7d ago", 7 * DAY),
    ("30 d", "30d ago", 30 * DAY),
];

pub struct Chosen {
    pub times: Range<u64>,
    usual: u64,
    /// What is wrong with one of the view's parameters, in which case `times` are the usual ones.
    pub problem: Option<(Param<'static>, String)>,
}

pub fn time_field(param: Param<'_>, label: &str, example: &str, problem: Option<&str>) -> Block {
    Block::Field(Field {
        // So that clearing it keeps the parameter, and with that the field.
        start: if param == Param::At { "now" } else { "" }.to_owned(),
        parameter: param.name(),
        label: label.to_owned(),
        input: Input::Time,
        example: example.to_owned(),
        problem: Vec::from_iter(problem.map(|why| text(sentence(why), TextStyle::Plain))),
        ..Field::default()
    })
}

impl Chosen {
    pub fn of(cx: &ScreenContext<'_>, usual: u64) -> Self {
        let (chosen, now) = (cx.guard.times(&cx.view, usual), cx.guard.present());
        let times = chosen.clone().unwrap_or(now.saturating_sub(usual)..now + 1);
        Self { times, usual, problem: chosen.err() }
    }

    /// The usual ranges, and a way out of any other.
    pub fn switcher(&self, cx: &ScreenContext<'_>) -> Vec<Block> {
        let with = |from| cx.with(&[(Param::From, from), (Param::Until, ""), (Param::Offset, "")]);
        let choices = CHOICES
            .map(|(label, from, span)| (label, if span == self.usual { "" } else { from }, from));
        let is_current = |(_, linked, from): &(&str, &str, &str)| {
            [*linked, *from].contains(&cx.text(Param::From)) && cx.text(Param::Until).is_empty()
        };
        let choice = |own: &(&str, &'static str, &str)| Block::Link {
            text: own.0.to_owned(),
            href: with(own.1),
            style: LinkStyle::Plain,
            current: is_current(own),
        };
        let other = (!choices.iter().any(is_current) && self.problem.is_none()).then(|| {
            let (zone, Range { start, end }) = (cx.zone(), self.times.clone());
            let words = format!(
                "{} to {}",
                zone.show_beside(start, cx.now()),
                zone.show_beside(end, start)
            );
            link(words, with(""), LinkStyle::Dismiss)
        });
        [navigation(Layout::Segments, "Range", choices.iter().map(choice).collect())]
            .into_iter()
            .chain(other)
            .collect()
    }

    pub fn fields(&self) -> [Block; 2] {
        [(Param::From, "From", "24h ago"), (Param::Until, "Until", "now")].map(
            |(param, label, example)| {
                let problem = self.problem.as_ref().filter(|(own, _)| *own == param);
                time_field(param, label, example, problem.map(|(_, why)| why.as_str()))
            },
        )
    }
}
