//! The checks that a broker makes before it stores a policy.

use super::spec::{Merge, PRIMARY_BOOKIES, Payload, Policy, Shape, field, is_true, number, text};
use super::{Level, Settings, auto_scale, catalogue, offload, wording};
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
    /// Set if the value is sound, and only a quota that is not below retention stands in the way.
    pub clash: Option<Clash>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clash {
    /// The key of the quota. Pulsar compares both its limits, whichever of them it enforces.
    pub quota: &'static str,
    pub axis: &'static Axis,
    pub limit: i64,
}

/// Size or time: a limit of a quota, and the one of retention that it must stay below.
#[derive(Debug, PartialEq, Eq)]
pub struct Axis {
    /// The key of the quota that enforces this limit.
    pub quota: &'static str,
    pub limit: &'static str,
    pub kept: &'static str,
    /// Retention's unit, in the quota's.
    pub scale: i64,
}

pub const AXES: [&Axis; 2] = [
    &Axis {
        quota: "backlog-quota-size",
        limit: "limitSize",
        kept: "retentionSizeInMB",
        scale: 1 << 20,
    },
    &Axis {
        quota: "backlog-quota-age",
        limit: "limitTime",
        kept: "retentionTimeInMinutes",
        scale: 60,
    },
];

impl Axis {
    pub fn clashes(&self, quota: &Value, retention: &Value) -> bool {
        let kept = number(retention, self.kept).saturating_mul(self.scale);
        kept > 0 && number(quota, self.limit) >= kept
    }
}

