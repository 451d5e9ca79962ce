//! The writes that give one namespace or topic its policies, in an order that Pulsar accepts.

use super::differences::slot_name;
use super::levels::{held_value, reads_false};
use crate::calls::{Before, CallStep, Check};
use crate::change::warming::{warm_caches, warming};
use crate::readings::Readings;
use crate::runner::Seen;
use pulsarscope_client::api::Api;
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{BoxFuture, boxed};
use pulsarscope_client::{Client, Error, ErrorKind, Target, policy_calls};
use pulsarscope_core::internal::policy::edit::{self, Backlog, Slot};
use pulsarscope_core::internal::policy::{number, replication};
use pulsarscope_core::policy::{Level, Settings};
use pulsarscope_files::settings::values::{self, Fields};
use serde_json::Value;

/// Pulsar refuses to create more than these allow, so a lower one waits until all is created.
const LIMITS: [&str; 2] = ["max-topics-per-namespace", "max-subscriptions-per-topic"];

pub(super) struct PolicyStep {
    pub step: CallStep,
    /// Retention has been lifted, and must not stay so.
    pub must_follow: bool,
    pub is_late: bool,
}

#[derive(Default)]
pub(super) struct PolicySteps {
    pub steps: Vec<PolicyStep>,
    pub warnings: Vec<String>,
    pub is_grave: bool,
    pub stakes: Vec<String>,
}

/// A value that Pulsar would refuse, with why.
pub(super) type Refused = (Slot, String);

/// What a slot must hold before a write, and after it.
struct Holds {
    slot: Slot,
    /// Only what the read needs.
    settings: Settings,
    /// `None` where its subject is still to be created.
    from: Option<Option<Fields>>,
    to: Option<Fields>,
    warming: Vec<Call>,
}

/// As it reads back, which for one policy is not what is in force: Pulsar fills the broker's in.
fn as_read(settings: &Settings, slot: &Slot) -> Option<Fields> {
    let value = match &settings.namespace {
        Ok(policies) if slot.level == Level::Namespace && !slot.is_property(settings) => {
            policies.stored(slot.policy, settings.cluster.as_deref())
        }
        _ => held_value(settings, slot),
    };
    values::fields(slot, &value)
}

impl Holds {
    async fn now(&self, client: &Client) -> Result<Option<Fields>, Error> {
        let value =
            policy_calls::read(client, &Target::Service, &self.slot, &self.settings).await?;
        Ok(values::fields(&self.slot, &value)
            .filter(|_| !(reads_false(&self.slot) && value == false)))
    }

    fn words(&self, fields: &Option<Fields>) -> String {
        fields.as_ref().map_or_else(|| "not set".to_owned(), |own| values::words(&self.slot, own))
    }

    async fn warm_owner(&self, client: &Client) {
        let Some(topic) = self.settings.subject.topic().filter(|_| !self.warming.is_empty()) else {
            return;
        };
        let anchor = if self.settings.partitioned { topic.partition(0) } else { topic.clone() };
        let owner = Api(client).lookup(&anchor).await.unwrap_or_default();
        let owner = owner.broker_id().map_or(Target::Service, |id| Target::Broker(id.to_owned()));
        warm_caches(client, &owner, &self.warming).await;
    }
}

impl Check for Holds {
    fn before<'a>(&'a self, readings: &'a Readings<'a>) -> BoxFuture<'a, Result<Before, Error>> {
        boxed(async move {
            if let Some(from) = &self.from {
                let now = self.now(readings.client).await?;
                if now == self.to {
                    return Ok(Before::Unchanged("it has that value already".to_owned()));
                }
                if now != *from {
                    let why = format!(
                        "it has become “{}” since the plan was made, so nothing was sent",
                        self.words(&now)
                    );
                    return Err(Error::new(ErrorKind::Refused, why));
                }
            }
            self.warm_owner(readings.client).await;
            Ok(Before::Send(Value::Null))
        })
    }

    fn look<'a>(
        &'a self,
        readings: &'a Readings<'a>,
        _: &'a Value,
    ) -> BoxFuture<'a, Result<Seen, Error>> {
        boxed(async move {
            let now = self.now(readings.client).await?;
            Ok(match now == self.to {
                true => Seen::Done(format!(
                    "“{}” is now “{}”",
                    self.slot.policy.title,
                    self.words(&now)
                )),
                false => Seen::NotYet(format!("it reads “{}”", self.words(&now))),
            })
        })
    }
}

fn is_lower_limit(slot: &Slot, before: &Settings, after: &Settings) -> bool {
    let limit = |settings| {
        let limit = slot.explain(settings).outcome.map(|(value, _)| number(&value, ""));
        limit.filter(|limit| *limit > 0).unwrap_or(i64::MAX)
    };
    LIMITS.contains(&slot.policy.key) && limit(after) < limit(before)
}

