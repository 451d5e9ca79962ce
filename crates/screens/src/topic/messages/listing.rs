//! What a search or a tail has found so far, and how far it has come.

use super::form::{Asked, Mode};
use super::sessions::{Session, Work};
use super::tree::narrowed;
use super::{letters, read_again};
use crate::columns::{ListColumn, keyed, on_screen};
use crate::context::ScreenContext;
use crate::parts::{group, link, notice, region, text};
use crate::topic::{part_title, partition_cell};
use pulsarscope_client::transport::lock;
use pulsarscope_core::internal::units::{age, count, percent, plural, size};
use pulsarscope_messages::codec::Value;
use pulsarscope_messages::filter::Fit;
use pulsarscope_messages::json;
use pulsarscope_messages::record::Record;
use pulsarscope_messages::search::{Extent, Scanned, Search};
use pulsarscope_messages::tally::Tally;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Cell, Layout, LinkStyle, Row, Table, Tag, TextStyle, Tone,
};

const PREVIEW_CHARS: usize = 240;
const MOST_COUNTED: usize = 1000;
/// Continue lists, and scans, so many times as much.
const GROWTH: u64 = 5;

/// `has_all` unless partitions were left out.
pub fn blocks(
    cx: &ScreenContext<'_>,
    opened: &str,
    asked: &Asked,
    session: &Session,
    has_all: bool,
) -> Vec<Block> {
    let Some(work) = &session.work else { return Vec::new() };
    let is_running = session.is_running(cx, asked);
    let (words, remarks, controls) = match work {
        Work::Search(search) => (
            searched(asked, session, search, is_running, has_all),
            remarks(search.scanned, &search.fit, search.is_masked),
            search_controls(cx, asked, session, search, is_running),
        ),
        Work::Tail(tail) => (
            followed(asked, session, tail.scanned, is_running),
            remarks(tail.scanned, &tail.fit, tail.is_masked()),
            Vec::from_iter(
                (!session.has_failed()).then(|| pausing(cx, is_running, ["Pause", "Resume"])),
            ),
        ),
    };
    let (table, formats) = match work {
        Work::Search(search) if asked.mode == Mode::Count => {
            (counts(cx, &search.tally), &[("csv", "CSV"), ("json", "JSON")][..])
        }
        _ => (
            messages(cx, asked, session, has_all),
            &[("jsonl", "JSON Lines"), ("csv", "CSV"), ("json", "JSON")][..],
        ),
    };
    let export = |(format, label): &(&str, &str)| {
        let query = cx.with(&[
            (Param::Offset, ""),
            (Param::Format, format),
            (Param::Memory, &format!("opened={opened}")),
        ]);
        Block::Download {
            text: (*label).to_owned(),
            href: format!("./api/v1/export/topic-messages{query}"),
            is_main: false,
        }
    };
    let tools =
        [text(words, TextStyle::Sentence), text("", TextStyle::Spacer)].into_iter().chain(controls);
    let toolbar = group(Layout::Toolbar, tools.chain(formats.iter().map(export)).collect());
    let list = region(Layout::TableCard, "Messages list", vec![toolbar, Block::Table(table)]);
    remarks.into_iter().chain([list, asked.command(cx)]).collect()
}

fn matches(number: u64) -> String {
    match number {
        0 => "No match".to_owned(),
        1 => "1 match".to_owned(),
        _ => format!("{} matches", count(number)),
    }
}

