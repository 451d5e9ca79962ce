//! `messages send` and `messages replay`. Each only builds a request.

use super::Filters;
use crate::commands::tasks::subscriptions::time;
use crate::commands::tasks::{Task, pair};
use crate::usage;
use clap::{ArgGroup, Args};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::input::read_limited;
use pulsarscope_core::internal::text::decode;
use pulsarscope_engine::Request;
use pulsarscope_engine::messages::drafts::{Draft, Value};
use pulsarscope_engine::moments::{parse_delay, parse_message_id};
use pulsarscope_engine::request::Replay;
use pulsarscope_messages::search::Id;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Args)]
#[command(group = ArgGroup::new("content").required(true))]
pub struct SendOptions {
    /// It must exist
    topic: TopicName,
    /// JSON where the topic's schema has a structure, and otherwise text
    #[arg(long, group = "content", value_name = "TEXT", allow_hyphen_values = true)]
    value: Option<String>,
    /// A message on each line, or what `messages search --output json` printed; - is standard input
    #[arg(long, group = "content", value_name = "FILE")]
    file: Option<PathBuf>,
    /// No value, which deletes the key from a compacted topic
    #[arg(long, group = "content")]
    null: bool,
    /// Take each line of the file as a value, even one that has `value` and `key`
    #[arg(long, requires = "file")]
    raw: bool,
    #[arg(long, allow_hyphen_values = true)]
    key: Option<String>,
    /// Repeatable
    #[arg(long = "property", value_name = "KEY=VALUE", value_parser = pair)]
    properties: Vec<(String, String)>,
    /// In place of the one that the Java client would take for the key
    #[arg(long, value_name = "N")]
    partition: Option<u32>,
    #[arg(long, value_name = "TIME", value_parser = time)]
    event_time: Option<u64>,
    /// Deliver it after so long, such as 30s
    #[arg(long, value_name = "SPAN", value_parser = parse_delay)]
    delay: Option<u64>,
    /// In a dry run, read the schema even if that loads the topic
    #[arg(long)]
    wake: bool,
}

#[derive(Args)]
pub struct ReplayOptions {
    #[arg(value_name = "DEAD_LETTER_TOPIC")]
    topic: TopicName,
    #[command(flatten)]
    filters: Filters,
    /// Only this message; repeatable
    #[arg(long = "id", value_name = "LEDGER:ENTRY", value_parser = parse_message_id)]
    ids: Vec<Id>,
    /// In place of the topic that each came from
    #[arg(long, value_name = "TOPIC")]
    into: Option<TopicName>,
    /// Another value for the one that --id names
    #[arg(long, value_name = "TEXT", requires = "ids", allow_hyphen_values = true)]
    value: Option<String>,
    /// In a dry run, read the letters even if that loads a topic
    #[arg(long)]
    wake: bool,
}

fn read(file: &Path) -> Result<String, String> {
    let bytes = match file == Path::new("-") {
        true => read_limited(std::io::stdin(), MAX_FILE_BYTES)?,
        false => pulsarscope_files::read_limited(file, MAX_FILE_BYTES)?,
    };
    decode(&bytes).map_err(|error| error.to_string())
}

impl Task for SendOptions {
    fn request(self) -> anyhow::Result<Request> {
        let draft = Draft {
            key: self.key,
            value: self.value.map_or(Value::Null, Value::Text),
            properties: self.properties.into_iter().collect(),
            event_time: self.event_time,
            delay_ms: self.delay,
            partition: self.partition,
            ..Draft::default()
        };
        let drafts = match &self.file {
            Some(file) => read(file)
                .and_then(|text| draft.for_each_line(&text, self.raw))
                .map_err(|why| usage(format!("cannot use {}: {why}", file.display())))?,
            None => vec![draft],
        };
        Ok(Request::SendMessages { topic: self.topic, drafts })
    }

    fn wakes(&self) -> bool {
        self.wake
    }
}

impl Task for ReplayOptions {
    fn request(self) -> anyhow::Result<Request> {
        let Self { topic, filters, ids, into, value: edit, .. } = self;
        Ok(Request::Replay(Replay {
            topic,
            criteria: filters.checked()?.criteria,
            ids,
            into,
            edit,
        }))
    }

    fn wakes(&self) -> bool {
        self.wake
    }
}
