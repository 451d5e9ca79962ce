//! The jobs that are running, and the latest that have ended.

use super::result::{tone, when};
use super::stop_button;
use crate::context::ScreenContext;
use crate::parts::{self, card, group, head, link, notice, sentence, table_card, text, trail};
use pulsarscope_client::Error;
use pulsarscope_engine::Plan;
use pulsarscope_protocol::jobs::JobSummary;
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{
    Block, Layout, LinkStyle, Refresh, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_service::jobs::Job;

/// Says so while what other gateways do cannot be known.
pub fn out_of_touch(cx: &ScreenContext<'_>) -> Option<Block> {
    let problem = cx.screens.console.outbox.problem()?;
    let mut detail = "What they do is missing here, and is caught up later.".to_owned();
    // It names a topic and brokers.
    if cx.guard.rights.tenants().is_none() {
        detail = format!("{detail} {}", sentence(&problem));
    }
    Some(notice(Tone::Warning, "This gateway is out of touch with the others.", detail))
}

/// It is planned anew, so that what was done before is seen.
async fn run_again(cx: &ScreenContext<'_>, job: &Job) -> Option<Block> {
    cx.view.flag(Param::Retry).then_some(())?;
    let blocks = match job.again().filter(|_| job.is_interrupted())? {
        Ok(request) => match pulsarscope_engine::plan(&cx.engine(), &request).await {
            Ok(plan) => {
                // A plan of ownership has no label, since its own page words the button.
                let plan = Plan { verb: "Run it again".to_owned(), ..plan };
                let summary = text(&plan.summary, TextStyle::Plain);
                [vec![summary], cx.offer(request, &plan).await].concat()
            }
            Err(error) => vec![notice(Tone::Info, "", sentence(&Error::from(error).to_string()))],
        },
        Err(page) => {
            let why =
                "What was entered for it was not shared: it could hold a secret, or was too large.";
            let open = link("Enter it again…", page, LinkStyle::Button);
            vec![text(why, TextStyle::Plain), group(Layout::Actions, vec![open])]
        }
    };
    Some(card("What would happen now", blocks))
}

fn row(cx: &ScreenContext<'_>, job: &JobSummary) -> Block {
    let is_interrupted = cx.guard.job(&job.id).is_ok_and(|job| job.is_interrupted());
    let state = if is_interrupted { "interrupted".to_owned() } else { job.state() };
    let class = match job.ended.map(|(verdict, _)| tone(verdict)) {
        None => "from-topic-local",
        Some(Tone::Good) => "good",
        Some(Tone::Warning) => "warning",
        Some(Tone::Danger) => "danger",
        Some(Tone::Info) => "",
    };
    let words = vec![
        link(&job.title, job.href.clone(), LinkStyle::Headline),
        text(when(cx, job), TextStyle::Quiet),
    ];
    let beside = [Block::Tag(Tag::new(state, class))].into_iter().chain(stop_button(job));
    group(
        Layout::Finding,
        vec![group(Layout::Words, words), group(Layout::Actions, beside.collect())],
    )
}

pub async fn screen(cx: &ScreenContext<'_>) -> Screen {
    if let Some(Ok(job)) = &cx.job {
        let above = trail(vec![("Jobs".to_owned(), links::page(Page::Jobs))]);
        let body = run_again(cx, job).await.unwrap_or(Block::Result);
        return parts::screen(Refresh::Never, vec![above, head(&job.title, Vec::new()), body]);
    }
    let jobs = cx.guard.jobs().into_iter().map(|job| cx.guard.job_summary(&job));
    let (ended, running): (Vec<_>, Vec<_>) = jobs.partition(|job| job.ended.is_some());
    let section = |title: &str, jobs: Vec<JobSummary>, empty: &str| {
        let rows = match jobs.is_empty() {
            true => text(empty, TextStyle::Hint),
            false => group(Layout::Findings, jobs.iter().map(|job| row(cx, job)).collect()),
        };
        table_card(title, Vec::new(), rows, None)
    };
    let about = text("A job keeps running if you close this tab.", TextStyle::Lead);
    let none_ended = if cx.screens.console.outbox.is_open() {
        "None is known to have ended in the last week."
    } else {
        "None has ended since the gateway started."
    };
    let mut blocks = vec![
        head("Jobs", vec![about, link("Activity", links::page(Page::Activity), LinkStyle::Button)]),
        Block::Result,
        section("Running", running, "No job is running."),
        section("Recent", ended, none_ended),
    ];
    blocks.splice(1..1, out_of_touch(cx));
    parts::screen(Refresh::Live, blocks)
}
