//! A screen's whole list as a CSV or JSON file, filtered and sorted as it is shown.

use crate::columns::ListColumn;
use crate::context::ScreenContext;
use crate::list_view::words_of;
use crate::packed::Packed;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::input::clipped;
use pulsarscope_core::internal::units::{count, short_list};
use pulsarscope_protocol::page::{Param, ScreenName};
use pulsarscope_protocol::screen::{Block, Cell, Row};
use serde_json::Value;
use std::io::{self, Write};
use std::sync::Arc;

/// The key of a last column, which only an export that lacks something has.
const INCOMPLETE: &str = "incomplete";
/// Proxies refuse a long header.
const HEADER_CHARACTERS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Csv,
    Json,
    /// Only messages have it.
    JsonLines,
}

pub struct Sink {
    format: Format,
    missing: Vec<String>,
    /// The file's name and content, once a list has been written.
    file: Option<(String, io::Result<Packed>)>,
}

/// A figure is exact, in bytes or in messages a second, and null if it is not known.
fn value((column, cell): (&ListColumn, &Cell)) -> Value {
    match cell.exact {
        Some(whole) if whole.fract() == 0.0 => (whole as i64).into(),
        Some(figure) => ((figure * 1000.0).round() / 1000.0).into(),
        None if column.shown.is_figure && ["", "—"].contains(&cell.text.as_str()) => Value::Null,
        None => cell.full_name.clone().unwrap_or_else(|| words_of(cell)).into(),
    }
}

