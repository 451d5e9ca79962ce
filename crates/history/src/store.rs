//! Where rows are kept. The gateway has a file for them; a page and a snapshot have only memory.

use crate::{DAY, HOUR};
use pulsarscope_client::transport::{Portable, lock};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

/// What a row holds. The numbers are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind(pub u16);

/// A time's series are spread over so many rows, so that a chart reads few bytes and a minute
/// writes few rows.
pub const SHARDS: u8 = 64;

impl Kind {
    pub(crate) const EVENTS: Self = Self(1);
    /// What the next reading is compared with. There is one such row.
    pub(crate) const LAST_SEEN: Self = Self(2);
    pub const MAPS: Self = Self(3);
    pub const OLD_MAPS: Self = Self(4);

    pub fn minutes(shard: u8) -> Self {
        Self(100 + u16::from(shard))
    }

    pub fn half_hours(shard: u8) -> Self {
        Self(200 + u16::from(shard))
    }

    /// Each kind that ages, with how long it is kept.
    pub(crate) fn lifetimes() -> impl Iterator<Item = (Self, u64)> {
        let (short, long) = (2 * DAY + HOUR, 30 * DAY + HOUR);
        let series = (0..SHARDS)
            .flat_map(move |own| [(Self::minutes(own), short), (Self::half_hours(own), long)]);
        [(Self::EVENTS, long), (Self::MAPS, short), (Self::OLD_MAPS, long)]
            .into_iter()
            .chain(series)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub kind: Kind,
    /// Milliseconds since the Unix epoch. Several rows can have the same.
    pub at: u64,
    pub data: Vec<u8>,
}

/// Each error is a clause that names the file.
pub trait Store: Portable {
    /// All of them, or none.
    fn add(&self, rows: &[Row]) -> Result<(), String>;

    /// Removes each kind's rows from before its time.
    fn remove(&self, before: &[(Kind, u64)]) -> Result<(), String>;

    /// The latest first, until `visit` says no.
    fn read(
        &self,
        kind: Kind,
        times: Range<u64>,
        visit: &mut dyn FnMut(u64, &[u8]) -> bool,
    ) -> Result<(), String>;

    fn oldest(&self, kind: Kind) -> Result<Option<u64>, String>;

    /// The room that its rows take.
    fn bytes(&self) -> u64;

    /// Why it has had to begin again, once.
    fn take_loss(&self) -> Option<String> {
        None
    }
}

/// What a row costs beside its data.
const ROW_BYTES: u64 = 100;

#[derive(Default)]
pub(crate) struct Memory(Mutex<Rows>);

#[derive(Default)]
struct Rows {
    /// By kind, time and order of arrival.
    all: BTreeMap<(Kind, u64, u64), Vec<u8>>,
    arrived: u64,
    bytes: u64,
}

impl Memory {
    pub fn take(&self) -> Vec<Row> {
        let rows = std::mem::take(&mut *lock(&self.0)).all.into_iter();
        rows.map(|((kind, at, _), data)| Row { kind, at, data }).collect()
    }
}

impl Store for Memory {
    fn add(&self, added: &[Row]) -> Result<(), String> {
        let rows = &mut *lock(&self.0);
        for row in added {
            rows.arrived += 1;
            rows.bytes += row.data.len() as u64 + ROW_BYTES;
            rows.all.insert((row.kind, row.at, rows.arrived), row.data.clone());
        }
        Ok(())
    }

    fn remove(&self, before: &[(Kind, u64)]) -> Result<(), String> {
        let rows = &mut *lock(&self.0);
        for (kind, at) in before {
            let old = rows.all.range((*kind, 0, 0)..(*kind, *at, 0)).map(|(key, _)| *key);
            for key in old.collect::<Vec<_>>() {
                rows.bytes -= rows.all.remove(&key).map_or(0, |data| data.len() as u64 + ROW_BYTES);
            }
        }
        Ok(())
    }

    fn read(
        &self,
        kind: Kind,
        times: Range<u64>,
        visit: &mut dyn FnMut(u64, &[u8]) -> bool,
    ) -> Result<(), String> {
        let (rows, end) = (lock(&self.0), times.end.max(times.start));
        let mut wanted = rows.all.range((kind, times.start, 0)..(kind, end, 0)).rev();
        wanted.all(|((_, at, _), data)| visit(*at, data));
        Ok(())
    }

    fn oldest(&self, kind: Kind) -> Result<Option<u64>, String> {
        let rows = lock(&self.0);
        Ok(rows.all.range((kind, 0, 0)..(kind, u64::MAX, 0)).next().map(|((_, at, _), _)| *at))
    }

    fn bytes(&self) -> u64 {
        lock(&self.0).bytes
    }
}
