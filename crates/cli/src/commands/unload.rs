//! `topics unload`: a topic or, with `-s`, only some of its subscriptions.

use super::change;
use crate::args::{Format, Global};
use crate::{consent, output, usage};
use anyhow::{Context, bail};
use clap::{Args, Subcommand, ValueEnum};
use pulsarscope_core::TopicName;
use pulsarscope_engine::Request;
use pulsarscope_engine::unload::{self, Fallback, State, UnloadRequest, Unloading};
use serde_json::{Value, json};

#[derive(Subcommand)]
pub enum Command {
    /// Close a topic on its broker or, with -s, rebuild only some subscriptions' dispatchers
    Unload(Options),
}

#[derive(Args)]
pub struct Options {
    /// A topic, with all its partitions, or one partition
    topic: String,
    /// A name, '**' for all, or a regular expression over the whole name
    #[arg(long, short, value_name = "NAME|'**'|REGEX", allow_hyphen_values = true)]
    subscription: Option<String>,
    /// What to do if the brokers lack pulsarscope's extension
    #[arg(long, value_enum, requires = "subscription")]
    fallback: Option<Choice>,
    /// In a dry run, ask each partition whose bundle has an owner, even if that loads it
    #[arg(long)]
    wake: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    /// Reset the cursor to where it is; what was acknowledged out of order comes again
    Rewind,
    /// Unload the partitions; their producers and other subscriptions reconnect too
    Topic,
}

/// `domain` is that of the command, for a name that has none.
fn named(name: &str, domain: Option<&str>) -> anyhow::Result<TopicName> {
    let topic: TopicName = name.parse().map_err(pulsarscope_client::Error::from)?;
    match domain.filter(|domain| *domain != topic.domain()) {
        Some(domain) if name.contains("://") => {
            Err(usage(format!("{topic} is not a {domain} topic; use `topics unload`")))
        }
        Some(_) => Ok(TopicName::from_parts(false, topic.namespace(), topic.local_name())),
        None => Ok(topic),
    }
}

pub async fn run(
    global: &Global,
    Command::Unload(options): Command,
    domain: Option<&str>,
) -> anyhow::Result<()> {
    let topic = named(&options.topic, domain)?;
    let Some(selector) = options.subscription else {
        return change::carry_out(global, &Request::UnloadTopic { topic }, options.wake).await;
    };
    let fallback = options.fallback.map(|choice| match choice {
        Choice::Rewind => Fallback::Rewind,
        Choice::Topic => Fallback::Topic,
    });
    let client = global.client()?;
    let cx = change::context(global, &client, options.wake);
    let request = Request::UnloadSubscriptions(UnloadRequest { topic, selector, fallback });
    let whole = change::plan(&cx, &request).await?;
    let plan = whole.unloading().context("the plan unloads nothing")?;
    if global.dry_run {
        return if global.output == Format::Json {
            output::json(&as_json(plan))
        } else {
            output::print(&described(plan))
        };
    }
    eprintln!("{}\n", described(plan));
    if plan.needs_fallback() {
        bail!(
            "the brokers lack pulsarscope's extension, so nothing was unloaded; choose --fallback rewind or --fallback topic"
        );
    }
    if plan.items.is_empty() {
        bail!("nothing is left to unload");
    }
    consent::confirm(global, &whole.title)?;
    let report = change::run(&cx, &whole).await?;
    let Some(plan) = report.details.unloading else { bail!("{}", report.words()) };
    match global.output {
        Format::Json => output::json(&as_json(&plan))?,
        Format::Table => output::print(&results(&plan))?,
    }
    if !plan.is_complete() {
        bail!("{}", plan.verdict());
    }
    eprintln!("{}", output::wrapped(&plan.verdict(), ""));
    Ok(())
}

fn as_json(plan: &Unloading) -> Value {
    let result = |item: &unload::Item| {
        json!({
            "topic": item.topic, "subscription": item.subscription, "state": item.state, "reason": item.reason,
            "consumers": item.consumers.len(), "consumersBack": item.consumers_back, "cursorMoved": item.cursor_moved(),
        })
    };
    json!({
        "extension": plan.extension, "fallback": plan.fallback, "summary": plan.summary(), "warnings": plan.warnings(),
        "results": plan.items.iter().map(result).collect::<Vec<_>>(), "skipped": plan.skipped, "complete": plan.is_complete(),
    })
}

fn described(plan: &Unloading) -> String {
    let chosen = plan.items.iter().map(|item| {
        vec![
            item.topic.local_name().to_owned(),
            item.subscription.clone(),
            format!("unload; consumers: {}", item.consumers.len()),
        ]
    });
    let skipped = plan.skipped.iter().map(|row| {
        vec![
            row.topic.local_name().to_owned(),
            row.subscription.clone().unwrap_or_else(|| "-".to_owned()),
            format!("skip: {}", row.reason),
        ]
    });
    let rows: Vec<Vec<String>> = [output::heading(&["TOPIC", "SUBSCRIPTION", "PLAN"])]
        .into_iter()
        .chain(chosen)
        .chain(skipped)
        .collect();
    let mut blocks = vec![output::wrapped(&plan.summary(), ""), output::table(&rows)];
    blocks.extend(
        plan.warnings().iter().map(|warning| output::wrapped(&format!("warning: {warning}"), "")),
    );
    if plan.needs_fallback() {
        blocks.push("The brokers lack pulsarscope's extension. The fallbacks are:".to_owned());
        blocks.extend(plan.costs().map(|(fallback, cost)| {
            format!("--fallback {}\n{}", fallback.key(), output::wrapped(&cost, "  "))
        }));
    }
    blocks.join("\n\n")
}

fn results(plan: &Unloading) -> String {
    let row = |item: &unload::Item| {
        let rest = match item.state {
            State::Unloaded => {
                vec!["unloaded".to_owned(), item.consumers_text(), item.cursor_text()]
            }
            State::Waiting => vec!["not begun".to_owned()],
            State::Failed => {
                vec![format!("failed: {}", item.reason.as_deref().unwrap_or_default())]
            }
        };
        [vec![item.topic.local_name().to_owned(), item.subscription.clone()], rest].concat()
    };
    output::table(
        &[
            vec![output::heading(&["TOPIC", "SUBSCRIPTION", "RESULT", "CONSUMERS", "CURSOR"])],
            plan.items.iter().map(row).collect(),
        ]
        .concat(),
    )
}
