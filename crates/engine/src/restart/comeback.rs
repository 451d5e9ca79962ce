//! The step in which a drained broker is restarted, and comes back.

use crate::readings::Readings;
use crate::runner::{Runner, Seen, Step};
use pulsarscope_client::Error;
use pulsarscope_client::api::Api;
use pulsarscope_client::transport::{BoxFuture, boxed};

/// A broker goes through all its ledgers to say when it started.
const BETWEEN_QUESTIONS_MS: u64 = 3000;

/// The step's remark for as long as the broker runs on.
pub fn asking(broker: &str) -> String {
    format!("restart {broker} now")
}

pub struct Comeback<'a> {
    broker: &'a str,
    /// The brokers, and when this one had started, before it was restarted.
    others: Vec<String>,
    started_at: Option<u64>,
    asked_at: Option<u64>,
    was_down: bool,
    /// Its id now. A broker that is replaced, as a Deployment's pod is, has another.
    pub back_as: Option<String>,
}

impl<'a> Comeback<'a> {
    pub fn of(broker: &'a str) -> Self {
        Self {
            broker,
            others: Vec::new(),
            started_at: None,
            asked_at: None,
            was_down: false,
            back_as: None,
        }
    }

    async fn has_restarted(&mut self, api: Api<'_>) -> bool {
        let now = api.0.transport().now();
        let Some(before) = self.started_at else { return self.was_down };
        if !self.was_down && self.asked_at.is_some_and(|at| now < at + BETWEEN_QUESTIONS_MS) {
            return false;
        }
        self.asked_at = Some(now);
        let started_at = api.process(self.broker).await.ok().and_then(|own| own.started_at);
        // One that only failed to answer for a while has not restarted.
        self.was_down &= started_at != Some(before);
        started_at.is_some_and(|at| at != before)
    }
}

impl Step for Comeback<'_> {
    fn subject(&self) -> String {
        self.broker.to_owned()
    }

    fn prepare<'a>(
        &'a mut self,
        readings: &'a Readings<'a>,
    ) -> BoxFuture<'a, Result<Option<String>, Error>> {
        boxed(async move {
            let api = Api(readings.client);
            self.others = api.brokers().await?;
            self.started_at = api.process(self.broker).await?.started_at;
            Ok(None)
        })
    }

    fn send<'a>(&'a mut self, runner: &'a Runner<'a>) -> BoxFuture<'a, Result<(), Error>> {
        match runner.cx.attendant {
            Some(attendant) => attendant.restart(self.broker),
            None => boxed(async { Ok(()) }),
        }
    }

    fn look<'a>(&'a mut self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let (api, broker) = (Api(readings.client), self.broker);
            // The admin URL may be that of the broker itself.
            let listed = api.brokers().await.unwrap_or_default();
            let same = listed.iter().find(|id| *id == broker);
            let id = same.or_else(|| listed.iter().find(|id| !self.others.contains(id)));
            let is_ready = match id {
                Some(id) => api.ping(id).await.is_ok(),
                None => false,
            };
            self.was_down |= !is_ready;
            if is_ready && (same.is_none() || self.has_restarted(api).await) {
                self.back_as = id.cloned();
                let other = id.filter(|_| same.is_none()).map(|id| format!(", as {id}"));
                return Ok(Seen::Done(format!("it is back{}", other.unwrap_or_default())));
            }
            Ok(Seen::Working(match self.was_down {
                true => format!("waiting for {broker} to come back"),
                false => asking(broker),
            }))
        })
    }
}
