//! `doctor`: the Overview's findings, for a terminal or a script.

use crate::args::{Format, Global};
use crate::output;
use anyhow::bail;
use clap::{Args, ValueEnum};
use pulsarscope_core::internal::diagnosis::{Finding, Remedy, Severity};
use pulsarscope_core::internal::text::{printable, shell_word};
use pulsarscope_core::internal::units::plural;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_service::{doctor, status};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::json;

#[derive(Args)]
pub struct Options {
    /// Only this namespace
    namespace: Option<NamespaceName>,
    /// Only this topic
    #[arg(long, conflicts_with = "namespace")]
    topic: Option<TopicName>,
    /// Inspect at most so many suspect topics, the worst first
    #[arg(long, value_name = "N", default_value_t = 50)]
    max_topics: usize,
    /// The least severe finding that gives exit status 1
    #[arg(long, value_enum, default_value = "warning")]
    fail_on: Threshold,
}

#[derive(Clone, Copy, ValueEnum)]
enum Threshold {
    Danger,
    Warning,
    Note,
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    let client = global.client()?;
    let area = options
        .topic
        .map(|topic| SurveyFilter::Topic(topic.base()))
        .or(options.namespace.map(SurveyFilter::Namespace))
        .unwrap_or(SurveyFilter::Cluster);
    let surveyor = Surveyor::of_area(&client, &area, &global.tenant).await?;
    surveyor.renew(&area).await?;
    let mut checkup = doctor::examine(&client, &surveyor, &area, options.max_topics).await;
    let status = status(&surveyor.survey(), &SurveyFilter::Cluster, client.transport().now());
    checkup.gaps.extend(
        status
            .failure
            .into_iter()
            .chain(status.gaps.iter().map(|gap| format!("{} {}", gap.what, gap.why))),
    );
    match global.output {
        Format::Json => output::json(
            &json!({"findings": checkup.findings, "suspects": checkup.suspects, "inspected": checkup.inspected, "gaps": checkup.gaps}),
        )?,
        Format::Table if checkup.findings.is_empty() => {}
        Format::Table => output::print(
            &checkup
                .findings
                .iter()
                .map(|finding| described(global, finding))
                .collect::<Vec<_>>()
                .join("\n\n"),
        )?,
    }
    checkup.gaps.iter().for_each(|gap| output::note(gap));
    let threshold = match options.fail_on {
        Threshold::Danger => Severity::Danger,
        Threshold::Warning => Severity::Warning,
        Threshold::Note => Severity::Note,
    };
    if checkup.suspects > options.max_topics {
        output::note("not every suspect topic was inspected; raise --max-topics");
    }
    let is_whole = checkup.gaps.is_empty() && checkup.suspects <= options.max_topics;
    match checkup.findings.iter().filter(|finding| finding.severity <= threshold).count() {
        0 if is_whole && checkup.is_open() => {
            eprintln!("Nothing is known to need attention yet. {}", checkup.coverage())
        }
        0 if is_whole => {
            eprintln!("Nothing needs attention. {}", checkup.coverage())
        }
        0 => bail!("part of the cluster could not be examined, so it is not known to be well"),
        some => bail!("{} to attend to. {}", plural(some, "finding"), checkup.coverage()),
    }
    Ok(())
}

fn described(global: &Global, finding: &Finding) -> String {
    let place = match (&finding.topic, &finding.subscription) {
        (Some(topic), Some(name)) => format!(": {name} on {topic}"),
        _ => String::new(),
    };
    let command = match (&finding.remedy, &finding.subscription) {
        (Some(Remedy::Unload { topic }), Some(name)) => Some(format!(
            "pulsarscope topics unload {} -s {}",
            shell_word(&topic.to_string()),
            shell_word(name)
        )),
        (Some(Remedy::Rebalance { by }), _) => {
            Some(format!("pulsarscope brokers rebalance --by {by} --dry-run"))
        }
        _ => None,
    };
    let severity = format!("{:?}", finding.severity).to_uppercase();
    let mut lines = vec![
        printable(&format!("{severity}  {}{place}", finding.headline)),
        output::wrapped(&finding.evidence, "  "),
    ];
    lines.extend(
        (!finding.fix.is_empty()).then(|| output::wrapped(&format!("Fix: {}", finding.fix), "  ")),
    );
    lines.extend(
        command.map(|command| format!("    {}", printable(&global.with_connection(&command)))),
    );
    lines.join("\n")
}
