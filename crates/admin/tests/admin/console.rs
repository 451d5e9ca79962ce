use crate::lab::{Lab, demo, proxy, serve, watch};
use pulsarscope_client::call::Call;
use pulsarscope_client::routes::{self, PASSIVE};
use pulsarscope_client::{Target, figures, wire};
use pulsarscope_core::internal::http::{Response, split_origin};
use pulsarscope_core::internal::ownership::BundleState;
use pulsarscope_protocol::views::{ListPage, Loaded, Location, Map, NamespaceRow, TopicRow};
use pulsarscope_sim::{Caller, Config, Health};
use serde_json::json;
use std::time::Duration;

fn count(map: &Map, state: BundleState) -> usize {
    map.namespaces
        .iter()
        .flat_map(|strip| &strip.bundles)
        .filter(|bundle| bundle.state == state)
        .count()
}

#[tokio::test(start_paused = true)]
async fn watching_is_passive_and_costs_the_same_for_many_viewers_and_topics() {
    let mut costs = Vec::new();
    for (viewers, topics) in [(1, 300), (20, 300), (1, 1500)] {
        let lab = Lab::new(Config::demo(6, topics));
        let console = serve(lab.client());
        let questions = [
            "map",
            "topics?sort=backlog",
            "namespaces",
            "location?topic=shop/launch/waitlist",
            "topics?namespace=shop/launch&bundle=0x00000000_0x10000000",
        ];
        for _ in 0..3 {
            for question in questions.iter().cycle().take(viewers * questions.len()) {
                console.answer(question).await.unwrap();
            }
            tokio::time::sleep(Duration::from_millis(2100)).await;
        }
        let requests = lab.take_requests();
        assert!(requests.iter().all(|request| {
            Call::parse(request.method, split_origin(&request.url).unwrap().1).unwrap().effects()
                == PASSIVE
        }));
        costs.push(requests.len());

        tokio::time::sleep(Duration::from_secs(10)).await;
        lab.take_requests();
        tokio::time::sleep(Duration::from_secs(600)).await;
        assert_eq!(lab.take_requests().len(), 0, "nobody is watching");
    }
    // Four rounds of 4 for each broker plus 3, one of 3 for each namespace and 1 for each tenant,
    // one count for each partitioned topic, and two questions about each bundle and then 50 a second.
    let allowed = 4 * (4 * 6 + 3) + 3 * 14 + 5 + 30 + 2 * 150 + 50 * 7;
    assert!(costs[0] == costs[1] && costs.iter().all(|cost| *cost <= allowed), "{costs:?}");
}

#[tokio::test(start_paused = true)]
async fn the_map_outlives_the_broker_at_the_service_url() {
    let lab = Lab::new(demo());
    let console = serve(lab.client());
    let before = watch::<Map>(&console, "map").await;
    assert_eq!(
        (
            before.status.brokers_answered,
            count(&before.data, BundleState::Unknown),
            count(&before.data, BundleState::Unloading)
        ),
        (6, 0, 1)
    );

    lab.simulator.set_health(0, Health::Silent);
    let during = watch::<Map>(&console, "map").await;
    assert_eq!((during.status.brokers_answered, during.status.failure), (5, None));
    assert!(during.status.gaps[0].what.starts_with("broker-1 did not answer"));
    assert_eq!(
        count(&during.data, BundleState::Unknown),
        before.data.brokers[0].bundles + count(&before.data, BundleState::Unowned)
    );

    lab.simulator.set_health(0, Health::Gone);
    let after = watch::<Map>(&console, "map").await;
    assert_eq!((after.status.brokers, count(&after.data, BundleState::Unknown)), (5, 0));
    assert!(after.status.gaps[0].what.contains("left the cluster"));
    assert_eq!(after.data.brokers[0].name, before.data.brokers[1].name, "colours and numbers stay");
}

#[tokio::test(start_paused = true)]
async fn with_the_whole_cluster_down_the_last_map_stays_and_ages() {
    let lab = Lab::new(demo());
    let console = serve(lab.client());
    let before = watch::<Map>(&console, "map").await;
    (0..6).for_each(|broker| lab.simulator.set_health(broker, Health::Silent));
    tokio::time::sleep(Duration::from_secs(60)).await;
    let during = watch::<Map>(&console, "map").await;
    assert!(during.status.failure.is_some() && during.status.age_ms.unwrap() > 60_000);
    assert_eq!(count(&during.data, BundleState::Owned), count(&before.data, BundleState::Owned));
    (0..6).for_each(|broker| lab.simulator.set_health(broker, Health::Up));
    let after = watch::<Map>(&console, "map").await.status;
    assert_eq!((after.failure, after.gaps), (None, Vec::new()));
}

#[tokio::test(start_paused = true)]
async fn through_a_proxy_owners_are_known_and_traffic_is_not() {
    let lab = proxy(demo());
    let console = serve(lab.client_at("http://proxy:8080"));
    let answer = watch::<Map>(&console, "map").await;
    assert_eq!((answer.status.brokers_answered, count(&answer.data, BundleState::Unknown)), (6, 0));
    assert!(answer.data.brokers.iter().all(|broker| broker.load.is_none()));
    assert!(answer.status.gaps[0].why.starts_with("Only a proxy"));
    assert_eq!(
        watch::<ListPage<TopicRow>>(&console, "topics?q=orders/paid").await.data.rows[0].loaded,
        Loaded::Unknown
    );
}

