//! Someone who uses the console's screens on a cluster.

use crate::cluster::{Cluster, eventually};
use crate::driver::Driver;
use pulsarscope_client::call::Call;
use pulsarscope_client::{Client, ErrorKind};
use pulsarscope_core::internal::http::{Body, Method, Query};
use pulsarscope_protocol::jobs::{JobSummary, Verdict};
use pulsarscope_protocol::views::Session;
use pulsarscope_screens::Screens;
use pulsarscope_service::ClusterService;
use pulsarscope_service::guard::Caller;
use serde_json::Value;
use std::sync::Arc;

pub type View<'a> = &'a [(&'a str, &'a str)];

pub struct Operator<'a> {
    pub cluster: &'a Cluster,
    screens: Arc<Screens>,
    /// With it, tasks go by their command.
    pub shell: Option<Driver>,
}

/// Every value under a key, at any depth.
fn all<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    let inner = value.as_object().into_iter().flat_map(|fields| fields.values());
    let inner = inner.chain(value.as_array().into_iter().flatten());
    value.get(key).into_iter().chain(inner.flat_map(|inner| all(inner, key))).collect()
}

pub fn first<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    all(value, key).first().copied()
}

/// The first that starts a job.
pub fn button(screen: &Value) -> Option<&Value> {
    all(screen, "start").into_iter().find(|block| block["start"].is_object())
}

impl<'a> Operator<'a> {
    pub fn new(cluster: &'a Cluster, shell: Option<Driver>) -> Self {
        Self::with_client(cluster, (*cluster.client).clone(), shell)
    }

    pub fn with_client(cluster: &'a Cluster, client: Client, shell: Option<Driver>) -> Self {
        let screens = Arc::new(Screens::new(ClusterService::new(
            client.with_owners_by_bundle(),
            Session::default(),
            Vec::new(),
        )));
        let running = screens.clone();
        tokio::spawn(async move { running.run().await });
        Self { cluster, screens, shell }
    }

    pub async fn post(&self, target: &str, body: &str) -> Value {
        let reply = self
            .screens
            .handle(
                Caller::anonymous(false),
                Method::Post,
                &format!("/api/v1/{target}"),
                Body::json(body),
            )
            .await;
        serde_json::from_slice(&reply.body).unwrap()
    }

    pub async fn screen(&self, name: &str, view: View<'_>) -> Value {
        let query =
            view.iter().fold(Query::default().with("wake", "true"), |query, (name, value)| {
                query.with(name, value)
            });
        let ask =
            async |query: &Query| self.post(&format!("screen/{name}"), &query.suffix()[1..]).await;
        let mut screen = ask(&query).await;
        // A search goes on for as long as it is asked about.
        while name == "topic-messages" && screen["data"]["refresh"] == "now" {
            screen = ask(&query.clone().with("memory", screen["data"]["memory"].as_str().unwrap()))
                .await;
        }
        screen
    }

    /// Presses a screen's button, with any name typed, and waits for the job's end. It gives the
    /// page that shows the result, or the refusal.
    pub async fn start(&self, screen: &Value) -> (Verdict, Value) {
        let button = button(screen).unwrap_or_else(|| panic!("no button: {screen}"));
        let mut start = button["start"].clone();
        start["typed"] = button["confirm"].as_str().unwrap_or_default().into();
        let answer = self.post("jobs", &start.to_string()).await;
        let Ok(JobSummary { id, .. }) = serde_json::from_value(answer.clone()) else {
            return (Verdict::Failed, answer);
        };
        loop {
            let page = self.screen("jobs", &[("job", &id)]).await;
            let jobs = first(&page, "jobs").unwrap().clone();
            let jobs: Vec<JobSummary> = serde_json::from_value(jobs).unwrap();
            if let Some((verdict, _)) = jobs.iter().find(|job| job.id == id).unwrap().ended {
                return (verdict, self.screen("jobs", &[("job", &id)]).await);
            }
        }
    }

    pub async fn form(&self, task: &str, view: View<'_>) -> Value {
        self.screen("task", &[&[("task", task)], view].concat()).await
    }

    pub async fn press(&self, task: &str, view: View<'_>) -> (Verdict, Value) {
        self.start(&self.form(task, view).await).await
    }

    pub async fn run(&mut self, task: &str, view: View<'_>) {
        let screen = self.form(task, view).await;
        let mut commands = all(&screen, "command").into_iter();
        assert!(commands.next().is_some(), "{task}: {screen}");
        // A command with a note needs more than pasting, unless the note is only a caution.
        let is_enough = |command: &&Value| {
            command["note"].as_str().is_none_or(|note| note.starts_with("The commands skip"))
        };
        match (&mut self.shell, commands.next().filter(is_enough)) {
            (Some(shell), Some(command)) => {
                assert!(shell.run_in_shell(command["line"].as_str().unwrap()), "{command}");
                self.screens.console.restart();
            }
            _ => {
                let (verdict, page) = self.start(&screen).await;
                assert!(verdict.is_success(), "{task}: {}", page["data"]);
            }
        }
    }

    /// Null stands for what is not there. A read that fails in another way shows nothing.
    pub async fn expect(&self, read: Call, pointer: &str, wanted: Value) {
        let what = format!("{} {pointer} is {wanted}", read.path().unwrap());
        eventually(&what, async || {
            let reply = match self.cluster.try_send(read.clone()).await {
                Err(error) if error.kind() == ErrorKind::NotFound => Value::Null,
                reply => reply.ok()?,
            };
            (reply.pointer(pointer).unwrap_or(&Value::Null) == &wanted).then_some(())
        })
        .await;
    }
}
