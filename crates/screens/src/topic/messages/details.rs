//! One message in full, and where each subscription stands on it.

use super::form::Asked;
use super::sessions::{Opened, Session};
use super::{cursor_offers, failure, letters, tree};
use crate::context::ScreenContext;
use crate::parts::{card, group, heading, link, notice, region, sentence, text};
use crate::topic::part_title;
use crate::topic::payload::{self, Format};
use crate::topic::reading::BYTES_KEPT;
use pulsarscope_client::api::Api;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Error, ErrorKind, Target};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::decode;
use pulsarscope_core::internal::input::clipped;
use pulsarscope_core::internal::stats::is_internal_cursor;
use pulsarscope_core::internal::units::{plural, size};
use pulsarscope_engine::moments::parse_message_id;
use pulsarscope_messages::codec::Value;
use pulsarscope_messages::cursors::Standing;
use pulsarscope_messages::json;
use pulsarscope_messages::record::Record;
use pulsarscope_messages::search::{Extent, Id, Query, Search};
use pulsarscope_protocol::page::Param;
use pulsarscope_protocol::screen::{Block, Layout, LinkStyle, Tag, TextStyle, Tone, links};

const MOST_PROPERTIES: usize = 100;
const MOST_SUBSCRIPTIONS: usize = 50;

/// The first of an entry's, unless the id names another.
pub async fn fetch(
    cx: &ScreenContext<'_>,
    parts: &[TopicName],
    id: Id,
    query: Query,
) -> Result<Record, Error> {
    let mut search =
        Search::begin(cx.client(), parts, Query { extent: Extent::Only(vec![id]), ..query })
            .await?;
    let missing =
        || Error::new(ErrorKind::NotFound, format!("Pulsar gives no message with the id {id}"));
    search.next().await?.ok_or_else(missing)
}

/// At a cursor, the first message is open unless another is.
pub async fn of_open(
    cx: &ScreenContext<'_>,
    asked: &Asked,
    session: &mut Session,
    parts: &[TopicName],
) -> Option<Block> {
    lock(&cx.export).is_none().then_some(())?;
    let is_backlog =
        matches!(asked.query.extent, Extent::Backlog(_)) && asked.query.filter.is_empty();
    let id = parse_message_id(cx.text(Param::Open)).ok().or(session
        .found
        .front()
        .filter(|_| is_backlog)
        .map(Id::of))?;
    let is_it = |record: &&Record| id.covers(record.position, record.message.index);
    if session.opened.as_ref().map(|own| &own.record).filter(is_it).is_none() {
        let query = Query { protobuf: asked.query.protobuf.clone(), ..Query::default() };
        let record = match session.found.iter().filter(is_it).min_by_key(|own| own.message.index) {
            Some(listed) => listed.clone(),
            None => match fetch(cx, parts, id, query).await {
                Ok(record) => record,
                Err(error) => return Some(failure(cx, &error)),
            },
        };
        session.opened =
            Some(Opened { standings: (cx.now(), standings(cx, &record).await), record });
    }
    let opened = session.opened.as_ref()?;
    let is_earlier = |other: &Record| {
        other.part == opened.record.part && other.position < opened.record.position
    };
    Some(details(cx, opened, is_backlog && !session.found.iter().any(is_earlier)))
}

async fn standings(
    cx: &ScreenContext<'_>,
    record: &Record,
) -> Result<Vec<(String, Standing)>, Error> {
    if record.part.is_scalable() || !record.part.is_persistent() {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "Pulsar shows no cursors for this kind of topic",
        ));
    }
    let stats = Api(cx.client()).internal_stats(&Target::Service, &record.part).await?;
    let entry = record.later_chunks.last().copied().unwrap_or(record.position);
    let each = stats.cursors.iter().filter_map(|(name, cursor)| {
        Some((decode(name)?, Standing::of(cursor, entry, record.batch_size)))
    });
    Ok(each.filter(|(name, _)| !is_internal_cursor(name)).collect())
}

fn subscriptions(
    cx: &ScreenContext<'_>,
    Opened { record, standings: (at, standings) }: &Opened,
) -> Block {
    let line = |(name, standing): &(String, Standing)| {
        let (word, kind, remark) = match standing {
            Standing::Acknowledged => ("acknowledged", "good", ""),
            Standing::Waiting => ("waiting", "warning", "not delivered yet"),
            Standing::Outstanding => {
                ("waiting", "warning", "delivered or delayed, and not acknowledged")
            }
            Standing::NotKnown => {
                ("not known", "", "Pulsar does not show what is acknowledged within a batch")
            }
        };
        let state = group(
            Layout::Actions,
            vec![Block::Tag(Tag::new(word, kind)), text(remark, TextStyle::Caption)],
        );
        [link(name, links::subscription(&record.part, name), LinkStyle::Name), state]
    };
    let blocks = match standings {
        Err(error) => vec![text(
            format!("Where the subscriptions stand is not known. {}", sentence(&error.to_string())),
            TextStyle::Quiet,
        )],
        Ok(all) if all.is_empty() => vec![text("The topic has no subscription.", TextStyle::Quiet)],
        Ok(all) => {
            let more = (all.len() > MOST_SUBSCRIPTIONS).then(|| {
                format!(" Only the first of {} are shown.", plural(all.len(), "subscription"))
            });
            let caption = format!(
                "As of {}. What was skipped, has expired or is older than a subscription counts as acknowledged.{}",
                cx.zone().show(*at),
                more.unwrap_or_default()
            );
            vec![
                group(Layout::Facts, all.iter().take(MOST_SUBSCRIPTIONS).flat_map(line).collect()),
                text(caption, TextStyle::Caption),
            ]
        }
    };
    region(
        Layout::Stack,
        "Subscriptions",
        [vec![heading("Where the subscriptions stand")], blocks].concat(),
    )
}