fn searched(
    asked: &Asked,
    session: &Session,
    search: &Search,
    is_running: bool,
    has_all: bool,
) -> String {
    let (query, listed) = (&asked.query, session.found.len());
    let whole = match query.extent {
        _ if !has_all => "all of it on the partitions that are loaded",
        Extent::Backlog(_) => "the whole backlog",
        _ if query.extent != Extent::All
            || query.filter.criteria.since.or(query.filter.criteria.until).is_some() =>
        {
            "all that is kept there"
        }
        _ => "all that is kept",
    };
    let share = match search.share() {
        _ if is_running => format!(" so far ({})", percent(search.share())),
        share if share >= 1.0 => format!(", which is {whole}"),
        share if share < 0.01 => format!(", which is under 1% of {whole}"),
        share => format!(", which is {} of {whole}", percent(share.min(0.99))),
    };
    let scanned = format!("in the {} scanned{share}.", search.scanned.amount());
    match asked.mode {
        Mode::Count => {
            let values = search
                .tally
                .distinct()
                .map_or("very many values".to_owned(), |number| plural(number, "value"));
            format!("{} with {values} {scanned}", matches(search.tally.total))
        }
        _ if !query.filter.is_empty() && !search.is_over() && listed as u64 >= asked.limit => {
            format!("The first {} {scanned}", matches(listed as u64))
        }
        _ if !query.filter.is_empty() => format!("{} {scanned}", matches(listed as u64)),
        _ if is_running => format!("{} so far.", plural(listed, "message")),
        _ if search.is_over() => format!("{}, which is {whole}.", plural(listed, "message")),
        _ => format!(
            "The {} {}.",
            if query.is_newest_first { "newest" } else { "first" },
            plural(listed, "message")
        ),
    }
}

fn followed(asked: &Asked, session: &Session, scanned: Scanned, is_running: bool) -> String {
    let state = match session.behind_ms {
        _ if !is_running => "Paused.".to_owned(),
        Some(late) => format!("Following, {} behind the producers' clocks.", age(late)),
        None => "Following.".to_owned(),
    };
    let arrived = match asked.query.filter.is_empty() {
        true => format!("{} arrived.", plural(scanned.messages as usize, "message")),
        false => format!(
            "{} in the {} that arrived.",
            matches(session.skipped + session.found.len() as u64),
            plural(scanned.messages as usize, "message")
        ),
    };
    let skipped = (session.skipped > 0).then(|| {
        format!(
            " The list skips all but the newest {}: {} in all.",
            session.found.len(),
            count(session.skipped)
        )
    });
    format!("{state} {arrived}{}", skipped.unwrap_or_default())
}

fn remarks(scanned: Scanned, fit: &Fit, is_masked: bool) -> Vec<Block> {
    let unfit = fit.failure().map(|why| {
        notice(
            Tone::Warning,
            "The expression has fitted no message.",
            format!("On the first it failed with: {why}"),
        )
    });
    let masked = is_masked.then(|| {
        text(
            "Parts of these messages are masked for you, and no filter sees those.",
            TextStyle::Hint,
        )
    });
    let caveats = scanned.caveats().into_iter().map(|caveat| text(caveat, TextStyle::Hint));
    unfit.into_iter().chain(masked).chain(caveats).collect()
}

fn pausing(cx: &ScreenContext<'_>, is_running: bool, [stop, go_on]: [&str; 2]) -> Block {
    let (label, check) = if is_running { (stop, "false") } else { (go_on, "") };
    link(label, cx.with(&[(Param::Check, check)]), LinkStyle::Button)
}

fn search_controls(
    cx: &ScreenContext<'_>,
    asked: &Asked,
    session: &Session,
    search: &Search,
    is_running: bool,
) -> Vec<Block> {
    let onward = match cx.text(Param::Check) {
        _ if is_running => return vec![pausing(cx, true, ["Stop", ""])],
        _ if search.is_over() || session.has_failed() => None,
        _ if session.is_full() => {
            Some(text("The list is full. The command has no limit.", TextStyle::Quiet))
        }
        "false" => Some(pausing(cx, false, ["", "Continue"])),
        _ => Some(link(
            "Continue",
            cx.with(&[(Param::Limit, &asked.limit.saturating_mul(GROWTH).to_string())]),
            LinkStyle::Button,
        )),
    };
    onward.into_iter().chain([read_again(cx, "Read again")]).collect()
}

/// The rows in sight. An export gets all.
fn table<T>(
    cx: &ScreenContext<'_>,
    label: &str,
    columns: &[ListColumn],
    all: impl ExactSizeIterator<Item = T>,
    row: impl Fn(T) -> Row,
) -> Table {
    let (query, total) = (cx.list_query(), all.len());
    let offset = query.offset.min(total.saturating_sub(query.limit));
    let mut rows = all.skip(offset).take(query.limit).map(row);
    if let Some(sink) = lock(&cx.export).as_mut() {
        sink.fill(label, columns, &mut rows);
    }
    let (columns, rows) = on_screen(columns, rows);
    Table {
        label: label.to_owned(),
        columns,
        rows,
        empty: String::new(),
        window: Some((offset, total)),
    }
}

