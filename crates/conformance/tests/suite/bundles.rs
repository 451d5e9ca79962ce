//! Hashing, ownership, and which calls disturb it.

use crate::Outcome;
use crate::cluster::{Cluster, eventually};
use pulsarscope_admin::{BundleState, Client, Wake};
use pulsarscope_client::Target;
use pulsarscope_client::call::Call;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::routes::{self, PASSIVE, Route, TABLE};
use pulsarscope_core::internal::http::Method;
use pulsarscope_core::internal::probe;
use pulsarscope_core::internal::version::Version;
use pulsarscope_core::{BundleRange, TopicName};
use pulsarscope_sim::LoadManager;
use pulsarscope_survey::{Scope, SurveyFilter, Surveyor};
use serde_json::json;

crate::cases![
    core_hashes_names_as_the_broker_does,
    a_lookup_assigns_and_an_unload_frees,
    asking_by_bundle_gives_the_same_owners,
    a_broker_lists_its_loaded_topics_at_once,
    passive_routes_assign_nothing,
    assigning_routes_load_nothing_and_loading_routes_do,
    a_first_lookup_can_load_the_neighbours_of_the_policy_events,
    the_load_report_depends_on_the_load_manager,
    a_silent_broker_makes_bundles_unknown,
    a_tenant_admin_sees_bundles_but_no_owners,
    a_proxy_gives_owners_but_no_figures,
    v1_namespaces_work,
];

pub const AWKWARD: [&str; 9] = [
    "sp ace",
    "pl+us",
    "pc%41",
    "co:l#on?",
    "日本語",
    "b\\s",
    "<b>\"'&",
    "semi;colon=",
    "x-partition-01",
];

async fn core_hashes_names_as_the_broker_does(cluster: &Cluster) -> Outcome {
    // Seven does not divide the hash range evenly.
    let namespace = cluster.namespace(7).await;
    let bundles = cluster.api().bundles(&namespace).await.unwrap();
    assert_eq!(bundles, pulsarscope_core::Bundles::even(7));
    for (local, persistent) in AWKWARD.into_iter().flat_map(|local| [(local, true), (local, false)])
    {
        let topic = TopicName::from_parts(persistent, &namespace, local);
        for name in [topic.partition(0), topic.partition(11), topic] {
            assert_eq!(
                bundles.range_of(&name),
                cluster.api().bundle_of(&name).await.unwrap(),
                "{name}"
            );
        }
    }
    Ok(())
}

async fn a_lookup_assigns_and_an_unload_frees(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(8).await;
    assert!(cluster.is_unowned(&namespace).await);
    let topic = cluster.topic(&namespace, "orders", 8).await;
    let bundles = cluster.api().bundles(&namespace).await.unwrap();
    // The bundle of the policy events comes back by itself.
    let events = bundles.range_of(&namespace.policy_events());
    let partition = (0..8)
        .map(|index| topic.partition(index))
        .find(|partition| bundles.range_of(partition) != events)
        .unwrap();
    let range = bundles.range_of(&partition);
    let owner_of = async |range: BundleRange| {
        cluster
            .ownership(&namespace)
            .await
            .into_iter()
            .find(|bundle| bundle.range == range)
            .unwrap()
            .owner
    };

    let lookup = cluster.api().lookup(&partition).await.unwrap();
    assert_eq!(owner_of(range).await.as_deref(), lookup.broker_id());
    assert!(cluster.api().is_owned(&namespace, range).await.unwrap());
    eventually("the policy events get an owner too", async || owner_of(events).await).await;

    cluster.send(Call::on_namespace(routes::UNLOAD_BUNDLE, &namespace).argument(range)).await;
    eventually("the bundle is unowned", async || owner_of(range).await.is_none().then_some(()))
        .await;
    assert!(!cluster.api().is_owned(&namespace, range).await.unwrap());
    Ok(())
}

/// A call of the route that names things that exist.
fn example(cluster: &Cluster, route: Route, topic: &TopicName) -> Call {
    let arguments = route.segments().filter_map(|segment| match segment {
        "{cluster}" => Some("test"),
        "{broker}" => Some(&cluster.brokers[0]),
        "{tenant}" => Some(&cluster.tenant),
        "{bundle}" => Some("0x00000000_0x40000000"),
        "{subscription}" | "{name}" => Some("some"),
        "{local}" => Some(topic.local_name()),
        "{version}" | "{milliseconds}" => Some("0"),
        _ => None,
    });
    Call { arguments: arguments.map(str::to_owned).collect(), ..Call::on_topic(route, topic) }
}

