//! The Changing test: every kind of request, against brokers that do nothing, lose their answer,
//! or fail halfway. None is ever called done unless it is.

use crate::lab::{Lab, PART, SCALABLE, START, says};
use pulsarscope_client::Error;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_client::transport::BoxFuture;
use pulsarscope_core::internal::http::{Method, Query, Response};
use pulsarscope_core::internal::stats::Position;
use pulsarscope_core::internal::version::Version;
use pulsarscope_engine::restart::Attendant;
use pulsarscope_engine::{Context, Report, Request, Unwatched, plan, run};
use pulsarscope_protocol::jobs::Verdict;
use pulsarscope_sim::{Config, Dialect};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const BROKER: &str = "broker-2.us-east.example:8080";
const SETTING: &str = "dispatcherMaxReadBatchSize";

/// Each changes something in the cluster of `prepared`.
fn requests() -> Vec<Value> {
    let (paid, quiet) = ("shop/orders/paid", "public/default/quiet");
    let (idle, shared) =
        (json!({"topic": PART, "name": "idle"}), json!({"topic": paid, "name": "fulfilment"}));
    let on_segments = json!({"topic": SCALABLE, "name": "idle"});
    let places = [json!({"namespace": "public/default"}), json!({"topic": quiet})];
    let isolation =
        json!({"namespaces": ["no/.*"], "primary": ["none.*"], "secondary": [], "parameters": {}});
    let policy = |query: &str| json!({"set-policy": {"change": query, "check_topics": false}});
    let function =
        json!({"kind": "function", "namespace": "iot/telemetry", "name": "detect-offline"});
    let operate = |operation: &str, instance: Option<u32>| json!({"operate-function": {"function": function, "operation": operation, "instance": instance}});
    let update =
        |config: Value| json!({"update-function": {"function": function, "config": config}});
    let mut all = vec![
        json!({"create-function": {
            "function": {"kind": "sink", "namespace": "shop/orders", "name": "new"},
            "config": {"archive": "builtin://jdbc-postgres", "inputs": [paid]},
        }}),
        update(json!({"parallelism": 5})),
        update(
            json!({"userConfig": {"registryUrl": "https://registry.example", "password": "<redacted>"}}),
        ),
        update(json!({"jar": "function://iot/telemetry/detect@2"})),
        operate("stop", None),
        operate("stop", Some(1)),
        operate("start", None),
        operate("restart", None),
        json!({"trigger-function": {"function": function, "value": "a"}}),
        json!({"delete-function": {"function": function}}),
        json!({"ownership": "action=preload&namespace=shop/launch"}),
        json!({"ownership": "action=unload&namespace=shop/orders"}),
        json!({"ownership": format!("action=drain&broker={BROKER}")}),
        json!({"ownership": "action=split&namespace=shop/orders&range=0x00000000_0x10000000"}),
        policy("policy=max-consumers&namespace=shop/search&f.value=7"),
        policy("policy=message-ttl&topic=shop/orders/paid&f.value=90d"),
        json!({"replicate-by-policy": {"namespace": "shop/orders", "wake": false}}),
        json!({"reconcile": {"area": {"namespace": "shop/payments"}, "wake": false}}),
        json!({"set-replicated": {"subscription": idle, "on": true}}),
        json!({"unload-subscriptions": {"topic": paid, "selector": "fulfilment"}}),
        json!({"unload-subscriptions": {"topic": paid, "selector": "fulfilment", "fallback": "rewind"}}),
        json!({"create-tenant": {"tenant": "new", "roles": ["a"]}}),
        json!({"change-tenant": {"tenant": "empty", "roles": ["b"]}}),
        json!({"delete-tenant": {"tenant": "empty", "force": false}}),
        json!({"create-namespace": {"namespace": "public/new"}}),
        json!({"delete-namespace": {"namespace": "public/empty", "force": false}}),
        json!({"create-topic": {"topic": "public/default/new", "partitions": 0}}),
        json!({"create-topic": {"topic": "public/default/new", "partitions": 2}}),
        json!({"add-partitions": {"topic": paid, "total": 40}}),
        json!({"create-missed-partitions": {"topic": "public/default/thin"}}),
        json!({"load-topic": {"topic": "shop/launch/stock-alerts"}}),
        json!({"load-idle-topics": {"area": {"namespace": "shop/launch"}}}),
        json!({"unload-topic": {"topic": paid}}),
        json!({"compact": {"topic": paid}}),
        json!({"offload": {"topic": "data/audit/access-log-partition-0"}}),
        json!({"delete-topic": {"topic": quiet, "force": true}}),
        json!({"create-subscription": {"subscription": {"topic": paid, "name": "new"}, "start": Position::LATEST, "replicated": false}}),
        json!({"delete-subscription": {"subscription": {"topic": paid, "name": "idle"}, "force": false}}),
        json!({"skip": {"subscription": idle, "extent": {"count": 1}}}),
        json!({"clear-backlog": {"subscription": idle}}),
        json!({"expire-messages": {"subscription": idle, "seconds": 60}}),
        json!({"reset-cursor": {"subscription": idle, "goal": {"id": Position::EARLIEST}}}),
        json!({"reset-cursor": {"subscription": shared, "goal": {"time": START - 600_000}}}),
        policy("policy=anti-affinity-group&namespace=shop/search&f.value=front"),
        policy("policy=resource-group&namespace=shop/search&f.value=old"),
        policy(&format!("policy=scalable-topic-auto-scale&topic={SCALABLE}&f.max=9")),
        json!({"create-scalable-topic": {"topic": "topic://public/default/new", "segments": 2}}),
        json!({"split-segment": {"topic": SCALABLE, "segment": 2}}),
        json!({"merge-segments": {"topic": SCALABLE, "segments": [6, 7]}}),
        json!({"create-scalable-subscription": {"subscription": {"topic": SCALABLE, "name": "new"}, "kind": "queue"}}),
        json!({"delete-subscription": {"subscription": on_segments, "force": false}}),
        json!({"clear-backlog": {"subscription": on_segments}}),
        json!({"reset-cursor": {"subscription": {"topic": SCALABLE, "name": "bidding"}, "goal": {"time": START - 600_000}}}),
        json!({"delete-topic": {"topic": SCALABLE, "force": true}}),
        json!({"grant": {"place": {"topic": SCALABLE}, "role": "new", "actions": ["consume"]}}),
        json!({"upload-schema": {"topic": quiet, "schema": {"type": "STRING"}}}),
        json!({"delete-schema": {"topic": paid}}),
        json!({"send-messages": {"topic": quiet, "drafts": [{"value": {"text": "a"}}]}}),
        json!({"send-messages": {"topic": "shop/carts/item-added", "drafts": [{"key": "a", "value": {"text": "a"}}, {"key": "b", "value": {"text": "b"}}]}}),
        json!({"replay": {"topic": "shop/orders/created-fulfilment-DLQ", "criteria": {"where": "value.orderId < 9"}}}),
        json!({"set-isolation": {"cluster": "us-east", "name": "new", "policy": isolation}}),
        json!({"delete-isolation": {"cluster": "us-east", "name": "old"}}),
        json!({"set-setting": {"key": SETTING, "value": "77"}}),
        json!({"remove-setting": {"key": SETTING}}),
        json!({"set-resource-group": {"name": "storefront", "messages": 9000}}),
        json!({"delete-resource-group": {"name": "old"}}),
        json!({"abort-transaction": {"transaction": "(0,4711)"}}),
        json!({"check-health": {}}),
        json!({"restart-brokers": {"done": [BROKER, BROKER.replace('2', "3")], "pace_ms": 0}}),
        json!({"apply": {"wake": true, "settings": {"namespaces": {"public/fresh": {
            "policies": {"message-ttl": {"value": "1h"}},
            "topics": {"public/fresh/a": {"partitions": 2, "subscriptions": {"b": {}}}},
        }}}}}),
        json!({"bulk": {"action": "clear", "items": [{"subscription": idle}]}}),
        json!({"bulk": {
            "action": {"set-policy": {"policy": "max-consumers", "fields": {"value": "7"}}},
            "items": [{"namespace": "shop/search"}, {"topic": paid}],
        }}),
        json!({"many": [
            {"create-tenant": {"tenant": "one", "roles": []}},
            {"create-tenant": {"tenant": "other", "roles": []}},
        ]}),
    ];
    for place in places {
        all.extend([
            json!({"set-property": {"place": place, "key": "new", "value": "a"}}),
            json!({"remove-property": {"place": place, "key": "old"}}),
            json!({"grant": {"place": place, "role": "new", "actions": ["consume"]}}),
            json!({"revoke": {"place": place, "role": "old"}}),
        ]);
    }
    all
}

