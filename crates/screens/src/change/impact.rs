//! A topic below the changed level, as a row of the impact.

use crate::parts::topic_cell;
use crate::scans::Scanned;
use pulsarscope_engine::change::views::{Affected, Impact};
use pulsarscope_protocol::screen::{Cell, Row, Tag};

impl Scanned for Affected {
    const KINDS: &[(&str, &str)] = &[
        ("", "Would change"),
        ("shielded", "Have their own"),
        ("unread", "Not read"),
        ("same", "Unchanged"),
    ];

    fn kind(&self) -> usize {
        self.fate as usize
    }

    fn is_news(&self, kept: &[Self]) -> bool {
        (self.stake.is_some() && kept.iter().all(|row| row.stake.is_none()))
            || (self.warning.is_some() && kept.iter().all(|row| row.warning.is_none()))
    }

    fn row(&self) -> Row {
        let (from, to, why) = match (self.fate, self.why.as_deref().unwrap_or_default()) {
            (Impact::Unread, why) => (
                format!("{} ?", self.from),
                format!("{} ?", self.to),
                format!("Not read, since {why}."),
            ),
            (Impact::Shielded, why) => {
                (self.from.clone(), "the same".to_owned(), format!("Decided by {why}."))
            }
            _ => (self.from.clone(), self.to.clone(), String::new()),
        };
        let stake = self.stake.iter().map(|_| Tag::new("data at stake", "danger flagged"));
        let stopped = self.warning.iter().map(|_| Tag::new("stops producers", "warning flagged"));
        let remark =
            Cell { tags: stake.chain(stopped).collect(), ..Cell::plain(why, "quiet prose") };
        Row {
            key: self.topic.to_string(),
            cells: vec![
                topic_cell(&self.topic),
                Cell::plain(from, ""),
                Cell::plain(to, ""),
                remark,
            ],
        }
    }
}
