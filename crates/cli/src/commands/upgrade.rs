//! `doctor --upgrade-to`: what a later release of Pulsar would change.

use crate::args::{Format, Global};
use crate::output;
use anyhow::bail;
use pulsarscope_core::internal::policy::put;
use pulsarscope_core::internal::text::printable;
use pulsarscope_core::internal::units::plural;
use pulsarscope_core::internal::version::Version;
use pulsarscope_service::upgrade::{Affected, CAVEAT, outlook};
use pulsarscope_survey::{Scope, Surveyor};
use serde_json::json;

pub async fn run(global: &Global, to: Version) -> anyhow::Result<()> {
    let client = global.client()?;
    let surveyor = Surveyor::new(&client, Scope::Cluster(global.tenant.clone()));
    surveyor.read_map().await?;
    let outlook = outlook(&client, &surveyor, to).await?;
    let described = |own: &Affected| {
        let change = &own.change;
        let values = match (change.from.as_str(), change.to.as_str()) {
            ("", "") => String::new(),
            ("", to) => format!(": {to}"),
            (from, to) => format!(": {from} → {to}"),
        };
        let head = format!("{}  {}{values}", change.kind.label().to_uppercase(), change.key);
        let words = format!("{} For {}.", change.meaning, own.whom(outlook.brokers.len()));
        let source = change.source.map(|url| format!("\n  {url}")).unwrap_or_default();
        format!("{}\n{}{source}", printable(&head), output::wrapped(&words, "  "))
    };
    match global.output {
        Format::Json => {
            let mut report = json!(outlook);
            put(&mut report, "to", json!(to.to_string()));
            output::json(&report)?;
        }
        Format::Table if outlook.changes.is_empty() => {}
        Format::Table => {
            output::print(&Vec::from_iter(outlook.changes.iter().map(described)).join("\n\n"))?
        }
    }
    outlook.gaps.iter().for_each(|gap| output::note(gap));
    match outlook.brokers.len() {
        0 => eprintln!("No broker that was read runs a release before {to}."),
        brokers => {
            output::note(CAVEAT);
            let changes = plural(outlook.changes.len(), "known change");
            eprintln!("{changes} for {} on the way to {to}.", plural(brokers, "broker"));
        }
    }
    if outlook.has_obstacle() {
        bail!("something must be dealt with before the upgrade");
    }
    if !outlook.gaps.is_empty() {
        bail!("part of the cluster could not be compared");
    }
    Ok(())
}
