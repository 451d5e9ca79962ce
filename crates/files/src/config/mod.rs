//! pulsarscope's configuration: clusters, the gateway, and who may sign in.

mod checks;
mod gateway;
mod history;
mod layout;

pub use gateway::{Limits, Rotation, Sharing};
pub use history::{Alertmanager, History, Prometheus};

use crate::{client_conf, read_limited};
use pulsarscope_core::FileError;
use pulsarscope_core::internal::access::Grant;
use pulsarscope_core::internal::colour::Colour;
use pulsarscope_core::internal::diagnosis::ContactKeys;
use pulsarscope_core::internal::login::{Login, Secret, Tls};
use pulsarscope_core::internal::masking::MaskRule;
use pulsarscope_core::internal::text;
use std::path::{Path, PathBuf};

const LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    /// The default one first. That of a `client.conf` has no name.
    pub clusters: Vec<Cluster>,
    pub gateway: Gateway,
    pub sign_in: SignIn,
    pub contact_keys: ContactKeys,
    pub masks: Vec<MaskRule>,
    pub history: History,
    pub alertmanager: Option<Alertmanager>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cluster {
    pub name: Option<String>,
    /// Pulsar's own name for it, for a token that cannot find out.
    pub pulsar_name: Option<String>,
    pub admin_url: Option<String>,
    /// That of the binary protocol.
    pub service_url: Option<String>,
    pub login: Login,
    pub tls: Tls,
    /// `load` takes the four above from this file.
    pub client_conf: Option<PathBuf>,
    pub broker_urls: Vec<String>,
    pub bookie_urls: Vec<String>,
    pub colour: Option<Colour>,
    pub tenants: Vec<String>,
    pub owners_by_bundle: bool,
    pub owners_in_bulk: bool,
    pub read_only: bool,
    pub replicate_subscription_state: Option<bool>,
    pub reconcile_seconds: Option<u64>,
    pub prometheus: Option<Prometheus>,
    pub grafana_url: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gateway {
    pub listen: Option<String>,
    /// Where browsers find it. It ends in a slash.
    pub public_url: Option<String>,
    pub audit_log: Option<PathBuf>,
    /// A certificate and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub read_only: bool,
    pub audit_rotation: Option<Rotation>,
    /// How long it goes on serving after the order to stop, while `/readyz` says so.
    pub stop_delay_seconds: u64,
    pub limits: Limits,
    pub sharing: Option<Sharing>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SignIn {
    /// What seals the cookies. Gateways that share it share their sign-ins.
    pub secret: Option<Secret>,
    pub oidc: Option<Oidc>,
    /// By the provider's name for the group, which can occur more than once.
    pub groups: Vec<(String, Grant)>,
    pub tokens: Vec<Token>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Oidc {
    pub issuer_url: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub scopes: Vec<String>,
    pub groups_claim: String,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub name: String,
    /// In lower-case hexadecimal.
    pub sha256: String,
    pub grant: Grant,
    /// Always written like `2027-03-31T18:00:00Z`.
    pub expires: Option<String>,
}

impl SignIn {
    pub fn is_required(&self) -> bool {
        self.oidc.is_some() || !self.tokens.is_empty()
    }
}

/// Takes TOML or a `client.conf`. Relative paths in TOML begin at `folder`.
pub fn parse(file: &[u8], folder: &Path) -> Result<Config, FileError> {
    let text = text::decode(file)?;
    if client_conf::is_one(&text)
        && !text.lines().any(|line| line.trim_start().starts_with("[clusters"))
    {
        return Ok(Config { clusters: vec![client_conf::parse(&text)?], ..Config::default() });
    }
    let layout = layout::parse(&text)?;
    checks::config(layout, folder).map_err(|(path, problem)| {
        FileError::new(layout::line_of(&text, &path), format!("`{}` {problem}", path.join(".")))
    })
}

/// The error names the file.
pub fn load(path: &Path) -> Result<Config, String> {
    fn read<T>(path: &Path, parse: impl Fn(&[u8]) -> Result<T, FileError>) -> Result<T, String> {
        let parsed = read_limited(path, LIMIT)
            .and_then(|bytes| parse(&bytes).map_err(|error| error.to_string()));
        parsed.map_err(|problem| format!("cannot use {}: {problem}", path.display()))
    }
    let mut config = read(path, |bytes| parse(bytes, path.parent().unwrap_or(Path::new(""))))?;
    for cluster in &mut config.clusters {
        let Some(path) = &cluster.client_conf else { continue };
        let found = read(path, |bytes| client_conf::parse(&text::decode(bytes)?))?;
        cluster.service_url = cluster.service_url.take().or(found.service_url);
        (cluster.admin_url, cluster.login, cluster.tls) =
            (cluster.admin_url.take().or(found.admin_url), found.login, found.tls);
    }
    Ok(config)
}
