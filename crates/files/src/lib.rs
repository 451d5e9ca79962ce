//! The files that pulsarscope reads and writes.
//!
//! This crate is internal to pulsarscope, and may change in any release. The formats may not.

pub mod client_conf;
pub mod config;
pub mod snapshot;

use pulsarscope_core::internal::units::size;
use std::io::Read;
use std::path::Path;

/// A file's bytes. The error does not name the file.
pub fn read_limited(path: &Path, limit: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    if bytes.len() > limit {
        Err(format!("it is over the limit of {}", size(limit as f64)))
    } else {
        Ok(bytes)
    }
}
