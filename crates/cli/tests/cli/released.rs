//! What scripts rely on, held to the files in `golden/`. Those may only gain lines; write them
//! again with `UPDATE_EXPECT=1`.

use crate::binary::{Server, run};
use expect_test::expect_file;
use serde_json::Value;
use std::collections::BTreeSet;

/// What is under these keys is Pulsar's, and has Pulsar's shape.
const OPAQUE: [&str; 6] = ["value", "presumed", "before", "after", "from", "to"];

/// A command's own options, then those of its subcommands. The global ones stand once.
fn help(command: &[&str]) -> String {
    let printed = run(&[command, &["--help"]].concat()).out;
    let own = match printed.split_once("\nGlobal options:") {
        Some((own, _)) if !command.is_empty() => own,
        _ => &printed,
    };
    let listed = own.lines().skip_while(|line| *line != "Commands:").skip(1);
    let subcommands = listed
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help");
    let below: String = subcommands.map(|name| help(&[command, &[name]].concat())).collect();
    let lines: Vec<&str> = own.trim_end().lines().map(str::trim_end).collect();
    format!(
        "$ pulsarscope {}\n{}\n\n{below}",
        [command, &["--help"]].concat().join(" "),
        lines.join("\n")
    )
}

#[test]
fn every_command_keeps_its_options() {
    expect_file!["golden/help.txt"].assert_eq(&help(&[]));
}

/// The path of every leaf, as in `bundles[].owner`.
fn paths(value: &Value, at: &str) -> BTreeSet<String> {
    match value {
        Value::Object(fields) if !fields.is_empty() => fields
            .iter()
            .flat_map(|(key, inner)| {
                let inner = if OPAQUE.contains(&key.as_str()) { &Value::Null } else { inner };
                paths(inner, &format!("{at}.{key}"))
            })
            .collect(),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().flat_map(|item| paths(item, &format!("{at}[]"))).collect()
        }
        Value::Array(_) => BTreeSet::from([format!("{at}[]")]),
        _ => BTreeSet::from([at.to_owned()]),
    }
}

fn section(title: &str, json: &str) -> String {
    let value = serde_json::from_str(json).map_err(|error| format!("{title}: {error}")).unwrap();
    let all = paths(&value, "  $");
    // Whether one item of a list has null for an object can depend on the time.
    let is_leaf = |path: &&String| !all.iter().any(|other| other.starts_with(&format!("{path}.")));
    let lines: String = all.iter().filter(is_leaf).map(|path| format!("{path}\n")).collect();
    format!("{title}\n{lines}")
}

const BUNDLE: &str = "shop/orders --bundle 0x00000000_0x10000000";

#[test]
fn every_command_keeps_its_json_keys_and_exit_status() {
    let brokers = Server::simulate("stock");
    let folder = tempfile::tempdir().unwrap();
    let snapshot = folder.path().join("saved.pulsarscope");
    let lines = [
        "ownership",
        "doctor",
        "check",
        "explain shop/payments/captured --compare-applied",
        "explain shop/launch/waitlist",
        "namespaces explain shop/orders",
        "topics bundle-range my-topic",
        "topics bundle-range shop/orders/paid",
        "snapshot FILE --tenant iot --inspect 0",
        "token create ci --role viewer",
        "failover shop/payments",
        "failover shop/payments --fix --dry-run",
        "failover shop/payments --fix --yes",
        "reconcile shop/search --replicate-subscription-state true --dry-run",
        "reconcile shop/search --replicate-subscription-state true",
        "policy set message-ttl 1h --namespace shop/carts --dry-run",
        "policy set message-ttl 1h --namespace shop/carts --yes",
        "policy unset message-ttl --namespace shop/carts --yes",
        "namespaces set-replicate-subscription-state shop/orders --enable",
        "namespaces get-replicate-subscription-state shop/orders",
        "namespaces remove-replicate-subscription-state shop/orders",
        "topicPolicies set-replicate-subscription-state shop/orders/paid --enable",
        "topicPolicies get-replicate-subscription-state shop/orders/paid",
        "topicPolicies remove-replicate-subscription-state shop/orders/paid",
        "topics set-replicated-subscription-status shop/orders/paid -s analytics --disable",
        "topics get-replicated-subscription-status shop/orders/paid -s analytics",
        "topics unload shop/orders/paid -s fulfilment --fallback rewind --dry-run",
        "topics unload shop/orders/paid -s fulfilment --fallback rewind --yes",
        "namespaces lookup shop/launch --dry-run",
        "namespaces lookup-bundle shop/launch --bundle 0x00000000_0x10000000",
        "namespaces lookup shop/launch",
        "namespaces unload BUNDLE --dry-run",
        // After the unload, the bundle has figures only from the next report on.
        "namespaces split-bundle BUNDLE --dry-run",
        "namespaces unload BUNDLE --yes",
        "namespaces split-bundle BUNDLE --yes",
        "brokers rebalance --by count --pace 0 --dry-run",
        "brokers rebalance --by count --pace 0 --yes",
        "brokers drain BROKER --pace 0 --dry-run",
        "brokers drain BROKER --pace 0 --yes",
        "functions list",
        "sinks list",
        "sources status iot/telemetry/from-devices",
    ];
    let sections = lines.map(|line| {
        let filled = line
            .replace("BUNDLE", BUNDLE)
            .replace("BROKER", brokers.url.trim_start_matches("http://"))
            .replace("FILE", snapshot.to_str().unwrap());
        let ran = brokers.run(&format!("--output json {filled}"));
        assert!(!ran.out.is_empty(), "{line}: {}", ran.err);
        section(&format!("{line}: exit {}", ran.status), &ran.out)
    });
    expect_file!["golden/json-keys.txt"].assert_eq(&sections.concat());
}

