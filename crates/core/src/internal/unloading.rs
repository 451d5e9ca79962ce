//! Unloading a subscription (PIP-240): which subscriptions a selector means, and which are spared.

use super::input::clipped;
use super::stats::{OWN_READER, is_internal_cursor};
use super::{pattern, split_partition};
use crate::TopicName;
use std::collections::BTreeSet;

pub const ALL: &str = "**";
/// How much of a selector an error repeats.
const QUOTED_CHARACTERS: usize = 120;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub chosen: Vec<String>,
    /// Names that the pattern matches, with why each is left alone.
    pub skipped: Vec<(String, &'static str)>,
}

/// Why a subscription is never unloaded.
pub fn exclusion(topic: &TopicName, name: &str) -> Option<&'static str> {
    let base = split_partition(topic.local_name()).0;
    let for_transactions = base.starts_with("__transaction_buffer_snapshot")
        || base.ends_with("__transaction_pending_ack")
        || base.starts_with("__transaction_log_")
        || base == "transaction_coordinator_assign";
    Some(match name {
        _ if for_transactions => "Pulsar's transactions depend on this topic's subscriptions",
        "__compaction" => "it is compaction's cursor",
        "pulsar.dedup" => "it is deduplication's cursor",
        _ if name.starts_with("pulsar.repl.") => "it is geo-replication's cursor",
        _ if name.starts_with(OWN_READER) => "it is pulsarscope's, which is reading messages",
        _ if is_internal_cursor(name) => "it is a shadow topic's cursor",
        _ => return None,
    })
}

/// Why nothing is to be unloaded.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    Pattern(String),
    NoMatch(String),
}

pub fn select(
    topic: &TopicName,
    existing: &BTreeSet<String>,
    selector: &str,
) -> Result<Selection, Refusal> {
    let quoted = clipped(selector, QUOTED_CHARACTERS);
    if existing.contains(selector)
        || (is_internal_cursor(selector) && !selector.contains(['*', '+', '?', '[', '(']))
    {
        return match exclusion(topic, selector) {
            Some(why) => Err(Refusal::NoMatch(format!("`{quoted}` is never unloaded: {why}"))),
            None => Ok(Selection { chosen: vec![selector.to_owned()], skipped: Vec::new() }),
        };
    }
    let searched = existing.iter().map(String::len).sum();
    let pattern = (selector != ALL).then(|| pattern::whole_name(selector, searched));
    let pattern = pattern.transpose().map_err(|error| Refusal::Pattern(format!("`{quoted}` is neither a subscription of {topic} nor a valid pattern ({error}); for all, use {ALL}")))?;
    let mut selection = Selection::default();
    for name in
        existing.iter().filter(|name| pattern.as_ref().is_none_or(|pattern| pattern.is_match(name)))
    {
        match exclusion(topic, name) {
            Some(why) => selection.skipped.push((name.clone(), why)),
            None => selection.chosen.push(name.clone()),
        }
    }
    match (selection.chosen.is_empty(), selection.skipped.first()) {
        (false, _) => Ok(selection),
        (true, Some((name, why))) => Err(Refusal::NoMatch(format!(
            "`{quoted}` matches only what is never unloaded, such as `{name}`: {why}"
        ))),
        (true, None) => {
            Err(Refusal::NoMatch(format!("`{quoted}` matches no subscription of {topic}")))
        }
    }
}
