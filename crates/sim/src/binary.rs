//! A connection to a simulated broker's binary port, with one consumer or producer on it.

use crate::Health;
use crate::cluster::Cluster;
use crate::flow::Flow;
use crate::namespace::Part;
use crate::topic::Sent;
use crate::{ledgers, messages};
use bytes::BytesMut;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::text;
use pulsarscope_messages::codec::TYPES;
use pulsarscope_messages::wire::{self, Command, Content, Frame, code};
use std::sync::Arc;

/// Entries in one answer.
const AT_ONCE: u64 = 500;
/// Of each partition, since they are held in memory.
const MOST_SENT: usize = 100_000;

pub struct Session {
    broker: usize,
    buffer: BytesMut,
    consumer: Option<Consumer>,
    producer: Option<TopicName>,
}

struct Consumer {
    topic: TopicName,
    /// `None` for a reader.
    subscription: Option<String>,
    /// The number of the entry to deliver next, and how many are acknowledged.
    next: u64,
    passed: u64,
    permits: i64,
}

fn failure(request: u64, code: i32, message: &str) -> Command {
    Command::Failure(wire::Failure { request, code, message: message.to_owned() })
}

impl Session {
    pub(crate) fn with(broker: usize) -> Self {
        Self { broker, buffer: BytesMut::new(), consumer: None, producer: None }
    }

    /// `None` closes the connection.
    pub(crate) fn converse(&mut self, cluster: &mut Cluster, bytes: &[u8]) -> Option<Vec<u8>> {
        match cluster.health(self.broker) {
            Health::Up => self.buffer.extend_from_slice(bytes),
            Health::Silent => return Some(Vec::new()),
            Health::Gone => return None,
        }
        let mut answers = Vec::new();
        while let Some(frame) = Frame::take(&mut self.buffer).ok()? {
            answers.extend(
                self.answer(cluster, frame).iter().flat_map(|own| Frame::encode(own, None)),
            );
        }
        if let Some(consumer) = &mut self.consumer {
            consumer.deliver(cluster, &mut answers)?;
        }
        Some(answers)
    }

    fn answer(&mut self, cluster: &mut Cluster, frame: Frame) -> Option<Command> {
        Some(match frame.command {
            Command::Connect(_) => Command::Connected(wire::Connected {
                server_version: "simulated".to_owned(),
                max_message_size: None,
            }),
            Command::Ping(ping) => Command::Pong(ping),
            Command::Lookup(wire::Lookup { topic, request, .. }) => {
                let topic: TopicName = topic.parse().ok()?;
                let range = cluster.namespaces.get(topic.namespace())?.bundles.range_of(&topic);
                let owner = cluster.assign(topic.namespace(), range, None)?;
                let url = cluster.binary_url(owner);
                Command::LookupResponse(wire::LookupResponse {
                    url,
                    kind: 1,
                    request,
                    ..Default::default()
                })
            }
            Command::GetSchema(asked) => schema(cluster, &asked),
            Command::Subscribe(asked) => self.subscribe(cluster, &asked),
            Command::Flow(flow) => {
                self.consumer.as_mut()?.permits += i64::from(flow.permits);
                return None;
            }
            Command::GetLastId(wire::About { request, .. }) => {
                let consumer = self.consumer.as_ref()?;
                let part = cluster.part(&consumer.topic)?;
                let before = |number: u64| ledgers::position(&part, number as i64 - 1).into();
                let last = before(Flow::new(cluster, &part).written());
                Command::LastId(wire::LastId {
                    last,
                    request,
                    acknowledged: Some(before(consumer.passed)),
                })
            }
            Command::Ack(ack) => {
                self.consumer.as_mut()?.acknowledge(cluster, &ack)?;
                Command::AckResponse(wire::AckResponse {
                    request: ack.request?,
                    ..Default::default()
                })
            }
            Command::Producer(wire::Producer { topic, request, .. }) => {
                self.producer = topic.parse().ok().filter(|topic| cluster.load(topic).is_some());
                cluster.producers += 1;
                let name = format!("{}-sender-{}", cluster.name, cluster.producers);
                match self.producer {
                    Some(_) => Command::ProducerSuccess(wire::ProducerSuccess { request, name }),
                    None => failure(request, code::TOPIC_NOT_FOUND, "Topic not found"),
                }
            }
            Command::Publish(wire::Publish { sequence, .. }) => {
                let id = store(cluster, self.producer.as_ref()?, Content::parse(&frame.rest).ok()?);
                Command::Receipt(wire::Receipt { producer: 0, sequence, id })
            }
            Command::CloseConsumer(wire::About { request, .. })
            | Command::CloseProducer(wire::About { request, .. }) => {
                (self.consumer, self.producer) = (None, None);
                Command::Success(wire::Success { request })
            }
            _ => return None,
        })
    }

