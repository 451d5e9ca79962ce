//! Browsing a topic's messages.

use super::payload::{self, Format};
use super::reading::{self, BYTES_KEPT, Item, Start};
use super::{all_awake, awake, holder, partition_cell, versions};
use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{self, card, facts, group, link, notice, notice_with, region, sentence, text};
use crate::scans::opened_at;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::text::shell_word;
use pulsarscope_core::internal::units::size;
use pulsarscope_engine::moments::{parse_id, parse_time};
use pulsarscope_messages::Caveat;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{
    Block, Cell, Field, Input, Layout, LinkStyle, Refresh, Row, Screen, Tag, TextStyle, Tone, links,
};
use pulsarscope_service::ranking::Ranking;
use pulsarscope_survey::Partition;

const PREVIEW_CHARS: usize = 240;
const NAMES_OFFERED: usize = 6;
/// The parameters that say what is read.
const WHAT: [Param<'static>; 8] = [
    Param::Topic,
    Param::From,
    Param::At,
    Param::Cursor,
    Param::Partition,
    Param::Run,
    Param::Older,
    Param::Retry,
];
const LOSSY: &str = "Outside a batch, keys and properties may be incomplete: Pulsar drops characters beyond Latin-1, such as Chinese or emoji.";

pub async fn screen(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    let topic = cx.topic()?;
    if !topic.is_persistent() {
        return Ok(parts::screen(
            Refresh::Never,
            vec![notice(Tone::Info, "", "A non-persistent topic keeps no messages.")],
        ));
    }
    let demand = Demand {
        messages: true,
        ..Demand::new(Role::Viewer, Scope::Tenant(topic.namespace().tenant()))
    };
    let mut parts = cx.parts(&topic).await?;
    if let (Err(_), Err(why)) = (
        cx.guard.require(demand, &format!("read messages of {topic}")),
        cx.guard.rights.check(demand),
    ) {
        let line = format!(
            "pulsar-admin topics examine-messages {}",
            shell_word(&parts.first().map_or(&topic, |part| &part.name).to_string())
        );
        return Ok(parts::screen(
            Refresh::Never,
            vec![parts::barred(&why), Block::Command { line, note: None }],
        ));
    }
    let (form, start) = choice(cx, &mut parts);
    let by_id = cx.text(Param::From) == "id";
    let (parts, notices) = if by_id { all_awake } else { awake }(cx, parts, "Its messages")?;
    let (mut blocks, opened) = ([vec![form], notices].concat(), opened_at(cx));
    if let Some(start) = start.filter(|_| !parts.is_empty()) {
        let read = async {
            match start {
                Start::From(at) | Start::Before(at) if by_id => {
                    reading::read(cx, std::slice::from_ref(holder(cx, &parts, at).await?), &start)
                        .await
                }
                _ => reading::read(cx, &parts, &start).await,
            }
        };
        let key = format!(
            "{opened} {} {:?} {}",
            parts.len(),
            cx.screens.histories.read_at(&topic),
            cx.view.only(|name| WHAT.contains(&name)).suffix()
        );
        match cx.screens.readings.get(cx, &key, read).await {
            Ok(reading) => {
                let mut items: Vec<&Item> = reading.items.iter().collect();
                if matches!(start, Start::Before(_)) {
                    items.reverse();
                }
                blocks.extend(reading.notices.iter().cloned().chain([Block::Result]));
                blocks.extend(reading.needs_history.then(|| {
                    let headline = "Messages of an older schema version show as raw bytes.";
                    versions::offer(cx, &topic, headline)
                }));
                if !(items.is_empty() && reading.cut_short) {
                    blocks.extend(listing(cx, &items, &start));
                } else if lock(&cx.export).is_some() {
                    let why =
                        "a read of this topic's messages has failed; its Messages tab says why";
                    return Err(Error::new(ErrorKind::Refused, why));
                }
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                blocks.push(notice(Tone::Danger, "", sentence(&error.to_string())))
            }
            Err(error) if lock(&cx.export).is_some() => return Err(error),
            Err(error) => blocks.push(notice_with(
                Tone::Danger,
                "The messages could not be read.",
                sentence(&error.to_string()),
                vec![read_again(cx, "Try again")],
            )),
        }
    }
    Ok(Screen { blocks, refresh: Refresh::Never, memory: format!("opened={opened}") })
}

