//! The latest entries of the audit log.

use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{self, facts, head, link, text};
use pulsarscope_core::internal::units::{capitalised, count};
use pulsarscope_engine::moments::Zone;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Cell, Layout, LinkStyle, Refresh, Row, Screen, Tag, TextStyle,
};
use pulsarscope_service::audit::{Entry, Event, Old, Outcome};

const KINDS: [(&str, &str, Option<Event>); 5] = [
    ("", "All", None),
    ("writes", "Writes", Some(Event::Write)),
    ("refusals", "Refusals", Some(Event::Refusal)),
    ("messages", "Messages read", Some(Event::Messages)),
    ("sign-ins", "Sign-ins", Some(Event::SignIn)),
];

pub fn screen(cx: &ScreenContext<'_>) -> Screen {
    let (switcher, chosen) =
        cx.switcher("Show", Param::Show, &KINDS.map(|(key, label, _)| (key, label.to_owned())));
    let zone = cx.zone();
    let all = cx.guard.activity();
    let wanted = KINDS.get(chosen).and_then(|(.., event)| *event);
    let shown: Vec<&Entry> =
        all.iter().filter(|entry| wanted.is_none_or(|event| event == entry.event)).collect();
    // One look at a topic reads many entries.
    let same_look = |a: &&Entry, b: &&Entry| {
        [a.event, b.event] == [Event::Messages; 2] && (&a.who, &a.what) == (&b.who, &b.what)
    };
    let rows = shown
        .chunk_by(same_look)
        .filter_map(|run| Some(row(run.first()?, run.len(), &zone)))
        .collect();
    let columns = keyed(
        &[
            ("time", "Time"),
            ("who", "Who"),
            ("outcome", "Outcome"),
            ("what", "What"),
            ("old-value", "Old value"),
            ("new-value", "New value"),
        ],
        &[],
        &[],
    );
    let list = ListView::new("Activity", columns, "Nothing of this kind has been logged.")
        .tools(vec![switcher], Vec::new());
    let opened =
        all.iter().find(|entry| entry.id == cx.text(Param::Entry)).map(|entry| details(cx, entry));
    let linked = |mut row: Row| {
        if let Some(time) = row.cells.first_mut() {
            time.href = Some(cx.with(&[(Param::Entry, &row.key)]));
        }
        row
    };
    let head = head(
        "Activity",
        vec![text("What was done through this gateway, the latest first", TextStyle::Quiet)],
    );
    parts::screen(
        Refresh::Live,
        [head].into_iter().chain(opened).chain([list.of_all_with(cx, rows, linked)]).collect(),
    )
}

fn outcome(entry: &Entry) -> Tag {
    match entry.outcome {
        Outcome::Done => Tag::new("done", "good"),
        Outcome::Failed => Tag::new("failed", "danger"),
        Outcome::Refused => Tag::new("refused", "warning"),
        Outcome::Sending | Outcome::Unknown => Tag::new("no answer", "from-unknown"),
    }
}

fn row(entry: &Entry, times: usize, zone: &Zone) -> Row {
    let repeated = (times > 1).then(|| Tag::new(format!("{} entries", count(times as u64)), ""));
    let [what, old, new] = entry.told();
    let repeated =
        entry.times.map(|times| Tag::new(format!("{} times", count(times)), "")).or(repeated);
    let cells = vec![
        Cell::plain(zone.show_written(&entry.time), "name"),
        Cell::plain(&entry.who, ""),
        Cell::tags(vec![outcome(entry)]),
        Cell { tags: repeated.into_iter().collect(), ..Cell::wrapped(capitalised(&what), "wide") },
        Cell::wrapped(old, "name quiet narrow"),
        Cell::wrapped(new, "name narrow"),
    ];
    Row { key: entry.id.clone(), cells }
}

fn details(cx: &ScreenContext<'_>, entry: &Entry) -> Block {
    let [what, old, new] = entry.told();
    // A policy's words leave out fields that its JSON has.
    let exact = |words: String, json: Option<&serde_json::Value>| match json
        .filter(|json| json.is_object())
        .map(ToString::to_string)
    {
        Some(json) if json != words => format!("{words}: {json}"),
        _ => words,
    };
    let old_json = if let Some(Old::Value(value)) = &entry.old { Some(value) } else { None };
    let pairs = [
        ("Time", cx.zone().show_written_exactly(&entry.time)),
        ("Who", entry.who.clone()),
        ("Request", entry.request.clone().unwrap_or_default()),
        ("Old value", exact(old, old_json)),
        ("New value", exact(new, entry.value.as_ref())),
        (
            "Outcome",
            entry
                .status
                .iter()
                .fold(outcome(entry).text, |words, status| format!("{words} ({status})")),
        ),
        (
            "Within that minute",
            entry.times.map(|times| format!("{} times", count(times))).unwrap_or_default(),
        ),
        ("Reason", entry.reason.clone().unwrap_or_default()),
    ];
    let close = parts::group(
        Layout::Actions,
        vec![link("Close", cx.with(&[(Param::Entry, "")]), LinkStyle::Button)],
    );
    parts::card(
        &capitalised(&what),
        vec![facts(pairs.into_iter().filter(|(_, value)| !value.is_empty()).collect()), close],
    )
}
