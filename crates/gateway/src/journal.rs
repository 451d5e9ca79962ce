//! A gateway's file of sign-outs, and of all that it shares with other gateways.
//!
//! Each run of a gateway is an origin, which numbers its records. For each origin the file knows
//! the number through which it lacks nothing, so two gateways can tell what one owes the other.

use pulsarscope_client::transport::lock;
use pulsarscope_core::internal::text::hex;
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const VERSION: i64 = 1;
const LAYOUT: &str = "
    CREATE TABLE IF NOT EXISTS records (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        origin TEXT NOT NULL, number INTEGER NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL,
        time INTEGER NOT NULL, until INTEGER NOT NULL, body TEXT NOT NULL,
        UNIQUE (kind, key, origin));
    CREATE INDEX IF NOT EXISTS by_origin ON records (origin, number);
    CREATE INDEX IF NOT EXISTS by_time ON records (kind, time);
    CREATE INDEX IF NOT EXISTS by_end ON records (until);
    CREATE TABLE IF NOT EXISTS origins (
        origin TEXT PRIMARY KEY, through INTEGER NOT NULL, until INTEGER NOT NULL);";
const COLUMNS: &str = "number, kind, key, time, until, body";
const BATCH_RECORDS: usize = 1000;
const BATCH_BYTES: usize = 256 << 10;
/// Of older records, the lines of the audit log are only searched, and not recalled at the start.
const RECALLED: i64 = 20_000;

#[derive(Clone, Copy)]
pub enum Kind {
    /// Its body is a line of the audit log.
    Audit,
    SignOut,
    /// Its body is a cluster's name and its news.
    News,
}

impl Kind {
    fn key(self) -> &'static str {
        match self {
            Self::Audit => "audit",
            Self::SignOut => "sign-out",
            Self::News => "news",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    number: u64,
    /// One that this release does not know is still kept and passed on.
    kind: String,
    /// It takes the place of its origin's earlier one with the same kind and key.
    pub key: String,
    time: u64,
    pub until: u64,
    pub body: String,
}

/// All of an origin's records that are left with numbers past `after`, up to `through`.
#[derive(Serialize, Deserialize)]
pub struct Batch {
    origin: String,
    after: u64,
    pub through: u64,
    /// When the last of the origin's records runs out.
    until: u64,
    records: Vec<Record>,
}

/// A record with its place in this file.
pub struct Arrival {
    pub id: i64,
    pub origin: String,
    pub record: Record,
}

/// By origin, the number through which nothing is missing.
pub type Holdings = BTreeMap<String, u64>;

pub struct Journal {
    /// This run's name.
    pub(crate) origin: String,
    path: PathBuf,
    /// With the number of this run's last record.
    file: Mutex<(Connection, u64)>,
}

impl Record {
    /// `lasts` goes from when it happened until it is of no more use.
    pub fn new(kind: Kind, key: String, lasts: Range<u64>, body: String) -> Self {
        let kind = kind.key().to_owned();
        Self { number: 0, kind, key, time: lasts.start, until: lasts.end, body }
    }

    pub fn kind(&self) -> Option<Kind> {
        [Kind::Audit, Kind::SignOut, Kind::News].into_iter().find(|kind| kind.key() == self.kind)
    }

    fn of_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            number: row.get("number")?,
            kind: row.get("kind")?,
            key: row.get("key")?,
            time: row.get("time")?,
            until: row.get("until")?,
            body: row.get("body")?,
        })
    }
}

impl Arrival {
    fn of_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self { id: row.get("id")?, origin: row.get("origin")?, record: Record::of_row(row)? })
    }
}

fn connect(path: &Path) -> Result<Connection, Box<dyn std::error::Error>> {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)?;
    let connection = Connection::open(path)?;
    let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > VERSION {
        return Err(format!("its version is {version}, which needs a later pulsarscope").into());
    }
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")?;
    connection.execute_batch(LAYOUT)?;
    connection.pragma_update(None, "user_version", VERSION)?;
    Ok(connection)
}

/// After a gap the records are kept too, but the origin does not count as complete through them.
fn store(connection: &mut Connection, batch: &Batch) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let insert = format!(
        "INSERT OR REPLACE INTO records (origin, {COLUMNS}) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
         WHERE NOT EXISTS
            (SELECT 1 FROM records WHERE kind = ?3 AND key = ?4 AND origin = ?1 AND +number >= ?2)"
    );
    for Record { number, kind, key, time, until, body } in &batch.records {
        let values = params![batch.origin, number, kind, key, time, until, body];
        transaction.prepare_cached(&insert)?.execute(values)?;
    }
    transaction.execute("INSERT OR IGNORE INTO origins VALUES (?1, 0, 0)", [&batch.origin])?;
    transaction.execute(
        "UPDATE origins SET through = max(through, ?3), until = max(until, ?4)
         WHERE origin = ?1 AND through >= ?2",
        params![batch.origin, batch.after, batch.through, batch.until],
    )?;
    transaction.commit()
}

