//! The audit log as a file of JSON lines.

mod rotated;

use crate::now;
use pulsarscope_client::transport::lock;
use pulsarscope_files::config::Rotation;
use pulsarscope_files::open_unpacked;
use pulsarscope_service::audit::{Archive, Audit};
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// How much of the end is read at the start, for the Activity page.
const RECALLED_BYTES: u64 = 64 << 20;
/// The disk's clock may not be the gateway's.
const CLOCK_SLACK_MS: u64 = 3_600_000;

/// It is opened for each line, so that it can be rotated at any time.
struct Log {
    path: PathBuf,
    rotation: Option<Rotation>,
    writing: Mutex<()>,
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path)
}

/// Nothing, for a pipe or a device.
fn tail(file: &mut File, bytes: u64) -> io::Result<impl Read> {
    let metadata = file.metadata()?;
    if metadata.is_file() {
        file.seek(SeekFrom::Start(metadata.len().saturating_sub(bytes)))?;
    }
    Ok(file.take(if metadata.is_file() { bytes } else { 0 }))
}

fn append(path: &Path, line: &str, durable: bool) -> io::Result<()> {
    let mut file = open(path)?;
    // A full disk or a crash can leave half a line.
    let mut last = Vec::new();
    tail(&mut file, 1)?.read_to_end(&mut last)?;
    let is_whole = last.iter().all(|byte| *byte == b'\n');
    file.write_all(format!("{}{line}\n", if is_whole { "" } else { "\n" }).as_bytes())?;
    if durable && file.metadata()?.is_file() { file.sync_data() } else { Ok(()) }
}

fn visit_lines(text: impl Read, visit: &mut dyn FnMut(&str)) -> io::Result<()> {
    for line in BufReader::new(text).split(b'\n') {
        visit(String::from_utf8_lossy(&line?).trim_start_matches('\u{feff}'));
    }
    Ok(())
}

impl Log {
    /// A log that cannot be rotated goes on growing, since a line matters more than a size.
    fn rotate_if_full(&self) {
        let Some(Rotation { bytes, kept }) = self.rotation else { return };
        // A link, such as /dev/stdout, is not the gateway's to move.
        let file = std::fs::symlink_metadata(&self.path);
        if file.is_ok_and(|file| file.is_file() && file.len() >= bytes)
            && let Err(error) = rotated::rotate(&self.path, now(), kept)
        {
            tracing::error!(%error, "the audit log cannot be rotated");
        }
    }
}

impl Archive for Log {
    fn append(&self, line: &str, durable: bool) -> Result<(), String> {
        let _turn = lock(&self.writing);
        self.rotate_if_full();
        append(&self.path, line, durable).map_err(|error| {
            tracing::error!(%error, "the audit log cannot be written");
            error.to_string()
        })
    }

    fn read(&self, times: &Range<u64>, visit: &mut dyn FnMut(&str)) -> Vec<String> {
        if std::fs::metadata(&self.path).is_ok_and(|own| !own.is_file()) {
            return vec![Audit::NOT_A_FILE.to_owned()];
        }
        // Both at one moment, or a rotation could move lines out of sight.
        let (current, older) = {
            let _turn = lock(&self.writing);
            (open(&self.path), rotated::beside(&self.path))
        };
        let mut missing = Vec::new();
        let mut note = |path: &Path, outcome: io::Result<()>| {
            let name = path.file_name().unwrap_or_default().display();
            missing.extend(outcome.err().map(|error| format!("{name} cannot be read: {error}.")));
        };
        match older {
            Ok(files) => {
                for file in
                    files.iter().filter(|own| own.written_at + CLOCK_SLACK_MS >= times.start)
                {
                    let text = open_unpacked(&file.path);
                    note(&file.path, text.and_then(|text| visit_lines(text, visit)));
                }
            }
            Err(error) => note(Path::new("The log's folder"), Err(error)),
        }
        note(&self.path, current.and_then(|file| visit_lines(file, visit)));
        missing
    }
}

pub fn open_audit_log(path: &Path) -> io::Result<Audit> {
    open_rotating_audit_log(path, None)
}

pub fn open_rotating_audit_log(path: &Path, rotation: Option<Rotation>) -> io::Result<Audit> {
    let log = Log { path: path.to_owned(), rotation, writing: Mutex::default() };
    let (audit, mut file) = (Audit::new(Box::new(log), ""), open(path)?);
    let mut left = RECALLED_BYTES.saturating_sub(file.metadata()?.len());
    visit_lines(tail(&mut file, RECALLED_BYTES)?, &mut |line| audit.recall(line))?;
    // The latest entries can be in files that were just rotated. A search tells of one that fails.
    for older in rotated::beside(path).unwrap_or_default().iter().rev() {
        let is_packed = older.path.extension().is_some_and(|ending| ending == "gz");
        let Ok(mut file) = File::open(&older.path) else { break };
        if left == 0 || is_packed {
            break;
        }
        drop(visit_lines(tail(&mut file, left)?, &mut |line| audit.recall(line)));
        left = left.saturating_sub(file.metadata()?.len());
    }
    Ok(audit)
}
