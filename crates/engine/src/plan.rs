//! What a request would do to the cluster as it is now.

use crate::calls::CallStep;
use crate::change::PolicyWork;
use crate::command::Line;
use crate::messages::{self, Replaying, Sending};
use crate::replication::{self, Sweeping};
use crate::stages::Stage;
use crate::unload::{self, Unloading};
use crate::{
    Context, Request, broker, change, command, planning, releases, resource_group, restart,
    scalable, schema, subscription, tenancy, topic, transaction,
};
use crate::{bulk, functions, settings};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::units::short_list;
use pulsarscope_protocol::plan::OwnershipPlan;
use pulsarscope_survey::Partition;
use std::collections::BTreeSet;

/// So many requests can be one.
const MOST_AT_ONCE: usize = 1000;

#[derive(Default)]
pub struct Plan {
    /// What a job is called, such as "Clear the backlog of audit on shop/orders/paid".
    pub title: String,
    /// The label of the button that runs it.
    pub verb: String,
    pub summary: String,
    pub warnings: Vec<String>,
    pub loss: Option<Loss>,
    /// Whether it can disconnect or refuse clients, so that a command asks first.
    pub disrupts: bool,
    /// What is said once every step is verified.
    pub done: String,
    /// pulsarscope's command for it.
    pub command: Option<String>,
    /// Together they do the same. Empty where pulsar-admin cannot.
    pub pulsar_admin: Vec<String>,
    pub pulsar_admin_note: Option<&'static str>,
    /// What a skip drops on each partition.
    pub dropped: Vec<subscription::Dropped>,
    pub work: Work,
}

/// What cannot be undone.
pub struct Loss {
    pub words: String,
    /// The name to type.
    pub name: String,
    /// A name that was typed for one kind confirms no other.
    pub kind: String,
}

pub enum Work {
    Calls(Vec<CallStep>),
    Ownership(Box<OwnershipPlan>),
    Policy(Box<PolicyWork>),
    Unload(Box<Unloading>),
    Sweep(Sweeping),
    /// The brokers to check.
    Health(Vec<String>),
    Restart(restart::Restart),
    Send(Sending),
    Replay(Box<Replaying>),
    /// Each is checked before the next begins.
    Stages(Vec<Stage>),
    Bulk(Box<bulk::BulkWork>),
    Many(Vec<Plan>),
}

impl Default for Work {
    fn default() -> Self {
        Self::Calls(Vec::new())
    }
}

#[derive(Debug)]
pub enum PlanError {
    /// The request's field of this name is at fault.
    Field(&'static str, String),
    /// It cannot be planned without loading one of these.
    Idle(Vec<Partition>),
    Other(Error),
}

pub(crate) type Planned = Result<Plan, PlanError>;

impl From<Error> for PlanError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<PlanError> for Error {
    fn from(error: PlanError) -> Self {
        match error {
            PlanError::Field(field, why) => {
                Self::new(ErrorKind::InvalidInput, format!("{field}: {why}"))
            }
            PlanError::Idle(parts) => {
                let idle = parts.iter().filter(|part| !part.loaded);
                let names: Vec<String> = idle.map(|part| part.name.to_string()).collect();
                let why = format!("planning this could load {}", short_list(&names));
                Self::new(ErrorKind::Refused, why)
            }
            PlanError::Other(error) => error,
        }
    }
}

pub(crate) fn refusal(why: String) -> PlanError {
    Error::new(ErrorKind::Refused, why).into()
}

/// Blames a field for what a check of its value found.
pub(crate) fn valid<T>(field: &'static str, checked: Result<T, String>) -> Result<T, PlanError> {
    checked.map_err(|why| PlanError::Field(field, why))
}

/// Nothing is changed.
pub fn plan<'a>(cx: &'a Context<'a>, request: &'a Request) -> BoxFuture<'a, Planned> {
    boxed(async move {
        let planning = scalable::instead(cx, request).unwrap_or_else(|| of_family(cx, request));
        let mut plan = planning.await?;
        releases::require(cx, &plan).await?;
        let line = command::of(request);
        if plan.pulsar_admin.is_empty() && plan.pulsar_admin_note.is_none() {
            plan.pulsar_admin.extend(line.as_ref().and_then(Line::for_pulsar_admin));
        }
        if request.topic().is_some_and(TopicName::is_scalable) {
            plan.pulsar_admin.retain(|line| scalable::is_for_pulsar_admin(line));
            plan.pulsar_admin_note = None;
        }
        plan.command = plan.command.or(line.map(|line| line.for_pulsarscope()));
        Ok(plan)
    })
}

