//! One plan that removes the differences between a file and a cluster.

use super::current::NamespaceState;
use super::differences::slot_name;
use super::policy_steps::PolicySteps;
use super::{Apply, Comparison, Difference, Key, Subject, compare};
use crate::calls::CallStep;
use crate::plan::Planned;
use crate::request::Subscription;
use crate::stages::{Stage, Staged};
use crate::{
    Context, Plan, PlanError, Request, Work, functions, scalable, schema, subscription, tenancy,
    topic,
};
use pulsarscope_client::routes::{self, Route};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::internal::policy::is_true;
use pulsarscope_core::internal::secrets;
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::units::{list, plural, sentence, short_list};
use pulsarscope_core::policy::Settings;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_files::settings::{Namespace, Topic, origin_key};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

const IDLE: &str = "It has no subscription, so Pulsar deletes it again once it is idle. To keep it, declare a subscription, or switch `inactive-topic-policies` off.";

/// A topic's grants, and a policy that is kept as a property, are in its namespace's record.
const SHARED_RECORD: [Route; 6] = [
    routes::GRANT_ON_TOPIC,
    routes::REVOKE_ON_TOPIC,
    routes::GRANT_ON_SCALABLE,
    routes::REVOKE_ON_SCALABLE,
    routes::MERGE_PROPERTIES,
    routes::REMOVE_PROPERTY,
];

/// In the order in which they are taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Tenants,
    Namespaces,
    /// Its policies come before its topics, whose first ledgers they shape.
    NamespaceSettings,
    /// Before the topics that they read.
    FunctionDeletions,
    /// Before what is created, which may need the room.
    TopicDeletions,
    Topics,
    TopicSettings,
    Limits,
    /// Last, or they would create their topics with the defaults.
    Functions,
}

struct Builder<'a> {
    cx: &'a Context<'a>,
    apply: &'a Apply,
    comparison: &'a Comparison,
    /// By phase and lane.
    steps: BTreeMap<Phase, BTreeMap<String, Vec<Staged>>>,
    created: BTreeSet<String>,
    /// The subjects of each sentence.
    warnings: BTreeMap<String, Vec<String>>,
    losses: BTreeMap<String, Vec<String>>,
    disrupts: bool,
}

fn invalid(why: String) -> PlanError {
    Error::new(ErrorKind::InvalidInput, why).into()
}

fn sentences(all: BTreeMap<String, Vec<String>>) -> Vec<String> {
    let worded = |(words, mut subjects): (String, Vec<String>)| {
        subjects.dedup();
        format!("{}: {words}", short_list(&subjects))
    };
    all.into_iter().map(worded).collect()
}

