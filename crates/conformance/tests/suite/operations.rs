//! Preloading, moving, splitting, draining and rebalancing, through the library.

use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use pulsarscope_admin::BundleOwnership;
use pulsarscope_admin::{Cut, ErrorKind, Operation, Report, Strategy};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_core::internal::brokers::host;
use pulsarscope_core::{BundleRange, NamespaceName};
use pulsarscope_sim::{Health, LoadManager};
use serde_json::json;
use std::ops::ControlFlow;
use std::time::Duration;

crate::cases![
    a_preload_spreads_a_cold_namespace_and_creates_nothing,
    a_preload_leaves_owned_bundles_and_respects_isolation,
    the_load_manager_or_one_broker_can_take_the_bundles,
    a_tenant_admin_can_preload_without_spreading,
    every_way_to_split_ends_as_previewed,
    moves_splits_and_drains_lose_no_message,
    a_rebalance_evens_out_the_counts,
    unknown_names_are_refused_before_anything_changes,
    a_split_meanwhile_gives_a_partial_result,
    measure_the_first_publish_and_the_spread,
    // A killed broker stays dead, so this comes last of all.
    a_killed_broker_gives_a_partial_result,
];

async fn attempt(cluster: &Cluster, operation: &Operation) -> Report {
    let plan = cluster.client.plan(operation).await.unwrap();
    cluster.client.run(&plan, |_, _| ControlFlow::Continue(())).await
}

/// Also checks the report against the plan, and against a reading of its own.
async fn complete(cluster: &Cluster, operation: Operation) -> Vec<BundleOwnership> {
    let plan = cluster.client.plan(&operation.paced(Duration::ZERO)).await.unwrap();
    let report = cluster.client.run(&plan, |_, _| ControlFlow::Continue(())).await;
    assert!(report.is_complete() && report.departures().is_empty(), "{report:?}");
    for planned in plan
        .bundles()
        .iter()
        .filter(|bundle| bundle.owner.is_some() && bundle.namespace.tenant() == cluster.tenant)
    {
        assert!(report.bundles().contains(planned), "{planned:?} is not in {report:?}");
    }
    report.bundles().to_vec()
}

fn preload(namespace: &NamespaceName, strategy: Strategy) -> Operation {
    Operation::preload([namespace.clone()], strategy)
}

/// Brokers also list their heartbeats, and bundles that deleted namespaces left behind.
async fn exists(cluster: &Cluster, namespace: &NamespaceName) -> bool {
    match cluster.api().namespace_policies(namespace).await {
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        policies => policies.unwrap()["deleted"] != true,
    }
}

/// Bundles per broker, from the fewest.
fn counts(cluster: &Cluster, bundles: &[BundleOwnership]) -> Vec<usize> {
    let count =
        |id: &String| bundles.iter().filter(|bundle| bundle.owner.as_ref() == Some(id)).count();
    let mut counts: Vec<usize> = cluster.brokers.iter().map(count).collect();
    counts.sort_unstable();
    counts
}

async fn a_preload_spreads_a_cold_namespace_and_creates_nothing(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(64).await;
    let topic = cluster.topic(&namespace, "orders", 40).await;
    let partitions: Vec<String> = (0..40).map(|index| topic.partition(index).to_string()).collect();
    let reported = complete(cluster, preload(&namespace, Strategy::Spread)).await;
    assert_eq!(reported, cluster.ownership(&namespace).await);
    assert_eq!(
        counts(cluster, &reported),
        if cluster.brokers.len() == 1 { vec![64] } else { vec![21, 21, 22] }
    );
    assert_eq!(cluster.loaded(&namespace).await.len(), 0);
    let all = Call::on_namespace(routes::ALL_TOPICS, &namespace)
        .parameter("mode", "ALL")
        .flag("includeSystemTopic", true);
    let mut created: Vec<String> = serde_json::from_value(cluster.send(all).await).unwrap();
    created.retain(|name| !partitions.contains(name));
    assert_eq!(created, [namespace.policy_events().to_string()]);

    assert_eq!(
        complete(cluster, preload(&namespace, Strategy::Spread).loading_topics()).await,
        reported
    );
    assert_eq!(cluster.loaded(&namespace).await, partitions.into_iter().collect());

    let unloaded =
        attempt(cluster, &Operation::unload(namespace.clone(), None).paced(Duration::ZERO)).await;
    assert!(unloaded.is_complete(), "{unloaded:?}");
    assert!(counts(cluster, unloaded.bundles()).iter().sum::<usize>() <= 1, "{unloaded:?}");
    Ok(())
}

