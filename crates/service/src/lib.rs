//! The console service: answers the app's questions from one shared survey. The gateway wraps it
//! in HTTP; the static demo runs it inside the page.
//!
//! This crate is internal to pulsarscope, and may change in any release.

pub mod allowance;
mod answers;
pub mod audit;
pub mod by_policy;
mod ceiling;
pub mod clients;
pub mod conditions;
pub mod doctor;
pub mod functions;
pub mod guard;
pub mod history;
pub mod jobs;
pub mod lists;
mod locate;
mod map;
mod missing;
pub mod news;
mod picture;
pub mod ranking;
pub mod roles;
mod schedule;
pub mod search;
pub mod selection;
mod shared_calls;
pub mod snapshot;
mod status;
pub mod storage;
pub mod subscriptions;
pub mod upgrade;

pub use answers::json;
pub use locate::locate;
pub use map::map;
pub use missing::missing;
pub use status::status;

use crate::audit::Audit;
use crate::ceiling::Ceiling;
use crate::doctor::{Inspector, Watch};
use crate::history::Recorder;
use crate::jobs::Jobs;
use crate::news::Outbox;
use crate::snapshot::Reach;
use pulsarscope_client::call::Call;
use pulsarscope_client::functions::Workers;
use pulsarscope_client::routes::Route;
use pulsarscope_client::through_gateway::DEFAULT_CLUSTER;
use pulsarscope_client::transport::{Shared, lock};
use pulsarscope_client::{Client, Error, Target, routes};
use pulsarscope_core::internal::colour::Colour;
use pulsarscope_core::internal::masking::MaskRule;
use pulsarscope_core::{NamespaceName, TopicName};
use pulsarscope_protocol::page::{Param, View};
use pulsarscope_protocol::screen::links;
use pulsarscope_protocol::views::Session;
use pulsarscope_survey::{Scope, Surveyor};
use schedule::{Need, Schedule};
use serde_json::Value;
use shared_calls::SharedCalls;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// How long viewers share the reply to a read.
const SHARED_READ_MS: u64 = 5000;
/// A broker's version changes only with a restart.
const SHARED_VERSION_MS: u64 = 60_000;

pub struct ClusterService {
    /// The gateway's name for the cluster.
    pub name: String,
    pub session: Session,
    pub colour: Option<Colour>,
    /// Restarts a simulated broker, which nobody else could.
    pub restarter: Option<Box<dyn jobs::RestartBroker>>,
    /// When the snapshot was taken, if it shows one.
    pub snapshot_at: Option<u64>,
    pub snapshot_reach: Reach,
    pub inspector: Inspector,
    pub audit: Shared<Audit>,
    pub jobs: Jobs,
    pub ceiling: Ceiling,
    pub outbox: Outbox,
    pub recorder: Recorder,
    pub masks: Vec<MaskRule>,
    /// The calls that it forwards.
    pub routes: Vec<Route>,
    uploads: functions::uploads::Uploads,
    surveyor: Surveyor,
    schedule: Schedule,
    watch: Watch,
    /// By target and path, with until when each is shared.
    reads: Mutex<BTreeMap<String, (u64, Value)>>,
    calls: SharedCalls,
}

impl ClusterService {
    /// `tenants` are surveyed if the token may not list tenants.
    pub fn new(client: Client, session: Session, tenants: Vec<String>) -> Self {
        Self {
            name: DEFAULT_CLUSTER.to_owned(),
            session,
            colour: None,
            restarter: None,
            snapshot_at: None,
            snapshot_reach: Reach::default(),
            inspector: Inspector::default(),
            audit: Shared::default(),
            jobs: Jobs::default(),
            ceiling: Ceiling::default(),
            outbox: Outbox::default(),
            recorder: Recorder::default(),
            masks: Vec::new(),
            routes: routes::TABLE.clone(),
            uploads: Default::default(),
            surveyor: Surveyor::new(&client, Scope::Cluster(tenants)),
            schedule: Schedule::default(),
            watch: Watch::default(),
            reads: Mutex::default(),
            calls: SharedCalls::default(),
        }
    }

    /// It has all the rights of the gateway's own credentials.
    pub fn client(&self) -> &Client {
        &self.surveyor.client
    }

    pub fn surveyor(&self) -> &Surveyor {
        &self.surveyor
    }

    /// Runs the jobs, refreshes the survey and records it. The host must keep polling this future.
    pub async fn run(&self) {
        let surveying = self.schedule.run(&self.surveyor, self.snapshot_at.is_some());
        let (recording, functions) = (self.keep_recording(), self.keep_watching_functions());
        futures_util::future::join4(surveying, self.jobs.run(), recording, functions).await;
    }