fn of_family<'a>(cx: &'a Context<'a>, request: &'a Request) -> BoxFuture<'a, Planned> {
    use Request::*;
    match request {
        Ownership(change) => boxed(async move { Ok(planning::within(cx, change).await?.into()) }),
        SetPolicy { change, shown, check_topics } => {
            boxed(change::plan(cx, change, shown.as_deref(), *check_topics))
        }
        ReplicateByPolicy { namespace, wake } => {
            boxed(replication::by_policy(cx, namespace, *wake))
        }
        Reconcile { area, wake } => boxed(async { Ok(replication::marks(area, *wake)) }),
        LoadIdleTopics { area } => boxed(async { Ok(replication::loads(area)) }),
        SetReplicated { subscription, on } => boxed(replication::switch(cx, subscription, *on)),
        UnloadSubscriptions(request) => {
            boxed(async { Ok(unload::plan(cx, request).await?.into()) })
        }
        CreateTenant { tenant, roles, clusters } => {
            boxed(tenancy::create_tenant(cx, tenant, roles, clusters.as_deref()))
        }
        ChangeTenant { tenant, roles, clusters } => {
            boxed(tenancy::change_tenant(cx, tenant, roles.as_deref(), clusters.as_deref()))
        }
        DeleteTenant { tenant, force } => boxed(tenancy::delete_tenant(cx, tenant, *force)),
        CreateNamespace { namespace, bundles } => {
            boxed(tenancy::create_namespace(cx, namespace, *bundles))
        }
        DeleteNamespace { namespace, force } => {
            boxed(tenancy::delete_namespace(cx, namespace, *force))
        }
        SetProperty { place, key, value } => boxed(tenancy::set_property(cx, place, key, value)),
        RemoveProperty { place, key } => boxed(tenancy::remove_property(cx, place, key)),
        Grant { place, role, actions } => boxed(tenancy::grant(cx, place, role, actions)),
        Revoke { place, role } => boxed(tenancy::revoke(cx, place, role)),
        CreateTopic { topic, partitions } => boxed(async { topic::create(topic, *partitions) }),
        AddPartitions { topic, total } => boxed(topic::add_partitions(cx, topic, *total)),
        CreateMissedPartitions { topic } => boxed(topic::create_missed_partitions(cx, topic)),
        LoadTopic { topic } => boxed(topic::load(cx, topic)),
        UnloadTopic { topic } => boxed(topic::unload(cx, topic)),
        Compact { topic } => boxed(topic::compact(cx, topic)),
        Offload { topic } => boxed(topic::offload(cx, topic)),
        DeleteTopic { topic, force } => boxed(topic::delete(cx, topic, *force)),
        CreateScalableTopic { topic, segments } => boxed(scalable::create(cx, topic, *segments)),
        SplitSegment { topic, segment } => boxed(scalable::split(cx, topic, *segment)),
        MergeSegments { topic, segments } => boxed(scalable::merge(cx, topic, *segments)),
        CreateScalableSubscription { subscription, kind } => {
            boxed(scalable::create_subscription(cx, subscription, *kind))
        }
        CreateSubscription { subscription, start, replicated } => {
            boxed(subscription::create(cx, subscription, *start, *replicated))
        }
        DeleteSubscription { subscription, force } => {
            boxed(subscription::delete(cx, subscription, *force))
        }
        Skip { subscription, extent } => boxed(subscription::skip(cx, subscription, *extent)),
        ClearBacklog { subscription } => boxed(subscription::clear(cx, subscription)),
        ExpireMessages { subscription, seconds } => {
            boxed(subscription::expire(cx, subscription, *seconds))
        }
        ResetCursor { subscription, goal } => boxed(subscription::reset(cx, subscription, *goal)),
        UploadSchema { topic, schema } => boxed(schema::upload(cx, topic, schema)),
        DeleteSchema { topic } => boxed(schema::delete(cx, topic)),
        SendMessages { topic, drafts } => boxed(messages::plan_send(cx, topic, drafts)),
        Replay(replay) => boxed(messages::plan_replay(cx, replay)),
        CreateFunction { function, config } => boxed(functions::create(cx, function, config)),
        UpdateFunction { function, config } => boxed(functions::update(cx, function, config)),
        OperateFunction { function, operation, instance } => {
            boxed(functions::operate(cx, function, *operation, *instance))
        }
        TriggerFunction { function, value, topic } => {
            boxed(functions::trigger(cx, function, value, topic.as_ref()))
        }
        DeleteFunction { function } => boxed(functions::delete(cx, function)),
        SetIsolation { cluster, name, policy } => {
            boxed(broker::set_isolation(cx, cluster, name, policy))
        }
        DeleteIsolation { cluster, name } => boxed(broker::delete_isolation(cx, cluster, name)),
        SetSetting { key, value } => boxed(broker::set_setting(cx, key, value)),
        RemoveSetting { key } => boxed(broker::remove_setting(cx, key)),
        SetResourceGroup { name, messages, bytes } => {
            boxed(resource_group::set(cx, name, *messages, *bytes))
        }
        DeleteResourceGroup { name } => boxed(resource_group::delete(cx, name)),
        AbortTransaction { transaction } => boxed(transaction::abort(cx, *transaction)),
        CheckHealth { broker } => boxed(broker::check_health(cx, broker.as_deref())),
        RestartBrokers { done, pace_ms } => boxed(restart::plan(cx, done, *pace_ms)),
        Apply(apply) => boxed(settings::plan(cx, apply)),
        Bulk(bulk) => boxed(bulk::plan(cx, bulk)),
        Many(requests) => boxed(many(cx, requests)),
    }
}