async fn a_preload_leaves_owned_bundles_and_respects_isolation(cluster: &Cluster) -> Outcome {
    cluster.several_brokers()?;
    if host(&cluster.brokers[0]) == host(&cluster.brokers[1]) {
        return Err("isolation policies cannot tell brokers on one host apart");
    }
    let (gold, usual) = (cluster.namespace(6).await, cluster.namespace(8).await);
    cluster.topic(&usual, "busy", 0).await;
    let events = cluster.api().bundles(&usual).await.unwrap().range_of(&usual.policy_events());
    let before = eventually("the policy events have an owner", async || {
        Some(cluster.ownership(&usual).await)
            .filter(|all| all.iter().any(|bundle| bundle.range == events && bundle.owner.is_some()))
    })
    .await;
    let policy = json!({
        "namespaces": [gold],
        "primary": [host(&cluster.brokers[2])],
        "secondary": [],
        "auto_failover_policy": {"policy_type": "min_available", "parameters": {"min_limit": "1", "usage_threshold": "100"}},
        "unload_scope": "none",
    });
    let named = |route| Call::new(route).argument("test").argument("gold");
    cluster.send(named(routes::SET_ISOLATION_POLICY).json(&policy)).await;
    let report =
        attempt(cluster, &Operation::preload([gold.clone(), usual.clone()], Strategy::Spread))
            .await;
    cluster.send(named(routes::DELETE_ISOLATION_POLICY)).await;
    assert!(report.is_complete(), "{report:?}");
    for bundle in report.bundles() {
        match before.iter().find(|old| {
            old.namespace == bundle.namespace && old.range == bundle.range && old.owner.is_some()
        }) {
            Some(old) => assert_eq!(bundle, old),
            None => assert_eq!(
                bundle.owner.as_ref() == Some(&cluster.brokers[2]),
                bundle.namespace == gold,
                "{bundle:?}"
            ),
        }
    }
    Ok(())
}

async fn the_load_manager_or_one_broker_can_take_the_bundles(cluster: &Cluster) -> Outcome {
    let chosen =
        complete(cluster, preload(&cluster.namespace(8).await, Strategy::LoadManager)).await;
    assert_eq!(counts(cluster, &chosen).iter().sum::<usize>(), 8);
    let taken =
        complete(cluster, preload(&cluster.namespace(16).await, Strategy::Authoritative)).await;
    let all_on_first =
        taken.iter().all(|bundle| bundle.owner.as_ref() == Some(&cluster.brokers[0]));
    assert!(all_on_first || cluster.load_manager == LoadManager::Extensible, "{taken:?}");
    Ok(())
}

async fn a_tenant_admin_can_preload_without_spreading(cluster: &Cluster) -> Outcome {
    let (limited, namespace) = (cluster.as_tenant_admin()?, cluster.namespace(1).await);
    let refusal = limited.plan(&preload(&namespace, Strategy::Spread)).await.unwrap_err();
    assert!(
        refusal
            .to_string()
            .contains("needs a superuser's token; the strategy load-manager does not"),
        "{refusal}"
    );
    // Such a token cannot list the brokers, so it follows no redirect to one.
    let plan = limited.plan(&preload(&namespace, Strategy::Authoritative)).await.unwrap();
    let report = limited.run(&plan, |_, _| ControlFlow::Continue(())).await;
    assert!(report.is_complete(), "{report:?}");
    assert_eq!(report.bundles(), cluster.ownership(&namespace).await);
    Ok(())
}

