//! The bookies and the brokers' processes. They are read only for those who ask.

use crate::owners::CALLS_AT_ONCE;
use crate::{BrokerRecord, Survey, Surveyor};
use pulsarscope_client::api::Api;
use pulsarscope_client::capabilities::Capabilities;
use pulsarscope_client::transport::{bounded, boxed};
use pulsarscope_client::{Error, bookies};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::bookies::{Bookies, Quorum};
use pulsarscope_core::internal::policy::{Subject, replication};
use pulsarscope_core::policy::{BrokerConfig, NamespacePolicies, Settings};
use std::collections::BTreeMap;

const BOOKIES_FRESH_MS: u64 = 10_000;
/// A broker goes through all its ledgers for the answer.
const PROCESS_FRESH_MS: u64 = 30_000;

impl Surveyor {
    /// Askers within some seconds share one reading.
    pub async fn bookies(&self) -> Result<Bookies, Error> {
        let _turn = self.reading_bookies.lock().await;
        let (known, now) = (self.survey().bookies.clone(), self.now());
        if let Some((_, bookies)) = known.filter(|(at, _)| now < at + BOOKIES_FRESH_MS) {
            return bookies;
        }
        let configuration = Capabilities::of(&self.client).configuration().await;
        let bookies = bookies::read(&self.client, &configuration.unwrap_or_default()).await;
        self.survey().bookies = Some((self.now(), bookies.clone()));
        bookies
    }

    pub async fn refresh_processes(&self) {
        let (now, mut due) = (self.now(), Vec::new());
        for broker in &mut self.survey().brokers {
            let is_old = broker.process_at.is_none_or(|at| now >= at + PROCESS_FRESH_MS);
            if broker.left_at.is_none() && broker.silence.is_none() && is_old {
                broker.process_at = Some(now);
                due.push(broker.id.clone());
            }
        }
        let read = async |id: &String| {
            let process = Api(&self.client).process(id).await.ok();
            self.survey().live_broker(id).into_iter().for_each(|(_, own)| own.process = process);
        };
        bounded(CALLS_AT_ONCE, due.iter().map(|id| boxed(read(id))).collect()).await;
    }

    /// Finds out who enforces subscription replication, once some namespace keeps a value for it.
    pub async fn refresh_enforcer(&self) {
        let keeping = {
            let survey = self.survey();
            let mut all = survey.namespaces.iter();
            let keeps = |policies| replication::properties(policies).next().is_some();
            all.find(|(_, own)| own.policies.as_ref().is_some_and(keeps))
                .map(|(name, _)| name.clone())
        };
        if let Some(namespace) = keeping {
            let enforcer = Capabilities::of(&self.client).enforcer(&namespace).await;
            self.survey().facts.enforcer = enforcer;
        }
    }
}

impl Survey {
    /// Those of a topic in the namespace that sets nothing itself.
    pub fn settings_of(&self, namespace: &NamespaceName) -> Option<Settings> {
        let policies = self.namespaces.get(namespace)?.policies.clone()?;
        let settings = Settings::of(Subject::Namespace(namespace.clone())).with_namespace(policies);
        let mut settings = self.facts.broker.iter().cloned().fold(settings, Settings::with_broker);
        settings.enforcer = self.facts.enforcer.clone();
        settings.version = self.facts.release();
        Some(settings)
    }

    /// The same on one broker, as far as its own version and settings are known.
    pub fn settings_on(&self, namespace: &NamespaceName, broker: Option<&str>) -> Option<Settings> {
        let mut settings = self.settings_of(namespace)?;
        let mut brokers = self.live_brokers().map(|(_, own)| own);
        // The settings that all share are read more often, so one's own count only where it differs.
        let differs =
            |own: &&BrokerRecord| own.release().is_some_and(|own| Some(own) != settings.version);
        if let Some(own) = brokers.find(|own| Some(own.id.as_str()) == broker).filter(differs) {
            settings.version = own.release();
            let running = own.running.settings.clone().map(BrokerConfig::from_runtime);
            settings = running.into_iter().fold(settings, Settings::with_broker);
        }
        Some(settings)
    }

    /// The namespaces of a resource group.
    pub fn members_of(&self, group: &str) -> Vec<NamespaceName> {
        let is_member = |own: &NamespacePolicies| own.field("resource_group_name") == group;
        let all = self.namespaces.iter();
        let members = all.filter(|(_, record)| record.policies.as_ref().is_some_and(is_member));
        members.map(|(name, _)| name.clone()).collect()
    }

    /// The quorums that namespaces with topics have. A topic can have one of its own.
    pub fn quorums(&self) -> BTreeMap<Quorum, Vec<NamespaceName>> {
        let mut quorums = BTreeMap::<_, Vec<_>>::new();
        let used = self.namespaces.iter().filter(|(_, own)| own.listed && own.topics.own > 0);
        for (name, _) in used {
            let policy = self.settings_of(name).and_then(|own| own.explain("persistence").ok());
            if let Some(quorum) = policy.and_then(|policy| Quorum::of(policy.value()?)) {
                quorums.entry(quorum).or_default().push(name.clone());
            }
        }
        quorums
    }
}
