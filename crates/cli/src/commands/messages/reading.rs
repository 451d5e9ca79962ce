//! `messages search` and `messages tail`. Messages go to standard output, and all else to standard error.

use super::{Filters, marked};
use crate::args::{Format, Global};
use crate::commands::stop_requested;
use crate::{output, usage};
use anyhow::{anyhow, bail};
use clap::Args;
use futures_util::FutureExt;
use indicatif::{ProgressBar, ProgressStyle};
use pulsarscope_client::{Client, Error};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::text::{printable, printable_json};
use pulsarscope_core::internal::units::{count, percent, short_list};
use pulsarscope_engine::Context;
use pulsarscope_engine::moments::{parse_message_id, rfc3339};
use pulsarscope_messages::codec::protobuf::{self, MessageDescriptor};
use pulsarscope_messages::connection::is_port_failure;
use pulsarscope_messages::expression::Expression;
use pulsarscope_messages::filter::Fit;
use pulsarscope_messages::record::Record;
use pulsarscope_messages::search::{Extent, Id, Query, Scanned, Search};
use pulsarscope_messages::tail::Tail;
use pulsarscope_messages::tally::Tally;
use std::io::{BufWriter, ErrorKind, Stdout, Write};
use std::path::PathBuf;

const MAX_PROTO_BYTES: usize = 1 << 20;
const TOP_VALUES: u64 = 20;

#[derive(Args)]
pub struct Options {
    /// Each with all its partitions, or one partition
    #[arg(required = true, value_name = "TOPIC")]
    topics: Vec<TopicName>,
    #[command(flatten)]
    filters: Filters,
    /// Stop after so many
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Read even if that loads a topic
    #[arg(long)]
    wake: bool,
    /// Decode by this .proto file or descriptor set, and not by the topic's schema
    #[arg(long, value_name = "FILE")]
    proto: Option<PathBuf>,
    /// The message type, if the file has several
    #[arg(long, value_name = "NAME", requires = "proto")]
    proto_type: Option<String>,
}

#[derive(Args)]
pub struct SearchOptions {
    #[command(flatten)]
    reading: Options,
    /// Begin with the newest
    #[arg(long)]
    newest_first: bool,
    /// Only this message; repeatable
    #[arg(long = "id", value_name = "LEDGER:ENTRY", value_parser = parse_message_id)]
    ids: Vec<Id>,
    /// Only what this subscription has not acknowledged
    #[arg(long, short, value_name = "NAME", conflicts_with = "ids", allow_hyphen_values = true)]
    subscription: Option<String>,
    /// Count the matches by this, such as key or value.country, and print the most frequent
    #[arg(long, value_name = "CEL")]
    count_by: Option<String>,
}

impl Options {
    fn protobuf(&self) -> anyhow::Result<Option<MessageDescriptor>> {
        let Some(file) = &self.proto else { return Ok(None) };
        let read = pulsarscope_files::read_limited(file, MAX_PROTO_BYTES).and_then(|bytes| {
            protobuf::of_file(&bytes, self.proto_type.as_deref().unwrap_or_default())
        });
        read.map(Some).map_err(|why| usage(format!("cannot use {}: {why}", file.display())))
    }
}

async fn parts(
    global: &Global,
    client: &Client,
    topics: &[TopicName],
    wake: bool,
) -> anyhow::Result<Vec<TopicName>> {
    let (cx, mut all) = (Context { tenants: &global.tenant, ..Context::new(client) }, Vec::new());
    for topic in topics {
        all.extend(cx.parts(topic).await?);
    }
    let idle =
        Vec::from_iter(all.iter().filter(|part| !part.loaded).map(|part| part.name.to_string()));
    if !idle.is_empty() && !wake {
        bail!(
            "reading could load {}, and then Pulsar may delete it as inactive; to do so, add --wake",
            short_list(&idle)
        );
    }
    let mut names = Vec::from_iter(all.into_iter().map(|part| part.name));
    names.sort();
    names.dedup();
    Ok(names)
}

fn unreachable(error: Error) -> anyhow::Error {
    match is_port_failure(&error) {
        true => anyhow!(
            "{error}. Messages are read over Pulsar's binary port; --service-url names its address"
        ),
        false => error.into(),
    }
}

struct Printer {
    out: BufWriter<Stdout>,
    format: Format,
    /// Whether a line must say which topic it is of.
    names_topics: bool,
    printed: u64,
    limit: u64,
}

impl Printer {
    fn new(global: &Global, options: &Options) -> Self {
        let (out, limit) = (BufWriter::new(std::io::stdout()), options.limit.unwrap_or(u64::MAX));
        Self {
            out,
            format: global.output,
            names_topics: options.topics.len() > 1,
            printed: 0,
            limit,
        }
    }

    fn wants_more(&self) -> bool {
        self.printed < self.limit
    }

    /// A reader that stops early, such as `head`, wants no more.
    fn check(&mut self, written: std::io::Result<()>) -> anyhow::Result<()> {
        match written {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.limit = 0,
            written => written?,
        }
        Ok(())
    }

    fn print(&mut self, record: &Record) -> anyhow::Result<()> {
        let line = match self.format {
            Format::Json => printable_json(&record.json()),
            Format::Table => {
                let topic =
                    self.names_topics.then(|| format!("{}  ", record.part.base().local_name()));
                let (time, key) = (rfc3339(record.published), record.key().unwrap_or("-".into()));
                printable(&format!(
                    "{time}  {}{}  {key}  {}",
                    topic.unwrap_or_default(),
                    record.id(),
                    record.in_line()
                ))
            }
        };
        self.printed += 1;
        let written = writeln!(self.out, "{line}");
        self.check(written)
    }

