//! A draft as checked writes. There are several where retention and the backlog quotas must change
//! together, since Pulsar checks each against the others.

use super::state::PolicyState;
use super::views::Offer;
use super::{PolicyChange, Wanted};
use pulsarscope_core::internal::policy::edit::{self, Assessment, Change, Problem, Slot, Step};
use pulsarscope_core::internal::policy::{Invalid, Policy, Reading};
use pulsarscope_core::internal::units::list;
use pulsarscope_core::policy::{Level, Settings};
use serde_json::Value;

/// A draft that Pulsar would accept.
pub struct Checked {
    pub value: Value,
    pub assessment: Assessment,
    pub others: Vec<Other>,
    /// Empty where one plain write does it.
    pub steps: Vec<Step>,
}

/// A policy that changes along with the draft's own.
pub struct Other {
    pub slot: Slot,
    pub stored: Value,
    pub value: Value,
}

pub struct Refusal {
    pub problems: Vec<Problem>,
    pub offer: Option<Offer>,
}

impl From<Vec<Problem>> for Refusal {
    fn from(problems: Vec<Problem>) -> Self {
        Self { problems, offer: None }
    }
}

impl Other {
    pub fn applied_to(&self, settings: &Settings) -> Settings {
        self.slot.changed(settings, &self.stored, &self.value)
    }
}

pub fn check(state: &PolicyState<'_>) -> Result<Checked, Refusal> {
    let (draft, slot, value) = (state.draft, &state.draft.slot, state.wanted()?);
    let mut others = Vec::new();
    for (policy, wanted) in &draft.also {
        let problem = |reason: String| {
            vec![Problem { field: "", reason: format!("{}: {reason}", policy.title) }]
        };
        others.push(other(state, &draft.of_other(policy, wanted.clone())).map_err(problem)?);
    }
    others.retain(|other| other.value != other.stored);
    let rest = others.iter().fold(state.settings.clone(), |rest, other| other.applied_to(&rest));
    let mut assessment = edit::assess(slot, &rest, &state.stored, &value);
    if let Some(problem) = assessment.problem.take() {
        return Err(vec![problem].into());
    }
    let own = (!state.holds(&value)).then(|| (slot.policy, value.clone()));
    let of_others = others.iter().map(|other| (other.slot.policy, other.value.clone()));
    let changes: Vec<Change> = own.into_iter().chain(of_others).collect();
    let mut steps = match edit::is_compared(slot.policy) && slot.level != Level::Broker {
        true => edit::order(&state.settings, slot.level, &changes).map_err(|invalid| Refusal {
            problems: clashing(slot, invalid),
            offer: draft.also.is_empty().then(|| offer(state, &value)).flatten(),
        })?,
        false => Vec::new(),
    };
    if others.is_empty() && steps.len() == 1 {
        steps.clear();
    }
    Ok(Checked { value, assessment, others, steps })
}

/// The whole reason, and a short one beside the field that it concerns.
fn clashing(slot: &Slot, invalid: Invalid) -> Vec<Problem> {
    let names = invalid.clash.map(|clash| [clash.axis.limit, clash.axis.kept]).unwrap_or_default();
    let fields = edit::fields(slot.policy, slot.level).into_iter();
    let reason = "the backlog quota must stay below retention";
    let beside = fields
        .filter(|field| names.contains(&field.name))
        .map(|field| Problem { field: field.key, reason: reason.to_owned() });
    [Problem { field: "", reason: invalid.reason }].into_iter().chain(beside).collect()
}

fn other(state: &PolicyState<'_>, draft: &PolicyChange) -> Result<Other, String> {
    let (slot, beside) = (draft.slot.clone(), state.beside(draft));
    if let Some(Reading::Unreadable(why)) = state.settings.reading(slot.policy, slot.level) {
        return Err(format!("its present value was not read ({why})"));
    }
    let first = |problems: Vec<Problem>| {
        problems.into_iter().next().map(|problem| problem.reason).unwrap_or_default()
    };
    let mut value = beside.wanted().map_err(first)?;
    if matches!(draft.wanted, Wanted::Typed(_)) {
        edit::without_other_axis(slot.policy, &mut value);
    }
    match edit::assess(&slot, &state.settings, &beside.stored, &value).problem {
        Some(problem) => Err(problem.reason),
        None => Ok(Other { slot, stored: beside.stored, value }),
    }
}

/// What to change too, so that Pulsar takes `value`.
fn offer(state: &PolicyState<'_>, value: &Value) -> Option<Offer> {
    let slot = &state.draft.slot;
    let changes = edit::companions(&state.settings, slot.level, &(slot.policy, value.clone()))?;
    let (mut words, mut additions) = (Vec::new(), Vec::new());
    for (policy, value) in changes {
        let draft = state.draft.of_other(policy, Wanted::Json(Value::Null));
        words.push(format!("“{}” to “{}”", policy.title, draft.slot.describe(&value)));
        additions.extend(typed(policy, slot.level, &state.beside(&draft).start(), &value));
    }
    Some(Offer { summary: format!("set {}", list(&words)), additions })
}

/// The additions to a draft that turn `start` into `value`.
fn typed(policy: &Policy, level: Level, start: &Value, value: &Value) -> Vec<(String, String)> {
    let fields = edit::fields(policy, level);
    let differing = fields.iter().filter(|field| field.show(start) != field.show(value));
    let texts = differing.map(|field| (format!("{}.{}", policy.key, field.key), field.show(value)));
    [(policy.key.to_owned(), String::new())].into_iter().chain(texts).collect()
}

/// A step as a clause that begins with its verb.
pub fn describe(draft: &PolicyChange, step: &Step) -> String {
    let (title, slot) = (step.policy.title, Slot { policy: step.policy, ..draft.slot.clone() });
    match &step.value {
        _ if step.temporary => {
            format!("lift “{title}” for a moment, so that Pulsar's check passes")
        }
        Value::Null => format!("remove “{title}”"),
        value => format!("set “{title}” to “{}”", slot.describe(value)),
    }
}
