//! Turns an intent and the survey into a plan. It makes passive calls only.

mod bundle_planner;
mod endangered;
mod intent;
mod placing;
mod splitting;
mod wording;

pub use intent::{Cut, Measure, OwnershipChange, Strategy, words};

use crate::broker::isolation_policies;
use crate::{Context, broker_names};
use bundle_planner::BundlePlanner;
use futures_util::future::join3;
use intent::invalid;
use pulsarscope_client::api::Api;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::internal::isolation::Isolation;
use pulsarscope_core::internal::version::Version;
use pulsarscope_protocol::plan::Kind;
use pulsarscope_protocol::plan::{OwnershipPlan, RunOptions};
use pulsarscope_protocol::views::BrokerName;
use pulsarscope_survey::{LoadManager, Scope, Surveyor};

pub async fn within(cx: &Context<'_>, change: &OwnershipChange) -> Result<OwnershipPlan, Error> {
    match cx.surveyor {
        Some(surveyor) => plan(cx, surveyor, change).await,
        None => from_scratch(cx, change).await,
    }
}

/// For a caller without a survey. It reads no more than the operation needs.
async fn from_scratch(cx: &Context<'_>, intent: &OwnershipChange) -> Result<OwnershipPlan, Error> {
    let weighs_brokers = match intent.kind {
        Kind::Preload => intent.strategy == Strategy::Spread,
        Kind::Unload | Kind::Split => false,
        Kind::Move | Kind::Drain | Kind::Rebalance => true,
    };
    let scope = match weighs_brokers {
        true => Scope::Cluster(Vec::new()),
        false => Scope::Namespaces(intent.namespaces.clone()),
    };
    let surveyor = Surveyor::new(cx.client, scope);
    // A token that may not list tenants is told below what it needs.
    if let Some(error) =
        surveyor.read_map().await.err().filter(|error| error.kind() != ErrorKind::Forbidden)
    {
        return Err(error);
    }
    surveyor.refresh_figures(0).await;
    plan(cx, &surveyor, intent).await
}

async fn plan(
    cx: &Context<'_>,
    surveyor: &Surveyor,
    intent: &OwnershipChange,
) -> Result<OwnershipPlan, Error> {
    let (client, names) = (&surveyor.client, &intent.namespaces);
    let capabilities = &cx.capabilities;
    let needs_bundle = matches!(intent.kind, Kind::Move | Kind::Split);
    match (names.len(), intent.bundle) {
        _ if matches!(intent.kind, Kind::Drain | Kind::Rebalance) => {}
        (0, _) => return Err(invalid("name a namespace")),
        (2.., Some(_)) => return Err(invalid("a bundle belongs to one namespace")),
        (_, None) if needs_bundle => return Err(invalid("name a bundle")),
        _ => {}
    }
    // Asked outside the survey, so that a mistyped name does not enter it.
    for name in names {
        let bundles = Api(client).bundles(name).await?;
        if let Some(range) = intent.bundle.filter(|range| !bundles.has(*range)) {
            let there: Vec<String> =
                bundles.ranges().filter(|other| other.overlaps(range)).map(String::from).collect();
            let there = pulsarscope_core::internal::units::short_list(&there);
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("{name} has no bundle {range}; that part of the hash range is in {there}"),
            ));
        }
    }
    surveyor.read_namespaces(names).await;
    let deleted = |name| {
        let survey = surveyor.survey();
        survey.namespaces.get(name).filter(|record| record.is_deleted())?.problem.clone()
    };
    names.iter().find_map(deleted).map_or(Ok(()), Err)?;
    surveyor.read_topic_lists(names).await;
    names.iter().for_each(|name| surveyor.survey().read_first(name, client.transport().now()));
    if intent.kind == Kind::Drain {
        let brokers = broker_names(&surveyor.survey());
        let is_meant = |name: &&BrokerName| [&name.id, &name.label].contains(&&intent.broker);
        if let Some(drained) = brokers.values().find(is_meant) {
            surveyor.doubt_bundles_of(&drained.id).await;
        }
    }
    surveyor.refresh_ownership().await;
    // Pulsar's own routes work in any case, so they are used unless the others are known.
    let proposed = async {
        let Some(any) = names.first().filter(|_| intent.kind == Kind::Preload) else {
            return false;
        };
        capabilities.has_lookup_routes(any).await == Ok(true)
    };
    let (configuration, isolation, proposed) =
        join3(capabilities.configuration(), isolation(client), proposed).await;
    let configuration = configuration.unwrap_or_default();
    let (version, load_manager) = (capabilities.version().await, capabilities.load_manager().await);
    let has_default_assigner = capabilities.has_default_assigner().await;

    let mut proposal = {
        let survey = surveyor.survey();
        let way = RunOptions {
            proposed,
            extensible: load_manager == Ok(LoadManager::Extensible),
            no_destination: version.is_some_and(|version| version < Version(3, 0, 0)),
            own_assigner: has_default_assigner == Ok(false),
            authoritative: intent.kind == Kind::Preload
                && intent.strategy == Strategy::Authoritative,
            load_topics: intent.kind == Kind::Preload && intent.load_topics,
            whole_namespaces: intent.kind == Kind::Preload
                && intent.strategy != Strategy::Spread
                && intent.bundle.is_none(),
            pace_ms: intent.pace.as_millis() as u64,
        };
        BundlePlanner::new(&survey, intent, way, &configuration, isolation).propose()?
    };
    // A move to no named broker is planned to the best one, which its command must name.
    let chosen = proposal
        .steps
        .first()
        .and_then(|step| step.to.clone())
        .filter(|_| intent.kind == Kind::Move);
    proposal.command = OwnershipChange {
        broker: chosen.unwrap_or_else(|| intent.broker.clone()),
        ..intent.clone()
    }
    .command();
    if proposal.way.load_topics {
        endangered::name_them(surveyor, &configuration, &mut proposal).await;
    }
    Ok(proposal)
}

async fn isolation(client: &Client) -> Result<Isolation, Error> {
    let policies = isolation_policies(client, &client.cluster().await?).await?;
    Isolation::parse(&policies).map_err(|problem| Error::new(ErrorKind::Unsupported, problem))
}