async fn passive_routes_assign_nothing(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(4).await;
    let topic = cluster.topic(&namespace, "idle", 4).await;
    let mut answered = 0;
    for route in TABLE
        .iter()
        .filter(|route| route.effects == PASSIVE && !route.pattern.contains("{scalable}"))
    {
        for name in [topic.clone(), topic.partition(1)] {
            answered += usize::from(
                cluster
                    .client
                    .exchange(&Target::Service, &example(cluster, *route, &name))
                    .await
                    .unwrap()
                    .is_success(),
            );
        }
    }
    assert!(answered > 100, "only {answered} calls succeeded");
    let settings = cluster.client.settings(&topic, Wake::Never).await.unwrap();
    assert_eq!(settings.explain("retention").unwrap().value(), None);
    assert!(cluster.loaded(&namespace).await.is_empty());
    assert!(cluster.is_unowned(&namespace).await);
    Ok(())
}

async fn assigning_routes_load_nothing_and_loading_routes_do(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(4).await;
    let topic = cluster.topic(&namespace, "idle", 8).await;
    cluster.client.settings(&topic, Wake::IfNeeded).await.unwrap();
    for route in TABLE.iter().filter(|route| {
        route.method == Method::Get && route.effects.assigns && !route.effects.loads
    }) {
        cluster.client.exchange(&Target::Service, &example(cluster, *route, &topic)).await.unwrap();
    }
    assert!(
        cluster.ownership(&namespace).await.iter().any(|bundle| bundle.state == BundleState::Owned)
    );
    assert!(cluster.loaded(&namespace).await.is_empty());

    cluster.send(Call::on_topic(routes::STATS, &topic.partition(2))).await;
    assert_eq!(Vec::from_iter(cluster.loaded(&namespace).await), [topic.partition(2).to_string()]);
    Ok(())
}

/// Why waking a topic looks the policy events up first.
async fn a_first_lookup_can_load_the_neighbours_of_the_policy_events(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(2).await;
    let topic = cluster.topic(&namespace, "idle", 8).await;
    let bundles = cluster.api().bundles(&namespace).await.unwrap();
    let is_neighbour = |partition: &TopicName| {
        bundles.range_of(partition) == bundles.range_of(&namespace.policy_events())
    };
    let (neighbours, others): (Vec<_>, Vec<_>) =
        (0..8).map(|index| topic.partition(index)).partition(is_neighbour);
    cluster.api().lookup(&others[0]).await.unwrap();
    let expected = neighbours.iter().filter(|_| cluster.load_manager != LoadManager::Extensible);
    assert_eq!(cluster.loaded(&namespace).await, expected.map(ToString::to_string).collect());
    Ok(())
}

async fn the_load_report_depends_on_the_load_manager(cluster: &Cluster) -> Outcome {
    let report = cluster.api().load_report(&cluster.brokers[0]).await;
    assert_eq!(
        report.is_ok_and(|report| report.memory.share().is_some()),
        cluster.load_manager == LoadManager::Modular
    );
    Ok(())
}

async fn a_silent_broker_makes_bundles_unknown(cluster: &Cluster) -> Outcome {
    cluster.several_brokers()?;
    let namespace = cluster.namespace(16).await;
    for index in 0..40 {
        cluster
            .api()
            .lookup(&TopicName::from_parts(false, &namespace, format!("t{index}")))
            .await
            .unwrap();
    }
    let before = cluster.ownership(&namespace).await;
    let silent = (1..3)
        .find(|index| {
            before.iter().any(|bundle| bundle.owner.as_ref() == Some(&cluster.brokers[*index]))
        })
        .unwrap();
    let during = {
        let _guard = cluster.silence(silent);
        cluster.ownership(&namespace).await
    };
    for (before, during) in before.iter().zip(&during) {
        match &before.owner {
            Some(owner) if *owner != cluster.brokers[silent] => assert_eq!(before, during),
            _ => assert_eq!((during.state, &during.owner), (BundleState::Unknown, &None)),
        }
    }
    eventually("the broker answers again", async || {
        (cluster.ownership(&namespace).await == before).then_some(())
    })
    .await;
    Ok(())
}

async fn a_tenant_admin_sees_bundles_but_no_owners(cluster: &Cluster) -> Outcome {
    let limited = cluster.as_tenant_admin()?;
    let namespace = cluster.namespace(4).await;
    cluster.topic(&namespace, "busy", 0).await;
    let bundles = limited.ownership(Some(&namespace)).await.unwrap();
    assert_eq!(
        bundles.iter().map(|bundle| bundle.state).collect::<Vec<_>>(),
        [BundleState::Unknown; 4]
    );
    assert!(
        limited.ownership(None).await.unwrap_err().to_string().contains("may not list tenants")
    );
    Ok(())
}

