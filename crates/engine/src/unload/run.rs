//! An unload as steps, one for each subscription on each partition. Its check watches for the old
//! connections to go, and then for the consumers and the cursor.

use super::plan::connections;
use super::{Fallback, Item, State, Unloading};
use crate::calls::CallStep;
use crate::loading::{self, Loading};
use crate::readings::Readings;
use crate::replication::marking_again;
use crate::request::Subscription;
use crate::runner::{Runner, Seen, Step, Turn};
use crate::{Details, Report, report};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{BoxFuture, boxed, lock};
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::stats::{InternalStats, TopicStats};
use pulsarscope_protocol::jobs::{StepResult, Verdict};
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Clients back off before they reconnect, and then need a moment to acknowledge.
const PATIENCE: Duration = Duration::from_secs(15);

struct UnloadStep<'a> {
    item: &'a mut Item,
    fallback: Option<Fallback>,
    /// The answer to each whole partition's unload, which its subscriptions share.
    unloaded: &'a Mutex<BTreeMap<TopicName, Result<(), Error>>>,
    loading: Option<Arc<Loading>>,
    was_replicated: bool,
}

pub async fn run(runner: &Runner<'_>, plan: &Unloading) -> Report {
    if plan.needs_fallback() {
        let message = "the brokers lack pulsarscope's extension, so nothing is unloaded until a fallback is chosen";
        return Report::failed(Error::new(ErrorKind::Unsupported, message));
    }
    let (mut unloading, unloaded) = (plan.clone(), Mutex::default());
    let begin = |item| UnloadStep {
        item,
        fallback: plan.fallback,
        unloaded: &unloaded,
        loading: None,
        was_replicated: false,
    };
    let mut steps: Vec<UnloadStep<'_>> = unloading.items.iter_mut().map(begin).collect();
    let results = runner.round(&mut steps, PATIENCE).await;
    for (item, result) in unloading.items.iter_mut().zip(&results) {
        (item.state, item.reason) = match result {
            StepResult::Skipped => (State::Waiting, None),
            _ if result.is_done() => (State::Unloaded, None),
            _ => (State::Failed, Some(result.remark().to_owned())),
        };
    }
    let report = match report::verdict(&results) {
        Verdict::Done if unloading.is_complete() => {
            Report::new(Verdict::Done, unloading.verdict(), String::new())
        }
        Verdict::Done | Verdict::PartlyDone => {
            Report::new(Verdict::PartlyDone, unloading.verdict(), String::new())
        }
        _ => Report::of_steps("", &results),
    };
    Report { details: Details { unloading: Some(unloading), ..Details::default() }, ..report }
}

impl UnloadStep<'_> {
    fn call(&self, route: routes::Route) -> Call {
        Call::on_topic(route, &self.item.topic)
    }

    async fn cursor(&self, readings: &Readings<'_>) -> Option<String> {
        let read =
            Some(self.call(routes::INTERNAL_STATS)).filter(|_| self.item.topic.is_persistent());
        let internal = readings.get::<InternalStats>(read?).await.ok()?;
        internal.acknowledged(&self.item.subscription).map(|position| position.to_string())
    }

    async fn rewind(&self, client: &Client) -> Result<(), Error> {
        let Item { topic, subscription, .. } = &*self.item;
        // Read last, so that as little as possible is acknowledged before the reset.
        let internal = Api(client).internal_stats(&Target::Service, topic).await;
        let internal =
            internal.map_err(|error| Error::new(ErrorKind::Refused, error.to_string()))?;
        let Some(next) = internal.acknowledged(subscription).map(|last| last.next()) else {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("{topic} has no cursor for {subscription}"),
            ));
        };
        let reset = self.call(routes::RESET_CURSOR).argument(subscription);
        let reset = reset.json(&json!({"ledgerId": next.ledger, "entryId": next.entry}));
        client.send(&Target::Service, &reset).await.map(drop)
    }

    async fn unload_partition(&self, client: &Client) -> Result<(), Error> {
        let known = lock(self.unloaded).get(&self.item.topic).cloned();
        if let Some(answer) = known {
            return answer;
        }
        let answer =
            client.send(&Target::Service, &self.call(routes::UNLOAD_TOPIC)).await.map(drop);
        lock(self.unloaded).insert(self.item.topic.clone(), answer.clone());
        answer
    }

    /// What a partition that was unloaded whole shows, where asking for its stats could load it.
    async fn without_stats(&mut self, readings: &Readings<'_>) -> Result<Option<Seen>, Error> {
        let now = loading::of(readings, &self.item.topic).await?;
        let is_anew = self.loading.as_ref().is_some_and(|before| now.follows(before));
        Ok(match (&*now, self.item.consumers.is_empty()) {
            (Loading::Not, false) => {
                self.item.consumers_back = Some(0);
                Some(Seen::Settling("its consumers have not come back".to_owned()))
            }
            (_, true) if is_anew => Some(Seen::Done("it had no consumer".to_owned())),
            (_, true) => Some(Seen::NotYet("the topic shows no sign of an unload".to_owned())),
            _ => None,
        })
    }
}

