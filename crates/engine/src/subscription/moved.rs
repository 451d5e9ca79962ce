//! The check that a cursor was reset. Consumers can read a short replay again before it is seen, so
//! their new connections count too: a reset closes the old ones.

use super::backlog::Backlog;
use crate::calls::{Before, Check};
use crate::readings::Readings;
use crate::request::Subscription;
use crate::runner::Seen;
use crate::unload::connections;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Error, routes};
use pulsarscope_core::internal::stats::{Position, TopicStats};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub struct Moved {
    /// On one partition.
    pub subscription: Subscription,
    /// `None` if the broker could not place the time.
    pub to: Option<Position>,
}

#[derive(Default, Serialize, Deserialize)]
struct Start {
    connections: BTreeSet<String>,
    /// The oldest unacknowledged entry.
    head: Option<Position>,
    /// Where the topic ended.
    end: Option<Position>,
}

impl Moved {
    async fn connections(&self, readings: &Readings<'_>) -> Result<BTreeSet<String>, Error> {
        let stats = Call::on_topic(routes::STATS, &self.subscription.topic);
        let stats = readings.get::<TopicStats>(stats).await?;
        Ok(stats.subscriptions.get(&self.subscription.name).map(connections).unwrap_or_default())
    }

    fn goal(&self, start: &Start) -> Option<Position> {
        self.to.map(|to| to.min(start.end.unwrap_or(Position::EARLIEST)))
    }
}

fn is_at(backlog: &Backlog, goal: Position) -> bool {
    backlog.waiting_before(goal) == 0 && backlog.acknowledged_from(goal) == 0
}

impl Check for Moved {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        boxed(async move {
            let backlog = Backlog::read(readings, &self.subscription).await?;
            let start = Start {
                connections: self.connections(readings).await?,
                head: backlog.waiting().next(),
                end: backlog.newest().map(Position::next),
            };
            let is_there = self.goal(&start).is_some_and(|goal| is_at(&backlog, goal));
            Ok(match is_there && start.connections.is_empty() {
                true => Before::Unchanged("the cursor is there already".to_owned()),
                false => Before::Send(json!(start)),
            })
        })
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        before: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let start = Start::deserialize(before).unwrap_or_default();
            let backlog = Backlog::read(readings, &self.subscription).await?;
            let now = self.connections(readings).await?;
            let goal = self.goal(&start);
            let is_moved = match goal {
                _ if !start.connections.is_empty() => {
                    start.connections.is_disjoint(&now)
                        && goal.is_none_or(|goal| backlog.waiting_before(goal) == 0)
                }
                // A consumer that has come since may have read on.
                Some(goal) if now.is_empty() => is_at(&backlog, goal),
                _ => backlog.waiting().next() != start.head,
            };
            Ok(match is_moved {
                true => Seen::Done(backlog.in_words()),
                false => Seen::NotYet(format!("the cursor is not there; {}", backlog.in_words())),
            })
        })
    }
}
