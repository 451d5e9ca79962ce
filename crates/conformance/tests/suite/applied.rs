//! Core's prediction of `applied=true` against the broker's answer, over random settings.

use crate::Outcome;
use crate::cluster::{Cluster, TUNED_CONF, eventually};
use crate::policies::rate;
use fastrand::Rng;
use futures_util::{StreamExt, stream};
use pulsarscope_admin::Wake;
use pulsarscope_client::call::Call;
use pulsarscope_client::explain::{Readout, Selection, read_topic};
use pulsarscope_client::policy_calls::{TopicScope, value_in};
use pulsarscope_client::{Target, routes};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::policy::applied::{predict, same};
use pulsarscope_core::internal::policy::{
    Applied, CATALOGUE, DELETE_MODES, Kind, Merge, Policy, QUOTA_ACTIONS, Reading,
    SCHEMA_STRATEGIES, SUBSCRIPTION_TYPES, Shape, catalogue, replication,
};
use pulsarscope_core::policy::Level::{self, Namespace, TopicGlobal, TopicLocal};
use pulsarscope_core::policy::{BrokerConfig, Settings};
use serde_json::{Value, json};
use std::collections::BTreeMap;

crate::cases![
    applied_is_predicted_for_random_settings: tuned("the broker's level must differ from Pulsar's defaults")
];

const TOPICS_PER_NAMESPACE: usize = 5;
const BROKER_ROUNDS: usize = 4;
const SUBSCRIPTION: &str = "one";

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    random.choice(choices).unwrap().clone()
}

/// Positive rates are high, because they also throttle the namespace's policy events.
fn random_rate(random: &mut Rng) -> i64 {
    let high = random.i64(500_000..900_000);
    pick(random, &[-1, 0, high])
}

/// `None` where every value would need a plug-in, another cluster or another topic.
pub fn random_value(random: &mut Rng, policy: &Policy, level: Level) -> Option<Value> {
    let some = random.i64(1000..100_000);
    Some(match policy.shape {
        _ if matches!(policy.merge, Merge::Subscription(_)) => return None,
        Shape::Seconds | Shape::Minutes | Shape::Bytes | Shape::Count(_) => {
            json!(pick(random, &[0, some, some]))
        }
        Shape::Switch => json!(random.bool()),
        Shape::WrappedSwitch(name) => json!({name: random.bool()}),
        Shape::Retention => {
            let (minutes, megabytes) =
                pick(random, &[(0, 0), (-1, -1), (some, -1), (-1, some), (some, some)]);
            json!({"retentionTimeInMinutes": minutes, "retentionSizeInMB": megabytes})
        }
        Shape::SizeQuota => {
            json!({"limitSize": pick(random, &[-1, some << 10]), "policy": pick(random, QUOTA_ACTIONS)})
        }
        Shape::AgeQuota => {
            json!({"limitTime": pick(random, &[-1, 0, some]), "policy": pick(random, QUOTA_ACTIONS)})
        }
        Shape::DispatchRate => json!({
            "dispatchThrottlingRateInMsg": random_rate(random),
            "dispatchThrottlingRateInByte": random_rate(random),
            "ratePeriodInSecond": random.i64(1..4),
            "relativeToPublishRate": random.bool(),
        }),
        Shape::PublishRate => {
            json!({"publishThrottlingRateInMsg": random_rate(random), "publishThrottlingRateInByte": random_rate(random)})
        }
        Shape::SubscribeRate => {
            json!({"subscribeThrottlingRatePerConsumer": random_rate(random), "ratePeriodInSecond": random.i64(1..60)})
        }
        Shape::DelayedDelivery => {
            json!({"active": random.bool(), "tickTime": some, "maxDeliveryDelayInMillis": pick(random, &[0, some])})
        }
        Shape::Inactivity => {
            json!({"deleteWhileInactive": random.bool(), "maxInactiveDurationSeconds": some, "inactiveTopicDeleteMode": pick(random, DELETE_MODES)})
        }
        Shape::Persistence => {
            // There is one bookie. The topics are never loaded, but the namespace's policy events are.
            let ensemble = if level == Namespace { 1 } else { random.i64(1..=5) };
            let write = random.i64(1..=ensemble);
            json!({"bookkeeperEnsemble": ensemble, "bookkeeperWriteQuorum": write, "bookkeeperAckQuorum": random.i64(1..=write), "managedLedgerMaxMarkDeleteRate": pick(random, &[-1.0, 0.0, 7.5])})
        }
        Shape::Offload if level != Namespace => json!({
            "managedLedgerOffloadDriver": "filesystem",
            "managedLedgerOffloadThresholdInBytes": pick(random, &[None, Some(-1), Some(0), Some(some)]),
            "managedLedgerOffloadThresholdInSeconds": pick(random, &[None, Some(some)]),
            "managedLedgerOffloadDeletionLagInMillis": pick(random, &[None, Some(some)]),
        }),
        Shape::SubscriptionTypes => json!(SUBSCRIPTION_TYPES[random.usize(..4)..]),
        Shape::SchemaStrategy => json!(pick(random, &SCHEMA_STRATEGIES[1..])),
        Shape::Names if policy.namespace.is_some() && level == TopicLocal => json!(["test"]),
        _ => return None,
    })
}

