//! Plan, confirm, run and report: the way of every command that changes something.

use super::stop_requested;
use crate::args::{Format, Global};
use crate::{consent, output};
use anyhow::{anyhow, bail};
use indicatif::{ProgressBar, ProgressStyle};
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Client, Error};
use pulsarscope_core::internal::text::printable;
use pulsarscope_engine::{Context, Plan, PlanError, Progress, Report, Request};
use pulsarscope_protocol::jobs::{StepReport, StepResult, StepState};
use serde_json::{Value, json};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// A dry run loads nothing, unless `wake` allows it.
pub fn context<'a>(global: &'a Global, client: &'a Client, wake: bool) -> Context<'a> {
    Context { tenants: &global.tenant, wake: wake || !global.dry_run, ..Context::new(client) }
}

pub async fn plan(cx: &Context<'_>, request: &Request) -> anyhow::Result<Plan> {
    pulsarscope_engine::plan(cx, request).await.map_err(|error| match error {
        PlanError::Idle(_) => anyhow!("{}; to do so, add --wake", Error::from(error)),
        other => Error::from(other).into(),
    })
}

/// With a progress bar. Ctrl-C stops it after the steps that have begun.
pub async fn run(cx: &Context<'_>, plan: &Plan) -> anyhow::Result<Report> {
    let style = ProgressStyle::with_template("{bar:32} {pos}/{len} {wide_msg}")?;
    let (sent, stopped) = Default::default();
    let bar = Bar { bar: ProgressBar::new(0).with_style(style), sent, stopped };
    let mut running = std::pin::pin!(pulsarscope_engine::run(cx, plan, &bar));
    let report = loop {
        tokio::select! {
            // The signal is caught from before the first step.
            biased;
            () = stop_requested() => bar.stop()?,
            report = &mut running => break report,
        }
    };
    bar.bar.finish_and_clear();
    Ok(report)
}

/// The whole of a command that has no output of its own.
pub async fn carry_out(global: &Global, request: &Request, wake: bool) -> anyhow::Result<()> {
    let client = global.client()?;
    let report = report_of(global, &context(global, &client, wake), request).await?;
    report.as_ref().map_or(Ok(()), conclude)
}

/// The same without its last words. `None` after a dry run.
pub async fn report_of(
    global: &Global,
    cx: &Context<'_>,
    request: &Request,
) -> anyhow::Result<Option<Report>> {
    report_of_plan(global, cx, plan(cx, request).await?).await
}

pub async fn report_of_plan(
    global: &Global,
    cx: &Context<'_>,
    plan: Plan,
) -> anyhow::Result<Option<Report>> {
    if global.dry_run {
        let skipped =
            |subject| StepReport { subject, state: StepState::Ended(StepResult::Skipped) };
        let steps: Vec<StepReport> = plan.subjects().into_iter().map(skipped).collect();
        match global.output {
            Format::Json => output::json(&as_json(&plan, &plan.summary, &steps))?,
            Format::Table => output::print(&described(&plan))?,
        }
        return Ok(None);
    }
    eprintln!("{}", described(&plan));
    match &plan.loss {
        Some(loss) => consent::confirm_by_name(global, &plan.title, &loss.name)?,
        None if plan.disrupts => consent::confirm(global, &plan.title)?,
        None => {}
    }
    let report = run(cx, &plan).await?;
    match global.output {
        Format::Json => output::json(&as_json(&plan, &report.words(), &report.steps))?,
        Format::Table if report.steps.is_empty() => {}
        Format::Table => output::print(&table(&report.steps))?,
    }
    Ok(Some(report))
}

pub fn conclude(report: &Report) -> anyhow::Result<()> {
    if !report.verdict.is_success() {
        bail!("{}", report.words());
    }
    eprintln!("{}", output::wrapped(&report.words(), ""));
    Ok(())
}

fn described(plan: &Plan) -> String {
    let warnings = plan.warnings.iter().map(|warning| format!("warning: {warning}"));
    let loss = plan.loss.iter().map(|loss| format!("THIS CANNOT BE UNDONE: {}", loss.words));
    let paragraphs = [plan.summary.clone()].into_iter().chain(warnings).chain(loss);
    paragraphs.map(|text| output::wrapped(&text, "")).collect::<Vec<_>>().join("\n")
}

fn result(step: &StepReport) -> &StepResult {
    if let StepState::Ended(result) = &step.state { result } else { &StepResult::Skipped }
}

fn as_json(plan: &Plan, summary: &str, steps: &[StepReport]) -> Value {
    let step = |step: &StepReport| {
        let remark = Some(result(step)).filter(|result| **result != StepResult::Skipped);
        json!({"subject": step.subject, "result": result(step).key(), "remark": remark.map_or("", StepResult::remark)})
    };
    json!({
        "summary": summary,
        "warnings": plan.warnings,
        "loss": plan.loss.as_ref().map(|loss| &loss.words),
        "steps": steps.iter().map(step).collect::<Vec<_>>(),
    })
}

fn table(steps: &[StepReport]) -> String {
    let row = |step: &StepReport| {
        vec![step.subject.clone(), result(step).key().to_owned(), result(step).remark().to_owned()]
    };
    let heading = output::heading(&["SUBJECT", "RESULT", "REMARK"]);
    output::table(&[heading].into_iter().chain(steps.iter().map(row)).collect::<Vec<_>>())
}

struct Bar {
    bar: ProgressBar,
    /// For each step, whether it is counted yet.
    sent: Mutex<Vec<bool>>,
    stopped: AtomicBool,
}

impl Bar {
    fn stop(&self) -> anyhow::Result<()> {
        if self.stopped.swap(true, Ordering::SeqCst) {
            self.bar.abandon();
            bail!("stopped without reading the result");
        }
        let note = "stopping after the steps that have begun; interrupt again to leave at once";
        self.bar.suspend(|| output::note(note));
        Ok(())
    }
}

impl Progress for Bar {
    fn changed(&self, index: usize, step: &StepReport) {
        let mut sent = lock(&self.sent);
        if index == sent.len() {
            sent.push(false);
            self.bar.inc_length(1);
        }
        let subject = printable(&step.subject);
        match step.state.remark() {
            _ if step.state == StepState::Waiting => {}
            "" => self.bar.set_message(subject.clone()),
            remark => self.bar.set_message(format!("{subject}: {}", printable(remark))),
        }
        let Some(counted) =
            sent.get_mut(index).filter(|counted| !**counted && step.state.is_sent())
        else {
            return;
        };
        *counted = true;
        self.bar.inc(1);
        // A log gets a line in place of the bar.
        if self.bar.is_hidden() && sent.len() > 1 {
            let state =
                if let StepState::Ended(result) = &step.state { result.key() } else { "sent" };
            eprintln!("[{}/{}] {subject}: {state}", self.bar.position(), sent.len());
        }
    }

    fn stopped(&self) -> bool {
        self.stopped.load(Ordering::SeqCst)
    }
}
