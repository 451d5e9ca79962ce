//! Isolation policies, and the brokers' dynamic settings.

use super::{Task, items, pair};
use clap::{Args, Subcommand};
use pulsarscope_engine::Request;
use pulsarscope_engine::request::IsolationPolicy;

#[derive(Args)]
pub struct Named {
    /// Pulsar's name for the cluster
    #[arg(value_name = "CLUSTER")]
    pulsar_cluster: String,
    #[arg(value_name = "POLICY")]
    name: String,
}

#[derive(Subcommand)]
pub enum IsolationTask {
    /// Keep namespaces on some brokers, and other namespaces off those
    Set {
        #[command(flatten)]
        named: Named,
        /// Patterns of namespaces
        #[arg(long, value_name = "PATTERNS", required = true, value_delimiter = ',')]
        namespaces: Vec<String>,
        /// Patterns of the brokers' host names
        #[arg(long, value_name = "PATTERNS", required = true, value_delimiter = ',')]
        primary: Vec<String>,
        /// Those of the brokers that stand in for them
        #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
        secondary: Vec<String>,
        #[arg(long, value_name = "TYPE", value_parser = ["min_available"])]
        auto_failover_policy_type: Option<String>,
        /// min_limit and usage_threshold [default: as they are, or 1 and 100]
        #[arg(long, value_name = "KEY=VALUE,…", value_delimiter = ',', value_parser = pair)]
        auto_failover_policy_params: Vec<(String, String)>,
    },
    /// Delete an isolation policy
    Delete(Named),
}

impl Task for IsolationTask {
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::Set {
                named,
                namespaces,
                primary,
                secondary,
                auto_failover_policy_params,
                ..
            } => {
                let [namespaces, primary, secondary] = [namespaces, primary, secondary].map(items);
                let parameters = auto_failover_policy_params.into_iter().collect();
                let policy = IsolationPolicy { namespaces, primary, secondary, parameters };
                Request::SetIsolation { cluster: named.pulsar_cluster, name: named.name, policy }
            }
            Self::Delete(named) => {
                Request::DeleteIsolation { cluster: named.pulsar_cluster, name: named.name }
            }
        })
    }
}

#[derive(Subcommand)]
pub enum SettingTask {
    /// Change a setting on every running broker
    UpdateDynamicConfig {
        /// The setting, which pulsar-admin takes as --config
        #[arg(long, short = 'c')]
        key: String,
        #[arg(long, short, allow_hyphen_values = true)]
        value: String,
    },
    /// Remove a setting's override, so that each broker's file decides
    DeleteDynamicConfig {
        /// The setting, which pulsar-admin takes as --config
        #[arg(long, short = 'c')]
        key: String,
    },
}

impl Task for SettingTask {
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::UpdateDynamicConfig { key, value } => Request::SetSetting { key, value },
            Self::DeleteDynamicConfig { key } => Request::RemoveSetting { key },
        })
    }
}
