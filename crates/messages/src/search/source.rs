//! What the partitions of one topic share: its schemas, and what the caller may not see of it.

use crate::codec::Codec;
use crate::codec::protobuf::MessageDescriptor;
use crate::json;
use crate::schemas::{Schemas, Version};
use crate::stored::Entry;
use pulsarscope_client::transport::Shared;
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::masking::Mask;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Source {
    pub client: Client,
    pub mask: Mask,
    schemas: Schemas,
    /// What the user gave in place of the schemas.
    given: Option<Arc<Version>>,
}

impl Source {
    /// One for each part. The caller's rights are checked for each topic, and `verb` is logged.
    pub async fn of_each(
        client: &Client,
        parts: &[TopicName],
        verb: &str,
        protobuf: Option<&MessageDescriptor>,
    ) -> Result<Vec<Shared<Self>>, Error> {
        let given =
            protobuf.map(|own| Arc::new(Version::without_schema(Codec::Protobuf(own.clone()))));
        let (mut known, mut all) = (BTreeMap::<TopicName, Shared<Self>>::new(), Vec::new());
        for part in parts {
            let topic = part.base();
            if !known.contains_key(&topic) {
                let mask = client.admit_read(&topic, &format!("{verb} messages of {topic}"))?;
                // It could give a masked field another name.
                if given.is_some() && !mask.fields.is_empty() {
                    let why = format!(
                        "{topic} is masked for you, so it is decoded by its own schema only"
                    );
                    return Err(Error::new(ErrorKind::Forbidden, why));
                }
                let schemas = Schemas::read(client, part).await?;
                let source = Self { client: client.clone(), mask, schemas, given: given.clone() };
                known.insert(topic.clone(), Shared::new(source));
            }
            all.extend(known.get(&topic).cloned());
        }
        Ok(all)
    }

    pub fn fields(&self) -> Vec<String> {
        json::paths(&self.given.as_ref().unwrap_or(&self.schemas.latest).codec.example(0), "value")
    }

    /// An entry that names no version is tried with the latest.
    pub async fn version_of(&self, entry: &Entry) -> Result<Arc<Version>, Error> {
        match (&self.given, entry.schema_version.filter(|_| entry.problem.is_none())) {
            (Some(given), _) => Ok(given.clone()),
            (_, Some(number)) => self.schemas.version(number).await,
            _ => Ok(self.schemas.latest.clone()),
        }
    }
}
