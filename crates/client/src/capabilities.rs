//! What a cluster supports. Brokers are upgraded and reconfigured, so a fact is kept only for one
//! piece of work: a plan, a reading of policies, or a round of the survey.

use crate::api::{Api, uses_default_assigner};
use crate::call::Call;
use crate::{Client, Error, ErrorKind, Target, routes};
use futures_util::future::join;
use futures_util::lock::Mutex;
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::policy::replication::Enforcer;
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::{BundleRange, NamespaceName};
use std::collections::BTreeMap;

pub type Configuration = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadManager {
    Modular,
    Extensible,
    /// A standalone broker, or a load manager of someone's own.
    Other,
}

impl LoadManager {
    pub fn of(configuration: &Configuration) -> Self {
        match configuration.get("loadManagerClassName").map(String::as_str).unwrap_or_default() {
            class if class.ends_with("ExtensibleLoadManagerImpl") => Self::Extensible,
            class if class.ends_with("ModularLoadManagerImpl") => Self::Modular,
            _ => Self::Other,
        }
    }
}

/// It is read when first wanted. An error means that it is not known, not that it is absent.
struct Fact<T>(Mutex<Option<Result<T, Error>>>);

impl<T> Default for Fact<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Fact<T> {
    async fn or_read(&self, read: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let mut known = self.0.lock().await;
        match &*known {
            Some(fact) => fact.clone(),
            None => known.insert(read.await).clone(),
        }
    }
}

pub struct Capabilities {
    client: Client,
    release: Fact<String>,
    configuration: Fact<Configuration>,
    lookup_routes: Fact<bool>,
    extension: Fact<bool>,
}

impl Capabilities {
    pub fn of(client: &Client) -> Self {
        let (release, configuration, lookup_routes, extension) = Default::default();
        Self { client: client.clone(), release, configuration, lookup_routes, extension }
    }

    /// As the broker writes it.
    pub async fn release(&self) -> Result<String, Error> {
        self.release.or_read(Api(&self.client).version(&Target::Service)).await
    }

    pub async fn version(&self) -> Option<Version> {
        Version::parse(&self.release().await.ok()?)
    }

    /// What one broker runs with.
    pub async fn configuration(&self) -> Result<Configuration, Error> {
        self.configuration.or_read(Api(&self.client).configuration(&Target::Service)).await
    }

    pub async fn load_manager(&self) -> Result<LoadManager, Error> {
        Ok(LoadManager::of(&self.configuration().await?))
    }

    /// Whether the brokers hash topics as core does.
    pub async fn has_default_assigner(&self) -> Result<bool, Error> {
        Ok(uses_default_assigner(&self.configuration().await?))
    }

    /// The proposed ones. The web server answers OPTIONS without running any of Pulsar's code.
    pub async fn has_lookup_routes(&self, any: &NamespaceName) -> Result<bool, Error> {
        let call = Call::on_namespace(routes::PROBE_PRELOAD, any).argument(BundleRange::FULL);
        let probe = async {
            let reply = self.client.exchange(&Target::Service, &call).await?;
            Ok(reply.is_success() && reply.allow.is_some_and(|allow| allow.contains("PUT")))
        };
        self.lookup_routes.or_read(probe).await
    }

    /// Whether the broker extension can unload a subscription.
    pub async fn has_extension(&self) -> Result<bool, Error> {
        let probe = async {
            match self.client.value(&Target::Service, &Call::new(routes::CAPABILITIES)).await {
                Ok(answer) => {
                    let all = answer.get("capabilities").and_then(|all| all.as_array());
                    Ok(all.into_iter().flatten().any(|one| one == "unload-subscription"))
                }
                Err(error) if matches!(error.status(), Some(404 | 405)) => Ok(false),
                Err(error) => Err(error),
            }
        };
        self.extension.or_read(probe).await
    }

    /// Asks for the namespace's value on the proposed route, which a released broker lacks. It is
    /// not kept, since a token may read one namespace and not another.
    pub async fn enforcer(&self, namespace: &NamespaceName) -> Enforcer {
        let route = routes::namespace_policy(Method::Get, "replicateSubscriptionState");
        let probe = Call::on_namespace(route, namespace);
        match join(self.client.send(&Target::Service, &probe), self.client.setup()).await {
            (Ok(_), _) => Enforcer::Broker,
            // Only a broker that has the route looks for the namespace.
            (Err(error), _) if error.kind() == ErrorKind::NotFound => Enforcer::Broker,
            (Err(error), Ok(setup))
                if error.kind() == ErrorKind::Unsupported || error.status() == Some(405) =>
            {
                Enforcer::Pulsarscope {
                    default: setup.replicate_subscription_state,
                    reconciles: setup.reconciles,
                }
            }
            (_, Err(error)) | (Err(error), _) => Enforcer::Unknown(error.to_string()),
        }
    }
}
