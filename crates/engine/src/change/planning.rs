//! A change of a policy as a plan. Its form has the fuller preview.

use super::views::{self, Preview};
use super::{PolicyChange, impact, preview};
use crate::context::Surveyed;
use crate::plan::{Planned, refusal};
use crate::{Context, Plan, PlanError, Work};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_survey::{Scope, Surveyor};

/// How the refusal of a plan ends that may not read a topic's value.
pub(crate) const WOULD_ASSIGN: &str = "would give its bundle an owner";

pub struct PolicyWork {
    pub change: PolicyChange,
    /// What the level held when the plan was made.
    pub(super) shown: String,
    /// Whether marking subscriptions afterwards may load idle topics.
    pub(crate) marks_idle_topics: bool,
}

impl PolicyWork {
    pub(crate) fn subject(&self) -> String {
        self.change.subject()
    }
}

pub async fn plan(
    cx: &Context<'_>,
    change: &PolicyChange,
    shown: Option<&str>,
    check_topics: bool,
) -> Planned {
    let change = PolicyChange { wake: change.wake || cx.wake, ..change.clone() };
    // Only what a quota can delete depends on figures.
    let surveyor = match change.slot.policy.shape.quota_type() {
        Some(_) => cx.survey(&change.area).await?,
        None => Surveyed::Once(Box::new(Surveyor::new(cx.client, Scope::Namespaces(Vec::new())))),
    };
    let preview = preview(cx.client, &surveyor, &change).await?;
    let (key, place) = (change.slot.policy.key, &preview.place);
    if let Some(why) = &preview.unavailable {
        return Err(Error::new(
            ErrorKind::Unsupported,
            format!("cannot change {key} on {place}: {why}"),
        )
        .into());
    }
    if preview.asleep {
        return Err(refusal(format!("reading the value of {place} {WOULD_ASSIGN}")));
    }
    if shown.is_some_and(|shown| shown != preview.shown) {
        return Err(refusal(super::save::conflict(place, &preview.stored)));
    }
    let Some(changed) = &preview.plan else {
        let of_fields = preview.fields.into_iter().filter_map(|field| field.problem);
        let problems: Vec<String> = preview.problem.into_iter().chain(of_fields).collect();
        return Err(PlanError::Field("value", problems.join("; ")));
    };
    let (mut affected, mut from) = (Vec::new(), None);
    let checks = check_topics && changed.stake.is_none() && changed.unchecked_stake.is_some();
    while checks && affected.is_empty() {
        let batch = impact(cx.client, &surveyor, &change, from.as_deref()).await?;
        affected.extend(batch.rows.into_iter().filter(|row| row.stake.is_some()));
        let Some(next) = batch.next else { break };
        from = Some(next);
    }
    let stake = changed.at_stake(&affected, checks);
    Ok(planned(change, &preview, changed, stake))
}

/// The plan that a preview stands for. `stake` is what it can delete.
pub fn planned(
    change: PolicyChange,
    preview: &Preview,
    shown: &views::Plan,
    stake: Option<String>,
) -> Plan {
    let title = format!("Change “{}” on {}", preview.title, preview.place);
    let mut plan = Plan::new("Save", title, shown.summary.clone(), String::new());
    if let Some(stake) = stake.filter(|_| !shown.unchanged) {
        plan = plan.losing(stake, &shown.name);
    }
    let work = PolicyWork { change, shown: preview.shown.clone(), marks_idle_topics: false };
    Plan {
        warnings: shown.warnings.clone(),
        disrupts: shown.grave,
        work: Work::Policy(Box::new(work)),
        ..plan
    }
}
