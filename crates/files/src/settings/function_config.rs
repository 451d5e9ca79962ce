//! The configuration of a function, source or sink, as pulsar-admin's YAML or JSON file has it.

use super::write::Lines;
use super::yaml::{self, Content};
use pulsarscope_core::FileError;
use pulsarscope_core::internal::input::over_limit;
use pulsarscope_core::internal::text::decode;
use serde_json::Value;

pub const MAX_BYTES: usize = 256 << 10;

pub fn read(bytes: &[u8]) -> Result<Value, FileError> {
    if bytes.len() > MAX_BYTES {
        return Err(FileError::new(None, over_limit(MAX_BYTES)));
    }
    let wrong = |line, problem| Err(FileError::new(line, problem));
    match yaml::documents(&decode(bytes)?)?.as_slice() {
        [] => wrong(None, "it is empty"),
        [only] if matches!(only.content, Content::Map(_)) => Ok(only.json()),
        [only] => wrong(Some(only.line), "it takes keys with values, as in `parallelism: 2`"),
        [_, second, ..] => wrong(Some(second.line), "a second document begins here"),
    }
}

pub fn yaml(config: &Value) -> String {
    let mut lines = Lines::default();
    lines.fields(config);
    lines.text()
}
