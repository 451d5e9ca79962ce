//! Giving a function one message, and showing what it makes of it.

use super::existing;
use crate::calls::{Before, CallStep, Check};
use crate::plan::{Planned, refusal};
use crate::readings::Readings;
use crate::runner::Seen;
use crate::{Context, Plan, PlanError};
use pulsarscope_client::call::Call;
use pulsarscope_client::functions::Action;
use pulsarscope_client::multipart::{self, Part};
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::functions::{FunctionName, Input, Kind, State};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::input::clipped;
use pulsarscope_core::internal::policy::{field, text};
use pulsarscope_core::internal::units::short_list;
use serde_json::{Value, json};
use std::time::Duration;

const SHOWN_CHARS: usize = 4000;
const SUBSCRIBING: Duration = Duration::from_secs(20);
/// Pulsar's answer when the message was published, and no output came in ten seconds.
const NO_OUTPUT: u16 = 408;

/// Only the answer tells of the output.
struct Output {
    input: TopicName,
    /// The function's own, if an instance is running.
    subscription: Option<String>,
}

impl Output {
    /// An instance counts as running before it has subscribed, and would miss the message.
    async fn await_subscription(&self, client: &Client) {
        let Some(name) = &self.subscription else { return };
        let call = Call::on_topic(routes::SUBSCRIPTIONS, &self.input).within(SUBSCRIBING);
        let clock = client.transport();
        let until = clock.now() + SUBSCRIBING.as_millis() as u64;
        while clock.now() < until {
            match client.get::<Vec<String>>(&Target::Service, &call).await {
                Ok(all) if all.contains(name) => return,
                // Pulsar's answer to the trigger then says what is wrong, if anything is.
                Err(error) if error.kind() != ErrorKind::NotFound => return,
                _ => clock.sleep(Duration::from_millis(500)).await,
            }
        }
    }
}

impl Check for Output {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        boxed(async {
            self.await_subscription(readings.client).await;
            Ok(Before::Send(Value::Null))
        })
    }

    fn answered(&self, answer: Result<Response, Error>, noted: &mut Value) -> Result<(), Error> {
        *noted = match answer {
            Err(error) if error.status() == Some(NO_OUTPUT) => {
                json!({"lack": "the message was published, but no output came within 10 s"})
            }
            Err(error) => return Err(error),
            Ok(reply) if reply.body.is_empty() => json!({"lack": "it gave no output"}),
            Ok(reply) => json!({"output": String::from_utf8_lossy(&reply.body)}),
        };
        Ok(())
    }

    fn look<'a>(
        &'a self,
        _: &'a Readings<'a>,
        noted: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            Ok(match field(noted, "output").as_str() {
                Some(output) => {
                    Seen::Done(format!("its output: “{}”", clipped(output, SHOWN_CHARS)))
                }
                None => Seen::NotYet(text(noted, "lack").to_owned()),
            })
        })
    }
}

pub async fn trigger(
    cx: &Context<'_>,
    function: &FunctionName,
    value: &str,
    topic: Option<&TopicName>,
) -> Planned {
    if function.kind != Kind::Function {
        return Err(refusal("Pulsar triggers only functions, not sources or sinks".to_owned()));
    }
    let present = existing(cx.client, function).await?;
    // Pulsar knows an input only as its configuration spells it.
    let specs = field(&present.config.document, "inputSpecs").as_object();
    let spelled = specs.into_iter().flat_map(|all| all.keys());
    let inputs = present.config.inputs();
    let inputs = Vec::from_iter(spelled.filter_map(|name| {
        Some((name, name.parse::<TopicName>().ok()?))
            .filter(|(_, topic)| inputs.contains(&Input::Topic(topic.clone())))
    }));
    let chosen = match (topic, inputs.as_slice()) {
        (_, []) => {
            return Err(refusal("it reads by a pattern; send to one of those topics".into()));
        }
        (None, [only]) => Some(only),
        (topic, all) => all.iter().find(|(_, own)| Some(own) == topic),
    };
    let Some((spelled, input)) = chosen else {
        let names = Vec::from_iter(inputs.iter().map(|(name, _)| (*name).clone()));
        let why = format!("give one of its inputs: {}", short_list(&names));
        return Err(PlanError::Field("input", why));
    };
    let mut call = Action::Trigger.call(function);
    call.body = multipart::join(&[Part::text("data", value), Part::text("topic", *spelled)]);
    let summary = format!(
        "The value is published to {}, and what {function} makes of it is shown.",
        Input::Topic(input.clone())
    );
    let title = format!("Trigger {}", function.with_kind());
    let is_idle = present.status.count(State::Running) == 0;
    let is_mute = present.config.output().is_none();
    let subscription = (!is_idle).then(|| present.config.subscription(function));
    let output = Output { input: input.clone(), subscription };
    let step =
        CallStep::new(function, call, output).given(input.to_string()).waiting(Duration::ZERO);
    Ok(Plan::new("Trigger", title, summary, format!("{function} has processed it."))
        .warning(Some("It is a real message: every subscription of that topic gets it, and the output is published too."))
        .warning(is_idle.then_some("No instance is running, so no output will come."))
        .warning(is_mute.then_some("It has no output topic, so nothing will show that it was processed."))
        .disrupting()
        .steps([step]))
}
