//! What is left where the binary port cannot be reached: a few entries, by the admin API.

use super::form::{Asked, Mode};
use super::{cursor_offers, from_id, read_again};
use crate::columns::keyed;
use crate::context::ScreenContext;
use crate::list_view::ListView;
use crate::parts::{card, facts, group, link, notice, notice_with, sentence, text};
use crate::topic::payload::{self, Format};
use crate::topic::reading::{self, BYTES_KEPT, ENTRIES, Item, Start};
use crate::topic::{holder, partition_cell, versions};
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::size;
use pulsarscope_messages::Caveat;
use pulsarscope_messages::search::Extent;
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Cell, Layout, LinkStyle, Row, Tag, TextStyle, Tone};
use pulsarscope_service::ranking::Ranking;
use pulsarscope_survey::Partition;

const PREVIEW_CHARS: usize = 240;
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

/// `None` if the admin API cannot answer the question.
fn start(asked: &Asked) -> Option<Start> {
    let (query, criteria) = (&asked.query, &asked.query.filter.criteria);
    let is_plain =
        criteria.key.is_none() && criteria.expression.is_none() && criteria.until.is_none();
    let is_one_topic = matches!(asked.topics.as_slice(), [only] if !only.is_scalable());
    (asked.mode == Mode::List && is_plain && is_one_topic && query.protobuf.is_none())
        .then_some(())?;
    Some(match (&query.extent, criteria.since) {
        (Extent::From(at), _) => Start::From(*at),
        (Extent::Before(at), _) => Start::Before(*at),
        (Extent::Backlog(name), _) => Start::Cursor(name.clone()),
        (_, Some(time)) => Start::Time(time),
        _ if query.is_newest_first => Start::Before(Position::LATEST),
        _ => Start::From(Position::EARLIEST),
    })
}

pub async fn instead(
    cx: &ScreenContext<'_>,
    opened: &str,
    asked: &Asked,
    parts: &[Partition],
    failure: &Error,
) -> Result<Vec<Block>, Error> {
    let (topic, is_export) = (cx.topic()?, lock(&cx.export).is_some());
    let cost = format!(
        "{} Without it, only {ENTRIES} entries are read at a time, by the admin API: a text is looked for in just those, and there is no key, expression, count, following or sending. The setting service-url names the port's address.",
        sentence(&failure.to_string())
    );
    let mut blocks = vec![notice_with(
        Tone::Warning,
        "Pulsar's binary port cannot be used.",
        cost,
        vec![read_again(cx, "Try the port again")],
    )];
    let Some(start) = start(asked) else {
        return if is_export { Err(failure.clone()) } else { Ok(blocks) };
    };
    let read = async {
        match start {
            Start::From(at) | Start::Before(at) if cx.text(Param::From) == "id" => {
                reading::read(cx, std::slice::from_ref(holder(cx, parts, at).await?), &start).await
            }
            _ => reading::read(cx, parts, &start).await,
        }
    };
    let what = cx.view.only(|name| WHAT.contains(&name)).suffix();
    let key = format!("{opened} {} {:?} {what}", parts.len(), cx.screens.histories.read_at(&topic));
    let reading = match cx.screens.readings.get(cx, &key, read).await {
        Ok(reading) => reading,
        Err(error) if is_export => return Err(error),
        Err(error) => return Ok([blocks, vec![super::failure(cx, &error)]].concat()),
    };
    let mut items: Vec<&Item> = reading.items.iter().collect();
    if matches!(start, Start::Before(_)) {
        items.reverse();
    }
    blocks.extend(reading.notices.iter().cloned().chain([Block::Result]));
    blocks.extend(reading.needs_history.then(|| {
        versions::offer(cx, &topic, "Messages of an older schema version show as raw bytes.")
    }));
    if !(items.is_empty() && reading.cut_short) {
        blocks.extend(listing(cx, &items, &start));
    } else if is_export {
        let why = "a read of this topic's messages has failed; its Messages tab says why";
        return Err(Error::new(ErrorKind::Refused, why));
    }
    Ok(blocks)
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
        .filtered_elsewhere(format!(
            "Nothing matches in the {} messages that were read.",
            items.len()
        ))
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
            .chain([group(Layout::Actions, cursor_offers(cx, &item.part, item.position, is_head))])
            .collect(),
    );
    card(&format!("Message {}", item.id()), vec![group(Layout::Halves, vec![about, body])])
}