impl Invalid {
    pub fn new(status: u16, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), field: "", clash: None }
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
    let written = || Compared { key: policy.key, value: value.clone(), level: None };
    beside_auto_update(settings, policy)?;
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
            quotas_checked_with_retention(settings, level).iter().try_for_each(|quota| {
                below(
                    settings,
                    quota,
                    &written(),
                    "which Pulsar checks in place of a quota that is not set",
                )
            })
        }
        Shape::SizeQuota | Shape::AgeQuota => {
            require(!text(value, "policy").is_empty(), 400, "a quota needs an action")?;
            let retention = found(settings, "retention", &[level, Level::Namespace]);
            // For a namespace's age quota, Pulsar tests the broker's default instead of the new value.
            let tested = match (level, policy.shape) {
                (Level::Namespace, Shape::AgeQuota) => {
                    found(settings, policy.key, &[Level::Broker])
                }
                _ => Some(written()),
            };
            tested.zip(retention).map_or(Ok(()), |(quota, retention)| {
                below(
                    settings,
                    &quota,
                    &retention,
                    "which Pulsar checks in place of a namespace's new age quota",
                )
            })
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
        Shape::TopicCreation => topic_creation(value),
        Shape::BookieAffinity => require(
            !text(value, PRIMARY_BOOKIES).trim().is_empty(),
            400,
            "it needs a primary group",
        ),
        Shape::Name => {
            require(!text(value, "").trim().is_empty(), 412, "the name may not be empty")
        }
        Shape::AutoScale => {
            let merged = over_lower_levels(settings, policy, level, value);
            auto_scale::problem(&merged)
                .map_or(Ok(()), |(field, why)| Err(Invalid { field, ..Invalid::new(412, why) }))
        }
        Shape::Names => {
            let names = wording::names(value);
            require(!names.is_empty(), 412, "the list may not be empty")?;
            within_allowed_clusters(settings, policy, level, &names)?;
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

fn topic_creation(value: &Value) -> Result<(), Invalid> {
    let partitions = field(value, "defaultNumPartitions");
    let (field, why) = match text(value, "topicType") {
        _ if !is_true(value, "allowAutoTopicCreation") => return Ok(()),
        "" => ("topicType", "choose the kind of topic"),
        "partitioned" if number(partitions, "") < 1 => {
            ("defaultNumPartitions", "it needs 1 or more")
        }
        "non-partitioned" if !partitions.is_null() => {
            ("defaultNumPartitions", "a topic without partitions takes no number of them")
        }
        _ => return Ok(()),
    };
    Err(Invalid { field, ..Invalid::new(412, why) })
}

/// A value whose gaps are filled from the levels below its own.
pub fn over_lower_levels(
    settings: &Settings,
    policy: &Policy,
    level: Level,
    value: &Value,
) -> Value {
    let mut merged = value.as_object().cloned().unwrap_or_default();
    for lower in Level::ALL.into_iter().filter(|lower| *lower > level) {
        if let Some(value) = settings.reading(policy, lower).as_ref().and_then(|own| own.value()) {
            offload::fill(policy, &mut merged, value);
        }
    }
    merged.into()
}

/// A namespace's replication clusters must be among its allowed ones, if it has any.
fn within_allowed_clusters(
    settings: &Settings,
    policy: &Policy,
    level: Level,
    names: &[String],
) -> Result<(), Invalid> {
    let other = |key| stored(settings, key, &[Level::Namespace]).map(|own| wording::names(&own));
    let (replicated, allowed) = match (policy.key, level) {
        ("allowed-clusters", _) => (other("replication-clusters"), Some(names.to_vec())),
        ("replication-clusters", Level::Namespace) => {
            (Some(names.to_vec()), other("allowed-clusters"))
        }
        _ => return Ok(()),
    };
    let outside = replicated.zip(allowed).and_then(|(replicated, allowed)| {
        replicated.into_iter().find(|cluster| !allowed.contains(cluster))
    });
    outside.map_or(Ok(()), |cluster| {
        Err(Invalid::new(
            400,
            format!("the replication cluster {cluster} must be an allowed cluster too"),
        ))
    })
}

/// Its only write switches schema auto-update off, which must not be a surprise.
fn beside_auto_update(settings: &Settings, policy: &Policy) -> Result<(), Invalid> {
    if !policy.namespace.is_some_and(|route| matches!(route.send, Payload::BesideFalse(_))) {
        return Ok(());
    }
    let updates =
        stored(settings, "is-allow-auto-update-schema", &[Level::Namespace, Level::Broker]);
    require(updates == Some(false.into()), 400, "switch schema auto-update off first")
}

/// When a topic's quota is removed, Pulsar tests the broker's default against retention.
pub fn validate_removal(settings: &Settings, policy: &Policy, level: Level) -> Result<(), Invalid> {
    beside_auto_update(settings, policy)?;
    let default = found(settings, policy.key, &[Level::Broker])
        .filter(|_| level.is_topic() && policy.shape.quota_type().is_some());
    let retention = found(settings, "retention", &[level, Level::Namespace]);
    default.zip(retention).map_or(Ok(()), |(quota, retention)| {
        below(settings, &quota, &retention, "which Pulsar checks when a topic's quota is removed")
    })
}

/// A value that Pulsar compares with another.
struct Compared {
    key: &'static str,
    value: Value,
    /// `None` for the one being written.
    level: Option<Level>,
}

/// The value at the first of these levels that has one.
fn found(settings: &Settings, key: &'static str, levels: &[Level]) -> Option<Compared> {
    let policy = catalogue::find(key).ok()?;
    levels.iter().find_map(|level| {
        let value = settings.reading(policy, *level)?.value()?.clone();
        Some(Compared { key, value, level: Some(*level) })
    })
}

fn stored(settings: &Settings, key: &'static str, levels: &[Level]) -> Option<Value> {
    found(settings, key, levels).map(|found| found.value)
}

fn quotas_checked_with_retention(settings: &Settings, level: Level) -> Vec<Compared> {
    let keys = AXES.map(|axis| axis.quota);
    let checked = match level {
        Level::Namespace if keys.iter().all(|key| stored(settings, key, &[level]).is_none()) => 0,
        Level::Namespace => 1,
        _ => 2,
    };
    keys.iter()
        .take(checked)
        .filter_map(|key| found(settings, key, &[level, Level::Namespace, Level::Broker]))
        .collect()
}

/// `why_default` says what the broker's default has to do with it, if that is the quota.
fn below(
    settings: &Settings,
    quota: &Compared,
    retention: &Compared,
    why_default: &str,
) -> Result<(), Invalid> {
    let Some(axis) = AXES.into_iter().find(|axis| axis.clashes(&quota.value, &retention.value))
    else {
        return Ok(());
    };
    let words = |key, compared: &Compared| {
        let policy = catalogue::find(key).ok();
        let amount = policy.map(|policy| wording::describe(policy, &compared.value));
        let amount = amount.unwrap_or_default();
        match compared.level {
            None => amount,
            Some(Level::Broker) => format!("{amount}; {}", default_key(settings, axis)),
            Some(level) => format!("{amount}; {}", level.value_name()),
        }
    };
    let (limit, kept) = (words(axis.quota, quota), words("retention", retention));
    let reason = match quota.level {
        Some(Level::Broker) => format!(
            "the broker's default backlog quota ({limit}), {why_default}, must stay below retention ({kept})"
        ),
        _ => format!("the backlog quota ({limit}) must stay below retention ({kept})"),
    };
    let clash = Clash { quota: quota.key, axis, limit: number(&quota.value, axis.limit) };
    Err(Invalid { field: axis.kept, clash: Some(clash), ..Invalid::new(412, reason) })
}

/// The broker setting that gives the default quota its limit on this axis.
fn default_key(settings: &Settings, axis: &Axis) -> &'static str {
    const IN_GIBIBYTES: &str = "backlogQuotaDefaultLimitGB";
    let gibibytes = settings.broker.as_ref().ok().and_then(|own| own.get(IN_GIBIBYTES).as_f64());
    match axis.limit {
        "limitTime" => "backlogQuotaDefaultLimitSecond",
        _ if gibibytes.is_some_and(|limit| limit > 0.0) => IN_GIBIBYTES,
        _ => "backlogQuotaDefaultLimitBytes",
    }
}
