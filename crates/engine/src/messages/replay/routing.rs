//! Where each letter goes, and what is sent for it.

use super::{Destination, MOST_DESTINATIONS};
use crate::messages::drafts::{Draft, Value};
use crate::request::Replay;
use crate::{Context, PlanError};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::dead_letters::{REAL_TOPIC, RETRY_COUNT, possible_origins};
use pulsarscope_messages::codec::Codec;
use pulsarscope_messages::producer::Outgoing;
use pulsarscope_messages::record::Record;
use pulsarscope_messages::schemas::Schemas;
use pulsarscope_messages::stored::Message;
use std::collections::{BTreeMap, BTreeSet};

pub struct Routing {
    /// The topic that the name of the letters' own points to.
    pub by_name: Option<TopicName>,
    /// A run sends only to those that its plan has named.
    pub destinations: BTreeMap<TopicName, Destination>,
    /// With why each cannot be one.
    unusable: BTreeMap<TopicName, String>,
    replay: Replay,
    schemas: Schemas,
}

/// The partition and what to send there, or why the letter is left.
pub type Routed = Result<(TopicName, Outgoing), String>;

/// Only if just one reading of the name is a topic.
pub async fn origin_by_name(
    cx: &Context<'_>,
    letters: &TopicName,
) -> Result<Option<TopicName>, Error> {
    let mut existing = BTreeSet::new();
    for origin in possible_origins(letters) {
        match cx.find(&origin.topic).await {
            Ok(_) => existing.extend([origin.topic]),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidInput) => {
            }
            Err(error) => return Err(error),
        }
    }
    Ok(existing.pop_first().filter(|_| existing.is_empty()))
}

impl Routing {
    pub fn new(replay: &Replay, schemas: Schemas, by_name: Option<TopicName>) -> Self {
        let (destinations, unusable) = Default::default();
        Self { by_name, destinations, unusable, replay: replay.clone(), schemas }
    }

    /// Whoever can send to the letters' topic can write any origin, so it must stay in the tenant.
    fn goal(&self, letter: &Record) -> Result<TopicName, String> {
        if let Some(into) = &self.replay.into {
            return Ok(into.clone());
        }
        let own = &self.replay.topic;
        let stated = letter.properties().find(|(name, _)| name == REAL_TOPIC);
        let origin = stated.and_then(|(_, name)| name.parse().ok()).or(self.by_name.clone());
        match origin.filter(|origin: &TopicName| origin.base() != own.base()) {
            None => {
                Err("nothing says which topic it came from; name the one to replay into".to_owned())
            }
            Some(origin) if origin.namespace().tenant() != own.namespace().tenant() => {
                Err(format!(
                    "it came from another tenant's {}; name that to replay into it",
                    origin.base()
                ))
            }
            Some(origin) => Ok(origin),
        }
    }

    /// Looks the letter's destination up, if that is new.
    pub async fn learn(&mut self, cx: &Context<'_>, letter: &Record) -> Result<(), PlanError> {
        let Ok(topic) = self.goal(letter).map(|own| own.base()) else { return Ok(()) };
        let is_known = self.destinations.contains_key(&topic) || self.unusable.contains_key(&topic);
        if is_known || self.destinations.len() + self.unusable.len() >= MOST_DESTINATIONS {
            return Ok(());
        }
        match Destination::find(cx, &topic).await {
            Ok(destination) => drop(self.destinations.insert(topic, destination)),
            Err(PlanError::Other(error))
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Refused) =>
            {
                self.unusable.insert(topic, error.to_string());
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub async fn route(&self, letter: &Record) -> Result<Routed, Error> {
        let (goal, destination) = match self.destination(letter) {
            Ok(found) => found,
            Err(why) => return Ok(Err(why)),
        };
        let mut message = letter.message.clone();
        message.properties.retain(|own| own.key != RETRY_COUNT);
        let content = match &self.replay.edit {
            Some(value) => edited(message, value, destination),
            None => self.version_for(letter, destination).await?.map(|version| (message, version)),
        };
        Ok(content.and_then(|(message, schema_version)| {
            let part = destination.part_for(&message, goal.partition_index())?;
            Ok((part, Outgoing { message, schema_version, delay_ms: None }))
        }))
    }

    fn destination(&self, letter: &Record) -> Result<(TopicName, &Destination), String> {
        if !letter.is_intact {
            return Err("it is encrypted, damaged or too large".to_owned());
        }
        let goal = self.goal(letter)?;
        let unseen =
            || format!("it is for {}, which the plan did not name; replay again", goal.base());
        match self.destinations.get(&goal.base()) {
            Some(destination) => Ok((goal, destination)),
            None => Err(self.unusable.get(&goal.base()).cloned().unwrap_or_else(unseen)),
        }
    }

    /// Each topic numbers the versions of its schema by itself.
    async fn version_for(
        &self,
        letter: &Record,
        to: &Destination,
    ) -> Result<Result<Option<u64>, String>, Error> {
        let Some(number) = letter.schema_version else { return Ok(Ok(None)) };
        let version = self.schemas.version(number).await?;
        if let Codec::Unusable(why) = &version.codec
            && version.schema.is_none()
        {
            return Ok(Err(why.clone()));
        }
        Ok(match to.schemas.number_of(&version).await? {
            None if to.schemas.latest.schema.is_some() || !version.codec.is_textual() => {
                Err(format!(
                    "{} has no schema that equals version {number} of theirs; upload that first",
                    to.topic
                ))
            }
            translated => Ok(translated),
        })
    }
}

fn edited(
    letter: Message,
    value: &str,
    to: &Destination,
) -> Result<(Message, Option<u64>), String> {
    let (latest, draft) =
        (&to.schemas.latest, Draft { value: Value::Text(value.to_owned()), ..Draft::default() });
    let Message { key, payload, .. } = draft.encoded(&latest.codec)?;
    let is_key_in_base64 = key.is_some() || letter.is_key_in_base64;
    Ok((
        Message { key: key.or(letter.key.clone()), is_key_in_base64, payload, ..letter },
        latest.number,
    ))
}
