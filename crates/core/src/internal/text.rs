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