fn has_applied(policy: &&Policy) -> bool {
    policy.applied() != Applied::Missing && policy.key != replication::KEY
}

/// Sets about half the policies at a level, and returns those that Pulsar accepted.
async fn scatter(
    cluster: &Cluster,
    random: &mut Rng,
    topic: &TopicName,
    level: Level,
) -> Vec<(&'static Policy, Value)> {
    let mut accepted = Vec::new();
    for policy in CATALOGUE.iter().filter(has_applied) {
        let exists = Settings::new(topic.clone()).reading(policy, level).is_some();
        let Some(value) = random_value(random, policy, level).filter(|_| exists && random.bool())
        else {
            continue;
        };
        match cluster.try_set(topic, level, policy.key, &value).await {
            Ok(_) => accepted.push((policy, value)),
            // A quota can clash with retention, and older brokers lack a route or two.
            Err(error) => assert!(
                matches!(error.status(), Some(404 | 412)),
                "{} {value}: {error}",
                policy.key
            ),
        }
    }
    if level.is_topic() && random.bool() {
        let scope = TopicScope { topic, level, subscription: Some(SUBSCRIPTION) };
        cluster
            .send(
                scope
                    .set(
                        catalogue::find("subscription-level-dispatch-rate").unwrap(),
                        &rate(random.i64(1..1000)),
                    )
                    .unwrap(),
            )
            .await;
    }
    accepted
}

/// A namespace with random policies, older fields among them, and its topics as pulsarscope reads them.
async fn random_namespace(cluster: &Cluster, index: usize) -> Vec<Readout> {
    let random = &mut Rng::with_seed(index as u64);
    let older = json!({
        "bundles": {"numBundles": 1},
        "clusterDispatchRate": pick(random, &[json!({}), json!({"test": rate(700_000)})]),
        "offload_threshold": pick(random, &[-1, 0, 5_000_000]),
        "offload_deletion_lag_ms": pick(random, &[None, Some(1000)]),
        "schema_auto_update_compatibility_strategy": pick(random, &[None, Some("BackwardTransitive"), Some("AutoUpdateDisabled"), Some("AlwaysCompatible")]),
    });
    let namespace = cluster.namespace_with(&format!("random-{index}"), older).await;
    let mut topics = Vec::new();
    for number in 0..TOPICS_PER_NAMESPACE {
        let topic = cluster.topic(&namespace, &format!("t{number}"), 1).await;
        let written = [
            (TopicLocal, scatter(cluster, random, &topic, TopicLocal).await),
            (TopicGlobal, scatter(cluster, random, &topic, TopicGlobal).await),
        ];
        topics.push((topic, written));
    }
    scatter(cluster, random, &topics[0].0, Namespace).await;
    if random.bool() {
        cluster
            .send(
                Call::on_namespace(
                    routes::namespace_policy(Method::Put, "offloadThresholdInSeconds"),
                    &namespace,
                )
                .json(&json!(random.i64(0..9000))),
            )
            .await;
    }
    let mut readouts = Vec::new();
    for (topic, written) in topics {
        let mut readout =
            read_topic(&cluster.client, &topic, Wake::IfNeeded, &Selection::default())
                .await
                .unwrap();
        // The prediction starts from what was written, so that it owes nothing to `applied`.
        for (level, values) in written {
            for (policy, value) in values {
                let read = readout
                    .settings
                    .topic
                    .values
                    .insert((policy.key, level), Reading::Set(value.clone()));
                let read_back = read
                    .as_ref()
                    .and_then(Reading::value)
                    .is_some_and(|read| same(&readout.settings, policy, &value, read));
                assert!(
                    read_back || (value == false && policy.unset_reads_false()),
                    "{topic} {} {level:?}: wrote {value}, read {read:?}",
                    policy.key
                );
            }
        }
        readout.settings.topic.values.retain(|_, reading| *reading != Reading::FalseOrUnset);
        let mut own = [Reading::Unset, Reading::Unset];
        for (level, reading) in [TopicLocal, TopicGlobal].into_iter().zip(&mut own) {
            let scope = TopicScope { topic: &topic, level, subscription: Some(SUBSCRIPTION) };
            *reading = Reading::of(
                cluster
                    .send(
                        scope
                            .read(catalogue::find("subscription-level-dispatch-rate").unwrap())
                            .unwrap(),
                    )
                    .await,
            );
        }
        readout.settings.topic.subscriptions.insert(SUBSCRIPTION.to_owned(), own);
        readouts.push(readout);
    }
    readouts
}

