use crate::binary::{Server, run};
use serde_json::Value;

#[test]
fn doctor_sums_up_all_clusters_although_one_is_down() {
    let (up, down) = (Server::simulate("stock"), Server::simulate("stock").url.clone());
    let config = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("all-clusters.toml");
    let clusters =
        format!("[clusters.up]\nadmin-url = '{}'\n[clusters.down]\nadmin-url = '{down}'", up.url);
    std::fs::write(&config, clusters).unwrap();
    let config = config.to_str().unwrap();
    let ran = run(&["doctor", "--all-clusters", "--output", "json", "--config", config]);
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    let of = |name: &str| {
        report["clusters"].as_array().unwrap().iter().find(|own| own["cluster"] == name).unwrap()
    };
    assert!(ran.status == 1 && of("down")["well"] == false && of("down")["findings"][0].is_null());
    let owned =
        of("up")["findings"].as_array().unwrap().iter().find(|own| own["owner"].is_string());
    assert_eq!(owned.unwrap()["runbook"], "https://wiki.example/runbooks/orders");
}

#[cfg(unix)]
#[test]
fn a_restart_halts_when_its_command_fails_and_says_how_to_go_on() {
    let brokers = Server::start(&["simulate", "--brokers", "3", "--topics", "0"]);
    let exec = "echo restarting $BROKER_ID; exit 3";
    let words = ["brokers", "restart", "--pace", "0s", "--yes", "--exec", exec];
    let ran = run(&[&words[..], &["--admin-url", &brokers.url]].concat());
    assert_eq!(
        (ran.status, ran.err.matches("restarting 127.0.0.1:").count()),
        (1, 1),
        "{}",
        ran.err
    );
    assert!(ran.err.contains("exit status: 3") && ran.err.contains("to go on:"), "{}", ran.err);
}

#[tokio::test]
async fn a_drain_through_a_gateway_has_the_plan_of_the_app() {
    let demo = Server::start(&["demo", "--no-open", "--still"]);
    let broker = "broker-2.us-east.example:8080";
    let planned = demo.json(&format!("brokers drain {broker} --dry-run"));
    let body = demo.get(&format!("/api/v1/plan?action=drain&broker={broker}")).await;
    let shown: Value = serde_json::from_str(&body).unwrap();
    assert!(shown["summary"].is_string() && planned["summary"] == shown["summary"], "{planned}");
}
