//! The versions of a topic's schema.
//!
//! Asked for any but the latest, a broker reads them all, and erases them if one is lost. So an
//! older one is asked for only where the broker has just listed a ledger for every version.

use crate::codec::Codec;
use crate::connection::{Connection, refusal};
use crate::wire::{self, Command, code};
use futures_util::lock::Mutex;
use pulsarscope_client::api::Api;
use pulsarscope_client::{Client, Error, Target};
use pulsarscope_core::TopicName;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A producer can put any number into a message.
const MOST_VERSIONS: usize = 1000;

#[derive(Debug)]
pub struct Version {
    /// `None` for a topic without a schema, and for a version that could not be read.
    pub number: Option<u64>,
    pub schema: Option<wire::Schema>,
    pub codec: Codec,
}

pub struct Schemas {
    pub latest: Arc<Version>,
    client: Client,
    /// One that is loaded.
    part: TopicName,
    others: Mutex<BTreeMap<u64, Arc<Version>>>,
}

/// Without a version, the latest. `None` if there is no such schema.
pub(crate) async fn fetch(
    connection: &mut Connection,
    topic: &TopicName,
    version: Option<u64>,
) -> Result<Option<(u64, wire::Schema)>, Error> {
    let purpose = format!("read the schema of {}", topic.base());
    // A scalable topic keeps its schema under the name that a persistent one would have.
    let name = TopicName::from_parts(true, topic.namespace(), topic.base().local_name());
    let (topic, version) = (name.to_string(), version.map(wire::version_bytes));
    let ask = |request| Command::GetSchema(wire::GetSchema { request, topic, version });
    match connection.ask(ask).await? {
        Command::SchemaResponse(own) => match own.code {
            None | Some(code::TOPIC_NOT_FOUND) => {
                Ok(wire::version_number(&own.version).zip(own.schema))
            }
            Some(code) => Err(refusal(code, &own.message, &purpose)),
        },
        other => Err(connection.unexpected(&other, &purpose)),
    }
}

impl Version {
    fn of((number, schema): (u64, wire::Schema)) -> Self {
        Self { number: Some(number), codec: Codec::of(&schema), schema: Some(schema) }
    }

    pub fn without_schema(codec: Codec) -> Self {
        Self { number: None, schema: None, codec }
    }

    /// Whether bytes that were written with one can be read with the other as they were meant.
    fn equals(&self, other: &Self) -> bool {
        let parsed = |data: &[u8]| serde_json::from_slice::<serde_json::Value>(data).ok();
        self.schema.as_ref().zip(other.schema.as_ref()).is_some_and(|(one, other)| {
            let is_same_json =
                parsed(&one.data).is_some_and(|own| Some(own) == parsed(&other.data));
            one.kind == other.kind && (one.data == other.data || is_same_json)
        })
    }
}

impl Schemas {
    /// This is the first use of the binary port, so its failure is not waited out.
    pub async fn read(client: &Client, part: &TopicName) -> Result<Self, Error> {
        let mut connection = Connection::to_owner(client, part).await?;
        let latest = match fetch(&mut connection, part, None).await {
            Ok(found) => found.map_or(Version::without_schema(Codec::Plain), Version::of),
            Err(error) if error.is_silence() => return Err(error),
            Err(error) => Version::without_schema(Codec::Unusable(error.to_string())),
        };
        let (client, part) = (client.clone(), part.clone());
        Ok(Self { latest: Arc::new(latest), client, part, others: Mutex::default() })
    }

    /// The one that a message names.
    pub async fn version(&self, number: u64) -> Result<Arc<Version>, Error> {
        if self.latest.number == Some(number) {
            return Ok(self.latest.clone());
        }
        let mut others = self.others.lock().await;
        if let Some(known) = others.get(&number) {
            return Ok(known.clone());
        }
        let version = Arc::new(match others.len() < MOST_VERSIONS {
            true => self.read_other(number).await?,
            false => {
                return Ok(Arc::new(self.unread("the topic's messages name too many versions")));
            }
        });
        others.insert(number, version.clone());
        Ok(version)
    }

    async fn read_other(&self, number: u64) -> Result<Version, Error> {
        let mut connection = Connection::to_owner(&self.client, &self.part).await?;
        // One may have been added since, and a deleted one may be back.
        let latest = match fetch(&mut connection, &self.part, None).await {
            Ok(Some(latest)) if latest.0 == number => return Ok(Version::of(latest)),
            Ok(Some((latest, _))) if latest > number => latest,
            Err(error) if error.is_silence() => return Err(error),
            Err(error) => return Ok(self.unread(&error.to_string())),
            Ok(_) => {
                return Ok(self.unread(&format!("Pulsar has no version {number} of the schema")));
            }
        };
        let stats = Api(&self.client).internal_stats(&Target::Service, &self.part).await;
        if !stats.is_ok_and(|stats| stats.schema_ledgers.len() as u64 > latest) {
            return Ok(self.unread(&format!(
                "version {number} of the schema was not read, since Pulsar erases all versions if one is lost, and does not show that none is"
            )));
        }
        Ok(match fetch(&mut connection, &self.part, Some(number)).await {
            Ok(Some(found)) => Version::of(found),
            Ok(None) => self.unread(&format!("version {number} of the schema was deleted")),
            Err(error) if error.is_silence() => return Err(error),
            Err(error) => self.unread(&error.to_string()),
        })
    }

    /// Only Avro needs the very schema that wrote a message.
    fn unread(&self, why: &str) -> Version {
        let codec = match self.latest.codec.needs_own_version() {
            true => Codec::Unusable(why.to_owned()),
            false => self.latest.codec.clone(),
        };
        Version::without_schema(codec)
    }

    /// The number that this topic has for another topic's version, since each counts its own.
    pub async fn number_of(&self, wanted: &Version) -> Result<Option<u64>, Error> {
        for number in (0..=self.latest.number.unwrap_or(0)).rev().take(MOST_VERSIONS) {
            if self.version(number).await?.equals(wanted) {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }
}
