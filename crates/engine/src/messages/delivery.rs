//! The step that sends messages to one topic or partition, and then reads them back.

use crate::readings::Readings;
use crate::runner::{Runner, Seen, Step};
use pulsarscope_client::api::Api;
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{count, plural};
use pulsarscope_messages::connection::Patience;
use pulsarscope_messages::consumer::Consumer;
use pulsarscope_messages::producer::{Outgoing, Producer};
use pulsarscope_messages::reading::Reading;

/// Beyond any entry, and yet not the position that means following.
const FAR: Position = Position { ledger: i64::MAX - 1, entry: 0 };

pub struct Delivery {
    pub part: TopicName,
    messages: Vec<Outgoing>,
    /// Where each is known to be stored.
    pub stored: Vec<Option<Position>>,
    /// For those that the broker has answered for. `None` is a refusal.
    receipts: Vec<Option<Position>>,
    producer: String,
    /// The topic's last entry beforehand, if it could be read.
    end: Option<Position>,
}

impl Delivery {
    pub fn new(part: TopicName, messages: Vec<Outgoing>) -> Self {
        let (stored, receipts) = (vec![None; messages.len()], Vec::new());
        Self { part, messages, stored, receipts, producer: String::new(), end: None }
    }

    /// Nothing is sent yet, so this can be tried again while the topic moves.
    async fn open(&mut self, client: &Client) -> Result<Producer, Error> {
        let mut patience = Patience::default();
        let producer = loop {
            match Producer::open(client, &self.part).await {
                Ok(producer) => break producer,
                Err(error) => patience.wait(client, error).await.map_err(|error| {
                    Error::new(ErrorKind::Refused, format!("nothing was sent: {error}"))
                })?,
            }
        };
        if self.part.is_persistent()
            && let Ok(mut reader) = Consumer::reader(client, &self.part, None).await
        {
            self.end = reader.ends().await.ok().map(|ends| ends.last);
            reader.close().await;
        }
        self.producer.clone_from(&producer.name);
        Ok(producer)
    }

    async fn deliver(&mut self, client: &Client) -> Result<(), Error> {
        let mut producer = self.open(client).await?;
        let sent = producer.send(&self.messages).await;
        self.receipts = std::mem::take(&mut producer.receipts);
        producer.close().await;
        let taken = self.receipts.iter().flatten().count();
        match sent {
            // No look follows a refusal.
            Err(error) if !error.is_lost() => {
                self.trust_receipts();
                let share = format!(
                    "{} of {} stored",
                    count(taken as u64),
                    plural(self.messages.len(), "message")
                );
                Err(Error::new(ErrorKind::Refused, format!("{error} ({share})")))
            }
            sent => sent,
        }
    }

    fn trust_receipts(&mut self) {
        self.stored.iter_mut().zip(&self.receipts).for_each(|(stored, receipt)| *stored = *receipt);
    }

    fn has_all_receipts(&self) -> bool {
        self.receipts.iter().flatten().count() == self.messages.len()
    }

    /// The entries of its producer. `None` if the broker gives no reader that much.
    async fn read_back(&self, client: &Client) -> Option<Vec<Position>> {
        let mut receipts = self.receipts.iter().flatten().copied();
        let from = receipts.clone().next().or(self.end.map(Position::next))?;
        let through = receipts.next_back().filter(|_| self.has_all_receipts());
        let wanted = self.messages.len() as u64;
        let mut reading =
            Reading::open(client, &self.part, [from, through.unwrap_or(FAR)], wanted).await.ok()?;
        let mut found = Vec::new();
        while found.len() < self.messages.len()
            && let Some(entry) = reading.next().await.ok()?
        {
            found.extend((entry.producer == self.producer).then_some(entry.position));
        }
        // What follows an open transaction is held back.
        let is_held_back = through.is_some_and(|last| !reading.reaches(last))
            && self.has_transaction(client).await;
        reading.close().await;
        (!is_held_back).then_some(found)
    }

    async fn has_transaction(&self, client: &Client) -> bool {
        let stats = Api(client).stats(&Target::Service, &self.part).await;
        stats.is_ok_and(|stats| stats.ongoing_txn_count > 0)
    }

    fn remark(&self) -> String {
        let mut ids = self.stored.iter().flatten();
        match (ids.next(), ids.next_back()) {
            (Some(first), Some(last)) => {
                format!("the {} ids go from {first} to {last}", count(self.messages.len() as u64))
            }
            (Some(only), None) => format!("its id is {only}"),
            _ => String::new(),
        }
    }
}

impl Step for Delivery {
    fn subject(&self) -> String {
        self.part.to_string()
    }

    fn send<'a>(&'a mut self, runner: &'a Runner<'a>) -> BoxFuture<'a, Result<(), Error>> {
        boxed(async move {
            let purpose =
                format!("send {} to {}", plural(self.messages.len(), "message"), self.part);
            let ended = runner.cx.client.admit_send(&self.part, &purpose)?;
            let sent = self.deliver(runner.cx.client).await;
            ended(sent.as_ref().err());
            sent
        })
    }

    fn look<'a>(&'a mut self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let all = self.messages.len();
            if !self.part.is_persistent() && self.has_all_receipts() {
                return Ok(Seen::Done(
                    "the broker took it, and keeps nothing of a non-persistent topic".to_owned(),
                ));
            }
            let Some(found) = self.read_back(readings.client).await else {
                self.trust_receipts();
                return Ok(match self.has_all_receipts() {
                    true => Seen::Done(format!(
                        "{}, by the broker's receipt, since it could not be read back",
                        self.remark()
                    )),
                    false => Seen::NotYet("the topic could not be read".to_owned()),
                });
            };
            if found.len() == all {
                self.stored = found.into_iter().map(Some).collect();
                return Ok(Seen::Done(self.remark()));
            }
            // Without a receipt, there is no telling which of them an entry is.
            for (stored, receipt) in self.stored.iter_mut().zip(&self.receipts) {
                *stored = receipt.filter(|own| found.contains(own));
            }
            Ok(Seen::NotYet(format!(
                "the topic shows {} of {}",
                count(found.len() as u64),
                plural(all, "message")
            )))
        })
    }
}
