//! The files that pulsarscope reads and writes.
//!
//! This crate is internal to pulsarscope, and may change in any release. The formats may not.

pub mod client_conf;
pub mod config;
pub mod settings;
pub mod snapshot;

use pulsarscope_core::internal::input;
use std::path::Path;

/// A file's bytes. The error does not name the file.
pub fn read_limited(path: &Path, limit: usize) -> Result<Vec<u8>, String> {
    let file = std::fs::File::open(path).map_err(|error| error.to_string())?;
    if file.metadata().is_ok_and(|known| known.len() > limit as u64) {
        return Err(input::over_limit(limit));
    }
    input::read_limited(file, limit)
}

/// A file of any size, unpacked if its name ends in `.gz`.
pub fn open_unpacked(path: &Path) -> std::io::Result<Box<dyn std::io::Read>> {
    let file = std::fs::File::open(path)?;
    if path.extension().is_some_and(|ending| ending == "gz") {
        return Ok(Box::new(flate2::read::MultiGzDecoder::new(file)));
    }
    Ok(Box::new(file))
}
