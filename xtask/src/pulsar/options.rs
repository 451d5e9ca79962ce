//! What kind of cluster to start.

use super::DEFAULT_VERSION;
use clap::{Args, ValueEnum};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum LoadManager {
    Modular,
    Extensible,
    /// One standalone broker, which has no load manager
    Standalone,
}

#[derive(Args, Clone, Debug)]
pub struct Options {
    #[arg(long, value_enum, default_value = "modular")]
    pub load_manager: LoadManager,
    /// Require a token, a password or a certificate, check permissions, and serve HTTPS too
    #[arg(long)]
    pub auth: bool,
    /// The Pulsar release
    #[arg(long, default_value = DEFAULT_VERSION)]
    pub version: String,
    /// The first broker's admin port; the others follow it [default: free ports]
    #[arg(long)]
    pub port: Option<u16>,
    /// Also start a Pulsar proxy
    #[arg(long, conflicts_with = "auth")]
    pub proxy: bool,
    /// Build the broker extension, and install it in every broker
    #[arg(long)]
    pub extension: bool,
    /// Also start a one-broker cluster named `remote`, for geo-replication
    #[arg(long, conflicts_with = "auth")]
    pub remote: bool,
    /// Add broker-level policies and a 2 s stats timer to Pulsar's default settings
    #[arg(long)]
    pub tuned: bool,
    /// Start two bookies with their HTTP service, and switch on transactions in `remote`
    #[arg(long, requires = "remote")]
    pub outages: bool,
    /// Start two bookies, install entry filters and an offloader, and shorten the policies' timers
    #[arg(long, requires = "remote", conflicts_with = "outages")]
    pub proofs: bool,
    /// Also start Prometheus, VictoriaMetrics and Alertmanager
    #[arg(long, conflicts_with = "auth")]
    pub monitoring: bool,
    /// Run a functions worker in each broker, and build a jar for it
    #[arg(long, conflicts_with_all = ["auth", "load_manager"])]
    pub functions: bool,
}

impl Options {
    pub fn major_version(&self) -> u32 {
        major_version(&self.version)
    }
}

impl std::fmt::Display for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let settings = match (self.tuned, self.proofs) {
            (true, _) => "tuned",
            (_, true) => "for the proofs",
            _ => "default settings",
        };
        let purpose = match (self.outages, self.monitoring) {
            (true, _) => ", for outages",
            (_, true) => ", with Prometheus",
            _ if self.functions => ", with workers",
            _ => "",
        };
        write!(f, "{} ({:?}, {settings}{purpose})", self.version, self.load_manager)
    }
}

pub fn major_version(version: &str) -> u32 {
    version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or_default()
}

impl Default for Options {
    fn default() -> Self {
        Self {
            load_manager: LoadManager::Modular,
            auth: false,
            version: DEFAULT_VERSION.to_owned(),
            port: None,
            proxy: false,
            extension: false,
            remote: false,
            tuned: false,
            outages: false,
            proofs: false,
            monitoring: false,
            functions: false,
        }
    }
}
