//! The calls that fill the survey. Their number grows with brokers and namespaces, never with topics.

use crate::topics::Figures;
use crate::{Facts, NamespaceRecord, Survey, SurveyFilter};
use futures_util::future::join3;
use pulsarscope_client::api::{Api, bundles_in};
use pulsarscope_client::capabilities::Capabilities;
use pulsarscope_client::precautions::Precautions;
use pulsarscope_client::transport::{Shared, bounded, boxed, lock};
use pulsarscope_client::{Client, Error, ErrorKind};
use pulsarscope_core::NamespaceName;
use pulsarscope_core::internal::policy::{CATALOGUE, Place, Policy, field, is_true, replication};
use pulsarscope_core::policy::{BrokerConfig, NamespacePolicies};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

const NAMESPACES_AT_ONCE: usize = 8;

#[derive(Clone, Debug)]
pub enum Scope {
    /// Every tenant; if the token may not list them, these.
    Cluster(Vec<String>),
    Namespaces(Vec<NamespaceName>),
}

pub struct Surveyor {
    pub client: Client,
    pub(super) scope: Mutex<Scope>,
    pub(super) precautions: Shared<Precautions>,
    survey: Mutex<Survey>,
    pub(super) reading_bookies: futures_util::lock::Mutex<()>,
}

impl Surveyor {
    pub fn new(client: &Client, scope: Scope) -> Self {
        let client = client.clone();
        let precautions = client.precautions().unwrap_or_default();
        let (survey, reading_bookies) = Default::default();
        let surveyor =
            Self { client, scope: Mutex::new(scope), precautions, survey, reading_bookies };
        surveyor.forget();
        surveyor
    }

    /// Starts again from nothing.
    pub fn forget(&self) {
        *self.survey() = Survey { precautions: self.precautions.clone(), ..Survey::default() };
    }

    /// Reads bundles and their owners once. It fails only if it learns nothing.
    pub async fn once(client: &Client, scope: Scope) -> Result<Survey, Error> {
        let surveyor = Self::new(client, scope);
        surveyor.read_map().await?;
        Ok(surveyor.into_survey())
    }

    pub async fn read_map(&self) -> Result<(), Error> {
        // The first call tells a wrong URL or token from a partial failure.
        if let Some(error) =
            self.client.cluster().await.err().filter(|error| error.kind() != ErrorKind::Forbidden)
        {
            return Err(error);
        }
        // They tell how owners can be asked for.
        if self.survey().facts.cluster.is_none() {
            self.refresh_facts().await;
        }
        self.refresh_namespaces().await;
        self.refresh_ownership().await;
        let survey = self.survey();
        let named_problem = survey
            .namespaces
            .values()
            .find_map(|record| record.problem.as_ref().filter(|_| record.bundles.is_none()));
        match (&*lock(&self.scope), named_problem, survey.listing_problems.first()) {
            (Scope::Namespaces(_), Some(error), _) => Err(error.clone()),
            (_, _, Some(error)) if survey.namespaces.is_empty() => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub fn survey(&self) -> MutexGuard<'_, Survey> {
        lock(&self.survey)
    }

    pub fn into_survey(self) -> Survey {
        std::mem::take(&mut self.survey())
    }

    fn api(&self) -> Api<'_> {
        Api(&self.client)
    }

    pub(super) fn now(&self) -> u64 {
        self.client.transport().now()
    }

    /// Surveys a tenant from now on, if the token may list its namespaces.
    pub async fn add_tenant(&self, tenant: &str) -> Result<(), Error> {
        let namespaces = self.api().namespaces(tenant).await?;
        if let Scope::Cluster(tenants) = &mut *lock(&self.scope)
            && !tenants.iter().any(|known| known == tenant)
        {
            tenants.push(tenant.to_owned());
        }
        self.read_namespaces(&namespaces).await;
        self.read_topic_lists(&namespaces).await;
        Ok(())
    }

