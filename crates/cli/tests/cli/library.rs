//! A program that uses every documented item of the library. It may only gain lines.

use crate::binary::Server;
use pulsarscope_admin::{
    BundleOwnership, BundleState, Client, Cut, Error, ErrorKind, Fallback, Operation, Plan, Report,
    Strategy, SubscriptionUnload, UnloadPlan, UnloadReport, UnloadResult, Wake,
};
use pulsarscope_core::policy::{
    self, BrokerConfig, Explanation, Level, NamespacePolicies, PolicyError, Settings, Source,
};
use pulsarscope_core::{BundleRange, Bundles, FileError, NameError, NamespaceName, TopicName};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{from_value, json};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::ControlFlow;
use std::time::Duration;

/// Each type must have these traits, or the program does not compile.
macro_rules! implement {
    ($($type:ty),+: $($bounds:tt)+) => {
        const _: fn() = || {
            fn has<T: Clone + Debug + Send + Sync + $($bounds)+>() {}
            $(has::<$type>();)+
        };
    };
}

implement!(Client, Operation, Plan, Report, SubscriptionUnload, UnloadPlan, UnloadReport: Sized);
implement!(Error, NameError, FileError, PolicyError: std::error::Error + Eq);
implement!(TopicName, NamespaceName, BundleRange: Ord + Hash + Display + TryFrom<String>);
implement!(TopicName, NamespaceName, BundleRange, BundleOwnership: Eq + Serialize + DeserializeOwned);
implement!(ErrorKind, BundleState, Fallback: Copy + Eq + Serialize + DeserializeOwned);
implement!(TopicName, BundleRange: Into<String>);
implement!(BundleRange, Wake, Strategy: Copy + Eq);
implement!(Strategy, Cut: Default + Eq);
implement!(Bundles: Eq + DeserializeOwned);
implement!(UnloadResult: Eq);
implement!(BrokerConfig, NamespacePolicies: Default + PartialEq);
implement!(Settings: PartialEq);
implement!(Explanation: PartialEq + Serialize);
implement!(Level: Copy + Ord + Hash);
implement!(Source: Copy + Eq + Hash + From<Level>);

/// A future that can be spawned.
fn send<F: Future + Send>(future: F) -> F {
    future
}

#[test]
fn names_and_bundles() {
    let topic: TopicName = "shop/orders/paid-partition-2".parse().unwrap();
    let namespace: &NamespaceName = topic.namespace();
    assert_eq!((namespace.as_str(), namespace.tenant()), ("shop/orders", "shop"));
    assert_eq!((topic.local_name(), topic.partition_index()), ("paid-partition-2", Some(2)));
    assert!(topic.is_persistent() && !topic.is_system() && !namespace.is_system());
    assert_eq!(topic.base().partition(2), topic);
    let refused: NameError = "shop".parse::<NamespaceName>().unwrap_err();
    assert!(refused.to_string().contains("shop"));

    let range: BundleRange = Bundles::even(4).range_of(&"my-topic".parse().unwrap());
    assert_eq!((range.lower(), range.upper()), (0, 0x4000_0000));
    assert_eq!(
        json!([topic, namespace, range]),
        json!([
            "persistent://shop/orders/paid-partition-2",
            "shop/orders",
            "0x00000000_0x40000000"
        ])
    );
    let whole: Bundles = from_value(json!({"boundaries": ["0x00000000", "0xffffffff"]})).unwrap();
    assert_eq!(whole.ranges().collect::<Vec<_>>(), ["0x00000000_0xffffffff".parse().unwrap()]);
}

#[test]
fn policies() {
    let runtime = [("maxConsumersPerTopic".to_owned(), "40".to_owned())];
    let settings = Settings::new("shop/orders/paid".parse().unwrap())
        .with_broker(BrokerConfig::from_runtime(runtime))
        .with_namespace(NamespacePolicies::from_json(json!({"max_producers_per_topic": 3})))
        .with_cluster("east")
        .with_topic_value(Level::TopicGlobal, "message-ttl", json!(600))
        .and_then(|settings| {
            settings.with_topic_value(Level::TopicLocal, "deduplication", json!(true))
        })
        .unwrap();
    for (key, value, level, word) in [
        ("deduplication", json!(true), Level::TopicLocal, "topic-local"),
        ("message-ttl", json!(600), Level::TopicGlobal, "topic-global"),
        ("max-producers", json!(3), Level::Namespace, "namespace"),
        ("max-consumers", json!(40), Level::Broker, "broker"),
    ] {
        let explained: Explanation = settings.explain(key).unwrap();
        assert_eq!((explained.key(), explained.value()), (key, Some(&value)));
        assert_eq!((explained.source(), explained.source().key()), (level.into(), word));
        assert_eq!(json!(explained)["explanation"], explained.sentence());
    }
    let sources = [Source::TopicLocal, Source::TopicGlobal, Source::Namespace, Source::Broker];
    let others = [Source::Merged, Source::System, Source::Unknown];
    assert_eq!(sources.map(Source::key), ["topic-local", "topic-global", "namespace", "broker"]);
    assert_eq!(others.map(Source::key), ["merged", "system", "unknown"]);
    assert_eq!(settings.explain_all().len(), policy::keys().count());
    let unknown: PolicyError = settings.explain("ttl").unwrap_err();
    assert!(unknown.to_string().contains("ttl"));

    assert!(BrokerConfig::parse(b"maxConsumersPerTopic=40").is_ok());
    let broken: FileError = NamespacePolicies::parse(b"{\n  nothing").unwrap_err();
    assert_eq!(broken.line(), Some(2));
}

