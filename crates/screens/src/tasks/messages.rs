//! Sending messages, and replaying dead letters. Their contents stay out of links.

use super::form::{Form, items, number_in, topic_in_sight};
use super::{Asked, filled};
use crate::topic::asleep;
use crate::topic::messages::original;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::text::{hex, indented_json};
use pulsarscope_engine::Request;
use pulsarscope_engine::messages::drafts::{Draft, Value};
use pulsarscope_engine::moments::{parse_delay, parse_message_id, parse_time};
use pulsarscope_engine::request::Replay;
use pulsarscope_messages::avro::unhex;
use pulsarscope_messages::codec;
use pulsarscope_messages::expression::Expression;
use pulsarscope_messages::filter::Criteria;
use pulsarscope_messages::record::Record;
use pulsarscope_messages::schemas::Schemas;
use pulsarscope_protocol::page::Param;
use std::collections::BTreeMap;

const DAY_MS: u64 = 86_400_000;

fn as_typed(typed: &str) -> Result<String, String> {
    Ok(typed.to_owned())
}

/// Those of a topic that may be read. Otherwise the form says why not.
async fn readable(
    form: &mut Form<'_>,
    topic: &TopicName,
) -> Result<Option<Vec<TopicName>>, pulsarscope_client::Error> {
    let parts = form.cx.parts(&topic.base()).await?;
    let notice = asleep(form.cx, &parts, "Its schema and messages");
    let names = notice.is_none().then(|| parts.into_iter().map(|part| part.name).collect());
    form.blocks.extend(notice);
    Ok(names)
}

/// What an editor starts from.
fn editable(record: &Record) -> String {
    match &record.value {
        codec::Value::Json(own) => indented_json(own).unwrap_or(own.to_string()),
        codec::Value::Text(own) => own.to_string(),
        codec::Value::Bytes(_) => {
            format!("0x{}", hex(record.message.payload.as_deref().unwrap_or_default()))
        }
        codec::Value::Null | codec::Value::Withheld => String::new(),
    }
}

fn properties(typed: &str) -> Result<BTreeMap<String, String>, String> {
    let pair = |line: &String| {
        line.split_once('=').map(|(name, own)| (name.trim().to_owned(), own.trim().to_owned()))
    };
    items(typed, '\n')
        .iter()
        .map(|line| pair(line).ok_or(format!("`{line}` lacks its =value")))
        .collect()
}

fn bytes(typed: &str) -> Result<Value, String> {
    let digits: String = typed.trim_start_matches("0x").split_whitespace().collect();
    Ok(Value::Base64(STANDARD.encode(unhex(&digits).ok_or("give pairs of hexadecimal digits")?)))
}

