//! One cluster's history as a SQLite file. It is opened again whenever it is needed and not open,
//! and a damaged one is set aside.

use pulsarscope_client::transport::lock;
use pulsarscope_history::{Kind, Row, Store, VERSION};
use rusqlite::{Connection, ErrorCode, params};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

/// "PSCH", which tells our file from another program's database.
const APPLICATION: i32 = 0x5053_4348;

/// No other process gets in, so the log needs no shared memory. A kill loses nothing that was
/// added, and a power cut at most the last minutes.
const SETTINGS: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = 64;
    PRAGMA journal_size_limit = 1048576;
    PRAGMA cache_size = -2048;";

pub struct HistoryFile {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    connection: Option<Connection>,
    loss: Option<String>,
    /// The last problem that was logged.
    logged: Option<String>,
}

enum Problem {
    Sqlite(rusqlite::Error),
    Other(String),
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

fn time(at: u64) -> i64 {
    at.try_into().unwrap_or(i64::MAX)
}

fn pragma(connection: &Connection, name: &str) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, name, |row| row.get(0))
}

fn open(path: &Path) -> Result<Connection, Problem> {
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    // Closing a file would give up this process's locks on it, so one that exists is not touched.
    if !path.exists() {
        let made = folder.map_or(Ok(()), std::fs::create_dir_all);
        made.and_then(|()| options.create(true).append(true).open(path))
            .map_err(|error| Problem::Other(format!("cannot be created: {error}")))?;
    }
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::ZERO)?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    let (application, version) =
        (pragma(&connection, "application_id")?, pragma(&connection, "user_version")?);
    let is_new = connection
        .query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get::<_, bool>(0))?;
    if !is_new && application != i64::from(APPLICATION) {
        return Err(Problem::Other(
            "is another program's database, and is left as it is".to_owned(),
        ));
    } else if !is_new && version != i64::from(VERSION) {
        return Err(Problem::Other(format!(
            "is of format version {version}, and this release reads version {VERSION}; upgrade pulsarscope"
        )));
    }
    connection.execute_batch(SETTINGS)?;
    if is_new {
        connection.execute_batch(&format!(
            "BEGIN;
            CREATE TABLE history (kind INTEGER NOT NULL, at INTEGER NOT NULL, data BLOB NOT NULL);
            CREATE INDEX by_time ON history (kind, at);
            PRAGMA application_id = {APPLICATION};
            PRAGMA user_version = {VERSION};
            COMMIT;"
        ))?;
    }
    Ok(connection)
}

impl HistoryFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, state: Mutex::default() }
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    /// One such file is kept, for whoever wants to rescue what it can.
    fn set_aside(&self, state: &mut State) -> String {
        let aside = self.beside(".damaged");
        if let Err(error) = std::fs::rename(&self.path, &aside) {
            return format!("is damaged, and cannot be set aside: {error}");
        }
        let _ = std::fs::remove_file(self.beside("-wal"));
        let words = format!("was damaged, and is set aside as {}", aside.display());
        state.loss = Some(format!("{} {words}", self.path.display()));
        words
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, String> {
        let state = &mut *lock(&self.state);
        let connection = state.connection.take().map_or_else(|| open(&self.path), Ok);
        let result =
            connection.and_then(|connection| Ok(work(state.connection.insert(connection))?));
        let why = match result {
            Ok(value) => return Ok(value),
            Err(Problem::Other(why)) => why,
            Err(Problem::Sqlite(error)) => match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                    state.connection = None;
                    self.set_aside(state)
                }
                Some(ErrorCode::DatabaseBusy) => "is in use by another gateway".to_owned(),
                Some(ErrorCode::DiskFull) => "cannot grow, since its disk is full".to_owned(),
                _ => format!("cannot be used: {error}"),
            },
        };
        let problem = format!("{} {why}", self.path.display());
        if state.logged.replace(problem.clone()).as_ref() != Some(&problem) {
            tracing::warn!("the history's file {problem}");
        }
        Err(problem)
    }
}

impl Store for HistoryFile {
    fn add(&self, rows: &[Row]) -> Result<(), String> {
        self.with(|connection| {
            let transaction = connection.transaction()?;
            for row in rows {
                let mut insert =
                    transaction.prepare_cached("INSERT INTO history VALUES (?, ?, ?)")?;
                insert.execute(params![row.kind.0, time(row.at), row.data])?;
            }
            transaction.commit()
        })?;
        lock(&self.state).logged = None;
        Ok(())
    }

    fn remove(&self, before: &[(Kind, u64)]) -> Result<(), String> {
        self.with(|connection| {
            let transaction = connection.transaction()?;
            for (kind, at) in before {
                let mut delete =
                    transaction.prepare_cached("DELETE FROM history WHERE kind = ? AND at < ?")?;
                delete.execute(params![kind.0, time(*at)])?;
            }
            transaction.commit()?;
            // Free pages are used again soon. Only many, as after a lower limit, go back to the disk.
            if pragma(connection, "freelist_count")? * 20
                > pragma(connection, "page_count")?.max(400)
            {
                connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
            }
            Ok(())
        })
    }

    fn read(
        &self,
        kind: Kind,
        times: Range<u64>,
        visit: &mut dyn FnMut(u64, &[u8]) -> bool,
    ) -> Result<(), String> {
        self.with(|connection| {
            let mut select = connection.prepare_cached(
                "SELECT at, data FROM history WHERE kind = ? AND at >= ? AND at < ? ORDER BY at DESC, rowid DESC",
            )?;
            let mut rows = select.query(params![kind.0, time(times.start), time(times.end)])?;
            while let Some(row) = rows.next()? {
                if !visit(row.get::<_, i64>(0)? as u64, row.get_ref(1)?.as_blob()?) {
                    break;
                }
            }
            Ok(())
        })
    }

    fn oldest(&self, kind: Kind) -> Result<Option<u64>, String> {
        self.with(|connection| {
            let mut select =
                connection.prepare_cached("SELECT min(at) FROM history WHERE kind = ?")?;
            Ok(select.query_row([kind.0], |row| row.get::<_, Option<i64>>(0))?.map(|at| at as u64))
        })
    }

    fn bytes(&self) -> u64 {
        let used = self.with(|own| {
            Ok((pragma(own, "page_count")? - pragma(own, "freelist_count")?)
                * pragma(own, "page_size")?)
        });
        used.map_or(0, |bytes| bytes as u64)
    }

    fn take_loss(&self) -> Option<String> {
        lock(&self.state).loss.take()
    }
}
