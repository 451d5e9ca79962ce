//! A job on the page that began it: its progress while it runs, and then its result.

use super::{onward, stop_button};
use crate::change;
use crate::context::{PAGE_SIZE, ScreenContext};
use crate::parts::{
    self, columns, group, head, link, notice, notice_with, rows, sentence, table, table_card, text,
};
use pulsarscope_core::internal::units::{age, count, plural};
use pulsarscope_engine::{Report, Request, restart};
use pulsarscope_protocol::jobs::{JobSummary, StepReport, StepState, Verdict};
use pulsarscope_protocol::page::{Page, Param, ScreenName};
use pulsarscope_protocol::screen::{
    Block, Cell, Layout, LinkStyle, Refresh, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_service::jobs::Job;
use pulsarscope_survey::SurveyFilter;
use std::time::Duration;

/// How long a question about a running job waits for its end.
const WAIT: Duration = Duration::from_millis(500);
/// An older result says when it was true.
const FRESH_MS: u64 = 30_000;

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Done => Tone::Good,
        Verdict::Unchanged => Tone::Info,
        Verdict::Unconfirmed | Verdict::Stopped => Tone::Warning,
        Verdict::PartlyDone | Verdict::Failed => Tone::Danger,
    }
}

pub fn when(cx: &ScreenContext<'_>, job: &JobSummary) -> String {
    let is_interrupted = cx.guard.job(&job.id).is_ok_and(|job| job.is_interrupted());
    let verb = if is_interrupted { "last reported" } else { "ended" };
    let ended = job.ended.map(|(_, ago)| format!(" It {verb} {} ago.", age(ago)));
    format!(
        "Started by {} at {}.{}",
        job.who,
        cx.zone().show(job.started_at),
        ended.unwrap_or_default()
    )
}

/// The whole screen, for as long as the view's job runs.
pub async fn running(cx: &ScreenContext<'_>) -> Option<Screen> {
    let job = cx.job.as_ref()?.as_ref().ok()?;
    cx.guard.await_job(job, WAIT).await;
    let summary = Some(cx.guard.job_summary(job)).filter(|summary| summary.ended.is_none())?;
    let steps = job.steps();
    let (headline, detail) = match steps.as_slice() {
        _ if summary.stopping => {
            ("Stopping…", "The steps that have begun are finished first.".to_owned())
        }
        _ if matches!(job.request, Request::Replay(_)) => {
            let current = steps.iter().find(|step| matches!(step.state, StepState::Checking(_)));
            ("Replaying…", current.map(|step| sentence(step.state.remark())).unwrap_or_default())
        }
        [only] if !only.state.remark().is_empty() => ("Checking…", sentence(only.state.remark())),
        [.., last] if matches!(job.request, Request::RestartBrokers { .. }) => {
            let remark = Some(last.state.remark())
                .filter(|own| !own.is_empty() && matches!(last.state, StepState::Checking(_)));
            (
                "Working…",
                remark.map_or_else(
                    || "Bundles are being moved, or the cluster checked.".to_owned(),
                    sentence,
                ),
            )
        }
        [] | [_] => ("Working…", String::new()),
        _ => (
            "Working…",
            format!(
                "{} of {} steps are sent.",
                count(summary.sent as u64),
                count(summary.total as u64)
            ),
        ),
    };
    let state = match job.awaited_broker() {
        Some(id) => notice(Tone::Warning, sentence(&restart::asking(&id)), while_awaited(cx, &id)),
        None => notice(Tone::Info, headline, detail),
    };
    let mut blocks = vec![
        head(&job.title, Vec::new()),
        Block::Result,
        state,
        group(Layout::Actions, stop_button(&summary).into_iter().collect()),
        text(
            format!("{} It goes on if you leave this page.", when(cx, &summary)),
            TextStyle::Quiet,
        ),
    ];
    blocks.extend((steps.len() > 1).then(|| listing(cx, job, steps)));
    Some(parts::screen(Refresh::Now, blocks))
}

/// A broker can be given bundles again while it waits.
fn while_awaited(cx: &ScreenContext<'_>, id: &str) -> String {
    let map = pulsarscope_service::map(&cx.surveyor().survey(), &SurveyFilter::Cluster, false);
    let bundles = match map
        .brokers
        .iter()
        .find(|own| own.name.id == id)
        .map_or(0, |own| own.bundles)
    {
        0 => "Its bundles have moved.".to_owned(),
        some => format!(
            "It was drained, but is seen with {} now. Stop it gracefully, so that it hands over what it has.",
            plural(some, "bundle")
        ),
    };
    format!("{bundles} This goes on by itself once it is back.")
}

/// Puts the result of the view's job where the screen has a place for it.
pub async fn show_result(cx: &ScreenContext<'_>, screen: &mut Screen) {
    let blocks = match &cx.job {
        None => return,
        Some(Err(error)) => vec![notice(Tone::Info, "", sentence(&error.to_string()))],
        Some(Ok(job)) => match job.report() {
            Some(report) => result(cx, job, &report).await,
            None => return,
        },
    };
    place(&mut screen.blocks, &mut Some(group(Layout::Stack, blocks)));
}

