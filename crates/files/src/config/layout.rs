//! The TOML file as it is written. A misspelt key is an error, since it could leave a door open.

use pulsarscope_core::FileError;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::colour::Colour;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use toml::de::{DeTable, DeValue};

const VERSION: i64 = 1;

macro_rules! tables {
    ($($item:item)*) => { $(
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case", deny_unknown_fields)]
        $item
    )* };
}

tables! {
    pub struct File {
        /// It is checked before the rest is read.
        #[serde(default, rename = "version")]
        _version: i64,
        pub default_cluster: Option<String>,
        #[serde(default)]
        pub clusters: BTreeMap<String, Cluster>,
        #[serde(default)]
        pub gateway: Gateway,
        #[serde(default)]
        pub contacts: Contacts,
        #[serde(default)]
        pub history: History,
        pub alertmanager: Option<Alertmanager>,
        #[serde(default)]
        pub limits: super::Limits,
        pub sharing: Option<Sharing>,
        pub oidc: Option<Oidc>,
        #[serde(default)]
        pub groups: Vec<Holder>,
        #[serde(default)]
        pub tokens: Vec<Holder>,
        #[serde(default)]
        pub masks: Vec<Mask>,
    }

    pub struct Mask {
        pub topics: Vec<String>,
        pub roles: Option<Vec<Role>>,
        #[serde(default)]
        pub fields: Vec<String>,
        #[serde(default)]
        pub key: bool,
        #[serde(default)]
        pub properties: Vec<String>,
    }

    pub struct Cluster {
        pub admin_url: Option<String>,
        pub service_url: Option<String>,
        pub client_conf: Option<PathBuf>,
        pub pulsar_name: Option<String>,
        pub colour: Option<Colour>,
        #[serde(default)]
        pub bookie_urls: Vec<String>,
        pub token_file: Option<PathBuf>,
        pub user: Option<String>,
        pub password_file: Option<PathBuf>,
        pub oauth2: Option<OAuth2>,
        pub ca_file: Option<PathBuf>,
        pub certificate_file: Option<PathBuf>,
        pub key_file: Option<PathBuf>,
        #[serde(default)]
        pub broker_urls: Vec<String>,
        #[serde(default)]
        pub tenants: Vec<String>,
        #[serde(default)]
        pub owners_by_bundle: bool,
        #[serde(default)]
        pub owners_in_bulk: bool,
        #[serde(default)]
        pub read_only: bool,
        pub replicate_subscription_state: Option<bool>,
        pub reconcile_seconds: Option<u64>,
        pub prometheus: Option<Prometheus>,
        pub grafana_url: Option<String>,
    }

    pub struct Prometheus {
        pub url: String,
        pub token_file: Option<PathBuf>,
        pub user: Option<String>,
        pub password_file: Option<PathBuf>,
        pub ca_file: Option<PathBuf>,
        #[serde(default)]
        pub labels: BTreeMap<String, String>,
        pub broker_label: Option<String>,
    }

    pub struct Alertmanager {
        pub urls: Vec<String>,
        pub token_file: Option<PathBuf>,
        pub user: Option<String>,
        pub password_file: Option<PathBuf>,
        pub ca_file: Option<PathBuf>,
        pub hold_seconds: Option<u64>,
    }

    #[derive(Default)]
    pub struct History {
        pub enabled: Option<bool>,
        pub folder: Option<PathBuf>,
        pub limit_megabytes: Option<u64>,
    }

    #[derive(Default)]
    pub struct Contacts {
        pub owner_property: Option<String>,
        pub runbook_property: Option<String>,
    }

    pub struct OAuth2 {
        pub issuer_url: String,
        pub client_id: String,
        pub client_secret_file: PathBuf,
        pub audience: Option<String>,
        pub scope: Option<String>,
    }

    #[derive(Default)]
    pub struct Gateway {
        pub listen: Option<String>,
        pub public_url: Option<String>,
        pub audit_log: Option<PathBuf>,
        pub audit_rotate_megabytes: Option<u64>,
        pub audit_keep_files: Option<usize>,
        #[serde(default)]
        pub stop_delay_seconds: u64,
        pub secret_file: Option<PathBuf>,
        pub certificate_file: Option<PathBuf>,
        pub key_file: Option<PathBuf>,
        #[serde(default)]
        pub read_only: bool,
    }

    pub struct Sharing {
        pub topic: String,
        pub cluster: Option<String>,
        pub keep_days: Option<u64>,
    }

    pub struct Oidc {
        pub issuer_url: String,
        pub client_id: String,
        pub client_secret_file: Option<PathBuf>,
        pub scopes: Option<Vec<String>>,
        pub groups_claim: Option<String>,
        pub ca_file: Option<PathBuf>,
    }

    /// A group or a token.
    pub struct Holder {
        pub name: String,
        pub sha256: Option<String>,
        pub expires: Option<toml::Value>,
        pub role: Role,
        pub clusters: Option<Vec<String>>,
        pub tenants: Option<Vec<String>>,
        #[serde(default)]
        pub messages: bool,
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

pub fn parse(text: &str) -> Result<File, FileError> {
    let line = |error: &toml::de::Error| error.span().map(|span| line_at(text, span.start));
    // Only the key is quoted: a value could be a secret that was put here by mistake.
    let table = DeTable::parse(text).map_err(|error| {
        let start = line(&error)
            .and_then(|line| text.lines().nth(line - 1)?.split_once('='))
            .map(|(key, _)| key.trim());
        let key =
            start.filter(|key| key.len() < 40).map(|key| format!("`{key}`: ")).unwrap_or_default();
        FileError::new(
            line(&error),
            format!("{key}{} (it is read as TOML, having no webServiceUrl)", error.message()),
        )
    })?;
    if let Some(version) = table.get_ref().get("version").filter(|version| {
        version.get_ref().as_integer().is_none_or(|number| number.as_str() != VERSION.to_string())
    }) {
        return Err(FileError::new(
            Some(line_at(text, version.span().start)),
            format!(
                "`version` must be {VERSION}, without quotes; a later version needs a later pulsarscope"
            ),
        ));
    }
    serde_path_to_error::deserialize(toml::de::Deserializer::from(table)).map_err(|error| {
        FileError::new(
            line(error.inner()),
            format!("`{}`: {}", error.path(), error.inner().message()),
        )
    })
}

/// The line of the key at `path`, or of the nearest table above it.
pub fn line_of(text: &str, path: &[String]) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut offset) = (&root, None);
    for step in path {
        let Some(inner) =
            value.get(step.as_str()).or_else(|| value.get(step.parse::<usize>().ok()?))
        else {
            break;
        };
        (value, offset) = (inner.get_ref(), Some(inner.span().start));
    }
    offset.map(|offset| line_at(text, offset))
}
