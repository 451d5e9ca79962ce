//! Functions, sources and sinks: their secrets, who may change them, and what watching them costs.

use crate::lab::{Brokers, Lab, View, button, says};
use crate::roles::grant;
use futures_util::future::join_all;
use pulsarscope_client::connection::Connection;
use pulsarscope_client::functions::{Action, Workers, subject_of};
use pulsarscope_client::multipart::{self, Part};
use pulsarscope_client::routes::{self, ApiRoot};
use pulsarscope_client::transport::{BoxFuture, Transport};
use pulsarscope_client::{Client, Error, ErrorKind, Target};
use pulsarscope_core::internal::access::Role;
use pulsarscope_core::internal::functions::{FunctionName, Kind};
use pulsarscope_core::internal::http::{Body, Method, Request, Response};
use pulsarscope_core::internal::secrets::MASK;
use pulsarscope_engine::settings::{Selected, compare, export};
use pulsarscope_engine::{Context, Unwatched, plan, run};
use pulsarscope_files::settings::Declared;
use pulsarscope_service::guard::Caller;
use pulsarscope_sim::Config;
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use tokio::time::{Instant, sleep};

const FUNCTION: View<'static> =
    &[("kind", "function"), ("namespace", "iot/telemetry"), ("function", "detect-offline")];
const SINK: View<'static> =
    &[("kind", "sink"), ("namespace", "iot/telemetry"), ("function", "to-postgres")];
const SINK_PATH: &str = "/admin/v3/sinks/iot/telemetry/to-postgres";
/// The second is a secret only by its connector's definition.
const SECRETS: [&str; 2] = ["simulated-secret", "simulated-user"];

fn sink() -> FunctionName {
    FunctionName::parse(Kind::Sink, "iot/telemetry/to-postgres").unwrap()
}

impl Lab {
    async fn relay(&self, method: Method, path: &str, body: Body) -> (u16, String) {
        let reply = self.screens.handle(self.caller.clone(), method, path, body).await;
        (reply.status, String::from_utf8(reply.body).unwrap())
    }

    async fn sink_settings(&self) -> Value {
        Workers(&self.client).config(&sink()).await.unwrap().document["configs"].take()
    }

    fn with_grant(&self, role: Role, tenant: Option<&str>, messages: bool) -> Self {
        let mut grant = grant(role, None, messages);
        grant.tenants = tenant.map(|own| vec![own.to_owned()]);
        let name = Some(format!("{role:?} {tenant:?}"));
        Self { caller: Caller { name, grants: vec![grant], clusters: Vec::new() }, ..self.clone() }
    }

    async fn overview_after(&self, seconds: u64) -> Value {
        for _ in 0..seconds {
            self.screen("overview", &[]).await;
            sleep(Duration::from_secs(1)).await;
        }
        self.screen("overview", &[("entry", "function-exceptions iot/telemetry/detect-offline")])
            .await
    }
}

