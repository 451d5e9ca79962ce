//! The screens that the gateway describes to the app, and the actions behind their buttons.
//!
//! This crate is internal to pulsarscope, and may change in any release.

mod access;
mod activity;
mod brokers;
mod change;
mod charts;
mod coverage;
mod export;
mod failover;
mod find;
mod findings;
mod limits;
mod lists;
mod manage;
mod moments;
mod overview;
mod parts;
mod scans;
mod sheet;
mod snapshot;
mod subscription;
mod subscriptions;
mod tasks;
mod tenants;
mod topic;
mod tour;
mod unload;
mod visit;

use pulsarscope_admin::internal::change::views::Affected;
use pulsarscope_admin::internal::console::views::Answer;
use pulsarscope_admin::internal::console::{Console, json};
use pulsarscope_admin::internal::guard::{Caller, Guard};
use pulsarscope_admin::internal::replication::Position;
use pulsarscope_admin::internal::screen::{Acted, Refresh, Screen, Tone, links};
use pulsarscope_admin::internal::snapshot::Progress;
use pulsarscope_admin::internal::survey::Area;
use pulsarscope_admin::internal::transport::{Portable, Shared, job, lock};
use pulsarscope_admin::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::http::{Method, Query, Response};
use scans::Scans;
use std::collections::BTreeMap;
use std::sync::{Mutex, Weak};
use visit::Visit;

/// Puts a simulated cluster back as it began.
pub trait Reset: Fn() + Portable {}
impl<F: Fn() + Portable> Reset for F {}

/// All that can be asked of one cluster's gateway.
pub struct Desk {
    pub console: Shared<Console>,
    reset: Option<Box<dyn Reset>>,
    impacts: Scans<Affected>,
    positions: Scans<Position>,
    /// The replication of the topics whose pages are open, and when it was read.
    topic_positions: Mutex<BTreeMap<TopicName, (u64, Vec<Position>)>>,
    rounds: Mutex<BTreeMap<Area, overview::Rounds>>,
    readings: topic::Readings,
    histories: topic::versions::Histories,
    /// Held while a snapshot or an export is made, since each can be large.
    bulky: futures_util::lock::Mutex<()>,
    /// Of the snapshot that is being taken.
    snapshot_progress: Mutex<Weak<Progress>>,
}

impl Desk {
    pub fn new(console: Console) -> Self {
        let (impacts, positions, topic_positions, rounds, readings, bulky) = Default::default();
        Self {
            console: Shared::new(console),
            reset: None,
            impacts,
            positions,
            topic_positions,
            rounds,
            readings,
            histories: Default::default(),
            bulky,
            snapshot_progress: Mutex::default(),
        }
    }

    pub fn with_reset(self, reset: impl Reset + 'static) -> Self {
        Self { reset: Some(Box::new(reset)), ..self }
    }

    /// Surveys and inspects while someone looks. The host must keep polling this future.
    pub async fn run(&self) {
        futures_util::future::join(self.console.run(), self.keep_checking()).await;
    }

    /// Answers a request for `/api/v1/…`, or relays an admin call.
    pub async fn handle(
        &self,
        caller: Caller,
        method: Method,
        target: &str,
        body: Vec<u8>,
    ) -> Response {
        let guard = Guard::new(self.console.clone(), caller);
        let reply = match target.strip_prefix("/api/v1/") {
            Some(own) => job(self.answer(guard, method, own, &body)).await,
            None => job(guard.relay(method, target, body)).await,
        };
        reply.unwrap_or_else(|error| error.to_response())
    }

