//! Reads a schema's versions. Only the latest is safe to read: asked for any other, Pulsar reads
//! all, and erases them if one is lost. So those wait for an operator's click, and are then kept.

use super::{owner, schema, schema_call};
use crate::context::ScreenContext;
use crate::parts::{action, button, card, notice, notice_with};
use pulsarscope_client::transport::{Shared, lock};
use pulsarscope_client::{Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::{self, field, number};
use pulsarscope_messages::avro;
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::screen::{Acted, Block, ButtonStyle, Tone};
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::Mutex;

const TOPICS_KEPT: usize = 32;
const RISK: &str = "Reading the older versions is a risk: if the ledger of one is lost, Pulsar erases every version, the latest too.";

/// A schema's versions, the oldest first.
type History = Shared<Vec<Value>>;

/// By topic, with when each was read.
#[derive(Default)]
pub struct Histories(Mutex<VecDeque<(TopicName, u64, History)>>);

impl Histories {
    /// `None` too if it does not end in `latest`, as after an upload or a deletion.
    pub fn get(&self, topic: &TopicName, latest: &Value) -> Option<History> {
        let all = lock(&self.0);
        let (.., history) = all.iter().find(|(own, ..)| *own == topic.base())?;
        (history.last() == Some(latest)).then(|| history.clone())
    }

    pub fn read_at(&self, topic: &TopicName) -> Option<u64> {
        lock(&self.0).iter().find(|(own, ..)| own == topic).map(|(_, at, _)| *at)
    }

    fn keep(&self, topic: &TopicName, now: u64, history: History) {
        let mut all = lock(&self.0);
        all.retain(|(own, ..)| own != topic);
        all.push_front((topic.clone(), now, history));
        all.truncate(TOPICS_KEPT);
    }
}

/// It gives the bundle of `asked` an owner if it has none.
pub async fn latest(cx: &ScreenContext<'_>, asked: &TopicName) -> Result<Option<Value>, Error> {
    match cx.read(schema_call(routes::SCHEMA, asked)).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        reply => reply.map(Some),
    }
}

/// The risk, and the button that takes it.
pub fn offer(cx: &ScreenContext<'_>, topic: &TopicName, headline: &str) -> Block {
    match cx.denial(Some(topic.namespace().tenant())) {
        Some(why) => notice(Tone::Info, headline, format!("{RISK} You cannot read them: {why}.")),
        None => {
            let read =
                action("read-schemas", View::default().with(Param::Topic, &topic.to_string()));
            let button = button("Read older versions, at that risk", ButtonStyle::Plain, read);
            notice_with(Tone::Info, headline, RISK, vec![button])
        }
    }
}

pub async fn read_history(cx: &ScreenContext<'_>) -> Result<Acted, Error> {
    let topic = cx.topic()?;
    let asked = owner::of_schema(cx, &topic).await?.unwrap_or_else(|| topic.clone());
    let reply = cx.client().value(&Target::Service, &schema_call(routes::SCHEMAS, &asked)).await?;
    let mut history = field(&reply, "getSchemaResponses").as_array().cloned().unwrap_or_default();
    history.sort_by_key(|version| number(version, "version"));
    // Pulsar gives what it could read even when it erases them, and this may be the last copy.
    if !history.is_empty() && latest(cx, &asked).await == Ok(None) {
        let erased = notice(
            Tone::Danger,
            "Pulsar has erased the schema.",
            "One of its versions was lost. Copy the others now: they are shown only this once.",
        );
        let copy = |version: &Value| {
            let (number, kind) = (number(version, "version"), policy::text(version, "type"));
            card(
                &format!("Version {number}, {kind}"),
                vec![Block::Code(schema::definition(version))],
            )
        };
        let blocks = [erased].into_iter().chain(history.iter().map(copy)).collect();
        return Ok(Acted { blocks });
    }
    cx.screens.histories.keep(&topic, cx.now(), Shared::new(history));
    Ok(Acted::default())
}

/// What one version of the schema makes of a payload.
pub enum Decoder {
    Avro(Value),
    /// A type that is shown as it is.
    Plain,
    /// It is not the latest, and the history has not been read.
    Older,
    Missing(String),
}

impl Decoder {
    /// JSON, or why there is none.
    pub fn decode(&self, payload: &[u8]) -> Option<Result<String, String>> {
        match self {
            Self::Avro(schema) => Some(avro::decode(schema, payload).map_err(str::to_owned)),
            Self::Plain => None,
            Self::Older => {
                Some(Err("that is an older version, which has not been read".to_owned()))
            }
            Self::Missing(why) => Some(Err(why.clone())),
        }
    }

    fn of(version: &Value) -> Self {
        match serde_json::from_str(policy::text(version, "data")) {
            _ if policy::text(version, "type") != "AVRO" => Self::Plain,
            Ok(schema) => Self::Avro(schema),
            Err(_) => Self::Missing("its schema is not JSON".to_owned()),
        }
    }
}

/// `part` has just given an entry, so its bundle has an owner.
pub async fn decoder(cx: &ScreenContext<'_>, part: &TopicName, version: u64) -> Decoder {
    let gone = || Decoder::Missing(format!("Pulsar does not list version {version}"));
    let latest = match latest(cx, part).await {
        Ok(Some(latest)) => latest,
        Ok(None) => return gone(),
        Err(error) => return Decoder::Missing(error.to_string()),
    };
    let number_of = |own: &Value| field(own, "version").as_u64();
    match cx.screens.histories.get(part, &latest) {
        Some(history) => history
            .iter()
            .find(|own| number_of(own) == Some(version))
            .map_or_else(gone, Decoder::of),
        None if number_of(&latest) == Some(version) => Decoder::of(&latest),
        None if policy::text(&latest, "type") != "AVRO" => Decoder::Plain,
        None if number_of(&latest) > Some(version) => Decoder::Older,
        None => gone(),
    }
}