    /// Forgets all that it knows of the cluster.
    pub fn restart(&self) {
        self.surveyor.forget();
        self.inspector.forget(None);
        self.functions().forget();
        self.watch.forget();
        lock(&self.reads).clear();
        self.calls.forget();
        self.schedule.restart();
        self.recorder.forget(self.client().transport().now());
    }

    /// Has what a write may have changed read again soon.
    pub(crate) fn notice_write(&self, call: &Call) {
        use routes::*;
        let is = |routes: &[Route]| routes.contains(&call.route);
        self.inspector.forget(call.namespace.as_ref());
        lock(&self.reads).clear();
        self.calls.forget();
        if let Some((_, function)) = pulsarscope_client::functions::subject_of(call) {
            self.functions().notice_change(&function.namespace);
        }
        let known = call
            .namespace
            .as_ref()
            .filter(|name| self.surveyor.survey().namespaces.contains_key(*name));
        if is(&[CREATE_NAMESPACE, DELETE_NAMESPACE, DELETE_TENANT]) {
            self.schedule.relist();
        } else if let Some(namespace) = known {
            let topics = is(&[
                CREATE_TOPIC,
                CREATE_PARTITIONED,
                ADD_PARTITIONS,
                DELETE_TOPIC,
                DELETE_PARTITIONED,
                CREATE_SCALABLE,
                DELETE_SCALABLE,
                SPLIT_SEGMENT,
                MERGE_SEGMENTS,
            ]);
            self.schedule.notice_change(namespace, topics);
        }
    }

    /// Stops the bulk calls for owners for a while, before a change that could make them unsafe.
    pub fn expect_assignments(&self, namespace: Option<&NamespaceName>) {
        self.surveyor.survey().expect_assignments(namespace, self.client().transport().now());
    }

    /// Whether the topic is loaded, with all its partitions.
    pub async fn is_loaded(&self, topic: &TopicName) -> bool {
        self.await_topics().await;
        self.surveyor.confirm(std::slice::from_ref(topic)).await;
        let parts = self.surveyor.survey().parts(topic);
        !parts.is_empty() && parts.iter().all(|part| part.loaded)
    }

    /// Has the owners in the namespaces that a page is about read ahead of all others.
    pub fn notice_view(&self, view: &View) {
        let of_topic = |name| Some(view.get(name)?.parse::<TopicName>().ok()?.namespace().clone());
        let selected =
            view.get(Param::Bundle).and_then(links::parse_bundle_key).map(|(name, _)| name);
        let named = view.get(Param::Namespace).and_then(|name| name.parse().ok());
        for name in
            [of_topic(Param::Topic), of_topic(Param::Pin), selected, named].into_iter().flatten()
        {
            self.surveyor.survey().read_first(&name, self.client().transport().now());
        }
    }

    /// The same for those that a page shows among others.
    pub fn notice_shown(&self, is_shown: impl Fn(&NamespaceName) -> bool) {
        self.surveyor.survey().read_soon(is_shown, self.client().transport().now());
    }

    /// Marks the survey as in use, and waits a while for its first picture.
    pub async fn await_bundles(&self) {
        self.schedule.demand(&self.surveyor, Need::Bundles).await;
    }

    pub async fn await_topic_names(&self) {
        self.schedule.demand(&self.surveyor, Need::TopicNames).await;
    }

    /// The same for topics and their figures.
    pub async fn await_topics(&self) {
        self.await_topic_names().await;
        self.schedule.demand(&self.surveyor, Need::Figures).await;
    }

    pub(crate) async fn read_shared(
        self: &Shared<Self>,
        target: &Target,
        call: &Call,
    ) -> Result<Value, Error> {
        let (key, now) = (format!("{target:?} {}", call.path()?), self.client().transport().now());
        lock(&self.reads).retain(|_, (until, _)| now < *until);
        if let Some((_, value)) = lock(&self.reads).get(&key) {
            return Ok(value.clone());
        }
        let client = self.shared_client();
        let mut value = match call.route {
            routes::VERSION => pulsarscope_client::api::Api(&client).version(target).await?.into(),
            _ => client.value(target, call).await?,
        };
        if call.route.redact {
            value = Workers(&client).redacted(call, value).await?;
        }
        let lasts = if call.route == routes::VERSION { SHARED_VERSION_MS } else { SHARED_READ_MS };
        lock(&self.reads).insert(key, (now + lasts, value.clone()));
        Ok(value)
    }
}
