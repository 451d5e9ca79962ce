//! A job as other gateways get to know it. Nothing in it can hold a secret.

use pulsarscope_core::internal::secrets;
use pulsarscope_engine::Request;
use pulsarscope_engine::bulk::Action;
use pulsarscope_protocol::jobs::{StepReport, StepResult, StepState, Verdict};
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::plan::{Outcome, OwnershipPlan};
use pulsarscope_protocol::screen::links;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub(super) const MOST_STEPS: usize = 500;
/// A larger request, plan or outcome stays with its gateway.
const LARGEST_PART: usize = 256 << 10;
const WITHHELD: &str = "only the gateway that ran it has the details";

/// Its JSON is part of a released format. A part that is a `Value` is one whose type may change,
/// and is left out by a gateway that cannot read it.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobRecord {
    pub id: String,
    pub(super) title: String,
    pub(super) who: String,
    pub(super) href: String,
    /// None for the whole cluster.
    pub(super) tenants: Vec<String>,
    pub(super) is_private: bool,
    pub(super) subjects: BTreeSet<String>,
    pub(super) started_at: u64,
    pub(super) reported_at: u64,
    pub(super) last_sent_at: Option<u64>,
    pub(super) stopping: bool,
    pub(super) sent: usize,
    pub(super) total: usize,
    pub(super) steps: Vec<StepReport>,
    pub(super) ending: Option<Ending>,
    pub(super) request: Value,
    pub(super) ownership: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ending {
    pub at: u64,
    pub verdict: Verdict,
    pub headline: String,
    pub detail: String,
    pub outcome: Value,
}

/// Whether it is known to hold only names and figures. A new kind of request is not, until it is
/// listed here.
pub(super) fn is_plain(request: &Request) -> bool {
    use Request::*;
    let is_plain_policy = |key: &str| !key.contains("offload");
    let is_listed = match request {
        Many(all) => all.iter().all(is_plain),
        SetPolicy { change, .. } => is_plain_policy(change.slot.policy.key),
        Bulk(bulk) => match &bulk.action {
            Action::SetPolicy { policy, .. } | Action::RestorePolicy { policy, .. } => {
                is_plain_policy(policy)
            }
            _ => true,
        },
        Ownership(_)
        | ReplicateByPolicy { .. }
        | Reconcile { .. }
        | SetReplicated { .. }
        | UnloadSubscriptions(_)
        | CreateTenant { .. }
        | ChangeTenant { .. }
        | DeleteTenant { .. }
        | CreateNamespace { .. }
        | DeleteNamespace { .. }
        | Grant { .. }
        | Revoke { .. }
        | CreateTopic { .. }
        | AddPartitions { .. }
        | CreateMissedPartitions { .. }
        | LoadTopic { .. }
        | LoadIdleTopics { .. }
        | UnloadTopic { .. }
        | Compact { .. }
        | Offload { .. }
        | DeleteTopic { .. }
        | CreateSubscription { .. }
        | DeleteSubscription { .. }
        | Skip { .. }
        | ClearBacklog { .. }
        | ExpireMessages { .. }
        | ResetCursor { .. }
        | OperateFunction { .. }
        | DeleteFunction { .. }
        | CheckHealth { .. }
        | RestartBrokers { .. } => true,
        _ => false,
    };
    is_listed && !secrets::has_secret(&json!(request))
}

/// Null if it is too large.
pub(super) fn part(value: &impl Serialize) -> Value {
    let value = json!(value);
    if value.to_string().len() > LARGEST_PART { Value::Null } else { value }
}

/// Of too many, those that are not done. A plan of ownership knows its steps by their places.
pub(super) fn shared_steps(steps: &[StepReport], keeps_order: bool) -> Vec<StepReport> {
    let mut all = Vec::from_iter(steps);
    if all.len() > MOST_STEPS && !keeps_order {
        all.sort_by_key(|step| matches!(&step.state, StepState::Ended(result) if result.is_done()));
    }
    all.into_iter().take(MOST_STEPS).cloned().collect()
}

fn withhold_remark(state: &mut StepState) {
    use StepResult::*;
    match state {
        StepState::Waiting | StepState::Sending | StepState::Ended(Skipped) => {}
        StepState::Checking(remark) | StepState::Ended(Verified(remark) | Unchanged(remark)) => {
            remark.clear()
        }
        StepState::Ended(
            Unverified(remark) | Failed(remark) | Unknown(remark) | Omitted(remark),
        ) => WITHHELD.clone_into(remark),
    }
}

impl JobRecord {
    /// Without all that could quote the request: a link's fields, and Pulsar's reasons.
    pub(super) fn without_values(mut self) -> Self {
        use Param::{
            Broker, Job, Level, Namespace, Page, Policy, Subscription, Tab, Task, Tenant, Topic,
        };
        let names_a_place = |param: Param<'_>| {
            matches!(param, Page | Tab | Task | Job | Policy | Level)
                || matches!(param, Tenant | Namespace | Topic | Subscription | Broker)
        };
        self.href = links::href(View::of_link(&self.href).only(names_a_place));
        self.steps.iter_mut().for_each(|step| withhold_remark(&mut step.state));
        if let Some(ending) = &mut self.ending {
            ending.headline = format!("{}: {}.", self.title, ending.verdict.label());
            ending.detail = "It ran on another gateway. Activity has what it sent.".to_owned();
        }
        Self { request: Value::Null, ..self }
    }

    pub(super) fn request(&self) -> Option<Request> {
        Request::deserialize(&self.request).ok()
    }

    pub(super) fn ownership(&self) -> Option<OwnershipPlan> {
        OwnershipPlan::deserialize(&self.ownership).ok()
    }

    pub(super) fn outcome(&self) -> Option<Outcome> {
        Outcome::deserialize(&self.ending.as_ref()?.outcome).ok()
    }
}
