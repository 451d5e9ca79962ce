//! What a change of the enforced value can delete or stop.

use crate::internal::units;
use crate::policy::spec::{Policy, Shape, is_true, number, text};
use crate::policy::wording::{self, seconds};
use serde_json::Value;

/// The largest backlog of a topic's partitions, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    Known(u64),
    Unknown,
}

/// A limit, with none as the largest.
fn limit(value: &Value, name: &str, none_up_to: i64) -> i64 {
    Some(number(value, name)).filter(|limit| *limit > none_up_to).unwrap_or(i64::MAX)
}

fn evicts(quota: &Value) -> bool {
    text(quota, "policy") == "consumer_backlog_eviction"
}

/// A quota that evicts has a stake instead.
pub fn stops_producers(policy: &Policy, to: &Value, backlog: Backlog) -> Option<String> {
    let Backlog::Known(bytes @ 1..) = backlog else { return None };
    let is_reached = u64::try_from(number(to, "limitSize")).is_ok_and(|limit| bytes >= limit);
    (policy.shape == Shape::SizeQuota && is_reached && !evicts(to)).then(|| {
        format!(
            "The backlog of {} fills this quota already, so producers cannot send until it shrinks.",
            units::size(bytes as f64)
        )
    })
}

/// `from` is `None` if it is not known, and then counts as the most lenient value.
pub fn stake(
    policy: &Policy,
    cluster: Option<&str>,
    from: Option<&Value>,
    to: &Value,
    backlog: Backlog,
) -> Option<String> {
    let lowered = |name, none_up_to| {
        limit(to, name, none_up_to) < from.map_or(i64::MAX, |from| limit(from, name, none_up_to))
    };
    let evicts_more = |name, none_up_to| {
        let newly = !from.is_some_and(evicts) && limit(to, name, none_up_to) < i64::MAX;
        evicts(to) && (newly || lowered(name, none_up_to))
    };
    let amount = || wording::describe(policy, to);
    match policy.key {
        "message-ttl" if lowered("", 0) => Some(format!(
            "Unacknowledged messages older than {} expire, and no consumer gets them.",
            amount()
        )),
        "retention" => {
            let keeps = |value: &Value| wording::retention_limits(value).is_some();
            let less = lowered("retentionTimeInMinutes", -1) || lowered("retentionSizeInMB", -1);
            (from.is_none_or(keeps) && less).then(|| match keeps(to) {
                true => format!(
                    "Acknowledged messages beyond {} are deleted, and cannot be replayed.",
                    amount()
                ),
                false => {
                    "All acknowledged messages are deleted, and cannot be replayed.".to_owned()
                }
            })
        }
        "backlog-quota-size" if evicts_more("limitSize", -1) => {
            let quota = number(to, "limitSize");
            let beyond = format!(
                "the oldest unacknowledged messages beyond {} are dropped",
                units::exact_size(quota)
            );
            match backlog {
                Backlog::Known(bytes) if bytes == 0 || bytes < quota.unsigned_abs() => None,
                Backlog::Known(bytes) => {
                    Some(format!("The backlog is {}, so {beyond}.", units::size(bytes as f64)))
                }
                Backlog::Unknown => {
                    Some(format!("Where the backlog was not measured, it may be that {beyond}."))
                }
            }
        }
        "backlog-quota-age" if evicts_more("limitTime", 0) && backlog != Backlog::Known(0) => {
            Some(format!(
                "Unacknowledged messages older than {} are dropped.",
                seconds(number(to, "limitTime"))
            ))
        }
        "replication-clusters" => {
            let lists = |value: &Value| {
                cluster.is_some_and(|here| wording::names(value).iter().any(|name| name == here))
            };
            let kept = wording::names(to);
            let dropped = from.map(wording::names).unwrap_or_default();
            let dropped: Vec<String> =
                dropped.into_iter().filter(|name| !kept.contains(name)).collect();
            if !lists(to) && from.is_none_or(lists) {
                Some(format!(
                    "The list omits this cluster, {}, so its brokers delete the topics here with all their messages.",
                    cluster.unwrap_or("or may")
                ))
            } else {
                (!dropped.is_empty()).then(|| {
                    format!(
                        "Messages stop going to {}. Where this list is shared, the topics there are deleted.",
                        units::list(&dropped)
                    )
                })
            }
        }
        "allowed-clusters" => {
            let (here, kept) = (cluster?, wording::names(to));
            let dropped = from.map(wording::names).unwrap_or_default();
            let dropped: Vec<String> =
                dropped.into_iter().filter(|name| !kept.contains(name)).collect();
            (!dropped.is_empty()).then(|| {
                let whose = if dropped.iter().any(|name| name == here) {
                    ", this cluster among them"
                } else {
                    ""
                };
                format!(
                    "The topics in {} are deleted{whose}, unless they list it themselves.",
                    units::list(&dropped)
                )
            })
        }
        "subscription-expiration-time" if lowered("", 0) => Some(format!(
            "A subscription that has had no consumer for {} is deleted with its backlog.",
            amount()
        )),
        "inactive-topic-policies" if is_true(to, "deleteWhileInactive") => {
            let wider = |from: &Value| {
                let mode = |value| text(value, "inactiveTopicDeleteMode");
                !is_true(from, "deleteWhileInactive")
                    || (mode(from) != mode(to) && mode(to) == "delete_when_subscriptions_caught_up")
            };
            (from.is_none_or(wider) || lowered("maxInactiveDurationSeconds", -1))
                .then(|| format!("A loaded topic is deleted {}.", amount()))
        }
        _ => None,
    }
}
