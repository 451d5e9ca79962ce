//! The screens that the gateway describes to the app, and the actions behind their buttons.
//!
//! This crate is internal to pulsarscope, and may change in any release.

mod access;
mod activity;
mod brokers;
mod bulk;
mod change;
mod clients;
mod clusters;
mod columns;
mod context;
mod coverage;
mod export;
mod failover;
mod find;
mod findings;
mod flow;
mod functions;
mod health;
mod history;
mod jobs;
mod limits;
mod list_view;
mod lists;
mod manage;
mod overview;
mod packed;
mod parts;
mod replication;
mod scans;
mod selection;
mod settings;
mod shared_screens;
mod snapshot;
mod storage;
mod subscription;
mod subscriptions;
mod tasks;
mod tenants;
mod terms;
mod topic;
mod tour;
mod unload;

use context::ScreenContext;
use pulsarscope_client::transport::{Portable, Shared, boxed, lock};
use pulsarscope_client::{Error, ErrorKind};
use pulsarscope_core::TopicName;
use pulsarscope_core::internal::access::{Demand, Role, Scope};
use pulsarscope_core::internal::http::{Body, Method, Query, Response};
use pulsarscope_engine::change::views::Affected;
use pulsarscope_engine::replication::Position;
use pulsarscope_protocol::page::{Page, Param, ScreenName, View};
use pulsarscope_protocol::screen::{Acted, LinkStyle, Refresh, Screen, Tone, links};
use pulsarscope_protocol::views::Answer;
use pulsarscope_service::functions::uploads;
use pulsarscope_service::guard::{Caller, Guard};
use pulsarscope_service::snapshot::Progress;
use pulsarscope_service::{ClusterService, json};
use scans::Scans;
use serde::de::DeserializeOwned;
use shared_screens::SharedScreens;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, Weak};

/// Puts a simulated cluster back as it began.
pub trait Reset: Fn() + Portable {}
impl<F: Fn() + Portable> Reset for F {}

/// All that can be asked of one cluster's gateway.
pub struct Screens {
    pub console: Shared<ClusterService>,
    reset: Option<Box<dyn Reset>>,
    impacts: Scans<Affected>,
    positions: Scans<Position>,
    sizes: Scans<pulsarscope_service::storage::TopicStorage>,
    unused: Scans<pulsarscope_engine::cleanup::Candidate>,
    values: Scans<pulsarscope_service::by_policy::TopicValue>,
    connections: Scans<clients::Found>,
    /// The replication of the topics whose pages are open, and when it was read.
    topic_positions: Mutex<BTreeMap<TopicName, (u64, Vec<Position>)>>,
    readings: topic::Readings,
    sessions: topic::messages::Sessions,
    originals: topic::messages::Originals,
    histories: topic::versions::Histories,
    shared: SharedScreens,
    /// How many jobs had ended when the readings above were last dropped.
    jobs_ended: AtomicU64,
    /// Held while a snapshot or an export is made, since each can be large.
    bulky: futures_util::lock::Mutex<()>,
    /// Of the snapshot that is being taken.
    snapshot_progress: Mutex<Weak<Progress>>,
}

impl Screens {
    pub fn new(console: ClusterService) -> Self {
        let (impacts, positions, topic_positions, readings, bulky) = Default::default();
        Self {
            console: Shared::new(console),
            reset: None,
            impacts,
            positions,
            topic_positions,
            readings,
            sizes: Scans::default(),
            unused: Scans::default(),
            values: Scans::default(),
            connections: Scans::default(),
            sessions: Default::default(),
            originals: Default::default(),
            histories: Default::default(),
            shared: SharedScreens::default(),
            jobs_ended: AtomicU64::default(),
            bulky,
            snapshot_progress: Mutex::default(),
        }
    }

    pub fn with_reset(self, reset: impl Reset + 'static) -> Self {
        Self { reset: Some(Box::new(reset)), ..self }
    }

    /// Surveys and inspects while someone looks. The host must keep polling this future.
    pub async fn run(&self) {
        let tidying = self.sessions.keep_tidy(self.console.client().transport());
        futures_util::future::join3(self.console.run(), self.console.keep_examining(), tidying)
            .await;
    }

    /// Answers a request for `/api/v1/…`, or relays an admin call.
    pub async fn handle(
        &self,
        caller: Caller,
        method: Method,
        target: &str,
        body: Body,
    ) -> Response {
        let only = std::slice::from_ref(self);
        let reply = self.handle_among(only, caller, method, target, body).await;
        reply.whole().await.unwrap_or_else(|why| Error::new(ErrorKind::BadReply, why).to_response())
    }

