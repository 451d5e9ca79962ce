//! The one preview of a bulk change. Only its first items are planned now, and each again at its turn.

use super::{Action, Bulk, Item, MOST_ITEMS};
use crate::cleanup::Kind;
use crate::plan::Planned;
use crate::request::Goal;
use crate::runner::AT_ONCE;
use crate::subscription::UNDELIVERED;
use crate::{Context, Plan, PlanError, Work};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::policy::edit::{self, Backlog};
use pulsarscope_core::internal::units::{
    count, entries, exact_duration, list, plural, short_list, size,
};
use pulsarscope_files::settings::values;
use pulsarscope_survey::SurveyFilter;
use serde_json::Value;
use std::collections::BTreeSet;

const PLANNED_AHEAD: usize = 12;
/// Any new value of these can delete data, depending on the one that it replaces.
const DELETING: [&str; 8] = [
    "message-ttl",
    "retention",
    "backlog-quota-size",
    "backlog-quota-age",
    "replication-clusters",
    "allowed-clusters",
    "subscription-expiration-time",
    "inactive-topic-policies",
];

pub struct BulkWork {
    pub bulk: Bulk,
    /// Those of the first items, for the rights that they need.
    pub(crate) calls: Vec<Call>,
}

/// Such as "200 subscriptions".
fn counted(items: &[Item]) -> String {
    let nouns = BTreeSet::from_iter(items.iter().map(Item::noun));
    let noun = nouns.first().filter(|_| nouns.len() == 1).unwrap_or(&"item");
    format!("{} {noun}{}", items.len(), if items.len() == 1 { "" } else { "s" })
}

/// The verb of its button, and its title.
fn wording(bulk: &Bulk, first: &Item, all: &str) -> Result<(&'static str, String), Error> {
    Ok(match &bulk.action {
        Action::SetPolicy { policy, fields: Some(fields) } => (
            "Save",
            format!("Set {policy} to “{}” on {all}", values::words(&first.slot(policy)?, fields)),
        ),
        Action::SetPolicy { policy, fields: None } => ("Unset", format!("Unset {policy} on {all}")),
        Action::RestorePolicy { policy, .. } => ("Undo", format!("Put {policy} back on {all}")),
        Action::Unload => ("Unload", format!("Unload {all}")),
        Action::Clear => ("Clear the backlogs", format!("Clear the backlog of {all}")),
        Action::Expire { seconds } => {
            let age = exact_duration(i64::from(*seconds) * 1000);
            ("Expire", format!("Expire what is older than {age} from {all}"))
        }
        Action::Reset { goal: Goal::Time(time) } => {
            ("Reset", format!("Reset {all} to {}", crate::moments::rfc3339(*time)))
        }
        Action::Reset { goal: Goal::Id(id) } => {
            ("Reset", format!("Reset {all} to {}", crate::command::message_id(*id)))
        }
        Action::Delete => ("Delete", format!("Delete {all}")),
        Action::Grant { role, actions } if actions.is_empty() => {
            ("Revoke", format!("Revoke the grant of {role} on {all}"))
        }
        Action::Grant { role, actions } => {
            ("Grant", format!("Allow {role} to {} on {all}", list(actions)))
        }
        Action::CleanUp { .. } => ("Clean up", format!("Clean up {all}")),
    })
}

/// What the brokers last reported of the items, as a sentence.
fn figures(cx: &Context<'_>, items: &[Item]) -> String {
    let Some(surveyor) = cx.surveyor else { return String::new() };
    let survey = surveyor.survey();
    let (mut bytes, mut backlog, mut in_use, mut reported) = (0_u64, 0_u64, 0_usize, 0_usize);
    for item in items {
        let (mut clients, mut is_reported) = (0, false);
        match (item, item.area()) {
            (Item::Subscription(wanted), _) => {
                survey.each_subscription_of(&wanted.topic, |own| {
                    if own.name == wanted.name {
                        (backlog, clients, is_reported) =
                            (backlog + own.backlog, own.consumers, true);
                    }
                });
            }
            (_, SurveyFilter::Topic(topic)) => {
                let table = survey.namespaces.get(topic.namespace()).map(|record| &record.topics);
                for load in table
                    .iter()
                    .flat_map(|own| own.find(&topic))
                    .filter_map(|part| survey.load_of(part, None))
                {
                    (bytes, clients, is_reported) =
                        (bytes + load.storage_bytes, clients + load.clients(), true);
                }
            }
            _ => return String::new(),
        }
        (in_use, reported) =
            (in_use + usize::from(clients > 0), reported + usize::from(is_reported));
    }
    let held = match items.first() {
        Some(Item::Subscription(_)) => format!("a backlog of {}", entries(backlog)),
        _ => size(bytes as f64),
    };
    let whose = if reported == items.len() {
        "They".to_owned()
    } else {
        format!("The {} that brokers report", count(reported as u64))
    };
    match reported {
        0 => " No broker reports what they hold.".to_owned(),
        _ => format!(
            " {whose} hold {held}, and {} of them had clients at the last report.",
            count(in_use as u64)
        ),
    }
}

