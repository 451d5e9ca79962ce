//! `doctor`: the Overview's findings, for a terminal or a script.

use crate::args::{Format, Global};
use crate::connecting::connect_among;
use crate::output;
use anyhow::{anyhow, bail};
use clap::{Args, ValueEnum};
use futures_util::future::join_all;
use indicatif::ProgressBar;
use pulsarscope_client::Client;
use pulsarscope_core::internal::diagnosis::{Finding, Remedy, Severity};
use pulsarscope_core::internal::policy::{put, upgrade};
use pulsarscope_core::internal::text::{printable, shell_word};
use pulsarscope_core::internal::units::{capitalised, plural};
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::functions::Operation;
use pulsarscope_engine::{Request, line_of};
use pulsarscope_files::config::Cluster;
use pulsarscope_service::doctor::{Checkup, Examination, Inspector, grouped};
use pulsarscope_service::status;
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::{Value, json};
use std::time::Duration;

/// Of the findings of one cause, so many are named besides the worst. The JSON has all.
const OTHERS_NAMED: usize = 10;

#[derive(Args)]
pub struct Options {
    /// Only this namespace
    namespace: Option<NamespaceName>,
    /// Only this topic
    #[arg(long, conflicts_with = "namespace")]
    topic: Option<TopicName>,
    /// Every cluster of the configuration
    #[arg(long, conflicts_with_all = ["namespace", "topic"])]
    all_clusters: bool,
    /// Inspect at most so many topics that look wrong, the worst first [default: all]
    #[arg(long, value_name = "N")]
    max_topics: Option<usize>,
    /// End after so long, and say what is left
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u64).range(10..))]
    within: u64,
    /// The least severe finding that gives exit status 1
    #[arg(long, value_enum, default_value = "warning")]
    fail_on: Threshold,
    /// Say instead what this release of Pulsar, such as 5.0, would change for the cluster
    #[arg(long, value_name = "VERSION", value_parser = upgrade::target, conflicts_with_all = ["namespace", "topic", "all_clusters"])]
    upgrade_to: Option<Version>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Threshold {
    Danger,
    Warning,
    Note,
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    if let Some(to) = options.upgrade_to {
        return super::upgrade::run(global, to).await;
    }
    if options.all_clusters {
        return of_all_clusters(global, &options).await;
    }
    let checkup = examine(global, &global.client()?, &global.tenant, &options).await?;
    match global.output {
        Format::Json => output::json(&as_json(&checkup))?,
        Format::Table => print(&checkup, &|command| global.with_connection(command))?,
    }
    checkup.gaps.iter().for_each(|gap| output::note(gap));
    eprintln!("{}", verdict(&checkup, &options)?);
    Ok(())
}

async fn of_all_clusters(global: &Global, options: &Options) -> anyhow::Result<()> {
    global.check_cluster()?;
    let all = &global.settings.clusters;
    let one = async |cluster: &Cluster| {
        examine(global, &connect_among(cluster, all, None)?, &cluster.tenants, options).await
    };
    let checkups = join_all(all.iter().map(one)).await;
    let (mut reports, mut rows, mut unwell) = (Vec::new(), Vec::new(), 0);
    for (cluster, checkup) in all.iter().zip(checkups) {
        let name = cluster.name.as_deref().unwrap_or("default");
        let mut report = checkup.as_ref().map_or_else(|_| as_json(&Checkup::default()), as_json);
        if let (Ok(checkup), Format::Table) = (&checkup, global.output) {
            let elsewhere = Global { cluster: cluster.name.clone(), ..global.clone() };
            output::print(&format!("== {}\n", printable(name)))?;
            print(checkup, &|command| elsewhere.with_connection(command))?;
            checkup.gaps.iter().for_each(|gap| output::note(gap));
            output::print(" ")?;
        }
        let verdict = checkup.and_then(|checkup| verdict(&checkup, options));
        unwell += usize::from(verdict.is_err());
        put(&mut report, "cluster", json!(name));
        put(&mut report, "well", json!(verdict.is_ok()));
        let words = verdict.unwrap_or_else(|error| capitalised(&format!("{error:#}")));
        put(&mut report, "summary", json!(words));
        rows.push(vec![name.to_owned(), words]);
        reports.push(report);
    }
    match global.output {
        Format::Json => output::json(&json!({"clusters": reports}))?,
        Format::Table => output::print(&output::table(
            &[vec![output::heading(&["CLUSTER", "STATE"])], rows].concat(),
        ))?,
    }
    if unwell > 0 {
        bail!("not known to be well: {unwell} of {}", plural(all.len(), "cluster"));
    }
    Ok(())
}

