//! What a gateway records with no viewer, and who may see it.

use crate::lab::{Brokers, Lab, PART, START, all, says};
use pulsarscope_client::call::Call;
use pulsarscope_client::transport::{InProcess, Transport};
use pulsarscope_client::{Error, ErrorKind, routes};
use pulsarscope_core::internal::access::{Grant, Role};
use pulsarscope_core::internal::http::{Body, Method, Query, Request, Response};
use pulsarscope_gateway::HistoryFile;
use pulsarscope_history::alerts::Alertmanager;
use pulsarscope_history::prometheus::{Labels, Prometheus};
use pulsarscope_history::{History, MINUTE};
use pulsarscope_screens::Screens;
use pulsarscope_service::guard::Caller;
use pulsarscope_service::history::Recorder;
use pulsarscope_service::snapshot;
use pulsarscope_sim::{Config, Health};
use serde_json::{Value, json};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::sleep;

async fn brokers() -> Arc<Brokers> {
    let settings = vec![("statsUpdateFrequencyInSecs".to_owned(), "60".to_owned())];
    Lab::new(Config { settings, ..Config::demo(4, 0) }).stop().await
}

fn watching(history: History) -> Recorder {
    let mut recorder = Recorder::of(history);
    recorder.keeps_watch = true;
    recorder
}

fn in_file(path: &Path) -> Recorder {
    watching(History::in_file(Box::new(HistoryFile::new(path.to_owned())), 1 << 30))
}

async fn minutes(number: u64) {
    sleep(Duration::from_millis(number * MINUTE)).await;
}

async fn keep_for(lab: &Lab, days: u32) {
    let retention = json!({"retentionTimeInMinutes": days * 1440, "retentionSizeInMB": -1});
    let set = Call::parse(Method::Post, "/admin/v2/namespaces/shop/orders/retention").unwrap();
    lab.send(set.json(&retention)).await;
}

/// Those whose headline has these words.
async fn events(lab: &Lab, words: &str) -> Vec<Value> {
    let timeline = lab.ask(Method::Get, "timeline", "").await;
    let each = all(&timeline, "events").into_iter().flat_map(|own| own.as_array().unwrap());
    each.filter(|own| own["headline"].as_str().unwrap().contains(words)).cloned().collect()
}

/// A server that keeps what it is asked.
fn server(
    brokers: &Arc<Brokers>,
    answer: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
) -> (Arc<dyn Transport>, Arc<Mutex<Vec<Request>>>) {
    let asked: Arc<Mutex<Vec<Request>>> = Arc::default();
    let kept = asked.clone();
    let answer = move |request: &Request, _| {
        kept.lock().unwrap().push(request.clone());
        answer(request)
    };
    (Arc::new(InProcess { answer, clock: brokers.clone() }), asked)
}

fn limited(lab: &Lab, role: Role, tenant: &str) -> Lab {
    let grants =
        vec![Grant { tenants: Some(vec![tenant.to_owned()]), ..Grant::everywhere(role, false) }];
    Lab { caller: Caller { grants, ..Caller::anonymous(false) }, ..lab.clone() }
}