    /// The same, in a gateway that serves all these clusters. The reply's body can be a stream.
    pub async fn handle_among(
        &self,
        clusters: &[Self],
        caller: Caller,
        method: Method,
        target: &str,
        body: Body,
    ) -> Response {
        let guard = Guard::new(self.console.clone(), caller);
        let reply = match target.strip_prefix("/api/v1/") {
            Some(_) if method == Method::Post && Query::split(target).0 == uploads::PATH => {
                let name = guard.take_upload(View::of_link(target).text(Param::Name), body);
                name.map(|name| Response::json(200, serde_json::json!({"name": name}).to_string()))
            }
            Some(own) => boxed(self.answer(clusters, guard, method, own, &body)).await,
            None => boxed(guard.relay(method, target, body)).await,
        };
        if method != Method::Get && !target.starts_with("/api/v1/screen/") {
            self.shared.forget();
        }
        reply.unwrap_or_else(|error| error.to_response())
    }

    async fn answer(
        &self,
        clusters: &[Self],
        guard: Guard,
        method: Method,
        target: &str,
        body: &[u8],
    ) -> Result<Response, Error> {
        let (path, text) = target.split_once('?').unwrap_or((target, ""));
        let (kind, name) = path.split_once('/').unwrap_or((path, ""));
        if kind == "jobs" {
            guard.await_news_of(name.split('/').next().unwrap_or_default()).await;
        }
        let of_job = match (method, kind, name) {
            (Method::Post, "plans", "") => Some(json(&guard.show_plan(&parsed(body)?).await?)),
            (Method::Post, "jobs", "") => return boxed(guard.start_job(parsed(body)?)).await,
            (Method::Delete, "jobs", id) => Some(json(&guard.stop_job(id)?)),
            _ => None,
        };
        if let Some(answer) = of_job {
            return Ok(Response::json(200, answer?));
        }
        // A view that is too long for a URL, or has a private field, comes as the body.
        let text = if method == Method::Post { String::from_utf8_lossy(body) } else { text.into() };
        let screen = ScreenName::parse(name);
        let view = limits::view(
            &text,
            if path == "snapshot" { Some(ScreenName::Snapshot) } else { screen },
        )?;
        guard.await_news_of(view.text(Param::Job)).await;
        let cx = ScreenContext::new(self, clusters, guard, screen, view);
        let answer = match (method, kind, name) {
            (Method::Post, "screen", "") => json(&self.act(&cx).await?),
            (Method::Get | Method::Post, "screen", _) => json(&self.describe(&cx).await?),
            (Method::Get, "export", "timeline") => return history::timeline::download(&cx),
            (Method::Get, "export", "yaml") => return boxed(settings::download(&cx)).await,
            (Method::Get, "export", _) => return export::download(&cx).await,
            (Method::Get, "snapshot", "") => return snapshot::download(&cx).await,
            (Method::Get, "find", "") => json(&find::answer(&cx).await?),
            (Method::Get, ..) => cx.guard.answer(target).await,
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                format!("there is no {} /api/v1/{path}", method.as_str()),
            )),
        };
        Ok(Response::json(200, answer?))
    }

    async fn describe(&self, cx: &ScreenContext<'_>) -> Result<Answer<Screen>, Error> {
        cx.guard.require_visible(&View::default())?;
        self.console.await_bundles().await;
        self.console.notice_view(&cx.view);
        if let Some(screen) = boxed(jobs::running(cx)).await {
            return Ok(Answer { status: cx.guard.status(), data: screen });
        }
        // Nothing that was seen before a change is shown again.
        let ended = self.console.jobs.ended();
        if self.jobs_ended.swap(ended, Ordering::Relaxed) != ended {
            lock(&self.topic_positions).clear();
            self.shared.forget();
            self.console.examine_again();
        }
        let drawing = boxed(self.shared.get_or_draw(cx, boxed(draw(cx))));
        let mut screen = match topic::partitions::with_gaps(cx, drawing).await {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::InvalidInput | ErrorKind::NotFound | ErrorKind::Forbidden
                ) =>
            {
                dead_end(cx, "Cannot show this", &error.to_string())
            }
            screen => screen?,
        };
        boxed(jobs::show_result(cx, &mut screen)).await;
        terms::explain(&mut screen.blocks);
        Ok(Answer { status: cx.guard.status(), data: screen })
    }

    /// What a button does that starts no job.
    async fn act(&self, cx: &ScreenContext<'_>) -> Result<Acted, Error> {
        cx.guard.require(Demand::new(Role::Operator, Scope::Shared), "change anything")?;
        cx.guard.require_visible(&cx.view)?;
        match cx.text(Param::Do) {
            "read-schemas" => boxed(topic::versions::read_history(cx)).await,
            "mark-known" => history::known::act(cx, true),
            "unmark-known" => history::known::act(cx, false),
            "stop" => jobs::stop(cx),
            "reset" => boxed(tour::reset(cx)).await,
            other => {
                Err(Error::new(ErrorKind::InvalidInput, format!("there is no action `{other}`")))
            }
        }
    }
}