    async fn answer(
        &self,
        guard: Guard,
        method: Method,
        target: &str,
        body: &[u8],
    ) -> Result<Response, Error> {
        let (path, text) = target.split_once('?').unwrap_or((target, ""));
        // A view that is too long for a URL comes as the body.
        let text = if method == Method::Post { String::from_utf8_lossy(body) } else { text.into() };
        let (kind, name) = path.split_once('/').unwrap_or((path, ""));
        let query = match (method, kind, name) {
            (Method::Post, "screen", "") => limits::action(&text)?,
            (_, "snapshot", "") => limits::view(&text, kind)?,
            _ => limits::view(&text, name)?,
        };
        let visit = Visit::new(self, guard, name, query);
        let answer = match (method, kind, name) {
            (Method::Post, "screen", "") => json(&self.act(&visit).await?),
            (Method::Get | Method::Post, "screen", _) => json(&self.describe(&visit).await?),
            (Method::Get, "export", _) => return export::download(&visit).await,
            (Method::Get, "snapshot", "") => return snapshot::download(&visit).await,
            (Method::Get, "find", "") => json(&find::answer(&visit).await?),
            (Method::Get, ..) => visit.guard.answer(target).await,
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                format!("there is no {} /api/v1/{path}", method.as_str()),
            )),
        };
        Ok(Response::json(200, answer?))
    }

    async fn describe(&self, visit: &Visit<'_>) -> Result<Answer<Screen>, Error> {
        visit.guard.require_sight(&Query::default())?;
        self.console.await_bundles().await;
        self.console.notice_view(&visit.query);
        let screen = match topic::partitions::with_gaps(visit, job(draw(visit))).await {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::InvalidInput | ErrorKind::NotFound | ErrorKind::Forbidden
                ) =>
            {
                dead_end(visit, "Cannot show this", &error.to_string())
            }
            screen => screen?,
        };
        Ok(Answer { status: visit.guard.status(), data: screen })
    }

    /// Each action is one short step. Whatever it sends passes the guard.
    async fn act(&self, visit: &Visit<'_>) -> Result<Acted, Error> {
        visit.guard.require(Demand::new(Role::Operator, Scope::Shared), "change anything")?;
        visit.guard.require_sight(&visit.query)?;
        let acted = match visit.text("do") {
            "save" => job(change::save(visit)).await,
            "undo" => job(change::undo(visit)).await,
            "sweep" => job(failover::sweep(visit)).await,
            "unload" => job(unload::act(visit)).await,
            "mark" => job(failover::mark(visit)).await,
            "read-schemas" => job(topic::versions::read_history(visit)).await,
            "task" => job(tasks::act(visit)).await,
            "reset" => tour::reset(visit),
            other => {
                Err(Error::new(ErrorKind::InvalidInput, format!("there is no action `{other}`")))
            }
        };
        // Nothing that was seen before a change is shown again.
        lock(&self.topic_positions).clear();
        lock(&self.rounds).values_mut().for_each(overview::Rounds::hurry);
        acted
    }
}

async fn draw(visit: &Visit<'_>) -> Result<Screen, Error> {
    visit.guard.require_sight(&visit.query)?;
    match visit.name {
        "activity" => Ok(activity::screen(visit)),
        "broker" => job(brokers::one(visit)).await,
        "brokers" => job(brokers::screen(visit)).await,
        "change" => job(change::screen(visit)).await,
        "failover" => job(failover::screen(visit)).await,
        "namespace-access" => job(access::of_namespace(visit)).await,
        "namespace-manage" => job(manage::namespace(visit)).await,
        "namespaces" => Ok(job(lists::namespaces(visit)).await),
        "overview" => Ok(overview::screen(visit)),
        "ownership-table" => Ok(lists::bundles(visit)),
        "snapshot" => Ok(snapshot::screen(visit)),
        "subscription" => job(subscription::screen(visit)).await,
        "subscriptions" => job(subscriptions::screen(visit)).await,
        "task" => job(tasks::screen(visit)).await,
        "tenant" => job(tenants::one(visit)).await,
        "tenants" => job(tenants::screen(visit)).await,
        "topic-access" => job(access::of_topic(visit)).await,
        "topic-manage" => job(manage::topic(visit)).await,
        "topic-messages" => job(topic::messages::screen(visit)).await,
        "topic-partitions" => job(topic::partitions::screen(visit)).await,
        "topic-schema" => job(topic::schema::screen(visit)).await,
        "topic-storage" => job(topic::storage::screen(visit)).await,
        "topic-subscriptions" => job(subscriptions::of_topic(visit)).await,
        "topic-traffic" => job(topic::traffic::screen(visit)).await,
        "topics" => job(lists::topics(visit)).await,
        "tour" if visit.desk.console.session.demo => Ok(tour::screen(visit)),
        "unload" => job(unload::screen(visit)).await,
        name => Ok(dead_end(
            visit,
            "No such page",
            &format!("this console has no page called “{name}”"),
        )),
    }
}

fn dead_end(visit: &Visit<'_>, heading: &str, problem: &str) -> Screen {
    // A tab has its page's heading above it.
    let is_tab = visit.name != visit.text("page");
    let way_out =
        (!is_tab).then(|| parts::link("Go to ownership", links::page("ownership"), "button"));
    let head = (!is_tab).then(|| parts::head(heading, Vec::new()));
    let notice = parts::notice_with(
        Tone::Danger,
        "",
        parts::sentence(problem),
        way_out.into_iter().collect(),
    );
    parts::screen(Refresh::Live, head.into_iter().chain([notice]).collect())
}
