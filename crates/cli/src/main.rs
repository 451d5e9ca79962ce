//! The `pulsarscope` command.

#[cfg(all(target_os = "linux", any(target_env = "gnu", target_env = "musl")))]
mod allocator;
mod args;
mod commands;
mod connecting;
mod consent;
mod journal;
mod logs;
mod output;
mod recording;
mod state;
mod variables;

use args::{
    BookiesCommand, BrokersCommand, Cli, Command, NamespacesCommand, ResourceGroupsCommand,
    ScalableCommand, SubscriptionsCommand, TenantsCommand, TopicsCommand,
};
use clap::CommandFactory;
use commands::{functions, list, tasks};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::functions::Kind;
use pulsarscope_core::internal::text::printable;
use std::process::ExitCode;

/// A command line that cannot be carried out as it stands.
pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Error::new(ErrorKind::InvalidInput, message).into()
}

#[tokio::main]
async fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::give_large_buffers_back();
    match run(variables::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<commands::settings::Differs>() => ExitCode::from(3),
        Err(error) => {
            eprintln!("error: {}", printable(&format!("{error:#}")));
            let wrong_usage = error
                .downcast_ref::<Error>()
                .is_some_and(|error| error.kind() == ErrorKind::InvalidInput);
            ExitCode::from(if wrong_usage { 2 } else { 1 })
        }
    }
}

async fn run(Cli { mut global, command }: Cli) -> anyhow::Result<()> {
    // For a snapshot or a token this option is a limit, which the file's tenants must not fill in.
    let named_tenants = global.tenant.clone();
    global.settle()?;
    match command {
        Command::Snapshot(options) => {
            commands::snapshot::run(&global, named_tenants, options).await
        }
        Command::Token(command) => commands::token::run(&global, named_tenants, command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "pulsarscope", &mut script);
            output::print(&String::from_utf8_lossy(&script))
        }
        Command::ManualPages { folder } => commands::manual_pages::run(&folder),
        Command::Check(options) => commands::check::run(&global, options).await,
        Command::Demo(options) => commands::serve::demo(options).await,
        Command::Simulate(options) => commands::simulate::run(options).await,
        Command::Serve(options) => commands::serve::serve(&global, options).await,
        Command::Ownership(options) => commands::ownership::run(&global, options).await,
        Command::Explain(options) => commands::explain::run(&global, options).await,
        Command::Topics(TopicsCommand::BundleRange { topic }) => {
            commands::bundle_range::run(&global, &topic).await
        }
        Command::Namespaces(NamespacesCommand::Explain(options)) => {
            commands::explain::run_for_namespace(&global, options).await
        }
        Command::Namespaces(NamespacesCommand::Bundles(command)) => {
            commands::bundles::in_namespace(&global, command).await
        }
        Command::Namespaces(NamespacesCommand::Replication(command)) => {
            commands::replication::on_namespace(&global, command).await
        }
        Command::Topics(TopicsCommand::Replication(command)) => {
            commands::replication::on_subscription(&global, command).await
        }
        Command::TopicPolicies(command) => commands::replication::on_topic(&global, command).await,
        Command::Topics(TopicsCommand::Unload(command)) => {
            commands::unload::run(&global, command, None).await
        }
        Command::Persistent(command) => {
            commands::unload::run(&global, command, Some("persistent")).await
        }
        Command::NonPersistent(command) => {
            commands::unload::run(&global, command, Some("non-persistent")).await
        }
        Command::Messages(command) => commands::messages::run(&global, command).await,
        Command::Functions(command) => {
            functions::run_for_function(&global, &named_tenants, command).await
        }
        Command::Sources(command) => {
            functions::run(&global, &named_tenants, Kind::Source, command).await
        }
        Command::Sinks(command) => {
            functions::run(&global, &named_tenants, Kind::Sink, command).await
        }
        Command::Timeline(options) => commands::timeline::run(&global, options).await,
        Command::Doctor(options) => commands::doctor::run(&global, options).await,
        Command::Policy(command) => commands::policy::run(&global, command).await,
        Command::Export(options) => commands::settings::export(&global, options).await,
        Command::Diff(options) => commands::settings::diff(&global, options).await,
        Command::Apply(options) => commands::settings::apply(&global, options).await,
        Command::Bulk(command) => commands::bulk::run(&global, command).await,
        Command::Storage(options) => commands::storage::run(&global, options).await,
        Command::Cleanup(options) => commands::cleanup::run(&global, options).await,
        Command::Clients(options) => commands::clients::run(&global, options).await,
        Command::Failover(options) => commands::failover::run(&global, options).await,
        Command::Reconcile(options) => commands::replication::reconcile(&global, options).await,
        Command::Brokers(BrokersCommand::Bundles(command)) => {
            commands::bundles::among_brokers(&global, command).await
        }
        Command::Brokers(BrokersCommand::List(options)) => list::brokers(&global, options).await,
        Command::Namespaces(NamespacesCommand::List(options)) => {
            list::namespaces(&global, options).await
        }
        Command::Subscriptions(SubscriptionsCommand::List(options)) => {
            list::subscriptions(&global, options).await
        }
        Command::Tenants(TenantsCommand::List(options)) => list::tenants(&global, options).await,
        Command::Topics(TopicsCommand::List(options)) => list::topics(&global, options).await,
        Command::Bookies(BookiesCommand::List(options)) => list::bookies(&global, options).await,
        Command::ResourceGroups(ResourceGroupsCommand::List(options)) => {
            list::resource_groups(&global, options).await
        }
        Command::Brokers(BrokersCommand::Restart(options)) => {
            commands::restart::run(&global, options).await
        }
        Command::Brokers(BrokersCommand::Task(task)) => tasks::run(&global, task).await,
        Command::ResourceGroups(ResourceGroupsCommand::Task(task)) => {
            tasks::run(&global, task).await
        }
        Command::ScalableTopics(ScalableCommand::Segments { topic }) => {
            list::segments(&global, &topic.base()).await
        }
        Command::ScalableTopics(ScalableCommand::Task(task)) => tasks::run(&global, task).await,
        Command::Transactions(task) => tasks::run(&global, task).await,
        Command::Namespaces(NamespacesCommand::Task(task)) => tasks::run(&global, task).await,
        Command::Namespaces(NamespacesCommand::Label(task)) => tasks::run(&global, task).await,
        Command::NsIsolationPolicy(task) => tasks::run(&global, task).await,
        Command::Schemas(task) => tasks::run(&global, task).await,
        Command::Tenants(TenantsCommand::Task(task)) => tasks::run(&global, task).await,
        Command::Topics(TopicsCommand::Task(task)) => tasks::run(&global, task).await,
        Command::Topics(TopicsCommand::Subscription(task)) => tasks::run(&global, task).await,
        Command::Topics(TopicsCommand::Label(task)) => tasks::run(&global, task).await,
    }
}
