//! Subscription replication: the policy's commands, one subscription's switch, and the reconciler.

use super::{change, policy};
use crate::args::{Format, Global};
use crate::output;
use anyhow::bail;
use clap::{ArgAction, Args, Subcommand};
use pulsarscope_client::call::Call;
use pulsarscope_client::explain::{Selection, read_namespace, read_topic};
use pulsarscope_client::{Client, Error, Target, Wake, routes};
use pulsarscope_core::internal::policy::edit::Slot;
use pulsarscope_core::internal::policy::replication::KEY;
use pulsarscope_core::internal::policy::{Reading, catalogue};
use pulsarscope_core::internal::text::printable;
use pulsarscope_core::policy::{Level, Source};
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_engine::change::{PolicyChange, Wanted};
use pulsarscope_engine::replication::{self, Mode, Sweep, Tally};
use pulsarscope_engine::request::Subscription;
use pulsarscope_engine::{Report, Request};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::{Value, json};

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Switch {
    #[arg(long, short)]
    enable: bool,
    #[arg(long, short)]
    disable: bool,
    #[arg(long, value_name = "BOOL", action = ArgAction::Set)]
    enabled: Option<bool>,
}

impl Switch {
    fn is_on(&self) -> bool {
        self.enabled.unwrap_or(self.enable)
    }
}

#[derive(Subcommand)]
pub enum NamespaceCommand {
    /// Replicate every durable subscription of the namespace's topics, or leave it to consumers
    #[command(name = "set-replicate-subscription-state")]
    Set {
        namespace: NamespaceName,
        #[command(flatten)]
        switch: Switch,
    },
    /// Print the namespace's value: true, false or null
    #[command(name = "get-replicate-subscription-state")]
    Get { namespace: NamespaceName },
    /// Remove the namespace's value; no subscription is switched off
    #[command(name = "remove-replicate-subscription-state")]
    Remove { namespace: NamespaceName },
}

#[derive(Subcommand)]
pub enum TopicCommand {
    /// Replicate every durable subscription of the topic, or leave it to consumers
    #[command(name = "set-replicate-subscription-state")]
    Set {
        topic: TopicName,
        #[command(flatten)]
        switch: Switch,
    },
    /// Print the topic's value: true, false or null
    #[command(name = "get-replicate-subscription-state")]
    Get {
        topic: TopicName,
        /// Print the effective policy instead
        #[arg(long, short)]
        applied: bool,
        /// Read the value even if that gives the topic's bundle an owner
        #[arg(long)]
        wake: bool,
    },
    /// Remove the topic's value; no subscription is switched off
    #[command(name = "remove-replicate-subscription-state")]
    Remove { topic: TopicName },
}

#[derive(Subcommand)]
pub enum SubscriptionCommand {
    /// Switch one subscription's replication on, or off where the policy allows
    #[command(name = "set-replicated-subscription-status")]
    Set {
        topic: TopicName,
        #[arg(long, short, value_name = "NAME")]
        subscription: String,
        #[command(flatten)]
        switch: Switch,
    },
    /// Say whether a subscription is replicated, and why
    #[command(name = "get-replicated-subscription-status")]
    Get {
        topic: TopicName,
        #[arg(long, short, value_name = "NAME")]
        subscription: String,
        /// Load the topic if it is idle
        #[arg(long)]
        wake: bool,
    },
}

#[derive(Args)]
pub struct ReconcileOptions {
    /// Only this namespace
    namespace: Option<NamespaceName>,
    /// Load idle topics, and mark theirs too
    #[arg(long)]
    wake: bool,
}

async fn store(
    global: &Global,
    level: Level,
    area: SurveyFilter,
    value: Option<bool>,
) -> anyhow::Result<()> {
    let slot = Slot { policy: catalogue::find(KEY)?, level, subscription: None };
    policy::carry_out(global, PolicyChange::new(slot, area, Wanted::Json(value.into()))?).await
}

async fn get(global: &Global, area: SurveyFilter, applied: bool, wake: bool) -> anyhow::Result<()> {
    let (client, policy) = (global.client()?, catalogue::find(KEY)?);
    let selection = Selection { policy: Some(policy), ..Selection::default() };
    let wake = if wake && !global.dry_run { Wake::IfNeeded } else { Wake::Never };
    let (level, readout) = match &area {
        SurveyFilter::Topic(topic) => {
            (Level::TopicLocal, read_topic(&client, topic, wake, &selection).await?)
        }
        SurveyFilter::Namespace(namespace) => {
            (Level::Namespace, read_namespace(&client, namespace, &selection).await?)
        }
        SurveyFilter::Cluster | SurveyFilter::Tenants(_) => bail!("name a topic or a namespace"),
    };
    let (settings, hint) = (readout.settings, if readout.asleep { "; add --wake" } else { "" });
    let effective = settings.explain(KEY)?;
    let value = match (settings.reading(policy, level), effective.source()) {
        (_, Source::System) if applied => Value::Null,
        (_, Source::Unknown) if applied => bail!("{}{hint}", effective.sentence()),
        _ if applied => effective.value().cloned().unwrap_or_default(),
        (Some(Reading::Unreadable(why)), _) => bail!("the value was not read: {why}{hint}"),
        (reading, _) => reading.and_then(|reading| reading.value().cloned()).unwrap_or_default(),
    };
    output::note(&settings.enforcer.sentence());
    output::json(&value)
}

pub async fn on_namespace(global: &Global, command: NamespaceCommand) -> anyhow::Result<()> {
    let (namespace, value) = match command {
        NamespaceCommand::Get { namespace } => {
            return get(global, SurveyFilter::Namespace(namespace), false, false).await;
        }
        NamespaceCommand::Set { namespace, switch } => (namespace, Some(switch.is_on())),
        NamespaceCommand::Remove { namespace } => (namespace, None),
    };
    store(global, Level::Namespace, SurveyFilter::Namespace(namespace), value).await
}

