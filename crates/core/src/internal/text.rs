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

/// Whether a character steers a terminal, reorders the text after it, or cannot be seen. The joiners
/// that some scripts and emoji need do not count. `public/start.js` has the same list for pages.
fn is_hidden(c: char) -> bool {
    let is_bidirectional = matches!(
        c,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    );
    c.is_control()
        || is_bidirectional
        || matches!(c, '\u{200b}' | '\u{2028}' | '\u{2029}' | '\u{2060}' | '\u{feff}')
}

/// `layout` are the control characters that stay.
fn spelled_out(text: &str, layout: &[char], spell: fn(char) -> String) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) && !layout.contains(&c) {
            out += &spell(c);
        } else {
            out.push(c);
        }
    }
    out
}

/// Text from the cluster with its control characters spelled out, so that it cannot steer a
/// terminal or break a line.
pub fn printable(text: &str) -> String {
    spelled_out(text, &[], |c| c.escape_unicode().to_string())
}

/// The same for text that is laid out in lines.
pub fn printable_lines(text: &str) -> String {
    spelled_out(text, &['\n', '\t'], |c| c.escape_unicode().to_string())
}

/// The same for JSON, which keeps its value.
pub fn printable_json(json: &str) -> String {
    spelled_out(json, &['\n'], |c| format!("\\u{:04x}", u32::from(c)))
}

/// One word of a POSIX shell command. The shell writes any control character, so that the command
/// can be copied as it is shown.
pub fn shell_word(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:,=@+".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    let by_printf = |c: char| {
        let octal: String = c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect();
        format!("'\"$(printf '{octal}')\"'")
    };
    // A substitution would drop a newline.
    format!("'{}'", spelled_out(&word.replace('\'', r"'\''"), &['\n'], by_printf))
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

/// A line of a properties file, or of a shell's list of variables.
pub struct Property<'a> {
    pub key: &'a str,
    pub value: &'a str,
    /// Whether `=` or `:` parts the two. Java takes a space too.
    pub has_sign: bool,
}

impl<'a> Property<'a> {
    pub fn of(line: &'a str) -> Self {
        let line = line.strip_prefix("export ").unwrap_or(line).trim_start();
        let end = line.find(|c: char| c == '=' || c == ':' || c.is_whitespace());
        let (key, rest) = line.split_at(end.unwrap_or(line.len()));
        let signed = rest.trim_start().strip_prefix(['=', ':']);
        Self { key, value: signed.unwrap_or(rest).trim(), has_sign: signed.is_some() }
    }
}

pub fn unquoted(value: &str) -> &str {
    let within = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or_else(|| within('\'')).unwrap_or(value)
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