async fn asking_by_bundle_gives_the_same_owners(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(16).await;
    cluster.api().lookup(&namespace.policy_events()).await.unwrap();
    for name in ["a", "b", "c", "d", "e", "f"] {
        cluster.topic(&namespace, name, 0).await;
    }
    let before = cluster.ownership(&namespace).await;
    assert!(before.iter().any(|bundle| bundle.state == BundleState::Unowned));
    let careful = cluster.client.clone().with_owners_by_bundle();
    assert_eq!(careful.ownership(Some(&namespace)).await.unwrap(), before);
    for bundle in before.iter().filter(|bundle| bundle.state == BundleState::Owned) {
        let owner = cluster.api().lookup(&probe::within(&namespace, bundle.range)).await.unwrap();
        assert_eq!(bundle.owner.as_deref(), owner.broker_id());
    }
    assert_eq!(cluster.ownership(&namespace).await, before);
    Ok(())
}

/// No report comes in between, and the unload is made on another connection.
async fn a_broker_lists_its_loaded_topics_at_once(cluster: &Cluster) -> Outcome {
    let namespace = cluster.namespace(4).await;
    let topic = cluster.topic(&namespace, "brief", 0).await;
    let presence = async || {
        let url = format!("http://{}", cluster.brokers[0]);
        let client = Client::over(Connection::new(&url, cluster.transport.clone()).unwrap());
        let surveyor =
            Surveyor::of_area(&client, &SurveyFilter::Topic(topic.clone()), &[]).await.unwrap();
        surveyor.confirm(std::slice::from_ref(&topic)).await;
        let part = surveyor.survey().parts(&topic).remove(0);
        (part.loaded, part.idle)
    };
    assert_eq!(presence().await, (true, false));
    let unload = Call::on_topic(routes::UNLOAD_TOPIC, &topic);
    cluster.client.send(&Target::Service, &unload).await.unwrap();
    assert_eq!(presence().await, (false, true));
    assert!(cluster.loaded(&namespace).await.is_empty());
    Ok(())
}

async fn a_proxy_gives_owners_but_no_figures(cluster: &Cluster) -> Outcome {
    let url = cluster
        .real
        .as_ref()
        .and_then(|real| real.proxy_url.as_ref())
        .ok_or("this cluster has no proxy")?;
    let namespace = cluster.namespace(4).await;
    let topic = cluster.topic(&namespace, "busy", 0).await;
    cluster
        .set(&topic, pulsarscope_core::policy::Level::TopicLocal, "message-ttl", json!(77))
        .await;
    // The brokers' own addresses are made to lead to a port that was just closed.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let connection = Connection::new(url, cluster.transport.clone()).unwrap();
    let client = Client::over(cluster.brokers.iter().fold(connection, |connection, id| {
        connection.with_broker_url(&format!("{id}=http://{closed}")).unwrap()
    }));

    let surveyor = Surveyor::new(&client, Scope::Namespaces(vec![namespace.clone()]));
    surveyor.read_map().await.unwrap();
    surveyor.refresh_figures(0).await;
    let survey = surveyor.into_survey();
    assert_eq!(json!(survey.ownership(true)), json!(cluster.ownership(&namespace).await));
    let gaps = pulsarscope_service::status(&survey, &SurveyFilter::Cluster, 0).gaps;
    assert!(gaps.len() == 1 && gaps[0].why.contains("Only a proxy"), "{gaps:?}");
    assert_eq!(
        client.settings(&topic, Wake::Never).await.unwrap().explain("message-ttl").unwrap().value(),
        Some(&json!(77))
    );
    Ok(())
}

async fn v1_namespaces_work(cluster: &Cluster) -> Outcome {
    if cluster.real.is_some() && cluster.version >= Version(4, 2, 0) {
        return Err("Pulsar 4.2 has no v1 namespaces");
    }
    let namespace = cluster.namespace_with("test/old", json!({})).await;
    let topic = cluster.topic(&namespace, "orders", 2).await;
    let owner = cluster.api().lookup(&topic.partition(1)).await.unwrap();
    let range = cluster.api().bundle_of(&topic.partition(1)).await.unwrap();
    assert_eq!(
        range,
        cluster.api().bundles(&namespace).await.unwrap().range_of(&topic.partition(1))
    );
    let all = cluster.client.ownership(None).await.unwrap();
    assert_eq!(
        all.iter()
            .find(|bundle| bundle.namespace == namespace && bundle.range == range)
            .unwrap()
            .owner
            .as_deref(),
        owner.broker_id()
    );
    cluster.set(&topic, pulsarscope_core::policy::Level::Namespace, "message-ttl", json!(77)).await;
    assert_eq!(cluster.explain(&topic, "message-ttl").await.value(), Some(&json!(77)));
    Ok(())
}
