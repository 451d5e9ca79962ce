//! When Pulsar splits and merges a scalable topic's segments by itself.

use super::catalogue::parts::{USUAL, V5_0, namespace, setting, topic};
use super::spec::Kind::{Flag, Float, Int, Long};
use super::spec::*;
use super::wording::Amount;
use crate::internal::units::{count, counted, size};
use serde_json::Value;

pub const POLICY: Policy = Policy {
    key: "scalable-topic-auto-scale",
    title: "Segment auto-scaling",
    group: Group::Creation,
    shape: Shape::AutoScale,
    merge: Merge::Fields,
    topic: Some(TopicRoute {
        global: None,
        applied: Applied::Missing,
        scalable: true,
        since: V5_0,
        ..topic("autoScalePolicy")
    }),
    namespace: Some(NamespaceRoute {
        since: V5_0,
        ..namespace("scalableTopicAutoScalePolicy", "scalableTopicAutoScalePolicy")
    }),
    broker: SETTINGS,
    effect: "A scalable topic has {}",
    off: ("off", "No segment is split or merged unless someone asks"),
    ..USUAL
};

const fn filling(
    field: &'static str,
    key: &'static str,
    kind: Kind,
    default: &'static str,
) -> Setting {
    setting(key, kind, default).fills(field).dynamic_since(V5_0).since(V5_0)
}

/// One for each of the policy's fields.
#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    filling("enabled", "scalableTopicAutoScaleEnabled", Flag, "true"),
    filling("minSegments", "scalableTopicMinSegments", Int, "1"),
    filling("maxSegments", "scalableTopicMaxSegments", Int, "64"),
    filling("splitMsgRateInThreshold", "scalableTopicSplitMsgRateInThreshold", Float, "10000.0"),
    filling("splitBytesRateInThreshold", "scalableTopicSplitBytesRateInThreshold", Long, "50000000"),
    filling("splitMsgRateOutThreshold", "scalableTopicSplitMsgRateOutThreshold", Float, "50000.0"),
    filling("splitBytesRateOutThreshold", "scalableTopicSplitBytesRateOutThreshold", Long, "250000000"),
    filling("splitCooldownSeconds", "scalableTopicSplitCooldownSeconds", Long, "60"),
    filling("mergeMsgRateInThreshold", "scalableTopicMergeMsgRateInThreshold", Float, "1000.0"),
    filling("mergeBytesRateInThreshold", "scalableTopicMergeBytesRateInThreshold", Long, "5000000"),
    filling("mergeMsgRateOutThreshold", "scalableTopicMergeMsgRateOutThreshold", Float, "5000.0"),
    filling("mergeBytesRateOutThreshold", "scalableTopicMergeBytesRateOutThreshold", Long, "25000000"),
    filling("mergeWindowSeconds", "scalableTopicMergeWindowSeconds", Long, "300"),
    filling("mergeCooldownSeconds", "scalableTopicMergeCooldownSeconds", Long, "300"),
    filling("maxDagDepth", "scalableTopicMaxDagDepth", Int, "10"),
    filling("splitVsRebucketMinMsgRateInThreshold", "scalableTopicSplitVsRebucketMinMsgRateInThreshold", Float, "1000.0"),
    filling("rebucketCooldownSeconds", "scalableTopicRebucketCooldownSeconds", Long, "60"),
];

/// Each rate's field for splitting, and its field for merging.
const THRESHOLDS: [[&str; 2]; 4] = [
    ["splitMsgRateInThreshold", "mergeMsgRateInThreshold"],
    ["splitBytesRateInThreshold", "mergeBytesRateInThreshold"],
    ["splitMsgRateOutThreshold", "mergeMsgRateOutThreshold"],
    ["splitBytesRateOutThreshold", "mergeBytesRateOutThreshold"],
];

/// One level's value can have only some of the fields.
pub(super) fn amount(value: &Value) -> Option<Amount> {
    if field(value, "enabled") == false {
        return None;
    }
    let given = |name| field(value, name).as_f64();
    let range = match (given("minSegments"), given("maxSegments")) {
        (Some(least), Some(most)) => {
            Some(format!("{} to {}", count(least as i64), counted(most as i64, "segment")))
        }
        (Some(least), None) => Some(format!("at least {}", counted(least as i64, "segment"))),
        (None, Some(most)) => Some(format!("at most {}", counted(most as i64, "segment"))),
        (None, None) => None,
    };
    let rates = |side: usize, joint: &str| {
        let [messages_in, bytes_in, messages_out, bytes_out] =
            THRESHOLDS.map(|names| given(names.get(side)?));
        let both = |messages: Option<f64>, bytes: Option<f64>| {
            Some(format!("{} msg/s {joint} {}/s", count(messages? as i64), size(bytes?)))
        };
        let (published, delivered) = (both(messages_in, bytes_in)?, both(messages_out, bytes_out)?);
        Some(format!("{published} in, {joint} {delivered} out"))
    };
    let given_fields = value.as_object().map_or(0, |fields| fields.len());
    let short = range.unwrap_or_else(|| format!("{} set", counted(given_fields as i64, "field")));
    let long = match rates(0, "or").zip(rates(1, "and")) {
        Some((split, merge)) => format!(
            "{short}: one is split for more consumers or above {split}, and two are merged below {merge}"
        ),
        None => short.clone(),
    };
    Some(Amount::new(short, long))
}

/// The field to blame and why, if Pulsar would not go by these fields together.
pub(super) fn problem(merged: &Value) -> Option<(&'static str, &'static str)> {
    let given = |name| field(merged, name).as_f64();
    if given("minSegments").is_some_and(|least| least < 1.0) {
        return Some(("minSegments", "a topic needs at least 1 segment"));
    }
    if given("minSegments").zip(given("maxSegments")).is_some_and(|(least, most)| most < least) {
        return Some(("maxSegments", "the most segments must not be below the fewest"));
    }
    let negative = SETTINGS.iter().find(|own| given(own.field).is_some_and(|number| number < 0.0));
    if let Some(setting) = negative {
        return Some((setting.field, "it must be 0 or more"));
    }
    let is_crossed = |[split, merge]: &[&'static str; 2]| {
        given(split).zip(given(merge)).is_some_and(|(split, merge)| split <= merge)
    };
    let [split, _] = THRESHOLDS.into_iter().find(is_crossed)?;
    Some((split, "each rate for splitting must be above the same rate for merging"))
}