fn batch(connection: &Connection, origin: &str, after: u64) -> rusqlite::Result<Option<Batch>> {
    let held = "SELECT through, until FROM origins WHERE origin = ?1 AND through > ?2";
    let held = connection
        .prepare_cached(held)?
        .query_row(params![origin, after], |row| Ok((row.get(0)?, row.get(1)?)));
    let Some((through, until)) = held.optional()? else { return Ok(None) };
    let mut batch = Batch { origin: origin.to_owned(), after, through, until, records: Vec::new() };
    let mut query = connection.prepare_cached(&format!(
        "SELECT {COLUMNS} FROM records WHERE origin = ?1 AND number > ?2 AND number <= ?3
         ORDER BY number"
    ))?;
    let mut bytes = 0;
    for record in query.query_map(params![origin, after, through], Record::of_row)? {
        let record = record?;
        if bytes > BATCH_BYTES || batch.records.len() == BATCH_RECORDS {
            batch.through = record.number - 1;
            break;
        }
        bytes += record.body.len();
        batch.records.push(record);
    }
    Ok(Some(batch))
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self, String> {
        let mut name = [0; 6];
        getrandom::fill(&mut name)
            .map_err(|error| format!("the system gives no random numbers: {error}"))?;
        let connection =
            connect(path).map_err(|error| format!("cannot use {}: {error}", path.display()))?;
        Ok(Self { origin: hex(&name), path: path.to_owned(), file: Mutex::new((connection, 0)) })
    }

    fn failure(&self, error: rusqlite::Error) -> String {
        format!("cannot use {}: {error}", self.path.display())
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, String> {
        work(&mut lock(&self.file).0).map_err(|error| self.failure(error))
    }

    /// A record of this run.
    pub(crate) fn add(&self, record: Record) -> Result<(), String> {
        let (connection, last) = &mut *lock(&self.file);
        let (origin, number, until) = (self.origin.clone(), *last + 1, record.until);
        // This file lacks none of its own run's.
        let records = vec![Record { number, ..record }];
        store(connection, &Batch { origin, after: 0, through: number, until, records })
            .map_err(|error| self.failure(error))
            .inspect_err(|problem| tracing::error!("{problem}"))?;
        *last = number;
        Ok(())
    }

    pub(crate) fn last_number(&self) -> u64 {
        lock(&self.file).1
    }

    pub(crate) fn accept(&self, batch: &Batch) -> Result<(), String> {
        self.with(|connection| store(connection, batch))
    }

    /// `None` if it has nothing past that number.
    pub(crate) fn batch(&self, origin: &str, after: u64) -> Result<Option<Batch>, String> {
        self.with(|connection| batch(connection, origin, after))
    }

    pub(crate) fn holdings(&self, now: u64) -> Result<Holdings, String> {
        self.with(|connection| {
            let query = "SELECT origin, through FROM origins WHERE until > ?1";
            let mut query = connection.prepare_cached(query)?;
            query.query_map([now], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        })
    }

    /// Some of the records that came after this one, in order. Another process may have stored them.
    pub(crate) fn arrivals(&self, after: i64) -> Result<Vec<Arrival>, String> {
        self.with(|connection| {
            let mut query = connection.prepare_cached(&format!(
                "SELECT id, origin, {COLUMNS} FROM records
                 WHERE id > ?1 AND (kind != ?2 OR id > (SELECT max(id) FROM records) - {RECALLED})
                 ORDER BY id LIMIT {BATCH_RECORDS}"
            ))?;
            query.query_map(params![after, Kind::Audit.key()], Arrival::of_row)?.collect()
        })
    }

    /// Of all origins, the last word on what a record is about.
    pub(crate) fn latest_like(&self, record: &Record) -> Result<Option<Arrival>, String> {
        self.with(|connection| {
            let mut query = connection.prepare_cached(&format!(
                "SELECT id, origin, {COLUMNS} FROM records WHERE kind = ?1 AND key = ?2
                 ORDER BY +time DESC, origin LIMIT 1"
            ))?;
            query.query_row([&record.kind, &record.key], Arrival::of_row).optional()
        })
    }

    /// It has a connection of its own, since it can take long.
    pub(crate) fn read(
        &self,
        kind: Kind,
        times: &Range<u64>,
        visit: &mut dyn FnMut(Record),
    ) -> Result<(), String> {
        let [from, until] = [times.start, times.end].map(|at| at.min(i64::MAX as u64));
        let mut read = || {
            let connection = Connection::open(&self.path)?;
            let mut query = connection.prepare(&format!(
                "SELECT {COLUMNS} FROM records WHERE kind = ?1 AND time >= ?2 AND time < ?3
                 ORDER BY time"
            ))?;
            for record in query.query_map(params![kind.key(), from, until], Record::of_row)? {
                visit(record?);
            }
            Ok(())
        };
        read().map_err(|error| self.failure(error))
    }

    pub(crate) fn forget_what_has_run_out(&self, now: u64) -> Result<(), String> {
        self.with(|connection| {
            connection.execute("DELETE FROM records WHERE until <= ?1", [now])?;
            connection.execute("DELETE FROM origins WHERE until <= ?1", [now]).map(drop)
        })
    }
}
