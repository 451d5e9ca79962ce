//! `check`, on setups that work and on each kind of mistake.

use crate::binary::{Server, file, run};
use serde_json::Value;

/// The results of the checks of this name, in order.
fn results(report: &Value, name: &str) -> Vec<String> {
    let named = report["checks"].as_array().unwrap().iter().filter(|own| own["check"] == name);
    named.map(|own| own["result"].as_str().unwrap().to_owned()).collect()
}

fn check_file(text: &str) -> (i32, Value) {
    let config = file(text.as_bytes());
    let ran = run(&["check", "--output", "json", "--config", config.path().to_str().unwrap()]);
    (ran.status, serde_json::from_str(&ran.out).map_err(|_| ran.err).unwrap())
}

#[test]
fn a_working_setup_passes_names_what_is_missing_and_is_left_as_it_was() {
    let brokers = Server::start(&["simulate", "--dialect", "stock", "--brokers", "3", "--still"]);
    let owner = brokers.json("namespaces lookup-bundle shop/orders --bundle 0x00000000_0x10000000");
    let (before, state) = (brokers.json("ownership --system"), tempfile::tempdir().unwrap());
    let (status, report) = check_file(&format!(
        "clusters.a = {{ admin-url = {:?}, service-url = {} }}\ngateway.audit-log = {:?}\nhistory.folder = {:?}",
        brokers.url,
        owner["brokerUrl"],
        state.path().join("audit.jsonl"),
        state.path().join("history")
    ));
    assert!(status == 0 && report["ok"] == true, "{report:#}");
    assert_eq!(results(&report, "brokers"), ["ok"; 3]);
    assert_eq!(results(&report, "binary-port"), ["ok"], "{report:#}");
    for (name, result) in [("rights", "ok"), ("history", "ok"), ("extension", "limited")] {
        assert_eq!(results(&report, name), [result], "{name}");
    }
    assert_eq!(state.path().read_dir().unwrap().count(), 0);
    assert_eq!(brokers.json("ownership --system"), before);
    let table = brokers.run("check").out;
    assert!(table.contains("Missing: the bookies' states") && table.contains("--bookie-url"));
}

#[test]
fn every_address_that_is_wrong_fails_by_itself() {
    let brokers = Server::simulate("stock");
    let (url, host) = (&brokers.url, brokers.url.trim_start_matches("http://"));
    let (status, report) = check_file(&format!(
        r#"gateway.public-url = "http://localhost:8650"
        gateway.audit-log = "no-such-folder/audit.jsonl"
        groups = [{{ name = "all", role = "viewer" }}]
        oidc = {{ issuer-url = "{url}", client-id = "console" }}
        alertmanager.urls = ["{url}"]
        [clusters.a]
        admin-url = "{url},127.0.0.1:1"
        service-url = "pulsar://{host}"
        bookie-urls = ["http://127.0.0.1:1"]
        tenants = ["shop", "nobody"]
        prometheus.url = "{url}"
        [clusters.b]
        admin-url = "{url}"
        token-file = "no-such.token""#
    ));
    assert!(status == 1 && report["ok"] == false);
    for name in ["admin-url", "tenants"] {
        assert_eq!(results(&report, name), ["ok", "failed"], "{name}: {report:#}");
    }
    for name in ["audit-log", "provider", "alertmanager", "prometheus", "connection"] {
        assert_eq!(results(&report, name), ["failed"], "{name}: {report:#}");
    }
    for name in ["binary-port", "bookies"] {
        assert_eq!(results(&report, name), ["failed"], "{name}: {report:#}");
    }
}

#[test]
fn it_fails_where_serve_would_refuse_to_start() {
    let brokers = Server::simulate("stock");
    let ran = brokers.run("check --listen 0.0.0.0:8650");
    assert!(ran.status == 1 && ran.out.contains("there is no sign-in"), "{}", ran.out);
    assert_eq!(brokers.run("check --listen 0.0.0.0:8650 --allow-anonymous").status, 0);
    assert_eq!(run(&["check"]).status, 2);
}