impl Step for UnloadStep<'_> {
    fn subject(&self) -> String {
        self.item.subject()
    }

    fn turn(&self) -> Turn {
        Turn { lane: Some(self.item.topic.to_string()), ..Turn::default() }
    }

    fn prepare<'a>(
        &'a mut self,
        readings: &'a Readings<'a>,
    ) -> BoxFuture<'a, Result<Option<String>, Error>> {
        boxed(async move {
            self.item.cursor_before = self.cursor(readings).await;
            // The plan may be minutes old, and its connections gone by themselves.
            let stats = readings.get::<TopicStats>(self.call(routes::STATS)).await;
            let own = stats
                .as_ref()
                .ok()
                .and_then(|stats| stats.subscriptions.get(&self.item.subscription));
            if let Some(own) = own {
                self.item.consumers = connections(own);
                self.was_replicated = own.is_replicated == Some(true);
            }
            match self.fallback {
                Some(Fallback::Topic) => {
                    self.loading = loading::of(readings, &self.item.topic).await.ok()
                }
                // Without them it is not known whether the mark must be put back.
                Some(Fallback::Rewind) => drop(stats?),
                None => {}
            }
            Ok(None)
        })
    }

    fn send<'a>(&'a mut self, runner: &'a Runner<'a>) -> BoxFuture<'a, Result<(), Error>> {
        let client = runner.cx.client;
        boxed(async move {
            match self.fallback {
                Some(Fallback::Rewind) => self.rewind(client).await,
                Some(Fallback::Topic) => self.unload_partition(client).await,
                None => {
                    let unload =
                        self.call(routes::UNLOAD_SUBSCRIPTION).argument(&self.item.subscription);
                    client.send(&Target::Service, &unload).await.map(drop)
                }
            }
        })
    }

    fn look<'a>(&'a mut self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            if self.fallback == Some(Fallback::Topic)
                && let Some(seen) = self.without_stats(readings).await?
            {
                return Ok(seen);
            }
            let stats = readings.get::<TopicStats>(self.call(routes::STATS)).await?;
            let own = stats.subscriptions.get(&self.item.subscription);
            self.item.cursor_after = self.cursor(readings).await;
            let (item, now) = (&mut *self.item, own.map(connections).unwrap_or_default());
            // What was published meanwhile is there to be read too.
            if item.backlog == 0 {
                item.backlog = own.map_or(0, |own| own.msg_backlog.max(0) as u64);
            }
            let stayed = now.intersection(&item.consumers).count();
            item.consumers_back = Some(now.len() - stayed);
            let remark =
                format!("consumers: {}; cursor: {}", item.consumers_text(), item.cursor_text());
            let should_move = item.backlog > 0 && item.cursor_before.is_some();
            Ok(if item.consumers.is_empty() {
                Seen::Same("it had no consumer to disconnect".to_owned())
            } else if stayed > 0 {
                Seen::NotYet(format!("{stayed} of its {} connections stayed", item.consumers.len()))
            } else if item.consumers_are_back()
                && (!should_move || item.cursor_moved() == Some(true))
            {
                Seen::Done(remark)
            } else {
                Seen::Settling(remark)
            })
        })
    }

    fn finally(&self) -> Option<CallStep> {
        let own =
            Subscription { topic: self.item.topic.clone(), name: self.item.subscription.clone() };
        (self.fallback == Some(Fallback::Rewind) && self.was_replicated)
            .then(|| marking_again(&own))
    }
}
