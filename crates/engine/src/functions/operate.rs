//! Starting, stopping and restarting instances.

use super::restarted::Witness;
use super::{PATIENCE, existing, standing, status};
use crate::calls::{Before, CallStep, Check};
use crate::plan::Planned;
use crate::readings::Readings;
use crate::runner::Seen;
use crate::stages::{Stage, Staged};
use crate::{Context, Plan, PlanError, Work};
use pulsarscope_client::Error;
use pulsarscope_client::functions::Action;
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_core::internal::functions::{FunctionName, Instance, Kind, State, Status};
use pulsarscope_core::internal::units::{capitalised, plural, short_list};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Start,
    Stop,
    Restart,
}

impl Operation {
    pub fn key(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Restart => "restart",
        }
    }

    /// Pulsar refuses to start one that is down. It restarts a stopped one, but still takes it for stopped.
    fn applies_to(self, instance: &Instance) -> bool {
        (instance.state == State::Stopped) == (self == Self::Start)
    }
}

struct Operated {
    function: FunctionName,
    operation: Operation,
    instance: Option<u32>,
    witness: Option<Witness>,
}

impl Operated {
    fn meant<'s>(&self, status: &'s Status) -> impl Iterator<Item = &'s Instance> {
        status.instances.iter().filter(|own| self.instance.is_none_or(|id| id == own.id))
    }
}

impl Check for Operated {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        boxed(async move {
            let status = status(readings, &self.function).await?;
            Ok(match &self.witness {
                _ if !self.meant(&status).any(|own| self.operation.applies_to(own)) => {
                    Before::Unchanged(standing(&status))
                }
                Some(witness) => Before::Send(witness.note(readings, &status).await),
                None => Before::Send(Value::Null),
            })
        })
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        before: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let status = status(readings, &self.function).await?;
            let goal =
                if self.operation == Operation::Stop { State::Stopped } else { State::Running };
            let states = Vec::from_iter(self.meant(&status).map(|own| own.state));
            let is_there = !states.is_empty() && states.iter().all(|state| *state == goal);
            Ok(match &self.witness {
                _ if !is_there => Seen::NotYet(standing(&status)),
                Some(own) if !own.shows_restart(readings, &status, before, self.instance).await => {
                    Seen::NotYet("it runs, but nothing shows that it has restarted".to_owned())
                }
                _ if self.operation == Operation::Restart => Seen::Done(String::new()),
                _ => Seen::Done(standing(&status)),
            })
        })
    }
}

fn step(
    function: &FunctionName,
    operation: Operation,
    instance: Option<u32>,
    witness: Option<Witness>,
) -> CallStep {
    let action = match (operation, instance) {
        (Operation::Start, None) => Action::Start,
        (Operation::Stop, None) => Action::Stop,
        (Operation::Start, Some(_)) => Action::StartInstance,
        (Operation::Stop, Some(_)) => Action::StopInstance,
        (Operation::Restart, _) => Action::RestartInstance,
    };
    let call = instance.iter().fold(action.call(function), |call, id| call.argument(id));
    let subject = instance.map_or_else(|| function.to_string(), |id| format!("{function}:{id}"));
    let check = Operated { function: function.clone(), operation, instance, witness };
    CallStep::new(subject, call, check).waiting(PATIENCE)
}

pub async fn operate(
    cx: &Context<'_>,
    function: &FunctionName,
    operation: Operation,
    instance: Option<u32>,
) -> Planned {
    let present = existing(cx.client, function).await?;
    let all = &present.status.instances;
    if let Some(id) = instance.filter(|id| present.status.instance(*id).is_none()) {
        let known = short_list(&Vec::from_iter(all.iter().map(|own| own.id.to_string())));
        return Err(PlanError::Field("instance", format!("it has no instance {id}, only {known}")));
    }
    let what = match instance {
        Some(id) => format!("instance {id} of {}", function.with_kind()),
        None => function.with_kind(),
    };
    let verb = capitalised(operation.key());
    let title = format!("{verb} {what}");
    let meant = all.iter().filter(|own| instance.is_none_or(|id| id == own.id));
    let due = Vec::from_iter(meant.filter(|own| operation.applies_to(own)).map(|own| own.id));
    if due.is_empty() {
        let why = match operation {
            Operation::Start => format!("{what} is not stopped ({})", standing(&present.status)),
            Operation::Stop => format!("{what} is stopped already"),
            Operation::Restart => format!("{what} is stopped; start it instead"),
        };
        return Ok(Plan::nothing(title, why));
    }
    let some = plural(due.len(), "instance");
    let is_last = due.len() + present.status.count(State::Stopped) == all.len();
    let (effect, done) = match (operation, function.kind) {
        (Operation::Start, Kind::Source) => ("It publishes again.", "started"),
        (Operation::Start, _) => ("It goes on where its subscription stands.", "started"),
        (Operation::Stop, _) if !is_last => ("The others take over the work.", "stopped"),
        (Operation::Stop, Kind::Source) => ("It then publishes nothing.", "stopped"),
        (Operation::Stop, _) => {
            ("Its input is kept as backlog, which counts towards the topic's quota.", "stopped")
        }
        (Operation::Restart, _) => (
            "Each is running again before the next is taken. What it has not acknowledged is delivered again.",
            "restarted",
        ),
    };
    let is = if due.len() == 1 { "is" } else { "are" };
    let summary = format!("Of {}, {some} {is} {done}. {effect}", function.with_kind());
    let plan = Plan::new(&verb, title, summary, format!("{} is {done}.", capitalised(&what)));
    if operation != Operation::Restart {
        let plan = Plan { disrupts: operation == Operation::Stop, ..plan };
        return Ok(plan.steps([step(function, operation, instance, None)]));
    }
    let witness = Witness::of(cx, &present).await;
    let staged = |id: &u32| Staged {
        step: step(function, operation, Some(*id), Some(witness.clone())),
        creates: None,
        within: Vec::new(),
        must_follow: false,
    };
    let lane = due.iter().map(staged).collect();
    Ok(Plan { work: Work::Stages(vec![Stage::Lanes(vec![lane])]), ..plan.disrupting() })
}
