//! Reads a broker's configuration file: Java properties, with allowances for how people keep them.

use super::broker_config::known_setting;
use super::json_file::JsonFile;
use super::spec::{Kind, Setting};
use super::{BrokerConfig, catalogue};
use crate::FileError;
use crate::internal::text;
use crate::internal::text::{Property, unquoted};
use std::collections::BTreeMap;

/// Pulsar's container images copy variables with this prefix into the file.
const ENVIRONMENT_PREFIX: &str = "PULSAR_PREFIX_";

struct Entry {
    line: usize,
    value: String,
    prefixed: bool,
}

pub fn parse(file: &[u8]) -> Result<BrokerConfig, FileError> {
    let text = text::decode(file)?;
    if text.trim_start().starts_with('{') {
        return parse_runtime(&text);
    }
    let mut entries: BTreeMap<String, Entry> = BTreeMap::new();
    let mut remarks = Vec::new();
    for (line, content) in text::property_lines(&text) {
        let (name, value) =
            split_entry(&content).map_err(|problem| FileError::new(Some(line), problem))?;
        let key = name.strip_prefix(ENVIRONMENT_PREFIX).unwrap_or(name);
        let mut entry = Entry { line, value: unquoted(value).to_owned(), prefixed: key != name };
        if let Some(setting) = known_setting(key) {
            entry.value = checked_value(setting, value, line, &mut remarks)?;
            if let Some(earlier) = entries.get(key) {
                remarks.extend(compare_repeat(setting, earlier, &entry)?);
            }
        } else if let Some(meant) =
            catalogue::settings().find(|known| known.key.eq_ignore_ascii_case(key))
        {
            remarks.push(format!(
                "line {line}: a broker ignores `{key}`; the key is spelt `{}`",
                meant.key
            ));
        }
        entries.insert(key.to_owned(), entry);
    }
    if entries.is_empty() {
        remarks.push("it sets nothing, so Pulsar's defaults are used".to_owned());
    }
    let values = entries.into_iter().map(|(key, entry)| (key, entry.value)).collect();
    Ok(BrokerConfig::from_file(values, remarks))
}

fn parse_runtime(text: &str) -> Result<BrokerConfig, FileError> {
    let file = JsonFile::parse(text)?;
    let mut values = Vec::new();
    for (key, value) in &file.fields {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if let Some(setting) = known_setting(key) {
            let line = file.line_of(key).unwrap_or(1);
            values.push((key.clone(), checked_value(setting, &value, line, &mut Vec::new())?));
        }
    }
    match values.is_empty() {
        true => Err(FileError::new(Some(1), "it is JSON with no broker setting in it")),
        false => Ok(BrokerConfig::from_runtime(values)),
    }
}

/// Errors never quote a value of an unknown key, which could be a secret.
fn split_entry(line: &str) -> Result<(&str, &str), String> {
    let Property { key, value, has_sign } = Property::of(line);
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return Err("expected `key=value` or a comment that begins with #".to_owned());
    }
    match known_setting(key) {
        _ if has_sign => Ok((key, value)),
        Some(_) if !value.is_empty() => Ok((key, value)),
        Some(_) => Err(format!("`{key}` has no `=` and no value")),
        None => Err("expected `key=value`, but the line has no `=`".to_owned()),
    }
}

fn checked_value(
    setting: &Setting,
    written: &str,
    line: usize,
    remarks: &mut Vec<String>,
) -> Result<String, FileError> {
    let key = setting.key;
    let before_comment = written.split('#').next().unwrap_or_default().trim();
    let value = unquoted(before_comment);
    if !value.is_empty() && setting.read(value).is_none() {
        let problem = format!(
            "`{key}` must be {}, not `{}`",
            setting.kind.expectation(),
            text::printable(written)
        );
        return Err(FileError::new(Some(line), problem));
    }
    if before_comment != written {
        // Java has no comments after a value, and reads anything but a bare `true` as false.
        if setting.kind == Kind::Flag && value.eq_ignore_ascii_case("true") {
            let problem = format!(
                "a broker reads `{key}={written}` as false; put the comment on a line of its own"
            );
            return Err(FileError::new(Some(line), problem));
        }
        remarks.push(format!("line {line}: the comment after `{key}` was skipped, but a broker takes it for part of the value"));
    }
    Ok(value.to_owned())
}

fn compare_repeat(
    setting: &Setting,
    earlier: &Entry,
    later: &Entry,
) -> Result<Option<String>, FileError> {
    if setting.read(&earlier.value) == setting.read(&later.value) {
        return Ok(None);
    }
    let clash = format!(
        "`{}` is `{}` here but `{}` on line {}",
        setting.key, later.value, earlier.value, earlier.line
    );
    if earlier.prefixed != later.prefixed {
        let problem = format!(
            "{clash}; the {ENVIRONMENT_PREFIX} form wins in a container's environment and is ignored in a file, so keep one"
        );
        return Err(FileError::new(Some(later.line), problem));
    }
    Ok(Some(format!("line {}: {clash}; like a broker, pulsarscope takes the last", later.line)))
}
