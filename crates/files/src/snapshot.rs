//! A snapshot as a file: one JSON document, compressed with gzip.

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use pulsarscope_core::FileError;
use pulsarscope_core::internal::snapshot::{Reply, Snapshot, Store};
use pulsarscope_core::internal::text;
use pulsarscope_core::internal::units::size;
use serde::Deserialize;
use serde_json::Value;
use std::borrow::Cow;
use std::io::{self, BufWriter, Read, Write};
use std::sync::{Mutex, PoisonError};

const FORMAT: &str = "pulsarscope-snapshot";
const VERSION: u64 = 1;
/// Before compression.
pub const LIMIT: usize = 512 << 20;

#[derive(Deserialize)]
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

/// Compresses what it is given, up to the limit.
struct Packer {
    packed: GzEncoder<Vec<u8>>,
    taken: usize,
}

impl Write for Packer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.taken += bytes.len();
        if self.taken > LIMIT {
            return Err(io::Error::other(too_large().to_string()));
        }
        self.packed.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A file whose list of replies is still open.
struct Begun {
    json: BufWriter<Packer>,
    has_replies: bool,
}

impl Begun {
    fn new() -> io::Result<Self> {
        let packed = GzEncoder::new(Vec::new(), Compression::default());
        let mut json = BufWriter::with_capacity(64 << 10, Packer { packed, taken: 0 });
        write!(json, r#"{{"format":"{FORMAT}","version":{VERSION},"snapshot":{{"replies":{{"#)?;
        Ok(Self { json, has_replies: false })
    }

    fn add(&mut self, key: &str, reply: &Reply) -> io::Result<()> {
        let comma = if std::mem::replace(&mut self.has_replies, true) { "," } else { "" };
        write!(self.json, "{comma}{}:", Value::from(key))?;
        Ok(serde_json::to_writer(&mut self.json, reply)?)
    }

    fn finish(mut self, mut rest: Snapshot) -> io::Result<Vec<u8>> {
        for (key, reply) in std::mem::take(&mut rest.replies) {
            self.add(&key, &reply)?;
        }
        write!(self.json, "}}")?;
        let fields = serde_json::to_value(rest)?;
        for (name, value) in fields.as_object().into_iter().flatten() {
            if name != "replies" {
                write!(self.json, r#","{name}":{value}"#)?;
            }
        }
        write!(self.json, "}}}}")?;
        self.json.into_inner()?.packed.finish()
    }
}

/// Makes a file of replies as they come, and holds them only compressed.
pub struct Writer(Mutex<io::Result<Begun>>);

impl Default for Writer {
    fn default() -> Self {
        Self(Mutex::new(Begun::new()))
    }
}

impl Store for Writer {
    fn add(&self, key: &str, reply: &Reply) {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(Err(error)) = file.as_mut().map(|begun| begun.add(key, reply)) {
            *file = Err(error);
        }
    }
}

impl Writer {
    /// `rest` is the snapshot without the replies that were added.
    pub fn finish(&self, rest: Snapshot) -> Result<Vec<u8>, FileError> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let file = std::mem::replace(&mut *file, Err(io::Error::other("it is finished already")));
        file.and_then(|begun| begun.finish(rest)).map_err(|error| broken(error.to_string()))
    }
}

pub fn write(snapshot: &Snapshot) -> Result<Vec<u8>, FileError> {
    Writer::default().finish(snapshot.clone())
}

fn unpack(file: &[u8]) -> Result<Vec<u8>, FileError> {
    let damaged = |_| broken("it is cut short or damaged; copy it again");
    let content = || MultiGzDecoder::new(file).take(LIMIT as u64 + 1);
    // Measured first, so that a small file cannot take the limit's worth of memory to be refused.
    let length = io::copy(&mut content(), &mut io::sink()).map_err(damaged)? as usize;
    if length > LIMIT {
        return Err(too_large());
    }
    let mut json = Vec::with_capacity(length);
    content().read_to_end(&mut json).map_err(damaged)?;
    Ok(json)
}

/// It also takes the JSON alone, as some browsers leave it after a download.
pub fn read(file: &[u8]) -> Result<Snapshot, FileError> {
    let foreign = || broken("it is not a pulsarscope snapshot");
    let json: Cow<'_, [u8]> = match file {
        [0x1f, 0x8b, ..] => unpack(file)?.into(),
        // Decoding would copy it several times.
        [b'{', b'"', ..] if std::str::from_utf8(file).is_ok() => file.into(),
        _ => text::decode(file).map_err(|_| foreign())?.into_bytes().into(),
    };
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