    pub async fn refresh_facts(&self) {
        let read = Capabilities::of(&self.client);
        let (cluster, version, configuration) =
            join3(self.client.cluster(), read.release(), read.configuration()).await;
        let (load_manager, assigner) =
            (read.load_manager().await, read.has_default_assigner().await);
        let facts = &mut self.survey().facts;
        facts.cluster = cluster.ok().or(facts.cluster.take());
        facts.version = version.ok().or(facts.version.take());
        if let Ok(configuration) = configuration {
            let seconds = configuration
                .get("statsUpdateFrequencyInSecs")
                .and_then(|seconds| seconds.parse::<u32>().ok());
            *facts = Facts {
                load_manager: load_manager.ok(),
                default_assigner: assigner.ok(),
                figures_period_ms: seconds.map(|seconds| u64::from(seconds) * 1000),
                broker: Some(BrokerConfig::from_runtime(configuration)),
                ..facts.clone()
            };
        }
    }

    /// Lists the namespaces and reads their bundles.
    pub async fn refresh_namespaces(&self) {
        let scope = lock(&self.scope).clone();
        let names = match scope {
            Scope::Namespaces(names) => names,
            Scope::Cluster(tenants) => self.list_namespaces(tenants).await,
        };
        self.read_namespaces(&names).await;
    }

    /// Adds an area's namespaces that were made since the last listing, with their topics. Gives
    /// why some may be missing.
    pub(super) async fn read_new_namespaces(&self, area: &SurveyFilter) -> Vec<Error> {
        let scope = lock(&self.scope).clone();
        let (mut names, problems) = match (area, scope) {
            (SurveyFilter::Cluster, Scope::Cluster(named)) => {
                let names = self.list_namespaces(named).await;
                (names, self.survey().listing_problems.clone())
            }
            (SurveyFilter::Tenants(tenants), Scope::Cluster(_)) => {
                let api = self.api();
                let lists = tenants.iter().map(|tenant| boxed(api.namespaces(tenant))).collect();
                let lists = bounded(NAMESPACES_AT_ONCE, lists).await;
                // A role can name a tenant that does not exist.
                let failures = lists.iter().filter_map(|list| list.clone().err());
                let failures = failures.filter(|error| error.kind() != ErrorKind::NotFound);
                (lists.iter().flatten().flatten().cloned().collect(), failures.collect())
            }
            _ => return Vec::new(),
        };
        // A broker that has not yet heard of a namespace may have left it out of an earlier list.
        let is_new = |record: &NamespaceRecord| !record.listed || record.topics_at.is_none();
        names.retain(|name| self.survey().namespaces.get(name).is_none_or(is_new));
        self.read_namespaces(&names).await;
        self.read_topic_lists(&names).await;
        problems
    }

    async fn list_namespaces(&self, named_tenants: Vec<String>) -> Vec<NamespaceName> {
        let (api, asked_at) = (self.api(), self.now());
        let listed = api.tenants().await;
        let tenants = listed.clone().unwrap_or(named_tenants);
        let lists = bounded(
            NAMESPACES_AT_ONCE,
            tenants.iter().map(|tenant| boxed(api.namespaces(tenant))).collect(),
        )
        .await;
        let mut survey = self.survey();
        survey.tenants_listed = listed.is_ok();
        survey.listing_problems = listed.as_ref().err().cloned().into_iter().collect();
        survey.listing_problems.extend(lists.iter().filter_map(|list| list.clone().err()));
        // A namespace is gone only if its tenant's list, or the list of tenants, says so.
        let lists: BTreeMap<&str, _> = tenants.iter().map(String::as_str).zip(&lists).collect();
        // A list says nothing of one that was found after it was asked for.
        let known = survey.namespaces.iter_mut().filter(|(_, own)| own.found_at <= asked_at);
        for (name, record) in known {
            record.listed &= match lists.get(name.tenant()) {
                Some(list) => list.as_ref().map_or(true, |names| names.contains(name)),
                None => listed.is_err(),
            };
        }
        survey.namespaces.retain(|_, record| record.listed || !record.claims.is_empty());
        if survey.listing_problems.is_empty() {
            survey.catalogue_at = Some(self.now());
        }
        lists.into_values().flatten().flatten().cloned().collect()
    }

    pub async fn read_namespaces(&self, names: &[NamespaceName]) {
        bounded(
            NAMESPACES_AT_ONCE,
            names.iter().map(|name| boxed(self.read_namespace(name))).collect(),
        )
        .await;
    }

