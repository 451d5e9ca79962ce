//! `explain`: the policies in force, from a cluster or from files.

use crate::args::{Format, Global};
use crate::output;
use anyhow::{Context, bail};
use clap::Args;
use pulsarscope_client::Wake;
use pulsarscope_client::applied_check::AppliedCheck;
use pulsarscope_client::explain::{Readout, Selection, read_namespace, read_topic};
use pulsarscope_core::internal::policy::applied::Verdict;
use pulsarscope_core::internal::policy::{
    Policy, Standing, Subject, catalogue, markdown, story, story_text,
};
use pulsarscope_core::internal::text::printable;
use pulsarscope_core::policy::{
    BrokerConfig, Explanation, NamespacePolicies, PolicyError, Settings,
};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::settings::settings_of;
use serde_json::{Value, json};
use std::io::Read;
use std::path::{Path, PathBuf};

/// Far more than any configuration, and a guard against reading a device or a log.
const FILE_LIMIT: u64 = 32 << 20;

#[derive(Args)]
pub struct Options {
    topic: TopicName,
    /// Read the topic's own policies even if that gives its bundle an owner
    #[arg(long)]
    wake: bool,
    /// Also ask Pulsar for its applied=true answers, and say where they differ
    #[arg(long)]
    compare_applied: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct NamespaceOptions {
    namespace: NamespaceName,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// Only this policy, with every level; such as message-ttl or retention
    #[arg(long, value_name = "KEY", value_parser = find_policy)]
    policy: Option<&'static Policy>,
    /// A broker.conf: the broker level without a cluster, or where the token may not read it
    #[arg(long, value_name = "FILE")]
    broker_conf: Option<PathBuf>,
    /// The output of `pulsar-admin namespaces policies`, to use as the namespace level
    #[arg(long, value_name = "FILE")]
    namespace_policies: Option<PathBuf>,
    /// Answer from these files of settings, with no cluster: a YAML file or a folder; repeatable
    #[arg(long, short, value_name = "PATH", conflicts_with = "namespace_policies")]
    file: Vec<PathBuf>,
    /// Print Markdown, for a ticket
    #[arg(long, conflicts_with = "output")]
    markdown: bool,
}

pub fn find_policy(key: &str) -> Result<&'static Policy, PolicyError> {
    catalogue::find(key)
}

pub async fn run(global: &Global, options: Options) -> anyhow::Result<()> {
    let wake = if options.wake && !global.dry_run { Wake::IfNeeded } else { Wake::Never };
    if options.compare_applied {
        global.client()?;
    }
    explain(global, &options.common, Settings::new(options.topic), wake, options.compare_applied)
        .await
}

pub async fn run_for_namespace(global: &Global, options: NamespaceOptions) -> anyhow::Result<()> {
    explain(
        global,
        &options.common,
        Settings::of(Subject::Namespace(options.namespace)),
        Wake::Never,
        false,
    )
    .await
}

async fn explain(
    global: &Global,
    common: &Common,
    blank: Settings,
    wake: Wake,
    compare: bool,
) -> anyhow::Result<()> {
    let broker = common.broker_conf.as_deref().map(read_broker_conf).transpose()?;
    let namespace = common
        .namespace_policies
        .as_deref()
        .map(|path| read_file(path, NamespacePolicies::parse))
        .transpose()?;
    let has_no_cluster = global.admin_url.is_none() && global.config.is_none();
    let offline =
        !common.file.is_empty() || (has_no_cluster && (broker.is_some() || namespace.is_some()));
    let client = if offline { None } else { Some(global.client()?) };
    let selection = Selection { policy: common.policy, broker_fallback: broker };
    let mut readout = match (&client, &blank.subject) {
        (Some(client), Subject::Topic(topic)) => {
            read_topic(client, topic, wake, &selection).await?
        }
        (Some(client), Subject::Namespace(namespace)) => {
            read_namespace(client, namespace, &selection).await?
        }
        (None, _) => from_files(global, blank, selection.broker_fallback, &common.file)?,
    };
    if let Some(policies) = namespace {
        readout.settings.namespace = Ok(policies);
        readout.notes.extend((!offline).then(|| {
            "The namespace level is from the given file, not from the cluster.".to_owned()
        }));
    }
    readout
        .notes
        .extend(readout.asleep.then(|| "To read them all the same, add --wake.".to_owned()));

    let mut shown = readout.settings.explain_all();
    shown.retain(|explanation| common.policy.is_none_or(|only| only == explanation.policy));
    if let Some(policy) = common.policy.filter(|_| shown.is_empty()) {
        return Err(crate::usage(format!("only a topic has a `{}`", policy.key)));
    }
    let checks = match client.filter(|_| compare) {
        Some(client) => readout.compare_applied(&client, &shown).await,
        None => Vec::new(),
    };
    match global.output {
        _ if common.markdown => {
            output::print(markdown(&readout.settings, &shown, &readout.notes).trim_end())?
        }
        Format::Json => output::json(&as_json(&readout, &shown, &checks))?,
        Format::Table => {
            output::print(&as_text(&readout.settings, &shown, &checks, common.policy.is_some()))?
        }
    }
    readout.notes.iter().for_each(|note| output::note(note));
    Ok(())
}