#[test]
fn serde_forms() {
    use ErrorKind::*;
    let failures = [InvalidInput, Unreachable, Timeout, Tls, Unauthenticated, Forbidden, NotFound];
    let more = [Unsupported, Refused, Server, BadReply, Redirect, NoDirectRoute];
    assert_eq!(
        json!([failures, more]),
        json!([
            [
                "invalid-input",
                "unreachable",
                "timeout",
                "tls",
                "unauthenticated",
                "forbidden",
                "not-found"
            ],
            ["unsupported", "refused", "server", "bad-reply", "redirect", "no-direct-route"]
        ])
    );
    let states =
        [BundleState::Owned, BundleState::Unowned, BundleState::Unloading, BundleState::Unknown];
    assert_eq!(json!(states), json!(["owned", "unowned", "unloading", "unknown"]));
    assert_eq!(json!([Fallback::Rewind, Fallback::Topic]), json!(["rewind", "topic"]));
    let bundle = json!({"namespace": "a/b", "range": "0x00000000_0xffffffff", "owner": "b:1", "state": "owned"});
    assert_eq!(json!(from_value::<BundleOwnership>(bundle.clone()).unwrap()), bundle);
}

#[tokio::test]
async fn reading_and_replication_by_policy() {
    let brokers = Server::simulate("stock");
    let client = Client::connect(&brokers.url, None).unwrap().with_owners_by_bundle();
    let topic: TopicName = "shop/orders/paid".parse().unwrap();
    let namespace = topic.namespace();
    send(client.set_namespace_replicate_subscription_state(namespace, Some(true))).await.unwrap();
    send(client.set_topic_replicate_subscription_state(&topic, Some(false))).await.unwrap();
    for (name, wake, value) in [("paid", Wake::Never, false), ("created", Wake::IfNeeded, true)] {
        let topic = format!("shop/orders/{name}").parse().unwrap();
        let settings = send(client.settings(&topic, wake)).await.unwrap();
        let explained = settings.explain("replicate-subscription-state").unwrap();
        assert_eq!(explained.value(), Some(&json!(value)));
    }
    let missing: Error =
        send(client.ownership(Some(&"shop/none".parse().unwrap()))).await.unwrap_err();
    assert_eq!((missing.kind(), missing.status()), (ErrorKind::NotFound, Some(404)));
}

#[tokio::test]
async fn changes_of_ownership() {
    let brokers = Server::simulate("stock");
    let client = Client::connect(&brokers.url, None).unwrap();
    let namespace: NamespaceName = "shop/launch".parse().unwrap();
    let preload = Operation::preload([namespace.clone()], Strategy::Spread).loading_topics();
    let plan: Plan = send(client.plan(&preload.paced(Duration::ZERO))).await.unwrap();
    assert!(plan.summary().contains("16 bundles"), "{}", plan.summary());
    let report: Report = send(client.run(&plan, |done: usize, total: usize| {
        assert!(done <= total);
        ControlFlow::Continue(())
    }))
    .await;
    assert!(report.is_complete() && report.departures().is_empty());
    assert_eq!(report.bundles(), plan.bundles());

    let BundleOwnership { namespace, range, owner, state, .. } = plan.bundles().remove(0);
    assert_eq!(state, BundleState::Owned);
    let other = report.bundles().iter().find(|bundle| bundle.owner != owner).unwrap();
    let cuts = [Cut::Best, Cut::Range, Cut::TopicCount, Cut::Positions(vec![range.upper() / 2])];
    let mut operations = vec![
        Operation::preload_bundle(namespace.clone(), range, Strategy::LoadManager),
        Operation::preload_bundle(namespace.clone(), range, Strategy::Authoritative),
        Operation::move_bundle(namespace.clone(), range, other.owner.as_deref().unwrap()),
        Operation::unload(namespace.clone(), Some(range)),
        Operation::drain(&owner.unwrap()),
        Operation::rebalance_load(3),
        Operation::rebalance_count(3),
    ];
    operations.extend(cuts.map(|cut| Operation::split(namespace.clone(), range, cut)));
    for operation in operations {
        assert!(!client.plan(&operation).await.unwrap().summary().is_empty());
    }
    // An idle bundle has no flow to divide.
    assert!(client.plan(&Operation::split(namespace, range, Cut::Flow)).await.is_err());
}

#[tokio::test]
async fn unloading_a_subscription() {
    let brokers = Server::simulate("stock");
    let client = Client::connect(&brokers.url, None).unwrap();
    let partition: TopicName = "shop/orders/paid-partition-2".parse().unwrap();
    let unload = SubscriptionUnload::new(partition.clone(), "analytics").or_else(Fallback::Rewind);
    let plan: UnloadPlan = send(client.plan_unload(&unload)).await.unwrap();
    assert!(plan.subscriptions() == ["analytics"] && !plan.summary().is_empty());
    let report: UnloadReport = send(client.run_unload(&plan)).await.unwrap();
    assert!(report.is_complete());
    let UnloadResult { topic, subscription, failure, consumers_back, cursor_moved, .. } =
        report.results().remove(0);
    assert_eq!((topic, subscription.as_str()), (partition, "analytics"));
    assert_eq!((failure, consumers_back, cursor_moved), (None, true, Some(true)));
}
