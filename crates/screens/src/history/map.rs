//! Above the map of an earlier time: which time that is, and what differs from another.

use super::range::time_field;
use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{self, group, link, notice_with, region, rows, text};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_history::{Difference, MINUTE, Subject, What, differences};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Cell, Field, Input, Layout, LinkStyle, Refresh, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_protocol::views::{BrokerName, Map};
use pulsarscope_service::map;
use std::collections::BTreeMap;

/// A map that is older than the time asked for by more than this is said to be.
const NEAR_MS: u64 = 3 * MINUTE;

/// A map with its time.
type Kept = (u64, Map);

fn slider(cx: &ScreenContext<'_>, at: u64, begins_at: u64) -> Block {
    let (first, last) =
        (begins_at.next_multiple_of(MINUTE), cx.guard.present().next_multiple_of(MINUTE));
    Block::Field(Field {
        parameter: Param::At.name(),
        label: "Time of the map".to_owned(),
        input: Input::Slider,
        start: at.to_string(),
        example: format!("{first} {last}"),
        ..Field::default()
    })
}

/// Links to the moves before and after a time.
fn steps(cx: &ScreenContext<'_>, at: u64) -> Vec<Block> {
    let (before, after) = cx.guard.moves_around(at);
    let step = |(label, to): (&str, Option<u64>)| {
        Some(link(label, cx.with(&[(Param::At, &to?.to_string())]), LinkStyle::Button))
    };
    [("Before the last move", before.map(|at| at - 1)), ("After the next move", after)]
        .into_iter()
        .filter_map(step)
        .collect()
}

fn headline(
    cx: &ScreenContext<'_>,
    at: Option<u64>,
    kept: Option<&Kept>,
    begins_at: Option<u64>,
) -> (String, String) {
    let zone = cx.zone();
    match (at, kept, begins_at) {
        (_, _, None) => ("No map has been recorded yet.".to_owned(), String::new()),
        (None, ..) if cx.text(Param::At).trim().is_empty() => {
            ("This is the present map.".to_owned(), String::new())
        }
        (None, ..) => ("That is no time.".to_owned(), String::new()),
        (_, None, Some(first)) => (
            "No map was kept by then.".to_owned(),
            format!("The first is of {}.", zone.show(first)),
        ),
        (Some(at), Some((kept_at, _)), _) => {
            let why = "It is the last one that was kept before the time you chose.";
            let detail = if at > kept_at + NEAR_MS { why } else { "" };
            (format!("This is the map of {}.", zone.show(*kept_at)), detail.to_owned())
        }
    }
}

fn place(place: &Option<(BundleState, Option<BrokerName>)>) -> Cell {
    match place {
        None => Cell::plain("no such bundle", "quiet"),
        Some((BundleState::Owned, Some(broker))) => Cell::tags(vec![Tag::broker(broker)]),
        Some((state, _)) => Cell::tags(vec![Tag::state(*state)]),
    }
}

fn comparison(cx: &ScreenContext<'_>, mut maps: [&Kept; 2]) -> Block {
    maps.sort_by_key(|(at, _)| *at);
    let ([(from, before), (until, after)], zone) = (maps, cx.zone());
    let timeline = cx.guard.timeline(&Subject::Cluster, from + 1..until + 1, &zone);
    let mut events = Vec::from_iter(timeline.stories.iter().flat_map(|story| &story.0));
    events.sort_by_key(|event| event.at);
    let causes: BTreeMap<&Subject, String> = events
        .into_iter()
        .filter_map(|event| match &event.what {
            What::Moved { cause, .. } | What::Split { cause, .. } => {
                let inferred = if cause.is_inferred() { " (inferred)" } else { "" };
                Some((
                    &event.subject,
                    format!("{}, {}{inferred}", zone.show_beside(event.at, *from), cause.brief()),
                ))
            }
            _ => None,
        })
        .collect();
    let row = |Difference { namespace, range, places: [first, second] }: Difference| {
        let select = cx.with(&[(Param::Bundle, &links::bundle_key(&namespace, range))]);
        let name = Cell::plain(namespace.as_str(), "name");
        let why = causes.get(&Subject::Bundle(namespace, range)).cloned().unwrap_or_default();
        vec![
            name,
            Cell::link(range.to_string(), select),
            place(&first),
            place(&second),
            Cell::plain(why, "prose"),
        ]
    };
    let columns = keyed(
        &[
            ("namespace", "Namespace"),
            ("bundle", "Bundle"),
            ("before", "Before"),
            ("after", "After"),
            ("why", "Last change"),
        ],
        &[],
        &[],
    );
    let times = format!("From {} to {}", zone.show(*from), zone.show(*until));
    ListView::new("Differences", columns, "Every bundle has the same owner in both.")
        .tools(vec![text(times, TextStyle::Headline)], Vec::new())
        .filtered_elsewhere("No bundle that differs matches the map's filter.".to_owned())
        .of_all(cx, rows(differences([before, after]).into_iter().map(row)))
}

pub fn screen(cx: &ScreenContext<'_>) -> Screen {
    let (with_system, begins_at) =
        (cx.view.flag(Param::System), cx.screens.console.recorder.history.begins_at());
    let [at, against] = [Param::At, Param::Against].map(|param| cx.guard.moment(&cx.view, param));
    let kept =
        |at: &Result<Option<u64>, String>| cx.guard.past_map((*at.as_ref().ok()?)?, with_system);
    let (shown, time) = (kept(&at), at.clone().ok().flatten());
    let other = match cx.text(Param::Against).trim() {
        "now" => {
            Some((cx.guard.present(), map(&cx.surveyor().survey(), &cx.guard.area(), with_system)))
        }
        _ => kept(&against),
    };
    let unkept =
        (matches!(against, Ok(Some(_))) && other.is_none()).then_some("no map was kept by then");
    let mut fields = Vec::from_iter(
        begins_at.map(|first| slider(cx, time.unwrap_or(cx.guard.present()), first)),
    );
    fields.extend([
        time_field(Param::At, "Time", "2h ago", at.as_ref().err().map(String::as_str)),
        time_field(
            Param::Against,
            "Compare with",
            "now, or 3h ago",
            against.as_ref().err().map(String::as_str).or(unkept),
        ),
    ]);
    fields.extend(time.map(|at| steps(cx, at)).unwrap_or_default());
    let (headline, detail) = headline(cx, time, shown.as_ref(), begins_at);
    let back =
        link("Back to now", cx.with(&[(Param::At, ""), (Param::Against, "")]), LinkStyle::Button);
    let mut blocks = vec![
        notice_with(Tone::Info, headline, detail, vec![back]),
        region(Layout::Card, "Choose a time", vec![group(Layout::Times, fields)]),
    ];
    blocks.extend(
        shown.as_ref().zip(other.as_ref()).map(|(shown, other)| comparison(cx, [shown, other])),
    );
    parts::screen(Refresh::Live, blocks)
}
