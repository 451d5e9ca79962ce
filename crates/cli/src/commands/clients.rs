//! `clients`: who is connected, with which versions, and what a role may do.

use super::scan;
use crate::args::{Format, Global};
use crate::output;
use clap::Args;
use pulsarscope_core::internal::units::{count, short_list};
use pulsarscope_engine::settings::Selected;
use pulsarscope_service::clients::{self, Connection, Side};
use pulsarscope_service::roles::{Permission, permissions};
use pulsarscope_survey::Batch;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Args)]
pub struct Options {
    /// Without one, the whole cluster
    #[arg(value_name = "TENANT|NAMESPACE|TOPIC")]
    only: Option<Selected>,
    /// Only those whose address, name, role or version has all these words
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// List the client versions in use instead
    #[arg(long)]
    versions: bool,
    /// List what this role may do instead, and through which grant
    #[arg(long, conflicts_with_all = ["filter", "versions"])]
    role: Option<String>,
}

fn or_dash(text: &Option<String>) -> String {
    text.clone().unwrap_or_else(|| "-".to_owned())
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    let client = global.client()?;
    let (area, surveyor) = scan::survey(global, &client, options.only).await?;
    if let Some(role) = &options.role {
        let found = permissions(&client, &surveyor, &area, role).await;
        found.notes.iter().for_each(|note| output::note(note));
        found.all.is_empty().then(|| output::note(&format!("{role} has no grant")));
        let line = |own: &Permission| {
            vec![
                own.on.clone(),
                own.through.label().to_owned(),
                own.role.clone(),
                own.may.join(", "),
            ]
        };
        return match global.output {
            Format::Json => output::json(&json!({"permissions": found.all, "notes": found.notes})),
            Format::Table => {
                scan::print(&["ON", "THROUGH", "FOR", "MAY"], found.all.iter().map(line))
            }
        };
    }
    let filter = options.filter.unwrap_or_default();
    let found = scan::all(async |from| {
        let mut batch: Batch<Connection> = clients::batch(&client, &surveyor, &area, from).await?;
        batch.rows.retain(|own| own.matches(&filter));
        Ok(batch)
    })
    .await?;
    let mut versions = BTreeMap::<&Option<String>, (u64, BTreeSet<String>)>::new();
    for own in &found.rows {
        let (connections, hosts) = versions.entry(&own.version).or_default();
        *connections += 1;
        hosts.insert(own.host().to_owned());
    }
    found.rows.is_empty().then(|| output::note("no connection was found"));
    match global.output {
        Format::Json => {
            let versions = versions.iter().map(|(version, (connections, hosts))| json!({"version": version, "connections": connections, "hosts": hosts}));
            let missing = scan::lacking(&found);
            output::json(
                &json!({"clients": found.rows, "versions": Vec::from_iter(versions), "complete": missing.is_empty(), "missing": missing}),
            )
        }
        Format::Table if options.versions => {
            let lines = versions.into_iter().map(|(version, (connections, hosts))| {
                vec![or_dash(version), count(connections), short_list(&Vec::from_iter(hosts))]
            });
            scan::print(&["VERSION", "CONNECTIONS", "HOSTS"], lines)
        }
        Format::Table => {
            let line = |own: &Connection| {
                let kind = if own.kind == Side::Producer { "producer" } else { "consumer" };
                let [subscription, role, version] =
                    [&own.subscription, &own.role, &own.version].map(or_dash);
                vec![
                    own.address.clone(),
                    kind.to_owned(),
                    own.name.clone(),
                    own.topic.to_string(),
                    subscription,
                    role,
                    version,
                ]
            };
            scan::print(
                &["ADDRESS", "KIND", "NAME", "TOPIC", "SUBSCRIPTION", "ROLE", "VERSION"],
                found.rows.iter().map(line),
            )
        }
    }
}