async fn every_way_to_split_ends_as_previewed(cluster: &Cluster) -> Outcome {
    let cuts = [
        (Cut::Range, 2),
        (Cut::TopicCount, 2),
        (Cut::Best, 2),
        (Cut::Positions(vec![0x4000_0000, 0x9000_0000]), 3),
    ];
    for (cut, pieces) in cuts {
        let namespace = cluster.namespace(1).await;
        cluster.topic(&namespace, "orders", 25).await;
        complete(cluster, preload(&namespace, Strategy::Spread)).await;
        let reported =
            complete(cluster, Operation::split(namespace.clone(), BundleRange::FULL, cut.clone()))
                .await;
        assert_eq!(reported.len(), pieces, "{cut:?}");
    }
    // Why the flow algorithm's positions are sent, rather than its name.
    let namespace = cluster.namespace(1).await;
    cluster.topic(&namespace, "orders", 0).await;
    let by_flow = Call::on_namespace(routes::SPLIT_BUNDLE, &namespace)
        .argument(BundleRange::FULL)
        .parameter("splitAlgorithmName", "flow_or_qps_equally_divide");
    assert_eq!(cluster.try_send(by_flow).await.unwrap_err().status(), Some(500));
    Ok(())
}

async fn moves_splits_and_drains_lose_no_message(cluster: &Cluster) -> Outcome {
    cluster.several_brokers()?;
    let namespace = cluster.namespace(6).await;
    let topic = cluster.topic(&namespace, "orders", 18).await;
    let placed = complete(cluster, preload(&namespace, Strategy::Spread)).await;
    let mut client = Driver::start(cluster).ok();
    client.iter_mut().for_each(|client| drop(client.answer("start-traffic", &topic, "")));
    assert!(client.is_none() || cluster.loaded(&namespace).await.len() == 18);

    let range = cluster.api().bundle_of(&topic.partition(0)).await.unwrap();
    let owner = placed.iter().find(|bundle| bundle.range == range).unwrap().owner.as_ref();
    for broker in cluster.brokers.iter().filter(|broker| Some(*broker) != owner) {
        complete(cluster, Operation::move_bundle(namespace.clone(), range, broker)).await;
        assert_eq!(
            cluster.api().lookup(&topic.partition(0)).await.unwrap().broker_id(),
            Some(broker.as_str())
        );
    }
    assert_eq!(
        complete(cluster, Operation::split(namespace.clone(), range, Cut::Best)).await.len(),
        7
    );
    // One of these is the leader.
    for broker in &cluster.brokers {
        complete(cluster, Operation::drain(broker)).await;
        for bundle in cluster.api().owned_by("test", broker).await.unwrap() {
            assert!(!exists(cluster, &bundle.namespace).await, "{bundle:?}");
        }
    }

    if let Some(client) = &mut client {
        let answer = client.answer("stop-traffic", &topic, "");
        let (sent, received) = answer.split_once(' ').unwrap();
        assert!(
            sent == received && sent.parse::<u32>().unwrap() > 100,
            "sent {sent}, received {received}"
        );
        print!("({sent} messages) ");
    }
    Ok(())
}

async fn a_rebalance_evens_out_the_counts(cluster: &Cluster) -> Outcome {
    cluster.several_brokers()?;
    complete(cluster, preload(&cluster.namespace(12).await, Strategy::Spread)).await;
    complete(cluster, Operation::drain(&cluster.brokers[1])).await;
    complete(cluster, Operation::rebalance_count(500)).await;
    let mut bundles = Vec::new();
    for bundle in cluster.client.ownership(None).await.unwrap() {
        if exists(cluster, &bundle.namespace).await {
            bundles.push(bundle);
        }
    }
    let counts = counts(cluster, &bundles);
    assert!(counts[2] - counts[0] <= 1, "{counts:?}");
    Ok(())
}

async fn unknown_names_are_refused_before_anything_changes(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(4).await;
    let known: BundleRange = "0x00000000_0x40000000".parse().unwrap();
    for (operation, named) in [
        (
            Operation::preload_bundle(namespace.clone(), BundleRange::FULL, Strategy::Spread),
            "has no bundle 0x00000000_0xffffffff",
        ),
        (Operation::unload(namespace.clone(), Some(BundleRange::FULL)), "has no bundle"),
        (
            Operation::move_bundle(namespace.clone(), known, "nobody:1"),
            "`nobody:1` is not a broker",
        ),
        (Operation::drain("nobody:1"), "`nobody:1` is not a broker"),
        (
            Operation::preload(
                [namespace.clone(), format!("{namespace}-missing").parse().unwrap()],
                Strategy::Spread,
            ),
            "-missing",
        ),
    ] {
        let error = cluster.client.plan(&operation).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::NotFound && error.to_string().contains(named),
            "{error}"
        );
    }
    assert!(cluster.is_unowned(&namespace).await);
    Ok(())
}

