//! A rolling restart that meets trouble, and the finding that only the policy gives.

use crate::lab::{Lab, says};
use pulsarscope_client::Error;
use pulsarscope_client::call::Call;
use pulsarscope_client::routes;
use pulsarscope_client::transport::BoxFuture;
use pulsarscope_core::internal::http::Method;
use pulsarscope_engine::restart::Attendant;
use pulsarscope_engine::{Context, Report, Request, Unwatched, plan, run};
use pulsarscope_protocol::jobs::Verdict;
use pulsarscope_service::doctor::examine;
use pulsarscope_sim::{Config, Dialect};
use pulsarscope_survey::{SurveyFilter, Surveyor};
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use tokio::time::Instant;

struct Operator {
    lab: Lab,
    restarted: Mutex<Vec<String>>,
    /// A problem appears once so many brokers are restarted, and stays for so long.
    trouble_from: usize,
    trouble_lasts: Duration,
    trouble_seen: OnceLock<Instant>,
}

impl Attendant for Operator {
    fn restart<'a>(&'a self, broker: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        self.restarted.lock().unwrap().push(broker.to_owned());
        self.lab.brokers.simulator.restart(broker);
        Box::pin(async { Ok(()) })
    }

    fn problems(&self) -> BoxFuture<'_, BTreeMap<String, String>> {
        let has_begun = self.restarted.lock().unwrap().len() >= self.trouble_from;
        let lasts = || self.trouble_seen.get_or_init(Instant::now).elapsed() <= self.trouble_lasts;
        let new = (has_begun && lasts()).then_some("a full disk");
        let all = ["an old problem"].into_iter().chain(new);
        Box::pin(async { all.map(|own| (own.to_owned(), own.to_owned())).collect() })
    }
}

impl Operator {
    fn new(brokers: usize, trouble_from: usize) -> Self {
        Self {
            lab: Lab::new(Config::demo(brokers, 0)),
            restarted: Mutex::default(),
            trouble_from,
            trouble_lasts: Duration::MAX,
            trouble_seen: OnceLock::new(),
        }
    }

    async fn carry_out(&self, request: &Request) -> Report {
        let cx = Context { attendant: Some(self), ..Context::new(&self.lab.client) };
        run(&cx, &plan(&cx, request).await.unwrap(), &Unwatched).await
    }
}

const ALL: Request = Request::RestartBrokers { done: Vec::new(), pace_ms: 0 };

#[tokio::test(start_paused = true)]
async fn a_restart_halts_at_a_new_problem_and_resumes_with_the_rest() {
    let operator = Operator::new(4, 2);
    let halted = operator.carry_out(&ALL).await;
    let words = halted.words();
    assert_eq!(halted.verdict, Verdict::PartlyDone, "{words}");
    assert!(words.contains("2 of 4") && words.contains("a full disk") && !words.contains("old"));

    let resumed = operator.carry_out(&halted.details.resume.unwrap()).await;
    assert_eq!(resumed.verdict, Verdict::Done, "{}", resumed.words());
    let mut restarted = operator.restarted.lock().unwrap().clone();
    restarted.sort();
    assert_eq!(restarted, Config::demo(4, 0).brokers);
}

#[tokio::test(start_paused = true)]
async fn a_restart_outwaits_a_client_that_takes_a_minute_to_reconnect() {
    let operator = Operator { trouble_lasts: Duration::from_secs(60), ..Operator::new(3, 1) };
    let report = operator.carry_out(&ALL).await;
    assert_eq!(report.verdict, Verdict::Done, "{}", report.words());
    assert!(operator.trouble_seen.get().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_restart_moves_each_bundle_about_one_and_a_half_times() {
    let operator = Operator::new(5, usize::MAX);
    let area = SurveyFilter::Cluster;
    let surveyor = Surveyor::of_area(&operator.lab.client, &area, &[]).await.unwrap();
    let map = pulsarscope_service::map(&surveyor.survey(), &area, true);
    let owned: usize = map.brokers.iter().map(|broker| broker.bundles).sum();
    assert_eq!(operator.carry_out(&ALL).await.verdict, Verdict::Done);
    let calls = operator.lab.brokers.calls.lock().unwrap();
    let unloads = calls.iter().filter(|call| call.route == routes::UNLOAD_BUNDLE);
    let moves = unloads.filter(|call| !call.path().unwrap().contains("authoritative=")).count();
    assert!((owned..=owned * 16 / 10).contains(&moves), "{moves} moves of {owned} bundles");
}

#[tokio::test(start_paused = true)]
async fn a_replication_policy_that_nothing_enforces_is_a_finding_until_it_is() {
    let lab = Lab::new(Config { dialect: Dialect::Stock, ..Config::demo(3, 0) });
    let topic = "shop/payments/chargebacks".parse().unwrap();
    lab.brokers.simulator.subscribe(&topic, "unmarked", Some(false));
    let on = json!({"pulsarscope.v1.replicateSubscriptionState": "true"});
    lab.send(Call::on_namespace(routes::MERGE_PROPERTIES, topic.namespace()).json(&on)).await;
    let area = SurveyFilter::Namespace(topic.namespace().clone());
    let is_found = async || {
        tokio::time::sleep(Duration::from_secs(61)).await;
        let surveyor = Surveyor::of_area(&lab.client, &area, &[]).await.unwrap();
        let findings = examine(&lab.client, &surveyor, &area, usize::MAX).await.findings;
        findings.iter().any(|own| own.code == "replication-not-enforced")
    };
    assert!(is_found().await);
    let (cx, fix) =
        (Context::new(&lab.client), Request::Reconcile { area: area.clone(), wake: false });
    run(&cx, &plan(&cx, &fix).await.unwrap(), &Unwatched).await;
    assert!(!is_found().await);
}

#[tokio::test(start_paused = true)]
async fn a_restart_that_waits_says_so_and_tells_of_what_its_broker_is_given() {
    let lab = Lab::new(Config::demo(3, 0));
    let job = lab.start(&json!({"request": ALL})).await.unwrap();
    let mut report = lab.job(&job.id).await;
    for _ in 0..300 {
        tokio::time::sleep(Duration::from_secs(1)).await;
        report = lab.job(&job.id).await;
    }
    assert_eq!(report.summary.state(), "waiting for you");
    says(&lab.screen("jobs", &[("job", &job.id)]).await, "Its bundles have moved.");

    let plan = lab.ask(Method::Get, "plan?action=preload&namespace=shop/launch", "").await;
    says(&plan["warnings"][0], &format!("{} is drained", report.steps.last().unwrap().subject));
    let preload = lab.start(&plan["start"]).await.unwrap();
    lab.end_of(&preload.id).await;
    for _ in 0..10 {
        lab.screen("brokers", &[]).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    says(&lab.screen("jobs", &[("job", &job.id)]).await, "It was drained, but is seen with");
}
