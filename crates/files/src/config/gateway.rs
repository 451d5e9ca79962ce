//! The tables for a gateway that runs for long: its limits, its audit log's rotation, and the
//! topic that it shares with others.

use super::checks::{Problem, Table};
use super::layout;
use pulsarscope_core::TopicName;
use toml::value::{Datetime, Offset};

/// What is left out has a default, which depends on whether callers sign in. 0 is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Limits {
    pub requests_per_minute: Option<u32>,
    pub requests_at_once: Option<u32>,
    pub failed_sign_ins_per_minute: Option<u32>,
    pub jobs_at_once: Option<u32>,
    pub broker_calls_per_second: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rotation {
    pub bytes: u64,
    /// How many rotated files stay. Without it, all do.
    pub kept: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sharing {
    pub topic: TopicName,
    /// The cluster that has the topic. Without it, the default one.
    pub cluster: Option<String>,
    pub keep_days: u64,
}

pub(super) fn rotation(
    table: Table<'_>,
    own: &layout::Gateway,
) -> Result<Option<Rotation>, Problem> {
    let (megabytes, kept) = (own.audit_rotate_megabytes, own.audit_keep_files);
    let is_sane = megabytes.is_none_or(|size| (1..=100_000).contains(&size));
    table.require(is_sane, "audit-rotate-megabytes", "must be from 1 to 100000")?;
    table.require(kept != Some(0), "audit-keep-files", "must be 1 or more")?;
    table.require(
        kept.is_none() || megabytes.is_some(),
        "audit-keep-files",
        "needs audit-rotate-megabytes beside it",
    )?;
    Ok(megabytes.map(|size| Rotation { bytes: size * 1_000_000, kept }))
}

pub(super) fn sharing(
    table: Table<'_>,
    own: layout::Sharing,
    clusters: &[String],
) -> Result<Sharing, Problem> {
    let topic = own.topic.parse::<TopicName>().ok().filter(TopicName::is_persistent);
    let Some(topic) = topic.filter(|_| own.topic.contains('/')) else {
        let problem = "must name a persistent topic, such as public/default/pulsarscope";
        return Err(table.problem("topic", problem));
    };
    let is_known = own.cluster.as_ref().is_none_or(|name| clusters.contains(name));
    table.require(is_known, "cluster", "names no table under [clusters]")?;
    let keep_days = own.keep_days.unwrap_or(90);
    table.require((1..=3650).contains(&keep_days), "keep-days", "must be from 1 to 3650")?;
    Ok(Sharing { topic, cluster: own.cluster, keep_days })
}

/// A date, or a time in UTC, with or without quotes.
pub(super) fn expiry(table: Table<'_>, written: &toml::Value) -> Result<String, Problem> {
    let moment = written.as_datetime().copied().or_else(|| written.as_str()?.parse().ok());
    match moment {
        Some(Datetime { date: Some(date), time: None, .. }) => Ok(format!("{date}T00:00:00Z")),
        Some(Datetime {
            date: Some(date),
            time: Some(time),
            offset: Some(Offset::Z | Offset::Custom { minutes: 0 }),
        }) => {
            let (hour, minute, second) = (time.hour, time.minute, time.second.unwrap_or(0));
            Ok(format!("{date}T{hour:02}:{minute:02}:{second:02}Z"))
        }
        _ => Err(table.problem(
            "expires",
            "must be a date such as 2027-03-31, or a time in UTC such as 2027-03-31T18:00:00Z",
        )),
    }
}
