//! Running, triggering and deleting a function, a source or a sink.

use super::form::{Form, in_sight, number_in, topic_in_sight};
use super::{Asked, filled};
use crate::functions::named;
use pulsarscope_core::internal::functions::{FunctionName, Kind};
use pulsarscope_engine::Request;
use pulsarscope_engine::functions::{Operation, config_of};
use serde_json::json;

/// The one that the view names, or else one that is typed.
pub fn function(form: &mut Form<'_>) -> Option<FunctionName> {
    let cx = form.cx;
    named(cx).ok().or_else(|| {
        let known = cx.screens.console.functions().entries(&cx.guard.area());
        let names = Vec::from_iter(known.iter().map(|(name, _)| name.to_string()));
        let question = form.ask("function", "Name").example("tenant/namespace/name");
        question.completing(&names).required(|typed| {
            let found = known.iter().find(|(name, _)| name.to_string() == typed);
            let name = FunctionName::parse(found.map_or(Kind::Function, |own| own.0.kind), typed)?;
            in_sight(cx, name.namespace.tenant()).map(|()| name)
        })
    })
}

fn operate(form: &mut Form<'_>, operation: Operation) -> Asked {
    let function = function(form);
    let question = form.ask("instance", "Instance").example("all of them");
    let instance = question.optional(|typed| number_in(typed, 0..=100_000));
    filled!(function, instance);
    Ok(Some(Request::OperateFunction { function, operation, instance }))
}

pub async fn start(form: &mut Form<'_>) -> Asked {
    operate(form, Operation::Start)
}

pub async fn stop(form: &mut Form<'_>) -> Asked {
    operate(form, Operation::Stop)
}

pub async fn restart(form: &mut Form<'_>) -> Asked {
    operate(form, Operation::Restart)
}

pub async fn scale(form: &mut Form<'_>) -> Asked {
    let function = function(form);
    filled!(function);
    let present = config_of(form.cx.client(), &function).await?.parallelism().unwrap_or(1);
    let count = form.ask("instances", "Instances").start(&present.to_string()).number(1..=1000);
    Ok(count
        .map(|count| Request::UpdateFunction { function, config: json!({"parallelism": count}) }))
}

pub async fn trigger(form: &mut Form<'_>) -> Asked {
    let (cx, function) = (form.cx, function(form));
    let value = form.ask("value", "Value").lines().private().required(|typed| Ok(typed.to_owned()));
    let topic = form
        .ask("input", "Input")
        .example("its only one")
        .optional(|typed| topic_in_sight(cx, typed));
    filled!(function, value, topic);
    Ok(Some(Request::TriggerFunction { function, value, topic }))
}

pub async fn delete(form: &mut Form<'_>) -> Asked {
    Ok(function(form).map(|function| Request::DeleteFunction { function }))
}
