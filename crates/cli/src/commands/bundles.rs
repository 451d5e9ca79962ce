//! The commands that change ownership, and their options.

use super::operation;
use crate::args::Global;
use crate::usage;
use clap::{Args, Subcommand, ValueEnum};
use pulsarscope_admin::internal::planning::OwnershipChange;
use pulsarscope_admin::{Cut, Operation, Strategy};
use pulsarscope_core::{BundleRange, NamespaceName};
use std::time::Duration;

#[derive(Subcommand)]
pub enum BundlesCommand {
    /// Preload: give every bundle of these namespaces an owner
    Lookup {
        #[arg(required = true, value_name = "NAMESPACE")]
        namespaces: Vec<NamespaceName>,
        #[command(flatten)]
        preload: Preload,
    },
    /// Give one bundle an owner, and print Pulsar's lookup JSON for it
    LookupBundle {
        namespace: NamespaceName,
        #[arg(long, short, value_name = "RANGE")]
        bundle: BundleRange,
        #[command(flatten)]
        preload: Preload,
    },
    /// Unload a namespace or a bundle, or move a bundle to a broker
    Unload {
        namespace: NamespaceName,
        #[arg(long, short, value_name = "RANGE")]
        bundle: Option<BundleRange>,
        /// Move the bundle to this broker
        #[arg(long, short, alias = "destinationBroker", value_name = "ID", requires = "bundle", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        destination_broker: Option<String>,
        #[command(flatten)]
        pace: Pace,
    },
    /// Split a bundle, by default where its load divides most evenly
    SplitBundle {
        namespace: NamespaceName,
        #[arg(long, short, value_name = "RANGE")]
        bundle: BundleRange,
        /// range_equally_divide, topic_count_equally_divide, specified_positions_divide or flow_or_qps_equally_divide
        #[arg(long, value_name = "NAME")]
        split_algorithm_name: Option<String>,
        /// The positions to split at, such as 0x18000000,0x1c000000
        #[arg(long, value_name = "HASHES")]
        split_boundaries: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum BrokersCommand {
    /// Move every bundle off a broker, before a restart
    Drain {
        /// The broker's id, as `ownership` lists it
        broker: String,
        #[command(flatten)]
        pace: Pace,
    },
    /// Even the brokers out with few moves
    Rebalance {
        #[arg(long, value_enum, default_value = "load")]
        by: Measure,
        #[arg(long, value_name = "N", default_value_t = OwnershipChange::MAX_MOVES)]
        max_moves: usize,
        #[command(flatten)]
        pace: Pace,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Measure {
    /// Throughput
    Load,
    /// The number of bundles
    Count,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Chooser {
    /// Even out each namespace's bundles, then the brokers' totals
    Spread,
    /// Leave the choice to Pulsar
    LoadManager,
}

#[derive(Args)]
pub struct Preload {
    /// Load the persistent topics too
    #[arg(long)]
    load_topics: bool,
    /// Have the broker at --admin-url take unowned bundles itself; implies --strategy load-manager
    #[arg(long)]
    authoritative: bool,
    /// Who chooses the brokers [default: spread]
    #[arg(long, value_enum)]
    strategy: Option<Chooser>,
}

#[derive(Args)]
pub struct Pace {
    /// The pause before each further bundle whose clients must reconnect
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    pace: Duration,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds =
        text.trim_end_matches('s').parse().ok().filter(|seconds| (0.0..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give seconds from 0 to 3600, such as 0.5")
}

impl Preload {
    fn operation(&self, plain: impl FnOnce(Strategy) -> Operation) -> anyhow::Result<Operation> {
        let operation = plain(match (self.strategy, self.authoritative) {
            (Some(Chooser::Spread), true) => {
                return Err(usage(
                    "--authoritative puts every bundle on one broker, so it cannot go with --strategy spread",
                ));
            }
            (_, true) => Strategy::Authoritative,
            (Some(Chooser::LoadManager), _) => Strategy::LoadManager,
            _ => Strategy::Spread,
        });
        Ok(if self.load_topics { operation.loading_topics() } else { operation })
    }
}

pub async fn in_namespace(global: &Global, command: BundlesCommand) -> anyhow::Result<()> {
    let operation = match command {
        BundlesCommand::Lookup { namespaces, preload } => {
            preload.operation(|strategy| Operation::preload(namespaces, strategy))?
        }
        BundlesCommand::LookupBundle { namespace, bundle, preload } => {
            let operation = preload.operation(|strategy| {
                Operation::preload_bundle(namespace.clone(), bundle, strategy)
            })?;
            return operation::look_up(global, &operation, &namespace, bundle).await;
        }
        BundlesCommand::Unload {
            namespace,
            bundle: Some(range),
            destination_broker: Some(broker),
            ..
        } => Operation::move_bundle(namespace, range, &broker),
        BundlesCommand::Unload { namespace, bundle, pace, .. } => {
            Operation::unload(namespace, bundle).paced(pace.pace)
        }
        BundlesCommand::SplitBundle {
            namespace,
            bundle,
            split_algorithm_name,
            split_boundaries,
        } => {
            let cut = Cut::named(
                &split_algorithm_name.unwrap_or_default(),
                &split_boundaries.unwrap_or_default(),
            )?;
            Operation::split(namespace, bundle, cut)
        }
    };
    operation::run(global, &operation).await
}

pub async fn among_brokers(global: &Global, command: BrokersCommand) -> anyhow::Result<()> {
    let operation = match command {
        BrokersCommand::Drain { broker, pace } => Operation::drain(&broker).paced(pace.pace),
        BrokersCommand::Rebalance { by: Measure::Load, max_moves, pace } => {
            Operation::rebalance_load(max_moves).paced(pace.pace)
        }
        BrokersCommand::Rebalance { by: Measure::Count, max_moves, pace } => {
            Operation::rebalance_count(max_moves).paced(pace.pace)
        }
    };
    operation::run(global, &operation).await
}
