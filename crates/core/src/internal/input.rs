//! Input of any length, cut down to what is safe to hold or to repeat.

use super::units::size;
use std::io::Read;

/// All that a source has. It reads no further than the limit, so an endless one is refused too.
pub fn read_limited(source: impl Read, limit: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() > limit { Err(over_limit(limit)) } else { Ok(bytes) }
}

pub fn over_limit(bytes: usize) -> String {
    format!("it is over the limit of {}", size(bytes as f64))
}

/// At most so many characters. A longer text loses its middle, since a message ends in its cause.
pub fn clipped(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.to_owned();
    }
    let half = most.saturating_sub(1) / 2;
    let end: Vec<char> = text.chars().rev().take(half).collect();
    text.chars().take(half).chain(['…']).chain(end.into_iter().rev()).collect()
}