#[tokio::test(start_paused = true)]
async fn no_page_reply_export_snapshot_or_audit_line_has_a_secret() {
    let lab = Lab::of(None);
    let overview = lab.overview_after(10).await;
    says(&overview, &format!("answered 401 to the password {MASK}"));
    let mut seen = vec![overview.to_string(), lab.screen("functions", &[]).await.to_string()];
    for of in [FUNCTION, SINK] {
        for tab in ["", "configuration", "log"] {
            seen.push(lab.screen("function", &[of, &[("tab", tab)]].concat()).await.to_string());
        }
        seen.push(lab.task("update-function", of, &[]).await.to_string());
    }
    for path in [SINK_PATH, "/admin/v3/functions/iot/telemetry/detect-offline/status"] {
        let (status, reply) = lab.relay(Method::Get, path, Body::Empty).await;
        assert!(status == 200 && reply.contains(MASK), "{reply}");
        seen.push(reply);
    }
    let exported = export(&lab.client, &[Selected::Tenant("iot".to_owned())], false, false).await;
    seen.push(exported.unwrap().declared.yaml());
    assert!(seen.last().unwrap().contains("to-postgres:"));
    let snapshot =
        lab.screens.handle(lab.caller.clone(), Method::Get, "/api/v1/snapshot", Body::Empty).await;
    let snapshot = pulsarscope_files::snapshot::read(&snapshot.body).unwrap();
    assert!(snapshot.replies[SINK_PATH].body.contains(MASK));
    seen.extend(snapshot.replies.into_values().map(|reply| reply.body));

    let typed =
        format!("configs: {{jdbcUrl: other, userName: {}, password: {}}}", SECRETS[1], SECRETS[0]);
    let done = lab.press(&lab.task("update-function", SINK, &[("f.config", &typed)]).await).await;
    assert_eq!(lab.sink_settings().await["jdbcUrl"], "other");
    let (audit, jobs) =
        (lab.ask(Method::Get, "audit", "").await, lab.ask(Method::Get, "jobs", "").await);
    assert_eq!(audit["entries"][0]["value"]["configs"]["jdbcUrl"], "other", "{audit}");
    seen.extend([done, audit, jobs].map(|own| own.to_string()));
    for text in seen {
        assert!(SECRETS.iter().all(|secret| !text.contains(secret)), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_mask_that_an_update_leaves_stands_for_the_stored_secret() {
    let lab = Lab::of(None);
    let sent = |url: &str| json!({"configs": {"jdbcUrl": url, "userName": MASK, "password": MASK}});
    let stored =
        |url: &str| json!({"jdbcUrl": url, "userName": SECRETS[1], "password": SECRETS[0]});
    let form = lab.task("update-function", SINK, &[("f.config", &sent("first").to_string())]).await;
    says(&lab.press(&form).await, "is updated");
    assert_eq!(lab.sink_settings().await, stored("first"));

    let body = |config: &Value| multipart::join(&[Part::json("sinkConfig", config)]);
    assert_eq!(lab.relay(Method::Put, SINK_PATH, body(&sent("second"))).await.0, 204);
    assert_eq!(lab.sink_settings().await, stored("second"));
    let (status, why) =
        lab.relay(Method::Put, SINK_PATH, body(&json!({"configs": {"token": MASK}}))).await;
    assert!(status == 400 && why.contains("no secret is stored"), "{why}");
    assert_eq!(lab.sink_settings().await, stored("second"));
}

#[tokio::test(start_paused = true)]
async fn code_takes_an_admin_of_the_cluster_and_a_trigger_the_right_to_messages() {
    let lab = Lab::of(None);
    let (scale, stop) =
        (("scale-function", ("f.instances", "5")), ("stop-function", ("f.instance", "0")));
    let trigger = ("trigger-function", ("f.value", "a"));
    for (caller, (task, field), may) in [
        (lab.with_grant(Role::Admin, None, false), scale, true),
        (lab.with_grant(Role::Admin, Some("iot"), true), scale, false),
        (lab.with_grant(Role::Operator, None, true), scale, false),
        (lab.with_grant(Role::Viewer, None, true), stop, false),
        (lab.with_grant(Role::Operator, Some("iot"), false), stop, true),
        (lab.with_grant(Role::Admin, None, false), trigger, false),
        (lab.with_grant(Role::Operator, Some("iot"), true), trigger, true),
    ] {
        let start = button(&lab.task(task, FUNCTION, &[field]).await);
        let start = start.unwrap_or_else(|| json!({"request": {"update-function": {
            "function": {"kind": "function", "namespace": "iot/telemetry", "name": "detect-offline"},
            "config": {"parallelism": 6},
        }}}));
        let job = caller.start(&start).await;
        assert_eq!(job.is_ok(), may, "{task} {:?}: {job:?}", caller.caller);
        if let Ok(job) = job {
            caller.end_of(&job.id).await;
            let is_seen = lab.ask(Method::Get, "jobs", "").await.to_string().contains(&job.id);
            assert_eq!(is_seen, task != trigger.0, "only its starter sees a trigger's output");
        }
    }
    let state = [FUNCTION, &[("tab", "state"), ("f.key", "seen")]].concat();
    says(&lab.with_grant(Role::Viewer, None, true).screen("function", &state).await, "48211");
    says(
        &lab.with_grant(Role::Admin, None, false).screen("function", &state).await,
        "a right of its own",
    );
    let others = lab.with_grant(Role::Admin, Some("shop"), true).screen("functions", &[]).await;
    assert!(!others.to_string().contains("detect-offline"), "{others}");
    let file = Body::Bytes { content_type: String::new(), bytes: vec![1].into() };
    let upload = lab.with_grant(Role::Operator, None, true);
    assert_eq!(upload.relay(Method::Post, "/api/v1/uploads?name=a.jar", file).await.0, 403);
}

#[tokio::test(start_paused = true)]
async fn the_call_that_restarts_all_instances_at_once_is_never_sent() {
    let lab = Lab::of(None);
    let all = "/admin/v3/functions/iot/telemetry/detect-offline/restart";
    assert_eq!(lab.relay(Method::Post, all, Body::Empty).await.0, 404);
    says(&lab.press(&lab.task("restart-function", FUNCTION, &[]).await).await, "is restarted");
    let calls = lab.brokers.calls.lock().unwrap();
    let writes = calls.iter().filter(|call| call.effects().writes).map(|call| call.path().unwrap());
    assert_eq!(
        Vec::from_iter(writes),
        [0, 1, 2].map(|id| all.replace("restart", &format!("{id}/restart")))
    );
}

#[tokio::test(start_paused = true)]
async fn a_stopped_function_is_found_and_named_as_the_cause_of_its_backlog() {
    let lab = Lab::of(None);
    says(&lab.press(&lab.task("stop-function", FUNCTION, &[]).await).await, "is stopped");
    says(&lab.overview_after(40).await, "All 3 instances are stopped");
    let of = [("topic", "iot/telemetry/heartbeats"), ("subscription", "processor")];
    let page = lab.screen("subscription", &of).await;
    says(&page, "The cause is the function iot/telemetry/detect-offline");
    says(&lab.press(&lab.follow(&page, "start-function").await).await, "is started");
}

#[tokio::test(start_paused = true)]
async fn watching_costs_the_same_for_twenty_viewers_and_nothing_for_none() {
    let mut counts = Vec::new();
    for viewers in [1, 20, 0] {
        let lab = Lab::of(None);
        for _ in 0..30 {
            for _ in 0..viewers {
                lab.screen("functions", &[]).await;
                lab.screen("function", FUNCTION).await;
            }
            sleep(Duration::from_secs(2)).await;
        }
        let calls = lab.brokers.calls.lock().unwrap();
        let of_workers = |call: &&pulsarscope_client::call::Call| {
            call.route.api == ApiRoot::AdminV3 || call.route == routes::FUNCTION_ASSIGNMENTS
        };
        counts.push(calls.iter().filter(of_workers).count());
    }
    assert!(
        (20..120).contains(&counts[0]) && counts[1] == counts[0] && counts[2] == 0,
        "{counts:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn without_a_worker_the_page_says_why_and_the_flow_still_shows() {
    let lab = Lab::new(Config::empty(1));
    let page = lab.screen("functions", &[]).await;
    says(&page, "has no functions worker");
    assert_eq!(page["status"]["hasWorker"], false);
    assert!(!lab.overview_after(3).await.to_string().contains("State of functions"));

    let lab = Lab::of(None);
    lab.tamper(|call, simulated| match call.route == routes::FUNCTION_ASSIGNMENTS {
        true => Ok(Response::json(409, r#"{"reason": "not enabled"}"#)),
        false => Ok(simulated()),
    });
    let flow = lab.screen("topic-summary", &[("topic", "shop/orders/created")]).await;
    for node in [
        "clients 2 producers",
        "subscription fulfilment",
        "cluster eu-west",
        "dead-letter topic created-fulfilment-DLQ",
    ] {
        says(&flow, node);
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_is_starting_delays_no_page_and_is_not_taken_for_well() {
    let lab = Lab::of(None);
    lab.overview_after(5).await;
    lab.tamper(|call, simulated| {
        let is_for_worker =
            subject_of(call).is_some() || call.route == routes::FUNCTION_ASSIGNMENTS;
        Ok(if is_for_worker {
            Response::json(503, r#"{"reason": "starting"}"#)
        } else {
            simulated()
        })
    });
    says(&lab.overview_after(30).await, "Not checked: any function");
    let began = Instant::now();
    says(&lab.screen("functions", &[]).await, "is starting, or does not answer");
    let summary = lab.screen("topic-summary", &[("topic", "iot/telemetry/alarms")]).await;
    assert_eq!(began.elapsed(), Duration::ZERO);
    says(&summary, "Last seen");
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_is_refused_is_not_taken_for_an_empty_one() {
    let lab = Lab::of(None);
    lab.tamper(|call, simulated| {
        let is_listing = Kind::ALL.iter().any(|kind| call.route == Action::List.route(*kind));
        Ok(if is_listing {
            Response::json(401, r#"{"reason": "Client is not authorized"}"#)
        } else {
            simulated()
        })
    });
    says(&lab.overview_after(10).await, "any others in iot/telemetry");
    for page in [lab.screen("functions", &[]).await, lab.screen("function", FUNCTION).await] {
        says(&page, "Not all could be listed in iot/telemetry");
        assert!(!page.to_string().to_lowercase().contains("there is no"), "{page}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_export_is_no_difference_and_a_changed_file_is_applied_with_the_secrets_kept() {
    let lab = Lab::of(None);
    let selected = [Selected::Namespace("iot/telemetry".parse().unwrap())];
    let yaml = export(&lab.client, &selected, false, false).await.unwrap().declared.yaml();
    let read = |yaml: &str| {
        let mut declared = Declared::default();
        declared.read("a.yaml", yaml.as_bytes()).unwrap();
        declared
    };
    let differences = async |yaml: &str| {
        let all = compare(&lab.client, &read(yaml), false).await.unwrap().differences;
        Vec::from_iter(
            all.iter().map(|own| format!("{} {:?} {}", own.key_name(), own.to, own.kept.is_some())),
        )
    };
    assert_eq!(differences(&yaml).await, [""; 0]);
    let changed = yaml.replace("db.example", "db2.example").replace("from-devices:", "renamed:");
    assert_eq!(
        differences(&changed).await,
        [
            r#"sources.renamed Some("exists") true"#,
            "sources.from-devices None false",
            r#"sinks.to-postgres Some("configs.jdbcUrl=jdbc:postgresql://db2.example/alarms") false"#,
        ]
    );
    let job =
        lab.start(&json!({"request": {"apply": {"settings": read(&changed)}}})).await.unwrap();
    lab.end_of(&job.id).await;
    let settings = lab.sink_settings().await;
    assert!(
        settings["jdbcUrl"].as_str().unwrap().contains("db2") && settings["password"] == SECRETS[0]
    );
    let deletes = |call: &&pulsarscope_client::call::Call| {
        subject_of(call).is_some_and(|own| own.0 == Action::Delete)
    };
    assert_eq!(lab.brokers.calls.lock().unwrap().iter().filter(deletes).count(), 0);
}

/// Its workers take a second for each answer, or with `hangs` give none.
struct SlowWorkers {
    brokers: Arc<Brokers>,
    hangs: AtomicBool,
    under_way: AtomicUsize,
    most: AtomicUsize,
    sent: AtomicUsize,
}

impl Transport for SlowWorkers {
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, Error>> {
        Box::pin(async move {
            self.sent.fetch_add(1, SeqCst);
            self.most.fetch_max(self.under_way.fetch_add(1, SeqCst) + 1, SeqCst);
            sleep(Duration::from_secs(1)).await;
            self.under_way.fetch_sub(1, SeqCst);
            match self.hangs.load(SeqCst) {
                true => Err(Error::new(ErrorKind::Timeout, "no answer")),
                false => self.brokers.send(request).await,
            }
        })
    }

    fn now(&self) -> u64 {
        self.brokers.now()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'_, ()> {
        Box::pin(sleep(duration))
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_gets_one_read_and_one_change_at_a_time_and_a_rest_after_a_timeout() {
    let brokers = Lab::of(None).stop().await;
    let url = brokers.simulator.service_url();
    let (hangs, under_way, most, sent) = Default::default();
    let workers = Arc::new(SlowWorkers { brokers, hangs, under_way, most, sent });
    let client = Client::over(Connection::new(&url, workers.clone()).unwrap());
    let send = async |action: Action| client.send(&Target::Service, &action.call(&sink())).await;

    let replies = join_all([Action::Status; 6].map(send)).await;
    assert!(replies.iter().all(Result::is_ok), "{replies:?}");
    assert_eq!(workers.most.load(SeqCst), 1);
    join_all([Action::Status, Action::Stop, Action::Start, Action::Status].map(send)).await;
    assert_eq!(workers.most.load(SeqCst), 2);

    workers.hangs.store(true, SeqCst);
    workers.sent.store(0, SeqCst);
    assert!(join_all([Action::Status; 6].map(send)).await.iter().all(Result::is_err));
    assert_eq!(workers.sent.load(SeqCst), 1);
    workers.hangs.store(false, SeqCst);
    sleep(Duration::from_secs(60)).await;
    assert!(send(Action::Status).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn scaling_is_not_over_until_the_workers_have_followed_it() {
    // A status lists the instances that are assigned, and a new one is not running at first.
    for (assigned_after, said) in
        [(3, "2 of 2 running"), (900, "1 of 1 running; it is to have 2 instances")]
    {
        let (lab, began) = (Lab::of(None), Instant::now());
        lab.tamper(move |call, simulated| {
            let (reply, waited) = (simulated(), began.elapsed().as_secs());
            if !matches!(subject_of(call), Some((Action::Status, _))) {
                return Ok(reply);
            }
            let mut status: Value = serde_json::from_slice(&reply.body).unwrap();
            let instances = status["instances"].as_array_mut().unwrap();
            if waited < assigned_after {
                instances.truncate(1);
            } else if waited < 2 * assigned_after {
                instances[1]["status"]["running"] = false.into();
            }
            Ok(Response::json(200, status.to_string()))
        });
        let (cx, config) = (Context::new(&lab.client), json!({"parallelism": 2}));
        let request = pulsarscope_engine::Request::UpdateFunction { function: sink(), config };
        let report = run(&cx, &plan(&cx, &request).await.unwrap(), &Unwatched).await;
        assert!(report.words().contains(said), "{}", report.words());
    }
}