    fn flush(&mut self) -> anyhow::Result<()> {
        let flushed = self.out.flush();
        self.check(flushed)
    }
}

fn conclude(matches: u64, scanned: Scanned, fit: &Fit, ending: &str) {
    let found = match matches {
        0 => "No match".to_owned(),
        1 => "1 match".to_owned(),
        _ => format!("{} matches", count(matches)),
    };
    eprintln!("{found} in the {} scanned{ending}.", scanned.amount());
    scanned.caveats().iter().for_each(|caveat| output::note(caveat));
    fit.failure()
        .iter()
        .for_each(|why| output::note(&format!("the expression fitted no message: {why}")));
}

pub async fn search(global: &Global, options: SearchOptions) -> anyhow::Result<()> {
    let SearchOptions { reading, newest_first, ids, subscription, count_by } = options;
    let (mut printer, protobuf) = (Printer::new(global, &reading), reading.protobuf()?);
    let counted = |source: &str| {
        Expression::parse(source).map_err(|wrong| marked("--count-by", source, &wrong))
    };
    let query = Query {
        filter: reading.filters.checked()?,
        extent: subscription
            .map_or(if ids.is_empty() { Extent::All } else { Extent::Only(ids) }, Extent::Backlog),
        is_newest_first: newest_first,
        count_by: count_by.as_deref().map(counted).transpose()?,
        protobuf,
    };
    let client = global.client()?;
    let parts = parts(global, &client, &reading.topics, reading.wake).await?;
    let mut search = Search::begin(&client, &parts, query).await.map_err(unreachable)?;
    let bar = ProgressBar::new(1000)
        .with_style(ProgressStyle::with_template("{bar:32} {percent}% {wide_msg}")?);
    let ended = tokio::select! {
        ended = print_matches(&mut search, &mut printer, &bar) => ended,
        () = stop_requested() => Err(anyhow!("stopped before the end")),
    };
    bar.finish_and_clear();
    printer.flush()?;
    if count_by.is_some() {
        print_tally(global, &search.tally, reading.limit.unwrap_or(TOP_VALUES))?;
    }
    let ending = if search.is_over() {
        String::new()
    } else {
        format!(", which is {} of all", percent(search.share()))
    };
    conclude(printer.printed + search.tally.total, search.scanned, &search.fit, &ending);
    ended
}

async fn print_matches(
    search: &mut Search,
    printer: &mut Printer,
    bar: &ProgressBar,
) -> anyhow::Result<()> {
    while printer.wants_more() && !search.is_over() {
        let Some(first) = search.take() else {
            search.step().await?;
            bar.set_position((search.share() * 1000.0) as u64);
            bar.set_message(search.scanned.amount());
            continue;
        };
        bar.suspend(|| {
            printer.print(&first)?;
            while let Some(record) = printer.wants_more().then(|| search.take()).flatten() {
                printer.print(&record)?;
            }
            printer.flush()
        })?;
    }
    Ok(())
}

fn print_tally(global: &Global, tally: &Tally, most: u64) -> anyhow::Result<()> {
    let top = tally.top(most.try_into().unwrap_or(usize::MAX));
    if tally.error > 0 {
        output::note(&format!(
            "there are so many values that a count can be up to {} too low",
            count(tally.error)
        ));
    }
    if global.output == Format::Json {
        let line = |(value, times): &(&str, u64)| {
            printable_json(&format!("{{\"value\":{value},\"count\":{times}}}"))
        };
        return top.iter().try_for_each(|own| output::print(&line(own)));
    }
    let row = |(value, times): (&str, u64)| {
        vec![count(times), percent(times as f64 / tally.total as f64), value.to_owned()]
    };
    let rows =
        [output::heading(&["COUNT", "SHARE", "VALUE"])].into_iter().chain(top.into_iter().map(row));
    output::print(&output::table(&Vec::from_iter(rows)))
}

pub async fn tail(global: &Global, options: Options) -> anyhow::Result<()> {
    let (mut printer, protobuf) = (Printer::new(global, &options), options.protobuf()?);
    let (filter, client) = (options.filters.checked()?, global.client()?);
    let until = filter.criteria.until;
    let parts = parts(global, &client, &options.topics, options.wake).await?;
    let mut tail =
        Tail::begin(&client, &parts, filter, protobuf.as_ref()).await.map_err(unreachable)?;
    eprintln!("Following. Ctrl-C stops.");
    let ended = tokio::select! {
        ended = follow(&client, &mut tail, &mut printer, until) => ended,
        () = stop_requested() => Ok(()),
    };
    printer.flush()?;
    conclude(printer.printed, tail.scanned, &tail.fit, "");
    ended
}

/// With `until`, it ends once every partition has passed that, or all are silent after it.
async fn follow(
    client: &Client,
    tail: &mut Tail,
    printer: &mut Printer,
    until: Option<u64>,
) -> anyhow::Result<()> {
    while printer.wants_more() && until.is_none_or(|until| !tail.has_passed(until)) {
        let records = match tail.next().now_or_never() {
            Some(records) => records,
            None => {
                printer.flush()?;
                match tokio::time::timeout(std::time::Duration::from_secs(2), tail.next()).await {
                    Ok(records) => records,
                    Err(_) if until.is_some_and(|until| client.transport().now() > until) => break,
                    Err(_) => continue,
                }
            }
        };
        for record in records? {
            if printer.wants_more() {
                printer.print(&record)?;
            }
        }
    }
    Ok(())
}
