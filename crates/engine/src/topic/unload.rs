//! Closing a topic on its broker.

use super::{carried, on_each};
use crate::calls::{Before, Check};
use crate::loading::{self, Loading};
use crate::plan::Planned;
use crate::readings::Readings;
use crate::runner::Seen;
use crate::{Context, Plan};
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Error, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::units::plural;
use serde::Deserialize;
use serde_json::{Value, json};

struct Unloaded(TopicName);

impl Check for Unloaded {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        // A topic that hangs while it loads is in no list, and needs the unload most of all.
        boxed(async {
            Ok(Before::Send(json!(loading::of(readings, &self.0).await.ok().as_deref())))
        })
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        before: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let (before, now) =
                (Loading::deserialize(before).ok(), loading::of(readings, &self.0).await?);
            Ok(match (&before, &*now) {
                (Some(Loading::Not), _) => Seen::Same("it was not loaded".to_owned()),
                (_, Loading::Not) => Seen::Done(String::new()),
                (Some(before), now) if now.follows(before) => {
                    Seen::Done("its clients have loaded it again".to_owned())
                }
                (Some(_), Loading::Loaded(_)) => Seen::NotYet("it has stayed loaded".to_owned()),
                _ => Seen::NotYet("the brokers do not show whether it was closed".to_owned()),
            })
        })
    }
}

pub async fn unload(cx: &Context<'_>, topic: &TopicName) -> Planned {
    let parts = cx.parts(topic).await?;
    let clients = carried(&parts).map(|load| {
        format!(
            "{} and {} drop, and reconnect by themselves.",
            plural(load.producers as usize, "producer connection"),
            plural(load.consumers as usize, "consumer connection")
        )
    });
    let steps = on_each(parts, routes::UNLOAD_TOPIC, Unloaded);
    let plan = Plan::new(
        "Unload the topic",
        format!("Unload {topic}"),
        format!("{topic} is closed on its broker. Its bundle keeps its owner."),
        format!("{} is unloaded.", topic.local_name()),
    );
    Ok(plan.warning(clients).disrupting().steps(steps))
}
