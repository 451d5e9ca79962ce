//! A topic that messages are sent to. Pulsar would create one that is missing, so it is looked up first.

use crate::plan::refusal;
use crate::topic::awake;
use crate::{Context, PlanError};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::is_internal_cursor;
use pulsarscope_core::internal::units::{count, list};
use pulsarscope_messages::producer::partition_of;
use pulsarscope_messages::schemas::Schemas;
use pulsarscope_messages::stored::Message;

const MOST_NAMED: usize = 30;
const AT_ONCE: usize = 8;

pub struct Destination {
    pub topic: TopicName,
    pub schemas: Schemas,
    subscriptions: Vec<String>,
    /// 0 if it is not partitioned.
    declared: u32,
    /// Those that exist.
    parts: Vec<TopicName>,
}

impl Destination {
    pub async fn find(cx: &Context<'_>, named: &TopicName) -> Result<Self, PlanError> {
        let topic = named.base();
        if topic.is_scalable() {
            let why = format!(
                "{topic} is a scalable topic, and only Pulsar 5's own client can send to one"
            );
            return Err(refusal(why));
        }
        if topic.is_system() {
            return Err(refusal(format!("{topic} is Pulsar's own, and a message could break it")));
        }
        let found = cx.find(&topic).await?;
        awake(cx, &found.parts)?;
        let parts = Vec::from_iter(found.parts.into_iter().map(|part| part.name));
        let missing =
            || refusal(format!("all the partitions of {topic} are missing; create them first"));
        let first = parts.first().ok_or_else(missing)?;
        let schemas = Schemas::read(cx.client, first).await?;
        // Asked by a partitioned topic's own name, Pulsar would give that name's bundle an owner.
        let ask = async |part: &TopicName| {
            cx.client
                .get::<Vec<String>>(&Target::Service, &Call::on_topic(routes::SUBSCRIPTIONS, part))
                .await
        };
        let lists = bounded(AT_ONCE, parts.iter().map(|part| boxed(ask(part))).collect()).await;
        let mut subscriptions = lists.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        subscriptions.retain(|name| !is_internal_cursor(name));
        subscriptions.sort();
        subscriptions.dedup();
        let declared = found.partitions.map_or(0, |own| own.count.declared as u32);
        Ok(Self { topic, schemas, subscriptions, declared, parts })
    }

    /// The chosen partition, or else the one that the Java client would take for the key.
    pub fn part_for(&self, message: &Message, chosen: Option<u32>) -> Result<TopicName, String> {
        let index = match (chosen, &message.key) {
            (None, _) if self.declared == 0 => return Ok(self.topic.clone()),
            (Some(_), _) if self.declared == 0 => {
                return Err(format!("{} has no partitions", self.topic));
            }
            (Some(index), _) if index >= self.declared => {
                return Err(format!(
                    "{} has the partitions 0 to {}",
                    self.topic,
                    self.declared - 1
                ));
            }
            (Some(index), _) => index,
            (None, Some(key)) => partition_of(&String::from_utf8_lossy(key), self.declared),
            // Not by chance, so that a plan is the same when it is made again.
            (None, None) => {
                crc32fast::hash(message.payload.as_deref().unwrap_or_default()) % self.declared
            }
        };
        let part = self.topic.partition(index);
        if self.parts.contains(&part) {
            Ok(part)
        } else {
            Err(format!("{part} is missing; create it first"))
        }
    }

    /// A sentence on who gets `them`, and `how`.
    pub fn audience(&self, them: &str, how: &str) -> String {
        let (topic, mut names) = (self.topic.local_name(), self.subscriptions.clone());
        if let Some(more) = names.len().checked_sub(MOST_NAMED).filter(|more| *more > 0) {
            names.truncate(MOST_NAMED);
            names.push(format!("{} more", count(more as u64)));
        }
        match names.len() {
            0 if !self.topic.is_persistent() => {
                format!("{topic} has no subscription, so no consumer gets {them}.")
            }
            0 => format!("{topic} has no subscription, so only retention would keep {them}."),
            _ => format!("Every subscription of {topic} gets {them}{how}: {}.", list(&names)),
        }
    }
}
