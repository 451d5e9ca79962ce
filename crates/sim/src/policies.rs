//! The policies in force, and what a broker does when they change.

use crate::Dialect;
use crate::cluster::Cluster;
use crate::namespace::{Namespace, hash_of};
use crate::topic::{Topic, Trouble};
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::policy::replication::{self, Enforcer};
use pulsarscope_core::internal::policy::{Reading, Subject, catalogue, number};
use pulsarscope_core::policy::{Level, NamespacePolicies, Settings};
use pulsarscope_core::{NamespaceName, TopicName};

impl Cluster {
    pub fn settings(&self, subject: Subject, topic: Option<&Topic>) -> Result<Settings, Response> {
        let policies =
            NamespacePolicies::unmasked(self.namespace(subject.namespace())?.policies.clone());
        let mut settings =
            Settings::of(subject).with_broker(self.broker_config()).with_namespace(policies);
        settings.enforcer = Enforcer::Broker;
        let records = topic.into_iter().flat_map(|topic| {
            [(Level::TopicLocal, &topic.local), (Level::TopicGlobal, &topic.global)]
        });
        for (level, record) in records {
            for ((key, subscription), value) in record.iter().flatten() {
                let reading = Reading::of(value.clone());
                match subscription {
                    Some(name) => {
                        let [local, global] =
                            settings.topic.subscriptions.entry(name.clone()).or_default();
                        *(if level == Level::TopicLocal { local } else { global }) = reading;
                    }
                    None => drop(settings.topic.values.insert((key, level), reading)),
                }
            }
        }
        Ok(settings)
    }

    /// Whether the broker itself requires a topic's subscriptions to be replicated.
    pub fn forces_replication(&self, subject: Subject, topic: Option<&Topic>) -> bool {
        let policy = || self.settings(subject, topic).ok()?.explain(replication::KEY).ok();
        self.dialect == Dialect::Proposals
            && self.is_on("enableReplicatedSubscriptions")
            && policy().is_some_and(|policy| replication::forces(&policy))
    }

    /// Has a namespace's loaded topics look at their policies again.
    pub fn apply_policies(&mut self, name: &NamespaceName) {
        let names: Vec<TopicName> = self
            .namespace(name)
            .iter()
            .flat_map(|namespace| namespace.topics.keys().cloned())
            .collect();
        names.iter().for_each(|topic| self.apply_policies_of(topic));
        let forced = self.forces_replication(Subject::Namespace(name.clone()), None);
        if let Ok(namespace) = self.namespace_mut(name) {
            namespace.series.marked |= forced;
        }
    }

    pub fn apply_policies_of(&mut self, name: &TopicName) {
        let name = &name.base();
        let Some((namespace, topic)) = self
            .namespaces
            .get(name.namespace())
            .and_then(|namespace| Some((namespace, namespace.topics.get(name)?)))
        else {
            return;
        };
        let is_loaded = |part: &TopicName| {
            let owned = namespace.owners.keys().any(|range| range.contains(hash_of(part)));
            owned && (topic.has_clients() || namespace.woken.contains(part))
        };
        let loaded: Vec<u32> = Namespace::names_of(name, topic)
            .iter()
            .filter(|part| is_loaded(part))
            .map(|part| part.part_number().unwrap_or(0))
            .collect();
        let forced = self.forces_replication(Subject::Topic(name.clone()), Some(topic));
        let mut changed = topic.clone();
        for subscription in &mut changed.subscriptions {
            if forced && subscription.durable {
                subscription.marked.extend(&loaded);
            }
            let lifted = subscription
                .trouble
                .is_some_and(|trouble| self.is_lifted(name, topic, &subscription.name, trouble));
            if matches!(subscription.trouble, Some(Trouble::UnackedLimit(_))) {
                subscription.limit_raised = lifted;
            } else if lifted {
                for index in &loaded {
                    subscription.cured.entry(*index).or_insert(self.now);
                }
            }
        }
        if let Ok(namespace) = self.namespace_mut(name.namespace()) {
            namespace.topics.insert(name.clone(), changed);
        }
    }

    /// Whether the limit that a subscription ran into has been raised.
    fn is_lifted(
        &self,
        name: &TopicName,
        topic: &Topic,
        subscription: &str,
        trouble: Trouble,
    ) -> bool {
        let (key, field, reached) = match trouble {
            Trouble::Throttled(rate) => {
                ("subscription-level-dispatch-rate", "dispatchThrottlingRateInMsg", rate)
            }
            Trouble::UnackedLimit(held) => ("max-unacked-messages-per-consumer", "", held),
            _ => return false,
        };
        let limit = || {
            let settings = self.settings(Subject::Topic(name.clone()), Some(topic)).ok()?;
            Some(number(
                settings.explain_one(catalogue::find(key).ok()?, Some(subscription)).value()?,
                field,
            ))
        };
        limit().is_some_and(|limit| limit <= 0 || limit > reached.into())
    }
}
