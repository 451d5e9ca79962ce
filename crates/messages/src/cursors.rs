//! Which entries a subscription has acknowledged.

use pulsarscope_core::internal::stats::{CursorStats, Position};

#[derive(Clone, Debug)]
pub struct Acknowledged {
    /// Everything up to here is.
    pub mark: Position,
    /// Beyond the mark: those after the first of a pair, up to its second. In order.
    ranges: Vec<(Position, Position)>,
}

impl Acknowledged {
    pub fn of(cursor: &CursorStats) -> Option<Self> {
        let position = |text: &str| Position::parse(Some(&text.to_owned()));
        let range = |text: &str| {
            let (after, through) = text.trim_matches(['[', ']', '(', ' ']).split_once("..")?;
            position(after).zip(position(through))
        };
        let mut ranges =
            Vec::from_iter(cursor.individually_deleted_messages.split(',').filter_map(range));
        ranges.sort();
        Some(Self { mark: Position::parse(cursor.mark_delete_position.as_ref())?, ranges })
    }

    pub fn has(&self, entry: Position) -> bool {
        let next = self.ranges.partition_point(|(_, through)| *through < entry);
        entry <= self.mark || self.ranges.get(next).is_some_and(|(after, _)| *after < entry)
    }
}

/// Where a subscription stands on one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Acknowledged,
    /// It has not been sent to a consumer.
    Waiting,
    /// The subscription has read past it, and it is not acknowledged.
    Outstanding,
    /// Pulsar does not show what is acknowledged within a batch.
    NotKnown,
}

impl Standing {
    pub fn of(cursor: &CursorStats, entry: Position, batch_size: usize) -> Self {
        let Some(acknowledged) = Acknowledged::of(cursor) else { return Self::NotKnown };
        let is_read = Position::parse(cursor.read_position.as_ref()) > Some(entry);
        match (acknowledged.has(entry), is_read) {
            (true, _) => Self::Acknowledged,
            (_, true) if batch_size > 1 => Self::NotKnown,
            (_, true) => Self::Outstanding,
            (_, false) => Self::Waiting,
        }
    }
}
