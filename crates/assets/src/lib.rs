//! The app, compiled to WebAssembly by this crate's build script. It stands apart so that no other
//! crate's tests wait for that build.

/// Each file's path, ETag, bytes and Brotli-compressed bytes.
pub static FILES: &[(&str, &str, &[u8], &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
