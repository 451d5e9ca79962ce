//! Results go to standard output, everything else to standard error.

use pulsarscope_core::internal::text::{printable, printable_json, printable_lines};
use serde_json::Value;
use std::io::{ErrorKind, Write};
use unicode_width::UnicodeWidthStr;

/// A reader that stops early, such as `head`, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    let text = printable_lines(text);
    match writeln!(std::io::stdout().lock(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn json(value: &Value) -> anyhow::Result<()> {
    print(&printable_json(&format!("{value:#}")))
}

pub fn note(text: &str) {
    eprintln!("note: {}", printable(text));
}

/// Columns, aligned. The first row is the heading.
pub fn table(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    // A row's last cell may run on, so it widens no column.
    let width_of = |column: usize| {
        rows.iter()
            .filter(|row| column + 1 < row.len())
            .filter_map(|row| row.get(column))
            .map(|cell| cell.width())
            .max()
    };
    let widths: Vec<usize> = (0..columns).map(|column| width_of(column).unwrap_or(0)).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| {
            format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width())))
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn heading(titles: &[&str]) -> Vec<String> {
    titles.iter().map(|title| (*title).to_owned()).collect()
}

/// Breaks a paragraph into lines of at most 100 columns, each with this indent.
pub fn wrapped(text: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in printable(text).split(' ') {
        match lines.last_mut().filter(|line| line.width() + 1 + word.width() <= 100) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n")
}
