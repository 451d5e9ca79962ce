//! The jobs that are running, and the latest that have ended.

use super::result::{tone, when};
use super::stop_button;
use crate::context::ScreenContext;
use crate::parts::{self, group, head, link, table_card, text, trail};
use pulsarscope_protocol::jobs::JobSummary;
use pulsarscope_protocol::page::Page;
use pulsarscope_protocol::screen::{
    Block, Layout, LinkStyle, Refresh, Screen, Tag, TextStyle, Tone, links,
};

fn row(cx: &ScreenContext<'_>, job: &JobSummary) -> Block {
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
    let beside = [Block::Tag(Tag::new(job.state(), class))].into_iter().chain(stop_button(job));
    group(
        Layout::Finding,
        vec![group(Layout::Words, words), group(Layout::Actions, beside.collect())],
    )
}

pub fn screen(cx: &ScreenContext<'_>) -> Screen {
    if let Some(Ok(job)) = &cx.job {
        let above = trail(vec![("Jobs".to_owned(), links::page(Page::Jobs))]);
        return parts::screen(
            Refresh::Never,
            vec![above, head(&job.title, Vec::new()), Block::Result],
        );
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
    let about =
        text("A change goes on in the gateway, even if its tab is closed.", TextStyle::Lead);
    let blocks = vec![
        head("Jobs", vec![about, link("Activity", links::page(Page::Activity), LinkStyle::Button)]),
        Block::Result,
        section("Running", running, "No job is running."),
        section("Recent", ended, "None has ended since the gateway started."),
    ];
    parts::screen(Refresh::Live, blocks)
}