impl PolicySteps {
    /// `settings` end as the changes leave them.
    pub fn of(
        settings: &mut Settings,
        is_new: bool,
        changes: Vec<(Slot, Value)>,
    ) -> Result<Self, Refused> {
        let (mut all, start) = (Self::default(), settings.clone());
        let (compared, mut waiting): (Vec<_>, Vec<_>) =
            changes.iter().cloned().partition(|(slot, _)| edit::is_compared(slot.policy));
        for level in [Level::Namespace, Level::TopicLocal, Level::TopicGlobal] {
            let own =
                Vec::from_iter(compared.iter().filter(|(slot, _)| slot.level == level).cloned());
            all.add_compared(settings, is_new, &own)?;
        }
        // One can be refused until another is made, as a cluster must be allowed before it is used.
        while !waiting.is_empty() {
            let problem = |(slot, value): &(Slot, Value)| {
                edit::assess(slot, settings, &held_value(settings, slot), value).problem
            };
            let (slot, value) =
                waiting.remove(waiting.iter().position(|own| problem(own).is_none()).unwrap_or(0));
            all.assess(settings, &slot, &value)?;
            all.add(settings, is_new, &slot, &value, false)?;
        }
        for (slot, _) in changes.iter().filter(|_| !is_new) {
            all.stakes.extend(edit::effect(slot, &start, settings, Backlog::Unknown).stake);
            if slot.is_property(settings) && replication::forces(&slot.explain(settings)) {
                let command = replication::reconcile_command(settings.subject.namespace());
                all.warnings.push(format!(
                    "This only stores the policy. `{command}` then marks the subscriptions."
                ));
            }
        }
        Ok(all)
    }

    /// Retention and the quotas of one level, which Pulsar checks against each other.
    fn add_compared(
        &mut self,
        settings: &mut Settings,
        is_new: bool,
        changes: &[(Slot, Value)],
    ) -> Result<(), Refused> {
        let Some((first, _)) = changes.first() else { return Ok(()) };
        for (slot, value) in changes {
            // Against the others as they will be, or it would warn of what passes.
            let others = changes.iter().filter(|(other, _)| other != slot);
            let rest = others.fold(settings.clone(), |rest, (other, value)| {
                other.changed(&rest, &Value::Null, value)
            });
            self.assess(&rest, slot, value)?;
        }
        let wanted =
            Vec::from_iter(changes.iter().map(|(slot, value)| (slot.policy, value.clone())));
        let steps = edit::order(settings, first.level, &wanted)
            .map_err(|invalid| (first.clone(), invalid.reason))?;
        let mut is_lifted = false;
        for step in steps {
            self.add(
                settings,
                is_new,
                &Slot { policy: step.policy, ..first.clone() },
                &step.value,
                is_lifted,
            )?;
            if let Some(added) = self.steps.last_mut().filter(|_| step.temporary) {
                added.step.subject += ", lifted for a moment";
                is_lifted = true;
            }
        }
        Ok(())
    }

    fn assess(&mut self, settings: &Settings, slot: &Slot, value: &Value) -> Result<(), Refused> {
        let assessment = edit::assess(slot, settings, &held_value(settings, slot), value);
        assessment.problem.map_or(Ok(()), |problem| Err((slot.clone(), problem.reason)))?;
        self.is_grave |= assessment.grave;
        self.warnings
            .extend(assessment.warnings.iter().map(|own| format!("{}: {own}", slot.policy.key)));
        Ok(())
    }

    fn add(
        &mut self,
        settings: &mut Settings,
        is_new: bool,
        slot: &Slot,
        value: &Value,
        must_follow: bool,
    ) -> Result<(), Refused> {
        let unremovable = || (slot.clone(), "Pulsar has no way to remove this value".to_owned());
        let call = policy_calls::write(slot, settings, value).ok_or_else(unremovable)?;
        let after = slot.changed(settings, &held_value(settings, slot), value);
        let mut bare = Settings::of(settings.subject.clone());
        (bare.cluster, bare.enforcer, bare.partitioned) =
            (settings.cluster.clone(), settings.enforcer.clone(), settings.partitioned);
        let check = Holds {
            slot: slot.clone(),
            settings: bare,
            from: (!is_new).then(|| as_read(settings, slot)),
            to: as_read(&after, slot),
            warming: warming(slot, settings, value),
        };
        let premise = format!("{:?} {:?}", check.from, check.to);
        let subject = format!("{} on {}", slot_name(slot), settings.subject);
        let step = CallStep::new(subject, call, check).given(premise);
        self.steps.push(PolicyStep {
            step,
            must_follow,
            is_late: is_lower_limit(slot, settings, &after),
        });
        *settings = after;
        Ok(())
    }
}
