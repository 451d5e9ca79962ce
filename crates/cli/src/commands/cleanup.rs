//! `cleanup`: what nobody seems to use, and its removal.

use super::{change, scan};
use crate::args::{Format, Global};
use crate::output;
use anyhow::bail;
use clap::Args;
use pulsarscope_core::internal::units::size;
use pulsarscope_engine::bulk::Bulk;
use pulsarscope_engine::cleanup::{Candidate, Kind, Search, USUAL_IDLE_SECONDS};
use pulsarscope_engine::moments::parse_age;
use pulsarscope_engine::settings::Selected;
use pulsarscope_engine::{Context, Request};
use serde_json::json;

#[derive(Args)]
pub struct Options {
    /// Without one, the whole cluster
    #[arg(value_name = "TENANT|NAMESPACE|TOPIC")]
    only: Option<Selected>,
    /// How long something must have been unused [default: 7d]
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    idle: Option<u32>,
    /// Only abandoned-subscription, idle-topic, empty-topic, orphaned-partition, missing-partitions or empty-namespace; repeatable
    #[arg(long, value_name = "KIND", value_parser = kind)]
    kind: Vec<Kind>,
    /// Remove what is proved to be unused, and create missing partitions
    #[arg(long)]
    fix: bool,
    /// Also remove what is listed without proof
    #[arg(long, requires = "fix")]
    unproved: bool,
}

fn kind(text: &str) -> Result<Kind, serde_json::Error> {
    serde_json::from_value(text.into())
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    let client = global.client()?;
    let (area, surveyor) = scan::survey(global, &client, options.only).await?;
    let idle_seconds = options.idle.unwrap_or(USUAL_IDLE_SECONDS);
    let search = Search { client: &client, surveyor: &surveyor, area, idle_seconds };
    let mut found = scan::all(async |from| search.batch(from).await).await?;
    found.rows.retain(|own| options.kind.is_empty() || options.kind.contains(&own.sighting.kind));
    found.rows.sort_by_key(|own| (!own.is_proved, std::cmp::Reverse(own.bytes)));
    let line = |own: &Candidate| {
        let bytes = own.bytes.map_or_else(|| "-".to_owned(), |bytes| size(bytes as f64));
        let proved = if own.is_proved { "yes" } else { "no" };
        vec![
            own.item.to_string(),
            own.sighting.kind.label().to_owned(),
            proved.to_owned(),
            bytes,
            own.evidence.clone(),
        ]
    };
    let heading = ["NAME", "KIND", "PROVED", "AT STAKE", "EVIDENCE"];
    if options.fix {
        if found.next.is_some() {
            bail!("stopped; nothing was changed");
        }
        let chosen = found.rows.iter().filter(|own| own.is_proved || options.unproved);
        let bulk = Bulk::cleaning(chosen.clone());
        if bulk.items.is_empty() {
            output::note("nothing is proved to be unused");
            return if global.output == Format::Json {
                output::json(&json!({"steps": []}))
            } else {
                Ok(())
            };
        }
        eprintln!(
            "{}\n",
            output::table(&Vec::from_iter(
                [output::heading(&heading)].into_iter().chain(chosen.map(line))
            ))
        );
        let cx = Context { surveyor: Some(&surveyor), ..change::context(global, &client, false) };
        return change::report_of(global, &cx, &Request::Bulk(bulk))
            .await?
            .as_ref()
            .map_or(Ok(()), change::conclude);
    }
    if global.output == Format::Json {
        let item = |own: &Candidate| json!({"subject": own.item.to_string(), "kind": own.sighting.kind, "proved": own.is_proved, "bytes": own.bytes, "evidence": own.evidence});
        let missing = scan::lacking(&found);
        return output::json(
            &json!({"items": Vec::from_iter(found.rows.iter().map(item)), "complete": missing.is_empty(), "missing": missing}),
        );
    }
    found.rows.is_empty().then(|| output::note("nothing that was checked is unused"));
    scan::print(&heading, found.rows.iter().map(line))
}
