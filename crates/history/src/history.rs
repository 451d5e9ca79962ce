//! Writes and reads rows, within their limits. When the file fails, memory takes over until it works again.

use crate::series::Trends;
use crate::store::{Kind, Memory, Row, Store};
use crate::{Event, HOUR, Subject, What};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pulsarscope_client::transport::lock;
use pulsarscope_core::internal::snapshot::PastRows;
use pulsarscope_core::internal::units::size;
use std::ops::Range;
use std::sync::Mutex;

/// Of the rows, in a file and in a snapshot.
pub const VERSION: u32 = 1;
const MEMORY_LIMIT: u64 = 32 << 20;
/// No row is larger, unpacked.
const ROW_LIMIT: usize = 64 << 20;

#[derive(Default)]
pub struct History {
    /// With its limit in bytes.
    file: Option<(Box<dyn Store>, u64)>,
    memory: Memory,
    state: Mutex<State>,
    pub(crate) trends: Mutex<Trends>,
}

#[derive(Default)]
struct State {
    problem: Option<String>,
    failures: u64,
    tidied_at: u64,
}

pub(crate) fn deflate(bytes: &[u8]) -> Vec<u8> {
    miniz_oxide::deflate::compress_to_vec(bytes, 2)
}

pub(crate) fn inflate(bytes: &[u8]) -> Option<Vec<u8>> {
    miniz_oxide::inflate::decompress_to_vec_with_limit(bytes, ROW_LIMIT).ok()
}

/// Drops the oldest rows until the rest fits.
fn shrink(store: &dyn Store, limit: u64) -> Result<(), String> {
    while store.bytes() > limit {
        let firsts = Kind::lifetimes().map(|(kind, _)| store.oldest(kind));
        let firsts = firsts.collect::<Result<Vec<_>, _>>()?;
        let Some(first) = firsts.into_iter().flatten().min() else { break };
        let until = first.saturating_add(HOUR / 6);
        store.remove(&Vec::from_iter(Kind::lifetimes().map(|(kind, _)| (kind, until))))?;
    }
    Ok(())
}

impl History {
    pub fn in_file(file: Box<dyn Store>, limit: u64) -> Self {
        Self { file: Some((file, limit)), ..Self::default() }
    }

    pub fn has_file(&self) -> bool {
        self.file.is_some()
    }

    /// Why the file is not being written.
    pub fn problem(&self) -> Option<String> {
        lock(&self.state).problem.clone()
    }

    /// How often it could not be.
    pub fn failures(&self) -> u64 {
        lock(&self.state).failures
    }

    pub fn bytes(&self) -> u64 {
        self.stores().map(|store| store.bytes()).sum()
    }

    /// Of what is in memory alone, as the demo's is.
    pub fn forget(&self) {
        self.memory.take();
        *lock(&self.trends) = Trends::default();
    }

    /// The one with the later rows first.
    fn stores(&self) -> impl Iterator<Item = &dyn Store> {
        let file = self.file.iter().map(|(file, _)| &**file);
        [&self.memory as &dyn Store].into_iter().chain(file)
    }

    pub(crate) fn add(&self, mut rows: Vec<Row>, now: u64) {
        if let Some((file, limit)) = &self.file {
            rows.extend(self.memory.take());
            let loss =
                file.take_loss().map(|why| Event::new(now, Subject::Cluster, What::Lost { why }));
            rows.extend(crate::event::rows(loss.as_slice()));
            // A tenth is left for the rows to come, and for the file's own journal.
            let written = shrink(&**file, limit / 10 * 9).and_then(|()| file.add(&rows));
            let mut state = lock(&self.state);
            state.failures += u64::from(written.is_err());
            state.problem = written.err();
            if state.problem.is_none() {
                return;
            }
        }
        // Memory cannot fail.
        let _ = self.memory.add(&rows).and_then(|()| shrink(&self.memory, MEMORY_LIMIT));
    }

    /// What cannot be removed now is removed later.
    pub(crate) fn remove(&self, before: &[(Kind, u64)]) {
        self.stores().for_each(|store| drop(store.remove(before)));
    }

    pub(crate) fn remove_in_memory(&self, before: &[(Kind, u64)]) {
        drop(self.memory.remove(before));
    }

    pub(crate) fn tidy(&self, now: u64) {
        let last = lock(&self.state).tidied_at;
        if now / HOUR != last / HOUR {
            lock(&self.state).tidied_at = now;
            let ends = Kind::lifetimes().map(|(kind, kept)| (kind, now.saturating_sub(kept)));
            self.remove(&Vec::from_iter(ends));
        }
    }

    /// The latest first, until `visit` says no. It says whether all could be read.
    pub(crate) fn read(
        &self,
        kind: Kind,
        times: Range<u64>,
        mut visit: impl FnMut(u64, &[u8]) -> bool,
    ) -> bool {
        let mut goes_on = true;
        for store in self.stores() {
            let mut each = |at: u64, data: &[u8]| {
                goes_on = visit(at, data);
                goes_on
            };
            if let Err(problem) = store.read(kind, times.clone(), &mut each) {
                lock(&self.state).problem = Some(problem);
                return false;
            }
            if !goes_on {
                break;
            }
        }
        true
    }

    pub(crate) fn latest(&self, kind: Kind, until: u64) -> Option<(u64, Vec<u8>)> {
        let mut found = None;
        self.read(kind, 0..until.saturating_add(1), |at, data| {
            found = Some((at, data.to_vec()));
            false
        });
        found
    }

    pub(crate) fn oldest(&self, kind: Kind) -> Option<u64> {
        self.stores().filter_map(|store| store.oldest(kind).ok()?).min()
    }

    /// For a snapshot. The error says why they are too many.
    pub fn rows(&self, times: Range<u64>, limit: usize) -> Result<PastRows, String> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for (kind, _) in Kind::lifetimes() {
            let is_whole = self.read(kind, times.clone(), |at, data| {
                bytes += data.len();
                rows.push((kind.0, at, BASE64_STANDARD.encode(data)));
                bytes <= limit
            });
            if bytes > limit {
                return Err(format!(
                    "that much history is over {}; choose less",
                    size(limit as f64)
                ));
            } else if !is_whole {
                return Err(self.problem().unwrap_or_default());
            }
        }
        Ok(PastRows { version: VERSION, rows })
    }

    /// That of a snapshot.
    pub fn of_rows(past: &PastRows) -> Self {
        let history = Self::default();
        let row = |(kind, at, data): &(u16, u64, String)| {
            Some(Row { kind: Kind(*kind), at: *at, data: BASE64_STANDARD.decode(data).ok()? })
        };
        lock(&history.state).problem = match past.rows.iter().map(row).collect::<Option<Vec<_>>>() {
            _ if past.version != VERSION => Some(format!(
                "the snapshot's history is of format version {}, and this release reads version {VERSION}",
                past.version
            )),
            Some(rows) => history.memory.add(&rows).err(),
            None => Some("the snapshot's history is damaged".to_owned()),
        };
        history
    }
}
