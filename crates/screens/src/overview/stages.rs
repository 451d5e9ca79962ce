//! One tile for each stage of a message's path.

use crate::context::ScreenContext;
use crate::findings;
use crate::parts::{group, link, region, text};
use pulsarscope_core::internal::diagnosis::{Finding, Stage};
use pulsarscope_core::internal::units::{capitalised, plural};
use pulsarscope_protocol::page::{Page, Param};
use pulsarscope_protocol::screen::{Block, Layout, LinkStyle, Tag, TextStyle, links};
use pulsarscope_service::doctor::{Checkup, StageReport};

/// Green only where all was looked at.
pub fn verdict(checkup: &Checkup, report: &StageReport) -> Tag {
    let own = || checkup.findings.iter().filter(|finding| finding.stage == report.stage);
    let problems: Vec<&Finding> = own().filter(|own| own.is_problem()).collect();
    let is_open = own().any(|own| own.code == Finding::CANNOT_TELL);
    let of_suspects = matches!(report.stage, Stage::Replication | Stage::Consumers);
    let is_behind = of_suspects && checkup.inspected + checkup.unloaded < checkup.suspects;
    match problems.first() {
        Some(worst) => findings::tag(worst, &plural(problems.len(), "problem")),
        None if report.checked.is_empty() => Tag::new("not checked", "from-unknown"),
        None if is_open || is_behind || report.unchecked.is_some() => {
            Tag::new("partly checked", "from-unknown")
        }
        None => Tag::new("no problem", "good"),
    }
}

pub fn tiles(cx: &ScreenContext<'_>, checkup: &Checkup) -> Block {
    let tile = |report: &StageReport| {
        let title = capitalised(report.stage.key());
        let href = match report.stage {
            Stage::Brokers => links::page(Page::Brokers),
            Stage::Bookies => links::brokers_tab("bookies"),
            Stage::Replication => links::page(Page::Replication),
            Stage::Functions => links::page(Page::Functions),
            other => cx.with(&[(Param::Only, other.key()), (Param::Show, "")]),
        };
        let top =
            vec![link(&title, href, LinkStyle::Headline), Block::Tag(verdict(checkup, report))];
        let blocks = vec![
            group(Layout::Actions, top),
            text(capitalised(&report.state), TextStyle::Big),
            text(report.sentences(), TextStyle::Caption),
        ];
        region(Layout::Stage, &format!("State of {}", report.stage.key()), blocks)
    };
    group(Layout::Stages, checkup.stages.iter().map(tile).collect())
}
