//! Takes a bulk change's items some at a time, each by the plan that it would get by itself.

use super::{Action, Bulk, BulkWork, Former, Item};
use crate::calls::CallStep;
use crate::runner::{AT_ONCE, Runner};
use crate::{Context, Plan, PlanError, Report, Unwatched, Work};
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::policy::replication;
use pulsarscope_protocol::jobs::{StepReport, StepResult, StepState};
use std::collections::BTreeMap;

/// Few enough for a plan to be fresh at its step and for Stop to be quick, and enough for their
/// checks to share a list of topics.
const TOGETHER: usize = 24;

/// An item's result, and for a policy the way back.
type Ended = (StepResult, Option<Former>);

/// That of an item's worst step.
fn result_of(steps: &[StepReport]) -> StepResult {
    let result = |step: &StepReport| match &step.state {
        StepState::Ended(result) => result.clone(),
        _ => StepResult::Skipped,
    };
    let rank = |result: &StepResult| (result.is_done(), !matches!(result, StepResult::Verified(_)));
    steps.iter().map(result).min_by_key(rank).unwrap_or(StepResult::Unchanged(String::new()))
}

/// The error is why the item is not tried.
async fn plan_of(
    cx: &Context<'_>,
    whole: &Plan,
    action: &Action,
    item: &Item,
) -> Result<Plan, StepResult> {
    match action.plan(cx, item).await {
        Ok(Plan { loss: Some(loss), .. }) if whole.loss.is_none() => {
            Err(StepResult::Omitted(format!("the preview did not warn of this: {}", loss.words)))
        }
        Ok(plan) => Ok(plan),
        Err(PlanError::Other(error)) if error.kind() == ErrorKind::Refused => {
            Err(StepResult::Omitted(error.to_string()))
        }
        Err(error) => Err(StepResult::Failed(Error::from(error).to_string())),
    }
}

/// The plans that are plain calls share one round.
async fn take_calls(cx: &Context<'_>, plans: Vec<(usize, Vec<CallStep>)>) -> Vec<(usize, Ended)> {
    let lengths = Vec::from_iter(plans.iter().map(|(index, steps)| (*index, steps.len())));
    let round = Plan::default().steps(plans.into_iter().flat_map(|(_, steps)| steps));
    let mut steps =
        if round.is_empty() { Vec::new() } else { crate::run(cx, &round, &Unwatched).await.steps };
    let ended = |(index, length): (usize, usize)| {
        let own = Vec::from_iter(steps.drain(..length.min(steps.len())));
        (index, (result_of(&own), None))
    };
    lengths.into_iter().map(ended).collect()
}

/// These write one record, so each is checked before the next is sent.
async fn take_in_turn(cx: &Context<'_>, plans: Vec<(usize, Plan)>) -> Vec<(usize, Ended)> {
    let mut all = Vec::new();
    for (index, plan) in plans {
        let report = crate::run(cx, &plan, &Unwatched).await;
        let result = match (result_of(&report.steps), report.verdict.is_success()) {
            (result, false) if result.is_done() => StepResult::Failed(report.words()),
            (result, _) => result,
        };
        let receipt = report.details.receipt;
        let former = receipt.and_then(|own| Some(Former { value: own.undo?, left: own.shown }));
        all.push((index, (result, former)));
    }
    all
}

async fn take(
    cx: &Context<'_>,
    whole: &Plan,
    action: &Action,
    items: &[(usize, &Item)],
) -> Vec<(usize, Ended)> {
    let planning = items.iter().map(|(_, item)| boxed(plan_of(cx, whole, action, item)));
    let (mut ended, mut calls, mut lanes) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for ((index, item), planned) in items.iter().zip(bounded(AT_ONCE, planning.collect()).await) {
        match planned {
            Err(result) => ended.push((*index, (result, None))),
            Ok(Plan { work: Work::Calls(steps), .. }) => calls.push((*index, steps)),
            Ok(plan) => {
                let is_in_namespace = plan.calls().iter().all(|call| call.topic.is_none())
                    || matches!(action, Action::SetPolicy { policy, .. } | Action::RestorePolicy { policy, .. } if policy == replication::KEY);
                // Bundles move one namespace at a time.
                let lane = match (plan.ownership(), is_in_namespace) {
                    (Some(_), _) => String::new(),
                    (None, true) => item.namespace().to_string(),
                    (None, false) => format!("{:?}", item.area()),
                };
                lanes.entry(lane).or_default().push((*index, plan));
            }
        }
    }
    ended.extend(take_calls(cx, calls).await);
    let lanes = lanes.into_values().map(|lane| boxed(take_in_turn(cx, lane)));
    ended.extend(bounded(AT_ONCE, lanes.collect()).await.concat());
    ended
}

pub(crate) async fn run(runner: &Runner<'_>, plan: &Plan, work: &BulkWork) -> Report {
    let Bulk { action, items } = &work.bulk;
    // Listing a namespace afresh for each of its topics would take the square of their number.
    let cx = Context { is_preview: true, ..runner.cx.clone() };
    let listed = Vec::from_iter(
        items.iter().map(|item| (runner.announce(item.to_string(), StepState::Waiting), item)),
    );
    let mut ended = BTreeMap::new();
    for some in listed.chunks(TOGETHER) {
        let results = match runner.stopped() {
            true => {
                Vec::from_iter(some.iter().map(|(index, _)| (*index, (StepResult::Skipped, None))))
            }
            false => {
                some.iter().for_each(|(index, _)| runner.set(Some(*index), StepState::Sending));
                take(&cx, plan, action, some).await
            }
        };
        for (index, (result, former)) in results {
            runner.set(Some(index), StepState::Ended(result.clone()));
            ended.insert(index, (result, former));
        }
    }
    let (mut results, mut again, mut changed, mut former) =
        (Vec::new(), Vec::new(), Vec::new(), BTreeMap::new());
    for (item, (result, way_back)) in items.iter().zip(ended.into_values()) {
        // One whose answer was lost may have been done.
        again.extend(
            matches!(result, StepResult::Failed(_) | StepResult::Skipped).then(|| item.clone()),
        );
        if let Some(way_back) = way_back {
            former.insert(item.to_string(), way_back);
            changed.push(item.clone());
        }
        results.push(result);
    }
    let mut report = Report::of(plan, &results);
    report.details.retry =
        (!again.is_empty()).then(|| Bulk { action: action.clone(), items: again });
    if let (Action::SetPolicy { policy, .. }, false) = (action, changed.is_empty()) {
        report.details.undo = Some(Bulk {
            action: Action::RestorePolicy { policy: policy.clone(), former },
            items: changed,
        });
    }
    report
}
