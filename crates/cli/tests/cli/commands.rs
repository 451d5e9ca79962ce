//! Each command, against `pulsarscope simulate` and against files.

use crate::binary::{Server, file, run};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

#[test]
fn ownership_lists_bundles_and_flags_the_empty_broker() {
    let brokers = Server::simulate("stock");
    let first = &brokers.json("ownership shop/launch")["bundles"][0];
    assert_eq!(
        *first,
        json!({"namespace": "shop/launch", "range": "0x00000000_0x10000000", "owner": null, "state": "unowned"})
    );
    let table = brokers.run("ownership").out;
    assert!(
        table.contains("owns nothing")
            && table.contains("unloading")
            && !table.contains("pulsar/system"),
        "{table}"
    );
    assert!(brokers.run("ownership --system").out.contains("pulsar/system"));
}

#[test]
fn bundle_range_prints_one_range_or_one_for_each_partition() {
    let brokers = Server::simulate("stock");
    assert_eq!(brokers.run("topics bundle-range my-topic").out, "0x00000000_0x40000000\n");
    assert_eq!(
        brokers.json("topics bundle-range shop/orders/paid")["partitions"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    let missing = brokers.run("topics bundle-range test-get-topic-bundle-range");
    assert!(missing.out == "0xc0000000_0xffffffff\n" && missing.err.contains("does not exist"));
}

#[test]
fn explain_gives_value_source_and_sentence() {
    let brokers = Server::simulate("stock");
    let all = brokers.json("explain shop/orders/created-partition-3");
    assert_eq!(
        (&all["topic"], all["policies"].as_array().unwrap().len()),
        (&json!("persistent://shop/orders/created"), 46)
    );
    let ttl = &brokers
        .json("explain shop/payments/captured --policy message-ttl --compare-applied")["policies"]
        [0];
    assert_eq!(
        [&ttl["key"], &ttl["value"], &ttl["source"]],
        [&json!("message-ttl"), &json!(600), &json!("topic-global")]
    );
    assert_eq!(
        ttl["explanation"],
        "Unacknowledged messages expire after 10 minutes, as set on the topic for all clusters."
    );
    assert_eq!(
        (&ttl["applied"]["value"], &ttl["applied"]["verdict"]),
        (&json!(0), &json!("known-difference"))
    );
    assert!(
        brokers
            .run("namespaces explain shop/orders --markdown")
            .out
            .contains("| Retention | 7 days or 50 GiB | Namespace |")
    );
    assert!(
        !brokers.json("explain data/audit/access-log").to_string().contains("simulated-secret")
    );
}

#[test]
fn explain_assigns_a_bundle_only_with_wake() {
    let brokers = Server::simulate("stock");
    assert!(brokers.run("explain shop/launch/waitlist").err.contains("add --wake"));
    assert_eq!(
        brokers.json("explain shop/launch/waitlist --wake --dry-run")["policies"][0]["source"],
        "unknown"
    );
    assert!(brokers.states("shop/launch").iter().all(|state| state == "unowned"));
    assert_eq!(
        brokers.json("explain shop/launch/waitlist --wake")["policies"][0]["source"],
        "broker"
    );
}

#[test]
fn explain_works_from_files_alone() {
    let (conf, policies) = (
        file(b"\xef\xbb\xbfmaxConsumersPerTopic = 40\r\n"),
        file(br#"{"message_ttl_in_seconds": 60}"#),
    );
    let (conf, policies) = (conf.path().to_str().unwrap(), policies.path().to_str().unwrap());
    let ran = run(&["explain", "t", "--broker-conf", conf, "--namespace-policies", policies]);
    let rows: Vec<String> =
        ran.out.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert!(
        rows.contains(&"max-consumers broker 40".to_owned())
            && ran.out.contains("1 minute (namespace)"),
        "{}",
        ran.out
    );
    assert!(ran.err.contains("taken to set no policy of its own"));
    let swapped = run(&["explain", "t", "--namespace-policies", conf]);
    assert!(
        swapped.status == 1 && swapped.err.contains(&format!("{conf}: line 1: not valid JSON")),
        "{}",
        swapped.err
    );
}

#[test]
fn wrong_usage_is_2_and_failure_is_1() {
    let brokers = Server::simulate("stock");
    let token = file(b"two words");
    for (line, status, cause) in [
        ("explain shop/orders", 2, "is not a topic name"),
        ("explain t --policy ttl", 2, "did you mean message-ttl"),
        ("ownership shop", 2, "tenant/namespace"),
        ("ownership --token-file /no/such/file", 2, "cannot use the token file"),
        (&format!("ownership --token-file {}", token.path().display()), 2, "one token"),
        ("serve --listen 0.0.0.0:0", 2, "--allow-anonymous"),
        ("ownership shop/missing", 1, "Namespace does not exist"),
        ("explain shop/orders/missing", 1, "not found"),
    ] {
        let ran = brokers.run(line);
        assert!(
            ran.status == status && ran.err.contains(cause) && ran.out.is_empty(),
            "{line}: {} {}",
            ran.status,
            ran.err
        );
    }
    assert!(run(&["ownership"]).err.contains("needs --admin-url"));
}

#[test]
fn a_preload_prints_the_mapping_and_a_dry_run_changes_nothing() {
    for dialect in ["stock", "proposals"] {
        let brokers = Server::simulate(dialect);
        let planned = brokers.json("namespaces lookup shop/launch --dry-run");
        assert_eq!(brokers.states("shop/launch"), vec![json!("unowned"); 16]);
        let done = brokers.json("namespaces lookup shop/launch --load-topics");
        assert_eq!(done["bundles"], planned["bundles"]);
        assert_eq!(done["bundles"], brokers.json("ownership shop/launch")["bundles"]);
        let lookup =
            brokers.json("namespaces lookup-bundle shop/launch --bundle 0x00000000_0x10000000");
        assert_eq!(
            lookup["httpUrl"],
            format!("http://{}", done["bundles"][0]["owner"].as_str().unwrap())
        );
    }
}

#[test]
fn a_disruptive_command_needs_yes_and_wrong_names_are_refused() {
    let brokers = Server::simulate("stock");
    let id = brokers.url.trim_start_matches("http://");
    let before = brokers.json("ownership shop/orders");
    let bundle = "shop/orders --bundle 0x00000000_0x10000000";
    for (line, status, message) in [
        (format!("brokers drain {id}"), 2, "add --yes"),
        (format!("namespaces unload {bundle}"), 2, "add --yes"),
        (
            format!("namespaces unload {bundle} --destination-broker nobody:1 --yes"),
            1,
            "not a broker",
        ),
        (
            "namespaces unload shop/orders --bundle 0x00000000_0x20000000 --yes".to_owned(),
            1,
            "has no bundle",
        ),
        (
            format!("namespaces split-bundle {bundle} --split-boundaries 0x20000000 --yes"),
            2,
            "is not inside",
        ),
        (
            format!("namespaces split-bundle {bundle} --split-algorithm-name halve --yes"),
            2,
            "range_equally_divide",
        ),
        (
            format!(
                "namespaces split-bundle {bundle} --split-algorithm-name flow_or_qps_equally_divide --yes"
            ),
            1,
            "would leave this bundle whole",
        ),
        (
            "namespaces lookup shop/orders --authoritative --strategy spread".to_owned(),
            2,
            "cannot go with",
        ),
    ] {
        let ran = brokers.run(&line);
        assert!(
            ran.status == status && ran.err.contains(message),
            "{line}: {} {}",
            ran.status,
            ran.err
        );
    }
    assert_eq!(brokers.json("ownership shop/orders"), before);
    let drained = brokers.run(&format!("brokers drain {id} --pace 0 --yes"));
    assert!(
        drained.status == 0 && drained.err.contains("safe to restart") && !drained.out.contains(id),
        "{}",
        drained.err
    );
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_reports_what_is_left_and_fails() {
    let brokers = Server::simulate("stock");
    let mut child = Command::new(env!("CARGO_BIN_EXE_pulsarscope"))
        .args([
            "brokers",
            "rebalance",
            "--by",
            "count",
            "--pace",
            "600",
            "--yes",
            "--admin-url",
            &brokers.url,
        ])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.starts_with("[1/")).unwrap();
    Command::new("sh").args(["-c", "kill -INT \"$0\"", &child.id().to_string()]).status().unwrap();
    assert!(lines.last().unwrap().starts_with("error: Partly done"));
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn policy_set_shows_its_impact_and_needs_consent_to_delete() {
    let brokers = Server::simulate("stock");
    let ttl = || {
        brokers.json("explain shop/carts/item-added --policy message-ttl")["policies"][0]["value"]
            .clone()
    };
    let shorten = "policy set message-ttl 1h --namespace shop/carts";
    let dry = brokers.run(&format!("{shorten} --dry-run")).out;
    assert!(
        dry.contains("shielded")
            && dry.contains("DATA AT STAKE")
            && dry.contains("set-message-ttl shop/carts --messageTTL 3600"),
        "{dry}"
    );
    assert_eq!((brokers.run(shorten).status, ttl()), (2, json!(86_400)));
    let undo = brokers.json(&format!("{shorten} --yes"))["undo"].clone();
    assert_eq!(ttl(), 3600);
    assert_eq!(
        (brokers.run(undo.as_str().unwrap().strip_prefix("pulsarscope ").unwrap()).status, ttl()),
        (0, json!(86_400))
    );
    assert_eq!(
        (brokers.run("policy unset message-ttl --namespace shop/carts --yes").status, ttl()),
        (0, json!(7200))
    );
}

#[test]
fn a_quota_and_retention_are_changed_and_undone_as_one() {
    let brokers = Server::simulate("stock");
    let topic = "data/exports/daily-orders";
    let ran = brokers.run(&format!(
        "policy set backlog-quota-size 2GiB --topic {topic} --also retention.size=4GiB"
    ));
    assert!(ran.status == 0 && ran.err.contains("1. Set “Retention”"), "{}", ran.err);
    assert!(ran.out.contains("Retention went from “not set” to “7 days or 4 GiB”"), "{}", ran.out);
    assert!(ran.err.contains("--also retention=null"), "{}", ran.err);
    let ran = brokers.run(&format!(
        "policy set backlog-quota-size 512MiB --topic {topic} --also retention=null --yes"
    ));
    assert!(ran.status == 0 && ran.out.contains("to “not set”"), "{}{}", ran.out, ran.err);
}

#[test]
fn a_policy_that_cannot_be_sent_is_wrong_usage() {
    let brokers = Server::simulate("stock");
    for (line, cause) in [
        ("set retention time=7 --namespace shop/carts", "needs a unit"),
        ("set retention --namespace shop/carts", "size= a size"),
        ("set retention 7d 50GiB --namespace shop/carts", "each field takes one value"),
        ("set retention days=7 --namespace shop/carts", "no field `days`"),
        ("set retention 7d --broker", "not dynamic"),
        ("set max-message-size 1MiB --namespace shop/carts", "a namespace cannot set"),
        (
            "set backlog-quota-size 2GiB --topic data/exports/daily-orders",
            "add --also 'retention.size=4 GiB'",
        ),
        ("unset schema-validation-enforced --topic shop/orders/paid", "no way to remove"),
    ] {
        let ran = brokers.run(&format!("policy {line}"));
        assert!(ran.status == 2 && ran.err.contains(cause), "{line}: {}", ran.err);
    }
}

#[test]
fn the_replication_policy_has_the_proposals_commands_in_both_dialects() {
    for dialect in ["stock", "proposals"] {
        let brokers = Server::simulate(dialect);
        let on_topic = |verb: &str, flags: &str| {
            brokers.run(
                format!(
                    "topicPolicies {verb}-replicate-subscription-state shop/orders/paid {flags}"
                )
                .trim(),
            )
        };
        let on_namespace = |verb: &str, flags: &str| {
            brokers.run(
                format!("namespaces {verb}-replicate-subscription-state shop/orders {flags}")
                    .trim(),
            )
        };
        assert_eq!(
            [on_namespace("set", "").status, on_namespace("set", "--enable --disable").status],
            [2, 2]
        );
        assert_eq!(
            [on_namespace("get", "").out, on_topic("get", "--applied").out],
            ["null\n", "null\n"]
        );
        assert_eq!(brokers.run("failover shop/orders").status, 1);
        assert_eq!(on_namespace("set", "--enable").status, 0);
        assert_eq!(brokers.run("failover shop/orders").status, 0);
        assert_eq!(
            [
                on_namespace("get", "").out,
                on_topic("get", "").out,
                on_topic("get", "--applied").out
            ],
            ["true\n", "null\n", "true\n"]
        );
        let switch_off = || {
            brokers.run(
                "topics set-replicated-subscription-status shop/orders/paid -s analytics --disable",
            )
        };
        assert!(switch_off().err.contains("the namespace sets"));
        assert_eq!(
            (
                on_topic("set", "--enabled false").status,
                on_topic("get", "--applied").out.as_str(),
                switch_off().status
            ),
            (0, "false\n", 0)
        );
        assert_eq!(on_topic("remove", "").status, 0);
        assert_eq!(
            brokers.json("topics get-replicated-subscription-status shop/orders/paid -s analytics")
                ["replicated"],
            true
        );
    }
}

#[test]
fn failover_fixes_what_a_policy_can_and_reconcile_follows_the_broker_level() {
    let brokers = Server::simulate("stock");
    assert_eq!(brokers.run("failover shop/payments --fix").status, 2);
    let left = brokers.run("failover shop/payments --fix --yes");
    assert!(
        left.status == 1
            && left.out.contains("replicator disconnected")
            && !left.out.contains("not marked"),
        "{}",
        left.out
    );
    let marked = |flags: &str| {
        brokers.json(&format!("reconcile shop/search {flags}"))["marked"].as_array().unwrap().len()
    };
    let forced = "--replicate-subscription-state true";
    assert_eq!(
        [marked("--yes"), marked(&format!("{forced} --dry-run")), marked(forced), marked(forced)],
        [0, 6, 6, 0]
    );
}

#[test]
fn doctor_names_each_of_the_demos_troubles() {
    let brokers = Server::simulate("stock");
    let ran = brokers.run("doctor --output json");
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    let seen = |finding: &Value| {
        Some(format!(
            "{} {}",
            finding["topic"].as_str()?.rsplit('/').next()?,
            finding["code"].as_str()?
        ))
    };
    let mut found: Vec<String> =
        report["findings"].as_array().unwrap().iter().filter_map(seen).collect();
    found.sort();
    let expected = [
        "abandoned no-consumers",
        "admin-actions open-transaction",
        "admin-actions open-transaction",
        "alarms unacked-limit",
        "authorised replication-throttled",
        "cancelled key-shared-waiting",
        "chargebacks replicator-disconnected",
        "conversions stalled-dispatcher",
        "created hot-partition",
        "created-fulfilment-DLQ dead-letters-growing",
        "daily-orders no-consumers",
        "daily-orders quota-reached",
        "declined no-permits",
        "index-updates throttled",
        "install-reports redelivery-loop",
        "item-removed hot-key",
        "page-views no-permits",
        "paid stalled-partition",
        "queries producers-throttled",
        "reboot only-delayed",
        "shipped hot-partition",
        "shipped producer-limit",
        "smoke-test backlog-is-estimate",
    ];
    assert_eq!((ran.status, found), (1, expected.map(str::to_owned).to_vec()));
    assert!(["uneven-load", "retention-keeps-nothing"].iter().all(|code| ran.out.contains(code)));
    assert_eq!(
        [
            brokers.run("doctor --topic data/audit/access-log").status,
            brokers.run("doctor --topic data/audit/none").status
        ],
        [0, 1]
    );
}

#[test]
fn unload_takes_the_three_selectors_and_says_what_it_will_not_do() {
    let brokers = Server::simulate("proposals");
    let chosen = |line: &str| {
        let results = brokers.json(line)["results"].as_array().unwrap().clone();
        results
            .iter()
            .map(|result| {
                format!(
                    "{} {}",
                    result["subscription"].as_str().unwrap(),
                    result["state"].as_str().unwrap()
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(
        chosen("topics unload shop/search/queries-partition-1 -s reader-.* --dry-run"),
        ["reader-3f9c1a waiting", "reader-b72e40 waiting"]
    );
    assert_eq!(
        chosen("non-persistent unload iot/commands/live-status -s ** --yes"),
        ["audit unloaded", "dispatcher unloaded"]
    );
    let cured =
        brokers.json("persistent unload data/clicks/conversions -s acme/jobs/sessionise --yes");
    assert!(
        cured["results"].as_array().unwrap().iter().all(|result| result["cursorMoved"] == true)
            && cured["complete"] == true
    );
    for (line, status, cause) in [
        ("topics unload shop/orders/paid -s analytics", 2, "--yes"),
        ("topics unload shop/orders/paid -s nobody --yes", 1, "matches no subscription"),
        ("topics unload shop/orders/paid -s ana( --yes", 2, "valid pattern"),
        ("topics unload shop/orders/paid -s __compaction --yes", 1, "never unloaded"),
        ("topics unload shop/launch/waitlist -s ** --yes", 1, "not known to be loaded"),
        (
            "persistent unload non-persistent://iot/commands/live-status -s ** --yes",
            2,
            "not a persistent topic",
        ),
    ] {
        let ran = brokers.run(line);
        assert!(ran.status == status && ran.err.contains(cause), "{line}: {}", ran.err);
    }
    assert!(brokers.states("shop/launch").iter().all(|state| state == "unowned"));
}

#[test]
fn a_released_broker_needs_a_fallback() {
    let brokers = Server::simulate("stock");
    let unload = "topics unload shop/orders/paid -s fulfilment --yes";
    let refused = brokers.run(unload);
    assert!(
        refused.status == 1
            && refused.err.contains("--fallback rewind")
            && refused.err.contains("8 producer connections"),
        "{}",
        refused.err
    );
    for fallback in ["rewind", "topic"] {
        assert_eq!(brokers.json(&format!("{unload} --fallback {fallback}"))["fallback"], fallback);
    }
    assert_eq!(
        brokers.json("topics get-replicated-subscription-status shop/orders/paid -s fulfilment")["replicated"],
        true
    );
}

#[test]
fn a_token_can_expire_and_the_configuration_takes_its_table() {
    let create = |when| run(&["token", "create", "ci", "--expires", when]);
    let expiry = |when| {
        let config = pulsarscope_files::config::parse(create(when).out.as_bytes(), "".as_ref());
        config.unwrap().sign_in.tokens.remove(0).expires.unwrap()
    };
    assert_eq!(expiry("2999-03-31 18:00 +02:00"), "2999-03-31T16:00:00Z");
    assert_eq!(expiry("2999-03-31"), "2999-03-31T00:00:00Z");
    assert!(expiry("1h") < expiry("90d"));
    for (when, words) in [("2020-01-01", "has passed"), ("soon", "such as 90d")] {
        let ran = create(when);
        assert!(ran.status == 2 && ran.err.contains(words), "{}", ran.err);
    }
}
