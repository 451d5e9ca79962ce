//! What a change does to each topic below it. Only the policy being changed is read.

use super::PolicyChange;
use super::state::PolicyState;
use super::together::{self, Checked};
use super::views::{Affected, Impact};
use pulsarscope_client::api::Api;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::policy::edit::{self, Backlog, Slot};
use pulsarscope_core::internal::policy::{Standing, Subject};
use pulsarscope_core::internal::secrets;
use pulsarscope_core::policy::{Level, NamespacePolicies, Settings};
use pulsarscope_survey::one_policy::{inheriting, read_own};
use pulsarscope_survey::{Batch, Listed, Partition, Surveyor};

const AT_ONCE: usize = 6;

pub async fn impact(
    client: &Client,
    surveyor: &Surveyor,
    draft: &PolicyChange,
    from: Option<&str>,
) -> Result<Batch<Affected>, Error> {
    let state = PolicyState::read(client, draft, false).await?;
    let Checked { value, .. } = together::check(&state)
        .map_err(|_| Error::new(ErrorKind::InvalidInput, "the value is not valid"))?;
    let (stored, value) = (&secrets::masked(&state.stored), &secrets::masked(&value));
    let (page, mut batch) = surveyor.turn(&draft.area, from).await?;
    let Some(page) = page.filter(|page| !page.topics.is_empty()) else { return Ok(batch) };
    let (slot, mut shared) = (&draft.slot, state.settings);
    if slot.level == Level::Broker {
        let policies = Api(client).namespace_policies(&page.namespace).await;
        shared.subject = Subject::Namespace(page.namespace.clone());
        shared.namespace =
            policies.map(NamespacePolicies::from_json).map_err(|error| error.to_string());
    }
    // Where the namespace shields its topics from the broker, their own values do not matter.
    let shielded =
        edit::effect(slot, &shared, &slot.changed(&shared, stored, value), Backlog::Unknown)
            .shielded_by
            .is_some();
    let shared = &shared;
    let judge = async |listed: &Listed| {
        let mut before = inheriting(shared, listed);
        if !shielded {
            before = read_own(client, before, listed, slot.policy).await;
        }
        let after = slot.changed(&before, stored, value);
        let row = affected(slot, &listed.topic, &before, &after, largest_backlog(&listed.parts));
        let why = "the namespace's value, unless the topic has its own".to_owned();
        if shielded { Affected { why: Some(why), ..row } } else { row }
    };
    batch.rows =
        bounded(AT_ONCE, page.topics.iter().map(|listed| boxed(judge(listed))).collect()).await;
    Ok(batch)
}

pub(super) fn affected(
    slot: &Slot,
    topic: &TopicName,
    before: &Settings,
    after: &Settings,
    backlog: Backlog,
) -> Affected {
    let effect = edit::effect(slot, before, after, backlog);
    let levels = slot.explain(before).levels;
    let unread = levels
        .into_iter()
        .find(|report| report.level < slot.level && report.standing == Standing::Unreadable);
    let (fate, why) = match (effect.shielded_by, unread) {
        (Some(level), _) => (Impact::Shielded, Some(level.value_name().to_owned())),
        (_, Some(unread)) if effect.changes => (Impact::Unread, unread.reason),
        _ if effect.changes => (Impact::Changes, None),
        _ => (Impact::Same, None),
    };
    Affected {
        topic: topic.clone(),
        fate,
        from: effect.from,
        to: effect.to,
        why,
        stake: effect.stake,
        warning: effect.warning,
    }
}

pub(super) fn largest_backlog(parts: &[Partition]) -> Backlog {
    let measured: Option<Vec<u64>> =
        parts.iter().map(|part| Some(part.figures.as_ref()?.backlog_bytes)).collect();
    measured.and_then(|sizes| sizes.into_iter().max()).map_or(Backlog::Unknown, Backlog::Known)
}
