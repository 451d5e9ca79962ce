//! Compares what the brokers report with what was planned.

use super::Placed;
use crate::Context;
use pulsarscope_client::Error;
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::ownership::{BundleOwnership, BundleState};
use pulsarscope_core::internal::units::{list, plural, short_list};
use pulsarscope_protocol::jobs::StepResult;
use pulsarscope_protocol::plan::{Action, Kind, Outcome, OwnershipPlan, Step};
use std::collections::BTreeSet;
use std::ops::Range;

/// Up to this many namespaces are read one by one, which also needs no superuser.
const READ_SINGLY: usize = 8;

pub(super) async fn read(
    plan: &OwnershipPlan,
    cx: &Context<'_>,
) -> Result<Vec<BundleOwnership>, Error> {
    let mut namespaces: Vec<&NamespaceName> =
        plan.before.iter().map(|bundle| &bundle.namespace).collect();
    namespaces.dedup();
    if plan.drained.is_some() || namespaces.len() > READ_SINGLY {
        return cx.ownership(None).await;
    }
    let mut bundles = Vec::new();
    for namespace in namespaces {
        bundles.extend(cx.ownership(Some(namespace)).await?);
    }
    Ok(bundles)
}

/// A step that has ended.
pub(super) struct Item {
    pub step: Step,
    pub placed: Placed,
    pub result: StepResult,
}

/// Where the bundles that overlap a step's are among all.
pub(super) fn overlapping(bundles: &[BundleOwnership], step: &Step) -> Range<usize> {
    let start = bundles.partition_point(|bundle| {
        (&bundle.namespace, bundle.range.upper()) <= (&step.namespace, step.range.lower())
    });
    let there = bundles.iter().skip(start).take_while(|bundle| {
        bundle.namespace == step.namespace && bundle.range.overlaps(step.range)
    });
    start..start + there.count()
}

/// A token that may not list the brokers has only the lookup's word.
pub(super) fn trust_lookup(plan: &OwnershipPlan, placed: &Placed, there: &mut [BundleOwnership]) {
    if let ([only], Some(owner), []) = (there, &placed.owner, plan.brokers.as_slice()) {
        (only.owner, only.state) = (Some(owner.clone()), BundleState::Owned);
    }
}

/// Bundles that departed from the plan, gathered by how.
#[derive(Default)]
struct Departures {
    groups: Vec<(String, Vec<String>)>,
    /// Bundles that did not reach the aim.
    missed: usize,
}

impl Departures {
    fn note(&mut self, bundle: String, how: String) {
        match self.groups.iter_mut().find(|(known, _)| *known == how) {
            Some((_, bundles)) => bundles.push(bundle),
            None => self.groups.push((how, vec![bundle])),
        }
    }

    fn miss(&mut self, bundle: String, how: impl Into<String>) {
        self.missed += 1;
        self.note(bundle, how.into());
    }
}