fn from_files(
    global: &Global,
    blank: Settings,
    broker: Option<BrokerConfig>,
    files: &[PathBuf],
) -> anyhow::Result<Readout> {
    let mut readout = Readout::of(blank.subject.clone());
    let settings = global.cluster.iter().fold(blank, |settings, name| settings.with_cluster(name));
    readout.settings = broker.into_iter().fold(settings, Settings::with_broker);
    let mut is_declared = false;
    if !files.is_empty() {
        let declared = super::settings::read(files)?;
        let topics = declared.namespaces.values().flat_map(|own| &own.topics);
        is_declared = topics
            .flat_map(|all| all.keys())
            .any(|own| Some(own) == readout.settings.subject.topic());
        readout.settings = settings_of(&declared, readout.settings)?;
        let lacking = "The files hold no broker level. For its defaults, add --broker-conf.";
        readout.notes.extend(readout.settings.broker.is_err().then(|| lacking.to_owned()));
    }
    if readout.settings.subject.topic().is_some() && !is_declared {
        readout.notes.push(
            "No cluster was asked, so the topic is taken to set no policy of its own.".to_owned(),
        );
    }
    Ok(readout)
}

fn read_file<T>(
    path: &Path,
    parse: impl Fn(&[u8]) -> Result<T, pulsarscope_core::FileError>,
) -> anyhow::Result<T> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(FILE_LIMIT + 1).read_to_end(&mut bytes));
    if read.with_context(|| format!("cannot read {}", path.display()))? as u64 > FILE_LIMIT {
        bail!("{} is larger than 32 MiB, so it is no configuration file", path.display());
    }
    parse(&bytes).with_context(|| path.display().to_string())
}

fn read_broker_conf(path: &Path) -> anyhow::Result<BrokerConfig> {
    let config = read_file(path, BrokerConfig::parse)?;
    config
        .remarks()
        .iter()
        .for_each(|remark| output::note(&format!("{}: {remark}", path.display())));
    Ok(config)
}

fn as_json(readout: &Readout, shown: &[Explanation], checks: &[AppliedCheck]) -> Value {
    let mut policies: Vec<Value> = shown.iter().map(|explanation| json!(explanation)).collect();
    for (policy, check) in policies.iter_mut().filter_map(Value::as_object_mut).zip(checks) {
        policy.insert("applied".to_owned(), json!({"value": check.answer, "verdict": check.verdict.key(), "reason": check.verdict.reason()}));
    }
    let subject = &readout.settings.subject;
    json!({"topic": subject.topic(), "namespace": subject.namespace(), "policies": policies, "notes": readout.notes})
}

fn as_text(
    settings: &Settings,
    shown: &[Explanation],
    checks: &[AppliedCheck],
    detailed: bool,
) -> String {
    let mut blocks = vec![printable(&settings.subject.to_string())];
    if detailed {
        blocks.extend(shown.iter().map(levels));
    } else {
        let persistent = settings.subject.topic().is_none_or(TopicName::is_persistent);
        blocks.push(output::wrapped(
            &format!("What happens to a message here: {}", story_text(&story(shown, persistent))),
            "",
        ));
        blocks.push(summary(shown));
    }
    for explanation in shown {
        let findings = explanation.findings.iter();
        blocks.extend(findings.map(|finding| {
            format!(
                "! {}: {}.\n{}",
                explanation.key(),
                printable(&finding.headline),
                output::wrapped(&finding.detail, "  ")
            )
        }));
    }
    let differing = shown.iter().zip(checks).filter(|(_, check)| {
        detailed || matches!(check.verdict, Verdict::KnownDifference(_) | Verdict::Unexpected(_))
    });
    blocks.extend(differing.map(|(explanation, check)| {
        output::wrapped(&format!("{}: {}", explanation.key(), check.sentence(explanation)), "")
    }));
    blocks.extend((!checks.is_empty() && !detailed).then(|| AppliedCheck::tally(checks)));
    blocks.join("\n\n")
}

fn summary(shown: &[Explanation]) -> String {
    let mut rows = vec![output::heading(&["POLICY", "SET BY", "IN FORCE"])];
    for explanation in shown {
        let name = explanation.subscription.as_ref().map_or_else(
            || explanation.key().to_owned(),
            |name| format!("{} of {name}", explanation.key()),
        );
        let remark = match &explanation.outcome {
            Some((_, source)) if !explanation.certain => {
                Some(format!("from {}, unless overridden", source.key()))
            }
            _ => explanation.hides(),
        };
        let value = explanation.text.clone()
            + &remark.map(|remark| format!("  ({remark})")).unwrap_or_default();
        rows.push(vec![name, explanation.source().key().to_owned(), value]);
    }
    output::table(&rows)
}

fn levels(explanation: &Explanation) -> String {
    let mut rows = vec![output::heading(&["LEVEL", "VALUE", "STATUS"])];
    for report in &explanation.levels {
        let mark = if report.standing == Standing::InForce { "✓ " } else { "" };
        let reason = report.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let value = explanation.level_text(report).unwrap_or_else(|| "-".to_owned());
        rows.push(vec![
            report.label().to_owned(),
            value,
            format!("{mark}{}{reason}", report.standing.label()),
        ]);
    }
    let title = printable(&format!("{}: {}", explanation.title(), explanation.text));
    format!("{title}\n{}\n\n{}", output::wrapped(explanation.sentence(), ""), output::table(&rows))
}
