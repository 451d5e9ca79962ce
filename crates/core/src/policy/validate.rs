//! The checks that a broker makes before it stores a policy.

use super::spec::{Merge, Policy, Shape, number, text};
use super::{Level, Settings, catalogue, offload, wording};
use serde_json::Value;

const MAX_QUORUM: i64 = 5;
const DRIVERS: [&str; 6] =
    ["S3", "aws-s3", "google-cloud-storage", "filesystem", "azureblob", "aliyun-oss"];

/// Why Pulsar would refuse a value, and with which status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    pub status: u16,
    pub reason: String,
    /// The field of the value to blame, if it is not the first.
    pub field: &'static str,
    /// The policy that stands in the way.
    pub conflicts_with: Option<&'static str>,
}

impl Invalid {
    pub fn new(status: u16, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), field: "", conflicts_with: None }
    }
}

fn require(holds: bool, status: u16, reason: impl Into<String>) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(status, reason)) }
}

/// Checks a value for the topic or the namespace. A rule that needs an unread level passes.
pub fn validate(
    settings: &Settings,
    policy: &Policy,
    level: Level,
    value: &Value,
) -> Result<(), Invalid> {
    let whole = number(value, "");
    match policy.shape {
        Shape::Seconds | Shape::Minutes | Shape::Bytes | Shape::Count(_) => {
            require(whole >= 0, 412, "it must be 0 or more")?;
            let cap = stored(settings, policy.key, &[Level::Broker])
                .filter(|_| policy.merge == Merge::BelowBroker);
            cap.map_or(Ok(()), |cap| {
                require(
                    whole <= number(&cap, ""),
                    412,
                    format!(
                        "it may not exceed the broker's limit of {}",
                        wording::describe(policy, &cap)
                    ),
                )
            })
        }
        Shape::Retention => {
            let (minutes, megabytes) =
                (number(value, "retentionTimeInMinutes"), number(value, "retentionSizeInMB"));
            require(
                minutes >= -1 && megabytes >= -1,
                400,
                "time and size must each be -1 or more",
            )?;
            require(
                (minutes == 0) == (megabytes == 0),
                400,
                "time and size must both be “none”, or neither; for no limit on one, choose “unlimited”",
            ).map_err(|invalid| Invalid { field: if minutes == 0 { "" } else { "retentionSizeInMB" }, ..invalid })?;
            quotas_checked_with_retention(settings, level)
                .iter()
                .try_for_each(|quota| below(quota, value, policy))
        }
        Shape::SizeQuota | Shape::AgeQuota => {
            require(!text(value, "policy").is_empty(), 400, "a quota needs an action")?;
            let retention = stored(settings, "retention", &[level, Level::Namespace]);
            // For a namespace's age quota, Pulsar tests the broker's default instead of the new value.
            let tested = match (level, policy.shape) {
                (Level::Namespace, Shape::AgeQuota) => {
                    stored(settings, policy.key, &[Level::Broker])
                }
                _ => Some(value.clone()),
            };
            tested
                .zip(retention)
                .map_or(Ok(()), |(quota, retention)| below(&quota, &retention, policy))
        }
        Shape::Persistence => {
            let [ensemble, write, ack] =
                ["bookkeeperEnsemble", "bookkeeperWriteQuorum", "bookkeeperAckQuorum"]
                    .map(|name| number(value, name));
            let ordered = MAX_QUORUM >= ensemble && ensemble >= write && write >= ack && ack > 0;
            require(
                ordered,
                400,
                format!(
                    "it must hold that {MAX_QUORUM} ≥ ensemble ≥ write quorum ≥ ack quorum ≥ 1"
                ),
            )
        }
        Shape::Offload => {
            let driver = text(value, offload::DRIVER);
            require(
                DRIVERS.iter().any(|known| known.eq_ignore_ascii_case(driver)),
                412,
                format!("the driver must be one of {}", DRIVERS.join(", ")),
            )?;
            let buckets = [
                "managedLedgerOffloadBucket",
                "s3ManagedLedgerOffloadBucket",
                "gcsManagedLedgerOffloadBucket",
            ];
            require(
                driver == "filesystem" || buckets.iter().any(|name| !text(value, name).is_empty()),
                412,
                "this driver needs a bucket",
            )
            .map_err(|invalid| Invalid { field: "managedLedgerOffloadBucket", ..invalid })
        }
        Shape::EntryFilters => require(
            !text(value, "entryFilterNames").trim().is_empty(),
            400,
            "it must name at least one filter",
        ),
        Shape::Names => {
            let names = wording::names(value);
            require(!names.is_empty(), 412, "the list may not be empty")?;
            if let (Level::TopicGlobal, Some(shared)) =
                (level, stored(settings, policy.key, &[Level::Namespace]))
            {
                let shared = wording::names(&shared);
                require(
                    shared.len() > 1,
                    412,
                    "a global list needs a namespace with more than one cluster",
                )?;
                require(
                    names.iter().all(|name| shared.contains(name)),
                    412,
                    format!(
                        "a global list may name only the namespace's clusters: {}",
                        shared.join(", ")
                    ),
                )?;
            }
            let own_list = policy.namespace.is_some() && level == Level::TopicLocal;
            let here = settings.cluster.as_ref().filter(|_| own_list);
            here.map_or(Ok(()), |here| {
                require(
                    names.contains(here),
                    412,
                    format!("the list must include this cluster, {here}"),
                )
            })
        }
        _ => Ok(()),
    }
}