async fn carry_out(lab: &Lab, request: &Value) -> Result<Report, Error> {
    let request: Request = serde_json::from_value(request.clone()).unwrap();
    let cx = Context { attendant: Some(lab), ..Context::new(&lab.client) };
    Ok(run(&cx, &plan(&cx, &request).await?, &Unwatched).await)
}

impl Attendant for Lab {
    fn restart<'a>(&'a self, broker: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        self.brokers.simulator.restart(broker);
        Box::pin(async { Ok(()) })
    }

    fn problems(&self) -> BoxFuture<'_, BTreeMap<String, String>> {
        Box::pin(async { BTreeMap::new() })
    }
}

async fn prepared(request: &Value) -> Lab {
    let unload = request.get("unload-subscriptions");
    let needs_extension = unload.is_some_and(|unload| unload.get("fallback").is_none());
    let dialect = if needs_extension { Dialect::Proposals } else { Dialect::Stock };
    let is_scalable = request.to_string().contains("topic://");
    let version = if is_scalable { Version(5, 0, 1) } else { Version(4, 2, 4) };
    let lab = Lab::new(Config { dialect, version, ..Config::demo(3, 0) });
    if is_scalable {
        let create =
            Call::on_topic(routes::CREATE_SCALABLE_SUBSCRIPTION, &SCALABLE.parse().unwrap());
        lab.send(create.argument("idle")).await;
    }
    lab.add_backlog().await;
    lab.thinned("thin", &[0]).await;
    let quiet = "public/default/quiet";
    let isolation =
        json!({"namespaces": ["x/.*"], "primary": ["none.*"], "secondary": [], "parameters": {}});
    let mut setup = vec![
        json!({"create-tenant": {"tenant": "empty", "roles": []}}),
        json!({"create-namespace": {"namespace": "public/empty"}}),
        json!({"create-topic": {"topic": quiet, "partitions": 0}}),
        json!({"set-isolation": {"cluster": "us-east", "name": "old", "policy": isolation}}),
        json!({"set-setting": {"key": SETTING, "value": "99"}}),
        json!({"set-resource-group": {"name": "old", "messages": 5}}),
        json!({"operate-function": {
            "function": {"kind": "function", "namespace": "iot/telemetry", "name": "detect-offline"},
            "operation": "stop", "instance": 2,
        }}),
    ];
    for place in [json!({"namespace": "public/default"}), json!({"topic": quiet})] {
        setup.push(json!({"set-property": {"place": place, "key": "old", "value": "a"}}));
        setup.push(json!({"grant": {"place": place, "role": "old", "actions": ["consume"]}}));
    }
    for request in setup {
        let report = carry_out(&lab, &request).await.unwrap();
        assert_eq!(report.verdict, Verdict::Done, "{request}: {}", report.words());
    }
    // The policy is on, and another tool has unmarked a subscription.
    let topic = "shop/payments/chargebacks".parse().unwrap();
    lab.brokers.simulator.subscribe(&topic, "unmarked", Some(false));
    let on = json!({"pulsarscope.v1.replicateSubscriptionState": "true"});
    lab.send(Call::on_namespace(routes::MERGE_PROPERTIES, topic.namespace()).json(&on)).await;
    // The brokers' next reports tell of all this.
    tokio::time::sleep(Duration::from_secs(61)).await;
    lab
}

