//! What nobody seems to use: each with its evidence, and a second look just before it goes.

mod strays;
mod usage;

use crate::bulk::Item;
use crate::plan::{Planned, refusal};
use crate::request::Subscription;
use crate::runner::AT_ONCE;
use crate::{Context, Plan, Request, topic};
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error};
use pulsarscope_core::internal::Domain;
use pulsarscope_core::internal::units::age;
use pulsarscope_survey::{Batch, Listed, SurveyFilter, Surveyor, ledgers};
use serde::{Deserialize, Serialize};
use usage::{LastUse, Usage};

/// Unless the user says otherwise, so many seconds without use prove idleness.
pub const USUAL_IDLE_SECONDS: u32 = 7 * 86_400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    AbandonedSubscription,
    IdleTopic,
    EmptyTopic,
    OrphanedPartition,
    MissingPartitions,
    EmptyNamespace,
}

impl Kind {
    pub fn label(self) -> &'static str {
        match self {
            Self::AbandonedSubscription => "abandoned subscription",
            Self::IdleTopic => "idle topic",
            Self::EmptyTopic => "empty topic",
            Self::OrphanedPartition => "orphaned partition",
            Self::MissingPartitions => "missing partitions",
            Self::EmptyNamespace => "empty namespace",
        }
    }
}

/// What a second look must find again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub kind: Kind,
    /// It changes when a client comes.
    mark: String,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub item: Item,
    pub sighting: Sighting,
    /// Sentences.
    pub evidence: String,
    /// What would be lost with it; a lower bound where a partition is not loaded.
    pub bytes: Option<u64>,
    /// Whether the evidence shows that it has been unused for long enough.
    pub is_proved: bool,
}

pub struct Search<'a> {
    pub client: &'a Client,
    pub surveyor: &'a Surveyor,
    pub area: SurveyFilter,
    pub idle_seconds: u32,
}

impl Search<'_> {
    pub async fn batch(&self, from: Option<&str>) -> Result<Batch<Candidate>, Error> {
        let (page, mut batch) = self.surveyor.turn(&self.area, from).await?;
        let Some(mut page) = page else { return Ok(batch) };
        let mut orphans = Vec::new();
        if page.first && !matches!(self.area, SurveyFilter::Topic(_)) {
            match strays::of_namespace(self.client, &page.namespace).await {
                Ok(strays) => batch.rows = strays,
                Err(error) => batch.notes.push(format!(
                    "The partitions of {} were not checked: {error}.",
                    page.namespace
                )),
            }
            orphans.extend(
                batch
                    .rows
                    .iter()
                    .filter(|own| own.sighting.kind == Kind::OrphanedPartition)
                    .map(|own| own.item.to_string()),
            );
        }
        let scalable = page.topics.iter().filter(|own| own.topic.is_scalable());
        batch.notes.extend(
            scalable.map(|own| format!("{} is a scalable topic, and was not checked.", own.topic)),
        );
        page.topics.retain(|own| own.topic.kind() == Domain::Persistent);
        // The survey takes partitions that have lost their topic for that topic.
        page.topics
            .retain(|own| !own.parts.iter().all(|part| orphans.contains(&part.name.to_string())));
        ledgers::prepare(self.client, &page.topics).await;
        let looks = page.topics.iter().map(|listed| boxed(Usage::read(self.client, listed)));
        for (listed, usage) in page.topics.iter().zip(bounded(AT_ONCE, looks.collect()).await) {
            match usage {
                Ok(usage) => batch.rows.extend(self.candidates(listed, &usage)),
                Err(error) => {
                    batch.notes.push(format!("{} was not checked: {error}.", listed.topic))
                }
            }
        }
        for own in &mut batch.rows {
            if let (Kind::OrphanedPartition, Item::Topic(part)) = (own.sighting.kind, &own.item) {
                let listed =
                    Listed { topic: part.clone(), parts: self.surveyor.survey().parts(part) };
                ledgers::prepare(self.client, std::slice::from_ref(&listed)).await;
                let Ok(usage) = Usage::read(self.client, &listed).await else { continue };
                (own.bytes, own.sighting.mark) = (Some(usage.bytes), usage.mark);
                // Clients can name a partition, and use it as a topic.
                own.is_proved = usage.clients == 0
                    && self.verdict(usage.last_use).is_some_and(|(proved, _)| proved);
                own.evidence +=
                    if own.is_proved { "" } else { " A client may still use it by its name." };
            }
        }
        Ok(batch)
    }

    /// Whether it is proved idle, and the words for that. `None` if it has been used lately.
    fn verdict(&self, last_use: LastUse) -> Option<(bool, String)> {
        let ago = |at: u64| self.client.transport().now().saturating_sub(at);
        let is_old = |at: u64| ago(at) >= u64::from(self.idle_seconds) * 1000;
        match last_use {
            LastUse { seen: Some(at), .. } if !is_old(at) => None,
            LastUse { latest: Some(at), .. } if is_old(at) => {
                Some((true, format!("Unused for {}.", age(ago(at)))))
            }
            _ => Some((false, "Pulsar does not show when it was last used.".to_owned())),
        }
    }

    fn candidates(&self, listed: &Listed, usage: &Usage) -> Vec<Candidate> {
        let mut all = Vec::new();
        let cold = if usage.is_loaded {
            ""
        } else {
            " The topic is not loaded, or not all of it, and may hold more."
        };
        for (name, own) in usage.subscriptions.iter().filter(|(_, own)| own.consumers == 0) {
            let Some((is_proved, words)) = self.verdict(own.last_use) else { continue };
            all.push(Candidate {
                item: Item::Subscription(Subscription {
                    topic: listed.topic.clone(),
                    name: name.clone(),
                }),
                sighting: Sighting {
                    kind: Kind::AbandonedSubscription,
                    mark: own.last_use.seen.unwrap_or(0).to_string(),
                },
                evidence: format!("It has no consumer. {words}{cold}"),
                bytes: own.bytes,
                is_proved,
            });
        }
        if let Some((is_proved, words)) =
            self.verdict(usage.last_use).filter(|_| usage.clients == 0)
        {
            let is_empty = usage.is_loaded && usage.bytes == 0;
            let (kind, state) = match is_empty {
                true => (Kind::EmptyTopic, "It has no client and no message."),
                false => (Kind::IdleTopic, "It has no client."),
            };
            all.push(Candidate {
                item: Item::Topic(listed.topic.clone()),
                sighting: Sighting { kind, mark: usage.mark.clone() },
                evidence: format!("{state} {words}{cold}"),
                bytes: Some(usage.bytes).filter(|bytes| usage.is_loaded || *bytes > 0),
                is_proved,
            });
        }
        all
    }
}

