use crate::demo::Demo;
use pulsarscope_core::internal::http::Method::{Get, Put};
use pulsarscope_sim::Config;
use serde_json::Value;

async fn with_topics(topics: &[String]) -> Demo {
    let demo = Demo::start(Config::empty(2));
    for tenant in ["eshop", "shop"] {
        let body = r#"{"adminRoles": [], "allowedClusters": ["us-east"]}"#;
        demo.send(Put, &format!("/admin/v2/tenants/{tenant}"), body).await;
        for namespace in ["live", "live-a", "a-live", "b-live", "c-live"] {
            demo.send(Put, &format!("/admin/v2/namespaces/{tenant}/{namespace}"), "{}").await;
        }
    }
    for topic in topics {
        demo.send(Put, &format!("/admin/v2/{topic}/partitions"), "24").await;
    }
    demo.watch(&["topics".to_owned()], 8).await;
    demo
}

/// Each string that has this key.
fn all_of(value: &Value, key: &str) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| all_of(item, key)).collect(),
        Value::Object(fields) => {
            let own = fields.get(key).and_then(Value::as_str).map(str::to_owned);
            own.into_iter().chain(fields.values().flat_map(|field| all_of(field, key))).collect()
        }
        _ => Vec::new(),
    }
}

#[tokio::test(start_paused = true)]
async fn the_exact_name_comes_first_however_many_others_contain_it() {
    let mut topics: Vec<String> =
        (0..12).map(|index| format!("persistent/eshop/live/{index}-back-orders")).collect();
    topics.extend(
        ["eshop/live/orders-eu", "eshop/live/refunds", "shop/live/refunds", "shop/live/orders"]
            .into_iter()
            .chain(["shop/live/Refunds"])
            .map(|name| format!("persistent/{name}")),
    );
    let demo = with_topics(&topics).await;
    for (typed, first) in [
        ("shop/live/orders", "shop/live/orders"),
        ("orders", "shop/live/orders"),
        ("ORDERS", "shop/live/orders"),
        ("live/orders", "shop/live/orders"),
        ("shop/live/refunds", "shop/live/refunds"),
        ("shop/live/Refunds", "shop/live/Refunds"),
        ("persistent://shop/live/refunds", "shop/live/refunds"),
        ("shop/live/refunds-partition-3", "shop/live/refunds"),
        ("shop/live/orders&only=topics", "shop/live/orders"),
        ("shop/live", "shop/live"),
        ("shop", "shop"),
    ] {
        let names = all_of(&demo.ask(&format!("find?q={typed}")).await["data"], "name");
        assert_eq!(names[0], first, "{typed}: {names:?}");
        assert_eq!(names.iter().filter(|name| *name == first).count(), 1, "{typed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_filter_for_one_partition_shows_that_one_or_else_its_topic() {
    let demo = with_topics(&["persistent/shop/live/paid".to_owned()]).await;
    let rows = async |question: &str| -> Vec<String> {
        let keys = all_of(&demo.ask(&format!("screen/{question}")).await["data"], "key");
        keys.iter().map(|key| key.rsplit('/').next().unwrap().replace(" 1", "")).collect()
    };
    let tab = "topic-partitions?topic=shop/live/paid";
    assert_eq!(rows(&format!("{tab}&q=paid")).await.len(), 24);
    assert_eq!(rows(&format!("{tab}&q=paid-partition-2")).await, ["paid-partition-2"]);
    assert_eq!(rows("topics?q=paid-partition-2").await, ["paid"]);
    let location = demo.ask("location?topic=shop/live/paid-partition-2").await;
    let bundle = location["data"]["places"][0]["range"].as_str().unwrap();
    let within = format!("topics?namespace=shop/live&bundle={bundle}");
    assert!(rows(&within).await.len() > 1);
    assert_eq!(rows(&format!("{within}&q=paid-partition-2")).await, ["paid-partition-2"]);
}

#[tokio::test(start_paused = true)]
async fn an_idle_partitioned_non_persistent_topic_is_known_and_stays_idle() {
    let demo = with_topics(&["non-persistent/shop/live/ticks".to_owned()]).await;
    let tab = async |name: &str| {
        let question = format!("screen/topic-partitions?topic=non-persistent://shop/live/{name}");
        demo.ask(&question).await["data"].to_string()
    };
    assert!(tab("ticks").await.contains("It is partitioned, and no partition is loaded"));
    assert!(tab("tocks").await.contains("No such topic is known"));
    let states = demo.ask("export/ownership-table?format=json&q=shop/live").await;
    let states = all_of(&states, "state");
    assert!(!states.is_empty() && states.iter().all(|state| state == "unowned"), "{states:?}");

    demo.send(Get, "/lookup/v2/topic/non-persistent/shop/live/ticks", "").await;
    assert!(tab("ticks").await.contains("24 partitions in"));
}