/// Where to begin; `None` until that is said. `parts` is left with the partition that is named.
fn choice(cx: &ScreenContext<'_>, parts: &mut Vec<Partition>) -> (Block, Option<Start>) {
    let ends = [
        ("", "Newest"),
        ("earliest", "Oldest"),
        ("cursor", "At a cursor"),
        ("id", "From an id"),
        ("time", "From a time"),
    ];
    let way = |(key, label): (&str, &str)| Block::Link {
        text: label.to_owned(),
        href: cx.with(&[
            (Param::From, key),
            (Param::At, ""),
            (Param::Older, ""),
            (Param::Open, ""),
            (Param::Offset, ""),
        ]),
        style: LinkStyle::Plain,
        current: key == cx.text(Param::From),
    };
    let mut blocks = vec![parts::navigation(Layout::Segments, "Begin", ends.map(way).to_vec())];
    let mut ask = |parameter: Param<'_>,
                   label: &str,
                   example: &str,
                   words: Vec<String>,
                   problem: Option<&String>| {
        let problem = problem
            .filter(|_| !cx.text(parameter).is_empty())
            .map(|problem| text(sentence(problem), TextStyle::Plain));
        blocks.push(Block::Field(Field {
            parameter: parameter.name(),
            label: label.to_owned(),
            example: example.to_owned(),
            words,
            input: if cx.text(Param::From) == "time" && parameter == Param::At {
                Input::Time
            } else {
                Input::Text
            },
            problem: problem.into_iter().collect(),
            ..Field::default()
        }));
    };
    let at = cx.text(Param::At).trim();
    let mut start = match cx.text(Param::From) {
        "earliest" => Ok(Start::From(Position::EARLIEST)),
        "id" => {
            parse_id(at).map(if cx.view.flag(Param::Older) { Start::Before } else { Start::From })
        }
        "time" => parse_time(at, cx.now()).map(Start::Time),
        "cursor" => cx
            .view
            .get(Param::Cursor)
            .filter(|name| !name.is_empty())
            .map(|name| Start::Cursor(name.to_owned()))
            .ok_or_else(String::new),
        _ => Ok(Start::Before(Position::LATEST)),
    };
    let known = parts
        .iter()
        .find_map(|part| part.figures.as_ref())
        .into_iter()
        .flat_map(|topic| &topic.subscriptions);
    match cx.text(Param::From) {
        "id" => ask(Param::At, "Message id", "1204:17", Vec::new(), start.as_ref().err()),
        "time" => {
            ask(Param::At, "Time", "15m ago, or 2026-01-05 08:00", Vec::new(), start.as_ref().err())
        }
        "cursor" => ask(
            Param::Cursor,
            "Subscription",
            "",
            known.take(NAMES_OFFERED).map(|own| own.name.to_string()).collect(),
            None,
        ),
        _ => {}
    }
    if parts.len() > 1 && cx.text(Param::From) != "id" {
        let (only, last) = (cx.text(Param::Partition).trim(), parts.last());
        let last = last.and_then(|part| part.name.partition_index()).unwrap_or(0);
        parts.retain(|part| only.is_empty() || part.name.partition_index() == only.parse().ok());
        let problem = parts
            .is_empty()
            .then(|| format!("give the number of a partition that exists, from 0 to {last}"));
        ask(Param::Partition, "Only partition", "all", Vec::new(), problem.as_ref());
        start = problem.map_or(start, Err);
    }
    if cx.text(Param::From) == "time" {
        blocks.push(text(cx.zone().hint(cx.now()), TextStyle::ZoneHint));
    }
    (region(Layout::BrowseCard, "What to read", blocks), start.ok())
}

fn read_again(cx: &ScreenContext<'_>, label: &str) -> Block {
    link(
        label,
        cx.with(&[(Param::Run, &cx.now().to_string()), (Param::Open, "")]),
        LinkStyle::Button,
    )
}

/// What is shown in place of a payload. Asking for a format gives its bytes, if there are any.
fn stand_in(item: &Item, format: Format) -> Option<String> {
    let caveat = item.entry.caveat?;
    let is_wanted = format == Format::Best || caveat == Caveat::Unread;
    caveat.label(item.entry.batch_size).filter(|_| is_wanted)
}

fn tag(item: &Item) -> Option<Tag> {
    let word = match item.entry.caveat {
        Some(Caveat::Encrypted) => "encrypted",
        Some(Caveat::Chunk { .. }) => "chunk",
        Some(Caveat::Marker) => "marker",
        Some(Caveat::Unread) => "not read",
        Some(Caveat::DamagedBatch(_)) => "raw",
        None if item.entry.aborted => "aborted",
        None if matches!(item.decoded, Some(Err(_))) => "raw",
        None => return None,
    };
    Some(Tag::new(word, "warning"))
}

