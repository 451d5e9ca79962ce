//! An audit log that is rotated, and searches of all its files.

use crate::lab::all;
use crate::rig::{Running, Setup, outcome};
use crate::roles::grant;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::Method;
use pulsarscope_files::config::Rotation;
use pulsarscope_gateway::{open_audit_log, open_rotating_audit_log};
use pulsarscope_service::audit::{Audit, Entry, Event, Outcome};
use serde_json::Value;
use std::path::Path;
use std::sync::Arc;

/// 2026-01-05 00:00 UTC.
const START: u64 = 1_767_571_200_000;
const DAY: u64 = 86_400_000;
/// One line of version 1, about `delete shop/packed`, as gzip writes it.
const PACKED: &[u8] = include_bytes!("audit.jsonl.2.gz");

fn write(audit: &Audit, day: u64, who: &str, namespace: &str) {
    let begun = audit.begin(START + day * DAY, who, Event::Write, format!("delete {namespace}"));
    let entry = Entry { tenant: namespace.split('/').next().map(str::to_owned), ..begun };
    audit.record(&entry).unwrap();
    audit.note(Entry { outcome: Outcome::Done, ..entry });
}

async fn serve(log: &Path) -> Running {
    let grants = vec![grant(Role::Viewer, None, false), grant(Role::Viewer, Some("iot"), false)];
    Setup { grants, audit: Arc::new(open_audit_log(log).unwrap()), ..Setup::default() }
        .start()
        .await
}

async fn found(gateway: &Running, token: usize, query: &str) -> Vec<String> {
    let path = format!("/api/v1/screen/activity?{query}");
    let screen = outcome(gateway.by(token, Method::Get, &path)).await.1;
    assert!(!screen.contains("no answer"), "{screen}");
    let screen: Value = serde_json::from_str(&screen).unwrap();
    let texts = all(&screen, "text").into_iter().filter_map(Value::as_str);
    texts.filter_map(|text| Some(text.strip_prefix("Delete ")?.to_owned())).collect()
}

#[tokio::test]
async fn activity_finds_entries_of_every_file_by_person_subject_and_time() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("audit.jsonl");
    // Each line gets a file, so the two lines of a write are apart.
    let audit = open_rotating_audit_log(&log, Some(Rotation { bytes: 1, kept: None })).unwrap();
    let gateway = serve(&log).await;
    std::fs::write(folder.path().join("audit.jsonl.2.gz"), PACKED).unwrap();
    write(&audit, 1, "ann", "shop/orders");
    write(&audit, 2, "bob", "iot/sensors");
    write(&audit, 3, "ann", "iot/commands");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 7);

    assert_eq!(found(&gateway, 0, "").await, [""; 0]);
    assert_eq!(found(&gateway, 0, "f.person=Ann").await, ["iot/commands", "shop/orders"]);
    assert_eq!(found(&gateway, 0, "q=shop/").await, ["shop/orders", "shop/packed"]);
    assert_eq!(found(&gateway, 0, "from=2026-01-07&until=2026-01-07 12:00").await, ["iot/sensors"]);
    assert_eq!(found(&gateway, 1, "f.person=ann").await, ["iot/commands"]);
    assert_eq!(found(&serve(&log).await, 0, "").await.len(), 3, "after a restart");
}

#[tokio::test]
async fn a_search_and_its_export_say_what_they_could_not_read() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("audit.jsonl.1.gz"), &PACKED[..40]).unwrap();
    let gateway = serve(&folder.path().join("audit.jsonl")).await;
    let get = async |path: &str| gateway.by(0, Method::Get, path).send().await.unwrap();
    let screen = get("/api/v1/screen/activity?q=shop").await.text().await.unwrap();
    assert!(screen.contains("audit.jsonl.1.gz cannot be read"), "{screen}");
    let export = get("/api/v1/export/activity?format=csv").await;
    assert!(export.headers()["pulsarscope-incomplete"].to_str().unwrap().contains("1.gz"));
    let screen = get("/api/v1/screen/activity?from=soon").await.text().await.unwrap();
    assert!(screen.contains("Nothing was searched"), "{screen}");
}

#[test]
fn a_rotation_deletes_only_the_oldest_of_its_own_files() {
    let folder = tempfile::tempdir().unwrap();
    let (log, foreign) = (folder.path().join("audit.jsonl"), folder.path().join("audit.jsonl.1"));
    std::fs::write(&foreign, "").unwrap();
    let audit = open_rotating_audit_log(&log, Some(Rotation { bytes: 1, kept: Some(3) })).unwrap();
    (0..5).for_each(|day| write(&audit, day, "ann", &format!("shop/{day}")));
    let left = open_audit_log(&log).unwrap().recent(|_| true);
    assert_eq!(
        Vec::from_iter(left.iter().map(|own| &own.what)),
        ["delete shop/4", "delete shop/3"]
    );
    assert!(foreign.exists());
}

#[test]
fn a_rotation_keeps_the_newest_lines_although_the_clock_was_set_back() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("audit.jsonl");
    let ahead = folder.path().join("audit.jsonl.29990101T000000.000Z");
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(3600);
    std::fs::File::create(&ahead).unwrap().set_modified(later).unwrap();
    let audit = open_rotating_audit_log(&log, Some(Rotation { bytes: 1, kept: Some(1) })).unwrap();
    write(&audit, 0, "ann", "shop/orders");
    let kept = std::fs::read_to_string(folder.path().join("audit.jsonl.29990101T000000.001Z"));
    assert!(kept.unwrap().contains("shop/orders") && !ahead.exists());
}