/// What is done with a call that would change something, by how many came before it.
type Fault = fn(usize, &dyn Fn() -> Response) -> Response;

/// Each request's report, with the changing calls that reached the brokers.
async fn all_with(fault: Fault) -> Vec<(Value, Report, Vec<String>)> {
    let mut results = Vec::new();
    for request in requests() {
        let (lab, sent) = (prepared(&request).await, Arc::new(Mutex::new(Vec::new())));
        // Reading is how Pulsar is told to load something.
        let loads = ["load-", "preload"].iter().any(|word| request.to_string().contains(word))
            && !request.to_string().contains("unload");
        let log = sent.clone();
        lab.tamper(move |call, simulated| {
            if !(call.effects().writes || (loads && call.effects().loads)) {
                return Ok(simulated());
            }
            let (mut sent, redirected) = (log.lock().unwrap(), std::cell::Cell::new(false));
            let reply = fault(sent.len(), &|| {
                let reply = simulated();
                redirected.set(reply.location.is_some());
                reply
            });
            if redirected.get() {
                return Ok(simulated());
            }
            let call = call.clone().flag("authoritative", false);
            let (path, body) = (call.path().unwrap(), String::from_utf8_lossy(&call.body));
            sent.push(format!("{:?} {path} {body}", call.route.method));
            Ok(reply)
        });
        let report = carry_out(&lab, &request).await;
        let report = report.unwrap_or_else(|error| panic!("{request}: {error}"));
        let sent = sent.lock().unwrap().clone();
        results.push((request, report, sent));
    }
    results
}

