//! Text files as editors, shells and Windows save them.

use crate::FileError;

/// Decodes UTF-8 or UTF-16, with or without a byte order mark, and ends every line in `\n`.
/// Other bytes read as Latin-1, as they do for Java's properties files.
pub fn decode(bytes: &[u8]) -> Result<String, FileError> {
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(FileError::new(None, "it is UTF-32; save it as UTF-8"));
        }
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => bytes
                .strip_prefix(b"\xef\xbb\xbf")
                .unwrap_or(bytes)
                .iter()
                .map(|&b| char::from(b))
                .collect(),
        },
    };
    if text.contains('\0') {
        return Err(FileError::new(None, "it is not a text file"));
    }
    // Joined files carry a mark at each seam, and old editors an end-of-file character.
    let text = text.replace("\n\u{feff}", "\n").replace("\r\n", "\n").replace('\r', "\n");
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').to_owned())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, FileError> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    let broken = || FileError::new(None, "it begins as UTF-16 but is cut short or damaged");
    text.ok().filter(|_| odd.is_empty()).ok_or_else(broken)
}

/// Text from the cluster with its control characters spelled out, so that it cannot steer a
/// terminal or break a line.
pub fn printable(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if steers(c) { format!("\\u{{{:x}}}", u32::from(c)) } else { c.to_string() })
        .collect()
}

/// One word of a POSIX shell command.
pub fn shell_word(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:,=@+".contains(c);
    match !word.is_empty() && word.chars().all(plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// JSON text with one value to a line. Unlike parsing it, this keeps the order of fields and every
/// digit of a number.
pub fn indented_json(json: &str) -> Option<String> {
    serde_json::from_str::<serde::de::IgnoredAny>(json).ok()?;
    let (mut out, mut depth, mut chars) = (String::new(), 0_usize, json.chars());
    // Indentation ends somewhere, so that deep nesting cannot blow the text up.
    let line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(32)));
    while let Some(c) = chars.next() {
        match c {
            '"' => {
                out.push(c);
                while let Some(inner) = chars.next() {
                    out.push(inner);
                    match inner {
                        '\\' => out.extend(chars.next()),
                        '"' => break,
                        _ => {}
                    }
                }
            }
            '{' | '[' => {
                depth += 1;
                out += &format!("{c}{}", line(depth));
            }
            '}' | ']' => {
                depth = depth.saturating_sub(1);
                out.truncate(out.trim_end().len());
                out += &if out.ends_with(['{', '[']) {
                    c.to_string()
                } else {
                    format!("{}{c}", line(depth))
                };
            }
            ',' => out += &format!(",{}", line(depth)),
            ':' => out += ": ",
            _ if c.is_whitespace() => {}
            _ => out.push(c),
        }
    }
    Some(out)
}

/// A Java properties file's entries, each with its first line's number.
/// A backslash at the end continues a line.
pub fn property_lines(text: &str) -> Vec<(usize, String)> {
    let mut entries: Vec<(usize, String)> = Vec::new();
    let mut continued = false;
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.trim_start();
        if !continued && (line.is_empty() || line.starts_with(['#', '!'])) {
            continue;
        }
        let continues = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
        let line = line.strip_suffix('\\').filter(|_| continues).unwrap_or(line);
        match entries.last_mut().filter(|_| continued) {
            Some((_, entry)) => entry.push_str(line),
            None => entries.push((number, line.to_owned())),
        }
        continued = continues;
    }
    entries
}
