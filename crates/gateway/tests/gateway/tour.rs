use crate::demo::Demo;
use pulsarscope_client::Wake;
use pulsarscope_client::explain::{Selection, read_topic};
use pulsarscope_core::internal::http::Method::{self, Delete, Post, Put};
use pulsarscope_core::internal::http::Query;
use pulsarscope_sim::Config;
use serde_json::Value;

enum Fix {
    Calls(&'static [(Method, &'static str, &'static str)]),
    /// Runs the plan that the stop opens.
    Plan,
    SplitAndRebalance,
    Restart,
    /// The stop asks a question, and its page has the answer.
    Answered,
    Replay,
}

const RAISE_THE_QUOTA: Fix = Fix::Calls(&[
    (
        Post,
        "v2/persistent/data/exports/daily-orders/retention",
        r#"{"retentionTimeInMinutes": 10080, "retentionSizeInMB": 4096}"#,
    ),
    (
        Post,
        "v2/persistent/data/exports/daily-orders/backlogQuota?backlogQuotaType=destination_storage",
        r#"{"limitSize": 2147483648, "limitTime": -1, "policy": "producer_request_hold"}"#,
    ),
]);

/// For each stop, how its page tells of its trouble, and what the tour says to do.
const STOPS: [(&str, Fix); 19] = [
    ("producers are held", RAISE_THE_QUOTA),
    (
        "is stalled",
        Fix::Calls(&[(
            Put,
            "pulsarscope/v1/persistent/shop/orders/paid-partition-2/subscription/analytics/unload",
            "",
        )]),
    ),
    ("the mean throughput", Fix::SplitAndRebalance),
    ("100% of the quota", RAISE_THE_QUOTA),
    (
        "retention-keeps-nothing",
        Fix::Calls(&[(
            Post,
            "v2/namespaces/shop/carts/retention",
            r#"{"retentionTimeInMinutes": 4320, "retentionSizeInMB": -1}"#,
        )]),
    ),
    ("one at a time", Fix::Plan),
    ("Spreads 16 bundles", Fix::Plan),
    (
        "older messages",
        Fix::Calls(&[(
            Post,
            "v2/persistent/shop/orders/cancelled/subscription/fulfilment/skip/1",
            "",
        )]),
    ),
    (
        "A new producer is refused",
        Fix::Calls(&[(Post, "v2/persistent/shop/orders/shipped/maxProducers", "10")]),
    ),
    ("1 match in the", Fix::Answered),
    ("created-partition-5", Fix::Replay),
    (
        "would lose their position",
        Fix::Calls(&[(Post, "v2/namespaces/shop/orders/replicateSubscriptionState", "true")]),
    ),
    (
        "held to the resource group storefront",
        Fix::Calls(&[(Put, "v2/resourcegroups/storefront", r#"{"publishRateInMsgs": 50000}"#)]),
    ),
    (
        "held to its dispatch rate",
        Fix::Calls(&[(
            Delete,
            "v2/persistent/shop/payments/authorised/replicatorDispatchRate",
            "",
        )]),
    ),
    ("each is drained", Fix::Restart),
    ("broker-3 left at 03:02", Fix::Answered),
    (
        "grants.checkout",
        Fix::Calls(&[(Post, "v2/namespaces/shop/launch/permissions/checkout", r#"["produce"]"#)]),
    ),
    (
        "The subscription newsletter-2024",
        Fix::Calls(&[(
            Delete,
            "v2/persistent/shop/carts/abandoned/subscription/newsletter-2024",
            "",
        )]),
    ),
    ("192.0.2.157:", Fix::Answered),
];

fn views(value: &Value) -> Vec<Query> {
    match value {
        Value::Object(fields) if fields.get("style").is_some_and(|style| style == "headline") => {
            vec![Query::split(fields["href"].as_str().unwrap()).1]
        }
        Value::Object(fields) => fields.values().flat_map(views).collect(),
        Value::Array(items) => items.iter().flat_map(views).collect(),
        _ => Vec::new(),
    }
}

/// What the app asks for a view, on its first, second or later visit. It resolves a topic's policies itself.
fn question(view: &Query, visit: u32) -> Option<String> {
    let text = |name| view.get(name).unwrap_or_default();
    let query = view.clone().with("memory", &format!("opened={visit}")).suffix();
    Some(match (text("page"), text("tab")) {
        ("ownership", _) => format!("picture{query}"),
        ("plan", _) => format!("plan{query}"),
        ("topic", "") => return None,
        // What the message does to its subscription is told on that one's page.
        ("topic", "messages") if text("from") == "cursor" => {
            format!("screen/subscription?topic={}&subscription={}", text("topic"), text("cursor"))
        }
        ("topic", tab) => format!("screen/topic-{tab}{query}"),
        (page, _) => format!("screen/{page}{query}"),
    })
}

/// What a viewer reads on each page after a while.
async fn shown(demo: &Demo, views: &[Query], visit: u32) -> Vec<String> {
    let questions: Vec<String> = views.iter().filter_map(|view| question(view, visit)).collect();
    let mut answers = demo.watch(&questions, 20).await.into_iter();
    let mut pages = Vec::new();
    for view in views {
        pages.push(if question(view, visit).is_some() {
            crate::lab::present(answers.next().unwrap()).to_string()
        } else {
            let topic = view.get("topic").unwrap().parse().unwrap();
            let settings = read_topic(&demo.client(), &topic, Wake::Never, &Selection::default())
                .await
                .unwrap()
                .settings;
            format!("{:?}", settings.explain("retention").unwrap().findings)
        });
    }
    pages
}

async fn run(demo: &Demo, query: &str) {
    start(demo, &demo.ask(&format!("plan{query}")).await["start"]).await;
}

async fn start(demo: &Demo, start: &Value) {
    let job = demo.send(Post, "/api/v1/jobs", &start.to_string()).await;
    let question = [format!("jobs/{}", job["id"].as_str().unwrap())];
    let mut summary = Value::Null;
    for _ in 0..150 {
        summary = demo.watch(&question, 1).await.remove(0)["summary"].take();
        if !summary["ended"].is_null() {
            break;
        }
    }
    assert_eq!(summary["ended"][0], "done", "{start}: {summary}");
}

async fn apply(demo: &Demo, view: &Query, fix: &Fix) {
    match fix {
        Fix::Calls(calls) => {
            for (method, path, body) in *calls {
                demo.send(*method, &format!("/admin/{path}"), body).await;
            }
        }
        Fix::Answered => {}
        Fix::Replay => {
            let form = demo
                .ask(&format!("screen/task?task=replay&topic={}", view.get("topic").unwrap()))
                .await;
            start(demo, &crate::lab::button(&form).unwrap()).await;
        }
        Fix::Plan => run(demo, &view.suffix()).await,
        Fix::Restart => {
            let form = demo.ask(&format!("screen/task{}&f.pace=0s", view.suffix())).await;
            start(demo, &crate::lab::button(&form).unwrap()).await;
        }
        Fix::SplitAndRebalance => {
            let balance = demo.ask("map").await["data"]["balance"]["byLoad"]["detail"].to_string();
            let range = balance.split(' ').find(|word| word.starts_with("0x")).unwrap();
            run(demo, &format!("?action=split&namespace=shop/orders&range={range}")).await;
            demo.watch(&["map".to_owned()], 4).await;
            run(demo, "?action=rebalance").await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_stop_has_a_trouble_that_its_fix_ends_and_a_reset_brings_back() {
    let demo = Demo::start(Config::demo(Config::DEMO_BROKERS, Config::DEMO_TOPICS));
    let views = views(&demo.ask("screen/tour").await);
    assert_eq!(views.len(), STOPS.len());
    let all_are_there = async |visit| {
        for (page, (trouble, _)) in shown(&demo, &views, visit).await.iter().zip(&STOPS) {
            assert!(page.contains(trouble), "on visit {visit}, no “{trouble}” in {page}");
        }
    };
    all_are_there(1).await;
    for (view, (trouble, fix)) in views.iter().zip(&STOPS) {
        apply(&demo, view, fix).await;
        let page = shown(&demo, std::slice::from_ref(view), 2).await.concat();
        let is_gone =
            !page.contains(trouble) || matches!(fix, Fix::Restart | Fix::Answered | Fix::Replay);
        assert!(is_gone, "after the fix, still “{trouble}” in {page}");
    }
    demo.send(Post, "/api/v1/screen", "do=reset").await;
    all_are_there(3).await;
}