fn facts(cx: &ScreenContext<'_>, record: &Record) -> Block {
    let (zone, message) = (cx.zone(), &record.message);
    let plain = |own: Option<String>| own.map(|own| text(own, TextStyle::Plain));
    let linked = |path: &str, own: &str| tree::leaf(cx, path, &json::quoted(own), own);
    let about = [
        (part_title(&record.part), plain(record.part.part_number().map(|index| index.to_string()))),
        ("Published", plain(Some(zone.show_exactly(record.published)))),
        ("Event time", plain(message.event_time.map(|time| zone.show_exactly(time)))),
        ("To deliver at", plain(record.deliver_at.map(|time| zone.show_exactly(time)))),
        ("Producer", Some(linked("producer", &record.producer))),
        ("Schema version", plain(record.schema_version.map(|version| version.to_string()))),
        (
            "Chunks",
            plain(
                (!record.later_chunks.is_empty())
                    .then(|| (record.later_chunks.len() + 1).to_string()),
            ),
        ),
        (
            if message.is_key_in_base64 { "Key, in base64" } else { "Key" },
            record.key().map(|key| linked("key", &key)),
        ),
    ];
    let about =
        about.into_iter().filter_map(|(name, value)| Some([text(name, TextStyle::Quiet), value?]));
    let properties = record.properties().take(MOST_PROPERTIES).map(|(name, value)| {
        [
            text(clipped(&name, 200), TextStyle::Quiet),
            linked(&json::field_path("properties", &name), &value),
        ]
    });
    group(Layout::Facts, about.chain(properties).flatten().collect())
}

fn value(cx: &ScreenContext<'_>, record: &Record) -> Vec<Block> {
    let (switcher, chosen) = cx.switcher(
        "Format",
        Param::As,
        &Format::ALL.map(|(_, key, label)| (key, label.to_owned())),
    );
    let format = Format::ALL.get(chosen).map_or(Format::Best, |(format, ..)| *format);
    let decoded =
        if let Value::Json(own) | Value::Text(own) = &record.value { Some(&**own) } else { None };
    // Under a mask, there are no bytes.
    let bytes =
        record.message.payload.as_deref().or(decoded.map(str::as_bytes)).unwrap_or_default();
    let tree = record
        .value
        .structure()
        .filter(|_| format == Format::Best)
        .and_then(|json| tree::of(cx, json));
    let cut =
        (tree.is_none() && bytes.len().max(decoded.map_or(0, str::len)) > BYTES_KEPT).then(|| {
            let words = format!(
                "Only the first {} are shown. An export as JSON Lines has all.",
                size(BYTES_KEPT as f64)
            );
            text(words, TextStyle::Caption)
        });
    let body = match (&record.value, tree) {
        (Value::Null, _) => return vec![text("Its value is null.", TextStyle::Quiet)],
        (Value::Withheld, _) => {
            return vec![text(
                "Its value is withheld, since it is masked for you.",
                TextStyle::Quiet,
            )];
        }
        (_, Some(tree)) => tree,
        _ => {
            let decoded = decoded.map(|own| clipped(own, BYTES_KEPT));
            Block::Code(payload::in_full(
                bytes.get(..BYTES_KEPT).unwrap_or(bytes),
                decoded.as_deref(),
                format,
            ))
        }
    };
    let problem = match &record.value {
        Value::Bytes(Some(why)) => {
            Some(notice(Tone::Warning, "It cannot be decoded.", sentence(why)))
        }
        _ => None,
    };
    problem.into_iter().chain([switcher, body]).chain(cut).collect()
}

fn details(cx: &ScreenContext<'_>, opened: &Opened, is_head: bool) -> Block {
    let (record, id) = (&opened.record, opened.record.id());
    let mut offers = letters::offers(cx, record);
    if record.part.is_persistent() {
        offers.extend(cursor_offers(cx, &record.part, record.position, is_head));
    }
    if record.part.is_persistent() && !record.part.is_scalable() {
        let like = [
            (Param::Topic, &*record.part.base().to_string()),
            (Param::Id, &id),
            (Param::Wake, cx.text(Param::Wake)),
        ];
        offers.push(link("Send one like it…", links::task("send", &like), LinkStyle::Button));
    }
    let halves = [vec![facts(cx, record), subscriptions(cx, opened)], value(cx, record)];
    let halves = group(Layout::Halves, halves.map(|own| group(Layout::Stack, own)).to_vec());
    card(&format!("Message {id}"), vec![halves, group(Layout::Actions, offers)])
}
