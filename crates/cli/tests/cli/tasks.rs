//! Tasks and lists on the command line.

use crate::binary::{Server, file};
use serde_json::{Value, json};

fn results(printed: &str) -> Vec<String> {
    let printed: Value = serde_json::from_str(printed).unwrap();
    let steps = printed["steps"].as_array().unwrap().iter();
    steps.map(|step| step["result"].as_str().unwrap().to_owned()).collect()
}

/// As Pulsar leaves a topic whose last partition it has found inactive.
async fn create_thin(brokers: &Server) {
    brokers.json("topics create-partitioned-topic public/default/thin -p 4");
    let last = "/admin/v2/persistent/public/default/thin-partition-3";
    assert_eq!(brokers.send("DELETE", last, None).await.0, 204);
}

#[tokio::test]
async fn every_task_changes_nothing_in_a_dry_run_and_is_then_verified() {
    let (brokers, schema) = (Server::simulate("stock"), file(br#"{"type": "STRING"}"#));
    let upload = format!("schemas upload t/n/plain -f {}", schema.path().display());
    let of = "shop/orders/paid -s late";
    create_thin(&brokers).await;
    for line in [
        "tenants create t -r a,b",
        "tenants update t --admin-roles c",
        "namespaces create t/n -b 2",
        "namespaces set-property t/n -k team -v a",
        "namespaces set-properties t/n -p one=1,two=2",
        "namespaces remove-property t/n -k team",
        "namespaces grant-permission t/n --role a --actions produce,consume",
        "namespaces revoke-permission t/n --role a",
        "topics create t/n/plain",
        "topics create-partitioned-topic t/n/wide -p 2",
        "topics update-partitioned-topic t/n/wide -p 3",
        "topics create-missed-partitions thin",
        "topics set-property t/n/plain -k team -v a",
        "topics remove-property t/n/plain -k team",
        "topics grant-permission t/n/plain --role a --actions consume",
        "topics revoke-permission t/n/plain --role a",
        "topics load shop/launch/stock-alerts",
        "topics unload shop/orders/shipped",
        "topics compact shop/orders/paid",
        "topics offload data/audit/access-log-partition-0",
        &upload,
        "schemas delete t/n/plain",
        &format!("topics create-subscription {of} -m earliest"),
        "topics skip shop/orders/paid-partition-0 -s late -n 2",
        &format!("topics expire-messages {of} -t 60"),
        &format!("topics reset-cursor {of} -t 10m"),
        &format!("topics clear-backlog {of}"),
        &format!("topics unsubscribe {of}"),
        "brokers update-dynamic-config --key dispatcherMaxReadBatchSize --value 99",
        "brokers delete-dynamic-config --key dispatcherMaxReadBatchSize",
        "ns-isolation-policy set us-east own --namespaces t/.* --primary none.*",
        "ns-isolation-policy delete us-east own",
        "topics delete t/n/plain",
        "topics delete-partitioned-topic t/n/wide",
        "namespaces delete t/n",
        "tenants delete t",
    ] {
        // A dry run that had changed anything would leave the real one "unchanged".
        for (option, wanted) in [("--dry-run", "skipped"), ("--yes", "verified")] {
            let ran = brokers.run(&format!("{line} {option} --output json"));
            assert_eq!(ran.status, 0, "{line} {option}: {}", ran.err);
            let results = results(&ran.out);
            assert!(!results.is_empty(), "{line} {option}: {}", ran.out);
            assert!(results.iter().all(|own| own == wanted), "{line} {option}: {}", ran.out);
        }
    }
}

#[test]
fn without_a_terminal_a_loss_needs_yes_and_a_failure_exits_1() {
    let brokers = Server::simulate("stock");
    let delete = "topics unsubscribe shop/orders/paid -s fulfilment --output json";
    let asked = brokers.run(delete);
    assert!(asked.status != 0 && asked.err.contains("--yes") && asked.out.is_empty());
    assert!(asked.err.contains("THIS CANNOT BE UNDONE"), "{}", asked.err);
    // It has consumers, so Pulsar refuses.
    let refused = brokers.run(&format!("{delete} --yes"));
    assert!(refused.status == 1 && results(&refused.out).iter().all(|own| own == "failed"));
    let schema = file(br#"{"type": "avro", "schema": "{}"}"#);
    let upload = format!("schemas upload shop/orders/paid -f {}", schema.path().display());
    for (line, status, words) in [
        (upload.as_str(), 2, "`avro` is no schema type"),
        ("topics clear-backlog shop/orders/paid -s nobody --yes", 1, "nobody"),
        ("topics compact shop/orders/none", 1, "shop/orders/none"),
        ("topics reset-cursor shop/orders/paid -s fulfilment -t soon", 2, "soon"),
        ("topics update-partitioned-topic shop/orders/paid -p 1", 2, "from 5 to"),
        ("topics list --sort size", 2, "only by name"),
    ] {
        let ran = brokers.run(line);
        assert!(ran.status == status && ran.err.contains(words), "{line}: {}", ran.err);
    }
}

#[tokio::test]
async fn lists_are_filtered_sorted_and_say_when_they_are_cut() {
    let brokers = Server::simulate("stock");
    create_thin(&brokers).await;
    let thin = brokers.json("topics list public/default --filter thin");
    let row = &thin["topics"][0];
    assert_eq!(
        json!([row["topic"], row["partitions"], row["missing_partitions"], thin["complete"]]),
        json!(["persistent://public/default/thin", 4, [3], true])
    );
    for (what, key) in [
        ("topics", "backlog"),
        ("subscriptions", "backlog"),
        ("namespaces", "topics"),
        ("tenants", "topics"),
        ("brokers", "bundles"),
    ] {
        let list = brokers.json(&format!("{what} list --sort {key} --limit 3"));
        let rows = list[what].as_array().unwrap().iter();
        let figures: Vec<f64> = rows.map(|row| row[key].as_f64().unwrap()).collect();
        assert!(figures.len() == 3 && figures.is_sorted_by(|a, b| a >= b), "{list}");
        assert!(list["complete"] == false && list["total"].as_u64() > Some(3), "{list}");
    }
}

#[test]
fn strict_failover_fails_for_a_topic_that_it_did_not_check() {
    let brokers = Server::simulate("stock");
    let statuses =
        ["", " --strict"].map(|more| brokers.run(&format!("failover shop/launch{more}")));
    assert_eq!(statuses.map(|ran| ran.status), [0, 1]);
}

#[tokio::test]
async fn a_form_s_command_does_what_its_button_would() {
    let demo = Server::start(&["demo", "--no-open"]);
    let subscription = "topic=shop/orders/paid&subscription=it%27s%20%24HOME";
    for view in [
        "task=create-tenant&f.name=t&f.roles=a,%20b",
        "task=create-namespace&tenant=t&f.name=n",
        "task=set-property&namespace=t/n&f.key=a%20b&f.value=-%24x%20%27y%27",
        "task=create-topic&namespace=t/n&f.name=a%3Bb&f.partitions=2",
        &format!("task=create-subscription&{subscription}&f.start=earliest"),
        &format!("task=skip&{subscription}&f.partition=0&f.count=2"),
        &format!("task=reset&{subscription}&f.to=5m%20ago"),
        &format!("task=expire&{subscription}&f.age=1m"),
        &format!("task=delete-subscription&{subscription}"),
    ] {
        let form = demo.get(&format!("/api/v1/screen/task?{view}")).await;
        let (_, line) = form.split_once(r#""line":"#).unwrap_or_else(|| unreachable!("{form}"));
        let line: String =
            serde_json::Deserializer::from_str(line).into_iter().next().unwrap().unwrap();
        let ran = demo.run_pasted(&line, &["--yes", "--output", "json"]);
        assert_eq!(ran.status, 0, "{line}: {}", ran.err);
        assert!(results(&ran.out).contains(&"verified".to_owned()), "{line}: {}", ran.out);
    }
}