impl Builder<'_> {
    fn warn(&mut self, subject: &Subject, words: impl Into<String>) {
        self.warnings.entry(words.into()).or_default().push(subject.to_string());
    }

    fn lose(&mut self, subject: impl ToString, words: impl Into<String>) {
        self.losses.entry(words.into()).or_default().push(subject.to_string());
    }

    fn push(
        &mut self,
        phase: Phase,
        subject: &Subject,
        mut step: CallStep,
        must_follow: bool,
    ) -> Option<&mut Staged> {
        let within = subject.path();
        step.is_on_new = within.iter().any(|name| self.created.contains(name));
        let shared = step.calls.iter().find(|call| SHARED_RECORD.contains(&call.route));
        let lane = shared
            .and_then(|call| call.namespace.as_ref())
            .map_or_else(|| subject.to_string(), ToString::to_string);
        let lane = self.steps.entry(phase).or_default().entry(lane).or_default();
        lane.push(Staged { step, creates: None, within, must_follow });
        lane.last_mut()
    }

    fn add(
        &mut self,
        phase: Phase,
        difference: &Difference,
        steps: impl IntoIterator<Item = CallStep>,
    ) {
        let name = difference.subject.to_string();
        for mut step in steps {
            step.subject = match difference.key {
                Key::Exists => name.clone(),
                _ => format!("{} on {name}", difference.key_name()),
            };
            let step = step.given(format!("{:?} {:?}", difference.from, difference.to));
            if let Some(added) = self.push(phase, &difference.subject, step, false) {
                added.creates = difference.is_creation().then(|| name.clone());
            }
        }
        self.created.extend(difference.is_creation().then_some(name));
    }

    /// All of a tenant is one write.
    async fn tenant(&mut self, name: &str, differences: &[&Difference]) -> Result<(), PlanError> {
        let (Some(first), Some(wanted)) =
            (differences.first(), self.apply.settings.tenants.get(name))
        else {
            return Ok(());
        };
        let mut tenant = self.comparison.tenants.get(name).cloned().unwrap_or_default();
        for difference in differences {
            match difference.key {
                Key::AdminRoles => tenant.admin_roles.clone_from(&wanted.admin_roles),
                Key::AllowedClusters => {
                    tenant.allowed_clusters.clone_from(&wanted.allowed_clusters)
                }
                _ => {}
            }
        }
        let clusters = tenant.allowed_clusters.unwrap_or([self.cx.client.cluster().await?].into());
        let body = json!({"adminRoles": tenant.admin_roles.unwrap_or_default(), "allowedClusters": clusters});
        let plan = tenancy::tenant_plan(name, &body, first.is_creation())
            .map_err(|error| self.blamed(name, error))?;
        self.disrupts |= !first.is_creation();
        let whole = Difference {
            key: Key::Exists,
            to: Some(body.to_string()),
            from: (!first.is_creation()).then(String::new),
            ..(*first).clone()
        };
        self.add(Phase::Tenants, &whole, plan.into_steps());
        Ok(())
    }

    fn origin(&self, key: &str) -> String {
        self.apply.settings.origins.get(key).map(|origin| format!("{origin}: ")).unwrap_or_default()
    }

    fn blamed(&self, name: &str, error: PlanError) -> PlanError {
        match error {
            PlanError::Field(_, why) => invalid(format!("{}{name}: {why}", self.origin(name))),
            other => other,
        }
    }

    /// `settings` end as the changes leave them. Nothing is at stake where there is no data.
    fn policies(
        &mut self,
        subject: &Subject,
        settings: &mut Settings,
        differences: &[&Difference],
        has_data: bool,
    ) -> Result<(), PlanError> {
        let of_policy = |own: &&Difference| match &own.key {
            Key::Policy(slot, value) => Some((slot.clone(), value.clone())),
            _ => None,
        };
        let (changes, name) =
            (Vec::from_iter(differences.iter().filter_map(of_policy)), subject.to_string());
        let planned = PolicySteps::of(settings, self.created.contains(&name), changes).map_err(
            |(slot, why)| {
                let origin = self.origin(&origin_key(&name, &slot));
                invalid(format!("{origin}`{}` of {name}: {why}", slot_name(&slot)))
            },
        )?;
        let usual = if matches!(subject, Subject::Topic(_)) {
            Phase::TopicSettings
        } else {
            Phase::NamespaceSettings
        };
        for own in planned.steps {
            self.push(
                if own.is_late { Phase::Limits } else { usual },
                subject,
                own.step,
                own.must_follow,
            );
        }
        planned.warnings.into_iter().for_each(|words| self.warn(subject, words));
        planned.stakes.into_iter().filter(|_| has_data).for_each(|words| self.lose(subject, words));
        self.disrupts |= planned.is_grave && has_data;
        Ok(())
    }

    fn label(
        &mut self,
        phase: Phase,
        own: &Difference,
        namespace: &Namespace,
        topic: Option<&Topic>,
    ) {
        let Some(place) = own.subject.place() else { return };
        let (properties, grants) = topic
            .map_or((&namespace.properties, &namespace.grants), |topic| {
                (&topic.properties, &topic.grants)
            });
        let step = match &own.key {
            Key::Property(key) => tenancy::labelling(
                &place,
                key,
                properties.as_ref().and_then(|all| all.get(key)).map(String::as_str),
            ),
            Key::Grant(role) => {
                let actions =
                    grants.as_ref().and_then(|all| all.get(role)).cloned().unwrap_or_default();
                self.disrupts |= own.from.is_some();
                tenancy::granting(&place, role, &Vec::from_iter(actions))
            }
            _ => return,
        };
        self.add(phase, own, [step]);
    }

    async fn namespace(
        &mut self,
        name: &NamespaceName,
        wanted: &Namespace,
        state: &NamespaceState,
        all: &BTreeMap<&Subject, Vec<&Difference>>,
    ) -> Result<(), PlanError> {
        let subject = Subject::Namespace(name.clone());
        let differences = all.get(&subject).map_or(&[][..], Vec::as_slice);
        if let Some(own) = differences.first().filter(|own| own.is_creation()) {
            let plan = tenancy::create_namespace(self.cx, name, wanted.bundles).await;
            let plan = plan.map_err(|error| self.blamed(name.as_str(), error))?;
            self.add(Phase::Namespaces, own, plan.into_steps());
        }
        let mut shared = state.settings.clone();
        self.policies(&subject, &mut shared, differences, !state.topics.is_empty())?;
        for own in differences {
            self.label(Phase::NamespaceSettings, own, wanted, None);
            self.function(own).await?;
        }
        let names = BTreeSet::from_iter(
            wanted.topics.iter().flat_map(BTreeMap::keys).chain(state.topics.keys()),
        );
        for name in names {
            let Some(differences) = all.get(&Subject::Topic(name.clone())) else { continue };
            match wanted.topics.as_ref().and_then(|topics| topics.get(name)) {
                Some(topic) => {
                    let settings = state.settings_of(&shared, name);
                    self.topic(name, topic, state, settings, differences).await?;
                    for own in differences {
                        self.label(Phase::TopicSettings, own, wanted, Some(topic));
                    }
                }
                None => self.delete(name, state, differences).await?,
            }
        }
        Ok(())
    }

    async fn function(&mut self, own: &Difference) -> Result<(), PlanError> {
        let Key::Function(function, config) = &own.key else { return Ok(()) };
        let (phase, plan) = match (&own.from, &own.to) {
            (None, _) => (Phase::Functions, functions::create(self.cx, function, config).await),
            (_, None) => (Phase::FunctionDeletions, functions::delete(self.cx, function).await),
            _ => (Phase::Functions, functions::update(self.cx, function, config).await),
        };
        let mut plan = plan.map_err(|error| self.blamed(&function.to_string(), error))?;
        for words in std::mem::take(&mut plan.warnings) {
            self.warnings.entry(words).or_default().push(function.to_string());
        }
        plan.loss.take().into_iter().for_each(|loss| self.lose(function, loss.words));
        self.disrupts |= plan.disrupts;
        self.add(phase, own, plan.into_steps());
        Ok(())
    }

    async fn delete(
        &mut self,
        name: &TopicName,
        state: &NamespaceState,
        differences: &[&Difference],
    ) -> Result<(), PlanError> {
        let steps = match name.is_scalable() {
            true => {
                let request = Request::DeleteTopic { topic: name.clone(), force: false };
                crate::plan(self.cx, &request).await?.into_steps()
            }
            false => vec![topic::deleting(
                name,
                state.topics.get(name).is_some_and(|own| own.is_partitioned),
                false,
            )],
        };
        if let Some(own) = differences.first() {
            self.add(Phase::TopicDeletions, own, steps);
            self.lose(name, "The topic is deleted, with its messages and subscriptions.");
        }
        Ok(())
    }

    async fn topic(
        &mut self,
        name: &TopicName,
        wanted: &Topic,
        state: &NamespaceState,
        mut settings: Settings,
        differences: &[&Difference],
    ) -> Result<(), PlanError> {
        let (subject, existing) = (Subject::Topic(name.clone()), state.topics.get(name));
        let mut partitions = existing.map_or(wanted.partitions, |own| own.declared.partitions);
        let has_gaps = existing.is_some_and(|own| own.existing.len() < partitions as usize);
        for own in differences {
            match own.key {
                Key::Exists => {
                    let plan = match name.is_scalable() {
                        true => scalable::create(self.cx, name, 1).await,
                        false => topic::create(name, partitions),
                    };
                    let plan = plan.map_err(|error| self.blamed(&name.to_string(), error))?;
                    self.add(Phase::Topics, own, plan.into_steps());
                }
                Key::Partitions => {
                    partitions = wanted.partitions;
                    self.add(Phase::Topics, own, [topic::growing(name, partitions)]);
                    self.lose(name, topic::REKEYING);
                }
                _ => {}
            }
        }
        settings.partitioned = partitions > 0;
        // A subscription comes first, since Pulsar deletes an idle topic that has none.
        for own in differences {
            let Key::Subscription(local) = &own.key else { continue };
            let subscription = Subscription { topic: name.clone(), name: local.clone() };
            let declared = (partitions > 0).then_some(partitions as usize);
            let step = match own.is_removal() {
                true => subscription::deleting(&subscription, false),
                false => subscription::creating(
                    &subscription,
                    Position::LATEST,
                    false,
                    declared,
                    has_gaps,
                ),
            };
            own.is_removal().then(|| {
                self.lose(&subscription, "The subscription is deleted, with its backlog.")
            });
            // A limit that is raised must be in force before the subscriptions that need it.
            let raises = differences
                .iter()
                .any(|other| other.key_name().ends_with("max-subscriptions-per-topic"));
            let phase = if raises && existing.is_some() && !own.is_removal() {
                Phase::Limits
            } else {
                Phase::TopicSettings
            };
            self.add(phase, own, [step]);
        }
        self.policies(&subject, &mut settings, differences, existing.is_some())?;
        if let Some(own) = differences.iter().find(|own| matches!(own.key, Key::Schema)) {
            let step = match wanted.schema.clone() {
                Some(mut schema) => {
                    schema.properties.retain(|_, value| value != secrets::MASK);
                    schema::uploading(name, &schema)
                }
                None => {
                    self.lose(name, "Its schemas are deleted, and consumers may no longer be able to decode its messages.");
                    schema::deleting(name)
                }
            };
            self.add(Phase::TopicSettings, own, [step]);
        }
        let is_deleted_when_idle =
            settings.explain("inactive-topic-policies").ok().and_then(|own| own.outcome);
        let is_bare = existing.is_none()
            && wanted.subscriptions.iter().all(BTreeMap::is_empty)
            && partitions == 0;
        if is_bare
            && !name.is_scalable()
            && is_deleted_when_idle.is_some_and(|(value, _)| is_true(&value, "deleteWhileInactive"))
        {
            self.warn(&subject, IDLE);
        }
        Ok(())
    }
}

