//! What holds a topic's bytes. Pulsar deletes only whole closed ledgers, the oldest first, once every
//! cursor has passed them and retention lets them go.

use super::stats::Position;
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default)]
pub struct Ledger {
    pub id: i64,
    pub entries: i64,
    pub bytes: u64,
    /// In milliseconds since the Unix epoch.
    pub closed_at: u64,
    pub is_offloaded: bool,
}

/// One partition that is loaded.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    /// The oldest first.
    pub closed: Vec<Ledger>,
    pub open: Ledger,
    /// The durable ones, each with the last entry that it has acknowledged.
    pub cursors: Vec<(String, Position)>,
}

/// As Pulsar's policy has them: -1 is no limit, and 0 keeps nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retention {
    pub minutes: i64,
    pub mebibytes: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holder {
    Subscription,
    Replication,
    Compaction,
    Deduplication,
    Retention,
    OpenLedger,
    NotLoaded,
}

/// Several can hold the same bytes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Holding {
    pub kind: Holder,
    pub name: String,
    pub bytes: u64,
    /// What Pulsar's next trim would delete without this holder.
    pub frees_soon: u64,
    /// What it alone holds besides. That goes once its ledger closes, or retention ends.
    pub frees_later: u64,
}

/// The name of what retention no longer holds, and Pulsar has yet to delete.
pub const EXPIRED: &str = "expired";

impl Retention {
    fn keeps_something(self) -> bool {
        self.minutes != 0 && self.mebibytes != 0
    }

    fn is_forever(self) -> bool {
        self.minutes < 0 && self.mebibytes < 0
    }

    /// `left` is what the partition would hold without the ledger.
    fn lets_go(self, ledger: &Ledger, left: u64, now: u64) -> bool {
        let limit =
            |amount: i64, unit: u64| u64::try_from(amount).ok().map(|own| own.saturating_mul(unit));
        let is_over = limit(self.mebibytes, 1 << 20).is_some_and(|bytes| left >= bytes);
        is_over
            || limit(self.minutes, 60_000)
                .is_some_and(|age| now.saturating_sub(ledger.closed_at) >= age)
    }
}

impl Stored {
    pub fn bytes(&self) -> u64 {
        self.closed.iter().fold(self.open.bytes, |sum, ledger| sum.saturating_add(ledger.bytes))
    }

    /// The closed ledgers that a cursor has left behind. Without a cursor, all.
    fn passed(&self, mark: Option<Position>) -> impl Iterator<Item = &Ledger> {
        let end = |ledger: &Ledger| Position { ledger: ledger.id, entry: ledger.entries - 1 };
        self.closed.iter().take_while(move |ledger| mark.is_none_or(|mark| mark >= end(ledger)))
    }

    /// The part of the open ledger that a cursor has left behind, by its share of the entries.
    fn passed_of_open(&self, mark: Option<Position>) -> u64 {
        let entries = match mark {
            Some(mark) if mark.ledger < self.open.id => 0,
            Some(mark) if mark.ledger == self.open.id => {
                mark.entry.saturating_add(1).clamp(0, self.open.entries.max(0))
            }
            _ => self.open.entries,
        };
        (self.open.bytes as f64 * entries as f64 / self.open.entries.max(1) as f64) as u64
    }

    fn held_by(&self, mark: Option<Position>) -> u64 {
        let closed: u64 = self.passed(mark).map(|ledger| ledger.bytes).sum();
        self.bytes().saturating_sub(closed).saturating_sub(self.passed_of_open(mark))
    }

    /// What the next trim deletes, if `mark` is the slowest cursor's.
    fn trimmed(&self, mark: Option<Position>, retention: Retention, now: u64) -> u64 {
        let (all, mut gone) = (self.bytes(), 0_u64);
        for ledger in self.passed(mark) {
            if !retention.lets_go(ledger, all.saturating_sub(gone + ledger.bytes), now) {
                break;
            }
            gone += ledger.bytes;
        }
        gone
    }

