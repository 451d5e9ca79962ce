//! What one caller may ask for, and that the others do not pay for it.

use crate::jobs::drain;
use crate::lab::Lab;
use crate::limits::half_sent_with;
use crate::rig::{Running, Setup, outcome};
use crate::roles::grant;
use crate::sign_in::sign_in;
use futures_util::future::{join, join_all};
use futures_util::stream::{FuturesUnordered, StreamExt};
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::http::{Body, Method};
use pulsarscope_files::config::Limits;
use pulsarscope_gateway::Gateway;
use serde_json::json;
use tokio::time::Instant;

const SESSION: &str = "/api/v1/session";

async fn start(limits: Limits) -> Running {
    let setup = Setup { grants: vec![grant(Role::Admin, None, false); 2], ..Setup::default() };
    setup.start_with(|gateway| Gateway { limits, ..gateway }, std::future::pending()).await
}

async fn assert_limited(reply: reqwest::Response, key: &str) {
    assert_eq!(reply.status(), 429);
    assert!(reply.headers()["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 0);
    let why = reply.text().await.unwrap();
    assert!(why.contains(key), "{why}");
}

#[tokio::test]
async fn a_caller_past_its_rate_is_refused_alone() {
    let gateway = start(Limits { requests_per_minute: Some(2), ..Limits::default() }).await;
    for _ in 0..2 {
        assert_eq!(outcome(gateway.by(0, Method::Get, SESSION)).await.0, 200);
    }
    let reply = gateway.by(0, Method::Get, SESSION).send().await.unwrap();
    assert_limited(reply, "requests-per-minute").await;
    assert_eq!(outcome(gateway.by(1, Method::Get, SESSION)).await.0, 200);
    assert_eq!(outcome(gateway.by(0, Method::Get, "/readyz")).await.0, 200);
}

#[tokio::test]
async fn a_busy_caller_waits_behind_itself_and_nobody_else_does() {
    let gateway = start(Limits { requests_at_once: Some(1), ..Limits::default() }).await;
    let header = format!("authorization: Bearer {}\r\n", gateway.tokens[0]);
    let held = half_sent_with(&gateway, &header).await;
    let mut further =
        FuturesUnordered::from_iter((0..5).map(|_| gateway.by(0, Method::Get, SESSION).send()));
    assert_limited(further.next().await.unwrap().unwrap(), "requests-at-once").await;
    assert_eq!(outcome(gateway.by(1, Method::Get, SESSION)).await.0, 200);
    drop(held);
    let waited: Vec<u16> = further.map(|reply| reply.unwrap().status().as_u16()).collect().await;
    assert_eq!(waited, [200; 4]);
}

#[tokio::test]
async fn failed_sign_ins_are_limited_and_keep_out_nobody_at_the_same_address() {
    let (requests_per_minute, failed_sign_ins_per_minute) = (Some(3), Some(2));
    let gateway =
        start(Limits { requests_per_minute, failed_sign_ins_per_minute, ..Limits::default() })
            .await;
    let guess = || gateway.request(Method::Get, SESSION).bearer_auth("pst_wrong");
    assert_eq!(outcome(guess()).await.0, 401);
    assert_eq!(sign_in(&gateway, "pst_wrong", "").await.status(), 403);
    assert_limited(guess().send().await.unwrap(), "failed-sign-ins-per-minute").await;
    assert_limited(sign_in(&gateway, "pst_wrong", "").await, "failed-sign-ins-per-minute").await;

    assert_eq!(gateway.send(Method::Get, "/").await.0, 200);
    assert_eq!(gateway.send(Method::Get, SESSION).await.0, 401);
    assert_eq!(sign_in(&gateway, &gateway.tokens[0], "").await.status(), 303);
    assert_eq!(outcome(gateway.by(1, Method::Get, SESSION)).await.0, 200);
}

fn named(lab: &Lab, name: &str) -> Lab {
    let mut lab = lab.clone();
    lab.caller.name = Some(name.to_owned());
    lab
}

#[tokio::test(start_paused = true)]
async fn a_caller_with_all_its_jobs_running_gets_no_more_until_one_ends() {
    let lab = Lab::of(None);
    lab.screens.console.jobs.limit_each_caller(1);
    let (ann, bob) = (named(&lab, "ann"), named(&lab, "bob"));
    let long = ann.start(&drain(&lab).await).await.unwrap();
    let create = |tenant| json!({"request": {"create-tenant": {"tenant": tenant, "roles": []}}});
    let body = Body::json(create("a").to_string());
    let reply = lab.screens.handle(ann.caller.clone(), Method::Post, "/api/v1/jobs", body).await;
    assert_eq!((reply.status, reply.headers[0].0.as_str()), (429, "retry-after"));
    bob.start(&create("b")).await.unwrap();
    ann.ask(Method::Delete, &format!("jobs/{}", long.id), "").await;
    lab.end_of(&long.id).await;
    ann.start(&create("a")).await.unwrap();
}

/// The clock is the test's own, so these times are exact.
#[tokio::test(start_paused = true)]
async fn calls_to_brokers_keep_to_the_ceiling_and_one_caller_to_half_of_it() {
    let lab = Lab::of(None);
    lab.screens.console.ceiling.set(10);
    let seconds_for = async |lab: Lab, calls: usize| {
        let began = Instant::now();
        let call = async |number| {
            let path =
                format!("/admin/v2/tenants/{}{number}", lab.caller.name.as_deref().unwrap_or(""));
            lab.screens.handle(lab.caller.clone(), Method::Get, &path, Body::Empty).await.status
        };
        assert_eq!(join_all((0..calls).map(call)).await, vec![404; calls]);
        began.elapsed().as_secs()
    };
    let both = join(seconds_for(named(&lab, "ann"), 55), seconds_for(named(&lab, "bob"), 5));
    assert_eq!(both.await, (10, 0));
    assert_eq!(seconds_for(lab.clone(), 110).await, 10);
}