    async fn read_namespace(&self, name: &NamespaceName) {
        let policies = self.api().namespace_policies(name).await;
        let bundles = match &policies {
            Ok(policies) => bundles_in(name, policies),
            Err(error) if error.kind() == ErrorKind::Forbidden => self.api().bundles(name).await,
            Err(error) => Err(error.clone()),
        };
        let cluster = if policies.is_ok() { self.client.cluster().await.ok() } else { None };
        let is_named =
            matches!(&*lock(&self.scope), Scope::Namespaces(only) if only.contains(name));
        let mut survey = self.survey();
        match &bundles {
            Ok(_) => {
                survey.catalogue_at = Some(self.now());
                survey.deleted.remove(name);
            }
            Err(error) if error.kind() == ErrorKind::NotFound && !is_named => {
                return survey.forget_namespace(name);
            }
            Err(_) => {}
        }
        let broker = survey.facts.broker.clone();
        let record = survey.namespaces.entry(name.clone()).or_default();
        if !record.listed {
            (record.listed, record.found_at) = (true, self.now());
        }
        record.problem = bundles.map(|bundles| record.bundles = Some(bundles)).err();
        // A deletion that fails midway leaves this mark, and Pulsar then refuses every lookup.
        if policies.as_ref().is_ok_and(|policies| is_true(policies, "deleted")) {
            let problem = format!("{name} is being deleted, or its deletion failed midway");
            record.problem = Some(Error::new(ErrorKind::NotFound, problem));
        }
        record.order_claims();
        record.prune_sightings();
        if let Some((policies, cluster)) = policies.as_ref().ok().zip(cluster.as_deref()) {
            record.is_elsewhere = !name.is_v1() && !is_served_by(policies, cluster);
        }
        if let Ok(policies) = policies.map(NamespacePolicies::from_json) {
            let is_set = |policy: &&Policy| {
                let of_broker = || broker.as_ref()?.value(policy);
                let is_own = |value: &Value| {
                    !policy.is_kept_in(Place::FilledByBroker)
                        || *value != of_broker().unwrap_or_else(|| policy.shape.on())
                };
                policy.key != "replication-clusters"
                    && (policies.reading(policy, cluster.as_deref()).value().is_some_and(is_own)
                        || (policy.key == replication::KEY
                            && replication::property_reading(&policies, None).value().is_some()))
            };
            record.overrides = CATALOGUE.iter().filter(is_set).map(|policy| policy.title).collect();
            (record.policies, record.policies_at) = (Some(policies), Some(self.now()));
        }
    }

    pub async fn refresh_topic_lists(&self) {
        let names: Vec<NamespaceName> = self
            .survey()
            .namespaces
            .iter()
            .filter(|(_, record)| record.listed)
            .map(|(name, _)| name.clone())
            .collect();
        self.read_topic_lists(&names).await;
    }

    pub async fn read_topic_lists(&self, names: &[NamespaceName]) {
        bounded(
            NAMESPACES_AT_ONCE,
            names.iter().map(|name| boxed(self.read_topic_list(name))).collect(),
        )
        .await;
        self.read_partition_counts(names).await;
    }

    async fn read_topic_list(&self, name: &NamespaceName) {
        let asked_at = self.now();
        let (listed, partitioned, ()) = join3(
            self.api().persistent_topics(name, None),
            self.list_partitioned(name),
            self.read_layouts(name),
        )
        .await;
        let survey = &mut *self.survey();
        let Some(record) = survey.namespaces.get_mut(name) else { return };
        record.topics_at = Some(asked_at);
        let is_current = |figures: &Figures| figures.is_current(&survey.brokers);
        let hashed = survey.facts.default_assigner != Some(false);
        if let Some(names) = partitioned.filter(|_| listed.is_ok()) {
            record.topics.set_partitioned(name, &names);
        }
        record.topics_problem =
            listed.map(|names| record.topics.set_listed(name, &names, hashed, is_current)).err();
    }
}

/// Pulsar goes by the allowed clusters if there are any.
fn is_served_by(policies: &Value, cluster: &str) -> bool {
    let lists = ["allowed_clusters", "replication_clusters"].map(|key| field(policies, key));
    let deciding = lists.into_iter().filter_map(Value::as_array).find(|list| !list.is_empty());
    deciding.is_some_and(|clusters| clusters.iter().any(|name| name == cluster))
}