    /// Those that hold something, in no order.
    pub fn holdings(&self, retention: Retention, now: u64) -> Vec<Holding> {
        let slowest = self.cursors.iter().map(|(_, mark)| *mark).min();
        let expired = self.trimmed(slowest, retention, now);
        let of_cursor = |(name, mark): &(String, Position)| {
            let others =
                self.cursors.iter().filter(|(other, _)| other != name).map(|own| own.1).min();
            let bytes = self.held_by(Some(*mark));
            let frees_soon = self.trimmed(others, retention, now).saturating_sub(expired);
            let alone = bytes.saturating_sub(self.held_by(others));
            let frees_later =
                if retention.is_forever() { 0 } else { alone.saturating_sub(frees_soon) };
            let (kind, name) = holder_of(name);
            Holding { kind, name: name.to_owned(), bytes, frees_soon, frees_later }
        };
        let holding = |kind, name: &str, frees_soon: u64, frees_later: u64| Holding {
            kind,
            name: name.to_owned(),
            bytes: frees_soon + frees_later,
            frees_soon,
            frees_later,
        };
        let kept = self.passed(slowest).map(|ledger| ledger.bytes).sum::<u64>() - expired;
        let open = self.passed_of_open(slowest);
        let mut all = Vec::from_iter(self.cursors.iter().map(of_cursor));
        all.push(holding(Holder::Retention, EXPIRED, expired, 0));
        all.push(match retention.keeps_something() {
            true => holding(Holder::Retention, "", kept, open),
            false => holding(Holder::OpenLedger, "", 0, open),
        });
        all.retain(|own| own.bytes > 0);
        all
    }
}

fn holder_of(cursor: &str) -> (Holder, &str) {
    let remote =
        ["pulsar.repl.", "pulsar.repl-"].iter().find_map(|start| cursor.strip_prefix(start));
    match (cursor, remote) {
        (_, Some(cluster)) => (Holder::Replication, cluster),
        ("__compaction", _) => (Holder::Compaction, cursor),
        ("pulsar.dedup", _) => (Holder::Deduplication, cursor),
        _ => (Holder::Subscription, cursor),
    }
}

/// Adds those of several partitions up, the largest first.
pub fn summed(all: impl IntoIterator<Item = Holding>) -> Vec<Holding> {
    let mut sums = std::collections::BTreeMap::<(Holder, String), Holding>::new();
    for own in all {
        let none = || Holding { bytes: 0, frees_soon: 0, frees_later: 0, ..own.clone() };
        let sum = sums.entry((own.kind, own.name.clone())).or_insert_with(none);
        sum.bytes += own.bytes;
        sum.frees_soon += own.frees_soon;
        sum.frees_later += own.frees_later;
    }
    let mut sums = Vec::from_iter(sums.into_values());
    sums.sort_by_key(|own| std::cmp::Reverse(own.bytes));
    sums
}

impl Holding {
    /// Such as "the subscription audit".
    pub fn holder(&self) -> String {
        match (self.kind, self.name.as_str()) {
            (Holder::Subscription, name) => format!("the subscription {name}"),
            (Holder::Replication, name) => format!("replication to {name}"),
            (Holder::Compaction, _) => "compaction".to_owned(),
            (Holder::Deduplication, _) => "deduplication".to_owned(),
            (Holder::Retention, EXPIRED) => "nothing any more".to_owned(),
            (Holder::Retention, _) => "retention".to_owned(),
            (Holder::OpenLedger, _) => "the open ledger".to_owned(),
            (Holder::NotLoaded, _) => "not known, as it is not loaded".to_owned(),
        }
    }

    /// What would free its bytes, how many and when, as sentences.
    pub fn remedy(&self) -> String {
        let size = |bytes: u64| super::units::size(bytes as f64);
        let action = match (self.kind, self.name.as_str()) {
            (Holder::Subscription, _) => "Clearing or deleting it",
            (Holder::Replication, _) => "Letting it catch up",
            (Holder::Compaction, _) => "Compacting the topic",
            (Holder::Deduplication, _) => "Its next snapshot",
            (Holder::Retention, EXPIRED) => {
                return "Pulsar deletes this at its next trim.".to_owned();
            }
            (Holder::Retention, _) => "Keeping nothing",
            (Holder::OpenLedger, _) => {
                return "It goes once the ledger closes, by default within 4 hours.".to_owned();
            }
            (Holder::NotLoaded, _) => {
                return "Nothing expires or is deleted until the topic is loaded.".to_owned();
            }
        };
        let later = "as ledgers close and retention ends";
        match (self.frees_soon, self.frees_later) {
            (0, 0) => format!("{action} frees nothing, since others hold the same bytes."),
            (soon, 0) => format!("{action} frees {} at the next trim.", size(soon)),
            (0, rest) => format!("{action} frees {}, {later}.", size(rest)),
            (soon, rest) => format!(
                "{action} frees {} at the next trim, and {} {later}.",
                size(soon),
                size(rest)
            ),
        }
    }
}