fn csv_field(value: &Value) -> String {
    match value {
        // A spreadsheet would run this as a formula.
        Value::String(text)
            if text.trim_start().starts_with(['=', '+', '-', '@'])
                || text.starts_with(['\t', '\r']) =>
        {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        number => number.to_string(),
    }
}

fn write_json(
    file: &mut dyn Write,
    keys: &[String],
    records: impl Iterator<Item = Vec<Value>>,
) -> io::Result<()> {
    write!(file, "[")?;
    for (index, record) in records.enumerate() {
        let fields = keys.iter().zip(record).map(|(key, value)| format!("\"{key}\":{value}"));
        let fields = Vec::from_iter(fields).join(",");
        write!(file, "{}\n{{{fields}}}", if index > 0 { "," } else { "" })?;
    }
    writeln!(file, "\n]")
}

fn write_csv(
    file: &mut dyn Write,
    keys: &[String],
    records: impl Iterator<Item = Vec<Value>>,
) -> io::Result<()> {
    // Without this mark, Excel misreads every name that is not ASCII.
    write!(file, "\u{feff}")?;
    let mut csv = csv::Writer::from_writer(file);
    csv.write_record(keys)?;
    for record in records {
        csv.write_record(record.iter().map(csv_field))?;
    }
    csv.flush()
}

impl Sink {
    /// For what a screen finds out only as it makes its list.
    pub fn lacks(&mut self, missing: &[String]) {
        self.missing.extend_from_slice(missing);
    }

    pub fn fill_lines(&mut self, name: &str, mut lines: impl Iterator<Item = String>) {
        if self.format == Format::JsonLines {
            let content = Packed::of(|file| lines.try_for_each(|line| writeln!(file, "{line}")));
            self.file = Some((format!("{name}.jsonl"), content));
        }
    }

    pub fn fill(
        &mut self,
        label: &str,
        columns: &[ListColumn],
        rows: &mut dyn Iterator<Item = Row>,
    ) {
        if self.format == Format::JsonLines {
            return;
        }
        let is_incomplete = !self.missing.is_empty();
        let mut order: Vec<(usize, &ListColumn)> =
            columns.iter().enumerate().filter(|(_, column)| column.key.is_some()).collect();
        order.sort_by_key(|(_, column)| column.place.is_last());
        let keys = order.iter().filter_map(|(_, column)| column.key);
        let keys: Vec<String> =
            keys.chain(is_incomplete.then_some(INCOMPLETE)).map(str::to_owned).collect();
        // The first row says why.
        let mut reason = Value::from(self.missing.join(" "));
        let records = rows.map(|row| {
            let cells =
                order.iter().filter_map(|(index, column)| Some((*column, row.cells.get(*index)?)));
            cells.map(value).chain(is_incomplete.then(|| reason.take())).collect::<Vec<_>>()
        });
        let content = Packed::of(|file| match self.format {
            Format::Json => write_json(file, &keys, records),
            _ => write_csv(file, &keys, records),
        });
        let name = label.to_lowercase().replace(' ', "-");
        self.file = Some((
            format!("{name}.{}", if self.format == Format::Json { "json" } else { "csv" }),
            content,
        ));
    }
}

/// A file that lacks something says so in its name, and a header says what.
pub fn attachment(name: &str, content_type: &str, body: Vec<u8>, missing: &[String]) -> Response {
    let mut name = name.replace(|c: char| !(c.is_ascii_alphanumeric() || "-.".contains(c)), "_");
    let mut headers = Vec::new();
    if !missing.is_empty() {
        name.insert_str(name.rfind('.').unwrap_or(name.len()), "-incomplete");
        let why = clipped(&missing.join(" "), HEADER_CHARACTERS);
        let why = why.replace(|c: char| c != ' ' && !c.is_ascii_graphic(), "?");
        headers.push(("pulsarscope-incomplete".to_owned(), why));
    }
    headers.push(("content-disposition".to_owned(), format!("attachment; filename=\"{name}\"")));
    Response { content_type: Some(content_type.to_owned()), headers, body, ..Response::empty(200) }
}

/// What the screen's list lacks, as sentences.
async fn missing(cx: &ScreenContext<'_>) -> Result<Vec<String>, Error> {
    use ScreenName::*;
    Ok(match (cx.name, cx.text(Param::Tab)) {
        (
            Some(
                Broker | Namespaces | OwnershipTable | Replication | Subscriptions | Tenant
                | Tenants | Topics,
            ),
            _,
        )
        | (Some(Brokers), "") => {
            let area = cx.area()?;
            let survey = cx.surveyor().survey();
            let mut missing = pulsarscope_service::missing(&survey, &area, cx.now());
            // Other lists have a row for what no broker reports. This one says so when it ranks.
            let is_ranking =
                cx.name == Some(ScreenName::Subscriptions) && !cx.text(Param::Sort).is_empty();
            let unreported = if is_ranking { survey.coverage(&area).unknown } else { 0 };
            missing.extend((unreported > 0).then(|| {
                let number = count(unreported as u64);
                format!(
                    "It lacks the topics or partitions that no broker reports, {number} in all."
                )
            }));
            missing
        }
        (Some(TopicSubscriptions), _) => {
            let parts = cx.parts(&cx.topic()?).await?;
            let unseen = parts.iter().filter(|part| part.figures.is_none());
            let unseen: Vec<String> =
                unseen.map(|part| part.name.local_name().to_owned()).collect();
            let why = || {
                format!("The subscriptions of {} are in no broker's report.", short_list(&unseen))
            };
            Vec::from_iter((!unseen.is_empty()).then(why))
        }
        (Some(TopicPartitions), _) => {
            let location = pulsarscope_service::locate(cx.surveyor(), &cx.topic()?).await?;
            let [shown, all] =
                [location.places.len(), location.partitions].map(|number| number as u64);
            let why =
                || format!("It has only the first {} of {} partitions.", count(shown), count(all));
            Vec::from_iter((all > shown).then(why))
        }
        // These ask each partition or broker, and their notices name those that are left out.
        (Some(TopicStorage | TopicTraffic), _) | (Some(Brokers), "settings" | "bookies") => {
            let said = |block| match block {
                Block::Notice { headline, detail, .. } => {
                    Some(format!("{headline} {detail}").trim().to_owned())
                }
                _ => None,
            };
            crate::draw(cx).await?.blocks.into_iter().filter_map(said).collect()
        }
        // The others have their rows from calls whose failure is an error.
        _ => Vec::new(),
    })
}

pub async fn download(cx: &ScreenContext<'_>) -> Result<Response, Error> {
    let (format, content_type) = match cx.text(Param::Format) {
        "json" => (Format::Json, "application/json"),
        "csv" => (Format::Csv, "text/csv"),
        "jsonl" if cx.name == Some(ScreenName::TopicMessages) => {
            (Format::JsonLines, "application/jsonl")
        }
        _ => return Err(Error::new(ErrorKind::InvalidInput, "the format must be csv or json")),
    };
    cx.guard.require_visible(&cx.view)?;
    // A page fills in later, but a file cannot. Non-persistent topics come only with the figures.
    cx.screens.console.await_topics().await;
    let _turn = cx.screens.bulky.lock().await;
    let missing = missing(cx).await?;
    *lock(&cx.export) = Some(Sink { format, missing, file: None });
    crate::draw(cx).await?;
    let file = lock(&cx.export).take().and_then(|sink| Some((sink.file?, sink.missing)));
    let ((name, content), missing) =
        file.ok_or_else(|| Error::new(ErrorKind::NotFound, "this page has no list to export"))?;
    let content = content.map_err(|error| {
        Error::new(ErrorKind::Server, format!("the file cannot be made: {error}"))
    })?;
    let head = attachment(&name, content_type, Vec::new(), &missing);
    Ok(Response { stream: Some(Arc::new(content)), ..head })
}