fn random_overrides(random: &mut Rng) -> BTreeMap<&'static str, String> {
    let value = |setting: &pulsarscope_core::internal::policy::Setting| match setting.kind {
        Kind::Int | Kind::Long if setting.key.contains("Second") => {
            Some(random.i64(600..9000).to_string())
        }
        Kind::Int | Kind::Long => Some(random_rate(random).to_string()),
        Kind::Flag => Some(random.bool().to_string()),
        Kind::Choice(words) => Some(pick(random, words).to_owned()),
        _ => None,
    };
    let dynamic = || {
        let compared =
            CATALOGUE.iter().filter(|policy| policy.topic.is_some_and(|own| !own.scalable));
        compared.flat_map(|policy| policy.broker).filter(|setting| setting.dynamic)
    };
    dynamic()
        .zip(dynamic().map(value).collect::<Vec<_>>())
        .filter_map(|(setting, value)| Some((setting.key, value?)))
        .collect()
}

async fn set_overrides(cluster: &Cluster, overrides: &BTreeMap<&'static str, String>) {
    for (key, value) in overrides {
        // Overrides are one document, which a quick next write can find out of date.
        eventually(key, async || {
            cluster
                .try_send(Call::new(routes::SET_DYNAMIC).argument(key).argument(value))
                .await
                .ok()
        })
        .await;
    }
    for broker in &cluster.brokers {
        eventually("every broker has the overrides", async || {
            let runtime =
                cluster.api().configuration(&Target::Broker(broker.clone())).await.unwrap();
            overrides.iter().all(|(key, value)| runtime[*key] == *value).then_some(())
        })
        .await;
    }
}

/// Each difference between prediction and answer, and the policies compared.
async fn compare(
    cluster: &Cluster,
    readout: &Readout,
    broker: &BrokerConfig,
) -> Vec<(&'static str, Option<String>)> {
    let settings = readout.settings.clone().with_broker(broker.clone());
    let topic = settings.subject.topic().unwrap();
    let mut results = Vec::new();
    for policy in CATALOGUE
        .iter()
        .filter(has_applied)
        .filter(|policy| !matches!(settings.reading(policy, TopicLocal), Some(Reading::Absent(_))))
    {
        let subscription = matches!(policy.merge, Merge::Subscription(_)).then_some(SUBSCRIPTION);
        let mut difference = None;
        for level in [TopicLocal, TopicGlobal] {
            let call = TopicScope { topic, level, subscription }
                .read(policy)
                .unwrap()
                .flag("applied", true);
            let answered =
                value_in(policy, &cluster.client.value(&readout.target, &call).await.unwrap());
            let predicted = predict(&settings, policy, level, subscription).unwrap();
            if !same(&settings, policy, &predicted, &answered) {
                difference = Some(format!(
                    "{topic} {} {level:?}: predicted {predicted}, answered {answered}",
                    policy.key
                ));
            }
        }
        results.push((policy.key, difference));
    }
    results
}

/// A combination is one topic, with its local, global and namespace settings, under one set of
/// dynamic overrides. `PULSARSCOPE_COMBINATIONS` says how many to try.
async fn applied_is_predicted_for_random_settings(cluster: &Cluster) -> Outcome {
    let wanted: usize =
        std::env::var("PULSARSCOPE_COMBINATIONS").map_or(40, |count| count.parse().unwrap());
    let namespaces = wanted.div_ceil(TOPICS_PER_NAMESPACE * BROKER_ROUNDS);
    let mut readouts = random_namespace(cluster, 0).await;
    readouts.extend(
        stream::iter(1..namespaces)
            .map(|index| random_namespace(cluster, index))
            .buffered(4)
            .concat()
            .await,
    );

    let random = &mut Rng::with_seed(7);
    let file = BrokerConfig::parse(TUNED_CONF.as_bytes()).unwrap();
    let mut results = Vec::new();
    for round in 0..BROKER_ROUNDS {
        let overrides = if round == 0 { BTreeMap::new() } else { random_overrides(random) };
        set_overrides(cluster, &overrides).await;
        let broker =
            overrides.iter().fold(file.clone(), |broker, (key, value)| broker.with(key, value));
        results.extend(
            stream::iter(&readouts)
                .map(|readout| compare(cluster, readout, &broker))
                .buffered(6)
                .concat()
                .await,
        );
    }
    for key in random_overrides(random).into_keys() {
        eventually(key, async || {
            cluster.try_send(Call::new(routes::DELETE_DYNAMIC).argument(key)).await.ok()
        })
        .await;
    }

    let differences: Vec<&String> =
        results.iter().filter_map(|(_, difference)| difference.as_ref()).collect();
    assert!(
        differences.is_empty(),
        "{} differences, such as {:#?}",
        differences.len(),
        &differences[..differences.len().min(8)]
    );
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    results.iter().for_each(|(key, _)| *counts.entry(key).or_default() += 1);
    assert!(counts.len() >= 24 && counts.values().all(|count| *count >= wanted), "{counts:?}");
    print!(
        "({} policies × {} combinations, no difference) ",
        counts.len(),
        readouts.len() * BROKER_ROUNDS
    );
    Ok(())
}