async fn many(cx: &Context<'_>, requests: &[Request]) -> Planned {
    if !(1..=MOST_AT_ONCE).contains(&requests.len()) {
        return Err(PlanError::Field("many", format!("give from 1 to {MOST_AT_ONCE} requests")));
    }
    let mut plans = Vec::new();
    for request in requests {
        plans.push(plan(cx, request).await?);
    }
    if let ([_], Some(only)) = (requests, plans.pop_if(|_| requests.len() == 1)) {
        return Ok(only);
    }
    if plans.iter().any(|plan| plan.loss.is_some()) {
        return Err(refusal("what loses data must be asked for by itself".to_owned()));
    }
    let each = |part: fn(&Plan) -> &String| plans.iter().map(part).cloned().collect::<Vec<_>>();
    let warnings: BTreeSet<&String> = plans.iter().flat_map(|plan| &plan.warnings).collect();
    let commands: Option<Vec<String>> = plans.iter().map(|plan| plan.command.clone()).collect();
    Ok(Plan {
        title: short_list(&each(|plan| &plan.title)),
        verb: "Do all".to_owned(),
        summary: each(|plan| &plan.summary).join(" "),
        warnings: warnings.into_iter().cloned().collect(),
        disrupts: plans.iter().any(|plan| plan.disrupts),
        done: "All is done.".to_owned(),
        command: commands.map(|lines| lines.join("\n")),
        work: Work::Many(plans),
        ..Plan::default()
    })
}

impl Plan {
    /// The title is the verb with what it is done to.
    pub(crate) fn new(verb: &str, title: String, summary: String, done: String) -> Self {
        Self { verb: verb.to_owned(), title, summary, done, ..Self::default() }
    }

    /// A plan with no step. `why` is a clause.
    pub(crate) fn nothing(title: String, why: String) -> Self {
        Self::new("", title, format!("Nothing: {why}."), String::new())
    }

    pub(crate) fn steps(self, steps: impl IntoIterator<Item = CallStep>) -> Self {
        Self { work: Work::Calls(steps.into_iter().collect()), ..self }
    }

    pub(crate) fn warning(mut self, warning: Option<impl Into<String>>) -> Self {
        self.warnings.extend(warning.map(Into::into));
        self
    }

    pub(crate) fn disrupting(self) -> Self {
        Self { disrupts: true, ..self }
    }

    /// It cannot be undone, so `name` must be typed.
    pub(crate) fn losing(self, words: String, name: &str) -> Self {
        let loss = Loss { words, name: name.to_owned(), kind: self.verb.clone() };
        Self { loss: Some(loss), ..self }
    }

    /// For where pulsar-admin's commands are not ours under another name.
    pub(crate) fn by_hand(self, lines: impl IntoIterator<Item = Line>) -> Self {
        Self {
            pulsar_admin: lines.into_iter().map(|line| line.of("pulsar-admin")).collect(),
            ..self
        }
    }

    pub(crate) fn noting(self, pulsar_admin_note: Option<&'static str>) -> Self {
        Self { pulsar_admin_note, ..self }
    }

    /// Those of a plan that is plain calls.
    pub(crate) fn into_steps(self) -> Vec<CallStep> {
        if let Work::Calls(steps) = self.work { steps } else { Vec::new() }
    }

    pub fn ownership(&self) -> Option<&OwnershipPlan> {
        if let Work::Ownership(plan) = &self.work { Some(plan) } else { None }
    }

    pub fn unloading(&self) -> Option<&Unloading> {
        if let Work::Unload(unloading) = &self.work { Some(unloading) } else { None }
    }