pub async fn on_topic(global: &Global, command: TopicCommand) -> anyhow::Result<()> {
    let (topic, value) = match command {
        TopicCommand::Get { topic, applied, wake } => {
            return get(global, SurveyFilter::Topic(topic), applied, wake).await;
        }
        TopicCommand::Set { topic, switch } => (topic, Some(switch.is_on())),
        TopicCommand::Remove { topic } => (topic, None),
    };
    store(global, Level::TopicLocal, SurveyFilter::Topic(topic), value).await
}

pub async fn on_subscription(global: &Global, command: SubscriptionCommand) -> anyhow::Result<()> {
    let client = &global.client()?;
    match command {
        SubscriptionCommand::Set { topic, subscription: name, switch } => {
            let read = Call::on_topic(routes::REPLICATED, &topic).argument(&name);
            let request = Request::SetReplicated {
                subscription: Subscription { topic, name },
                on: switch.is_on(),
            };
            let cx = change::context(global, client, false);
            let plan = change::plan(&cx, &request).await?;
            if global.dry_run {
                return output::print(&printable(&plan.summary));
            }
            change::conclude(&change::run(&cx, &plan).await?)?;
            output::json(&client.value(&Target::Service, &read).await?)
        }
        SubscriptionCommand::Get { topic, subscription, wake } => {
            let area = SurveyFilter::Topic(topic.clone());
            let surveyor = &Surveyor::of_area(client, &area, &[]).await?;
            let rows =
                Sweep { client, surveyor, area, mode: Mode::Look, wake: wake && !global.dry_run }
                    .batch(None)
                    .await?
                    .rows;
            let unchecked = rows.iter().find(|row| row.subscription.is_none());
            let row = match (
                rows.iter().find(|row| row.subscription.as_ref() == Some(&subscription)),
                unchecked,
            ) {
                (Some(row), _) => row,
                (None, Some(unchecked)) if unchecked.failed => bail!("{}", unchecked.why),
                (None, Some(unchecked)) => {
                    bail!("{topic} was not checked. {} To do so, add --wake", unchecked.why)
                }
                (None, None) => bail!("{topic} has no durable subscription {subscription}"),
            };
            unchecked.iter().for_each(|unchecked| output::note(&unchecked.why));
            match global.output {
                Format::Json => output::json(&json!(row)),
                Format::Table => output::print(&printable(&format!(
                    "{}. {}",
                    if row.replicated { "Replicated" } else { "Not replicated" },
                    row.why
                ))),
            }
        }
    }
}

/// `report` is that of the run, unless it was a dry one.
pub fn conclude(tally: &Tally, report: Option<&Report>) -> anyhow::Result<()> {
    tally.notes.iter().for_each(|note| output::note(note));
    tally.failed.iter().for_each(|row| output::note(&format!("{}: {}", row.topic, row.why)));
    if !tally.failed.is_empty() {
        bail!("{}", tally.summary());
    }
    if let Some(report) = report.filter(|report| !report.verdict.is_success()) {
        bail!("{}", report.words());
    }
    eprintln!("{}", tally.summary());
    Ok(())
}

pub async fn reconcile(global: &Global, options: ReconcileOptions) -> anyhow::Result<()> {
    let (client, area) = (
        &global.client()?,
        options.namespace.map_or(SurveyFilter::Cluster, SurveyFilter::Namespace),
    );
    let cx = change::context(global, client, false);
    let (tally, report) = if global.dry_run {
        (replication::due(&cx, area).await?, None)
    } else {
        let plan = change::plan(&cx, &Request::Reconcile { area, wake: options.wake }).await?;
        let mut report = change::run(&cx, &plan).await?;
        if let Some(error) = report.error.clone().filter(|_| report.steps.is_empty()) {
            return Err(error.into());
        }
        (report.details.tally.take().unwrap_or_default(), Some(report))
    };
    let rows = tally
        .marked
        .iter()
        .map(|row| vec![row.topic.to_string(), row.subscription.clone().unwrap_or_default()]);
    match global.output {
        Format::Json => output::json(
            &json!({"marked": tally.marked, "failed": tally.failed, "idleTopics": tally.idle, "notes": tally.notes}),
        )?,
        Format::Table if tally.marked.is_empty() => {}
        Format::Table => output::print(&output::table(
            &[vec![output::heading(&["TOPIC", "SUBSCRIPTION"])], rows.collect()].concat(),
        ))?,
    }
    conclude(&tally, report.as_ref())
}

/// For `serve`. It logs only what is news.
pub async fn keep_reconciling(
    cluster: String,
    client: Client,
    tenants: Vec<String>,
    period: std::time::Duration,
) {
    let mut told = Vec::new();
    let report = |pass: Result<Tally, Error>| {
        let troubles = match &pass {
            Ok(tally) => tally
                .failed
                .iter()
                .map(|row| format!("{}: {}", row.topic, row.why))
                .chain(tally.notes.clone())
                .collect(),
            Err(error) => vec![error.to_string()],
        };
        let marked = pass.iter().flat_map(|tally| &tally.marked);
        let marked = marked.map(|row| {
            format!("marked {} of {}", row.subscription.as_deref().unwrap_or_default(), row.topic)
        });
        let fresh = troubles.iter().filter(|trouble| !told.contains(*trouble)).cloned();
        marked.chain(fresh).for_each(|news| tracing::info!(cluster, "reconciler: {news}"));
        told = troubles;
    };
    replication::keep_reconciling(&client, &tenants, period, report).await;
}
