//! Bookies that stop taking writes, and brokers that are restarted.

use super::{Doctor, Stopped, real, send};
use crate::Outcome;
use crate::cluster::{Cluster, eventually, kill};
use crate::driver::Driver;
use pulsarscope_client::Error;
use pulsarscope_client::transport::BoxFuture;
use pulsarscope_core::internal::http::Method;
use pulsarscope_engine::restart::Attendant;
use pulsarscope_engine::{Context, Request, Unwatched, plan, run};
use pulsarscope_survey::SurveyFilter;
use serde_json::json;
use std::collections::BTreeMap;
use std::fs::File;
use std::process::{Child, Command};
use std::sync::Mutex;
use std::time::Duration;

// The restart is the last of all: the brokers that it starts end with it.
crate::cases![bookies_that_are_read_only_or_gone_are_named, a_rolling_restart_loses_no_message];

async fn bookies_that_are_read_only_or_gone_are_named(cluster: &Cluster) -> Outcome {
    let (mut java, namespace) = (Driver::start(cluster)?, cluster.namespace(1).await);
    let topic = cluster.topic(&namespace, "orders", 0).await;
    let bookies: Vec<(&str, &str)> =
        real(cluster).0.bookie_urls.iter().filter_map(|own| own.split_once('=')).collect();
    let set = async |index: usize, read_only: bool| {
        let url = format!("{}/api/v1/bookie/state/readonly", bookies[index].1);
        send(cluster, Method::Put, url, json!({"readOnly": read_only})).await;
    };
    let doctor = Doctor::of_own_tenant(cluster);
    set(0, true).await;
    doctor.finds(&[(bookies[0].0, "bookie-read-only", "% full")]).await;
    assert_eq!(java.count("send", &topic, "1 10"), 1);

    set(1, true).await;
    assert_eq!(java.count("send", &topic, "1 10"), 0);
    let findings = doctor.checkup().await.findings;
    let has = |code| {
        findings.iter().any(|own| own.code == code && own.evidence.contains("0 are writable"))
    };
    assert!(has("too-few-bookies") && has("cannot-write"), "{findings:#?}");

    set(0, false).await;
    set(1, false).await;
    eventually("a send", async || (java.count("send", &topic, "1 10") == 1).then_some(())).await;
    doctor.finds(&[]).await;

    let stopped = Stopped::now(real(cluster).0.bookie_pids[1]);
    doctor.finds(&[(bookies[1].0, "bookie-gone", "")]).await;
    drop(stopped);
    doctor.finds(&[]).await;
    Ok(())
}

/// Ends a broker as a service manager would, and starts it again.
struct Operator {
    doctor: Doctor,
    /// By id: the process, and how to start it again.
    brokers: Mutex<BTreeMap<String, (u32, Command)>>,
    started: Mutex<Vec<Child>>,
}

impl Attendant for Operator {
    fn restart<'a>(&'a self, broker: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let (pid, mut command) = self.brokers.lock().unwrap().remove(broker).unwrap();
            kill(pid, "TERM");
            // Its parent reaps it only at the end, so it stays as a zombie.
            let state = || Command::new("ps").args(["-o", "stat=", &pid.to_string()]).output();
            while !state().unwrap().stdout.starts_with(b"Z") {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            self.started.lock().unwrap().push(command.spawn().unwrap());
            Ok(())
        })
    }

    fn problems(&self) -> BoxFuture<'_, BTreeMap<String, String>> {
        Box::pin(async { pulsarscope_service::jobs::problems(&self.doctor.surveyor().await).await })
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        for broker in self.started.get_mut().unwrap() {
            let _ = broker.kill().and_then(|()| broker.wait());
        }
    }
}

async fn a_rolling_restart_loses_no_message(cluster: &Cluster) -> Outcome {
    let (mut java, namespace) = (Driver::start(cluster)?, cluster.namespace(12).await);
    let topic = cluster.topic(&namespace, "orders", 24).await;
    java.answer("start-consumer", &topic, "reader billing Shared ack");
    java.answer("start-producer", &topic, "till 100");
    let (real, _) = real(cluster);
    let brokers = real.brokers.iter().map(|broker| {
        let log = File::create(real.folder.join(format!("restarted-{}.log", broker.pid))).unwrap();
        let mut command = Command::new(&broker.command[0]);
        command.args(&broker.command[1..]).current_dir(&real.folder);
        command.env("CLASSPATH", &real.class_path).stdout(log.try_clone().unwrap()).stderr(log);
        (broker.id.clone(), (broker.pid, command))
    });
    let operator = Operator {
        doctor: Doctor::new(cluster, SurveyFilter::Cluster),
        brokers: Mutex::new(brokers.collect()),
        started: Mutex::default(),
    };
    let owned = cluster.client.ownership(None).await.unwrap();
    let owned = owned.iter().filter(|bundle| bundle.owner.is_some()).count();

    let cx = Context { attendant: Some(&operator), ..Context::new(&cluster.client) };
    let restart = Request::RestartBrokers { done: Vec::new(), pace_ms: 0 };
    let report = run(&cx, &plan(&cx, &restart).await.unwrap(), &Unwatched).await;
    println!("{} There were {owned} owned bundles.", report.words());
    assert!(report.verdict.is_success() && operator.started.lock().unwrap().len() == 3);

    java.answer("stop", &topic, "till");
    let sent = java.report(&topic, "till");
    assert!(sent["failed"] == 0 && sent["sent"].as_i64() > Some(3000), "{sent}");
    let all = async || (java.report(&topic, "reader")["distinct"] == sent["sent"]).then_some(());
    eventually("every message has arrived", all).await;
    println!("All of {} messages arrived.", sent["sent"]);
    Ok(())
}