/// Looks at an item again, and is refused if a client has come.
pub(crate) async fn plan(cx: &Context<'_>, item: &Item, sighting: &Sighting) -> Planned {
    let usage = async |topic| {
        let listed = Listed { parts: cx.parts(topic).await?, topic: topic.clone() };
        ledgers::prepare(cx.client, std::slice::from_ref(&listed)).await;
        Usage::read(cx.client, &listed).await
    };
    let request = match (sighting.kind, item) {
        (Kind::MissingPartitions, Item::Topic(topic)) => {
            Request::CreateMissedPartitions { topic: topic.clone() }
        }
        // Pulsar itself refuses if a topic has come.
        (_, Item::Namespace(name)) => {
            Request::DeleteNamespace { namespace: name.clone(), force: false }
        }
        (_, Item::Subscription(own)) => {
            let now = usage(&own.topic).await?.subscriptions.remove(&own.name).unwrap_or_default();
            if now.consumers > 0
                || now.last_use.seen.unwrap_or(0) > sighting.mark.parse().unwrap_or(0)
            {
                return Err(refusal("a consumer has come since it was listed".to_owned()));
            }
            Request::DeleteSubscription { subscription: own.clone(), force: false }
        }
        (kind, Item::Topic(name)) => {
            let now = usage(name).await?;
            if now.clients > 0 {
                return Err(refusal("a client has come since it was listed".to_owned()));
            }
            if now.mark != sighting.mark {
                return Err(refusal("it has been loaded or used since it was listed".to_owned()));
            }
            if kind == Kind::OrphanedPartition {
                let strays = strays::of_namespace(cx.client, name.namespace()).await?;
                let is_still = strays.iter().any(|own| own.item.to_string() == name.to_string());
                is_still
                    .then_some(())
                    .ok_or_else(|| refusal("its topic has it again".to_owned()))?;
                return Ok(Plan::default().steps([topic::deleting(name, false, false)]));
            }
            Request::DeleteTopic { topic: name.clone(), force: false }
        }
    };
    crate::plan(cx, &request).await
}
