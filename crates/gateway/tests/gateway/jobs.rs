//! Changes run in the gateway: who may start, see and stop them, and what they need to begin.

use crate::lab::{IDLE, Lab, all, button, says};
use crate::roles::grant;
use pulsarscope_client::routes;
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::{Method, Response, encode};
use pulsarscope_protocol::jobs::{JobSummary, Verdict};
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::{Instant, sleep};

pub fn by(lab: &Lab, role: Role, tenant: Option<&str>) -> Lab {
    let mut lab = lab.clone();
    lab.caller.grants = vec![grant(role, tenant, false)];
    lab
}

fn writes(lab: &Lab) -> usize {
    lab.brokers.calls.lock().unwrap().iter().filter(|call| call.effects().writes).count()
}

pub async fn drain(lab: &Lab) -> Value {
    let plan = "plan?action=drain&broker=broker-2.us-east.example:8080&pace=10000";
    lab.ask(Method::Get, plan, "").await["start"].take()
}

async fn verdict(lab: &Lab, job: &JobSummary) -> Verdict {
    lab.end_of(&job.id).await.summary.ended.unwrap().0
}

#[tokio::test(start_paused = true)]
async fn a_drain_goes_on_while_nobody_asks() {
    let lab = Lab::of(None);
    let job = lab.start(&drain(&lab).await).await.unwrap();
    assert!(job.ended.is_none() && job.total > 3);
    sleep(Duration::from_secs(600)).await;
    let report = lab.job(&job.id).await;
    assert_eq!(report.summary.ended.unwrap().0, Verdict::Done);
    assert!(report.outcome.unwrap().complete);
}

#[tokio::test(start_paused = true)]
async fn a_viewer_watches_a_drain_that_only_an_operator_of_the_cluster_can_start_or_stop() {
    let lab = Lab::of(None);
    let (viewer, tenant) = (by(&lab, Role::Viewer, None), by(&lab, Role::Admin, Some("shop")));
    let start = drain(&lab).await;
    for other in [&viewer, &tenant] {
        assert_eq!(other.start(&start).await.unwrap_err()["pulsarscope"], "forbidden");
    }
    assert_eq!(writes(&lab), 0);

    let job = lab.start(&start).await.unwrap();
    let path = format!("jobs/{}", job.id);
    assert!(!viewer.job(&job.id).await.summary.stoppable);
    assert_eq!(viewer.ask(Method::Delete, &path, "").await["pulsarscope"], "forbidden");
    for method in [Method::Get, Method::Delete] {
        says(&tenant.ask(method, &path, "").await, "no such job");
    }
    assert_eq!(tenant.ask(Method::Get, "jobs", "").await, json!([]));
    assert_eq!(tenant.ask(Method::Get, "status", "").await["status"]["jobs"], json!([]));
    says(&viewer.ask(Method::Get, "status", "").await, &job.id);

    by(&lab, Role::Operator, None).ask(Method::Delete, &path, "").await;
    let before = writes(&lab);
    assert_eq!(verdict(&lab, &job).await, Verdict::Stopped);
    assert_eq!(writes(&lab), before);
}

#[tokio::test(start_paused = true)]
async fn what_loses_data_is_refused_without_the_typed_name_and_the_digest() {
    let (lab, first) = Lab::with_backlog().await;
    let start = button(&lab.task("clear", &IDLE, &[]).await).unwrap();
    for (key, value, words) in [
        ("typed", json!(""), "needs the name “idle” typed"),
        ("typed", json!("Idle"), "needs the name “idle” typed"),
        ("digest", Value::Null, "needs the digest"),
        ("digest", json!("0"), "has changed since this plan was shown"),
    ] {
        let mut start = start.clone();
        start[key] = value;
        says(&lab.start(&start).await.unwrap_err(), words);
    }
    let many = json!({"request": {"many": [start["request"], start["request"]]}, "typed": "idle"});
    says(&lab.start(&many).await.unwrap_err(), "must be asked for by itself");
    assert_eq!(lab.head().await, first);
    assert_eq!(verdict(&lab, &lab.start(&start).await.unwrap()).await, Verdict::Done);
}

#[tokio::test(start_paused = true)]
async fn a_task_of_two_minutes_shows_its_progress_and_its_true_result() {
    let (lab, end) = (Lab::of(None), Instant::now() + Duration::from_secs(120));
    lab.tamper(move |call, simulated| {
        Ok(match Instant::now() < end {
            true if call.route == routes::COMPACT => Response::empty(204),
            _ if call.route != routes::COMPACTION => simulated(),
            true => Response::json(200, r#"{"status": "RUNNING"}"#),
            false => Response::json(200, r#"{"status": "ERROR", "lastError": "no bookies"}"#),
        })
    });
    let form = lab.task("compact", &IDLE[..1], &[]).await;
    let job = lab.start(&button(&form).unwrap()).await.unwrap();
    let page = async || lab.ask(Method::Get, &format!("screen/task{}", job.href), "").await;
    sleep(Duration::from_secs(100)).await;
    says(&page().await, "It is running.");
    assert_eq!(verdict(&lab, &job).await, Verdict::Failed);
    says(&page().await, "It began, and failed: no bookies");
}

#[tokio::test(start_paused = true)]
async fn a_typed_secret_is_in_no_link_and_in_nothing_that_others_see() {
    let (lab, key) = (Lab::of(None), "brokerClientAuthenticationParameters");
    // The simulator has no such setting.
    lab.tamper(move |call, simulated| {
        Ok(match call.route {
            _ if call.effects().writes => Response::empty(204),
            route if route == routes::DYNAMIC_KEYS => Response::json(200, json!([key]).to_string()),
            _ => simulated(),
        })
    });
    let memory = encode("f.value=hunter2");
    let view = format!("page=task&task=set-setting&f.key={key}&memory={memory}");
    let form = lab.ask(Method::Post, "screen/task", &view).await;
    let start = button(&form).unwrap_or_else(|| panic!("{form}"));
    assert_eq!(start["request"]["set-setting"]["value"], "hunter2");
    let job = lab.start(&start).await.unwrap();
    lab.end_of(&job.id).await;
    let mut seen = vec![json!(all(&form, "href")), json!(job)];
    for question in ["jobs", "audit", "screen/activity", &format!("screen/task{}", job.href)] {
        seen.push(lab.ask(Method::Get, question, "").await);
    }
    assert!(!json!(seen).to_string().contains("hunter2"), "{seen:?}");
}

#[tokio::test(start_paused = true)]
async fn an_unload_of_twenty_thousand_consumers_starts() {
    let lab = Lab::of(None);
    lab.tamper(|call, simulated| {
        let mut reply = simulated();
        if call.route == routes::STATS && reply.is_success() {
            let mut stats: Value = serde_json::from_slice(&reply.body).unwrap();
            let consumers = &mut stats["subscriptions"]["fulfilment"]["consumers"];
            let since = consumers[0]["connectedSince"].clone();
            let consumer = |n| json!({"consumerName": format!("c{n}"), "connectedSince": since});
            *consumers = (0..20_000).map(consumer).collect();
            reply.body = stats.to_string().into();
        }
        Ok(reply)
    });
    let view = [("page", "unload"), IDLE[0], ("subscription", "fulfilment")];
    let form = lab.screen("unload", &view).await;
    says(&form, "20,000");
    let start = button(&form).unwrap();
    assert!(start.to_string().len() < 1000);
    assert_eq!(verdict(&lab, &lab.start(&start).await.unwrap()).await, Verdict::Done);
}
