//! The command line's shape.

use crate::commands::tasks::cluster::{
    BrokerTask, IsolationTask, ResourceGroupTask, TransactionTask,
};
use crate::commands::tasks::labels::LabelTask;
use crate::commands::tasks::scalable::{self, ScalableTask};
use crate::commands::tasks::subscriptions::SubscriptionTask;
use crate::commands::tasks::tenancy::{NamespaceTask, TenantTask};
use crate::commands::tasks::topics::{SchemaTask, TopicTask};
use crate::commands::{
    bulk, bundles, cleanup, clients, doctor, explain, failover, functions, list, messages,
    ownership, policy, replication, restart, serve, settings, simulate, snapshot, storage,
    timeline, token, unload,
};
use clap::{Args, Parser, Subcommand, ValueEnum};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_files::config::Config;
use std::path::PathBuf;

/// A console for Apache Pulsar: who owns each bundle, and why each policy has its value.
#[derive(Parser)]
#[command(
    name = "pulsarscope",
    version,
    after_help = "Exit status: 0 done, 1 failed or partly done, 2 wrong usage, 3 `diff` found differences."
)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Pulsar's admin API: a broker, load balancer or proxy, such as http://localhost:8080
    #[arg(long, global = true, value_name = "URL", env = "PULSARSCOPE_ADMIN_URL")]
    pub admin_url: Option<String>,
    /// Pulsar's binary port, for messages, where the brokers' own addresses cannot be reached
    #[arg(long, global = true, value_name = "URL", env = "PULSARSCOPE_SERVICE_URL")]
    pub service_url: Option<String>,
    /// A file that holds the token for Pulsar
    #[arg(long, global = true, value_name = "FILE", env = "PULSARSCOPE_TOKEN_FILE")]
    pub token_file: Option<PathBuf>,
    /// pulsarscope's TOML configuration, or pulsar-admin's client.conf
    #[arg(long, global = true, value_name = "FILE", env = "PULSARSCOPE_CONFIG")]
    pub config: Option<PathBuf>,
    /// That file, with the chosen cluster first and these options laid over it
    #[arg(skip)]
    pub settings: Config,
    /// Which of the configuration's clusters; without one, Pulsar's name for the cluster
    #[arg(long, global = true, value_name = "NAME", env = "PULSARSCOPE_CLUSTER")]
    pub cluster: Option<String>,
    /// A broker's admin URL, where it differs from its id or the token cannot list brokers; repeatable
    #[arg(
        long,
        global = true,
        value_name = "[ID=]URL",
        env = "PULSARSCOPE_BROKER_URL",
        value_delimiter = ','
    )]
    pub broker_url: Vec<String>,
    /// A bookie's HTTP service; {host} stands for each bookie's host; repeatable
    #[arg(
        long,
        global = true,
        value_name = "[ID=]URL",
        env = "PULSARSCOPE_BOOKIE_URL",
        value_delimiter = ','
    )]
    pub bookie_url: Vec<String>,
    /// A tenant to show, where the token cannot list tenants; repeatable
    #[arg(
        long,
        global = true,
        value_name = "NAME",
        env = "PULSARSCOPE_TENANT",
        value_delimiter = ','
    )]
    pub tenant: Vec<String>,
    /// Those of the variable, which stand in for the file's
    #[arg(skip)]
    pub usual_tenants: Vec<String>,
    /// Find owners with one call per broker, although that call can hang a busy broker
    #[arg(
        long,
        global = true,
        conflicts_with = "owners_by_bundle",
        env = "PULSARSCOPE_OWNERS_IN_BULK"
    )]
    pub owners_in_bulk: bool,
    /// Never make that call, not even where it is safe or a proxy leaves no other way
    #[arg(long, global = true, env = "PULSARSCOPE_OWNERS_BY_BUNDLE")]
    pub owners_by_bundle: bool,
    /// The broker level of this policy, for brokers that lack the policy
    #[arg(
        long,
        global = true,
        value_name = "BOOL",
        env = "PULSARSCOPE_REPLICATE_SUBSCRIPTION_STATE"
    )]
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
    /// Try the configuration, each address and the credentials, and say what will be missing
    Check(crate::commands::check::Options),
    /// Say what needs attention, and why
    Doctor(doctor::Options),
    /// Tell what happened, from the history of the gateway that --admin-url names
    Timeline(timeline::Options),
    /// List bundles and their owners
    Ownership(ownership::Options),
    /// Show each policy that a topic enforces, and which level set it
    Explain(explain::Options),
    /// Set or remove a policy on a topic, a namespace or the brokers
    #[command(subcommand)]
    Policy(policy::Command),
    /// Write tenants, namespaces or topics with their settings as YAML
    Export(settings::ExportOptions),
    /// Show how the cluster differs from such files, and which topics that would change
    Diff(settings::Options),
    /// Make the cluster as such files declare it
    Apply(settings::Options),
    /// Change every namespace, topic or subscription that matches a filter
    #[command(subcommand)]
    Bulk(bulk::Command),
    /// Say what holds each topic's bytes, and what would free them
    Storage(storage::Options),
    /// List what nobody seems to use, with the evidence, and remove it
    #[command(alias = "clean-up")]
    Cleanup(cleanup::Options),
    /// Find producers and consumers by address, name, role or version
    Clients(clients::Options),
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
    /// Create a scalable topic of Pulsar 5, and list, split or merge its segments
    #[command(subcommand)]
    ScalableTopics(ScalableCommand),
    /// Commands on a namespace and its bundles
    #[command(subcommand)]
    Namespaces(NamespacesCommand),
    /// List the brokers, empty one, restart them, even them out, or change a setting
    #[command(subcommand)]
    Brokers(BrokersCommand),
    /// List the bookies
    #[command(subcommand)]
    Bookies(BookiesCommand),
    /// List, set and delete resource groups
    #[command(subcommand, name = "resourcegroups", alias = "resource-groups")]
    ResourceGroups(ResourceGroupsCommand),
    /// Abort a transaction
    #[command(subcommand)]
    Transactions(TransactionTask),
    /// List, create, change and delete tenants
    #[command(subcommand)]
    Tenants(TenantsCommand),
    /// List subscriptions; what changes one is under `topics`
    #[command(subcommand)]
    Subscriptions(SubscriptionsCommand),
    /// Search, follow and send messages, and replay dead letters
    #[command(subcommand)]
    Messages(messages::Command),
    /// List, create, change, run and trigger functions
    #[command(subcommand)]
    Functions(functions::FunctionCommand),
    /// List, create, change and run sources
    #[command(subcommand, alias = "source")]
    Sources(functions::Command),
    /// List, create, change and run sinks
    #[command(subcommand, alias = "sink")]
    Sinks(functions::Command),
    /// Upload and delete a topic's schemas
    #[command(subcommand)]
    Schemas(SchemaTask),
    /// Set and delete isolation policies
    #[command(subcommand)]
    NsIsolationPolicy(IsolationTask),
    /// Save the cluster, or the tenants named by --tenant, as one file to look at elsewhere
    Snapshot(snapshot::Options),
    /// Access tokens for the console
    #[command(subcommand)]
    Token(token::Command),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write a manual page for each command into a folder
    ManualPages { folder: PathBuf },
}

