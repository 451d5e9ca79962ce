//! `ownership`: bundles and their owners.

use crate::args::{Format, Global};
use crate::output;
use anyhow::bail;
use clap::Args;
use pulsarscope_client::ErrorKind;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::ownership::{BundleOwnership, BundleState};
use pulsarscope_core::internal::units::plural;
use pulsarscope_service::{map, status};
use pulsarscope_survey::{Scope, SurveyFilter, Surveyor};
use serde_json::json;

#[derive(Args)]
pub struct Options {
    /// Only this namespace
    namespace: Option<NamespaceName>,
    /// Include Pulsar's own namespaces
    #[arg(long)]
    system: bool,
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    let client = global.client()?;
    let with_system = options.system || options.namespace.is_some();
    let scope = options
        .namespace
        .map_or_else(|| Scope::Cluster(global.tenant.clone()), |one| Scope::Namespaces(vec![one]));
    let survey = match Surveyor::once(&client, scope).await {
        Err(error) if error.kind() == ErrorKind::Forbidden && !with_system => {
            bail!("{error}; name a namespace, or a tenant with --tenant")
        }
        survey => survey?,
    };
    let (bundles, map) =
        (survey.ownership(with_system), map(&survey, &SurveyFilter::Cluster, with_system));
    let status = status(&survey, &SurveyFilter::Cluster, client.transport().now());
    let gaps: Vec<String> = status
        .gaps
        .iter()
        .map(|gap| format!("{} {}", gap.what, gap.why))
        .chain(status.failure)
        .collect();
    if global.output == Format::Json {
        let brokers = map.brokers.iter().map(|broker| json!({"id": broker.name.id, "answered": broker.silence.is_none(), "bundles": broker.bundles}));
        output::json(
            &json!({"bundles": bundles, "brokers": brokers.collect::<Vec<_>>(), "missing": gaps}),
        )?;
    } else {
        output::print(&table(&bundles))?;
        let mut rows = vec![output::heading(&["BROKER", "BUNDLES"])];
        rows.extend(map.brokers.iter().map(|broker| {
            vec![
                broker.name.id.clone(),
                if broker.silence.is_some() {
                    "did not answer".to_owned()
                } else {
                    broker.bundles.to_string()
                },
            ]
        }));
        if rows.len() > 1 {
            output::print(&format!("\n{}", output::table(&rows)))?;
        }
        if let Some(balance) = map.balance {
            output::print(&format!(
                "\n{}",
                output::wrapped(
                    &format!("{} {}", balance.by_count.headline, balance.by_count.detail),
                    ""
                )
            ))?;
        }
    }
    gaps.iter().for_each(|gap| output::note(gap));
    let unread = survey.namespaces.values().filter(|record| record.problem.is_some()).count();
    match bundles.iter().filter(|bundle| bundle.state == BundleState::Unknown).count() {
        0 if unread == 0 => Ok(()),
        0 => bail!("{} could not be read", plural(unread, "namespace")),
        unknown => bail!("the owner of {} is unknown", plural(unknown, "bundle")),
    }
}

pub fn table(bundles: &[BundleOwnership]) -> String {
    let mut rows = vec![output::heading(&["NAMESPACE", "BUNDLE", "STATE", "OWNER"])];
    rows.extend(bundles.iter().map(|bundle| {
        let owner = bundle.owner.clone().unwrap_or_else(|| "-".to_owned());
        vec![
            bundle.namespace.to_string(),
            bundle.range.to_string(),
            bundle.state.key().to_owned(),
            owner,
        ]
    }));
    output::table(&rows)
}
