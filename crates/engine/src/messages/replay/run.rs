//! Sends a window of letters, reads it back, and only then records it. So none is ever lost.

use super::letters::{Letters, Recorded};
use super::{Counts, Replaying, WINDOW, left_because};
use crate::Report;
use crate::calls::{CallStep, PATIENCE, Replies, expect};
use crate::messages::delivery::Delivery;
use crate::names::strings;
use crate::runner::Runner;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{plural, sentence};
use pulsarscope_messages::connection::Patience;
use pulsarscope_messages::consumer::Consumer;
use pulsarscope_messages::record::Record;
use pulsarscope_messages::search::Id;
use pulsarscope_protocol::jobs::{StepResult, StepState, Verdict};
use serde_json::json;
use std::collections::BTreeMap;
use std::time::Duration;

const AT_ONCE: usize = 6;
/// Of the subscription's properties, which the metadata store holds.
const MOST_PROPERTY_BYTES: usize = 64 << 10;

/// The replay of one partition.
struct Run<'a> {
    runner: &'a Runner<'a>,
    client: &'a Client,
    work: &'a Replaying,
    part: &'a TopicName,
    step: usize,
    counts: Counts,
    /// What comes later is left, since a letter that fails again would go round for ever.
    end: Option<Position>,
    /// The last letter that was dealt with.
    reached: Option<(Position, Option<usize>)>,
    /// Sent, and not yet recorded.
    unrecorded: Vec<Record>,
    /// Why it went no further.
    obstacle: Option<StepResult>,
}

pub async fn run(runner: &Runner<'_>, work: &Replaying) -> Report {
    let topic = &work.replay.topic;
    let ended = match runner.cx.client.admit_send(topic, &format!("replay messages of {topic}")) {
        Ok(ended) => ended,
        Err(error) => return Report::failed(error),
    };
    let report = replay_each_part(runner, work).await;
    // The reasons can quote an edit, and the log takes no contents.
    let kind = if report.verdict == Verdict::Unconfirmed {
        ErrorKind::Timeout
    } else {
        ErrorKind::Refused
    };
    ended((!report.verdict.is_success()).then(|| Error::new(kind, &report.headline)).as_ref());
    report
}

async fn replay_each_part(runner: &Runner<'_>, work: &Replaying) -> Report {
    let steps = Vec::from_iter(
        work.parts.iter().map(|part| runner.announce(part.to_string(), StepState::Waiting)),
    );
    let (mut results, mut left, mut sent) = (Vec::new(), BTreeMap::<String, usize>::new(), 0);
    for (part, step) in work.parts.iter().zip(steps) {
        let (counts, end, reached, unrecorded, obstacle) = Default::default();
        let client = runner.cx.client;
        let mut run =
            Run { runner, client, work, part, step, counts, end, reached, unrecorded, obstacle };
        let result = if runner.stopped() { StepResult::Skipped } else { run.finish().await };
        runner.set(Some(step), StepState::Ended(result.clone()));
        results.push(result);
        sent += run.counts.total();
        run.counts
            .left
            .into_iter()
            .for_each(|(why, letters)| *left.entry(why).or_default() += letters);
    }
    for (why, letters) in left {
        let result = StepResult::Failed(left_because(&why, letters));
        runner.record(work.replay.topic.to_string(), result.clone());
        results.push(result);
    }
    let replayed =
        format!("{} {} replayed.", plural(sent, "message"), if sent == 1 { "is" } else { "are" });
    let mut report = Report::of_steps(&replayed, &results);
    if !report.verdict.is_success() {
        let trouble = results.iter().find(|own| !own.is_done() && **own != StepResult::Skipped);
        let trouble = trouble.map(|own| sentence(own.remark()) + " ").unwrap_or_default();
        report.detail = format!("{replayed} {trouble}Another replay takes up the rest.");
        if sent > 0 && report.verdict == Verdict::Failed {
            (report.verdict, report.headline) = (Verdict::PartlyDone, "Partly done.".to_owned());
        }
    }
    report
}