#[derive(Subcommand)]
pub enum TopicsCommand {
    /// Print the bundle of a topic, or of each of its partitions
    BundleRange { topic: TopicName },
    #[command(flatten)]
    Replication(replication::SubscriptionCommand),
    #[command(flatten)]
    Unload(unload::Command),
    /// List topics, with their partitions and figures
    List(list::InNamespace),
    #[command(flatten)]
    Task(TopicTask),
    #[command(flatten)]
    Subscription(SubscriptionTask),
    #[command(flatten)]
    Label(LabelTask<TopicName>),
}

#[derive(Subcommand)]
pub enum NamespacesCommand {
    /// Show each policy that the namespace's topics inherit, and which level set it
    Explain(explain::NamespaceOptions),
    #[command(flatten)]
    Bundles(bundles::BundlesCommand),
    #[command(flatten)]
    Replication(replication::NamespaceCommand),
    /// List namespaces, with their bundles and figures
    List(list::InTenant),
    #[command(flatten)]
    Task(NamespaceTask),
    #[command(flatten)]
    Label(LabelTask<NamespaceName>),
}

#[derive(Subcommand)]
pub enum BrokersCommand {
    #[command(flatten)]
    Bundles(bundles::BrokersCommand),
    /// List the brokers, with what each carries
    List(list::InCluster),
    #[command(flatten)]
    Task(BrokerTask),
    /// Drain each broker in turn, have it restarted, and even the bundles out
    Restart(restart::Options),
}

#[derive(Subcommand)]
pub enum ResourceGroupsCommand {
    /// List resource groups, with their limits and namespaces
    List(list::Options),
    #[command(flatten)]
    Task(ResourceGroupTask),
}

#[derive(Subcommand)]
pub enum BookiesCommand {
    /// List the bookies, and whether each can be taken down
    #[command(alias = "list-bookies")]
    List(list::Options),
}

#[derive(Subcommand)]
pub enum TenantsCommand {
    /// List tenants, with their figures
    List(list::Options),
    #[command(flatten)]
    Task(TenantTask),
}

#[derive(Subcommand)]
pub enum SubscriptionsCommand {
    /// List the subscriptions of the topics that brokers report
    List(list::InNamespace),
}

#[derive(Subcommand)]
pub enum ScalableCommand {
    /// List a topic's segments, each with its keys, bundle, broker and load
    Segments {
        #[arg(value_parser = scalable::name)]
        topic: TopicName,
    },
    #[command(flatten)]
    Task(ScalableTask),
}
