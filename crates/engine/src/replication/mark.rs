//! An administrator's switch for one subscription.

use crate::calls::{CallStep, Replies};
use crate::names;
use crate::plan::{Planned, valid};
use crate::request::Subscription;
use crate::topic::stored_only;
use crate::{Context, Plan};
use pulsarscope_client::call::Call;
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_client::{Client, Error, ErrorKind, Wake, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::{catalogue, replication};

/// It is sent whatever the broker shows, since a reset erases the stored mark and not the one in memory.
pub fn marking(own: &Subscription, on: bool) -> CallStep {
    let call = |route| Call::on_topic(route, &own.topic).argument(&own.name);
    let check = Replies::new([call(routes::REPLICATED)], move |[partitions]| {
        let partitions =
            partitions.as_object().filter(|all| !all.is_empty()).ok_or("it is not there")?;
        match partitions.iter().find(|(_, replicated)| **replicated != on) {
            Some((name, _)) => Err(format!("on {name} it has not happened")),
            None => Ok(String::new()),
        }
    });
    CallStep::new(own, call(routes::SET_REPLICATED).json(&on.into()), check)
}

/// What follows a reset of a replicated subscription.
pub fn marking_again(own: &Subscription) -> CallStep {
    let mut step = marking(own, true);
    "it must be marked as replicated again".clone_into(&mut step.subject);
    step
}

/// Fails while the effective policy is true, or could be.
pub async fn check_unmarking(
    client: &Client,
    topic: &TopicName,
    subscription: &str,
    wake: Wake,
) -> Result<(), Error> {
    let selection =
        Selection { policy: Some(catalogue::find(replication::KEY)?), ..Selection::default() };
    let settings = read_topic(client, topic, wake, &selection).await?.settings;
    match replication::refusal_to_unmark(&settings.explain(replication::KEY)?) {
        Some(why) => Err(Error::new(
            ErrorKind::Refused,
            format!("{subscription} must stay replicated: {why}"),
        )),
        None => Ok(()),
    }
}

/// Switches a subscription on all the topic's partitions. It loads them.
pub async fn switch(cx: &Context<'_>, own: &Subscription, on: bool) -> Planned {
    valid("subscription", names::segment(&own.name))?;
    stored_only(&own.topic)?;
    if !on {
        let wake = if cx.wake { Wake::IfNeeded } else { Wake::Never };
        check_unmarking(cx.client, &own.topic, &own.name, wake).await?;
    }
    let (state, Subscription { topic, name }) = (if on { "on" } else { "off" }, own);
    let again = if on { "" } else { " A consumer that asks for replication switches it on again." };
    let plan = Plan::new(
        &format!("Switch {state}"),
        format!("Switch replication {state} for {own}"),
        format!("Replication of {name} would be switched {state}, on every partition of {topic}."),
        format!("Replication of {name} is switched {state}.{again}"),
    );
    Ok(plan.steps([marking(own, on)]))
}