fn summary(taken: &[&Difference]) -> String {
    let count = |is: fn(&Difference) -> bool| taken.iter().filter(|own| is(own)).count();
    let counts = [
        (count(|own| own.from.is_none()), "to add"),
        (count(|own| own.from.is_some() && own.to.is_some()), "to change"),
        (count(Difference::is_removal), "to remove"),
    ];
    let parts = counts
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, what)| format!("{number} {what}"));
    format!("{}: {}.", plural(taken.len(), "difference"), list(&Vec::from_iter(parts)))
}

pub(crate) async fn plan(cx: &Context<'_>, apply: &Apply) -> Planned {
    planned(cx, apply, &compare(cx.client, &apply.settings, apply.wake).await?).await
}

/// `comparison` is of the request's settings.
pub async fn planned(cx: &Context<'_>, apply: &Apply, comparison: &Comparison) -> Planned {
    let (steps, created, warnings, losses) = Default::default();
    let mut builder =
        Builder { cx, apply, comparison, steps, created, warnings, losses, disrupts: false };
    let is_meant = |own: &&Difference| {
        (apply.prune || !own.is_removal())
            && apply.only.as_ref().is_none_or(|only| only.contains(&own.id()))
    };
    for own in comparison.differences.iter().filter(is_meant) {
        match (&own.kept, &own.key) {
            (Some(why), Key::Policy(slot, _)) if !own.is_removal() => {
                let origin = builder.origin(&origin_key(&own.subject.to_string(), slot));
                return Err(invalid(format!(
                    "{origin}`{}` of {}: {why}",
                    own.key_name(),
                    own.subject
                )));
            }
            (Some(why), _) => builder.warn(
                &own.subject,
                format!("`{}` stays as it is. {}", own.key_name(), sentence(why)),
            ),
            (None, _) => {}
        }
    }
    let taken = apply.taken(&comparison.differences);
    let mut by_subject = BTreeMap::<&Subject, Vec<&Difference>>::new();
    taken.iter().for_each(|own| by_subject.entry(&own.subject).or_default().push(own));
    for (subject, differences) in &by_subject {
        if let Subject::Tenant(name) = subject {
            builder.tenant(name, differences).await?;
        }
    }
    for (name, wanted) in &apply.settings.namespaces {
        if let Some(state) = comparison.namespaces.get(name) {
            builder.namespace(name, wanted, state, &by_subject).await?;
        }
    }
    let names = match apply.settings.namespaces.is_empty() {
        true => Vec::from_iter(apply.settings.tenants.keys().cloned()),
        false => Vec::from_iter(apply.settings.namespaces.keys().map(ToString::to_string)),
    };
    let title = format!("Apply settings to {}", short_list(&names));
    let extra =
        comparison.differences.iter().filter(|own| own.is_removal() && !apply.prune).count();
    let extra = (extra > 0).then(|| {
        format!(
            "The cluster has {} that the file lacks. They stay, unless you ask for their removal.",
            plural(extra, "setting")
        )
    });
    let warnings = Vec::from_iter(
        comparison.notes().into_iter().chain(extra).chain(sentences(builder.warnings)),
    );
    if taken.is_empty() {
        let why = if warnings.is_empty() {
            "the cluster is as declared"
        } else {
            "there is no difference to apply"
        };
        let plan = Plan::nothing(title, why.to_owned());
        return Ok(Plan { warnings, work: Work::Stages(Vec::new()), ..plan });
    }
    let stage = |(phase, lanes): (Phase, BTreeMap<String, Vec<Staged>>)| match phase {
        Phase::NamespaceSettings | Phase::TopicSettings | Phase::Limits => {
            Stage::Lanes(lanes.into_values().collect())
        }
        _ => Stage::Together(lanes.into_values().flatten().collect()),
    };
    let work = Work::Stages(builder.steps.into_iter().map(stage).collect());
    let done = "Every step is done, and read back.".to_owned();
    let plan = Plan {
        warnings,
        disrupts: builder.disrupts,
        work,
        ..Plan::new("Apply", title, summary(&taken), done)
    };
    crate::releases::require(cx, &plan).await?;
    Ok(match (sentences(builder.losses).join(" "), names.as_slice()) {
        (words, _) if words.is_empty() => plan,
        (words, [only]) => plan.losing(words, only),
        (words, _) => plan.losing(words, &cx.client.cluster().await?),
    })
}
