//! The check that a cursor has passed over the entries that it was to.

use super::backlog::{Backlog, position_at};
use super::entries;
use crate::calls::{Before, Check};
use crate::readings::Readings;
use crate::request::Subscription;
use crate::runner::Seen;
use pulsarscope_client::Error;
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_core::internal::stats::Position;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Passing {
    /// All that is there when the call is sent.
    All,
    OlderThan(u32),
    Through(Position),
}

/// The subscription is on one partition.
pub struct Passed(pub Subscription, pub Passing);

impl Check for Passed {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        boxed(async move {
            let (client, backlog) = (readings.client, Backlog::read(readings, &self.0).await?);
            let (end, nothing) = match self.1 {
                Passing::Through(last) => (Some(last.next()), "they are acknowledged already"),
                _ if backlog.waiting_before(Position::LATEST) == 0 => (None, "it has no backlog"),
                Passing::All => (backlog.newest().map(Position::next), "it has no backlog"),
                Passing::OlderThan(seconds) => {
                    let time = client.transport().now().saturating_sub(u64::from(seconds) * 1000);
                    (
                        Some(position_at(client, &self.0.topic, time).await?),
                        "nothing in its backlog is that old",
                    )
                }
            };
            Ok(match end.filter(|end| backlog.waiting_before(*end) > 0) {
                Some(end) => Before::Send(json!(end)),
                None => Before::Unchanged(nothing.to_owned()),
            })
        })
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        end: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let backlog = Backlog::read(readings, &self.0).await?;
            Ok(
                match backlog.waiting_before(Position::deserialize(end).unwrap_or(Position::LATEST))
                {
                    0 => Seen::Done(backlog.in_words()),
                    left => {
                        Seen::NotYet(format!("its backlog still holds {} of those", entries(left)))
                    }
                },
            )
        })
    }
}