fn parsed<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|error| {
        Error::new(ErrorKind::InvalidInput, format!("the request cannot be read: {error}"))
    })
}

async fn draw(cx: &ScreenContext<'_>) -> Result<Screen, Error> {
    cx.guard.require_visible(&cx.view)?;
    let none = || {
        let asked = [Param::Page, Param::Tab].map(|param| cx.text(param)).join(" ");
        Ok(dead_end(
            cx,
            "No such page",
            &format!("this console has no page called “{}”", asked.trim()),
        ))
    };
    let Some(name) = cx.name else { return none() };
    match name {
        ScreenName::Activity => Ok(boxed(activity::screen(cx)).await),
        ScreenName::Broker => boxed(brokers::one(cx)).await,
        ScreenName::Brokers => boxed(brokers::screen(cx)).await,
        ScreenName::Bulk => boxed(bulk::screen(cx)).await,
        ScreenName::Clients => boxed(clients::screen(cx)).await,
        ScreenName::Settings => boxed(settings::screen(cx)).await,
        ScreenName::Storage => boxed(storage::screen(cx)).await,
        ScreenName::Change => boxed(change::screen(cx)).await,
        ScreenName::Clusters => Ok(boxed(clusters::screen(cx)).await),
        ScreenName::Replication => Ok(boxed(replication::screen(cx)).await),
        ScreenName::Failover => boxed(failover::screen(cx)).await,
        ScreenName::Function => boxed(functions::one(cx)).await,
        ScreenName::Functions => boxed(functions::list(cx)).await,
        ScreenName::Jobs => Ok(boxed(jobs::screen(cx)).await),
        ScreenName::NamespaceAccess => boxed(access::of_namespace(cx)).await,
        ScreenName::NamespaceManage => boxed(manage::namespace(cx)).await,
        ScreenName::Namespaces => Ok(boxed(lists::namespaces(cx)).await),
        ScreenName::NamespaceSummary => boxed(health::namespace(cx)).await,
        ScreenName::NamespaceTraffic => boxed(history::namespace::screen(cx)).await,
        ScreenName::Overview => Ok(boxed(overview::screen(cx)).await),
        ScreenName::OwnershipPast => Ok(history::map::screen(cx)),
        ScreenName::Timeline => boxed(history::timeline::screen(cx)).await,
        ScreenName::OwnershipTable => Ok(lists::bundles(cx)),
        ScreenName::Snapshot => Ok(snapshot::screen(cx)),
        ScreenName::Subscription => boxed(subscription::screen(cx)).await,
        ScreenName::Subscriptions => boxed(subscriptions::screen(cx)).await,
        ScreenName::Task => boxed(tasks::screen(cx)).await,
        ScreenName::Tenant => boxed(tenants::one(cx)).await,
        ScreenName::Tenants => boxed(tenants::screen(cx)).await,
        ScreenName::TopicAccess => boxed(access::of_topic(cx)).await,
        ScreenName::TopicManage => boxed(manage::topic(cx)).await,
        ScreenName::TopicMessages => boxed(topic::messages::screen(cx)).await,
        ScreenName::TopicPartitions => boxed(topic::partitions::screen(cx)).await,
        ScreenName::TopicSchema => boxed(topic::schema::screen(cx)).await,
        ScreenName::TopicSegments => boxed(topic::segments::screen(cx)).await,
        ScreenName::TopicStorage => boxed(topic::storage::screen(cx)).await,
        ScreenName::TopicSubscriptions => boxed(subscriptions::of_topic(cx)).await,
        ScreenName::TopicSummary => boxed(health::topic(cx)).await,
        ScreenName::TopicTraffic => boxed(topic::traffic::screen(cx)).await,
        ScreenName::Topics => boxed(lists::topics(cx)).await,
        ScreenName::Tour if cx.screens.console.session.demo => Ok(tour::screen(cx)),
        ScreenName::Tour => none(),
        ScreenName::Unload => boxed(unload::screen(cx)).await,
    }
}

fn dead_end(cx: &ScreenContext<'_>, heading: &str, problem: &str) -> Screen {
    // A tab has its page's heading above it.
    let is_tab = cx.name.is_some_and(ScreenName::is_tab);
    let way_out = (!is_tab)
        .then(|| parts::link("Go to the Overview", links::page(Page::Overview), LinkStyle::Button));
    let head = (!is_tab).then(|| parts::head(heading, Vec::new()));
    let notice = parts::notice_with(
        Tone::Danger,
        "",
        parts::sentence(problem),
        way_out.into_iter().collect(),
    );
    parts::screen(Refresh::Live, head.into_iter().chain([notice]).collect())
}
