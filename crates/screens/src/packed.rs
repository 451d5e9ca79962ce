//! A file that is held compressed, and unpacked as it is sent. A long list then takes less
//! memory, and a slow download holds no lock.

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use pulsarscope_client::transport::lock;
use pulsarscope_core::internal::http::{Chunk, Chunks};
use std::io::{self, BufWriter, Cursor, Read, Write};
use std::pin::Pin;
use std::sync::Mutex;

const CHUNK_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub struct Packed(Mutex<DeflateDecoder<Cursor<Vec<u8>>>>);

impl Packed {
    pub fn of(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        let packer = DeflateEncoder::new(Vec::new(), Compression::default());
        let mut file = BufWriter::with_capacity(CHUNK_BYTES, packer);
        write(&mut file)?;
        let bytes = file.into_inner()?.finish()?;
        Ok(Self(Mutex::new(DeflateDecoder::new(Cursor::new(bytes)))))
    }
}

impl Chunks for Packed {
    fn next(&self) -> Pin<Box<dyn Future<Output = Chunk> + Send + '_>> {
        let mut chunk = Vec::new();
        let read = (&mut *lock(&self.0)).take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
        let chunk = read.map(|length| (length > 0).then_some(chunk));
        Box::pin(std::future::ready(chunk.map_err(|error| error.to_string())))
    }
}