pub(super) fn outcome(
    plan: &OwnershipPlan,
    items: &[Item],
    reported: Result<Vec<BundleOwnership>, Error>,
) -> Outcome {
    let mut bundles = reported.clone().unwrap_or_default();
    let mut departures = Departures::default();
    // In a later round of a drain, a bundle's new step replaces its old one.
    let mut seen = BTreeSet::new();
    let mut latest: Vec<&Item> = items
        .iter()
        .rev()
        .filter(|item| seen.insert((&item.step.namespace, item.step.range)))
        .collect();
    latest.reverse();
    for Item { step, placed, result } in &latest {
        let range = overlapping(&bundles, step);
        let there = bundles.get_mut(range).unwrap_or_default();
        trust_lookup(plan, placed, there);
        match (result, check(step, placed.untouched, there)) {
            (StepResult::Verified(_) | StepResult::Unverified(_), _) if reported.is_err() => {}
            _ if !result.is_done() => departures.miss(step.bundle(), result.remark()),
            // It can have moved on since its own check.
            (_, Err(how)) => departures.miss(step.bundle(), how),
            (_, Ok(remark)) if !remark.is_empty() => departures.note(step.bundle(), remark),
            _ => {}
        }
    }
    let left = bundles.iter().filter(|bundle| {
        let is_served =
            !bundle.namespace.is_heartbeat() && !plan.leftovers.contains(&bundle.namespace);
        bundle.owner.is_some() && bundle.owner == plan.drained && is_served
    });
    let left: Vec<&BundleOwnership> = left.collect();
    for bundle in left.iter().filter(|bundle| !seen.contains(&(&bundle.namespace, bundle.range))) {
        departures.note(
            format!("{} {}", bundle.namespace, bundle.range),
            "still on the drained broker".to_owned(),
        );
    }
    // Only its heartbeat tells an empty broker from a silent one.
    let drained_is_silent = plan.drained.is_some()
        && bundles.iter().any(|bundle| bundle.state == BundleState::Unknown)
        && !bundles.iter().any(|bundle| bundle.owner == plan.drained);
    let left = left.len();

    let complete = departures.missed == 0
        && left == 0
        && reported.is_ok()
        && !plan.falls_short
        && !drained_is_silent;
    let (total, drained) = (latest.len(), plan.drained.as_deref().unwrap_or_default());
    let summary = match (&reported, plan.kind) {
        (Err(error), _) => format!("The result could not be read: {error}."),
        (_, Kind::Drain) if complete => {
            format!("{drained} serves no bundle, and is safe to restart.")
        }
        (_, Kind::Drain) if left > 0 => format!(
            "{drained} still owns {}, and is not yet safe to restart.",
            plural(left, "bundle")
        ),
        _ if drained_is_silent => {
            format!("{drained} does not answer, so what it owns is not known.")
        }
        _ if complete && total == 0 => "There was nothing to do.".to_owned(),
        _ if complete => format!("Done: the brokers confirm {}.", plural(total, "bundle")),
        _ if departures.missed == 0 => {
            "Partly done: some bundles have no broker to go to.".to_owned()
        }
        _ => format!(
            "Partly done: {} of {} as planned. Running it again does what is left.",
            total - departures.missed,
            plural(total, "bundle")
        ),
    };
    let stepped = items.iter().map(|item| &item.step.namespace);
    let mut concerned = BTreeSet::new();
    concerned.extend(plan.before.iter().map(|bundle| &bundle.namespace).chain(stepped));
    bundles.retain(|bundle| concerned.contains(&bundle.namespace));
    let departures =
        departures.groups.iter().map(|(how, bundles)| format!("{}: {how}.", list(bundles)));
    Outcome { complete, summary, departures: departures.collect(), bundles }
}

/// `there` are the reported bundles that overlap the step's. The error says how they miss its aim.
pub(super) fn check(
    step: &Step,
    untouched: bool,
    there: &[BundleOwnership],
) -> Result<String, String> {
    let ranges: Vec<_> = there.iter().map(|bundle| bundle.range).collect();
    let written = || short_list(&ranges.iter().map(ToString::to_string).collect::<Vec<_>>());
    let miss = |how: &str| Err(how.to_owned());
    match (&step.action, there) {
        (_, []) => miss("its namespace is gone"),
        (Action::Split { .. }, [_]) => miss("Pulsar accepted the split, but left the bundle whole"),
        (Action::Split { points, .. }, _) if ranges != step.range.cut(points) => {
            Err(format!("it was split elsewhere, into {}", written()))
        }
        (Action::Split { .. }, _) => Ok(String::new()),
        (_, [_, _, ..]) => Err(format!("it was split meanwhile, into {}", written())),
        (action, [bundle]) => match (bundle.state, &bundle.owner) {
            (BundleState::Unknown, _) => {
                miss("its owner is not known, since a broker does not answer")
            }
            (BundleState::Unloading, _) => miss("it is still being unloaded"),
            _ if *action == Action::Unload => Ok(String::new()),
            (_, None) => miss("it has no owner"),
            (_, Some(owner)) if step.to.as_ref().is_none_or(|to| to == owner) => Ok(String::new()),
            (_, Some(owner)) if untouched => {
                Ok(format!("a client or Pulsar took it to {owner} first, where it stays"))
            }
            (_, Some(owner)) => {
                Err(format!("it is on {owner}, not on {}", step.to.as_deref().unwrap_or_default()))
            }
        },
    }
}
