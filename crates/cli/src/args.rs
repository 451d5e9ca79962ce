//! The command line's shape.

use crate::commands::{
    bundles, doctor, explain, failover, ownership, policy, replication, serve, simulate, unload,
};
use crate::usage;
use clap::{Args, Parser, Subcommand, ValueEnum};
use pulsarscope_admin::Client;
use pulsarscope_admin::internal::Setup;
use pulsarscope_admin::internal::connection::Connection;
use pulsarscope_admin::internal::native::HttpTransport;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::text::shell_word;
use std::path::PathBuf;
use std::sync::Arc;

/// A console for Apache Pulsar: who owns each bundle, and why each policy has its value.
#[derive(Parser)]
#[command(
    name = "pulsarscope",
    version,
    after_help = "Exit status: 0 done, 1 failed or partly done, 2 wrong usage."
)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Pulsar's admin API: a broker, load balancer or proxy, such as http://localhost:8080
    #[arg(long, global = true, value_name = "URL")]
    pub admin_url: Option<String>,
    /// A file that holds the token for Pulsar
    #[arg(long, global = true, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// The cluster's name, where the token cannot find it out
    #[arg(long, global = true, value_name = "NAME")]
    pub cluster: Option<String>,
    /// A broker's admin URL, where it differs from its id or the token cannot list brokers; repeatable
    #[arg(long, global = true, value_name = "[ID=]URL")]
    pub broker_url: Vec<String>,
    /// A tenant to show, where the token cannot list tenants; repeatable
    #[arg(long, global = true, value_name = "NAME")]
    pub tenant: Vec<String>,
    /// Find owners with one call per bundle, never with the bulk call that can hang a busy broker
    #[arg(long, global = true)]
    pub owners_by_bundle: bool,
    /// The broker level of this policy, for brokers that lack the policy
    #[arg(long, global = true, value_name = "BOOL")]
    pub replicate_subscription_state: Option<bool>,
    #[arg(long, global = true, value_enum, default_value = "table")]
    pub output: Format,
    /// Do not ask before a disruptive change
    #[arg(long, global = true)]
    pub yes: bool,
    /// Show what would change, and change nothing
    #[arg(long, global = true)]
    pub dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the console on a simulated cluster
    Demo(serve::DemoOptions),
    /// Run simulated brokers alone, each on its own port
    Simulate(simulate::Options),
    /// Serve the console for a real cluster
    Serve(serve::Options),
    /// Say what needs attention, and why
    Doctor(doctor::Options),
    /// List bundles and their owners
    Ownership(ownership::Options),
    /// Show each policy that a topic enforces, and which level set it
    Explain(explain::Options),
    /// Set or remove a policy on a topic, a namespace or the brokers
    #[command(subcommand)]
    Policy(policy::Command),
    /// List the subscriptions whose position a failover would lose
    Failover(failover::Options),
    /// Mark the subscriptions that replicate-subscription-state requires, once
    Reconcile(replication::ReconcileOptions),
    /// A topic's replicate-subscription-state
    #[command(subcommand, name = "topicPolicies", alias = "topic-policies")]
    TopicPolicies(replication::TopicCommand),
    /// Commands on a topic
    #[command(subcommand)]
    Topics(TopicsCommand),
    /// As `topics unload`, for a persistent topic
    #[command(subcommand)]
    Persistent(unload::Command),
    /// As `topics unload`, for a non-persistent topic
    #[command(subcommand)]
    NonPersistent(unload::Command),
    /// Commands on a namespace and its bundles
    #[command(subcommand)]
    Namespaces(NamespacesCommand),
    /// Empty a broker, or even the brokers out
    #[command(subcommand)]
    Brokers(bundles::BrokersCommand),
}

#[derive(Subcommand)]
pub enum TopicsCommand {
    /// Print the bundle of a topic, or of each of its partitions
    BundleRange { topic: TopicName },
    #[command(flatten)]
    Replication(replication::SubscriptionCommand),
    #[command(flatten)]
    Unload(unload::Command),
}

#[derive(Subcommand)]
pub enum NamespacesCommand {
    /// Show each policy that the namespace's topics inherit, and which level set it
    Explain(explain::NamespaceOptions),
    #[command(flatten)]
    Bundles(bundles::BundlesCommand),
    #[command(flatten)]
    Replication(replication::NamespaceCommand),
}

impl Global {
    /// A suggested command, with the options that lead it to this cluster.
    pub fn with_connection(&self, command: &str) -> String {
        let file = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let once = [
            ("admin-url", self.admin_url.clone()),
            ("token-file", file(&self.token_file)),
            ("cluster", self.cluster.clone()),
        ];
        let given = once.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let brokers = self.broker_url.iter().map(|url| ("broker-url", url.clone()));
        given.chain(brokers).fold(command.to_owned(), |line, (name, value)| {
            format!("{line} --{name} {}", shell_word(&value))
        })
    }

    pub fn client(&self) -> anyhow::Result<Client> {
        self.connect(None)
    }

    /// `reconciles` says whether a gateway runs a reconciler.
    pub fn connect(&self, reconciles: Option<bool>) -> anyhow::Result<Client> {
        let setup =
            Setup { replicate_subscription_state: self.replicate_subscription_state, reconciles };
        let url = self.admin_url.as_deref().ok_or_else(|| {
            usage("this command needs --admin-url, such as --admin-url http://localhost:8080")
        })?;
        let transport = HttpTransport::new(self.token_file.as_deref())?;
        let connection = Connection::new(url, Arc::new(transport))?
            .with_cluster(self.cluster.as_deref())
            .with_setup(setup);
        let client = Client::over(
            self.broker_url
                .iter()
                .try_fold(connection, |connection, entry| connection.with_broker_url(entry))?,
        );
        Ok(if self.owners_by_bundle { client.with_owners_by_bundle() } else { client })
    }
}
