//! Steps that depend on each other, such as a namespace, its topics, and their policies.

use crate::calls::{CallStep, longest_patience};
use crate::runner::{AT_ONCE, Runner};
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_protocol::jobs::{StepResult, StepState};
use std::collections::BTreeSet;

pub struct Staged {
    pub step: CallStep,
    /// The name of the tenant, namespace or topic that it creates.
    pub creates: Option<String>,
    /// The names of those that it is in. It is left out if one could not be created.
    pub within: Vec<String>,
    /// Whether it follows the step before it even if the run is stopped.
    pub must_follow: bool,
}

pub enum Stage {
    /// All are sent, and then all are checked, so that they share their readings.
    Together(Vec<Staged>),
    /// In each lane a step is checked before the next is sent. Pulsar rewrites a whole record for
    /// one policy, and older brokers lose a write that they have not yet read back.
    Lanes(Vec<Vec<Staged>>),
}

impl Stage {
    pub fn steps(&self) -> Vec<&Staged> {
        match self {
            Self::Together(steps) => steps.iter().collect(),
            Self::Lanes(lanes) => lanes.iter().flatten().collect(),
        }
    }
}

/// A step with its place among all the run's steps.
type Listed<'a> = (&'a Staged, usize);
/// The names of what could not be created.
type Lacking = BTreeSet<String>;

/// Ends a step whose subject is not there.
fn omit(runner: &Runner<'_>, (own, index): Listed<'_>, lacking: &Lacking) -> Option<StepResult> {
    let name = own.within.iter().find(|name| lacking.contains(*name))?;
    let result = match runner.stopped() {
        true => StepResult::Skipped,
        false => StepResult::Omitted(format!("not tried, since {name} was not created")),
    };
    runner.set(Some(index), StepState::Ended(result.clone()));
    Some(result)
}

async fn together(runner: &Runner<'_>, steps: &[Listed<'_>], lacking: &Lacking) -> Vec<StepResult> {
    let omitted = Vec::from_iter(steps.iter().map(|own| omit(runner, *own, lacking)));
    let (mut begun, mut indexes) = (Vec::new(), Vec::new());
    for ((own, index), _) in steps.iter().zip(&omitted).filter(|(_, result)| result.is_none()) {
        begun.push(own.step.begun());
        indexes.push(*index);
    }
    let patience = longest_patience(steps.iter().map(|(own, _)| &own.step));
    let mut taken = runner.announced_round(&mut begun, &indexes, patience).await.into_iter();
    omitted.into_iter().filter_map(|result| result.or_else(|| taken.next())).collect()
}

async fn in_turn(runner: &Runner<'_>, lane: Vec<Listed<'_>>, lacking: &Lacking) -> Vec<StepResult> {
    let mut results = Vec::new();
    for (own, index) in lane {
        let follows = own.must_follow && results.last() != Some(&StepResult::Skipped);
        results.push(match omit(runner, (own, index), lacking) {
            Some(result) => result,
            None if runner.stopped() && !follows => {
                runner.set(Some(index), StepState::Ended(StepResult::Skipped));
                StepResult::Skipped
            }
            None => runner.take_one(&mut own.step.begun(), Some(index), own.step.patience).await,
        });
    }
    results
}

fn announced<'a>(runner: &Runner<'_>, stage: &'a Stage) -> Vec<Listed<'a>> {
    let announce = |own: &Staged| runner.announce(own.step.subject.clone(), StepState::Waiting);
    stage.steps().into_iter().map(|own| (own, announce(own))).collect()
}

pub async fn take(runner: &Runner<'_>, stages: &[Stage]) -> Vec<StepResult> {
    let mut all = Vec::new();
    for stage in stages {
        all.push((stage, announced(runner, stage)));
    }
    let (mut results, mut lacking) = (Vec::new(), Lacking::new());
    for (stage, steps) in all {
        let ended = match stage {
            Stage::Together(_) => together(runner, &steps, &lacking).await,
            Stage::Lanes(lanes) => {
                let (mut rest, mut work) = (steps.clone(), Vec::new());
                for lane in lanes {
                    work.push(boxed(in_turn(runner, rest.drain(..lane.len()).collect(), &lacking)));
                }
                bounded(AT_ONCE, work).await.concat()
            }
        };
        for ((own, _), result) in steps.iter().zip(&ended) {
            lacking.extend(own.creates.clone().filter(|_| !result.is_done()));
        }
        results.extend(ended);
    }
    results
}