pub async fn send(form: &mut Form<'_>) -> Asked {
    let (cx, topic) = (form.cx, form.whole_topic());
    filled!(topic);
    let parts = readable(form, &topic).await?;
    filled!(parts);
    let like = match parse_message_id(cx.text(Param::Id)) {
        Ok(id) => Some(original(cx, &parts, id).await?),
        Err(_) => None,
    };
    let start = match (&like, parts.first().filter(|_| !topic.is_scalable())) {
        (Some(record), _) => editable(record),
        (_, Some(part)) => {
            // The day's beginning, so that the example does not change while it is looked at.
            let example = Schemas::read(cx.client(), part)
                .await?
                .latest
                .codec
                .example(cx.now() / DAY_MS * DAY_MS);
            indented_json(&example).unwrap_or(example)
        }
        _ => String::new(),
    };
    let mut kinds = ["one message", "one on each line", "bytes", "null"];
    if like.as_ref().is_some_and(|own| matches!(own.value, codec::Value::Bytes(_))) {
        kinds.swap(0, 2);
    }
    let kind = form.ask("as", "What to send").one(&kinds);
    let value = match kind {
        Some("null") => Some(String::new()),
        _ => {
            let start = if kind == Some("one on each line") {
                start.lines().map(str::trim).collect()
            } else {
                start
            };
            form.ask("value", "Value").start(&start).lines().private().required(as_typed)
        }
    };
    let like_key = like.as_ref().and_then(|own| Some(own.key()?.into_owned()));
    let key = form
        .ask("key", "Key")
        .start(like_key.as_deref().unwrap_or_default())
        .private()
        .optional(as_typed);
    let listed =
        like.iter().flat_map(|own| own.properties()).map(|(name, own)| format!("{name}={own}"));
    let listed = Vec::from_iter(listed).join("\n");
    let properties = form
        .ask("properties", "Properties")
        .example("name=value, one on each line")
        .start(&listed)
        .lines()
        .private()
        .optional(properties);
    let event_time = form
        .ask("event-time", "Event time")
        .example("none")
        .time()
        .optional(|typed| parse_time(typed, cx.now()));
    let delay_ms = form.ask("delay", "Delay").example("none, or such as 30s").optional(parse_delay);
    let partition = match parts.last().and_then(TopicName::partition_index) {
        Some(last) => form
            .ask("partition", "Partition")
            .example("by the key")
            .optional(|typed| number_in(typed, 0..=last)),
        None => Some(None),
    };
    filled!(kind, value, key, properties, event_time, delay_ms, partition);
    let is_key_in_base64 = key == like_key && like.is_some_and(|own| own.message.is_key_in_base64);
    let draft = Draft {
        key,
        is_key_in_base64,
        value: Value::Null,
        properties: properties.unwrap_or_default(),
        event_time,
        delay_ms,
        partition,
    };
    let drafts = match kind {
        "null" => Ok(vec![draft]),
        "bytes" => bytes(&value).map(|value| vec![Draft { value, ..draft }]),
        "one on each line" => draft.for_each_line(&value, false),
        _ => Ok(vec![Draft { value: Value::Text(value), ..draft }]),
    };
    Ok(drafts
        .map_err(|why| form.blame("value", &why))
        .ok()
        .map(|drafts| Request::SendMessages { topic, drafts }))
}

pub async fn replay(form: &mut Form<'_>) -> Asked {
    let (cx, topic) = (form.cx, form.topic());
    filled!(topic);
    let parts = readable(form, &topic).await?;
    filled!(parts);
    let parse_ids = |typed: &str| {
        typed.split([',', ' ']).filter(|own| !own.is_empty()).map(parse_message_id).collect()
    };
    let ids: Option<Option<Vec<_>>> =
        form.ask("ids", "Only these ids").example("all").optional(parse_ids);
    let ids = ids.map(Option::unwrap_or_default);
    let edit = match ids.as_deref() {
        Some([id]) if form.ask("edit", "Edit its value").flag() => {
            let start = editable(&*original(cx, &parts, *id).await?);
            form.ask("value", "Value").start(&start).lines().private().required(as_typed).map(Some)
        }
        _ => Some(None),
    };
    let text = form.ask("text", "Text").optional(as_typed);
    let key = form.ask("key", "Key").optional(as_typed);
    let checked = |typed: &str| {
        Expression::parse(typed).map(|_| typed.to_owned()).map_err(|own| own.to_string())
    };
    let expression =
        form.ask("where", "Where").example("value.customer.id == 42").optional(checked);
    let since = form
        .ask("from", "From")
        .example("the oldest")
        .time()
        .optional(|typed| parse_time(typed, cx.now()));
    let until =
        form.ask("to", "Until").example("now").time().optional(|typed| parse_time(typed, cx.now()));
    let into = form
        .ask("into", "Into")
        .example("where each came from")
        .optional(|typed| topic_in_sight(cx, typed));
    filled!(ids, edit, text, key, expression, since, until, into);
    Ok(Some(Request::Replay(Replay {
        topic,
        criteria: Criteria { text, key, expression, since, until },
        ids,
        into,
        edit,
    })))
}
