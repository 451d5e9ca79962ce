use crate::rig::{Setup, outcome};
use crate::roles::grant;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::Method;
use pulsarscope_gateway::open_audit_log;
use serde_json::{Value, json};
use std::sync::Arc;

const LIMIT: &str = "/admin/v2/namespaces/shop/search/maxConsumersPerTopic";

#[tokio::test]
async fn writes_refusals_and_readings_are_logged_without_secrets() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("audit.jsonl");
    let grants = vec![grant(Role::Admin, None, true), grant(Role::Viewer, None, false)];
    let gateway =
        Setup { grants, audit: Arc::new(open_audit_log(&path).unwrap()), ..Setup::default() }
            .start()
            .await;
    outcome(gateway.by(0, Method::Post, LIMIT).body("7")).await;
    outcome(gateway.by(1, Method::Post, LIMIT).body("8")).await;
    outcome(gateway.by(0, Method::Get, "/admin/v2/persistent/shop/orders/refunded/examinemessage"))
        .await;
    outcome(gateway.by(
        0,
        Method::Post,
        "/admin/v2/brokers/configuration/tlsKeyStorePassword/hunter2",
    ))
    .await;
    outcome(
        gateway
            .by(0, Method::Post, "/admin/v2/namespaces/data/audit/offloadPolicies")
            .body(r#"{"s3ManagedLedgerOffloadCredentialSecret":"hunter2"}"#),
    )
    .await;

    let log = std::fs::read_to_string(&path).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let summary: Vec<Value> = lines
        .iter()
        .take(6)
        .map(|line| json!([line["who"], line["event"], line["outcome"]]))
        .collect();
    let expected = json!([
        ["token:0", "write", "sending"],
        ["token:0", "write", "done"],
        ["token:1", "refusal", "refused"],
        ["token:0", "messages", "done"],
        ["token:0", "write", "sending"],
        ["token:0", "write", "failed"]
    ]);
    assert_eq!(json!(summary), expected);
    assert_eq!(
        json!([lines[1]["old"]["value"], lines[1]["value"], lines[1]["tenant"], lines[1]["v"]]),
        json!([0, 7, "shop", 1])
    );
    assert!(
        lines.len() == 8
            && !log.contains("hunter2")
            && !log.contains("simulated-secret")
            && !log.contains("pst_"),
        "{log}"
    );
}

#[tokio::test]
async fn what_cannot_be_logged_is_neither_sent_nor_shown() {
    let folder = tempfile::tempdir().unwrap();
    let gateway = Setup {
        audit: Arc::new(open_audit_log(&folder.path().join("audit.jsonl")).unwrap()),
        ..Setup::default()
    }
    .start()
    .await;
    std::fs::remove_dir_all(folder.path()).unwrap();
    let (status, body) = outcome(gateway.request(Method::Post, LIMIT).body("7")).await;
    assert!(status == 502 && body.contains("nothing was sent"), "{body}");
    assert!(gateway.take_calls().iter().all(|call| !call.effects().writes));
    assert_eq!(
        gateway
            .send(Method::Get, "/admin/v2/persistent/shop/orders/refunded/examinemessage")
            .await
            .0,
        502
    );
    assert!(
        gateway
            .send(Method::Get, "/metrics")
            .await
            .1
            .contains("pulsarscope_audit_failures_total 2")
    );

    std::fs::create_dir(folder.path()).unwrap();
    assert_eq!(
        outcome(gateway.request(Method::Post, LIMIT).body("7")).await.0,
        204,
        "as after a rotation"
    );
}

/// These lines are of version 1, and must stay readable.
#[tokio::test]
async fn an_old_log_opens_although_its_last_line_is_torn() {
    const OLD: &str = r#"{"v":1,"id":"1-0","time":"2026-01-05T08:00:00.000Z","who":"token:ci","event":"write","what":"change a policy of shop/orders","outcome":"done","cluster":"us-east","tenant":"shop","request":"POST /admin/v2/namespaces/shop/orders/messageTTL","value":60,"old":{"value":null},"status":204}
{"v":1,"id":"2-0","ti"#;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), OLD).unwrap();
    let gateway =
        Setup { audit: Arc::new(open_audit_log(file.path()).unwrap()), ..Setup::default() }
            .start()
            .await;
    outcome(gateway.request(Method::Post, LIMIT).body("7")).await;
    assert!(std::fs::read_to_string(file.path()).unwrap().starts_with(&format!("{OLD}\n{{")));
    let entries: Value =
        serde_json::from_str(&gateway.send(Method::Get, "/api/v1/audit").await.1).unwrap();
    assert_eq!(
        entries["entries"][1],
        serde_json::from_str::<Value>(OLD.lines().next().unwrap()).unwrap()
    );
    assert_eq!(open_audit_log(file.path()).unwrap().recent(|_| true).len(), 2);
}