#[tokio::test(start_paused = true)]
async fn a_tenant_admin_names_the_tenant_and_sees_its_bundles() {
    let lab = Lab::new(Config::empty(3));
    let client = lab.client();
    let tenant =
        Call::new(routes::CREATE_TENANT).argument("mine").json(&json!({"adminRoles": ["me"]}));
    for call in [tenant, Call::on_namespace(routes::CREATE_NAMESPACE, &"mine/n".parse().unwrap())] {
        client.send(&Target::Service, &call).await.unwrap();
    }
    *lab.caller.lock().unwrap() = Caller::Role("me".to_owned());
    let console = serve(lab.client());
    let status = watch::<Map>(&console, "map").await.status;
    assert!(
        status.needs_tenant && status.failure.is_none() && status.gaps[0].why.contains("superuser")
    );
    assert!(
        console
            .answer("tenant?name=public")
            .await
            .unwrap_err()
            .to_string()
            .contains("may not list the namespaces of public")
    );
    console.answer("tenant?name=mine").await.unwrap();
    tokio::time::sleep(Duration::from_secs(40)).await;
    assert_eq!(count(&watch::<Map>(&console, "map").await.data, BundleState::Unknown), 4);
    assert_eq!(
        watch::<ListPage<NamespaceRow>>(&console, "namespaces").await.data.rows[0].owned,
        None
    );
}

/// Reported as apache/pulsar 16284.
#[tokio::test(start_paused = true)]
async fn a_topic_that_is_not_loaded_is_listed_with_unknown_figures() {
    let console = serve(Lab::new(demo()).client());
    for order in ["", "&reverse=true"] {
        let page = watch::<ListPage<TopicRow>>(
            &console,
            &format!("topics?namespace=data/exports&sort=backlog{order}"),
        )
        .await
        .data;
        let last = page.rows.last().unwrap();
        assert_eq!(
            (page.total, page.hidden, last.name.local_name(), last.loaded, last.load),
            (3, 1, "legacy-crm", Loaded::No, None)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn pages_of_a_sorted_list_join_up() {
    let console = serve(Lab::new(demo()).client());
    let all =
        watch::<ListPage<TopicRow>>(&console, "topics?sort=clients&limit=1000").await.data.rows;
    let names = |rows: &[TopicRow]| rows.iter().map(|row| row.name.clone()).collect::<Vec<_>>();
    assert!(all.is_sorted_by_key(|row| std::cmp::Reverse(row.load.map(|load| load.clients()))));
    assert_eq!(
        names(
            &watch::<ListPage<TopicRow>>(&console, "topics?sort=clients&offset=100")
                .await
                .data
                .rows
        ),
        names(&all[100..150])
    );
    let found =
        watch::<ListPage<TopicRow>>(&console, "topics?q=persistent://shop/ORDERS/paid-partition-2")
            .await
            .data
            .rows;
    assert_eq!((found.len(), found[0].partitions), (1, 4));
}

#[tokio::test(start_paused = true)]
async fn under_another_assigner_the_broker_places_topics() {
    let mut config = demo();
    config
        .settings
        .push(("topicBundleAssignmentStrategy".to_owned(), "com.example.Assigner".to_owned()));
    let lab = Lab::behind(config, |request, cluster| match request.url.ends_with("/bundle") {
        true => Some(Response::json(200, "\"0x10000000_0x20000000\"")),
        false => cluster(request),
    });
    let location =
        watch::<Location>(&serve(lab.client()), "location?topic=shop/launch/reservations")
            .await
            .data;
    assert_eq!(location.places.len(), 8);
    assert!(location.places.iter().all(|place| place.range.to_string() == "0x10000000_0x20000000" && place.hash.is_none()));
}

/// Reported as apache/pulsar 21200.
#[tokio::test(start_paused = true)]
async fn one_broken_answer_fails_one_row() {
    let lab = Lab::behind(demo(), |request, cluster| {
        match request.url.contains("/persistent/shop/carts?")
            || request.url.contains("broker-4.us-east.example:8080/admin/v2/broker-stats/topics")
        {
            true => Some(Response::json(200, "{\"a")),
            false => cluster(request),
        }
    });
    let answer = watch::<ListPage<NamespaceRow>>(&serve(lab.client()), "namespaces").await;
    let failed: Vec<_> = answer
        .data
        .rows
        .iter()
        .filter(|row| row.topics.is_none())
        .map(|row| row.name.as_str())
        .collect();
    assert_eq!(failed, ["shop/carts"]);
    assert!(
        answer.status.gaps[0].what.contains("broker-4")
            && answer.status.gaps[0].why.contains("truncated"),
        "{:?}",
        answer.status.gaps
    );
}

/// Reported as apache/pulsar 382.
#[test]
fn figures_that_are_not_numbers_are_unknown() {
    let report: wire::LoadReport = serde_json::from_str(
        r#"{"cpu":{"usage":"NaN","limit":100},"memory":{"usage":-1.0,"limit":-1.0}}"#,
    )
    .unwrap();
    assert_eq!((report.cpu.share(), report.memory.share()), (None, None));
    let topics = br#"{"a/b":{"0x00000000_0xffffffff":{"persistent":{"persistent://a/b/c":{"msgRateIn":"NaN","msgRateOut":2,
        "subscriptions":{"__compaction":{"msgBacklog":9},"s":{"msgBacklog":3,"consumers":[{},{}]}}}}}}}"#;
    let load = figures::parse(topics).unwrap()[0].1[0].1[0].1.load();
    assert_eq!(
        (load.messages_in, load.messages_out, load.backlog, load.subscriptions, load.consumers),
        (0.0, 2.0, 3, 1, 2)
    );
}
