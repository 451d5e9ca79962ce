//! Plan, confirm, run and report, for every command that changes ownership.

use super::{change, ownership};
use crate::args::{Format, Global};
use crate::{consent, output};
use anyhow::{Context, bail};
use pulsarscope_client::{Client, Target};
use pulsarscope_core::internal::http::{Method, Request};
use pulsarscope_core::internal::load::Load;
use pulsarscope_core::internal::text::printable;
use pulsarscope_core::internal::units::{short_list, throughput};
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_engine::planning::{self, OwnershipChange};
use pulsarscope_engine::running;
use pulsarscope_protocol::plan::{Outcome, OwnershipPlan};
use serde_json::json;
use std::time::Duration;

/// `--dry-run --output json` has them all.
const ENDANGERED_SHOWN: usize = 50;
const GATEWAY_PATIENCE: Duration = Duration::from_secs(90);

pub async fn run(global: &Global, change: &OwnershipChange) -> anyhow::Result<()> {
    let client = global.client()?;
    let Some((_, outcome)) = carry_out(global, &client, change).await? else { return Ok(()) };
    match global.output {
        Format::Json => output::json(&json!(outcome))?,
        Format::Table if outcome.bundles.is_empty() => {}
        Format::Table => output::print(&ownership::table(&outcome.bundles))?,
    }
    conclude(&outcome)
}

/// As `run`, but the result is Pulsar's answer to a lookup of the bundle.
pub async fn look_up(
    global: &Global,
    change: &OwnershipChange,
    namespace: &NamespaceName,
    range: BundleRange,
) -> anyhow::Result<()> {
    let client = global.client()?;
    let Some((plan, outcome)) = carry_out(global, &client, change).await? else { return Ok(()) };
    conclude(&outcome)?;
    let lookup = running::lookup_call(&client, plan.way, namespace, range).await?;
    output::json(&client.value(&Target::Service, &lookup).await?)
}

fn conclude(outcome: &Outcome) -> anyhow::Result<()> {
    outcome.departures.iter().for_each(|departure| output::note(departure));
    if !outcome.complete {
        bail!("{}", outcome.summary);
    }
    eprintln!("{}", printable(&outcome.summary));
    Ok(())
}

/// `None` after a dry run.
async fn carry_out(
    global: &Global,
    client: &Client,
    change: &OwnershipChange,
) -> anyhow::Result<Option<(OwnershipPlan, Outcome)>> {
    let cx = change::context(global, client, false);
    let plan = match plan_of_gateway(global, client, change).await {
        Some(plan) => plan,
        None => planning::within(&cx, change).await?,
    };
    if global.dry_run {
        match global.output {
            Format::Json => output::json(&json!({
                "bundles": plan.expected(),
                "summary": plan.summary,
                "warnings": plan.warnings,
                "notes": plan.notes,
                "steps": plan.steps,
                "pieces": plan.pieces,
                "endangered": plan.endangered,
            }))?,
            Format::Table => output::print(&described(&plan, true))?,
        }
        return Ok(None);
    }
    let asks = plan.is_disruptive() || (!plan.endangered.is_empty() && consent::can_ask());
    eprintln!("{}", described(&plan, asks && !global.yes));
    if asks {
        consent::confirm(global, &plan.title)?;
    }
    let report = change::run(&cx, &plan.clone().into()).await?;
    Ok(Some((plan, report.details.outcome.context("the run has no outcome")?)))
}

/// If the admin URL is a gateway's, it has figures that a command cannot get through it.
async fn plan_of_gateway(
    global: &Global,
    client: &Client,
    change: &OwnershipChange,
) -> Option<OwnershipPlan> {
    let url = global.settings.clusters.first()?.admin_url.as_deref()?.trim_end_matches('/');
    let question = format!("{url}/api/v1/plan?{}", String::from(change.clone()));
    let request = Request { timeout: GATEWAY_PATIENCE, ..Request::new(Method::Get, question) };
    serde_json::from_slice(&client.transport().send(request).await.ok()?.body).ok()
}

fn described(plan: &OwnershipPlan, with_tables: bool) -> String {
    let mut parts = vec![output::wrapped(&format!("{}. {}", plan.title, plan.summary), "")];
    if with_tables && !plan.steps.is_empty() {
        parts.extend(
            tables(plan)
                .iter()
                .filter(|rows| rows.len() > 1)
                .map(|rows| format!("\n{}\n", output::table(rows))),
        );
    }
    parts.extend(
        plan.warnings.iter().map(|warning| output::wrapped(&format!("warning: {warning}"), "")),
    );
    parts.extend(
        plan.endangered
            .iter()
            .take(ENDANGERED_SHOWN)
            .map(|topic| format!("  {}", printable(&topic.to_string()))),
    );
    let more = plan.endangered.len().saturating_sub(ENDANGERED_SHOWN);
    parts.extend(
        (more > 0).then(|| format!("  and {more} more, which --dry-run --output json lists")),
    );
    parts.extend(plan.notes.iter().map(|note| output::wrapped(&format!("note: {note}"), "")));
    parts.join("\n").replace("\n\n\n", "\n\n")
}

fn tables(plan: &OwnershipPlan) -> [Vec<Vec<String>>; 3] {
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    let carried = |load: Option<Load>| or_dash(load.map(|load| throughput(load.throughput())));
    let steps = plan.steps.iter().map(|step| {
        let clients = or_dash(step.load.map(|load| load.clients().to_string()));
        vec![
            step.verb().to_owned(),
            step.bundle(),
            or_dash(step.from.clone()),
            or_dash(step.to.clone()),
            clients,
            carried(step.load),
        ]
    });
    let pieces = plan.pieces.iter().map(|piece| {
        let busiest: Vec<String> =
            piece.busiest.iter().map(|(topic, _)| topic.local_name().to_owned()).collect();
        vec![
            piece.range.to_string(),
            piece.topics.to_string(),
            carried(piece.load),
            short_list(&busiest),
        ]
    });
    let brokers = plan.brokers.iter().map(|share| {
        let [before, after] = share.bundles;
        let load = share
            .throughput
            .map(|[before, after]| format!("{} -> {}", throughput(before), throughput(after)));
        vec![share.name.id.clone(), format!("{before} -> {after}"), or_dash(load)]
    });
    let headed =
        |titles: &[&str], rows: Vec<Vec<String>>| [vec![output::heading(titles)], rows].concat();
    [
        headed(&["STEP", "BUNDLE", "FROM", "TO", "CLIENTS", "THROUGHPUT"], steps.collect()),
        headed(&["PIECE", "TOPICS", "THROUGHPUT", "BUSIEST"], pieces.collect()),
        headed(&["BROKER", "BUNDLES", "THROUGHPUT"], brokers.collect()),
    ]
}
