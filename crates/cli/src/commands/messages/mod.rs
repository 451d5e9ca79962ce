//! `messages`: search, tail, send and replay.

mod reading;
mod sending;

use super::tasks::subscriptions::time;
use crate::args::Global;
use crate::usage;
use clap::{Args, Subcommand};
use pulsarscope_core::internal::text::printable_lines;
use pulsarscope_messages::expression::Mistake;
use pulsarscope_messages::filter::{Criteria, Filter, Wrong};

#[derive(Subcommand)]
pub enum Command {
    /// Print the messages that match, the oldest first
    Search(reading::SearchOptions),
    /// Print the messages that match as they are published, until Ctrl-C
    Tail(reading::Options),
    /// Send a message, or a file of many, encoded by the topic's schema
    Send(sending::SendOptions),
    /// Send dead letters again to the topics that they came from
    Replay(sending::ReplayOptions),
}

#[derive(Args)]
pub struct Filters {
    /// Within the key, a property or the value, in any case
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// The whole key
    #[arg(long, allow_hyphen_values = true)]
    key: Option<String>,
    /// Such as 'value.customer.id == 42 && properties.region == "eu"'
    #[arg(long = "where", value_name = "CEL", allow_hyphen_values = true)]
    expression: Option<String>,
    /// Published at or after this: RFC 3339, or a span before now such as 10m
    #[arg(long, value_name = "TIME", value_parser = time)]
    from: Option<u64>,
    /// Published at or before this
    #[arg(long, value_name = "TIME", value_parser = time)]
    to: Option<u64>,
}

impl Filters {
    fn checked(self) -> anyhow::Result<Filter> {
        let Self { text, key, expression, from: since, to: until } = self;
        let source = expression.clone().unwrap_or_default();
        Filter::new(Criteria { text, key, expression, since, until }).map_err(|wrong| match wrong {
            Wrong::Expression(mistake) => marked("--where", &source, &mistake),
            other => usage(other.to_string()),
        })
    }
}

fn marked(option: &str, source: &str, mistake: &Mistake) -> anyhow::Error {
    eprintln!("{}", printable_lines(&mistake.marked(source)));
    usage(format!("{option} is wrong {mistake}"))
}

pub async fn run(global: &Global, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Search(options) => reading::search(global, options).await,
        Command::Tail(options) => reading::tail(global, options).await,
        Command::Send(options) => super::tasks::run(global, options).await,
        Command::Replay(options) => super::tasks::run(global, options).await,
    }
}