fn counts(cx: &ScreenContext<'_>, tally: &Tally) -> Table {
    let row = |(value, times): (&str, u64)| {
        let shown = json::unquoted(value).unwrap_or(value.to_owned());
        let name = match value {
            "null" => Cell::plain("(none)", "name quiet"),
            _ => Cell::link(shown, narrowed(cx, cx.text(Param::Count).trim(), value)),
        };
        let share = Cell::measure(Some(times as f64 / tally.total as f64), percent);
        Row { key: value.to_owned(), cells: vec![name, Cell::count(times), share] }
    };
    let title = if tally.error > 0 {
        format!("Messages (up to {} more)", count(tally.error))
    } else {
        "Messages".to_owned()
    };
    let columns = [
        ListColumn::text("value", "Value"),
        ListColumn::figure("count", &title),
        ListColumn::figure("share", "Share"),
    ];
    Table {
        empty: "Nothing is counted.".to_owned(),
        ..table(cx, "Counts", &columns, tally.top(MOST_COUNTED).into_iter(), row)
    }
}

fn messages(cx: &ScreenContext<'_>, asked: &Asked, session: &Session, has_all: bool) -> Table {
    let is_export = lock(&cx.export)
        .as_mut()
        .map(|sink| sink.fill_lines("messages", session.found.iter().map(Record::json)))
        .is_some();
    let (zone, most) = (cx.zone(), if is_export { usize::MAX } else { PREVIEW_CHARS });
    let clip = |words: &str| words.chars().take(most).collect::<String>();
    let (has_several, can_choose) =
        (asked.topics.len() > 1, asked.topics.first().is_some_and(letters::can_choose));
    let row = |record: &Record| {
        let id = record.id();
        let class = if id == cx.text(Param::Open) { "name selected" } else { "name" };
        let tags = Vec::from_iter(
            matches!(record.value, Value::Bytes(Some(_)))
                .then(|| Tag::new("not decoded", "warning")),
        );
        let properties =
            Vec::from_iter(record.properties().map(|(name, value)| format!("{name}={value}")));
        let mut cells = vec![
            Cell {
                class: class.to_owned(),
                tags,
                full_name: Some(id.clone()),
                ..Cell::link(&id, cx.with(&[(Param::Open, &id)]))
            },
            Cell::plain(zone.show(record.published), "quiet"),
            Cell::wrapped(clip(&record.key().unwrap_or_default()), "name narrow"),
            Cell::wrapped(clip(&record.in_line()), "name wide"),
            Cell::wrapped(clip(&properties.join(", ")), "name quiet narrow"),
            partition_cell(&record.part),
            Cell::measure(record.message.payload.as_ref().map(|own| own.len() as f64), size),
        ];
        cells.extend(has_several.then(|| Cell::plain(record.part.base().local_name(), "name")));
        cells.extend((can_choose && !has_several).then(|| letters::choice(cx, &id)));
        Row { key: format!("{} {id}", record.part), cells }
    };
    let texts = [
        ("id", "Id"),
        ("published", "Published"),
        ("key", "Key"),
        ("payload", "Payload"),
        ("properties", "Properties"),
    ];
    let part = asked.topics.first().map_or("Partition", part_title);
    let mut columns = keyed(&texts, &[("partition", part), ("size", "Size")], &[]);
    columns.extend(has_several.then(|| ListColumn::text("topic", "Topic")));
    columns.extend((can_choose && !has_several).then(|| ListColumn::action("Replay")));
    let empty = match &asked.query.extent {
        _ if asked.mode == Mode::Follow => "What is published from now on appears here.",
        _ if !matches!(&session.work, Some(Work::Search(search)) if search.is_over()) => {
            "None so far."
        }
        _ if !asked.query.filter.is_empty() => "No message matches.",
        Extent::Backlog(_) if has_all => "The subscription has acknowledged everything.",
        Extent::All if has_all && asked.topics.iter().all(|own| own.part_number().is_none()) => {
            "The topic keeps no message."
        }
        _ => "No message is kept there.",
    };
    Table { empty: empty.to_owned(), ..table(cx, "Messages", &columns, session.found.iter(), row) }
}
