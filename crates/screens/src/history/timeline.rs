//! The Timeline page: what happened, under the charts of the same time.

use super::charts::{Charts, Now};
use super::stories;
use crate::context::{PAGE_SIZE, ScreenContext};
use crate::export::attachment;
use crate::parts::{self, group, head, link, notice, region, sentence, text};
use pulsarscope_client::Error;
use pulsarscope_core::internal::http::Response;
use pulsarscope_engine::moments::{Zone, rfc3339};
use pulsarscope_history::{Group, Story, Subject};
use pulsarscope_protocol::page::{Page, Param, View};
use pulsarscope_protocol::screen::{
    Block, Field, Input, Layout, LinkStyle, Refresh, Screen, TextStyle, Tone, links,
};
use pulsarscope_service::history::Timeline;
use pulsarscope_service::ranking::ListQuery;

const KINDS: [(&str, &str, Option<Group>); 6] = [
    ("", "All", None),
    ("brokers", "Brokers", Some(Group::Broker)),
    ("ownership", "Ownership", Some(Group::Ownership)),
    ("findings", "Findings", Some(Group::Finding)),
    ("changes", "Changes", Some(Group::Change)),
    ("traffic", "Traffic", Some(Group::Traffic)),
];

/// Whether the view's kind and filter let it through.
fn passes(cx: &ScreenContext<'_>, story: &Story, zone: &Zone) -> bool {
    let kind =
        KINDS.iter().find(|(key, ..)| *key == cx.text(Param::Show)).and_then(|(.., group)| *group);
    let (query, clock) = (ListQuery::of(&cx.view), |at, beside| zone.show_beside(at, beside));
    let words = || {
        Vec::from_iter(
            story.0.iter().map(|own| format!("{} {}", own.headline(), own.detail(&clock))),
        )
        .join(" ")
    };
    kind.is_none_or(|kind| story.0.iter().any(|own| own.group() == kind))
        && (query.words.is_empty() || query.matches(&words()))
}

/// What keeps the history, or the alerts, from being as one would expect.
fn notices(cx: &ScreenContext<'_>) -> Vec<Block> {
    let (console, recorder) = (&cx.screens.console, &cx.screens.console.recorder);
    let is_forgetful =
        !recorder.history.has_file() && !console.session.demo && console.snapshot_at.is_none();
    let forgetful = is_forgetful.then(|| {
        let when = if recorder.keeps_watch { "" } else { ", and only while a page is open" };
        notice(
            Tone::Info,
            "History is off.",
            format!("What is here is kept in memory until the gateway stops{when}."),
        )
    });
    forgetful.into_iter().chain(failures(cx)).collect()
}

/// For the Overview too, since nobody is paged for these.
pub fn failures(cx: &ScreenContext<'_>) -> Vec<Block> {
    let alertmanager = cx.screens.console.recorder.alertmanager.as_ref();
    let unsent =
        alertmanager.and_then(|own| own.problem()).filter(|_| cx.guard.rights.tenants().is_none());
    let all = [
        ("Alerts are not getting through.", unsent),
        ("History is not being saved.", cx.guard.history_problem()),
    ];
    let given = all.into_iter().filter(|_| cx.screens.console.snapshot_at.is_none());
    given
        .filter_map(|(headline, why)| Some(notice(Tone::Warning, headline, sentence(&why?))))
        .collect()
}

fn list(cx: &ScreenContext<'_>, timeline: &Timeline) -> Block {
    let zone = cx.zone();
    let shown = Vec::from_iter(timeline.stories.iter().filter(|story| passes(cx, story, &zone)));
    let (offset, pager) = cx.pager(shown.len());
    let mut lines =
        Vec::from_iter(shown.iter().skip(offset).take(PAGE_SIZE).map(|own| stories::line(cx, own)));
    lines.extend(shown.is_empty().then(|| match timeline.stories.is_empty() {
        true => text("Nothing was seen to happen in this range.", TextStyle::Empty),
        false => text("Nothing in this range matches.", TextStyle::Empty),
    }));
    let (kinds, _) =
        cx.switcher("Show", Param::Show, &KINDS.map(|(key, label, _)| (key, label.to_owned())));
    let filter =
        Field { label: "Filter events".to_owned(), input: Input::Search, ..Field::default() };
    // The file's times are in the reader's zone too.
    let query = cx.with(&[
        (Param::Entry, ""),
        (Param::Offset, ""),
        (Param::Memory, cx.memory.suffix().trim_start_matches('?')),
    ]);
    let export = Block::Download {
        text: "Markdown".to_owned(),
        href: format!("./api/v1/export/timeline{query}"),
        is_main: false,
    };
    let tools = group(
        Layout::Toolbar,
        vec![kinds, Block::Field(filter), text("", TextStyle::Spacer), export],
    );
    let remarks = timeline.missing.iter().map(String::as_str).chain([Timeline::UNSEEN]);
    let remarks = text(Vec::from_iter(remarks).join(" "), TextStyle::Hint);
    let all = [Some(tools), Some(group(Layout::Findings, lines)), pager, Some(remarks)];
    region(Layout::TableCard, "Events", all.into_iter().flatten().collect())
}

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let subject = cx.guard.subject(&cx.view)?;
    let charts = Charts::read(cx, &subject, Timeline::USUAL_MS).await;
    let range = cx.view.only(|param| matches!(param, Param::Page | Param::From | Param::Until));
    let mut beside = Vec::new();
    if subject != Subject::Cluster {
        beside.push(link(format!("of {subject}"), links::href(range), LinkStyle::Dismiss));
    }
    let first_map = cx.screens.console.recorder.history.begins_at().unwrap_or(0);
    let at = first_map.max(charts.range.times.start / 60_000 * 60_000);
    let then = View::of(Page::Ownership).with(Param::At, &at.to_string());
    beside.extend([
        text("", TextStyle::Spacer),
        link("The map as it was", links::href(then), LinkStyle::Button),
    ]);
    let times = group(
        Layout::Times,
        charts.range.switcher(cx).into_iter().chain(charts.range.fields()).collect(),
    );
    let mut blocks = [vec![head("Timeline", beside)], notices(cx), vec![times]].concat();
    let cards = charts.cards(&Now::of(cx, &subject));
    if !cards.is_empty() {
        blocks.extend([group(Layout::Measures, cards), group(Layout::Actions, charts.tools())]);
        blocks.extend(charts.values());
    }
    blocks.push(list(cx, &charts.timeline));
    Ok(parts::screen(Refresh::Live, blocks))
}

/// What the page lists, as Markdown.
pub fn download(cx: &ScreenContext<'_>) -> Result<Response, Error> {
    let zone = cx.zone();
    let mut timeline = cx.guard.timeline_of(&cx.view, &zone)?;
    let all = timeline.stories.len();
    timeline.stories.retain(|story| passes(cx, story, &zone));
    timeline.missing.extend(
        (timeline.stories.len() < all).then(|| "A filter leaves some entries out.".to_owned()),
    );
    let cluster =
        cx.surveyor().survey().facts.cluster.clone().unwrap_or(cx.screens.console.name.clone());
    let day: String = rfc3339(timeline.times.start).chars().take(10).collect();
    let body = timeline.markdown(&cluster, &zone).into_bytes();
    Ok(attachment(&format!("timeline-{day}.md"), "text/markdown; charset=utf-8", body, &[]))
}
