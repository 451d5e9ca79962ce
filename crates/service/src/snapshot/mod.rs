//! A snapshot is a record of Pulsar's replies. Played back, it stands in for the cluster, so every
//! screen works on it as it does on the real thing.

mod progress;
mod recorder;
mod replay;
mod report;

pub use progress::Progress;
pub use replay::{Reach, console};

use crate::doctor::{self, Inspector};
use crate::functions::Directory;
use crate::missing;
use progress::Step;
use pulsarscope_client::api::{Api, owned_bundles_call};
use pulsarscope_client::call::Call;
use pulsarscope_client::capabilities::Capabilities;
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_client::policy_calls::read_on_namespace;
use pulsarscope_client::transport::{Shared, bounded, boxed};
use pulsarscope_client::{Client, Error, Target, Wake, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::diagnosis::MIN_GAP_MS;
use pulsarscope_core::internal::http::Response;
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_core::internal::policy::{CATALOGUE, Place};
use pulsarscope_core::internal::snapshot::{Snapshot, Store};
use pulsarscope_core::internal::units::{plural, sentence};
use pulsarscope_engine::replication::{Mode, Sweep};
use pulsarscope_survey::{Partition, SurveyFilter, Surveyor, owner};
use recorder::Recorder;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

const AT_ONCE: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Order {
    /// `None` for the whole cluster.
    pub tenants: Option<Vec<String>>,
    /// How many suspect topics to inspect, the worst first.
    pub suspects: usize,
    /// These are inspected too, and all their own policies are read.
    pub topics: Vec<TopicName>,
}

/// Such as `us-east-2026-01-05T0800.pulsarscope`.
pub fn file_name(snapshot: &Snapshot) -> String {
    let minute: String =
        crate::audit::timestamp(snapshot.taken_at).replace(':', "").chars().take(15).collect();
    format!(
        "{}-{minute}.pulsarscope",
        snapshot.cluster.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    )
}

/// Where a reply is kept.
fn key(target: &Target, call: &Call) -> Result<String, Error> {
    let differs = [
        routes::LOAD_REPORT,
        routes::TOPIC_FIGURES,
        routes::RUNTIME_CONFIGURATION,
        routes::VERSION,
    ];
    match target {
        Target::Broker(id) if differs.contains(&call.route) => Ok(format!("{id} {}", call.path()?)),
        _ => call.path(),
    }
}

/// It assigns no bundle and loads no topic. `known_tenants` serve a token that cannot list any.
/// The largest replies go to `store` as they come, and the result holds the rest.
pub async fn take(
    source: &Client,
    order: &Order,
    known_tenants: &[String],
    store: Arc<dyn Store>,
    progress: Arc<Progress>,
) -> Result<Snapshot, Error> {
    let taken_at = source.transport().now();
    let recorder = Recorder::new(source.clone(), order.tenants.clone(), store, progress.clone());
    let recorder = Shared::new(recorder);
    let client = Client::over_shared(recorder.clone());
    let client = if source.asks_by_bundle() { client.with_owners_by_bundle() } else { client };
    for tenant in order.tenants.iter().flatten() {
        Api(&client).namespaces(tenant).await?;
    }
    // A mistyped name fails now, and not after the whole survey.
    for topic in &order.topics {
        Api(&client).is_partitioned(&topic.base()).await?;
    }
    let surveyor = Surveyor::of_area(&client, &SurveyFilter::Cluster, known_tenants).await?;
    let cluster = client.cluster().await?;
    record_owners(&recorder, &surveyor, &cluster);
    let mut missing = missing(&surveyor.survey(), &SurveyFilter::Cluster, source.transport().now());
    progress.begin(Step::Settings);
    record_settings(&client, &surveyor, &cluster, order.tenants.is_none()).await;
    Directory::default().read_all(&client, &surveyor).await;
    progress.begin(Step::Inspections);
    missing.extend(record_inspections(&recorder, &client, &surveyor, order).await?);
    let (replies, earlier) = recorder.finish();
    Ok(Snapshot {
        history: None,
        taken_at,
        cluster,
        tenants: order.tenants.clone(),
        replicate_subscription_state: client.setup().await?.replicate_subscription_state,
        replies,
        earlier,
        missing,
    })
}

/// From the survey, which may have found them bundle by bundle.
fn record_owners(recorder: &Recorder, surveyor: &Surveyor, cluster: &str) {
    let survey = surveyor.survey();
    let bundles = survey.ownership(true);
    for (_, broker) in survey.live_brokers() {
        let own = bundles.iter().filter(|bundle| bundle.owner.as_ref() == Some(&broker.id));
        let owned: Value = own
            .filter(|bundle| recorder.covers(bundle.namespace.as_str()))
            .map(|bundle| {
                (
                    format!("{}/{}", bundle.namespace, bundle.range),
                    json!({"is_active": bundle.state == BundleState::Owned}),
                )
            })
            .collect();
        let reply = broker
            .silence
            .as_ref()
            .map_or_else(|| Response::json(200, owned.to_string()), Error::to_response);
        recorder.keep(&Target::Service, &owned_bundles_call(cluster, &broker.id), &reply);
    }
}

/// What the pages read besides the survey. A failure is recorded like any reply.
async fn record_settings(client: &Client, surveyor: &Surveyor, cluster: &str, whole: bool) {
    let (namespaces, brokers): (Vec<_>, Vec<_>) = {
        let survey = surveyor.survey();
        let listed = survey.namespaces.iter().filter(|(_, record)| record.listed);
        (
            listed.map(|(name, _)| name.clone()).collect(),
            survey.live_brokers().map(|(_, broker)| broker.id.clone()).collect(),
        )
    };
    let mut calls = vec![
        Call::new(routes::CLUSTERS),
        Call::new(routes::DYNAMIC_KEYS),
        Call::new(routes::DYNAMIC_VALUES),
    ];
    let mut tenants: Vec<&str> = namespaces.iter().map(|name| name.tenant()).collect();
    tenants.dedup();
    calls.extend(tenants.into_iter().map(|tenant| Call::new(routes::TENANT).argument(tenant)));
    calls.extend(
        namespaces.iter().map(|name| Call::on_namespace(routes::PARTITIONED_NON_PERSISTENT, name)),
    );
    for policy in CATALOGUE.iter().filter(|policy| policy.is_kept_in(Place::Local)) {
        calls.extend(namespaces.iter().filter_map(|name| read_on_namespace(name, policy)));
    }
    if whole {
        calls.extend([
            Call::new(routes::ISOLATION_POLICIES).argument(cluster),
            Call::new(routes::BOOKIES),
            Call::new(routes::RACKS),
            Call::new(routes::RESOURCE_GROUPS),
        ]);
    }
    let own = brokers.into_iter().flat_map(|id| {
        [routes::RUNTIME_CONFIGURATION, routes::VERSION]
            .map(|route| (Target::Broker(id.clone()), Call::new(route)))
    });
    let calls: Vec<_> = calls.into_iter().map(|call| (Target::Service, call)).chain(own).collect();
    bounded(
        AT_ONCE,
        calls.iter().map(|(target, call)| boxed(client.exchange(target, call))).collect(),
    )
    .await;
    let capabilities = Capabilities::of(client);
    bounded(AT_ONCE, namespaces.iter().map(|name| boxed(capabilities.enforcer(name))).collect())
        .await;
}

/// The latest version alone, since reading the others can erase them. It is left out where reading
/// it would give a bundle an owner.
async fn record_schema(
    recorder: &Recorder,
    client: &Client,
    topic: &TopicName,
    parts: Vec<Partition>,
) -> Result<(), Error> {
    let call = |name: &TopicName| {
        Call::on_namespace(routes::SCHEMA, name.namespace()).argument(name.local_name())
    };
    if let Some(asked) = owner::of_schema(client, topic, parts).await? {
        // A partition may have answered for it, but the snapshot will be asked by the topic's name.
        let reply = client.exchange(&Target::Service, &call(&asked)).await?;
        recorder.keep(&Target::Service, &call(topic), &reply);
    }
    Ok(())
}

/// It gives sentences on what could not be read.
async fn record_inspections(
    recorder: &Recorder,
    client: &Client,
    surveyor: &Surveyor,
    order: &Order,
) -> Result<Vec<String>, Error> {
    let mut missing = Vec::new();
    let mut topics = doctor::suspects(&surveyor.survey(), &SurveyFilter::Cluster);
    topics.truncate(order.suspects);
    for topic in order.topics.iter().map(TopicName::base) {
        read_topic(client, &topic, Wake::Never, &Selection::default()).await?;
        let parts = surveyor.survey().parts(&topic);
        if let Err(error) = record_schema(recorder, client, &topic, parts).await {
            missing.push(format!(
                "The schema of {topic} is missing. {}",
                sentence(&error.to_string())
            ));
        }
        topics.retain(|suspect| *suspect != topic);
        topics.push(topic);
    }
    for topic in &topics {
        let sweep = Sweep {
            client,
            surveyor,
            area: SurveyFilter::Topic(topic.clone()),
            mode: Mode::Look,
            wake: false,
        };
        drop(sweep.batch(None).await);
    }
    let inspector = Inspector::default();
    let look = || {
        bounded(
            AT_ONCE,
            topics
                .iter()
                .map(|topic| boxed(inspector.inspect(client, surveyor, topic, true)))
                .collect(),
        )
    };
    if look().await.is_empty() {
        return Ok(missing);
    }
    client.transport().sleep(Duration::from_millis(MIN_GAP_MS + 100)).await;
    let failures: Vec<Error> = look().await.iter().filter_map(|own| own.failure.clone()).collect();
    missing.extend(failures.first().map(|first| {
        let topics = plural(failures.len(), "topic");
        format!("{topics} could not be inspected. {}", sentence(&first.to_string()))
    }));
    Ok(missing)
}