async fn a_split_meanwhile_gives_a_partial_result(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(8).await;
    let operation = preload(&namespace, Strategy::Spread);
    let plan = cluster.client.plan(&operation).await.unwrap();
    let range = plan.bundles()[3].range;
    cluster.send(Call::on_namespace(routes::SPLIT_BUNDLE, &namespace).argument(range)).await;
    eventually("the split shows", async || {
        (cluster.ownership(&namespace).await.len() == 9).then_some(())
    })
    .await;
    let report = cluster.client.run(&plan, |_, _| ControlFlow::Continue(())).await;
    let named = |departure: &String| {
        departure.contains(&range.to_string()) && departure.contains("split meanwhile")
    };
    assert!(!report.is_complete() && report.departures().iter().any(named), "{report:?}");
    assert_eq!(counts(cluster, &complete(cluster, operation).await).iter().sum::<usize>(), 9);
    Ok(())
}

/// Prints the figures of the manual.
async fn measure_the_first_publish_and_the_spread(cluster: &Cluster) -> Outcome {
    std::env::var("PULSARSCOPE_MEASURE")
        .map_err(|_| "it is a measurement; set PULSARSCOPE_MEASURE to take it")?;
    let mut client = Driver::start(cluster)?;
    // The first round warms the JVMs up.
    let rounds = [
        ("warm-up", None, false),
        ("cold", None, false),
        ("load-manager", Some(Strategy::LoadManager), false),
        ("spread", Some(Strategy::Spread), false),
        ("spread, topics loaded", Some(Strategy::Spread), true),
    ];
    for (label, strategy, load) in rounds {
        let namespace = cluster.namespace(64).await;
        let topic = cluster.topic(&namespace, "orders", 64).await;
        let start = std::time::Instant::now();
        if let Some(operation) = strategy.map(|strategy| preload(&namespace, strategy)) {
            complete(cluster, if load { operation.loading_topics() } else { operation }).await;
        }
        let (took, spread) =
            (start.elapsed(), counts(cluster, &cluster.ownership(&namespace).await));
        let mut times: Vec<u64> = (0..64)
            .map(|index| client.count("first-publish", &topic.partition(index), ""))
            .collect();
        let first = times[0];
        times.sort_unstable();
        print!(
            "\n  {label}: preload {took:.1?}, bundles {spread:?}; publish: first {first} ms, median {} ms, slowest {} ms",
            times[32], times[63]
        );
        cluster.send(Call::on_namespace(routes::UNLOAD_NAMESPACE, &namespace)).await;
    }
    println!();
    Ok(())
}

async fn a_killed_broker_gives_a_partial_result(cluster: &Cluster) -> Outcome {
    cluster.several_brokers()?;
    let namespace = cluster.namespace(24).await;
    let leader = cluster.api().leader().await.unwrap();
    let victim = (1..3).find(|index| Some(&cluster.brokers[*index]) != leader.as_ref()).unwrap();
    let operation = preload(&namespace, Strategy::Spread);
    let plan = cluster.client.plan(&operation).await.unwrap();
    let kill = cluster.signaller(victim, "KILL", Health::Gone);
    let progress = move |done, _| {
        if done == 4 {
            kill();
        }
        ControlFlow::Continue(())
    };
    let report = cluster.client.run(&plan, progress).await;
    let named = |departure: &String| {
        departure.contains(&format!("{} does not answer", cluster.brokers[victim]))
    };
    assert!(!report.is_complete() && report.departures().iter().any(named), "{report:?}");

    eventually("the cluster gives the broker up", async || {
        (cluster.api().brokers().await.unwrap().len() == 2).then_some(())
    })
    .await;
    let report = attempt(cluster, &operation).await;
    assert!(report.is_complete(), "{report:?}");
    assert_eq!(counts(cluster, report.bundles()).iter().sum::<usize>(), 24);
    Ok(())
}
