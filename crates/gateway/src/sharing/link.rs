//! The connection to the topic. Nothing depends on what Pulsar keeps: each beat says what its
//! gateway has, and the others send again what it lacks. So the topic needs no retention and no
//! durable subscription, and may be deleted while no gateway runs.

use super::Sharing;
use super::message::Message;
use crate::journal::Holdings;
use futures_util::future::try_join;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::lock;
use pulsarscope_client::{Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_messages::consumer::Consumer;
use pulsarscope_messages::producer::{Outgoing, Producer};
use pulsarscope_messages::stored;
use pulsarscope_messages::wire::Content;
use pulsarscope_service::jobs::Contact;
use std::sync::atomic::Ordering;
use std::time::Duration;

const BEAT_MS: u64 = 3000;
/// A link that brings not even this gateway's own beats is broken.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
const BEFORE_RETRY: Duration = Duration::from_secs(2);
const PERMITS: u32 = 100;
/// Of each origin, in answer to one beat.
const MOST_BATCHES: usize = 16;

fn own_fault(problem: String) -> Error {
    Error::new(ErrorKind::Server, problem)
}

impl Sharing {
    /// Never returns.
    pub(super) async fn stay_linked(&self) {
        // What Pulsar still has can be from a gateway that is gone, and so cannot send it again.
        let mut start = Some(Position::EARLIEST);
        for link in 0.. {
            let Err(error) = self.converse(link, start).await else { continue };
            let was_in_touch = lock(&self.peers).is_in_touch();
            start = start.filter(|_| !was_in_touch);
            lock(&self.peers).lose_touch(error.to_string());
            self.client.transport().sleep(BEFORE_RETRY).await;
        }
    }

    async fn converse(&self, link: u64, start: Option<Position>) -> Result<((), ()), Error> {
        let part = self.part().await?;
        let consumer = Consumer::reader(&self.client, &part, start).await?;
        let producer = Producer::open(&self.client, &part).await?;
        try_join(self.listen(consumer, link), self.speak(producer, link)).await
    }

    /// The topic, which is created if need be, or its first partition.
    async fn part(&self) -> Result<TopicName, Error> {
        match Api(&self.client).partitions(&self.topic).await {
            Ok(1..) => return Ok(self.topic.partition(0)),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let create = Call::on_topic(routes::CREATE_TOPIC, &self.topic);
        match self.client.value(&Target::Service, &create).await {
            // It exists, or may: this token can have the right to use it, but not to create one.
            Err(error) if error.status() == Some(409) || error.kind() == ErrorKind::Forbidden => {}
            created => drop(created?),
        }
        Ok(self.topic.clone())
    }

    async fn listen(&self, mut consumer: Consumer, own_link: u64) -> Result<(), Error> {
        consumer.permit(PERMITS);
        while let Some((position, rest)) = consumer.next(LONGEST_SILENCE).await? {
            consumer.permit(1);
            consumer.pass(position);
            let payload = Content::parse(&rest).map(|content| content.payload).unwrap_or_default();
            match Message::open(&payload, &self.sealer) {
                Ok(Message::Records(batch)) => self.journal.accept(&batch).map_err(own_fault)?,
                Ok(Message::Beat { from, holdings, .. }) if from != self.journal.origin => {
                    lock(&self.peers).hear(from, holdings, self.now())
                }
                Ok(Message::Beat { link, .. }) if link == own_link => {
                    lock(&self.peers).hear_self(self.now())
                }
                Ok(Message::Beat { .. }) => {}
                Err(whose) => {
                    let problem = format!("{} has messages {whose}", self.topic);
                    lock(&self.peers).fail_to_read(problem, self.now());
                }
            }
        }
        let why = format!("{} has given nothing for {} s", self.topic, LONGEST_SILENCE.as_secs());
        Err(Error::new(ErrorKind::Timeout, why))
    }

    async fn speak(&self, mut producer: Producer, link: u64) -> Result<(), Error> {
        let (own, mut beat_at) = (&self.journal.origin, 0);
        loop {
            if self.now() >= beat_at {
                beat_at = self.now() + BEAT_MS;
                let holdings = self.journal.holdings(self.now()).map_err(own_fault)?;
                self.send(&mut producer, Message::Beat { from: own.clone(), link, holdings })
                    .await?;
            }
            let published = self.published.load(Ordering::Relaxed);
            let published = self.send_records(&mut producer, own, published).await?;
            self.published.store(published, Ordering::Relaxed);
            let unanswered = lock(&self.peers).take_unanswered();
            for theirs in unanswered {
                self.make_up(&mut producer, &theirs).await?;
            }
            self.client.transport().sleep(super::TICK).await;
        }
    }

    /// Sends what another gateway lacks, unless its origin is there to do so.
    async fn make_up(&self, producer: &mut Producer, theirs: &Holdings) -> Result<(), Error> {
        for origin in self.journal.holdings(self.now()).map_err(own_fault)?.keys() {
            if lock(&self.peers).contact_with(origin, self.now()) != Contact::Heard {
                let after = theirs.get(origin).copied().unwrap_or(0);
                self.send_records(producer, origin, after).await?;
            }
        }
        Ok(())
    }

    /// Gives the number through which they have been sent.
    async fn send_records(
        &self,
        producer: &mut Producer,
        origin: &str,
        mut after: u64,
    ) -> Result<u64, Error> {
        for _ in 0..MOST_BATCHES {
            let Some(batch) = self.journal.batch(origin, after).map_err(own_fault)? else { break };
            after = batch.through;
            self.send(producer, Message::Records(batch)).await?;
        }
        Ok(after)
    }

    async fn send(&self, producer: &mut Producer, message: Message) -> Result<(), Error> {
        let sealed = message.seal(&self.sealer);
        let sealed = sealed.ok_or_else(|| own_fault("a message cannot be sealed".to_owned()))?;
        let message = stored::Message { payload: Some(sealed.into()), ..Default::default() };
        producer.receipts.clear();
        producer.send(&[Outgoing { message, ..Outgoing::default() }]).await
    }
}