impl Run<'_> {
    async fn finish(&mut self) -> StepResult {
        self.runner.set(Some(self.step), StepState::Sending);
        let subscribed = self.runner.unlisted(&mut self.subscribing().begun(), PATIENCE).await;
        if !subscribed.is_done() {
            return subscribed;
        }
        let (mut patience, mut sent) = (Patience::default(), 0);
        let failure = loop {
            let Err(error) = self.attempt().await else { break None };
            if std::mem::replace(&mut sent, self.counts.total()) < self.counts.total() {
                patience = Patience::default();
            }
            if let Err(error) = patience.wait(self.client, error).await {
                break Some(error);
            }
        };
        match (failure, self.counts.total()) {
            (Some(error), _) if self.unrecorded.is_empty() => StepResult::Failed(error.to_string()),
            (Some(error), _) => StepResult::Unknown(format!(
                "{} could not be recorded, so another replay may repeat that many: {error}",
                plural(self.unrecorded.len(), "message")
            )),
            (None, 0) => self
                .obstacle
                .take()
                .unwrap_or(StepResult::Unchanged("it has none to replay".to_owned())),
            (None, sent) => {
                self.obstacle.take().unwrap_or(StepResult::Verified(match self.work.parts.len() {
                    1 => String::new(),
                    _ => plural(sent, "message"),
                }))
            }
        }
    }

    /// By an admin call, which works where consumers may create no subscription.
    fn subscribing(&self) -> CallStep {
        let (name, Position { ledger, entry }) =
            (self.work.subscription.clone(), Position::EARLIEST);
        let create = Call::on_topic(routes::CREATE_SUBSCRIPTION, self.part).argument(&name);
        let check =
            Replies::new([Call::on_topic(routes::SUBSCRIPTIONS, self.part)], move |[all]| {
                expect(
                    strings(all).contains(&name),
                    "the subscription that records a replay is not there",
                )
            });
        CallStep::new(
            self.part,
            create.json(&json!({"ledgerId": ledger, "entryId": entry})),
            check.unless("it exists"),
        )
    }

    /// It can be begun again after a failure, such as an unload of the letters' topic.
    async fn attempt(&mut self) -> Result<(), Error> {
        let Replaying { subscription, replay, filter, .. } = self.work;
        // Its only consumer, so that no two replays run at once.
        let mut consumer =
            Consumer::durable(self.client, self.part, subscription).await.map_err(|error| {
                match error.to_string().contains("already connected") {
                    true => Error::new(
                        ErrorKind::Refused,
                        format!("another replay of {} is running", self.part),
                    ),
                    false => error,
                }
            })?;
        let end = *self.end.get_or_insert(consumer.ends().await?.last);
        let mut letters =
            Letters::begin(self.client, self.part, subscription, &replay.ids, filter).await?;
        self.record(&mut consumer, &mut letters.recorded).await?;
        while !letters.is_over() && self.obstacle.is_none() {
            if self.runner.stopped() {
                self.obstacle = Some(StepResult::Skipped);
                break;
            }
            let mut window = letters.next_window(WINDOW).await?;
            window.retain(|own| {
                own.position <= end && Some((own.position, own.message.index)) > self.reached
            });
            // This also keeps the connection alive, and shows that it still has the subscription.
            consumer.ends().await?;
            self.make_room(&window, &letters.recorded).await?;
            self.send(window).await?;
            self.record(&mut consumer, &mut letters.recorded).await?;
            let progress = format!("{} replayed so far", plural(self.counts.total(), "message"));
            self.runner.set(Some(self.step), StepState::Checking(progress));
        }
        consumer.close().await;
        Ok(())
    }

    /// Makes sure beforehand that a part of a batch could be recorded.
    async fn make_room(&self, window: &[Record], recorded: &Recorded) -> Result<(), Error> {
        let mut batches = window.chunk_by(|a, b| a.position == b.position);
        let is_plain = self.work.filter.is_empty() && self.work.replay.ids.is_empty();
        if is_plain
            || batches.all(|own| own.first().is_some_and(|first| first.batch_size == own.len()))
        {
            return Ok(());
        }
        let refused = |why: String| {
            Error::new(
                ErrorKind::Refused,
                format!("only a part of a batch is wanted, and that cannot be recorded: {why}"),
            )
        };
        if recorded.properties().values().map(String::len).sum::<usize>() > MOST_PROPERTY_BYTES {
            return Err(refused("there are too many such batches; replay all instead".to_owned()));
        }
        self.write(recorded).await.map_err(|error| refused(error.to_string()))
    }

    async fn write(&self, recorded: &Recorded) -> Result<(), Error> {
        let call = Call::on_topic(routes::SET_SUBSCRIPTION_PROPERTIES, self.part)
            .argument(&self.work.subscription);
        self.client
            .send(&Target::Service, &call.json(&json!(recorded.properties())))
            .await
            .map(drop)
    }

    async fn send(&mut self, window: Vec<Record>) -> Result<(), Error> {
        let mut routed = Vec::new();
        for letter in &window {
            routed.push(self.work.routing.route(letter).await?);
        }
        self.reached = window.last().map(|own| (own.position, own.message.index)).or(self.reached);
        let mut by_part = BTreeMap::<TopicName, Vec<_>>::new();
        for (letter, routed) in window.into_iter().zip(routed) {
            match routed {
                Ok((part, outgoing)) => by_part.entry(part).or_default().push((letter, outgoing)),
                Err(why) => self.counts.leave(why),
            }
        }
        let runner = self.runner;
        let deliveries = by_part.into_iter().map(|(part, own)| {
            boxed(async move {
                let (letters, messages): (Vec<Record>, _) = own.into_iter().unzip();
                let mut delivery = Delivery::new(part, messages);
                (runner.unlisted(&mut delivery, PATIENCE).await, delivery, letters)
            })
        });
        for (result, delivery, letters) in bounded(AT_ONCE, deliveries.collect()).await {
            let stored = delivery.stored.iter().flatten().count();
            *self.counts.by_destination.entry(delivery.part.base()).or_default() += stored;
            let repeats = format!(
                "another replay may repeat up to {}",
                plural(letters.len() - stored, "message")
            );
            self.obstacle = self.obstacle.take().or(match result {
                StepResult::Unknown(why) => Some(StepResult::Unknown(format!("{why}; {repeats}"))),
                StepResult::Unverified(why) => {
                    Some(StepResult::Unverified(format!("{why}; {repeats}")))
                }
                other => Some(other).filter(|own| !own.is_done()),
            });
            self.unrecorded.extend(
                letters.into_iter().zip(delivery.stored).filter_map(|(own, at)| at.map(|_| own)),
            );
        }
        Ok(())
    }

    async fn record(
        &mut self,
        consumer: &mut Consumer,
        recorded: &mut Recorded,
    ) -> Result<(), Error> {
        if self.unrecorded.is_empty() {
            return Ok(());
        }
        let (before, mut whole) = (recorded.in_batches.clone(), Vec::new());
        for letter in &self.unrecorded {
            let done = recorded.in_batches.entry(letter.position).or_default();
            done.insert(letter.message.index.unwrap_or(0));
            if done.len() >= letter.batch_size {
                recorded.in_batches.remove(&letter.position);
                whole.extend(
                    [letter.position].into_iter().chain(letter.later_chunks.iter().copied()),
                );
            }
        }
        if !whole.is_empty() {
            consumer.acknowledge(&whole).await?;
        }
        let mut ids = Vec::from_iter(self.unrecorded.iter().map(Id::of));
        match if before == recorded.in_batches { Ok(()) } else { self.write(recorded).await } {
            // Pulsar 2.10 cannot, and then the rest of the batch is in the next window.
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                ids.retain(|id| whole.contains(&id.position))
            }
            written => written?,
        }
        for pause in [0, 200, 1000, 3000] {
            self.client.transport().sleep(Duration::from_millis(pause)).await;
            let shown = Recorded::read(self.client, self.part, &self.work.subscription).await?;
            if ids.iter().all(|id| shown.has(*id)) {
                self.unrecorded.clear();
                return Ok(());
            }
        }
        Err(Error::new(
            ErrorKind::Refused,
            "Pulsar took the acknowledgements, but does not show them",
        ))
    }
}