/// What was dropped leaves no trace, so every such message is under suspicion.
fn lossy_warning(cx: &ScreenContext<'_>, items: &[&Item]) -> Option<Block> {
    let seeks_lost = cx.text(Param::Filter).contains(|c| c > '\u{ff}');
    items.iter().any(|item| item.entry.lossy).then(|| match seeks_lost {
        true => notice(Tone::Warning, "This filter can miss messages.", LOSSY),
        false => text(LOSSY, TextStyle::Hint),
    })
}

fn decoded(item: &Item) -> Option<&str> {
    item.decoded.as_ref()?.as_deref().ok()
}

/// The key, the payload and the properties.
fn contents(item: &Item, format: Format) -> [String; 3] {
    let message = &item.message;
    let properties: Vec<String> =
        message.properties.iter().map(|(name, value)| format!("{name}={value}")).collect();
    [
        message.key.as_ref().map(|key| payload::in_line(key, None, format)).unwrap_or_default(),
        match (stand_in(item, format), &message.payload) {
            (Some(words), _) => words,
            (None, Some(bytes)) => payload::in_line(bytes, decoded(item), format),
            (None, None) => "null".to_owned(),
        },
        properties.join(", "),
    ]
}

fn listing(cx: &ScreenContext<'_>, items: &[&Item], start: &Start) -> Vec<Block> {
    let (switcher, chosen) = cx.switcher(
        "Format",
        Param::As,
        &Format::ALL.map(|(_, key, label)| (key, label.to_owned())),
    );
    let format = Format::ALL.get(chosen).map_or(Format::Best, |(format, ..)| *format);
    let (query, most) =
        (cx.list_query(), if lock(&cx.export).is_some() { usize::MAX } else { PREVIEW_CHARS });
    let mut ranking = Ranking::new(&query, false);
    items
        .iter()
        .filter(|item| {
            query.words.is_empty()
                || query.matches(&format!("{} {}", item.id(), contents(item, format).join(" ")))
        })
        .for_each(|item| ranking.offer(|_| None, *item));
    let zone = cx.zone();
    let row = |item: &Item| {
        let (id, [key, payload, properties]) = (
            item.id(),
            contents(item, format).map(|words| words.chars().take(most).collect::<String>()),
        );
        let class = if id == cx.text(Param::Open) { "name selected" } else { "name" };
        let was_read = item.entry.caveat != Some(Caveat::Unread);
        let cells = vec![
            Cell {
                class: class.to_owned(),
                tags: tag(item).into_iter().collect(),
                ..Cell::link(&id, cx.with(&[(Param::Open, &id)]))
            },
            Cell::plain(
                item.entry
                    .published
                    .as_deref()
                    .map(|time| zone.show_written(time))
                    .unwrap_or_default(),
                "quiet",
            ),
            Cell::wrapped(key, "name narrow"),
            Cell::wrapped(payload, "name wide"),
            Cell::wrapped(properties, "name quiet narrow"),
            partition_cell(&item.part),
            Cell::measure(was_read.then_some(item.size as f64), size),
        ];
        Row { key: id, cells }
    };
    let empty = match start {
        Start::Cursor(_) => "The subscription has acknowledged everything.",
        Start::Before(Position::LATEST) | Start::From(Position::EARLIEST) => {
            "The topic keeps no message."
        }
        _ => "No message is kept there.",
    };
    let again = read_again(cx, "Read again");
    let list_view = ListView::new(
        "Messages",
        keyed(
            &[
                ("id", "Id"),
                ("published", "Published"),
                ("key", "Key"),
                ("payload", "Payload"),
                ("properties", "Properties"),
            ],
            &[("partition", "Partition"), ("size", "Size")],
            &[],
        ),
        empty,
    );
    let list = list_view
        .tools(vec![switcher], steps(cx, items).into_iter().chain([again]).collect())
        .of_page(cx, ranking.finish().map(row));
    let at_cursor = items
        .first()
        .filter(|_| matches!(start, Start::Cursor(_)) && cx.text(Param::Open).is_empty());
    let opened = items.iter().find(|item| item.id() == cx.text(Param::Open)).or(at_cursor);
    let card = opened.map(|item| {
        let is_head =
            !items.iter().any(|own| own.part == item.part && own.position < item.position);
        details(cx, item, format, is_head)
    });
    [card, lossy_warning(cx, items), Some(list)].into_iter().flatten().collect()
}

