//! The screens that the gateway describes to the app, and the actions behind their buttons.
//!
//! This crate is internal to pulsarscope, and may change in any release.

mod change;
mod charts;
mod failover;
mod findings;
mod overview;
mod parts;
mod scans;
mod subscription;
mod subscriptions;
mod unload;
mod visit;

use pulsarscope_admin::internal::change::views::Affected;
use pulsarscope_admin::internal::console::Console;
use pulsarscope_admin::internal::console::views::Answer;
use pulsarscope_admin::internal::replication::Position;
use pulsarscope_admin::internal::screen::{Acted, Refresh, Screen, Tone, links};
use pulsarscope_admin::internal::transport::lock;
use pulsarscope_admin::{Error, ErrorKind};
use pulsarscope_core::internal::http::Query;
use pulsarscope_core::{NamespaceName, TopicName};
use scans::Scans;
use std::collections::BTreeMap;
use std::sync::Mutex;
use visit::Visit;

/// All that the app can ask of one cluster's gateway, apart from admin calls.
pub struct Desk {
    pub console: Console,
    impacts: Scans<Affected>,
    positions: Scans<Position>,
    /// The replication of the topics whose pages are open, and when it was read.
    topic_positions: Mutex<BTreeMap<TopicName, (u64, Vec<Position>)>>,
    rounds: Mutex<overview::Rounds>,
}

impl Desk {
    pub fn new(console: Console) -> Self {
        Self {
            console,
            impacts: Scans::default(),
            positions: Scans::default(),
            topic_positions: Mutex::default(),
            rounds: Mutex::default(),
        }
    }

    /// Surveys and inspects while someone looks. The host must keep polling this future.
    pub async fn run(&self) {
        futures_util::future::join(self.console.run(), self.keep_checking()).await;
    }

    /// After a change, nothing that was seen before it is shown again.
    fn notice_change(&self, namespace: Option<&NamespaceName>) {
        self.console.notice_change(namespace);
        lock(&self.topic_positions).clear();
        lock(&self.rounds).hurry();
    }

    /// The JSON for a GET of `/api/v1/{target}`.
    pub async fn answer(&self, target: &str) -> Result<Vec<u8>, Error> {
        let (path, query) = Query::split(target);
        let Some(name) = path.strip_prefix("screen/") else {
            return self.console.answer(target).await;
        };
        self.console.await_bundles().await;
        let visit = Visit::new(self, query);
        let screen = match draw(&visit, name).await {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::InvalidInput | ErrorKind::NotFound | ErrorKind::Forbidden
                ) =>
            {
                dead_end("Cannot show this", &error.to_string())
            }
            screen => screen?,
        };
        json(&Answer { status: self.console.status(), data: screen })
    }

    /// The JSON for a POST to `/api/v1/{target}`. Each action is one short step.
    pub async fn act(&self, target: &str, body: &[u8]) -> Result<Vec<u8>, Error> {
        if target != "screen" {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("there is no POST /api/v1/{target}"),
            ));
        }
        if self.console.session.read_only {
            return Err(Error::new(ErrorKind::Forbidden, "this console is read-only"));
        }
        json(&act(&Visit::new(self, Query::parse(&String::from_utf8_lossy(body)))).await?)
    }
}

async fn draw(visit: &Visit<'_>, name: &str) -> Result<Screen, Error> {
    match name {
        "change" => change::screen(visit).await,
        "failover" => failover::screen(visit).await,
        "overview" => Ok(overview::screen(visit)),
        "subscription" => subscription::screen(visit).await,
        "subscriptions" => subscriptions::screen(visit).await,
        "topic-subscriptions" => subscriptions::of_topic(visit).await,
        "unload" => unload::screen(visit).await,
        _ => Ok(dead_end("No such page", &format!("this console has no page called “{name}”"))),
    }
}

async fn act(visit: &Visit<'_>) -> Result<Acted, Error> {
    match visit.text("do") {
        "save" => change::save(visit).await,
        "undo" => change::undo(visit).await,
        "sweep" => failover::sweep(visit).await,
        "unload" => unload::act(visit).await,
        "mark" => failover::mark(visit).await,
        other => Err(Error::new(ErrorKind::InvalidInput, format!("there is no action `{other}`"))),
    }
}

fn dead_end(heading: &str, problem: &str) -> Screen {
    let way_out = parts::link("Go to ownership", links::page("ownership"), "button");
    let blocks = vec![
        parts::head(heading, Vec::new()),
        parts::notice_with(Tone::Danger, "", parts::sentence(problem), vec![way_out]),
    ];
    Screen { blocks, refresh: Refresh::Live, memory: String::new() }
}

fn json(value: &impl serde::Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(value)
        .map_err(|error| Error::new(ErrorKind::Server, format!("cannot write the answer: {error}")))
}