/// Lists every request that breaks the rule.
#[track_caller]
fn expect(results: &[(Value, Report, Vec<String>)], rule: fn(&Report, &[String]) -> bool) {
    let broken = results.iter().filter(|(_, report, sent)| !rule(report, sent));
    let broken = broken.map(|(request, report, sent)| {
        let step = report.steps.first();
        format!("{request}\n  {:?}: {} {step:?}\n  {sent:?}\n", report.verdict, report.words())
    });
    let broken: String = broken.collect();
    assert!(broken.is_empty(), "{broken}");
}

fn repeats_no_write(_: &Report, sent: &[String]) -> bool {
    let writes: Vec<&String> = sent.iter().filter(|call| !call.starts_with("Get")).collect();
    BTreeSet::from_iter(&writes).len() == writes.len()
}

#[test]
fn every_kind_of_request_is_tried() {
    let error = serde_json::from_value::<Request>(json!({"?": 0})).unwrap_err().to_string();
    let kinds: BTreeSet<&str> = error.split('`').skip(3).step_by(2).collect();
    let requests = requests();
    let tried = requests.iter().flat_map(|request| request.as_object().unwrap().keys());
    assert_eq!(tried.map(String::as_str).collect::<BTreeSet<_>>(), kinds);
}

#[tokio::test(start_paused = true)]
async fn each_is_done_with_a_bare_client() {
    let results = all_with(|_, simulated| simulated()).await;
    expect(&results, |report, sent| report.verdict == Verdict::Done && !sent.is_empty());
}

#[tokio::test(start_paused = true)]
async fn none_is_done_by_a_broker_that_answers_204_and_does_nothing() {
    let results = all_with(|_, _| Response::empty(204)).await;
    expect(&results, |report, _| !report.verdict.is_success());
}

#[tokio::test(start_paused = true)]
async fn one_whose_answer_is_lost_is_checked_and_not_sent_again() {
    let results = all_with(|_, simulated| {
        simulated();
        Response::empty(504)
    })
    .await;
    expect(&results, |report, _| matches!(report.verdict, Verdict::Done | Verdict::Unconfirmed));
    expect(&results, repeats_no_write);
}

#[tokio::test(start_paused = true)]
async fn one_that_is_lost_on_its_way_is_neither_done_nor_failed() {
    let results = all_with(|_, _| Response::empty(504)).await;
    expect(&results, |report, _| report.verdict == Verdict::Unconfirmed);
    expect(&results, repeats_no_write);
}