/// When a topic's quota is removed, Pulsar tests the broker's default against retention.
pub fn validate_removal(settings: &Settings, policy: &Policy, level: Level) -> Result<(), Invalid> {
    let default = stored(settings, policy.key, &[Level::Broker])
        .filter(|_| level.is_topic() && policy.shape.quota_type().is_some());
    let retention = stored(settings, "retention", &[level, Level::Namespace]);
    default.zip(retention).map_or(Ok(()), |(quota, retention)| below(&quota, &retention, policy))
}

/// The value at the first of these levels that has one.
fn stored(settings: &Settings, key: &str, levels: &[Level]) -> Option<Value> {
    let policy = catalogue::find(key).ok()?;
    levels.iter().find_map(|level| settings.reading(policy, *level)?.value().cloned())
}

fn quotas_checked_with_retention(settings: &Settings, level: Level) -> Vec<Value> {
    let keys = ["backlog-quota-size", "backlog-quota-age"];
    let checked = match level {
        Level::Namespace if keys.iter().all(|key| stored(settings, key, &[level]).is_none()) => 0,
        Level::Namespace => 1,
        _ => 2,
    };
    keys.iter()
        .take(checked)
        .filter_map(|key| stored(settings, key, &[level, Level::Namespace, Level::Broker]))
        .collect()
}

fn below(quota: &Value, retention: &Value, written: &Policy) -> Result<(), Invalid> {
    for (key, limit, axis, scale) in [
        ("backlog-quota-size", "limitSize", "retentionSizeInMB", 1 << 20),
        ("backlog-quota-age", "limitTime", "retentionTimeInMinutes", 60),
    ] {
        let kept = number(retention, axis).saturating_mul(scale);
        let words = |key, value| {
            catalogue::find(key).map(|policy| wording::describe(policy, value)).unwrap_or_default()
        };
        let reason = format!(
            "the backlog quota ({}) must stay below retention ({})",
            words(key, quota),
            words("retention", retention)
        );
        let other = if written.shape == Shape::Retention { key } else { "retention" };
        require(kept <= 0 || number(quota, limit) < kept, 412, reason)
            .map_err(|invalid| Invalid { field: axis, conflicts_with: Some(other), ..invalid })?;
    }
    Ok(())
}
