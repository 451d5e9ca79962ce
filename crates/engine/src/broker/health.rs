//! Pulsar's health check. It publishes a message and reads it back, so it runs only when asked for.

use crate::plan::Planned;
use crate::readings::Readings;
use crate::runner::{Runner, Seen, Step};
use crate::{Context, Plan, PlanError, Work};
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Error, Target, routes};
use pulsarscope_core::internal::units::{plural, short_list};
use pulsarscope_protocol::jobs::StepResult;
use std::time::Duration;

pub fn health_call() -> Call {
    Call::new(routes::HEALTH).parameter("topicVersion", "V2")
}

pub async fn check_health(cx: &Context<'_>, only: Option<&str>) -> Planned {
    let mut brokers = Api(cx.reader()).brokers().await?;
    brokers.sort();
    if let Some(only) = only {
        if !brokers.iter().any(|id| id == only) {
            let why = format!(
                "`{only}` is not a broker of this cluster, which has {}",
                short_list(&brokers)
            );
            return Err(PlanError::Field("broker", why));
        }
        brokers = vec![only.to_owned()];
    }
    let whom = only.map_or_else(|| plural(brokers.len(), "broker"), str::to_owned);
    let plan = Plan::new(
        "Run the check",
        format!("Check the health of {whom}"),
        format!(
            "On {whom}, Pulsar looks for deadlocks, then publishes a message to the broker's own topic and reads it back. That tests the bookies too."
        ),
        format!("The health check passed on {whom}."),
    );
    Ok(Plan { work: Work::Health(brokers), ..plan })
}

struct HealthCheck<'a> {
    broker: &'a str,
    has_passed: bool,
}

impl Step for HealthCheck<'_> {
    fn subject(&self) -> String {
        format!("the health of {}", self.broker)
    }

    fn send<'a>(&'a mut self, runner: &'a Runner<'a>) -> BoxFuture<'a, Result<(), Error>> {
        boxed(async move {
            let target = Target::Broker(self.broker.to_owned());
            let reply = runner.cx.client.send(&target, &health_call()).await?;
            self.has_passed = reply.body.trim_ascii() == b"ok";
            Ok(())
        })
    }

    /// The answer is all that there is to see.
    fn look<'a>(&'a mut self, _: &'a Readings<'a>) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            Ok(match self.has_passed {
                true => Seen::Done(String::new()),
                false => Seen::NotYet("the broker did not say “ok”".to_owned()),
            })
        })
    }
}

pub async fn take_health(runner: &Runner<'_>, brokers: &[String]) -> Vec<StepResult> {
    let mut steps: Vec<HealthCheck<'_>> =
        brokers.iter().map(|broker| HealthCheck { broker, has_passed: false }).collect();
    runner.round(&mut steps, Duration::ZERO).await
}