#[tokio::test(start_paused = true)]
async fn one_that_fails_halfway_is_not_done() {
    let results = all_with(|before, simulated| match before {
        0 => simulated(),
        _ => Response::json(500, r#"{"reason": "the store is down"}"#),
    })
    .await;
    expect(&results, |report, sent| report.verdict.is_success() == (sent.len() == 1));
    assert!(results.iter().filter(|(.., sent)| sent.len() > 1).count() >= 8);
}

#[tokio::test(start_paused = true)]
async fn a_reset_whose_answer_is_lost_leaves_the_subscription_replicated() {
    let (lab, _) = Lab::with_backlog().await;
    let call = |route| Call::on_topic(route, &PART.parse().unwrap()).argument("idle");
    lab.send(call(routes::SET_REPLICATED).json(&json!(true))).await;
    lab.tamper(|call, simulated| {
        let reply = simulated();
        let is_lost = call.route.pattern.contains("resetcursor") && reply.is_success();
        Ok(if is_lost { Response::empty(504) } else { reply })
    });
    lab.brokers.calls.lock().unwrap().clear();
    let form = lab.task("reset", &crate::lab::IDLE, &[("f.to", "earliest")]).await;
    lab.press(&form).await;
    let calls = lab.brokers.calls.lock().unwrap().clone();
    let last = calls.iter().rfind(|call| call.effects().writes).unwrap();
    assert_eq!((last.route, &*last.body), (routes::SET_REPLICATED, &b"true"[..]));
}

#[tokio::test(start_paused = true)]
async fn a_save_whose_answer_is_lost_is_found_saved_has_its_undo_and_is_audited_as_unknown() {
    let lab = Lab::of(None);
    lab.tamper(|call, simulated| {
        let reply = simulated();
        Ok(if call.effects().writes { Response::empty(504) } else { reply })
    });
    let view = Query::parse("page=change&policy=max-consumers&namespace=shop/search&f.value=7");
    let form = lab.ask(Method::Get, &format!("screen/change{}", view.suffix()), "").await;
    let saved = lab.press(&form).await.to_string();
    assert!(saved.contains("Saved") && saved.contains("Undo"), "{saved}");
    assert!(!saved.contains("omeone else"), "{saved}");
    let audit = lab.ask(Method::Get, "audit", "").await;
    let entry = &audit["entries"][0];
    assert!(entry["outcome"] == "unknown" && entry["job"].is_string(), "{audit}");
}

#[tokio::test(start_paused = true)]
async fn a_quota_that_would_hold_producers_says_so_and_is_not_restored_by_one_click() {
    const WARNING: &str = "fills this quota already";
    let lab = Lab::of(None);
    let form = async |limit, action| {
        let place = [("policy", "backlog-quota-size"), ("topic", "data/exports/daily-orders")];
        let fields = [("page", "change"), ("f.limit", limit), ("f.action", action)];
        lab.screen("change", &[&place[..], &fields].concat()).await
    };
    for (limit, action, warns) in [
        ("100MiB", "hold-producers", true),
        ("100MiB", "drop-oldest", false),
        ("900MiB", "hold-producers", false),
    ] {
        let shown = form(limit, action).await.to_string();
        assert!(shown.contains("set-backlog-quota"), "{shown}");
        assert_eq!(shown.contains(WARNING), warns, "{shown}");
    }
    let saved = lab.press(&form("900MiB", "hold-producers").await).await;
    says(&lab.undo_form(&saved).await, WARNING);
}

#[tokio::test(start_paused = true)]
async fn a_quota_on_a_namespace_names_a_topic_whose_producers_it_would_stop() {
    let lab = Lab::of(None);
    for (limit, warns) in [("1MiB", true), ("9GiB", false)] {
        let place = [("policy", "backlog-quota-size"), ("namespace", "shop/orders")];
        let fields = [("f.limit", limit), ("f.action", "hold-producers")];
        let shown = lab.scanned("change", &[place, fields].concat()).await.to_string();
        assert!(shown.contains("shop/orders/paid"), "{shown}");
        assert_eq!(shown.contains("fills this quota already"), warns, "{shown}");
        assert_eq!(shown.contains("stops producers"), warns, "{shown}");
    }
}
