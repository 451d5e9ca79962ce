//! Exports and snapshots say what they lack.

use crate::unwell::Served;
use pulsarscope_client::routes;
use pulsarscope_core::internal::http::Response;
use pulsarscope_sim::{Config, Health};
use serde_json::Value;
use std::time::Duration;

fn header<'a>(file: &'a Response, name: &str) -> &'a str {
    file.headers.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
}

fn rows(file: &Response) -> Vec<Value> {
    serde_json::from_slice(&file.body).unwrap()
}

#[tokio::test(start_paused = true)]
async fn an_export_says_that_a_broker_is_missing_from_it() {
    const EXPORT: &str = "export/subscriptions?format=json";
    let whole = Served::new(Config::demo(4, 0)).get(EXPORT).await;
    assert_eq!(
        whole.headers,
        [("content-disposition".into(), "attachment; filename=\"subscriptions.json\"".into())]
    );
    assert!(rows(&whole)[0].get("incomplete").is_none());

    let served = Served::new(Config::demo(4, 0));
    served.brokers.simulator.set_health(1, Health::Silent);
    let part = served.get(EXPORT).await;
    assert!(rows(&part).len() < rows(&whole).len());
    assert!(header(&part, "content-disposition").contains("subscriptions-incomplete.json"));
    assert!(header(&part, "pulsarscope-incomplete").contains("broker-2"));
    assert!(rows(&part)[0]["incomplete"].as_str().unwrap().contains("broker-2"));

    let csv = served.text("export/topics?format=csv").await;
    let lines: Vec<&str> = csv.lines().collect();
    assert!(
        lines[0].ends_with(",incomplete")
            && lines[1].contains("broker-2")
            && lines[2].ends_with(','),
        "{csv}"
    );
    let activity = served.get("export/activity?format=csv").await;
    assert_eq!(header(&activity, "pulsarscope-incomplete"), "");
}

#[tokio::test(start_paused = true)]
async fn an_export_of_a_ranking_says_what_its_page_says() {
    let served = Served::new(Config::demo(3, 0));
    let file = served.get("export/subscriptions?format=json&sort=backlog").await;
    assert!(
        served.text("screen/subscriptions?sort=backlog").await.contains("ranking is incomplete")
    );
    assert!(header(&file, "pulsarscope-incomplete").contains("that no broker reports"));
}

#[tokio::test(start_paused = true)]
async fn an_export_of_a_topic_s_clients_says_that_a_partition_is_missing() {
    let served = Served::new(Config::demo(3, 0));
    served.brokers.hang(|call| {
        call.route == routes::STATS && call.topic.as_ref().unwrap().partition_index() == Some(1)
    });
    let file = served.get("export/topic-traffic?format=json&topic=shop/orders/paid").await;
    assert!(header(&file, "pulsarscope-incomplete").starts_with("1 partition could not be read"));
}