#[tokio::test(start_paused = true)]
async fn the_night_is_told_after_a_restart_with_what_changed_while_the_gateway_was_down() {
    let (brokers, folder) = (brokers().await, tempfile::tempdir().unwrap());
    let lab = Lab::recording(&brokers, in_file(&folder.path().join("h")));
    sleep(Duration::from_secs(150)).await;
    brokers.simulator.set_health(2, Health::Gone);
    keep_for(&lab, 1).await;
    minutes(3).await;
    let findings = events(&lab, "analytics on shop/orders/paid").await;
    keep_for(&lab, 2).await;
    lab.stop().await;
    minutes(10).await;

    let lab = Lab::recording(&brokers, in_file(&folder.path().join("h")));
    minutes(6).await;
    let [left] = &events(&lab, "broker-3 left").await[..] else { panic!() };
    assert!(
        left["notBefore"].as_str() < Some("2026-01-05T07:52:30")
            && left["time"].as_str() < Some("2026-01-05T07:53:10")
    );
    let moves = events(&lab, "broker-3").await.split_off(1);
    assert!(
        moves.len() > 5
            && moves
                .iter()
                .all(|own| own["cause"] == json!({"kind": "broker-left", "inferred": true}))
    );
    let changes = events(&lab, "“Retention” of shop/orders was changed").await;
    let days = |own: &Value| {
        ["old", "new"]
            .map(|key| {
                own[key].as_str().unwrap().matches(char::is_numeric).next().unwrap().to_owned()
            })
            .concat()
    };
    assert_eq!(Vec::from_iter(changes.iter().map(days)), ["71", "12"]);
    assert_eq!(events(&lab, "Nothing was recorded for 10 min").await.len(), 1);
    assert_eq!(
        (findings.len(), &findings),
        (1, &events(&lab, "analytics on shop/orders/paid").await)
    );

    let overview = lab.screen("overview", &[("from", "20m ago")]).await;
    let points = all(&overview, "lines")[0][0][2].as_array().unwrap();
    let drawn = String::from_iter(points.iter().map(|own| if own.is_null() { ' ' } else { 'x' }));
    assert!(
        drawn.starts_with("xxxxx         ") && drawn.trim_end().ends_with(" xxxxxx"),
        "{drawn}"
    );
    for (at, count) in [(START + 2 * MINUTE, 4), (START + 4 * MINUTE, 3), (START - 1, 0)] {
        let picture = lab.ask(Method::Get, &format!("picture?at={at}"), "").await;
        assert_eq!(picture["data"]["map"]["brokers"].as_array().unwrap().len(), count);
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_viewer_there_is_one_round_a_minute_that_loads_and_changes_nothing() {
    let brokers = brokers().await;
    let idle = Lab::recording(&brokers, Recorder::default());
    minutes(3).await;
    assert_eq!(brokers.calls.lock().unwrap().len(), 0);
    idle.stop().await;

    let _lab = Lab::recording(&brokers, watching(History::default()));
    sleep(Duration::from_secs(330)).await;
    brokers.calls.lock().unwrap().clear();
    minutes(10).await;
    let calls = brokers.calls.lock().unwrap();
    let count = |route| calls.iter().filter(|call| call.route == route).count();
    assert_eq!((count(routes::TOPIC_FIGURES), count(routes::TENANTS)), (4 * 10, 10));
    assert!(
        calls.iter().all(|call| !call.effects().writes) && calls.len() < 10 * 600,
        "{}",
        calls.len()
    );
}

#[tokio::test(start_paused = true)]
async fn what_is_done_through_the_gateway_is_told_once_and_with_who_did_it() {
    let mut lab = Lab::recording(&brokers().await, watching(History::default()));
    lab.caller.name = Some("oncall".to_owned());
    minutes(2).await;
    let view = [("policy", "message-ttl"), ("namespace", "shop/launch"), ("f.value", "30d")];
    lab.press(&lab.screen("change", &view).await).await;
    let plan = lab.ask(Method::Get, "plan?action=drain&broker=broker-1&pace=0", "").await;
    let job = lab.start(&plan["start"]).await.unwrap();
    lab.end_of(&job.id).await;
    minutes(3).await;
    let [change] = &events(&lab, "of shop/launch").await[..] else { panic!() };
    says(change, "oncall: change “Message TTL”");
    assert_eq!([&change["old"], &change["new"]], ["not set", "30 days"]);
    let moves = events(&lab, "from broker-1").await;
    assert_eq!(moves.len(), plan["steps"].as_array().unwrap().len());
    moves.iter().for_each(|own| says(own, &format!("By the job “{}” of oncall.", job.title)));
}

#[tokio::test(start_paused = true)]
async fn alerts_are_held_sent_and_resolved_and_an_outage_resolves_none() {
    let brokers = brokers().await;
    let (transport, asked) = server(&brokers, |_| Some(Response::empty(200)));
    let mut recorder = watching(History::default());
    recorder.alertmanager =
        Some(Alertmanager::new(vec!["http://am".into()], transport, "http://console/".into()));
    let lab = Lab::recording(&brokers, recorder);
    // For each alert that was sent since the last call, whether it was firing.
    let sent = |label: &str, value: &str| {
        let now = pulsarscope_service::audit::timestamp(brokers.now());
        let bodies = std::mem::take(&mut *asked.lock().unwrap());
        let alerts =
            bodies.iter().flat_map(|own| serde_json::from_slice::<Vec<Value>>(&own.body).unwrap());
        let own = alerts.filter(|own| own["labels"][label] == value);
        Vec::from_iter(own.map(|own| own["endsAt"].as_str().unwrap() > now.as_str()))
    };
    let stalled = || sent("topic", PART.trim_end_matches("-partition-0"));
    sleep(Duration::from_secs(170)).await;
    assert!(stalled().is_empty());
    minutes(3).await;
    assert_eq!(stalled().last(), Some(&true));

    lab.tamper(|_, _| Err(Error::new(ErrorKind::Unreachable, "refused")));
    minutes(7).await;
    assert!(stalled().iter().all(|is_firing| *is_firing));
    minutes(1).await;
    assert_eq!(sent("code", "cluster-unreachable"), [true]);
    lab.tamper(|_, simulated| Ok(simulated()));
    minutes(6).await;
    assert_eq!(sent("code", "cluster-unreachable").last(), Some(&false));
    assert!(events(&lab, "No longer found: analytics on shop/orders/paid").await.is_empty());

    let topic = "shop/orders/paid-partition-2".parse().unwrap();
    lab.send(Call::on_topic(routes::UNLOAD_TOPIC, &topic)).await;
    minutes(8).await;
    assert_eq!(stalled().last(), Some(&false));
}

#[tokio::test(start_paused = true)]
async fn a_tenant_sees_only_its_own_past_and_prometheus_is_asked_only_about_that() {
    let brokers = brokers().await;
    let (transport, asked) = server(&brokers, |request| {
        let start = Query::split(&request.url).1.get("start")?.parse::<u64>().ok()?;
        Some(Response::json(
            200,
            json!({"data": {"result": [{"values": [[start, "77"]]}]}}).to_string(),
        ))
    });
    let mut recorder = watching(History::default());
    let labels = Labels { fixed: Default::default(), broker: "instance".to_owned() };
    recorder.prometheus = Some(Prometheus::new("http://prometheus".to_owned(), labels, transport));
    let lab = Lab::recording(&brokers, recorder);
    minutes(2).await;
    brokers.simulator.set_health(2, Health::Gone);
    keep_for(&lab, 1).await;
    minutes(2).await;

    let iot = limited(&lab, Role::Viewer, "iot");
    let at = format!("at={}&against=now", START + MINUTE);
    for target in [
        "timeline",
        "screen/timeline",
        "screen/overview",
        &format!("picture?{at}"),
        &format!("screen/ownership-past?{at}"),
    ] {
        let [whole, own] =
            [lab.ask(Method::Get, target, "").await, iot.ask(Method::Get, target, "").await];
        assert!(
            whole.to_string().contains("shop/") && own.to_string().contains("iot/"),
            "{target}: {own}"
        );
        assert!(!own.to_string().contains("shop"), "{target}: {own}");
    }
    asked.lock().unwrap().clear();
    for subject in [
        "tenant=shop",
        "namespace=shop/orders",
        "topic=shop/orders/paid",
        "bundle=shop/orders/0x00000000_0x10000000",
        "broker=b:1",
    ] {
        says(&iot.ask(Method::Get, &format!("timeline?{subject}"), "").await, "cannot show");
        says(&iot.ask(Method::Get, &format!("screen/timeline?{subject}"), "").await, "Cannot show");
    }
    let week = iot.screen("overview", &[("from", "7d ago")]).await;
    says(&week, "From Prometheus, a point every hour.");
    assert_eq!(all(&week, "lines")[0][0][2][0], 77.0);
    iot.screen("overview", &[("from", "7d ago")]).await;
    let queries = Vec::from_iter(
        asked
            .lock()
            .unwrap()
            .iter()
            .map(|own| Query::split(&own.url).1.get("query").unwrap().to_owned()),
    );
    assert!(
        queries.len() == 8 && queries.iter().all(|own| own.contains(r#"namespace=~"iot/.+""#)),
        "{queries:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_prometheus_that_is_down_is_named_and_our_own_history_is_drawn() {
    let brokers = brokers().await;
    let mut recorder = watching(History::default());
    let labels = Labels { fixed: Default::default(), broker: "instance".to_owned() };
    recorder.prometheus =
        Some(Prometheus::new("http://p".to_owned(), labels, server(&brokers, |_| None).0));
    let lab = Lab::recording(&brokers, recorder);
    minutes(2).await;
    let page = lab.screen("topic-traffic", &[("topic", PART), ("source", "prometheus")]).await;
    says(
        &page,
        "From this gateway's history, by the minute. Prometheus at http://p cannot be reached.",
    );
}

#[tokio::test(start_paused = true)]
async fn a_finding_is_known_until_its_end_by_whoever_may_operate_on_it_and_across_a_restart() {
    let (brokers, folder) = (brokers().await, tempfile::tempdir().unwrap());
    let lab = Lab::recording(&brokers, in_file(&folder.path().join("h")));
    minutes(2).await;
    let overview = lab.screen("overview", &[]).await;
    let mut links =
        all(&overview, "href").into_iter().map(|own| Query::split(own.as_str().unwrap()).1);
    let key = links
        .find_map(|own| {
            Some(own.get("entry")?.to_owned()).filter(|key| {
                key.ends_with("analytics on shop/orders/paid") && !key.starts_with('1')
            })
        })
        .unwrap();
    let mark = async |lab: &Lab, reason: &str, lasts: &str| {
        let action = Query::parse("do=mark-known")
            .with("entry", &key)
            .with("f.reason", reason)
            .with("f.for", lasts);
        lab.ask(Method::Post, "screen", &action.suffix()[1..]).await
    };
    says(&mark(&limited(&lab, Role::Viewer, "shop"), "a", "1h").await, "cannot change anything");
    says(&mark(&limited(&lab, Role::Operator, "iot"), "a", "1h").await, "not there any more");
    says(&mark(&lab, "", "1h").await, "the form is not complete");
    says(&mark(&lab, "a", "31d").await, "at most 30 days");
    says(&mark(&lab, "a fix is on its way", "10m").await, "It is marked as known.");
    says(&lab.screen("activity", &[]).await, "Mark as known the finding");
    lab.stop().await;

    let lab = Lab::recording(&brokers, in_file(&folder.path().join("h")));
    minutes(2).await;
    says(
        &lab.screen("overview", &[("show", "known"), ("entry", &key)]).await,
        "says anonymous: a fix is on its way",
    );
    assert_eq!(events(&lab, "as known").await.len(), 1);
    minutes(9).await;
    says(&lab.screen("overview", &[("show", "known")]).await, "Known 0");
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_of_all_tenants_carries_its_history() {
    let brokers = brokers().await;
    let lab = Lab::recording(&brokers, watching(History::default()));
    minutes(2).await;
    keep_for(&lab, 1).await;
    minutes(2).await;
    says(
        &limited(&lab, Role::Viewer, "iot").ask(Method::Get, "snapshot?f.history=1h", "").await,
        "of all tenants",
    );
    let target = "/api/v1/snapshot?f.history=1h&f.inspect=0";
    let file = lab.screens.handle(lab.caller.clone(), Method::Get, target, Body::Empty).await.body;
    minutes(1).await;
    let console =
        snapshot::console(pulsarscope_files::snapshot::read(&file).unwrap(), brokers.clone());
    let opened = Lab { screens: Arc::new(Screens::new(console)), ..lab.clone() };
    let running = opened.screens.clone();
    tokio::spawn(async move { running.run().await });
    assert_eq!(events(&opened, "Retention").await, events(&lab, "Retention").await);
    says(&opened.screen("timeline", &[]).await, "“Retention” of shop/orders was changed");
    says(
        &opened.screen("ownership-past", &[("at", "90s ago")]).await,
        "This is the map of 2026-01-05 07:52",
    );
}
