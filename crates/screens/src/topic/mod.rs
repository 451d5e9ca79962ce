//! The tabs of a topic's page.

mod entries;
mod ledger_details;
pub mod messages;
pub mod owner;
pub mod partitions;
pub mod payload;
pub mod reading;
pub mod schema;
pub mod segments;
pub mod storage;
pub mod traffic;
pub mod versions;

pub use pulsarscope_engine::schema::schema_call;
pub use reading::Readings;

use crate::context::{AT_ONCE, ScreenContext};
use crate::parts::{link, notice, notice_with, sentence};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::transport::{Portable, bounded, boxed};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::stats::{InternalStats, Position};
use pulsarscope_core::internal::units::plural;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Cell, LinkStyle, Tone};
use pulsarscope_survey::Partition;
use serde::de::DeserializeOwned;

/// A live tab asks about no more partitions than this.
const PARTS_WATCHED: usize = 64;

/// Where asking would load the topic, a notice to show instead. The parameter `wake` overrules it.
pub fn asleep(cx: &ScreenContext<'_>, parts: &[Partition], what: &str) -> Option<Block> {
    let idle = parts.iter().find(|part| !part.loaded)?;
    let denial = cx.denial(Some(idle.name.namespace().tenant()));
    if cx.view.flag(Param::Wake) && denial.is_none() {
        return None;
    }
    let state = if idle.idle { "is not loaded" } else { "is not known to be loaded" };
    let cause = idle.failure.as_ref().map(|why| sentence(&why.to_string()) + " ");
    let risk = format!(
        "{}{what} cannot be read without loading it, and then Pulsar may delete it as inactive.",
        cause.unwrap_or_default()
    );
    let headline = format!("{} {state}.", idle.name.local_name());
    Some(match denial {
        None => notice_with(
            Tone::Info,
            headline,
            risk,
            vec![link("Load it and read", cx.with(&[(Param::Wake, "true")]), LinkStyle::Primary)],
        ),
        Some(why) => notice(Tone::Info, headline, format!("{risk} You cannot load it: {why}.")),
    })
}

/// The first of the parts that a tab may ask about, and notices about the others.
fn awake(
    cx: &ScreenContext<'_>,
    parts: Vec<Partition>,
    what: &str,
) -> Result<(Vec<Partition>, Vec<Block>), Error> {
    let (mut parts, mut notices) = all_awake(cx, parts, what)?;
    if parts.len() > PARTS_WATCHED {
        let all = plural(parts.len(), "partition");
        notices.push(notice(
            Tone::Info,
            "",
            format!("Only the first {PARTS_WATCHED} of {all} are shown."),
        ));
        parts.truncate(PARTS_WATCHED);
    }
    Ok((parts, notices))
}

fn all_awake(
    cx: &ScreenContext<'_>,
    mut parts: Vec<Partition>,
    what: &str,
) -> Result<(Vec<Partition>, Vec<Block>), Error> {
    let failures = Vec::from_iter(parts.iter().filter_map(|part| part.failure.clone()));
    // As an error, this leaves the page with what it showed last.
    if parts.iter().all(|part| part.failure.is_some() || part.state == BundleState::Unknown) {
        let survey = cx.surveyor().survey();
        let silence = || survey.live_brokers().find_map(|(_, broker)| broker.silence.as_ref());
        if let Some(why) = failures.first().or_else(silence) {
            return Err(Error::new(ErrorKind::Unreachable, why.to_string()));
        }
    }
    parts.retain(|part| part.failure.is_none());
    let asleep = asleep(cx, &parts, what);
    parts.retain(|part| asleep.is_none() || part.loaded);
    Ok((parts, unread(&failures).into_iter().chain(asleep).collect()))
}

/// From the failure of each part that could not be read.
fn unread(failures: &[Error]) -> Option<Block> {
    let headline = format!("{} could not be read.", plural(failures.len(), "partition"));
    Some(notice(Tone::Warning, headline, sentence(&failures.first()?.to_string())))
}

/// One reply for each part. It loads those that are idle.
pub async fn read_each<'a, T: DeserializeOwned + Portable>(
    cx: &ScreenContext<'_>,
    route: Route,
    parts: &'a [Partition],
) -> Vec<(&'a TopicName, Result<T, Error>)> {
    let reads = parts.iter().map(|part| {
        boxed(async move {
            let call = Call::on_topic(route, &part.name);
            let unreadable = |_| {
                Error::new(
                    ErrorKind::BadReply,
                    format!(
                        "cannot {}: the reply is not in the form that Pulsar sends",
                        call.purpose()
                    ),
                )
            };
            let reply = cx.read(call.clone()).await;
            (&part.name, reply.and_then(|reply| serde_json::from_value(reply).map_err(unreadable)))
        })
    });
    bounded(AT_ONCE, reads.collect()).await
}

/// The replies that came, and a notice if some did not. It fails if none did.
fn answered<'a, T>(
    replies: Vec<(&'a TopicName, Result<T, Error>)>,
    notices: &mut Vec<Block>,
) -> Result<Vec<(&'a TopicName, T)>, Error> {
    let failures: Vec<Error> =
        replies.iter().filter_map(|(_, reply)| reply.as_ref().err().cloned()).collect();
    if let Some(first) = failures.first().filter(|_| failures.len() == replies.len()) {
        return Err(first.clone());
    }
    notices.extend(unread(&failures));
    Ok(replies.into_iter().filter_map(|(name, reply)| Some((name, reply.ok()?))).collect())
}

/// The part that keeps an entry. No two topics share a ledger.
pub async fn holder<'a>(
    cx: &ScreenContext<'_>,
    parts: &'a [Partition],
    position: Position,
) -> Result<&'a Partition, Error> {
    let mut failure = None;
    for some in parts.chunks(PARTS_WATCHED) {
        for (part, (_, internal)) in
            some.iter().zip(read_each::<InternalStats>(cx, routes::INTERNAL_STATS, some).await)
        {
            let Ok(internal) = internal.map_err(|error| failure = Some(error)) else { continue };
            // The open ledger has grown since it was read.
            let is_open =
                internal.ledgers.last().is_some_and(|open| open.ledger_id == position.ledger);
            if is_open || internal.entries_from(position).next() == Some(position) {
                return Ok(part);
            }
        }
    }
    let missing = format!(
        "the entry {position} was not found; it is older than what is kept, or another topic's"
    );
    Err(failure.unwrap_or_else(|| Error::new(ErrorKind::NotFound, missing)))
}

/// The title of a column or card about a topic's parts.
pub fn part_title(topic: &TopicName) -> &'static str {
    if topic.is_scalable() { "Segment" } else { "Partition" }
}

fn partition_cell(name: &TopicName) -> Cell {
    name.part_number().map_or_else(|| Cell::figure(None), Cell::count)
}
