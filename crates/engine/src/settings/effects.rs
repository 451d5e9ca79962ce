//! Which topics' effective values an apply would change.

use super::current::{NamespaceState, Reader};
use super::levels::held_value;
use super::{Apply, Comparison, Key, Subject};
use crate::runner::AT_ONCE;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, Target};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::edit::{self, Backlog, Slot};
use pulsarscope_core::internal::policy::{Reading, Standing};
use pulsarscope_core::policy::{Level, Settings};
use serde::Serialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Serialize)]
pub struct TopicEffect {
    pub topic: TopicName,
    pub key: &'static str,
    pub subscription: Option<String>,
    pub from: String,
    pub to: String,
    /// If not, the topic may have a value of its own, which would then stay.
    pub certain: bool,
    /// The headlines of the findings that would follow.
    pub findings: Vec<String>,
}

type Changes<'a> = Vec<(&'a Slot, &'a Value)>;

fn changed(settings: &Settings, changes: &Changes<'_>) -> Settings {
    let change = |own: Settings, (slot, value): &(&Slot, &Value)| {
        slot.changed(&own, &held_value(&own, slot), value)
    };
    changes.iter().fold(settings.clone(), change)
}

fn effect(
    topic: &TopicName,
    slot: &Slot,
    before: &Settings,
    after: &Settings,
) -> Option<TopicEffect> {
    let effect =
        Some(edit::effect(slot, before, after, Backlog::Unknown)).filter(|own| own.changes)?;
    let (known, explanation) = (slot.explain(before).findings, slot.explain(after));
    let mut above = explanation.levels.iter().filter(|report| report.level < slot.level);
    let fresh = explanation.findings.iter().filter(|finding| !known.contains(finding));
    Some(TopicEffect {
        topic: topic.clone(),
        key: slot.policy.key,
        subscription: slot.subscription.clone(),
        from: effect.from,
        to: effect.to,
        certain: above.all(|report| report.standing != Standing::Unreadable),
        findings: fresh.map(|finding| finding.headline.clone()).collect(),
    })
}

/// `owner` is given for a topic that the file lacks, whose own values are still to be read.
async fn of_topic(
    reader: &Reader<'_>,
    state: &NamespaceState,
    topic: &TopicName,
    owner: Option<Target>,
    changes: Changes<'_>,
) -> Vec<TopicEffect> {
    let mut before = state.settings_of(&state.settings, topic);
    if let Some(owner) = owner {
        let mut own = Vec::new();
        for (slot, _) in &changes {
            let scopes = [Level::TopicLocal, Level::TopicGlobal]
                .map(|level| Slot { level, ..(*slot).clone() });
            own.extend(scopes.into_iter().filter(|slot| slot.why_absent().is_none()));
        }
        before.topic.otherwise = Reading::Unset;
        reader.read_levels(&mut before, &owner, &own).await;
    }
    let mut after = before.clone();
    after.namespace = changed(
        &state.settings,
        &changes.iter().filter(|own| !own.0.level.is_topic()).copied().collect(),
    )
    .namespace;
    let after =
        changed(&after, &changes.iter().filter(|own| own.0.level.is_topic()).copied().collect());
    let mut seen = BTreeSet::new();
    let distinct =
        changes.iter().rev().filter(|(slot, _)| seen.insert((slot.policy.key, &slot.subscription)));
    let mut effects =
        Vec::from_iter(distinct.filter_map(|(slot, _)| effect(topic, slot, &before, &after)));
    effects.reverse();
    effects
}

/// Of the topics that exist and would stay, whether or not the file declares them.
pub async fn effects(
    client: &Client,
    apply: &Apply,
    comparison: &Comparison,
) -> Result<Vec<TopicEffect>, Error> {
    let (mut changes, mut deleted) = (BTreeMap::<Subject, Changes<'_>>::new(), BTreeSet::new());
    for own in apply.taken(&comparison.differences) {
        match (&own.key, &own.subject) {
            (Key::Policy(slot, value), subject) => {
                changes.entry(subject.clone()).or_default().push((slot, value))
            }
            (Key::Exists, Subject::Topic(topic)) if own.is_removal() => drop(deleted.insert(topic)),
            _ => {}
        }
    }
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let (reader, mut effects) = (Reader::new(client, apply.wake).await?, Vec::new());
    for (name, state) in &comparison.namespaces {
        let shared = changes.get(&Subject::Namespace(name.clone())).cloned().unwrap_or_default();
        let declared = apply.settings.namespaces.get(name).and_then(|own| own.topics.as_ref());
        let staying =
            Vec::from_iter(state.topics.keys().filter(|topic| !deleted.contains(topic)).cloned());
        let mut unread = staying.clone();
        unread.retain(|topic| {
            !shared.is_empty() && !declared.is_some_and(|all| all.contains_key(topic))
        });
        let owners = reader.owners(state, &unread).await?;
        let mut owners = BTreeMap::from_iter(unread.into_iter().zip(owners));
        let mut work = Vec::new();
        for topic in &staying {
            let own = changes.get(&Subject::Topic(topic.clone())).cloned().unwrap_or_default();
            let all = [shared.clone(), own].concat();
            if !all.is_empty() {
                work.push(boxed(of_topic(
                    &reader,
                    state,
                    topic,
                    owners.remove(topic).flatten(),
                    all,
                )));
            }
        }
        effects.extend(bounded(AT_ONCE, work).await.concat());
    }
    Ok(effects)
}
