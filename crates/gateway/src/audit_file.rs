//! The audit log as a file of JSON lines.

use pulsarscope_client::transport::lock;
use pulsarscope_service::audit::{Archive, Audit};
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// How much of the end is read at the start, for the Activity page.
const RECALLED_BYTES: u64 = 64 << 20;

/// It is opened for each line, so that it can be rotated at any time.
struct Log(Mutex<PathBuf>);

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

impl Archive for Log {
    fn append(&self, line: &str, durable: bool) -> Result<(), String> {
        append(&lock(&self.0), line, durable).map_err(|error| {
            tracing::error!(%error, "the audit log cannot be written");
            error.to_string()
        })
    }
}

pub fn open_audit_log(path: &Path) -> io::Result<Audit> {
    let audit = Audit::new(Box::new(Log(Mutex::new(path.to_owned()))), "");
    for line in BufReader::new(tail(&mut open(path)?, RECALLED_BYTES)?).split(b'\n') {
        audit.recall(String::from_utf8_lossy(&line?).trim_start_matches('\u{feff}'));
    }
    Ok(audit)
}