    fn subscribe(&mut self, cluster: &mut Cluster, asked: &wire::Subscribe) -> Command {
        let Some(part) = asked.topic.parse().ok().and_then(|topic| cluster.load(&topic)) else {
            return failure(asked.request, code::TOPIC_NOT_FOUND, "Topic does not exist");
        };
        let flow = Flow::new(cluster, &part);
        let next = match part.topic.subscriptions.iter().find(|own| own.name == asked.subscription)
        {
            Some(own) => flow.acknowledged(own),
            None if asked.is_durable => {
                return failure(
                    asked.request,
                    code::SUBSCRIPTION_NOT_FOUND,
                    "Subscription does not exist",
                );
            }
            None => asked
                .start
                .map_or(u64::MAX, |id| ledgers::number(&part, id.into()))
                .min(flow.written()),
        };
        let subscription = asked.is_durable.then(|| asked.subscription.clone());
        self.consumer = Some(Consumer {
            topic: part.name.clone(),
            subscription,
            next,
            passed: next,
            permits: 0,
        });
        Command::Success(wire::Success { request: asked.request })
    }
}

impl Consumer {
    /// `None` once its topic is gone.
    fn deliver(&mut self, cluster: &Cluster, answers: &mut Vec<u8>) -> Option<()> {
        let part = cluster.part(&self.topic)?;
        let flow = Flow::new(cluster, &part);
        let end = flow.written().min(self.next + AT_ONCE);
        while self.permits > 0 && self.next < end {
            let (content, id) = (
                messages::content(&part, &flow, self.next),
                ledgers::position(&part, self.next as i64),
            );
            answers.extend(Frame::encode(
                &Command::Delivery(wire::Delivery { consumer: 0, id: id.into() }),
                Some(&content),
            ));
            self.permits -= i64::from(content.metadata.batch_size.unwrap_or(1));
            self.next += 1;
        }
        Some(())
    }

    fn acknowledge(&mut self, cluster: &mut Cluster, ack: &wire::Ack) -> Option<()> {
        let part = cluster.part(&self.topic)?;
        let numbers = ack.ids.iter().map(|id| ledgers::number(&part, (*id).into()));
        let Some(name) = &self.subscription else {
            self.passed = numbers.max()? + 1;
            return Some(());
        };
        let flow = Flow::new(cluster, &part);
        let mut own = part.topic.subscriptions.iter().find(|own| own.name == *name)?.clone();
        let (index, mut mark) = (flow.index(), flow.acknowledged(&own));
        let singly = own.acknowledged_singly.entry(index).or_default();
        singly.extend(numbers.filter(|number| *number >= mark));
        while singly.remove(&mark) {
            mark += 1;
        }
        own.moved.insert(index, flow.moving_to(mark));
        let topic = cluster.namespaces.get_mut(self.topic.namespace())?.topic_mut(&self.topic)?;
        *topic.subscriptions.iter_mut().find(|known| known.name == *name)? = own;
        Some(())
    }
}

/// `None` if it is dropped.
fn store(cluster: &mut Cluster, name: &TopicName, content: Content) -> Option<wire::MessageId> {
    let part: Part<'_> = cluster.part(name)?;
    let number = Flow::new(cluster, &part).written();
    let id = ledgers::position(&part, number as i64);
    let topic = cluster.namespaces.get_mut(name.namespace())?.topic_mut(name)?;
    let sent = Arc::make_mut(topic.sent.entry(name.part_number().unwrap_or(0)).or_default());
    (sent.len() < MOST_SENT).then(|| sent.push(Sent { number, content }))?;
    Some(id.into())
}

fn schema(cluster: &Cluster, asked: &wire::GetSchema) -> Command {
    let found = || {
        let part = cluster.part(&asked.topic.parse().ok()?)?;
        let number = match &asked.version {
            Some(version) => wire::version_number(version)?,
            None => part.topic.schemas.len().checked_sub(1)? as u64,
        };
        let own = part.topic.schemas.get(number as usize)?;
        let kind = TYPES.iter().position(|kind| *kind == text(own, "type"))? as i32;
        Some((
            wire::version_bytes(number),
            wire::Schema { data: text(own, "data").into(), kind, ..Default::default() },
        ))
    };
    let (version, schema) = found().unzip();
    Command::SchemaResponse(wire::SchemaResponse {
        request: asked.request,
        code: schema.is_none().then_some(code::TOPIC_NOT_FOUND),
        message: String::new(),
        schema,
        version: version.unwrap_or_default(),
    })
}
