//! An Exclusive consumer on one topic or partition. It creates no topic, and brings no schema.

use crate::connection::{Connection, refusal};
use crate::wire::{self, Command, Frame};
use bytes::Bytes;
use pulsarscope_client::{Client, Error};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::{OWN_READER, Position};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub struct Consumer {
    connection: Connection,
    topic: TopicName,
}

/// Where a topic ends for consumers, and where one's cursor is.
pub struct Ends {
    /// What is behind an open transaction comes after it.
    pub last: Position,
    pub acknowledged: Option<Position>,
}

fn reader_name(client: &Client) -> String {
    static NAMED: AtomicU64 = AtomicU64::new(0);
    let own = (client.transport().now(), NAMED.fetch_add(1, Ordering::Relaxed));
    format!("{OWN_READER}{:016x}", RandomState::new().hash_one(own))
}

impl Consumer {
    /// Its subscription is not durable, and goes with its connection. `start` is the first entry
    /// that it gets; without one, that is the next to be published.
    pub async fn reader(
        client: &Client,
        topic: &TopicName,
        start: Option<Position>,
    ) -> Result<Self, Error> {
        let (subscription, start) = (reader_name(client), start.map(Into::into));
        Self::subscribe(
            client,
            topic,
            wire::Subscribe { subscription, start, ..Default::default() },
        )
        .await
    }

    /// No other consumer can have the subscription while this one does.
    pub async fn durable(client: &Client, topic: &TopicName, name: &str) -> Result<Self, Error> {
        let subscription = name.to_owned();
        let own = wire::Subscribe { subscription, is_durable: true, ..Default::default() };
        Self::subscribe(client, topic, wire::Subscribe { initial_position: 1, ..own }).await
    }

    async fn subscribe(
        client: &Client,
        topic: &TopicName,
        own: wire::Subscribe,
    ) -> Result<Self, Error> {
        let mut connection = Connection::to_owner(client, topic).await?;
        let (name, consumer_name) = (topic.to_string(), "pulsarscope".to_owned());
        let own = wire::Subscribe { topic: name, consumer_name, creates_topic: false, ..own };
        match connection
            .ask(|request| Command::Subscribe(wire::Subscribe { request, ..own }))
            .await?
        {
            Command::Success(_) => Ok(Self { connection, topic: topic.clone() }),
            other => Err(connection.unexpected(&other, &format!("read {topic}"))),
        }
    }

    pub fn now(&self) -> u64 {
        self.connection.client.transport().now()
    }

    /// Lets the broker send about so many more messages.
    pub fn permit(&mut self, permits: u32) {
        self.connection.send(&Command::Flow(wire::Flow { consumer: 0, permits }));
    }

    /// The next entry's place and content, or `None` after so long a silence.
    pub async fn next(&mut self, silence: Duration) -> Result<Option<(Position, Bytes)>, Error> {
        loop {
            match self.connection.next(silence).await? {
                Some(Frame { command: Command::Delivery(delivery), rest }) => {
                    return Ok(Some((delivery.id.into(), rest)));
                }
                Some(_) => {}
                None => return Ok(None),
            }
        }
    }

    pub async fn ends(&mut self) -> Result<Ends, Error> {
        let ask = |request| Command::GetLastId(wire::About { client: 0, request });
        match self.connection.ask(ask).await? {
            Command::LastId(own) => {
                Ok(Ends { last: own.last.into(), acknowledged: own.acknowledged.map(Into::into) })
            }
            other => {
                Err(self.connection.unexpected(&other, &format!("find the end of {}", self.topic)))
            }
        }
    }

    /// Moves its own cursor on, so that the broker counts no backlog for it.
    pub fn pass(&mut self, through: Position) {
        let ack =
            wire::Ack { is_cumulative: true, ids: vec![through.into()], ..Default::default() };
        self.connection.send(&Command::Ack(ack));
    }

    /// Acknowledges these entries, and waits until the broker has taken that.
    pub async fn acknowledge(&mut self, entries: &[Position]) -> Result<(), Error> {
        let ids = entries.iter().copied().map(Into::into).collect();
        let ack =
            |request| Command::Ack(wire::Ack { ids, request: Some(request), ..Default::default() });
        let purpose = format!("acknowledge messages of {}", self.topic);
        match self.connection.ask(ack).await? {
            Command::AckResponse(wire::AckResponse { code: None, .. }) => Ok(()),
            Command::AckResponse(own) => {
                Err(refusal(own.code.unwrap_or(0), &own.message, &purpose))
            }
            other => Err(self.connection.unexpected(&other, &purpose)),
        }
    }

    pub async fn close(self) {
        self.connection.close(Command::CloseConsumer).await;
    }
}
