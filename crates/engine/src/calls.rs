//! A step that is plain admin calls, with the check that shows its effect.

use crate::readings::Readings;
use crate::releases;
use crate::runner::{Runner, Seen, Step, Turn};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{BoxFuture, Portable, boxed};
use pulsarscope_client::{Error, ErrorKind, Target};
use pulsarscope_core::internal::http::Response;
use pulsarscope_protocol::jobs::StepResult;
use serde_json::Value;
use std::time::Duration;

/// Enough for a change to reach every broker through the metadata store.
pub const PATIENCE: Duration = Duration::from_secs(6);

/// The pauses before a call is sent again to a broker that does not know of its new subject yet.
const UNTIL_KNOWN_MS: [u64; 4] = [100, 300, 1000, 2000];

pub struct CallStep {
    pub subject: String,
    pub calls: Vec<Call>,
    check: Box<dyn Check>,
    /// What the plan showed, and must still hold when it is started.
    premise: String,
    finally: Option<Box<dyn Follow>>,
    /// Steps with the same lane write one record, and so go one after the other.
    lane: Option<String>,
    /// Whether what it changes has only just been created.
    pub is_on_new: bool,
    /// How long its effect may take to show.
    pub patience: Duration,
    /// What its calls hold, and no reason for a failure may quote.
    secrets: Vec<String>,
}

pub trait Follow: Fn() -> CallStep + Portable {}
impl<F: Fn() -> CallStep + Portable> Follow for F {}

pub enum Before {
    /// With what a later look compares against.
    Send(Value),
    /// With why there is nothing to send.
    Unchanged(String),
}

pub trait Check: Portable {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>>;

    /// Where only the answer shows the effect, it can be put in the place of `before`.
    fn answered(&self, answer: Result<Response, Error>, _: &mut Value) -> Result<(), Error> {
        answer.map(drop)
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        before: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>>;
}

/// Gives a remark if the replies show the step's effect, and otherwise what they show.
pub trait Expectation<const N: usize>:
    Fn([&Value; N]) -> Result<String, String> + Portable
{
}
impl<const N: usize, F: Fn([&Value; N]) -> Result<String, String> + Portable> Expectation<N> for F {}

/// A check that goes by the replies to some reads. A reply is null if there is no such thing.
pub struct Replies<const N: usize> {
    reads: [Call; N],
    expectation: Box<dyn Expectation<N>>,
    /// What to say if the effect is there beforehand. Without it, the step is sent even so.
    already: Option<&'static str>,
}

impl<const N: usize> Replies<N> {
    pub fn new(
        reads: [Call; N],
        expectation: impl Fn([&Value; N]) -> Result<String, String> + Portable + 'static,
    ) -> Self {
        Self { reads, expectation: Box::new(expectation), already: None }
    }

    pub fn unless(self, already: &'static str) -> Self {
        Self { already: Some(already), ..self }
    }

    async fn judge(&self, readings: &Readings<'_>) -> Result<Result<String, String>, Error> {
        let mut replies = Vec::new();
        for read in &self.reads {
            replies.push(readings.value(read).await?);
        }
        let reply = |index: usize| replies.get(index).map_or(&Value::Null, |reply| &**reply);
        Ok((self.expectation)(std::array::from_fn(reply)))
    }
}

/// For an expectation that has nothing to remark when it holds.
pub fn expect(holds: bool, otherwise: &str) -> Result<String, String> {
    if holds { Ok(String::new()) } else { Err(otherwise.to_owned()) }
}

impl<const N: usize> Check for Replies<N> {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        boxed(async move {
            Ok(match self.already {
                // If this read fails, the write may still work.
                Some(already) if matches!(self.judge(readings).await, Ok(Ok(_))) => {
                    Before::Unchanged(already.to_owned())
                }
                _ => Before::Send(Value::Null),
            })
        })
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        _: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move { Ok(self.judge(readings).await?.map_or_else(Seen::NotYet, Seen::Done)) })
    }
}

impl CallStep {
    pub fn new(subject: impl ToString, call: Call, check: impl Check + 'static) -> Self {
        Self {
            subject: subject.to_string(),
            calls: vec![call],
            check: Box::new(check),
            premise: String::new(),
            finally: None,
            lane: None,
            is_on_new: false,
            patience: PATIENCE,
            secrets: Vec::new(),
        }
    }

    pub fn after(mut self, first: Option<Call>) -> Self {
        self.calls.splice(..0, first);
        self
    }

    pub fn given(self, premise: String) -> Self {
        Self { premise, ..self }
    }

    pub fn waiting(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub fn holding(self, secrets: Vec<String>) -> Self {
        Self { secrets, ..self }
    }

    pub fn in_lane(self, lane: impl ToString) -> Self {
        Self { lane: Some(lane.to_string()), ..self }
    }

    pub fn followed_by(self, finally: impl Follow + 'static) -> Self {
        Self { finally: Some(Box::new(finally)), ..self }
    }

    /// What tells it from another step on the same subject.
    pub fn key(&self) -> String {
        let paths = self.calls.iter().map(|call| call.path().unwrap_or_default());
        paths.chain([self.premise.clone()]).collect()
    }

    pub fn begun(&self) -> Begun<'_> {
        Begun { step: self, before: Value::Null }
    }
}

pub struct Begun<'s> {
    step: &'s CallStep,
    before: Value,
}

impl Step for Begun<'_> {
    fn subject(&self) -> String {
        self.step.subject.clone()
    }

    fn turn(&self) -> Turn {
        Turn { lane: self.step.lane.clone(), ..Turn::default() }
    }

    fn prepare<'a>(
        &'a mut self,
        readings: &'a Readings<'a>,
    ) -> BoxFuture<'a, Result<Option<String>, Error>> {
        boxed(async move {
            match self.step.check.before(readings).await? {
                Before::Send(before) => self.before = before,
                Before::Unchanged(why) => return Ok(Some(why)),
            }
            Ok(None)
        })
    }

    fn send<'a>(&'a mut self, runner: &'a Runner<'a>) -> BoxFuture<'a, Result<(), Error>> {
        boxed(async move {
            for call in &self.step.calls {
                let client = runner.cx.client;
                let mut sent = client.send(&Target::Service, call).await;
                // "Not found" is a refusal, so the write has not happened.
                for pause in UNTIL_KNOWN_MS.into_iter().filter(|_| self.step.is_on_new) {
                    if !sent.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                        break;
                    }
                    client.transport().sleep(Duration::from_millis(pause)).await;
                    sent = client.send(&Target::Service, call).await;
                }
                let explained = |error| releases::explained(call.route, error);
                let sent = sent.map_err(|error| explained(error).without(&self.step.secrets));
                self.step.check.answered(sent, &mut self.before)?;
            }
            Ok(())
        })
    }

    fn look<'a>(&'a mut self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Seen, Error>> {
        self.step.check.look(readings, &self.before)
    }

    fn finally(&self) -> Option<CallStep> {
        self.step.finally.as_ref().map(|finally| finally())
    }
}

pub async fn take(runner: &Runner<'_>, steps: &[CallStep]) -> Vec<StepResult> {
    let mut begun: Vec<Begun<'_>> = steps.iter().map(CallStep::begun).collect();
    runner.round(&mut begun, longest_patience(steps)).await
}

pub fn longest_patience<'s>(steps: impl IntoIterator<Item = &'s CallStep>) -> Duration {
    steps.into_iter().map(|step| step.patience).max().unwrap_or(PATIENCE)
}
