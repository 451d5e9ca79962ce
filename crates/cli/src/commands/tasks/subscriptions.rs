//! Tasks on a subscription and its cursor.

use super::Task;
use clap::{ArgGroup, Args, Subcommand};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_engine::Request;
use pulsarscope_engine::moments::{parse_age, parse_id, parse_time};
use pulsarscope_engine::request::{Extent, Goal, Subscription};
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Args)]
pub struct Named {
    /// A topic, with all its partitions, or one partition
    topic: TopicName,
    #[arg(long, short, value_name = "NAME", allow_hyphen_values = true)]
    subscription: String,
}

#[derive(Subcommand)]
pub enum SubscriptionTask {
    /// Create a subscription on every partition
    CreateSubscription {
        #[command(flatten)]
        named: Named,
        /// Where it begins: latest, earliest or LEDGER:ENTRY
        #[arg(long = "messageId", short, alias = "message-id", value_name = "ID", default_value = "latest", value_parser = position)]
        message_id: Position,
        /// Replicate its position to the other clusters
        #[arg(long, short)]
        replicated: bool,
    },
    /// Delete a subscription
    Unsubscribe {
        #[command(flatten)]
        named: Named,
        /// Disconnect its consumers
        #[arg(long, short)]
        force: bool,
    },
    /// Drop the oldest entries of a subscription's backlog
    #[command(group = ArgGroup::new("extent").required(true))]
    Skip {
        #[command(flatten)]
        named: Named,
        /// So many of each partition
        #[arg(long, short = 'n', value_name = "N", group = "extent")]
        count: Option<u32>,
        /// This entry, and all before it in its partition
        #[arg(long, value_name = "LEDGER:ENTRY", group = "extent", value_parser = parse_id)]
        through: Option<Position>,
        /// In a dry run, read its ledgers even if that loads the topic
        #[arg(long)]
        wake: bool,
    },
    /// Drop a subscription's whole backlog
    ClearBacklog(Named),
    /// Drop what is older than an age from a subscription's backlog
    ExpireMessages {
        #[command(flatten)]
        named: Named,
        /// Such as 90s, 2h or 7d; a bare number is seconds
        #[arg(long = "expireTime", short = 't', alias = "expire-time", value_name = "AGE", value_parser = age)]
        expire_time: u32,
    },
    /// Move a subscription's cursor back or forth
    #[command(group = ArgGroup::new("goal").required(true))]
    ResetCursor {
        #[command(flatten)]
        named: Named,
        /// RFC 3339, or a span before now such as 10m
        #[arg(long, short, group = "goal", value_parser = time)]
        time: Option<u64>,
        /// earliest, latest or LEDGER:ENTRY
        #[arg(long = "messageId", short, alias = "message-id", value_name = "ID", group = "goal", value_parser = position)]
        message_id: Option<Position>,
        /// In a dry run, read its ledgers even if that loads the topic
        #[arg(long)]
        wake: bool,
    },
}

fn position(text: &str) -> Result<Position, String> {
    match text {
        "earliest" => Ok(Position::EARLIEST),
        "latest" => Ok(Position::LATEST),
        _ => parse_id(text),
    }
}

/// pulsar-admin takes a bare number for seconds.
fn with_unit(text: &str) -> String {
    if text.parse::<u32>().is_ok() { format!("{text}s") } else { text.to_owned() }
}

fn age(text: &str) -> Result<u32, String> {
    parse_age(&with_unit(text))
}

pub fn time(text: &str) -> Result<u64, String> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    parse_time(text, now.as_millis() as u64)
}

impl From<Named> for Subscription {
    fn from(named: Named) -> Self {
        Self { topic: named.topic, name: named.subscription }
    }
}

impl Task for SubscriptionTask {
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::CreateSubscription { named, message_id, replicated } => {
                Request::CreateSubscription {
                    subscription: named.into(),
                    start: message_id,
                    replicated,
                }
            }
            Self::Unsubscribe { named, force } => {
                Request::DeleteSubscription { subscription: named.into(), force }
            }
            Self::Skip { named, count, through, .. } => {
                let extent = through.map_or(Extent::Count(count.unwrap_or(0)), Extent::Through);
                Request::Skip { subscription: named.into(), extent }
            }
            Self::ClearBacklog(named) => Request::ClearBacklog { subscription: named.into() },
            Self::ExpireMessages { named, expire_time } => {
                Request::ExpireMessages { subscription: named.into(), seconds: expire_time }
            }
            Self::ResetCursor { named, time, message_id, .. } => {
                let goal = message_id.map_or(Goal::Time(time.unwrap_or(0)), Goal::Id);
                Request::ResetCursor { subscription: named.into(), goal }
            }
        })
    }

    fn wakes(&self) -> bool {
        matches!(self, Self::Skip { wake: true, .. } | Self::ResetCursor { wake: true, .. })
    }
}