#[tokio::test]
async fn every_export_keeps_its_url_and_keys() {
    let demo = Server::start(&["demo", "--no-open"]);
    let mut text = String::new();
    for export in [
        "activity?",
        "broker?broker=broker-2.us-east.example:8080&",
        "brokers?",
        "brokers?tab=bookies&",
        "brokers?tab=isolation&",
        "brokers?tab=settings&",
        "namespace-access?namespace=shop/orders&",
        "namespaces?",
        "ownership-table?",
        "subscriptions?",
        "tenant?tenant=shop&",
        "tenants?",
        "topic-access?topic=shop/orders/paid&",
        "topic-messages?topic=shop/orders/paid&",
        "topic-partitions?topic=shop/orders/paid&",
        "topic-storage?topic=shop/orders/paid&",
        "topic-subscriptions?topic=shop/orders/paid&",
        "topic-traffic?topic=shop/orders/paid&",
        "topics?",
    ] {
        let path = format!("/api/v1/export/{export}format=csv");
        let csv = demo.get(&path).await;
        let keys = csv.trim_start_matches('\u{feff}').lines().next().unwrap().split(',');
        // That one comes and goes with what the brokers have reported.
        let keys = keys.filter(|key| *key != "incomplete").map(|key| format!("  {key}\n"));
        text += &format!("{path}\n{}", keys.collect::<String>());
    }
    expect_file!["golden/export-keys.txt"].assert_eq(&text);
}

#[tokio::test]
async fn the_gateway_keeps_its_documented_replies_and_metric_names() {
    let demo = Server::start(&["demo", "--no-open"]);
    let ttl = "/admin/v2/namespaces/shop/carts/messageTTL";
    assert_eq!(demo.send("DELETE", ttl, None).await.0, 204);
    let mut text = String::new();
    for path in ["/api/v1/session", "/api/v1/audit"] {
        text += &section(path, &demo.get(path).await);
    }
    let (status, refusal) = demo.send("GET", "/admin/v2/no-such-route", None).await;
    text += &section(&format!("an unknown route: {status}"), &refusal);
    text += "/metrics\n";
    for line in demo.get("/metrics").await.lines() {
        text.extend(line.strip_prefix("# TYPE ").map(|family| format!("  {family}\n")));
    }
    expect_file!["golden/gateway.txt"].assert_eq(&text);

    let broker = "/clusters/default/brokers/broker-2.us-east.example:8080";
    for prefix in ["", "/clusters/default", broker] {
        assert!(demo.get(&format!("{prefix}/admin/v2/tenants")).await.contains("\"shop\""));
    }
    demo.get("/healthz").await;
}

/// The first release wrote the file, of its simulator's tenant `shop`.
#[tokio::test]
async fn a_snapshot_of_version_1_opens_whole() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/golden/snapshot-1.pulsarscope");
    let saved = Server::start(&["serve", "--snapshot", file]);
    for (list, rows) in [("ownership-table", 62), ("topics", 19), ("subscriptions", 33)] {
        let csv = saved.get(&format!("/api/v1/export/{list}?format=csv")).await;
        assert_eq!(csv.lines().count(), rows + 1, "{csv}");
    }
    for (path, words) in [
        ("/api/v1/export/topics?format=csv&q=abandoned", ",324702,180.39,90012,291618000,6"),
        ("/api/v1/screen/subscription?topic=shop/orders/paid&subscription=analytics", "stalled"),
        ("/admin/v2/namespaces/shop/orders", r#""retentionSizeInMB":51200"#),
    ] {
        let answer = saved.get(path).await;
        assert!(answer.contains(words), "{path}: {answer}");
    }
}