fn place(blocks: &mut Vec<Block>, result: &mut Option<Block>) {
    if let Some(index) = blocks.iter().position(|block| *block == Block::Result) {
        blocks.splice(index + 1..index + 1, result.take());
    }
    for block in blocks {
        if let Block::Group { blocks, .. } = block {
            place(blocks, result);
        }
    }
}

async fn result(cx: &ScreenContext<'_>, job: &Job, report: &Report) -> Vec<Block> {
    let summary = cx.guard.job_summary(job);
    let is_stuck = report.details.unloading.as_ref().is_some_and(|own| own.is_still_stuck());
    let tone =
        if is_stuck && report.verdict.is_success() { Tone::Warning } else { tone(report.verdict) };
    let is_old = summary.ended.is_some_and(|(_, ago)| ago > FRESH_MS);
    let mut blocks = match (&report.details.receipt, &job.ownership) {
        (Some(receipt), _) => change::saved(cx, &job.request, receipt, report, tone).await,
        // Only the plan's page knows whether the broker is still empty.
        (_, Some(plan)) if plan.drained.is_some() && report.verdict.is_success() => {
            let check = link(
                "Is it still empty?",
                links::plan(
                    "drain",
                    &[(Param::Broker, plan.drained.as_deref().unwrap_or_default())],
                ),
                LinkStyle::Button,
            );
            vec![notice_with(Tone::Info, "The broker was empty when this ended.", "", vec![check])]
        }
        _ => {
            let unloaded = report.details.unloading.iter().flat_map(|own| own.items.first());
            let mut back = unloaded.map(|item| {
                ("Back to the subscription", links::subscription(&item.topic, &item.subscription))
            });
            let again = job.is_interrupted().then(|| {
                (
                    "Run it again…",
                    links::to(Page::Jobs, &[(Param::Job, &job.id), (Param::Retry, "true")]),
                )
            });
            let onward = again
                .or_else(|| back.next())
                .or_else(|| onward::resume(report.details.resume.as_ref()?))
                .or_else(|| onward::sent(report.details.sent.as_ref()?))
                .or_else(|| onward::of(&job.request, report.verdict))
                .map(|(label, href)| link(label, href, LinkStyle::Button));
            let onward = onward.into_iter().chain(crate::bulk::onward(job, report));
            vec![notice_with(tone, &report.headline, &report.detail, onward.collect())]
        }
    };
    let tally = report.details.tally.iter();
    let unchecked = tally.flat_map(|tally| &tally.failed).filter(|row| row.subscription.is_none());
    blocks.extend(
        unchecked
            .take(5)
            .map(|row| notice(Tone::Danger, "", format!("{}: {}", row.topic, row.why))),
    );
    blocks.extend(
        (is_old || cx.name == Some(ScreenName::Jobs) || job.who != cx.guard.who())
            .then(|| text(when(cx, &summary), TextStyle::Quiet)),
    );
    // These pages go on below, so steps that all went well would only be in the way.
    let is_aside = cx.name != Some(ScreenName::Jobs)
        && report.verdict.is_success()
        && (report.details.tally.is_some() || report.details.receipt.is_some());
    let has_list = !is_aside && (report.steps.len() > 1 || report.details.unloading.is_some());
    blocks.extend(has_list.then(|| listing(cx, job, report.steps.clone())));
    blocks
}

fn listing(cx: &ScreenContext<'_>, job: &Job, mut steps: Vec<StepReport>) -> Block {
    steps.sort_by_key(|step| matches!(&step.state, StepState::Ended(result) if result.is_done()));
    // Another page's offset is that of its own list.
    let (offset, pager) = match cx.name {
        Some(ScreenName::Jobs) => cx.pager(steps.len()),
        _ => {
            let all = links::to(Page::Jobs, &[(Param::Job, &job.id)]);
            let more =
                link(format!("All {} steps", count(steps.len() as u64)), all, LinkStyle::Button);
            (0, (steps.len() > PAGE_SIZE).then(|| group(Layout::Pager, vec![more])))
        }
    };
    let row = |step: &StepReport| {
        let remark = Some(step.state.remark()).filter(|remark| !remark.is_empty());
        vec![
            Cell::plain(&step.subject, "name prose"),
            Cell::tags(vec![Tag::step(&step.state)]),
            Cell::plain(remark.map(sentence).unwrap_or_default(), "prose"),
        ]
    };
    let rows = rows(steps.iter().skip(offset).take(PAGE_SIZE).map(row));
    let title = if job.is_running() { "Steps" } else { "Result" };
    table_card(
        title,
        Vec::new(),
        table(title, columns(&["Subject", "Result", "Remark"], &[], &[]), rows, ""),
        pager,
    )
}