fn from_id(cx: &ScreenContext<'_>, position: Position, older: bool) -> String {
    cx.with(&[
        (Param::From, "id"),
        (Param::At, &position.to_string()),
        (Param::Older, if older { "true" } else { "" }),
        (Param::Open, ""),
        (Param::Offset, ""),
    ])
}

/// The way on and back, within one partition.
fn steps(cx: &ScreenContext<'_>, items: &[&Item]) -> Vec<Block> {
    let positions = || items.iter().map(|item| item.position);
    match positions().min().zip(positions().max()) {
        Some((first, last))
            if items.windows(2).all(|pair| matches!(pair, [a, b] if a.part == b.part)) =>
        {
            vec![
                link("Older", from_id(cx, first, true), LinkStyle::Button),
                link("Newer", from_id(cx, last, false), LinkStyle::Button),
            ]
        }
        _ => Vec::new(),
    }
}

/// `is_head` if no entry of its partition is listed before it.
fn details(cx: &ScreenContext<'_>, item: &Item, format: Format, is_head: bool) -> Block {
    let zone = cx.zone();
    let exactly = |time: &Option<String>| Some(zone.show_written_exactly(time.as_ref()?));
    let (entry, message) = (&item.entry, &item.message);
    let about = [
        ("Partition", item.part.partition_index().map(|index| index.to_string())),
        ("Published", exactly(&entry.published)),
        (
            "Event time",
            message
                .event_time_ms
                .map(|time| zone.show_exactly(time))
                .or(exactly(&entry.event_time)),
        ),
        ("To deliver at", exactly(&entry.deliver_at)),
        ("Producer", entry.producer.clone()),
        ("Schema version", entry.schema_version.map(|version| version.to_string())),
        ("Key", message.key.as_ref().map(|key| payload::in_line(key, None, format))),
    ];
    let about = about.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let properties = message
        .properties
        .iter()
        .map(|(name, value)| (name.as_str(), payload::in_line(value.as_bytes(), None, format)));
    let remarks = [
        entry.caveat.as_ref().map(|caveat| format!("This is {caveat}.")),
        entry.aborted.then(|| "Its transaction was aborted, so no consumer gets it.".to_owned()),
        entry
            .lossy
            .then(|| "Its key and properties may lack characters beyond Latin-1.".to_owned()),
        item.decoded
            .as_ref()
            .and_then(|decoded| decoded.as_ref().err())
            .map(|why| format!("It cannot be decoded by its schema: {why}.")),
        (item.size > BYTES_KEPT).then(|| {
            format!(
                "Only the first {} of {} are shown.",
                size(BYTES_KEPT as f64),
                size(item.size as f64)
            )
        }),
    ];
    let body = match (stand_in(item, format), &message.payload) {
        (Some(words), _) => text(format!("{words}."), TextStyle::Quiet),
        (None, Some(bytes)) => Block::Code(payload::in_full(bytes, decoded(item), format)),
        (None, None) => text("Its value is null.", TextStyle::Quiet),
    };
    let about = group(
        Layout::Stack,
        [facts(about.chain(properties).collect())]
            .into_iter()
            .chain(remarks.into_iter().flatten().map(|remark| notice(Tone::Info, "", remark)))
            .chain([group(Layout::Actions, offers(cx, &item.part, item.position, is_head))])
            .collect(),
    );
    card(&format!("Message {}", item.id()), vec![group(Layout::Halves, vec![about, body])])
}

fn offers(
    cx: &ScreenContext<'_>,
    part: &TopicName,
    position: Position,
    is_head: bool,
) -> Vec<Block> {
    let task = |name, topic: &TopicName, parameter| {
        let of =
            [(Param::Topic, &*topic.to_string()), (Param::Subscription, cx.text(Param::Cursor))];
        let more = [(parameter, &*position.to_string()), (Param::Wake, cx.text(Param::Wake))];
        links::task(name, &[of, more].concat())
    };
    // Pulsar skips only from the cursor on.
    let skip = (cx.text(Param::From) == "cursor").then(|| {
        link(
            if is_head { "Skip…" } else { "Skip up to here…" },
            task("skip", part, Param::Through),
            LinkStyle::Button,
        )
    });
    let reset = link(
        "Reset a cursor to here…",
        task("reset", &part.base(), Param::Field("to")),
        LinkStyle::Button,
    );
    skip.into_iter()
        .chain([reset, link("Read on from here", from_id(cx, position, false), LinkStyle::Button)])
        .collect()
}
