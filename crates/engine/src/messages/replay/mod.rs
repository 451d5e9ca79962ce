//! Replaying dead letters. A subscription on their topic records which are done, so that any run,
//! from anywhere, takes up where the last one ended.

mod letters;
mod routing;
mod run;

pub use run::run;

use super::destination::Destination;
use crate::plan::{Planned, refusal};
use crate::request::Replay;
use crate::topic::{awake, stored_only};
use crate::{Context, Plan, PlanError, Work};
use letters::Letters;
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::dead_letters::{Kind, REPLAY_SUBSCRIPTION};
use pulsarscope_core::internal::units::{count, plural, sentence};
use pulsarscope_messages::filter::{Filter, Wrong};
use pulsarscope_messages::schemas::Schemas;
use routing::Routing;
use std::collections::BTreeMap;

/// So many are sent before they are recorded, and so many can be repeats after a kill.
const WINDOW: usize = 200;
/// A plan looks no longer than this, once it has found a letter.
const PREVIEW_MS: u64 = 3000;
const MOST_DESTINATIONS: usize = 100;

pub struct Replaying {
    replay: Replay,
    filter: Filter,
    subscription: String,
    pub parts: Vec<TopicName>,
    routing: Routing,
}

/// How many letters there are of each kind.
#[derive(Default)]
struct Counts {
    by_destination: BTreeMap<TopicName, usize>,
    /// By why each cannot be replayed.
    left: BTreeMap<String, usize>,
}

impl Counts {
    fn total(&self) -> usize {
        self.by_destination.values().sum()
    }

    fn leave(&mut self, why: String) {
        *self.left.entry(why).or_default() += 1;
    }
}

fn left_because(why: &str, letters: usize) -> String {
    format!("{} cannot be replayed: {why}", plural(letters, "message"))
}

impl Replaying {
    pub fn destinations(&self) -> impl Iterator<Item = &TopicName> {
        self.routing.destinations.keys()
    }

    /// Finds the destinations. It says whether it has seen all letters.
    async fn preview(&mut self, cx: &Context<'_>, counts: &mut Counts) -> Result<bool, PlanError> {
        let deadline = cx.now() + PREVIEW_MS;
        for part in &self.parts {
            let mut letters =
                Letters::begin(cx.client, part, &self.subscription, &self.replay.ids, &self.filter)
                    .await?;
            while !letters.is_over() {
                // A page asks again at each key, so only the run itself goes on until it finds one.
                if cx.now() > deadline && (cx.is_preview || counts.total() > 0) {
                    return Ok(false);
                }
                for letter in letters.next_window(WINDOW).await? {
                    self.routing.learn(cx, &letter).await?;
                    match self.routing.route(&letter).await? {
                        Ok((part, _)) => {
                            *counts.by_destination.entry(part.base()).or_default() += 1
                        }
                        Err(why) => counts.leave(why),
                    }
                }
            }
        }
        Ok(true)
    }
}

/// Replays to another topic are recorded apart, so that a trial there holds no letter back.
fn subscription_for(replay: &Replay, origin: Option<&TopicName>) -> String {
    match replay.into.as_ref().map(TopicName::base).filter(|into| Some(into) != origin) {
        Some(into) => {
            format!("{REPLAY_SUBSCRIPTION}-{:08x}", crc32fast::hash(into.to_string().as_bytes()))
        }
        None => REPLAY_SUBSCRIPTION.to_owned(),
    }
}

async fn prepare(cx: &Context<'_>, replay: &Replay) -> Result<Replaying, PlanError> {
    let topic = &replay.topic;
    stored_only(topic)?;
    if topic.is_scalable() {
        return Err(refusal(
            "Pulsar 5.0 gives no way to record a replay on a scalable topic".to_owned(),
        ));
    }
    let filter = Filter::new(replay.criteria.clone()).map_err(|wrong| match wrong {
        Wrong::Text(_) => PlanError::Field("text", wrong.to_string()),
        Wrong::Expression(_) => PlanError::Field("where", wrong.to_string()),
        Wrong::Times => PlanError::Field("to", wrong.to_string()),
    })?;
    if replay.edit.is_some() && replay.ids.len() != 1 {
        return Err(PlanError::Field(
            "value",
            "only one message can be edited, named by its id".to_owned(),
        ));
    }
    if replay.into.as_ref().is_some_and(|into| into.base() == topic.base()) {
        return Err(PlanError::Field("into", "a topic cannot be replayed into itself".to_owned()));
    }
    let parts = cx.parts(topic).await?;
    awake(cx, &parts)?;
    let parts = Vec::from_iter(parts.into_iter().map(|part| part.name));
    let schemas = Schemas::read(cx.client, parts.first().unwrap_or(topic)).await?;
    let mut routing = Routing::new(replay, schemas, routing::origin_by_name(cx, topic).await?);
    if let Some(into) = &replay.into {
        routing.destinations.insert(into.base(), Destination::find(cx, into).await?);
    }
    let subscription = subscription_for(replay, routing.by_name.as_ref());
    Ok(Replaying { replay: replay.clone(), filter, subscription, parts, routing })
}

pub async fn plan(cx: &Context<'_>, replay: &Replay) -> Planned {
    let (mut work, mut counts) = (prepare(cx, replay).await?, Counts::default());
    let is_whole = work.preview(cx, &mut counts).await?;
    let (topic, total) = (replay.topic.base(), counts.total());
    let title = format!("Replay messages of {topic}");
    match counts.left.first_key_value() {
        Some((why, _)) if total == 0 && replay.edit.is_some() => {
            return Err(PlanError::Field("value", why.clone()));
        }
        Some((why, letters)) if total == 0 => return Err(refusal(left_because(why, *letters))),
        None if total == 0 && !is_whole => {
            return Err(refusal("none of the first messages match, and the preview has stopped; give a time to begin at".to_owned()));
        }
        None if total == 0 => {
            let which = if work.filter.is_empty() && replay.ids.is_empty() { "" } else { " such" };
            return Ok(Plan::nothing(
                title,
                format!("{topic} has no{which} message that is not replayed yet"),
            ));
        }
        _ => {}
    }
    work.routing.destinations.retain(|name, _| counts.by_destination.contains_key(name));
    let (at_least, them) =
        (if is_whole { "" } else { "at least " }, if total == 1 { "it" } else { "them" });
    let shares = counts.by_destination.iter().map(|(name, letters)| {
        let verb = if *letters == 1 { "goes" } else { "go" };
        sentence(&format!("{at_least}{} {verb} to {name}", plural(*letters, "message")))
    });
    let summary = format!(
        "{} The subscription “{}” on “{}” records what is replayed, so a second run repeats none. Only if pulsarscope is killed midway can up to {} be repeated. The rest is that subscription's backlog, and counts towards the quota.",
        Vec::from_iter(shares).join(" "),
        work.subscription,
        topic.local_name(),
        count(WINDOW as u64),
    );
    let mut plan = Plan::new("Replay", title, summary, String::new()).disrupting();
    let again = format!(" again, also one that has handled {them}");
    plan.warnings.extend(work.routing.destinations.values().map(|own| own.audience(them, &again)));
    plan.warnings.extend(
        counts.left.iter().take(5).map(|(why, letters)| sentence(&left_because(why, *letters))),
    );
    let retrying = "This is a retry topic. Its consumers retry these messages by themselves, so they would be handled twice.";
    let plan = plan.warning((Kind::of(&topic) == Some(Kind::Retry)).then_some(retrying));
    Ok(Plan { work: Work::Replay(Box::new(work)), ..plan })
}