/// What a policy's change can delete where the present value is not known.
fn stake(bulk: &Bulk, first: &Item) -> Result<Option<String>, Error> {
    let (policy, fields) = match &bulk.action {
        Action::SetPolicy { policy, fields } => (policy, fields.as_ref()),
        Action::RestorePolicy { policy, .. } => (policy, None),
        _ => return Ok(None),
    };
    let slot = first.slot(policy)?;
    let value = fields.and_then(|fields| values::value(&slot, fields, &Value::Null).ok());
    Ok(match value {
        _ if !DELETING.contains(&slot.policy.key) => None,
        Some(value) if !slot.policy.key.ends_with("clusters") => {
            let stake = edit::stake(slot.policy, None, None, &value, Backlog::Unknown);
            stake.map(|stake| format!("Where this is stricter than the present value: {stake}"))
        }
        _ => Some("The value that each gets may delete more than its present one.".to_owned()),
    })
}

fn certain_loss(cx: &Context<'_>, bulk: &Bulk, first: &Item) -> Option<String> {
    let lost = match (&bulk.action, first) {
        (Action::Clear | Action::Expire { .. }, _) => UNDELIVERED.replace("Its consumers", "Their consumers"),
        (Action::Reset { .. }, _) => "Their positions are lost. What they pass over is never delivered, and what they go back over is delivered again.".to_owned(),
        (Action::Delete, Item::Subscription(_)) => "Their positions are lost, and the messages that only they hold.".to_owned(),
        (Action::Delete, Item::Topic(_)) => "Their messages, subscriptions, schemas and policies are lost.".to_owned(),
        (Action::Delete, Item::Namespace(_)) => "Their policies and grants are lost.".to_owned(),
        (Action::CleanUp { sightings }, _) => {
            let deleted = sightings.values().filter(|own| own.kind != Kind::MissingPartitions).count();
            return (deleted > 0).then(|| format!("{} deleted, with all that they hold.", if deleted == 1 { "One is".to_owned() } else { format!("{} are", count(deleted as u64)) }));
        }
        _ => return None,
    };
    Some(lost + &figures(cx, &bulk.items))
}

pub(crate) async fn plan(cx: &Context<'_>, bulk: &Bulk) -> Planned {
    let first = bulk.items.first().filter(|_| bulk.items.len() <= MOST_ITEMS).ok_or_else(|| {
        let why = format!(
            "a bulk change takes from 1 to {} items, not {}",
            count(MOST_ITEMS as u64),
            count(bulk.items.len() as u64)
        );
        Error::new(ErrorKind::InvalidInput, why)
    })?;
    let names = Vec::from_iter(bulk.items.iter().map(Item::to_string));
    if BTreeSet::from_iter(&names).len() < names.len() {
        return Err(
            Error::new(ErrorKind::InvalidInput, "a bulk change takes each item once").into()
        );
    }
    // The same whether it is shown or started, so that the two agree on the loss.
    let looking = &Context { wake: false, is_preview: true, ..cx.clone() };
    let ahead =
        bulk.items.iter().take(PLANNED_AHEAD).map(|item| boxed(bulk.action.plan(looking, item)));
    let (mut plans, mut warnings, mut refused) = (Vec::new(), BTreeSet::new(), Vec::new());
    for (name, planned) in names.iter().zip(bounded(AT_ONCE, ahead.collect()).await) {
        match planned {
            Ok(plan) => plans.push(plan),
            Err(PlanError::Idle(_)) => {}
            // It is read at its turn.
            Err(PlanError::Other(error))
                if error.to_string().ends_with(crate::change::WOULD_ASSIGN) => {}
            Err(error) => refused.push((name, error)),
        }
    }
    if refused.len() == names.len().min(PLANNED_AHEAD)
        && !matches!(bulk.action, Action::CleanUp { .. })
    {
        return Err(refused.swap_remove(0).1);
    }
    for (name, error) in refused {
        warnings.insert(format!("{name} would be left out: {}.", Error::from(error)));
    }
    warnings.extend(plans.iter().flat_map(|plan| plan.warnings.clone()));
    let found = plans.iter().find_map(|plan| Some(plan.loss.as_ref()?.words.clone()));
    let loss = match certain_loss(cx, bulk, first) {
        None if plans.len() < names.len() => stake(bulk, first)?.or(found),
        certain => certain.or(found),
    };
    let all = counted(&bulk.items);
    let (verb, title) = wording(bulk, first, &all)?;
    let unseen = names.len().saturating_sub(PLANNED_AHEAD);
    let unseen = (unseen > 0).then(|| {
        format!(
            " The first {PLANNED_AHEAD} are checked. The rest, {} in all, are checked as their turn comes.",
            count(unseen as u64)
        )
    });
    let summary = format!("{title}: {}.{}", short_list(&names), unseen.unwrap_or_default());
    let calls = plans.iter().flat_map(Plan::calls).collect();
    let plan = Plan {
        warnings: warnings.into_iter().collect(),
        disrupts: true,
        work: Work::Bulk(Box::new(BulkWork { bulk: bulk.clone(), calls })),
        ..Plan::new(
            verb,
            title,
            summary,
            format!(
                "Done for {}.",
                plural(names.len(), if all.contains("item") { "item" } else { first.noun() })
            ),
        )
    };
    Ok(match loss {
        Some(words) => plan.losing(words, &all),
        None => plan,
    })
}