#[tokio::test(start_paused = true)]
async fn an_export_names_the_brokers_of_a_partitioned_topic() {
    let file = Served::new(Config::demo(12, 0)).get("export/topics?format=json").await;
    let cells: Vec<String> =
        rows(&file).iter().map(|row| row["brokers"].as_str().unwrap().to_owned()).collect();
    assert!(cells.iter().any(|cell| cell.contains(", ")));
    for name in cells.iter().flat_map(|cell| cell.split(", ")).filter(|name| !name.is_empty()) {
        assert!(name.starts_with("broker-"), "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_says_that_a_broker_is_missing_from_it() {
    let whole = Served::new(Config::demo(4, 0)).get("snapshot").await;
    assert_eq!((whole.status, header(&whole, "pulsarscope-incomplete")), (200, ""));
    for health in [Health::Silent, Health::Gone] {
        let served = Served::new(Config::demo(4, 0));
        served.watch(3).await;
        served.brokers.simulator.set_health(1, health);
        served.watch(6).await;
        let file = served.get("snapshot?f.inspect=0").await;
        assert!(
            header(&file, "content-disposition").contains("-incomplete.pulsarscope"),
            "{health:?}"
        );
        assert!(header(&file, "pulsarscope-incomplete").contains("broker-2"));
        let status: Value = serde_json::from_str(&served.open(&file).text("status").await).unwrap();
        assert!(status["status"]["gaps"].to_string().contains("broker-2"), "{status}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_tenant_s_snapshot_says_so_and_does_not_judge_the_cluster() {
    let live = Served::new(Config::demo(3, 0));
    let saved = live.open(&live.get("snapshot?f.tenant=iot&f.inspect=0").await);
    saved.watch(2).await;
    let map: Value = serde_json::from_str(&saved.text("map").await).unwrap();
    assert!(map["status"]["viewer"]["snapshot"].as_str().unwrap().starts_with("tenant iot, "));
    assert_eq!(map["status"]["gaps"][0]["what"], "This snapshot holds only the tenant iot.");
    assert_eq!(
        (&map["data"]["balance"], &map["status"]["figuresAgeMs"]),
        (&Value::Null, &Value::Null)
    );
    let overview = saved.text("screen/overview").await;
    assert!(overview.contains("of iot only") && !overview.contains("uneven"), "{overview}");
    assert!(!overview.contains("by figures up to"), "{overview}");
}

#[tokio::test(start_paused = true)]
async fn a_named_topic_has_its_clients_and_its_schema_in_a_snapshot() {
    let live = Served::new(Config::demo(3, 0));
    live.brokers.hang(|call| [routes::SCHEMAS, routes::SCHEMA_VERSION].contains(&call.route));
    let saved = live.open(&live.get("snapshot?f.inspect=0&f.topics=shop/orders/paid").await);
    for (tab, shown) in [("traffic", "Connected since"), ("storage", "Ledgers"), ("schema", "AVRO")]
    {
        let screen = saved.text(&format!("screen/topic-{tab}?topic=shop/orders/paid")).await;
        assert!(screen.contains(shown) && !screen.contains("not in this snapshot"), "{screen}");
    }
    assert_eq!(*live.brokers.hung.lock().unwrap(), [], "these can erase a schema's history");
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_has_every_figure_of_the_lists() {
    // At Pulsar's pace of reports, both gateways read the same ones.
    let mut config = Config::demo(3, 200);
    config.settings.retain(|(key, _)| key != "statsUpdateFrequencyInSecs");
    let live = Served::new(config);
    let lists = ["topics?limit=1000", "namespaces"];
    live.get("export/topics?format=csv").await;
    let mut before = Vec::new();
    for list in lists {
        before.push(serde_json::from_str::<Value>(&live.text(list).await).unwrap());
    }
    let subscriptions = live.text("export/subscriptions?format=csv").await;
    let saved = live.open(&live.get("snapshot?f.inspect=0").await);
    assert_eq!(saved.text("export/subscriptions?format=csv").await, subscriptions);
    for (list, before) in lists.into_iter().zip(before) {
        let after: Value = serde_json::from_str(&saved.text(list).await).unwrap();
        let loads = |answer: &Value| -> Vec<[Value; 2]> {
            let rows = answer["data"]["rows"].as_array().unwrap().iter();
            rows.map(|row| [row["name"].clone(), row["load"].clone()]).collect()
        };
        assert!(loads(&before).len() > 10);
        assert_eq!(loads(&after), loads(&before));
    }
}

#[tokio::test(start_paused = true)]
async fn the_page_shows_how_far_a_snapshot_has_come() {
    let served = Served::new(Config::demo(3, 0));
    served.watch(1).await;
    let saving = served.get("snapshot");
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(served.text("screen/snapshot").await.contains("Step 3 of 3: inspecting topics."));
    assert_eq!(saving.await.status, 200);
    assert!(!served.text("screen/snapshot").await.contains("Step "));
}

#[tokio::test(start_paused = true)]
async fn a_mistyped_topic_stops_a_snapshot_before_its_survey() {
    let served = Served::new(Config::demo(3, 0));
    served.brokers.hang(|call| call.route == routes::TOPIC_FIGURES);
    let refusal = served.get("snapshot?f.topics=shop/orders/piad").await;
    assert!(refusal.status == 404 && String::from_utf8_lossy(&refusal.body).contains("piad"));
    assert_eq!(*served.brokers.hung.lock().unwrap(), []);
}
