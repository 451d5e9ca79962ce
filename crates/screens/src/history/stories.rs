//! The timeline's stories on a page: one line each, which opens to its events.

use crate::context::ScreenContext;
use crate::parts::{group, link, table_card, text};
use pulsarscope_core::internal::diagnosis::Severity;
use pulsarscope_core::internal::units::{capitalised, count};
use pulsarscope_history::{Event, Group, MINUTE, Story, Subject};
use pulsarscope_protocol::page::{Page, Param, View};
use pulsarscope_protocol::screen::{Block, Layout, LinkStyle, Tag, TextStyle, links};
use pulsarscope_service::history::Timeline;

const LATEST_SHOWN: usize = 5;
const EVENTS_SHOWN: usize = 60;
/// What a zoom to a story shows before and after it.
const MARGIN_MS: u64 = 15 * MINUTE;

/// Sorts the most telling first.
pub fn rank(story: &Story) -> impl Ord + use<> {
    let has_broker = story.0.iter().any(Event::is_of_a_broker);
    (!has_broker, story.0.iter().filter_map(Event::severity).min().unwrap_or(Severity::Note))
}

fn tag(story: &Story) -> Tag {
    let kind = match story.0.iter().filter_map(Event::severity).min() {
        Some(Severity::Danger) => "danger",
        Some(_) => "warning",
        None => "",
    };
    Tag::new(capitalised(story.lead().map_or("", |event| event.group().key())), kind)
}

/// The map just after a time, beside the one from before another.
fn map_link(before: u64, after: u64) -> View {
    View::of(Page::Ownership)
        .with(Param::At, &after.to_string())
        .with(Param::Against, &before.to_string())
}

fn event(cx: &ScreenContext<'_>, event: &Event, before: Option<&Event>, story: &Story) -> Block {
    let zone = cx.zone();
    let clock = |at, beside| zone.show_beside(at, beside);
    let href = match &event.subject {
        Subject::Cluster => None,
        // The present may have no such bundle or broker.
        Subject::Bundle(name, range) => {
            let then = View::of_link(&links::bundle(name, *range));
            Some(links::href(then.with(Param::At, &event.at.to_string())))
        }
        Subject::Broker(_) if cx.guard.rights.tenants().is_some() => None,
        Subject::Broker(_) => Some(links::href(super::timeline_view(&event.subject))),
        other => Some(other.link()),
    };
    let headline = match href {
        Some(href) => link(event.headline(), href, LinkStyle::Plain),
        None => text(event.headline(), TextStyle::Plain),
    };
    // Dozens of moves have one cause, which is said once.
    let is_repeated = |detail: &String| before.is_some_and(|own| own.detail(&clock) == *detail);
    let detail = Some(event.detail(&clock)).filter(|detail| !is_repeated(detail));
    let words =
        group(Layout::Words, vec![headline, text(detail.unwrap_or_default(), TextStyle::Quiet)]);
    group(Layout::Finding, vec![text(clock(event.at, story.at()), TextStyle::Since), words])
}

fn details(cx: &ScreenContext<'_>, story: &Story) -> Vec<Block> {
    let [from, until] =
        [story.at().saturating_sub(MARGIN_MS), story.until() + MARGIN_MS].map(|at| at.to_string());
    let zoom = cx.with(&[(Param::From, &from), (Param::Until, &until), (Param::Offset, "")]);
    let mut tools = vec![link("Zoom to it", zoom, LinkStyle::Button)];
    let mut moves = story.0.iter().filter(|own| own.group() == Group::Ownership);
    tools.extend(moves.next_back().map(|last| {
        let before =
            story.0.iter().map(|own| own.after.unwrap_or(own.at)).min().unwrap_or(story.at());
        link("The map, before and after", links::href(map_link(before, last.at)), LinkStyle::Button)
    }));
    // Many moves would push out what they led to.
    let mut shown = Vec::from_iter(&story.0);
    shown.sort_by_key(|own| own.group() == Group::Ownership);
    let more = shown.split_off(EVENTS_SHOWN.min(shown.len())).len();
    shown.sort_by_key(|own| own.at);
    tools.extend((more > 0).then(|| {
        text(
            format!("{} more are not shown. The Markdown has all.", count(more as u64)),
            TextStyle::Quiet,
        )
    }));
    let tools = group(Layout::Finding, vec![group(Layout::Actions, tools)]);
    let befores = [None].into_iter().chain(shown.iter().copied().map(Some));
    let events = shown.iter().zip(befores).map(|(own, before)| event(cx, own, before, story));
    [tools].into_iter().chain(events).collect()
}

/// The parameter `entry` names the one that is open.
pub fn line(cx: &ScreenContext<'_>, story: &Story) -> Block {
    let (zone, first) = (cx.zone(), story.0.first());
    let key = first
        .map(|own| format!("{} {} {}", own.at, own.group().key(), own.subject))
        .unwrap_or_default();
    let is_open = cx.text(Param::Entry) == key;
    let opener = Block::Link {
        text: story.headline(&|at, beside| zone.show_beside(at, beside)),
        href: cx.with(&[(Param::Entry, if is_open { "" } else { &key })]),
        style: LinkStyle::Opener,
        current: is_open,
    };
    let time = text(zone.show_beside(story.at(), cx.now()), TextStyle::Since);
    let mut blocks = vec![group(Layout::Line, vec![time, Block::Tag(tag(story)), opener])];
    blocks.extend(is_open.then(|| details(cx, story)).into_iter().flatten());
    Block::Group {
        layout: Layout::Story,
        role: "group".to_owned(),
        label: format!("Event {key}"),
        blocks,
    }
}

/// For a subject's own page. `href` leads to all of them.
pub fn latest(cx: &ScreenContext<'_>, timeline: &Timeline, href: String) -> Block {
    let all = &timeline.stories;
    let words = match all.len() {
        0 => "Nothing was seen to happen in this range.".to_owned(),
        many if many > LATEST_SHOWN => {
            format!("The latest {LATEST_SHOWN} of {} in this range.", count(many as u64))
        }
        _ => String::new(),
    };
    let words = Vec::from_iter([words].into_iter().chain(timeline.missing.clone())).join(" ");
    let tools = vec![
        text(words.trim(), TextStyle::Lead),
        link("Open the timeline", href, LinkStyle::Button),
    ];
    let lines = all.iter().take(LATEST_SHOWN).map(|story| line(cx, story)).collect();
    table_card("Events", tools, group(Layout::Findings, lines), None)
}
