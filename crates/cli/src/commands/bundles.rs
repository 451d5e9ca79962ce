//! The commands that change ownership, and their options.

use super::operation;
use crate::args::Global;
use crate::usage;
use clap::{Args, Subcommand, ValueEnum};
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_engine::planning;
use pulsarscope_engine::planning::{Cut, OwnershipChange, Strategy};
use pulsarscope_protocol::plan::Kind;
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
    pub pace: Duration,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds =
        text.trim_end_matches('s').parse().ok().filter(|seconds| (0.0..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give seconds from 0 to 3600, such as 0.5")
}

impl Preload {
    fn change(
        &self,
        namespaces: Vec<NamespaceName>,
        bundle: Option<BundleRange>,
    ) -> anyhow::Result<OwnershipChange> {
        let strategy = match (self.strategy, self.authoritative) {
            (Some(Chooser::Spread), true) => {
                return Err(usage(
                    "--authoritative puts every bundle on one broker, so it cannot go with --strategy spread",
                ));
            }
            (_, true) => Strategy::Authoritative,
            (Some(Chooser::LoadManager), _) => Strategy::LoadManager,
            _ => Strategy::Spread,
        };
        let load_topics = self.load_topics;
        Ok(OwnershipChange {
            namespaces,
            bundle,
            strategy,
            load_topics,
            ..OwnershipChange::new(Kind::Preload)
        })
    }
}

pub async fn in_namespace(global: &Global, command: BundlesCommand) -> anyhow::Result<()> {
    let change = match command {
        BundlesCommand::Lookup { namespaces, preload } => preload.change(namespaces, None)?,
        BundlesCommand::LookupBundle { namespace, bundle, preload } => {
            let change = preload.change(vec![namespace.clone()], Some(bundle))?;
            return operation::look_up(global, &change, &namespace, bundle).await;
        }
        BundlesCommand::Unload { namespace, bundle, destination_broker: Some(broker), .. } => {
            OwnershipChange { broker, ..OwnershipChange::on(Kind::Move, namespace, bundle) }
        }
        BundlesCommand::Unload { namespace, bundle, pace: Pace { pace }, .. } => {
            OwnershipChange { pace, ..OwnershipChange::on(Kind::Unload, namespace, bundle) }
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
            OwnershipChange { cut, ..OwnershipChange::on(Kind::Split, namespace, Some(bundle)) }
        }
    };
    operation::run(global, &change).await
}

pub async fn among_brokers(global: &Global, command: BrokersCommand) -> anyhow::Result<()> {
    let change = match command {
        BrokersCommand::Drain { broker, pace: Pace { pace } } => {
            OwnershipChange { broker, pace, ..OwnershipChange::new(Kind::Drain) }
        }
        BrokersCommand::Rebalance { by, max_moves, pace: Pace { pace } } => {
            let measure = match by {
                Measure::Load => planning::Measure::Load,
                Measure::Count => planning::Measure::Count,
            };
            OwnershipChange { measure, max_moves, pace, ..OwnershipChange::new(Kind::Rebalance) }
        }
    };
    operation::run(global, &change).await
}
