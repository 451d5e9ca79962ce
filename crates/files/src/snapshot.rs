//! A snapshot as a file: one JSON document, compressed with gzip.

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use pulsarscope_core::FileError;
use pulsarscope_core::internal::snapshot::Snapshot;
use pulsarscope_core::internal::text;
use pulsarscope_core::internal::units::size;
use serde::{Deserialize, Serialize};
use std::io::{Read, Write};

const FORMAT: &str = "pulsarscope-snapshot";
const VERSION: u64 = 1;
/// Before compression.
pub const LIMIT: usize = 512 << 20;

#[derive(Serialize, Deserialize)]
struct File<T> {
    format: String,
    version: u64,
    snapshot: T,
}

fn broken(problem: impl Into<String>) -> FileError {
    FileError::new(None, problem)
}

fn too_large() -> FileError {
    broken(format!(
        "the snapshot is over the limit of {} before compression; take one of a single tenant",
        size(LIMIT as f64)
    ))
}

pub fn write(snapshot: &Snapshot) -> Result<Vec<u8>, FileError> {
    let json = serde_json::to_vec(&File { format: FORMAT.to_owned(), version: VERSION, snapshot })
        .map_err(|error| broken(error.to_string()))?;
    if json.len() > LIMIT {
        return Err(too_large());
    }
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer
        .write_all(&json)
        .and_then(|()| packer.finish())
        .map_err(|error| broken(error.to_string()))
}

/// It also takes the JSON alone, as some browsers leave it after a download.
pub fn read(file: &[u8]) -> Result<Snapshot, FileError> {
    let foreign = || broken("it is not a pulsarscope snapshot");
    let mut json = Vec::new();
    if file.starts_with(&[0x1f, 0x8b]) {
        MultiGzDecoder::new(file)
            .take(LIMIT as u64 + 1)
            .read_to_end(&mut json)
            .map_err(|_| broken("it is cut short or damaged; copy it again"))?;
    } else {
        json = text::decode(file).map_err(|_| foreign())?.into_bytes();
    }
    if json.len() > LIMIT {
        return Err(too_large());
    }
    let header: File<Option<serde::de::IgnoredAny>> =
        serde_json::from_slice(&json).map_err(|error| {
            if error.is_eof() && !json.is_empty() {
                broken("it is cut short; copy it again")
            } else {
                foreign()
            }
        })?;
    match (header.format.as_str(), header.version) {
        (FORMAT, VERSION) => {}
        (FORMAT, other) => {
            return Err(broken(format!(
                "it is of format version {other}, and this release reads version {VERSION}; upgrade pulsarscope"
            )));
        }
        _ => return Err(foreign()),
    }
    let whole = serde_json::from_slice::<File<Snapshot>>(&json);
    whole.map(|file| file.snapshot).map_err(|error| {
        FileError::new(Some(error.line()), format!("it is damaged at column {}", error.column()))
    })
}
