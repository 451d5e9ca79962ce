//! Isolation policies, the brokers' settings and health, resource groups and transactions.

use super::{Task, items, pair};
use clap::{Args, Subcommand};
use pulsarscope_core::internal::diagnosis::TransactionId;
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
pub enum BrokerTask {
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
    /// Run Pulsar's health check, which publishes a message and reads it back
    Healthcheck {
        /// The broker's id [default: all]
        broker: Option<String>,
    },
}

impl Task for BrokerTask {
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::UpdateDynamicConfig { key, value } => Request::SetSetting { key, value },
            Self::DeleteDynamicConfig { key } => Request::RemoveSetting { key },
            Self::Healthcheck { broker } => Request::CheckHealth { broker },
        })
    }
}

#[derive(Subcommand)]
pub enum ResourceGroupTask {
    /// Create a resource group, or change its publish rate
    #[command(alias = "create")]
    Update {
        name: String,
        /// Messages a second, or -1 for no limit [default: as it is]
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        msg_publish_rate: Option<i32>,
        /// Bytes a second, or -1 for no limit [default: as it is]
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        byte_publish_rate: Option<i64>,
    },
    /// Delete a resource group that no namespace is in
    Delete { name: String },
}

impl Task for ResourceGroupTask {
    fn request(self) -> anyhow::Result<Request> {
        Ok(match self {
            Self::Update { name, msg_publish_rate: messages, byte_publish_rate: bytes } => {
                Request::SetResourceGroup { name, messages, bytes }
            }
            Self::Delete { name } => Request::DeleteResourceGroup { name },
        })
    }
}

#[derive(Subcommand)]
pub enum TransactionTask {
    /// Abort an open transaction; what it has published is never delivered
    AbortTransaction {
        /// The first number of its id, as the 0 of (0,7)
        #[arg(long, short, value_name = "N")]
        most_sig_bits: u32,
        /// The second
        #[arg(long, short, value_name = "N")]
        least_sig_bits: u64,
    },
}

impl Task for TransactionTask {
    fn request(self) -> anyhow::Result<Request> {
        let Self::AbortTransaction { most_sig_bits: coordinator, least_sig_bits: number } = self;
        Ok(Request::AbortTransaction { transaction: TransactionId { coordinator, number } })
    }
}