async fn examine(
    global: &Global,
    client: &Client,
    tenants: &[String],
    options: &Options,
) -> anyhow::Result<Checkup> {
    let area = match (&options.topic, &options.namespace) {
        (Some(topic), _) => SurveyFilter::Topic(topic.base()),
        (_, Some(namespace)) => SurveyFilter::Namespace(namespace.clone()),
        _ => SurveyFilter::Cluster,
    };
    let surveyor = Surveyor::of_area(client, &area, tenants).await?;
    surveyor.renew(&area).await?;
    let mut inspector = Inspector::default();
    inspector.contact_keys = global.settings.contact_keys.clone();
    let spinner =
        if options.all_clusters { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    let show = |checkup: &Checkup| spinner.set_message(checkup.progress());
    let examination = Examination::once(area).of_at_most(options.max_topics.unwrap_or(usize::MAX));
    let within = Duration::from_secs(options.within);
    let mut checkup = examination.finish(client, &surveyor, &inspector, within, &show).await;
    spinner.finish_and_clear();
    let status = status(&surveyor.survey(), &SurveyFilter::Cluster, client.transport().now());
    let gaps = status.gaps.iter().map(|gap| format!("{} {}", gap.what, gap.why));
    checkup.gaps.extend(status.failure.into_iter().chain(gaps));
    if checkup.inspected + checkup.unloaded < checkup.suspects && checkup.gaps.is_empty() {
        let option = if checkup.is_under_way { "--within" } else { "--max-topics" };
        output::note(&format!("not every topic that looks wrong was inspected; raise {option}"));
    }
    Ok(checkup)
}

fn as_json(checkup: &Checkup) -> Value {
    json!({
        "findings": checkup.findings, "suspects": checkup.suspects, "inspected": checkup.inspected,
        "gaps": checkup.gaps, "stages": checkup.stages,
    })
}

/// An error unless all is well.
fn verdict(checkup: &Checkup, options: &Options) -> anyhow::Result<String> {
    let threshold = match options.fail_on {
        Threshold::Danger => Severity::Danger,
        Threshold::Warning => Severity::Warning,
        Threshold::Note => Severity::Note,
    };
    let is_examined =
        checkup.gaps.is_empty() && checkup.inspected + checkup.unloaded >= checkup.suspects;
    match checkup.findings.iter().filter(|finding| finding.severity <= threshold).count() {
        0 if !is_examined => {
            Err(anyhow!("part of the cluster could not be examined, so it is not known to be well"))
        }
        0 if checkup.is_open() => Ok("Nothing is known to need attention yet.".to_owned()),
        0 => Ok(checkup.all_clear()),
        some => Err(anyhow!("{} to attend to. {}", plural(some, "finding"), checkup.coverage())),
    }
}

/// The findings go to standard output, and what was checked to standard error.
fn print(checkup: &Checkup, connected: &dyn Fn(&str) -> String) -> anyhow::Result<()> {
    let groups = grouped(&checkup.findings);
    let all: Vec<String> = groups.iter().filter_map(|group| described(group, connected)).collect();
    if !all.is_empty() {
        output::print(&all.join("\n\n"))?;
        eprintln!();
    }
    for stage in &checkup.stages {
        let line =
            format!("{}: {}. {}", capitalised(stage.stage.key()), stage.state, stage.sentences());
        eprintln!("{}", output::wrapped(&line, "").replace('\n', "\n  "));
    }
    Ok(())
}

fn command(finding: &Finding) -> Option<String> {
    let request = match finding.remedy.as_ref()? {
        Remedy::Unload { topic } if !topic.is_scalable() => {
            let (topic, name) =
                (shell_word(&topic.to_string()), shell_word(finding.subscription.as_ref()?));
            return Some(format!("pulsarscope topics unload {topic} -s {name}"));
        }
        Remedy::Rebalance { by } => {
            return Some(format!("pulsarscope brokers rebalance --by {by} --dry-run"));
        }
        Remedy::AbortTransaction { transaction } => {
            Request::AbortTransaction { transaction: *transaction }
        }
        Remedy::StartFunction => Request::OperateFunction {
            function: finding.function.clone()?,
            operation: Operation::Start,
            instance: None,
        },
        Remedy::Reconcile => Request::Reconcile {
            area: SurveyFilter::Namespace(finding.namespace.clone()?),
            wake: false,
        },
        _ => return None,
    };
    line_of(&request)
}

/// The worst of one cause in full, and the others by name.
fn described(group: &[&Finding], connected: &dyn Fn(&str) -> String) -> Option<String> {
    let (finding, others) = group.split_first()?;
    let place = match (&finding.topic, &finding.subscription, &finding.server) {
        (Some(topic), Some(name), _) => format!(": {name} on {topic}"),
        (Some(topic), None, _) => format!(": {topic}"),
        (.., Some(server)) => format!(": {server}"),
        _ => finding.function.iter().map(|own| format!(": {}", own.with_kind())).collect(),
    };
    let severity = format!("{:?}", finding.severity).to_uppercase();
    let mut named: Vec<String> =
        others.iter().take(OTHERS_NAMED).map(|own| own.subject()).collect();
    named.extend(
        (others.len() > OTHERS_NAMED).then(|| format!("{} more", others.len() - OTHERS_NAMED)),
    );
    let paragraphs = [
        Some(finding.evidence.clone()),
        (!finding.fix.is_empty()).then(|| format!("Fix: {}", finding.fix)),
        finding.contact.owner.as_ref().map(|owner| format!("Owner: {owner}")),
        finding.contact.runbook.as_ref().map(|runbook| format!("Runbook: {runbook}")),
        (!named.is_empty()).then(|| format!("The same cause: {}", named.join(", "))),
    ];
    let mut lines = vec![printable(&format!("{severity}  {}{place}", finding.headline))];
    lines.extend(paragraphs.iter().flatten().map(|words| output::wrapped(words, "  ")));
    lines
        .extend(command(finding).map(|command| format!("    {}", printable(&connected(&command)))));
    Some(lines.join("\n"))
}
