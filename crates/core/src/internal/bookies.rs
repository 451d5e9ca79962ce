//! Whether the bookies can give the quorums in use, and whether one of them can be spared.

use super::policy::number;
use super::units::{count, plural};
use serde_json::Value;
use std::collections::BTreeSet;

/// BookKeeper's own warning level; at 95% a bookie turns read-only.
pub const DISK_WARNING: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BookieState {
    Writable,
    ReadOnly,
    Gone,
    /// Pulsar lists every bookie that ever joined, and only BookKeeper knows which still run.
    Unknown,
}

impl BookieState {
    pub fn key(self) -> &'static str {
        match self {
            Self::Writable => "writable",
            Self::ReadOnly => "read-only",
            Self::Gone => "gone",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bookie {
    pub id: String,
    pub state: BookieState,
    pub group: String,
    pub rack: String,
    pub host: String,
    pub disk: Option<Disk>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Disk {
    pub free: f64,
    pub total: f64,
}

impl Disk {
    pub fn used(self) -> f64 {
        1.0 - self.free / self.total
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bookies {
    pub all: Vec<Bookie>,
    /// `None` if no bookie's HTTP service told.
    pub under_replicated: Option<usize>,
    /// The racks that each write must reach, if the brokers insist on that.
    pub required_racks: Option<usize>,
    /// Why their states are not known, as a clause.
    pub unasked: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quorum {
    pub ensemble: usize,
    pub write: usize,
    pub ack: usize,
}

impl Quorum {
    /// From a value of the persistence policy.
    pub fn of(persistence: &Value) -> Option<Self> {
        let size =
            |field| usize::try_from(number(persistence, field)).ok().filter(|size| *size > 0);
        Some(Self {
            ensemble: size("bookkeeperEnsemble")?,
            write: size("bookkeeperWriteQuorum")?,
            ack: size("bookkeeperAckQuorum")?,
        })
    }
}

impl std::fmt::Display for Quorum {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, {}, {}", self.ensemble, self.write, self.ack)
    }
}

/// Whether a bookie can be taken down.
#[derive(Clone, Debug, PartialEq)]
pub struct Spare {
    /// `None` if that is not known.
    pub verdict: Option<bool>,
    /// A sentence, or nothing.
    pub why: String,
}

impl Bookies {
    pub fn count(&self, state: BookieState) -> usize {
        self.all.iter().filter(|bookie| bookie.state == state).count()
    }

    /// Those that take writes, or may.
    fn candidates(&self, without: Option<&str>) -> impl Iterator<Item = &Bookie> {
        self.all.iter().filter(move |bookie| {
            matches!(bookie.state, BookieState::Writable | BookieState::Unknown)
                && Some(bookie.id.as_str()) != without
        })
    }

    fn racks(&self, without: Option<&str>) -> usize {
        self.candidates(without).map(|bookie| &bookie.rack).collect::<BTreeSet<_>>().len()
    }

    /// Why no ledger can be made with a quorum, as a sentence. If the states are not known, `None`
    /// says only that enough bookies are registered.
    pub fn shortage(&self, quorum: Quorum, without: Option<&str>) -> Option<String> {
        let (bookies, racks) = (self.candidates(without).count(), self.racks(without));
        let are = match (without, &self.unasked) {
            (Some(_), _) => "would be left",
            (_, Some(_)) if bookies == 1 => "is registered",
            (_, Some(_)) => "are registered",
            _ if bookies == 1 => "is writable",
            _ => "are writable",
        };
        if bookies < quorum.ensemble {
            let (needed, have) = (plural(quorum.ensemble, "bookie"), count(bookies as u64));
            return Some(format!("The quorum {quorum} takes {needed}, and {have} {are}."));
        }
        let needed = self.required_racks?.min(quorum.write);
        (racks < needed).then(|| {
            let (needed, have) = (plural(needed, "rack"), plural(racks, "rack"));
            format!("The brokers insist on {needed} for the quorum {quorum}, and the bookies that {are} are in {have}.")
        })
    }

    pub fn can_spare(&self, bookie: &Bookie, in_use: &BTreeSet<Quorum>) -> Spare {
        let without = Some(bookie.id.as_str());
        let shortage = in_use.iter().rev().find_map(|quorum| self.shortage(*quorum, without));
        let shortage = shortage.filter(|_| bookie.state != BookieState::ReadOnly);
        let fewest_copies = in_use.iter().map(|quorum| quorum.write).min();
        let gone = self.count(BookieState::Gone);
        let (verdict, why) = match (shortage, fewest_copies, self.under_replicated) {
            _ if bookie.state == BookieState::Gone => (None, "It is down already.".to_owned()),
            (Some(why), ..) => (Some(false), why),
            (_, None, _) => (None, "No quorum in use could be read.".to_owned()),
            (_, Some(1), _) => (
                Some(false),
                "A write quorum of 1 is in use, so it may have the only copy of some messages."
                    .to_owned(),
            ),
            (.., Some(ledgers @ 1..)) => (
                Some(false),
                format!(
                    "Wait until the under-replicated ledgers, {} now, have their copies again.",
                    count(ledgers as u64)
                ),
            ),
            (_, Some(copies), _) if gone + 1 >= copies => (
                Some(false),
                format!(
                    "With {} down already, it may have the last copy of some messages.",
                    plural(gone, "bookie")
                ),
            ),
            _ if self.unasked.is_some() => (
                None,
                "Enough are registered, but it is not known how many of them run.".to_owned(),
            ),
            (.., None) => (None, "It is not known whether some ledgers lack copies.".to_owned()),
            _ if self.racks(None) > 1 && self.racks(without) == 1 => {
                (Some(true), "New ledgers would have all their copies in one rack.".to_owned())
            }
            _ => (Some(true), String::new()),
        };
        Spare { verdict, why }
    }
}

/// The bookies that a ledger's metadata names, as `internalStats` writes it.
pub fn in_metadata(metadata: &str) -> Vec<&str> {
    let ensembles = metadata.split_once("ensembles={").and_then(|(_, rest)| rest.split_once("]}"));
    let lists = ensembles.into_iter().flat_map(|(ensembles, _)| ensembles.split('[').skip(1));
    let ids = lists.flat_map(|list| list.split(']').next().unwrap_or_default().split(", "));
    ids.filter(|id| !id.is_empty()).collect::<BTreeSet<_>>().into_iter().collect()
}