    /// The subjects of its steps, as far as they are known before it runs.
    pub fn subjects(&self) -> Vec<String> {
        self.keyed().into_iter().map(|(subject, _)| subject).collect()
    }

    /// Whether running it would send nothing.
    pub fn is_empty(&self) -> bool {
        self.keyed().is_empty()
    }

    /// Each step's subject, and what else makes it the step that it is.
    fn keyed(&self) -> Vec<(String, String)> {
        match &self.work {
            Work::Calls(steps) => {
                steps.iter().map(|step| (step.subject.clone(), step.key())).collect()
            }
            Work::Ownership(plan) => plan
                .steps
                .iter()
                .map(|step| (step.bundle(), format!("{:?}", step.action)))
                .collect(),
            Work::Policy(work) => vec![(work.subject(), String::new())],
            Work::Unload(plan) if plan.needs_fallback() => Vec::new(),
            Work::Unload(plan) => plan
                .items
                .iter()
                .map(|item| (item.subject(), format!("{:?}", plan.fallback)))
                .collect(),
            Work::Sweep(_) => vec![(self.title.clone(), String::new())],
            Work::Health(brokers) | Work::Restart(restart::Restart { brokers, .. }) => {
                brokers.iter().map(|id| (id.clone(), self.verb.clone())).collect()
            }
            Work::Send(sending) => {
                sending.0.keys().map(|part| (part.to_string(), self.verb.clone())).collect()
            }
            Work::Replay(work) => {
                let key = Vec::from_iter(work.destinations().map(TopicName::to_string)).join(" ");
                work.parts.iter().map(|part| (part.to_string(), key.clone())).collect()
            }
            Work::Stages(stages) => {
                let steps = stages.iter().flat_map(Stage::steps);
                steps.map(|own| (own.step.subject.clone(), own.step.key())).collect()
            }
            Work::Bulk(work) => {
                work.bulk.items.iter().map(|item| (item.to_string(), String::new())).collect()
            }
            Work::Many(plans) => plans.iter().flat_map(Self::keyed).collect(),
        }
    }

    /// Calls like those that it would send, for the rights that they need.
    pub fn calls(&self) -> Vec<Call> {
        match &self.work {
            Work::Calls(steps) => steps.iter().flat_map(|step| step.calls.clone()).collect(),
            Work::Policy(work) => vec![work.change.sample_write()],
            Work::Stages(stages) => stages
                .iter()
                .flat_map(Stage::steps)
                .flat_map(|own| own.step.calls.clone())
                .collect(),
            Work::Bulk(work) => work.calls.clone(),
            Work::Many(plans) => plans.iter().flat_map(Self::calls).collect(),
            // An operator's role where the request points is all that these take.
            Work::Ownership(_)
            | Work::Unload(_)
            | Work::Sweep(_)
            | Work::Send(_)
            | Work::Replay(_) => Vec::new(),
            Work::Health(_) | Work::Restart(_) => vec![broker::health_call()],
        }
    }

    fn checksums(&self) -> impl Iterator<Item = String> {
        let loss = self.loss.iter().map(|loss| (loss.name.clone(), loss.kind.clone()));
        let checksum = |(subject, key): (String, String)| {
            format!("{:x}", crc32fast::hash(format!("{subject} {key}").as_bytes()))
        };
        loss.chain(self.keyed()).map(checksum)
    }

    /// Stands for its steps and its loss, but not for its counts.
    pub fn digest(&self) -> String {
        self.checksums().collect::<Vec<_>>().join(".")
    }

    /// Fails if it has a step or a loss that the plan with this digest lacked.
    pub fn require_within(&self, digest: &str) -> Result<(), Error> {
        let shown: BTreeSet<&str> = digest.split('.').collect();
        if self.checksums().all(|own| shown.contains(own.as_str())) {
            return Ok(());
        }
        let why = match self.dropped.is_empty() {
            true => {
                "the cluster has changed since this plan was shown, so nothing was done. Check the new plan"
            }
            false => {
                "the cursor has moved since these messages were shown, so nothing was skipped. Check what a skip would drop now"
            }
        };
        Err(Error::new(ErrorKind::Refused, why))
    }
}

impl From<OwnershipPlan> for Plan {
    fn from(plan: OwnershipPlan) -> Self {
        Self {
            title: plan.title.clone(),
            summary: plan.summary.clone(),
            warnings: plan.warnings.clone(),
            disrupts: plan.is_disruptive(),
            command: Some(plan.command.clone()),
            work: Work::Ownership(Box::new(plan)),
            ..Self::default()
        }
    }
}
