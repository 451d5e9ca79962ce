//! `failover`: the subscriptions whose position a failover would lose.

use super::{change, scan};
use crate::args::{Format, Global};
use crate::{consent, output};
use anyhow::bail;
use clap::Args;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::units::{plural, short_list};
use pulsarscope_engine::replication::{FailoverStatus, Mode, Position, Sweep};
use pulsarscope_engine::{Context, Request};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Args)]
pub struct Options {
    /// Only this namespace
    namespace: Option<NamespaceName>,
    /// Set replicate-subscription-state to true on each namespace where that helps
    #[arg(long)]
    fix: bool,
    /// Load idle topics, to check theirs too
    #[arg(long)]
    wake: bool,
    /// Exit with 1 also if a topic was not checked
    #[arg(long)]
    strict: bool,
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    let (client, area) = (
        &global.client()?,
        options.namespace.map_or(SurveyFilter::Cluster, SurveyFilter::Namespace),
    );
    let surveyor = &Surveyor::of_area(client, &area, &global.tenant).await?;
    let wake = options.wake && !global.dry_run;
    let sweep = async |area| {
        let sweep = Sweep { client, surveyor, area, mode: Mode::Look, wake };
        match scan::all(async |from| sweep.batch(from).await).await? {
            found if found.next.is_some() => {
                bail!("stopped after {}", plural(found.checked, "topic"))
            }
            found => Ok(found.rows),
        }
    };
    let mut rows = sweep(area.clone()).await?;
    let fixable = |rows: &[Position]| {
        rows.iter()
            .filter(|row| row.fixable)
            .map(|row| row.topic.namespace().clone())
            .collect::<BTreeSet<_>>()
    };
    let names = |namespaces: &BTreeSet<NamespaceName>| {
        short_list(&namespaces.iter().map(ToString::to_string).collect::<Vec<_>>())
    };
    let namespaces = fixable(&rows);
    if options.fix && !global.dry_run && !namespaces.is_empty() {
        output::note(
            "a replicated subscription never expires, and switching the policy off again does not unmark it",
        );
        consent::confirm(
            global,
            &format!("Replicate every durable subscription in {}", names(&namespaces)),
        )?;
        let cx = Context { surveyor: Some(surveyor), ..change::context(global, client, false) };
        for namespace in namespaces {
            let request = Request::ReplicateByPolicy { namespace: namespace.clone(), wake };
            let report = change::run(&cx, &change::plan(&cx, &request).await?).await?;
            let tally = report.details.tally.clone().unwrap_or_default();
            if !report.verdict.is_success() && tally.failed.is_empty() {
                bail!("{}", report.words());
            }
            rows.retain(|row| *row.topic.namespace() != namespace);
            let swept = tally.marked.into_iter().chain(tally.failed);
            let mut swept: BTreeMap<_, _> =
                swept.map(|row| ((row.topic.clone(), row.subscription.clone()), row)).collect();
            // What was marked, or failed, says so.
            let as_swept = |row: Position| {
                swept.remove(&(row.topic.clone(), row.subscription.clone())).unwrap_or(row)
            };
            rows.extend(sweep(SurveyFilter::Namespace(namespace)).await?.into_iter().map(as_swept));
        }
        rows.sort_by(|a, b| a.topic.cmp(&b.topic));
    }
    let count = |outlook| rows.iter().filter(|row| row.outlook == outlook).count();
    match global.output {
        Format::Json => output::json(&json!({"subscriptions": rows}))?,
        Format::Table if count(FailoverStatus::Survives) == rows.len() => {}
        Format::Table => output::print(&table(&rows))?,
    }
    if let Some(namespaces) = Some(fixable(&rows)).filter(|namespaces| !namespaces.is_empty()) {
        let some = plural(rows.iter().filter(|row| row.fixable).count(), "subscription");
        output::note(&format!("--fix replicates {some} by policy, in {}", names(&namespaces)));
    }
    let summary = format!(
        "{} would keep their position, {} would not, and {} could not be checked in full.",
        plural(count(FailoverStatus::Survives), "subscription"),
        count(FailoverStatus::Lost),
        plural(count(FailoverStatus::Unchecked), "topic")
    );
    let is_unchecked = options.strict && count(FailoverStatus::Unchecked) > 0;
    if count(FailoverStatus::Lost) > 0 || is_unchecked || rows.iter().any(|row| row.failed) {
        bail!(summary);
    }
    eprintln!("{summary}");
    Ok(())
}

fn table(rows: &[Position]) -> String {
    let line = |row: &Position| {
        let hazards: Vec<&str> = row.hazards.iter().map(|hazard| hazard.label()).collect();
        let problem =
            if hazards.is_empty() { "not checked".to_owned() } else { hazards.join(", ") };
        vec![
            row.topic.to_string(),
            row.subscription.clone().unwrap_or_else(|| "-".to_owned()),
            problem,
            row.why.clone(),
        ]
    };
    let lines = [FailoverStatus::Lost, FailoverStatus::Unchecked]
        .into_iter()
        .flat_map(|outlook| rows.iter().filter(move |row| row.outlook == outlook));
    output::table(
        &[
            vec![output::heading(&["TOPIC", "SUBSCRIPTION", "PROBLEM", "WHY"])],
            lines.map(line).collect(),
        ]
        .concat(),
    )
}
