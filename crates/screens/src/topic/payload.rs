//! Bytes as text, JSON or hexadecimal.

use pulsarscope_core::internal::text::{hex, indented_json};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// The first that fits: decoded by its schema, JSON, text, hexadecimal.
    Best,
    Text,
    Json,
    Hex,
}

impl Format {
    pub const ALL: [(Self, &str, &str); 4] = [
        (Self::Best, "", "Auto"),
        (Self::Text, "text", "Text"),
        (Self::Json, "json", "JSON"),
        (Self::Hex, "hex", "Hex"),
    ];
}

fn readable(bytes: &[u8]) -> Option<&str> {
    // A payload that was cut short can end within a character.
    let first = bytes.utf8_chunks().next().filter(|chunk| {
        chunk.valid().len() + chunk.invalid().len() == bytes.len()
            && (chunk.invalid().is_empty() || bytes.len() > 1000)
    });
    let text = if bytes.is_empty() { Some("") } else { first.map(|chunk| chunk.valid()) };
    text.filter(|text| !text.contains(|c: char| c.is_control() && !c.is_whitespace()))
}

/// For a cell. `decoded` is what its schema makes of it.
pub fn in_line(bytes: &[u8], decoded: Option<&str>, format: Format) -> String {
    match (format, decoded) {
        (Format::Hex, _) => hex(bytes),
        (Format::Text, _) => String::from_utf8_lossy(bytes).into_owned(),
        (_, Some(json)) => json.to_owned(),
        _ => readable(bytes).map_or_else(|| format!("0x{}", hex(bytes)), str::to_owned),
    }
}

pub fn in_full(bytes: &[u8], decoded: Option<&str>, format: Format) -> String {
    match (format, decoded.or_else(|| readable(bytes))) {
        (Format::Text, _) => in_line(bytes, None, format),
        (Format::Best | Format::Json, Some(text)) => {
            indented_json(text).unwrap_or_else(|| text.to_owned())
        }
        _ => dump(bytes),
    }
}

fn dump(bytes: &[u8]) -> String {
    let line = |(index, chunk): (usize, &[u8])| {
        let numbers: Vec<String> = chunk.chunks(1).map(hex).collect();
        let letters: String = chunk
            .iter()
            .map(|byte| if byte.is_ascii_graphic() { char::from(*byte) } else { '.' })
            .collect();
        format!("{:06x}  {:47}  {letters}", index * 16, numbers.join(" "))
    };
    bytes.chunks(16).enumerate().map(line).collect::<Vec<_>>().join("\n")
}
