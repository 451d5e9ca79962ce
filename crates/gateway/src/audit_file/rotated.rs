//! The files that the audit log has been rotated into, by the gateway or by another tool.

use pulsarscope_service::audit::timestamp;
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

/// How the gateway ends a rotated file's name, with 0 for any digit.
const OWN_ENDING: &str = ".00000000T000000.000Z";

pub struct Rotated {
    pub path: PathBuf,
    /// No line in it is later.
    pub written_at: u64,
    is_own: bool,
}

/// `.1`, `.2.gz` and `-20260105` are how logrotate ends a name.
fn is_rotation(ending: &str) -> bool {
    let number = ending.strip_prefix(['.', '-']);
    number.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// The oldest first.
pub fn beside(log: &Path) -> io::Result<Vec<Rotated>> {
    let folder = log.parent().filter(|folder| !folder.as_os_str().is_empty());
    let name = log.file_name().unwrap_or_default().to_string_lossy();
    let mut all = Vec::new();
    for entry in std::fs::read_dir(folder.unwrap_or(Path::new(".")))? {
        let entry = entry?;
        let own_name = entry.file_name().to_string_lossy().into_owned();
        let Some(ending) = own_name.strip_prefix(&*name).filter(|rest| is_rotation(rest)) else {
            continue;
        };
        let Ok(metadata) = std::fs::metadata(entry.path()) else { continue };
        let age = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let is_own = ending.replace(|c: char| c.is_ascii_digit(), "0") == OWN_ENDING;
        if metadata.is_file() {
            all.push(Rotated { path: entry.path(), written_at: age.as_millis() as u64, is_own });
        }
    }
    all.sort_by(|a, b| (a.written_at, &a.path).cmp(&(b.written_at, &b.path)));
    Ok(all)
}

/// Those that the gateway has named, the oldest first. Their times on the disk can be equal.
fn own_beside(log: &Path) -> io::Result<BTreeSet<PathBuf>> {
    Ok(beside(log)?.into_iter().filter(|file| file.is_own).map(|file| file.path).collect())
}

/// Moves the log aside. Past `kept`, it deletes the oldest of the files that it has named itself.
pub fn rotate(log: &Path, now: u64, kept: Option<usize>) -> io::Result<()> {
    let older = own_beside(log)?;
    // Within one millisecond, or after the clock was set back, the name must still sort last.
    let after_last = older.last().and_then(|last| time_in_name(last)).map_or(0, |at| at + 1);
    let mut name = log.as_os_str().to_owned();
    name.push(format!(".{}", timestamp(now.max(after_last)).replace(['-', ':'], "")));
    std::fs::rename(log, name)?;
    let all = own_beside(log)?;
    all.iter().rev().skip(kept.unwrap_or(usize::MAX)).try_for_each(std::fs::remove_file)
}

fn time_in_name(own: &Path) -> Option<u64> {
    let name = own.to_string_lossy();
    let time = name.get(name.len().checked_sub(OWN_ENDING.len() - 1)?..)?;
    let [year, month, day_and_hour, minute, rest] =
        [0..4, 4..6, 6..11, 11..13, 13..time.len()].map(|part| time.get(part).unwrap_or_default());
    let at = humantime::parse_rfc3339(&format!("{year}-{month}-{day_and_hour}:{minute}:{rest}"));
    Some(at.ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
}
