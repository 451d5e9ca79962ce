//! The tables for history: its file, the user's Prometheus, and their Alertmanager.

use super::checks::{Problem, Table};
use super::layout;
use pulsarscope_core::internal::login::{Login, Tls};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub struct History {
    pub enabled: bool,
    /// Without one, the user's folder for such state.
    pub folder: Option<PathBuf>,
    /// For each cluster's file.
    pub limit_bytes: u64,
}

impl Default for History {
    fn default() -> Self {
        Self { enabled: true, folder: None, limit_bytes: 1_000_000_000 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prometheus {
    /// Without a slash at its end.
    pub url: String,
    pub login: Login,
    pub tls: Tls,
    /// What this cluster's series have beside Pulsar's own.
    pub labels: BTreeMap<String, String>,
    pub broker_label: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alertmanager {
    pub urls: Vec<String>,
    pub login: Login,
    pub tls: Tls,
    pub hold_seconds: Option<u64>,
}

pub(super) fn history(table: Table<'_>, own: layout::History) -> Result<History, Problem> {
    let is_sane = own.limit_megabytes.is_none_or(|limit| (10..=1_000_000).contains(&limit));
    table.require(is_sane, "limit-megabytes", "must be from 10 to 1000000")?;
    let usual = History::default();
    Ok(History {
        enabled: own.enabled.unwrap_or(usual.enabled),
        folder: own.folder.map(|path| table.path(path)),
        limit_bytes: own.limit_megabytes.map_or(usual.limit_bytes, |limit| limit * 1_000_000),
    })
}

fn trusting(table: Table<'_>, ca_file: Option<PathBuf>) -> Tls {
    Tls { ca_file: ca_file.map(|path| table.path(path)), ..Tls::default() }
}

pub(super) fn prometheus(table: Table<'_>, own: layout::Prometheus) -> Result<Prometheus, Problem> {
    let is_label = |name: &String| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let broker_label = own.broker_label.unwrap_or_else(|| "instance".to_owned());
    table.url("url", &own.url)?;
    table.require(
        own.labels.keys().all(is_label),
        "labels",
        "must have names of letters, digits and _",
    )?;
    table.require(
        is_label(&broker_label),
        "broker-label",
        "must be a name of letters, digits and _",
    )?;
    Ok(Prometheus {
        url: own.url.trim_end_matches('/').to_owned(),
        login: table.login(own.token_file, own.user, own.password_file)?,
        tls: trusting(table, own.ca_file),
        labels: own.labels,
        broker_label,
    })
}

pub(super) fn alertmanager(
    table: Table<'_>,
    own: layout::Alertmanager,
) -> Result<Alertmanager, Problem> {
    table.require(!own.urls.is_empty(), "urls", "is empty")?;
    own.urls.iter().try_for_each(|url| table.url("urls", url))?;
    let is_sane = own.hold_seconds.is_none_or(|seconds| (60..=3600).contains(&seconds));
    table.require(is_sane, "hold-seconds", "must be from 60 to 3600")?;
    Ok(Alertmanager {
        urls: own.urls.iter().map(|url| url.trim_end_matches('/').to_owned()).collect(),
        login: table.login(own.token_file, own.user, own.password_file)?,
        tls: trusting(table, own.ca_file),
        hold_seconds: own.hold_seconds,
    })
}
